"""A knapsack of whole numbers and short decimals, converted as arrays.

This gives what `profits` and `weights` give one number at a time, which is too slow for many items.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from secateur.problems.decimals import Scaled, if_short
from secateur.problems.knapsack.profits import Profits
from secateur.problems.knapsack.weights import Weights, WholeWeights, meant, rounded

_PLAIN = {int, float, np.int64, np.float64}
_TYPED = 10**14  # a decimal with more digits may have been computed
_MOST = 2.0**61  # for a sum, which is estimated in floats


class Short(NamedTuple):
    profits: Profits
    load: Weights
    whole: WholeWeights


def converted(profits: Any, weights: Any, capacity: Any) -> Short | None:
    """Convert a knapsack with one limit, unless its numbers need more care, or are wrong."""
    gains, sizes = _scaled(profits), _scaled(weights)
    if not (gains and sizes) or gains.whole.shape != sizes.whole.shape or sizes.whole.min() < 0:
        return None
    divisor = math.gcd(10**sizes.decimals, int(np.gcd.reduce(sizes.whole)))
    unit, whole = 10**sizes.decimals // divisor, sizes.whole // divisor
    total, finest = int(whole.sum()), [Fraction(1, unit)]
    limit, stored = meant(finest, capacity).capacity, rounded(finest, capacity, 2**62).capacity
    room = min(total, math.floor(limit * unit))
    room -= room % (int(np.gcd.reduce(whole[whole <= room])) or 1)
    digits = np.zeros((1, 1), np.int64)
    return Short(
        Profits(gains.whole.tolist(), gains.decimals, int),
        Weights(_fractions(whole.tolist(), unit), limit),
        WholeWeights(whole.tolist(), min(total, int(stored * unit)), room, room, digits),
    )


def _fractions(sizes: list[int], unit: int) -> Sequence[Fraction | int]:
    if unit == 1:
        return sizes
    exact = {size: Fraction(size, unit) for size in set(sizes)}
    return [exact[size] for size in sizes]


def _scaled(numbers: Any) -> Scaled | None:
    if isinstance(numbers, list | tuple | range) and {*map(type, numbers)} <= _PLAIN:
        numbers = np.array(numbers)
    if type(numbers) is not np.ndarray or numbers.ndim != 1 or not numbers.size:
        return None
    if numbers.dtype.kind in "iu":
        found: Scaled | None = Scaled(numbers.astype(np.int64), 0)
    else:
        found = if_short(numbers) if numbers.dtype == np.float64 else None
        found = found if found and abs(found.whole).max() < _TYPED else None
    return (
        found if found and abs(numbers.astype(float)).sum() * 10**found.decimals < _MOST else None
    )
