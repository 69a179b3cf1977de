"""Summaries of stretches of a tour, from which that of two in a row follows in constant time.

A tour that arrives late is set back to the closing time, and its *lateness* is the sum of these
amounts. This is the time warp of Nagata, Bräysy and Dullaert (2010), joined as by Vidal et al.
(2013). It is zero just if the tour is feasible.
"""

from typing import NamedTuple

import numpy as np

from secateur.problems.tsptw.data import Trip
from secateur.toolkit.kernels import as_integer

Rank = tuple[int, int, int]


class Stretch(NamedTuple):
    """Some stops in a row. It takes least time if it begins between `earliest` and `latest`."""

    first: int
    last: int
    distance: int
    duration: int
    lateness: int
    earliest: int
    latest: int


FIELDS = len(Stretch._fields)


def alone(trip: Trip, place: int) -> Stretch:
    """Return the stretch of one stop."""
    opens, closes = as_integer(trip.opens[place]), as_integer(trip.closes[place])
    return Stretch(place, place, 0, 0, 0, opens, closes)


def joined(trip: Trip, one: Stretch, other: Stretch) -> Stretch:
    """Return the stretch that is one and then the other."""
    leg = trip.travel[one.last, other.first]
    offset = one.duration - one.lateness + leg
    wait = max(other.earliest - offset - one.latest, 0)
    late = max(one.earliest + offset - other.latest, 0)
    return Stretch(
        one.first,
        other.last,
        one.distance + trip.distance[one.last, other.first] + other.distance,
        one.duration + leg + wait + other.duration,
        one.lateness + late + other.lateness,
        max(other.earliest - offset, one.earliest) - wait,
        min(other.latest - offset, one.latest) + late,
    )


def rank_of(trip: Trip, tour: Stretch) -> Rank:
    """Return what tours are compared by: lateness, the makespan if it counts, and distance."""
    return tour.lateness, tour.duration if trip.counts_time else 0, tour.distance


def store(row: np.ndarray, stretch: Stretch) -> None:
    """Write a stretch to a row of `FIELDS` integers."""
    for field in range(FIELDS):
        row[field] = stretch[field]


def load(row: np.ndarray) -> Stretch:
    """Read a stretch back from its row."""
    return Stretch(row[0], row[1], row[2], row[3], row[4], row[5], row[6])
