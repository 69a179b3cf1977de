"""The knapsack against brute force and Pisinger's optima."""

import csv
import itertools
import math
from decimal import Decimal
from fractions import Fraction

import backends
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import secateur as sc
from secateur.checking.bounds import look_for_contradictions
from secateur.model.probe import Probe
from secateur.model.task import Task
from secateur.problems.knapsack import twins
from secateur.results.report import ProblemView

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

    assert look_for_contradictions(Task(problem, scale), 60, 8, 0).is_whole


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
    items = sc.read(f"{tmp_path / 'a'}{suffix}", problem="knapsack").data
    assert (items.profits.tolist(), items.weights.tolist(), items.capacity) == ([9, 4], [5, 1], 5)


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


def test_published_optima(data):
    with open(data / "optima.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["problem"] == "knapsack"]
    rows = [row for row in rows if row["size"] != "50"] + [r for r in rows if r["size"] == "50"][
        :10
    ]
    assert len(rows) > 3
    for row in rows:
        choice = f":{row['instance']}" if row["file"].endswith(".csv") else ""
        problem, optimum = sc.read(f"{data / row['file']}{choice}"), float(row["best_known"])
        for cutoff in None, optimum - 1:
            result = sc.solve(problem, device="cpu", cutoff=cutoff)
            assert result.status == "optimal", row
            assert result.objective == pytest.approx(optimum, abs=1e-3), row


def solved(profits, weights, capacity, **options):
    """Search the tree, and see that the presolve agrees."""
    problem = sc.knapsack(profits, weights, capacity)
    result, presolved = (
        sc.solve(problem, method, device="cpu", threads=1, **options)
        for method in (sc.Exact(scheme="ivm"), "exact")
    )
    assert (presolved.status, presolved.count) == (result.status, result.count)
    assert presolved.objective == pytest.approx(result.objective)
    return result


def by_table(profits, weights, capacity):
    best = np.zeros(capacity + 1, int)
    for gain, weight in zip(profits, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + gain)
    return best[-1]


@pytest.mark.parametrize("spread", [0, 12])
@pytest.mark.parametrize("steps", [-9, -1, 0, 1])
def test_floats_fit_exactly_if_their_sum_does(steps, spread):
    for seed in range(15):
        chance = np.random.default_rng(seed)
        weights = (chance.random(7) * 10.0 ** -chance.integers(spread + 1, size=7)).tolist()
        profits, capacity = [90, 80, 70, 60, 3, 2, 1], math.fsum(weights[:4])
        capacity += steps * math.ulp(capacity)
        values = {
            x: sum(itertools.compress(profits, x))
            for x in itertools.product((0, 1), repeat=7)
            if math.fsum(itertools.compress(weights, x)) <= capacity
        }
        result = solved(profits, weights, capacity)
        assert (result.status, result.objective) == ("optimal", max(values.values()))
        assert result.solution in values
        view = ProblemView.of(sc.knapsack(profits, weights, capacity))
        assert not view.table(result.solution).faults


@pytest.mark.parametrize(
    ("weights", "capacity"),
    [
        ([1.000000000000004, 1], 2),
        ([1, 1], 1.9999999999999958),
        ([Decimal("1.00000000000000000000000001"), 1], 2),
        ([Fraction(1, 3) + Fraction(1, 10**30), Fraction(2, 3)], 1),
    ],
)
def test_a_last_digit_too_much_does_not_fit(weights, capacity):
    problem = sc.knapsack([1, 1], weights, capacity)
    assert [problem.evaluate(x) for x in ([1, 0], [1, 1])] == [1, sc.INFEASIBLE]


def test_decimals_stay_exact_beside_computed_weights():
    assert sc.knapsack([1, 1, 1], [1.1, 2.2, 2**0.5], 3.3).evaluate([1, 1, 0]) == 2


@pytest.mark.parametrize("are_whole", [True, False])
def test_dominance_spares_an_optimum_and_counts_keep_all(are_whole):
    for seed in range(60):
        chance = np.random.default_rng(seed)
        weights = (2 * chance.integers(0, 4, 7)).tolist()
        whole = (3 * chance.integers(0, 4, 7)).tolist() if seed % 2 else weights
        capacity = int(chance.integers(16))
        values = list(feasible(whole, weights, capacity).values())
        profits = [*(each if are_whole else Fraction(each, 7) for each in whole)]
        best = max(values) if are_whole else pytest.approx(max(values) / 7)
        assert solved(profits, weights, capacity).objective == best
        assert solved(profits, weights, capacity, all=True).count == values.count(max(values))


def test_a_loss_is_never_taken():
    for seed in range(30):
        chance = np.random.default_rng(seed)
        profits, weights = (3 * chance.integers(-3, 4, 7)).tolist(), chance.integers(0, 4, 7)
        values = [*feasible(profits, weights, seed % 9).values()]
        result = solved(profits, weights, seed % 9, all=True)
        assert (result.objective, result.count) == (max(values), values.count(max(values)))


@pytest.mark.parametrize("seed", range(3))
def test_pieces_of_a_few_kinds_are_proved_in_any_order(seed):
    kinds = np.array([(6000, 610), (4700, 470), (1130, 113), (8800, 900), (1790, 180), (2150, 210)])
    profits, weights = kinds[np.random.default_rng(seed).integers(6, size=100)].T.tolist()
    result = solved(profits, weights, 14995, time_limit=60)
    assert (result.status, result.objective) == ("optimal", by_table(profits, weights, 14995))


def test_more_pairs_of_twins_than_the_state_has_bits():
    weights = [*range(100, 160), *range(100, 160)]
    table = twins.masks(range(120), weights, weights)
    marks, heeds = table[:60, twins.MARKS].tolist(), table[60:, twins.HEEDS].tolist()
    assert marks == heeds
    assert len(set(marks) - {0}) == 60 - marks.count(0) == 51


def test_a_capacity_between_multiples_of_the_weights_is_proved():
    amounts = [*(5 * np.random.default_rng(0).permutation(400)[:99] + 5).tolist(), 30001]
    result = solved(amounts, amounts, 20003, time_limit=60)
    assert (result.status, result.objective) == ("optimal", by_table(amounts, amounts, 20003))


@pytest.mark.parametrize(
    ("weights", "capacity", "stored"),
    [
        ([5, 10], 13, ([5, 10], 13)),
        ([2**0.5, 3**0.5], math.e, ([141421356237309, 173205080756887], 271828182845910)),
    ],
)
def test_checkpoints_know_an_instance_by_the_same_numbers(weights, capacity, stored):
    items = sc.knapsack([1, 1], weights, capacity).data
    assert (items.weights.tolist(), items.capacity) == stored


def test_the_search_with_floats_compiles_for_a_gpu():
    profits, weights = np.random.default_rng(0).random((2, 7))
    problem = sc.knapsack(profits / 1e5, weights, 2)
    assert backends.explorers_ptx(Task(problem, Probe(problem, backends.silent).scale()))
