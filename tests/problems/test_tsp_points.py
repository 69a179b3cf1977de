"""TSPs from coordinates, the overall bound and the deltas. All but one test are interpreted."""

import contextlib
import itertools
import math
import types

import backends
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems.test_tsp import all_routes, instances

import secateur as sc
from secateur.heuristics.kernels.numbering import numbered
from secateur.model import spaces
from secateur.model.problem import neighbourhoods_of
from secateur.problems.tsp import boxes, spanning
from secateur.problems.tsp.metrics import ALL_METRICS, distance_table
from secateur.problems.tsp.model import from_places
from secateur.problems.tsp.places import measures
from secateur.targets import interpreted, records
from secateur.targets.primitives import thread_count, thread_index, unpack

each_metric = pytest.mark.parametrize("metric", ALL_METRICS)


def scattered(seed, size, metric):
    """Return points in clusters of several widths, in which some cities coincide."""
    random, axes = np.random.default_rng(seed), ALL_METRICS[metric].dimensions or 1 + seed % 3
    centres = random.uniform(-1, 1, (4, axes)) * (70, 330, 70)[:axes]
    cluster = random.integers(4, size=size)
    widths = np.array([0, 1, 5, 20])[cluster, None]
    return centres[cluster] + widths * random.uniform(-1, 1, (size, axes))


def tableless(points, metric="euclidean", fixed=(), **route):
    space, parts = from_places(np.array(points, float), metric, fixed, **route)
    return sc.Problem(space, **parts)


@st.composite
def small_maps(draw):
    """Draw a problem without a table, and the length of each of its routes."""
    metric, (table, options) = draw(st.sampled_from(list(ALL_METRICS))), draw(SMALL)
    points = scattered(draw(st.integers(0, 999)), len(table), metric)
    routes = all_routes(distance_table(metric, points), **options)
    return tableless(points, metric, **options), routes


SMALL = instances(st.integers(1, 6))
small_tables = SMALL.map(lambda it: (sc.tsp(it[0], **it[1]), all_routes(it[0], **it[1])))


def test_distances_are_not_rounded_unless_the_metric_says_so():
    points = [[0, 0], [1, 1], [4, 5]]
    assert sc.tsp(points=points, open=True).evaluate([0, 1, 2]) == math.sqrt(2) + 5
    assert sc.tsp(points=points, metric="CEIL_2D", open=True).evaluate([0, 1, 2]) == 7


@pytest.mark.parametrize(
    ("one", "other", "degrees"),
    [
        ((0, 0), (90, 77), 90),
        ((0, 179), (0, -179), 2),
        ((0, 0), (45, 90), 90),
        ((60, 10), (60, 190), 60),
        ((0, 0), (1e-9, 0), 1e-9),
        ((30, 0), (-30 + 1e-6, 180), 180 - 1e-6),
    ],
)
def test_great_circles_are_right_from_near_to_opposite(one, other, degrees):
    found = sc.tsp(points=[one, other], metric="great-circle", open=True).evaluate([0, 1])
    assert found == pytest.approx(6371.0088 * math.radians(degrees), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either distances or points"),
        ({"distances": [[0]], "points": [[0, 0]]}, "either distances or points"),
        ({"distances": [[0]], "metric": "GEO"}, "a metric is for points"),
        ({"points": [[0, 0]], "metric": "near"}, "metric must be one of euclidean"),
        ({"points": [[0, 0], [1]]}, "a row of 1 to 3 numbers"),
        ({"points": [[0, 0]], "metric": "EUC_3D"}, "a row of 3 numbers"),
        ({"points": [[0, "1"]]}, r"points\[0\]\[1\] is '1', not a number"),
        ({"points": [[0, 0], [math.nan, 0]]}, r"points\[1\]\[0\] is nan"),
        ({"points": [[10**400, 0]]}, "within 10,000,000,000,000 of 0"),
        ({"points": [[91, 0]], "metric": "great-circle"}, "is 91, .* within 90 of 0"),
        ({"points": np.zeros((0, 2))}, "1 to 200,000 cities, not 0"),
        ({"points": np.zeros((200_001, 2))}, "1 to 200,000 cities, not 200,001"),
        ({"points": np.zeros((2001, 2)), "directed": True}, "at most 2,000 cities"),
        ({"points": np.zeros((2001, 2)), "fixed": [(0, 2001)]}, "from 0 to 2000"),
        ({"points": np.full((2001, 2), 1e5), "metric": "GEO"}, "within 10,000 of 0"),
    ],
)
def test_bad_points_are_refused(arguments, message):
    with pytest.raises(sc.InputError, match=message):
        sc.tsp(**arguments)


@settings(max_examples=100)
@given(small_maps())
def test_a_route_costs_the_same_without_a_table(case):
    problem, routes = case
    for order in itertools.islice(spaces.every_solution(problem.space), 60):
        expected = routes.get(order, sc.INFEASIBLE)
        assert problem.evaluate(order) == pytest.approx(expected, rel=1e-14, abs=0)


