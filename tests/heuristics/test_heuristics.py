"""Every method against brute force, and the three ways to share out a walk against each other."""

import dataclasses
import signal
from contextlib import closing

import backends
import numpy as np
import pytest
import walkers

import secateur as sc
from secateur.exact.time_budget import TimeBudget
from secateur.heuristics import runner_group, search
from secateur.heuristics.migration import Migration
from secateur.heuristics.runners.walkers import GpuRunner, ThreadRunner
from secateur.heuristics.task import HeuristicTask
from secateur.model.methods import HEURISTICS, MoveMethod
from secateur.model.scale import WORST, Scale
from secateur.model.solution import Solution
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import SearchStatus

METHODS = [kind for kind in HEURISTICS.values() if issubclass(kind, MoveMethod)]
VARIANTS = [
    *(kind() for kind in METHODS),
    sc.HillClimbing(improvement="best"),
    sc.Genetic(local_search=False, population=8),
]
SPACES = [sc.Permutation(5), sc.Tour(6, start=2, end=0), sc.Binary(6), sc.Integers([3, 1, 4, 2])]


def named(each):
    return getattr(each, "name", type(each).__name__)


def spread(method, **settings):
    return dataclasses.replace(method, **settings)


@pytest.mark.parametrize("method", VARIANTS, ids=named)
@pytest.mark.parametrize("space", SPACES, ids=named)
def test_every_method_finds_the_optimum_from_the_cost_alone(method, space):
    problem = walkers.chain(space, maximize=isinstance(space, sc.Tour))
    best, alone = walkers.optimum(problem), spread(method, walks=1, parallel="algorithm")
    result, _ = walkers.run("simulator", problem, alone, target=best, iterations=2000)
    assert (result.status, result.stop_reason, result.objective) == ("feasible", "target", best)


@pytest.mark.parametrize("method", METHODS, ids=named)
@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_smallest_sizes(method, size):
    for space in (sc.Tour(size), sc.Binary(size)):
        problem = walkers.chain(space)
        result, _ = walkers.run("simulator", problem, method(walks=1), iterations=25)
        assert (result.objective, result.iterations) == (walkers.optimum(problem), 25)


def ones(chain, bits) -> int:
    return bits.sum()


@pytest.mark.parametrize(
    ("method", "iterations"),
    [(sc.Genetic(local_search=False, population=10), 900), (sc.Annealing(), 1500), (sc.Tabu(), 25)],
    ids=named,
)
def test_methods_without_a_descent_are_far_better_than_chance(method, iterations):
    problem = dataclasses.replace(walkers.chain(sc.Binary(24)), cost=ones)
    stats = walkers.run(
        "simulator", problem, spread(method, walks=1), target=0, iterations=iterations
    )[1]
    assert stats[0][0] == 0
    assert stats[0][2] > 3  # and not from the zeros that stand in for infeasible starts


def one_at_most(chain, bits) -> float:
    return sc.INFEASIBLE if bits.sum() > 1 else 0.5 - (chain.price[:, 1] * bits).sum() / 7


@pytest.mark.parametrize("method", METHODS, ids=named)
def test_floats_where_nearly_all_is_infeasible(method):
    problem = dataclasses.replace(walkers.chain(sc.Binary(9)), cost=one_at_most)
    best = walkers.optimum(problem)
    result, _ = walkers.run(
        "simulator", problem, method(walks=1), real=True, target=best, iterations=999
    )
    assert result.objective == best


def test_tabu_comes_back_from_a_kick_into_the_infeasible():
    problem = dataclasses.replace(walkers.chain(sc.Binary(12)), cost=one_at_most)
    task = HeuristicTask.of(problem, Scale(real=True), sc.Tabu(walks=1))
    runner, feasible = GpuRunner(task, backends.device("simulator"), (0,), backends.silent), 0
    for until in range(400, 600, 10):
        while runner.stats["iterations"][0] < until:
            runner.advance(1, until, -WORST)
        feasible += runner._arrays.walkers["cost"][0] < WORST
    assert feasible >= 8


def test_an_infeasible_problem_stays_unknown():
    problem = dataclasses.replace(walkers.chain(sc.Binary(3)), cost=lambda _, x: sc.INFEASIBLE)
    for method in METHODS:
        result, _ = walkers.run("simulator", problem, method(walks=1), stagnation=5)
        assert (result.status, result.stop_reason) == ("unknown", "stagnation")


def same_walks(kind, problem, method, threads, iterations):
    """Assert that a walk is the same with or without deltas, alone or with a team."""
    runs = [
        walkers.run(kind, each, spread(method, parallel=level), 3, threads, iterations=iterations)
        for each, level in (
            (problem, "solution"),
            (walkers.with_deltas(problem), "algorithm"),
            (walkers.with_deltas(problem), "iteration"),
        )
    ]
    outcomes = {(result.solution, tuple(stats)) for result, stats in runs}
    assert len(outcomes) == 1
    return outcomes.pop()


