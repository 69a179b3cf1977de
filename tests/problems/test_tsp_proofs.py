"""Cutting planes and branching on edges, at sizes where they matter, against Bellman's table."""

import csv
import dataclasses
import itertools
import math

import numpy as np
import pytest

import secateur as sc
from secateur.checkpoint import container
from secateur.model.task import Task
from secateur.problems.tsp.proof import separation
from secateur.problems.tsp.proof.duals import duals_of

CITIES = 13


def bellman(table, start=0, is_open=False):
    """The length of the shortest route from a start, by a table of sets."""
    size = len(table)
    shortest, sets = np.full((1 << size, size), np.inf), np.arange(1 << size)
    shortest[1 << start, start] = 0
    for count, city in itertools.product(range(2, size + 1), range(size)):
        held = sets[(np.bitwise_count(sets) == count) & (sets >> city & 1 == 1)]
        shortest[held, city] = (shortest[held ^ 1 << city] + table[:, city]).min(axis=1)
    return (shortest[-1] + (0 if is_open else table[:, start])).min()


def awkward(seed, size=CITIES):
    """A table with clusters, ties, zeros and closed roads, on which relaxations are fractional."""
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 4, (size, 2)) * 10 + rng.integers(0, 2, (size, 2)) * 60
    table = np.abs(points[:, None] - points).sum(axis=2) + rng.integers(0, 9, (size, size)) * 1.0
    table[rng.random((size, size)) < [0, 0.15, 0.5][seed % 3]] = math.inf
    return np.triu(table, 1) + np.triu(table, 1).T if seed % 2 else table


def prism(legs):
    """Two odd rings of half edges, joined by whole paths of so many edges: the classic comb."""
    support = {vertex: {} for vertex in range(3 * (legs + 1))}
    halves = [(3 * ring + k, 3 * ring + (k + 1) % 3, 0.5) for ring in (0, legs) for k in range(3)]
    for one, other, x in halves + [(vertex, vertex + 3, 1.0) for vertex in range(3 * legs)]:
        support[one][other] = support[other][one] = x
    return support


def crossings(cut, edges):
    return sum(x for each in cut.sets for a, b, x in edges if (a in each) != (b in each))


@pytest.mark.parametrize("legs", [1, 2])
def test_a_comb_cuts_off_the_prism_and_no_tour(legs):
    support = prism(legs)
    edges = [(a, b, x) for a in support for b, x in support[a].items() if a < b]
    assert not separation.subtours(support)
    combs = set(separation.combs(support, 0))
    assert combs
    for comb in combs:
        assert crossings(comb, edges) < comb.crossings
    for order in itertools.permutations(range(1, len(support))):
        if order[0] < order[-1]:
            tour = [(a, b, 1) for a, b in itertools.pairwise((0, *order, 0))]
            assert all(crossings(comb, tour) >= comb.crossings for comb in combs)


def test_two_rings_that_touch_by_half_edges_are_a_subtour():
    support = {vertex: {} for vertex in range(8)}
    for first in (0, 4):
        for k, x in enumerate((1, 1, 1, 0.5)):
            a, b = first + k, first + (k + 1) % 4
            support[a][b] = support[b][a] = x
    support[0][4] = support[4][0] = support[3][7] = support[7][3] = 0.5
    found = {cut.sets[0] for cut in separation.subtours(support)}
    assert found & {frozenset(range(4)), frozenset(range(4, 8))}


@pytest.mark.parametrize("seed", range(12))
def test_the_roots_bound_holds_for_each_arc(seed):
    table = awkward(seed, 7)
    cities = sc.tsp(table, open=seed % 4 == 0).data
    duals = duals_of(cities)
    for order in itertools.permutations(range(1 - cities.is_open, 7)):
        trip = (7 * cities.is_open, *order)
        arcs = trip, np.roll(trip, -1)
        assert min(cities.weight[arcs].sum(), cities.ceiling) >= duals.floor
        if cities.weight[arcs].sum() < cities.ceiling:
            assert cities.weight[arcs].sum() >= duals.floor + duals.rises[arcs].sum()


