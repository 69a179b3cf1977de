"""A price on the number of pieces (Martello and Toth, 1997).

Where profits follow weights, Dantzig's bound counts on part of a piece more than can ever fit, or
on fewer pieces than any better load must have. Charging for each piece takes that away.
"""

from typing import NamedTuple

import numpy as np

from secateur.problems.knapsack.kinds import Kinds

_ROUNDS = 40
_MOST_CHARGED = 2**61  # for all pieces together


class Charge(NamedTuple):
    """No load that matters is worth more than its profit plus `price * (pieces - its own)`."""

    price: int = 0
    pieces: int = 0


class _Tangent(NamedTuple):
    price: int
    bound: float
    slope: float


def charge_for(kinds: Kinds, best: int) -> Charge | None:
    """Return the charge that most lowers the bound of loads that beat `best`, if any does."""
    pieces, dearest = int(kinds.counts.sum()), np.argsort(-kinds.profits)
    most = _pieces_within(kinds.weights, kinds.counts, kinds.capacity)
    fewest = _pieces_within(kinds.profits[dearest], kinds.counts[dearest], best) + 1
    highest = _MOST_CHARGED // pieces
    for count, far in (most, min(highest, int(kinds.profits.max()))), (fewest, -highest):
        plain = _tangent(kinds, Charge(0, count))
        if plain.slope * far < 0:
            price = _cheapest(kinds, count, *sorted([plain, _tangent(kinds, Charge(far, count))]))
            return Charge(price, count) if price else None
    return None


def _pieces_within(sizes: np.ndarray, counts: np.ndarray, total: int) -> int:
    """Count the pieces, in this order, that add up to no more than `total`."""
    before = np.cumsum(sizes * counts) - sizes * counts
    return int(np.clip((total - before) // sizes, 0, counts).sum())


def _cheapest(kinds: Kinds, count: int, low: _Tangent, high: _Tangent) -> int:
    """Minimise the bound, which is convex in the price, by trying where two tangents cross."""
    for _ in range(_ROUNDS):
        if high.price - low.price <= 1 or not low.slope < 0 < high.slope:
            break
        rise = high.bound - low.bound - high.slope * (high.price - low.price)
        price = low.price + round(rise / (low.slope - high.slope))
        middle = _tangent(kinds, Charge(max(low.price + 1, min(price, high.price - 1)), count))
        low, high = (middle, high) if middle.slope < 0 else (low, middle)
    return min(low, high, key=lambda tangent: tangent.bound).price


def _tangent(kinds: Kinds, charge: Charge) -> _Tangent:
    """Estimate Dantzig's bound under a charge. Floats will do, as any price gives a true bound."""
    margins = np.maximum(kinds.profits - charge.price, 0)
    order = np.argsort(-margins / kinds.weights)[: np.count_nonzero(margins)]
    weights, counts = kinds.weights[order], kinds.counts[order]
    before = np.cumsum(weights * counts) - weights * counts
    taken = np.clip((kinds.capacity - before) / weights, 0, counts)
    bound = (taken * margins[order]).sum() + charge.price * charge.pieces
    return _Tangent(charge.price, float(bound), charge.pieces - float(taken.sum()))
