"""A knapsack's weights and capacity. Whether items fit can turn on their very last digit.

`meant` gives them exactly. The search works on the integers of `as_whole`, in which all that fits
still does, and a load that is too near the capacity to tell is added up again exactly.
"""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from secateur import InputError
from secateur.problems.decimals import exact, is_computed, is_noise, printed
from secateur.toolkit import DIGITS

_ULPS = 4  # by which a few operations move a float
_COINCIDENCE = 1e-4  # the chance that an arbitrary number passes for a short fraction
_NARROW_DIGITS = 7  # of a float32
_MOST_UNITS = 2**2048  # in a weight of 1; enough for any float
DIGIT_BITS = 40  # so that the digits of all items add up within 64 bits

Exact = Sequence[Fraction | int]


class Weights(NamedTuple):
    """The weights and the capacity as exact fractions, in the user's units."""

    sizes: Exact
    capacity: Fraction


class WholeWeights(NamedTuple):
    """The weights and the capacity in a unit that makes them integers."""

    sizes: list[int]
    capacity: int
    """To 14 digits or more. Checkpoints know an instance by this and the sizes."""
    room: int
    """No items that fit weigh more."""
    sure: int
    """Any items fit that weigh no more."""
    digits: np.ndarray
    """[place, item], with the capacity last: the exact numbers, if `sure` is below `room`."""


def meant(weights: Sequence[Any], capacity: Any) -> Weights:
    """Return the numbers that the user meant. Other floats fit if their `math.fsum` does."""
    known, limit = [_intended(weight) for weight in weights], _intended(capacity)
    is_sum = limit is None or _may_be_sum(capacity, limit)
    are_changed = (k is None or _is_changed(w, k) for w, k in zip(weights, known, strict=True))
    if (is_sum and any(are_changed)) or _unit(filter(None, known)) is None:
        known = [None if _is_inexact(w) else k for w, k in zip(weights, known, strict=True)]
    elif None in known:
        pairs = zip(weights, known, strict=True)
        known = [None if k is None or _may_be_sum(w, k) else k for w, k in pairs]
    sizes = [_binary(w) if k is None else k for w, k in zip(weights, known, strict=True)]
    if (unit := _unit(sizes)) is None:
        raise InputError("the weights have too many different denominators; give them as floats")
    if limit is not None and (None not in known or _is_exact_only(capacity)):
        return Weights(sizes, limit)
    near = float(_binary(capacity))
    most = math.floor((Fraction(near) + Fraction(math.ulp(near)) / 2) * unit)
    most -= most / unit > near  # a half may be rounded up
    return Weights(sizes, max(Fraction(most, unit), limit or Fraction(0)))


def shown(weights: Sequence[Any], load: Weights, pieces: Sequence[int]) -> Weights:
    """Return the weights for a report: floats as they print, and a capacity for all that fits."""
    sizes = [
        Fraction(printed("", weight)) if _is_inexact(weight) and size == _binary(weight) else size
        for weight, size in zip(weights, load.sizes, strict=True)
    ]
    if sizes == load.sizes:
        return load
    rows = zip(sizes, load.sizes, pieces, strict=True)
    most = load.capacity + sum((size - own) * count for size, own, count in rows if size > own)
    above = Context(DIGITS + 2, ROUND_CEILING).divide(most.numerator, most.denominator)
    return Weights(sizes, Fraction(above))


