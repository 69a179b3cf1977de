"""The work ledger of a search whose workers are threads of this process.

Each hand-over happens under the lock, and never leaves work without a bound that covers it: a
worker's bound is lowered as it takes work, and raised only by its own next report.
"""

import functools
import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from secateur.exact import ledger
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.workers.worker import Effort, SliceReport, Worker
from secateur.model.scale import WORST

OUTCLASSED = 16  # a worker with this many times the width of another is in a different league


@dataclass(eq=False)
class WorkerRecord:
    """What the ledger knows of one worker."""

    worker: Worker
    nodes: int = 0
    steals: int = 0
    """How often it has got work from other workers."""
    bound: int = WORST
    holds_work: bool = False
    is_waiting: bool = False
    requests: deque[Callable[[], None]] = field(default_factory=deque)
    """Calls for the worker's own thread to run between slices, while it holds work."""


@dataclass(eq=False, kw_only=True)
class LocalWorkLedger(ledger.WorkLedger):
    """Hands out work to the workers of this process, and records what each holds and has done."""

    records: list[WorkerRecord] = field(default_factory=list)
    _reported: bool = False
    _snapshot: ledger.GlobalSnapshot | None = None
    _inherited: dict[str, int] = field(default_factory=dict)

    def take_over(self, left: ledger.GlobalSnapshot, device: str) -> None:
        """Before opening, replace the work by what a search of it on one device has left."""
        with self._changed:
            self.pool.take(len(self.pool))
            self.pool.add(left.work())
            self.tally, self._inherited = left.tally, {device: left.tally.nodes - self.tally.nodes}

    def join(self, worker: Worker) -> WorkerRecord:
        """Add a worker, at any time."""
        with self._changed:
            worker.tighten(self.limit)
            self.records.append(WorkerRecord(worker))
            self._changed.notify_all()
            return self.records[-1]

    def lease(self, record: WorkerRecord) -> PackedWork | None:
        """Wait for work for a worker that has none. None means that the search is over.

        The largest of those waiting is served first, or a donor could take its donation back.
        Even a search that is stopped at once bounds its root, so that it has a bound to report.
        """
        with self._changed:
            record.is_waiting = True
            if self._open and not len(self.pool):
                self._ask_for_work(record)
            self._changed.wait_for(lambda: self._is_over() or self._may_take(record))
            record.is_waiting = False
            self._changed.notify_all()
            if self._is_over():
                return None
            record.steals += self._reported and len(self.records) > 1
            return self._lend(record, self.pool.take(self._portion(record)))

    def attend(self, record: WorkerRecord) -> None:
        """Between slices, run the requests to a worker and wait for the end of a pause."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: record.requests or self.stopping or not self._paused)
                if not record.requests:
                    return
                request = record.requests.popleft()
            request()

    def settle(self, record: WorkerRecord, report: SliceReport) -> None:
        """Accept a slice: its nodes, its best solution and the bound of what it left."""
        tally = ledger.Tally(report.nodes, report.counted, report.listed)
        with self._changed:
            self.offer(report.best)
            record.nodes += report.nodes
            record.bound, self._reported = report.bound, True
            self._credit(tally)
            if self._snapshot:
                self._snapshot.credit(record, tally)
            if not report.busy:
                self._discharge(record)
            self._update_bound()

    def takers(self) -> list[Worker]:
        with self._changed:
            return [record.worker for record in self.records if record.is_waiting]

    def largest_waiting(self) -> Worker | None:
        """Return the largest worker that waits for work, unless there is some in the pool."""
        with self._changed:
            first = self._first_in_line()
            return first.worker if first and not (self.stopping or len(self.pool)) else None

    def give(self, record: WorkerRecord, work: PackedWork, emptied: bool) -> None:
        """Put work that was taken off a worker into the pool."""
        with self._changed:
            self._pool_of(record).add(work)
            if self._snapshot:
                self._snapshot.add(record, work)
            if emptied:
                self._discharge(record)
            self._changed.notify_all()

    def global_snapshot(self) -> ledger.GlobalSnapshot | None:
        with self._changed:
            holders = [record for record in self.records if record.holds_work]
            snapshot = self._snapshot = ledger.GlobalSnapshot(self.pool, self.tally, holders)
            for record in holders:
                record.requests.append(functools.partial(self._leave_copy, record, snapshot))
                record.worker.interrupt()
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.stopping or not snapshot.awaited)
            self._snapshot = None
            return None if self.failure or snapshot.awaited else snapshot

    def sample(self, units: int, patience: float) -> ledger.Sample:
        samples: dict[WorkerRecord, ledger.Sample] = {}

        def draw(record: WorkerRecord) -> None:
            sample = record.worker.sample(units)
            with self._changed:
                samples[record] = sample
                self._changed.notify_all()

        with self._changed:
            asked = [each for each in self.records if each.holds_work and not each.requests]
            for record in asked:
                record.requests.append(functools.partial(draw, record))
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: self.stopping or all(a in samples or not a.holds_work for a in asked),
                patience,
            )
            drawn = list(samples.values())
        return self._with_pool(units, drawn)

    def contributions(self) -> list[ledger.Contribution]:
        """List the workers' parts. Those that share a device count as threads of one worker."""
        devices: defaultdict[object, list[WorkerRecord]] = defaultdict(list)
        for record in list(self.records):
            devices[record.worker.name if record.worker.shares_device else record].append(record)
        inherited = self._inherited.copy()
        return [
            _contribution(records, inherited.pop(records[0].worker.name, 0))
            for records in devices.values()
        ]

    def _lend(self, record: WorkerRecord, work: PackedWork) -> PackedWork:
        record.bound, record.holds_work = work.bound, True
        return work

    def _pool_of(self, record: WorkerRecord) -> Pool:
        """The pool to which a worker gives work back."""
        return self.pool

    def _portion(self, record: WorkerRecord) -> int:
        """The units that a worker takes from the pool at a time: its share among those waiting."""
        if record.worker.merges_work:
            return len(self.pool)
        width = record.worker.width
        others = sum(each.worker.width for each in self.records if each.is_waiting)
        return min(width, math.ceil(len(self.pool) * width / (width + others)))

    def _leave_copy(self, record: WorkerRecord, snapshot: ledger.GlobalSnapshot) -> None:
        if snapshot is self._snapshot:
            copy = record.worker.copy()
            with self._changed:
                snapshot.add(record, copy)
                snapshot.release(record)
                self._changed.notify_all()

    def _discharge(self, record: WorkerRecord) -> None:
        record.bound, record.holds_work = WORST, False
        record.requests.clear()
        if self._snapshot:
            self._snapshot.release(record)
        self._changed.notify_all()

    def _is_over(self) -> bool:
        root_is_taken = self._reported or (self._open and not len(self.pool))
        return self.failure is not None or (self.stopping and root_is_taken)

    def _may_take(self, record: WorkerRecord) -> bool:
        return self._open and len(self.pool) > 0 and record is self._first_in_line()

    def _first_in_line(self) -> WorkerRecord | None:
        waiting = (record for record in self.records if record.is_waiting)
        return max(waiting, key=lambda record: record.worker.width, default=None)

    def _ask_for_work(self, thief: WorkerRecord) -> None:
        """Cut the slices of others short, unless they would lose more than the thief can gain."""
        for record in self.records:
            if record.holds_work and not outclasses(record.worker, thief.worker):
                record.worker.interrupt()

    def _outstanding(self) -> int:
        return min([self.pool.bound, *(record.bound for record in self.records)])

    def _tighten(self) -> None:
        for record in self.records:
            record.worker.tighten(self.limit)

    def _halt(self) -> None:
        self._reported |= self._bound >= self.limit  # then there is no root left to bound
        for record in self.records:
            record.worker.interrupt()


def _contribution(records: list[WorkerRecord], inherited: int) -> ledger.Contribution:
    first = records[0].worker
    efforts = tuple(
        replace(each.worker.effort(), nodes=each.nodes) + Effort(steals=each.steals)
        for each in records
    )
    effort = Effort.of(efforts) if first.shares_device else efforts[0]
    if inherited:
        effort += Effort.of((Effort(nodes=inherited),))
    explorers = sum(each.worker.explorers for each in records)
    return ledger.Contribution(first.name, explorers, effort.nodes, effort)


def outclasses(one: Worker, other: Worker) -> bool:
    """Whether the first worker is so much larger that the second should never keep it waiting."""
    return one.width >= OUTCLASSED * other.width
