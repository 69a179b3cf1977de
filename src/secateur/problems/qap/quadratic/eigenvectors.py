"""The eigenvectors of a small symmetric matrix, in place: reflections, and then QL rotations.

No proof relies on this module, since `convexity` tests what it returns.
"""

import math

import numpy as np

_NEGLIGIBLE = 2.0**-46  # of the matrix's norm
_MOST_SWEEPS = 30  # for each eigenvalue; two are usual


def decompose(
    matrix: np.ndarray, size: int, norm: float, values: np.ndarray, spare: tuple[np.ndarray, ...]
) -> None:
    """Replace the first rows and columns by eigenvectors, in rows, and write their `values`."""
    beside, products = spare
    _make_tridiagonal(matrix, size, norm * _NEGLIGIBLE, values, beside, products)
    _multiply_reflections(matrix, size)
    _make_diagonal(matrix, size, norm * _NEGLIGIBLE, values, beside)


def _make_tridiagonal(
    matrix: np.ndarray,
    size: int,
    tiny: float,
    diagonal: np.ndarray,
    beside: np.ndarray,
    products: np.ndarray,
) -> None:
    """Leave to the right of each row's diagonal the v of its reflection, `I - v v'`."""
    for k in range(size):
        v, first, last = matrix[k], np.uint64(k + 1), np.uint64(size)
        squares = 0.0
        for j in range(first, last):
            squares += v[j] * v[j]
        diagonal[k], beside[k], scale = v[k], 0.0, 0.0
        if squares > tiny * tiny:
            beside[k] = -math.copysign(math.sqrt(squares), v[first])
            scale = 1 / math.sqrt(squares - beside[k] * v[first])
            v[first] -= beside[k]
        for j in range(first, last):
            v[j] *= scale

        half = 0.0
        for i in range(first, last):
            product = 0.0
            for j in range(first, last):
                product += matrix[i, j] * v[j]
            products[i] = product
            half += product * v[i] / 2
        for i in range(first, last):
            products[i] -= half * v[i]
        for i in range(first, last):
            own, product = v[i], products[i]
            for j in range(first, last):
                matrix[i, j] -= own * products[j] + product * v[j]


def _multiply_reflections(matrix: np.ndarray, size: int) -> None:
    """Build their product from the last one back, in the corner that those have vacated."""
    for k in range(size - 1, -1, -1):
        v, first, last = matrix[np.uint64(k)], np.uint64(k + 1), np.uint64(size)
        for i in range(first, last):
            product = 0.0
            for j in range(first, last):
                product += matrix[i, j] * v[j]
            for j in range(first, last):
                matrix[i, j] -= product * v[j]
        for j in range(first, last):
            v[j] = matrix[j, k] = 0.0
        v[k] = 1.0


def _make_diagonal(
    vectors: np.ndarray, size: int, tiny: float, diagonal: np.ndarray, beside: np.ndarray
) -> None:
    """Sweep with Wilkinson's shift. It is one loop, so that a warp's threads stay together."""
    top = 0
    for _ in range(_MOST_SWEEPS * size):
        while top < size and abs(beside[top]) <= tiny:
            top += 1
        if top == size:
            break
        bottom = top + 1
        while abs(beside[bottom]) > tiny:
            bottom += 1
        half = (diagonal[top + 1] - diagonal[top]) / 2
        square = beside[top] * beside[top]
        shift = diagonal[top] - square / (
            half + math.copysign(math.sqrt(half * half + square), half)
        )

        pivot, bulge = diagonal[bottom] - shift, beside[bottom - 1]
        link, lower = bulge, diagonal[bottom]
        for count in range(bottom - top):
            i, below = np.uint64(bottom - 1 - count), np.uint64(bottom - count)
            length = math.sqrt(pivot * pivot + bulge * bulge)
            cos, sin = (pivot / length, bulge / length) if length > 0 else (1.0, 0.0)
            beside[below] = length if count else 0.0
            upper = diagonal[i]
            turn = (upper - lower) * sin + 2 * cos * link
            diagonal[below], lower = lower + sin * turn, upper - sin * turn
            pivot = cos * turn - link
            above = beside[np.uint64(max(bottom - 2 - count, 0))]
            bulge, link = sin * above, cos * above
            for j in range(size):
                one, other = vectors[i, j], vectors[below, j]
                vectors[i, j], vectors[below, j] = cos * one - sin * other, sin * one + cos * other
        diagonal[top], beside[top] = lower, pivot