def test_wrong_prices_only_weaken_the_bound(monkeypatch):
    from secateur.problems.tsp.proof import cutting

    right, rng = cutting.prices_of, np.random.default_rng(0)

    def wrong(graph, start):
        found = right(graph, start)
        cuts = {cut: rng.normal(0, size) for cut in found.cuts}
        return found._replace(vertices=found.vertices + rng.normal(0, size, len(start)), cuts=cuts)

    monkeypatch.setattr(cutting, "prices_of", wrong)
    for seed, size in itertools.product((0, 3), (1e5, 1e7, 1e17, 1e30)):  # noqa: B007
        tables = Task(sc.tsp(awkward(seed), bound="held-karp")).data
        assert tables.floor <= bellman(awkward(seed)) * tables.scale


@pytest.mark.parametrize("factor", [1, math.pi])
def test_the_cutting_planes_alone_prove_most_small_routes(factor):
    proved = 0
    for seed in range(12):
        table, is_open = awkward(seed) * factor, seed % 4 < 2
        problem, best = sc.tsp(table, start=2, open=is_open), bellman(table, 2, is_open)
        (finding,) = problem.presolve(problem.data, None, 0)
        assert finding.bound <= best * (1 + 1e-12) or best == math.inf
        if finding.solution:
            assert problem.evaluate(finding.solution) >= best * (1 - 1e-12)
            proved += finding.bound == pytest.approx(problem.evaluate(finding.solution), rel=1e-10)
    assert proved >= 6


@pytest.mark.usefixtures("general_code")
@pytest.mark.parametrize(("factor", "seeds"), [(1, range(24)), (math.pi, range(1, 24, 2))])
def test_a_cutoff_just_above_the_optimum_finds_it(factor, seeds):
    nodes = 0
    for seed in seeds:
        table, is_open = awkward(seed) * factor, seed % 4 < 2
        best = bellman(table, 2, is_open)
        problem = sc.tsp(table, start=2, open=is_open, bound="held-karp")
        for cutoff in (None, best + 0.5 if best < math.inf else None):
            bare = dataclasses.replace(problem, heuristic=None)
            result = sc.solve(bare, "exact", device="cpu", threads=2, cutoff=cutoff)
            assert result.status == ("optimal" if best < math.inf else "infeasible")
            assert result.objective == (pytest.approx(best) if best < math.inf else None)
            nodes += result.nodes
    assert nodes > 2 * len(seeds) * CITIES


@pytest.mark.usefixtures("general_code")
def test_the_search_does_not_wander_among_ties():
    points = np.random.default_rng(1).integers(0, 8, (70, 2))
    problem = sc.tsp(np.abs(points[:, None] - points).sum(axis=2).astype(np.int32))
    best = math.ceil(duals_of(problem.data).floor / problem.data.scale)
    result = sc.solve(problem, "exact", device="cpu", threads=1, cutoff=best + 1)
    assert (result.status, result.objective) == ("optimal", best)
    assert result.nodes < 1000


@pytest.mark.usefixtures("general_code")
def test_a_proof_goes_on_from_the_questions_in_its_checkpoint(tmp_path):
    table, path = sc.read("atsp-coin:40").data.distance, tmp_path / "proof"
    problem = dataclasses.replace(sc.tsp(table, bound="held-karp"), heuristic=None)
    options, best = {"device": "cpu", "threads": 1}, sc.solve(sc.tsp(table)).objective
    first = sc.solve(problem, "exact", checkpoint=path, target=2 * best, **options)
    with open(path, "rb") as file:
        has_questions = container.decode(file)[1]["proof.positions"].max(initial=0) >= len(table)
    assert has_questions or first.status == "optimal"
    result = sc.solve(problem, "exact", checkpoint=path, **options)
    assert (result.status, result.objective) == ("optimal", best)


@pytest.mark.usefixtures("general_code")
def test_published_optima_with_the_cutoff_one_above(data):
    with open(data / "optima.csv") as file:
        rows = [r for r in csv.DictReader(file) if r["problem"] in ("tsp", "atsp")]
    for row in (row for row in rows if int(row["size"]) <= 100):
        problem, best = sc.read(data / row["file"]), int(row["best_known"])
        result = sc.solve(problem, sc.Exact(scheme="ivm"), device="cpu", cutoff=best + 1)
        assert (result.status, result.objective) == ("optimal", best), row
