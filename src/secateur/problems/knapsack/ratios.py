"""Profit per weight, for integers whose products may pass 64 bits."""

import math

import numpy as np

_EXACT_IN_FLOATS = 2**52
_ROUNDING = 2.0**-50  # more than a few operations move a float, relative to its size
_LARGEST = 2.0**63 - 2.0**20


def falling(profits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Order items by falling profit per weight, exactly. Equals keep their order.

    No profit is negative. Items that weigh nothing come first.
    """
    ratios = np.divide(profits, weights, out=np.full(len(profits), np.inf), where=weights > 0)
    order = np.argsort(-ratios, kind="stable")
    if int(profits.max(initial=0)) * int(weights.max(initial=0)) < _EXACT_IN_FLOATS:
        return order
    ratios = ratios[order]
    is_close = (ratios[1:] >= ratios[:-1] * (1 - _ROUNDING)) & (ratios[:-1] < np.inf)
    doubtful = np.append(is_close, False) | np.append(False, is_close)
    items = np.sort(order[doubtful])
    keys = (profits[items].astype(object) << 128) // weights[items].astype(object)
    order[doubtful] = items[np.argsort(-keys, kind="stable")]
    return order


def worth(rooms: np.ndarray, profit: int, weight: int) -> np.ndarray:
    """Return `rooms * profit // weight`, or a little more where the product would overflow.

    A result beyond 64 bits becomes nearly the largest that they hold.
    """
    divisor = math.gcd(profit, weight)
    profit, weight = profit // divisor, weight // divisor
    if max(int(rooms.max(initial=0)), -int(rooms.min(initial=0))) * profit < 2**62:
        return np.asarray(rooms * profit // weight)
    near = rooms * (profit / weight)
    return np.array(np.floor(np.clip(near + abs(near) * _ROUNDING, -_LARGEST, _LARGEST)), np.int64)
