"""A problem with several trees: which is searched, what carries over, and how each is checked."""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np
import pytest
from toy import cost, extend, root

import secateur as sc
from secateur.model.problem import without_outdated
from secateur.solver import tree_choice

SIZE = 16


class Prices(NamedTuple):
    price: np.ndarray


class Promise(NamedTuple):
    each: int


def bounds(data, state, node, position, out):
    for item in sc.bitset.members(node.children):
        out[item] = (
            state[0] + data.price[position, item] + data.each * (len(data.price) - 1 - position)
        )


def promising(each):
    """A bound that expects so much of each empty position. All share their compiled code."""
    functions = {"root": root, "extend": extend, "bounds": bounds}
    return sc.Incremental(state=(1, np.int64), **functions, prepare=lambda data: Promise(each))


BLIND, SHARP, WRONG = promising(0), promising(100), promising(103)


def priced(first, *others, size=SIZE, trusted=True):
    """Item `i` costs 100 at position `-i` and more elsewhere. `BLIND` would never prove that."""
    prices = 101 + np.random.default_rng(0).integers(0, 5, (size, size))
    prices[-np.arange(size), np.arange(size)] = 100
    return sc.Problem(
        sc.Permutation(size),
        data=Prices(prices),
        cost=cost,
        incremental=first,
        alternatives=others,
        trusted=trusted,
    )


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(tree_choice, "FIRST_LOOK", 0.05)
    monkeypatch.setattr(tree_choice, "LONG", 0.05)


@pytest.fixture
def sampled(monkeypatch):
    """What each tree that has been sampled expects of a position."""
    seen, estimator = [], tree_choice.Estimator

    def noting(task, notify):
        seen.append(task.data.each)
        return estimator(task, notify)

    monkeypatch.setattr(tree_choice, "Estimator", noting)
    return seen


def solve(problem, **options):
    return sc.solve(problem, "exact", device="cpu", threads=1, **options)


def test_a_long_proof_goes_on_in_the_fastest_tree_as_one_run(impatient):
    found = []
    result = solve(priced(BLIND, promising(50), SHARP), callback=found.append, all=True)
    assert (result.status, result.objective, result.count) == ("optimal", 100 * SIZE, 1)
    assert result.nodes == sum(worker.nodes for worker in result.workers) > 1000
    assert len(result.workers) == 1
    for earlier, later in itertools.pairwise(result.history):
        assert earlier.seconds <= later.seconds <= result.search_seconds
        assert earlier.bound is None or earlier.bound <= later.bound
    assert all(one.objective > other.objective for one, other in itertools.pairwise(found))


def test_a_tree_that_is_no_faster_is_sampled_and_left(impatient, sampled):
    result = solve(priced(promising(1), BLIND), time_limit=1)
    assert result.stop_reason == "time_limit"
    assert sampled[:2] == [1, 0]
    assert result.bound >= 100 + SIZE - 1


def test_a_short_proof_samples_nothing(sampled):
    assert solve(priced(SHARP, BLIND)).status == "optimal"
    assert not sampled


@pytest.mark.filterwarnings("error")
def test_a_checkpoint_goes_on_in_the_tree_that_it_was_stored_in(impatient, sampled, tmp_path):
    stored = solve(priced(BLIND), time_limit=0.05, checkpoint=tmp_path / "blind")
    for problem in priced(BLIND, SHARP), priced(SHARP, BLIND):
        resumed = solve(problem, time_limit=0.3, checkpoint=tmp_path / "blind")
        assert resumed.status == "feasible"
        assert resumed.nodes > stored.nodes
    assert not sampled


@pytest.mark.filterwarnings("error")
def test_a_checkpoint_follows_a_change_of_tree(impatient, tmp_path):
    problem = priced(BLIND, SHARP)
    first, again = (solve(problem, checkpoint=tmp_path / "proof") for _ in range(2))
    assert first.status == again.status == "optimal"
    assert first.nodes == again.nodes


def test_a_wrong_alternative_is_found_though_it_would_not_be_used():
    with pytest.raises(sc.VerificationError, match="in alternative 2, "):
        solve(priced(SHARP, BLIND, WRONG, size=4, trusted=False))


def test_a_changed_built_in_problem_has_its_alternatives_checked():
    problem = sc.qap(*np.random.default_rng(0).integers(1, 9, (2, 4, 4)))

    def too_high(data, state, node, line, out, scratch):
        for child in sc.bitset.members(node.children):
            out[child] = data.ceiling

    wrong = dataclasses.replace(problem.incremental, bounds=too_high)
    with pytest.raises(sc.VerificationError, match="in alternative 1, "):
        solve(dataclasses.replace(problem, alternatives=[wrong]))


def test_check_tests_every_alternative():
    assert sc.check(priced(SHARP, BLIND, size=4)) == "whole"
    with pytest.raises(sc.VerificationError, match="in alternative 1, "):
        sc.check(priced(SHARP, WRONG, size=4))


@pytest.mark.parametrize("given", [SHARP, [cost], "quadratic"])
def test_alternatives_are_a_list_of_incremental_forms(given):
    with pytest.raises(sc.InputError, match="alternatives must be a list"):
        dataclasses.replace(priced(BLIND), alternatives=given)


def test_a_built_in_problem_with_another_cost_or_bound_loses_its_alternatives():
    problem = sc.qap(*np.ones((2, 13, 13), int))
    assert without_outdated(problem).alternatives
    for changes in {"cost": cost, "incremental": None}, {"incremental": BLIND}:
        assert not without_outdated(dataclasses.replace(problem, **changes)).alternatives
