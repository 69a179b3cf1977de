"""The travelling salesman problem as a `Problem`."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from secateur import InputError, Problem, Tour
from secateur.problems.arguments import check_lists
from secateur.problems.tsp import cities as instance
from secateur.problems.tsp import deltas, places
from secateur.problems.tsp.cities import Cities, length
from secateur.problems.tsp.ends import index_of
from secateur.problems.tsp.entries import as_numbers, entries_of, evened, in_decimals
from secateur.problems.tsp.heuristic import heuristic, heuristic_for_places
from secateur.problems.tsp.metrics import ALL_METRICS, ON_GLOBE, distance_table
from secateur.problems.tsp.misreadings import strays
from secateur.problems.tsp.overall import for_places, for_table
from secateur.problems.tsp.proof.presolve import MOST_PRESOLVED, presolve
from secateur.problems.tsp.proof.search import BOUNDS, search_for
from secateur.problems.tsp.report import Route
from secateur.toolkit import MAX_SIZE, LeftOut, built_in, counted, one_of, tables
from secateur.toolkit.tables import Matrix, Points, Roles, described, frame_grid, is_frame


def tsp(
    distances: Any = None,
    *,
    points: Any = None,
    metric: str | None = None,
    start: int | str | None = None,
    end: int | str | None = None,
    open: bool = False,
    fixed: Sequence[tuple[int, int]] = (),
    directed: bool = False,
    bound: str = "auto",
    labels: Sequence[Any] | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    name: str = "",
) -> Problem:
    """Build a travelling salesman problem: to find the shortest route that visits each city once.

    A solution is the cities in order.

    Parameters
    ----------
    distances
        A square table for up to 2,000 cities, from row to column. It may be asymmetric. `math.inf`
        forbids an arc, and the diagonal is ignored. Up to nine decimals are exact; with more,
        distances are added as floats. A DataFrame is read like a spreadsheet: it gives the names,
        and may hold coordinates instead.
    points, metric
        In place of distances, a row of coordinates for each of up to 200,000 cities. The metric is
        `euclidean`, which is not rounded; `great-circle`, in kilometres from latitude and longitude
        in degrees; or one of TSPLIB's, such as `EUC_2D`. Beyond 2,000 cities no table is made, and
        there is no exact search. The default is `euclidean`, or `great-circle` for a DataFrame with
        the columns latitude and longitude.
    start, end, open
        The route returns to its start, unless it is `open` or has another `end`. A city is an index
        from 0, or its label as text. Where labels are other integers than the indices, only text
        will do: `"1"`. An open route may start or end anywhere, as far as these leave it free.
    fixed
        Pairs of cities that must follow each other: in this order, or in either if the table is
        symmetric.
    directed
        True treats a symmetric table as any other: a route and its reverse are then two.
    bound
        `held-karp`, `assignment` or `root-assignment`, from the strongest to the cheapest. `auto`
        takes the first, or the second for an ATSP on which it is nearly as tight.
    labels
        A name for each city. By default they are numbered from 1.
    columns, ignore
        For a DataFrame: the roles of columns by their headings, and what to leave out. See `read`.
    name
        What to call the instance in messages.

    Raises
    ------
    InputError
        If the table is not square, the points do not suit the metric, either holds something that
        is no number, or a sum could pass 64 bits. Points do not suit a metric of TSPLIB if its
        rounding would blur them, or `GEO` if they are decimal degrees.
    """
    if (distances is None) == (points is None):
        raise InputError("give a TSP either distances or points")
    check_lists(labels=labels)
    account: list[str] = []
    left_out: list[LeftOut] = []
    roles = Roles.of(columns, ignore)
    if is_frame(distances) or is_frame(points):
        found: Matrix | Points
        if points is None:
            found = tables.read_route(roles.apply(frame_grid("distances", distances)))
        else:
            grid = roles.apply(frame_grid("points", points))
            found = tables.read_points(grid, has_metric=metric is not None)
        labels, account = found.labels if labels is None else labels, found.account
        left_out = found.left_out
        if isinstance(found, Points):
            found = with_metric(found, metric)
            distances, points, metric, account = None, found.points, found.metric, found.account
        else:
            distances = found.values
    else:
        roles.check_none("an array")
    metric = "euclidean" if metric is None else metric
    if points is None and metric != "euclidean":
        raise InputError("a metric is for points, not for distances")
    one_of("bound", bound, BOUNDS)
    fixed = list(fixed) if isinstance(fixed, Iterator) else fixed
    ends = {"start": index_of("start", start, labels), "end": index_of("end", end, labels)}
    if points is not None:
        points = places.checked_points(points, one_of("metric", metric, ALL_METRICS))
        account = account + strays(metric, points)
    if points is not None and len(points) > MAX_SIZE:
        if directed:
            raise InputError(f"a directed TSP has at most {MAX_SIZE:,} cities")
        space, parts = from_places(points, metric, fixed, open=open, **ends)
    else:
        table = distances if points is None else distance_table(metric, points)
        space, parts = _from_table(table, fixed, directed, bound, points is None, open=open, **ends)
    data, pairs = parts["data"], tuple(instance.checked_pairs(fixed, space.size))
    distance, measure = (data.distance, None) if points is None else (None, metric)
    forbidden = parts.pop("forbidden", None)
    report = Route(distance, points, measure, forbidden, pairs, data.is_symmetric)
    kind = f"{'TSP' if data.is_symmetric else 'ATSP'}, {counted(space.size, 'city', 'cities')}"
    return built_in(
        space,
        **parts,
        report=report,
        labels=range(1, space.size + 1) if labels is None else labels,
        left_out=tuple(left_out),
        name=described(f"{name}: " * bool(name) + kind + ", open route" * space.open, account),
    )


def with_metric(found: Points, given: str | None) -> Points:
    """Return the points of a table with the user's metric, if there is one, in place of its own."""
    if given is None or given == found.metric:
        return found
    if given in ON_GLOBE and found.are_named and found.metric == "euclidean":
        raise InputError(f"for {given}, name the columns latitude and longitude, not x and y")
    return found._replace(metric=given, account=found.account[1:])


