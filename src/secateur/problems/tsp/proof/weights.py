"""Between the integer weights that all bounds add up, and the distances that the engine sees."""

import math
from typing import Any

import numpy as np

from secateur import Node, bitset
from secateur.problems.tsp.cities import MAX_SUM
from secateur.toolkit import RELATIVE


def threshold(tables: Any, node: Node) -> int:
    """Return the least weight that is pruned. A float proof spends half its tolerance on ties."""
    limit, spared = node.limit, 0.0 if node.exhaustive else RELATIVE / 2
    if limit * 1.0 * tables.scale >= 2.0 * MAX_SUM:
        return int(tables.ceiling)
    if limit * 1.0 * tables.scale <= -2.0 * MAX_SUM:
        return -2 * MAX_SUM
    if tables.is_real:
        scaled = math.ceil((limit - abs(limit) * spared) * tables.scale)
    else:
        scaled = (int(limit) - 1) * int(tables.scale) + 1
    return min(scaled, int(tables.ceiling))


def write_bound(tables: Any, out: np.ndarray, child: int, weight: int) -> None:
    """Write a weight to `out[child]` as a bound in the units of the distances."""
    if tables.is_real:
        out[child] = weight / tables.scale
    else:
        out[child] = -(-weight >> bitset.trailing_zeros(np.uint64(tables.scale)))
