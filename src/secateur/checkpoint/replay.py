"""Resumes work that was stored by a search with another `branch` function.

A path is replayed by `extend` alone, so any bound can go on from it. But `extend` may rely on the
order in which its own `branch` fills positions, and two rules of dominance may each leave out what
the other has kept. So each way of branching has a name, its tree. A search of another tree takes up
only those decisions that it is known to cope with, and uses no dominance or symmetry after them.
"""

import numpy as np

from secateur.checkpoint.fingerprint import digest
from secateur.exact.packed_work import PackedWork
from secateur.model import bitset
from secateur.model.task import Task

LEFT_TO_RIGHT = "left-to-right"
_PIECE = 1024  # units that are unpacked at a time


def tree_of(task: Task) -> str:
    """Return the name of the task's way of branching."""
    given = task.problem.incremental
    if not task.prune or given is None or given.branch is None:
        return LEFT_TO_RIGHT
    if given.tree:
        return f"name:{given.tree}"
    return f"source:{digest((given.branch, given.prepare, given.root, given.extend, given.weight))}"


def is_left_to_right(work: PackedWork) -> bool:
    """Whether every path fills the positions in their order."""
    return not _strays(work).any()


def widened(work: PackedWork) -> PackedWork:
    """Return the least work that contains this work and fills positions from left to right.

    Where a path strays, the node above is opened again as a whole. All paths through that node
    stray there, as its position was chosen once, so the units stay disjoint.
    """
    kept, reopened = [], dict[bytes, tuple[np.ndarray, int]]()
    for piece in work.pieces(_PIECE):
        units = piece.unpack()
        for unit in units.units:
            rows = int(unit["rows"])
            for row in np.flatnonzero(unit["positions"][1:rows] != np.arange(rows - 1))[:1]:
                below = slice(row + 1, rows)
                bound = unit["bounds"][below][unit["open"][below].any(axis=1)].min()
                node = unit["items"][: row + 1].tobytes()
                if node not in reopened:
                    reopened[node] = unit, row
                    is_alone = not unit["open"][row].any()
                    bitset.add(unit["open"][row], int(unit["items"][row]))
                    unit["bounds"][row] = bound if is_alone else unit["bounds"][row]
                owner = reopened[node][0]
                owner["bounds"][row] = min(owner["bounds"][row], bound)
                unit["open"][below] = 0
                is_open = np.flatnonzero(unit["open"].any(axis=1))
                unit["rows"] = is_open[-1] + 1 if len(is_open) else 0
        kept.append(units)
    return PackedWork.join(work.space, (PackedWork.of(w[w.units["rows"] > 0]) for w in kept))


def _strays(work: PackedWork) -> np.ndarray:
    row = work.row_numbers()
    return np.asarray((row > 0) & (work.positions != row - 1))
