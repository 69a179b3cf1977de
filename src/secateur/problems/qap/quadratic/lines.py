"""The lines that a node can branch on: each facility's row, and then each location's column.

A child's *gap* is how far its bound lies below the limit, and is negative if it is ruled out. The
best line has few children with small gaps. One with uneven entries in its matrix gets a discount,
because the bound gains most from deciding that one.
"""

import math
from typing import NamedTuple

import numpy as np

from secateur import bitset
from secateur.problems.qap.data import A, B
from secateur.problems.qap.quadratic.tables import SQUARES, SUMS, Memory

_AT_THE_LIMIT = 0.7  # the square root of what a child with no gap weighs; a full gap adds 1


class Lines(NamedTuple):
    """What is known about a node's children."""

    gaps: np.ndarray
    """[facility, location]."""
    scores: np.ndarray
    """[line]: lower is better, and infinite is not to be had."""
    wanted: tuple[np.ndarray, np.ndarray]
    """For each matrix, the set of its open indices that are no symmetric copies."""


def cell_of(line: int, child: int, size: int) -> tuple[int, int]:
    """Return the facility and the location of a line's child."""
    return (line, child) if line < size else (child, line - size)


def score(lines: Lines, count: int, gap: float, memory: Memory) -> None:
    """Write the gaps and the scores, from the node's own gap and what its bound has left."""
    gaps, scores, wanted = lines
    size, inverse, indices = len(gaps), 1 / (gap + 1), memory.indices
    for line in range(2 * size):
        scores[line] = math.inf
    for rank in range(count):
        scores[indices[A, rank]] = scores[size + indices[B, rank]] = 0.0
    for rank in range(count):
        facility = indices[A, rank]
        for column in range(count):
            place = indices[B, column]
            own = gaps[facility, place] = gap - memory.rises[rank, place]
            root = own * inverse + _AT_THE_LIMIT if own >= 0 else 0.0
            scores[facility] += root * root if bitset.has(wanted[B], place) else 0.0
            scores[size + place] += root * root if bitset.has(wanted[A], facility) else 0.0

    for side in range(2):
        total = 0.0
        for rank in range(count):
            total += _spread(memory, side, rank, count)
        for rank in range(count):
            ratio = total / _spread(memory, side, rank, count)
            scores[side * size + indices[side, rank]] *= ratio * ratio


def take_best(lines: Lines) -> int:
    """Return the best line of those that have not been taken."""
    scores, best = lines.scores, 0
    for line in range(len(scores)):
        if scores[line] < scores[best]:
            best = line
    scores[best] = math.inf
    return best


def list_children(lines: Lines, line: int, children: np.ndarray) -> None:
    """Set `children` to those of the line that are wanted and not ruled out."""
    size = len(lines.gaps)
    bitset.assign(children, lines.wanted[B] if line < size else lines.wanted[A])
    for child in bitset.members(children):
        if lines.gaps[cell_of(line, child, size)] < 0:
            bitset.remove(children, child)


def _spread(memory: Memory, side: int, rank: int, count: int) -> float:
    total, squares = memory.lines[SUMS, side, rank], memory.lines[SQUARES, side, rank]
    return math.sqrt(max(0.0, squares - total * total / max(1, count - 1))) + 1e-3
