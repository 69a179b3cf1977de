"""A knapsack's weights and capacity. Whether items fit can turn on their very last digit."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from secateur.problems.decimals import DIGITS, exact, is_computed, is_noise, printed

_ULPS = 4  # by which a few operations move a float
_COINCIDENCE = 1e-4  # the chance that an arbitrary number passes for a short fraction
_NARROW_DIGITS = 7  # of a float32


class Weights(NamedTuple):
    """In the user's units."""

    sizes: list[Fraction]
    capacity: Fraction
    account: list[str]

    @property
    def unit(self) -> int:
        """Times this, every weight is whole."""
        return math.lcm(*(size.denominator for size in self.sizes))


def meant(weights: Sequence[Any], capacity: Any, most: int) -> Weights:
    """As the fractions that they stand for, if their sum stays below `most` units.

    What has to be rounded is rounded so that items that fit still do.
    """
    known = [_known(weight) for weight in weights]
    sizes = [
        _floor(Fraction(printed("", w))) if k is None else k
        for w, k in zip(weights, known, strict=True)
    ]
    if not _fit(sizes, most):
        sizes = [_in_decimals(w, size) for w, size in zip(weights, sizes, strict=True)]
    account = [f"weights are rounded down to {DIGITS} digits"] * (sizes != known)
    if isinstance(capacity, Fraction):
        return Weights(sizes, capacity, account)
    limit, full = _known(capacity), printed("", capacity)
    may_be_sum = limit == full and is_computed(full) and not is_noise(full)
    if limit is None or (may_be_sum and any(map(_is_changed, weights, sizes))):
        limit = Fraction(Context(DIGITS - 1, ROUND_CEILING).add(full, Decimal(_slack(full))))
        account.append(f"the capacity is rounded up to {DIGITS - 1} digits")
    return Weights(sizes, limit, account)


def _known(number: Any) -> Fraction | None:
    """What it stands for, unless that has more digits than it can tell."""
    if isinstance(number, Fraction):
        return number
    if isinstance(number, int | float | np.integer) and number % 1 == 0:
        return Fraction(int(number))
    full, kept = printed("", number), exact("", number)
    is_narrow = isinstance(number, np.float32)
    if is_narrow and full % 1 and len(full.as_tuple().digits) >= _NARROW_DIGITS:
        return _short_fraction(Fraction(full), 2 * float(np.spacing(number))) or Fraction(full)
    if not is_computed(full):
        return Fraction(full)
    if short := _short_fraction(Fraction(full), _slack(full)):
        return short
    return Fraction(kept) if kept == full or is_noise(kept) else None


def _short_fraction(value: Fraction, slack: float) -> Fraction | None:
    longest = int(math.sqrt(_COINCIDENCE) / math.sqrt(slack))
    short = value.limit_denominator(max(longest, 1))
    is_typed = value.denominator <= longest or not longest
    return short if not is_typed and abs(short - value) <= slack else None


def _slack(number: Decimal) -> float:
    """How far floats, and a cell of 15 digits, may have moved it."""
    return 10.0 ** (number.adjusted() + 1 - DIGITS) / 2 + _ULPS * math.ulp(float(number))


def _floor(value: Fraction) -> Fraction:
    return Fraction(Context(DIGITS, ROUND_FLOOR).divide(value.numerator, value.denominator))


def _in_decimals(weight: Any, size: Fraction) -> Fraction:
    """Gives up a fraction that was only inferred."""
    return size if isinstance(weight, Fraction) or size == exact("", weight) else _floor(size)


def _is_changed(weight: Any, size: Fraction) -> bool:
    return not isinstance(weight, Fraction) and size != printed("", weight)


def _fit(sizes: list[Fraction], most: int) -> bool:
    unit = 1
    for size in sizes:
        if (unit := math.lcm(unit, size.denominator)) * size >= most:
            return False
    return sum(sizes) * unit < most
