"""The travelling salesman's bounds and rules, against brute force and TSPLIB."""

import dataclasses
import itertools
import math
import random
from contextlib import closing

import backends
import numpy as np
import pytest
from exact.test_handover import relay
from hypothesis import given, settings
from hypothesis import strategies as st

import secateur as sc
from secateur.checking.bounds import look_for_contradictions
from secateur.model.scale import WORST, Scale
from secateur.model.spaces import canonical
from secateur.model.task import Task
from secateur.problems.tsp.proof.search import BOUNDS


@st.composite
def instances(draw, sizes, fractions=st.booleans()):  # noqa: B008
    """Draw a table and the options of `tsp`, with every kind of rule and many ties."""
    size, rng = draw(sizes), np.random.default_rng(draw(st.integers(0, 2**32)))
    table = rng.integers(-2, draw(st.sampled_from([2, 10, 1000])), (size, size)).astype(float)
    table += rng.random((size, size)) * draw(fractions)
    table[rng.random((size, size)) < draw(st.sampled_from([0, 0, 0.2]))] = math.inf
    if draw(st.booleans()):
        table = np.triu(table) + np.triu(table, 1).T
    cities = rng.permutation(size).tolist()
    pairs = [rng.choice(size, 2, replace=False).tolist() for _ in range(2 * (size > 1))]
    options = {
        "open": draw(st.booleans()),
        "start": draw(st.sampled_from([None, cities[0]])),
        "end": draw(st.sampled_from([None, None, cities[-1]])),
        "fixed": pairs[: draw(st.sampled_from([0, 0, 1, 2]))],
    }
    return table, options


def all_routes(table, open=False, start=None, end=None, fixed=()):
    """Return the length of every allowed route, each written one way."""
    is_open, routes = open or end is not None, {}
    symmetric = (table == table.T).all()
    for order in itertools.permutations(range(len(table))):
        first = start if is_open else start or 0
        if first not in (None, order[0]) or end not in (None, order[-1]):
            continue
        arcs = [(a, b) for a, b in itertools.pairwise(order + order[:1] * (not is_open)) if a != b]
        reverse = order[::-1] if is_open else order[:1] + order[:0:-1]
        is_copy = symmetric and reverse < order and not (is_open and (start, end) != (None, None))
        has_all = all((a, b) in arcs or (symmetric and (b, a) in arcs) for a, b in fixed)
        if has_all and not is_copy and (length := sum(table[arc] for arc in arcs)) < math.inf:
            routes[order] = length
    return routes


def shortest(routes):
    best = min(routes.values(), default=None)
    return best, tuple(order for order in routes if routes[order] == pytest.approx(best, abs=1e-11))


def task_of(problem):
    return Task(problem, Scale(real=problem.data.distance.dtype.kind == "f"))


@pytest.mark.parametrize("bound", BOUNDS)
@settings(max_examples=30)
@given(instances(st.integers(1, 5)))
def test_no_bound_cuts_off_a_route_and_the_cost_keeps_the_rules(bound, instance):
    table, options = instance
    problem = sc.tsp(table, bound=bound, **options)
    allowed = all_routes(table, **options)
    for order in all_routes(np.nan_to_num(table, posinf=0) + np.eye(len(table), k=1), **options):
        written = canonical(problem.space, order)
        assert problem.evaluate(order) == pytest.approx(allowed.get(written, sc.INFEASIBLE))
    assert look_for_contradictions(task_of(problem), 60, math.inf, 0).is_whole


@pytest.mark.parametrize("bound", BOUNDS)
@settings(max_examples=6)
@given(instances(st.integers(1, 4)))
def test_the_smallest_sizes_in_the_simulator(bound, instance):
    table, options = instance
    task, routes = task_of(sc.tsp(table, bound=bound, **options)), all_routes(table, **options)
    best, optima = shortest(routes)
    outcome = backends.run_search(task, "simulator", explorers=2)
    assert outcome.progress.closed
    assert outcome.progress.objective == pytest.approx(best)
    assert best is None or outcome.progress.incumbent.order in optima


@pytest.mark.parametrize("device", backends.COMPILED)
@pytest.mark.parametrize("bound", BOUNDS)
@settings(max_examples=50)
@given(instances(st.just(7), fractions=st.just(False)))
def test_every_optimal_route_is_found_once(device, bound, instance):
    table, options = instance
    problem = dataclasses.replace(sc.tsp(table, bound=bound, **options), heuristic=None)
    best, optima = shortest(all_routes(table, **options))
    result = sc.solve(problem, sc.Exact(explorers=32), device=device, threads=2, keep=5040)
    assert result.status == ("optimal" if optima else "infeasible")
    assert (result.objective, result.count, result.solutions) == (best, len(optima), optima)
    assert result.solution in (optima or [None])


