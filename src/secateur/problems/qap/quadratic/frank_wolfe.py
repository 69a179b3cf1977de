"""Tangent planes of a node's convex cost, by the method of Frank and Wolfe (1956).

The point of contact Y starts at the centre, and each step takes it part of the way to the least
assignment on the last plane. Y is never stored. With `H(X) = A X B - S X - X T`, its plane is

    <C + 2 H(Y), X> - <Y, H(Y)> + trace(S) + trace(T).

The gradient `C + 2 H(Y)` is linear in Y, so a step mixes it with the assignment's own. It is kept
in integers, as reduced costs and an offset, so the assignments are exact. The most that rounding
has moved its value at any assignment is carried along as `drift`, and the same for `<Y, H(Y)>` as
`doubt`. Both are taken off each bound. The floats here are below 2**35, so their own rounding is
far less than the `OVERSHOOT` that each step adds to `doubt`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import bitset, lanes
from secateur.problems.qap import assignment
from secateur.problems.qap.assignment import COSTS, ROW_OF
from secateur.problems.qap.data import A, B, blocks_of
from secateur.problems.qap.quadratic.convexity import ENTRY_ERROR, OVERSHOOT, convexify
from secateur.problems.qap.quadratic.tables import SUMS, Memory

_BITS = 16  # of the length of a step
_DAMPING = 0.8  # steps that stop short of the least value zigzag less
_FAR = 2.0**30  # beyond every reduced cost
_NO_BOUND = -(2.0**50)  # below every cost of the copy


def relaxer(size: int) -> Callable[..., float]:
    """Build the function `relax` for instances of this size."""
    blocks, width = blocks_of(size)
    end, assign = blocks * width, assignment.solver(blocks, width)

    def relax(
        data: Any, places: np.ndarray, free: np.ndarray, enough: float, steps: int, memory: Memory
    ) -> float:
        """Bound what the facilities without `places` add to the cost, in the units of the copy.

        Unless the bound is above `enough`, `memory.rises` then has those of the children. The
        steps stop early once they cannot get there.
        """
        count = _list_open(places, free, size, memory)
        _fill_linear(data, places, count, memory)
        traces = convexify(data, count, memory)
        linear, quadratic = _start_at_centre(count, memory)
        best, offset, drift, doubt = _NO_BOUND, 0.0, ENTRY_ERROR * count, OVERSHOOT * count
        for step in range(steps if traces > _NO_BOUND else 0):
            base = traces - quadratic - drift - doubt - OVERSHOOT * count
            offset += assign(memory.gradient, free, math.floor(enough - base - offset) + 2)
            best = _raise_bounds(best, base + offset, count, memory)
            is_hopeless = traces + linear + quadratic < enough and step >= steps // 3
            if best > enough or is_hopeless or step == steps - 1:
                break

            own_linear, own_quadratic = _cost_of_assignment(data, count, memory)
            own_quadratic -= traces
            mixed = (offset - own_linear) / 2  # <X, H(Y)>
            fall, curvature = linear + 2 * quadratic - offset, own_quadratic - 2 * mixed + quadratic
            length = _DAMPING * max(0.0, fall) / max(2 * curvature, _DAMPING * fall, 1.0)
            whole = min(math.ceil(length * (1 << _BITS)), 1 << _BITS)
            _mix_gradients(data, whole, count, memory)
            new = whole / (1 << _BITS)
            old = 1 - new
            linear, offset = old * linear + new * own_linear, old * offset
            quadratic = old * old * quadratic + 2 * old * new * mixed + new * new * own_quadratic
            doubt = old * old * doubt + old * new * drift + OVERSHOOT * count
            drift = old * drift + (4 * new + 1) * ENTRY_ERROR * count
        return best

    def _fill_linear(data: Any, places: np.ndarray, count: int, memory: Memory) -> None:
        for rank in range(count):
            facility = np.uint64(memory.indices[A, rank])
            for start in range(0, end, width):
                line = lanes.load(data.coarse_diagonals[B], start, width)
                line *= data.coarse_diagonals[A, facility]
                lanes.store(memory.rises[rank], start, line & 0)
                for placed in range(count, size):
                    other = np.uint64(memory.indices[A, placed])
                    distances = lanes.load(data.coarse[B, np.uint64(places[other])], start, width)
                    line += distances * (2 * data.coarse[A, facility, other])
                lanes.store(memory.linear[rank], start, line)

    def _raise_bounds(best: float, bound: float, count: int, memory: Memory) -> float:
        """Give each child the better of its bounds, and return the better one of the node."""
        new = max(best, bound)
        rise, lag = math.ceil(min(new - best, _FAR)), math.ceil(min(new - bound, _FAR))
        for rank in range(count):
            for start in range(0, end, width):
                known = lanes.load(memory.rises[rank], start, width) - rise
                reduced = lanes.load(memory.gradient[COSTS + rank], start, width) - lag
                lanes.store(memory.rises[rank], start, lanes.maximum(known, reduced))
        return new

    def _mix_gradients(data: Any, length: int, count: int, memory: Memory) -> None:
        """Move the gradient so many parts of the way to that of the assignment."""
        facilities, places, row = memory.indices[A], memory.places, memory.row
        for column in range(count):
            location = np.uint64(memory.indices[B, column])
            rank = np.uint64(memory.gradient[ROW_OF, location] - COSTS)
            flows = data.coarse[A, np.uint64(facilities[rank])]
            for start in range(0, end, width):
                line = 0 - lanes.load(memory.t[column], start, width)
                for other in range(count):
                    distances = lanes.load(data.coarse[B, np.uint64(places[other])], start, width)
                    line += distances * flows[np.uint64(facilities[other])]
                lanes.store(row, start, line + line + lanes.load(memory.linear[rank], start, width))
            cells, shifts = memory.gradient[np.uint64(COSTS) + rank], memory.s[rank]
            for other in range(count):
                place = np.uint64(places[other])
                change = (row[place] - 2 * shifts[other] - cells[place]) * length
                cells[place] += (change + (1 << _BITS - 1)) >> _BITS

    return relax


def _list_open(places: np.ndarray, free: np.ndarray, size: int, memory: Memory) -> int:
    """List the open indices, and after them the placed facilities. Return how many are open."""
    facilities = locations = 0
    for index in range(size):
        is_open = places[index] < 0
        memory.indices[A, facilities if is_open else size - 1 - index + facilities] = index
        memory.indices[B, locations] = index
        facilities += is_open
        locations += bitset.has(free, index)
    return facilities


def _start_at_centre(count: int, memory: Memory) -> tuple[float, float]:
    """Write the gradient where all of Y is alike, and return `<C, Y>` and `<Y, H(Y)>`."""
    sums, share = memory.lines[SUMS], 1 / count
    linear, flows, distances = 0, 0.0, 0.0
    for rank in range(count):
        flows, distances = flows + sums[A, rank], distances + sums[B, rank]
        for column in range(count):
            location = np.uint64(memory.indices[B, column])
            cell = memory.linear[rank, location]
            links = math.floor(2 * share * sums[A, rank] * sums[B, column] + 0.5)
            memory.gradient[COSTS + rank, location] = cell + links
            linear += cell
    return linear * share, flows * distances * share * share


def _cost_of_assignment(data: Any, count: int, memory: Memory) -> tuple[float, float]:
    """Write the `places` of the last assignment X, and return `<C, X>` and `<X, A X B>`."""
    facilities, places = memory.indices[A], memory.places
    for column in range(count):
        location = np.uint64(memory.indices[B, column])
        places[np.uint64(memory.gradient[ROW_OF, location] - COSTS)] = location
    linear = pairs = 0
    for rank in range(count):
        place = np.uint64(places[rank])
        flows, distances = data.coarse[A, np.uint64(facilities[rank])], data.coarse[B, place]
        linear += memory.linear[rank, place]
        for other in range(rank):
            pairs += flows[np.uint64(facilities[other])] * distances[np.uint64(places[other])]
    return float(linear), 2.0 * pairs
