"""Short vectors of integers, for bounding many children in one instruction.

The same source becomes AVX2, AVX-512 or NEON on a CPU, two 16-bit lanes a register on a GPU of
compute capability 9.0, and one lane a register on other cards. It also runs as plain Python.

Lanes hold int16, int32 or int64. They support `+`, `-`, `*`, `&` and `|` with lanes of the same
type or with an integer, which stands for that value in every lane. `<`, `>`, `<=` and `>=` give a
uint64 with one bit per lane. A lane that overflows holds an unspecified value; its neighbours are
unaffected. Every `count` must be a constant from 1 to `MAX_WIDTH`: a literal, a global, or a
variable of an enclosing function.
"""

from __future__ import annotations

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


class Lanes:
    """The value of a vector in interpreted code."""

    __array_ufunc__ = None  # makes NumPy's scalars defer to the reflected operators

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def _like(self, other: Lanes | int) -> np.ndarray:
        if isinstance(other, Lanes):
            return other.values
        return np.full(len(self.values), other, np.int64).astype(self.values.dtype)

    def __add__(self, other: Lanes | int) -> Lanes:
        return Lanes(self.values + self._like(other))

    def __sub__(self, other: Lanes | int) -> Lanes:
        return Lanes(self.values - self._like(other))

    def __rsub__(self, other: int) -> Lanes:
        return Lanes(self._like(other) - self.values)

    def __mul__(self, other: Lanes | int) -> Lanes:
        return Lanes(self.values * self._like(other))

    def __and__(self, other: Lanes | int) -> Lanes:
        return Lanes(self.values & self._like(other))

    def __or__(self, other: Lanes | int) -> Lanes:
        return Lanes(self.values | self._like(other))

    __radd__, __rmul__, __rand__, __ror__ = __add__, __mul__, __and__, __or__

    def __lt__(self, other: Lanes | int) -> np.uint64:
        return _bits(self.values < self._like(other))

    def __gt__(self, other: Lanes | int) -> np.uint64:
        return _bits(self.values > self._like(other))

    def __le__(self, other: Lanes | int) -> np.uint64:
        return _bits(self.values <= self._like(other))

    def __ge__(self, other: Lanes | int) -> np.uint64:
        return _bits(self.values >= self._like(other))

    def __repr__(self) -> str:
        return f"Lanes({self.values.tolist()})"


class Width(int):
    """A number of lanes that each target replaces with its own choice."""

    needed: int
    bits: int


def width(needed: int, dtype: Any) -> int:
    """How many lanes to take at a time from `needed` values: an even number that suits the target.

    Call this outside the compiled function, and do arithmetic with the result only inside it,
    because the value is settled per target. The last load can reach up to `MAX_WIDTH` elements past
    the values needed, so pad the array.
    """
    result = Width(8)
    result.needed, result.bits = needed, 8 * np.dtype(dtype).itemsize
    return result


@primitive
def either(across: Function, in_turn: Function) -> Function:
    """The first function where an instruction spans many lanes, as on a CPU, or else the second.

    They must give the same results. Only the chosen one is compiled. Plain Python takes the first,
    and the simulator the second.
    """
    return across


@primitive
def load(array: np.ndarray, start: int, count: int) -> Lanes:
    """`array[start : start + count]` of a contiguous one-dimensional array.

    An even number of int16 lanes must start at an even element of the whole array.
    """
    return Lanes(_stretch(array, start, count).copy())


@primitive
def store(array: np.ndarray, start: int, lanes: Lanes) -> None:
    """Write the lanes to `array[start:]`, under the same conditions as `load`."""
    _stretch(array, start, len(lanes.values))[:] = lanes.values


@primitive
def tile(lanes: Lanes, count: int) -> Lanes:
    """The lanes over and over, `count` in all."""
    return Lanes(np.resize(lanes.values, count))


@primitive
def evens(lanes: Lanes) -> Lanes:
    """Lanes 0, 2, 4 and so on."""
    return Lanes(lanes.values[::2])


@primitive
def odds(lanes: Lanes) -> Lanes:
    """Lanes 1, 3, 5 and so on."""
    return Lanes(lanes.values[1::2])


@primitive
def reverse(lanes: Lanes) -> Lanes:
    """The lanes in the opposite order."""
    return Lanes(lanes.values[::-1])


@primitive
def maximum(lanes: Lanes, other: Lanes | int) -> Lanes:
    """The larger value in each lane."""
    return Lanes(np.maximum(lanes.values, lanes._like(other)))


@primitive
def minimum(lanes: Lanes, other: Lanes | int) -> Lanes:
    """The smaller value in each lane."""
    return Lanes(np.minimum(lanes.values, lanes._like(other)))


@primitive
def running_maximum(lanes: Lanes, stride: int) -> Lanes:
    """In each lane, the largest of it and those before it by a multiple of the constant stride."""
    values = lanes.values.copy()
    for first in range(stride):
        values[first::stride] = np.maximum.accumulate(values[first::stride])
    return Lanes(values)


@primitive
def keep(lanes: Lanes, bits: Any) -> Lanes:
    """Zero each lane whose bit is not set."""
    return Lanes(lanes.values * _flags(bits, len(lanes.values)))


@primitive
def where(test: Lanes, lanes: Lanes, other: Lanes) -> Lanes:
    """The value from `lanes` where that of `test` is not zero, and elsewhere that from `other`.

    All three must have the same type and count.
    """
    return Lanes(np.where(test.values, lanes.values, other.values))


@primitive
def least(lanes: Lanes, bits: Any) -> int:
    """The least of the lanes whose bits are set. Of none, the largest value that a lane holds."""
    chosen = lanes.values[_flags(bits, len(lanes.values))]
    return int(chosen.min(initial=np.iinfo(chosen.dtype).max))


@primitive
def total(lanes: Lanes) -> int:
    """The sum of the lanes, in 64 bits."""
    return int(lanes.values.sum(dtype=np.int64))


def _bits(flags: np.ndarray) -> np.uint64:
    return np.uint64(sum(1 << lane for lane in np.flatnonzero(flags).tolist()))


def _flags(bits: Any, count: int) -> np.ndarray:
    return np.array([int(bits) >> lane & 1 for lane in range(count)], bool)


def _stretch(array: np.ndarray, start: int, count: int) -> np.ndarray:
    if not 0 <= start <= len(array) - count:
        raise IndexError(f"{count} lanes from {start} do not fit an array of {len(array)}")
    stretch = array[start : start + count]
    if array.itemsize == 2 and count % 2 == 0 and stretch.ctypes.data % 4:
        raise IndexError("an even number of int16 lanes must start at an even element")
    return stretch
