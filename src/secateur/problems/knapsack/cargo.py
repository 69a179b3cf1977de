"""The data of a load with several limits, or with several pieces of an item.

Its bounds are Lagrangian. Put a price on each limit: then no load is worth more than the capacities
at those prices, plus the margins of all pieces whose profit is above their price. Deciding an item
only takes away from that sum, so a search keeps one sum for each of several sets of prices.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from secateur import INFEASIBLE, Finding
from secateur.problems.knapsack import duals
from secateur.problems.knapsack.profits import Profits
from secateur.problems.knapsack.programme import Relaxation, findings
from secateur.problems.knapsack.weights import Weights

PRICINGS = 32
OPTIMAL, CENTRAL = 0, 1
"""The pricing that is best while no item is decided, and the one that ranks the items."""
_PLAIN_SHARE = 0.1  # of the central prices
_DIGIT_BITS = 30  # so that the digits of all pieces add up within 64 bits
_ROOM_BITS = 46
_PROFIT_BITS = 56  # of all pieces in a Lagrangian sum
_MOST_PRICED = 2.0**60  # all capacities together
_COUNT_BITS = 30  # after the point, in a bound on the number of pieces
_PRICE_BITS = 64  # after the point


class Cargo(NamedTuple):
    """A load's data. Items are decided by rank: the further from breaking even, the sooner."""

    profits: np.ndarray
    pieces: np.ndarray
    """[item]: how many there are, or how many fit if that is less."""
    digits: np.ndarray
    """[limit, place, item], with the capacity last: the exact weights."""
    weights: np.ndarray
    """[item, limit]: these and the rooms are rounded down if long, so all that fits still does."""
    rooms: np.ndarray
    by_rank: np.ndarray
    alike: np.ndarray
    """[item]: the pieces of the items of the next ranks that are just like it."""
    margins: np.ndarray
    """[item, pricing]: a piece's profit less its price."""
    sums: np.ndarray
    """[pricing]: the Lagrangian sum while no item is decided."""
    shift: int
    """Margins and sums are in grades times `2**shift`."""
    grade: float
    """What a grade is worth: the common divisor of the profits, unless they are long."""

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        return "load", (self.profits, self.pieces, self.digits)


