"""The base of the workers that search depth first: a device's explorers, as the host sees them."""

import abc
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from secateur.common.errors import VerificationError
from secateur.exact.kernels import confinement, explorer, layout, stealing, table, transfer
from secateur.exact.kernels.layout import ExplorerMemory
from secateur.exact.packed_work import PackedWork
from secateur.exact.work import Work, unit_type
from secateur.exact.workers.table import StateTable
from secateur.exact.workers.worker import TRANSFER_BYTES, SliceReport, Worker
from secateur.model import spaces
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.model.task import Task
from secateur.targets.device import Device, Notify, Source

_INDEX = np.dtype(np.int64)


def source(task: Task, kernels: Mapping[Any, Any], hooks: Mapping[str, Any]) -> Source:
    """Return a device's own kernels, with those that every worker needs."""
    units = unit_type(task.space, task.depth)
    everything = {
        **kernels,
        transfer.load: ("data", "arrays", units, _INDEX),
        transfer.unload: ("arrays", units, _INDEX, int),
        transfer.collect_stats: ("arrays",),
    }
    return bare_source(task, everything, hooks, layout.memory_type(task))


def bare_source(
    task: Task,
    kernels: Mapping[Any, Any],
    hooks: Mapping[str, Any],
    arrays: ExplorerMemory | None = None,
) -> Source:
    """Return just these kernels. Among their types, "data" and "arrays" stand for the task's."""
    named = {"data": task.packed.dtype, "arrays": arrays}
    typed = {
        kernel: tuple(named[kind] if isinstance(kind, str) else kind for kind in parameters)
        for kernel, parameters in kernels.items()
    }
    usual = {**explorer.HOOKS, **stealing.HOOKS, **table.hooks_for(task), "shelve": transfer.shelve}
    usual["confine"] = confinement.confiner(task.space)
    largest = max(np.empty(*kind).nbytes for kind in (task.steps.state, layout.set_type(task)))
    return Source(typed, {**task.hooks(), **usual, **hooks}, proves=True, largest_state=largest)


