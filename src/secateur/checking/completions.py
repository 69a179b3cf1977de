"""A small beam search that completes the paths of a problem of states, for its check.

It merges only states that are equal in every field, so that it does not rely on the key that it is
there to test. Where it drops no state, its answer is a proof.
"""

import contextlib
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from secateur.checking import state_kernels as kernels
from secateur.checking.plain import Items, OutOfTimeError
from secateur.common.errors import CompileError
from secateur.model.fields import AT_GOAL
from secateur.model.scale import WORST
from secateur.model.states import StateProblem
from secateur.model.task import Task
from secateur.targets import records
from secateur.targets.cpu import Cpu
from secateur.targets.device import Source
from secateur.targets.python import Python

_LAYER_BYTES, _LAYER_ROWS = 1 << 24, 1 << 14  # at most

Rank = Callable[[np.ndarray], np.ndarray]
"""Gives a number to each row of a layer. The least are kept."""


class Trail(NamedTuple):
    """A path as far as its steps are allowed, with a row for the first state and for each step."""

    path: Items
    rows: np.ndarray
    key: int
    """Of its cost, or `WORST` if it is no solution."""


class Completion(NamedTuple):
    """The best solution that a search has found, if any, and whether it has missed none."""

    best: Trail | None
    is_whole: bool


class StepError(Exception):
    """A function has failed at the end of a path. Plain Python can say where and why."""

    def __init__(self, path: Items, cause: Exception) -> None:
        super().__init__(str(cause))
        self.path = path


class Completer:
    """Follows and completes paths until its `deadline`. Making it compiles the kernels."""

    def __init__(self, problem: StateProblem, task: Task, may_compile: bool) -> None:
        self._problem, self._layout, self.deadline = problem, problem._layout, np.inf
        row, jobs = kernels.row_type(problem), records.zeros(1, kernels.job_type(problem))
        room = min(_LAYER_ROWS, _LAYER_BYTES // row.itemsize)
        self._job, self._trail = jobs[0], records.zeros(problem.steps + 1, row)
        self._parents, self._children = records.zeros(room, row), records.zeros(room, row)
        wanted: dict[Any, Any] = {
            kernels.trace: (task.packed, jobs, self._trail),
            kernels.expand: (task.packed, jobs, self._parents, self._children),
        }
        types = {kernel: tuple(each.dtype for each in given) for kernel, given in wanted.items()}
        source = Source(types, kernels.hooks_for(problem, task), is_checked=True)
        compiled: Any = None
        with contextlib.suppress(CompileError):
            compiled = may_compile and Cpu().compile(source, lambda notice: None)
        compiled = compiled or Python().compile(source, lambda notice: None)
        self._calls = {kernel: compiled[kernel].bind(1, *wanted[kernel]) for kernel in wanted}
        self._mixers = np.random.default_rng(0).integers(WORST, size=self._layout.words) | 1
        self._mixers[self._layout.so_far] = 0

    def trace(self, choices: Items) -> Trail:
        """Take these choices, up to a refusal or a goal."""
        choices = choices[: self._problem.steps]
        self._trail["choice"][1 : len(choices) + 1] = choices
        count = self._call(kernels.trace, lambda at, _: choices[: at + 1], depth=len(choices))
        rows = self._trail[:count].copy()
        is_last = self._are_last(rows[-1:], count - 1)[0]
        key = int(rows["words"][-1, self._layout.so_far]) if is_last else WORST
        return Trail(choices[: count - 1], rows, key)

    def complete(
        self, path: Items, width: int, rank: Rank | None, limit: int = WORST, options: bool = False
    ) -> Completion:
        """Search below a path for the best solution whose key is at most the limit.

        Without a limit, no bound prunes. Without a rank, the search gives up at the first layer
        that is too wide.
        """
        start = self.trace(path)
        layer, steps = start.rows[-1:], list[np.ndarray]()
        best, least, is_whole = None, min(limit, WORST - 1) + 1, True

        def path_to(row: int) -> Items:
            choices = []
            for taken in reversed(steps):
                row, choice = taken[row].tolist()
                choices.append(choice)
            return (*start.path, *reversed(choices))

        for depth in range(len(start.path), self._problem.steps + 1):
            costs, are_last = layer["words"][:, self._layout.so_far], self._are_last(layer, depth)
            if are_last.any() and (ends := np.where(are_last, costs, WORST)).min() < least:
                best, least = path_to(int(ends.argmin())), int(ends.min())
            kept = self._distinct(layer, np.flatnonzero(~are_last))
            if depth == self._problem.steps or not len(kept):
                break
            if len(kept) > width:
                if rank is None:
                    return Completion(None, False)
                order = np.lexsort((rank(layer[kept]), layer["bound"][kept] == WORST))
                kept, is_whole = kept[order[:width]], False
            if steps:
                steps[-1] = steps[-1][kept]
            self._parents[: len(kept)] = layer[kept]
            count = self._call(
                kernels.expand,
                lambda at, choice: (*path_to(at), choice),
                **{"depth": depth, "count": len(kept), "limit": limit, "uses_options": options},
            )
            layer, is_whole = self._children[:count], is_whole and count < len(self._children)
            steps.append(np.column_stack([layer["parent"], layer["choice"]]))
        return Completion(None if best is None else self.trace(best), is_whole)

    def _are_last(self, rows: np.ndarray, depth: int) -> np.ndarray:
        if self._problem.is_goal:
            return rows["words"][:, AT_GOAL] != 0  # type: ignore[no-any-return]
        return np.full(len(rows), depth == self._problem.steps)

    def _distinct(self, layer: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return the cheapest row of each state. Hashes bring equal states together."""
        if len(among) < 2:
            return among
        words, so_far = layer["words"][among], self._layout.so_far
        order = np.lexsort((words[:, so_far], words @ self._mixers))
        words[:, so_far] = 0
        is_new = (words[order[1:]] != words[order[:-1]]).any(axis=1)
        distinct: np.ndarray = among[order[np.append(True, is_new)]]
        return distinct

    def _call(self, kernel: Any, path_to: Callable[[int, int], Items], **fields: Any) -> int:
        if time.perf_counter() > self.deadline:
            raise OutOfTimeError
        for name, value in fields.items():
            self._job[name] = value
        try:
            self._calls[kernel]()
        except Exception as error:
            path = path_to(int(self._job["at"]), int(self._job["choice"]))
            raise StepError(path, error) from error
        return int(self._job["count"])
