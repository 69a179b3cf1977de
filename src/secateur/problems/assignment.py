"""The linear assignment problem by shortest augmenting paths, for use inside bounds."""

import numpy as np

from secateur.model.scale import WORST

_ROW_DUAL, _COLUMN_DUAL, _ROW_OF, _DISTANCE, _CAME_FROM, _COLUMNS, WORK_ROWS = range(7)


def solve(costs: np.ndarray, count: int, enough: int, work: np.ndarray) -> int:
    """The least cost of assigning the first `count` rows to the first `count` columns.

    `costs` is then replaced by the reduced costs. But as soon as the dual value, which only rises,
    reaches `enough`, that is returned instead and `costs` is left alone. `work` has `WORK_ROWS`
    rows of at least `count` entries.
    """
    u, v, row_of = work[_ROW_DUAL], work[_COLUMN_DUAL], work[_ROW_OF]
    value = 0
    for column in range(count):
        v[column], row_of[column] = WORST, -1
    for row in range(count):
        least = WORST
        for column in range(count):
            least = min(least, costs[row, column])
        for column in range(count):
            v[column] = min(v[column], costs[row, column] - least)
        u[row] = least
        value += least
    for column in range(count):
        value += v[column]

    for row in range(count):
        if value >= enough:
            return value
        value += _augment(costs, count, row, work)
    for row in range(count):
        for column in range(count):
            costs[row, column] -= u[row] + v[column]
    return value


def _augment(costs: np.ndarray, count: int, start: int, work: np.ndarray) -> int:
    """Assign one more row, by Dijkstra's method on the reduced costs; return the rise in value."""
    u, v, row_of = work[_ROW_DUAL], work[_COLUMN_DUAL], work[_ROW_OF]
    distance, came_from, columns = work[_DISTANCE], work[_CAME_FROM], work[_COLUMNS]
    for column in range(count):
        distance[column], columns[column] = WORST, column

    row, last, length, settled = start, -1, 0, 0  # columns[:settled] have their final distance
    while row >= 0:
        offset, nearest, length = length - u[row], settled, WORST
        line = costs[row]
        for place in range(settled, count):
            at = np.uint64(columns[place])  # unsigned, so that it is not checked for wrapping
            through = offset + line[at] - v[at]
            if through < distance[at]:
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
    return length
