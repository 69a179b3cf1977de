"""Who gets work from the pool, and who is asked to fill it."""

import math
from weakref import WeakKeyDictionary

from secateur.cluster.exact.estimates import RemainingWork, ValuedPool, WorkEstimate
from secateur.cluster.exact.messages import NO_TRIAL, Reply
from secateur.cluster.exact.ranking import Ranking
from secateur.cluster.exact.session_record import SessionRecord
from secateur.cluster.exact.snapshots import SMALL
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool

LOT = 4096  # units: what a GPU is sent or gives, as a rule
RICH = 2.0  # seconds of work left, for each lot in a gift
MOST_LOTS = 4
MOST_GIVEN = 8 * LOT  # since a base, beyond which a new one is due
PROMISE = 1.0  # seconds, after which a gift is no longer counted on
RESERVE = 1 / 64  # of a lot for each site waits in the pool, so that the idle are served at once
HOARD = 4  # lots for each site may wait there, from GPUs that would otherwise finish last
MARGIN = 4.0  # seconds, by which they would outlast the pool
PEER = 0.4  # of the work of the richest site that is giving, below which no other is asked
AMPLE = 20.0  # seconds of work, with which a site is asked all the same
DOUBT = 0.15  # of a site's own outlook, below which an appraisal is not believed
STALLED = 8  # idle sites, if they are also the most
PROBE = 1024  # units of a split that are leased at once, to learn what its donor holds

# Leases.
LEAST = 1024  # units for a GPU, if their worth is unknown: finer shares are not worth their calls
MOST_UNITS = 1 << 18
FEWEST = 32  # units for a GPU, whatever they are worth
SHORT, LONG = 0.1, 15.0  # seconds
USUAL_RATE, MOST_RATE = 200, 800  # leases a second for all sites, if each lasts as expected
ROUNDS = 3  # leases in a site's share of the pool, so that they shrink with it


