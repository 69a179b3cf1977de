"""The coordinator of an exact search on a cluster: a state machine with no threads or transport.

Its driver reports what has happened (`join`, `accept`, `lose`, `restore`), and then sends `orders`.
A session has one order out at a time, and work moves only in orders and their replies, so each
session's history is a plain sequence. A message costs time logarithmic in the number of sessions.
"""

import dataclasses
import math
from collections import deque
from collections.abc import Callable

from secateur.cluster.exact.leases import Lease, Leases
from secateur.cluster.exact.load_balancer import MOST_GIVEN, LoadBalancer
from secateur.cluster.exact.messages import Amendment, Demands, Order, Reply
from secateur.cluster.exact.quarantine import GUILTY, Quarantine, Suspicion
from secateur.cluster.exact.ranking import Ranking
from secateur.cluster.exact.session_record import SessionRecord
from secateur.cluster.exact.snapshots import Snapshots
from secateur.cluster.exact.subtraction import Remainder
from secateur.common.errors import VerificationError
from secateur.exact.ledger import GlobalSnapshot, Tally
from secateur.exact.pool import Pool
from secateur.model.scale import WORST

SLICE = 0.5  # seconds between a busy session's replies, at least
CALLS_A_SECOND = 50  # from all sessions together; slices grow to keep within this
LAST_SLICE = 2.0  # seconds, for a new lease near the end, so that a freeze is noticed sooner
TRIAL_SLICE = 0.1  # seconds, for suspect work
RESPITE = 3.0  # seconds before a large donor is asked for a snapshot; it may finish or give more
HEARTBEAT = 30.0  # seconds between orders to an idle session
HASTE = 0.7  # of the usual patience, which is not granted while most sessions are idle
SECONDS_A_UNIT = 5e-5  # of further patience, while work is on its way


