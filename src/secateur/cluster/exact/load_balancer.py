"""Load balancing: which session gets work from the pool, and which is asked to donate to it."""

import math
from weakref import WeakKeyDictionary

from secateur.cluster.exact.estimates import RemainingWork, ValuedPool, WorkEstimate
from secateur.cluster.exact.messages import NO_TRIAL, Reply
from secateur.cluster.exact.ranking import Ranking
from secateur.cluster.exact.session_record import SessionRecord
from secateur.cluster.exact.snapshots import SMALL
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool

LOT = 4096  # units: the usual size of a lease to a GPU, or of a donation from one
SECONDS_A_LOT = 2.0  # seconds of work left, for each lot in a donation
MOST_LOTS = 4
MOST_GIVEN = 8 * LOT  # since a base, beyond which a new one is due
PROMISE = 1.0  # seconds, after which a donation is no longer counted on
RESERVE = 1 / 64  # of a lot for each session is pooled, so that the idle are served at once
MOST_POOLED = 4  # lots for each session, from GPUs that would otherwise finish last
MARGIN = 4.0  # seconds, by which they would outlast the pool
PEER = 0.4  # of the work of the largest current donor, below which no other is asked
AMPLE = 20.0  # seconds of work, with which a session is asked all the same
DOUBT = 0.15  # of a session's own outlook, below which an estimate is not believed
STALLED = 8  # idle sessions, if they are also the most
PROBE = 1024  # units of a split that are leased at once, to learn what its donor holds

# Leases.
LEAST = 1024  # units for a GPU, if their worth is unknown: finer shares are not worth their calls
MOST_UNITS = 1 << 18
FEWEST = 32  # units for a GPU, whatever they are worth
SHORT, LONG = 0.1, 15.0  # seconds
USUAL_RATE, MOST_RATE = 200, 800  # leases a second for all sessions, if each lasts as expected
ROUNDS = 3  # leases in a session's share of the pool, so that they shrink with it


