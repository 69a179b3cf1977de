"""Mistakes in spaces too large for the quick check, which only the audit can find."""

import itertools
import math
from typing import NamedTuple

import numba
import numpy as np
import pytest
import toy

import secateur as sc
from secateur.checking.audit import Audit
from secateur.model.task import Task
from secateur.solver import job
from secateur.targets.cpu import Cpu


class Prices(NamedTuple):
    price: np.ndarray
    slip: int = 0


DOMINANCE, BOUND, INDEX, NARROW = 1, 2, 3, 4


def extend(data, state, item, position):
    state[0] += data.price[position, item] * (10**9 if data.slip == NARROW else 1)


def bounds(data, state, node, position, out):
    rest = 0
    for later in range(position + 1, len(out) + (data.slip == INDEX and position == 3)):
        rest += data.price[later].min()
    for item in range(len(out)):
        is_overrated = data.slip == BOUND and position == 0 and item == 1
        out[item] = state[0] + data.price[position, item] + rest + 1000 * is_overrated


def branch(data, state, node):
    if data.slip == DOMINANCE and not node.exhaustive and sc.bitset.has(node.free, 0):
        sc.bitset.remove(node.children, 1)
    return node.depth


def assignment(slip, size=12, seed=0):
    """Item 1 belongs first, and item 0 last."""
    price = np.random.default_rng(seed).integers(1, 99, (size, size))
    price[:, :2] = 300
    price[0, 1] = price[-1, 0] = 0
    steps = sc.Incremental(
        state=(1, np.int32), root=toy.root, extend=extend, bounds=bounds, branch=branch
    )
    data = Prices(price, slip)
    return sc.Problem(sc.Permutation(size), data=data, cost=toy.cost, incremental=steps)


@pytest.fixture(autouse=True)
def without_quick_check(monkeypatch):
    monkeypatch.setattr(job, "QUICK_CHECK_SECONDS", 0)


def solve(problem, method="exact", **options):
    return sc.solve(problem, method, device="cpu", threads=1, **options)


@pytest.mark.parametrize("seed", range(4))
def test_a_sound_problem_passes(seed):
    from scipy.optimize import linear_sum_assignment

    problem = assignment(0, seed=seed)
    optimum = problem.data.price[linear_sum_assignment(problem.data.price)].sum()
    assert solve(problem, all=True).objective == optimum
    assert solve(problem, cutoff=optimum).status == "cutoff"


@pytest.mark.parametrize(
    ("slip", "finding"),
    [(DOMINANCE, "dominance"), (BOUND, "bound is wrong"), (INDEX, r"line \d+.*IndexError")],
)
def test_a_slip_in_a_large_space_is_found(slip, finding):
    with pytest.raises(sc.VerificationError, match=finding):
        solve(assignment(slip))


def test_a_state_that_overflows_is_found():
    task = Task(assignment(NARROW))
    with pytest.raises(sc.VerificationError, match="Overflow"):
        Audit(task, Cpu(), print, 0).run(solve(assignment(0)), 0, lambda: False)


def test_counting_refuses_a_solution_that_beats_the_optimum(monkeypatch):
    monkeypatch.setattr(Audit, "run", lambda *_: None)
    with pytest.raises(sc.VerificationError, match="proved optimum"):
        solve(assignment(DOMINANCE), all=True)


def needle(data, bits) -> int:
    """Only one of 65,536 solutions earns the rebate, and nothing leads to it."""
    return bits.sum() + (data.price[0] if bits[:15].sum() == 15 and not bits[15] else 0)


def test_an_overall_bound_that_is_too_tight_is_found_by_enumeration():
    data = Prices(np.array([-100]))
    problem = sc.Problem(sc.Binary(16), data=data, cost=needle, overall_bound=lambda data: 0)
    with pytest.raises(sc.VerificationError, match=r"overall_bound is 0, but .* costs -85"):
        solve(problem, "tabu")


def test_a_count_that_a_bound_has_cut_short_is_found():
    def bound(data, bits, fixed):
        return 1 if fixed == 15 and bits[:15].sum() == 15 else 0

    problem = sc.Problem(sc.Binary(16), data=Prices(np.array([-15])), cost=needle, bound=bound)
    with pytest.raises(sc.VerificationError, match="counted 1 optimal solutions, but there are 2"):
        solve(problem, all=True)


def product_of_arrays(data, order) -> int:
    return (data.price[order] * data.price).sum()


def sum_of_array(data, order) -> int:
    return data.price.sum() + order[0]