class Coordinator:
    """Leases work to sessions and recovers it. The driver keeps the public fields up to date."""

    def __init__(self, pool: Pool, tally: Tally, clock: Callable[[], float]) -> None:
        self.limit, self.ranked_rows, self.enough = WORST, 0, math.inf
        self.is_counting = False
        self.is_open = False
        """Whether work may be leased yet."""
        self.leases = Leases(pool, tally)
        self.records: dict[SessionRecord, None] = {}
        """The sessions that take part, in their order of joining."""
        self.lost: deque[SessionRecord] = deque()
        """The lost sessions whose leases the driver is to `restore`."""
        self._clock = clock
        self._balancer = LoadBalancer(pool)
        self._snapshots, self._quarantine = Snapshots(), Quarantine()
        self._deadlines: Ranking[SessionRecord] = Ranking()
        self._heartbeats: Ranking[SessionRecord] = Ranking()
        self._holds: Ranking[SessionRecord] = Ranking()  # until suspect work may be shared
        self._changed: dict[SessionRecord, None] = {}  # may be due an order or an amendment
        self._is_paused = self._is_stopping = self._keeps_work = False
        self._patience = math.inf  # the least of any session

    def join(self, name: str, patience: float) -> SessionRecord:
        """Add a session. It may compile for as long as it likes, as it holds no work meanwhile."""
        record, self._patience = SessionRecord(name, patience), min(self._patience, patience)
        self.records[record] = self._changed[record] = None
        return record

    def orders(self) -> list[tuple[SessionRecord, Order | Amendment]]:
        """Return all messages that are due. Call after each event, and several times a second."""
        now = self._clock()
        while (record := self._holds.pop(now)) is not None:
            self._balancer.add_donor(record, now + record.suspicion.probation)
        if self.is_open and not (self._is_paused or self._is_stopping):
            self._balance(now)
        while (record := self._snapshots.next(now)) is not None:
            self.ask(record, snapshot=True)
        while (record := self._heartbeats.pop(now)) is not None:
            self._changed[record] = None
        changed = sorted(self._changed, key=lambda each: not each.demands.give)  # others await them
        self._changed = {}
        messages = ((record, self._message(record, now)) for record in changed)
        return [(record, message) for record, message in messages if message is not None]

    def accept(self, record: SessionRecord, reply: Reply) -> None:
        """Record the reply to an order. `limit` must already allow for its best solution."""
        if record.is_gone:
            return
        assert record.call is not None
        now, record.call = self._clock(), None
        self._deadlines.discard(record)
        self._balancer.resize(record, sum(device.explorers for device in reply.devices))
        record.devices, record.speed, record.has_replied = reply.devices, reply.speed, True
        record.demands = Demands(
            sample=record.demands.sample * (reply.sample is None and record.lease is not None),
            snapshot=record.demands.snapshot and reply.snapshot is None,
        )
        if record.lease is not None:
            self._renew(record, record.lease, reply, now)
        if reply.has_stopped:
            self._dismiss(record)
        elif record.lease is None and record.explorers and not self._is_stopping:
            record.demands, record.speed, self._heartbeats[record] = Demands(), 0, now + HEARTBEAT
            self._balancer.add_idle(record)
        else:
            self._changed[record] = None

    def overdue(self) -> SessionRecord | None:
        """Return a session whose reply is too late, if there is one. The driver is to `lose` it.

        While most sessions are idle, waiting for one costs more than doing its work again.
        """
        is_stalled = self._balancer.is_stalled and not (self._is_paused or self._is_stopping)
        return self._deadlines.pop(self._clock() + (HASTE * self._patience if is_stalled else 0))

    def lose(self, record: SessionRecord, has_died: bool) -> None:
        """Give up on a session. Whatever else comes from it is dropped."""
        if record.is_gone:
            return
        now = self._clock()
        self._dismiss(record)
        if has_died:
            self._quarantine.last_death = now
        if record.lease is not None:
            if has_died and not self._is_stopping:
                death = record.name, now - record.based_at, record.has_replied
                record.suspicion = record.suspicion.after_death(*death)
            self.lost.append(record)

    def restore(self, record: SessionRecord, rest: Remainder) -> None:
        """Reissue what a lost session left unfinished. Raise if the search cannot go on."""
        lease, suspicion = record.lease, record.suspicion
        assert lease is not None
        if self.is_counting and not rest.is_exact:
            raise VerificationError(
                f"the work of the lost worker {record.name} cannot be counted just once, because "
                "the problem branched in another way the second time; its functions must give "
                "the same results at each call and on each machine"
            )
        if suspicion.strikes >= GUILTY and len(rest.work):
            raise VerificationError(
                f"the problem seems to crash its workers: {', '.join(suspicion.victims)} died in "
                "turn on the same work; check(problem) may show where, and their logs how"
            )
        record.adjust_nodes(rest.nodes - lease.nodes)
        self.leases.close(lease, rest.work, rest.nodes)
        record.lease = None
        if suspicion.strikes and len(rest.work):
            shelved = self.leases.open(rest.work, is_shelved=True)
            self._quarantine.admit(shelved, suspicion, self._clock())
        else:
            self.leases.pool.add(rest.work)

    def ask(self, record: SessionRecord, **demands: int) -> None:
        """Have a session meet these `Demands` as soon as it can."""
        record.demand(**demands)
        self._changed[record] = None

    def begin_global_snapshot(self) -> GlobalSnapshot:
        """Start a snapshot of all outstanding work, which fills in as replies come."""
        for record in self.records:
            self._snapshots.bring_forward(record)
        return self.leases.begin_global_snapshot()

    def pause(self, is_paused: bool) -> None:
        """Keep all explorers waiting, or let them go on."""
        if is_paused != self._is_paused:
            self._is_paused = is_paused
            self._changed |= {record: None for record in self.records if record.lease}

    def stop(self, keeps_work: bool) -> None:
        """Close all sessions, after a last snapshot if their work is to be kept."""
        self._is_stopping, self._keeps_work = True, keeps_work
        self._changed |= self.records
        for record in self.records if keeps_work else ():
            self._snapshots.bring_forward(record)

    def _balance(self, now: float) -> None:
        balancer, pool = self._balancer, self.leases.pool
        while balancer.has_idle:
            if trial := self._quarantine.release(now, len(self._holds), balancer.sessions):
                self._lease(balancer.next_idle(), *trial, now)
            elif len(pool):
                record, work = balancer.serve(now)
                self._lease(record, self.leases.open(work), Suspicion(), now)
            else:
                break
        while request := balancer.next_request(now):
            self.ask(request[0], give=request[1])

    def _lease(self, record: SessionRecord, lease: Lease, suspicion: Suspicion, now: float) -> None:
        record.lease, record.unsent, record.suspicion = lease, lease.base, suspicion
        record.leased_at = record.based_at = now
        record.has_replied = lease.is_shelved = False
        self._heartbeats.discard(record)
        self._snapshots.schedule(record, now)
        self._changed[record] = None
        if suspicion.strikes:
            self._holds[record] = now + suspicion.hold
            self._snapshots.bring_forward(record, now + suspicion.probation)
        else:
            self._balancer.add_donor(record, now)

    def _renew(self, record: SessionRecord, lease: Lease, reply: Reply, now: float) -> None:
        goes_on = self.leases.renew(lease, reply, self.limit)
        self._balancer.note_reply(record, reply, now)
        if not goes_on:
            record.lease = None
            self._withdraw(record)
            return
        if reply.snapshot is not None:
            record.based_at = now
            self._snapshots.schedule(record, now, reply.snapshot)
            if now >= record.leased_at + record.suspicion.probation:
                record.suspicion = Suspicion()
            elif record.suspicion.strikes:
                self._snapshots.bring_forward(record, record.leased_at + record.suspicion.probation)
            lease.is_shelved = reply.has_stopped
        has_enough = reply.listed and reply.listed + len(self.leases.tally.listed) >= self.enough
        if has_enough or (self._is_stopping and self._keeps_work):
            self._snapshots.bring_forward(record)
        elif lease.given > MOST_GIVEN:
            self._snapshots.bring_forward(record, now + RESPITE)

    def _message(self, record: SessionRecord, now: float) -> Order | Amendment | None:
        if record.is_gone:
            return None
        awaits_its_turn = self._keeps_work and record.lease and not record.demands.snapshot
        record.demand(pause=self._is_paused, stop=self._is_stopping and not awaits_its_turn)
        call, demands = record.call, record.demands
        copying = SECONDS_A_UNIT * record.explorers * demands.snapshot
        if call is not None:
            if demands == call.demands:
                return None
            if record in self._deadlines and not call.demands.snapshot:
                self._deadlines[record] += copying
            record.call = dataclasses.replace(call, demands=demands)
            return Amendment(call.serial, demands)

        work, record.unsent = record.unsent, None
        record.serial, seconds = record.serial + 1, self._slice(record, now)
        record.call = Order(record.serial, self.limit, self.ranked_rows, seconds, demands, work)
        if record.lease is None:
            self._balancer.withdraw(record)
            self._heartbeats.discard(record)
        else:
            sending = SECONDS_A_UNIT * len(work or ())
            self._deadlines[record] = now + seconds + record.patience + sending + copying
        return record.call

    def _slice(self, record: SessionRecord, now: float) -> float:
        if record.lease is None and record.explorers:
            return 0
        if record in self._holds and (len(record.suspicion.victims) > 1 or not record.has_replied):
            return TRIAL_SLICE
        near = max(LAST_SLICE, self._balancer.horizon(now), now - record.leased_at)
        return max(SLICE, min(near, len(self.records) / CALLS_A_SECOND))

    def _withdraw(self, record: SessionRecord) -> None:
        self._balancer.withdraw(record)
        self._snapshots.cancel(record)
        self._holds.discard(record)

    def _dismiss(self, record: SessionRecord) -> None:
        record.is_gone, record.speed = True, 0
        del self.records[record]
        self._withdraw(record)
        self._balancer.resize(record, 0)
        self._deadlines.discard(record)
        self._heartbeats.discard(record)
