"""A problem as one exact search sees it."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.model import adapters, spaces
from secateur.model.problem import Problem
from secateur.model.scale import UNBOUNDED, Scale
from secateur.model.states import StateProblem, steps_of_states
from secateur.targets import records


@dataclass(frozen=True)
class Layering:
    """When a search by layers ends without a proof."""

    width: int | None = None
    """It ends after a pass of this width, or of the widest that the memory allows."""
    then_depth_first: bool = False
    """Whether to go on depth first if few states merge, or once a layer outgrows the memory."""


@dataclass(frozen=True, eq=False)
class Task:
    """The problem and the options from which every worker of an exact search is built."""

    problem: Problem
    scale: Scale = Scale()  # noqa: RUF009 (frozen)
    prune: bool = True
    """False leaves the bounds unused."""
    counting: bool = False
    """Count the solutions below the limit, instead of lowering it to each."""
    room: int = 0
    """How many of the counted solutions each worker keeps."""
    optimum: int = UNBOUNDED
    """While counting, the key that was proved the least."""
    exhaustive: bool = False
    """Use no dominance and no symmetry, though not counting: other rules have pruned before."""
    memory: int | None = None
    """The user's limit on the bytes of the states that each device remembers."""
    state_bytes: int = 0
    """The bytes for those states, in a worker that is to remember any."""
    layering: Layering | None = None
    """Search by layers, and not depth first."""
    dial: int = 0
    """The setting of the problem's dial that workers start with."""

    @property
    def space(self) -> spaces.Space:
        return self.problem.space

    @property
    def depth(self) -> int:
        """The most decisions on a path: one for each position, and any splits."""
        return self.space.size + self.steps.splits

    @functools.cached_property
    def steps(self) -> adapters.Steps:
        if self.prune and isinstance(self.problem, StateProblem):
            return steps_of_states(self.problem, self.scale)
        return adapters.steps_of(self.problem, self.scale, self.prune)

    @functools.cached_property
    def packed(self) -> np.ndarray:
        """The data that the steps read, packed into one record."""
        return records.pack(self.data)

    @functools.cached_property
    def data(self) -> Any:
        """The data that the steps read, as a named tuple."""
        return self.steps.data_for(self.problem)

    def to_count(self, room: int) -> "Task":
        """Return the task of counting the same problem's solutions. Layers would merge ties."""
        return self.but(counting=True, room=room, layering=None)

    def but(self, **changes: Any) -> "Task":
        """Return a task that differs in these fields. Nothing is prepared again."""
        task = dataclasses.replace(self, **changes)
        vars(task).update(steps=self.steps, data=self.data, packed=self.packed)
        return task

    def turned(self, dial: int) -> "Task":
        """Return the task with this setting of the dial, as far as its problem has it."""
        return self.but(dial=max(-self.steps.dial, min(dial, self.steps.dial)))

    @property
    def has_pruning(self) -> bool:
        """Whether the search can rule anything out, or must evaluate every solution."""
        return self.prune and self.problem._has_pruning

    @property
    def weighs(self) -> bool:
        """Whether solutions are counted by their weights. Those would not do for listing them."""
        return self.counting and not self.room and self.steps.weight is not None

    def hooks(self) -> dict[str, Any]:
        """Return the functions and constants that kernels know as `hooks`."""
        steps, size = self.steps, self.space.size
        return {
            **self.scale.functions(),
            **{name: getattr(steps, name) for name in ("root", "extend", "branch", "bounds")},
            "cost": adapters.cost_of(self.problem),
            "weight": steps.weight or _unused,
            "weighted": steps.weight is not None,
            "screened": steps.screened,
            "has_dial": steps.dial > 0,
            "distinct": spaces.is_distinct(self.space),
            "items": spaces.item_count(self.space),
            "size": size,
            "has_splits": steps.splits > 0,
            "answer": steps.answer or _unused,
            "rows": self.depth + 1,
        }


def _unused(*_: Any) -> int:
    return 1
