"""How a device's memory for layers is divided."""

from dataclasses import dataclass

from secateur.exact.layers import layout
from secateur.exact.layers.paths import unit_bytes
from secateur.exact.workers.worker import TRANSFER_BYTES
from secateur.model import spaces
from secateur.model.task import Task
from secateur.targets.device import BLOCK

_NODES = 6  # for each of the widest layer: its children take room before they are bounded
_HEADS = 4
_FOR_SCRATCH, _FOR_PATHS = 1 / 4, 1 / 32  # shares of the memory
PATH_COPIES = 6  # that there may be on the way from the device to a checkpoint
MOST_PATH_BYTES = 256 << 20
_MOST_DRAWS = 1 << 16
_LARGEST_SLAB = 64


@dataclass(frozen=True)
class Capacity:
    """Numbers of things that there is room for. The children of one node always fit."""

    layer: int
    """The nodes of the frontier, or of a dive's layer."""
    nodes: int
    heads: int
    words: int
    """The words of a node, each of which may hold an entry of the lineage instead."""
    units: int
    """The nodes that may wait on the host, as units of work."""
    paths: int
    """The paths that pass to or from the device at a time."""
    draws: int
    slab: int
    """The nodes that a CPU thread reserves at a time."""
    threads: int
    rows: int

    @classmethod
    def of(cls, task: Task, threads: int, is_gpu: bool) -> "Capacity":
        """Divide the task's bytes. A GPU may get fewer threads, if their scratch is large."""
        types, rows = layout.memory_type(task), task.space.size + 1
        choices, words = spaces.item_count(task.space), layout.state_words(task) + 2
        if is_gpu:
            blocks = int(_FOR_SCRATCH * task.state_bytes) // (BLOCK * types.stores.itemsize)
            threads = min(threads, BLOCK * max(1, blocks))
        for_paths = min(_FOR_PATHS * task.state_bytes, MOST_PATH_BYTES)
        rest = (
            task.state_bytes - (PATH_COPIES + 1) * int(for_paths) - threads * types.stores.itemsize
        )
        layer = max(choices, rest // (_NODES * types.nodes.itemsize + 8 * _HEADS))
        return cls(
            layer=layer,
            nodes=_NODES * layer + rows // words,
            heads=1 << (_HEADS * layer).bit_length() - 1,
            words=words,
            units=max(choices, int(for_paths) // unit_bytes(task.space)),
            paths=max(1, int(min(for_paths, TRANSFER_BYTES)) // (4 * rows)),
            draws=max(1, min(int(for_paths) // (3 * 8), _MOST_DRAWS)),
            slab=min(1 + layer // (16 * threads), _LARGEST_SLAB),
            threads=threads,
            rows=rows,
        )

    def end(self, lineage: int) -> int:
        """Return how many nodes a lineage of this length leaves free, if it grows by a layer."""
        return self.nodes - 1 - (lineage + self.layer) // self.words

    def origins(self, lineage: int, in_use: int) -> int:
        """Return by how much a lineage can grow, while so many nodes are in use."""
        return max(0, (self.nodes - in_use) * self.words - lineage)

    @property
    def counts(self) -> layout.LayerMemory:
        """The length of each array."""
        return layout.LayerMemory(
            control=layout.LINEAGES + self.rows,
            nodes=self.nodes,
            heads=self.heads,
            paths=self.paths * self.rows,
            sample=3 * self.draws,
            stores=self.threads,
        )
