"""Routes with service times, speeds, coordinates and other ends, against brute force."""

import dataclasses
import datetime as dt
import itertools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest

import secateur as sc
from secateur.checkpoint.identity import instance_id
from secateur.results.report import ProblemView

PLACES = 7
ONE_THREAD = {"device": "cpu", "threads": 1}


class Route(NamedTuple):
    """The arguments of `tsptw`, with the rules worked out in fractions."""

    travel: list
    windows: list
    service: list
    speed: Fraction
    start: int
    end: int | None
    open: bool
    objective: str

    def calls(self, order):
        """Yield each stop after the depot, the distance so far, its start and its departure."""
        returns = not self.open and self.end in (None, self.start)
        distance, time = 0, self.windows[self.start][0] + self.service[self.start]
        for last, place in itertools.pairwise([*order, *order[:returns]]):
            distance += self.travel[last][place]
            start = max(time + self.travel[last][place] / self.speed, self.windows[place][0])
            time = start + self.service[place] * (place != self.start)
            yield place, distance, start, time

    def cost(self, order):
        for place, distance, start, time in self.calls(order):
            if distance == math.inf or start > self.windows[place][1]:
                return None
            cost = distance if self.objective == "distance" else time
        return cost

    def costs(self, stops=range(PLACES)):
        last = () if self.end in (None, self.start) else (self.end,)
        others = [stop for stop in stops if stop not in (self.start, *last)]
        orders = ((self.start, *rest, *last) for rest in itertools.permutations(others))
        return {order: cost for order in orders if (cost := self.cost(order)) is not None}


def drawn(seed):
    """A matrix that is no metric, and windows that a tour often meets exactly or just misses."""
    draw = np.random.default_rng(seed)
    travel = (
        draw.integers(0, 12, (PLACES, PLACES)) * draw.choice([1, 1, 4], (PLACES, PLACES))
    ).tolist()
    order = draw.permutation(PLACES).tolist()
    route = Route(
        travel=travel,
        windows=[(draw.choice([0, 5]).item(), math.inf)] * PLACES,
        service=(draw.integers(0, 6, PLACES) * draw.integers(2)).tolist(),
        speed=Fraction(draw.choice(["1", "1", "3", "0.7", "2.5"])),
        start=order[0],
        end=[None, None, order[-1]][draw.integers(3)],
        open=draw.random() < 0.3,
        objective=["distance", "makespan"][draw.integers(2)],
    )
    leaves = route.windows[0][0] + route.service[route.start]
    for place, _, start, _ in list(route.calls(order)):
        closes = max(math.ceil(start) + draw.choice([0, 0, 0, -1, 9, 40]).item(), leaves)
        opens = (
            route.windows[place][0] if place == route.start else draw.integers(closes + 1).item()
        )
        route.windows[place] = opens, math.inf if draw.random() < 0.2 else closes
    for one, other in draw.integers(0, PLACES, (draw.integers(4), 2)):
        travel[one][other] = math.inf
    return route


def exactly(problem, **options):
    return sc.solve(dataclasses.replace(problem, heuristic=None), "exact", **options, **ONE_THREAD)


@pytest.mark.usefixtures("either_bound_on_tours")
def test_all_options_together_agree_with_brute_force():
    outcomes = set()
    for seed in range(150):
        route = drawn(seed)
        result, costs = exactly(sc.tsptw(**route._asdict())), route.costs()
        outcomes.add(result.status)
        assert result.status == ("optimal" if costs else "infeasible"), seed
        if costs:
            assert costs[result.solution] == min(costs.values()), seed
            assert result.objective == pytest.approx(min(costs.values()), rel=1e-13), seed
    assert outcomes == {"optimal", "infeasible"}


def test_the_timetable_judges_every_order_as_brute_force_does():
    for seed in range(25):
        route = drawn(seed)
        view, costs = ProblemView.of(sc.tsptw(**route._asdict())), route.costs()
        orders = np.random.default_rng(seed).permuted([range(PLACES)] * 30, axis=1).tolist()
        for order in [*itertools.islice(costs, 30), *map(tuple, orders)]:
            table = view.table(order)
            assert bool(table.faults) == (order not in costs), seed
            if order in costs:
                starts = [float(start) for _, _, start, _ in route.calls(order)]
                assert [*map(float, view.report.column(table, "start"))][1:] == pytest.approx(
                    starts
                )
                assert float(table.total) == pytest.approx(costs[order])


