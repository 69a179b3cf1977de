"""A QAP's two matrices, checked, with the tables that the bound and the swaps read."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from secateur import InputError
from secateur.problems.arguments import as_array
from secateur.problems.decimals import Scaled, TooFineError, fitted, scaled
from secateur.problems.qap import assignment
from secateur.toolkit import MAX_DECIMALS
from secateur.toolkit.kernels import Constant

MAX_SIZE = 256
MAX_COST = 2**60  # over the size; leaves room for the duals of an assignment
A, B = 0, 1  # the first index of a table that has a part for each matrix
_MOST_LANES = 32  # at a time; more would not fit the registers of a GPU
_MOST_SYMMETRIES = 62  # so that a set of them fits one entry of the state
_SYMMETRY_EFFORT = 20_000  # partial maps that `automorphisms` tries


class QapData(NamedTuple):
    """A QAP's data. `a` is indexed by facilities (the positions) and `b` by locations (the items).

    The tables have their last axis padded to whole blocks of lanes.
    """

    a: np.ndarray
    b: np.ndarray
    size: int
    """For loops that a GPU must not unroll into hundreds of registers."""
    ceiling: int
    """Above the size of every cost."""
    doubled: int
    """1 if the tables below have a matrix plus its transpose, and so give twice the cost, or 0."""
    diagonals: np.ndarray
    """[matrix, i]."""
    columns: np.ndarray
    """[matrix, j, i]: its entry `[i, j]`, but on the diagonal one that sorts last."""
    links: np.ndarray
    """[matrix, term, j, i]: two facilities cost the sum over terms of a product of these.

    The diagonals are 0.
    """
    terms: int
    """One for each direction, or one in all if a matrix is symmetric."""
    symmetries: np.ndarray
    """[matrix, symmetry, index]: permutations of its indices that change no cost."""
    symmetry_counts: np.ndarray

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        return "qap", (self.a, self.b)


def in_decimals(a: Any, b: Any) -> list[Scaled] | None:
    """Scale both matrices to integers, or return None if they need floats.

    Computed entries are rounded if that helps, but not if terms can cancel: what is little in an
    entry could then be much in a cost.
    """
    given = []
    for name, matrix in (("a", a), ("b", b)):
        with contextlib.suppress(TooFineError):
            given.append(scaled(name, matrix))
    tables = as_array(a), as_array(b)
    size = len(tables[0])
    if not tables[0].shape == tables[1].shape == (size, size):
        shapes = " and ".join("x".join(map(str, matrix.shape)) for matrix in tables)
        raise InputError(f"a and b must be square and of one size, not {shapes}")
    check_size(size)
    if len(given) < 2:
        return None
    can_cancel = any(each.whole.min() < 0 < each.whole.max() for each in given)
    both = given if can_cancel else fitted(_fits, *given)
    if _fits(*(each.whole for each in both)):
        return both if sum(each.decimals for each in both) <= MAX_DECIMALS else None
    if any(each.decimals for each in given) or any(map(_has_long_floats, tables)):
        return None
    raise InputError("the entries are too large: sums of products could pass 64 bits")


def build(a: np.ndarray, b: np.ndarray, originals: Sequence[np.ndarray] = ()) -> QapData:
    """Build the tables, in the narrowest safe integer type. Their shapes depend only on the size.

    If the matrices were rounded from `originals`, only the symmetries of those count.
    """
    size = len(a)
    given = np.array([a.astype(np.int64), b.astype(np.int64)])

    # Against a symmetric matrix only the symmetric part of the other counts, and bounds far better.
    both, symmetric = given.copy(), [np.array_equal(matrix, matrix.T) for matrix in given]
    if doubled := symmetric[A] != symmetric[B]:
        both[symmetric.index(False)] += given[symmetric.index(False)].T
    kind = _narrowest(given, both)
    both = both.astype(kind)

    found = [automorphisms(matrix) for matrix in originals or both]
    table = np.zeros((2, _MOST_SYMMETRIES, size), np.int16)
    for rows, permutations in zip(table, found, strict=True):
        rows[: len(permutations)] = np.reshape(permutations, (-1, size))

    turned = both.transpose(0, 2, 1)
    links = np.stack([turned, both], axis=1) * ~np.eye(size, dtype=bool)
    if any(symmetric):
        links[A] *= 2
    return QapData(
        a=given[A].astype(kind),
        b=given[B].astype(kind),
        size=size,
        ceiling=_largest_cost(a, b) + 1,
        doubled=int(doubled),
        diagonals=padded(both.diagonal(axis1=1, axis2=2)),
        columns=padded(np.where(np.eye(size, dtype=bool), np.iinfo(kind).max, turned)),
        links=padded(links),
        terms=1 if any(symmetric) else 2,
        symmetries=table,
        symmetry_counts=np.array([len(permutations) for permutations in found]),
    )


def check_size(size: int) -> None:
    if not 1 <= size <= MAX_SIZE:
        raise InputError(f"a QAP has 1 to {MAX_SIZE} facilities, not {size}")


def blocks_of(size: int) -> tuple[int, int]:
    """Return the number of SIMD blocks in a row, and the lanes in each."""
    blocks = -(-size // _MOST_LANES)
    return blocks, Constant(4 * -(-size // (4 * blocks)))


def _fits(a: np.ndarray, b: np.ndarray) -> bool:
    ends = (abs(int(end)) for matrix in (a, b) for end in (matrix.min(), matrix.max()))
    return max(_largest_cost(a, b), *ends) < MAX_COST // len(a)


def _has_long_floats(table: np.ndarray) -> bool:
    """Return whether a table has floats that are whole only because they are large."""
    floats = (each for each in table.flat if isinstance(each, float | np.floating))
    return any(np.spacing(np.abs(each)) >= 1 for each in floats)


def _largest_cost(a: np.ndarray, b: np.ndarray) -> int:
    of_one, of_other = (sorted(map(abs, matrix.ravel().tolist())) for matrix in (a, b))
    return int(sum(x * y for x, y in zip(of_one, of_other, strict=True)))


def padded(table: np.ndarray) -> np.ndarray:
    size = table.shape[-1]
    blocks, width = blocks_of(size)
    padded = np.zeros((*table.shape[:-1], blocks * width), table.dtype)
    padded[..., :size] = table
    return padded


def _narrowest(given: np.ndarray, both: np.ndarray) -> Any:
    """Choose an integer type for the entries, the sum of two, and assigning the bound's table.

    A cell of that table pairs off a row and a column of `a` with those of `b`. Floats are exact for
    as long as it matters here, and `MAX_COST` has made sure of 64 bits.
    """
    sizes = np.abs(both).astype(np.float64)
    rows, columns = np.sort(sizes), np.sort(sizes.transpose(0, 2, 1))
    cells = rows[A] @ rows[B].T + columns[A] @ columns[B].T
    needed = max(np.abs(given).max(), 2 * sizes.max(), assignment.HEADROOM * cells.max())
    return next((kind for kind in (np.int16, np.int32) if needed < np.iinfo(kind).max), np.int64)


def automorphisms(matrix: np.ndarray) -> list[list[int]]:
    """Find permutations `g`, besides the identity, with `matrix[g[i], g[j]] == matrix[i, j]`.

    A search can use any subset of these symmetries: it then only meets more copies. First come
    those that show where each index can go while all before it stay, as they say the most. Further
    ones fill what room is left.
    """
    size, effort = len(matrix), _SYMMETRY_EFFORT
    profiles = np.hstack([np.sort(matrix), np.sort(matrix.T), np.diag(matrix)[:, None]])
    kinds = np.unique(profiles, axis=0, return_inverse=True)[1].ravel()

    def images(start: list[int]) -> list[int]:
        index = len(start)
        fits = kinds == kinds[index]
        fits &= (matrix[:, start] == matrix[index, :index]).all(axis=1)
        fits &= (matrix[:index, index] == matrix[start].T).all(axis=1)
        fits[start] = False
        return np.flatnonzero(fits).tolist()

    def completions(start: list[int]) -> Iterator[list[int]]:
        nonlocal effort
        effort -= 1
        if len(start) == size:
            yield start
        elif effort > 0:
            for image in images(start):
                yield from completions([*start, image])

    identity = list(range(size))
    found: list[list[int]] = []
    waiting = [
        completions([*identity[:index], image])
        for index in range(size)
        for image in images(identity[:index])
        if image != index
    ]
    while waiting and len(found) < _MOST_SYMMETRIES:
        family = waiting.pop(0)
        if (member := next(family, None)) is not None:
            found.append(member)
            waiting.append(family)
    return found