def fitting(limits: Sequence[Weights], quantities: Sequence[int]) -> list[int]:
    """Return how many pieces of each item fit on their own."""
    return [
        min([count, *(each.capacity // each.sizes[item] for each in limits if each.sizes[item])])
        for item, count in enumerate(quantities)
    ]


def cargo_of(profits: Profits, limits: Sequence[Weights], pieces: Sequence[int]) -> Cargo:
    """Work out the data, given the pieces that are `fitting`. Python's integers keep it exact."""
    counts = np.array(pieces, object)
    table = np.array([_whole(limit, counts) for limit in limits], object)
    grade, graded = _graded(profits, counts)
    shift = max(0, _PROFIT_BITS - int(abs(graded) @ np.maximum(counts, 1)).bit_length())
    gains = graded << shift
    margins, sums = _priced(gains, table, counts)
    kinds = [*zip(profits.exact, map(tuple, table.T[:-1]), strict=True)]
    order = sorted(range(len(counts)), key=lambda item: (-abs(margins[item, CENTRAL]), kinds[item]))
    order.sort(key=lambda item: counts[item] > 0)
    alike = np.zeros(len(counts), np.int64)
    for item, following in zip(order[-2::-1], order[::-1], strict=False):
        if kinds[item] == kinds[following]:
            alike[item] = alike[following] + counts[following]
    coarse = np.array([row >> max(0, row[-1].bit_length() - _ROOM_BITS) for row in table], np.int64)
    places = range(0, table.max().bit_length() + 1, _DIGIT_BITS)
    return Cargo(
        profits.array(),
        counts.astype(np.int64),
        np.array([[(row >> at) % 2**_DIGIT_BITS for at in places] for row in table], np.int64),
        coarse[:, :-1].T.copy(),
        coarse[:, -1].copy(),
        np.array(order, np.int64),
        alike,
        margins.astype(np.int64),
        sums.astype(np.int64),
        shift,
        profits.kind(grade),
    )


def profit(cargo: Cargo, taken: np.ndarray) -> float:
    """Return the total profit of the pieces taken, or `INFEASIBLE` if they do not fit."""
    return worth(cargo, taken) if fits(cargo, taken) else INFEASIBLE


def whole_profit(cargo: Cargo, taken: np.ndarray) -> int:
    return int(profit(cargo, taken))


def overall_bound(cargo: Cargo) -> float:
    """Return the least Lagrangian sum while no item is decided."""
    return (int(cargo.sums.min()) >> cargo.shift) * cargo.grade


def presolve(cargo: Cargo, limit: float | None, memory: int) -> Iterator[Finding]:
    """Solve a load that has one limit."""
    grades, room = np.maximum(cargo.profits, 0), int(cargo.rooms[0])
    grade: float = 1
    if grades.dtype.kind == "f":
        grade = 2.0 ** (math.frexp(grades @ np.maximum(cargo.pieces, 1))[1] - 60)
        grades = np.ceil(grades / grade).astype(np.int64)
    sure = room - int(cargo.pieces.sum()) * (room.bit_length() == _ROOM_BITS)
    test = functools.partial(fits, cargo)
    relaxed = Relaxation(grades, grade, cargo.weights[:, 0], cargo.pieces, room, sure, test)
    return findings(relaxed, limit, memory)


def worth(cargo: Cargo, taken: np.ndarray) -> Any:
    total = 0
    for item in range(len(taken)):
        total += cargo.profits[item] * taken[item]
    return total


def fits(cargo: Cargo, taken: np.ndarray) -> bool:
    """Test the fit exactly, by long subtraction of the weights from each capacity."""
    for limit in range(len(cargo.digits)):
        rest = 0
        for place in range(cargo.digits.shape[1]):
            rest = (rest >> _DIGIT_BITS) + cargo.digits[limit, place, len(taken)]
            for item in range(len(taken)):
                rest -= cargo.digits[limit, place, item] * taken[item]
        if rest < 0:
            return False
    return True


def _whole(limit: Weights, pieces: np.ndarray) -> list[int]:
    """Return the weights and then the capacity, in the largest unit that keeps those whole."""
    sizes = [size for size, count in zip(limit.sizes, pieces, strict=True) if count]
    parts = math.lcm(*(size.denominator for size in sizes))
    unit = Fraction(math.gcd(*(int(size * parts) for size in sizes)) or 1, parts)
    room = min(limit.capacity, np.array(limit.sizes, object) @ pieces) // unit
    return [*(min(math.ceil(size / unit), room + 1) for size in limit.sizes), room]


def _graded(profits: Profits, pieces: np.ndarray) -> tuple[Fraction, np.ndarray]:
    """Return a grade, and the profits in whole grades, rounded up."""
    exact = np.array(profits.exact, object)
    total = abs(exact) @ np.maximum(pieces, 1)
    grade = Fraction(2) ** (math.frexp(total)[1] - _PROFIT_BITS)
    if profits.kind is int:
        divisor = math.gcd(*(int(each) for each in exact[pieces > 0] if each > 0)) or 1
        grade = Fraction(divisor) if divisor >= grade else grade
    return grade, -(-exact // grade)


def _priced(
    gains: np.ndarray, table: np.ndarray, pieces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the margins and the sums.

    A limit on the number of pieces is added where it binds. With it all items may break even, so
    the central prices lean a little towards the plain ones.
    """
    ones = (gains > 0).astype(int).astype(object)
    units = ones << _COUNT_BITS
    most = _lagrangian(units, table, pieces, _optimal(units, table, pieces)[None])[1][0]
    counted = np.vstack([table, np.array([*ones, most >> _COUNT_BITS], object)])
    plain, best = _optimal(gains, table, pieces), _optimal(gains, counted, pieces)
    if best[-1] > 0:
        table, plain = counted, np.append(plain, 0)
        fixed = [best, best + _PLAIN_SHARE * (plain - best), plain, 0 * plain]
    else:
        fixed = [plain, plain, 0 * plain]
    floats = gains.astype(float), _shares(table)
    fixed += duals.along_edges(fixed[OPTIMAL], *floats, pieces.astype(int))[: PRICINGS // 2]
    others = duals.around(fixed[CENTRAL], *floats, PRICINGS - len(fixed))
    return _lagrangian(gains, table, pieces, np.vstack([*fixed, others]))


def _optimal(gains: np.ndarray, table: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    return duals.optimal(gains.astype(float), _shares(table), pieces.astype(float))


def _shares(table: np.ndarray) -> np.ndarray:
    return np.array(table[:, :-1] / np.maximum(table[:, -1:], 1), float)


def _lagrangian(
    gains: np.ndarray, table: np.ndarray, pieces: np.ndarray, pricings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Price the items and the capacities exactly. Rounding both down keeps all that fits."""
    pricings = np.clip(np.nan_to_num(pricings), 0, _MOST_PRICED / len(table))
    rooms = np.maximum(table[:, -1], 1)
    bits = _PRICE_BITS + rooms.max().bit_length()
    rates = (pricings.astype(np.int64).astype(object) << bits) // rooms
    prices = rates @ table >> bits
    margins = gains[:, None] - prices[:, :-1].T
    return margins, prices[:, -1] + pieces @ np.maximum(margins, 0)
