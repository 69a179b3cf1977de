"""How the heuristics, which change whole solutions, can search a problem of states.

If nearly every sequence of choices is infeasible, no move leads anywhere. But in many problems each
choice is taken once, in any order, and then the walks can keep to permutations.
"""

import random

from secateur.common.errors import InputError
from secateur.heuristics.task import HeuristicTask
from secateur.model import spaces
from secateur.model.methods import Colony
from secateur.model.problem import Problem, bare_cost
from secateur.model.scale import INFEASIBLE
from secateur.model.solution import Solution
from secateur.model.states import StateProblem

_DRAWS = 64


def suited(task: HeuristicTask, initial: Solution | None = None) -> HeuristicTask:
    """Return the task with a space in which walks can find their way, or refuse it."""
    problem, chance = task.problem, random.Random(0)
    if not isinstance(problem, StateProblem) or task.own or problem.neighbourhoods or problem.delta:
        return task
    choices, steps = range(problem.choices), problem.steps
    vectors = [[0] * steps, *(chance.choices(choices, k=steps) for _ in range(_DRAWS))]
    orders = [chance.sample(choices, steps) for _ in range(_DRAWS * (steps == problem.choices))]
    repeats = (each for each in vectors if len(set(each)) < steps or not orders)
    if any(bare_cost(problem, each) != INFEASIBLE for each in repeats):
        return _as_vectors(task)
    if initial and sorted(initial.order) != list(choices):
        return _as_vectors(task)
    if not (initial or any(bare_cost(problem, each) != INFEASIBLE for each in orders)):
        raise InputError(
            f"{task.method.name} changes a few choices of a whole solution, and nearly all that it "
            "would try here are infeasible; use auto or beam, which build solutions step by step"
        )
    kept = "data", "cost", "maximize", "scratch", "decimals", "is_rounded", "summary"
    fields = {name: getattr(problem, name) for name in kept}
    return HeuristicTask(Problem(spaces.Permutation(steps), **fields), task.scale, task.method)


def _as_vectors(task: HeuristicTask) -> HeuristicTask:
    if isinstance(task.method, Colony):
        raise InputError(
            f"{task.method.name} needs each choice to be taken once; use auto, beam or tabu"
        )
    return task
