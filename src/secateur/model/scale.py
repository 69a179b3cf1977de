"""Costs as the engine sees them: 64-bit integer keys, of which less is always better.

Maximising negates. A float becomes its bit pattern, made to sort as the numbers do. So one engine,
with one kind of atomic operation, serves every sense and type, and compares exactly.

The functions here run on the host and, compiled, in kernels.
"""

import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from secateur.targets.primitives import as_integer, bits_of_float, float_of_bits, is_float

WORST = 2**63 - 1  # above every cost: no incumbent, no cutoff, or the bound of no work
UNBOUNDED = -WORST  # below every cost: the bound of work that nothing is known about

INFEASIBLE = WORST
"""What a cost returns for a solution that is not allowed, and a bound if no completion is."""

RELATIVE, ABSOLUTE = 1e-9, 1e-12  # how far rounding may have moved a float
DIGITS = 15  # that a float keeps of any decimal, and that spreadsheets compute with
_PARTS = round(1 / RELATIVE)


class Nearest(float):
    """The float nearest to a decimal that has more digits than a float keeps."""

    exact: Decimal


@dataclass(frozen=True)
class Scale:
    """The sense and the type of a problem's cost."""

    maximize: bool = False
    real: bool = False
    decimals: int = 0
    """The decimals of an integer cost. Only `shown`, `limit` and `reach` apply them."""
    is_rounded: bool = False
    """Whether an integer cost is made of rounded floats, so that it has their tolerance."""
    noise: float = ABSOLUTE
    """How far rounding may have moved a float cost that is near zero."""

    @functools.cache  # noqa: B019 (there are only a few scales)
    def functions(self) -> dict[str, Callable[..., Any]]:
        """Return the conversions for kernels: `key_of_cost`, `key_of_bound`, their inverse
        `value_of`, `key_after` a change of cost, and `first_tie` and `last_tie`, the ends of a
        key's tolerance.
        """
        sign = -1 if self.maximize else 1
        cost, bound, value, last_tie = _for_floats(self.noise) if self.real else _FOR_INTEGERS
        last_tie = _rounded_tie if self.is_rounded else last_tie

        def key_of_cost(number: Any) -> int:
            return WORST if number == INFEASIBLE else cost(sign * number)

        def key_of_bound(number: Any) -> int:
            return WORST if number == INFEASIBLE else bound(sign * number)

        def value_of(key: int) -> Any:
            return sign * value(key)

        def key_after(key: int, change: Any) -> int:
            return cost(value(key) + sign * change)

        def first_tie(key: int) -> int:
            return -last_tie(-key)

        functions = key_of_cost, key_of_bound, value_of, key_after, first_tie
        return {function.__name__: function for function in functions} | {"last_tie": last_tie}

    def last_tie(self, key: int) -> int:
        """Return the worst key that equals this one up to rounding."""
        return int(self.functions()["last_tie"](key))

    def key(self, cost: Any) -> int:
        return int(self.functions()["key_of_cost"](plain(cost)))

    def value(self, key: int) -> float | None:
        """Return the cost or bound that a key stands for, if any, in the problem's own units."""
        return self.functions()["value_of"](key) + 0 if UNBOUNDED < key < WORST else None

    def shown(self, key: int) -> float | None:
        """Return `value(key)` in the user's units, that is with `decimals` applied."""
        value = self.value(key)
        if value is None or not self.decimals:
            return value
        shown: float = value / 10**self.decimals
        if abs(value) >= 10**sys.float_info.dig:
            shown = Nearest(shown)
            shown.exact = Decimal(f"{value}e-{self.decimals}")
        return shown

    def limit(self, cutoff: float) -> int:
        """Return the key that exactly the costs strictly better than `cutoff` lie below."""
        signed = max(-1e308, min(-cutoff if self.maximize else cutoff, 1e308))
        key = _float_key(float(signed)) if self.real else math.ceil(self._in_units(signed))
        return WORST if signed == 1e308 else max(UNBOUNDED, min(key, WORST))

    def reach(self, target: float) -> int:
        """Return the largest key of a cost that is as good as `target`, up to rounding."""
        key = self.limit(target)
        is_exact = self.real or abs(target) == math.inf or self._in_units(target) % 1 == 0
        return min(WORST - 1, self.last_tie(key) if is_exact else key - 1)

    def _in_units(self, number: float) -> Fraction:
        """Convert to the cost's units. A float is taken for the decimal that it prints as."""
        return Fraction(repr(number) if self.decimals else number) * Fraction(10**self.decimals)

    def tolerance(self, value: float | None) -> float:
        """Return by how much a proved optimum may be off: 0 for exact integers."""
        return self.allowance(value or 0.0) if self.real or self.is_rounded else 0

    def allowance(self, number: float) -> float:
        """Return the most that rounding is assumed to have moved a cost."""
        return allowance(number, self.noise)


def allowance(number: float, noise: float = ABSOLUTE) -> float:
    """Return the most that rounding is assumed to have moved a float."""
    return max(RELATIVE * abs(number), noise)


def plain(number: Any) -> Any:
    """Convert a number to Python's own int or float."""
    value = number.item() if hasattr(number, "item") else number
    return INFEASIBLE if isinstance(value, float) and value == float(INFEASIBLE) else value


def _integer_bound(number: Any) -> int:
    if not is_float(number):
        return int(number)
    if not abs(number) < 9e18:
        return WORST if number > 0 else UNBOUNDED  # NaN bounds nothing
    return math.ceil(float(number) - allowance(float(number), ABSOLUTE))


def _same(key: int) -> int:
    return key


def _rounded_tie(key: int) -> int:
    return key if abs(key) == WORST else key + min(abs(key) // _PARTS, WORST - 1 - max(key, 0))


def _float_key(number: Any) -> int:
    if not abs(number) < math.inf:
        return UNBOUNDED if number < 0 else WORST
    bits = bits_of_float(abs(float(number)))
    return -bits if number < 0 else bits


def _float_value(key: int) -> float:
    magnitude = math.inf if abs(key) == WORST else float_of_bits(abs(key))
    return -magnitude if key < 0 else magnitude


def _for_floats(noise: float) -> tuple[Callable[..., Any], ...]:
    def bound(number: Any) -> int:
        """A fractional bound is weakened by its allowance. A whole one is not: it prunes ties."""
        real = float(number)
        if not abs(real) < math.inf:
            return WORST if real > 0 else UNBOUNDED
        return _float_key(real if np.floor(real) == real else real - allowance(real, noise))

    def last_tie(key: int) -> int:
        real = _float_value(key)
        return key if abs(key) == WORST else _float_key(real + allowance(real, noise))

    return _float_key, bound, _float_value, last_tie


_FOR_INTEGERS = as_integer, _integer_bound, _same, _same
