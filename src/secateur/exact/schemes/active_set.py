"""Workers that search below each node of one depth independently (Carneiro and others, 2011).

The host lists a batch of these roots, each goes to an explorer, and nothing is stolen. The next
batch is listed when the last explorer is done. With a trigger, all stop when that share of the
threads is idle, and the live nodes become new roots: the refill that the paper left for later.
"""

import dataclasses
import math
import time
from typing import Any

import numpy as np

from secateur.exact.kernels import layout, rounds, threads
from secateur.exact.packed_work import PackedWork
from secateur.exact.schemes import roots
from secateur.exact.schemes.frontier import FrontierGenerator
from secateur.exact.work import Work, unit_type
from secateur.exact.workers.explorers import ExplorerWorker, source
from secateur.exact.workers.gpu import Pace, RoundWorker, Tuning
from secateur.exact.workers.threads import PARAMETERS, ThreadWorker
from secateur.exact.workers.worker import Effort, SliceReport
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.targets.device import Device, Notify, Source

_WAVES = 2  # a GPU's batch is so many times the threads that it runs at once
_PER_THREAD = 1024  # roots in a CPU's batch
_SEEDS = 1024  # roots that are enough for a GPU that refills: it splits far faster than the host
_MOMENT = 0.001  # seconds, for CPU threads that have too few nodes to refill the others
_MEMORY = 512 << 20  # for a batch on the host


