"""A TSP with a distance table: its data, its forbidden and fixed arcs, and a route's length."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from secateur import INFEASIBLE, InputError, Tour
from secateur.problems.arguments import is_list
from secateur.toolkit import MAX_SIZE, whole_number

FORBIDDEN = math.inf
MAX_SUM = 2**58  # of the weights along a route; leaves room for duals and penalties


class Cities(NamedTuple):
    """A TSP's data. Every route is searched as a round trip: an open one passes a city `size`."""

    distance: np.ndarray
    """[from, to], as given; 0 on the diagonal and on forbidden arcs."""
    weight: np.ndarray
    """[from, to], with a last row and column of zeros for the extra city.

    It is the distance times `scale`, rounded down to an integer and perhaps capped. The rules are
    folded in: a forbidden arc weighs `fine` more, and a fixed one `fine` less.
    """
    scale: Any
    """A power of two: an integer if the distances are."""
    fine: int
    offset: int
    """Added to the weights of a route, this pays back what its fixed arcs were spared."""
    ceiling: int
    """With the offset, a route weighs less than this exactly if it keeps the rules."""
    has_rules: bool
    is_open: bool
    is_symmetric: bool
    start: int
    """The given first city, or -1 if there is none. `end` is the same for the last."""
    end: int
    size: int

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        if not self.has_rules:
            return "tsp", (self.distance,)
        weight = self.weight[:-1, :-1]
        return "tsp", (self.distance, weight >= self.ceiling, weight < self.ceiling - self.fine)


def build(
    distance: np.ndarray, forbidden: np.ndarray, fixed: Sequence[Any], directed: bool, **route: Any
) -> tuple[Tour, Cities]:
    """Build the space and the data. `route` has the `start`, `end` and `open` of a `Tour`."""
    size = len(distance)
    symmetric = not directed and bool(((distance == distance.T) & (forbidden == forbidden.T)).all())
    space = Tour(size, reversible=symmetric, **route)
    required = np.zeros((size, size), bool)
    for pair in checked_pairs(fixed, size):
        required[pair] = True
    if symmetric:
        required |= required.T
    turns_back = size == 2 and not space.open  # then a route takes its one edge both ways
    count = int(required.sum()) // (2 if symmetric and not turns_back else 1)

    has_rules = bool(count or forbidden.any())
    is_real = distance.dtype.kind == "f"
    capped = _capped(distance, forbidden) if is_real else distance
    largest = max(abs(capped.min().item()), abs(capped.max().item()))
    terms = (size + count + 1) * (1 + (2 * size + 1) * has_rules)
    scale = scale_for(largest, terms, has_rules, is_real)
    weight = np.zeros((size + 1, size + 1), np.int64)
    weight[:size, :size] = np.floor(capped * scale) if is_real else distance * np.int64(scale)
    least, most = size * int(weight.min()), size * int(weight.max())
    fine = (most - least + 1) * has_rules
    weight[:size, :size] += fine * (forbidden.astype(np.int64) - (required & ~forbidden))
    start, end = (-1 if city is None else city for city in (space.start, space.end))
    rules = fine, fine * count, most + 1, has_rules
    return space, Cities(distance, weight, scale, *rules, space.open, symmetric, start, end, size)


def length(cities: Cities, order: np.ndarray) -> Any:
    """Return the length of a route, or `INFEASIBLE` if it breaks a rule."""
    total = _sum(cities.distance, order, cities.is_open)
    if (
        cities.has_rules
        and cities.offset + _sum(cities.weight, order, cities.is_open) >= cities.ceiling
    ):
        return INFEASIBLE
    return total


def distance_of(cities: Cities, one: int, other: int) -> Any:
    return cities.distance[np.uint64(one), np.uint64(other)]


def weight_of(cities: Cities, one: int, other: int) -> int:
    return cities.weight[np.uint64(one), np.uint64(other)]  # type: ignore[no-any-return]


def fines_of(cities: Cities, one: int, other: int) -> int:
    """Return 1 for a forbidden arc, -1 for a fixed one, or else 0. The instance must have rules."""
    weight = weight_of(cities, one, other)
    return int(weight >= cities.ceiling) - int(weight < cities.ceiling - cities.fine)


def without_fines(cities: Cities) -> np.ndarray:
    """Return the weights as they would be without any rules."""
    is_fixed = cities.weight < cities.ceiling - cities.fine
    fines = (cities.weight >= cities.ceiling).astype(np.int8) - is_fixed
    return np.asarray(cities.weight - np.int64(cities.fine) * fines)


def _sum(table: np.ndarray, order: np.ndarray, is_open: bool) -> Any:
    total = table[0, 0] if is_open else table[np.uint64(order[-1]), np.uint64(order[0])]
    for position in range(1, len(order)):
        total += table[np.uint64(order[position - 1]), np.uint64(order[position])]
    return total


def narrowed(table: np.ndarray) -> np.ndarray:
    """Convert whole numbers to int32 if they fit, and otherwise to int64."""
    return table.astype(np.int32 if max(-int(table.min()), int(table.max())) < 2**31 else np.int64)


def _capped(distance: np.ndarray, forbidden: np.ndarray) -> np.ndarray:
    """Shorten arcs far longer than a whole greedy tour, or they would blur all weights."""
    barred, city, total = np.where(forbidden, np.inf, distance), 0, 0.0
    for _ in range(len(distance) - 1):
        barred[:, city] = np.inf
        following = int(barred[city].argmin())
        total, city = total + abs(barred[city, following]), following
    cap = 1000 * (total - len(distance) * distance.min())
    return np.minimum(distance, cap) if cap > 0 else distance


def check_size(size: int) -> None:
    if not 1 <= size <= MAX_SIZE:
        raise InputError(f"a table of distances has 1 to {MAX_SIZE:,} cities, not {size:,}")


def checked_pairs(fixed: Sequence[Any], size: int) -> Iterator[tuple[int, int]]:
    """Yield the fixed edges, checking that each joins two of the cities."""
    if not hasattr(fixed, "__iter__") or getattr(fixed, "ndim", 1) == 0:
        raise InputError(f"fixed must be a list of pairs of cities, not {fixed!r}")
    for number, pair in enumerate(fixed):
        if not is_list(pair) or len(pair) != 2:
            raise InputError(f"fixed[{number}] must be a pair of cities, not {pair!r}")
        one, other = (whole_number(f"a city of fixed[{number}]", c, 0, size - 1) for c in pair)
        if one == other:
            raise InputError(f"fixed[{number}] joins a city to itself")
        yield one, other


def scale_for(largest: float, terms: int, has_rules: bool, is_real: bool) -> Any:
    """Return the finest scale that a sum of `terms` distances allows; for integers, up to 2**20."""
    room = MAX_SUM // terms
    if is_real:
        return 2.0 ** min(1000, room.bit_length() - 1 - math.frexp(largest)[1])
    if largest > room:
        why = "with the fines that enforce forbidden arcs and fixed edges, " * has_rules
        raise InputError(f"the distances are too large: {why}their sums could pass 64 bits")
    return 2 ** min(20, (room // max(int(largest), 1)).bit_length() - 1)
