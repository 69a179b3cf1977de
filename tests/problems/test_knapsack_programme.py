"""The knapsack's dynamic programme against brute force and Bellman's table. Nothing is compiled."""

import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import secateur as sc
from secateur.model.problem import without_outdated
from secateur.problems.knapsack import ratios, short
from secateur.problems.knapsack.cardinality import charges_for
from secateur.problems.knapsack.core import Best, Core
from secateur.problems.knapsack.kinds import Reduction

FAMILIES = {
    "uncorrelated": lambda w, noise: 100 + 9 * noise,
    "weakly": lambda w, noise: w + noise,
    "strongly": lambda w, noise: w + 20,
    "inverse": lambda w, noise: w - 20,
    "almost": lambda w, noise: w + 20 + noise // 6,
    "subset sum": lambda w, noise: w,
    "two lines": lambda w, noise: w + np.where(w % 6, 20, 30),
    "circle": lambda w, noise: np.sqrt(w * (800 - w)).astype(int),
}


def drawn(family, seed, count):
    chance = np.random.default_rng(seed)
    weights = chance.integers(0, 200, count)
    profits = FAMILIES[family](weights, chance.integers(-10, 11, count))
    return profits, weights, int(weights.sum() * chance.random())


def by_table(profits, weights, capacity):
    best = np.zeros(capacity + 1, int)
    for gain, weight in zip(profits, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[: max(0, len(best) - weight)] + gain)
    return int(best[-1])


def by_enumeration(profits, weights, capacity):
    loads = [(0, 0)]
    for gain, weight in zip(profits, weights, strict=True):
        loads += [(p + gain, w + weight) for p, w in loads if w + weight <= capacity]
    return max(loads)[0]


def presolved(problem, limit=None, memory=1 << 30):
    """Return the best profit that was found, if any, and the best bound."""
    found = list(problem.presolve(problem.data, limit, memory))
    profits = [problem.evaluate(each.solution) for each in found if each.solution is not None]
    assert sc.INFEASIBLE not in profits
    return max(profits, default=None), min(each.bound for each in found if each.bound is not None)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_programme_agrees_with_the_table(family):
    for seed in range(25):
        items = drawn(family, seed, 3 + 6 * seed)
        problem, optimum = sc.knapsack(*items), by_table(*items)
        assert presolved(problem) == presolved(problem, optimum - 1) == (optimum, optimum), seed
        assert presolved(problem, optimum)[1] == optimum <= problem.overall_bound(problem.data)


@pytest.mark.parametrize("family", ["weakly", "inverse", "almost", "two lines"])
def test_cores_with_charges_find_the_optimum_by_themselves(family):
    splits = 0
    for seed in range(40):
        profits, weights, capacity = items = drawn(family, seed, 10 + seed)
        reduction = Reduction(profits, weights, np.ones_like(weights), capacity)
        kinds, optimum = reduction.kinds, reduction.reduced(by_table(*items))
        best = Best(optimum - 1 - seed % 3)
        cores = [Core(kinds, each, best) for each in (charges_for(kinds) if optimum else [])]
        splits += len(cores) == 2
        for core in cores:
            while not core.is_done:
                assert max(each.bound() for each in cores) >= optimum, seed
                core.step()
        assert not cores or best.profit == optimum == kinds.profits @ best.counts, seed
    assert splits


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("scales", [(2**50, 2**50), (2**50, 1), (1, 2**50), (2**24, 2**24)])
def test_huge_numbers_keep_their_last_digit(family, scales):
    for seed in range(6):
        *columns, capacity = drawn(family, seed, 11)
        last = np.random.default_rng(seed).integers(0, 2, (2, 11))
        profits, weights = (np.array(columns) * np.array(scales)[:, None] + last).tolist()
        items = profits, weights, capacity * scales[1] + seed
        assert presolved(sc.knapsack(*items)) == (by_enumeration(*items),) * 2, seed


def test_ratios_that_floats_cannot_tell_apart_are_ordered_exactly():
    profits, weights = 2**57 + np.random.default_rng(0).integers(0, 6, (2, 60))
    exactly = sorted(range(60), key=lambda at: -Fraction(int(profits[at]), int(weights[at])))
    assert ratios.falling(profits, weights).tolist() == exactly


@pytest.mark.parametrize("unit", [1, Fraction(1, 7)])
def test_pieces_under_one_limit_agree_with_the_table(unit):
    for seed, family in enumerate([*FAMILIES] * 3):
        profits, weights, capacity = drawn(family, seed, 8)
        counts = np.random.default_rng(seed).integers(0, 40, 8)
        optimum = by_table(profits.repeat(counts), weights.repeat(counts), 9 * capacity)
        gains = [unit * each for each in profits.tolist()]
        problem = sc.knapsack(gains, weights, 9 * capacity, quantities=counts)
        assert presolved(problem) == pytest.approx((optimum * unit,) * 2, rel=1e-12), seed


