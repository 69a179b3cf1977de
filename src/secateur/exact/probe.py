"""Whether a problem's cost is an integer or a float."""

from typing import Any

import numpy as np

from secateur.model import levels
from secateur.model.problem import Problem
from secateur.model.scale import Scale
from secateur.targets import records
from secateur.targets.capture import model
from secateur.targets.cpu import Cpu
from secateur.targets.device import Notify, Source
from secateur.targets.primitives import is_float, unpack


def scale_of(problem: Problem, notify: Notify) -> Scale:
    """Take the cost's annotation, or else ask the compiler.

    Calling it would not do: a function that returns 0 for one solution and 0.5 for another returns
    floats once it is compiled.
    """
    declared = getattr(problem.cost, "__annotations__", {}).get("return")
    if declared in (int, "int", float, "float"):
        return Scale(problem.maximize, real=declared in (float, "float"))
    trial = records.record(
        solution=(problem.space.size, np.int64),
        scratch=problem.scratch or (1, np.int64),
        run=np.int64,
        real=np.int64,
    )
    arguments = records.pack(problem.data), records.zeros(1, trial)
    types = tuple(argument.dtype for argument in arguments)
    source = Source({report_type: types}, {"cost": levels.cost_of(problem)})
    Cpu().compile(source, notify)[report_type].bind(1, *arguments)()
    return Scale(problem.maximize, real=bool(arguments[1]["real"][0]))


def report_type(packed: np.ndarray, trials: Any) -> None:
    """The kernel. It never runs the cost, which has not been checked yet."""
    trial, cost = trials[0], 0
    if trial.run:
        cost = model.cost(unpack(packed), trial.solution, trial.scratch)
    trial.real = is_float(cost)
