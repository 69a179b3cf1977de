"""Remoteness: a problem's distance or desirability in one form, of which less is better."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.model.problem import Problem
from secateur.model.scale import INFEASIBLE, WORST
from secateur.targets.capture import hooks
from secateur.targets.primitives import bits_of_float

# Prices are integers, so that local search cannot go round in circles. Six of one of these kinds
# stay below the next.
CAP = 2**52  # of an ordinary arc; longer ones only keep their order, up to twice this
FINE = 2**56  # of a forbidden arc, and negated of one that a tour must have
TIE = 2**59  # negated: binds a route's given ends to the item that closes it
FAR = 2**62  # of a gap in a list
_ROUNDING = 2**22  # keys of floats, which make at most 1e-9 of their size

wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""Widens a stored item, which is unsigned, so that differences of items can be negative."""


def first_float_tie(key: int) -> int:
    """Return `Scale`'s `first_tie` without the absolute tolerance, in which tiny costs all tie."""
    return key if abs(key) == WORST else key - _ROUNDING


def remoteness_of(problem: Problem) -> Callable[[Any, int, int], float]:
    """Build `remoteness(data, row, item)`. Infinity forbids, and its negative demands."""
    distance, desirability = problem.distance, problem.desirability
    sign = -1.0 if problem.maximize else 1.0

    def by_distance(data: Any, row: int, item: int) -> float:
        value = distance(data, row, item)  # type: ignore[misc]
        return math.inf if value == INFEASIBLE else sign * float(value)

    def by_desirability(data: Any, row: int, item: int) -> float:
        value = float(desirability(data, row, item))  # type: ignore[misc]
        return math.inf if value == 0 else math.nan if value < 0 else 1 / value

    def indifferent(data: Any, row: int, item: int) -> float:
        return 1.0

    return by_distance if distance else by_desirability if desirability else indifferent


def price(data: Any, colony: Any, row: int, item: int) -> int:
    """Return the remoteness as an integer, also to and from the item that closes an open route."""
    if max(row, item) == hooks.size:
        end = colony.start if row == hooks.size else colony.end
        other_end = colony.end if row == hooks.size else colony.start
        real = min(row, item)
        return -TIE if real == end or (colony.is_symmetric and real == other_end) else 0
    value = hooks.remoteness(data, row, item)
    scaled = value * colony.scale
    if abs(scaled) < CAP:
        return wide(scaled)
    size = FINE if abs(value) == math.inf else CAP + (bits_of_float(abs(value)) >> 11)
    return size if value > 0 else -size


def prices(values: np.ndarray, scale: float) -> np.ndarray:
    """Compute `price` for an array of remotenesses."""
    sizes = np.where(np.isinf(values), FINE, CAP + (np.abs(values).view(np.int64) >> 11))
    with np.errstate(over="ignore"):
        scaled = np.clip(values * scale, -CAP, CAP).astype(np.int64)
    return np.where(np.abs(scaled) < CAP, scaled, np.where(values > 0, sizes, -sizes))
