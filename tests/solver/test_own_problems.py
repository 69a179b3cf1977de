"""Problems as users write them: a cost, perhaps a bound, in any space, sense and type."""

import dataclasses
import importlib.util
import itertools
import math
import statistics
from pathlib import Path
from typing import NamedTuple

import backends
import numpy as np
import pytest
import toy

import secateur as sc
from secateur.model.scale import Scale
from secateur.model.spaces import solution_count
from secateur.model.task import Task

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
@pytest.mark.parametrize("device", backends.COMPILED)
def test_each_example_proves_what_enumeration_finds(name, device, monkeypatch):
    problems, solve = [], sc.solve
    monkeypatch.setattr(sc, "solve", lambda p, *a, **k: problems.append(p) or solve(p, *a, **k))
    everything, pruned = example(name).main(device)
    assert everything.status == pruned.status == "optimal"
    assert pruned.objective == pytest.approx(everything.objective, rel=1e-12)
    assert pruned.nodes < solution_count(problems[0].space) / 20


class Menu(NamedTuple):
    """Choose one dish a course, for the most pleasure within a budget."""

    pleasure: np.ndarray
    price: np.ndarray
    budget: int


SIZES = (3, 1, 4, 2, 3)


def pleasure(menu, choice):
    total = spent = 0
    for course, dish in enumerate(choice):
        total += menu.pleasure[course, dish]
        spent += menu.price[course, dish]
    return total if spent <= menu.budget else sc.INFEASIBLE


def most_pleasure(menu, choice, fixed):
    """A float whatever the cost is, and a hair too tight, as rounding might leave it."""
    total = pleasure(menu, choice[:fixed])
    if total == sc.INFEASIBLE:
        return -math.inf
    for course in range(fixed, len(choice)):
        total += max(menu.pleasure[course])
    return total - 1e-13 * abs(total)


def dinner(seed, scale=1, budget=450):
    random = np.random.default_rng(seed)
    price = random.integers(60, 127, (5, 4)).astype(np.int8)  # its sums overflow in plain NumPy
    menu = Menu(random.integers(-3, 3, (5, 4)) * scale, price, budget)
    problem = sc.Problem(
        sc.Integers(SIZES), data=menu, cost=pleasure, bound=most_pleasure, maximize=True
    )
    choices = itertools.product(*map(range, SIZES))
    affordable = [c for c in choices if sum(price[range(5), c].tolist()) <= budget]
    return problem, {c: sum(menu.pleasure[range(5), c].tolist()) for c in affordable}


@pytest.mark.parametrize("scale", [1, 0.1])
@pytest.mark.parametrize("device", backends.COMPILED)
def test_maximising_with_infeasibility_agrees_with_brute_force(device, scale):
    for seed in range(12):
        problem, values = dinner(seed, scale, budget=450 if seed else 0)
        result = sc.solve(problem, sc.Exact(explorers=32), device=device, keep=100)
        if not values:
            assert (result.status, result.count, result.bound) == ("infeasible", 0, None)
            continue
        best = max(values.values())
        optima = tuple(choice for choice, value in values.items() if value > best - 1e-6)
        assert (result.status, result.gap) == ("optimal", 0)
        assert result.objective == result.bound == pytest.approx(best, abs=1e-12)
        assert type(result.objective) is type(scale)
        assert (result.tolerance > 0) == (scale != 1)
        assert (result.count, result.solutions) == (len(optima), optima), f"seed {seed}"
        for cutoff, status in ((best - scale / 2, "optimal"), (best + scale / 2, "cutoff")):
            assert sc.solve(problem, device="cpu", cutoff=cutoff).status == status


def test_the_simulated_gpu_counts_and_lists():
    problem, values = dinner(1)
    task = Task(problem, Scale(maximize=True), counting=True, room=3)
    with_at_least_minus_two = {choice for choice, value in values.items() if value >= -2}
    ledger = backends.run_search(task, "simulator", cutoff=3).ledger
    assert ledger.tally.counted == len(with_at_least_minus_two) > 3
    assert len(set(ledger.tally.listed) & with_at_least_minus_two) == 3


def test_a_count_that_is_cut_short_is_not_given():
    everything_is_optimal = sc.flowshop(np.zeros((20, 5), int))
    result = sc.solve(everything_is_optimal, device="cpu", keep=5, time_limit=2)
    assert (result.status, result.stop_reason, result.count) == ("optimal", "time_limit", None)
    assert len(set(result.solutions)) == 5


def test_an_interval_of_vectors_is_in_mixed_radix():
    problem, values = dinner(1, budget=10**6)
    result = sc.solve(problem, sc.Exact(interval=(7, 30)), device="cpu")
    assert result.objective == max(list(values.values())[7:30])


def test_enumeration_ignores_a_wrong_bound():
    price = np.arange(25).reshape(5, 5) ** 2 % 11
    result = sc.solve(toy.assignment(price, overstated=99), "enumerate", device="cpu")
    assert (result.status, result.objective) == ("optimal", toy.cheapest(price))


def test_the_callback_sees_each_incumbent_from_the_initial_one_on():
    problem, values = dinner(1)
    worst, seen = min(values, key=values.get), []
    result = sc.solve(problem, device="cpu", initial=worst, callback=seen.append)
    assert (seen[0].solution, seen[-1].solution) == (worst, result.solution)
    assert [each.objective for each in seen] == sorted({values[each.solution] for each in seen})


