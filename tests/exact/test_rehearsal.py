"""The dial is tuned before a proof, in the same way on any hardware."""

import math

import backends
import oracles
import pytest
from deepening import TA030, after_each_slice, assert_deepened_to, solve

import secateur as sc
from secateur.exact import time_budget
from secateur.exact.deepening import rehearsal
from secateur.exact.local_ledger import LocalWorkLedger
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.time_budget import TimeBudget
from secateur.exact.worker_group import WorkerPlan
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor

pytestmark = pytest.mark.usefixtures("general_code")
CUTOFF = 3648  # for ta056, whose optimum is 3679


def proof(method="exact", cutoff=CUTOFF, **options):
    options = {"device": "cpu", "threads": 1, **options}
    result = sc.solve(sc.read("ta056"), method, cutoff=cutoff, **options)
    assert (result.status, result.bound) == ("cutoff", cutoff)
    return result.nodes


def setting_for(name, limit=WORST, seconds=math.inf):
    return rehearsal.rehearse(Task(sc.read(name)), limit, seconds, backends.silent, bool)


def test_a_fresh_proof_has_a_smaller_tree_and_the_same_however_it_runs(tmp_path, monkeypatch):
    tuned = proof()
    assert proof(threads=2) == proof("auto") == tuned
    path = tmp_path / "c"
    for seconds in (0, 0.01):
        options = {"cutoff": CUTOFF, "device": "cpu", "threads": 1, "time_limit": seconds}
        sc.solve(sc.read("ta056"), "exact", checkpoint=path, **options)
    assert proof(checkpoint=path) == tuned
    assert proof(sc.Exact(stealing="none"), threads=2) == tuned
    monkeypatch.setattr(rehearsal, "SMALL_SPACE", math.factorial(50))
    assert tuned < 0.85 * proof()


@pytest.mark.gpu
def test_a_card_searches_the_same_tuned_tree():
    assert proof(device="gpu") == proof()


def test_the_setting_depends_on_the_instance_and_not_on_a_far_limit():
    assert setting_for("ta051") == setting_for("ta051", 3846) != setting_for("ta056")


def test_the_dial_is_left_for_a_small_tree_or_for_lack_of_time():
    assert setting_for("ta056", 3625) == setting_for("ta051", seconds=0) == 0


def test_a_solution_ends_the_rehearsal_and_is_found_again():
    result = sc.solve(sc.read("ta031"), "exact", cutoff=3000, device="cpu", threads=1)
    assert (result.status, result.objective) == ("optimal", 2724)


@pytest.mark.parametrize("seed", range(6))
def test_rehearsed_proofs_against_brute_force(seed, monkeypatch):
    monkeypatch.setattr(rehearsal, "SMALL_SPACE", 1)
    monkeypatch.setattr(rehearsal, "TELLING", 1)
    monkeypatch.setattr(rehearsal, "LEAST_NODES", 8)
    monkeypatch.setattr("secateur.exact.deepening.dial.LEAST_NODES", 0)
    times = oracles.random_table(7, 5, seed)
    problem, optimum = sc.flowshop(times), oracles.optimum(times)
    for cutoff in (None, optimum + 1):
        result = sc.solve(problem, "exact", cutoff=cutoff, device="cpu", threads=2)
        assert (result.status, result.objective) == ("optimal", optimum)


def test_auto_leaves_a_long_proof_for_steps_unless_it_has_a_cutoff(monkeypatch):
    monkeypatch.setattr(rehearsal, "SMALL_SPACE", 1)
    monkeypatch.setattr(time_budget, "FIRST_SECONDS", 0)
    monkeypatch.setattr(TimeBudget, "_is_beyond", lambda it, reach, _: reach < it.deadline)
    steps = set()
    after_each_slice(monkeypatch, lambda it: steps.add(it.step))
    assert_deepened_to(solve("ta030", "auto", cutoff=TA030 + 1), TA030)
    assert len(steps) == 1
    assert_deepened_to(solve("ta030", "auto"), TA030)
    assert len(steps) > 4


@pytest.mark.parametrize(("seconds", "is_sorted"), [(0.5, True), (2, False)])
def test_auto_soon_stops_sorting_below_a_cutoff_that_nothing_beats(seconds, is_sorted, monkeypatch):
    task = Task(sc.read("ta056"))
    settings = SearchSettings(backends.whole(task.space), limit=3679, heuristic=object)
    search = ExactSearch(task, settings, WorkerPlan([]), Monitor())
    monkeypatch.setattr(LocalWorkLedger, "seconds", seconds)
    assert (search._ranked_rows() > task.depth) == is_sorted
