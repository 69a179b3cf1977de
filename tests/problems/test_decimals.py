"""Decimals are solved as integers, and answered in the user's units."""

import dataclasses
import itertools
import json
import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_results import result_of

import secateur as sc
from secateur.model.scale import Scale
from secateur.problems.decimals import scaled

HOURS = sc.read("ta001").data.times / 100  # so its optimum is 12.78


@given(st.lists(st.decimals(-(10**6), 10**6, places=7), min_size=1, max_size=6))
def test_scaling_loses_nothing_whatever_the_type(numbers):
    floats = list(map(float, numbers))
    for values in (numbers, floats, np.array(floats), list(map(Fraction, numbers))):
        whole, decimals, *_ = scaled("x", values, 1)
        assert [Fraction(int(each), 10**decimals) for each in whole] == list(map(Fraction, numbers))
        assert decimals == 0 or any(each % 10 for each in whole)


@pytest.mark.parametrize(
    ("values", "whole", "decimals"),
    [
        ([0.1 + 0.2, 1], [3, 10], 1),
        (np.array([0.1, 16.85], np.float32), [10, 1685], 2),
        ([Decimal("0.30000000000000004")], [3], 1),
        ([Decimal("1234567890123456.5")], [12345678901234565], 1),
        ([2**63 + 1, 0.5], [(2**63 + 1) * 10, 5], 1),
        ([1 / 3], [333333333333333], 15),
    ],
)
def test_only_the_noise_of_floats_is_dropped(values, whole, decimals):
    result = scaled("x", values, 1)
    assert (result.whole.tolist(), result.decimals) == (whole, decimals)


@pytest.mark.parametrize("entry", [math.nan, math.inf, "1.5", None, Decimal("1e999999999")])
def test_what_is_no_number_is_named(entry):
    with pytest.raises(sc.InputError, match=r"times\[1\]\[0\] is"):
        sc.flowshop([[1.5], [entry]])


def test_too_many_decimals_are_refused_with_advice():
    with pytest.raises(sc.InputError, match="units of 1e-18, so round them"):
        sc.flowshop([[1 / 3000, 10**8]])
    with pytest.raises(sc.InputError, match="units of 1e-9"):
        sc.flowshop([[Decimal("12345678901.000000001")]])


@pytest.mark.parametrize(
    ("weight", "capacity"),
    [
        (40 / 60, 2),
        (0.666666666666667, 2),
        (Decimal("0.666666666666667"), 2),
        (np.float32(2 / 3), 2),
        (2e7 / 3, 2e7),
        (1 / 9, 0.333333333333333),
        (0.1 + 0.2, 0.3 * 3),
    ],
)
def test_weights_are_the_short_fractions_that_they_stand_for(weight, capacity):
    knapsack = sc.knapsack([1] * 3, [weight] * 3, capacity)
    assert (knapsack.evaluate([1] * 3), knapsack.name) == (3, "knapsack, 3 items")
    assert knapsack.data.weights.sum() == knapsack.data.capacity


def test_weights_that_were_typed_stay_as_they_are():
    assert sc.knapsack([1] * 3, [0.6666666667] * 3, 2).evaluate([1] * 3) == sc.INFEASIBLE


@pytest.mark.parametrize(
    "weights", [[2**0.5] * 3, [1 / k for k in range(1, 60)], [0.333333333333333] * 3]
)
def test_items_fit_into_their_sum(weights):
    knapsack = sc.knapsack([1] * len(weights), weights, math.fsum(weights))
    assert knapsack.evaluate([1] * len(weights)) == len(weights)


def test_a_name_tells_of_dropped_digits_but_not_of_noise():
    assert sc.flowshop([[1 / 3]]).name.endswith("; times are rounded to 15 digits")
    assert sc.knapsack([1 / 3], [1], 1).name.endswith("; profits are rounded to 15 digits")
    assert "rounded" not in sc.flowshop([[0.1 + 0.2, 0.1234567891234]]).name


def test_the_rounding_of_times_does_not_show_in_their_sums(tmp_path):
    result = result_of(sc.flowshop([[40 / 60]] * 9), [*range(9)])
    result.write(tmp_path / "x.csv")
    assert (tmp_path / "x.csv").read_text("utf-8").split()[-1].split(",")[4] == "6"
    assert "objective  6\n" in str(result)
    assert json.loads(result.to_json())["objective"] == 6


def test_computed_entries_are_rounded_to_the_digits_that_fit():
    chance = np.random.default_rng(0)
    points, flows = chance.random((12, 2)) * 100, chance.integers(0, 10, (12, 12))
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    for qap, name in ((sc.qap(flows, apart), "b"), (sc.qap(-apart, -flows), "a")):
        assert qap.evaluate(range(12)) == pytest.approx((flows * apart).sum(), rel=1e-9)
        assert f"; the entries of {name} are rounded to " in qap.name
    minutes = chance.integers(1, 600, (200, 5))
    shop, order = sc.flowshop(minutes / 60), range(200)
    assert shop.evaluate(order) == pytest.approx(sc.flowshop(minutes).evaluate(order) / 60, 1e-9)
    assert shop.name.endswith("times are rounded to 15 decimals")


