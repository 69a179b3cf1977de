"""Runs that begin with an empty cache."""

import contextlib
import functools
import itertools
import math
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import threading
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from clusters import wait_until
from scipy.optimize import linear_sum_assignment as scipy_assignment
from state_models import lengths, tour

import secateur as sc
from secateur.exact import first_try
from secateur.exact.local_ledger import LocalWorkLedger
from secateur.model import evident
from secateur.model.problem import as_built_in
from secateur.runtime import monitor
from secateur.solver import job, samples
from secateur.solver.request import Request
from secateur.solver.run import run
from secateur.targets import cache, compilers, cpu, cpu_code
from secateur.targets.compiler_process import CompilerProcess

SCALE = 3


class Prices(NamedTuple):
    price: np.ndarray


def cost(data, solution):
    total = 0
    for position, item in enumerate(solution):
        total += SCALE * data.price[position, item]
    return total


def so_far(data, solution, fixed):
    return cost(data, solution[:fixed])


def assignment(size, **changes):
    data = Prices(np.random.default_rng(size).integers(1, 50, (size, size)))
    return sc.Problem(sc.Permutation(size), data=data, **{"cost": cost} | changes)


def optimum(problem):
    return min(map(problem.evaluate, itertools.permutations(range(problem.space.size))))


@pytest.fixture
def cold(monkeypatch, tmp_path):
    monkeypatch.setenv("SECATEUR_COMPILE", "auto")
    monkeypatch.setenv("SECATEUR_CACHE", str(tmp_path / "code"))
    monkeypatch.setattr(cpu_code, "_exact_engines", {})
    monkeypatch.setattr(first_try, "_PATIENCE", 60)  # none of these may depend on the load
    monkeypatch.setattr(job, "QUICK_CHECK_SECONDS", 5)
    monkeypatch.setattr(cpu, "_REPAYS_LATER", math.inf)
    monkeypatch.setattr(cpu, "_REPAYS_NOW", math.inf)
    monkeypatch.setattr(
        compilers, "_pool", pool := compilers._Pool()
    )  # with no job of another test
    yield tmp_path / "code"
    with pool._lock:
        queued = {name for name, *_ in pool._queue}
        running = [each for name, each in pool._ordered.items() if name not in queued]
        pool._queue.clear()
        for process in pool._busy:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process._launcher.pid, signal.SIGKILL)
    wait(running)
    with pool._lock:
        pool.let_go()


@pytest.fixture
def never_compiled(cold, monkeypatch):
    monkeypatch.setattr(compilers, "order", lambda *given: Future())
    monkeypatch.setattr(first_try, "SECONDS", 200)


def test_a_small_problem_is_proved_without_a_compiler_and_its_code_comes_later(cold):
    program = """
        import contextlib, os, sys, secateur as sc
        from secateur.exact import first_try
        first_try.SECONDS = 200
        problem = sc.knapsack([6, 5, 5], [4, 3, 3], 6)
        result = sc.solve(problem, sc.Exact(scheme="ivm"), device="cpu")
        if (child := os.fork()) == 0:
            os._exit(0)
        assert os.wait()[0] == child
        with contextlib.suppress(ChildProcessError):  # no compiler is its child
            print(os.waitpid(-1, os.WNOHANG))
        print(result.status, result.objective, "numba" in sys.modules)
    """
    done = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(program)],
        capture_output=True,
        text=True,
        check=True,
    )
    assert (done.stdout, done.stderr) == ("optimal 10 False\n", "")
    wait_until(lambda: any(cold.glob("*.code")), 200)


def test_every_kind_of_small_problem_is_proved_uncompiled(never_compiled):
    draw = np.random.default_rng(0).integers
    for problem in (
        sc.flowshop(draw(1, 99, (6, 4))),
        sc.tsp(draw(1, 99, (6, 6))),
        sc.tsp(points=draw(1, 99, (6, 2))),
        sc.qap(*draw(0, 9, (2, 5, 5))),
        assignment(4),
    ):
        result = sc.solve(problem, device="cpu")
        assert (result.status, result.objective) == ("optimal", pytest.approx(optimum(problem)))
    assert sc.solve(sc.queens(6), device="cpu").count == 4
    listed = sc.solve(sc.queens(7), device="cpu", keep=1, time_limit=1e-3)
    assert (listed.count, len(listed.solutions)) == (40, 1)
    states = as_built_in(tour(3))
    result, costs = sc.solve(states, device="cpu", all=True), lengths(states.data)
    assert (result.objective, result.count) == (min(costs), costs.count(min(costs)))


