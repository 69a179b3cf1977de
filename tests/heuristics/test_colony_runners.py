"""Ant colonies as runners: slices, migrants, candidate lists, plain Python, and refusals."""

import dataclasses
import gc
import math
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from ants import (
    SIZE,
    Prices,
    assigned,
    colonies,
    own,
    priced,
    run,
    table,
    tours_of,
    travelled,
)
from backends import GPU, silent

import secateur as sc
from secateur.heuristics.colony import exchanges, settings
from secateur.heuristics.colony.layout import UNTIL
from secateur.heuristics.kernels import layout
from secateur.heuristics.runners import candidates, colony_batch, factories
from secateur.heuristics.runners.walk import Walk
from secateur.heuristics.task import HeuristicTask
from secateur.model import spaces
from secateur.model.scale import UNBOUNDED, WORST, Scale
from secateur.model.solution import Solution


@pytest.mark.parametrize(
    "method", [sc.AntSystem(walks=3), sc.MMAS(walks=3, ants=7)], ids=["ant-system", "mmas"]
)
@pytest.mark.parametrize("kind", ["cpu", GPU])
def test_slices_threads_and_restarts_change_nothing(kind, method):
    def outcome(runner, seconds):
        return run(runner, 12, seconds), runner.stats.tolist(), tours_of(runner)[:5].tolist()

    problem = sc.tsp(table())
    with colonies(kind, problem, method, threads=1) as runner:
        expected = outcome(runner, 10)
    with colonies(kind, problem, method, seed=1, threads=3) as runner:
        assert outcome(runner, 10) != expected
        runner.advance(0, WORST, UNBOUNDED)
        runner.restart((0,))
        assert (runner.best(), runner.stats["iterations"].max()) == (None, 0)
        assert outcome(runner, 0) == expected


@pytest.mark.parametrize("kind", ["cpu", GPU])
def test_a_colony_goes_on_from_what_it_is_told(kind):
    distances = np.full((SIZE, SIZE), 100)
    order = np.array([0, *np.random.default_rng(0).permutation(SIZE - 1) + 1])
    distances[order, np.roll(order, -1)] = 99
    told = Solution(99 * SIZE, tuple(order.tolist()))
    with colonies(kind, sc.tsp(distances), sc.AntSystem(walks=2)) as runner:
        runner.tell(told)
        assert runner.best() == told
        assert runner.send(layout.SEND_BEST)["solution"].tolist() == [order.tolist()] * 2
        assert run(runner, 1) == told
        arcs = distances[tours_of(runner)[:SIZE], np.roll(tours_of(runner)[:SIZE], -1, axis=1)]
    assert (arcs == 99).mean() > 0.5


def test_a_long_iteration_is_left_and_its_best_ant_is_known():
    problem = sc.tsp(table())
    with colonies("cpu", problem, sc.MMAS(ants=100_000)) as runner:
        runner.interrupt()
        began = time.perf_counter()
        runner.advance(100, WORST, UNBOUNDED)
        assert time.perf_counter() - began < 5
        assert runner.stats["iterations"].tolist() == [0]
        assert problem.evaluate(runner.best().order) == runner.best().cost


@pytest.mark.parametrize("route", [{}, {"end": 3}], ids=str)
@pytest.mark.parametrize("symmetric", [True, False])
def test_local_search_goes_on_from_round_to_round(symmetric, route, monkeypatch):
    monkeypatch.setattr(exchanges, "LOOKS", 2)
    problem, costs = sc.tsp(table(9, 0, symmetric), **route), []
    with colonies("python", problem, sc.MMAS(ants=1, beta=0)) as runner:
        while not runner.stats["iterations"]:
            runner.work(1)
            costs.append(problem.evaluate(runner.best().order))
            assert costs[-1] == runner.best().cost
    assert len(costs) > 4
    assert costs[0] > costs[-1] == min(costs)


def test_solve_runs_islands_of_colonies():
    method = sc.MMAS(walks=2, ants=4, islands=sc.Islands(topology="ring", every=3))
    first, second = (
        sc.solve(sc.tsp(table()), method, iterations=10, threads=count, device="cpu")
        for count in (1, 2)
    )
    assert first.solution == second.solution


def test_a_colony_walks_beside_a_proof():
    problem = dataclasses.replace(sc.tsp(table()), heuristic="mmas")
    walk = Walk(problem, Scale(), (0,), silent)
    found = walk.advance(1, None)
    assert problem.evaluate(found.order) == found.cost > walk.advance(500, found).cost


def test_a_colony_is_told_of_a_gain_on_any_scale():
    problem, scale = sc.tsp(table(5) * 1e-20), Scale(real=True)
    orders = sorted(spaces.every_solution(problem.space), key=problem.evaluate)
    with colonies("python", problem, sc.AntSystem()) as runner:
        for order in (orders[-1], orders[0]):
            runner.tell(Solution(key := scale.key(problem.evaluate(order)), tuple(order)))
            assert runner.best().cost == key


