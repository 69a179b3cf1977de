"""Iterative deepening never raises the bound past the optimum, and reaches it when given time."""

import dataclasses
import json
import math
import random
import types

import backends
import numpy as np
import oracles
import pytest
from deepening import (
    TA011,
    TA023,
    TA030,
    after_each_slice,
    assert_deepened_to,
    deepen,
    header,
    solve,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from problems.test_knapsack import feasible
from problems.test_qap import all_costs, matrices
from problems.test_tsp import all_routes, instances

import secateur as sc
from secateur.checkpoint.store import Store
from secateur.exact.deepening.cutoffs import Choice, CutoffSchedule
from secateur.exact.deepening.ledger import DeepeningStart, IterativeDeepening, Unfinished
from secateur.exact.forecasting import step_estimator
from secateur.exact.ledger import Tally
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.time_budget import TimeBudget
from secateur.exact.worker_group import WorkerPlan
from secateur.model.solution import Solution
from secateur.model.task import Task
from secateur.runtime.display import Display
from secateur.runtime.monitor import Closing, Forecast, Monitor
from secateur.runtime.status import Progress


@pytest.mark.parametrize("kinds", [["stepped"], ["stepped", "cpu"]], ids="+".join)
@settings(max_examples=10)
@given(oracles.tables(6, 4, 99))
def test_a_flow_shop_against_brute_force(kinds, times):
    problem, optimum = sc.flowshop(times), oracles.optimum(times)
    assert_deepened_to(deepen(problem, *kinds), optimum)
    assert_deepened_to(deepen(problem, *kinds, cutoff=optimum + 1), optimum)
    closed = deepen(problem, *kinds, cutoff=optimum)
    assert (closed.status, closed.bound, closed.solution) == ("cutoff", optimum, None)


@pytest.mark.parametrize("kind", ["simulator", backends.GPU])
def test_a_gpu_takes_step_after_step(kind):
    times = oracles.random_table(6, 4, seed=3)
    result = deepen(sc.flowshop(times), kind, explorers=6)
    assert_deepened_to(result, oracles.optimum(times))
    assert len({moment.bound for moment in result.history}) > 3


@settings(max_examples=10)
@given(matrices, matrices)
def test_a_qap_with_symmetry_and_negative_costs(a, b):
    assert_deepened_to(deepen(sc.qap(a, b), "stepped"), min(all_costs(a, b).values()))


@pytest.mark.usefixtures("general_code")
@settings(max_examples=15)
@given(instances(st.just(7)))
def test_a_tsp_with_fractions_and_closed_roads(instance):
    table, options = instance
    routes = all_routes(table, **options)
    try:
        problem = sc.tsp(table, **options)
    except sc.InputError:
        assert not routes
        return
    result = deepen(problem, "stepped")
    if routes:
        assert_deepened_to(result, min(routes.values()))
    else:
        assert result.status == "infeasible"


@pytest.mark.parametrize("kind", ["small", "huge", "float"])
def test_a_maximum_is_approached_from_above(kind):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        weights = rng.integers(1, 30, 6 if kind == "float" else 7).tolist()
        profits = [int(rng.integers(1, 2**55 if kind == "huge" else 99)) for _ in weights]
        if kind == "float":
            profits = [1e12, *(rng.random(5) * 1e11).tolist()]
        capacity = sum(weights) // 2
        optimum = max(feasible(profits, weights, capacity).values())
        assert_deepened_to(deepen(sc.knapsack(profits, weights, capacity), "stepped"), optimum, -1)


@settings(max_examples=10)
@given(oracles.tables(6, 4, 99), st.integers(0, 99))
def test_steps_may_be_cut_back_at_any_moment(times, seed):
    chance = random.Random(seed)
    with pytest.MonkeyPatch.context() as patch:
        after_each_slice(patch, lambda it: chance.random() < 0.2 and it.shrink(it.step, 2))
        result = deepen(sc.flowshop(times), "stepped", "stepped")
    assert_deepened_to(result, oracles.optimum(times))


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_long_proof_before_them_does_not_keep_steps_from_being_cut_back(is_stored, monkeypatch):
    times = oracles.random_table(6, 4, seed=3)
    problem, optimum, cutoffs = sc.flowshop(times), oracles.optimum(times), set()
    stored = Unfinished(backends.whole(problem.space), optimum, 1000, False) if is_stored else None
    monkeypatch.setattr("secateur.exact.deepening.ledger.OVERRUN", 0.1)
    monkeypatch.setattr("secateur.exact.deepening.ledger.LEAST_PATIENCE", 0)
    monkeypatch.setattr(
        CutoffSchedule, "choose", lambda _, at, *__, **___: Choice(max(optimum, at + 1), 1)
    )
    after_each_slice(monkeypatch, lambda it: it.step.level and cutoffs.add(it.step.cutoff))
    options = {"earlier": Tally(10**12), "deepening_start": DeepeningStart(True, (), stored)}
    assert_deepened_to(deepen(problem, "stepped", **options), optimum)
    assert min(cutoffs) < optimum


def test_a_step_is_the_tree_of_its_cutoff_and_no_worker_is_made_twice(tmp_path):
    times = oracles.random_table(6, 4, seed=3)
    result = deepen(
        sc.flowshop(times), "stepped", cutoff=oracles.optimum(times), path=tmp_path / "c"
    )
    steps = header(tmp_path / "c")["steps"]
    assert len(steps) > 2
    assert all(nodes == oracles.tree_size(times, int(cutoff)) for cutoff, nodes, _ in steps)
    assert [worker.nodes for worker in result.workers] == [result.nodes]


@pytest.mark.parametrize("seed", range(4))
def test_runs_that_stop_within_steps_keep_their_bound_and_their_work(seed, tmp_path, monkeypatch):
    chance, times, path = random.Random(seed), oracles.random_table(6, 4, seed), tmp_path / "c"
    after_each_slice(monkeypatch, lambda it: chance.random() < 0.3 and it.stop())
    results = [deepen(sc.flowshop(times), "stepped", path=path)]
    while results[-1].status != "optimal":
        results.append(deepen(sc.flowshop(times), "stepped", path=path))
        for cutoff, nodes, _ in header(path)["steps"]:
            assert nodes <= oracles.tree_size(times, int(cutoff))
    assert_deepened_to(results[-1], oracles.optimum(times))
    for field in ("bound", "nodes"):
        values = [getattr(result, field) for result in results]
        assert values == sorted(values)


@pytest.mark.parametrize("seed", range(2))
def test_every_checkpoint_on_the_way_leads_to_the_optimum(seed, tmp_path):
    """Whatever happens meanwhile: a turn to steps, lower cutoffs, and solutions from elsewhere."""
    chance, times, path = random.Random(seed), oracles.random_table(6, 4, seed), tmp_path / "c"
    problem, costs, files = sc.flowshop(times), oracles.all_makespans(times), []

    def meddle(deepening):
        if chance.random() < 0.3:
            deepening.deepen()
            deepening.shrink(deepening.step, 2)
        order = min(chance.sample(sorted(costs), 3), key=costs.get)
        deepening.offer(Solution(costs[order], order))
        deepening.wait(0.001)  # for the next global snapshot

    with pytest.MonkeyPatch.context() as patch:
        after_each_slice(patch, meddle)
        patch.setattr(Store, "write", lambda _, pieces: files.append(b"".join(pieces)))
        deepen(
            problem, "stepped", "stepped", path=path, deepening_start=DeepeningStart(at_once=False)
        )
    for content in chance.sample(files, min(len(files), 6)):
        for deepening_start in (None, DeepeningStart(at_once=True)):
            path.write_bytes(content)
            assert_deepened_to(
                deepen(problem, "cpu", path=path, deepening_start=deepening_start),
                min(costs.values()),
            )


def stop_from(patch, nodes):
    """Stop the search within a step, once so many nodes are done."""

    def stop(deepening):
        if deepening.tally.nodes > nodes and deepening.step.nodes:
            deepening.stop()

    after_each_slice(patch, stop)
    patch.setattr("secateur.exact.worker_group.SLICE", 0.001)


def test_a_stored_step_goes_on_and_a_proof_takes_over_the_bound(tmp_path, monkeypatch):
    path = tmp_path / "c"
    stop_from(monkeypatch, 100_000)
    first = solve("ta030", cutoff=TA030 + 1, checkpoint=path)
    step = header(path)["stages"]["step"]
    assert first.bound < int(step["limit"]) <= TA030
    stop_from(monkeypatch, 0)
    solve("ta030", cutoff=TA030 + 1, checkpoint=path)
    later = header(path)
    reached = later["stages"].get("step", {"limit": None})
    assert (reached["limit"] == step["limit"] and reached["nodes"] > step["nodes"]) or (
        step["limit"] in [cutoff for cutoff, *_ in later["steps"]]
    )
    monkeypatch.undo()
    options = {"cutoff": TA030 + 1, "checkpoint": path}
    assert solve("ta030", "exact", time_limit=0, **options).bound >= first.bound
    assert solve("ta030", "exact", **options).objective == TA030
    again = solve("ta030", checkpoint=path)
    assert (again.status, again.objective, again.workers) == ("optimal", TA030, ())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_stored_bound_serves_under_any_cutoff(tmp_path):
    path = tmp_path / "steps"
    for cutoff, proved in ((1560, 1560), (1500, 1560), (1575, 1575)):
        result = solve("ta011", cutoff=cutoff, checkpoint=path)
        assert result.bound == cutoff
        assert solve("ta011", cutoff=proved, checkpoint=path).nodes == result.nodes
    assert_deepened_to(solve("ta011", checkpoint=path), TA011)


def test_the_cost_of_closing_lies_between_the_last_step_and_the_whole_space(monkeypatch):
    task = Task(sc.read("ta011"))
    step = types.SimpleNamespace(nodes=5000)
    deepening = types.SimpleNamespace(pace=1.0, step=step, is_at_top=False)
    estimator, progress = (
        step_estimator.StepEstimator(task, deepening, 0.1),
        types.SimpleNamespace(closed=False, nodes=0),
    )
    for guess, expected in ((3.0, 5000), (1e6, 1e6), (1e90, 2 * math.factorial(20))):
        monkeypatch.setattr(estimator, "_nodes_to_close", lambda guess=guess: guess)
        assert estimator.closing(progress).nodes_left == pytest.approx(expected)


def test_steps_leave_a_stored_proof_its_work(tmp_path, monkeypatch):
    options = {"cutoff": TA030, "checkpoint": tmp_path / "c"}
    before = solve("ta030", "exact", time_limit=0.005, **options).nodes
    stop_from(monkeypatch, before + 1000)
    between = solve("ta030", **options).nodes
    monkeypatch.undo()
    whole = solve("ta030", "exact", cutoff=TA030).nodes
    assert solve("ta030", "exact", **options).nodes - between == whole - before


def test_with_its_heuristic_it_proves_counts_and_calls_back():
    seen = []
    result = solve("ta011", callback=seen.append, threads=2)
    assert_deepened_to(result, TA011)
    assert (result.method, seen[-1].objective) == ("bound", TA011)
    times = oracles.random_table(6, 4, seed=1, largest=5)
    costs = list(oracles.all_makespans(times).values())
    counted = sc.solve(sc.flowshop(times), "bound", device="cpu", all=True)
    assert counted.count == costs.count(min(costs))


@pytest.mark.parametrize(
    ("options", "reason"), [({"time_limit": 0}, "time_limit"), ({"target": 2400}, "target")]
)
def test_an_early_stop_has_a_true_bound(options, reason):
    result = solve("ta023", **options)
    assert (result.status, result.stop_reason) == ("feasible", reason)
    assert 0 < result.bound <= TA023 <= result.objective


def test_the_cost_of_closing_is_estimated_and_worded_so(monkeypatch):
    monkeypatch.setattr(step_estimator, "DELAY", 0)
    monkeypatch.setattr(step_estimator, "REST", 0)
    look = step_estimator.StepEstimator._look_at_proof

    def thrice(self, *arguments):
        for _ in range(3):
            look(self, *arguments)
        self._deepening.wait(0.2)
        self._deepening.stop()

    monkeypatch.setattr(step_estimator.StepEstimator, "_look_at_proof", thrice)
    result = solve("ta021", cutoff=2297)
    assert 0.2 < result.nodes_to_close / 5e8 < 5  # about the size of that proof
    assert json.loads(result.to_json())["seconds_to_close"] == result.seconds_to_close > 0
    assert "more nodes" in str(result)
    assert "rough estimate" in str(result)


def test_progress_marks_the_cost_of_closing_as_an_estimate(capsys):
    Display().update(Progress(2.0, None, None, 7, 10, False), Closing(1e14, 1e9, 2.2e14))
    assert "est. 3 days to close  est. 2e14 nodes" in capsys.readouterr().err


def test_auto_takes_steps_where_a_proof_is_out_of_reach(monkeypatch):
    cutoffs = set()
    monkeypatch.setattr(
        TimeBudget, "reason_to_deepen", lambda it: not it.is_deepening and "a proof is out of reach"
    )
    monkeypatch.setattr("secateur.exact.worker_group.SLICE", 0.001)
    after_each_slice(monkeypatch, lambda it: cutoffs.add(it.step.cutoff))
    assert_deepened_to(solve("ta030", "auto"), TA030)
    assert len(cutoffs) > 3


@pytest.mark.parametrize(
    ("now", "proof", "changes", "deepens"),
    [
        (10, 2000, {}, True),
        (10, 600, {}, False),
        (50, 600, {}, True),
        (50, 600, {"keep": print}, False),
        (59, 100, {}, True),
        (59, 100, {"gives_up": True}, False),
    ],
)
def test_auto_gives_up_a_proof_that_the_time_left_is_far_too_short_for(
    now, proof, changes, deepens, monkeypatch
):
    """Unless a checkpoint keeps its work, or it is so near that `auto` would go on."""
    task = Task(sc.flowshop(oracles.random_table(6, 4, seed=3)))
    given = {
        "limit": 10**6,
        "heuristic": True,
        "deepening_start": DeepeningStart(at_once=False),
        **changes,
    }
    given["time_limit"] = 60
    search = ExactSearch(
        task, SearchSettings(backends.whole(task.space), **given), WorkerPlan([]), Monitor()
    )
    search._forecaster.latest = Forecast(nodes=proof, speed=1)
    monkeypatch.setattr(IterativeDeepening, "seconds", now)
    assert bool(search._budget.reason_to_deepen()) == deepens


def test_a_problem_without_a_heuristic_gets_an_incumbent_too():
    problem = dataclasses.replace(sc.read("ta023"), heuristic=None)
    result = sc.solve(problem, "bound", device="cpu", threads=1, time_limit=0.1)
    assert result.bound <= TA023 <= result.objective


def test_a_step_that_cannot_end_in_time_is_lowered(monkeypatch):
    """Its cutoff is far too high, and the clock always has a tenth of a second left."""
    monkeypatch.setattr(CutoffSchedule, "choose", lambda *_, **__: Choice(TA023 - 1, 1e18))
    monkeypatch.setattr(IterativeDeepening, "seconds_left", 0.1)
    steps = set()
    monkeypatch.setattr("secateur.exact.worker_group.SLICE", 0.01)
    after_each_slice(monkeypatch, lambda it: (steps.add(it.step), len(steps) > 2 and it.stop()))
    result = solve("ta023", cutoff=TA023)
    assert result.history[0].bound < result.bound < TA023 - 1


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("ta001", {"cluster": "local:1"}, "one machine"),
        ("ta001", {"iterations": 5}, "for heuristics"),
        ("perceptron:9x9", {}, "has a bound"),
    ],
)
def test_what_it_cannot_do_is_refused(problem, options, message):
    with pytest.raises(sc.InputError, match=message):
        solve(problem, **options)
