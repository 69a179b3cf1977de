"""Conversion of decimal numbers to integers. Only numbers that look computed can lose digits."""

import numbers
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from secateur import InputError
from secateur.problems.arguments import as_array
from secateur.toolkit import DIGITS, MAX_DECIMALS, counted

SHORT = 9  # decimals
_FLOAT_DIGITS = 17  # that Python prints at most
_TYPED_DIGITS = 12  # if no more are left of 15, the rest was noise
_LARGEST = Decimal(10) ** 40
_PARTS = 10**9  # `fitted` may move an entry by one part in so many


class TooFineError(InputError):
    """A number has more decimals than a cost can count in."""


class Scaled(NamedTuple):
    """A table of numbers, as integers in units of their last decimal."""

    whole: np.ndarray
    """NumPy's integers, or Python's of any size."""
    decimals: int
    computed: np.ndarray | None = None
    """Which entries look computed, if any does."""
    rounded_to: str = ""
    """How they were rounded, such as `15 digits`, if more than noise was dropped."""

    def advice(self, subject: str) -> str:
        """Return the advice to append to an error that says the numbers are too large."""
        advice = f"; {subject} are counted in units of 1e-{self.decimals}, so round them"
        return advice * (self.decimals > 0)

    def account(self, subject: str) -> list[str]:
        """Return the remark on rounding, if there is one, for the problem's name."""
        return [f"{subject} are rounded to {self.rounded_to}"] * bool(self.rounded_to)


def printed(name: str, number: Any) -> Decimal:
    """Return the decimal that a number prints as. A long fraction prints as its float does."""
    if isinstance(number, np.floating):
        number = float(str(number))
    if isinstance(number, numbers.Integral | np.bool_) and not isinstance(number, np.timedelta64):
        return Decimal(int(number))
    if isinstance(number, float | Fraction) and -1e40 < number < 1e40:
        if number % 1 == 0:
            return Decimal(int(number))
        if isinstance(number, Fraction) and 10**SHORT % number.denominator == 0:
            return Decimal(f"{number * 10**SHORT}e-{SHORT}")
        return Decimal(repr(float(number)))
    if not isinstance(number, Decimal) or not number.is_finite() or number.copy_abs() > _LARGEST:
        raise InputError(f"{name} is {number!r}, not a finite number of ordinary size")
    return number


def exact(name: str, number: Any) -> Decimal:
    """Return the decimal that a number stands for, which is usually the one it prints as.

    One that prints like a float, with over nine decimals, is rounded to the 15 digits that mean
    anything. So 0.1 + 0.2 is 0.3, also in a file that was written from it.
    """
    full = printed(name, number)
    if full != full.to_integral_value() and _decimals(full) > SHORT and _is_float(full):
        return Decimal(format(full, f".{DIGITS}g"))
    return full


def is_computed(number: Decimal) -> bool:
    """Return whether it prints like a float, with more decimals or digits than people type."""
    decimals = _decimals(number)
    is_long = decimals > SHORT or (decimals > 0 and decimals + number.adjusted() + 1 >= DIGITS)
    return is_long and _is_float(number)


def is_noise(kept: Decimal) -> bool:
    """Return whether `exact` dropped only floating-point noise to give `kept`."""
    return _decimals(kept) + kept.adjusted() < _TYPED_DIGITS


def loses_digits(number: Any, kept: Decimal) -> bool:
    """Return whether `exact` dropped more than noise to give `kept`."""
    if isinstance(number, Fraction):
        return kept != number
    return kept != printed("", number) and not is_noise(kept)


def scaled(name: str, values: Any, dimensions: int = 2) -> Scaled:
    """Scale a table or a list of numbers by the least power of ten that makes them all whole."""
    if np.any(getattr(values, "_mask", False)):
        raise InputError(f"{name} has masked entries; give each a value")
    table = as_array(values)
    if table.ndim != dimensions or table.size == 0:
        form = "a table whose rows all have the same length" if dimensions == 2 else "a list"
        raise InputError(f"{name} must be {form}")
    if table.dtype.kind in "iu":
        return Scaled(table, 0)
    if table.dtype.kind == "f" and (quick := if_short(widened(table))):
        return quick
    if all(type(entry) is int for entry in table.flat):
        return Scaled(table, 0)
    return _one_by_one(name, table)


def side_by_side(*tables: Scaled) -> Scaled:
    """Join tables that have as many rows into one, in the finest of their units."""
    decimals = max(table.decimals for table in tables)
    whole = [table.whole.astype(object) * 10 ** (decimals - table.decimals) for table in tables]
    marks = [np.zeros(t.whole.shape, bool) if t.computed is None else t.computed for t in tables]
    computed, rounded_to = np.hstack(marks), max(table.rounded_to for table in tables)
    return Scaled(np.hstack(whole), decimals, computed if computed.any() else None, rounded_to)


def as_floats(name: str, values: Any) -> np.ndarray:
    """Convert a table that `scaled` has checked to floats, with all the digits that they keep."""
    table = as_array(values)
    return np.array([float(printed(name, each)) for each in table.flat]).reshape(table.shape)


