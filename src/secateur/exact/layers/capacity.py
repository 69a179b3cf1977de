"""How a device's memory for layers is divided."""

from dataclasses import dataclass

from secateur.exact.layers import layout
from secateur.exact.layers.paths import unit_bytes
from secateur.model import spaces
from secateur.model.task import Task
from secateur.targets.device import BLOCK

_NODES = 4  # for each of the widest layer: its children take room before they are bounded
_DEPTHS = 16  # layers of the greatest width, that the lineage has room for
_FOR_SCRATCH, _FOR_PATHS = 1 / 4, 1 / 32  # shares of the memory
_COPIES = 6  # of paths, on their way from the device to a checkpoint. A sample takes one more
_MOST_PATH_BYTES = 256 << 20
_TRANSFER_BYTES = 16 << 20
_MOST_DRAWS = 1 << 16
_LARGEST_SLAB = 64


@dataclass(frozen=True)
class Capacity:
    """Numbers of things that there is room for. The children of one node always fit."""

    layer: int
    """The nodes of the frontier, or of a dive's layer."""
    nodes: int
    heads: int
    lineage: int
    units: int
    """The nodes that may become units of work on the host."""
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
        choices, depths = spaces.item_count(task.space), min(rows, _DEPTHS)
        if is_gpu:
            blocks = int(_FOR_SCRATCH * task.state_bytes) // (BLOCK * types.stores.itemsize)
            threads = min(threads, BLOCK * max(1, blocks))
        for_paths = min(_FOR_PATHS * task.state_bytes, _MOST_PATH_BYTES)
        rest = task.state_bytes - (_COPIES + 1) * int(for_paths) - threads * types.stores.itemsize
        layer = max(choices, rest // (_NODES * (types.nodes.itemsize + 8) + 8 * depths))
        return cls(
            layer=layer,
            nodes=_NODES * layer,
            heads=1 << (_NODES * layer).bit_length() - 1,
            lineage=max(depths * layer, rows + choices),
            units=max(choices, int(for_paths) // unit_bytes(task.space)),
            paths=max(1, int(min(for_paths, _TRANSFER_BYTES)) // (4 * rows)),
            draws=max(1, min(int(for_paths) // (3 * 8), _MOST_DRAWS)),
            slab=min(1 + layer // (16 * threads), _LARGEST_SLAB),
            threads=threads,
            rows=rows,
        )

    @property
    def counts(self) -> layout.LayerMemory:
        """The length of each array. The lineage has a last word for the origin of a solution."""
        return layout.LayerMemory(
            control=layout.LINEAGES + self.rows,
            nodes=self.nodes,
            heads=self.heads,
            lineage=self.lineage + 1,
            paths=self.paths * self.rows,
            sample=3 * self.draws,
            stores=self.threads,
        )
