"""The search under the quadratic programming bound: how it bounds a node and branches.

Near the root, the children of the best few lines are bounded in full before one is chosen. That is
strong branching, as in Anstreicher, Brixius, Goux and Linderoth (2002).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import Incremental, Node, bitset
from secateur.problems.qap import state as partial
from secateur.problems.qap.data import A, B
from secateur.problems.qap.quadratic import frank_wolfe, tables
from secateur.problems.qap.quadratic.lines import Lines, cell_of, list_children, score, take_best
from secateur.problems.qap.quadratic.tables import Memory
from secateur.problems.qap.state import COST, added_cost, mark_copies
from secateur.toolkit.kernels import as_record, private

_STEPS, _TRIAL_STEPS = 24, 10  # of Frank and Wolfe: for a node, and for a child in strong branching
_CANDIDATES = 3
_FAR = 2.0**40  # beyond every cost of the copy


def incremental(size: int) -> Incremental:
    """Build the search for instances of this size."""
    layout = tables.layout(size)
    return Incremental(
        state=partial.state_type(size),
        root=partial.root,
        extend=partial.extend,
        branch=_brancher(size, layout),
        bounds=_bounder(size, layout),
        screened=True,
        tree="quadratic",
        prepare=tables.prepare,
        scratch=(layout.itemsize // 8, np.int64),
    )


def _brancher(size: int, layout: np.dtype[Any]) -> Callable[..., int]:
    relax = frank_wolfe.relaxer(size)

    def branch(data: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        kept = as_record(scratch, layout)
        memory = Memory(  # each array on its own is small enough for a GPU's local memory
            private(kept.indices),
            private(kept.places),
            private(kept.vectors_a),
            private(kept.vectors_b),
            private(kept.lines),
            private(kept.order),
            private(kept.s),
            private(kept.t),
            private(kept.linear),
            private(kept.gradient),
            private(kept.row),
            private(kept.rises),
        )
        enough, count = _enough(data, state, node), size - node.depth
        gap = enough - relax(data, state, node.free, enough, _STEPS, memory)
        bitset.clear(node.children)
        if gap < 0:
            return int(memory.indices[A, 0])

        wanted = bitset.empty_like(node.free), bitset.empty_like(node.free)
        _list_wanted(data, state, node, count, memory, wanted)
        lines = Lines(kept.gaps, private(kept.scores), wanted)
        score(lines, count, gap, memory)
        if node.depth < data.strong_rows and count >= _CANDIDATES:
            line = _try_lines(data, state, node, lines, enough, private(kept.trial), memory)
        else:
            line = take_best(lines)
        list_children(lines, line, node.children)
        for child in bitset.members(node.children):
            kept.chosen[child] = enough - lines.gaps[cell_of(line, child, size)]
        return line if line < size else ~(line - size)

    def _try_lines(
        data: Any,
        state: np.ndarray,
        node: Node,
        lines: Lines,
        enough: float,
        trial: np.ndarray,
        memory: Memory,
    ) -> int:
        """Bound the children of the best lines. Return the line that promises the least tree."""
        chosen, least, free = 0, math.inf, bitset.empty_like(node.free)
        for _ in range(_CANDIDATES):
            line, weight = take_best(lines), 0.0
            list_children(lines, line, node.children)
            for child in bitset.members(node.children):
                facility, place = cell_of(line, child, size)
                for other in range(size):
                    trial[other] = place if other == facility else state[other]
                bitset.assign(free, node.free)
                bitset.remove(free, place)
                left = enough - _added_in_copy(data, trial, facility)
                gap = left - relax(data, trial, free, left, _TRIAL_STEPS, memory)
                gap = lines.gaps[facility, place] = min(gap, lines.gaps[facility, place])
                cube = max(0.0, gap * gap * gap)
                weight += cube * cube  # subtrees grow about so fast
            if weight < least:
                chosen, least = line, weight
        return chosen

    return branch


def _bounder(size: int, layout: np.dtype[Any]) -> Callable[..., None]:
    def bounds(
        data: Any, state: np.ndarray, node: Node, line: int, out: np.ndarray, scratch: np.ndarray
    ) -> None:
        """Write out the bounds that `branch` has just found, or at the last position the cost."""
        chosen = as_record(scratch, layout).chosen
        for child in bitset.members(node.children):
            if node.depth + 1 < size:
                least = (chosen[child] - data.coarse_error) * data.coarse_unit
                added = -(-math.ceil(max(least, -2.0 * data.ceiling)) // data.step) * data.step
            else:
                place, facility = (child, line) if line >= 0 else (~line, child)
                added = added_cost(data, state, place, facility)
            out[child] = state[COST] + added

    return bounds


def _enough(data: Any, state: np.ndarray, node: Node) -> float:
    """Return the most that the open facilities add in the copy, in a solution that is sought."""
    most = max(-data.ceiling, min(node.limit, data.ceiling)) - 1 - state[COST]
    enough = most // data.step * data.step / data.coarse_unit + data.coarse_error
    return float(max(-_FAR, min(enough, _FAR)))


def _list_wanted(
    data: Any,
    state: np.ndarray,
    node: Node,
    count: int,
    memory: Memory,
    wanted: tuple[np.ndarray, np.ndarray],
) -> None:
    copies = bitset.empty_like(node.free), bitset.empty_like(node.free)
    mark_copies(data, state, node, copies)
    for rank in range(count):
        facility, place = memory.indices[A, rank], memory.indices[B, rank]
        if not bitset.has(copies[A], facility):
            bitset.add(wanted[A], facility)
        if not bitset.has(copies[B], place):
            bitset.add(wanted[B], place)


def _added_in_copy(data: Any, places: np.ndarray, facility: int) -> int:
    """Return the cost of a placed facility's links to itself and to the others that are placed."""
    place = places[facility]
    added = data.coarse_diagonals[A, facility] * data.coarse_diagonals[B, place]
    for other in range(len(places)):
        if places[other] >= 0:
            added += 2 * data.coarse[A, facility, other] * data.coarse[B, place, places[other]]
    return int(added)
