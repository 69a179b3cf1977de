"""The QAP's quadratic programming bound and its overall bound, against brute force and QAPLIB."""

import math

import backends
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from problems.test_qap import GRID, UNIFORM, all_costs, matrices

import secateur as sc
from secateur.model import bitset
from secateur.model.scale import WORST
from secateur.problems.qap import data as qap_data
from secateur.problems.qap.quadratic import convexity, eigenvectors, tables
from secateur.targets import interpreted

symmetric = matrices.map(lambda table: np.triu(table) + np.triu(table, 1).T)
pairs = st.tuples(matrices, symmetric) | st.tuples(symmetric, matrices)


def random_pair(seed, size, largest):
    """Signed matrices with diagonals, of which one is symmetric. Floats if `largest` is one."""
    chance = np.random.default_rng(seed)
    draw = chance.uniform if isinstance(largest, float) else chance.integers
    both = draw(-largest // 3, largest, (2, size, size))
    both[seed % 2] += both[seed % 2].T
    return both


def children_of(problem, placed=(), limit=WORST):
    """Expand a node in plain Python. Return the bound of each (facility, location) that is left."""
    search, size = problem.incremental, problem.space.size
    data = interpreted.data_of(sc.toolkit.joined(problem.data, search.prepare(problem.data)))
    state, scratch = interpreted.junk(*search.state), interpreted.junk(*search.scratch)
    search.root(data, state, scratch)
    for facility, place in placed:
        search.extend(data, state, place, facility, scratch)
    free = bitset.from_members(set(range(size)) - {place for _, place in placed}, size)
    node, out = sc.Node(len(placed), limit, free, free.copy(), True), {}
    line = search.branch(data, state, node, scratch)
    search.bounds(data, state, node, line, out, scratch)
    return {(line, child) if line >= 0 else (child, ~line): out[child] for child in out}


@pytest.mark.parametrize("size", [1, 2, 3, 9])
@pytest.mark.parametrize("kind", ["random", "zero", "alike", "split", "graded"])
def test_eigenvectors_rebuild_their_matrix(kind, size):
    matrix = np.random.default_rng(size).normal(size=(size, size))
    matrix = {
        "random": matrix,
        "zero": 0 * matrix,
        "alike": 1 + 0 * matrix,
        "split": matrix * (np.add.outer(range(size), range(size)) % 2 == 0),
        "graded": matrix * np.outer(*[0.01 ** np.arange(size)] * 2),
    }[kind]
    matrix = matrix + matrix.T
    vectors, (values, *spare) = matrix.copy(), np.full((3, size), np.nan)
    eigenvectors.decompose(vectors, size, 20, values, tuple(spare))
    assert vectors @ vectors.T == pytest.approx(np.eye(size), abs=1e-13)
    assert vectors.T * values @ vectors == pytest.approx(matrix, abs=1e-11)


@pytest.mark.parametrize("largest", [3, 100, 2**25, 7.5])
@pytest.mark.parametrize("seed", range(6))
def test_no_child_is_bounded_above_its_best_completion(seed, largest, monkeypatch):
    monkeypatch.setattr(qap_data, "_MOST_LANES", 4)
    monkeypatch.setattr(tables, "strong_rows", lambda size: 2)
    a, b = random_pair(seed, 6, largest)
    placed = list(
        zip(*(np.random.default_rng([seed, n]).permutation(6) for n in (0, 1)), strict=True)
    )[:seed]
    costs = {p: c for p, c in all_costs(a, b).items() if all(p[f] == at for f, at in placed)}
    slack = 1e-9 if isinstance(largest, float) else 0
    limit = sorted(costs.values())[:3][-1] + (2 * slack or 1)
    children = children_of(sc.qap(a, b, bound="quadratic"), placed, limit)
    for (facility, place), bound in children.items():
        assert bound <= min(c for p, c in costs.items() if p[facility] == place) + slack
    for order in (order for order, cost in costs.items() if cost < limit):
        assert sum(order[facility] == place for facility, place in children) == 1


def test_eigenvectors_that_fail_their_test_prune_nothing(monkeypatch):
    def slightly_wrong(matrix, *others):
        eigenvectors.decompose(matrix, *others)
        matrix[:, 0] *= 1 + 1e-9

    a, b = random_pair(0, 5, 100)
    problem, limit = sc.qap(a, b, bound="quadratic"), min(all_costs(a, b).values()) // 4
    assert not children_of(problem, limit=limit)
    monkeypatch.setattr(convexity, "decompose", slightly_wrong)
    assert len(children_of(problem, limit=limit)) == 5


def test_the_bound_is_exact_where_all_solutions_tie():
    problem, cost = sc.qap(UNIFORM, GRID, bound="quadratic"), GRID.sum()
    assert set(children_of(problem).values()) == {cost}
    assert not children_of(problem, limit=cost)


@pytest.fixture
def one_code(monkeypatch):
    """Let instances of all sizes share their compiled code, in rows of several blocks."""
    monkeypatch.setenv("SECATEUR_COMPILE", "general")
    monkeypatch.setattr(qap_data, "_MOST_LANES", 4)
    return monkeypatch


@pytest.mark.parametrize(
    ("kind", "scale"),
    [("cpu", 1), *(pytest.param("gpu", by, marks=pytest.mark.gpu) for by in (1, 2**40, math.pi))],
)
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(pairs, st.sampled_from([0, 3]))
def test_search_agrees_with_brute_force(one_code, kind, scale, pair, strong_rows):
    one_code.setattr(tables, "strong_rows", lambda size: strong_rows)
    a, b = pair[0] * scale + (scale > 1), pair[1] * (math.e if scale == math.pi else 1)
    problem, costs = sc.qap(a, b, bound="quadratic"), all_costs(a, b)
    best = min(costs.values())
    ties = tuple(order for order, cost in costs.items() if cost <= best + 1e-9)
    options = {"method": sc.Exact(explorers=32), "device": kind, "threads": 2}
    result = sc.solve(problem, cutoff=best + 1, **options)
    assert (result.status, result.solution in ties) == ("optimal", True)
    if scale != math.pi:  # floats tie within a tolerance
        assert sc.solve(problem, keep=720, **options).solutions == ties


@pytest.mark.parametrize("device", backends.COMPILED)
@pytest.mark.parametrize("name", ["nug12", "had14", "nug15"])
def test_published_optima_with_the_cutoff_one_above(one_code, name, device, data):
    one_code.setattr(tables, "strong_rows", lambda size: 2)
    optimum = int((data / f"qaplib/{name}.sln").read_text().split()[1])
    problem = sc.read(data / f"qaplib/{name}.dat", bound="quadratic")
    result = sc.solve(problem, "exact", cutoff=optimum + 1, device=device)
    assert (result.status, result.objective) == ("optimal", optimum)


def test_the_bound_is_offered_where_it_applies_and_may_pay():
    def trees(a, b, **options):
        problem = sc.qap(a, b, **options)
        return [each.tree for each in (problem.incremental, *problem.alternatives)]

    a, b = random_pair(0, 13, 9)
    assert trees(a, b) == ["orbits", "quadratic"]
    assert trees(a, b, bound="quadratic") == ["quadratic"]
    assert trees(a, b, bound="gilmore-lawler") == trees(b, b) == trees(GRID, GRID) == ["orbits"]
    with pytest.raises(sc.InputError, match="needs a symmetric matrix"):
        trees(b, b, bound="quadratic")
    with pytest.raises(sc.InputError, match="one of auto, gilmore-lawler, quadratic"):
        trees(a, b, bound="johnson")


def overall(a, b):
    problem = sc.qap(a, b)
    assert not problem.decimals
    return problem.overall_bound(problem.data)


@settings(max_examples=60)
@given(matrices, matrices, st.sampled_from([1, 2**47 + 1]), st.integers(1, 6))
def test_the_overall_bound_is_never_above_the_optimum(a, b, scale, size):
    a, b = a[:size, :size] * scale, b[:size, :size]
    assert overall(a, b) <= min(all_costs(a, b).values())


@pytest.mark.parametrize("seed", range(4))
def test_the_overall_bound_of_floats(seed):
    a, b = np.random.default_rng(seed).uniform(-seed, 9, (2, 5, 5))
    assert -math.inf < overall(a, b) <= min(all_costs(a, b).values())


def test_a_heuristic_that_meets_the_overall_bound_has_a_proof():
    result = sc.solve(sc.qap(UNIFORM, GRID), "tabu", device="cpu", threads=1, iterations=100)
    assert (result.status, result.bound) == ("optimal", GRID.sum())


def test_the_overall_bounds_of_published_instances(data):
    bounds = {}
    for file in data.glob("qaplib/*.sln"):
        problem = sc.read(file.with_suffix(".dat"))
        bounds[file.stem] = problem.overall_bound(problem.data)
        assert bounds[file.stem] <= int(file.read_text().split()[1])
    assert (bounds["nug12"], bounds["nug30"]) == (493, 5266)  # one of each kind