@pytest.mark.parametrize(
    "method", [sc.Tabu(walks=1), sc.Annealing(walks=1), sc.VNS(walks=2)], ids=named
)
def test_a_walk_is_the_same_whoever_evaluates_its_moves_in_the_simulator(method):
    _, stats = same_walks("simulator", walkers.chain(sc.Permutation(4)), method, 1, 4)
    assert [iterations for _, iterations, _ in stats] == [4] * method.walks


def test_a_walk_is_the_same_on_one_thread_and_on_a_team():
    problem = walkers.chain(sc.Permutation(30), top=4)
    _, stats = same_walks("cpu", problem, sc.Tabu(walks=2), 2, 40)
    assert stats[0] != stats[1]


@pytest.mark.gpu
@pytest.mark.parametrize("method", [kind(walks=3) for kind in METHODS], ids=named)
def test_a_walk_is_the_same_on_a_gpu_as_on_the_cpu(method):
    problem, steps = (
        walkers.chain(sc.Permutation(30), top=4),
        60 if method.name in ("tabu", "annealing") else 2,
    )
    result, stats = walkers.run("cpu", problem, method, 3, iterations=steps)
    assert same_walks("gpu", problem, method, 1, steps) == (result.solution, tuple(stats))


@pytest.mark.gpu
@pytest.mark.parametrize(
    "space", [sc.Tour(8, start=0), sc.Binary(12), sc.Integers([3, 1, 4, 2] * 2)], ids=named
)
def test_thousands_of_walks_on_a_gpu_repeat(space):
    problem = walkers.chain(space)
    first, second = (sc.solve(problem, "genetic", device="gpu", iterations=30) for _ in range(2))
    assert first.workers[0].walks > 1000
    assert (first.objective, first.solution) == (walkers.optimum(problem), second.solution)


@pytest.mark.parametrize("device", backends.COMPILED)
def test_islands_repeat_and_spread_the_best(device):
    problem = walkers.with_deltas(walkers.chain(sc.Permutation(30), top=999))

    def costs(islands, threads):
        method = sc.Tabu(walks=5, islands=islands, parallel="algorithm")
        return [
            stats[0]
            for stats in walkers.run(device, problem, method, 0, threads, iterations=201)[1]
        ]

    complete = sc.Islands(topology="complete", every=200)
    assert costs("ring", 1) == costs("ring", 2) != costs("none", 2)
    assert max(costs(complete, 2)) <= sorted(costs("none", 2))[1] < max(costs("none", 2))


@pytest.mark.parametrize("method", [sc.ILS(), sc.Genetic(population=3)], ids=named)
@pytest.mark.parametrize("replace", ["if-better", "worst", "random"])
def test_random_migrants_carry_their_true_cost(method, replace):
    islands = sc.Islands(every=2, send="random", replace=replace)
    problem = walkers.chain(sc.Permutation(4))
    result, stats = walkers.run(
        "simulator", problem, spread(method, walks=2, islands=islands), iterations=12
    )
    assert result.objective == min(stats)[0] == walkers.optimum(problem)


@pytest.mark.parametrize("bound", [0.5, -0.1, 1e-7, 123456.789])
def test_a_fractional_overall_bound_is_met_by_that_cost_and_no_worse_one(bound):
    scale = Scale(real=True)
    for cost, is_met in ((bound, True), (bound + 3 * scale.tolerance(bound), False)):
        status = SearchStatus(scale=scale, floor=scale.functions()["key_of_bound"](bound))
        status.offer(Solution(scale.key(cost), (0,)))
        assert status.progress().closed is is_met


def test_who_gets_whose_migrant():
    migrants = np.zeros(4, [("cost", np.int64), ("solution", np.int32, 1)])
    migrants["cost"], migrants["solution"][:, 0] = [7, 3, 9, 5], range(4)

    def senders(migration, bests=migrants["cost"]):
        arrivals = migration.route(migrants, np.array(bests))
        return [None if cost == WORST else int(sender[0]) for cost, sender in arrivals.tolist()]

    assert senders(Migration(sc.Islands(topology="ring"), 0)) == [3, 0, 1, 2]
    assert senders(Migration(sc.Islands(topology="complete"), 0)) == [1, 3, 1, 1]
    migration = Migration(sc.Islands(topology="random"), 0)
    assert {senders(migration)[0] for _ in range(40)} == {1, 2, 3}
    migration = Migration(sc.Islands(topology="ring", on="improvement"), 0)
    assert (senders(migration), senders(migration, [7, 2, 9, 5])) == (
        [3, 0, 1, 2],
        [None, None, 1, None],
    )