class ExplorerWorker(Worker):
    """A worker whose explorers each search a unit of work depth first."""

    def __init__(self, task: Task, device: Device, code: Source, notify: Notify) -> None:
        super().__init__(task, device)
        self._tree_depth = task.depth
        self._kernels = device.compile(code, notify)
        self._types: ExplorerMemory = code.kernels[transfer.collect_stats][0]
        self._best: Solution | None = None

    def _allocate(self, explorers: int, words: int, frames: int = 0) -> None:
        """Allocate the arrays, with `words` more control words. By default each row has a frame."""
        self.explorers = self.width = explorers
        device, rows = self._device, explorers * (self._tree_depth + 1)
        if rows >= 1 << 32:
            raise MemoryError("frames are numbered in 32 bits")
        packed = self._task.packed
        self._data = device.allocate(1, packed.dtype)
        device.upload(self._data, packed)
        words, frames = layout.CONTROL_WORDS + words, explorers * frames or rows
        counts = words, explorers, frames, rows, explorers, self._task.room
        self._table = StateTable(self._task, device)
        self._arrays = ExplorerMemory._make(
            [*map(device.allocate, counts, self._types), self._table.array]
        )
        fresh = np.zeros(explorers, layout.EXPLORER)
        fresh["offer"], fresh["best_cost"] = layout.NO_OFFER, WORST
        device.upload(self._arrays.explorers, fresh)
        self._control = np.zeros(layout.CONTROL_WORDS, np.int64)
        self._control[[layout.FOUND, layout.OPTIMUM]] = WORST, self._task.optimum
        confinement.describe(self._task.space, self._control)
        if self._task.counting:
            how = layout.BY_WEIGHT if self._task.weighs else layout.ONE_BY_ONE
            self._control[layout.COUNTING] = how
        lists = self._task.counting and not self._task.weighs
        self._control[layout.EXHAUSTIVE] = lists or self._task.exhaustive
        self._listed = 0
        self._collect_stats = self._kernels[transfer.collect_stats].bind(explorers, self._arrays)

    def forget(self) -> None:
        self._table.void()

    def load(self, work: Work) -> None:
        """Give each unit to an idle explorer. There must be enough of them."""
        idle = np.flatnonzero(~self._holds_work(self._device.download(self._arrays.explorers)))
        assert len(work) <= len(idle)
        self._load(work, idle[: len(work)])

    def accept(self, packed: PackedWork) -> PackedWork:
        for piece in packed.pieces(self._most_units()):
            self.load(piece.unpack())
        return packed[:0]

    def explore(self, seconds: float, ranked_rows: int) -> SliceReport:
        self._control[layout.RANKED_ROWS] = ranked_rows
        self._table.prepare(self._control, int(self._control[layout.NODES]))
        self._run(seconds)
        self._interrupted.clear()
        control = self._control
        control[[layout.BUSY, layout.NODES, layout.COUNTED]] = 0
        control[layout.LEAST_BOUND] = WORST
        self._launch(self._collect_stats)
        if control[layout.CONTRADICTED]:
            order = list(self._solution_of(control[layout.CONTRADICTED] - 1))
            raise VerificationError(
                f"the problem has a wrong bound: on the way to {order}, a solution was better "
                "than a bound above it or than the proved optimum; "
                "check(problem) looks for a small counterexample"
            )
        if control[layout.FOUND] < (self._best.cost if self._best else WORST):
            order_found = self._solution_of(control[layout.FINDER])
            self._best = Solution(int(control[layout.FOUND]), order_found)
        nodes, bound, busy = control[[layout.NODES, layout.LEAST_BOUND, layout.BUSY]].tolist()
        counted = int(control[layout.COUNTED])
        return SliceReport(nodes, self._best, bound, busy, counted, self._newly_listed())

    def donate(self, units: int, takers: int = 1) -> PackedWork:
        offers = self._device.download(self._arrays.explorers)["offer"]
        count = min(units * takers, self._most_units(), int((offers != layout.NO_OFFER).sum()))
        if count == 0:
            return PackedWork.empty(self._task.space)
        chosen = np.argpartition(offers, count - 1)[:count]
        kept, given = self._unload(chosen, remove=True).split()
        self._load(kept, chosen)
        return PackedWork.of(given)

    def drain(self) -> PackedWork:
        return PackedWork.of(self._unload(self._held()[0], remove=True))

    def copy(self) -> PackedWork:
        busy, most = self._held()[0], self._most_units()
        pieces = (self._unload(busy[at : at + most], False) for at in range(0, len(busy), most))
        return PackedWork.join(self._task.space, map(PackedWork.of, pieces))

    def sample(self, units: int) -> tuple[Work, np.ndarray]:
        """Take all of the shallowest units, which hold most of the work, and the others evenly."""
        busy, rows = self._held()
        busy = busy[np.argsort(rows, kind="stable")]
        count = min(units, self._most_units(), len(busy))
        certain, others = busy[: count // 2], busy[count // 2 :]
        stride = len(others) / max(1, count - len(certain))
        drawn = others[(stride * (np.arange(count - len(certain)) + 0.5)).astype(int)]
        weights = np.repeat([1.0, stride], [len(certain), len(drawn)])
        return self._unload(np.concatenate([certain, drawn]), remove=False), weights

    @abc.abstractmethod
    def _run(self, seconds: float) -> None:
        """Run the explorers, and leave the device's control words in `_control`."""

    def _launch(self, *kernels: Callable[[], None]) -> None:
        """Send the control words, run kernels, and fetch the control words again."""
        self._control[layout.GIVEN], self._control[layout.DIAL] = self._limit, self._dial
        self._device.upload(self._arrays.control, self._control)
        for kernel in kernels:
            kernel()
        self._control[:] = self._device.download(self._arrays.control, 0, layout.CONTROL_WORDS)

    def _newly_listed(self) -> tuple[tuple[int, ...], ...]:
        before, self._listed = self._listed, min(int(self._control[layout.LISTED]), self._task.room)
        if before == self._listed:
            return ()
        new = self._device.download(self._arrays.listed, before, self._listed - before)
        return tuple(map(tuple, new["of"].tolist()))

    def _solution_of(self, explorer: int) -> tuple[int, ...]:
        store = self._device.download(self._arrays.stores, int(explorer), 1)[0]
        return spaces.canonical(self._task.space, tuple(store["best"].tolist()))

    @staticmethod
    def _holds_work(explorers: np.ndarray) -> np.ndarray:
        return np.asarray(explorers["top"] > explorers["bottom"])

    def _held(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers by which `_unload` knows the units on the device, and their first rows."""
        explorers = self._device.download(self._arrays.explorers)
        busy = np.flatnonzero(self._holds_work(explorers))
        return busy, explorers["offer"][busy]

    def _most_units(self) -> int:
        return max(1, TRANSFER_BYTES // unit_type(self._task.space, self._tree_depth).itemsize)

    def _load(self, work: Work, indices: np.ndarray) -> None:
        if len(work):
            with self._sent(work.with_depth(self._tree_depth), indices) as pairs:
                self._kernels[transfer.load].bind(len(work), self._data, self._arrays, *pairs)()

    def _unload(self, indices: np.ndarray, remove: bool) -> Work:
        work = Work.blank(self._task.space, len(indices), self._tree_depth)
        if not len(work):
            return work
        with self._sent(work, indices) as (units, which):
            unload = self._kernels[transfer.unload]
            unload.bind(len(work), self._arrays, units, which, int(remove))()
            return Work(work.space, self._device.download(units))

    @contextmanager
    def _sent(self, work: Work, indices: np.ndarray) -> Iterator[tuple[Any, Any]]:
        """Upload units and an explorer's index for each. After a failure, `close` frees them."""
        device = self._device
        units = device.allocate(len(work), work.units.dtype)
        which = device.allocate(len(work), _INDEX)
        device.upload(units, work.units)
        device.upload(which, indices.astype(_INDEX))
        yield units, which
        device.release(units)
        device.release(which)
