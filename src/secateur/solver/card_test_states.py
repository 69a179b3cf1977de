"""The problem with which a GPU's self-test tries the searches that remember states.

It orders jobs on one machine for the least tardiness. There is no bound, so every set of jobs is
reached by many threads at once, and any of them may hold the best cost.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur.model import bitset
from secateur.model.fields import Set
from secateur.model.scale import INFEASIBLE
from secateur.model.states import StateProblem


class _Jobs(NamedTuple):
    duration: np.ndarray
    due: np.ndarray


def tardiness(count: int) -> StateProblem:
    """Return a fixed instance of so many jobs."""
    draw = np.random.default_rng(0).integers
    return StateProblem(
        data=_Jobs(draw(1, 100, count), draw(0, 25 * count, count)),
        choices=count,
        steps=count,
        key={"done": Set(count)},
        other={"time": int},
        start=_start,
        step=_step,
    )


def _start(jobs: _Jobs, state: Any) -> None:
    bitset.clear(state.done)
    state.time = 0


def _step(jobs: _Jobs, state: Any, job: int) -> int:
    if bitset.has(state.done, job):
        return INFEASIBLE
    bitset.add(state.done, job)
    state.time += jobs.duration[job]
    return int(max(0, state.time - jobs.due[job]))
