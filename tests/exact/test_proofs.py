"""Whole searches against brute force, a naive tree and published optima."""

import csv
import itertools

import backends
import numpy as np
import oracles
import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st

import secateur as sc

VARIANTS = [
    ("one-machine", "adaptive"),
    ("one-machine", "forward"),
    ("johnson", "alternating"),
    ("johnson", "adaptive"),
    ("both", "adaptive"),
]
FIRST_TWENTY = [1278, 1359, 1081, 1293, 1235, 1195, 1234, 1206, 1230, 1108]
FIRST_TWENTY += [1582, 1659, 1496, 1377, 1419, 1397, 1484, 1538, 1593, 1591]


def assert_proved(result, times, optimum):
    assert (result.status, result.stop_reason) == ("optimal", "completed")
    assert result.objective == result.bound == optimum
    assert sorted(result.solution) == list(range(len(times)))
    assert oracles.makespan(times, result.solution) == optimum


@pytest.mark.parametrize(("bound", "branching"), VARIANTS)
@pytest.mark.parametrize("kind", backends.COMPILED)
@settings(max_examples=40)
@given(oracles.tables(6, 4), st.integers(1, 5), st.booleans())
def test_search_agrees_with_brute_force(kind, bound, branching, times, explorers, sort_children):
    problem, optimum = sc.flowshop(times, bound=bound, branching=branching), oracles.optimum(times)
    options = {"explorers": explorers, "sort_children": sort_children}
    assert_proved(backends.search(problem, kind, **options), times, optimum)
    assert_proved(backends.search(problem, kind, cutoff=optimum + 1, **options), times, optimum)
    closed = backends.search(problem, kind, cutoff=optimum, **options)
    assert (closed.status, closed.bound, closed.solution) == ("cutoff", optimum, None)
    assert closed.nodes == oracles.tree_size(times, optimum, bound, branching)


@pytest.mark.parametrize(("bound", "branching"), VARIANTS)
@pytest.mark.parametrize("size", [(1, 1), (2, 3), (5, 1), (6, 3)])
def test_simulated_gpu_agrees_with_brute_force(size, bound, branching):
    times = oracles.random_table(*size, seed=3)
    problem, optimum = sc.flowshop(times, bound=bound, branching=branching), oracles.optimum(times)
    assert_proved(backends.search(problem, "simulator", explorers=6), times, optimum)
    closed = backends.search(problem, "simulator", cutoff=optimum, explorers=6)
    assert closed.nodes == oracles.tree_size(times, optimum, bound, branching)


@pytest.mark.parametrize("kind", backends.COMPILED)
@pytest.mark.parametrize(
    ("size", "least", "largest", "bound"),
    [
        ((1, 1), 0, 9, "one-machine"),
        ((2, 1), 0, 9, "both"),
        ((6, 4), 0, 0, "one-machine"),
        ((6, 4), 3000, 3276, "one-machine"),  # the top of 16 bits
        ((7, 3), 0, 10**8, "one-machine"),
        ((7, 3), 0, 2**58, "both"),
    ],
)
def test_edge_sizes_and_wide_times(kind, size, least, largest, bound):
    for seed in range(5):
        times = least + oracles.random_table(*size, seed, largest - least)
        problem, optimum = sc.flowshop(times, bound=bound), oracles.optimum(times)
        assert_proved(backends.search(problem, kind), times, optimum)
        assert_proved(sc.solve(problem, device=kind, threads=2), times, optimum)


@pytest.mark.parametrize("kind", backends.COMPILED)
def test_more_than_64_jobs_against_johnsons_rule(kind):
    for seed in range(3):
        times = oracles.random_table(131, 2, seed)
        order = sorted(
            range(131),
            key=lambda j: (0, times[j, 0]) if times[j, 0] < times[j, 1] else (1, -times[j, 1]),
        )
        result = backends.search(sc.flowshop(times, bound="both"), kind, explorers=3)
        assert_proved(result, times, oracles.makespan(times, order))