def test_the_heuristic_alone_keeps_the_ends_and_finds_the_optimum():
    for seed in range(40):
        route = drawn(seed)
        result = sc.solve(sc.tsptw(**route._asdict()), iterations=5000, seed=1, **ONE_THREAD)
        costs = route.costs()
        assert costs.get(result.solution) == min(costs.values(), default=None), seed


def test_the_model_passes_the_check_with_any_ends():
    for seed in range(3):
        sc.check(sc.tsptw(**drawn(seed)._asdict()), time_limit=2)


@pytest.mark.usefixtures("either_bound_on_tours")
def test_points_agree_with_brute_force():
    for seed in range(30):
        points = np.random.default_rng(seed).integers(0, 90, (PLACES, 2)) / 10
        travel = [[math.dist(one, other) for other in points] for one in points]
        route = drawn(seed)._replace(travel=travel)
        result = exactly(sc.tsptw(**route._asdict() | {"travel": None}, points=points))
        least = min(route.costs().values(), default=None)
        assert result.objective == (least and pytest.approx(least, rel=1e-13)), seed


@pytest.mark.parametrize(("miss", "status"), [(0, "optimal"), (1e-9, "infeasible")])
@pytest.mark.parametrize(
    "legs",
    [
        {"travel": np.full((PLACES, PLACES), 2 / 3)},
        {"travel": np.full((PLACES, PLACES), 0.666666666666667)},
        {"travel": np.full((PLACES, PLACES), 2), "speed": 3},
        {"points": [(5_400_000.1 + 0.3 * at, 0.4 * at) for at in range(PLACES)], "speed": 0.75},
    ],
)
def test_rounding_keeps_a_window_that_is_met_exactly_and_no_other(legs, miss, status):
    if "points" in legs:
        legs = legs | {"points": np.round(legs["points"], 1)}
    windows = [(0, None)] + [(0, 4 - miss)] * (PLACES - 1)
    assert exactly(sc.tsptw(**legs, windows=windows)).status == status


def test_a_closing_time_that_stands_for_never_costs_no_digits():
    problem = sc.tsptw(points=[(0, 0), (1, 1)], windows=[(0, 10**12)] * 2)
    assert problem.evaluate([0, 1]) == pytest.approx(2 * math.sqrt(2), rel=1e-13)


def test_the_stops_that_are_named_cannot_be_served_even_by_way_of_others():
    sizes = set()
    for seed in range(120):
        route = drawn(seed)._replace(end=None)
        view = ProblemView.of(sc.tsptw(**route._asdict(), labels=[f"<{n}>" for n in range(PLACES)]))
        named = (view.report.obstacle(view) or "").partition(" cannot")[0]
        if stops := [stop for stop in range(PLACES) if f"<{stop}>" in named]:
            sizes.add(len(stops))
            spare = [stop for stop in range(PLACES) if stop not in (route.start, *stops)]
            for count in range(len(spare) + 1):
                for helpers in itertools.combinations(spare, count):
                    assert not route.costs([*stops, *helpers]), seed
    assert {1, 2} <= sizes


def test_the_stops_that_are_named_are_all_needed():
    named_some = 0
    for seed in range(40):
        draw = np.random.default_rng(seed)
        points, opens = draw.integers(0, 9, (PLACES, 2)), draw.integers(0, 30, PLACES)
        travel = abs(points[:, None] - points).sum(axis=2).tolist()
        windows = [(0, 99), *((time, time + 22) for time in opens[1:].tolist())]
        route = Route(travel, windows, [0] + [4] * 6, 1, 0, None, False, "distance")
        view = ProblemView.of(sc.tsptw(**route._asdict(), labels=list("oABCDEF")))
        text = view.report.obstacle(view) or ""
        stops = [stop for stop, name in enumerate("oABCDEF") if stop and name in text]
        assert bool(stops) != bool(route.costs()), seed
        assert not (stops and route.costs(stops)), seed
        assert all(route.costs({*stops} - {stop}) for stop in stops if len(stops) > 1), seed
        named_some += len(stops) > 2
    assert named_some > 3


