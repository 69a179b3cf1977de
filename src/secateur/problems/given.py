"""Each built-in instance as it was given: what reports and plots need beside a solution.

Times, distances and profits are in the units of the cost, so `Problem.decimals` applies to them.
`is_rounded` says that they have lost digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from secateur.errors import InputError
from secateur.problems.arguments import is_list
from secateur.problems.decimals import Scaled


@dataclass(frozen=True, eq=False)
class GivenShop:
    """A flow shop."""

    times: np.ndarray
    machines: tuple[Any, ...]
    is_rounded: bool = False


@dataclass(frozen=True, eq=False)
class GivenCities:
    """A TSP. It has distances, or points and a metric; a small one from points has all."""

    distances: np.ndarray | None
    points: np.ndarray | None
    metric: str | None
    forbidden: np.ndarray | None = None
    """[from, to], if any arc is."""
    fixed: tuple[tuple[int, int], ...] = ()
    is_symmetric: bool = True
    """Whether a fixed pair may come in either order."""


@dataclass(frozen=True, eq=False)
class GivenPlant:
    """A QAP. `facilities` names the rows of `a`, as the problem's labels do those of `b`.

    If the cost is a float, so are the entries.
    """

    a: Scaled
    b: Scaled
    facilities: tuple[Any, ...]
    is_rounded: bool = False


@dataclass(frozen=True, eq=False)
class GivenItems:
    """A knapsack. Weights are in the user's units."""

    profits: np.ndarray
    weights: tuple[Fraction, ...]
    capacity: Fraction
    """Larger in its last digit if weights are floats, which are here as they print."""
    is_rounded: bool = False


@dataclass(frozen=True, eq=False)
class GivenBoard:
    """Queens."""


def names(argument: str, given: Sequence[Any] | None, count: int) -> tuple[Any, ...]:
    """Those that were given, or else numbers from 1."""
    if given is None:
        return tuple(range(1, count + 1))
    if not is_list(given) or len(given) != count:
        raise InputError(f"{argument} must be a list of {count} names")
    return tuple(given)
