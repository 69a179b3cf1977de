"""The travelling salesman problem with time windows as a `StateProblem`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur import InputError, Problem, StateProblem
from secateur.problems.arguments import check_lists, names
from secateur.problems.decimals import Scaled, fitted, scaled, side_by_side
from secateur.problems.tsptw import states
from secateur.problems.tsptw.data import trip_of
from secateur.problems.tsptw.heuristic import heuristic
from secateur.problems.tsptw.report import TIMETABLES
from secateur.toolkit import as_built_in, counted, one_of, quoted
from secateur.toolkit.reports import in_units, written
from secateur.toolkit.tables import described

OBJECTIVES = tuple(TIMETABLES)
MOST_PLACES = 1000
_LARGEST_SUM = 1 << 59  # of a time for each place, which leaves room to add a few such sums


def tsptw(
    travel: Any,
    windows: Any,
    *,
    objective: str = "distance",
    labels: Sequence[Any] | None = None,
    name: str = "",
) -> Problem:
    """Build a travelling salesman problem with time windows.

    A tour leaves place 0, the depot, when that opens, visits each other place once, and is back by
    the time that the depot closes. It waits at a place that is not yet open, and may not arrive
    after it has closed. A solution lists the places in order, beginning with the depot.

    Parameters
    ----------
    travel
        A square table for up to 1,000 places: `travel[i][j]` is both the distance and the time from
        `i` to `j`. It may be asymmetric, and a detour may be shorter than the direct leg. The
        diagonal is not used. Decimals are exact.
    windows
        A pair for each place: the times at which it opens and closes.
    objective
        `distance`, or `makespan` for the time at which the tour is back at the depot.
    labels
        A name for each place. By default they are numbered from 0.
    name
        What to call the instance in messages.

    Raises
    ------
    InputError
        If the tables do not fit each other, a number is negative, a place closes before it opens,
        or a sum of times could pass 64 bits.
    """
    check_lists(labels=labels)
    one_of("objective", objective, OBJECTIVES)
    legs, hours, times = _in_one_unit(scaled("travel", travel), scaled("windows", windows))
    places = len(legs)
    labels = range(places) if labels is None else names("labels", labels, places)
    for place in np.flatnonzero(hours[:, 0] > hours[:, 1])[:1]:
        opens, closes = (written(in_units(int(time), times.decimals)) for time in hours[place])
        raise InputError(
            f"place {quoted(labels[place])} closes at {closes}, before it opens at {opens}"
        )
    trip = trip_of(legs, hours, objective == "makespan")
    title = f"{name}: " * bool(name) + f"tour of {counted(places, 'place')} with time windows"
    problem = StateProblem(
        data=trip,
        **states.fields(trip),
        choices=places,
        steps=places,
        start=states.start,
        step=states.step,
        bound=states.bound,
        options=states.options,
        heuristic=heuristic(places),
        labels=labels,
        name=described(title, times.account("times") + ["least makespan"] * trip.counts_time),
        decimals=times.decimals,
        is_rounded=bool(times.rounded_to),
        report=TIMETABLES[objective](legs, hours),
    )
    return as_built_in(problem)


def _in_one_unit(legs: Scaled, hours: Scaled) -> tuple[np.ndarray, np.ndarray, Scaled]:
    """Check both tables, and return them as int64 in one unit, and all their times in that unit."""
    places, columns = legs.whole.shape
    if places != columns or places > MOST_PLACES:
        wanted = f"a square table for up to {MOST_PLACES:,} places"
        raise InputError(f"travel must be {wanted}, not {places:,} by {columns:,}")
    if hours.whole.shape != (places, 2):
        raise InputError(
            f"windows must have {counted(places, 'pair')} of opening and closing times"
        )
    legs = legs._replace(whole=np.where(np.eye(places, dtype=bool), 0, legs.whole))
    for name, table in ("travel", legs), ("windows", hours):
        for row, column in np.argwhere(table.whole < 0)[:1]:
            raise InputError(f"{name}[{row}][{column}] is negative")

    def fits(whole: np.ndarray) -> bool:
        return int(whole.max()) * (len(whole) + 1) < _LARGEST_SUM

    (times,) = fitted(fits, side_by_side(legs, hours))
    if not fits(times.whole):
        raise InputError(f"the times are too large to add up in 64 bits{times.advice('they')}")
    whole = times.whole.astype(np.int64)
    return whole[:, :places], whole[:, places:], times
