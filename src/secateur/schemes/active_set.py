"""Workers that search below each node of one depth independently (Carneiro and others, 2011).

The host lists a batch of these roots, each goes to an explorer, and nothing is stolen. The next
batch is listed when the last explorer is done.
"""

import dataclasses
import time

import numpy as np

from secateur.exact import layout, rounds, threads
from secateur.exact.parcel import Parcel
from secateur.exact.task import Task
from secateur.exact.work import Work, unit_type
from secateur.model.scale import WORST
from secateur.runtime.gpu import Pace, RoundWorker, Tuning
from secateur.runtime.threads import PARAMETERS, ThreadWorker
from secateur.runtime.worker import Report, Worker, source
from secateur.schemes import roots
from secateur.schemes.sower import Sower
from secateur.targets.device import Device, Notify, Source

_WAVES = 2  # a GPU's batch is so many times the threads that it runs at once
_PER_THREAD = 1024  # roots in a CPU's batch
_MEMORY = 512 << 20  # for a batch on the host


def _fitting(task: Task, wanted: int, each: int = 0) -> int:
    return max(1, min(wanted, _MEMORY // (each + unit_type(task.space).itemsize)))


class _ActiveSet(Worker):
    """Only what has not yet been listed is given away."""

    def _prepare(self, notify: Notify, depth: int | None) -> None:
        """Once there is a bank, whose last words are for the incumbents of the blocks."""
        blocks = _blocks(self.explorers)
        start = len(self._bank.control) - blocks
        self._device.upload(self._bank.control, np.full(blocks, WORST), start)
        self._sower, self._is_running = Sower(self._task, notify, self.explorers, depth), False

    def accept(self, parcel: Parcel) -> Parcel:
        self._sower.backlog.add(parcel)
        return parcel[:0]

    def has_spare(self) -> bool:
        return len(self._sower.backlog) > 0

    def explore(self, seconds: float, ranked_rows: int) -> Report:
        sower, deadline = self._sower, time.perf_counter() + seconds
        nodes = 0 if self._is_running else self._fill(deadline, ranked_rows)
        report = Report(0, self._best, WORST, 0)
        if self._is_running:
            report = super().explore(max(0, deadline - time.perf_counter()), ranked_rows)
            self._is_running = report.busy > 0
        self._interrupted.clear()
        return dataclasses.replace(
            report,
            nodes=report.nodes + nodes,
            bound=min(report.bound, sower.backlog.bound, *(work.bound for work in sower.ripe)),
            busy=report.busy + len(sower.backlog) + sum(map(len, sower.ripe)),
        )

    def donate(self, units: int, takers: int = 1) -> Work:
        backlog = self._sower.backlog
        kept, given = backlog.take(min(units * takers, self._most_units())).unpack().split()
        if not len(given):
            kept, given = kept[::2], kept[1::2]
        backlog.add(Parcel.of(kept))
        return given

    def drain(self) -> Work:
        waiting, self._is_running = self._waiting(), False
        self._sower.backlog.take(len(self._sower.backlog))
        self._sower.reap()
        return super().drain() + waiting.unpack()

    def copy(self) -> Parcel:
        return Parcel.join(self._task.space, [super().copy(), self._waiting()])

    def sample(self, units: int) -> tuple[Work, np.ndarray]:
        work, weights = super().sample(units)
        waiting = self._waiting()
        first = waiting[: min(units, self._most_units())]
        each = len(waiting) / max(1, len(first))
        return work + first.unpack(), np.append(weights, np.full(len(first), each))

    def _waiting(self) -> Parcel:
        parcels = [*map(Parcel.of, self._sower.ripe), *self._sower.backlog.contents()]
        return Parcel.join(self._task.space, parcels)

    def _fill(self, deadline: float, ranked_rows: int) -> int:
        """List roots, and load them if that completes a batch. Returns the nodes that it took."""
        sower, nodes, start = self._sower, 0, 0
        while not sower.is_ready:
            sower.tighten(min(self._limit, int(self._control[layout.FOUND])))
            nodes += sower.sow(ranked_rows).nodes
            if time.perf_counter() >= deadline or self._interrupted.is_set():
                break
        for work in sower.reap() if sower.is_ready else ():
            self._load(work, start + np.arange(len(work)))
            start += len(work)
        if start:
            self._begin_batch()
        return nodes

    def _begin_batch(self) -> None:
        self._is_running = True


def _blocks(explorers: int) -> int:
    return -(-explorers // roots.BLOCK)


def roots_source(task: Task) -> Source:
    """What a GPU runs."""
    return source(task, {rounds.run_explorers: ("data", "bank")}, rounds.MODEL | roots.MODEL)


class GpuRoots(_ActiveSet, RoundWorker):
    """A thread for each root of a batch."""

    def __init__(
        self, task: Task, device: Device, notify: Notify, tuning: Tuning, depth: int | None
    ) -> None:
        super().__init__(task, device, roots_source(task), notify)
        run = self._kernels[rounds.run_explorers]
        count = self._fit(tuning, _fitting(task, _WAVES * run.resident_threads))
        self._allocate(count, count + _blocks(count))
        self._prepare(notify, depth)
        self._round = (run.bind(count, self._data, self._bank),)

    def _begin_batch(self) -> None:
        super()._begin_batch()
        self._pace = Pace(self.explorers, self._size, fixed=1)  # a full batch takes longer a step


class ThreadRoots(_ActiveSet, ThreadWorker):
    """CPU threads, each of which takes the next root when it has done one."""

    _kernel = staticmethod(roots.run_thread)

    def __init__(
        self, task: Task, count: int, notify: Notify, batch: int | None, depth: int | None
    ) -> None:
        each = layout.bytes_per_explorer(layout.bank_type(task), task.space.size)
        self._batch = batch or max(count, _fitting(task, _PER_THREAD * count, each))
        super().__init__(task, count, notify)
        self._prepare(notify, depth)

    def _source(self, task: Task) -> Source:
        return source(task, {roots.run_thread: PARAMETERS}, roots.ON_THREADS | roots.MODEL)

    def _lay_out(self, count: int) -> None:
        self._allocate(self._batch, threads.MAILBOX_WORDS * count + _blocks(self._batch))

    def _assign(self, holds_work: np.ndarray) -> None:
        self._control[roots.CLAIMED] = 0
