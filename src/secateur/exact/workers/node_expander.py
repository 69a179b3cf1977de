"""Expands chosen nodes, and nothing below them."""

from secateur.exact.kernels import layout, threads
from secateur.exact.packed_work import PackedWork
from secateur.exact.workers.threads import ThreadWorker
from secateur.model.task import Task
from secateur.targets.device import Notify

POPULATION = 256
_MEMORY = 32 << 20


class NodeExpander(ThreadWorker):
    """A worker whose CPU explorers are stepped by the caller, one node each."""

    def __init__(self, task: Task, notify: Notify) -> None:
        each = layout.bytes_per_explorer(layout.memory_type(task), task.depth)
        super().__init__(task, min(POPULATION, max(2, _MEMORY // each)), notify)

    def expand(self, singles: PackedWork, limit: int) -> tuple[PackedWork, int]:
        """Expand units that are one child each, none a leaf. Return their children and nodes."""
        explorers, children = self._arrays.explorers, []
        explorers["nodes"] = 0
        for piece in singles.pieces(min(self.explorers, self._most_units())):
            explorers["top"] = explorers["bottom"] = 0
            self.load(piece.unpack())
            self._step(len(piece), limit)
            children.append(self.drain())
        return PackedWork.join(singles.space, children), int(explorers["nodes"].sum())

    def _step(self, count: int, limit: int) -> None:
        """Let each of the first explorers take one open child."""
        control = self._arrays.control
        control[: layout.CONTROL_WORDS] = self._control
        control[[layout.GIVEN, layout.STOP]] = limit, 1  # a stopped explorer takes one step
        control[layout.DIAL] = self._dial
        self._mailboxes[:, threads.REQUEST] = 0
        self._mailboxes[:, threads.STATUS] = threads.WORKING
        for call in self._calls[:count]:
            call()