def test_the_usual_candidates_are_all_items_where_lists_would_split_ties(monkeypatch):
    def candidates(problem, **settings):
        with colonies("python", problem, sc.MMAS(local_search=False, **settings)) as runner:
            return runner._config.candidates, runner._bytes(runner._counts(1, 1), runner._types)

    def masked(allowed):
        mask = Prices(1 * (table(symmetric=False).argsort(axis=1) < allowed))
        return sc.Problem(sc.Permutation(SIZE), data=mask, cost=assigned, desirability=priced)

    count, needed = candidates(masked(25))
    assert count == SIZE
    assert candidates(masked(25), candidates=20)[0] == 20
    assert candidates(masked(20))[0] == candidates(masked(9))[0] == 20
    assert candidates(sc.tsp(table() // 50))[0] == 20
    monkeypatch.setattr(colony_batch, "HOST_MEMORY", needed - 1)
    assert candidates(masked(25))[0] == 20


def test_devices_share_candidate_lists_that_are_freed_with_the_task(monkeypatch):
    looks, look = [], candidates.CandidateLists._look
    monkeypatch.setattr(
        candidates.CandidateLists, "_look", lambda s: looks.append(weakref.ref(s)) or look(s)
    )
    task = HeuristicTask(sc.tsp(table()), Scale(), sc.AntSystem())
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda seed, each: factories.in_python(each, 1, seed, silent).close(),
                [(0,), (1,)],
                [task] * 2,
            )
        )
    assert len(looks) == 1
    del task
    gc.collect()
    assert looks[0]() is None


def test_candidate_lists_keep_no_table_of_all_pairs(monkeypatch):
    monkeypatch.setattr(candidates, "RESERVE", 1)
    monkeypatch.setattr(settings, "NEAR", 2)
    found = candidates.candidate_lists(
        HeuristicTask(sc.tsp(table()), Scale(), sc.AntSystem()), False, silent
    )
    kept = [each for each in vars(found).values() if isinstance(each, np.ndarray)]
    assert max(each.size for each in kept) <= 2 * SIZE


def test_plain_python_takes_long_rounds_only_while_the_cost_is_quick(monkeypatch):
    clock, seconds, calls = [0.0], [0.0], []

    def cost(data, order):
        clock[0] += seconds[0]
        calls.append(order.tolist())
        return int(order @ np.arange(7))

    def longest_round(runner):
        runner._control[UNTIL], counts = WORST, []
        for _ in range(8):
            before = len(calls)
            runner.work(1)
            counts.append(len(calls) - before)
        return max(counts)

    monkeypatch.setattr(
        "secateur.heuristics.runners.colonies.time", SimpleNamespace(perf_counter=lambda: clock[0])
    )
    task = HeuristicTask(sc.Problem(sc.Permutation(7), cost=cost), Scale(), sc.MMAS(ants=1))
    with closing(factories.in_python(task, 1, (0,), silent)) as runner:
        run(runner, 1)
        assert 8 < longest_round(runner) <= 32
        seconds[0] = 1.0
        run(runner, runner.stats["iterations"][0] + 2)
        assert longest_round(runner) <= 2


def test_a_cost_that_raises_in_plain_python_is_reported():
    def broken(data, order):
        return [][0]

    task = HeuristicTask(sc.Problem(sc.Permutation(3), cost=broken), Scale(), sc.MMAS())
    with (
        closing(factories.in_python(task, 1, (0,), silent)) as runner,
        pytest.raises(sc.VerificationError, match=r"broken fails at line .*IndexError"),
    ):
        run(runner, 1)


def test_what_ants_cannot_take_is_refused():
    def nothing(data, solution) -> int:
        return 0

    for space, method, message in (
        (sc.Binary(5), "mmas", "for a Permutation or a Tour"),
        (sc.Permutation(30_001), "mmas", "up to 30,000 items"),
        (sc.Permutation(20_000), "ant-system", "has room for .*fewer ants"),
        (sc.Permutation(9), sc.MMAS(candidates=3), "distance or desirability"),
    ):
        with pytest.raises(sc.InputError, match=message):
            sc.solve(sc.Problem(space, cost=nothing, trusted=True), method, device="cpu")
    for wrong in ({"rho": 0}, {"ants": 0}, {"alpha": math.nan}, {"local_search": 1}):
        with pytest.raises(sc.InputError, match=next(iter(wrong))):
            sc.MMAS(**wrong)
    with pytest.raises(sc.InputError, match="for a Tour"):
        own(sc.Permutation(5), assigned, distance=priced)


def test_wrong_hints_are_caught():
    from secateur.checking.moves import look_for_wrong_moves

    right = own(sc.Tour(5), travelled, distance=priced)
    look_for_wrong_moves(HeuristicTask.of(right, Scale()), 10, 0, 0)
    wrong = dataclasses.replace(right, distance=lambda data, one, other: data.price[other, one])
    with pytest.raises(sc.VerificationError, match="add up to"):
        look_for_wrong_moves(HeuristicTask.of(wrong, Scale()), 10, 0, 0)
    negative = own(sc.Permutation(5), assigned, desirability=lambda data, at, item: at - item)
    with pytest.raises(sc.VerificationError, match=r"desirability\(data, 0, 1\) must be"):
        colonies("python", negative, sc.MMAS())
