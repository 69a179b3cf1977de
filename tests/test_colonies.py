"""Ant colonies against brute force, and as runners.

Compiled tests share two shapes: Ant System and MMAS on 40 cities. The rest run in plain Python or
in the simulator, or need a card.
"""

import dataclasses
import gc
import itertools
import math
import shutil
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from backends import GPU, silent
from nests import SIZE, Prices, colonies, run, table, tours_of, trails_of

import secateur as sc
from secateur.heuristics import layout
from secateur.heuristics.colony import exchanges, nest, plan, survey
from secateur.heuristics.colony.layout import FIRST_ANT, UNTIL
from secateur.heuristics.course import Course
from secateur.heuristics.walk import Walk
from secateur.model import spaces
from secateur.model.scale import UNBOUNDED, WORST, Scale
from secateur.model.solution import Solution
from secateur.runtime import recruiting
from secateur.targets.capture import capture


def brute_force(problem):
    costs = map(problem.evaluate, spaces.every_solution(problem.space))
    feasible = [cost for cost in costs if cost != sc.INFEASIBLE]
    return max(feasible) if problem.maximize else min(feasible)


def assert_finds_the_optimum(kind, problem, method, iterations=60):
    optimum = brute_force(problem)
    with colonies(kind, problem, method) as runner:
        scale = runner._course.scale
        best = run(runner, iterations, target=scale.reach(optimum))
        weights = runner._device.download(runner._bank.rows)["weight"]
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
    monkeypatch.setattr(plan, "NEAR", 2)
    problem = sc.tsp(nasty(name, symmetric=False))
    with colonies("python", problem, sc.AntSystem(ants=3, alpha=9, beta=9, rho=1)) as runner:
        run(runner, 2)
        assert (np.sort(tours_of(runner)) == np.arange(6)).all()
        weights = runner._bank.trails["far_weight"]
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
        costs = runner._device.download(runner._bank.states)["cost"][FIRST_ANT:]
        assert [problem.evaluate(tour) for tour in tours_of(runner)] == costs.tolist()
    assert costs.max() < 0.65 * 100 * SIZE


def assigned(data, order):
    total = 0
    for position in range(len(order)):
        total += data.price[position, order[position]]
    return sc.INFEASIBLE if order[1] < order[2] else total


def cheapness(data, position, item):
    return 1 / abs(data.price[position, item])


def travelled(data, order):
    total = 0
    for position in range(len(order)):
        total += data.price[order[position - 1], order[position]]
    return total


def priced(data, one, other):
    return data.price[one, other]


def own(space, cost, shift=0, **options):
    prices = Prices(table(space.size, 4, False) + shift)
    return sc.Problem(space, data=prices, cost=cost, **options)


OWN = {
    "positions": lambda n: own(sc.Permutation(n), assigned),
    "desirability": lambda n: own(sc.Permutation(n), assigned, desirability=cheapness),
    "maximum": lambda n: own(sc.Permutation(n), assigned, 0.5, maximize=True),
    "negative": lambda n: own(sc.Permutation(n), assigned, -100),
    "tour": lambda n: own(sc.Tour(n), travelled),
    "longest tour": lambda n: own(sc.Tour(n), travelled, distance=priced, maximize=True),
    "qap": lambda n: sc.qap(table(n, 1) // 20, table(n, 2) // 20),
    "flowshop": lambda n: sc.flowshop(table(n, 1, False)),
}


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
    [("simulator", "qap"), *(pytest.param("gpu", name, marks=pytest.mark.gpu) for name in OWN)],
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


@pytest.mark.parametrize(
    "method", [sc.AntSystem(walks=3), sc.MMAS(walks=3, ants=7)], ids=["ant-system", "mmas"]
)
@pytest.mark.parametrize("kind", ["cpu", GPU])
def test_slices_threads_and_restarts_change_nothing(kind, method):
    def outcome(runner, seconds):
        return run(runner, 12, seconds), runner.marks.tolist(), tours_of(runner)[:5].tolist()

    problem = sc.tsp(table())
    with colonies(kind, problem, method, threads=1) as runner:
        expected = outcome(runner, 10)
    with colonies(kind, problem, method, seed=1, threads=3) as runner:
        assert outcome(runner, 10) != expected
        runner.advance(0, WORST, UNBOUNDED)
        runner.restart((0,))
        assert (runner.best(), runner.marks["iterations"].max()) == (None, 0)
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
        assert runner.marks["iterations"].tolist() == [0]
        assert problem.evaluate(runner.best().order) == runner.best().cost


@pytest.mark.parametrize("route", [{}, {"end": 3}], ids=str)
@pytest.mark.parametrize("symmetric", [True, False])
def test_local_search_goes_on_from_round_to_round(symmetric, route, monkeypatch):
    monkeypatch.setattr(exchanges, "LOOKS", 2)
    problem, costs = sc.tsp(table(9, 0, symmetric), **route), []
    with colonies("python", problem, sc.MMAS(ants=1, beta=0)) as runner:
        while not runner.marks["iterations"]:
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
            return runner._plan.candidates, runner._bytes(runner._counts(1, 1), runner._types)

    def masked(allowed):
        mask = Prices(1 * (table(symmetric=False).argsort(axis=1) < allowed))
        return sc.Problem(sc.Permutation(SIZE), data=mask, cost=assigned, desirability=priced)

    count, needed = candidates(masked(25))
    assert count == SIZE
    assert candidates(masked(25), candidates=20)[0] == 20
    assert candidates(masked(20))[0] == candidates(masked(9))[0] == 20
    assert candidates(sc.tsp(table() // 50))[0] == 20
    monkeypatch.setattr(nest, "HOST_MEMORY", needed - 1)
    assert candidates(masked(25))[0] == 20


def test_devices_share_one_survey_that_goes_with_the_course(monkeypatch):
    looks, look = [], survey.Survey._look
    monkeypatch.setattr(survey.Survey, "_look", lambda s: looks.append(weakref.ref(s)) or look(s))
    course = Course(sc.tsp(table()), Scale(), sc.AntSystem())
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda k, c: recruiting.in_python(c, 1, k, silent).close(),
                [(0,), (1,)],
                [course] * 2,
            )
        )
    assert len(looks) == 1
    del course
    gc.collect()
    assert looks[0]() is None


def test_a_survey_keeps_no_table_of_all_pairs(monkeypatch):
    monkeypatch.setattr(survey, "RESERVE", 1)
    monkeypatch.setattr(plan, "NEAR", 2)
    found = survey.survey_of(Course(sc.tsp(table()), Scale(), sc.AntSystem()), False, silent)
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
        "secateur.runtime.colonies.time", SimpleNamespace(perf_counter=lambda: clock[0])
    )
    course = Course(sc.Problem(sc.Permutation(7), cost=cost), Scale(), sc.MMAS(ants=1))
    with closing(recruiting.in_python(course, 1, (0,), silent)) as runner:
        run(runner, 1)
        assert 8 < longest_round(runner) <= 32
        seconds[0] = 1.0
        run(runner, runner.marks["iterations"][0] + 2)
        assert longest_round(runner) <= 2


