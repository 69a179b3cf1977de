"""A problem as one search sees it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.model import bitset, levels, spaces
from secateur.model.problem import Problem
from secateur.model.scale import Scale


@dataclass(frozen=True, eq=False)
class Task:
    """What every worker of a search is built from."""

    problem: Problem
    scale: Scale = Scale()  # noqa: RUF009 (frozen)
    prune: bool = True
    """False leaves the bounds unused."""
    counting: bool = False
    """Count the solutions below the limit, instead of lowering it to each."""
    room: int = 0
    """How many of the counted solutions each worker keeps."""

    @property
    def space(self) -> spaces.Space:
        """The problem's solutions."""
        return self.problem.space

    @functools.cached_property
    def steps(self) -> levels.Steps:
        """The problem's functions."""
        return levels.steps_of(self.problem, self.scale, self.prune)

    def model(self) -> dict[str, Any]:
        """What kernels know as `model`."""
        steps, size = self.steps, self.space.size
        return {
            **self.scale.functions(),
            **{name: getattr(steps, name) for name in ("root", "extend", "branch", "bounds")},
            "cost": levels.cost_of(self.problem),
            "confine": _confiner(self.space),
            "screened": steps.screened,
            "distinct": spaces.is_distinct(self.space),
            "items": spaces.item_count(self.space),
            "size": size,
            "rows": size + 1,
        }


def _confiner(space: spaces.Space) -> Callable[[np.ndarray, int], None]:
    """A function that removes the items that a position cannot hold."""
    sizes, items = np.array(space.sizes, np.int16), spaces.item_count(space)

    def confine(children: np.ndarray, position: int) -> None:
        for item in range(sizes[position], items):
            bitset.remove(children, item)

    def leave(children: np.ndarray, position: int) -> None:
        pass

    return confine if sizes.min() < items else leave
