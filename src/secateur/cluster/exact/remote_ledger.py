"""The work ledger of a session. Its devices share work as usual, but only an order ends it."""

import dataclasses
import functools
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field

from secateur.cluster.exact import messages
from secateur.cluster.exact.lease_feeder import LeaseFeeder
from secateur.cluster.exact.load_balancer import MOST_GIVEN
from secateur.cluster.exact.snapshots import SMALL
from secateur.exact.ledger import GlobalSnapshot, Tally
from secateur.exact.local_ledger import LocalWorkLedger, WorkerRecord
from secateur.exact.packed_work import PackedWork
from secateur.exact.workers.worker import SliceReport
from secateur.model.solution import Solution


@dataclass(eq=False, kw_only=True)
class RemoteWorkLedger(LocalWorkLedger):
    """Serves orders. One thread at a time may `receive` and then `reply`. Any may `amend`."""

    expected: float = math.inf
    """The session is ready once it has so many devices."""
    ranked_rows: int = 0
    _order: messages.Order | None = None
    _demands: messages.Demands | None = None  # while the order waits for news
    _early: messages.Amendment | None = None
    _wanted: int = 0  # units, until a donation has been made
    _donations: list[PackedWork] = field(default_factory=list)
    _worth: float = 0  # this and the share are those of the last donation
    _share: float = 0
    _sent: Tally = field(default_factory=Tally)  # in snapshots
    _busy: dict[WorkerRecord, int] = field(default_factory=dict)
    _feeders: dict[WorkerRecord, LeaseFeeder] = field(
        default_factory=lambda: defaultdict(LeaseFeeder)
    )

    def receive(self, order: messages.Order) -> messages.Demands:
        """Take in an order, wait until its reply is due, and return the demands to be met."""
        with self._changed:
            self._order, self.ranked_rows = order, order.ranked_rows
            if order.limit < self.limit:
                self.limit = order.limit
                self._tighten()
            if order.work is not None:
                self.pool.add(order.work)
                self._feeders.clear()
                for record in self.records:  # it may be what a lost session had from this one
                    record.worker.forget()
            early = self._early
            self._heed(early.demands if early and early.serial == order.serial else order.demands)
            has_news = self._changed.wait_for(self._has_news, order.seconds)
            demands, self._demands, self._wanted = self._demands, None, 0
            assert demands is not None
            units = len(self.pool) + sum(self._busy.get(each, 0) for each in self._holders())
            is_cheap = not has_news and units <= SMALL
            return dataclasses.replace(demands, snapshot=True) if is_cheap else demands

    def amend(self, amendment: messages.Amendment) -> None:
        """Change the demands of the order that is waiting, or of the next."""
        with self._changed:
            if self._order is None or amendment.serial > self._order.serial:
                self._early = amendment
            elif amendment.serial == self._order.serial and self._demands is not None:
                self._heed(amendment.demands)

    def reply(self, with_snapshot: bool) -> messages.Reply:
        """Report on all work. A session that has run out always sends its snapshot, which is empty.

        A device's own thread both splits off donations and copies its work for a snapshot, and no
        donation is asked for by now. So no donation is also in the snapshot.
        """
        began = time.perf_counter()
        held = self.global_snapshot() if with_snapshot else None
        seconds = time.perf_counter() - began
        with self._changed:
            if self.failure:
                raise self.failure
            if not self._is_ready():
                return messages.Reply()
            if self._is_dry():
                held = GlobalSnapshot(self.pool, self.tally)
            finished = held.tally - self._sent if held else Tally()
            self._sent += finished
            donations, self._donations = self._donations, []
            reply = messages.Reply(
                devices=tuple(self.contributions()),
                best=self._improvement(),
                bound=self._outstanding(),
                donation=PackedWork.join(self.pool.space, donations) if donations else None,
                nodes=self.tally.nodes - self._sent.nodes,
                listed=len(self.tally.listed) - len(self._sent.listed),
                outlook=self._outlook(),
                trial=self._trial(),
                worth=self._worth,
                share=self._share,
            )
        snapshot = messages.Snapshot(held.work(), finished, seconds) if held else None
        return dataclasses.replace(reply, snapshot=snapshot)

    def rest(self) -> None:
        """Pause until the next order."""
        self._paused = True

    def settle(self, record: WorkerRecord, report: SliceReport) -> None:
        with self._changed:
            super().settle(record, report)
            self._busy[record] = report.busy
            feeder, now = self._feeders[record], time.monotonic()
            if not report.busy:
                feeder.finish(now)
            is_donor = record is self._largest_holder() or not (report.busy or self._holders())
            if self._wanted and is_donor and feeder.may_give(now):
                spare = feeder.spare(len(self.pool), now)
                spare = min(spare, len(self.pool) - (not report.busy), MOST_GIVEN)
                if report.busy and not len(self.pool):
                    record.requests.append(functools.partial(self._donate, record))
                elif spare > 0:
                    self._hand_in(self.pool.take(spare), worth=feeder.pace(now))

    def _portion(self, record: WorkerRecord) -> int:
        worker, waiting = record.worker, len(self.pool)
        most = waiting if worker.merges_work else worker.explorers
        least = most if worker.merges_work or most <= SMALL else 1  # these fragment nothing
        return self._feeders[record].take(waiting, least, most, time.monotonic())

    def _outlook(self) -> float:
        holder = self._largest_holder()
        return self._feeders[holder].outlook(len(self.pool), time.monotonic()) if holder else 0

    def _trial(self) -> messages.Trial:
        largest = max(self.records, key=lambda each: each.worker.explorers, default=None)
        return self._feeders[largest].trial(time.monotonic()) if largest else messages.NO_TRIAL

    def _heed(self, demands: messages.Demands) -> None:
        self._demands, self._paused = demands, demands.pause
        self._wanted = 0 if self._donations else demands.give
        if self._wanted and (donor := self._largest_holder()):
            donor.worker.interrupt()
        self._changed.notify_all()

    def _donate(self, record: WorkerRecord) -> None:
        if units := self._wanted:
            donation = record.worker.donate(units)
            with self._changed:
                feeder, explorers = self._feeders[record], record.worker.explorers
                share = feeder.split(len(donation), explorers, time.monotonic())
                self._hand_in(donation, share=share)

    def _hand_in(self, donation: PackedWork, worth: float = 0, share: float = 0) -> None:
        if len(donation):
            self._donations.append(donation)
            self._wanted, self._worth, self._share = 0, worth, share
            self._changed.notify_all()

    def _has_news(self) -> bool:
        is_urgent = self.stopping or (self._demands is not None and self._demands.are_urgent)
        is_idle = self._is_ready() and self._is_dry()
        if is_urgent or is_idle or self._donations or self._improvement():
            return True
        holder = self._largest_holder()
        return bool(holder and self._feeders[holder].has_news(len(self.pool), time.monotonic()))

    def _improvement(self) -> Solution | None:
        is_new = self.incumbent and self._order and self.incumbent.cost < self._order.limit
        return self.incumbent if is_new else None

    def _is_ready(self) -> bool:
        return len(self.records) >= self.expected

    def _is_dry(self) -> bool:
        return not len(self.pool) and not self._holders()

    def _holders(self) -> list[WorkerRecord]:
        return [record for record in self.records if record.holds_work]

    def _largest_holder(self) -> WorkerRecord | None:
        return max(self._holders(), key=lambda record: record.worker.explorers, default=None)

    def _update_bound(self) -> None:
        """Only wake the waiting threads: the coordinator alone knows when the search is over."""
        self._changed.notify_all()
