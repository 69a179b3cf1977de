"""The travelling salesman problem with time windows as a `StateProblem`."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

from secateur import InputError, Problem, StateProblem
from secateur.problems.arguments import check_lists, names
from secateur.problems.tsp.ends import index_of
from secateur.problems.tsptw import states
from secateur.problems.tsptw.data import trip_of
from secateur.problems.tsptw.heuristic import heuristic
from secateur.problems.tsptw.measuring import legs_between, visits_of
from secateur.problems.tsptw.pace import pace_of
from secateur.problems.tsptw.report import Timetable
from secateur.problems.tsptw.sources import stops_of
from secateur.toolkit import as_built_in, counted, one_of, quoted, whole_number
from secateur.toolkit.reports import written
from secateur.toolkit.tables import Guess, Roles, described, routes

OBJECTIVES = ("distance", "makespan")


def tsptw(
    travel: Any = None,
    windows: Any = None,
    *,
    points: Any = None,
    metric: str | None = None,
    service: Any = None,
    speed: Any = None,
    begin: str | datetime.date | datetime.time | None = None,
    start: int | str | None = None,
    end: int | str | None = None,
    open: bool = False,
    objective: str = "distance",
    labels: Sequence[Any] | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    name: str = "",
) -> Problem:
    """Build a travelling salesman problem with time windows.

    A tour leaves the depot when that opens, visits each other place once, and is back by the time
    that the depot closes. It waits at a place that is not yet open, and the service there must
    start by the closing time. A solution lists the places in order, beginning with the depot.

    Parameters
    ----------
    travel
        A square table for up to 1,000 places: `travel[i][j]` is the distance from `i` to `j`. It
        may be asymmetric, a detour may be shorter than the direct leg, and `math.inf` forbids a
        leg. The diagonal is not used. Decimals are exact. A DataFrame is read like a spreadsheet:
        it may hold coordinates instead, and also the windows and service times. Durations, such
        as a `timedelta` or `"1:30"`, count in minutes.
    windows
        A pair for each place: the times at which it opens and closes, or None for no limit. They
        are numbers, or else times of day or dates, such as `"08:30"`. A DataFrame may also hold the
        service times, and if it names its rows, they are matched to the places by name.
    points, metric
        In place of `travel`, a row of coordinates for each place. See `tsp`.
    service
        The time that is spent at each place, or one time for all but the depot. Beside times of
        day it is in minutes, or like `"1:30"`.
    speed
        The distance that is covered in a unit of time, or in an hour if the windows are times of
        day. By default a unit of distance takes a unit of time, which is then a minute. Latitudes
        and longitudes need a speed, in km/h. A text may give the unit, as in `"25 mph"`.
    begin
        When work begins, if the timetable is to be by the clock. With times of day or dates, the
        default is when the depot opens.
    start, end, open
        The depot is `start`, or else place 0. The route does not return if it is `open` or has
        another `end`. Places are named as for `tsp`.
    objective
        `distance`, or `makespan` for the time at which the route is over. By the clock, that is in
        minutes since `begin`.
    labels
        A name for each place. By default they are numbered from 0.
    columns, ignore
        For a DataFrame: the roles of columns by their headings, and what to leave out. See `read`.
    name
        What to call the instance in messages.

    Raises
    ------
    InputError
        If the tables do not fit each other, a number is negative, a place closes before it opens,
        or a sum of times could pass 64 bits.
    """
    check_lists(labels=labels)
    stops = stops_of(travel, points, metric, windows, service, Roles.of(columns, ignore))
    labels = stops.places.labels if labels is None else labels
    ends = {"start": index_of("start", start, labels), "end": index_of("end", end, labels)}
    options = {"speed": speed, "begin": begin, "open": open, "objective": objective}
    return tour_of(stops, labels=labels, name=name, **ends, **options)  # type: ignore[arg-type]


def tour_of(
    stops: routes.Stops,
    *,
    speed: Any = None,
    begin: Any = None,
    start: int | None = None,
    end: int | None = None,
    open: bool = False,
    objective: str = "distance",
    labels: Sequence[Any] | None = None,
    name: str = "",
) -> Problem:
    """Build the problem from stops that were read. `start` and `end` are indices."""
    one_of("objective", objective, OBJECTIVES)
    legs = legs_between(stops.places)
    places = len(legs.forbidden)
    labels = range(places) if labels is None else names("labels", labels, places)
    depot = 0 if start is None else whole_number("start", start, 0, places - 1)
    last = None if end is None else whole_number("end", end, 0, places - 1)
    if open and last == depot and places > 1:
        raise InputError("an open route cannot end where it starts")
    returns = not open and last in (None, depot)
    hours = stops.hours(depot, begin)
    pace = pace_of(speed, hours, stops.unit, is_on_globe=legs.are_kilometres)
    visits = visits_of(legs, hours, pace, depot, returns, None if last == depot else last)
    report = Timetable.of(visits, hours.begin, objective)
    _check_windows(report, labels)
    trip = trip_of(visits.as_round_trip(), objective == "makespan")

    title = f"{'tour' if returns else 'open route'} of {counted(places, 'place')} with time windows"
    account = [*stops.places.account, *hours.account, *pace.account]
    if visits.times.rounded_to and legs.are_given and speed is None and pace.time == 1:
        account.append(f"times are rounded to {visits.times.rounded_to}")
    account += ["least makespan" + ", in minutes" * bool(hours.begin)] * trip.counts_time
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
        name=described(f"{name}: " * bool(name) + title, account),
        left_out=tuple(stops.places.left_out),
        guesses=tuple(remark for remark in account if isinstance(remark, Guess)),
        decimals=visits.times.decimals if trip.counts_time else visits.decimals,
        is_rounded=visits.is_rounded,
        report=report,
    )
    return as_built_in(problem)


def _check_windows(report: Timetable, labels: Sequence[Any]) -> None:
    visits = report.visits
    for place, (opens, closes) in enumerate(visits.times.windows.tolist()):
        what = "it opens"
        if place == visits.depot and visits.returns and opens <= closes:
            opens, what = max(opens, 0) + int(visits.times.service[place]), "the tour can leave"
        if opens > closes:
            first, last = (written(report.moment(time)) for time in (opens, closes))
            raise InputError(
                f"place {quoted(labels[place])} closes at {last}, before {what} at {first}"
            )
