"""The contract of a problem whose exact search keeps a state from one placed item to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from secateur.common.arguments import array_spec, whole_number
from secateur.common.errors import InputError

ArraySpec = tuple[int | tuple[int, ...], Any]  # a shape and a dtype
MAX_DIAL = 16
MAX_PARTS = 1 << 15
MAX_SPLITS = 20_000  # rows are numbered in 16 bits
MAX_BRANCHING = 2**31 - 1


class Node(NamedTuple):
    """A subproblem whose children are about to be bounded. Read its fields by name."""

    depth: int
    """The number of positions that are filled."""
    limit: Any
    """Only strictly better solutions are sought. Without one, it is the worst possible value."""
    free: np.ndarray
    """The items that can still be placed, as a `bitset`. Read it only."""
    children: np.ndarray
    """The items worth trying next, as a `bitset`. `branch` receives it equal to `free`."""
    exhaustive: bool
    """Every solution that beats the limit is wanted: use no dominance and no symmetry."""
    dial: int = 0
    """The setting of the problem's `Incremental.dial`: 0 until tuned, but any in any search."""
    splits: int = 0
    """How many of the problem's `Incremental.splits` are left for this node and those below."""


def decision(branching: int, child: int) -> tuple[int, int]:
    """Return the position and the item of a child, given what `branch` returned."""
    return (int(branching), int(child)) if branching >= 0 else (int(child), int(~branching))