def test_a_cost_that_raises_in_plain_python_is_reported():
    def broken(data, order):
        return [][0]

    course = Course(sc.Problem(sc.Permutation(3), cost=broken), Scale(), sc.MMAS())
    with (
        closing(recruiting.in_python(course, 1, (0,), silent)) as runner,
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
    for settings in ({"rho": 0}, {"ants": 0}, {"alpha": math.nan}, {"local_search": 1}):
        with pytest.raises(sc.InputError, match=next(iter(settings))):
            sc.MMAS(**settings)
    with pytest.raises(sc.InputError, match="for a Tour"):
        own(sc.Permutation(5), assigned, distance=priced)


def test_wrong_hints_are_caught():
    from secateur.checking.moves import look_for_wrong_moves

    right = own(sc.Tour(5), travelled, distance=priced)
    look_for_wrong_moves(Course.of(right, Scale()), 10, 0, 0)
    wrong = dataclasses.replace(right, distance=lambda data, one, other: data.price[other, one])
    with pytest.raises(sc.VerificationError, match="add up to"):
        look_for_wrong_moves(Course.of(wrong, Scale()), 10, 0, 0)
    negative = own(sc.Permutation(5), assigned, desirability=lambda data, at, item: at - item)
    with pytest.raises(sc.VerificationError, match=r"desirability\(data, 0, 1\) must be"):
        colonies("python", negative, sc.MMAS())


def test_the_kernels_compile_without_a_card():
    pytest.importorskip("numba_cuda")
    from secateur.targets.compiler import cuda

    class Card:
        name, lockstep = "gpu", 32

        def free_memory(self):
            return 1 << 30

        def compile(self, source, notify):
            raise StopIteration(cuda.to_ptx(capture(source), (8, 0)))

    with pytest.raises(StopIteration) as stop:
        recruiting.on_device(Course(OWN["tour"](5), Scale(), sc.AntSystem()), Card(), (0,), silent)
    for ptx in stop.value.value:
        assert cuda.assemble(ptx, (8, 0)).startswith(b"\x7fELF")
    assert "st.shared" in stop.value.value[0]


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["ant-system", "mmas"])
def test_a_card_and_threads_work_side_by_side(method):
    result = sc.solve(sc.tsp(table()), method, device="gpu:0,cpu", threads=2, iterations=20)
    assert [worker.device for worker in result.workers] == ["gpu:0", "cpu"]


@pytest.mark.gpu
def test_older_cards_reduce_to_the_same_tours(monkeypatch):
    from secateur.targets import cache
    from secateur.targets.compiler import ptx

    with colonies("gpu", sc.tsp(table()), sc.MMAS()) as runner:
        expected = run(runner, 3), tours_of(runner).tolist()
    monkeypatch.setattr(cache, "key", lambda *_: None)
    monkeypatch.setattr(ptx, "REDUCTIONS_FROM", (99, 0))
    with colonies("gpu", sc.tsp(table()), sc.MMAS()) as runner:
        assert (run(runner, 3), tours_of(runner).tolist()) == expected


@pytest.mark.gpu
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_the_kernels_pass_compute_sanitizer(tool):
    sanitizer = shutil.which("compute-sanitizer") or pytest.skip("needs compute-sanitizer")
    command = [sanitizer, "--tool", tool, "--error-exitcode", "9", sys.executable, Path(__file__)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "SUMMARY: 0 " in done.stdout


if __name__ == "__main__":  # small runs of every kernel, for compute-sanitizer to watch
    for problem, method in (
        (sc.tsp(table()), sc.AntSystem(walks=2, ants=7)),
        (sc.tsp(table(), end=3), sc.MMAS(ants=7)),
        (OWN["qap"](5), sc.MMAS(ants=7)),
    ):
        with colonies("gpu", problem, method) as runner:
            run(runner, 3)
