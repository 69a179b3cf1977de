"""Tours with time windows against brute force and published optima."""

import dataclasses
import itertools
from fractions import Fraction

import backends
import numpy as np
import pytest

import secateur as sc
from secateur.checkpoint.identity import instance_id
from secateur.model.problem import is_trusted

OBJECTIVES = ["distance", "makespan"]
ONE_THREAD = {"device": "cpu", "threads": 1}


def cost_of(travel, windows, order, objective):
    distance, time = 0, windows[0][0]
    for last, place in itertools.pairwise([*order, 0]):
        leg = travel[last][place] if last != place else 0
        distance, time = distance + leg, max(time + leg, windows[place][0])
        if time > windows[place][1]:
            return None
    return distance if objective == "distance" else time


def feasible_tours(travel, windows, objective):
    orders = ((0, *rest) for rest in itertools.permutations(range(1, len(travel))))
    costs = {order: cost_of(travel, windows, order, objective) for order in orders}
    return {order: cost for order, cost in costs.items() if cost is not None}


def drawn(places, seed, unit=1):
    """An asymmetric matrix that is no metric, and windows around a tour that may not fit them."""
    draw = np.random.default_rng([places, seed])
    longest = int(draw.choice([2, 4, 30, 3000]))
    travel = draw.integers(0, longest, (places, places)) * (draw.random((places, places)) < 0.9)
    travel[draw.random((places, places)) < 0.1] = 5 * longest
    order, departure = [0, *1 + draw.permutation(places - 1), 0], draw.integers(0, 2) * longest
    times = np.zeros(places, int)
    times[order[1:]] = departure + np.cumsum(travel[order[:-1], order[1:]])
    widths = draw.integers(0, longest * draw.choice([1, 3, 9, 400]), (2, places))
    opens = np.maximum(times - widths[0] + draw.choice([0, 0, longest]), 0)
    opens[0] = departure
    closes = np.maximum(times + widths[1] - draw.choice([0, 0, longest // 2]), opens)
    tables = travel, np.column_stack([opens, closes])
    return [[[entry * unit for entry in row] for row in table.tolist()] for table in tables]


def like_dumas(places, width, seed):
    """Points in a square of 50, and windows around the times of a second-nearest neighbour tour."""
    draw = np.random.default_rng(seed)
    points = draw.uniform(0, 50, (places, 2))
    travel = np.linalg.norm(points[:, None] - points, axis=2).astype(int)
    times, left, here = np.zeros(places, int), list(range(1, places)), 0
    while left:
        place = sorted(left, key=travel[here].__getitem__)[:2][-1]
        left.remove(place)
        times[place], here = times[here] + travel[here, place], place
    before, after = draw.integers(0, width // 2 + 1, (2, places))
    windows = np.column_stack([np.maximum(times - before, 0), times + after])
    windows[0] = 0, (windows[:, 1] + travel[:, 0]).max()
    return travel, windows


def assert_solved(travel, windows, objective):
    problem = sc.tsptw(travel, windows, objective=objective)
    tours = feasible_tours(travel, windows, objective)
    result = sc.solve(dataclasses.replace(problem, heuristic=None), "exact", **ONE_THREAD)
    if tours:
        assert (result.status, tours[result.solution]) == ("optimal", min(tours.values()))
        assert result.objective == pytest.approx(min(tours.values()), rel=1e-15)
    else:
        assert result.status == "infeasible"
    return bool(tours)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("places", [1, 2, 3, 7])
@pytest.mark.usefixtures("either_bound_on_tours")
def test_the_optimum_is_that_of_brute_force(places, objective, request):
    if places < 7:
        request.getfixturevalue("general_code")
    outcomes = {assert_solved(*drawn(places, seed), objective) for seed in range(12 * places)}
    assert outcomes == {True, places == 1}


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("unit", [Fraction(1, 10), Fraction(10_001, 10**5), 10**9 + 7])
def test_decimals_and_large_times_are_exact(unit, objective):
    for seed in range(20):
        assert_solved(*drawn(7, seed, unit), objective)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_optimal_tour_is_counted(objective):
    for seed in range(30):
        travel, windows = drawn(7, seed)
        costs = list(feasible_tours(travel, windows, objective).values())
        problem = sc.tsptw(travel, windows, objective=objective)
        result = sc.solve(problem, "exact", all=True, **ONE_THREAD)
        assert (result.count or 0) == costs.count(min(costs, default=None)), seed


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_heuristic_alone_finds_the_optimum_of_a_small_instance(objective):
    for seed in range(30):
        travel, windows = drawn(7, seed)
        problem = sc.tsptw(travel, windows, objective=objective)
        result = sc.solve(problem, iterations=5000, seed=1, **ONE_THREAD)
        least = min(feasible_tours(travel, windows, objective).values(), default=None)
        assert result.objective == least, seed


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_model_passes_the_check(objective):
    for seed in range(5):
        sc.check(sc.tsptw(*drawn(7, seed), objective=objective), time_limit=1)


def test_the_model_passes_the_check_with_sets_of_two_words():
    sc.check(sc.tsptw(*like_dumas(70, 60, 0)))


@pytest.mark.usefixtures("general_code")
def test_a_place_may_be_in_reach_only_by_a_detour():
    travel = [[0, 1, 50], [50, 0, 1], [1, 50, 0]]
    assert sc.solve(sc.tsptw(travel, [(0, 3), (0, 1), (2, 2)]), **ONE_THREAD).objective == 3
    assert sc.solve(sc.tsptw(travel, [(0, 2), (0, 1), (2, 2)]), **ONE_THREAD).status == "infeasible"


def test_what_is_no_tour_from_the_depot_is_infeasible():
    problem = sc.tsptw(np.ones((3, 3), int), [(0, 9)] * 3)
    feasible = [s for s in itertools.product(range(3), repeat=3) if problem.evaluate(s) == 3]
    assert feasible == [(0, 1, 2), (0, 2, 1)]


@pytest.mark.parametrize("width", [120, 160])
@pytest.mark.usefixtures("general_code")
def test_a_tour_is_found_where_few_are_feasible(width):
    travel, windows = like_dumas(200, width, width)
    result = sc.solve(sc.tsptw(travel, windows), iterations=60_000, seed=1, **ONE_THREAD)
    assert cost_of(travel, windows, result.solution, "distance") == result.objective


@pytest.mark.parametrize(
    ("file", "optimum"), [("dumas/n60w100.001.txt", 515), ("gendreau/n60w140.001.txt", 423)]
)
def test_a_published_optimum_is_proved_in_few_nodes(data, file, optimum):
    result = sc.solve(sc.read(data / "tsptw" / file), "exact", **ONE_THREAD)
    assert (result.status, result.objective) == ("optimal", optimum)
    assert result.nodes < 100_000


def test_the_search_compiles_for_a_gpu():
    assert backends.explorers_ptx(sc.tsptw(*drawn(7, 0), service=1, start=2))


def test_the_shapes_of_the_data_depend_on_the_number_of_places_alone():
    shapes = {tuple(map(np.shape, sc.tsptw(*drawn(7, seed)).data)) for seed in range(9)}
    assert len(shapes) == 1


def test_the_objective_is_part_of_the_identity():
    problems = [sc.tsptw(*drawn(3, 0), objective=objective) for objective in OBJECTIVES]
    assert len(set(map(instance_id, problems))) == 2


def test_a_renamed_copy_is_trusted_but_its_bound_is_refused_for_the_opposite_sense():
    problem = sc.tsptw(*drawn(3, 0))
    assert is_trusted(dataclasses.replace(problem, name="copy"))
    with pytest.raises(sc.InputError, match=r"changed in maximize.*bound=None and options=None"):
        sc.solve(dataclasses.replace(problem, maximize=True), "exact")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"travel": [[0, 1]]}, "travel must be a square table"),
        ({"travel": [[0, -1], [1, 0]]}, r"travel\[0\]\[1\] is negative"),
        ({"windows": [(0, 9)]}, "windows must have 2 pairs"),
        ({"windows": [(0, 9), (2.5, 2)]}, "place 1 closes at 2, before it opens at 2.5"),
        ({"windows": [(0, 9), (2**60, 2**60)]}, "too large"),
        ({"objective": "time"}, "distance"),
        ({"labels": ["Depot"]}, "2 names"),
    ],
)
def test_wrong_arguments_are_named(changes, message):
    with pytest.raises(sc.InputError, match=message):
        sc.tsptw(**{"travel": [[0, 1], [1, 0]], "windows": [(0, 9), (0, 9)]} | changes)