@dataclass(frozen=True, kw_only=True)
class Incremental:
    """The functions that search a problem exactly, one placed item at a time.

    If the problem has `scratch`, each function receives it as a last argument.

    Attributes
    ----------
    state
        Shape and dtype of the array that sums up a partial solution. It is copied at every
        branching, so smaller is faster.
    root
        `root(data, state)` fills in the state of the empty solution.
    extend
        `extend(data, state, item, position)` updates the state in place. What the state means must
        depend on these calls alone, because work moves between devices by replaying them.
    bounds
        `bounds(data, state, node, position, out)` sets `out[item]` for each item in
        `node.children`: never worse than any completion with that item at `position`, and at the
        last empty position the cost itself. `out` has the type of the cost, so with
        integer costs a fractional bound must be rounded to the safe side first. This comes straight
        after `branch` for the same node, and finds `scratch` as that left it.
    branch
        `branch(data, state, node)` returns the empty position to fill next. It may also remove from
        `node.children` any item that cannot beat `node.limit` there, and note in the state
        what it has learned about the solutions below that can, such as dual prices. The children
        inherit those notes unless they move, so all must be right without them, and with
        `node.exhaustive` they must not sway the choice. Without `branch`,
        positions are filled from left to right. In a permutation it may instead return `~item`, to
        try one free item at several positions: it must then put those in `node.children`, and
        `bounds` gets `~item` for `position` and sets `out[position]`.
    splits, answer
        In a permutation, `branch` may split a node by a question instead, such as whether a tour
        has some edge, while `node.splits` is above 0. It returns the size plus the number of the
        question, below 2**31 in all, and puts the answers worth trying in `node.children`. Answers
        are numbered from 0, and are fewer than the items. `bounds` and `extend` then get the answer
        for an item, and what `branch` returned for a position. `splits` is how many questions one
        path may have. `answer(data, solution, question)` gives a solution's answer, and no node
        may keep a child for solutions that have answered otherwise, or they would count twice.
    screened
        True if `branch` already removes every child that `bounds` would. The engine then calls
        `bounds` only when it wants to know which child is best. If False, `branch` can be a cheap
        filter and `bounds` a costlier second bound for the survivors.
    part, parts
        For a costly `bounds` that is the tightest of `parts` separate ones, such as one for each
        pair of machines. `part(data, state, node, position, number, out)` sets `out` as `bounds`
        does, from the one with that number, and finds nothing in `scratch`. The scheme `two-level`
        then gives each part a thread, instead of each child.
    any_prefix
        True if the functions also cope when the first positions were filled from left to right,
        whatever `branch` would have chosen. Searching an interval needs that.
    tree
        A name for the way that `branch` chooses positions and leaves out children by symmetry or
        dominance. Work that a built-in problem has left in a checkpoint is taken up under the same
        name; any change to a user's functions starts the proof again. Without one, the source of
        all these functions but `bounds` stands for it.
    dial
        If `branch` has a rule that suits one instance with one setting and the next with another:
        how far `node.dial` may be turned to either side of 0, at most 16. A long search turns
        it notch by notch while each makes the tree 2% smaller, so make notches coarse.
        A proof must hold even if each node has another setting.
    weight
        `weight(data, state, item, position)` says how many solutions are counted for the one that
        this last placement completes. With it, optima are counted without `node.exhaustive` and
        without `cost`, so the weights must make up for all that `branch` leaves out. Ties of
        floats can be told only from their costs, so with those it is not used.
    prepare
        `prepare(data)` runs once before a search, as plain Python, and returns a named tuple of
        tables. These functions then find its fields in `data`, beside the instance's own.
    key, less, more
        Indices into a state of one dimension. With a `key`, even an empty one, the search keeps a
        table of states and skips those that are dominated: a state dominates another with the same
        items placed, if its `key` entries are equal, and its `less` and `more` entries no worse.
        The cost so far must be among those. It cannot go with `branch` or `weight`.
    suits_gpu
        False if nodes are so costly, or so few, that `auto` should keep the search off GPUs.
    scratch
        Shape and dtype of a working array for these functions alone, in a problem that has none.
    """

    state: ArraySpec
    root: Callable[..., None]
    extend: Callable[..., None]
    bounds: Callable[..., None]
    branch: Callable[..., int] | None = None
    splits: int = 0
    answer: Callable[..., int] | None = None
    screened: bool = False
    part: Callable[..., None] | None = None
    parts: int = 0
    any_prefix: bool = False
    tree: str | None = None
    dial: int = 0
    weight: Callable[..., int] | None = None
    prepare: Callable[[Any], Any] | None = None
    key: Sequence[int] | None = None
    less: Sequence[int] = ()
    more: Sequence[int] = ()
    suits_gpu: bool = True
    scratch: ArraySpec | None = None

    def __post_init__(self) -> None:
        array_spec("state", self.state)
        if self.scratch is not None:
            array_spec("scratch", self.scratch)
        if self.screened and self.branch is None:
            raise InputError("screened=True says that branch removes children, but there is none")
        if whole_number("dial", self.dial, 0, MAX_DIAL) and self.branch is None:
            raise InputError("a dial is for branch to read, but there is none")
        if (self.part is None) != (whole_number("parts", self.parts, 0, MAX_PARTS) == 0):
            raise InputError("part and parts go together: the function, and how many there are")
        if whole_number("splits", self.splits, 0, MAX_SPLITS):
            self._check_splits()
        if self.key is not None:
            self._check_key()
        elif len(self.less) or len(self.more):
            raise InputError("less and more need a key, even an empty one")

    def _check_splits(self) -> None:
        if self.branch is None or self.answer is None:
            raise InputError("splits need a branch to ask the questions, and an answer to them")
        if self.weight:
            raise InputError("splits cannot go with weight")

    def _check_key(self) -> None:
        if self.branch or self.weight:
            raise InputError(
                "a key cannot go with branch or weight, whose rules might leave out the very "
                "solutions that the table has kept; let bounds rule out children instead"
            )
        shape, kind = np.atleast_1d(self.state[0]), np.dtype(self.state[1])
        if len(shape) > 1 or (kind == np.uint64 and (len(self.less) or len(self.more))):
            raise InputError("a key needs a state of one dimension, and less or more a signed one")
        for name in ("key", "less", "more"):
            if not isinstance(indices := getattr(self, name), Sequence | np.ndarray):
                raise InputError(f"{name} must be a list of indices into the state")
            checked = (whole_number(f"an index in {name}", at, 0, shape[0] - 1) for at in indices)
            vars(self)[name] = tuple(checked)
