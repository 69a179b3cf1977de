"""The tables that the search of a tour with time windows reads."""

from typing import Any, NamedTuple

import numpy as np

from secateur import bitset
from secateur.problems.tsptw.conflicts import is_ruled_out
from secateur.problems.tsptw.prizes import relaxation_of
from secateur.problems.tsptw.slots import shift_for, slot_count
from secateur.problems.tsptw.visits import RoundTrip
from secateur.problems.tsptw.windows import Network, network_of


class Trip(NamedTuple):
    """An instance as a `Network`, with the tables of its look-ahead and of its `Relaxation`."""

    distance: np.ndarray
    travel: np.ndarray
    opens: np.ndarray
    closes: np.ndarray
    depot: int
    """The user's index of the depot. Here it is place 0, and the user's place 0 has this index."""
    departure: int
    """The user's time at time 0."""
    counts_time: bool
    """Whether the objective is the makespan."""
    shift: int
    successors: np.ndarray
    """[place]: the set of places that may come next. The depot follows itself in the first step."""
    by_deadline: np.ndarray
    """The places in the order in which they close, with the depot first."""
    not_after: np.ndarray
    """[rank in `by_deadline`]: the set of that place and those that may come before it."""
    overdue: np.ndarray
    """[place, slot]: the set of places that can no longer be reached in time."""
    cheapest: np.ndarray
    prizes: np.ndarray
    neighbours: np.ndarray
    finer: int
    coarser: int

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        return "tsptw", (*report.visits.identity(), report.measure)


def renumbered(trip: Trip, place: int) -> int:
    """Convert the user's index of a place to the trip's, or back."""
    return int(trip.depot if place == 0 else 0 if place == trip.depot else place)


def trip_of(given: RoundTrip, counts_time: bool) -> Trip:
    """Work out all tables. Their shapes depend on the number of places alone."""
    network, places = network_of(given.travel, given.windows), [*range(len(given.travel)), 0]
    if network.arcs.any() and is_ruled_out(given):
        network = network._replace(arcs=np.zeros_like(network.arcs))
    distance = given.distance[np.ix_(places, places)] * (network.travel <= network.closes[-1])
    kind = np.int32 if max(network.closes.max(), distance.max()) < 1 << 30 else np.int64
    successors = network.arcs[:-1, :-1].copy()
    successors[0, 0] = True
    by_deadline = np.append(0, 1 + np.argsort(network.closes[1:-1], kind="stable"))
    return Trip(
        distance=distance.astype(kind),
        travel=network.travel.astype(kind),
        opens=network.opens.astype(kind),
        closes=network.closes.astype(kind),
        depot=given.depot,
        departure=int(given.windows[0, 0]),
        counts_time=counts_time,
        shift=shift_for(network),
        successors=bitset.from_flags(successors),
        by_deadline=by_deadline.astype(np.int16),
        not_after=bitset.from_flags(network.may_precede.T[by_deadline, :-1]),
        overdue=_overdue(network),
        **relaxation_of(network, distance, counts_time)._asdict(),
    )


def _overdue(network: Network) -> np.ndarray:
    places, shift = len(network.opens) - 1, shift_for(network)
    opens, slots = network.opens[:-1, None], np.arange(slot_count(places))
    starts = np.maximum(((opens >> shift) + slots) << shift, opens)
    last_chances = (network.closes - network.quickest)[:-1, :-1]
    rows = zip(starts, last_chances, strict=True)
    return np.array([bitset.from_flags(times[:, None] > last) for times, last in rows])