def as_whole(weights: Sequence[Any], capacity: Any, load: Weights, bits: int) -> WholeWeights:
    """Convert the weights to integers that add up to less than `2**bits`."""
    sizes, limit = rounded(weights, capacity, 2**bits)
    if not _fit(sizes, 2**bits):
        if sum(sizes) >= 2**bits:
            raise InputError(
                f"the weights add up to more than 2**{bits}; round them, or use a coarser unit"
            )
        steps = 10 ** (len(str((2**bits - 1) // math.ceil(sum(sizes)))) - 1)
        sizes = [Fraction(math.floor(size * steps), steps) for size in sizes]
    unit = math.lcm(*(size.denominator for size in sizes))
    whole = [int(size * unit) for size in sizes]
    room = min(sum(whole), math.floor((load.capacity + _surplus(sizes, load.sizes)) * unit))
    room -= room % (math.gcd(*(size for size in whole if size <= room)) or 1)
    sure = min(room, max(-1, math.floor((load.capacity - _surplus(load.sizes, sizes)) * unit)))
    digits = np.zeros((1, 1), np.int64) if sizes == load.sizes else _digits(load)
    return WholeWeights(whole, min(sum(whole), int(limit * unit)), room, sure, digits)


def _digits(load: Weights) -> np.ndarray:
    unit = math.lcm(*(size.denominator for size in load.sizes))
    whole = [int(each * unit) for each in (*load.sizes, min(load.capacity, sum(load.sizes)))]
    shifts = range(0, max(whole).bit_length() + 1, DIGIT_BITS)
    return np.array([[(each >> at) % 2**DIGIT_BITS for each in whole] for at in shifts], np.int64)


def _surplus(sizes: Exact, others: Exact) -> Fraction:
    """Return the most by which any set of items weighs more in `sizes` than in `others`."""
    return Fraction(sum(a - b for a, b in zip(sizes, others, strict=True) if a > b))


def rounded(weights: Sequence[Any], capacity: Any, most: int) -> Weights:
    """Round long weights down to 15 digits, and a long capacity up to 14."""
    known = [_known(weight) for weight in weights]
    sizes = [
        _floor(Fraction(printed("", w))) if k is None else k
        for w, k in zip(weights, known, strict=True)
    ]
    if not _fit(sizes, most):
        sizes = [_in_decimals(w, size) for w, size in zip(weights, sizes, strict=True)]
    limit = _known(capacity)
    if limit is None or (_may_be_sum(capacity, limit) and any(map(_is_changed, weights, sizes))):
        full = printed("", capacity)
        limit = Fraction(Context(DIGITS - 1, ROUND_CEILING).add(full, Decimal(_slack(full))))
    return Weights(sizes, limit)


def _intended(number: Any) -> Fraction | None:
    """Return `_known(number)`, but None if that moves a float of over 15 digits by many bits."""
    known = _known(number)
    if known is None or not _is_changed(number, known):
        return known
    full = printed("", number)
    is_far = abs(known - Fraction(full)) > _ULPS * math.ulp(float(full))
    return None if is_far and len(full.normalize().as_tuple().digits) > DIGITS else known


def _may_be_sum(number: Any, known: Fraction) -> bool:
    if isinstance(number, Fraction):
        return False
    full = printed("", number)
    return known == full and is_computed(full) and not is_noise(full)


def _is_exact_only(number: Any) -> bool:
    """Return whether a number is a fraction, or has more digits than a float."""
    if isinstance(number, Fraction):
        return True
    full = printed("", number)
    return full != printed("", float(full))


def _is_inexact(number: Any) -> bool:
    """Return whether a number can be a float that is not whole."""
    return bool(number != int(number)) and not _is_exact_only(number)


def _binary(number: Any) -> Fraction:
    return Fraction(float(printed("", number)))


def _unit(sizes: Iterable[Fraction]) -> int | None:
    """Return the least common denominator, or None if it is unreasonably large."""
    unit = 1
    for size in sizes:
        if (unit := math.lcm(unit, size.denominator)) > _MOST_UNITS:
            return None
    return unit


def _known(number: Any) -> Fraction | None:
    """Return the fraction that a number stands for, or None if its digits cannot tell."""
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
    """Return how far float arithmetic, and a cell of 15 digits, may have moved a number."""
    return 10.0 ** (number.adjusted() + 1 - DIGITS) / 2 + _ULPS * math.ulp(float(number))


def _floor(value: Fraction) -> Fraction:
    return Fraction(Context(DIGITS, ROUND_FLOOR).divide(value.numerator, value.denominator))


def _in_decimals(weight: Any, size: Fraction) -> Fraction:
    """Round a size down to decimals if it is a fraction that was only inferred."""
    return size if isinstance(weight, Fraction) or size == exact("", weight) else _floor(size)


def _is_changed(weight: Any, size: Fraction) -> bool:
    return not isinstance(weight, Fraction) and size != printed("", weight)


def _fit(sizes: Exact, most: int) -> bool:
    unit = 1
    for size in sizes:
        if (unit := math.lcm(unit, size.denominator)) * size >= most:
            return False
    return sum(sizes) * unit < most
