"""The search for a few stops that no route can serve together, to say why there is no route.

A set of stops is judged by a route through them alone, whose legs are the quickest paths by way of
any places. No whole route reaches them sooner, even where a detour is quicker than the direct leg.
So if that route does not exist, no whole one does.
"""

import numpy as np

from secateur.problems.tsptw.visits import RoundTrip
from secateur.problems.tsptw.windows import quickest_paths

_MOST_STOPS = 60
_EFFORT = 3_000_000  # stops that are looked at, in all searches together
_QUICK_LOOK = 50_000


class _ExhaustedError(Exception):
    """The effort is spent."""


def is_ruled_out(trip: RoundTrip) -> bool:
    """Whether a quick look shows that there is no route.

    A search by states may never find out, if the other stops can be put in many orders.
    """
    return earliest_end(trip) > trip.windows[0, 1] or bool(_Router(trip, _QUICK_LOOK).conflict())


def earliest_end(trip: RoundTrip) -> int:
    """Return a time before which no route is over, since it leaves and enters each place."""
    travel, is_leg = trip.travel, ~np.eye(len(trip.travel), dtype=bool)
    leaving = np.min(travel, axis=1, where=is_leg, initial=travel.max())
    entering = np.min(travel - leaving[:, None], axis=0, where=is_leg, initial=travel.max())
    return int(trip.windows[0, 0]) + sum(leaving.tolist()) + sum(entering.tolist())


def conflict_in(trip: RoundTrip) -> list[int] | None:
    """Return stops that cannot all be served, or None if no such set is found with fair effort.

    The set grows by the stop that fits least into a route through it, until there is no route.
    Then it loses each stop without which there is still none.
    """
    router = _Router(trip, _EFFORT)
    stops, router.effort = router.conflict(), _EFFORT
    for stop in list(stops or ()):
        try:
            if router.route(fewer := [each for each in stops or () if each != stop]) is None:
                stops = fewer
        except _ExhaustedError:
            break
    return stops


class _Router:
    """Finds routes through some of the stops."""

    def __init__(self, trip: RoundTrip, effort: int) -> None:
        self._quickest = quickest_paths(trip.travel, np.ones(trip.travel.shape, bool), 0)
        self._opens, self._closes = trip.windows.T
        self.effort = effort

    def conflict(self) -> list[int] | None:
        """Return some stops that have no route, if the effort suffices to find any."""
        try:
            return self._lone_pair() or self._grown()
        except _ExhaustedError:
            return None

    def _lone_pair(self) -> list[int] | None:
        """Return one stop that cannot be served, or else two that rule each other out."""
        quickest, opens, closes = self._quickest, self._opens, self._closes
        earliest = np.maximum(opens[0] + quickest[0], opens)
        latest = np.minimum(closes, closes[0] - quickest[:, 0])
        may_precede = (earliest[:, None] + quickest <= latest)[1:, 1:]
        for found in (
            np.argwhere(earliest[1:] > latest[1:]),
            np.argwhere(~(may_precede | may_precede.T)),
        ):
            if len(found):
                return [1 + int(stop) for stop in found[0]]
        return None

    def _grown(self) -> list[int] | None:
        """Add stops to a route, the most awkward first, and return them once there is no route."""
        route: list[int] = []
        while len(route) < min(len(self._opens) - 1, _MOST_STOPS):
            slack = self._slack(route)
            best = slack.max(axis=0)
            best[[0, *route]] = np.iinfo(best.dtype).max
            stop = int(best.argmin())
            route.insert(int(slack[:, stop].argmax()), stop)
            if best[stop] < 0:
                if (mended := self.route(route)) is None:
                    return route
                route = mended
        return None

    def route(self, stops: list[int]) -> list[int] | None:
        """Find an order in which these stops can be served, by a depth-first search."""
        places = [0, *sorted(stops, key=self._closes.__getitem__)]
        legs = self._quickest[np.ix_(places, places)].tolist()
        opens, closes = self._opens[places].tolist(), self._closes[places].tolist()
        least_into = [
            min((row[to] for at, row in enumerate(legs) if at != to), default=0)
            for to in range(len(places))
        ]
        failed: dict[tuple[int, tuple[int, ...]], int] = {}

        def finish(here: int, time: int, left: tuple[int, ...]) -> list[int] | None:
            if time >= failed.get((here, left), time + 1):
                return None
            failed[here, left], busy_until = time, time
            self._spend(len(left))
            for stop in *left, 0:
                busy_until += least_into[stop]
                if max(time + legs[here][stop], busy_until) > closes[stop]:
                    return None
            for at, stop in enumerate(left):
                start = max(time + legs[here][stop], opens[stop])
                if (rest := finish(stop, start, left[:at] + left[at + 1 :])) is not None:
                    return [places[stop], *rest]
            return None if left else []

        return finish(0, opens[0], tuple(range(1, len(places))))

    def _slack(self, route: list[int]) -> np.ndarray:
        """Return [position, stop]: the time to spare if the stop is put there, or the lateness."""
        quickest, opens, closes = self._quickest, self._opens, self._closes
        before, after = [0, *route], [*route, 0]
        earliest, latest = [opens[0]], [closes[0]]
        for last, stop in zip(before, route, strict=False):
            earliest.append(max(earliest[-1] + quickest[last, stop], opens[stop]))
        for stop, following in zip(route[::-1], after[::-1], strict=False):
            latest.insert(0, min(latest[0] - quickest[stop, following], closes[stop]))
        starts = np.maximum(np.array(earliest)[:, None] + quickest[before], opens)
        deadlines = np.minimum(np.array(latest)[:, None] - quickest[:, after].T, closes)
        return np.asarray(deadlines - starts)

    def _spend(self, effort: int) -> None:
        self.effort -= effort
        if self.effort < 0:
            raise _ExhaustedError