class LoadBalancer:
    """Each call costs the coordinator, so gifts are few, from those who expect to finish last.

    What is split off a GPU is a small share in many units, so it must come long before the end.
    """

    def __init__(self, pool: Pool) -> None:
        self.sessions = 0
        self._stock = ValuedPool(pool)
        self._explorers = self._lots = self._demand = self._promised = 0
        self._idle: Ranking[SessionRecord] = Ranking()  # the largest first
        self._donors: Ranking[SessionRecord] = Ranking()  # the last to finish first
        self._giving: Ranking[SessionRecord] = Ranking()  # likewise
        self._promises: Ranking[SessionRecord] = (
            Ranking()
        )  # the same sites, by the time that they lapse
        self._asked: dict[SessionRecord, int] = {}  # for so many units
        self._origins: WeakKeyDictionary[WorkEstimate, SessionRecord] = WeakKeyDictionary()

    @property
    def has_idle(self) -> bool:
        """Whether some site waits for work."""
        return bool(self._idle)

    @property
    def is_stalled(self) -> bool:
        """Whether there are many sites, and most of them wait."""
        return len(self._idle) >= max(STALLED, self.sessions / 2)

    def resize(self, record: SessionRecord, explorers: int) -> None:
        """A site, which is not listed as idle, has come, grown or gone."""
        self.sessions += bool(explorers) - bool(record.explorers)
        self._explorers += explorers - record.explorers
        self._lots += min(explorers, LOT) - _lot(record)
        record.explorers = explorers

    def add_idle(self, record: SessionRecord) -> None:
        """A site can be sent work."""
        self._idle[record] = -record.explorers
        self._demand += _lot(record)

    def add_donor(self, record: SessionRecord, finish: float) -> None:
        """A site can be asked for work, and expects to be dry at this time."""
        self._donors[record] = -finish

    def withdraw(self, record: SessionRecord) -> None:
        """A site can be neither."""
        if record in self._idle:
            self._idle.discard(record)
            self._demand -= _lot(record)
        self._release(record)
        self._donors.discard(record)
        self._asked.pop(record, None)
        record.source = record.remaining = None

    def next_idle(self) -> SessionRecord:
        """A site that is no longer idle, since the caller has work for it."""
        record = self._idle.pop()
        assert record is not None
        self._demand -= _lot(record)
        return record

    def serve(self, now: float) -> tuple[SessionRecord, PackedWork]:
        """An idle site, and its work from the pool."""
        stock, demand, record = self._stock, self._demand, self.next_idle()
        batch, share = stock.first, _lot(record) / demand
        if record.explorers > SMALL and batch.estimate is not None:
            usual = max(min(self.horizon(now) / ROUNDS, LONG), self.sessions / USUAL_RATE)
            seconds = max(self._shortest, min(usual, share * stock.seconds(now)))
            units = max(FEWEST, math.ceil(seconds / batch.estimate.worth))
            record.source, record.trial = batch.estimate, NO_TRIAL
            return record, stock.take(batch.units if 1.5 * units > batch.units else units)
        plenty = min(MOST_UNITS, len(stock) * record.explorers // self._explorers)
        scarce = min(_lot(record), max(LEAST, math.ceil(share * len(stock))))
        return record, stock.take(max(scarce, plenty))

    def ask(self, now: float) -> tuple[SessionRecord, int] | None:
        """A donor and the units that it is to give, if any are needed."""
        while (record := self._promises.pop(now)) is not None:
            self._promised -= self._asked[record]
            self._giving.discard(record)
        left = max(0, -self._donors.least - now)
        if self._giving and left < min(PEER * (-self._giving.least - now), AMPLE):
            return None
        stock, others = len(self._stock) + self._promised, self._lots * (self.sessions > 1)
        is_short = stock < self._demand + math.ceil(RESERVE * others)
        has_room = self._lots > SMALL * self.sessions and stock < HOARD * others
        is_late = has_room and left > MARGIN + self.horizon(now)
        record = self._donors.pop() if is_short or is_late else None
        if record is None:
            return None
        units = min(record.explorers, LOT * min(MOST_LOTS, 1 + int(left / RICH)))
        if not is_short and record.remaining is None:
            units = min(units, PROBE)
        self._asked[record], self._promises[record] = units, now + PROMISE
        self._giving[record] = -(now + left)
        self._promised += units
        return record, units

    def answered(self, record: SessionRecord, reply: Reply, now: float) -> None:
        """A site has replied. Its gift, if any, has just been put in the pool."""
        self._release(record)
        record.outlook = now + reply.outlook
        if record.source is not None:
            record.source.revise(record.trial, reply.trial)
            record.trial, donor = reply.trial, self._origins.get(record.source)
            if donor is not None and donor in self._donors:
                self.add_donor(donor, _finish(donor, now))
        if reply.donation and (reply.worth or reply.share) and record.explorers > SMALL:
            self._appraise(record, reply, len(reply.donation), now)
        if self._asked.pop(record, None) or record in self._donors:
            self.add_donor(record, _finish(record, now))

    def horizon(self, now: float) -> float:
        """The seconds for which the pool would keep all sites busy."""
        return self._stock.seconds(now) * LOT / max(self._lots, LOT)

    @property
    def _shortest(self) -> float:
        """The seconds of work that are worth a lease."""
        return max(SHORT, self.sessions / MOST_RATE)

    def _appraise(self, record: SessionRecord, reply: Reply, units: int, now: float) -> None:
        """Units that were never split may hide much work, so they go first, as does a probe."""
        if not reply.share:
            self._stock.enter(units, record.source or WorkEstimate(reply.worth), urgent=units)
            return
        donation = WorkEstimate((_finish(record, now) - now) * reply.share / units)
        record.remaining = record.remaining or RemainingWork()
        record.remaining.split(donation, units, reply.share, now)
        record.source, self._origins[donation] = None, record
        probe = max(PROBE, math.ceil(2 * self._shortest / donation.worth))
        self._stock.enter(units, donation, urgent=min(units, probe))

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