def power(data, order) -> int:
    return data.price[order[0]] ** 3


def python_integers(data, order) -> int:
    return int(data.price[order[0]]) * int(data.price[order[1]]) % 1000


def packed_pair(data, order) -> int:
    return (data.price[order[0]] << 40) + order[1]


def narrow_copy(data, order) -> int:
    copy = np.zeros(3, np.int32)
    copy[:] = data.price
    return copy[order[0]]


def narrowed(data, order) -> int:
    return data.price.astype(np.int16)[order[0]]


@numba.njit
def square(number):
    return number * number


def wide_set(data, order) -> int:
    return int(1 << data.price[order[0]] > 0)


@pytest.mark.parametrize(
    ("function", "price"),
    [
        (product_of_arrays, np.full(3, 60_000, np.int32)),
        (sum_of_array, np.full(3, 2**62)),
        (power, np.full(3, 2**22)),
        (python_integers, np.full(3, 2**40)),
        (wide_set, np.full(3, 70)),
        (packed_pair, np.full(3, 2**23)),
        (narrow_copy, np.full(3, 2**31)),
        (narrowed, np.full(3, 2**15)),
    ],
)
def test_overflow_that_numpy_lets_pass_is_found(function, price):
    with pytest.raises(sc.VerificationError, match=f"OverflowError.* in {function.__name__}"):
        sc.check(sc.Problem(sc.Permutation(3), data=Prices(price), cost=function))


@numba.njit
def scrambled(number):
    return np.int64(np.uint64(number) * np.uint64(6364136223846793005) >> np.uint64(50))


def test_a_jitted_helper_may_wrap_only_unsigned_integers():
    with pytest.raises(sc.VerificationError, match="in square"):
        sc.check(sc.Problem(sc.Permutation(3), cost=lambda data, order: square(order[0] + 2**40)))
    problem = sc.Problem(sc.Permutation(3), cost=lambda data, order: scrambled(order[0] + 5))
    assert sc.check(problem) == "whole"


def chance_of_all(data, order) -> float:
    product = 1.0
    for position, item in enumerate(order):
        product *= data.price[position, item]
    return product


@pytest.mark.parametrize("most", [1e-2, 1e-30])
def test_tiny_costs_do_not_tie(most):
    price = most * 10 ** np.random.default_rng(0).uniform(-3, 0, (6, 6))
    problem = sc.Problem(sc.Permutation(6), data=Prices(price), cost=chance_of_all)
    result = solve(problem, keep=720)
    assert result.solutions == (min(itertools.permutations(range(6)), key=problem.evaluate),)
    assert result.tolerance < 1e-6 * result.objective


def test_what_rounding_leaves_of_zero_still_ties():
    def imbalance(data, sides) -> float:
        total = 0.0
        for item, side in enumerate(sides):
            total += data.price[item] * (2 * side - 1)
        return abs(total) / 7

    tenths = [1, 2, 3, 4, 5, 6, 7]
    even = sum(
        sum(np.multiply(tenths, signs)) == 0 for signs in itertools.product((-1, 1), repeat=7)
    )
    problem = sc.Problem(sc.Binary(7), data=Prices(np.array(tenths) / 10), cost=imbalance)
    result = solve(problem, all=True)
    assert result.count == even
    assert math.isclose(result.tolerance, 1e-12)


def test_computed_profits_that_were_rounded_still_tie():
    result = solve(sc.knapsack([2 / 7, 2 / 7, 4 / 7], [1, 1, 2], 2), all=True)
    assert result.count == 2
    assert 0 < result.tolerance < 1e-8


def test_tiny_costs_do_not_tie_beside_a_penalty():
    def cost(data, order) -> float:
        return 1.0 if order[0] == 1 else chance_of_all(data, order)

    price = 10 ** np.random.default_rng(0).uniform(-5, -3, (6, 6))
    assert solve(sc.Problem(sc.Permutation(6), data=Prices(price), cost=cost), all=True).count == 1


def test_tiny_profits_do_not_tie():
    profits = np.random.default_rng(0).random(8) * 1e-15
    assert solve(sc.knapsack(profits, [1] * 8, 4), all=True).count == 1


def test_a_large_whole_cost_is_optimal_only_at_its_overall_bound():
    def cost(data, bits):
        return 10.0**10 + 5

    problem = sc.Problem(sc.Binary(60), cost=cost, overall_bound=lambda data: 10**10)
    assert solve(problem, "tabu", iterations=5).status == "feasible"