class TestSolve:
    problem = walkers.with_deltas(walkers.chain(sc.Permutation(30), top=999))

    def solve(self, **options):
        return sc.solve(
            dataclasses.replace(self.problem, trusted=True), "tabu", device="cpu", **options
        )

    def test_each_stop_has_its_reason(self):
        first = self.solve(iterations=50)
        assert (first.stop_reason, first.iterations, first.bound) == ("iteration_limit", 50, None)
        assert self.solve(target=first.objective).stop_reason == "target"
        assert self.solve(time_limit=0.05).stop_reason == "time_limit"
        assert self.solve(stagnation=20).stop_reason == self.solve().stop_reason == "stagnation"

    def test_a_seed_repeats_its_answer_and_another_does_not(self):
        first, again, other = (
            self.solve(iterations=30, seed=s).solution for s in (1, np.int8(1), 2)
        )
        assert first == again != other

    def test_the_history_and_the_callback_see_each_improvement(self):
        seen = []
        result = self.solve(iterations=20_000, callback=seen.append)
        objectives = [moment.objective for moment in result.history]
        assert objectives == [each.objective for each in seen] == sorted(set(objectives))[::-1]
        assert objectives[-1] == result.objective == self.problem.evaluate(result.solution)

    def test_a_start_is_never_worsened_and_a_cutoff_hides_the_rest(self):
        good = self.solve(iterations=20_000)
        assert self.solve(iterations=1, initial=good.solution).objective <= good.objective
        assert self.solve(iterations=1, cutoff=good.objective).status == "unknown"

    def test_a_target_must_also_beat_the_cutoff(self):
        good = self.solve(iterations=500).objective
        assert self.solve(target=10**9, cutoff=good + 1).objective <= good

    def test_ctrl_c_returns_the_best_so_far(self):
        result = self.solve(time_limit=200, callback=lambda _: signal.raise_signal(signal.SIGINT))
        assert (result.status, result.stop_reason) == ("feasible", "interrupted")

    def test_a_spare_gpu_joins_a_timed_run_and_one_that_fails_is_done_without(self, monkeypatch):
        task, monitor, notices = (
            HeuristicTask.of(self.problem, Scale(), sc.Tabu(walks=1)),
            Monitor(),
            [],
        )
        monkeypatch.setattr(runner_group, "ADD_GPUS_AFTER", 0)
        monkeypatch.setattr(monitor, "notice", notices.append)

        def failing():
            raise RuntimeError("it fell off the bus")

        def simulated():
            return GpuRunner(task, backends.device("simulator"), (1,), backends.silent)

        def on_cpu():
            return ThreadRunner(task, 1, (0,), backends.silent)

        stops, status = search.Stops(seconds=200), SearchStatus()
        both = search.HeuristicSearch(
            task,
            runner_group.RunnerPlan([on_cpu], lambda: [failing, simulated]),
            stops,
            (0,),
            monitor,
        )

        def report():
            if len(both.threads) == 2 and both.stats()["iterations"].all():
                status.stop()

        with closing(both):
            both.group.get_ready(bool)
            both.go(status, stops.seconds, report)
        assert [thread.runner.name for thread in both.threads] == ["cpu", "simulator"]
        assert notices == ["going on without a GPU: it fell off the bus"]

    def test_reaching_the_overall_bound_is_a_proof(self):
        free = walkers.with_deltas(walkers.chain(sc.Permutation(30), top=1))
        result = sc.solve(
            dataclasses.replace(free, overall_bound=lambda _: 0), "tabu", device="cpu"
        )
        assert (result.status, result.stop_reason, result.bound) == ("optimal", "completed", 0)

    @pytest.mark.parametrize(
        ("method", "options", "message"),
        [
            ("exact", {"iterations": 5}, "iterations is for heuristics"),
            ("tabu", {"all": True}, "only by an exact search"),
            ("tabu", {"iterations": 0}, "iterations must be a whole number"),
            (sc.Tabu(neighbourhood="flip"), {}, "no neighbourhood of a Permutation"),
            ("taboo", {}, "method must be one of auto"),
        ],
    )
    def test_bad_requests_are_refused(self, method, options, message):
        with pytest.raises(sc.InputError, match=message):
            sc.solve(self.problem, method, **options)


def test_auto_turns_to_the_heuristic_where_a_proof_is_hopeless_and_keeps_the_bound(monkeypatch):
    monkeypatch.setattr(TimeBudget, "_is_hopeless", lambda strategy, end: True)
    result = sc.solve(sc.read("ta023"), device="cpu", time_limit=1.5)
    proof, walks = result.workers
    assert proof.nodes == result.nodes > 0
    assert result.iterations >= walks.iterations > 0
    assert result.bound <= 2326 <= result.objective


def test_auto_tries_no_proof_of_a_bare_cost_over_a_vast_space():
    problem = dataclasses.replace(TestSolve.problem, heuristic="tabu", trusted=True)
    result = sc.solve(problem, device="cpu", time_limit=0.1)
    assert (result.status, result.nodes, result.bound) == ("feasible", 0, None)
