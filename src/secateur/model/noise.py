"""An estimate of how close to zero a problem's float costs can still be told apart.

A cost of 1e-17 may be a product of probabilities, or all that rounding has left of 0.1 + 0.2 - 0.3.
The second shows in its digits: it is a multiple of the last place of its terms. So the allowance
near zero follows the finest last place among the costs of a short descent.
"""

import contextlib
import dataclasses
import itertools
import math
import random
import time
from collections.abc import Iterator

from secateur.model import spaces
from secateur.model.problem import Problem, bare_cost
from secateur.model.scale import ABSOLUTE, INFEASIBLE, Scale

_SAMPLES, _WORK = 400, 50_000  # at most so many costs, and of so many positions in all
_SECONDS = 1.0  # for a cost that is slow
_FEW, _GAP = 8, 1e9  # so few costs, so many times smaller than all others, are what rounding left
_MARGIN = 1e7  # the allowance is at most so many last places, which is about 1e-9 of that cost
_STEP = 1e3  # between allowances: few, since code is compiled for each


def with_noise(scale: Scale, problem: Problem) -> Scale:
    """Return the scale with the problem's `noise`, or for integers with its `is_rounded`."""
    if not scale.real:
        return dataclasses.replace(scale, is_rounded=problem.is_rounded)
    sizes = set()
    with contextlib.suppress(Exception):  # the check of the problem reports these, with their place
        for cost in _descent(problem):
            sizes.add(abs(cost))
    falling, finest = sorted(sizes - {0}, reverse=True), 1.0
    for rank, (above, size) in enumerate(itertools.pairwise(falling[:1] + falling)):
        if above > _GAP * size and len(falling) - rank <= _FEW:
            break
        finest = min(finest, 1 / size.as_integer_ratio()[1])
    steps = math.ceil(math.log(ABSOLUTE / (_MARGIN * finest), _STEP))
    return dataclasses.replace(scale, noise=ABSOLUTE * _STEP ** -max(0, steps))


def _descent(problem: Problem) -> Iterator[float]:
    """Yield the feasible costs along a short random descent from the space's first solution."""
    space, chance, sign = problem.space, random.Random(0), -1 if problem.maximize else 1
    current = trial = next(spaces.every_solution(space))
    least, deadline = math.inf, time.perf_counter() + _SECONDS
    for _ in range(1 + min(_SAMPLES, _WORK // space.size)):
        cost = bare_cost(problem, trial)
        is_feasible = cost != INFEASIBLE and math.isfinite(cost)
        if is_feasible:
            yield float(cost)
        if (key := sign * cost if is_feasible else math.inf) <= least:
            current, least = trial, key
        is_enough = problem._original and is_feasible and cost  # a built-in cost is a plain sum
        if is_enough or time.perf_counter() > deadline:
            return
        trial = spaces.random_neighbour(space, current, chance)
