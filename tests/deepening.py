"""Runs of iterative deepening, and what must hold of their results."""

import dataclasses
import json
import math
from contextlib import closing

import backends
import pytest

import secateur as sc
from secateur.checkpoint.checkpointer import Checkpointer
from secateur.exact.deepening.ledger import DeepeningStart, IterativeDeepening
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.worker_group import WorkerPlan
from secateur.model.probe import Probe
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor
from secateur.solver.conclusion import conclude

TA011, TA023, TA030 = 1582, 2326, 2178  # the optima


def deepen(problem, *kinds, cutoff=None, path=None, explorers=3, **changes):
    """Run iterative deepening with no heuristic, so that the steps have to find the optimum."""
    task, monitor = Task(problem, Probe(problem, backends.silent).scale()), Monitor()
    limit = WORST if cutoff is None else task.scale.limit(cutoff)
    options = SearchSettings(
        backends.whole(task.space), limit=limit, deepening_start=DeepeningStart(at_once=True)
    )
    options = dataclasses.replace(options, **changes)
    plan = WorkerPlan([lambda task, _, k=k: backends.worker(k, task, explorers) for k in kinds])
    if path is None:
        return conclude(task, ExactSearch(task, options, plan, monitor).run(), options)
    with closing(Checkpointer(path, 0.001, monitor)) as checkpointer:
        checkpointer.bind(problem, task.scale)
        options = dataclasses.replace(options, initial=checkpointer.start(None, limit))
        outcome = ExactSearch(*checkpointer.proving(task, options, None), plan, monitor).run()
        return checkpointer.credited(conclude(task, outcome, options))


def solve(name, method="bound", **options):
    return sc.solve(sc.read(name), method, **{"device": "cpu", "threads": 1, **options})


def assert_deepened_to(result, optimum, sign=1):
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-9))
    bounds = [sign * moment.bound for moment in result.history if moment.bound is not None]
    assert bounds == sorted(bounds)
    rounding = 4 * math.ulp(optimum) if isinstance(optimum, float) else 0  # of the oracle's sum
    assert bounds[-1] <= sign * optimum + result.tolerance + rounding
    assert result.nodes_to_close is result.seconds_to_close is None


def header(path):
    return json.loads(path.read_bytes().split(b"\n")[1])


def after_each_slice(patch, action):
    settle = IterativeDeepening.settle

    def settling(deepening, *arguments):
        settle(deepening, *arguments)
        action(deepening)

    patch.setattr(IterativeDeepening, "settle", settling)
