"""`landscape`: how rugged a problem is, and whether its good solutions lie together."""

import itertools
import math
import random
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from secateur.checking.bounds import QUICK_CHECK_SECONDS
from secateur.checking.moves import QUICK_CHECK_MOVES, look_for_wrong_moves
from secateur.common.arguments import whole_number
from secateur.common.limits import available_cores
from secateur.heuristics.kernels import layout
from secateur.heuristics.runners.walkers import ThreadRunner
from secateur.heuristics.task import HeuristicTask
from secateur.model import spaces
from secateur.model.methods import HillClimbing
from secateur.model.moves import Neighbourhood
from secateur.model.probe import Probe
from secateur.model.problem import Problem, is_trusted
from secateur.model.scale import UNBOUNDED, WORST
from secateur.runtime.monitor import Monitor
from secateur.solver.request import checked_problem

_ATTEMPTS = 20  # at a feasible start


@dataclass(frozen=True)
class Landscape:
    """Measures of a fitness landscape. Each is NaN if its costs do not vary, or none is feasible.

    Attributes
    ----------
    autocorrelation
        The correlation of costs one random move apart (Weinberger, 1990). Near 1 is smooth.
    correlation_length
        `-1 / log(abs(autocorrelation))`: about so many moves make a cost forget its past.
    fitness_distance_correlation
        The correlation of a local optimum's cost with its distance from the best one (Jones and
        Forrest, 1995). Near 1, good solutions lie together. The distance is the number of positions
        that differ, or for a tour of edges.
    local_optima
        The number of distinct local optima that were found.
    """

    autocorrelation: float
    correlation_length: float
    fitness_distance_correlation: float
    local_optima: int


def landscape(
    problem: Problem,
    neighbourhood: Neighbourhood | str | None = None,
    *,
    steps: int = 5000,
    descents: int = 100,
    seed: int = 0,
) -> Landscape:
    """Measure a landscape, on the CPU, by a random walk of feasible solutions and some descents.

    Parameters
    ----------
    problem, neighbourhood
        The problem, and the moves that connect its solutions: by default its first neighbourhood.
    steps, descents
        The length of the random walk, and the number of descents from random starts.
    seed
        Seeds the walk and the starts.

    Returns
    -------
    Landscape
        The measures of ruggedness, and of how the local optima lie.
    """
    steps, seed = whole_number("steps", steps, 2), whole_number("seed", seed, 0)
    probe = Probe(checked_problem(problem), Monitor().notice)
    asked = HeuristicTask.of(problem, probe.scale(), HillClimbing(neighbourhood=neighbourhood))
    first, walks = asked.searched[0][0], whole_number("descents", descents, 2, 1 << 20)
    method = HillClimbing(neighbourhood=first, walks=walks, parallel="algorithm")
    task = HeuristicTask(problem, probe.scale(), method)
    if not is_trusted(problem):
        look_for_wrong_moves(task, QUICK_CHECK_SECONDS, QUICK_CHECK_MOVES, seed)
    costs, optima = _local_optima(task, seed)
    walk = _random_walk(task, probe, steps, seed, optima[:1])
    smoothness = _correlation(walk[:-1], walk[1:])
    length = -1 / math.log(abs(smoothness)) if 0 < abs(smoothness) < 1 else math.nan
    distances = [_distance(problem.space, optima[0], other) for other in optima[1:]]
    return Landscape(smoothness, length, _correlation(costs[1:], distances), len(optima))


def _local_optima(task: HeuristicTask, seed: int) -> tuple[list[float], list[tuple[int, ...]]]:
    """Find distinct local optima, best first, and their costs, signed so that less is better."""
    with closing(ThreadRunner(task, available_cores(), (seed,), Monitor().notice)) as runner:
        for attempts in range(1, _ATTEMPTS + 1):
            while runner.stats["iterations"].min() < attempts:
                runner.advance(0.1, attempts, UNBOUNDED)
            if (runner.stats["cost"] < WORST).sum() > runner.walks / 2:
                break
        migrants = runner.send(layout.SEND_BEST)
    space, sign = task.problem.space, -1 if task.problem.maximize else 1
    found = {
        spaces.canonical(space, tuple(migrant["solution"].tolist())): int(migrant["cost"])
        for migrant in migrants
        if migrant["cost"] < WORST
    }
    optima = sorted(found, key=found.__getitem__)
    return [sign * (task.scale.value(found[each]) or 0) for each in optima], optima


def _random_walk(
    task: HeuristicTask, probe: Probe, steps: int, seed: int, feasible: list[tuple[int, ...]]
) -> list[float]:
    """Return a random walk's costs. If a random start is infeasible, it starts in `feasible`."""
    problem, chance, moves = task.problem, random.Random(seed), task.searched[0][1]
    size, costs = problem.space.size, list[float]()
    for start in (spaces.random_solution(problem.space, chance), *feasible):
        solution = np.array(start)
        if task.scale.key(probe.value(start, size)) < WORST:
            break
    for _ in range(20 * steps if moves.size else 0):
        if len(costs) == steps:
            break
        move, moved = moves.move(problem.data, chance.randrange(moves.size)), solution.copy()
        if moves.exists(solution, move):
            moves.apply(problem.data, moved, move)
            if task.scale.key(cost := probe.value(moved.tolist(), size)) < WORST:
                solution = moved
                costs.append(cost)
    return costs


def _distance(space: spaces.Space, one: tuple[int, ...], other: tuple[int, ...]) -> int:
    if not isinstance(space, spaces.Tour):
        return sum(a != b for a, b in zip(one, other, strict=True))
    kind = frozenset if space.reversible else tuple
    first, second = (
        set(map(kind, itertools.pairwise(tour + tour[:1] * (not space.open))))
        for tour in (one, other)
    )
    return len(first - second)


def _correlation(first: Sequence[float], second: Sequence[float]) -> float:
    if len(set(first)) < 2 or len(set(second)) < 2:
        return math.nan
    return float(np.corrcoef(np.array(first, float), np.array(second, float))[0, 1])
