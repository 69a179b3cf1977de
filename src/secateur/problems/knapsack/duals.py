"""Prices for the limits of a load, from its linear relaxation.

All this is in floats. Any prices from zero up give a true bound, so errors only weaken it.
"""

import numpy as np

_PIVOTS = 50  # for each limit
_TINY = 1e-9
_FEW = 3  # pieces
_CORE = 20  # items, and one more for each limit
_STEPS = 2, 6  # the least and the most change in a core item's price, in the core's largest margin


def optimal(profits: np.ndarray, shares: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """Return the relaxation's duals, by the dual simplex method with bound flipping.

    `shares[limit, item]` is the part of the capacity that one piece takes up.
    """
    limits, items = shares.shape
    matrix = np.hstack([shares, np.eye(limits)])
    gains, most = np.append(profits, np.zeros(limits)), np.append(pieces, np.full(limits, np.inf))
    basis, is_full = items + np.arange(limits), gains > 0
    prices = np.zeros(limits)
    for _ in range(_PIVOTS * limits):
        inverse = np.linalg.pinv(matrix[:, basis])
        prices = gains[basis] @ inverse
        prices[basis[basis >= items] - items] = 0  # exactly, for a limit with slack
        amounts = inverse @ (1 - matrix[:, is_full] @ most[is_full])
        excess = np.maximum(-amounts, amounts - most[basis])
        row = int(excess.argmax())
        if excess[row] < _TINY:
            break
        relief = inverse[row] @ matrix * np.where(is_full, -1, 1) * np.sign(amounts[row])
        relief[basis] = 0
        helpful = np.flatnonzero(relief > _TINY)
        ratios = abs(gains - prices @ matrix)[helpful] / relief[helpful]
        helpful = helpful[ratios.argsort(kind="stable")]
        flips = int(np.searchsorted(np.cumsum(relief[helpful] * most[helpful]), excess[row]))
        if not len(helpful):
            break
        flips = min(flips, len(helpful) - 1)
        is_full[helpful[:flips]] ^= True
        is_full[basis[row]], is_full[helpful[flips]] = amounts[row] > 0, False
        basis[row] = helpful[flips]
    return np.maximum(prices, 0)


def along_edges(
    prices: np.ndarray, profits: np.ndarray, shares: np.ndarray, pieces: np.ndarray
) -> list[np.ndarray]:
    """Return the next vertices of the dual, at which one item of many pieces no longer breaks even.

    They show at once how far its count can move. Steps at random would not: those also give a
    margin to the other items that break even, and so to each of their pieces.
    """
    margins, binding = profits - prices @ shares, np.flatnonzero(prices > 0)
    usable = np.flatnonzero(pieces > 0)
    even = usable[abs(margins[usable]).argsort(kind="stable")[: len(binding)]]
    others = np.setdiff1d(usable, even)
    edges = np.zeros((len(even), len(prices)))
    edges[:, binding] = np.linalg.pinv(shares[np.ix_(binding, even)])
    vertices = []
    for edge in (sign * edge for edge in edges[pieces[even] > _FEW] for sign in (1, -1)):
        slacks = np.append(margins[others], prices)
        rates = np.append(edge @ shares[:, others], -edge)
        if (closing := slacks * rates > 0).any():
            vertices.append(prices + edge * (slacks[closing] / rates[closing]).min())
    return vertices


def around(prices: np.ndarray, profits: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    """Return `count` rows of prices on all sides of these.

    Deep in the tree, only the items nearest to breaking even are open, and the best prices are
    those at which some of them change sides. So the steps are scaled to these items.
    """
    margins = abs(profits - prices @ shares)
    core = margins.argsort(kind="stable")[: len(prices) + _CORE]
    spreads, axes = np.linalg.eigh(shares[:, core] @ shares[:, core].T / len(core))
    whitening = axes / np.sqrt(np.maximum(spreads, _TINY * spreads.max() or 1)) @ axes.T
    directions = _spread_out(count, len(prices))
    reach = max(margins[core].max(), 1e-3 * abs(profits[core]).mean())
    steps = reach * np.geomspace(*_STEPS, count)[:, None] * directions @ whitening
    return np.array(np.maximum(prices + steps, 0))


def _spread_out(count: int, dimensions: int) -> np.ndarray:
    """Return unit vectors, each far from those just before it."""
    pool = np.sin(np.arange(1.0, 32 * count * dimensions + 1) ** 2).reshape(-1, dimensions)
    pool /= np.linalg.norm(pool, axis=1, keepdims=True)
    chosen, nearness = [], np.zeros(len(pool))
    for _ in range(count):
        chosen.append(pool[nearness.argmin()])
        nearness = 0.95 * nearness + np.exp(4 * pool @ chosen[-1])
    return np.array(chosen)
