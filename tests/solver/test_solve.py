"""What `solve` promises besides the optimum."""

import json
import math
import os
import signal
from contextlib import closing

import backends
import numpy as np
import oracles
import pytest

import secateur as sc
from secateur.common.errors import GpuError
from secateur.exact import time_budget, worker_group
from secateur.exact.forecasting.estimate import Estimator
from secateur.exact.work import Work
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor
from secateur.solver.request import Request
from secateur.solver.run import run
from secateur.targets import gpu

HARD, ITS_OPTIMUM = "ta023", 2326


class Listener(Monitor):
    def __init__(self):
        super().__init__()
        self.notices = []
        self.notice = self.notices.append


def listen(name, device="cpu"):
    monitor = Listener()
    result = run(Request(problem=sc.read(name), device=device, threads=1), monitor)
    return result, " ".join(monitor.notices)


def assert_stopped_honestly(result, reason):
    assert (result.status, result.stop_reason) == ("feasible", reason)
    assert 0 < result.bound <= ITS_OPTIMUM <= result.objective
    assert result.objective == oracles.makespan(sc.read(HARD).data.times, result.solution)
    assert result.gap == (result.objective - result.bound) / result.objective


def test_every_public_name_is_there():
    assert all(getattr(sc, name) for name in sc.__all__)
    assert not hasattr(sc, "Search")


@pytest.mark.parametrize("seconds", [0, 0.02])
@pytest.mark.parametrize("device", backends.COMPILED)
def test_any_time_limit_gives_a_schedule_and_a_true_bound(device, seconds):
    result = sc.solve(sc.read(HARD), device=device, time_limit=seconds)
    assert_stopped_honestly(result, "time_limit")


def test_ctrl_c_returns_the_best_so_far_and_is_then_restored(monkeypatch):
    monkeypatch.setattr(Monitor, "update", lambda *_: os.kill(os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert_stopped_honestly(sc.solve(sc.read(HARD), "exact", device="cpu"), "interrupted")
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)


def test_auto_gives_up_and_says_how_to_go_on(monkeypatch):
    monkeypatch.setattr(time_budget, "AUTO_SECONDS", 0.2)
    monkeypatch.setattr(time_budget, "IN_SIGHT_SECONDS", -1)
    result, notices = listen(HARD)
    assert_stopped_honestly(result, "time_limit")
    assert "give a time limit or choose the method exact" in notices


def test_auto_goes_on_when_a_proof_is_in_sight(monkeypatch):
    monkeypatch.setattr(time_budget, "AUTO_SECONDS", 0.0)
    monkeypatch.setattr(time_budget.TimeBudget, "_in_sight", lambda _: True)
    result, notices = listen("ta030")
    assert (result.status, result.objective) == ("optimal", 2178)
    assert "a proof is in sight" in notices


@pytest.mark.parametrize("error", [GpuError, ImportError])
def test_auto_goes_on_without_a_gpu_that_fails(monkeypatch, error):
    def cards():
        raise error("it fell off the bus")

    monkeypatch.setattr(worker_group, "ADD_GPUS_AFTER", 0)
    monkeypatch.setattr(gpu, "likely_cards", lambda: 1)
    monkeypatch.setattr(gpu, "cards", cards)
    result, notices = listen("ta030", "auto")
    assert result.status == "optimal"
    assert "going on without a GPU: it fell off the bus" in notices


def test_a_worker_that_fails_fails_the_search(monkeypatch):
    def explore(*_):
        raise GpuError("lost with its work")

    monkeypatch.setattr("secateur.exact.workers.threads.ThreadWorker.explore", explore)
    with pytest.raises(GpuError, match="lost with its work"):
        sc.solve(sc.read("ta030"), device="cpu")


@pytest.mark.parametrize("method", ["auto", "exact"])
@pytest.mark.parametrize(
    ("cutoff", "status", "bound"),
    [
        (1278, "cutoff", 1278),
        (1277.5, "cutoff", 1278),
        (1278.5, "optimal", 1278),
        (-5, "cutoff", -5),
        (10**30, "optimal", 1278),
        (math.inf, "optimal", 1278),
    ],
)
def test_a_cutoff_seeks_only_what_is_strictly_better(method, cutoff, status, bound):
    result = sc.solve(sc.read("ta001"), method, device="cpu", cutoff=cutoff)
    assert (result.status, result.bound) == (status, bound)
    assert result.objective == (1278 if status == "optimal" else None)


def test_the_result_is_one_json_object_in_the_users_names(capsys):
    names = ["=1+1", "\x1b[31m", np.int64(7), "é", "e", "f"]
    result = sc.solve(
        sc.flowshop(oracles.random_table(6, 4, 0), labels=names), device="cpu", seed=3
    )
    fields = json.loads(result.to_json())
    assert set(fields) == {
        *("status", "stop_reason", "objective", "bound", "gap", "tolerance", "solution", "labels"),
        *("count", "solutions", "nodes", "iterations", "search_seconds", "compile_seconds", "seed"),
        *("workers", "history", "energy", "format_version", "facts"),
        *("problem", "problem_id", "maximize", "method", "settings", "policy"),
        *("count_nodes", "nodes_to_close", "seconds_to_close", "checkpoint_error", "left_out"),
    }
    assert fields["labels"] == [names[job] for job in fields["solution"]]
    assert (fields["gap"], fields["seed"], fields["format_version"]) == (0, 3, 1)
    assert fields["history"][-1]["objective"] == fields["history"][-1]["bound"] == result.objective
    assert sum(worker["nodes"] for worker in fields["workers"]) == result.nodes
    assert "\x1b" not in str(result)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "taboo"}, "method must be one of auto, exact, enumerate, .* not 'taboo'"),
        ({"device": "tpu"}, "device must be"),
        ({"device": None}, "device must be"),
        ({"threads": 0}, "threads must be a whole number from 1"),
        ({"threads": 10**5}, "cores?, threads must be"),
        ({"threads": 1.5}, "not 1.5"),
        ({"time_limit": -1}, "time_limit must be a number of at least 0"),
        ({"time_limit": math.nan}, "time_limit"),
        ({"cutoff": "5"}, "cutoff must be a number"),
        ({"seed": -1}, "seed"),
        ({"method": sc.Exact(interval=(0, 7))}, "number of solutions, 6"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_compiled(arguments, message):
    with pytest.raises(sc.InputError, match=message):
        sc.solve(sc.flowshop([[1], [2], [3]]), **arguments)


@pytest.mark.parametrize("interval", [(3, 3), (-1, 2), (1,), "0:5"])
def test_an_interval_must_hold_something(interval):
    with pytest.raises(sc.InputError, match="interval"):
        sc.Exact(interval=interval)


def test_the_estimate_of_a_tree_is_near_its_size():
    with closing(Estimator(Task(sc.read("ta030")), backends.silent)) as estimator:
        estimates = [
            estimator.nodes_left(Work.whole(sc.Permutation(20)), np.ones(1), 2178)
            for _ in range(10)
        ]
    assert np.mean(estimates) == pytest.approx(2_341_353, rel=0.3)