@pytest.mark.parametrize("kind", backends.COMPILED)
def test_the_largest_promised_shop_stops_with_a_schedule_and_a_bound(kind):
    times = oracles.random_table(800, 60, 0)
    result = sc.solve(sc.flowshop(times), device=kind, threads=2, time_limit=1)
    assert (result.status, result.stop_reason) == ("feasible", "time_limit")
    assert times.sum(0).max() < result.bound < result.objective
    assert result.objective == oracles.makespan(times, result.solution)


@pytest.mark.parametrize("kind", backends.COMPILED)
def test_the_first_twenty_of_taillard_from_nothing(kind):
    for number, optimum in enumerate(FIRST_TWENTY, 1):
        problem = sc.read(f"ta{number:03}")
        assert_proved(sc.solve(problem, "exact", device=kind), problem.data.times, optimum)


@pytest.mark.parametrize(
    "options",
    [
        {"device": "cpu", "threads": 1},
        {"device": "cpu", "threads": 2},
        {"device": "cpu", "threads": 9},
        pytest.param({"device": "gpu"}, marks=pytest.mark.gpu),
        pytest.param({"device": "gpu:0,gpu:0,cpu", "threads": 3}, marks=pytest.mark.gpu),
    ],
)
def test_the_tree_of_ta030_is_the_same_on_every_device(options):
    problem = sc.read("ta030")
    for sort_children in (False, True):
        method = sc.Exact(sort_children=sort_children)
        closed = sc.solve(problem, method, cutoff=2178, **options)
        assert (closed.status, closed.nodes) == ("cutoff", 2_341_353)
        assert_proved(sc.solve(problem, method, cutoff=2179, **options), problem.data.times, 2178)


@pytest.mark.parametrize("name", ["VFR20_5_1", "hel2", "reC01", "reC05", "reC07", "reC09"])
def test_published_optima_from_files(name, data):
    with open(data / "optima.csv") as file:
        row = next(row for row in csv.DictReader(file) if row["instance"] == name)
    problem = sc.read(
        f"{data / row['file']}:{name}" if "orlib" in row["file"] else data / row["file"]
    )
    assert_proved(sc.solve(problem, device="cpu"), problem.data.times, int(row["best_known"]))


@pytest.mark.parametrize("kind", backends.COMPILED)
@settings(max_examples=30)
@given(oracles.tables(6, 4), st.lists(st.integers(0, 720), min_size=2, max_size=2, unique=True))
def test_an_interval_gives_its_best_and_claims_nothing_more(kind, times, ends):
    start, stop = sorted(ends)
    inside = dict(itertools.islice(oracles.all_makespans(times).items(), start, stop))
    method = sc.Exact(interval=(start, stop), explorers=64)
    result = sc.solve(sc.flowshop(times), method, device=kind, threads=1)
    assert inside[result.solution] == result.objective == min(inside.values())
    claim = ("optimal", result.objective) if len(inside) == 720 else ("feasible", None)
    assert (result.status, result.bound) == claim
    assert result.stop_reason == "completed"


@pytest.mark.parametrize("kind", backends.EVERY)
def test_another_problem_runs_on_the_same_engine(kind):
    for seed in range(3):
        price = oracles.random_table(5, 5, seed)
        result = backends.search(toy.assignment(price), kind)
        assert (result.status, result.objective) == ("optimal", toy.cheapest(price))
        assert result.labels == result.solution


@pytest.mark.parametrize("kind", backends.EVERY)
def test_a_bound_above_a_solution_fails_loudly(kind):
    with pytest.raises(sc.VerificationError, match="wrong bound"):
        backends.search(toy.assignment(np.ones((5, 5), int), overstated=1), kind)


def test_a_heuristic_that_understates_a_cost_fails_loudly():
    def boast(data, memory, best, best_cost, chance):
        for position in range(len(best)):
            best[position] = position
        return 1

    heuristic = sc.Heuristic(memory={}, step=boast)
    with pytest.raises(sc.VerificationError, match="from the original data it costs 5"):
        sc.solve(toy.assignment(np.ones((5, 5), int), heuristic=heuristic), device="cpu")
