"""Expands work on the host into subtree roots of one depth, a batch at a time."""

import time

import numpy as np

from secateur.exact.kernels import layout
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.schemes import roots
from secateur.exact.work import Work, unit_type
from secateur.exact.workers.explorers import ExplorerWorker, source
from secateur.exact.workers.worker import SliceReport
from secateur.model.task import Task
from secateur.targets.cpu import Cpu
from secateur.targets.device import Notify

_EXPLORERS = 2048
_FEWEST_STEPS = 256
_MEMORY = 32 << 20
_CALL = 0.01  # seconds between looks at the clock


class FrontierGenerator(ExplorerWorker):
    """Lists roots. Without a depth, it goes down row by row until a row has `enough` of them.

    It also stops once the rows have narrowed to half of the widest, as none will do better then.
    Its explorers are empty between calls.
    """

    def __init__(
        self, task: Task, notify: Notify, batch: int, depth: int | None, enough: int
    ) -> None:
        kernels = {
            roots.generate_frontier: ("data", "arrays", unit_type(task.space, task.depth), int)
        }
        super().__init__(task, Cpu(), source(task, kernels, roots.ON_THREADS), notify)
        each = layout.bytes_per_explorer(self._types, self._tree_depth)
        self._allocate(min(_EXPLORERS, self._most_units(), max(1, _MEMORY // each)), 0)
        self.backlog = Pool(task.space)
        self.frontier: list[Work] = []
        """The roots that are listed so far, up to a batch."""
        self._batch, self._deepest, self._notify = batch, task.space.size - 1, notify
        self._depth, self._widest, self._enough = min(depth or 1, self._deepest), 0, enough
        self._is_settled, self._steps = depth is not None, _FEWEST_STEPS
        self._blank = Work.blank(task.space, min(batch, self._most_units()), self._tree_depth).units

    @property
    def is_ready(self) -> bool:
        """Whether the batch is as full as it will get."""
        return self._room() == 0 or (self._is_settled and not len(self.backlog))

    def generate_frontier(self, ranked_rows: int) -> SliceReport:
        """Add some roots. Only the report's nodes are of use: no leaf is ever reached."""
        self.load(self.backlog.take(self.explorers).unpack())
        report = self.explore(0, ranked_rows)
        rest = self.drain()
        self.backlog.add(rest)
        self.backlog.hasten(len(rest))
        if not self._is_settled and not (self._room() and len(self.backlog)):
            self._choose_depth()
        return report

    def take_frontier(self) -> list[Work]:
        frontier, self.frontier = self.frontier, []
        return frontier

    def _choose_depth(self) -> None:
        count = self._batch - self._room()
        self._widest = max(self._widest, count)
        if count < self._enough and self._depth < self._deepest and 2 * count >= self._widest > 0:
            self._depth += 1
            for work in self.take_frontier():
                self.backlog.add(PackedWork.of(work))
        else:
            self._is_settled = True
            self._notify(f"the roots of the active set are at depth {self._depth}")

    def _room(self) -> int:
        return self._batch - sum(map(len, self.frontier))

    def _run(self, seconds: float) -> None:
        blank = self._blank[: self._room()]
        self._control[layout.STEPS], began = self._steps, time.perf_counter()
        kernel = self._kernels[roots.generate_frontier]
        self._launch(kernel.bind(1, self._data, self._arrays, blank, self._depth))
        speed = (self._arrays.explorers["nodes"].sum() + 1) / (time.perf_counter() - began)
        self._steps = max(_FEWEST_STEPS, min(4 * self._steps, int(speed * _CALL)))
        if count := int(self._control[roots.GENERATED]):
            generated = blank[:count].view(np.uint8)
            self.frontier.append(Work(self._task.space, generated.copy().view(blank.dtype)))
            generated[:] = 0
