"""Work that moves between explorers and devices is neither lost nor searched twice."""

import math
import random
from contextlib import closing

import backends
import numpy as np
import oracles
import pytest
import toy
from exact.test_work import covered

import secateur as sc
from secateur.exact.work import Work
from secateur.model.scale import WORST

KINDS = ["stepped", "simulator", backends.GPU]


def relay(worker, size, limit, choose, after_each=lambda work, limit: limit):
    """Search in tiny slices, with all work taken off the device and split between any two."""
    pool, nodes = Work.whole(sc.Permutation(size)), 0
    while len(pool):
        order = choose.sample(range(len(pool)), len(pool))
        count = choose.randint(1, worker.explorers)
        worker.tighten(limit)
        worker.load(pool[order[:count]])
        pool = pool[order[count:]]
        report = worker.explore(0, choose.choice([0, size + 1]))
        nodes += report.nodes
        limit = min(limit, report.best.cost if report.best else WORST)
        pool += worker.donate(choose.randint(1, 3)).unpack()
        kept, given = worker.drain().unpack().split()
        pool += kept + given
        limit = after_each(pool, limit)
    return nodes, limit


@pytest.mark.parametrize("kind", KINDS)
def test_a_moving_incumbent_never_costs_a_better_solution(kind):
    for seed in range(3 if kind == "simulator" else 60):
        times, choose = oracles.random_table(6, 4, seed), random.Random(seed)
        costs = oracles.all_makespans(times)
        outstanding = [set(costs)]

        def audit(work, limit, costs=costs, outstanding=outstanding, choose=choose):
            orders = covered(work)
            assert len(orders) == len(set(orders))
            assert set(orders) <= outstanding.pop()
            assert set(orders) >= {order for order, cost in costs.items() if cost < limit}
            assert work.bound <= min(map(costs.get, orders), default=WORST)
            outstanding.append(set(orders))
            # Now and then someone else finds a solution, between a split and its resumption.
            return min(limit, choose.choice([*costs.values(), *[WORST] * 2000]))

        with closing(backends.worker(kind, sc.flowshop(times))) as worker:
            _, best = relay(worker, 6, WORST, choose, audit)
        assert best == min(costs.values()), f"seed {seed}"


@pytest.mark.parametrize("kind", KINDS)
def test_stopping_and_resuming_leaves_the_tree_unchanged(kind):
    for seed in range(2 if kind == "simulator" else 20):
        times = oracles.random_table(6, 4, seed)
        cutoff = oracles.optimum(times)
        with closing(backends.worker(kind, sc.flowshop(times, branching="forward"))) as worker:
            nodes, _ = relay(worker, 6, cutoff, random.Random(seed))
        assert nodes == oracles.tree_size(times, cutoff, branching="forward"), f"seed {seed}"


@pytest.mark.parametrize(
    ("kinds", "size"),
    [
        (["cpu"], 10),
        (["cpu", "cpu", "cpu"], 10),
        (["simulator"], 5),
        (["simulator", "simulator", "stepped"], 5),
        pytest.param(["gpu", "gpu", "cpu"], 10, marks=pytest.mark.gpu),
    ],
)
def test_a_tree_without_pruning_is_visited_exactly_once(kinds, size):
    price = np.zeros((size, size), int)
    price[-1] = 1  # no bound reaches the cutoff before the last position
    result = backends.search(toy.assignment(price), *kinds, cutoff=1, explorers=7)
    assert result.status == "cutoff"
    assert result.nodes == sum(math.perm(size, depth) for depth in range(size))


@pytest.mark.parametrize("kind", ["stepped", backends.GPU])
def test_sets_of_several_words_survive_every_hand_over(kind):
    size, price = 70, np.ones((70, 70), int)
    for position in range(size - 1):
        price[position, position] = 0
    price[:5, :5] = price[62:67, 62:67] = 0  # two blocks of five in any order, one across two words
    problem = toy.assignment(price.copy())
    within = sum(math.perm(5, depth) for depth in range(1, 6))
    expected = 1 + within + 120 * (57 + within) + 120 * 120 * 2
    assert backends.search(problem, kind.replace("stepped", "cpu"), cutoff=1).nodes == expected
    price[:5, :5] = 1 - np.eye(5)
    with closing(backends.worker(kind, toy.assignment(price))) as worker:
        assert relay(worker, size, 1, random.Random(0))[0] == 1 + 62 + within + 120 * 2


def test_a_sample_leaves_the_work_in_place():
    with closing(backends.worker("stepped", sc.flowshop(oracles.random_table(6, 4, 0)))) as worker:
        worker.load(Work.whole(sc.Permutation(6)))
        for _ in range(2):
            worker.explore(0, 0)
        sample, weights = worker.sample(10)
        assert weights.tolist() == [1] * len(sample)
        assert covered(sample) == covered(worker.drain().unpack()) != []
