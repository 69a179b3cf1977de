"""The bound of Gilmore (1962) and Lawler (1963), with reduced costs for all children at once.

A linear assignment of the costs in `table` bounds the node, and that bound plus a cell's reduced
cost bounds the child that takes the cell.
"""

from collections.abc import Callable

import numpy as np

from secateur import Incremental, Node, bitset
from secateur.problems.qap import assignment, branching, table
from secateur.problems.qap import state as partial
from secateur.problems.qap.data import A, QapData, blocks_of
from secateur.problems.qap.state import COST, mark_copies
from secateur.problems.qap.table import LEAST, ORDER, REDUCED


def incremental(data: QapData) -> Incremental:
    """Build the search for instances of this size and type."""
    return Incremental(
        state=partial.state_type(data.size),
        root=partial.root,
        extend=partial.extend,
        branch=_brancher(data),
        bounds=_bounds,
        screened=True,
        tree="orbits",
        scratch=(table.scratch_shape(data.size), data.a.dtype),
    )


def _brancher(data: QapData) -> Callable[..., int]:
    size = len(data.a)
    fill, assign = table.filler(size), assignment.solver(*blocks_of(size))
    choose = branching.chooser(size, np.iinfo(data.a.dtype).max)

    def branch(data: QapData, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        fill(data, state, node, scratch)
        enough = max(-data.ceiling, min(node.limit, data.ceiling)) - state[COST]
        enough = 2 * enough - 1 if data.doubled else enough  # a half is rounded up
        least = assign(scratch, node.free, enough)
        bitset.clear(node.children)
        if least >= enough:
            return int(scratch[ORDER + A, 0])
        scratch[LEAST, 0], scratch[LEAST, 1] = least >> 8, least & 255
        copies = bitset.empty_like(node.children), bitset.empty_like(node.children)
        mark_copies(data, state, node, copies)
        return choose(data, node, copies, enough - least, scratch)

    return branch


def _bounds(
    data: QapData, state: np.ndarray, node: Node, line: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    """Write out the bounds that `branch` has just computed."""
    least = (scratch[LEAST, 0] << 8) + scratch[LEAST, 1]
    child = bitset.first(node.children)
    while child >= 0:
        out[child] = state[COST] - (-(least + scratch[REDUCED, child]) >> data.doubled)
        child = bitset.after(node.children, child)
