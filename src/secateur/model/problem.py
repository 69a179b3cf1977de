"""The contract between a problem and the algorithms.

A problem is read-only data and a few plain functions. They are compiled for each target, so they
allocate nothing: all memory is the engine's.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from secateur.errors import InputError
from secateur.model.spaces import Permutation

ArraySpec = tuple[int | tuple[int, ...], Any]  # a shape and a dtype

WORST = 2**63 - 1  # above every cost: no incumbent, no cutoff, or the bound of no work
UNBOUNDED = -(2**63)  # below every cost: the bound of work that nothing is known about


class Node(NamedTuple):
    """A subproblem whose children are about to be bounded."""

    depth: int
    """The number of positions that are filled."""
    limit: int
    """Only solutions that cost strictly less are sought. It is 2**63 - 1 if there is no limit."""
    free: np.ndarray
    """The items not yet placed, as a `bitset`. Read it only."""
    children: np.ndarray
    """The items worth trying next, as a `bitset`. `branch` receives it equal to `free`."""


@dataclass(frozen=True, kw_only=True)
class Incremental:
    """How to search a problem exactly, one placed item at a time.

    If the problem has `scratch`, each function receives it as a last argument.

    Attributes
    ----------
    state
        Shape and dtype of the array that sums up a partial solution. It is copied at every
        branching, so smaller is faster.
    root
        `root(data, state)` fills in the state of the empty solution.
    extend
        `extend(data, state, item, position)` updates the state in place. The state must depend on
        these calls alone, because work moves between devices by replaying them. Besides the
        positions that `branch` chooses, it must accept 0, 1, 2, ... in turn from the root.
    bounds
        `bounds(data, state, node, position, out)` sets `out[item]` for each item in
        `node.children`: never above the cost of any completion with that item at `position`. It
        comes straight after `branch` for the same node, and finds `scratch` as that left it.
    branch
        `branch(data, state, node)` returns the empty position to fill next. It may also remove from
        `node.children` any item that cannot lead to a cost below `node.limit` there. Without it,
        positions are filled from left to right.
    screened
        True if `branch` already removes every child that `bounds` would. The engine then calls
        `bounds` only when it wants to know which child is best. If False, `branch` can be a cheap
        filter and `bounds` a costlier second bound for the survivors.
    """

    state: ArraySpec
    root: Callable[..., None]
    extend: Callable[..., None]
    bounds: Callable[..., None]
    branch: Callable[..., int] | None = None
    screened: bool = False

    def __post_init__(self) -> None:
        _check_spec("state", self.state)
        if self.screened and self.branch is None:
            raise InputError("screened=True says that branch removes children, but there is none")


@dataclass(frozen=True, kw_only=True)
class Heuristic:
    """A problem's own way to find good solutions, before a proof and beside it.

    Attributes
    ----------
    memory
        The fields of a record that lasts from step to step and starts as zeros. Each is a dtype, or
        a shape and a dtype.
    step
        `step(data, memory, best, best_cost, chance)` does a small piece of work, so that a search
        can stop at once. `best` is the best solution known, if `best_cost` is below 2**63 - 1.
        A step that beats it overwrites `best` and returns the new cost; any other returns
        `best_cost`. `chance` is a fresh random integer from 0 to 2**62 - 1.
    """

    memory: Mapping[str, Any]
    step: Callable[..., int]


@dataclass(frozen=True, eq=False)
class Problem:
    """A cost to minimise over a space of solutions.

    Attributes
    ----------
    space
        The solutions.
    data
        The instance: a named tuple of arrays and numbers. Code is compiled for its shapes and
        dtypes, never for its values.
    cost
        `cost(data, solution)` returns an integer. It has the last word: the engine calls it on
        every solution that it reaches, and once more, uncompiled, on the one that it returns.
    incremental
        What an exact search needs.
    heuristic
        What gives that search a good start.
    scratch
        Shape and dtype of a private working array, which `cost` and the functions of `incremental`
        then receive as a last argument.
    labels
        The users' name or number for each item.
    name
        What to call the instance in messages.
    """

    space: Permutation
    _: KW_ONLY
    data: Any = field(repr=False)
    cost: Callable[..., int] = field(repr=False)
    incremental: Incremental | None = field(default=None, repr=False)
    heuristic: Heuristic | None = field(default=None, repr=False)
    scratch: ArraySpec | None = field(default=None, repr=False)
    labels: Sequence[Any] | None = field(default=None, repr=False)
    name: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.space, Permutation):
            raise InputError(f"space must be a Permutation, not {self.space!r}")
        if not (isinstance(self.data, tuple) and hasattr(self.data, "_fields")):
            kind = type(self.data).__name__
            raise InputError(f"data must be a NamedTuple of arrays and numbers, not a {kind}")
        for name, value in zip(self.data._fields, self.data, strict=True):
            is_plain = isinstance(value, np.ndarray | np.generic | int | float)
            if not is_plain or np.asarray(value).dtype.kind not in "biuf":
                raise InputError(f"data.{name} must be a number or a NumPy array of numbers")
        if self.scratch is not None:
            _check_spec("scratch", self.scratch)
        if self.labels is not None and len(self.labels) != self.space.size:
            raise InputError(f"labels has {len(self.labels)} entries for {self.space.size} items")

    def evaluate(self, solution: Sequence[int]) -> int:
        """The cost of a solution, computed in plain Python from the original data."""
        if sorted(solution) != list(range(self.space.size)):
            last = self.space.size - 1
            raise InputError(f"a solution must hold each of the items 0 to {last} exactly once")
        scratch = () if self.scratch is None else (np.zeros(*self.scratch),)
        return int(self.cost(self.data, np.array(solution, np.int64), *scratch))


def _check_spec(name: str, spec: Any) -> None:
    try:
        shape, dtype = spec
        array = np.dtype((dtype, shape))
        is_valid = bool(array.shape) and array.base.kind in "biuf"
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise InputError(f"{name} must be a shape and a dtype, like (10, np.int32), not {spec!r}")
