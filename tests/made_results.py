"""Small problems, and results that are built without a search, so that nothing is compiled."""

import dataclasses
import math

import secateur as sc
from secateur.results.fields import Moment
from secateur.results.report import ProblemView


def result_of(problem, solution, /, **changes):
    objective = None if solution is None else problem.evaluate(solution)
    result = sc.Result(
        status="unknown" if solution is None else "feasible",
        stop_reason="time_limit",
        objective=objective,
        bound=None,
        gap=None,
        solution=solution and tuple(solution),
        labels=solution and problem.label(solution),
        nodes=0,
        search_seconds=1.0,
        compile_seconds=0.0,
        seed=0,
        workers=(),
        history=(Moment(0.5, objective, None),) * bool(solution),
        problem=problem.name,
        _view=ProblemView.of(problem),
    )
    return dataclasses.replace(result, **changes)


def shop(labels=("Door", "Oak table", "Zoë")):
    return sc.flowshop([[0.1, 0.2], [0.2, 1.5], [3, 0]], labels=labels, machines=["Saw", "Paint"])


def roads(**options):
    table = [[0, 1.1, 7, 4], [5, 0, 2.2, math.inf], [6, 9, 0, 3], [0.4, 8, 2, 0]]
    return sc.tsp(table, labels=["Depot", "Mill", "Farm", "Port"], **options)


def qap():
    flows, distances = [[0, 2, 0], [1, 0, 3], [0, 0, 1]], [[1, 0.5, 2], [4, 0, 6], [7, 8, 0]]
    return sc.qap(flows, distances, facilities=["Cut", "Weld", "Pack"], labels=["N", "E", "S"])


def knapsack():
    return sc.knapsack([10.5, 4, 7], [1.1, 5, 2.2], 3.3, labels=["Tent", "Axe", "Stove"])


def own(space, labels=None):
    return sc.Problem(space, cost=lambda data, x: int(x[0]) + 5, labels=labels)
