"""Small problems for the heuristics, and a way to run those on any device."""

import dataclasses
from typing import NamedTuple

import backends
import numpy as np

import secateur as sc
from secateur.heuristics.runner_group import RunnerPlan
from secateur.heuristics.runners.walkers import GpuRunner, ThreadRunner
from secateur.heuristics.search import HeuristicSearch, Stops
from secateur.heuristics.task import HeuristicTask
from secateur.model import spaces
from secateur.model.scale import Scale
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import SearchStatus
from secateur.solver.heuristic_run import supervise


class Chain(NamedTuple):
    """Each position pays for its item, and for the step to the next one."""

    price: np.ndarray
    step: np.ndarray


def link(chain, solution, position) -> int:
    total = chain.price[position, solution[position]]
    if position + 1 < len(solution):
        total += chain.step[solution[position], solution[position + 1]]
    return total


def links(chain, solution, state, part):
    state[part] = link(chain, solution, part)


def relink(chain, solution, move, state, part):
    if part in (move[0] - 1, move[0], move[1] - 1, move[1]):
        links(chain, solution, state, part)


def swapped(solution, move, position):
    return solution[move[0] + move[1] - position if position in move else position]


def swap_delta(chain, solution, move, state):
    change = 0
    for position in range(len(solution)):
        if position in (move[0] - 1, move[0], move[1] - 1, move[1]):
            item = swapped(solution, move, position)
            change += chain.price[position, item] - state[position]
            if position + 1 < len(solution):
                change += chain.step[item, swapped(solution, move, position + 1)]
    return change


def chain(space, seed=0, top=20, **options):
    rng, items = np.random.default_rng(seed), spaces.item_count(space)
    data = Chain(rng.integers(0, top, (space.size, items)), rng.integers(0, top, (items, items)))
    return sc.Problem(space, data=data, cost=sc.sum_of(link, space.size), **options)


def with_deltas(problem):
    size = problem.space.size
    return dataclasses.replace(
        problem,
        neighbourhoods=[sc.Neighbourhood("swap", delta=swap_delta, update=relink), "insertion"],
        summary=sc.Summary(state=(size, np.int64), fill=links, parts=size),
    )


def optimum(problem):
    costs = [problem.evaluate(solution) for solution in spaces.every_solution(problem.space)]
    feasible = [cost for cost in costs if cost != sc.INFEASIBLE]
    return (max if problem.maximize else min)(feasible, default=None)


def run(kind, problem, method, seed=0, threads=1, real=False, **stops):
    """Run a heuristic search. Return the result, and the last statistics of all walkers."""
    task = HeuristicTask.of(problem, Scale(problem.maximize, real), method)

    def factory():
        if kind == "cpu":
            return ThreadRunner(task, threads, (seed, 0), backends.silent)
        return GpuRunner(task, backends.device(kind), (seed, 0), backends.silent)

    if "target" in stops:
        stops["target"] = task.scale.reach(stops["target"])
    limits, monitor = Stops(**stops), Monitor()
    search = HeuristicSearch(task, RunnerPlan([factory]), limits, (seed,), monitor)
    status = SearchStatus(scale=task.scale)
    result = supervise(task, search, status, None, limits.seconds, seed, monitor)
    return result, search.stats()[["cost", "iterations", "improved_at"]].tolist()
