"""A QAP whose digits are too many for 64 bits, against brute force on the given floats."""

import itertools

import backends
import numpy as np
import pytest
from problems.test_qap import GRID, all_costs

import secateur as sc
from secateur.model.scale import Scale
from secateur.model.task import Task
from secateur.problems.qap import real


def tables(kind, seed):
    chance = np.random.default_rng(seed)
    a, b = chance.random((2, 6, 6))
    return {
        "plain": (a, b),
        "signed": (a - 0.5, b - 0.5),
        "matching": (-(a + a.T), b),
        "equal once rounded": (1 + a * 1e-8, 1 + b),
        "symmetric once rounded": (GRID + a * 1e-8, b + b.T),
        "symmetric": (GRID * 2**0.5, b),
        "outlier": (np.where(a > 0.95, 1e15, a), np.where(b > 0.5, 0, b)),
        "kernel": (np.exp(-300 * a), b),
        "huge": (a * 1e25, b * 1e25),
        "typed": ((a * 1e4).round(7), (b * 1e4).round(7)),
    }[kind]


KINDS = [
    *("plain", "signed", "matching", "equal once rounded", "symmetric once rounded"),
    *("symmetric", "outlier", "kernel", "huge", "typed"),
]


@pytest.mark.parametrize("kind", KINDS)
def test_the_proof_is_for_the_given_floats(kind):
    for seed in range(4):
        a, b = tables(kind, seed)
        costs = all_costs(a, b)
        best = min(costs.values())
        result = sc.solve(sc.qap(a, b), "exact", device="cpu", threads=1)
        assert result.status == "optimal"
        assert result.objective == pytest.approx(costs[result.solution], rel=1e-13, abs=0)
        assert result.objective == pytest.approx(best, rel=1e-13, abs=0)


@pytest.mark.parametrize("kind", KINDS)
def test_the_error_of_the_copy_covers_every_cost(kind):
    a, b = tables(kind, 0)
    qap = real.build(a, b)
    copied = all_costs(qap.a.astype(np.int64), qap.b.astype(np.int64))
    for order, cost in all_costs(a, b).items():
        assert qap.floor <= cost
        assert abs(copied[order] - cost / qap.unit) <= qap.error


def test_bounds_pass_the_checker():
    sc.check(sc.qap(*tables("signed", 0)))


def test_optima_are_counted_with_their_mirror_images():
    assert sc.solve(sc.qap(*tables("symmetric", 0)), device="cpu", threads=1, all=True).count == 4


def test_a_cost_of_zero_ends_the_search():
    a, b = np.zeros((2, 6, 6))
    a[0, :2], b[2, 3:5] = np.random.default_rng(0).random((2, 2))
    result = sc.solve(sc.qap(a, b), "exact", device="cpu", threads=1)
    assert (result.status, result.objective, result.nodes < 30) == ("optimal", 0, True)


def test_deltas_are_differences_of_costs():
    a, b = tables("signed", 1)
    costs, qap, order = all_costs(a, b), real.build(a, b), np.array([3, 0, 5, 1, 4, 2])
    for pair in itertools.combinations(range(6), 2):
        swapped = order.copy()
        swapped[[*pair]] = order[[*pair[::-1]]]
        change = costs[tuple(swapped)] - costs[tuple(order)]
        assert real.delta(qap, order, pair) == pytest.approx(change)


def test_entries_are_not_rounded_where_terms_cancel():
    a, b = [[10**6, -(10**6)], [0, 0]], [[1 + 1 / 3e9, 1 + 1 / 7e9], [1 + 1 / 9e9, 1 + 1 / 3e9]]
    problem = sc.qap(np.multiply(a, 100), b)
    for order, cost in all_costs(np.multiply(a, 100), np.array(b)).items():
        assert problem.evaluate(order) == pytest.approx(cost)


def test_a_result_is_written_and_resumed(tmp_path):
    problem, path = sc.qap(*tables("plain", 0)), tmp_path / "checkpoint"
    result = sc.solve(problem, device="cpu", threads=1, checkpoint=path)
    result.write(tmp_path / "x.csv")
    total = (tmp_path / "x.csv").read_text("utf-8").split()[-1].split(",")[3]
    assert float(total) == pytest.approx(result.objective)
    assert sc.solve(problem, device="cpu", threads=1, checkpoint=path).solution == result.solution
    with pytest.raises(sc.InputError, match="data differs"):
        sc.solve(sc.qap(*tables("plain", 1)), device="cpu", threads=1, checkpoint=path)


@pytest.mark.parametrize("device", backends.COMPILED)
@pytest.mark.parametrize(("method", "options"), [("exact", {}), ("tabu", {"iterations": 2000})])
def test_each_device_and_method_reaches_the_optimum(device, method, options):
    a, b = tables("signed", 2)
    result = sc.solve(sc.qap(a, b), method, device=device, threads=1, **options)
    assert result.objective == pytest.approx(min(all_costs(a, b).values()), rel=1e-13)


def test_the_search_compiles_for_a_gpu():
    assert backends.explorers_ptx(Task(sc.qap(*tables("plain", 0)), Scale(real=True)))
