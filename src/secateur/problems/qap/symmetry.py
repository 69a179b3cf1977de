"""Symmetries of a matrix. A search can use any subset of them: it then only meets more copies."""

from collections.abc import Iterator

import numpy as np

MOST = 62  # so that a set of them fits one entry of the state
_EFFORT = 20_000  # partial maps to try


def automorphisms(matrix: np.ndarray) -> list[list[int]]:
    """Permutations `g`, besides the identity, with `matrix[g[i], g[j]] == matrix[i, j]`.

    First come those that show where each index can go while all before it stay, as they say the
    most. Further ones fill what room is left.
    """
    size, effort = len(matrix), _EFFORT
    marks = np.hstack([np.sort(matrix), np.sort(matrix.T), np.diag(matrix)[:, None]])
    kinds = np.unique(marks, axis=0, return_inverse=True)[1].ravel()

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
    while waiting and len(found) < MOST:
        family = waiting.pop(0)
        if (member := next(family, None)) is not None:
            found.append(member)
            waiting.append(family)
    return found
