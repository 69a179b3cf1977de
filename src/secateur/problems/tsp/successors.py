"""The assignment bound: each city gets a successor, though these may form several cycles.

The state is that of the route, and below it the plan of the assignment, which a placed city upsets
in at most two rows. Its reduced costs bound the children at both ends.
"""

from typing import Any

import numpy as np

from secateur import Node, bitset
from secateur.problems.tsp import assignment, partial
from secateur.problems.tsp.assignment import COLUMN_DUAL, GONE, ROW_DUAL, ROW_OF, UNASSIGNED
from secateur.problems.tsp.partial import AFTER_HEAD, BEFORE_TAIL, HEAD, LENGTH, TAIL

STATE_ROWS = 1 + assignment.PLAN_ROWS
SCRATCH_ROWS = partial.SCRATCH_ROWS + assignment.WORK_ROWS


def root(tables: Any, state: np.ndarray, scratch: np.ndarray) -> None:
    """Write the root's route, and the assignment that was solved for it beforehand."""
    partial.root(tables, state[0], scratch)
    for row in range(assignment.PLAN_ROWS):
        for city in range(len(tables.weight)):
            state[1 + row, city] = tables.duals[row, city]


def extend(tables: Any, state: np.ndarray, city: int, position: int, scratch: np.ndarray) -> None:
    """Take an arc's row and column out of the assignment, and repair the rest."""
    if partial.is_pinned(tables, city):
        return
    route, plan, work = state[0], state[1:], scratch[partial.SCRATCH_ROWS :]
    at_front = position == route[partial.FRONT]
    row, column = (route[HEAD], city) if at_front else (city, route[TAIL])
    partial.extend(tables, route, city, position, scratch)
    head, tail, row_of = route[HEAD], route[TAIL], plan[ROW_OF]

    displaced, row_of[column] = row_of[column], GONE
    for other in range(len(tables.weight)):
        if row_of[other] == row:
            row_of[other] = UNASSIGNED
    closes = row_of[tail] == head
    if closes:
        row_of[tail] = UNASSIGNED
    for loose in (displaced if displaced != row else -1, head if closes else -1):
        if loose >= 0:
            assignment.augment(tables.weight, plan, loose, head, tail, work)


def branch(tables: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
    """Bound the children at both ends, and choose one."""
    if node.depth < partial.pin_count(tables):
        return partial.place_pin(tables, node)
    route, plan, weight = state[0], state[1:], tables.weight
    head, tail, u, v = route[HEAD], route[TAIL], plan[ROW_DUAL], plan[COLUMN_DUAL]
    total = route[LENGTH] + assignment.value(weight, plan)
    partial.begin_ends(tables, route, node, scratch)
    city = bitset.first(node.free)
    while city >= 0:
        as_first = total + weight[head, city] - u[head] - v[city]
        as_last = total + weight[city, tail] - u[city] - v[tail]
        scratch[AFTER_HEAD, city] = max(scratch[AFTER_HEAD, city], as_first)
        scratch[BEFORE_TAIL, city] = max(scratch[BEFORE_TAIL, city], as_last)
        city = bitset.after(node.free, city)
    return partial.choose_end(tables, route, node, partial.cut(tables, node), scratch)


def bounds(
    tables: Any, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    partial.bounds(tables, state[0], node, position, out, scratch)