@pytest.mark.usefixtures("general_code")
def test_a_crowded_hour_is_found_among_a_hundred_stops():
    points = np.random.default_rng(0).random((100, 2))
    windows = [(0, 3000)] * 96 + [(100, 125)] * 4
    problem = sc.tsptw(points=points, windows=windows, service=10)
    assert problem.data.successors[1:].sum() == 0
    view = ProblemView.of(problem)
    crowd = "96 (100 to 125), 97 (100 to 125), 98 (100 to 125) and 99 (100 to 125)"
    assert view.report.obstacle(view) == f"{crowd} cannot all be served from 0 (0 to 3000)"


@pytest.mark.usefixtures("general_code")
def test_a_day_that_is_too_short_for_all_stops_together_is_named():
    view = ProblemView.of(sc.tsptw(np.ones((80, 80), int), [(0, 800)] * 80, service=10))
    assert "take until 870 at least, but the route must end by 800" in view.report.obstacle(view)


@pytest.mark.parametrize(
    "times",
    [
        {"windows": [("8:00", "17:00"), ("9:00", None)], "service": "0:20"},
        {"windows": [(dt.time(8), dt.time(17)), (dt.time(9), None)], "service": [None, 20]},
        {"windows": [(None, None), ("9 am", "")], "service": 20, "begin": "8:00"},
        {
            "windows": [(0, 540), (60, math.inf)],
            "service": dt.timedelta(minutes=20),
            "begin": "8:00",
        },
        {
            "windows": np.array(
                [["2027-01-04T08", "2027-01-05"], ["2027-01-04T09", "NaT"]], "M8[ns]"
            ),
            "service": np.array([0, 20], "m8[m]"),
        },
    ],
)
def test_times_may_go_by_the_clock_and_the_speed_is_then_per_hour(times):
    problem = sc.tsptw([[0, 10], [10, 0]], **times, speed=40, objective="makespan")
    assert problem.evaluate([0, 1]) == 60 + 20 + 15


def test_each_part_of_an_instance_is_part_of_its_identity():
    plain = {"travel": [[0, 2, 4], [2, 0, 2], [4, 2, 0]], "windows": [(0, 99)] * 3}
    changes = [
        {},
        {"service": 1},
        {"speed": 2},
        {"start": 1},
        {"end": 1},
        {"end": 2},
        {"open": True},
    ]
    assert len({instance_id(sc.tsptw(**plain, **each)) for each in changes}) == len(changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"points": [(0, 0), (1, 1)]}, "either travel or points"),
        ({"windows": None}, "give windows"),
        ({"service": [1, 2, 3]}, "service must be one time, or a list of 2"),
        ({"service": [0, -1]}, r"service\[1\] is negative"),
        ({"service": [10, 0]}, "closes at 9, before the tour can leave at 10"),
        ({"speed": 0}, "speed must be above 0"),
        ({"speed": "fast"}, "speed: 'fast' is not a number"),
        ({"start": 2}, "start must be a whole number from 0 to 1"),
        ({"end": 0, "open": True}, "cannot end where it starts"),
        ({"metric": "EUC_2D"}, "a metric is for points"),
        ({"windows": [("8:00", "9:00"), ("8:00", 9)]}, "row 1, column closes: 9 is no time of day"),
    ],
)
def test_wrong_arguments_are_named(changes, message):
    with pytest.raises(sc.InputError, match=message):
        sc.tsptw(**{"travel": [[0, 1], [1, 0]], "windows": [(0, 9), (0, 9)]} | changes)


@pytest.mark.gpu
@pytest.mark.usefixtures("either_bound_on_tours")
def test_a_gpu_agrees_with_brute_force():
    for seed in range(12):
        route = drawn(seed)
        problem = dataclasses.replace(sc.tsptw(**route._asdict()), heuristic=None)
        result, costs = sc.solve(problem, "exact", device="gpu"), route.costs()
        assert costs.get(result.solution) == min(costs.values(), default=None), seed