class LoadBalancer:
    """Keeps sessions busy with few calls, by asking those that expect to finish last to donate.

    What is split off a GPU is a small share in many units, so it must come long before the end.
    """

    def __init__(self, pool: Pool) -> None:
        self.sessions = 0
        self._pool = ValuedPool(pool)
        self._explorers = self._lots = self._demand = self._promised = 0
        self._idle: Ranking[SessionRecord] = Ranking()  # the largest first
        self._donors: Ranking[SessionRecord] = Ranking()  # the last to finish first
        self._giving: Ranking[SessionRecord] = Ranking()  # asked to donate, in the same order
        self._promises: Ranking[SessionRecord] = Ranking()  # those giving, by when that lapses
        self._asked: dict[SessionRecord, int] = {}  # for so many units
        self._origins: WeakKeyDictionary[WorkEstimate, SessionRecord] = WeakKeyDictionary()

    @property
    def has_idle(self) -> bool:
        return bool(self._idle)

    @property
    def is_stalled(self) -> bool:
        """Whether there are many sessions, and most of them wait."""
        return len(self._idle) >= max(STALLED, self.sessions / 2)

    def resize(self, record: SessionRecord, explorers: int) -> None:
        """Record that a session, which is not listed as idle, has joined, grown or gone."""
        self.sessions += bool(explorers) - bool(record.explorers)
        self._explorers += explorers - record.explorers
        self._lots += min(explorers, LOT) - _lot(record)
        record.explorers = explorers

    def add_idle(self, record: SessionRecord) -> None:
        self._idle[record] = -record.explorers
        self._demand += _lot(record)

    def add_donor(self, record: SessionRecord, finish: float) -> None:
        """List a session as a possible donor, which expects to run out of work at this time."""
        self._donors[record] = -finish

    def withdraw(self, record: SessionRecord) -> None:
        if record in self._idle:
            self._idle.discard(record)
            self._demand -= _lot(record)
        self._release(record)
        self._donors.discard(record)
        self._asked.pop(record, None)
        record.source = record.remaining = None

    def next_idle(self) -> SessionRecord:
        """Remove and return the largest idle session, for which the caller has work."""
        record = self._idle.pop()
        assert record is not None
        self._demand -= _lot(record)
        return record

    def serve(self, now: float) -> tuple[SessionRecord, PackedWork]:
        """Choose an idle session, and take its work from the pool."""
        pool, demand, record = self._pool, self._demand, self.next_idle()
        batch, share = pool.first, _lot(record) / demand
        if record.explorers > SMALL and batch.estimate is not None:
            usual = max(min(self.horizon(now) / ROUNDS, LONG), self.sessions / USUAL_RATE)
            seconds = max(self._shortest, min(usual, share * pool.seconds(now)))
            units = max(FEWEST, math.ceil(seconds / batch.estimate.worth))
            record.source, record.trial = batch.estimate, NO_TRIAL
            return record, pool.take(batch.units if 1.5 * units > batch.units else units)
        plenty = min(MOST_UNITS, len(pool) * record.explorers // self._explorers)
        scarce = min(_lot(record), max(LEAST, math.ceil(share * len(pool))))
        return record, pool.take(max(scarce, plenty))

    def next_request(self, now: float) -> tuple[SessionRecord, int] | None:
        """Choose a donor and the number of units that it is to give, if any are needed."""
        while (record := self._promises.pop(now)) is not None:
            self._promised -= self._asked[record]
            self._giving.discard(record)
        left = max(0, -self._donors.least - now)
        if self._giving and left < min(PEER * (-self._giving.least - now), AMPLE):
            return None
        supply, others = len(self._pool) + self._promised, self._lots * (self.sessions > 1)
        is_short = supply < self._demand + math.ceil(RESERVE * others)
        has_room = self._lots > SMALL * self.sessions and supply < MOST_POOLED * others
        is_late = has_room and left > MARGIN + self.horizon(now)
        record = self._donors.pop() if is_short or is_late else None
        if record is None:
            return None
        units = min(record.explorers, LOT * min(MOST_LOTS, 1 + int(left / SECONDS_A_LOT)))
        if not is_short and record.remaining is None:
            units = min(units, PROBE)
        self._asked[record], self._promises[record] = units, now + PROMISE
        self._giving[record] = -(now + left)
        self._promised += units
        return record, units

    def note_reply(self, record: SessionRecord, reply: Reply, now: float) -> None:
        """Update the estimates from a reply, whose donation has just been put in the pool."""
        self._release(record)
        record.outlook = now + reply.outlook
        if record.source is not None:
            record.source.revise(record.trial, reply.trial)
            record.trial, donor = reply.trial, self._origins.get(record.source)
            if donor is not None and donor in self._donors:
                self.add_donor(donor, _finish(donor, now))
        if reply.donation and (reply.worth or reply.share) and record.explorers > SMALL:
            self._estimate(record, reply, len(reply.donation), now)
        if self._asked.pop(record, None) or record in self._donors:
            self.add_donor(record, _finish(record, now))

    def horizon(self, now: float) -> float:
        """The seconds for which the pool would keep all sessions busy."""
        return self._pool.seconds(now) * LOT / max(self._lots, LOT)

    @property
    def _shortest(self) -> float:
        """The seconds of work that are worth a lease."""
        return max(SHORT, self.sessions / MOST_RATE)

    def _estimate(self, record: SessionRecord, reply: Reply, units: int, now: float) -> None:
        """Value a donation. Unsplit units may hide much work, so they go first, like a probe."""
        if not reply.share:
            self._pool.enter(units, record.source or WorkEstimate(reply.worth), urgent=units)
            return
        donation = WorkEstimate((_finish(record, now) - now) * reply.share / units)
        record.remaining = record.remaining or RemainingWork()
        record.remaining.split(donation, units, reply.share, now)
        record.source, self._origins[donation] = None, record
        probe = max(PROBE, math.ceil(2 * self._shortest / donation.worth))
        self._pool.enter(units, donation, urgent=min(units, probe))

    def _release(self, record: SessionRecord) -> None:
        if record in self._promises:
            self._promises.discard(record)
            self._giving.discard(record)
            self._promised -= self._asked[record]


def _finish(record: SessionRecord, now: float) -> float:
    if record.remaining is None:
        return record.outlook
    return max(record.remaining.finish(), now + DOUBT * (record.outlook - now))


def _lot(record: SessionRecord) -> int:
    return min(record.explorers, LOT)
