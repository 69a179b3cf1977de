"""The copy of an instance in 32 bits that the bound reads, and the memory that it works in."""

import math
from typing import Any, NamedTuple

import numpy as np

from secateur.problems.qap.assignment import COSTS, HEADROOM
from secateur.problems.qap.data import A, B, QapData, blocks_of, padded
from secateur.toolkit.kernels import record

# Reduced costs, which the next assignment starts from, are up to four times a gradient's cells.
LARGEST_CELL = 2**31 // HEADROOM // 8
_SHIFTS = 10  # S and T add to a cell of a gradient at most so many times the product of the norms


class Tables(NamedTuple):
    """Both matrices, made symmetric, scaled and rounded."""

    coarse: np.ndarray
    """[matrix, i, j], padded to whole blocks of lanes, with zeros on the diagonals."""
    coarse_diagonals: np.ndarray
    norms: np.ndarray
    """For each matrix, more than the size of any eigenvalue that a node can have."""
    coarse_unit: float
    """What a cost of 1 in the copy stands for."""
    coarse_error: float
    """In these units, no sum of some of a cost's terms is further than this from the true one."""
    step: int
    """What the facilities that are still to be placed will add is a multiple of this."""
    strong_rows: int
    """Nodes of a smaller depth branch strongly."""


class Memory(NamedTuple):
    """A node's working arrays. A *rank* counts only the open facilities, or the open locations."""

    indices: np.ndarray
    """[matrix, rank]."""
    places: np.ndarray
    """The location of each rank of facility, in the last assignment."""
    vectors_a: np.ndarray
    vectors_b: np.ndarray
    """[number, rank]: eigenvectors."""
    lines: np.ndarray
    """[kind, matrix, rank or number], with the kinds below."""
    order: np.ndarray
    """[matrix, k]: the numbers of the eigenvalues, in the order in which they are paired off."""
    s: np.ndarray
    """[rank, rank]."""
    t: np.ndarray
    """[rank, location]."""
    linear: np.ndarray
    """[rank, location]: C."""
    gradient: np.ndarray
    """The rows of a linear assignment, whose costs are the gradient less constants."""
    row: np.ndarray
    rises: np.ndarray
    """[rank, location]: by how much the bound of that child lies above the node's."""


SUMS, SQUARES, VALUES, WEIGHTS, SPARE, OTHER_SPARE = range(6)


def layout(size: int) -> np.dtype[Any]:
    """Return the record that scratch holds: a `Memory`, and what `branching` keeps."""
    blocks, width = blocks_of(size)
    end = blocks * width
    square, table = ((size, size), np.float64), ((size, end), np.int32)
    return record(
        indices=((2, size), np.int32),
        places=(size, np.int32),
        vectors_a=square,
        vectors_b=square,
        lines=((OTHER_SPARE + 1, 2, size), np.float64),
        order=((2, size), np.int32),
        s=((size, size), np.int32),
        t=table,
        linear=table,
        gradient=((COSTS + size, end), np.int32),
        row=(end, np.int32),
        rises=table,
        trial=(size, np.int64),
        scores=(2 * size, np.float64),
        gaps=((size, size), np.float64),
        chosen=(size, np.float64),
    )


def applies_to(data: QapData) -> bool:
    """Whether a matrix is symmetric, so that only the symmetric part of the other counts."""
    return data.terms == 1


def prepare(data: QapData) -> Tables:
    """Make the finest copy whose gradients fit 32 bits. One of small integers is exact."""
    given = np.array([data.a, data.b], np.int64)
    twice = given + given.transpose(0, 2, 1)
    divisors = [max(1, int(np.gcd.reduce(matrix, axis=None))) for matrix in twice]
    whole = (twice // np.reshape(divisors, (2, 1, 1))).astype(np.float64)
    needed = [math.frexp(abs(matrix).max())[1] for matrix in whole]
    for bits in range(LARGEST_CELL.bit_length(), 0, -1):
        of_a = min(needed[A], max(bits // 2, bits - needed[B]))
        shifts = of_a - needed[A], bits - of_a - needed[B]
        fine = np.ldexp(whole, np.reshape(shifts, (2, 1, 1)))
        copy = np.rint(fine)
        links = copy * ~np.eye(data.size, dtype=bool)
        norms = np.array([_norm(matrix) for matrix in links])
        rows = np.sort(abs(copy))
        if 2 * (rows[A] @ rows[B].T).max() + _SHIFTS * norms.prod() <= LARGEST_CELL:
            break
    error = _largest_sum((fine - copy)[A], fine[B]) + _largest_sum(copy[A], (fine - copy)[B])
    return Tables(
        coarse=padded(links.astype(np.int32)),
        coarse_diagonals=padded(copy.diagonal(axis1=1, axis2=2).astype(np.int32)),
        norms=norms,
        coarse_unit=math.ldexp(divisors[A] * divisors[B] / 4, -sum(shifts)),
        coarse_error=error + 1,  # floats, here and in a change of units, err by far less
        step=_step(given, twice),
        strong_rows=strong_rows(data.size),
    )


def strong_rows(size: int) -> int:
    """Count the rows that are worth strong branching, which takes as long as 50 nodes.

    A whole GPU waits for such a node. So they must be few, and the tree large, but not hopeless.
    """
    return max(0, min(size - 22, 4)) if size <= 32 else 0


def _norm(matrix: np.ndarray) -> float:
    """Bound the eigenvalues of the centred matrix, and by interlacing those of its parts."""
    centred = matrix - matrix.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return 1.001 * float(abs(np.linalg.eigvalsh(centred)).max()) + 1


def _largest_sum(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.sort(abs(a), axis=None) @ np.sort(abs(b), axis=None))


def _step(given: np.ndarray, twice: np.ndarray) -> int:
    """Return a divisor of what each facility costs by itself, and each pair in both directions."""
    pairs = np.triu_indices(given.shape[1], 1)
    alone = math.prod(int(np.gcd.reduce(matrix.diagonal())) for matrix in given)
    together = math.prod(int(np.gcd.reduce(matrix[pairs])) for matrix in twice) // 2
    return max(1, abs(math.gcd(alone, together)))
