"""A price on the number of pieces (Martello and Toth, 1997).

Where profits follow weights, Dantzig's bound gains much from taking part of a piece. But a load has
either fewer pieces or more, and in each case a charge for every piece takes that gain away.
"""

import math
from typing import NamedTuple

import numpy as np

from secateur.problems.knapsack.kinds import Kinds

_ROUNDS = 40
_MOST_CHARGED = 2**61  # for all pieces together


class Charge(NamedTuple):
    """Adds `price * (pieces - count)` to the profit of a load with `count` pieces.

    A positive price is for the loads with at most `pieces`, and a negative one for those with at
    least so many. So none of them loses by it.
    """

    price: int = 0
    pieces: int = 0


class _Tangent(NamedTuple):
    price: int
    bound: float
    slope: float


def charges_for(kinds: Kinds) -> list[Charge]:
    """Return charges that between them are for every load, or none if they lower no bound."""
    pieces = math.floor(-_tangent(kinds, Charge()).slope)
    highest = _MOST_CHARGED // int(kinds.counts.sum())
    charges = [_cheapest(kinds, pieces, min(highest, int(kinds.profits.max())))]
    if np.clip(kinds.rooms(slice(None)) // kinds.weights, 0, kinds.counts).sum() > pieces:
        charges.append(_cheapest(kinds, pieces + 1, -highest))
    return charges if all(charge.price for charge in charges) else []


def _cheapest(kinds: Kinds, pieces: int, furthest: int) -> Charge:
    """Minimise the bound, which is convex in the price, by trying where two tangents cross."""
    low, high = (_tangent(kinds, Charge(price, pieces)) for price in sorted([0, furthest]))
    for _ in range(_ROUNDS):
        if high.price - low.price <= 1 or not low.slope < 0 < high.slope:
            break
        rise = high.bound - low.bound - high.slope * (high.price - low.price)
        price = low.price + round(rise / (low.slope - high.slope))
        middle = _tangent(kinds, Charge(max(low.price + 1, min(price, high.price - 1)), pieces))
        low, high = (middle, high) if middle.slope < 0 else (low, middle)
    return Charge(min(low, high, key=lambda tangent: tangent.bound).price, pieces)


def _tangent(kinds: Kinds, charge: Charge) -> _Tangent:
    """Estimate Dantzig's bound under a charge. Floats will do, as any price gives a true bound."""
    margins = np.maximum(kinds.profits - charge.price, 0)
    order = np.argsort(-margins / kinds.weights)[: np.count_nonzero(margins)]
    taken = np.clip(kinds.rooms(order) / kinds.weights[order], 0, kinds.counts[order])
    bound = (taken * margins[order]).sum() + charge.price * charge.pieces
    return _Tangent(charge.price, float(bound), charge.pieces - float(taken.sum()))