@settings(max_examples=150)
@given(small_maps() | small_tables)
def test_the_overall_bound_is_true(case):
    problem, routes = case
    assert problem.overall_bound(problem.data) <= min(routes.values(), default=math.inf)


@pytest.mark.parametrize("far", [2**55 + 1, 1e15 + 0.25, 1e-300, -(2**55) - 1])
@pytest.mark.parametrize("is_open", [False, True])
def test_the_overall_bound_is_true_where_floats_round(far, is_open):
    for table in ([[far] * 3] * 3, [[0, far, 1], [2, 0, far], [far, 3, 0]]):
        problem = sc.tsp(table, open=is_open)
        best = min(map(problem.evaluate, spaces.every_solution(problem.space)))
        assert problem.overall_bound(problem.data) <= best


@pytest.mark.parametrize(
    ("file", "optimum"),
    [("berlin52.tsp", 7542), ("ft53.atsp", 6905), ("rbg323.atsp", 1326), ("pr2392.tsp", 378032)],
)
def test_the_overall_bound_is_close_to_published_optima(data, file, optimum):
    problem = sc.read(data / "tsplib" / file)
    assert 0.98 * optimum < problem.overall_bound(problem.data) <= optimum


def test_the_overall_bound_counts_a_fixed_edge():
    points, rules = [[city, 0] for city in range(9)], {"fixed": [(0, 8)], "open": True}
    for problem in (sc.tsp(points=points, **rules), tableless(points, **rules)):
        assert problem.overall_bound(problem.data) == pytest.approx(15)


@pytest.mark.parametrize("width", [0, 1000])
def test_thousands_of_cities_may_coincide(width):
    problem = sc.tsp(points=[[0, 0], [width, 0]] * 1001, metric="EUC_2D")
    assert problem.evaluate(problem.data.first) == 2 * width == problem.overall_bound(problem.data)


def least_tree_by_prim(prices):
    reach, total = dict(enumerate(prices[0][1:], 1)), 0
    while reach:
        city = min(reach, key=reach.get)
        total += reach.pop(city)
        reach = {other: min(price, prices[city][other]) for other, price in reach.items()}
    return total


@each_metric
def test_any_tree_is_made_the_least_whatever_the_penalties(metric):
    for seed, size in enumerate([2, 3, 37, 64, 150, 150]):
        points = scattered(seed, size, metric)
        table, search = distance_table(metric, points), boxes.Boxes(points, ALL_METRICS[metric])
        own = np.random.default_rng(seed).normal(size=size) * table.mean() / 50 * (seed % 5)
        penalties, path = np.array([own, own]), search.arcs(np.arange(size - 1), np.arange(1, size))
        tree = search.perfected(spanning.least_tree(path, penalties), penalties)
        least = least_tree_by_prim((table + own + own[:, None]).tolist())
        assert tree.prices(penalties).sum() == pytest.approx(least, rel=1e-12)


def test_a_tree_that_could_not_be_verified_is_not_believed(monkeypatch):
    monkeypatch.setattr(boxes, "_MOST_PAIRS", 0)
    problem = tableless(scattered(1, 9, "euclidean"))
    assert problem.overall_bound(problem.data) == 0


@settings(max_examples=150)
@given(small_maps() | small_tables, st.randoms())
def test_a_delta_is_the_difference_of_two_lengths(case, random):
    problem, routes = case
    data = interpreted.data_of(problem.data)
    for order, each in itertools.product(
        random.sample(list(routes), min(2, len(routes))), neighbourhoods_of(problem)
    ):
        moves = numbered(each, problem.space)
        for move in (moves.move(data, number) for number in range(moves.size)):
            if moves.exists(moved := np.array(order), move):
                change = each.delta(data, moved, move)
                moves.apply(data, moved, move)
                after = routes.get(spaces.canonical(problem.space, tuple(moved.tolist())))
                expected = sc.INFEASIBLE if after is None else after - routes[order]
                assert change == pytest.approx(expected, abs=1e-9)


def test_a_huge_float_for_a_closed_road_is_never_added_and_taken_away():
    table = np.random.default_rng(0).random((6, 6))
    table[0, 1] = 1e18
    assert not any(each.delta for each in neighbourhoods_of(sc.tsp(table)))


def walked(problem, steps):
    """Return the best cost after each step of the heuristic."""
    record = records.zeros(1, records.record(**problem.heuristic.memory))[0]
    memory = types.SimpleNamespace(**{name: record[name] for name in record.dtype.names})
    data, best = interpreted.data_of(problem.data), np.zeros(problem.space.size, np.int64)
    cost = none = math.inf if record["known"].dtype.kind == "f" else sc.INFEASIBLE
    for chance in np.random.default_rng(0).integers(2**62, size=steps).tolist():
        cost = problem.heuristic.step(data, memory, best, cost, chance)
        assert cost == none or cost == pytest.approx(problem.evaluate(best))
        yield None if cost == none else cost


@settings(max_examples=40)
@given(small_maps())
def test_the_heuristic_keeps_the_rules_from_its_first_step_and_reaches_the_optimum(case):
    problem, routes = case
    costs = list(walked(problem, 40))
    assert (costs[0] is not None) == bool(routes)
    assert costs[-1] == pytest.approx(min(routes.values(), default=None))


