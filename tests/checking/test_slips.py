"""A mistake in a problem ends in an error that names it, and never in a false proof."""

import copy
import pickle
from dataclasses import replace

import cloudpickle
import numpy as np
import oracles
import pytest
import scipy.sparse
import walkers

import secateur as sc
from secateur.model.problem import is_trusted, without_outdated

TIMES = oracles.random_table(6, 4, seed=0)


def first_job(shop, order) -> int:
    return shop.times[order[0], 0]


def changed_in_place(problem):
    problem = copy.deepcopy(problem)  # whose arrays can be written
    problem.data.times[0, 0] += 1
    return problem


CHANGES = {
    "maximize": lambda shop: replace(shop, maximize=True),
    "cost": lambda shop: replace(shop, cost=first_job, scratch=None),
    "space": lambda shop: replace(shop, space=sc.Tour(6, start=2)),
    "data": changed_in_place,
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_built_in_bound_proves_no_other_problem_than_its_own(name):
    with pytest.raises(sc.InputError, match=f"was changed in {name}, .*incremental=None"):
        sc.solve(CHANGES[name](sc.flowshop(TIMES)))


def test_nor_does_its_overall_bound():
    route = replace(sc.tsp(oracles.random_table(7, 7, seed=0)), maximize=True)
    assert without_outdated(route).overall_bound is None


def test_without_its_bounds_the_changed_problem_is_solved():
    longest = replace(sc.flowshop(TIMES), maximize=True, incremental=None, overall_bound=None)
    assert sc.solve(longest, "enumerate", device="cpu").objective == walkers.optimum(longest)


def test_trust_outlasts_copying_and_renaming_but_no_new_function():
    shop = sc.flowshop(TIMES)
    copies = copy.deepcopy(shop), pickle.loads(cloudpickle.dumps(shop)), replace(shop, name="new")
    assert all(map(is_trusted, copies))
    assert not is_trusted(replace(shop, overall_bound=lambda data: 10**6))


def test_a_round_trip_whose_cost_depends_on_its_first_item_needs_a_start():
    with pytest.raises(sc.VerificationError, match=r"where the round trip begins.*open=True"):
        sc.solve(walkers.chain(sc.Tour(6)))
    assert sc.check(walkers.chain(sc.Tour(4, start=0))) == "whole"


def two_numbers(data, order):
    return order[0], order[1]


def test_a_cost_of_two_numbers_is_named():
    with pytest.raises(sc.InputError, match="must return one number"):
        sc.solve(sc.Problem(sc.Permutation(4), cost=two_numbers), "exact", device="cpu")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sc.knapsack([6, 5], np.ones((2, 2)), 4), "2 rows of weights, but 1 capacity"),
        (lambda: sc.qap(*[scipy.sparse.eye_array(3)] * 2), "sparse.*toarray"),
        (lambda: sc.tsp(scipy.sparse.eye_array(3)), "sparse.*toarray"),
        (lambda: sc.tsp([[0, None], [2, 0]]), "use inf"),
    ],
)
def test_arguments_in_the_forms_of_other_libraries_are_refused_with_the_cause(call, cause):
    with pytest.raises(sc.InputError, match=cause):
        call()
