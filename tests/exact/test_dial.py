"""A problem's dial: it changes the size of a tree, and never what is proved."""

import math
import random
from contextlib import closing

import backends
import numpy as np
import oracles
import pytest
import toy
from checking.test_checker import incremental
from deepening import TA030, after_each_slice, assert_deepened_to, deepen, header, solve
from hypothesis import given, settings

import secateur as sc
from secateur.checkpoint.store import Store
from secateur.exact.deepening import dial
from secateur.exact.deepening.dial import Dial
from secateur.exact.deepening.ledger import DeepeningStart
from secateur.exact.work import Work
from secateur.exact.workers.explorers import ExplorerWorker

MANY = 10**6


def hill_climb(knob, sizes):
    """The settings that are tried after one step, and the factor by which the tree shrinks."""
    knob.consider(sizes(knob.setting), ahead=1e18)
    tried, factor = [], 1.0
    while knob.trial is not None:
        tried.append(knob.trial)
        factor *= knob.record_trial(sizes(knob.trial))
    return tried, factor


@pytest.mark.parametrize(
    ("best", "tried"), [(0, [1, -1]), (2, [1, 2, 3]), (-1, [1, -1, -2]), (-9, [1, -1, -2, -3])]
)
def test_it_is_turned_while_the_tree_shrinks(best, tried):
    def sizes(setting):
        return MANY * (1 + abs(setting - best))

    knob = Dial(3)
    assert hill_climb(knob, sizes) == (tried, pytest.approx(sizes(knob.setting) / sizes(0)))
    assert knob.setting == max(best, -3)


def test_a_gain_too_small_to_matter_leaves_it():
    knob = Dial(3)
    hill_climb(knob, lambda setting: MANY - setting)
    assert knob.setting == 0


@pytest.mark.parametrize(
    ("notches", "nodes", "ahead"),
    [(0, MANY, 1e18), (3, 10, 1e18), (3, MANY, 10 * MANY), (3, MANY, math.inf)],
)
def test_trials_need_a_dial_a_telling_step_and_far_more_work_to_come(notches, nodes, ahead):
    knob = Dial(notches)
    knob.consider(nodes, ahead)
    assert knob.trial is None


def nodes_below(worker, cutoff):
    worker.tighten(cutoff)
    worker.load(Work.whole(sc.Permutation(6)))
    reports = [worker.explore(0.01, 0)]
    while reports[-1].busy:
        reports.append(worker.explore(0.01, 0))
    return sum(report.nodes for report in reports)


@pytest.mark.parametrize("kind", ["stepped", *backends.EVERY])
def test_each_setting_gives_the_tree_of_the_plain_twin(kind):
    times, notches = oracles.random_table(6, 4, seed=3), (-5, -1, 0, 5)
    optimum, sizes = oracles.optimum(times), []
    for setting in notches:
        with closing(backends.worker(kind, sc.flowshop(times))) as worker:
            worker.turn(setting)
            sizes.append(nodes_below(worker, optimum))
    assert sizes == [oracles.tree_size(times, optimum, dial=setting) for setting in notches]
    assert len(set(sizes)) == len(notches)


def try_after_every_step(patch):
    """Make the dial be tried after every step. Returns a set that collects the trials."""
    consider, trials = Dial.consider, set()
    patch.setattr(dial, "LEAST_NODES", 0)
    patch.setattr(Dial, "consider", lambda knob, nodes, _: consider(knob, nodes, 1e18))
    after_each_slice(patch, lambda it: it.step.trial is None or trials.add(it.step))
    return trials


@pytest.mark.parametrize("kinds", [["stepped"], ["stepped", "cpu"]], ids="+".join)
@settings(max_examples=10)
@given(oracles.tables(6, 4, 99))
def test_a_flow_shop_with_trials_against_brute_force(kinds, times):
    problem, optimum = sc.flowshop(times), oracles.optimum(times)
    with pytest.MonkeyPatch.context() as patch:
        try_after_every_step(patch)
        assert_deepened_to(deepen(problem, *kinds), optimum)
        assert_deepened_to(deepen(problem, *kinds, cutoff=optimum + 1), optimum)


@pytest.mark.parametrize("kind", ["stepped", "simulator", backends.GPU])
def test_trials_that_have_lost_are_dropped(kind, monkeypatch):
    times, trials = oracles.random_table(6, 4, seed=3), try_after_every_step(monkeypatch)
    monkeypatch.setattr(Dial, "to_beat", 0)
    assert_deepened_to(deepen(sc.flowshop(times), kind, explorers=6), oracles.optimum(times))
    assert {step.trial for step in trials} == {-1, 1}
    assert kind != "stepped" or any(step.was_lowered for step in trials)


def test_it_may_change_at_any_node():
    for seed in range(10):
        times, chance = oracles.random_table(6, 4, seed), random.Random(seed)

        def turn(deepening, chance=chance):
            for record in deepening.records:
                record.worker.turn(chance.randint(-5, 5))

        with pytest.MonkeyPatch.context() as patch:
            after_each_slice(patch, turn)
            result = deepen(sc.flowshop(times), "stepped", "stepped")
        assert_deepened_to(result, oracles.optimum(times))


