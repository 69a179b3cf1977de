"""The 0/1 knapsack, with Dantzig's bound: fill greedily, then take part of the first misfit."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from secateur import INFEASIBLE, Binary, Incremental, InputError, Node, Problem, bitset
from secateur.problems.arguments import check_lists, is_list
from secateur.problems.decimals import exact, loses_digits
from secateur.problems.knapsack import twins
from secateur.problems.knapsack.report import Load
from secateur.problems.knapsack.weights import DIGIT_BITS, as_whole, meant, shown
from secateur.toolkit import DIGITS, LeftOut, built_in, counted, tables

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
    """The profits in whole grades, rounded up. Differences of float sums would lose small items."""
    grade: float
    """What a grade is worth: the common divisor of the profits, unless they are floats."""
    graded_before: np.ndarray
    """[rank]: the total of all items of a lower rank, as in `weight_before`."""
    weight_before: np.ndarray

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        return "knapsack", (self.profits, self.weights, self.capacity)


def knapsack(
    profits: Any,
    weights: Any = None,
    capacity: Any = None,
    *,
    labels: Sequence[Any] | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    name: str = "",
) -> Problem:
    """Build a 0/1 knapsack problem: to choose the most profitable items that fit the capacity.

    A solution has a 1 for each item taken.

    Parameters
    ----------
    profits, weights, capacity
        Numbers from zero up. Decimals are exact: 1.1 and 2.2 fit into 3.3, and so are weights such
        as 40 / 60. Other floats fit if their `math.fsum` does. Profits with too many decimals for
        64 bits are added as floats. Two Series are matched by their index, which names the items.
        A DataFrame with the columns value and weight stands for both.
    labels
        A name for each item. By default the items are numbered from 1.
    columns, ignore
        For a DataFrame: the roles of columns by their headings, and what to leave out. See `read`.
    name
        What to call the instance in messages.

    Raises
    ------
    InputError
        If a number is negative, or a sum could pass 64 bits.
    """
    if tables.is_frame(profits) and weights is not None:
        raise InputError("a DataFrame holds the weights too; give the capacity as capacity=")
    check_lists(profits=profits, weights=weights, labels=labels)
    account: list[str] = []
    left_out: list[LeftOut] = []
    roles = tables.Roles.of(columns, ignore)
    if tables.is_frame(profits):
        grid = roles.apply(tables.frame_grid("items", profits))
        profits, weights, stated, own, account, left_out = tables.read_items(grid)
        capacity = stated if capacity is None else capacity
        labels = own if labels is None else labels
    elif tables.is_series(profits) or tables.is_series(weights):
        grid = roles.apply(tables.series_grid(profits, weights, labels))
        profits, weights, _, labels, account, left_out = tables.read_items(grid)
    else:
        roles.check_none("a list")
    if capacity is None:
        raise InputError("a knapsack needs a capacity")
    gains, count = _exact("profits", profits), len(_exact("weights", weights))
    if len(gains) != count:
        raise InputError(f"there are {len(gains)} profits, but {count} weights")
    _fraction("capacity", capacity)
    is_rounded = any(loses_digits(p, exact("", p)) for p in profits if not isinstance(p, Fraction))
    account += [f"profits are rounded to {DIGITS} digits"] * is_rounded
    space, parts = Binary(count), math.lcm(*(gain.denominator for gain in gains))
    decimals = next((power for power in range(19) if 10**power % parts == 0), None)
    is_real = decimals is None or (decimals > 0 and sum(gains) * 10**decimals >= 2**62)
    decimals = 0 if is_real else decimals or 0
    gains = [gain * 10**decimals for gain in gains]
    bits = 53 if is_real else 62  # with float profits, the state holds the room as a float
    if sum(gains) >= 2**bits:
        raise InputError(
            f"the profits add up to more than 2**{bits}; round them, or use a coarser unit"
        )
    weights = list(weights)
    load = meant(weights, capacity)
    whole = as_whole(weights, capacity, load, bits)

    sizes = whole.sizes
    kind = float if is_real else int
    if is_real:
        grade = Fraction(2) ** (math.frexp(sum(gains))[1] - 60)
    else:
        grade = Fraction(math.gcd(*map(int, gains)) or 1)
    graded = [math.ceil(gain / grade) for gain in gains]
    ratios = [Fraction(-g, w) if w else -math.inf for g, w in zip(graded, sizes, strict=True)]
    order = sorted(range(count), key=ratios.__getitem__)
    profit_array = np.array([kind(gain) for gain in gains], kind)
    weight_array = np.array(sizes, np.int64)
    data = KnapsackData(
        profit_array,
        weight_array,
        whole.capacity,
        whole.room,
        whole.sure,
        whole.digits,
        twins.masks(order, gains, load.sizes),
        np.array(order, np.int64),
        np.array(graded, np.int64),
        kind(grade),
        np.cumsum([0, *(graded[item] for item in order)]),
        np.pad(np.cumsum(weight_array[order]), (1, 0)),
    )
    sizes_shown, capacity_shown = shown(weights, load)
    size = f"knapsack, {counted(space.size, 'item')}"
    return built_in(
        space,
        data=data,
        cost=profit if is_real else _whole_profit,
        maximize=True,
        incremental=Incremental(
            state=(3, kind), root=root, extend=extend, branch=branch, bounds=bounds, tree="by-rank"
        ),
        labels=range(1, space.size + 1) if labels is None else labels,
        left_out=tuple(left_out),
        name=tables.described(f"{name}: {size}" if name else size, account),
        decimals=decimals,
        report=Load(profit_array, tuple(sizes_shown), capacity_shown),
        is_rounded=is_rounded,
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


def _whole_profit(data: KnapsackData, taken: np.ndarray) -> int:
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


def _exact(name: str, numbers: Any) -> list[Fraction]:
    if numbers is None or not len(numbers):
        raise InputError(f"{name} must be a list with a number for each item")
    if getattr(numbers, "ndim", 1) != 1 or any(map(is_list, numbers)):
        raise InputError(
            f"{name} must be a list of numbers, not a nested one: a knapsack has one constraint"
        )
    return [_fraction(f"{name}[{index}]", number) for index, number in enumerate(numbers)]


def _fraction(name: str, number: Any) -> Fraction:
    value = number if isinstance(number, Fraction) else exact(name, number)
    if value < 0 or 0 < value < 1e-300:
        raise InputError(f"{name} must be a number of at least 0, not {number!r}")
    return Fraction(value)
