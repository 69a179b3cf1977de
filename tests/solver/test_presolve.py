"""A problem's own exact method: what the run makes of its findings, and what stops it."""

import os
import signal
import threading
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

import secateur as sc
from secateur import Finding


class Prices(NamedTuple):
    price: np.ndarray


def cost(data, solution) -> int:
    total = 0
    for item in range(len(solution)):
        total += data.price[item] * solution[item]
    return total if solution[0] + solution[1] < 2 else sc.INFEASIBLE


NONE, ONE, BEST = (0, 0, 0, 0), (1, 0, 0, 0), (0, 1, 1, 0)  # they cost 0, -2 and -7


def problem_with(presolve, size=4):
    data = Prices(np.array([-2, -3, -4, 0, *[1] * (size - 4)]))
    return sc.Problem(sc.Binary(size), data=data, cost=cost, presolve=presolve)


def yielding(*findings, size=4):
    return problem_with(lambda data, limit, memory: iter(findings), size)


def solve(problem, method="exact", **options):
    return sc.solve(problem, method, device="cpu", threads=1, **options)


PROVING = yielding(
    Finding(NONE, -9, 2), Finding(), Finding(np.array(BEST), nodes=3), Finding(bound=-7)
)


@pytest.fixture
def stuck():
    """A presolve that finds something, and then never yields again."""
    released = threading.Event()

    def presolve(data, limit, memory):
        yield Finding(ONE, -9)
        released.wait()

    yield problem_with(presolve)
    released.set()


@pytest.mark.parametrize("method", ["auto", "exact", sc.Exact()])
def test_a_solution_that_meets_the_bound_needs_no_tree(method):
    seen = []
    result = solve(PROVING, method, callback=seen.append)
    assert (result.status, result.stop_reason, result.solution) == ("optimal", "completed", BEST)
    assert [(each.device, each.nodes) for each in result.workers] == [("presolve on cpu", 5)]
    assert [each.objective for each in seen] == [0, -7]


@pytest.mark.parametrize(
    "method", ["enumerate", sc.Exact(scheme="ivm"), sc.Exact(interval=(0, 16))]
)
def test_a_choice_of_search_is_not_presolved(method):
    result = solve(yielding("never read"), method)
    assert (result.status, result.objective) == ("optimal", -7)


def test_the_tree_finishes_what_a_presolve_gives_up():
    seen = []
    result = solve(yielding(Finding(ONE, -9, 1000)), callback=seen.append)
    assert (result.status, result.objective) == ("optimal", -7)
    assert result.nodes == sum(each.nodes for each in result.workers) > 1000
    assert (result.history[0].objective, result.history[0].bound) == (-2, -9)
    objectives = [each.objective for each in seen]
    assert objectives == sorted({-2, *objectives}, reverse=True)


def test_so_it_does_if_the_memory_runs_out():
    def presolve(data, limit, memory):
        raise MemoryError

    assert solve(problem_with(presolve)).status == "optimal"


def test_where_no_tree_would_do_auto_goes_on_with_a_heuristic():
    result = solve(yielding(Finding([0] * 60, -7), size=60), "auto")
    assert (result.status, result.objective) == ("optimal", -7)
    assert result.iterations is not None


@pytest.mark.parametrize(
    ("bound", "status"), [(-7.000000002, "optimal"), (-7.00000002, "feasible")]
)
def test_a_float_meets_a_bound_within_its_tolerance(bound, status):
    def real_cost(data, solution) -> float:
        return float(cost(data, solution))

    problem = replace(yielding(Finding(BEST, bound)), cost=real_cost)
    assert solve(problem, target=-7).status == status


def test_the_tree_counts_the_optima():
    result = solve(PROVING, keep=5)
    assert (result.status, result.count, result.solutions) == ("optimal", 2, (BEST, (0, 1, 1, 1)))


@pytest.mark.parametrize(
    ("options", "limit", "status"),
    [({}, None, "optimal"), ({"initial": ONE}, -2, "optimal"), ({"cutoff": -7}, -7, "cutoff")],
)
def test_a_presolve_is_told_what_to_beat_and_its_memory(options, limit, status):
    told = []

    def presolve(data, limit, memory):
        told.append((limit, memory))
        yield Finding(BEST, -7)

    assert solve(problem_with(presolve), memory="1M", **options).status == status
    assert told == [(limit, 1 << 20)]


def test_a_target_stops_a_presolve(stuck):
    result = solve(stuck, target=-2)
    assert (result.stop_reason, result.objective, result.bound) == ("target", -2, -9)


def test_the_time_limit_stops_one_that_never_yields(stuck):
    assert solve(stuck, time_limit=0.05).stop_reason == "time_limit"


def test_ctrl_c_returns_and_saves_what_was_found(stuck, tmp_path):
    def interrupt(_):
        os.kill(os.getpid(), signal.SIGINT)

    result = solve(stuck, callback=interrupt, checkpoint=tmp_path / "saved")
    assert (result.stop_reason, result.solution, result.bound) == ("interrupted", ONE, -9)
    resumed = solve(yielding(), checkpoint=tmp_path / "saved")
    assert (resumed.status, resumed.history[0].objective) == ("optimal", -2)


def test_a_checkpoint_of_the_tree_keeps_its_nodes(tmp_path):
    first = solve(replace(PROVING, presolve=None), checkpoint=tmp_path / "saved")
    result = solve(PROVING, checkpoint=tmp_path / "saved")
    assert (result.status, result.nodes) == ("optimal", first.nodes + 5)


def test_what_a_callback_raises_ends_the_run(stuck):
    with pytest.raises(ZeroDivisionError):
        solve(stuck, callback=lambda found: 1 / 0)


@pytest.mark.parametrize(
    ("findings", "message"),
    [
        ([Finding((1, 1, 0, 0))], r"gave \[1, 1, 0, 0\], which is infeasible"),
        ([Finding((0, 2, 0, 0))], r"solution\[1\] must be a whole number from 0 to 1"),
        ([Finding(BEST, -6)], "nothing beats -6, but .* costs -7"),
        ([Finding(ONE, -2)], "nothing beats -2, but .* costs -4"),
        ([Finding(bound=sc.INFEASIBLE)], "nothing is feasible, but"),
    ],
)
def test_a_wrong_finding_is_caught(findings, message):
    with pytest.raises(sc.VerificationError, match=message):
        solve(yielding(*findings))


def test_the_audit_catches_a_wrong_bound_in_a_large_space():
    with pytest.raises(sc.VerificationError, match="nothing beats 0"):
        solve(yielding(Finding([0] * 60, 0), size=60))


@pytest.mark.parametrize(
    ("presolve", "message"),
    [
        (lambda data: [], r"will be called as presolve\(data, limit, memory\)"),
        (lambda data, limit, memory: Finding(BEST), "must yield its findings"),
        (lambda data, limit, memory: [BEST], "must yield a Finding"),
        (lambda data, limit, memory: [Finding(bound="7")], "bound of a Finding must be a number"),
    ],
)
def test_a_misuse_is_explained(presolve, message):
    with pytest.raises(sc.InputError, match=message):
        solve(problem_with(presolve))


def test_check_runs_the_presolve():
    assert sc.check(PROVING) == "whole"
    with pytest.raises(sc.VerificationError, match="presolve found that nothing beats -2"):
        sc.check(yielding(Finding(ONE, -2)))
