"""The quadratic assignment problem against brute force and QAPLIB."""

import csv
import dataclasses
import itertools
import random
from contextlib import closing

import backends
import numpy as np
import oracles
import pytest
from exact.test_handover import relay
from exact.test_work import covered
from hypothesis import given, settings
from hypothesis import strategies as st

import secateur as sc
from secateur.model import bitset
from secateur.model.scale import WORST
from secateur.problems.qap import assignment
from secateur.problems.qap.data import automorphisms
from secateur.results.verify.files import read_solution
from secateur.targets import interpreted

CELLS = np.array(list(np.ndindex(2, 3)))
GRID = abs(CELLS[:, None] - CELLS).sum(axis=2)
RING = np.roll(np.eye(6, dtype=int), 1, axis=1)  # one way round: rotations, but no mirror
UNIFORM = 1 - np.eye(6, dtype=int)

signed = oracles.tables(6, 6, 9).map(lambda table: table - 3)
matrices = st.one_of(signed, st.sampled_from([GRID, RING, UNIFORM, 0 * GRID]))
matrices |= signed.map(lambda table: np.triu(table) + np.triu(table, 1).T)


def all_costs(a, b):
    orders = np.array(list(itertools.permutations(range(len(a)))))
    costs = (a * b[orders[:, :, None], orders[:, None, :]]).sum(axis=(1, 2))
    return dict(zip(map(tuple, orders.tolist()), costs.tolist(), strict=True))


def audit_swaps(a, b, steps, seed=0):
    """Along a random walk, deltas are differences of costs, and updates equal a fresh table."""
    problem, size, rng = sc.qap(a, b), len(a), np.random.default_rng(seed)
    qap, summary = interpreted.data_of(problem.data), problem.summary
    (swaps,), places = problem.neighbourhoods, rng.permutation(size)
    pairs = list(itertools.combinations(range(size), 2))

    def cost(order):
        return int((a * b[np.ix_(order, order)]).sum())

    def swapped(pair):
        order = places.copy()
        order[list(pair)] = order[list(pair[::-1])]
        return order

    def filled():
        table = interpreted.junk(*summary.state)
        for part in rng.permutation(summary.parts):
            summary.fill(qap, places, table, part)
        return table

    table = filled()
    for _ in range(steps if pairs else 0):
        for pair in map(tuple, rng.permutation(pairs)[:30]):
            assert swaps.delta(qap, places, pair, table) == cost(swapped(pair)) - cost(places)
        places = swapped(pair)
        for part in rng.permutation(summary.parts):
            swaps.update(qap, places, pair, table, part)
    assert (table == filled())[:, :size].all()


@settings(max_examples=40)
@given(matrices, matrices, st.sampled_from([1, 2**16, 2**47]))
def test_deltas_of_swaps_are_differences_of_costs(a, b, scale):
    audit_swaps(a * scale, b, 4)


@pytest.mark.parametrize("size", [1, 2, 3, 33])
def test_deltas_at_the_least_sizes_and_in_rows_of_several_blocks(size):
    audit_swaps(*(oracles.random_table(size, size, seed) - 20 for seed in (1, 2)), 3)


@pytest.mark.parametrize("device", backends.COMPILED)
@settings(max_examples=20)
@given(matrices, matrices)
def test_tabu_search_reaches_the_optimum(device, a, b):
    result = sc.solve(sc.qap(a, b), "tabu", device=device, threads=1, iterations=2000)
    assert result.objective == min(all_costs(a, b).values())