@pytest.mark.parametrize("device", backends.COMPILED)
def test_enumeration_agrees_with_the_proof(device):
    for seed in range(5):
        table = np.random.default_rng(seed).integers(0, 4, (7, 7))
        for each in (table, table + table.T):
            result = sc.solve(sc.tsp(each, start=seed, end=6), "enumerate", device=device, keep=999)
            assert (result.objective, result.solutions) == shortest(all_routes(each, True, seed, 6))


@pytest.mark.parametrize("bound", BOUNDS)
def test_float_routes_within_the_tolerance_are_all_counted(bound):
    table = np.full((4, 4), 0.25)
    table[0, 1] += 7e-10
    task = task_of(sc.tsp(table, bound=bound)).to_count(0)
    limit = task.scale.last_tie(task.scale.key(1.0)) + 1
    assert backends.run_search(task, "simulator", cutoff=limit).ledger.tally.counted == 6


@pytest.mark.parametrize("bound", BOUNDS)
def test_a_search_that_is_stopped_at_once_has_a_true_bound(bound):
    for seed in range(10):
        table = np.random.default_rng(seed).integers(0, 99, (7, 7))
        progress = backends.run_search(
            Task(sc.tsp(table, bound=bound)), "stepped", time_limit=0
        ).progress
        assert 0 < progress.bound <= min(all_routes(table).values())


@pytest.mark.parametrize("kind", ["stepped", backends.GPU])
@pytest.mark.parametrize("bound", BOUNDS)
def test_the_optimum_survives_every_hand_over(kind, bound):
    for seed in range(5):
        table = np.random.default_rng(seed).integers(0, 99, (7, 7))
        with closing(backends.worker(kind, sc.tsp(table, bound=bound))) as worker:
            found = relay(worker, 7, WORST, random.Random(seed), lambda work, limit: limit)[1]
        assert found == min(all_routes(table).values())


def test_the_roots_bounds_are_the_least_assignment_and_no_less():
    table = np.random.default_rng(3).integers(0, 99, (6, 6))
    orders = (order for order in itertools.permutations(range(6)) if all(np.arange(6) != order))
    least = min(table[range(6), order].sum() for order in orders)
    trees, assigned = (Task(sc.tsp(table, bound=bound)).data for bound in BOUNDS[1:3])
    assert assigned.floor == least * assigned.scale
    assert assigned.floor < trees.floor <= min(all_routes(table).values()) * trees.scale


def test_a_huge_float_for_a_closed_road_does_not_blur_the_bound():
    table = np.random.default_rng(0).random((6, 6))
    table[0, 1] = 1e18
    tables = Task(sc.tsp(table)).data
    assert 0.9 < tables.floor / tables.scale / min(all_routes(table).values()) <= 1


def test_a_round_trip_may_be_given_from_any_city_but_an_open_route_may_not():
    table = np.random.default_rng(0).integers(0, 99, (4, 4))
    assert sc.tsp(table).evaluate([2, 3, 0, 1]) == table[range(4), [1, 2, 3, 0]].sum()
    with pytest.raises(sc.InputError, match="must start at the route's start, which is item 1"):
        sc.tsp(table, start=1, open=True).evaluate([0, 1, 2, 3])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([[0, 1]], {}, "square"),
        ([[0, "far"], [1, 0]], {}, r"distances\[0\]\[1\] is 'far'"),
        ([[0, 1], [math.nan, 0]], {}, r"distances\[1\]\[0\] is nan"),
        ([[0, 2**63], [1, 0]], {}, "could pass 64 bits"),
        ([[0, 2**55], [math.inf, 0]], {}, "with the fines"),
        ([[0, 1], [1, 0]], {"start": 2}, "start must be a whole number from 0 to 1"),
        ([[0, 1], [1, 0]], {"start": 1, "end": 1, "open": True}, "cannot end where it starts"),
        ([[0, 1], [1, 0]], {"fixed": [(1, 1)]}, "joins a city to itself"),
        ([[0, 1], [1, 0]], {"bound": "best"}, "bound must be one of auto, held-karp"),
    ],
)
def test_bad_instances_are_refused(table, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.tsp(table, **options)
