"""Giving each city a successor at the least cost, by shortest augmenting paths.

The rows are a `head` and the inner cities; the columns are those cities and a `tail`. No city
follows itself, and the tail follows the head only if nothing else is left. A plan has `PLAN_ROWS`
rows and `work` has `WORK_ROWS`, each with an entry for every column of `weight`.
"""

import numpy as np

from secateur.toolkit import WORST

ROW_DUAL, COLUMN_DUAL, ROW_OF, PLAN_ROWS = range(4)
UNASSIGNED, GONE = -1, -2  # in ROW_OF
_DISTANCE, _CAME_FROM, _COLUMNS, WORK_ROWS = range(4)


def begin(plan: np.ndarray, size: int, head: int, tail: int) -> None:
    """Empty the assignment. The inner cities are all below `size` but the head and the tail."""
    for column in range(len(plan[ROW_OF])):
        is_wanted = column == tail or (column < size and column != head)
        plan[ROW_DUAL, column] = plan[COLUMN_DUAL, column] = 0
        plan[ROW_OF, column] = UNASSIGNED if is_wanted else GONE


def augment(
    weight: np.ndarray, plan: np.ndarray, start: int, head: int, tail: int, work: np.ndarray
) -> None:
    """Assign the row `start`, by Dijkstra's method on the reduced costs."""
    u, v, row_of = plan[ROW_DUAL], plan[COLUMN_DUAL], plan[ROW_OF]
    distance, came_from, columns = work[_DISTANCE], work[_CAME_FROM], work[_COLUMNS]
    count = 0
    for column in range(len(weight)):
        if row_of[column] != GONE:
            distance[column], columns[count] = WORST, column
            count += 1

    row, last, length, settled = start, -1, 0, 0  # columns[:settled] have their final distance
    while row >= 0:
        offset, nearest, length = length - u[row], settled, WORST
        line, banned = weight[row], tail if row == head else row
        for place in range(settled, count):
            at = np.uint32(columns[place])  # unsigned, so that it is not checked for wrapping
            through = offset + line[at] - v[at]
            if through < distance[at] and (at != banned or count == 1):
                distance[at], came_from[at] = through, last
            if distance[at] < length or (distance[at] == length and row_of[at] < 0):
                nearest, length = place, distance[at]
        last = columns[nearest]
        columns[nearest], columns[settled] = columns[settled], last
        row, settled = row_of[last], settled + 1

    u[start] += length
    for place in range(settled - 1):
        passed = columns[place]
        u[row_of[passed]] += length - distance[passed]
        v[passed] -= length - distance[passed]
    while came_from[last] >= 0:
        row_of[last] = row_of[came_from[last]]
        last = came_from[last]
    row_of[last] = start


def value(weight: np.ndarray, plan: np.ndarray) -> int:
    """Return the total weight of the assigned arcs."""
    total = 0
    for column in range(len(weight)):
        if plan[ROW_OF, column] >= 0:
            total += weight[plan[ROW_OF, column], column]
    return total
