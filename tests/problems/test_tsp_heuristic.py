"""The TSP's heuristic, interpreted but for the last tests, so that every shape is cheap to try."""

import dataclasses
import itertools
import math
import types

import backends
import numpy as np
import pytest

from secateur.heuristics.runners.walk import Walk
from secateur.model import spaces
from secateur.model.scale import INFEASIBLE, Scale
from secateur.problems.tsp import (
    alphas,
    assignment,
    cities,
    moves,
    neighbours,
    one_trees,
    pieces,
    prices,
    ring,
    rounds,
)
from secateur.problems.tsp import heuristic as steps
from secateur.problems.tsp.entries import as_numbers, entries_of
from secateur.problems.tsp.heuristic import heuristic
from secateur.problems.tsp.model import tsp
from secateur.targets import interpreted, records

ROUTES = [{}, {"start": -1}, {"open": True}, {"open": True, "start": -1}, {"end": 0}]
ROUTES += [{"start": -1, "end": 0}]
each_kind = pytest.mark.parametrize("directed", [False, True])
each_route = pytest.mark.parametrize("route", ROUTES, ids=str)


class Run:
    """An instance, with an oracle that knows nothing of weights, and the heuristic on it."""

    def __init__(self, table, directed=False, fixed=(), **route):
        self.table, self.fixed, self.directed = np.array(table), fixed, directed
        route = {key: len(table) - 1 if value == -1 else value for key, value in route.items()}
        given, forbidden = entries_of(table)
        self.space, data = cities.build(as_numbers(given), forbidden, fixed, directed, **route)
        self.cities, self.heuristic = interpreted.data_of(data), heuristic(data)
        record = records.zeros(1, records.record(**self.heuristic.memory))[0]
        self.memory = types.SimpleNamespace(**{name: record[name] for name in record.dtype.names})
        self.best = np.zeros(len(table), np.int64)
        self.cost = self.none = math.inf if data.distance.dtype.kind == "f" else INFEASIBLE
        self.random = np.random.default_rng(0)
        self.count = len(table) + self.space.open

    def true_cost(self, order):
        arcs = list(itertools.pairwise([*order, *([] if self.space.open else order[:1])]))
        taken = {*arcs, *([] if self.directed else (arc[::-1] for arc in arcs))}
        total = sum(self.table[one, other] for one, other in arcs if one != other)
        return total if total < math.inf and taken >= set(self.fixed) else self.none

    def advance(self, steps, target=None):
        for _ in range(steps):
            if self.cost == target != self.none:
                break
            before, cost = self.best.tolist(), self.cost
            chance = int(self.random.integers(2**62))
            self.cost = self.heuristic.step(self.cities, self.memory, self.best, cost, chance)
            if self.cost == cost:
                assert self.best.tolist() == before
            else:
                order = spaces.checked_solution(self.space, self.best, "best")
                assert cost > self.cost == pytest.approx(self.true_cost(order), abs=1e-9)
        return self.cost

    def advance_until(self, is_there):
        while not is_there(self.memory):
            self.advance(1)

    def trip(self):
        """Return the ports in the order that their mates give, from the first of the kept trip."""
        ports = [int(self.memory.order[0])]
        while len(ports) < 2 * self.count:
            ports += [ports[-1] ^ 1, int(self.memory.mate[ports[-1] ^ 1])]
        assert ports.pop() == ports[0]
        assert sorted(ports) == list(range(2 * self.count))
        return ports

    def trip_weight(self):
        """Return the weight of the trip, and check the ranks of its ports."""
        ports = self.trip()
        ranks = np.array([ring.rank(self.memory, port) for port in ports])
        assert set(np.diff(ranks) % len(ports)) in ({1}, {len(ports) - 1})
        trip = [port // 2 for port in ports[::2]]
        return sum(prices.weight(self.cities, trip[at - 1], trip[at]) for at in range(self.count))


def drawn(seed, size, directed, has_rules, **route):
    """Draw an instance with ties, zeros and negative distances; fractional for an odd seed."""
    random = np.random.default_rng(seed)
    table = random.integers(-3, 12, (size, size)) + seed % 2 * random.random((size, size))
    table[random.random((size, size)) < 0.15 * has_rules] = math.inf
    pairs = random.integers(size, size=(2 * has_rules, 2)).tolist()
    fixed = [(one, other) for one, other in pairs if one != other]
    return Run(table if directed else np.triu(table) + np.triu(table).T, directed, fixed, **route)


def plane(points):
    return np.rint(np.linalg.norm(points[:, None] - points, axis=2)).astype(int)


@each_kind
@each_route
def test_small_instances_reach_the_optimum_or_stay_without_a_solution(directed, route):
    for seed, size in enumerate([1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6]):
        run = drawn(seed, size, directed, seed % 3 > 0, **route)
        optimum = min(map(run.true_cost, spaces.every_solution(run.space)))
        assert run.advance(8 * run.count + 120, optimum) == pytest.approx(optimum), seed


@each_kind
@each_route
def test_the_first_step_gives_a_route(directed, route):
    for size in (1, 2, 9):
        run = drawn(size, size, directed, False, **route)
        assert run.advance(1) < run.none


@each_kind
@each_route
def test_the_kept_length_is_the_recomputed_one(directed, route):
    run = drawn(ROUTES.index(route), 14, directed, True, **route)
    run.advance_until(lambda memory: memory.is_kicked)
    for _ in range(8):
        run.advance(1)
        assert run.memory.length == run.trip_weight()


def test_the_length_stays_true_through_every_kind_of_round(monkeypatch):
    monkeypatch.setattr(rounds, "_PATIENCE", 20)
    monkeypatch.setattr(rounds, "_TREES", 1)
    run = drawn(1, 10, False, True, open=True)
    for number in range(1, 7):
        run.advance_until(lambda memory, number=number: memory.round == number)
        run.advance(3)
        assert run.memory.length == run.trip_weight()


@each_kind
def test_full_tables_of_pieces_lose_nothing(directed, monkeypatch):
    monkeypatch.setattr(pieces, "_BALANCE", 0)
    monkeypatch.setattr(steps, "_MOST_PIECES", 6)
    run = drawn(0, 25, directed, False)
    run.advance(2 * run.count * (1 + directed))
    for _ in range(20):
        run.advance(1)
        assert run.memory.length == run.trip_weight()


def test_a_move_is_planned_as_a_trip_exactly_if_its_edges_form_one():
    run, random = drawn(0, 9, False, False), np.random.default_rng(0)
    memory, outcomes = run.memory, set()
    run.advance(1)
    for count, first in [(2, 2), (3, 3), (4, 2), (5, 5), (7, 5)] * 40:
        before = run.trip()
        edges = random.choice(9, count, replace=False)
        ports = [before[2 * edge - random.integers(2)] for edge in edges]
        mate = memory.mate.tolist()
        for cycle in (ports[:first], ports[first:]):
            for port, following in zip(cycle, cycle[1:] + cycle[:1], strict=True):
                mate[following], mate[memory.mate[port]] = int(memory.mate[port]), following
        port, length = mate[1], 1
        while port != 0:
            port, length = mate[port ^ 1], length + 1
        memory.ports[:count] = ports
        memory.cuts[:count] = [ring.rank(memory, port) for port in ports]
        assert (moves.plan(memory, count, first) == count) == (length == 9)
        if length == 9:
            moves.make(run.cities, memory, count, first)
            if stands := random.integers(2):
                moves.commit(memory)
            else:
                moves.retract(memory)
            assert memory.mate.tolist() == mate if stands else run.trip() == before
            assert memory.length == run.trip_weight()
            outcomes.add(count)
    assert outcomes == {2, 3, 4, 5, 7}


def least_one_tree(table, forced=()):
    """Return the price of the least 1-tree with this edge, by Kruskal's method."""
    last = len(table) - 1
    edges = sorted(
        itertools.combinations(range(last + 1), 2), key=lambda e: (e != forced, table[e])
    )
    total, part = sum(table[e] for e in [e for e in edges if last in e][:2]), np.arange(last)
    for one, other in edges:
        if other != last and part[one] != part[other]:
            total, part[part == part[one]] = total + table[one, other], part[other]
    return total


@pytest.mark.parametrize("seed", range(3))
def test_the_candidates_are_the_edges_that_raise_the_least_one_tree_least(seed):
    random, size = np.random.default_rng(seed), 13
    run = Run(plane(random.random((size, 2)) * 10**6))
    data, memory = run.cities, run.memory
    memory.penalty[:-1] = random.integers(10**5, size=size - 1) * data.scale
    table = run.table * data.scale + memory.penalty + memory.penalty[:, None]
    for pair in itertools.combinations(range(size), 2):
        one_trees.connect(data, memory, *pair)
    assert one_trees.grow(data, memory)
    alphas.index_tree(memory)
    for city in range(size):
        alphas.choose(data, memory, city, 4)
        raised = {
            other: (least_one_tree(table, tuple(sorted((city, other)))), table[city, other])
            for other in set(range(size)) - {city}
        }
        best = sorted(raised, key=raised.get)[:4]
        assert memory.near[city, :4].tolist() == sorted(best, key=table[city].item)


@each_kind
def test_an_infeasible_instance_gets_no_solution(directed):
    run = Run(np.ones((5, 5), int), directed, [(0, 1), (0, 2), (0, 3)])
    assert run.advance(40) == INFEASIBLE


@each_kind
def test_cities_may_coincide(directed):
    run = Run(plane(np.array([[0, 0], [7, 0]] * 10)), directed)
    assert run.advance(4 * run.count + 3) == 14


@each_kind
@pytest.mark.parametrize("route", [{}, {"start": 3, "end": 8}], ids=str)
def test_a_better_solution_from_elsewhere_is_adopted(directed, route):
    run = Run(np.ones((9, 9), int), directed, **route)
    run.advance_until(lambda memory: memory.is_kicked)
    run.best[:], run.cost = [3, 5, 1, 0, 7, 2, 6, 4, 8], run.cost - 1
    run.advance(1)
    assert (run.memory.order[:9] // 2).tolist() == run.best.tolist()
    assert run.memory.length == run.trip_weight()


def cycles_of(before):
    cycles, left = [], set(range(len(before)))
    while left:
        cycle = [min(left)]
        while before[cycle[-1]] != cycle[0]:
            cycle.append(before[cycle[-1]])
        cycles.append(cycle)
        left -= set(cycle)
    return sorted(cycles, key=len, reverse=True)


@pytest.mark.parametrize("seed", range(4))
def test_the_asymmetric_start_is_the_optimal_assignment_patched(seed):
    random, size = np.random.default_rng(seed), 7
    table = plane(random.random((size, 2)) * 10**6) + random.integers(10**4, size=(size, size))

    def total(before):
        return table[before, range(size)].sum()

    def exchanged(before, one, other):
        return [before[{one: other, other: one}.get(city, city)] for city in range(size)]

    orders = itertools.permutations(range(size))
    before = min((list(o) for o in orders if all(map(int.__ne__, o, range(size)))), key=total)
    run = Run(table, True)
    run.advance(2 * size)
    assert run.memory.plan[assignment.ROW_OF, :size].tolist() == before
    joined, *others = cycles_of(before)
    for cycle in others:
        before = min((exchanged(before, a, b) for a in joined for b in cycle), key=total)
        joined += cycle
    run.advance(size)
    assert run.trip_weight() == total(before) * run.cities.scale


def test_neighbour_lists_lead_out_of_a_cluster():
    cluster = np.random.default_rng(0).random((2 * neighbours.WIDTH, 2)) * 100
    run = Run(plane(np.concatenate([cluster, cluster + 10**4])))
    run.advance(2 * run.count)
    near, half = run.memory.near, len(cluster)
    assert (near[:half] >= half).any()
    assert (near[half:] < half).any()
    assert (np.diff(run.memory.near_price) >= 0).all()


def compiled(table, seed):
    problem = tsp(table)
    problem = dataclasses.replace(problem, heuristic=heuristic(problem.data))
    return Walk(problem, Scale(real=table.dtype.kind == "f"), (seed,), backends.silent)


def test_compiled_steps_repeat_themselves_and_solve_a_grid():
    points = np.random.default_rng(0).permutation(list(np.ndindex(14, 14))) / 2
    table = np.linalg.norm(points[:, None] - points, axis=2)
    best = compiled(table, 1).advance(5000, None)
    assert best == compiled(table, 1).advance(5000, None)
    assert (
        table[best.order, np.roll(best.order, 1)].sum() == Scale(real=True).value(best.cost) == 98
    )


def test_compiled_steps_solve_a_grid_on_a_slope():
    random = np.random.default_rng(0)
    points, heights = random.permutation(list(np.ndindex(8, 8))), random.integers(500, size=64)
    table = plane(100 * points) + heights - heights[:, None]  # round a trip, the heights cancel
    best = compiled(table, 0).advance(5000, None)
    assert table[best.order, np.roll(best.order, -1)].sum() == best.cost == 6400
