"""The bound of Gilmore (1962) and Lawler (1963), with reduced costs for all children at once.

Putting a facility at a location costs at least its links to those already placed, plus the least
scalar product of its remaining flows and distances. A linear assignment of these costs bounds the
node, and that bound plus a cell's reduced cost bounds the child that takes the cell.

The state is each facility's location or -1; then the least location that symmetry leaves to each;
then the cost so far, and the set of symmetries that move nothing that has been decided.
"""

import numpy as np

from secateur.model import bitset
from secateur.model.problem import Node
from secateur.problems import assignment
from secateur.problems.qap.data import Plant

_COST, _SYMMETRIES = -2, -1
# Scratch is three square tables, these rows, and those of the assignment.
_FACILITIES, _LOCATIONS, _BOUNDS, _ROWS = range(4)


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
    size = len(plant.a)
    for facility in range(size):
        state[facility], state[size + facility] = -1, 0
    state[_COST], state[_SYMMETRIES] = 0, (1 << plant.symmetry_count) - 1


def extend(plant: Plant, state: np.ndarray, place: int, facility: int, scratch: np.ndarray) -> None:
    """Place a facility, below all that a symmetry of `a` exchanges it with."""
    size, a, b = len(plant.a), plant.a, plant.b
    state[_COST] += a[facility, facility] * b[place, place]
    for other in range(size):
        if state[other] >= 0:
            there = state[other]
            state[_COST] += (
                a[facility, other] * b[place, there] + a[other, facility] * b[there, place]
            )
    state[facility] = place

    decided = facility if plant.symmetries_of_a else place
    for index in range(plant.symmetry_count if state[_SYMMETRIES] else 0):
        image = plant.symmetries[index, decided]
        if state[_SYMMETRIES] >> index & 1 and image != decided:
            state[_SYMMETRIES] ^= 1 << index
            if plant.symmetries_of_a:
                state[size + image] = max(state[size + image], place)


def branch(plant: Plant, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
    """The facility with the fewest surviving children, each counted less the nearer the limit."""
    size = len(plant.a)
    count, rows = size - node.depth, scratch[3 * size :]
    costs, facilities, locations = scratch[:size], rows[_FACILITIES], rows[_LOCATIONS]
    _fill_costs(plant, state, node, scratch)
    if not (node.exhaustive or plant.symmetries_of_a):
        _drop_symmetric_locations(plant, state[_SYMMETRIES], node.children)

    slack = max(-plant.forbidden, min(node.limit, plant.forbidden // 2 + 1)) - state[_COST]
    least = assignment.solve(costs, count, slack, rows[_ROWS:])
    slack -= least
    if slack <= 0:
        bitset.clear(node.children)
        return int(facilities[0])

    chosen, lightest = 0, np.inf
    for row in range(count):
        weight = 0.0
        for column in range(count):
            if costs[row, column] < slack and bitset.has(node.children, locations[column]):
                weight += 5 - costs[row, column] / slack
        if weight < lightest:
            chosen, lightest = row, weight
    for column in range(count):
        rows[_BOUNDS, locations[column]] = state[_COST] + least + costs[chosen, column]
        if costs[chosen, column] >= slack:
            bitset.remove(node.children, locations[column])
    return int(facilities[chosen])


def bounds(
    plant: Plant, state: np.ndarray, node: Node, facility: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    """The bounds that `branch` has just computed."""
    place = bitset.first(node.children)
    while place >= 0:
        out[place] = scratch[3 * len(plant.a) + _BOUNDS, place]
        place = bitset.after(node.children, place)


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
        if not node.exhaustive:
            for column in range(count):
                if rows[_LOCATIONS, column] < state[size + facility]:
                    line[column] = plant.forbidden


def _drop_symmetric_locations(plant: Plant, remaining: int, children: np.ndarray) -> None:
    """Of locations that a symmetry of `b` exchanges, the least stands for all."""
    for index in range(plant.symmetry_count if remaining else 0):
        for place, image in enumerate(plant.symmetries[index]):
            if remaining >> index & 1 and image != place:
                bitset.remove(children, max(place, image))
