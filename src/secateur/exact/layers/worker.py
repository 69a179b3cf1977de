"""The worker that searches by layers.

Its work waits on the host, as units. It takes a *part* of them, all of one depth, and makes passes
below those roots until the frontier is empty. If the frontier outgrows the memory, a layer at or
above it becomes units again, and those are searched in smaller parts. States of different parts are
not merged, so work is cut or given away only if it must be, or if few states merge anyway.
"""

import time

import numpy as np

from secateur.common import limits
from secateur.exact.layers.capacity import MOST_PATH_BYTES, PATH_COPIES
from secateur.exact.layers.launcher import Launcher
from secateur.exact.layers.passes import Passes, Resumable
from secateur.exact.layers.paths import Paths, unit_bytes
from secateur.exact.layers.widths import Widths
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.work import Work
from secateur.exact.workers.worker import Effort, SliceReport, Worker
from secateur.model import spaces
from secateur.model.scale import WORST
from secateur.model.states import StateProblem
from secateur.model.task import Layering, Task

_PARTS = 4  # that a layer is cut into
_SHARED_UNITS = 1 << 14  # the most that a layer is cut into for the sake of other workers
_TELLING = 1 << 14  # nodes, from which it shows whether states merge
_TRIAL = 1 << 18  # nodes for each core, before layers in which few merge give way to explorers
_LITTLE_SAVING = 4  # times fewer nodes: explorers make up for that with their speed


