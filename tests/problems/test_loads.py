"""Knapsacks with several limits, several pieces and losses, against brute force."""

import itertools
import math
from fractions import Fraction

import backends
import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.checking.bounds import look_for_contradictions
from secateur.model.probe import Probe
from secateur.model.task import Task
from secateur.problems.knapsack import duals, lagrangian
from secateur.results.report import ProblemView

pytestmark = pytest.mark.usefixtures("general_code")

VAN = [900, 500, 700, 400], [[800, 50, 900, 150], [1, 6, 1, 2]], [1000, 7]


def draw(seed, has_pieces):
    """A small load with ties, zeros, losses and alike rows, in small numbers or in huge ones."""
    chance = np.random.default_rng(seed)
    items, limits = chance.integers(1, 6 if has_pieces else 10), chance.integers(2 - has_pieces, 5)
    table = chance.integers(0, chance.choice([4, 30]), (limits + 1, items)).astype(object)
    table[0] = [table[0] - 2, table[1:].sum(axis=0) + 3, table[0] * 0 + 1][chance.integers(3)]
    table = table[:, chance.integers(items, size=items)] if seed % 3 == 0 else table
    table = table * 2**49 + chance.integers(2, size=table.shape) if seed % 5 == 0 else table
    quantities = chance.choice([0, 1, 2, 3, 12], items).tolist() if has_pieces else [1] * items
    quantities[0] += has_pieces and quantities[0] == 1
    loads = table[1:] @ [int(chance.integers(count + 1)) for count in quantities]
    capacities = [max(0, load + int(chance.integers(-1, 3))) for load in loads]
    return table[0].tolist(), table[1:].tolist(), capacities, quantities


def feasible(profits, weights, capacities, quantities):
    counts = np.array([*itertools.product(*(range(count + 1) for count in quantities))], object)
    counts = counts[(counts @ np.array(weights, object).T <= capacities).all(axis=1)]
    return dict(zip(map(tuple, counts), counts @ profits, strict=True))


def built(profits, weights, capacities, quantities):
    return sc.knapsack(profits, weights, capacities, quantities=quantities)


def generated(items, limits, seed=0):
    chance = np.random.default_rng(seed)
    weights = chance.integers(1, 1001, (limits, items))
    return weights.sum(axis=0) // limits + chance.integers(500, size=items), weights


def by_table(profits, weights, capacities, quantities):
    """The optimum for two limits, by dynamic programming over both."""
    best = np.zeros(np.add(capacities, 1), int)
    for gain, one, other, count in zip(profits, *weights, quantities, strict=True):
        for _ in range(count):
            best[one:, other:] = np.maximum(best[one:, other:], best[:-one, :-other] + gain)
    return best[-1, -1]


@pytest.mark.parametrize("device", backends.COMPILED)
@pytest.mark.parametrize("has_pieces", [False, True])
def test_optima_and_their_counts_agree_with_brute_force(device, has_pieces):
    method = sc.Exact(explorers=32)
    for seed in range(50):
        values = feasible(*(load := draw(seed, has_pieces)))
        best = max(values.values())
        optima = {counts for counts, value in values.items() if value == best}
        result = sc.solve(built(*load), method, device=device, threads=1, all=True, keep=20)
        assert (result.status, result.objective, result.count) == ("optimal", best, len(optima))
        assert optima >= {result.solution, *result.solutions}, seed


@pytest.mark.parametrize("has_pieces", [False, True])
def test_no_bound_is_below_a_load_that_fits(has_pieces):
    for seed in range(50, 200):
        values = feasible(*(load := draw(seed, has_pieces)))
        data = built(*load).data
        state = np.zeros(lagrangian.state_size(data), np.int64)
        for counts in sorted(values, key=values.get)[-5:]:
            lagrangian.root(data, state)
            for item in data.by_rank:
                least = lagrangian.least_sum(data, state, item, counts[item], True)
                assert lagrangian.as_profit(data, least) >= values[counts], seed
                lagrangian.extend(data, state, counts[item], item)


@pytest.mark.parametrize("seed", [1, 2, 3, 4, 6, 9])
def test_small_loads_pass_the_checker(seed):
    problem = built(*draw(seed, seed % 2))
    scale = Probe(problem, backends.silent).scale()
    assert look_for_contradictions(Task(problem, scale), 60, 8, 0).is_whole


@pytest.mark.parametrize("device", backends.COMPILED)
def test_the_heuristic_finds_the_optima_of_small_loads(device):
    for seed in range(15):
        values = feasible(*(load := draw(seed, has_pieces=True)))
        result = sc.solve(built(*load), device=device, threads=1, iterations=100, seed=seed)
        assert values[result.solution] == result.objective == max(values.values()), seed


@pytest.mark.parametrize("seed", range(6))
def test_larger_loads_agree_with_dynamic_programming(seed):
    chance = np.random.default_rng(seed)
    weights = chance.integers(1, 30, (2, 40))
    profits = [chance.integers(-9, 99, 40), weights.sum(axis=0) + 10, np.ones(40, int)][seed % 3]
    load = profits, weights, [250, 200], chance.integers(1, 15 if seed < 3 else 3, 40)
    result = sc.solve(built(*load), device="cpu", threads=1)
    assert (result.status, result.objective) == ("optimal", by_table(*load))


def test_rows_that_are_alike_are_searched_as_pieces():
    kinds = np.array([[31, 9, 14], [40, 17, 12], [23, 11, 7], [52, 13, 25]])
    profits, *weights = kinds[np.random.default_rng(0).integers(4, size=120)].T
    result = sc.solve(sc.knapsack(profits, weights, [601, 598]), "exact", device="cpu", threads=1)
    assert result.objective == by_table(profits, weights, [601, 598], [1] * 120)
    assert result.nodes < 100_000


