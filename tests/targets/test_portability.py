"""Kernels assume no vendor: they run with warps of 64, and with the narrowest lanes of a GPU."""

import dataclasses
import functools
import re
from pathlib import Path

import backends
import numpy as np
import oracles
import pytest
import walkers
from ants import colonies, lengths_of, run, table, tours_of, trails_of

import secateur as sc
from secateur.heuristics.colony import settings
from secateur.model.task import Task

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


def test_a_team_evaluates_moves_as_one_thread_does():
    problem = walkers.with_deltas(walkers.chain(sc.Permutation(13), top=3))  # 78 swaps, with ties
    alone, together = (
        walkers.run("simulator", problem, sc.Tabu(walks=1, parallel=level), iterations=3)
        for level in ("algorithm", "iteration")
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
    tour = list(best.order)
    turned = [tour[:a] + tour[a:b][::-1] + tour[b:] for b in range(10) for a in range(b)]
    assert lengths_of(distances, np.array(turned)).min() == best.cost


def test_an_ant_descends_until_no_swap_gains():
    problem = dataclasses.replace(walkers.chain(sc.Permutation(6)), neighbourhoods=["swap"])
    with colonies("simulator", problem, sc.MMAS(ants=1)) as runner:
        best = run(runner, 1)
    swaps = [(a, b) for b in range(6) for a in range(b + 1)]
    orders = [[walkers.swapped(best.order, swap, at) for at in range(6)] for swap in swaps]
    assert min(map(problem.evaluate, orders)) == best.cost
