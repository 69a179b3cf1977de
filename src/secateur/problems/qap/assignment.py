"""The linear assignment problem by shortest augmenting paths, on rows of lanes.

As in Jonker and Volgenant (1987), only the columns have duals on record: an assigned row's dual is
what makes its cell tight. Each loop has one exit, where the threads of a warp meet again.
"""

from collections.abc import Callable

import numpy as np

from secateur import bitset, lanes
from secateur.toolkit import WORST

HEADROOM = 8  # no value that is formed here is larger than so many times the largest cost

# The first rows of `work`. The costs follow them.
_DUAL, ROW_OF, _WAITING, _DISTANCE, _CAME_FROM, COSTS = range(6)


def solver(blocks: int, width: int) -> Callable[..., int]:
    """Build the function `solve` for rows of `blocks` blocks of `width` lanes."""
    end = blocks * width

    def solve(work: np.ndarray, columns: np.ndarray, enough: int) -> int:
        """Return the least cost of assigning `columns` to as many rows, from `work[COSTS]` on.

        Those cells then hold their reduced costs, and `work[ROW_OF]` has each column's row of
        `work`. But as soon as the dual value, which only rises, reaches `enough`, that is returned
        instead. Other columns may hold anything.
        """
        last_row, value, waiting = COSTS + bitset.count(columns), 0, 0
        for row in range(COSTS, last_row):
            least = _least(work[row], columns)
            value += least
            for start in range(0, end, width):
                line = lanes.load(work[row], start, width) - least
                lanes.store(work[row], start, line)
                if row > COSTS:
                    line = lanes.minimum(line, lanes.load(work[_DUAL], start, width))
                lanes.store(work[_DUAL], start, line)
        for start in range(0, end, width):
            duals = lanes.load(work[_DUAL], start, width)
            value += lanes.total(lanes.keep(duals, bitset.window(columns, start)))

        vacant = bitset.empty_like(columns)
        bitset.assign(vacant, columns)
        for row in range(COSTS, last_row if value < enough else 0):
            for start in range(0, end, width):
                line = lanes.load(work[row], start, width) - lanes.load(work[_DUAL], start, width)
                lanes.store(work[_DISTANCE], start, line)
            column = _first_within(work[_DISTANCE], 0, vacant)
            if column >= 0:
                work[ROW_OF, column] = row
                bitset.remove(vacant, column)
            else:
                work[_WAITING, waiting] = row
                waiting += 1
        turn = 0
        while (turn < waiting) & (value < enough):
            value += _augment(work, columns, vacant, work[_WAITING, turn], enough - value)
            turn += 1
        if value >= enough:
            return value

        column = bitset.first(columns)
        while column >= 0:
            row = work[ROW_OF, column]
            own = work[row, column] - work[_DUAL, column]
            for start in range(0, end, width):
                line = lanes.load(work[row], start, width) - lanes.load(work[_DUAL], start, width)
                lanes.store(work[row], start, line - own)
            column = bitset.after(columns, column)
        return value

    def _augment(
        work: np.ndarray, columns: np.ndarray, vacant: np.ndarray, new: int, enough: int
    ) -> int:
        """Assign one more row by Dijkstra's method, and return the rise in value.

        A rise of `enough` cuts the path short, and leaves no assignment to go on from.
        """
        unsettled, duals, distances = bitset.empty_like(columns), work[_DUAL], work[_DISTANCE]
        bitset.assign(unsettled, columns)
        row, offset, via = np.int64(new), 0, -1
        while True:
            for start in range(0, end, width):
                line = lanes.load(work[row], start, width) - lanes.load(duals, start, width)
                line += offset
                came_from = line | -1
                if via >= 0:
                    known = lanes.load(distances, start, width)
                    line = lanes.minimum(line, known)
                    came_from = lanes.load(work[_CAME_FROM], start, width)
                    came_from += (via - came_from) & lanes.maximum(line - known, -1)  # if nearer
                lanes.store(distances, start, line)
                lanes.store(work[_CAME_FROM], start, came_from)
            length = _least(distances, unsettled)
            ending = _first_within(distances, length, vacant)
            via = ending if ending >= 0 else _first_within(distances, length, unsettled)
            if (ending >= 0) | (length >= enough):
                break
            bitset.remove(unsettled, via)
            row = np.int64(work[ROW_OF, via])
            offset = length - work[row, via] + duals[via]

        bitset.remove(vacant, via)
        while work[_CAME_FROM, via] >= 0:
            work[ROW_OF, via] = work[ROW_OF, work[_CAME_FROM, via]]
            via = work[_CAME_FROM, via]
        work[ROW_OF, via] = new
        for start in range(0, end, width):
            fall = lanes.minimum(lanes.load(distances, start, width) - length, 0)
            lanes.store(duals, start, lanes.load(duals, start, width) + fall)
        return length

    def _least(values: np.ndarray, among: np.ndarray) -> int:
        least = WORST
        for start in range(0, end, width):
            block = lanes.load(values, start, width)
            least = min(least, lanes.least(block, bitset.window(among, start)))
        return least

    def _first_within(values: np.ndarray, most: int, among: np.ndarray) -> int:
        found = bitset.empty_like(among)
        for start in range(0, end, width):
            within = lanes.load(values, start, width) <= most
            bitset.merge(found, start, within & bitset.window(among, start))
        return bitset.first(found)

    return solve