def if_short(table: np.ndarray) -> Scaled | None:
    """Scale a float64 table if all entries are finite and have few decimals; else return None."""
    if not (np.abs(table) < 10**DIGITS).all():
        return None
    for decimals in range(SHORT + 1):
        power = 10.0**decimals
        if all((np.rint(part * power) / power == part).all() for part in (table[-1:], table)):
            whole = np.rint(table * power)
            is_exact = (np.abs(whole) < 10**DIGITS).all()
            return Scaled(whole.astype(np.int64), decimals) if is_exact else None
    return None


def widened(table: np.ndarray) -> np.ndarray:
    """Convert to float64. Narrower floats become the short decimals they print as, if any."""
    wide = table.astype(np.float64, order="C")
    if table.dtype.itemsize >= 8:
        return wide
    flat = wide.reshape(-1)
    left = np.flatnonzero(np.isfinite(flat))
    for decimals in range(-int(np.log10(np.abs(flat[left]).max(initial=1))), SHORT + 1):
        near = np.round(values := flat[left], decimals)
        with np.errstate(over="ignore"):
            is_same = near.astype(table.dtype) == values
        flat[left[is_same]], left = near[is_same], left[~is_same]
    return wide


def without_noise(table: np.ndarray) -> np.ndarray:
    """Replace each finite float that `exact` would make a short decimal by that decimal."""
    sizes = np.clip(np.abs(table), 1e-10, 1e7)  # larger floats have no more than nine decimals
    leading = 10.0 ** np.floor(np.log10(sizes))
    power = np.rint(np.minimum(10.0 ** (_TYPED_DIGITS - 1) / leading, 10.0**SHORT))
    near = np.rint(np.copysign(sizes, table) * power) / power
    is_noisy = (sizes < 1e7) & (abs(near - table) <= leading * 10.0 ** (1 - DIGITS) / 2)
    return np.where(is_noisy & (near != 0), near, table)


def fitted(fits: Callable[..., bool], *tables: Scaled) -> list[Scaled]:
    """Round computed entries just enough to pass `fits`. If that fails, return them unchanged."""
    present, spent = list(tables), set()
    while not fits(*(table.whole for table in present)):
        open_ = [at for at in range(len(tables)) if at not in spent]
        if not open_:
            return list(tables)
        at = max(open_, key=lambda each: present[each].decimals)
        if coarser := _rounded(tables[at], present[at].decimals - 1):
            present[at] = coarser
        else:
            spent.add(at)
    return present


def _rounded(table: Scaled, decimals: int) -> Scaled | None:
    """Round a table to `decimals`, if only computed entries change and each by little."""
    if table.computed is None or decimals < 0:
        return None
    step = 10 ** (table.decimals - decimals)
    sizes = abs(table.whole)
    steps = (sizes + step // 2) // step
    if (abs(steps * step - sizes) * _PARTS > np.where(table.computed, sizes, 0)).any():
        return None
    whole = np.where(table.whole < 0, -steps, steps)
    return Scaled(whole, decimals, rounded_to=counted(decimals, "decimal"))


def _one_by_one(name: str, table: np.ndarray) -> Scaled:
    """Scale a table of any numbers entry by entry. Equal entries are converted only once."""
    places: dict[Any, tuple[int, tuple[int, ...]]] = {}
    kinds = np.empty(table.shape, np.intp)
    for at, entry in np.ndenumerate(table):
        key = (type(entry), entry) if isinstance(entry, numbers.Real) else repr(entry)
        kinds[at] = places.setdefault(key, (len(places), at))[0]
    firsts = [at for _, at in places.values()]
    entries = [exact(name + _index(at), table[at]) for at in firsts]
    finest, where = max(zip(entries, firsts, strict=True), key=lambda pair: _decimals(pair[0]))
    if (decimals := _decimals(finest)) > MAX_DECIMALS:
        raise TooFineError(f"{name}{_index(where)} is {finest}, with over {MAX_DECIMALS} decimals")
    ratios = (entry.as_integer_ratio() for entry in entries)
    whole = np.array([above * 10**decimals // below for above, below in ratios], object)
    computed = np.array([is_computed(printed(name, table[at])) for at in firsts])
    is_rounded = any(map(loses_digits, (table[at] for at in firsts), entries))
    marks = computed[kinds] if computed.any() else None
    return Scaled(whole[kinds], decimals, marks, f"{DIGITS} digits" * is_rounded)


def _is_float(number: Decimal) -> bool:
    """Whether it is a float as Python prints one, or with more digits, as `np.savetxt` does."""
    digits = len(number.as_tuple().digits)
    form = f".{digits - 1}e" if digits > _FLOAT_DIGITS else ""
    return Decimal(format(float(number), form)) == number


def _decimals(number: Decimal) -> int:
    _, digits, exponent = number.as_tuple()
    significant = "".join(map(str, digits)).rstrip("0")
    return max(0, len(significant) - len(digits) - int(exponent)) if significant else 0


def _index(at: tuple[int, ...]) -> str:
    return "".join(f"[{each}]" for each in at)