def test_a_hundred_correlated_items_under_five_limits_take_few_nodes():
    profits, weights = generated(100, 5)
    problem = sc.knapsack(profits, weights, weights.sum(axis=1) // 2)
    result = sc.solve(problem, "exact", device="cpu", threads=1)
    assert result.status == "optimal"
    assert result.nodes < 3_000_000


def test_thousands_of_pieces_take_few_nodes():
    profits, weights = generated(20, 2)
    problem = sc.knapsack(profits, weights, weights.sum(axis=1) * 1200, quantities=[3000] * 20)
    result = sc.solve(problem, "exact", device="cpu", threads=1)
    assert result.status == "optimal"
    assert result.nodes < 100_000


def test_the_prices_are_those_of_the_linear_relaxation():
    from scipy.optimize import linprog

    for seed in range(10):
        profits, weights = generated(60, 1 + seed, seed)
        shares, pieces = weights / 12_000, 1.0 + np.arange(60) % 3
        prices = duals.optimal(profits.astype(float), shares, pieces)
        bound = prices.sum() + pieces @ np.maximum(profits - prices @ shares, 0)
        best = linprog(-profits, shares, np.ones(1 + seed), bounds=[(0, each) for each in pieces])
        assert bound == pytest.approx(-best.fun)


def test_float_profits_agree_with_brute_force():
    for seed in range(1, 15):
        profits, *rest = draw(seed, has_pieces=True)
        profits = [Fraction(7 * profit + 1, 7 * 2**20) for profit in profits]
        best = max(feasible(profits, *rest).values())
        result = sc.solve(built(profits, *rest), "exact", device="cpu", threads=1)
        assert (result.status, result.objective) == ("optimal", pytest.approx(float(best)))


@pytest.mark.parametrize(
    ("weights", "capacity", "most"),
    [
        (1.1, 3.3, 3),
        (40 / 60, 2, 3),
        (2**0.5, math.fsum([2**0.5] * 3), 3),
        (2**0.5, math.nextafter(math.fsum([2**0.5] * 3), 0), 2),
        (Fraction(1, 3) + Fraction(1, 10**30), 1, 2),
    ],
)
def test_pieces_fit_to_the_last_digit(weights, capacity, most):
    problem = sc.knapsack([1, 1], [[weights] * 2, [1, 1]], [capacity, 9], quantities=[2, 2])
    assert problem.evaluate([2, most - 2]) == most
    assert problem.evaluate([2, most - 1]) == sc.INFEASIBLE
    assert not ProblemView.of(problem).table([2, most - 2]).faults


def test_one_limit_and_one_piece_each_is_the_plain_knapsack():
    plain, other = sc.knapsack([3, 4], [1, 2], 2), built([3, 4], [[1, 2]], [2], [1, 1])
    assert (other.space, other.cost, other.name) == (plain.space, plain.cost, plain.name)


def test_pandas_gives_what_lists_give():
    names, stock = ["Tiles", "Foam", "Sand", "Paint"], [1, 2, 3, 4]
    frame = pd.DataFrame({"Value": VAN[0], "kg": VAN[1][0], "m3": VAN[1][1], "Stock": stock}, names)
    limits, turned = {"m3": 7, "kg": 1000}, frame[::-1]
    stated = pd.concat([frame, pd.DataFrame(limits, ["Capacity"])])
    problems = [
        sc.knapsack(frame, capacity=limits),
        sc.knapsack(frame, capacity=pd.Series(limits)),
        sc.knapsack(stated),
        sc.knapsack(stated.reset_index()),
        sc.knapsack(frame.Value, turned[["kg", "m3"]], limits, quantities=turned.Stock),
        sc.knapsack(frame.Value, [turned.kg, frame.m3], VAN[2], quantities=stock),
        sc.knapsack(frame.Value, np.array(VAN[1]), VAN[2], quantities=stock, labels=names),
    ]
    wanted = sc.knapsack(*VAN, quantities=stock).data
    for problem in problems:
        assert all(map(np.array_equal, problem.data, wanted))
        assert problem.report.items == tuple(names)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((*VAN[:2], 1000), {}, "2 rows of weights, but 1 capacity"),
        ((VAN[0], np.transpose(VAN[1]), VAN[2]), {}, "4 rows of weights, but 2 capacities"),
        ((VAN[0], [[1] * 4, [1] * 3], VAN[2]), {}, r"3 weights in weights\[1\]"),
        ((VAN[0], [[1] * 4, [1, -1, 1, 1]], VAN[2]), {}, r"weights\[1\]\[1\] must be"),
        ((*VAN[:2], [1000, -7]), {}, r"capacity\[1\] must be"),
        (VAN, {"quantities": [1, 2]}, "4 profits, but 2 quantities"),
        (VAN, {"quantities": [1, 2, 1.5, 1]}, r"quantities\[2\] must be a whole number"),
        (VAN, {"quantities": 3}, "quantities must be a list"),
        (([1], [1], 10**6), {"quantities": [10**5]}, "100,000 pieces of item 1 fit"),
        (([2**60], [1], 9), {"quantities": [4]}, r"more than 2\*\*62"),
        ((pd.DataFrame({"value": [1], "weight": [1]}), None, [1, 2]), {}, "name their columns"),
        ((pd.Series([1]), [pd.Series([1], ["a"]), [1]], [1, 2]), {}, "the same index"),
    ],
)
def test_bad_loads_are_refused(arguments, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.knapsack(*arguments, **options)


def test_the_tree_compiles_for_a_gpu():
    problem = sc.knapsack(*VAN, quantities=[1, 20, 3, 4])
    assert backends.explorers_ptx(Task(problem, Probe(problem, backends.silent).scale()))
