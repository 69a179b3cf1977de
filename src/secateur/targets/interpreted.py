"""Gives functions that run as plain Python the integer arithmetic of compiled code."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from secateur.targets.primitives import read_only


class _Widening(np.ndarray):
    """An array whose small integers come out as int64, as when compiled. NumPy's would overflow."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return np.int64(found) if isinstance(found, np.integer) else found

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(_Widening)


def widened(value: Any) -> Any:
    """Return an array or a number in a form that computes as it does when compiled."""
    is_signed = isinstance(value, np.ndarray | np.integer) and value.dtype.kind == "i"
    if not is_signed or value.dtype.itemsize == 8:
        return value
    return value.view(_Widening) if isinstance(value, np.ndarray) else np.int64(value)


def data_of(data: Any) -> Any:
    """Return a problem's data as its functions see it: widened and read-only."""
    values = map(widened, data)
    return type(data)(*(read_only(v) if isinstance(v, np.ndarray) else v for v in values))


def junk(shape: Any, dtype: Any, seed: int = 0) -> np.ndarray:
    """Return an array of arbitrary values, like the uncleared memory that the engine hands out."""
    array: np.ndarray = widened(np.full(shape, 37 + seed % 64).astype(dtype))
    return array
