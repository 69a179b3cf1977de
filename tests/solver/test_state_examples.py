"""The examples of problems as states, against brute force that shares no code with them."""

import itertools
import runpy
from pathlib import Path

import backends
import numpy as np
import pytest

import secateur as sc
from secateur.model.task import Task

EXAMPLES = Path(__file__).parents[2] / "examples" / "states"
SIZE = 7


def tardiness(draw):
    duration, due, weight = draw(1, 20, SIZE), draw(0, 50, SIZE), draw(1, 10, SIZE)

    def cost(backwards):
        order = backwards[::-1]
        return weight[order] @ np.maximum(0, duration[order].cumsum() - due[order])

    return (duration, due, weight), cost, least_of_all_orders(cost)


def talent_scheduling(draw):
    plays, pay, days = draw(0, 2, (4, SIZE)), draw(1, 20, 4), draw(1, 4, SIZE)

    def cost(order):
        has_come = plays[:, order].cumsum(axis=1) > 0
        has_not_left = plays[:, order[::-1]].cumsum(axis=1)[:, ::-1] > 0
        return pay @ (has_come & has_not_left) @ days[order]

    return (plays, pay, days), cost, least_of_all_orders(cost)


def bin_packing(draw):
    sizes, capacity = draw(2, 15, SIZE), 16

    def cost(order):
        bins = [0]
        for size in np.sort(sizes)[::-1][order]:
            bins += [size] if bins[-1] + size > capacity else [bins.pop() + size]
        return len(bins)

    packings = [()]
    for size in sizes:
        packings = [
            (*bins[:at], load + size, *bins[at + 1 :])
            for bins in packings
            for at, load in enumerate((*bins, 0))
            if load + size <= capacity
        ]
    return (sizes, capacity), cost, min(map(len, packings))


def largest_clique(draw):
    edges = np.triu(draw(0, 3, (12, 12)) > 0, 1)
    joined = edges | edges.T

    def cost(vertices):
        return len(vertices) * all(joined[pair] for pair in itertools.combinations(vertices, 2))

    subsets = (each for size in range(13) for each in itertools.combinations(range(12), size))
    return (joined,), cost, max(map(cost, subsets))


def least_of_all_orders(cost):
    return min(cost(list(order)) for order in itertools.permutations(range(SIZE)))


def instance(case, seed):
    """Return the example's problem, a cost of solutions that is not its own, and the optimum."""
    arrays, cost, best = case(np.random.default_rng(seed).integers)
    build = runpy.run_path(str(EXAMPLES / f"{case.__name__}.py"))[case.__name__]
    return build(*arrays), cost, best


CASES = [tardiness, talent_scheduling, bin_packing, largest_clique]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("device", backends.COMPILED)
def test_an_example_of_states_proves_what_brute_force_finds(case, device):
    for seed in range(5):
        problem, cost, best = instance(case, seed)
        result = sc.solve(problem, "exact", device=device, threads=2)
        assert (result.status, result.objective) == ("optimal", best), seed
        assert cost(list(result.solution)) == best, seed


@pytest.mark.parametrize("case", CASES)
def test_an_example_of_states_passes_the_check(case):
    sc.check(instance(case, 0)[0], time_limit=1)


@pytest.mark.parametrize("case", CASES)
def test_an_example_of_states_compiles_for_a_gpu(case):
    backends.explorers_ptx(Task(instance(case, 0)[0]))


def test_bin_packing_does_not_try_every_order_of_its_bins():
    build = runpy.run_path(str(EXAMPLES / "bin_packing.py"))["bin_packing"]
    problem = build(np.random.default_rng(0).integers(20, 101, 120), 150)
    result = sc.solve(problem, "exact", device="cpu", threads=1, time_limit=60)
    assert result.status == "optimal"
    assert result.nodes < 100_000


def test_every_example_of_states_is_tested_and_short():
    lines = {path.stem: len(path.read_text().splitlines()) for path in EXAMPLES.glob("*.py")}
    assert set(lines) == {case.__name__ for case in CASES}
    assert max(lines.values()) < 50
