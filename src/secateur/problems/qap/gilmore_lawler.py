"""The bound of Gilmore (1962) and Lawler (1963), with reduced costs for all children at once.

Putting a facility at a location costs at least its links to those already placed, plus the least
scalar product of its remaining flows and distances. A linear assignment of these costs bounds the
node, and that bound plus a cell's reduced cost bounds the child that takes the cell.

The state is each facility's location or -1; the cost so far; and for each matrix, the set of its
symmetries that move nothing that has been decided.
"""

import numpy as np

from secateur.model import bitset
from secateur.model.problem import Node
from secateur.problems import assignment
from secateur.problems.qap.data import Plant

_COST, _SYMMETRIES = -3, -2
_A, _B = 0, 1
# Scratch is three square tables, these rows, and those of the assignment.
_FACILITIES, _LOCATIONS, _IS_COPY, _BOUNDS, _ROWS = 0, 1, 2, 4, 5  # _IS_COPY has a row a matrix


def scratch_shape(size: int) -> tuple[int, int]:
    """The scratch that these functions use."""
    return 3 * size + _ROWS + assignment.WORK_ROWS, size


def cost(plant: Plant, places: np.ndarray, scratch: np.ndarray) -> int:
    """The sum of `a[i, j] * b[places[i], places[j]]`."""
    total = 0
    for i in range(len(places)):
        for j in range(len(places)):
            total += plant.a[i, j] * plant.b[places[i], places[j]]
    return total


def root(plant: Plant, state: np.ndarray, scratch: np.ndarray) -> None:
    """Nothing is placed."""
    for facility in range(len(plant.a)):
        state[facility] = -1
    state[_COST] = 0
    for side in (_A, _B):
        state[_SYMMETRIES + side] = (1 << plant.symmetry_counts[side]) - 1


def extend(plant: Plant, state: np.ndarray, place: int, facility: int, scratch: np.ndarray) -> None:
    """Place a facility."""
    size, a, b = len(plant.a), plant.a, plant.b
    state[_COST] += a[facility, facility] * b[place, place]
    for other in range(size):
        if state[other] >= 0:
            there = state[other]
            state[_COST] += (
                a[facility, other] * b[place, there] + a[other, facility] * b[there, place]
            )
    state[facility] = place

    for side in (_A, _B):
        decided, remaining = place if side == _B else facility, state[_SYMMETRIES + side]
        for index in range(plant.symmetry_counts[side] if remaining else 0):
            if plant.symmetries[side, index, decided] != decided:
                state[_SYMMETRIES + side] &= ~(1 << index)


def branch(plant: Plant, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
    """The facility or the location with the fewest children, those near the limit counting less."""
    size = len(plant.a)
    count, costs, rows = size - node.depth, scratch[:size], scratch[3 * size :]
    _fill_costs(plant, state, node, scratch)
    slack = max(-plant.ceiling, min(node.limit, plant.ceiling)) - state[_COST]
    least = assignment.solve(costs, count, slack, rows[_ROWS:])
    slack -= least
    bitset.clear(node.children)
    if slack <= 0:
        return int(rows[_FACILITIES, 0])

    # A line of the table is a row, whose children are on the side of b, or a column.
    chosen_side, chosen, lightest = _B, 0, np.inf
    for side in (_B, _A):
        indices, is_copy = rows[_FACILITIES + side], rows[_IS_COPY + side]
        _mark_copies(plant, side, 0 if node.exhaustive else state[_SYMMETRIES + side], is_copy)
        for line in range(count):
            weight = 0.0
            for cell in range(count):
                reduced = costs[line, cell] if side == _B else costs[cell, line]
                if reduced < slack and not is_copy[indices[cell]]:
                    weight += 1.3 * slack - reduced
            if weight < lightest:
                chosen_side, chosen, lightest = side, line, weight

    for cell in range(count):
        child = rows[_FACILITIES + chosen_side, cell]
        reduced = costs[chosen, cell] if chosen_side == _B else costs[cell, chosen]
        if reduced < slack and not rows[_IS_COPY + chosen_side, child]:
            bitset.add(node.children, child)
            rows[_BOUNDS, child] = state[_COST] + least + reduced
    return int(rows[_FACILITIES, chosen] if chosen_side == _B else ~rows[_LOCATIONS, chosen])


def bounds(
    plant: Plant,
    state: np.ndarray,
    node: Node,
    branching: int,
    out: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """The bounds that `branch` has just computed."""
    child = bitset.first(node.children)
    while child >= 0:
        out[child] = scratch[3 * len(plant.a) + _BOUNDS, child]
        child = bitset.after(node.children, child)


def _fill_costs(plant: Plant, state: np.ndarray, node: Node, scratch: np.ndarray) -> None:
    """List the open facilities and locations, and the least cost of each pair of them."""
    size, a, b = len(plant.a), plant.a, plant.b
    count, rows = size - node.depth, scratch[3 * size :]
    costs, flows, distances = scratch[:size], scratch[size : 2 * size], scratch[2 * size : 3 * size]
    row = column = 0
    for index in range(size):
        if state[index] < 0:
            rows[_FACILITIES, row], length = index, 0
            for other in plant.a_rising[index]:
                flows[row, length] = a[index, other]
                length += state[other] < 0 and other != index
            row += 1
        if bitset.has(node.free, index):
            rows[_LOCATIONS, column], length = index, 0
            for other in plant.b_falling[index]:
                distances[length, column] = b[index, other]
                length += bitset.has(node.free, other) and other != index
            column += 1

    for row in range(count):
        facility, line = rows[_FACILITIES, row], costs[row]
        for column in range(count):
            place = rows[_LOCATIONS, column]
            line[column] = a[facility, facility] * b[place, place]
        for rank in range(count - 1):
            flow = flows[row, rank]
            if flow:
                for column in range(count):
                    line[column] += flow * distances[rank, column]
        for other in range(size):
            there, out, back = state[other], a[facility, other], a[other, facility]
            if there >= 0 and (out or back):
                for column in range(count):
                    place = np.uint64(rows[_LOCATIONS, column])
                    line[column] += out * b[place, there] + back * b[there, place]


def _mark_copies(plant: Plant, side: int, remaining: int, is_copy: np.ndarray) -> None:
    """Of the indices that a symmetry exchanges, the least stands for all."""
    for index in range(len(is_copy)):
        is_copy[index] = 0
    for number in range(plant.symmetry_counts[side] if remaining else 0):
        if remaining >> number & 1:
            for index, image in enumerate(plant.symmetries[side, number]):
                if image != index:
                    is_copy[max(index, image)] = 1
