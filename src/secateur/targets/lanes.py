"""Short SIMD vectors of integers, for bounding many children in one instruction.

The same source becomes AVX2, AVX-512 or NEON on a CPU, two 16-bit lanes a register on AMD's GPUs
and from compute capability 9.0, and one a register on other cards. It also runs as plain Python.

Lanes hold int16, int32 or int64. They support ``+``, ``-``, ``*``, ``&`` and ``|`` with lanes of
the same type or with an integer, which stands for that value in every lane. ``<``, ``>``, ``<=``
and ``>=`` give a uint64 with one bit per lane. A lane that overflows holds an unspecified value;
its neighbours are unaffected. Every `count` must be a constant from 1 to `MAX_WIDTH`: a literal, a
global, or a variable of an enclosing function.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.targets.primitives import Function, primitive

__all__ = [
    "MAX_WIDTH",
    "either",
    "evens",
    "keep",
    "least",
    "load",
    "maximum",
    "minimum",
    "odds",
    "reverse",
    "running_maximum",
    "store",
    "tile",
    "total",
    "where",
    "width",
]

MAX_WIDTH = 64


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[[Lanes, Lanes | int], Lanes]:
    return lambda lanes, other: Lanes(operation(lanes.values, lanes._like(other)))


def _comparison(operation: Callable[[Any, Any], Any]) -> Callable[[Lanes, Lanes | int], np.uint64]:
    return lambda lanes, other: _bits(operation(lanes.values, lanes._like(other)))


class Lanes:
    """The value of a vector in interpreted code."""

    __array_ufunc__ = None  # makes NumPy's scalars defer to the reflected operators

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def _like(self, other: Lanes | int) -> np.ndarray:
        if isinstance(other, Lanes):
            return other.values
        return np.full(len(self.values), other, np.int64).astype(self.values.dtype)

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __and__ = __rand__ = _arithmetic(operator.and_)
    __or__ = __ror__ = _arithmetic(operator.or_)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(lambda own, other: other - own)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __repr__(self) -> str:
        return f"Lanes({self.values.tolist()})"


class Width(int):
    """A number of lanes that each target replaces with its own choice."""

    needed: int
    bits: int


def width(needed: int, dtype: Any) -> int:
    """Return an even number of lanes that suits the target, for a loop over `needed` values.

    Call this outside the compiled function, and do arithmetic with the result only inside it,
    because the value is settled per target. The last load can reach up to `MAX_WIDTH` elements past
    the values needed, so pad the array.
    """
    result = Width(8)
    result.needed, result.bits = needed, 8 * np.dtype(dtype).itemsize
    return result


@primitive
def either(across: Function, in_turn: Function) -> Function:
    """Choose `across` where an instruction spans many lanes, as on a CPU, or else `in_turn`.

    They must give the same results. Only the chosen one is compiled. Plain Python takes the first,
    and the simulator the second.
    """
    return across


@primitive
def load(array: np.ndarray, start: int, count: int) -> Lanes:
    """Load ``array[start : start + count]`` from a contiguous one-dimensional array.

    An even number of int16 lanes must start at an even element of the whole array.
    """
    return Lanes(_span(array, start, count).copy())


@primitive
def store(array: np.ndarray, start: int, lanes: Lanes) -> None:
    """Write the lanes to ``array[start:]``, under the same conditions as `load`."""
    _span(array, start, len(lanes.values))[:] = lanes.values


@primitive
def tile(lanes: Lanes, count: int) -> Lanes:
    """Repeat the lanes until there are `count` in all."""
    return Lanes(np.resize(lanes.values, count))


@primitive
def evens(lanes: Lanes) -> Lanes:
    """Return lanes 0, 2, 4 and so on."""
    return Lanes(lanes.values[::2])


@primitive
def odds(lanes: Lanes) -> Lanes:
    """Return lanes 1, 3, 5 and so on."""
    return Lanes(lanes.values[1::2])


@primitive
def reverse(lanes: Lanes) -> Lanes:
    """Return the lanes in the opposite order."""
    return Lanes(lanes.values[::-1])


@primitive
def maximum(lanes: Lanes, other: Lanes | int) -> Lanes:
    """Return the larger value in each lane."""
    return Lanes(np.maximum(lanes.values, lanes._like(other)))


@primitive
def minimum(lanes: Lanes, other: Lanes | int) -> Lanes:
    """Return the smaller value in each lane."""
    return Lanes(np.minimum(lanes.values, lanes._like(other)))


@primitive
def running_maximum(lanes: Lanes, stride: int) -> Lanes:
    """Return the prefix maxima over lanes that are `stride` apart, which must be a constant."""
    values = lanes.values.copy()
    for first in range(stride):
        values[first::stride] = np.maximum.accumulate(values[first::stride])
    return Lanes(values)


@primitive
def keep(lanes: Lanes, bits: Any) -> Lanes:
    """Zero each lane whose bit is not set in `bits`."""
    return Lanes(lanes.values * _flags(bits, len(lanes.values)))


@primitive
def where(test: Lanes, lanes: Lanes, other: Lanes) -> Lanes:
    """Take each lane from `lanes` where that of `test` is not zero, and elsewhere from `other`.

    All three must have the same type and count.
    """
    return Lanes(np.where(test.values, lanes.values, other.values))


@primitive
def least(lanes: Lanes, bits: Any) -> int:
    """Return the least of the lanes whose bits are set, or if none is, the type's largest value."""
    chosen = lanes.values[_flags(bits, len(lanes.values))]
    return int(chosen.min(initial=np.iinfo(chosen.dtype).max))


@primitive
def total(lanes: Lanes) -> int:
    """Return the sum of the lanes, in 64 bits."""
    return int(lanes.values.sum(dtype=np.int64))


def _bits(flags: np.ndarray) -> np.uint64:
    return np.uint64(sum(1 << lane for lane in np.flatnonzero(flags).tolist()))


def _flags(bits: Any, count: int) -> np.ndarray:
    return np.array([int(bits) >> lane & 1 for lane in range(count)], bool)


def _span(array: np.ndarray, start: int, count: int) -> np.ndarray:
    if not 0 <= start <= len(array) - count:
        raise IndexError(f"{count} lanes from {start} do not fit an array of {len(array)}")
    span = array[start : start + count]
    if array.itemsize == 2 and count % 2 == 0 and span.ctypes.data % 4:
        raise IndexError("an even number of int16 lanes must start at an even element")
    return span
