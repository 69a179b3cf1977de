"""Sums, means and extremes of arrays as NumPy has them, in a form that any target compiles.

Numba adds floats in another order, and its extremes need functions that only a CPU has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from secateur.targets.compiler.intrinsics import Intrinsics

_BLOCK = 128  # numbers that NumPy adds without halving them
_local_floats = Intrinsics().table()["local_floats"]


def replacement(function: Any, array: Any) -> Callable[[Any], Any] | None:
    """Return our version of a NumPy function or array method for this one argument, or None."""
    name = next((n for n in _OURS if function in (getattr(np, n), (types.Array, n))), "")
    if not (name and isinstance(array, types.Array)):
        return None
    if name in ("min", "max"):
        return _OURS[name] if isinstance(array.dtype, types.Integer | types.Float) else None
    is_one_run = array.ndim == 1 or array.layout == "C"
    return _OURS[name] if is_one_run and array.dtype == types.float64 else None


def _least(array: Any) -> Any:
    if array.size == 0:
        raise ValueError("an empty array has no minimum")
    least = array.flat[0]
    for number in array.flat:
        least = number if number < least or number != number else least
    return least


def _greatest(array: Any) -> Any:
    if array.size == 0:
        raise ValueError("an empty array has no maximum")
    greatest = array.flat[0]
    for number in array.flat:
        greatest = number if number > greatest or number != number else greatest
    return greatest


@register_jitable
def _sum(numbers: Any) -> Any:
    """Sum in NumPy's order, which halves a long run at a multiple of 8, but without recursion."""
    if len(numbers) <= _BLOCK:
        return 0.0 + _block_sum(numbers, 0, len(numbers))
    waiting, depth, start = _local_floats(32), 0, 0  # first halves, until their seconds are done
    while start < len(numbers):
        low, high, completed = 0, len(numbers), 0
        while high - low > _BLOCK:
            middle = low + (high - low) // 16 * 8
            if start < middle:
                high, completed = middle, 0
            else:
                low, completed = middle, completed + 1
        total = _block_sum(numbers, low, high)
        for _ in range(completed):
            depth -= 1
            total = waiting[depth] + total
        waiting[depth] = total
        depth, start = depth + 1, high
    return 0.0 + waiting[0]


@register_jitable
def _block_sum(numbers: Any, start: int, stop: int) -> Any:
    """Keep eight running sums, add them in pairs, and then add what is left over."""
    a = b = c = d = e = f = g = h = 0.0
    rest = stop - (stop - start) % 8
    for at in range(start, rest, 8):
        a, b, c, d = a + numbers[at], b + numbers[at + 1], c + numbers[at + 2], d + numbers[at + 3]
        e, f = e + numbers[at + 4], f + numbers[at + 5]
        g, h = g + numbers[at + 6], h + numbers[at + 7]
    total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for at in range(rest, stop):
        total += numbers[at]
    return total


_OURS: dict[str, Callable[[Any], Any]] = {
    "sum": lambda array: _sum(array.flat),
    "mean": lambda array: _sum(array.flat) / array.size,
    "min": _least,
    "max": _greatest,
}
