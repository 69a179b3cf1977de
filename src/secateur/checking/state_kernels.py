"""Kernels that take the steps of a problem of states for its check, with every index checked."""

from typing import Any

import numpy as np

from secateur.model import bitset
from secateur.model.adapters import with_scratch
from secateur.model.problem import scratch_of
from secateur.model.scale import WORST
from secateur.model.states import StateProblem
from secateur.model.task import Task
from secateur.targets import records
from secateur.targets.capture import hooks
from secateur.targets.primitives import as_record, copy, read_only, unpack


def row_type(problem: StateProblem) -> np.dtype[Any]:
    """Return the record of a state, its bound, and the step that has led to it."""
    step = {"parent": np.int64, "choice": np.int64, "is_offered": np.int64}
    return records.record(words=(problem._layout.words, np.int64), bound=np.int64, **step)


def job_type(problem: StateProblem) -> np.dtype[Any]:
    """Return the record of the kernels' arguments, results and working memory."""
    return records.record(
        offered=(bitset.words_for(problem.choices), np.uint64),
        scratch=scratch_of(problem),
        **dict.fromkeys(("depth", "count", "limit", "uses_options", "at", "choice"), np.int64),
    )


def hooks_for(problem: StateProblem, task: Task) -> dict[str, Any]:
    """Return the functions and constants that these kernels know as `hooks`."""
    layout, choices, steps = problem._layout, problem.choices, task.steps
    named = layout.named

    def every_choice(data: Any, state: Any, out: np.ndarray, scratch: Any) -> None:
        bitset.fill(out, choices)

    options = with_scratch(problem.scratch, problem.options) if problem.options else every_choice

    def offer(data: Any, words: np.ndarray, out: np.ndarray, scratch: Any) -> None:
        options(data, as_record(read_only(words), named), out, scratch)

    return {
        **{name: getattr(steps, name) for name in ("root", "extend", "bound_below")},
        "offer": offer,
        "has_ended": layout.has_ended,
        "so_far": layout.so_far,
        "choices": choices,
    }


def trace(packed: np.ndarray, jobs: Any, rows: Any) -> None:
    """Take the choices of rows 1 to `depth`. Count the rows up to a refusal or a goal."""
    data, job = unpack(packed), jobs[0]
    job.at = 0
    hooks.root(data, rows[0].words, job.scratch)
    while job.at < job.depth and not hooks.has_ended(rows[job.at].words):
        parent, child = rows[job.at], rows[job.at + 1]
        _offer(data, job, parent)
        if not _step(data, job, parent, child, child.choice, job.at):
            break
        job.at += 1
    job.count = job.at + 1


def expand(packed: np.ndarray, jobs: Any, parents: Any, children: Any) -> None:
    """List the children of `count` parents that are within the limit, until there is no room."""
    data, job = unpack(packed), jobs[0]
    count, job.count = job.count, 0
    for at in range(count):
        job.at = at
        _offer(data, job, parents[at])
        for choice in range(hooks.choices):
            if job.count == len(children):
                return
            if job.uses_options and not bitset.has(job.offered, choice):
                continue
            child = children[job.count]
            if _step(data, job, parents[at], child, choice, job.depth) and child.bound <= job.limit:
                child.parent, child.choice = at, choice
                job.count += 1


def _offer(data: Any, job: Any, parent: Any) -> None:
    bitset.clear(job.offered)
    if parent.bound < WORST:  # a search would not ask
        hooks.offer(data, parent.words, job.offered, job.scratch)


def _step(data: Any, job: Any, parent: Any, child: Any, choice: int, depth: int) -> bool:
    job.choice = choice
    copy(child.words, parent.words)
    hooks.extend(data, child.words, choice, depth, job.scratch)
    if child.words[hooks.so_far] == WORST:
        return False
    child.bound = hooks.bound_below(data, child.words, depth, job.scratch)
    child.is_offered = bitset.has(job.offered, choice)
    return True
