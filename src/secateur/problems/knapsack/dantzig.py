"""The 0/1 knapsack, with Dantzig's bound: fill greedily, then take part of the first misfit."""

import functools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from secateur import INFEASIBLE, Finding, Incremental, Node, bitset
from secateur.problems.knapsack import ratios, twins
from secateur.problems.knapsack.profits import Profits
from secateur.problems.knapsack.programme import Relaxation, findings
from secateur.problems.knapsack.weights import DIGIT_BITS, WholeWeights
from secateur.toolkit import MAX_POSITIONS

_ROOM, _GAINED, _LEFT = range(3)  # the state; the last has the bits of `twins`


class KnapsackData(NamedTuple):
    """A knapsack's data. Items are decided by rank: in order of falling profit per weight."""

    profits: np.ndarray
    weights: np.ndarray
    """These and the next four fields come from `WholeWeights`."""
    capacity: int
    room: int
    sure: int
    digits: np.ndarray
    twins: np.ndarray
    by_rank: np.ndarray
    graded: np.ndarray
    """The profits in whole grades, rounded up; 0 for a loss. Float sums would lose small items."""
    grade: float
    """What a grade is worth: the common divisor of the profits, unless they are floats."""
    graded_before: np.ndarray
    """[rank]: the total of all items of a lower rank, as in `weight_before`."""
    weight_before: np.ndarray

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        return "knapsack", (self.profits, self.weights, self.capacity)


def data_of(profits: Profits, sizes: Sequence[Fraction | int], whole: WholeWeights) -> KnapsackData:
    """Rank the items, given their exact weights and those as integers. Losses come last."""
    exact, weights = profits.array(), np.array(whole.sizes, np.int64)
    grade: float
    if profits.kind is float:
        gains = [max(profit, 0) for profit in profits.exact]
        part = Fraction(2) ** (math.frexp(sum(gains))[1] - 60)
        grade, graded = float(part), np.array([math.ceil(gain / part) for gain in gains], np.int64)
    else:
        grade = int(np.gcd.reduce(exact[exact > 0])) or 1
        graded = np.maximum(exact, 0) // grade
    order = ratios.falling(graded, weights)
    order = order[np.argsort(exact[order] < 0, kind="stable")]
    in_tree = order.tolist() if len(order) <= MAX_POSITIONS else [0]
    return KnapsackData(
        exact,
        weights,
        whole.capacity,
        whole.room,
        whole.sure,
        whole.digits,
        twins.masks(in_tree, profits.exact, sizes),
        order,
        graded,
        grade,
        np.pad(np.cumsum(graded[order]), (1, 0)),
        np.pad(np.cumsum(weights[order]), (1, 0)),
    )


def overall_bound(data: KnapsackData) -> float:
    """Return Dantzig's bound while no item is decided."""
    misfit = int(data.weight_before.searchsorted(data.room, "right")) - 1
    grades, room = int(data.graded_before[misfit]), data.room - int(data.weight_before[misfit])
    for part in data.by_rank[misfit : misfit + 1]:
        grades += room * int(data.graded[part]) // int(data.weights[part])
    return grades * data.grade


def presolve(data: KnapsackData, limit: float | None, memory: int) -> Iterator[Finding]:
    ones, fits = np.ones_like(data.weights), functools.partial(_fits_exactly, data)
    relaxed = Relaxation(data.graded, data.grade, data.weights, ones, data.room, data.sure, fits)
    return findings(relaxed, limit, memory)


def incremental(kind: type) -> Incremental:
    """Build the tree. With float profits, its state holds the room as a float too."""
    return Incremental(
        state=(3, kind), root=root, extend=extend, branch=branch, bounds=bounds, tree="by-rank"
    )


def profit(data: KnapsackData, taken: np.ndarray) -> float:
    """Return the total profit of the items taken, or `INFEASIBLE` if they do not fit."""
    total = weight = 0
    for item in range(len(taken)):
        total += data.profits[item] * taken[item]
        weight += data.weights[item] * taken[item]
    fits = weight <= data.sure or (weight <= data.room and _fits_exactly(data, taken))
    return total if fits else INFEASIBLE


def _fits_exactly(data: KnapsackData, taken: np.ndarray) -> bool:
    """Test the fit exactly, by long subtraction of the weights from the capacity."""
    rest = 0
    for place in range(len(data.digits)):
        rest = (rest >> DIGIT_BITS) + data.digits[place, -1]
        for item in range(data.digits.shape[1] - 1):
            rest -= data.digits[place, item] * taken[item]
    return rest >= 0


def whole_profit(data: KnapsackData, taken: np.ndarray) -> int:
    return int(profit(data, taken))


def root(data: KnapsackData, state: np.ndarray) -> None:
    state[_ROOM], state[_GAINED], state[_LEFT] = data.room, 0, 0


def extend(data: KnapsackData, state: np.ndarray, taken: int, item: int) -> None:
    state[_ROOM] -= taken * data.weights[item]
    state[_GAINED] += taken * data.profits[item]
    mark = data.twins[item, twins.MARKS]
    state[_LEFT] = (int(state[_LEFT]) | mark) - taken * mark


def branch(data: KnapsackData, state: np.ndarray, node: Node) -> int:
    """Branch on the item of the next rank. It is not taken if a dominating item was left."""
    item = int(data.by_rank[node.depth])
    if int(state[_LEFT]) & data.twins[item, twins.HEEDS] and not node.exhaustive:
        bitset.remove(node.children, 1)
    return item


def bounds(data: KnapsackData, state: np.ndarray, node: Node, item: int, out: np.ndarray) -> None:
    """Compute Dantzig's bound for leaving the item and for taking it."""
    first, count = node.depth + 1, len(data.by_rank)
    for taken in range(2):
        room = int(state[_ROOM]) - taken * data.weights[item]
        if room < 0:
            out[taken] = INFEASIBLE
            continue
        reach = data.weight_before[first] + room
        misfit, beyond = first, count
        while misfit < beyond:
            middle = (misfit + beyond + 1) // 2
            if data.weight_before[middle] <= reach:
                misfit = middle
            else:
                beyond = middle - 1
        grades = data.graded_before[misfit] - data.graded_before[first]
        if misfit < count:
            # In floats, which cannot overflow; a little high, so that it stays a bound.
            part = data.by_rank[misfit]
            share = (reach - data.weight_before[misfit]) / data.weights[part]
            grades += int(share * data.graded[part] * (1 + 1e-12))
        out[taken] = state[_GAINED] + taken * data.profits[item] + grades * data.grade
