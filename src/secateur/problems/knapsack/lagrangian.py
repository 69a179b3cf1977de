"""The tree of a load with several limits or pieces. Its bound is the least Lagrangian sum.

A state holds the sums, then whether an item was left that is just like the next, then the rooms.
"""

import zlib
from typing import Any

import numpy as np

from secateur import INFEASIBLE, Incremental, Node, bitset
from secateur.problems.knapsack.cargo import PRICINGS, Cargo

IS_CLOSED, _ROOMS = PRICINGS, PRICINGS + 1
_FEW = 8  # pieces, of which each count may as well be bounded
NOTHING = -(2**62)
"""The least sum of a choice that does not fit."""


def incremental(cargo: Cargo) -> Incremental:
    """Build the tree. Its name includes the ranks, which come from floats and so may vary."""
    return Incremental(
        state=(state_size(cargo), np.int64),
        root=root,
        extend=extend,
        branch=branch,
        bounds=bounds,
        tree=f"by-margin-{zlib.crc32(str(cargo.by_rank.tolist()).encode()):08x}",
    )


def state_size(cargo: Cargo) -> int:
    return _ROOMS + len(cargo.rooms)


def root(cargo: Cargo, state: np.ndarray) -> None:
    for pricing in range(PRICINGS):
        state[pricing] = cargo.sums[pricing]
    state[IS_CLOSED] = 0
    for limit in range(len(cargo.rooms)):
        state[_ROOMS + limit] = cargo.rooms[limit]


def extend(cargo: Cargo, state: np.ndarray, taken: int, item: int) -> None:
    left = cargo.pieces[item] - taken
    for pricing in range(PRICINGS):
        state[pricing] -= _loss(cargo.margins[item, pricing], taken, left)
    state[IS_CLOSED] = left > 0 and cargo.alike[item] > 0
    for limit in range(len(cargo.rooms)):
        state[_ROOMS + limit] -= taken * cargo.weights[item, limit]


def retract(cargo: Cargo, state: np.ndarray, taken: int, item: int) -> None:
    """Undo `extend`, but for `IS_CLOSED`."""
    for pricing in range(PRICINGS):
        state[pricing] += _loss(cargo.margins[item, pricing], taken, cargo.pieces[item] - taken)
    for limit in range(len(cargo.rooms)):
        state[_ROOMS + limit] += taken * cargo.weights[item, limit]


def branch(cargo: Cargo, state: np.ndarray, node: Node) -> int:
    """Branch on the item of the next rank. Of items that are alike, the first are taken first."""
    item = int(cargo.by_rank[node.depth])
    if state[IS_CLOSED] and not node.exhaustive:
        bitset.clear(node.children)
        bitset.add(node.children, 0)
    elif cargo.pieces[item] > _FEW:
        _narrow(cargo, state, node, item)
    return item


def _narrow(cargo: Cargo, state: np.ndarray, node: Node, item: int) -> None:
    """Keep the counts that may beat the limit: a run around the favourite, and all pieces."""
    most = cargo.pieces[item] - 1
    best = favourite(cargo, state, item, most, 0, node.exhaustive)
    bitset.clear(node.children)
    bitset.add(node.children, most + 1)
    for stride in range(-1, 2, 2):
        taken = best
        while 0 <= taken <= most:
            least = least_sum(cargo, state, item, taken, node.exhaustive)
            if least == NOTHING or as_profit(cargo, least) <= node.limit:
                break
            bitset.add(node.children, taken)
            taken += stride


def bounds(cargo: Cargo, state: np.ndarray, node: Node, item: int, out: np.ndarray) -> None:
    taken = bitset.first(node.children)
    while taken >= 0:
        least = least_sum(cargo, state, item, taken, node.exhaustive)
        out[taken] = INFEASIBLE if least == NOTHING else as_profit(cargo, least)
        taken = bitset.after(node.children, taken)


def least_sum(cargo: Cargo, state: np.ndarray, item: int, taken: int, is_exhaustive: bool) -> int:
    """Return the least sum after taking so many pieces of an item, or `NOTHING`."""
    left = cargo.pieces[item] - taken
    is_over = left < 0 or (taken > 0 and state[IS_CLOSED] != 0 and not is_exhaustive)
    for limit in range(len(cargo.rooms)):
        is_over |= taken * cargo.weights[item, limit] > state[_ROOMS + limit]
    if is_over:
        return NOTHING
    if left > 0 and not is_exhaustive:
        left += cargo.alike[item]
    least = -NOTHING
    for pricing in range(PRICINGS):
        least = min(least, state[pricing] - _loss(cargo.margins[item, pricing], taken, left))
    return least


def favourite(
    cargo: Cargo, state: np.ndarray, item: int, most: int, bonus: int, is_exhaustive: bool
) -> int:
    """Return the count up to `most` with the best sum, given a bonus for each piece.

    Short of all pieces, the least sum is concave in the count, as each sum is linear in it.
    """
    fewest = 0
    while fewest < most:
        middle = (fewest + most) // 2
        own = least_sum(cargo, state, item, middle, is_exhaustive)
        more = least_sum(cargo, state, item, middle + 1, is_exhaustive)
        if more != NOTHING and more + bonus >= own:
            fewest = middle + 1
        else:
            most = middle
    return fewest


def as_profit(cargo: Cargo, total: int) -> Any:
    """Convert a sum to the most profit that it allows."""
    return (total >> cargo.shift) * cargo.grade


def _loss(margin: int, taken: int, left: int) -> int:
    """Return what a sum loses: it had counted on every piece with a margin, and on no other."""
    return margin * (left if margin > 0 else -taken)
