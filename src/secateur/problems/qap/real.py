"""A QAP whose digits are too many for 64 bits. Its cost is a float, from the given entries.

The bound is that of a copy in whole numbers, less the most that rounding can have moved a cost.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from secateur import Incremental, Node, bitset
from secateur.problems.qap import data, overall

_MOST_SHIFT = 400  # bits; the product of two such scales is still a float
_FAR = float(2 * data.MAX_COST)


class RealQapData(NamedTuple):
    """The fields of a `QapData`, for the copy in whole numbers, and then those of the original."""

    a: np.ndarray
    b: np.ndarray
    size: int
    ceiling: int
    doubled: int
    diagonals: np.ndarray
    columns: np.ndarray
    links: np.ndarray
    terms: int
    symmetries: np.ndarray
    symmetry_counts: np.ndarray
    real_a: np.ndarray
    real_b: np.ndarray
    unit: float
    """What a cost of 1 in the copy stands for: a power of two."""
    error: float
    """In these units, no cost of the copy is further than this from the original's."""
    floor: float
    """0 if no term is negative, so that a cost of 0 ends the search in spite of the error."""

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        return "qap", (self.real_a, self.real_b)


def build(a: np.ndarray, b: np.ndarray) -> RealQapData:
    """Build the data, with an integer copy that is as fine as 64 bits allow."""
    size = len(a)
    tops = [math.frexp(abs(each).max())[1] for each in (a, b)]
    largest = max(1, _largest_cost(np.ldexp(a, -tops[0]), np.ldexp(b, -tops[1])))
    bits = int(math.log2(data.MAX_COST / size / largest) - 1) // 2
    shifts = [min(bits - top, _MOST_SHIFT) for top in tops]
    fine_a, fine_b = np.ldexp(a, shifts[0]), np.ldexp(b, shifts[1])
    whole_a, whole_b = np.rint(fine_a), np.rint(fine_b)
    error = _largest_cost(fine_a - whole_a, fine_b) + _largest_cost(whole_a, fine_b - whole_b)
    error += 1 + (size**2 + 8) * 2.0**-52 * (_largest_cost(fine_a, fine_b) + error)  # of float sums
    copy = data.build(whole_a.astype(np.int64), whole_b.astype(np.int64), originals=(a, b))
    is_signed = min(a.min(), b.min()) < 0 < max(a.max(), b.max())
    return RealQapData(*copy, a, b, 2.0 ** -sum(shifts), error, -math.inf if is_signed else 0.0)


def cost(qap: RealQapData, places: np.ndarray) -> float:
    """Return the sum of `a[i, j] * b[places[i], places[j]]`."""
    total = 0.0
    for i in range(qap.size):
        flows, distances = qap.real_a[i], qap.real_b[places[i]]
        for j in range(qap.size):
            total += flows[j] * distances[np.uint64(places[j])]
    return total


def overall_bound(qap: Any) -> float:
    """Return a number that no cost is below."""
    return float(max((overall.bound(qap) - qap.error) * qap.unit, qap.floor))


def incremental(in_copy: Incremental) -> Incremental:
    """Turn a search of the copy into one of the original."""
    branch_in_copy, bounds_in_copy = in_copy.branch, in_copy.bounds
    assert branch_in_copy is not None

    def branch(qap: RealQapData, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        reach = node.limit / qap.unit + qap.error if node.limit > qap.floor else -_FAR
        limit = math.ceil(max(-_FAR, min(reach, _FAR)))
        whole = Node(
            node.depth, limit, node.free, node.children, node.exhaustive, node.dial, node.splits
        )
        return branch_in_copy(qap, state, whole, scratch)

    def bounds(
        qap: Any, state: np.ndarray, node: Node, line: int, out: np.ndarray, scratch: np.ndarray
    ) -> None:
        """Bound the children by the copy, less its error; at the last position, by the cost."""
        bounds_in_copy(qap, state, node, line, out, scratch)
        child = bitset.first(node.children)
        while child >= 0:
            if node.depth + 1 < qap.size:
                out[child] = max((out[child] - qap.error) * qap.unit, qap.floor)
            else:
                out[child] = _completed(qap, state, bitset.first(node.free))
            child = bitset.after(node.children, child)

    return dataclasses.replace(in_copy, branch=branch, bounds=bounds)


def delta(qap: RealQapData, places: np.ndarray, swap: tuple[int, int]) -> float:
    """Return a swap's change in cost, from the rows and the columns of its two facilities."""
    a, b, i, j = qap.real_a, qap.real_b, swap[0], swap[1]
    p, q = places[i], places[j]
    change = (a[i, i] - a[j, j]) * (b[q, q] - b[p, p]) + (a[i, j] - a[j, i]) * (b[q, p] - b[p, q])
    for k in range(qap.size):
        if k != i and k != j:
            r = places[k]
            change += (a[i, k] - a[j, k]) * (b[q, r] - b[p, r])
            change += (a[k, i] - a[k, j]) * (b[r, q] - b[r, p])
    return float(change)


def _completed(qap: RealQapData, state: np.ndarray, last: int) -> float:
    total = 0.0
    for i in range(qap.size):
        here = state[i] if state[i] >= 0 else last
        for j in range(qap.size):
            total += qap.real_a[i, j] * qap.real_b[here, state[j] if state[j] >= 0 else last]
    return total


def _largest_cost(a: np.ndarray, b: np.ndarray) -> float:
    return math.fsum(np.sort(abs(a), axis=None) * np.sort(abs(b), axis=None))