def test_a_load_that_fits_only_when_rounded_is_never_given():
    weights = [Fraction(1, 3) + Fraction(1, 10**30), Fraction(2, 3), Fraction(1, 2)]
    for quantities in None, [1, 1, 2]:
        problem = sc.knapsack([5, 6, 2], weights, 1, quantities=quantities)
        assert presolved(problem) == (7, 11)


def test_without_memory_the_programme_gives_up_with_a_true_bound():
    items = drawn("weakly", 4, 100)
    profit, bound = presolved(sc.knapsack(*items), memory=1)
    assert profit < by_table(*items) <= bound


@pytest.mark.parametrize("shift", [0, 10**5, -(10**5)])
@pytest.mark.parametrize("count", [100, 10_000])
def test_correlated_items_need_few_nodes(shift, count):
    sizes = np.random.default_rng(count).integers(1, 10**6, count)
    profits, weights = sizes + max(shift, 0), sizes + max(-shift, 0)
    result = sc.solve(sc.knapsack(profits, weights, weights.sum() // 2), "exact", device="cpu")
    assert result.status == "optimal"
    assert result.nodes < 10**6


def test_a_subset_sum_of_long_numbers_is_met_in_the_middle():
    weights = np.random.default_rng(0).integers(10**15, size=32)
    result = sc.solve(sc.knapsack(weights, weights, weights[::2].sum()), device="cpu")
    assert (result.status, result.solution) == ("optimal", (1, 0) * 16)
    assert result.nodes < 2**18


DECIMALS = st.builds(lambda n, places: n / 10**places, st.integers(0, 10**6), st.integers(0, 4))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(DECIMALS, st.sampled_from([1, -1]), DECIMALS), min_size=1, max_size=6),
    st.one_of(DECIMALS, st.floats(1e-3, 1e7), st.fractions(0, 10**6)),
)
def test_short_numbers_give_the_same_data_as_any_others(rows, capacity):
    profits, weights = [gain * sign for gain, sign, _ in rows], [row[2] for row in rows]
    assert short.converted(profits, weights, capacity)
    quick = sc.knapsack(profits, weights, capacity)
    slow = sc.knapsack(np.array(profits, object), np.array(weights, object), capacity)
    assert all(map(np.array_equal, quick.data, slow.data))
    assert (quick.decimals, quick.report.limits) == (slow.decimals, slow.report.limits)


@pytest.fixture(scope="module")
def large():
    """More items than a tree takes. The best load has the 20,000 lightest, or as many others."""
    weights = np.random.default_rng(0).integers(1, 1000, 30_001)
    capacity = int(np.sort(weights)[:20_000].sum()) + 500
    return sc.knapsack(weights + 100, weights, capacity), capacity + 100 * 20_000


def test_more_items_than_a_tree_takes_are_proved_and_resumed(large, tmp_path):
    problem, optimum = large
    for _ in range(2):
        result = sc.solve(problem, "exact", device="cpu", checkpoint=tmp_path / "saved")
        assert (result.status, result.objective) == ("optimal", optimum)


def test_without_a_tree_or_memory_the_run_ends_at_the_size_limit(large):
    problem, optimum = large
    result = sc.solve(problem, device="cpu", memory=1)
    assert (result.status, result.stop_reason) == ("feasible", "size_limit")
    assert result.objective < optimum <= result.bound


@pytest.mark.parametrize(
    "options", [{"all": True}, {"method": "enumerate"}, {"method": sc.Exact(scheme="ivm")}]
)
def test_what_needs_the_tree_is_refused_for_more_items(large, options):
    with pytest.raises(sc.InputError, match="an exact search takes up to 30,000 items"):
        sc.solve(large[0], **options)


def test_the_limits_on_items_are_named():
    ones = np.ones(1_000_001, int)
    with pytest.raises(sc.InputError, match="has 1 to 1,000,000 items"):
        sc.knapsack(ones, ones, 5)
    with pytest.raises(sc.InputError, match="several limits has up to 30,000 items"):
        sc.knapsack(ones[:30_001], [ones[:30_001]] * 2, [5, 5])


def test_the_overall_bound_holds_under_several_limits():
    for seed in range(20):
        profits, *weights = np.random.default_rng(seed).integers(0, 9, (3, 4)).tolist()
        problem = sc.knapsack(profits, weights, [12, 15], quantities=[2] * 4)
        costs = map(problem.evaluate, itertools.product(*map(range, problem.space.sizes)))
        optimum = max(cost for cost in costs if cost != sc.INFEASIBLE)
        assert optimum <= problem.overall_bound(problem.data) <= optimum + 2 * max(profits)


def test_a_changed_knapsack_loses_what_holds_only_for_the_original():
    def kept(**changes):
        problem = without_outdated(replace(sc.knapsack([6, 5, 5], [4, 3, 3], 6), **changes))
        return [name for name in ("overall_bound", "presolve") if getattr(problem, name)]

    assert kept(name="renamed") == ["overall_bound", "presolve"]
    assert kept(incremental=None, bound=lambda data, taken, fixed: 16) == ["overall_bound"]
    assert kept(maximize=False) == kept(data=sc.knapsack([1] * 3, [1] * 3, 2).data) == []