def _fitting(task: Task, wanted: int, each: int = 0) -> int:
    return max(1, min(wanted, _MEMORY // (each + unit_type(task.space, task.depth).itemsize)))


class _ActiveSet(ExplorerWorker):
    """A worker that searches batches of roots. Without a trigger, a root never moves."""

    _trigger: float | None

    def _prepare(self, notify: Notify, depth: int | None, enough: int) -> None:
        """Finish setting up, once the control words exist. The last hold the blocks' incumbents."""
        blocks = _blocks(self.explorers)
        start = len(self._arrays.control) - blocks
        self._device.upload(self._arrays.control, np.full(blocks, WORST), start)
        self._generator = FrontierGenerator(self._task, notify, self.explorers, depth, enough)
        self._is_running = False

    def accept(self, packed: PackedWork) -> PackedWork:
        self._generator.backlog.add(packed)
        return packed[:0]

    def has_spare(self) -> bool:
        return len(self._generator.backlog) > 0 or self._trigger is not None

    def explore(self, seconds: float, ranked_rows: int) -> SliceReport:
        generator, deadline = self._generator, time.perf_counter() + seconds
        nodes = 0 if self._is_running else self._fill(deadline, ranked_rows)
        report = SliceReport(0, self._best, WORST, 0)
        if self._is_running:
            report = super().explore(max(0, deadline - time.perf_counter()), ranked_rows)
            self._is_running = report.busy > 0
        self._interrupted.clear()
        backlog, frontier = generator.backlog, generator.frontier
        bound = min(report.bound, backlog.bound, *(work.bound for work in frontier))
        busy = report.busy + len(backlog) + sum(map(len, frontier))
        return dataclasses.replace(report, nodes=report.nodes + nodes, bound=bound, busy=busy)

    def donate(self, units: int, takers: int = 1) -> PackedWork:
        backlog = self._generator.backlog
        if self._trigger is not None and not len(backlog):
            return super().donate(units, takers)
        kept, given = backlog.take(min(units * takers, self._most_units())).unpack().split()
        if not len(given):
            kept, given = kept[::2], kept[1::2]
        backlog.add(PackedWork.of(kept))
        return PackedWork.of(given)

    def drain(self) -> PackedWork:
        waiting, self._is_running = self._waiting(), False
        self._generator.backlog.take(len(self._generator.backlog))
        self._generator.take_frontier()
        return PackedWork.join(self._task.space, [super().drain(), waiting])

    def copy(self) -> PackedWork:
        return PackedWork.join(self._task.space, [super().copy(), self._waiting()])

    def sample(self, units: int) -> tuple[Work, np.ndarray]:
        work, weights = super().sample(units)
        waiting = self._waiting()
        first = waiting[: min(units, self._most_units())]
        each = len(waiting) / max(1, len(first))
        return work + first.unpack(), np.append(weights, np.full(len(first), each))

    def _waiting(self) -> PackedWork:
        listed, backlog = map(PackedWork.of, self._generator.frontier), self._generator.backlog
        return PackedWork.join(self._task.space, [*listed, *backlog.contents()])

    def _fill(self, deadline: float, ranked_rows: int) -> int:
        """List roots, and load them if that completes a batch. Returns the nodes that it took."""
        generator, nodes, start = self._generator, 0, 0
        while not generator.is_ready:
            generator.tighten(min(self._limit, int(self._control[layout.FOUND])))
            nodes += generator.generate_frontier(ranked_rows).nodes
            if time.perf_counter() >= deadline or self._interrupted.is_set():
                break
        for work in generator.take_frontier() if generator.is_ready else ():
            self._load(work, start + np.arange(len(work)))
            start += len(work)
        if start:
            self._begin_batch()
        return nodes

    def _begin_batch(self) -> None:
        self._is_running = True


def _blocks(explorers: int) -> int:
    return -(-explorers // roots.BLOCK)


def _refilling(trigger: float | None) -> dict[Any, Any]:
    return {} if trigger is None else {roots.refill: ("arrays", int, int)}


def roots_source(task: Task, trigger: float | None = None) -> Source:
    """Return the kernels that a GPU runs for the active set."""
    kernels = {rounds.run_explorers: ("data", "arrays"), **_refilling(trigger)}
    return source(task, kernels, rounds.HOOKS | roots.HOOKS)


class GpuRoots(_ActiveSet, RoundWorker):
    """The active set on a GPU, with a thread for each root of a batch."""

    def __init__(
        self, task: Task, device: Device, notify: Notify, tuning: Tuning, depth: int | None
    ) -> None:
        super().__init__(task, device, roots_source(task, tuning.trigger), notify)
        run, self._trigger = self._kernels[rounds.run_explorers], tuning.trigger
        waves = _WAVES if tuning.trigger is None else 1
        count = self._fit(tuning, _fitting(task, waves * run.resident_threads))
        self._allocate(count, count + _blocks(count))
        self._prepare(notify, depth, count if tuning.trigger is None else min(count, _SEEDS))
        self._round = (run.bind(count, self._data, self._arrays),)
        if tuning.trigger is not None:
            refill, idle = self._kernels[roots.refill], layout.CONTROL_WORDS
            self._round += tuple(refill.bind(count, self._arrays, idle, each) for each in (1, 0))

    def _begin_batch(self) -> None:
        super()._begin_batch()
        # A full batch takes longer a step.
        share = 1 if self._trigger is None else self._trigger
        self._pace = Pace(self.explorers, self._tree_depth, share)


class ThreadRoots(_ActiveSet, ThreadWorker):
    """The active set on CPU threads, each of which takes the next root when it has done one."""

    _kernel = staticmethod(roots.run_thread)

    def __init__(
        self,
        task: Task,
        count: int,
        notify: Notify,
        batch: int | None,
        depth: int | None,
        trigger: float | None,
    ) -> None:
        each = layout.bytes_per_explorer(layout.memory_type(task), task.depth)
        self._batch = batch or max(count, _fitting(task, _PER_THREAD * count, each))
        self._trigger, self._refilled = trigger, 0
        super().__init__(task, count, notify)
        self._prepare(notify, depth, self._batch)
        usable = min(count, self._batch)
        idle = usable if trigger is None else max(1, math.ceil(trigger * usable))
        self._control[layout.TRIGGER] = self._batch - usable + idle  # explorers, that is

    def effort(self) -> Effort:
        return super().effort() + Effort(steals=self._refilled)

    def _source(self, task: Task) -> Source:
        kernels = {roots.run_thread: PARAMETERS, **_refilling(self._trigger)}
        return source(task, kernels, roots.ON_THREADS | roots.HOOKS)

    def _lay_out(self, count: int) -> None:
        words = threads.MAILBOX_WORDS * count + self._batch + _blocks(self._batch)
        self._allocate(self._batch, words)

    def _run(self, seconds: float) -> None:
        """Run until the trigger fires, which ends the slice. The next begins with the refill."""
        is_scarce = self._trigger is not None and not self._refill()
        super()._run(min(seconds, _MOMENT) if is_scarce else seconds)

    def _refill(self) -> bool:
        """Refill if the trigger has fired. Return whether enough threads have a root now."""
        control, start = self._control, threads.mailbox(len(self._calls))
        idle = np.flatnonzero(~self._holds_work(self._arrays.explorers))
        self._arrays.control[start : start + len(idle)] = idle
        control[[layout.IDLE, layout.TAKEN]] = len(idle), 0
        self._launch(self._kernels[roots.refill].bind(1, self._arrays, start, 0))
        self._refilled += int(control[layout.TAKEN])
        return bool(len(idle) - control[layout.TAKEN] < control[layout.TRIGGER])

    def _assign(self, holds_work: np.ndarray) -> None:
        self._control[roots.CLAIMED] = 0
