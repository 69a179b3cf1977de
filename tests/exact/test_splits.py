"""Trees that split their nodes by questions: here, which of two teams is ranked higher."""

import dataclasses
import functools
import itertools
import random
from contextlib import closing
from typing import NamedTuple

import backends
import numpy as np
import pytest
from exact.test_handover import relay

import secateur as sc
from secateur.cluster.exact.subtraction import subtract
from secateur.exact.forecasting.estimate import Estimator
from secateur.exact.work import Work
from secateur.exact.workers.node_expander import NodeExpander
from secateur.model.scale import WORST
from secateur.model.task import Task

TEAMS, SPLITS = 5, 4
ON_CARD = pytest.mark.gpu


class Games(NamedTuple):
    wins: np.ndarray


def upsets(data, order) -> int:
    total = 0
    for above in range(len(order)):
        for below in range(above + 1, len(order)):
            total += data.wins[order[below], order[above]]
    return total


def root(data, is_above):
    is_above[:] = 0


def extend(data, is_above, child, position):
    if position >= TEAMS:
        one, other = divmod(position - TEAMS, TEAMS)
        is_above[one, other], is_above[other, one] = 1 - child, child
    else:
        for other in range(TEAMS):
            is_above[child, other] = 1 - is_above[other, child]


def branch(data, is_above, node):
    """Ask about the first free team wherever it is not yet known which comes next."""
    one = sc.bitset.first(node.free)
    other = sc.bitset.after(node.free, one)
    if node.splits > 0 and other >= 0 and not is_above[one, other] + is_above[other, one]:
        sc.bitset.fill(node.children, 2)
        return TEAMS + one * TEAMS + other
    for team in range(TEAMS):
        for rival in range(TEAMS):
            if rival != team and sc.bitset.has(node.free, rival) and is_above[rival, team]:
                sc.bitset.remove(node.children, team)
    return node.depth


def bounds(data, is_above, node, position, out):
    for child in range(TEAMS):
        out[child] = 0
        for one in range(TEAMS):
            for other in range(TEAMS):
                is_new = position - TEAMS == (other * TEAMS + one if child else one * TEAMS + other)
                if one != other and (is_above[one, other] or (position >= TEAMS and is_new)):
                    out[child] += data.wins[other, one]


def answer(data, order, question):
    for team in order:
        if team == question // TEAMS or team == question % TEAMS:
            return int(team == question % TEAMS)
    return 0


def league(seed, **changes):
    wins = np.random.default_rng(seed).integers(0, 3, (TEAMS, TEAMS))
    functions = {"root": root, "extend": extend, "branch": branch, "bounds": bounds}
    fields = {**functions, "splits": SPLITS, "answer": answer, **changes}
    steps = sc.Incremental(state=((TEAMS, TEAMS), np.int64), **fields)
    return sc.Problem(sc.Permutation(TEAMS), data=Games(wins), cost=upsets, incremental=steps)


def best_of(problem):
    costs = {order: upsets(problem.data, order) for order in itertools.permutations(range(TEAMS))}
    best = min(costs.values())
    return best, tuple(order for order in costs if costs[order] == best)


def schemes():
    on_gpus = "ivm", "two-level", "offload", "multi-pool", "active-set"
    gpu = [pytest.param("gpu", name, marks=pytest.mark.gpu) for name in on_gpus]
    return [("cpu", "ivm"), ("cpu", "multi-pool"), *gpu]


@pytest.mark.parametrize(("device", "scheme"), schemes())
def test_every_optimum_is_found_once(device, scheme):
    for seed in range(8):
        problem = dataclasses.replace(league(seed), trusted=True)
        result = sc.solve(problem, sc.Exact(scheme=scheme), device=device, threads=2, keep=120)
        assert (result.objective, result.solutions) == best_of(problem)


