"""The matrices S and T that make a node's cost convex.

Centring A, so that its rows and columns sum to 0, leaves the eigenvalues a[k] that matter, and
likewise b[k]. If S has the eigenvectors of A with values s[k], and T those of B with t[k], then f
is convex where `s[i] + t[j] <= a[i] b[j]` for all i and j. With a rising and b falling, that can be
met with equality for i = j, which makes the traces as large as they can be.

Computed eigenvectors are tested, not trusted. Let U be those of a matrix M of norm below N, and P
the centring. The test is that `U'U - P`, `(U' diag(a) U - P M P) / N` and the sums of U's rows have
a joint Frobenius norm below e = 2**-36. Then U is within 3e of an exactly orthogonal W, and
`W' diag(a) W` within 8eN of the centred matrix. S and T are *defined* by W. With N N' below 2**22,
as `tables` has made sure:

- the stored entries are within 1/2 + 2**-9 of theirs, since no s or t is above 3 N N';
- f's curvature is above -17e N N' > -2**-9, so between two points that are at most sqrt(2m) apart,
  for m open facilities, a tangent plane overshoots by less than m / 2**8.

These figures allow for rounding in the test itself, and in s and t, which adds less than e / 2.
"""

import math
from typing import Any

import numpy as np

from secateur.problems.qap.data import A, B
from secateur.problems.qap.quadratic.eigenvectors import decompose
from secateur.problems.qap.quadratic.tables import (
    OTHER_SPARE,
    SPARE,
    SQUARES,
    SUMS,
    VALUES,
    WEIGHTS,
    Memory,
)

ENTRY_ERROR = 0.51
OVERSHOOT = 2.0**-8  # for each open facility
_TOLERANCE = 2.0**-36


def convexify(data: Any, count: int, memory: Memory) -> float:
    """Write S and T, and return the sum of their traces, or minus infinity if the test fails."""
    for side in range(2):
        _find_spectrum(data, side, count, memory)
    lines, order = memory.lines, memory.order
    traces = t = 0.0
    for k in range(count - 1):
        i, j = order[A, k], order[B, k]
        a, b = lines[VALUES, A, i], lines[VALUES, B, j]
        if k > 0:  # any slope from the last a to this one would do
            slope = (a + lines[VALUES, A, order[A, k - 1]]) / 2
            t += slope * (b - lines[VALUES, B, order[B, k - 1]])
        lines[WEIGHTS, A, i], lines[WEIGHTS, B, j] = a * b - t, t
        traces += a * b
    for side in range(2):
        if not _compose(data, side, count, memory) <= _TOLERANCE * _TOLERANCE:
            traces = -math.inf
    return traces


def _find_spectrum(data: Any, side: int, count: int, memory: Memory) -> None:
    """Decompose a centred matrix and order its values. The constant vector is replaced by zeros."""
    vectors = memory.vectors_b if side == B else memory.vectors_a
    lines, indices, norm = memory.lines, memory.indices[side], data.norms[side]
    sums, values, total = lines[SUMS, side], lines[VALUES, side], 0.0
    for i in range(count):
        entries, own, squares = data.coarse[side, np.uint64(indices[i])], 0.0, 0.0
        for j in range(count):
            entry = vectors[i, j] = float(entries[np.uint64(indices[j])])
            own, squares = own + entry, squares + entry * entry
        sums[i], lines[SQUARES, side, i] = own, squares
        total += own

    # The constant vector gets a value beyond all others, so that it comes last.
    sign, share = -1.0 if side == B else 1.0, 1 / count
    for i in range(count):
        own = total * share - sums[i] + 2 * sign * norm
        for j in range(count):
            vectors[i, j] += (own - sums[j]) * share
    decompose(vectors, count, norm, values, (lines[SPARE, side], lines[OTHER_SPARE, side]))

    order = memory.order[side]
    for number in range(count):
        place = number
        while place > 0 and sign * values[order[place - 1]] > sign * values[number]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = number
    constant = order[count - 1]
    lines[WEIGHTS, side, constant] = 0.0
    for j in range(count):
        vectors[constant, j] = 0.0
    for number in range(count):
        values[number] = max(-norm, min(values[number], norm))


def _compose(data: Any, side: int, count: int, memory: Memory) -> float:
    """Write S or T, and return the square of the norm that the test is about."""
    vectors = memory.vectors_b if side == B else memory.vectors_a
    lines, indices = memory.lines, memory.indices[side]
    sums, values, weights = lines[SUMS, side], lines[VALUES, side], lines[WEIGHTS, side]
    share, inverse, total, defect = 1 / count, 1 / data.norms[side], 0.0, 0.0
    for k in range(count):
        own = 0.0
        for j in range(count):
            own += vectors[k, j]
        total, defect = total + sums[k], defect + own * own
    for i in range(count):
        one = np.uint64(indices[i])
        for j in range(i + 1):
            other = np.uint64(indices[j])
            skew, entry = share - (i == j), 0.0
            residue = (sums[i] + sums[j] - total * share) * share - data.coarse[side, one, other]
            for k in range(count):
                product = vectors[k, i] * vectors[k, j]
                skew, residue = skew + product, residue + product * values[k]
                entry += product * weights[k]
            residue *= inverse
            defect += 2 * (skew * skew + residue * residue)
            rounded = math.floor(entry + 0.5) if abs(entry) < 2.0**30 else 0
            if side == B:
                memory.t[i, other] = memory.t[j, one] = rounded
            else:
                memory.s[i, j] = memory.s[j, i] = rounded
    return defect
