"""Ant colonies against brute force.

Compiled tests share two shapes: Ant System and MMAS on 40 cities. The rest run in plain Python or
in the simulator, or need a card.
"""

import itertools
import math

import numpy as np
import pytest
from ants import OWN, SIZE, colonies, run, table, tours_of, trails_of
from backends import GPU

import secateur as sc
from secateur.heuristics.colony import settings
from secateur.heuristics.colony.layout import FIRST_ANT
from secateur.model import spaces
from secateur.model.scale import WORST


def brute_force(problem):
    costs = map(problem.evaluate, spaces.every_solution(problem.space))
    feasible = [cost for cost in costs if cost != sc.INFEASIBLE]
    return max(feasible) if problem.maximize else min(feasible)


def assert_finds_the_optimum(kind, problem, method, iterations=60):
    optimum = brute_force(problem)
    with colonies(kind, problem, method) as runner:
        scale = runner._task.scale
        best = run(runner, iterations, target=scale.reach(optimum))
        weights = runner._device.download(runner._arrays.rows)["weight"]
    assert problem.evaluate(best.order) == scale.value(best.cost) == pytest.approx(optimum, abs=0)
    assert ((weights == 0) | (weights >= np.finfo(np.float32).tiny)).all()
    assert np.isfinite(weights).all()


def nasty(name, symmetric):
    distances, chance = table(6, 1, symmetric).astype(float), table(6, 2, symmetric)
    return {
        "zeros": distances * (chance > 90),
        "all zero": distances * 0,
        "negative": distances - 100,
        "forbidden": np.where(chance > 110, math.inf, distances),
        "huge": distances.astype(int) + 2**54,
        "huge floats": np.where(chance > 90, 1e299, distances + 0.5),
        "tiny": distances * 1e-12 + 1e-9,
        "mixed": np.where(chance > 90, distances * 1e9, distances * 1e-300),
    }[name]


NASTY = ["zeros", "all zero", "negative", "forbidden", "huge", "huge floats", "tiny", "mixed"]
METHODS = [sc.AntSystem(ants=8, beta=1), sc.MMAS(ants=3, candidates=2)]


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("name", NASTY)
@pytest.mark.parametrize("kind", ["python", GPU])
def test_nasty_distances_give_the_optimum(kind, name, symmetric):
    assert_finds_the_optimum(kind, sc.tsp(nasty(name, symmetric)), METHODS[1])


@pytest.mark.parametrize("name", NASTY)
def test_nasty_distances_leave_ant_system_valid_tours_and_normal_weights(name, monkeypatch):
    monkeypatch.setattr(settings, "NEAR", 2)
    problem = sc.tsp(nasty(name, symmetric=False))
    with colonies("python", problem, sc.AntSystem(ants=3, alpha=9, beta=9, rho=1)) as runner:
        run(runner, 2)
        assert (np.sort(tours_of(runner)) == np.arange(6)).all()
        weights = runner._arrays.trails["far_weight"]
    assert ((weights == 0) | ((weights >= np.finfo(np.float32).tiny) & (weights <= 1))).all()


ROUTES = [
    {"open": True},
    {"start": 2, "open": True},
    {"end": 2},
    {"start": 4, "end": 1},
    {"start": 3},
    {"fixed": [(0, 3), (3, 5)]},
]


@pytest.mark.parametrize("route", ROUTES, ids=str)
@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("kind", ["python", GPU])
def test_open_and_pinned_routes_give_the_optimum(kind, symmetric, route):
    assert_finds_the_optimum(kind, sc.tsp(table(6, 3, symmetric), **route), METHODS[1])


@pytest.mark.parametrize("route", [{}, {"open": True}, {"end": 0, "open": True}], ids=str)
@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_smallest_routes(size, route):
    for method in METHODS:
        assert_finds_the_optimum("python", sc.tsp(table(size, 0, False), **route), method)


@pytest.mark.parametrize("route", [*ROUTES, {}], ids=str)
@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("kind", ["cpu", GPU])
def test_every_ant_has_a_valid_route_at_its_true_cost(kind, symmetric, route):
    problem = sc.tsp(table(symmetric=symmetric), **route)
    with colonies(kind, problem, sc.MMAS(ants=20)) as runner:
        run(runner, 5)
        costs = runner._device.download(runner._arrays.states)["cost"][FIRST_ANT:]
        assert [problem.evaluate(tour) for tour in tours_of(runner)] == costs.tolist()
    assert costs.max() < 0.65 * 100 * SIZE


@pytest.mark.parametrize("name", OWN)
def test_any_permutation_problem_gives_its_optimum(name):
    assert_finds_the_optimum("python", OWN[name](4), sc.AntSystem(ants=20, rho=0.05))
    assert_finds_the_optimum("python", OWN[name](5), sc.MMAS(ants=2))


def test_trails_on_positions_reward_a_maximum_and_ignore_the_infeasible():
    problem = OWN["maximum"](4)
    with colonies("python", problem, sc.AntSystem(ants=10)) as runner:
        best = problem.evaluate(run(runner, 1).order)
        expected = np.full((4, 4), 0.5 * 0.5)
        for order in tours_of(runner):
            if (cost := problem.evaluate(order)) != sc.INFEASIBLE:
                expected[range(4), order] += 0.5 / 10 * best / (2 * best - cost)
        assert trails_of(runner) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", ["cpu", GPU])
def test_a_colony_learns_its_way_through_forbidden_arcs(kind):
    chance = np.random.default_rng(0)
    distances = np.where(chance.random((SIZE, SIZE)) < 0.08, table(), math.inf)
    order = chance.permutation(SIZE)
    distances[order, np.roll(order, -1)] = 120
    problem = sc.tsp(distances)
    with colonies(kind, problem, sc.MMAS()) as runner:
        best = run(runner, 1000, target=WORST - 1)
    assert problem.evaluate(best.order) == best.cost


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("simulator", "qap"),
        *(pytest.param("gpu", name, marks=pytest.mark.gpu) for name in OWN),
    ],
)
def test_ants_in_lockstep_descend_to_local_optima(kind, name):
    problem = OWN[name](5)
    with colonies(kind, problem, sc.MMAS(ants=3)) as runner:
        run(runner, 1, seconds=0)
        tours = tours_of(runner)
    sign, loose = -1 if problem.maximize else 1, range(isinstance(problem.space, sc.Tour), 5)
    swaps = [] if problem.distance else list(itertools.combinations(loose, 2))
    for tour in tours.tolist():
        for one, other in swaps:
            swapped = list(tour)
            swapped[one], swapped[other] = tour[other], tour[one]
            cost = problem.evaluate(swapped)
            assert cost == sc.INFEASIBLE or sign * cost >= sign * problem.evaluate(tour)
    if kind == "gpu":
        assert_finds_the_optimum(kind, problem, sc.MMAS())
