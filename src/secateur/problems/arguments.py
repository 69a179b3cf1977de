"""Checks and conversions of the lists and tables that users pass to the built-in problems."""

from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from secateur import InputError
from secateur.toolkit import plain_label


def is_list(given: Any) -> bool:
    """Return whether a value has a length, and gives its entries in an order its user chose."""
    is_other = isinstance(given, str | bytes | Set | Mapping) or getattr(given, "ndim", 1) == 0
    return hasattr(given, "__len__") and not is_other


def check_lists(**arguments: Any) -> None:
    """Raise an `InputError` unless each argument is a list or None."""
    for name, given in arguments.items():
        if isinstance(given, Mapping | Set):
            why = "has keys and values" if isinstance(given, Mapping) else "has no order"
            raise InputError(f"{name} must be a list, not a {type(given).__name__}, which {why}")
        if given is not None and not is_list(given):
            raise InputError(f"{name} must be a list, not {given!r:.40}")


def as_array(given: Any) -> np.ndarray:
    """Return a copy as an array: numeric if the input is, else of objects; empty if ragged."""
    if hasattr(given, "toarray"):  # a sparse matrix; whether its gaps are zeros is for its user
        raise InputError("a sparse matrix is not taken; make it dense with .toarray()")
    if (kind := getattr(getattr(given, "dtype", None), "kind", "O")) in "mM":
        raise InputError(f"an array of {given.dtype} is not taken here; give numbers, as minutes")
    if kind in "iuf":
        return np.array(given)
    kinds = set(getattr(given, "dtypes", ())) if hasattr(given, "columns") else set()
    if len(kinds) > 1 or any(map(_is_narrow, kinds)):  # a frame would merge them into float64
        return as_array([np.asarray(given[column]) for column in given.columns]).T
    if isinstance(given, list | tuple):  # NumPy would make 0.10000000149 of a float32 row's 0.1
        given = [list(row) if _is_narrow_row(row) else row for row in given]
    try:
        return np.array(given, dtype=object)
    except ValueError:
        return np.empty(0, object)


def _is_narrow_row(row: Any) -> bool:
    return isinstance(row, np.ndarray) and row.ndim == 1 and _is_narrow(row.dtype)


def _is_narrow(dtype: Any) -> bool:
    return bool(getattr(dtype, "kind", "") == "f" and getattr(dtype, "itemsize", 8) < 8)


def names(argument: str, given: Sequence[Any] | None, count: int) -> tuple[Any, ...]:
    """Return the `count` names that were given, or else the numbers from 1."""
    if given is None:
        return tuple(range(1, count + 1))
    if not is_list(given) or len(given) != count:
        raise InputError(f"{argument} must be a list of {count} names")
    return tuple(map(plain_label, given))