def float_cost(data, solution) -> float:
    return toy.cost(data, solution)


def empty(data, state):
    state[:] = 0


def fill(data, state, item, position):
    state[0] += data.price[position, item]
    state[1] += position == state[1]


def front_or_back(data, state, node):
    """The state has the price so far, and how many positions are filled from the front."""
    front = int(state[1])
    return front if node.dial <= 0 else len(data.price) - 1 - (node.depth - front)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_users_dial_with_floats(sign, monkeypatch):
    trials, price = try_after_every_step(monkeypatch), np.random.default_rng(0).random((6, 6))
    steps = sc.Incremental(
        state=(2, float), root=empty, extend=fill, bounds=toy.bounds, branch=front_or_back, dial=2
    )
    data = toy.Prices(sign * price, 0)
    problem = sc.Problem(
        sc.Permutation(6), data=data, cost=float_cost, incremental=steps, maximize=sign < 0
    )
    assert sc.check(problem, time_limit=60) == "whole"
    assert_deepened_to(deepen(problem, "stepped"), sign * toy.cheapest(price), sign)
    assert trials


def test_every_checkpoint_among_trials_leads_to_the_optimum(tmp_path):
    times, path, files = oracles.random_table(6, 4, seed=3), tmp_path / "c", []
    with pytest.MonkeyPatch.context() as patch:
        trials = try_after_every_step(patch)
        after_each_slice(patch, lambda deepening: deepening.wait(0.001))  # for a snapshot
        patch.setattr(Store, "write", lambda _, pieces: files.append(b"".join(pieces)))
        deepen(sc.flowshop(times), "stepped", path=path)
    assert trials
    for content in files[:: 1 + len(files) // 12]:
        for deepening_start in (None, DeepeningStart(at_once=True)):
            path.write_bytes(content)
            result = deepen(sc.flowshop(times), "cpu", path=path, deepening_start=deepening_start)
            assert_deepened_to(result, oracles.optimum(times))


@pytest.mark.parametrize(
    ("method", "branching", "setting"),
    [("bound", "adaptive", 4), ("exact", "adaptive", 4), ("bound", "forward", 0)],
)
def test_a_checkpoint_keeps_the_setting_as_far_as_the_problem_has_it(
    method, branching, setting, tmp_path, monkeypatch
):
    path, settings_used = tmp_path / "c", set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Dial, "record_trial", lambda knob, _: knob.__init__(5, 4) or 1.0)
        try_after_every_step(patch)
        after_each_slice(patch, lambda it: it.dial.setting and it.stop())
        solve("ta030", cutoff=TA030, checkpoint=path)
    assert header(path)["dial"] == 4
    explore = ExplorerWorker.explore
    monkeypatch.setattr(
        ExplorerWorker,
        "explore",
        lambda it, *rest: settings_used.add(it._dial) or explore(it, *rest),
    )
    monkeypatch.setattr(Dial, "consider", lambda *_: None)
    problem = sc.read("ta030", branching=branching)
    sc.solve(problem, method, cutoff=TA030, checkpoint=path, device="cpu", time_limit=0.2)
    assert settings_used == {setting}


def wrong_at_one_setting(data, state, node):
    if node.dial == -2:
        node.children[0] &= ~node.children[0] + np.uint64(1)
    return node.depth


def test_check_tries_the_settings():
    assert sc.check(incremental(4, branch=wrong_at_one_setting, dial=1)) == "whole"
    with pytest.raises(sc.VerificationError, match=r"branch rules out .* \(node.dial is -2\)"):
        sc.check(incremental(4, branch=wrong_at_one_setting, dial=2))


def test_check_tries_the_settings_in_a_large_space_too():
    with pytest.raises(sc.VerificationError, match=r"node.dial is"):
        sc.check(incremental(8, branch=wrong_at_one_setting, dial=2), time_limit=60)


@pytest.mark.parametrize(("wrong_at", "said"), [(0, ""), (-3, " (node.dial is -3)")])
@pytest.mark.parametrize("seed", range(3))
def test_check_finds_a_false_dominance_at_any_one_setting(wrong_at, said, seed):
    def branch(data, state, node):
        if node.dial == wrong_at and node.depth == 0 and not node.exhaustive:
            node.children[:] = 0
        return node.depth

    with pytest.raises(sc.VerificationError, match="every optimal solution") as caught:
        sc.check(incremental(4, branch=branch, dial=5), seed=seed)
    assert str(caught.value).endswith(f"]{said}")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dial": 1}, "for branch to read"),
        ({"dial": -1, "branch": wrong_at_one_setting}, "dial"),
        ({"dial": 0.5, "branch": wrong_at_one_setting}, "dial"),
        ({"dial": 17, "branch": wrong_at_one_setting}, "dial"),
    ],
)
def test_a_dial_that_makes_no_sense_is_refused(changes, message):
    with pytest.raises(sc.InputError, match=message):
        incremental(4, **changes)