def test_an_uncompiled_proof_calls_back_and_is_stored(never_compiled, tmp_path):
    problem, seen = assignment(5), []
    options = {"device": "cpu", "checkpoint": tmp_path / "saved"}
    first = sc.solve(problem, callback=lambda found: seen.append(found.objective), **options)
    assert seen[-1] == first.objective == optimum(problem)
    again = sc.solve(
        sc.Problem(problem.space, data=problem.data, cost=cost, trusted=True), **options
    )
    assert (again.status, again.objective, again.nodes) == ("optimal", first.objective, first.nodes)


def test_a_narrow_state_is_read_as_compiled_code_reads_it(never_compiled):
    def root(data, state):
        state[0], state[1] = 0, 1000

    def extend(data, state, item, position):
        state[0] += data.price[position, item]

    def bounds(data, state, node, position, out):
        for item in sc.bitset.members(node.children):
            out[item] = state[0] * state[1] // 1000 + data.price[position, item]

    steps = sc.Incremental(state=(2, np.int16), root=root, extend=extend, bounds=bounds)
    problem = assignment(6, cost=lambda data, order: cost(data, order) // SCALE, incremental=steps)
    assert sc.solve(as_built_in(problem), device="cpu").objective == optimum(problem)


@pytest.fixture
def interpreted(monkeypatch):
    """The nodes of each first try, which ends once it has some, however fast the machine is."""
    nodes, attempt = [], first_try.SearchWithFirstTry._try

    def counted(search):
        outcome = attempt(search)
        nodes.append(outcome.progress.nodes)
        return outcome

    def update(monitor, progress, forecast):
        if progress.nodes > 30:
            monitor._is_over = lambda: True

    monkeypatch.setattr(first_try, "SECONDS", 200)
    monkeypatch.setattr(first_try._Silent, "update", update)
    monkeypatch.setattr(first_try.SearchWithFirstTry, "_try", counted)
    return nodes


def test_a_proof_below_a_cutoff_is_handed_over_with_its_nodes(cold, interpreted, monkeypatch):
    handed, take_over = [], LocalWorkLedger.take_over
    monkeypatch.setattr(
        LocalWorkLedger, "take_over", lambda *given: handed.append(given[1]) or take_over(*given)
    )
    result = sc.solve(sc.read("ta030"), "exact", cutoff=2178, device="cpu", threads=2)
    assert (result.status, result.nodes) == ("cutoff", 2_341_353)
    (left,) = handed
    assert [left.tally.nodes] == interpreted != [0]
    (worker,) = result.workers
    assert worker.nodes == sum(thread.nodes for thread in worker.threads) == result.nodes


@pytest.mark.parametrize(("size", "method"), [(14, sc.Exact(sort_children=True)), (9, "enumerate")])
def test_a_cold_search_has_the_tree_of_a_warm_one(cold, interpreted, size, method):
    problem = assignment(size, bound=so_far, trusted=True)
    first, second = (sc.solve(problem, method, device="cpu", threads=1) for _ in range(2))
    assert 0 < sum(interpreted) < first.nodes
    assert (first.status, first.nodes, first.solution) == ("optimal", second.nodes, second.solution)
    assert first.objective == SCALE * problem.data.price[scipy_assignment(problem.data.price)].sum()


def test_a_signal_while_compiling_leaves_the_best_solution_so_far(
    never_compiled, interpreted, monkeypatch
):
    signals, attempt = [], first_try.SearchWithFirstTry._try
    monkeypatch.setattr(
        first_try.SearchWithFirstTry, "_try", lambda s: (attempt(s), signals.append(2))[0]
    )
    problem = assignment(14, trusted=True)
    result = run(Request(problem=problem, method="exact", device="cpu"), monitor.Monitor(signals))
    assert (result.status, result.stop_reason) == ("feasible", "interrupted")
    assert result.objective == problem.evaluate(result.solution)


def test_a_job_goes_to_the_process_that_did_the_last_of_its_kind(cold, monkeypatch):
    sent, send = [], CompilerProcess.send
    monkeypatch.setattr(
        CompilerProcess, "send", lambda *given: sent.append(given[0]) or send(*given)
    )
    wait([compilers.order(kind, bytes, kind) for kind in "ab"])
    for kind in "abba":
        compilers.order(kind, bytes, kind).result()
    first, second = sent[:2]
    assert first != second
    assert sent[2:] == [first, second, second, first]


def test_what_another_process_cannot_compile_is_reported_here(cold):
    def uncompilable(data, solution) -> int:
        return len({str(item) for item in solution} - {object()})

    with pytest.raises(sc.InputError, match="uncompilable cannot be compiled"):
        sc.solve(assignment(12, cost=uncompilable), "exact", device="cpu")


def test_an_uncompiled_proof_waits_for_the_checks_that_only_compiled_code_can_make(cold):
    def wraps(data, solution) -> int:
        return (data.price[solution] * data.price).sum()

    problem = sc.Problem(sc.Permutation(4), data=Prices(np.int32([60000, 10, 20, 30])), cost=wraps)
    with pytest.raises(sc.VerificationError):
        sc.solve(problem, "exact", device="cpu")


BYTES = np.uint8([[100, 200, 30], [40, 50, 20], [50, 60, 20]])


def test_a_trusted_cost_that_numpy_would_wrap_is_never_interpreted(cold):
    def wraps(data, solution) -> int:
        return BYTES[0, solution[0]] + BYTES[1, solution[1]] + BYTES[2, solution[2]]

    result = sc.solve(assignment(3, cost=wraps, trusted=True), "exact", device="cpu")
    assert result.objective == BYTES[scipy_assignment(BYTES)].sum()


def test_a_compiler_that_has_ended_is_replaced(cold):
    compilers.order("first", bytes).result()
    (ended,) = compilers._pool._idle
    with compilers._pool._lock:  # or the pool could close it while the test looks
        os.killpg(ended._launcher.pid, signal.SIGKILL)
        wait_until(lambda: not ended.is_silent, 60)
    compilers.order("second", functools.partial(tuple, [b"code", True])).result()
    assert cache.read("second") == b"code"


def test_python_integers_that_outgrow_64_bits_fail_cold_as_they_do_warm(cold):
    def grows(data, solution) -> int:
        return int(data.price[solution[0]]) * int(data.price[solution[1]]) % 1000

    problem = sc.Problem(sc.Permutation(3), data=Prices(np.full(3, 2**40)), cost=grows)
    for attempt in sc.check, functools.partial(sc.solve, method="exact", device="cpu"):
        with pytest.raises(sc.VerificationError, match="OverflowError"):
            attempt(problem)


def test_a_cost_that_fails_its_check_and_cannot_be_compiled_is_bad_input(cold):
    def pair(data, solution):
        return solution[0], solution[1]

    with pytest.raises(sc.InputError, match="must return one number"):
        sc.solve(assignment(4, cost=pair), "exact", device="cpu")


def test_an_endless_cost_without_a_type_does_not_outlast_the_time_limit(cold, monkeypatch):
    def endless(data, solution):
        released.wait()
        return 0.5

    released = threading.Event()
    monkeypatch.setattr(monitor, "PATIENCE", 0.2)
    try:
        with pytest.raises(sc.VerificationError, match="may loop for ever"):
            sc.solve(assignment(4, cost=endless), time_limit=0.1)
    finally:
        released.set()


def test_jobs_that_cannot_be_sent_end_at_once(cold, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert all(compilers.order(str(number), bytes).done() for number in range(8))


def halves(data, solution):
    return cost(data, solution) / 2


def sometimes_a_float(data, solution):
    return 0.5 if solution[0] == 3 else 1


def with_a_root(data, solution):
    return int(math.sqrt(cost(data, solution)))


def adds_booleans(data, solution):
    return (solution[0] > 1) + (solution[1] > 1)


def averages(data, solution):
    return data.price.mean()


def compares(data, solution):
    return cost(data, solution[1:]) if solution[0] < 2 else sc.INFEASIBLE


@pytest.mark.parametrize(
    ("function", "is_evident"),
    [(cost, True), (compares, True)]
    + [(each, False) for each in (halves, sometimes_a_float, with_a_root, adds_booleans, averages)],
)
def test_only_plain_arithmetic_is_taken_for_integers_without_compiling(function, is_evident):
    problem = assignment(4, cost=function)
    assert (
        evident.has_integer_cost(problem) == evident.is_alike_when_compiled(problem) == is_evident
    )
    real = sc.Problem(problem.space, data=Prices(problem.data.price / 2), cost=function)
    assert not evident.has_integer_cost(real)


def test_the_command_compiles_the_built_in_problems_for_every_size(cold, monkeypatch):
    kind = samples.KINDS["knapsack"]
    plain = replace(kind, samples=lambda chance: [next(kind.samples(chance))])
    monkeypatch.setattr(samples, "KINDS", {"knapsack": plain})
    assert list(samples.compile_built_ins()) == ["a knapsack"]
    monkeypatch.setattr(compilers, "order", lambda *given: pytest.fail("it compiles again"))
    problem = replace(sc.knapsack(range(1, 80), range(1, 80), 1000), presolve=None)
    result = sc.solve(problem, device="cpu", time_limit=30)
    assert (result.status, result.objective) == ("optimal", 1000)