@pytest.mark.parametrize(
    ("device", "settings"),
    [
        ("cpu", {"stealing": "none"}),
        ("cpu", {"scheme": "multi-pool", "stealing": "none"}),
        ("cpu", {"scheme": "active-set", "depth": 1, "trigger": 0}),
        pytest.param("gpu", {"scheme": "active-set", "depth": 1, "trigger": 0}, marks=ON_CARD),
        pytest.param("gpu", {"scheme": "multi-pool", "stealing": "none"}, marks=ON_CARD),
    ],
)
def test_a_deal_and_a_refill_search_the_usual_tree(device, settings):
    for seed in range(4):
        problem = dataclasses.replace(league(seed), trusted=True)
        (best, optima), method = best_of(problem), sc.Exact(**settings)
        solve = functools.partial(sc.solve, problem, device=device, threads=2)
        assert solve(method, cutoff=best).nodes == solve("exact", device="cpu", cutoff=best).nodes
        assert solve(method, cutoff=best + 1, keep=120).solutions == optima


def test_the_optimum_survives_every_hand_over():
    for seed in range(20):
        with closing(backends.worker("stepped", league(seed))) as worker:
            assert relay(worker, TEAMS, WORST, random.Random(seed))[1] == best_of(league(seed))[0]


def test_a_sound_problem_passes_the_check_and_the_audit(monkeypatch):
    sc.check(league(0))
    monkeypatch.setattr("secateur.checking.bounds.EXHAUSTIVE", 1)  # which calls for an audit
    monkeypatch.setattr("secateur.checking.audit._MOST_LEAVES", 1)  # which then follows solutions
    assert sc.solve(league(0), "exact", device="cpu").objective == best_of(league(0))[0]


def forgetful(data, is_above, node):
    position = branch(data, is_above, node)
    if position < TEAMS:
        sc.bitset.assign(node.children, node.free)
    return position


def insatiable(data, is_above, node):
    sc.bitset.fill(node.children, 2)
    return TEAMS + 1


def stale(data, is_above):
    is_above[:] = 1


def refreshing(data, is_above, node):
    """Only a note makes the state right, and no other device would have it."""
    if node.depth == 0 and node.splits == SPLITS:
        is_above[:] = 0
    return branch(data, is_above, node)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"root": stale, "branch": refreshing}, "notes"),
        ({"answer": lambda data, order, question: 0}, "with the answers"),
        ({"answer": lambda data, order, question: TEAMS}, "answer returns 5"),
        ({"branch": forgetful}, "would count twice"),
        ({"branch": insatiable}, "node.splits is 0"),
    ],
)
def test_a_slip_is_named(changes, message):
    with pytest.raises(sc.VerificationError, match=message):
        sc.check(league(1, **changes))


def test_splits_need_an_answer_and_a_permutation():
    with pytest.raises(sc.InputError, match="an answer"):
        league(0, answer=None)
    with pytest.raises(sc.InputError, match="for a Permutation"):
        sc.solve(dataclasses.replace(league(0), space=sc.Binary(TEAMS)), "exact")


def test_the_sampler_and_a_lost_lease_count_each_node_once():
    task, whole = Task(league(2)), backends.whole(sc.Permutation(TEAMS))
    limit = best_of(task.problem)[0] + 2

    def nodes(work):
        with closing(Estimator(task, backends.silent)) as estimator:
            return estimator.nodes_left(work.unpack(), np.ones(len(work)), limit)

    counting = backends.run_search(task.to_count(0), "cpu", cutoff=limit)
    assert nodes(whole) == counting.progress.nodes
    with closing(NodeExpander(task, backends.silent)) as expander:
        given = whole
        for _ in range(3):
            given = expander.expand(given.singles(given.masks), limit)[0]
        given = given[:1]
        rest = subtract(whole, given, lambda singles: expander.expand(singles, limit))
    assert given.splits[0] > 0
    assert rest.is_exact
    assert nodes(rest.work) + nodes(given) + rest.nodes == nodes(whole)


def test_units_of_unequal_depth_are_joined():
    shallow = Work.whole(sc.Permutation(TEAMS))
    joined = shallow + shallow.with_depth(TEAMS + SPLITS)
    assert (len(joined), joined.depth) == (2, TEAMS + SPLITS)
    assert joined.units[0] == joined.units[1]