def _from_table(
    distances: Any, fixed: Sequence[Any], directed: bool, bound: str, is_given: bool, **route: Any
) -> tuple[Tour, dict[str, Any]]:
    table, forbidden = entries_of(distances)
    distance, decimals, cities = as_numbers(table), 0, None
    if is_given and distance.dtype.kind == "f":
        if exact := in_decimals(table, distance):
            with contextlib.suppress(InputError):  # then floats have to do
                whole = instance.narrowed(exact.whole)
                space, cities = instance.build(whole, forbidden, fixed, directed, **route)
                decimals = exact.decimals
        distance = evened(distance) if cities is None else distance
    if cities is None:
        space, cities = instance.build(distance, forbidden, fixed, directed, **route)
    moves = deltas.neighbourhoods(instance.distance_of, instance.fines_of, cities.is_symmetric)
    # This is about the time that the heuristic needs for an optimum.
    head_start = space.size * (5e-4 if cities.is_symmetric else 1e-4)
    return space, {
        "data": cities,
        "forbidden": forbidden if forbidden.any() else None,
        "decimals": decimals,
        "cost": _real_length if cities.distance.dtype.kind == "f" else _whole_length,
        "incremental": search_for(cities, bound),
        "presolve": presolve if bound == "auto" and 3 <= space.size <= MOST_PRESOLVED else None,
        "heuristic": replace(heuristic(cities), head_start=min(0.25, head_start)),
        "neighbourhoods": [each.name for each in moves] if deltas.would_drift(cities) else moves,
        "distance": deltas.with_rules(instance.distance_of, instance.fines_of),
        "overall_bound": for_table,
    }


def from_places(
    points: np.ndarray, metric: str, fixed: Sequence[Any], **route: Any
) -> tuple[Tour, dict[str, Any]]:
    """Return the space and the other arguments of a `Problem` without a table, at any size."""
    known = ALL_METRICS[metric]
    space, data = places.build(points, known, fixed, **route)
    own = places.measures(known)
    return space, {
        "data": data,
        "cost": own.length,
        "heuristic": heuristic_for_places(data, known),
        "neighbourhoods": deltas.neighbourhoods(own.distance, places.fines_of, True),
        "distance": deltas.with_rules(own.distance, places.fines_of),
        "overall_bound": functools.partial(for_places, metric=known),
    }


def _whole_length(cities: Cities, order: np.ndarray) -> int:
    return length(cities, order)  # type: ignore[no-any-return]


def _real_length(cities: Cities, order: np.ndarray) -> float:
    return length(cities, order)  # type: ignore[no-any-return]
