"""A bound on the optimum for runs without a tree, in NumPy: the better of two classic ones."""

import math
from typing import Any

import numpy as np

from secateur.problems.qap.data import QapData

_ROUNDING = 1e-9  # of the product of the matrices' norms; LAPACK and the sums err by far less


def bound(data: QapData) -> int:
    """Return a number that no cost is below."""
    a, b = data.a.astype(np.int64), data.b.astype(np.int64)
    return max(_gilmore_lawler(a, b), _by_eigenvalues(a.astype(float), b.astype(float)))


def _gilmore_lawler(a: np.ndarray, b: np.ndarray) -> int:
    size = len(a)
    others = ~np.eye(size, dtype=bool)
    flows, distances = (np.sort(each[others].reshape(size, size - 1)) for each in (a, b))
    return int(_least_assignment(np.outer(a.diagonal(), b.diagonal()) + flows @ distances.T[::-1]))


def _by_eigenvalues(a: np.ndarray, b: np.ndarray) -> int:
    """Return the projected eigenvalue bound of Hadley, Rendl and Wolkowicz (1992).

    The cost is that of the diagonals, the symmetric parts and the skew parts. The last is bounded
    by singular values, with von Neumann's trace inequality.
    """
    size = len(a)
    basis = np.linalg.qr(np.ones((size, 1)), mode="complete")[0][:, 1:]
    flows, distances = ((each + each.T) / 2 - np.diag(each.diagonal()) for each in (a, b))
    rising, falling = (np.linalg.eigvalsh(basis.T @ each @ basis) for each in (flows, distances))
    linear = 2 / size * np.outer(flows.sum(axis=1), distances.sum(axis=1))
    least = _least_assignment(linear + np.outer(a.diagonal(), b.diagonal()))
    least += rising @ falling[::-1] - flows.sum() * distances.sum() / size**2
    skew_a, skew_b = (np.linalg.svd((each - each.T) / 2, compute_uv=False) for each in (a, b))
    least -= skew_a @ skew_b + _ROUNDING * np.linalg.norm(a) * np.linalg.norm(b)
    return math.ceil(float(least))


def _least_assignment(costs: np.ndarray) -> Any:
    """Find column duals by shortest augmenting paths, and return their value. Any would be safe."""
    size, far = len(costs), np.inf if costs.dtype == float else np.iinfo(np.int64).max
    duals, row_of = costs.min(axis=0), np.full(size, -1)
    for new in range(size):
        distances, came_from = costs[new] - duals, np.full(size, -1)
        is_settled = np.zeros(size, bool)
        while (row := row_of[column := np.where(is_settled, far, distances).argmin()]) >= 0:
            is_settled[column] = True
            reduced = costs[row] - duals
            onward = reduced - reduced[column] + distances[column]
            is_nearer = (onward < distances) & ~is_settled
            distances[is_nearer], came_from[is_nearer] = onward[is_nearer], column
        duals += np.minimum(distances - distances[column], 0)
        while came_from[column] >= 0:
            row_of[column], column = row_of[came_from[column]], came_from[column]
        row_of[column] = new
    return sum(duals.tolist()) + sum((costs - duals).min(axis=1).tolist())