def test_what_the_callback_raises_ends_the_search():
    with pytest.raises(ZeroDivisionError):
        sc.solve(sc.read("ta023"), "exact", device="cpu", callback=lambda _: 1 / 0)


@pytest.mark.parametrize(
    ("initial", "message"),
    [([0, 0], "list of 5 items"), ([0, 1, 0, 0, 0], r"initial\[1\]"), ([0] * 5, "infeasible")],
)
def test_a_start_must_be_a_feasible_solution(initial, message):
    with pytest.raises(sc.InputError, match=message):
        sc.solve(dinner(0, budget=0)[0], initial=initial)


class Weights(NamedTuple):
    weight: np.ndarray


def with_cost(cost, **options):
    return sc.Problem(sc.Permutation(3), data=Weights(np.array([3, 1, 2])), cost=cost, **options)


def in_numpy(data, order):
    return (np.cumsum(data.weight[order]) * np.ones(3, np.int64)).sum()


def in_scratch(data, order, scratch):
    for place, job in enumerate(order):
        scratch[place] = data.weight[job] + (scratch[place - 1] if place else 0)
    return scratch.sum()


def test_numpy_works_on_the_cpu_and_a_gpu_names_the_line():
    assert sc.solve(with_cost(in_numpy), device="cpu").objective == 10
    with pytest.raises(sc.InputError, match=r"in_numpy .* GPU, .*line \d+ .*cumsum.*scratch"):
        backends.explorers_ptx(with_cost(in_numpy))


@pytest.mark.parametrize("device", backends.COMPILED)
def test_scratch_is_room_to_work_in(device):
    result = sc.solve(with_cost(in_scratch, scratch=(3, np.int64)), device=device)
    assert result.solution == (1, 2, 0)


def with_generator(data, order):
    return sum(data.weight[job] for job in order)


def helper(order):
    for job in reversed(order):
        return job


def with_helper(data, order):
    return helper(order)


def with_typo(data, order):
    return data.wieght[0]


PENALTIES = [3, 1, 2]


def with_a_list(data, order):
    return PENALTIES[order[0]]


def with_a_library(data, order):
    return statistics.mean(order)


def with_a_write(data, order):
    order[0] = 1
    return 0


def with_wrong_annotation(data, order) -> int:
    return data.weight[order[0]] / 1


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        (with_generator, r"with_generator cannot .*line \d+.*: write the generator as a for loop"),
        (with_helper, r"helper cannot .*line \d+ \(for job in reversed.*count down"),
        (with_typo, r"with_typo cannot .*line \d+.*wieght"),
        (with_a_list, "with_a_list cannot .*make PENALTIES a tuple"),
        (with_a_library, "with_a_library cannot .*other libraries"),
        (with_a_write, r"with_a_write cannot .*order\[0\] = 1.*read-only"),
        (with_wrong_annotation, "annotated with -> int, but can return a float"),
    ],
)
def test_a_function_that_cannot_be_compiled_gets_a_short_message(cost, message):
    with pytest.raises(sc.InputError, match=message) as caught:
        sc.solve(with_cost(cost), "exact", device="cpu")
    assert "\n" not in str(caught.value)


class Narrow(NamedTuple):
    unsigned: np.ndarray
    single: np.ndarray


def shortfall(weight, order):
    return weight[0] - weight[order[0]] + weight[order[1]] / 4


def shortfalls(data, order):
    return shortfall(data.unsigned, order) + shortfall(data.single, order)


def test_unsigned_and_single_precision_data_compute_as_plain_numbers():
    data = Narrow(np.array([1, 9, 2], np.uint32), np.array([1, 9, 2], np.float32))
    problem = sc.Problem(sc.Permutation(3), data=data, cost=shortfalls)
    assert sc.solve(problem, device="cpu").objective == 2 * (1 - 9 + 1 / 4)


def raising(data, order) -> int:
    if order[0] == 2:
        raise ValueError
    return data.weight[order[0]]


@pytest.mark.parametrize("device", backends.COMPILED)
def test_an_exception_in_compiled_code_is_never_taken_for_a_proof(device):
    with pytest.raises(sc.VerificationError, match="raised an exception"):
        sc.solve(with_cost(raising, trusted=True), device=device)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": 3}, "space must be"),
        ({"data": {"a": 1}}, "NamedTuple"),
        ({"data": Weights([1, 2])}, "data.weight must be"),
        ({"cost": len}, "plain function"),
        ({"bound": lambda data, order: 0}, r"called as bound\(data, solution, fixed\)"),
        ({"scratch": (3, np.int64)}, r"called as cost\(data, solution, scratch\)"),
        ({"labels": ["a"]}, "list of 3 names"),
        ({"labels": {"a", "b", "c"}}, "list of 3 names"),
    ],
)
def test_a_malformed_problem_is_refused_at_once(change, message):
    with pytest.raises(sc.InputError, match=message):
        dataclasses.replace(with_cost(in_numpy), **change)


def test_the_labels_of_a_binary_solution_are_its_ones():
    problem = sc.Problem(sc.Binary(3), data=Weights(0), cost=in_numpy, labels=["a", "b", "c"])
    assert problem.label([1, 0, 1]) == ("a", "c")
