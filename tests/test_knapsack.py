"""The knapsack against brute force and Pisinger's optima."""

import csv
import itertools

import backends
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import secateur as sc
from secateur.checking.bounds import look_for_contradictions
from secateur.exact.probe import Probe
from secateur.exact.task import Task
from secateur.model.problem import bare_cost

PISINGER = "first\nn 2\nc 5\nz 9\ntime 0.00\n1,9,5,1\n2,4,1,0\n-----\n\n"


def numbers(size, scales):
    digits = st.lists(st.integers(0, 9), min_size=size, max_size=size)
    return st.builds(
        lambda row, scale: [n * scale + n % 2 for n in row], digits, st.sampled_from(scales)
    )


def feasible(profits, weights, capacity):
    def total(values, taken):
        return sum(itertools.compress(values, taken))

    choices = itertools.product((0, 1), repeat=len(profits))
    return {x: total(profits, x) for x in choices if total(weights, x) <= capacity}


@pytest.mark.parametrize("device", backends.COMPILED)
@settings(max_examples=60)
@given(numbers(7, [1, 2**55]), numbers(7, [1, 2**55]), st.integers(0, 11))
def test_search_agrees_with_brute_force(device, profits, weights, tenths):
    capacity = sum(weights) * tenths // 10
    values = feasible(profits, weights, capacity)
    problem, method = sc.knapsack(profits, weights, capacity), sc.Exact(explorers=32)
    result = sc.solve(problem, method, device=device, threads=2, keep=128)
    assert (result.status, result.objective) == ("optimal", max(values.values()))
    assert result.solutions == tuple(x for x, value in values.items() if value == result.objective)


@given(st.integers(1, 3).flatmap(lambda n: st.tuples(numbers(n, [1, 0.1]), numbers(n, [1, 0.25]))))
def test_the_smallest_sizes_pass_the_checker(items):
    problem = sc.knapsack(*items, sum(items[1]) / 2)
    scale = Probe(problem, backends.silent).scale()

    def plain(solution, fixed):  # spares a compilation for each size
        return bare_cost(problem, solution)

    assert look_for_contradictions(Task(problem, scale), plain, 60, 8, 0)


@pytest.mark.parametrize("giant", [1e7, 1e12, 1e15])
def test_a_huge_profit_does_not_drown_the_fractional_ones(giant):
    for seed in range(25):
        random = np.random.default_rng(seed)
        profits = [giant, *(random.integers(1, 30, 5) / 100).tolist()]
        weights, capacity = [50, *random.integers(1, 9, 5).tolist()], int(random.integers(1, 20))
        values = list(feasible(profits, weights, capacity).values())
        result = sc.solve(sc.knapsack(profits, weights, capacity), device="cpu", all=True)
        assert result.objective == pytest.approx(max(values))
        assert result.count == sum(value > max(values) - 1e-6 for value in values)


def test_decimal_weights_fit_exactly():
    labels = ["rope", "tent", "axe", "stove", "canoe", "anvil"]
    weights = [1.1, 2.2, 3.3, 3.4, 20, 50]
    problem = sc.knapsack([1.5, 2.25, 3, 9, 9, 9], weights, 3.3, labels=labels)
    result = sc.solve(problem, device="cpu")
    assert (result.objective, result.labels) == (3.75, ("rope", "tent"))


def test_a_problem_that_chooses_its_positions_has_no_intervals():
    with pytest.raises(sc.InputError, match="no intervals"):
        sc.solve(sc.knapsack([1, 2], [1, 1], 1), sc.Exact(interval=(0, 2)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [], 1), "a number for each item"),
        (([1], [1, 2], 1), "1 profits, but 2 weights"),
        (([1], [-1], 1), r"weights\[0\] must be"),
        (([1], [1], float("nan")), "capacity is nan"),
        (([2**61] * 2, [1, 1], 1), r"profits add up to more than 2\*\*62"),
    ],
)
def test_bad_items_are_refused(arguments, message):
    with pytest.raises(sc.InputError, match=message):
        sc.knapsack(*arguments)


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ("2 5\n9 5\n4 1\n", ""),
        (PISINGER, ""),
        (PISINGER.replace("first", "other") + PISINGER, ":first"),
    ],
)
def test_both_layouts_are_read(tmp_path, text, suffix):
    (tmp_path / "a").write_text(text)
    sack = sc.read(f"{tmp_path / 'a'}{suffix}", problem="knapsack").data
    assert (sack.profits.tolist(), sack.weights.tolist(), sack.capacity) == ([9, 4], [5, 1], 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 5\n9 5\n4 1\n", "line 1: declares 3 items, but 2 rows follow"),
        ("3 5\n9 5\n4 1\n2", "line 4: has 1 fields, not 2"),
        ("3 5\n9 5\n4 x\n2 2", "line 3: 'x' is not a number"),
        (PISINGER.replace("2,4,1,0\n", ""), "line 2: declares 2 items"),
    ],
)
def test_damage_is_named(tmp_path, text, message):
    (tmp_path / "a").write_text(text)
    with pytest.raises(sc.InputError, match=message):
        sc.read(tmp_path / "a")


def test_published_optima_of_50_and_100_items(data):
    with open(data / "optima.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["problem"] == "knapsack"]
    rows = [row for row in rows if row["size"] == "100"] + [r for r in rows if r["size"] == "50"][
        :10
    ]
    assert len(rows) > 3
    for row in rows:
        choice = f":{row['instance']}" if row["file"].endswith(".csv") else ""
        problem = sc.read(f"{data / row['file']}{choice}")
        if problem.space.size == 50:  # with items that never fit, it shares the code for 100
            sack = problem.data
            weights = [*sack.weights.tolist(), *[sack.capacity + 1] * 50]
            problem = sc.knapsack([*sack.profits.tolist(), *[1] * 50], weights, sack.capacity)
        result = sc.solve(problem, device="cpu")
        assert (result.status, result.objective) == ("optimal", int(row["best_known"])), row
