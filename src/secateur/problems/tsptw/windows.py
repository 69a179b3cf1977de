"""What the time windows imply: narrower windows, precedences and arcs that no tour can take.

The rules follow Desrochers, Desrosiers and Solomon (1992) and Ascheuer, Fischetti and Grötschel
(2001). They remove no feasible tour and change no timetable. They reckon with shortest paths,
since a detour may be quicker than the direct leg.
"""

from typing import NamedTuple

import numpy as np

_ROUNDS = 3  # later ones find next to nothing


class Network(NamedTuple):
    """The places, and behind them the depot once more as the end. The tour leaves at time 0."""

    travel: np.ndarray
    """[from, to]"""
    opens: np.ndarray
    closes: np.ndarray
    arcs: np.ndarray
    """[from, to]: whether a feasible tour may take this leg."""
    quickest: np.ndarray
    """[from, to]: the least travel time over such legs, or more than any window allows."""

    @property
    def may_precede(self) -> np.ndarray:
        """[one, other]: whether one place may come anywhere before the other, or is the other."""
        return np.asarray(self.opens[:, None] + self.quickest <= self.closes)


def horizon_of(travel: np.ndarray, windows: np.ndarray) -> int:
    """Return a time, counted from the departure, by which every feasible tour is back."""
    leaves, deadline = windows[0].tolist()
    slowest = int(windows[:, 0].max()) + sum(travel.max(axis=1).tolist())
    return int(min(deadline, slowest) - leaves)


def network_of(travel: np.ndarray, windows: np.ndarray) -> Network:
    """Build the network, and tighten it. If that shows that there is no tour, it has no arcs."""
    never, places = horizon_of(travel, windows) + 1, [*range(len(travel)), 0]
    travel = np.minimum(travel, never)[np.ix_(places, places)]
    opens, closes = np.clip(windows[places] - windows[0, 0], -1, never).T
    closes[0], closes[-1] = 0, never - 1
    arcs = ~np.eye(len(places), dtype=bool)
    arcs[:, 0] = arcs[-1] = False
    for _ in range(_ROUNDS):
        arcs = arcs & (opens[:, None] + travel <= closes)
        network = Network(travel, opens, closes, arcs, quickest_paths(travel, arcs, 2 * never + 1))
        arcs = _leaving_room(network)
        opens, closes = _narrowed(network._replace(arcs=arcs))
        if (opens > closes).any():
            return network._replace(arcs=np.zeros_like(arcs))
    return Network(travel, opens, closes, arcs, network.quickest)


def quickest_paths(travel: np.ndarray, arcs: np.ndarray, no_way: int) -> np.ndarray:
    """Find all shortest paths, by the method of Floyd and Warshall."""
    quickest = np.where(arcs, travel, no_way)
    np.fill_diagonal(quickest, 0)
    for via in range(len(travel)):
        np.minimum(quickest, quickest[:, via, None] + quickest[via], out=quickest)
    return quickest


def _leaving_room(network: Network) -> np.ndarray:
    """Return the arcs that let each other place be visited either before them or after them."""
    travel, opens, closes, arcs, quickest = network
    kept = np.zeros_like(arcs)
    for tail, row in enumerate(arcs):
        heads = np.flatnonzero(row)
        latest_start = np.minimum(closes[heads] - travel[tail, heads], closes[tail])
        earliest_end = np.maximum(opens[tail] + travel[tail, heads], opens[heads])
        fits_before = opens + quickest[:, tail] <= latest_start[:, None]
        fits_after = earliest_end[:, None] + quickest[heads] <= closes
        kept[tail, heads] = (fits_before | fits_after).all(axis=1)
    return kept


def _narrowed(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Narrow each window to what its neighbours allow, and the places that must come around it."""
    travel, opens, closes, arcs, quickest = network
    must_precede, never = ~network.may_precede.T, closes.max() + 1
    earliest = np.maximum(
        np.min(opens[:, None] + travel, axis=0, where=arcs, initial=never),
        np.max(opens[:, None] + quickest, axis=0, where=must_precede, initial=0),
    )
    latest = np.minimum(
        np.max(closes - travel, axis=1, where=arcs, initial=-1),
        np.min(closes - quickest, axis=1, where=must_precede, initial=never),
    )
    earliest[0], latest[-1] = opens[0], closes[-1]
    return np.maximum(opens, earliest), np.minimum(closes, latest)