def test_the_cities_nearby_lead_out_of_a_large_cluster():
    cluster = np.random.default_rng(0).random((200, 2))
    nearby = tableless(np.concatenate([cluster, cluster + 1000])).data.nearby
    assert ((nearby < 200).any(axis=1) & (nearby >= 200).any(axis=1)).all()


def test_a_large_grid_is_routed_between_its_bound_and_a_hundredth_above_the_optimum():
    points = np.random.default_rng(0).permutation(list(np.ndindex(46, 46))) / 3
    result = sc.solve(sc.tsp(points=points), device="cpu", threads=1, iterations=12_000)
    route = points[list(result.solution)].tolist()
    length = sum(map(math.dist, route, route[1:] + route[:1]))
    assert result.objective == pytest.approx(length, rel=1e-12)
    assert 0.99 < result.bound / (46 * 46 / 3) <= 1
    assert result.objective / (46 * 46 / 3) < 1.01


def all_pairs(distance):
    def kernel(packed, out):
        data = unpack(packed)
        for pair in range(thread_index(), len(out), thread_count()):
            out[pair] = distance(data, pair // data.size, pair % data.size)

    return kernel


@pytest.mark.parametrize("kind", backends.COMPILED)
@pytest.mark.parametrize("metric", ALL_METRICS)
def test_every_pair_of_cities_has_the_same_distance_on_every_device(metric, kind):
    size = 150 if kind == "cpu" else 500
    points = scattered(1, size, metric)
    points[::2] = points[::2].round(1)  # on a grid, where roundings tie
    data, distance = tableless(points, metric).data, measures(ALL_METRICS[metric]).distance
    arrays = records.pack(data), np.zeros(size * size)
    found = backends.run_kernel(kind, all_pairs(distance), arrays, 1 if kind == "cpu" else 4096)[1]
    assert found.tolist() == [distance(data, a, b) for a in range(size) for b in range(size)]
    found = found.reshape(size, size) * (1 - np.eye(size))
    np.testing.assert_allclose(found, distance_table(metric, points), rtol=1e-14, atol=1e-11)


def test_places_within_millimetres_keep_their_digits_without_a_table():
    points = np.array([48.1, 11.6]) + np.random.default_rng(0).uniform(0, 1e-8, (9, 2))
    with_table = sc.tsp(points=points, metric="great-circle").evaluate(range(9))
    found = tableless(points, "great-circle").evaluate(range(9))
    assert found == pytest.approx(with_table, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("metric", "points", "message"),
    [
        ("EUC_2D", [(9, 9), (0.1, 0.2), (0.4, 0.2)], r'points\[2\]: .* to 0; .*metric="euclidean"'),
        ("MAN_2D", np.random.default_rng(0).random((2001, 2)), "MAN_2D rounds to 0"),
        ("XRAY1", [(0, 0, 0), (359.999, 0, 0), (7, 7, 7)], "XRAY1 rounds to 0"),
        ("GEO", [(52.52, 13.4), (48.14, 11.58), (50.94, 6.96)], '50.94 has 60 .*"great-circle"'),
        ("GEO", [(48.1372, 11.5756), (48.15, 11.5)], "48.1372 looks like decimal degrees"),
        ("GEO", [(18.25, 33.55), (151.12, -33.52)], "151.12 is not on the globe"),
    ],
)
def test_points_that_a_metric_would_misread_are_refused(metric, points, message):
    with pytest.raises(sc.InputError, match=message):
        sc.tsp(points=points, metric=metric)


@pytest.mark.parametrize("metric", ["EUC_2D", "MAN_2D", "MAX_3D", "XRAY2"])
def test_few_points_are_refused_exactly_if_distinct_ones_have_no_distance(metric):
    shape, step = (5, ALL_METRICS[metric].dimensions), 0.0017 if "XRAY" in metric else 0.17
    for seed in range(60):
        points = np.random.default_rng(seed).integers(9, size=shape) * step
        are_distinct = (points[:, None] != points).any(axis=2)
        is_blurred = (distance_table(metric, points)[are_distinct] == 0).any()
        with pytest.raises(sc.InputError) if is_blurred else contextlib.nullcontext():
            sc.tsp(points=points, metric=metric)


def test_the_name_counts_the_strays_that_are_let_through():
    line = [(10 * n, 0) for n in range(400)]
    assert sc.tsp(points=line, metric="EUC_2D").name == "TSP, 400 cities"
    assert "2 cities are under 0.5" in sc.tsp(points=[*line, (0.3, 0)], metric="EUC_2D").name
    globe = [(12.8, 3.3), *((n % 80 + 0.3, n + 0.59) for n in range(120))]
    assert "60 minutes or more in 1 coordinate" in sc.tsp(points=globe, metric="GEO").name
    assert sc.tsp(points=np.float32([(38.24, 20.42), (39.57, 26.15)]), metric="GEO").space.size == 2
