"""Solutions with their costs. They show changes that no digest sees, as in a file of prices."""

import contextlib
import random
import time

from secateur.model import spaces
from secateur.model.problem import Problem, bare_cost
from secateur.model.scale import WORST, Scale
from secateur.model.solution import Solution

SECONDS = 0.2
MOST_SOLUTIONS = 512
MOST_ITEMS = 1 << 16  # in all of them together


def drawn(problem: Problem, scale: Scale) -> tuple[Solution, ...]:
    """As many as there is time and room for."""
    space, chance, sample = problem.space, random.Random(0), []
    deadline = time.perf_counter() + SECONDS
    for _ in range(max(1, min(MOST_SOLUTIONS, MOST_ITEMS // space.size))):
        order = spaces.random_solution(space, chance)
        if not spaces.is_distinct(space):  # often only sparse vectors are feasible, or dense ones
            share, usual = chance.random(), chance.choice([[1] * space.size, space.sizes])
            pairs = zip(order, usual, strict=True)
            order = tuple(item if chance.random() < share else size - 1 for item, size in pairs)
        with contextlib.suppress(Exception):  # a cost that fails is for the quick check to explain
            sample.append(Solution(scale.key(bare_cost(problem, order)), order))
        if time.perf_counter() > deadline:
            break
    return tuple(sample)


def costs_the_same(problem: Problem, scale: Scale, solution: Solution) -> bool:
    """Whether a stored solution still has its cost, but for the rounding of floats."""
    low, high = sorted((scale.key(bare_cost(problem, solution.order)), solution.cost))
    return low == high or (high < WORST and high <= scale.last_tie(scale.last_tie(low)))
