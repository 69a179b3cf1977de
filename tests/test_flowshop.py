"""The flow shop's own functions, interpreted, so that every shape is cheap to try."""

import csv

import backends
import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import secateur as sc
from secateur.heuristics.walk import Walk
from secateur.model.problem import Node
from secateur.model.scale import WORST, Scale
from secateur.problems.flowshop import taillard

shops = st.tuples(st.integers(1, 6), st.integers(1, 5)).flatmap(lambda size: oracles.tables(*size))
TWINS = {
    "one-machine": oracles.one_machine_bound,
    "johnson": oracles.johnson_bound,
    "both": oracles.johnson_bound,
}


@pytest.mark.parametrize("bound", TWINS)
@given(
    shops,
    st.sampled_from([1, 3000, 10**15]),
    st.sampled_from(["adaptive", "alternating"]),
    st.data(),
)
def test_bounds_equal_their_naive_twins_along_any_path(bound, times, scale, branching, data):
    times = times * scale
    problem = sc.flowshop(times, bound=bound, branching=branching)
    hooks, shop, size = problem.incremental, problem.data, len(times)
    state, scratch = np.zeros(*hooks.state), np.zeros(*problem.scratch)
    free, out = np.array([2**size - 1], np.uint64), np.zeros(size, np.int64)
    costs, front, back = oracles.all_makespans(times), (), ()
    hooks.root(shop, state, scratch)
    for depth in range(size):
        node = Node(depth, WORST, free, free.copy(), False)
        position = hooks.branch(shop, state, node, scratch)
        hooks.bounds(shop, state, node, position, out, scratch)
        assert node.children == free
        assert position in (len(front), size - 1 - len(back))
        children = {
            job: ((*front, job), back) if position == len(front) else (front, (job, *back))
            for job in range(size)
            if job not in front + back
        }
        for job, child in children.items():
            assert out[job] == TWINS[bound](times, *child)
        job = data.draw(st.sampled_from(list(children)))
        front, back = children[job]
        costs = {order: cost for order, cost in costs.items() if order[position] == job}
        assert out[job] <= min(costs.values())
        hooks.extend(shop, state, job, position, scratch)
        sc.bitset.remove(free, job)
    assert out[job] == problem.evaluate(front + back) == costs[front + back]


@pytest.mark.parametrize(
    ("time", "dtype"),
    [(8191, np.int16), (8192, np.int32), (2**29 - 1, np.int32), (2**29, np.int64)],
)
def test_lanes_are_as_narrow_as_the_times_allow(time, dtype):
    assert sc.flowshop(np.full((2, 2), time)).incremental.state[1] == dtype


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([], "table"),
        ([1, 2], "table"),
        ([[1, 2], [3]], "same length"),
        ([[1, -2]], r"times\[0\]\[1\] is negative"),
        ([[1], [2.5]], r"times\[1\]\[0\] is 2.5, not a whole number"),
        ([[float("nan")]], "nan"),
        ([[float("inf")]], "inf"),
        ([["3"]], "not a whole number"),
        ([[2**61], [2**61]], "too large"),
        ([[10**400]], "too large"),
        (np.full((1, 1), 2**64 - 1, np.uint64), "too large"),
        (np.ma.array([[1, 2]], mask=[[0, 1]]), "masked"),
        (np.ones((2001, 1), int), "1 to 2000 jobs"),
    ],
)
def test_bad_times_are_refused_with_the_cause(times, message):
    with pytest.raises(sc.InputError, match=message):
        sc.flowshop(times)


def test_a_problem_does_not_change_with_the_array_it_was_made_from():
    times = np.array([[1, 2], [3, 4]])
    problem = sc.flowshop(times)
    times[:] = 0
    assert problem.evaluate([0, 1]) == 8


def test_the_generator_gives_the_published_first_row():
    assert taillard.times(1)[:6, 0].tolist() == [54, 83, 15, 71, 77, 36]


def test_all_120_generated_instances_have_the_published_sizes_and_sums(data):
    with open(data / "flowshop" / "taillard.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == taillard.COUNT
    for row in rows:
        times = sc.read(row["name"]).data.times
        assert (*times.shape, times.sum()) == tuple(
            int(row[k]) for k in ("jobs", "machines", "checksum")
        )


def neh(times):
    """Every makespan that NEH can give, as ties between places may go either way."""
    orders = {()}
    for job in np.argsort(-times.sum(1), kind="stable").tolist():
        grown = set()
        for order in orders:
            trials = [(*order[:place], job, *order[place:]) for place in range(len(order) + 1)]
            costs = [oracles.makespan(times, trial) for trial in trials]
            best = [trial for trial, cost in zip(trials, costs, strict=True) if cost == min(costs)]
            grown |= {best[0], best[-1]}
        orders = grown
    return {oracles.makespan(times, order) for order in orders}


def test_the_heuristic_starts_with_neh():
    times = taillard.times(21)
    assert Walk(sc.flowshop(times), Scale(), (0,), backends.silent).advance(21, None).cost in neh(
        times
    )


def test_iterated_greedy_repeats_itself_and_comes_near_the_optimum():
    times = taillard.times(21)
    first, second = (Walk(sc.flowshop(times), Scale(), (5,), backends.silent) for _ in range(2))
    best = first.advance(100_000, None)
    assert best == second.advance(100_000, None)
    assert 2297 <= best.cost == oracles.makespan(times, best.order) <= 2297 * 1.005