@given(st.sets(st.integers(0, 7), min_size=1, max_size=6), oracles.tables(6, 8, 8), st.booleans())
def test_the_linear_assignment_is_least_and_its_reduced_costs_are_exact(columns, table, extreme):
    table = (table - 4) * (2**15 // assignment.HEADROOM // 4 if extreme else 1)
    rows, orders = range(len(columns)), list(itertools.permutations(columns))
    totals = [table[rows, order].sum() for order in orders]
    for enough in (min(totals) - 1, min(totals), min(totals) + 1, WORST // 2):
        work = interpreted.junk((assignment.COSTS + 6, 8), np.int16)
        reduced = work[assignment.COSTS :]
        reduced[:] = table
        least = assignment.solver(2, 4)(work, bitset.from_members(columns, 8), enough)
        assert min(enough, *totals) <= least <= min(totals)
    assert reduced[np.ix_(rows, list(columns))].min() >= 0
    assert [least + reduced[rows, order].sum() for order in orders] == totals


@pytest.mark.parametrize(("matrix", "count"), [(GRID, 3), (RING, 5), (UNIFORM, 62)])
def test_symmetries_are_found_from_the_matrix(matrix, count):
    found = automorphisms(matrix)
    assert len({tuple(each) for each in found} - {tuple(range(6))}) == count
    assert all((matrix[np.ix_(each, each)] == matrix).all() for each in found)


@pytest.mark.parametrize(
    ("kind", "scale"),
    [("cpu", 1), *(pytest.param("gpu", 2**bits, marks=pytest.mark.gpu) for bits in (0, 16, 47))],
)
@settings(max_examples=60)
@given(matrices, matrices)
def test_search_agrees_with_brute_force(kind, scale, a, b):
    a = a * scale
    problem, costs = sc.qap(a, b), all_costs(a, b)
    best = min(costs.values())
    for cutoff in (WORST, best + 1):
        result = backends.search(problem, kind, cutoff=cutoff)
        assert (result.status, result.objective, costs[result.solution]) == ("optimal", best, best)
    counted = sc.solve(problem, sc.Exact(explorers=32), device=kind, threads=2, keep=720)
    assert counted.solutions == tuple(order for order, cost in costs.items() if cost == best)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_small_sizes_in_the_simulator_and_the_checker(size):
    a, b = (oracles.random_table(size, size, seed) - 20 for seed in (1, 2))
    sc.check(sc.qap(a, b))
    assert backends.search(sc.qap(a, b), "simulator").objective == min(all_costs(a, b).values())


@pytest.mark.parametrize("kind", [np.int16, np.int32, np.int64])
@pytest.mark.parametrize("seed", range(3))
def test_the_largest_entries_of_each_width_in_rows_of_several_blocks(kind, seed, monkeypatch):
    monkeypatch.setattr("secateur.problems.qap.data._MOST_LANES", 4)
    a, b = np.random.default_rng(seed).choice([-1, 1], (2, 5, 5))
    a[0], a[:, 0], b[1], b[:, 1], b[2], b[:, 2] = 1, 1, 1, 1, -1, -1
    a *= 2**60 // 125 if kind == np.int64 else np.iinfo(kind).max // (10 * assignment.HEADROOM)
    problem = sc.qap(a, b)
    assert problem.data.a.dtype == kind
    audit_swaps(a, b, 10, seed)
    assert backends.search(problem, "simulator").objective == min(all_costs(a, b).values())


@pytest.mark.parametrize("side", [0, 1])
def test_bounds_hold_against_one_symmetric_matrix(side):
    both = [oracles.random_table(4, 4, seed, 9) - 3 for seed in (1, 2)]
    both[side] += np.eye(4, dtype=int) + both[side].T
    sc.check(sc.qap(*both))


@pytest.mark.parametrize("kind", ["stepped", backends.GPU])
def test_rows_that_branch_on_a_location_survive_every_hand_over(kind):
    seen = set()
    for seed in range(10):
        a, b = (oracles.random_table(6, 6, 2 * seed + side, 9) for side in (0, 1))
        costs = all_costs(a, b)

        def audit(work, limit, costs=costs):
            orders = covered(work)
            seen.update(np.sign(work.units["positions"]).ravel().tolist())
            assert len(orders) == len(set(orders))
            assert set(orders) >= {order for order, cost in costs.items() if cost < limit}
            return limit

        with closing(backends.worker(kind, sc.qap(a, b))) as worker:
            assert relay(worker, 6, WORST, random.Random(seed), audit)[1] == min(costs.values())
    assert seen == {-1, 0, 1}


def test_symmetry_in_either_matrix_shrinks_the_tree():
    flows = oracles.random_table(6, 6, 0, 9)
    for a, b in ((GRID, flows), (flows, GRID)):
        problem, cutoff = sc.qap(a, b), min(all_costs(a, b).values())
        blind = problem.data._replace(symmetry_counts=np.zeros(2, int))
        sighted, plain = (
            backends.search(each, "cpu", cutoff=cutoff).nodes
            for each in (problem, dataclasses.replace(problem, data=blind))
        )
        assert sighted < plain


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([[1, 2]], [[1, 2]], "square"),
        ([[1]], [[1, 2], [3, 4]], "not 1x1 and 2x2"),
        ([[None]], [[1]], r"a\[0\]\[0\] is None"),
        ([[2**30]], [[-(2**30)]], "could pass 64 bits"),
    ],
)
def test_bad_matrices_are_refused(a, b, message):
    with pytest.raises(sc.InputError, match=message):
        sc.qap(a, b)


@pytest.mark.parametrize("text", ["2\n1 2\n3 4\n\n5 6 7\n-8", "2 99 99\n1 2 3 4 5 6 7 -8\n"])
def test_a_file_is_read_by_its_numbers(tmp_path, text):
    (tmp_path / "a.dat").write_text(text)
    qap = sc.read(tmp_path / "a.dat").data
    assert (qap.a.tolist(), qap.b.tolist()) == ([[1, 2], [3, 4]], [[5, 6], [7, -8]])


def test_a_short_file_says_what_is_missing(tmp_path):
    (tmp_path / "a").write_text("2\n1 2\n3 4\n5 6\n7")
    with pytest.raises(sc.InputError, match=r"needs 8 numbers, and 7 were found .*has 3 of 4"):
        sc.read(tmp_path / "a")


def test_every_published_solution_has_its_stated_cost(data):
    files = sorted(data.glob("qaplib/*.sln"))
    assert len(files) > 60
    for file in files:
        problem = sc.read(file.with_suffix(".dat"))
        assert problem.evaluate(read_solution(file, problem)) == int(file.read_text().split()[1])


@pytest.mark.parametrize("device", backends.COMPILED)
def test_published_optima_of_size_12(device, data):
    with open(data / "optima.csv") as file:
        rows = [
            row for row in csv.DictReader(file) if (row["problem"], row["size"]) == ("qap", "12")
        ]
    assert len(rows) > 8
    for row in rows:
        result = sc.solve(sc.read(data / row["file"]), device=device)
        assert (result.status, result.objective) == ("optimal", int(row["best_known"])), row