@pytest.mark.parametrize(
    "table",
    [
        [[0, 0.1 + 0.2], [0.3, 0]],
        np.array([[0, 0.1 + 0.2], [0.3, 0]]),
        np.array([[0, 0.3], [0.3, 0]], np.float32),
        list(np.array([[0, 0.3], [0.3, 0]], np.float32)),
        [[0, Fraction(3, 10)], [Decimal("0.30000000000000004"), 0]],
    ],
)
def test_distances_follow_the_same_rule(table):
    route = sc.tsp(table)
    assert (route.name, route.decimals, route.evaluate([0, 1])) == ("TSP, 2 cities", 1, 0.6)


def test_distances_keep_long_decimals_and_noise_makes_no_direction():
    long = sc.tsp([[0, Decimal("1234567890123456.7")], [1, 0]])
    assert long.data.distance[0, 1] == 12345678901234567
    assert sc.tsp([[0, Decimal("40000000000000.001")], [1, 0]]).decimals == 3
    assert sc.tsp([[0, 2**0.5], [math.nextafter(2**0.5, 2), 0]]).data.is_symmetric


def test_an_objective_has_all_its_digits_wherever_it_is_written(tmp_path):
    problem, true = sc.flowshop([[Decimal("12345678901235.501")]]), "12345678901235.501"
    shown = Scale(decimals=3).shown(12345678901235501)
    result = pickle.loads(pickle.dumps(result_of(problem, [0], objective=shown, bound=shown)))
    result.write(tmp_path / "x.json")
    assert result.objective == result.bound == float(true)
    assert str(result).count(true) == 2
    for text in (result.to_json(), (tmp_path / "x.json").read_text()):
        fields = json.loads(text, parse_float=str)
        assert fields["objective"] == fields["bound"] == true


@pytest.mark.usefixtures("general_code")
def test_results_cutoffs_targets_and_callbacks_are_in_the_users_units(tmp_path):
    problem, seen = sc.flowshop(HOURS), []
    result = sc.solve(problem, device="cpu", callback=seen.append, checkpoint=tmp_path / "file")
    assert (result.status, result.objective, result.bound) == ("optimal", 12.78, 12.78)
    assert (result.tolerance, seen[-1].objective, result.history[-1].objective) == (0, 12.78, 12.78)
    assert problem.evaluate(result.solution) == 12.78
    assert sc.solve(problem, device="cpu", checkpoint=tmp_path / "file").objective == 12.78
    for cutoff, status in ((12.78, "cutoff"), (12.781, "optimal"), (Decimal("12.79"), "optimal")):
        assert sc.solve(problem, "exact", device="cpu", cutoff=cutoff).status == status
    reached = sc.solve(problem, "iterated-greedy", device="cpu", target=12.97, time_limit=100)
    assert (reached.stop_reason, reached.workers[0].objective <= 14) == ("target", True)
    assert reached.objective <= 12.97


def test_a_result_says_what_was_solved_and_how():
    method = sc.IteratedGreedy(walks=1, islands=sc.Islands(every=3))
    problems = sc.read("ta001"), sc.flowshop(HOURS * 100), sc.flowshop(HOURS)
    one, same, other = (sc.solve(each, method, iterations=1, device="cpu") for each in problems)
    assert one.problem_id == same.problem_id != other.problem_id
    assert (one.method, one.settings) == ("iterated-greedy", {"walks": 1, "islands": {"every": 3}})


def test_optima_are_counted_exactly():
    times = oracles.random_table(6, 4, 0, 3)
    whole, tenths = (sc.solve(sc.flowshop(t), device="cpu", all=True) for t in (times, times / 10))
    assert (tenths.objective, tenths.count) == (whole.objective / 10, whole.count)


def test_every_built_in_problem_evaluates_decimals_exactly():
    table = [[Decimal(f"{i}.{j}{i + 1}") for j in range(4)] for i in range(4)]
    floats = np.array(table, float)
    route, qap = sc.tsp(floats), sc.qap(table, floats.T)
    for p in itertools.permutations(range(4)):
        assert route.evaluate(p) == float(sum(table[p[k - 1]][p[k]] for k in range(4)))
        pairs = itertools.product(range(4), repeat=2)
        assert qap.evaluate(p) == float(sum(table[i][j] * table[p[j]][p[i]] for i, j in pairs))
    assert sc.knapsack([0.1, 0.2], [1.1, 2.2], 3.3).evaluate([1, 1]) == 0.3
    assert (route.decimals, qap.decimals, sc.tsp(floats / 7).decimals) == (2, 4, 0)


def test_a_cost_of_floats_has_no_decimals():
    with pytest.raises(sc.InputError, match="decimals is for a cost that returns integers"):
        sc.solve(dataclasses.replace(sc.tsp(HOURS[:5] / 7), decimals=2))
