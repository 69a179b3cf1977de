"""`knapsack`: checks the arguments, and builds the problem in the form that suits them."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from secateur import Binary, InputError, Integers, Problem
from secateur.problems.arguments import is_list, names
from secateur.problems.decimals import exact, loses_digits
from secateur.problems.knapsack import cargo, dantzig, dives, lagrangian, short
from secateur.problems.knapsack.arguments import items_of
from secateur.problems.knapsack.profits import Profits, scaled
from secateur.problems.knapsack.report import Limit, Load
from secateur.problems.knapsack.weights import Weights, WholeWeights, as_whole, meant, shown
from secateur.toolkit import (
    DIGITS,
    MAX_ITEMS,
    MAX_POSITIONS,
    MAX_SIZE,
    built_in,
    counted,
    quoted,
    tables,
)

MAX_LIMITS = 50


def knapsack(
    profits: Any,
    weights: Any = None,
    capacity: Any = None,
    *,
    quantities: Any = None,
    labels: Sequence[Any] | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    name: str = "",
) -> Problem:
    """Build a knapsack problem: to choose the most profitable items that fit the capacity.

    A solution says how many pieces of each item are taken: 0 or 1, unless there are `quantities`.

    Parameters
    ----------
    profits, weights, capacity
        Numbers from zero up, but a profit may be a loss. Decimals are exact: 1.1 and 2.2 fit into
        3.3, and so are weights such as 40 / 60. Other floats fit if their `math.fsum` does. Profits
        with too many decimals for 64 bits are added as floats. Series are matched by their index,
        which names the items. A DataFrame with the columns value and weight stands for both.

        For several limits, `weights` has a row for each limit and `capacity` is a list. In a
        DataFrame each limit has a column, and `capacity` maps their headings to numbers.
    quantities
        How many pieces of each item there are. Profits and weights are then those of one piece.
    labels
        A name for each item. By default the items are numbered from 1.
    columns, ignore
        For a DataFrame: the roles of columns by their headings, and what to leave out. See `read`.
    name
        What to call the instance in messages.

    Raises
    ------
    InputError
        If a weight is negative, or a sum could pass 64 bits.
    """
    roles = tables.Roles.of(columns, ignore)
    items = items_of(profits, weights, capacity, quantities, labels, roles)
    return problem_of(items, name=name)


def problem_of(items: tables.Items, *, name: str) -> Problem:
    """Build the problem. One piece of each item under one limit has a simpler tree of its own."""
    if items.profits is not None and len(items.profits) > MAX_ITEMS:
        raise InputError(f"a knapsack has 1 to {MAX_ITEMS:,} items, not {len(items.profits):,}")
    made = _from_short(items) or _from_any(items)
    count, labels = len(made.quantities), names("labels", items.labels, len(made.quantities))
    account = [*items.account, *[f"profits are rounded to {DIGITS} digits"] * made.is_rounded]
    has_pieces = _has_pieces(made.quantities)
    size = f"knapsack, {counted(count, 'item')}"
    size += f" in {counted(sum(made.quantities), 'piece')}" * has_pieces
    size += f", {len(made.loads)} limits" * (len(made.loads) > 1)
    limits = (Limit(own.heading, *load) for own, load in zip(items.limits, made.loads, strict=True))
    of_pieces = (labels, tuple(made.quantities)) if has_pieces else ()
    return built_in(
        _counts(made.parts["data"].pieces.tolist(), labels) if has_pieces else Binary(count),
        maximize=True,
        labels=None if has_pieces else labels,
        left_out=tuple(items.left_out),
        guesses=tuple(remark for remark in account if isinstance(remark, tables.Guess)),
        name=tables.described(f"{name}: {size}" if name else size, account),
        decimals=made.profits.decimals,
        report=Load(made.parts["data"].profits.copy(), tuple(limits), *of_pieces),
        is_rounded=made.is_rounded,
        **made.parts,
    )


class _Made(NamedTuple):
    profits: Profits
    quantities: list[int]
    loads: list[Weights]
    """As the report shows them."""
    parts: dict[str, Any]
    """The data and the functions of the problem."""
    is_rounded: bool = False


def _from_short(items: tables.Items) -> _Made | None:
    if len(items.limits) != 1 or items.quantities is not None or items.limits[0].capacity is None:
        return None
    (limit,) = items.limits
    _fraction("capacity", limit.capacity)
    if not (found := short.converted(items.profits, limit.weights, limit.capacity)):
        return None
    return _Made(found.profits, [1] * len(items.profits), [found.load], _of_one_limit(*found))


def _from_any(items: tables.Items) -> _Made:
    gains = _exact("profits", items.profits, may_be_negative=True)
    quantities = _quantities(items.quantities, len(gains))
    is_cargo = _has_pieces(quantities) or len(items.limits) > 1
    if is_cargo and len(gains) > MAX_POSITIONS:
        most = f"{MAX_POSITIONS:,} items, not {len(gains):,}"
        raise InputError(f"a knapsack with quantities or several limits has up to {most}")
    loads = _loads(items, len(gains))
    pieces = cargo.fitting(loads, quantities) if is_cargo else quantities
    profits, given = scaled(gains, pieces), items.limits[0]
    if is_cargo:
        parts = _of_cargo(profits, loads, pieces)
    else:
        whole = as_whole(given.weights, given.capacity, loads[0], profits.bits)
        parts = _of_one_limit(profits, loads[0], whole)
    floats = (profit for profit in items.profits if not isinstance(profit, Fraction))
    is_rounded = any(loses_digits(profit, exact("", profit)) for profit in floats)
    loads = [
        shown(own.weights, load, pieces) for own, load in zip(items.limits, loads, strict=True)
    ]
    return _Made(profits, quantities, loads, parts, is_rounded)


def _has_pieces(quantities: list[int]) -> bool:
    return quantities.count(1) < len(quantities)


def _of_one_limit(profits: Profits, load: Weights, whole: WholeWeights) -> dict[str, Any]:
    return {
        "data": dantzig.data_of(profits, load.sizes, whole),
        "cost": dantzig.profit if profits.kind is float else dantzig.whole_profit,
        "incremental": dantzig.incremental(profits.kind),
        "overall_bound": dantzig.overall_bound,
        "presolve": dantzig.presolve,
    }


def _of_cargo(profits: Profits, loads: list[Weights], pieces: list[int]) -> dict[str, Any]:
    data = cargo.cargo_of(profits, loads, pieces)
    return {
        "data": data,
        "cost": cargo.profit if profits.kind is float else cargo.whole_profit,
        "incremental": lagrangian.incremental(data),
        "heuristic": dives.heuristic(data),
        "overall_bound": cargo.overall_bound,
        "presolve": None if loads[1:] else cargo.presolve,
    }


def _counts(pieces: list[int], labels: Sequence[Any]) -> Integers:
    most = min(MAX_POSITIONS, MAX_SIZE**2 // len(pieces)) - 1
    if max(pieces) > most:
        found = f"{max(pieces):,} pieces of item {quoted(labels[pieces.index(max(pieces))])} fit"
        raise InputError(f"{found}, but a search takes {most:,} at most; count them in packs")
    return Integers([count + 1 for count in pieces])


def _loads(items: tables.Items, count: int) -> list[Weights]:
    if not 1 <= len(items.limits) <= MAX_LIMITS:
        raise InputError(f"a knapsack has 1 to {MAX_LIMITS} limits, not {len(items.limits):,}")
    for index, (_, weights, capacity, _) in enumerate(items.limits):
        which = f"[{index}]" * (len(items.limits) > 1)
        if capacity is None:
            raise InputError("a knapsack needs a capacity")
        if len(_exact(f"weights{which}", weights)) != count:
            where = f" in weights{which}" * bool(which)
            raise InputError(f"there are {count} profits, but {len(weights)} weights{where}")
        _fraction(f"capacity{which}", capacity)
    return [meant(list(limit.weights), limit.capacity) for limit in items.limits]


def _quantities(given: Any, count: int) -> list[int]:
    if given is None:
        return [1] * count
    quantities = _exact("quantities", given)
    if len(quantities) != count:
        raise InputError(f"there are {count} profits, but {len(quantities)} quantities")
    for index, quantity in enumerate(quantities):
        if quantity % 1:
            raise InputError(f"quantities[{index}] must be a whole number, not {float(quantity)}")
    return [*map(int, quantities)]


def _exact(name: str, numbers: Any, *, may_be_negative: bool = False) -> list[Fraction]:
    if numbers is None or not len(numbers):
        raise InputError(f"{name} must be a list with a number for each item")
    if getattr(numbers, "ndim", 1) != 1 or any(map(is_list, numbers)):
        raise InputError(f"{name} must be a list of numbers, not a nested one")
    return [_fraction(f"{name}[{at}]", each, may_be_negative) for at, each in enumerate(numbers)]


def _fraction(name: str, number: Any, may_be_negative: bool = False) -> Fraction:
    value: Any = number if isinstance(number, Fraction) else exact(name, number)
    if value < 0 and not may_be_negative:
        raise InputError(f"{name} must be a number of at least 0, not {number!r}")
    if 0 < abs(value) < 1e-300:
        raise InputError(f"{name} must be 0 or at least 1e-300 in size, not {number!r}")
    return Fraction(value)
