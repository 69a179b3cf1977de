"""The threads that drive a search's workers."""

import enum
import functools
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import Protocol

from secateur.common.errors import InputError
from secateur.exact.ledger import LedgerFields, WorkLedger
from secateur.exact.local_ledger import LocalWorkLedger, WorkerRecord, outclasses
from secateur.exact.workers.worker import Worker
from secateur.model.task import Task
from secateur.runtime.hardware import DevicePlan
from secateur.runtime.monitor import Monitor, doing_without
from secateur.runtime.thread_group import ThreadGroup
from secateur.targets.device import Device, Notify

WorkerFactory = Callable[[Task, Notify], Worker]

SLICE = 0.1  # seconds between a worker's reports
ADD_GPUS_AFTER = 0.25  # seconds; most shorter searches would be over before a GPU had started


class _End(enum.Enum):
    """Why a worker gives up its work before the search is over."""

    RETIRED, OUTDATED = enum.auto(), enum.auto()


class WorkerGroup(Protocol):
    """The workers of a search, and the ledger that they share."""

    @property
    def ledger(self) -> WorkLedger:
        """The ledger of their work."""

    def turn(self, dial: int) -> None:
        """Before the start, set the problem's dial for all workers."""

    def start(self, threads: ThreadGroup) -> None:
        """Start the threads that must be ready before the search begins."""

    def add_late_workers(self, threads: ThreadGroup) -> None:
        """Add the workers that join only a search that lasts. This has a thread of its own."""


@dataclass(frozen=True)
class WorkerPlan(DevicePlan[WorkerFactory]):
    """The workers of an exact search, and the threads of the heuristic beside it."""

    walks: int = 1
    walks_share_cores: bool = True
    """Whether the heuristic's threads take time from explorers."""
    uncompiled: Callable[[Task, Device], Worker] | None = None
    """Makes a worker for the interpreter, if that may try while the others are being compiled."""
    group: "GroupFactory | None" = None
    """Makes the group, unless it is of this machine's devices."""


GroupFactory = Callable[[Task, WorkerPlan, LedgerFields, Callable[[], int], Monitor], WorkerGroup]
"""The function among its arguments gives the number of rows to rank."""


class LocalWorkerGroup:
    """Drives each device of this machine from a host thread of its own."""

    def __init__(
        self,
        task: Task,
        plan: WorkerPlan,
        ledger: LocalWorkLedger,
        ranked_rows: Callable[[], int],
        monitor: Monitor,
    ) -> None:
        self.ledger = ledger
        self._task, self._plan, self._ranked_rows, self._monitor = task, plan, ranked_rows, monitor

    def turn(self, dial: int) -> None:
        self._task = self._task.turned(dial)

    def start(self, threads: ThreadGroup) -> None:
        for factory in self._plan.chosen:
            threads.spawn(functools.partial(self._drive, threads, factory), awaited=True)

    def add_late_workers(self, threads: ThreadGroup) -> None:
        self.ledger.wait(ADD_GPUS_AFTER)
        for factory in [] if self.ledger.stopping else self._plan.late(self._monitor.notice):
            threads.spawn(functools.partial(self._drive, threads, factory, optional=True))

    def _drive(self, threads: ThreadGroup, factory: WorkerFactory, optional: bool = False) -> None:
        """Run a device's worker. If its layers retire, explorers follow or the search ends."""
        task = self._task
        if not self._serve(threads, factory, task, optional):
            return
        if task.layering and task.layering.then_depth_first:
            self._monitor.notice("layers no longer pay, or no longer fit, so going on depth first")

            def follower(task: Task, notify: Notify) -> Worker:
                with self.ledger.holding_clock():  # as it may have to be compiled
                    return factory(task, notify)

            self._serve(threads, follower, task.but(layering=None), optional=False)
        else:
            self.ledger.give_up()

    def _serve(
        self, threads: ThreadGroup, factory: WorkerFactory, task: Task, optional: bool
    ) -> bool:
        """Keep a worker at work until the search ends. Return whether it retired."""
        while (end := self._run_one(threads, factory, task, optional)) is _End.OUTDATED:
            pass
        return end is _End.RETIRED

    def _run_one(
        self, threads: ThreadGroup, factory: WorkerFactory, task: Task, optional: bool
    ) -> _End | None:
        worker, ledger, notify = None, self.ledger, self._monitor.notice
        with doing_without("a GPU", notify) if optional else nullcontext():
            try:
                worker = factory(task, notify)
            except MemoryError as error:
                raise InputError(f"the host has no room for so many explorers: {error}") from error
        if worker is None:
            return None
        if not (optional and ledger.stopping):
            self._monitor.joined(worker.name)
        with threads.running(), closing(worker):
            if not (optional and ledger.stopping):
                record = ledger.join(worker)
                while (work := ledger.lease(record)) is not None:
                    if len(rest := worker.accept(work)):
                        ledger.give(record, rest, emptied=False)
                    if end := self._explore(record):
                        return end
        return None

    def _explore(self, record: WorkerRecord) -> _End | None:
        """Run slices for as long as the worker holds work. Say why, if it is to have no more."""
        ledger, worker = self.ledger, record.worker
        while True:
            ledger.attend(record)
            thief = ledger.largest_waiting()
            is_wanted = thief is not None and not outclasses(worker, thief) and worker.has_spare()
            is_short = ledger.stopping or is_wanted
            report = worker.explore(SLICE / 100 if is_short else SLICE, self._ranked_rows())
            ledger.settle(record, report)
            if not report.busy:
                return None
            if ledger.stopping:
                if ledger.keeps_work:
                    ledger.give(record, worker.copy(), emptied=True)
                return None
            thief = ledger.largest_waiting()
            end = _End.RETIRED if report.retires else None
            end = _End.OUTDATED if worker.is_outdated() else end
            if end or (thief and outclasses(thief, worker)):
                ledger.give(record, worker.drain(), emptied=True)
                return end
            if thief and not (worker.merges_work and outclasses(worker, thief)):
                takers = max(1, len(ledger.takers()))
                ledger.give(record, worker.donate(thief.width, takers), emptied=False)


def rows_to_rank(depth: int, sort_children: bool) -> int:
    """Count the rows to sort. The top ones always are: they are small, and give the bound."""
    return depth + 1 if sort_children else 3 + depth // 8
