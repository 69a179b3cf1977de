"""Kernels assume no vendor: they run with warps of 64, and with the narrowest lanes of a GPU."""

import dataclasses
import functools
import re
from contextlib import closing
from pathlib import Path

import backends
import numpy as np
import oracles
import pytest
import simulator
import toy
import walkers
from ants import colonies, lengths_of, run, table, tours_of, trails_of
from state_models import lengths, tour

import secateur as sc
from secateur.exact.layers import launcher
from secateur.exact.layers.worker import LayerWorker
from secateur.exact.schemes.choice import on_device
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.worker_group import WorkerPlan
from secateur.heuristics.colony import settings
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor
from secateur.targets import lockstep, self_test
from secateur.targets.primitives import thread_index

WARP = 64


@pytest.fixture(autouse=True)
def wide_warps(monkeypatch):
    wide = functools.partial(backends.device, threads=WARP, lockstep=WARP, lanes=4)
    monkeypatch.setattr(backends, "device", lambda kind, **_: wide(kind))


def test_only_targets_imports_a_compiler_or_a_vendors_package():
    package = Path(sc.__file__).parent
    pattern = re.compile(r"^ *(from|import) (numba|llvmlite|cuda|pynvml)", re.MULTILINE)
    files = [file for file in package.rglob("*.py") if package / "targets" not in file.parents]
    importing = [file.name for file in files if pattern.search(file.read_text(encoding="utf-8"))]
    assert importing == ["shipping.py"], "which only unpickles a user's own jitted functions"


def test_explorers_search_the_same_tree():
    times = oracles.random_table(6, 3, seed=3)
    problem, optimum = sc.flowshop(times), oracles.optimum(times)
    found, closed = (
        backends.search(problem, "simulator", cutoff=optimum + above, explorers=WARP + 6)
        for above in (1, 0)
    )
    assert (found.objective, closed.nodes) == (optimum, oracles.tree_size(times, optimum))
    task = Task(sc.queens(6, symmetry=False)).to_count(0)
    assert (
        backends.run_search(task, "simulator", cutoff=1, explorers=WARP).ledger.tally.counted == 4
    )


@pytest.mark.parametrize("scheme", ["two-level", "active-set", "multi-pool", "offload"])
def test_each_scheme_finds_the_optimum(scheme):
    price = np.random.default_rng(2).integers(0, 20, (4, 4))
    size = {"batch": (2, WARP + 6)} if scheme == "multi-pool" else {"explorers": WARP + 6}
    task, exact = Task(toy.assignment(price)), sc.Exact(scheme=scheme, **size)
    plan = WorkerPlan(
        [lambda task, notify: on_device(task, backends.device("simulator"), notify, exact)]
    )
    found = ExactSearch(task, SearchSettings(backends.whole(task.space)), plan, Monitor()).run()
    assert (found.progress.closed, found.progress.objective) == (True, toy.cheapest(price))


def test_layers_merge_their_states():
    problem = tour(5, size=5, width=30)
    task = Task(problem, state_bytes=1 << 18)
    on_gpu = launcher.OnGpu(task, backends.device("simulator"), backends.silent)
    with closing(LayerWorker(task, on_gpu)) as search:
        search.accept(backends.whole(problem.space))
        while (report := search.explore(1, 0)).busy:
            pass
    assert report.best.cost == problem.evaluate(report.best.order) == min(lengths(problem.data))


def test_the_self_test_notices_a_barrier_that_does_not_count(monkeypatch):
    assert self_test._has_barriers(backends.device("simulator"))
    monkeypatch.setitem(simulator._ON_GPU, self_test.blocks.meet_block, lambda is_well: is_well)
    assert not self_test._has_barriers(backends.device("simulator"))


def leaving_early(out):
    if thread_index() > 0:
        out[0] = lockstep.least_of_group(thread_index())


def test_the_simulator_notices_a_group_that_meets_without_a_thread():
    with pytest.raises(AssertionError, match="returned before its group met"):
        backends.run_kernel("simulator", leaving_early, [np.zeros(1, np.int64)], WARP)


def test_a_team_evaluates_moves_as_one_thread_does():
    problem = walkers.with_deltas(walkers.chain(sc.Permutation(13), top=3))  # 78 swaps, with ties
    alone, together = (
        walkers.run("simulator", problem, sc.Tabu(walks=1, parallel=level), iterations=3)
        for level in ("algorithm", "iteration")
    )
    assert (together[0].solution, together[1]) == (alone[0].solution, alone[1])


def test_a_team_sums_the_terms_of_a_cost_as_one_thread_does():
    problem = walkers.chain(sc.Permutation(4))
    alone, together = (
        walkers.run("simulator", problem, sc.Annealing(walks=1, parallel=level), iterations=3)
        for level in ("algorithm", "solution")
    )
    assert (together[0].solution, together[1]) == (alone[0].solution, alone[1])


def test_a_flow_shop_walks_with_one_job_a_step():
    times = oracles.random_table(6, 4, seed=1)
    method, optimum = sc.IteratedGreedy(walks=1), oracles.optimum(times)
    result, _ = walkers.run("simulator", sc.flowshop(times), method, target=optimum, iterations=99)
    assert result.objective == optimum


@pytest.mark.parametrize("size", [5, 40])
def test_ants_build_tours_and_lay_their_trails(size, monkeypatch):
    monkeypatch.setattr(settings, "NEAR", 2)  # so that far cities are drawn too
    distances, ants, rho = table(size), 1 + (size < 32), 0.3
    with colonies("simulator", sc.tsp(distances), sc.AntSystem(ants=ants, rho=rho)) as runner:
        best, tours, trails = run(runner, 1), tours_of(runner), trails_of(runner)
    assert (np.sort(tours) == range(size)).all()
    lengths, laid = lengths_of(distances, tours), np.zeros((size, size))
    assert best.cost == lengths.min()
    np.add.at(laid, (tours, np.roll(tours, -1, axis=1)), best.cost / lengths[:, None] / ants)
    assert trails == pytest.approx(rho * (1 - rho + laid + laid.T), rel=1e-5)


def test_an_ant_exchanges_arcs_until_no_reversal_gains():
    distances = table(9)
    with colonies("simulator", sc.tsp(distances), sc.MMAS(ants=1)) as runner:
        best = run(runner, 1)
    trip = list(best.order)
    turned = [trip[:a] + trip[a:b][::-1] + trip[b:] for b in range(10) for a in range(b)]
    assert lengths_of(distances, np.array(turned)).min() == best.cost


def test_an_ant_descends_until_no_swap_gains():
    problem = dataclasses.replace(walkers.chain(sc.Permutation(6)), neighbourhoods=["swap"])
    with colonies("simulator", problem, sc.MMAS(ants=1)) as runner:
        best = run(runner, 1)
    swaps = [(a, b) for b in range(6) for a in range(b + 1)]
    orders = [[walkers.swapped(best.order, swap, at) for at in range(6)] for swap in swaps]
    assert min(map(problem.evaluate, orders)) == best.cost
