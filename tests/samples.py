"""The problems of the half-done searches in checkpoints/. Neither may ever change."""

import numpy as np

import secateur as sc

_RING = np.minimum(apart := abs(np.arange(6)[:, None] - np.arange(6)), 6 - apart)
_ROADS = (np.arange(49).reshape(7, 7) ** 2 * 7 + 3) % 23

PROBLEMS = {
    "qap": sc.qap(_RING, _ROADS[:6, :6] % 9),
    "tsp": sc.tsp(_ROADS + _ROADS.T),
    "knapsack": sc.knapsack([1e-20, 5.5, 7.25, 3.5, 6.0, 4.75], [1, 5, 7, 3, 6, 4], 14),
    "queens": sc.queens(8),
}
