"""The heuristics on problems of states."""

import pytest
from state_models import chase, most_punctual, punctuality, solve, tour, trusted

import secateur as sc


@pytest.mark.parametrize("method", ["tabu", "mmas"])
def test_choices_that_are_each_taken_once_are_searched_as_permutations(method):
    problem = punctuality(0, 8)
    result = solve(problem, method, iterations=300)
    assert (result.status, result.objective) == ("feasible", most_punctual(problem.data))


def test_choices_that_may_repeat_are_searched_as_vectors():
    assert solve(chase(1), "ils", iterations=200).objective == solve(chase(1)).objective


def test_where_few_solutions_are_feasible_the_message_names_methods_that_work():
    with pytest.raises(sc.InputError, match=r"tabu changes .* use auto or beam"):
        solve(trusted(tour(1)), "tabu")
