"""Single calls of a problem's cost and bound, compiled with checks of indices and overflow."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from secateur.common.errors import CompileError, InputError
from secateur.model import adapters, evident
from secateur.model.problem import Problem, scratch_of
from secateur.model.scale import Scale
from secateur.targets import compilers, records
from secateur.targets.capture import hooks
from secateur.targets.cpu import Cpu
from secateur.targets.device import Notify, Source
from secateur.targets.primitives import is_float, unpack

_TYPE_ONLY = -1  # in place of the number of fixed positions


def scale_of(problem: Problem, real: bool) -> Scale:
    """Return the problem's scale, given whether its cost is a float."""
    if real and problem.decimals:
        raise InputError("decimals is for a cost that returns integers; annotate it with -> int")
    return Scale(problem.maximize, real, problem.decimals)


def declared_scale(problem: Problem) -> Scale | None:
    """Return the scale that the cost's return annotation implies, if it is int or float."""
    declared = getattr(problem.cost, "__annotations__", {}).get("return")
    is_known = declared in (int, "int", float, "float")
    return scale_of(problem, real=declared in (float, "float")) if is_known else None


class Probe:
    """Evaluates a problem's compiled cost or bound on the CPU. It compiles on first use."""

    def __init__(self, problem: Problem, notify: Notify, with_bound: bool = False) -> None:
        self._problem = problem if with_bound else replace(problem, bound=None)
        self._notify = notify
        trial = records.record(
            solution=(problem.space.size, np.int64),
            scratch=scratch_of(problem),
            fixed=np.int64,
            is_real=np.int64,
            whole=np.int64,
            real=np.float64,
        )
        self._trials = records.zeros(1, trial)
        self._run: Any = None

    @cached_property
    def is_evident(self) -> bool:
        """Whether the cost and the bound are sure to give the same values when compiled."""
        return compilers.mode() == "auto" and evident.is_alike_when_compiled(self._problem)

    def scale(self) -> Scale:
        """Find the scale from the cost's annotation or its code, or else from its compiled type.

        Calling it would not do: a function that returns 0 for one solution and 0.5 for another
        returns floats once it is compiled.
        """
        if declared := declared_scale(self._problem):
            return declared
        if compilers.mode() == "auto":
            if evident.has_integer_cost(self._problem):
                return scale_of(self._problem, real=False)
            if evident.has_float_cost(self._problem):
                return scale_of(self._problem, real=True)
        nothing = [0] * self._problem.space.size
        return scale_of(self._problem, isinstance(self.value(nothing, _TYPE_ONLY), float))

    def compile(self) -> None:
        """Compile the kernel, unless that has been done."""
        if self._run is None:
            problem = self._problem
            arguments = records.pack(problem.data), self._trials
            types = tuple(argument.dtype for argument in arguments)
            functions = {"cost": adapters.cost_of(problem), "bound": adapters.bound_of(problem)}
            source = Source({try_once: types}, functions, is_checked=True)
            self._run = Cpu().compile(source, self._notify)[try_once].bind(1, *arguments)

    def value(self, solution: Sequence[int], fixed: int) -> float:
        """Return the cost of a solution, or its bound if `fixed` is less than its size."""
        self.compile()
        trial = self._trials[0]
        trial["solution"], trial["fixed"] = solution, fixed
        self._run()
        return float(trial["real"]) if trial["is_real"] else int(trial["whole"])


def compiles(problem: Problem) -> bool:
    """Return whether the problem's cost can be compiled."""
    try:
        Probe(problem, lambda notice: None).compile()
    except CompileError:
        return False
    return True


def try_once(packed: np.ndarray, trials: Any) -> None:
    """Evaluate one trial. To find the cost's type it runs nothing, as nothing is checked yet."""
    data, trial, cost = unpack(packed), trials[0], 0
    if trial.fixed == len(trial.solution):
        cost = hooks.cost(data, trial.solution, trial.scratch)
    _note(trial, cost)
    if 0 < trial.fixed < len(trial.solution):
        _note(trial, hooks.bound(data, trial.solution, trial.fixed, trial.scratch))


def _note(trial: Any, number: Any) -> None:
    trial.is_real, trial.real = is_float(number), number
    if not is_float(number):
        trial.whole = number
