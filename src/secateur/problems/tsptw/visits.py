"""A route with time windows as the user states it, and as the round trip that is searched."""

from typing import Any, NamedTuple

import numpy as np

from secateur.problems.tsptw.ticks import Times


class RoundTrip(NamedTuple):
    """A tour from place 0 back to it, in which the service at a place is part of the legs from it.

    The places are those of the `Visits`, but the depot and place 0 have changed places.
    """

    distance: np.ndarray
    travel: np.ndarray
    """[from, to]: the time from the start of one service to the arrival for the next."""
    windows: np.ndarray
    depot: int


class Visits(NamedTuple):
    """An instance in integers."""

    distance: np.ndarray
    """[from, to], in units of `10**-decimals`."""
    decimals: int
    times: Times
    is_rounded: bool
    """Whether distances or times have lost digits."""
    forbidden: np.ndarray
    """[from, to]: whether there is no such leg."""
    depot: int
    returns: bool
    end: int | None
    """The last place of a route that does not return, unless any will do."""

    def identity(self) -> tuple[Any, ...]:
        """Return what tells instances apart. It must never change."""
        driving, service, windows, *_ = self.times
        is_plain = self.returns and not (self.depot or service.any() or self.forbidden.any())
        if is_plain and np.array_equal(self.distance, driving):
            return driving, windows
        ends = np.array([self.depot, self.returns, -1 if self.end is None else self.end])
        return driving, windows, self.distance, service, self.forbidden, ends

    def as_round_trip(self) -> RoundTrip:
        """Fold the service times and the rules into the legs.

        A route that does not return gets a way back that is free, and only from where it may end.
        A leg that must not be taken lasts longer than any tour.
        """
        order = np.arange(len(self.distance))
        order[[0, self.depot]] = self.depot, 0
        tables = self.distance, self.times.driving, self.forbidden
        distance, travel, barred = (table[np.ix_(order, order)] for table in tables)
        service, (opens, closes) = self.times.service[order], self.times.windows[order].T
        closes = closes + self.times.grace[order]
        opens[0] = max(opens[0], 0) + service[0]
        if not self.returns:
            distance[:, 0], travel[:, 0], barred[:, 0] = 0, 0, False
            closes[0] = (closes + service)[1:].max(initial=opens[0])
        if self.end is not None:
            barred[1:, 0] = barred[order[self.end], 1:] = True
            barred[order[self.end], 0] = False
        travel[1:] += service[1:, None]
        np.fill_diagonal(travel, 0)
        np.fill_diagonal(barred, False)
        longest = opens.max() + travel.max(axis=1).sum()
        travel[barred] = longest + 1
        windows = np.column_stack([opens, np.minimum(closes, longest)])
        return RoundTrip(distance, travel, windows, self.depot)