class LayerWorker(Worker):
    """Searches by layers on a launcher's device."""

    merges_work = True

    def __init__(self, task: Task, launcher: Launcher) -> None:
        super().__init__(task, launcher.device)
        self._passes = passes = Passes(launcher, task)
        self.explorers = self.width = passes.capacity.threads
        self._layering, space = task.layering or Layering(), task.space
        assert isinstance(task.problem, StateProblem)
        self._widths = Widths(task.problem, launcher.cores, self._layering.width)
        self._backlog, self._portion = Pool(space), passes.capacity.layer
        self._trial = int(_TRIAL * launcher.cores)
        self._part: Resumable[None] | None = None
        self._retires = self._has_overflowed = False

    def accept(self, packed: PackedWork) -> PackedWork:
        self._backlog.add(packed)
        return packed[:0]

    def explore(self, seconds: float, ranked_rows: int) -> SliceReport:
        passes, began = self._passes, time.perf_counter()
        expanded, best = passes.expanded, passes.best
        while self._step() and not self._retires:
            is_over = self._interrupted.is_set() or time.perf_counter() > began + seconds
            if passes.best is not best or (is_over and passes.depth > 0):
                break  # but not before the root's children have given a bound
        self._interrupted.clear()
        self._effort += Effort(seconds=time.perf_counter() - began)
        busy, bound = len(self._backlog), self._backlog.bound
        if self._part:
            busy, bound = busy + max(self._sizes[-1:], default=0) + 1, min(bound, passes.bound)
        nodes = passes.expanded - expanded
        return SliceReport(nodes, passes.best, bound, busy, retires=self._retires)

    def has_spare(self) -> bool:
        if self._layering.width:
            return False
        return len(self._backlog) > (not self._part) or self._is_worth_sharing

    def donate(self, units: int, takers: int = 1) -> PackedWork:
        """Give the takers their share of the waiting units, however many those are."""
        if not self.has_spare():
            return PackedWork.empty(self._task.space)
        if not len(self._backlog):
            self._cut(_SHARED_UNITS)
        parts = len(self._backlog) + (self._part is not None)
        share = parts * takers // (takers + 1)
        self._backlog.hasten(share)
        return self._backlog.take(share)

    def drain(self) -> PackedWork:
        """Explorers get few units, as they must go down from the roots to fill their table."""
        work = self._outstanding(0 if self._retires else self._spare_units)
        self._backlog, self._part = Pool(self._task.space), None
        return work

    def copy(self) -> PackedWork:
        """A layer above the frontier stands for it, if the host has no room for its paths."""
        room = min(limits.available_memory() // (2 * PATH_COPIES), MOST_PATH_BYTES)
        fit = room // unit_bytes(self._task.space) - len(self._backlog)
        return self._outstanding(max(fit, self._spare_units))

    def sample(self, units: int) -> tuple[Work, np.ndarray]:
        """Return nothing, since no unit says how many states the others will come to."""
        return Work.blank(self._task.space), np.zeros(0)

    def close(self) -> None:
        """Free the layers too, as the ledger keeps this worker while others take its place."""
        self._passes.close()
        del self._part, self._passes
        super().close()

    @property
    def _sizes(self) -> list[int]:
        return [layer.size for layer in self._passes.chain]

    @property
    def _spare_units(self) -> int:
        """How many nodes may become units. Parts of parts get ever fewer, so all of them fit."""
        least = spaces.item_count(self._task.space)
        return max(least, self._passes.capacity.units - len(self._backlog))

    @property
    def _is_worth_sharing(self) -> bool:
        """Whether few states merge, and little would be lost by cutting the part."""
        sizes = self._sizes
        is_growing = self._part is not None and len(sizes) > 1 and sizes[-1] > sizes[-2]
        can_cut = any(1 < size <= min(_SHARED_UNITS, self._spare_units) for size in sizes)
        return self._few_merge(_TELLING) and is_growing and can_cut

    def _few_merge(self, nodes: int) -> bool:
        """Whether merging has saved little in at least so many nodes."""
        return self._passes.expanded > nodes and self._passes.saving < _LITTLE_SAVING

    def _outstanding(self, most: int) -> PackedWork:
        space = self._task.space
        part = [self._passes.paths(most).as_work(space)] if self._part else []
        return PackedWork.join(space, [*part, *self._backlog.contents()])

    def _step(self) -> bool:
        """Make about one launch, and return whether work is left."""
        passes = self._passes
        passes.limit = min(passes.limit, self._limit)
        if self._part is None:
            self._part = self._search(Paths.taken(self._backlog, self._portion))
        try:
            next(self._part)
        except StopIteration:
            self._part = None
        if passes.bound >= passes.limit:
            self._part = None
        return bool(self._part or len(self._backlog))

    def _search(self, roots: Paths) -> Resumable[None]:
        """Search below the roots, or leave what is left of that in the backlog."""
        passes, widths = self._passes, self._widths
        yield from passes.begin(roots)
        while passes.chain[-1].size:
            if (
                self._layering.then_depth_first
                and widths.have_stalled
                and self._few_merge(self._trial)
            ):
                yield from self._retire()
            is_due = widths.is_due(self._sizes, passes.depth, passes.expanded)
            if is_due and widths.next <= passes.widest:
                yield from self._dive(widths.next)
            elif not (yield from passes.advance()):
                yield from self._make_room()
                return
        if _PARTS * max(self._sizes) < passes.capacity.layer:
            self._portion = min(2 * self._portion, passes.capacity.layer)

    def _dive(self, width: int) -> Resumable[None]:
        passes = self._passes
        expanded, limit = passes.expanded, passes.limit
        yield from passes.dive(width)
        self._widths.record(
            width, passes.expanded - expanded, passes.limit < limit, passes.limit < WORST
        )
        if width == self._layering.width:
            yield from self._retire()

    def _make_room(self) -> Resumable[None]:
        """The frontier can go no further. First get the best solution that the memory allows."""
        passes, widths = self._passes, self._widths
        while not self._has_overflowed and (width := min(widths.next, passes.widest)):
            self._has_overflowed = width == passes.widest
            yield from self._dive(width)
        if self._layering.then_depth_first or self._layering.width:
            yield from self._retire()
        self._cut(self._spare_units)

    def _retire(self) -> Resumable[None]:
        """Stop here, with the part still held. The worker is drained and closed next."""
        self._retires = True
        yield

    def _cut(self, most: int) -> None:
        """Put the part's deepest layer of so few nodes at the front of the backlog."""
        paths = self._passes.paths(min(most, self._spare_units))
        self._backlog.put_back(paths.as_work(self._task.space))
        self._portion, self._part = max(1, len(paths) // _PARTS), None
