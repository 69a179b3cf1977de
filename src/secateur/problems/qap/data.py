"""An instance's two matrices, checked, with the tables that the bound reads."""

from typing import Any, NamedTuple

import numpy as np

from secateur.errors import InputError
from secateur.model.checks import integer_table
from secateur.problems.qap import symmetry

MAX_SIZE = 256
MAX_COST = 2**60  # over the size; leaves room for the duals of an assignment


class Plant(NamedTuple):
    """`a` is indexed by facilities, which are the positions, and `b` by locations, the items."""

    a: np.ndarray
    b: np.ndarray
    ceiling: int
    """Above the size of every cost."""
    a_rising: np.ndarray
    """[i]: the other facilities by rising `a[i]`."""
    b_falling: np.ndarray
    """[k]: the other locations by falling `b[k]`."""
    symmetries: np.ndarray
    """[matrix, symmetry, index]: permutations that leave `a`, or `b`, unchanged."""
    symmetry_counts: np.ndarray


def build(first: Any, second: Any) -> Plant:
    """The tables. They have the same shapes for all instances of one size."""
    a, b = integer_table("a", first), integer_table("b", second)
    size = len(a)
    if not a.shape == b.shape == (size, size):
        shapes = " and ".join("x".join(map(str, matrix.shape)) for matrix in (a, b))
        raise InputError(f"a and b must be square and of one size, not {shapes}")
    check_size(size)
    of_one, of_other = (sorted(map(abs, matrix.ravel().tolist())) for matrix in (a, b))
    largest = sum(x * y for x, y in zip(of_one, of_other, strict=True))
    if max(largest, of_one[-1], of_other[-1]) >= MAX_COST // size:
        raise InputError("the entries are too large: sums of their products could pass 64 bits")
    a, b = a.astype(np.int64), b.astype(np.int64)

    found = [symmetry.automorphisms(matrix) for matrix in (a, b)]
    table = np.zeros((2, symmetry.MOST, size), np.int16)
    for rows, permutations in zip(table, found, strict=True):
        rows[: len(permutations)] = np.reshape(permutations, (-1, size))
    counts = np.array([len(permutations) for permutations in found])
    return Plant(a, b, largest + 1, _others(a), _others(-b), table, counts)


def check_size(size: int) -> None:
    """Refuse an instance that is empty or beyond the limit."""
    if not 1 <= size <= MAX_SIZE:
        raise InputError(f"a QAP has 1 to {MAX_SIZE} facilities, not {size}")


def _others(matrix: np.ndarray) -> np.ndarray:
    """Each row's columns by rising entry, with the diagonal last."""
    is_diagonal = np.eye(len(matrix), dtype=bool)
    return np.lexsort((matrix, is_diagonal), axis=1).astype(np.int16)
