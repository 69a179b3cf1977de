"""Descends a problem's tree in plain Python, with the calls that an explorer would make."""

import copy
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from secateur.common.errors import VerificationError
from secateur.model import bitset, spaces
from secateur.model.incremental import MAX_BRANCHING, Node, decision
from secateur.model.problem import scratch_of
from secateur.model.task import Task
from secateur.targets import interpreted
from secateur.targets.capture import is_users
from secateur.targets.primitives import read_only

_SHOWN = 40  # items of a solution in a message
_UNSET = 0x5A5A5A5A5A5A5000  # a float holds it too

Items = tuple[int, ...]
_Children = dict[int, tuple[int, int]]  # the position and the item of each


class OutOfTimeError(Exception):
    """The caller's deadline has passed."""


class Caller:
    """Calls a problem's functions with its data and scratch memory, until a deadline."""

    def __init__(self, task: Task, deadline: float) -> None:
        self.task, self._deadline = task, deadline
        self._data = interpreted.data_of(task.data)
        self._scratch = interpreted.junk(*scratch_of(task.problem))

    def __call__(
        self, situation: object, function: Callable[..., Any], *arguments: Any, clobber: bool = True
    ) -> Any:
        """Call a function of the problem, and turn what it raises into a finding."""
        if time.perf_counter() > self._deadline:
            raise OutOfTimeError
        if clobber:
            self._scratch.fill(37)
        try:
            return function(self._data, *arguments, self._scratch)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = next((f for f in frames[::-1] if is_users(f.filename)), frames[-1])
            cause = f"{type(error).__name__}: {error}"
            if "read-only" in cause:
                cause = "it writes to the data or the solution, or to a state that it may only read"
                cause += "; use scratch to work in"
            raise VerificationError(
                f"{place.name} fails for {situation}, at {place.filename}, line {place.lineno}"
                f"{f' ({place.line})' if place.line else ''}: {cause}"
            ) from error

    def apart(self, situation: object, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function, and leave scratch as it was for the next."""
        kept = self._scratch.copy()
        result = self(situation, function, *arguments)
        self._scratch[...] = kept
        return result


class Path:
    """A path down the tree from the root. `dial()` gives the setting for each node in turn."""

    def __init__(
        self, call: Caller, limit: int, junk: int, dial: Callable[[], int], exhaustive: bool = True
    ) -> None:
        self._call, self._space, self._steps = call, call.task.space, call.task.steps
        self._limit, self._exhaustive = call.task.scale.functions()["value_of"](limit), exhaustive
        self._limit_key, self._items = limit, spaces.item_count(self._space)
        self._free = bitset.from_members(range(self._items), self._items)
        self._state, self._dial = interpreted.junk(*self._steps.state, junk), dial
        self._settings: Items = ()
        self._bare: np.ndarray | None = None  # the state without notes, once it has any
        self._has_moved = False
        self.decided: dict[int, int] = {}
        self.answers: tuple[tuple[int, int], ...] = ()
        """The questions that have split the path, each with its answer."""
        call(self, self._steps.root, self._state)

    def __str__(self) -> str:
        shown = [self.decided.get(position, "_") for position in range(self._space.size)]
        asked = f" with the answers {dict(self.answers)}" * bool(self.answers)
        moved = " (without the notes that branch made in the state)" * self._has_moved
        where = brief(shown) if self.decided else "the root"
        return where + asked + dialled(self._settings) + moved

    @property
    def node(self) -> tuple[np.ndarray, np.ndarray]:
        """The state and the free items at the end of the path."""
        return self._state, self._free

    def expand(self, towards: Items | None = None) -> dict[tuple[int, int], int | None]:
        """Map each child's (position, item) to its bound, or to None if `branch` removes it."""
        steps, depth = self._steps, len(self.decided)
        free, dial = read_only(self._free), self._dial()
        self._settings += (dial,)
        node = Node(depth, self._limit, free, free.copy(), self._exhaustive, dial, self._splits)
        branching = self._branch(node)
        children = self._children(branching)
        wanted = children if towards is None else self._towards(towards, children)
        is_tallied = steps.screened and steps.weight is not None
        kept = [c for c in (children if is_tallied else wanted) if bitset.has(node.children, c)]
        node.children[:] = bitset.from_members(kept, self._items)
        bounds = self._bounds_from("bounds", kept, node, int(branching))
        if is_tallied:
            self._compare_screen(bounds)
        if steps.part and kept:
            self._compare_parts(bounds, node, int(branching))
        return {step: bounds.get(child) for child, step in wanted.items()}

    def _branch(self, node: Node) -> Any:
        """Call `branch`, and see that no notes sway it while every solution is wanted."""
        before, unswayed = self._state.copy(), None
        if self._bare is not None and self._exhaustive:
            twin = node._replace(children=node.children.copy())
            unswayed = self._call(self, self._steps.branch, self._bare.copy(), twin)
        branching = self._call(self, self._steps.branch, self._state, node)
        if unswayed is not None and unswayed != branching:
            raise VerificationError(
                f"for {self}, branch returns {branching} with its notes in the state and "
                f"{unswayed} without; with node.exhaustive they must not sway it"
            )
        if self._bare is None and before.tobytes() != self._state.tobytes():
            self._bare = before
        return branching

    @property
    def _splits(self) -> int:
        return self._steps.splits - len(self.answers)

    def _towards(self, solution: Items, children: _Children) -> _Children:
        """Return the one child that leads to a solution."""
        position = next(iter(children.values()))[0]
        if position < self._space.size:
            return {c: (p, item) for c, (p, item) in children.items() if solution[p] == item}
        answer = self.answer_of(solution, position - self._space.size)
        return {answer: children[answer]}

    def answer_of(self, solution: Items, question: int) -> int:
        """Return a solution's answer to a question."""
        assert self._steps.answer is not None
        array = read_only(np.array(solution, np.int64))
        answer = self._call.apart(brief(solution), self._steps.answer, array, question)
        if not (isinstance(answer, int | np.integer | np.bool_) and 0 <= answer < self._items):
            raise VerificationError(
                f"answer returns {answer!r} for {brief(solution)}: no number below {self._items}"
            )
        return int(answer)

    def _compare_screen(self, bounds: dict[int, int]) -> None:
        """Check that `branch` left no child to prune, as counting by weight relies on it alone."""
        for child, bound in bounds.items():
            if bound >= self._limit_key:
                raise VerificationError(
                    f"for {self}, branch keeps the child {child}, whose bound does not beat the "
                    f"limit {self._limit}; with screened=True it must remove it"
                )

    def _bounds_from(self, name: str, kept: list[int], *arguments: Any) -> dict[int, int]:
        """Return the bounds that the function `bounds` or `part` gives these children."""
        call, steps = self._call, self._steps
        out = np.full(self._items, _UNSET).view(_Bounds)
        spare = np.full(steps.spare_type[0], _UNSET, steps.spare_type[1])
        if kept:
            function, arguments = getattr(steps, name), (self._state, *arguments, out, spare)
            call(f"a child of {self}", function, *arguments, clobber=name == "part")
        for child in kept:
            if out[child] == call.task.scale.functions()["key_of_bound"](spare.dtype.type(_UNSET)):
                raise VerificationError(f"for {self}, {name} does not set out[{child}]")
        return {child: int(out[child]) for child in kept}

    def _compare_parts(self, bounds: dict[int, int], node: Node, branching: int) -> None:
        """Check each bound against its tightest part. Beyond the limit either may stop early."""
        scale, numbers = self._call.task.scale, range(self._steps.parts)
        parts = [
            self._bounds_from("part", list(bounds), node, branching, number) for number in numbers
        ]
        for child, bound in bounds.items():
            tightest = max(part[child] for part in parts)
            low, high = sorted(min(key, self._limit_key) for key in (bound, tightest))
            if high > scale.last_tie(low):
                raise VerificationError(
                    f"for {self}, bounds gives out[{child}] = {scale.value(bound)}, "
                    f"but the tightest of its parts is {scale.value(tightest)}"
                )

    def _children(self, branching: Any) -> _Children:
        space, placed = self._space, list(self.decided.values())
        empty = [position for position in range(space.size) if position not in self.decided]
        if not isinstance(branching, int | np.integer):
            raise VerificationError(f"for {self}, branch returns {branching!r}: no empty position")
        if self._steps.splits and space.size <= branching <= MAX_BRANCHING:
            if not self._splits:
                raise VerificationError(f"for {self}, branch asks a question, but node.splits is 0")
            children = list(range(space.size))
        elif branching in empty:
            children = spaces.choices(space, int(branching), placed)
        elif (
            spaces.is_distinct(space) and 0 <= ~branching < space.size and ~branching not in placed
        ):
            children = [at for at in empty if ~branching in spaces.choices(space, at, placed)]
        else:
            raise VerificationError(f"for {self}, branch returns {branching}: no empty position")
        return {child: decision(int(branching), child) for child in children}

    def extend(self, position: int, item: int) -> None:
        """Go down to the child that puts this item at this position, or gives this answer."""
        self.record(position, item)
        self.apply(position, item)

    def record(self, position: int, item: int) -> None:
        """Take the first half of `extend`, after which the path describes the child."""
        if position < self._space.size:
            self.decided[position] = item
        else:
            self.answers += ((position - self._space.size, item),)

    def apply(self, position: int, item: int) -> None:
        """Take the second half of `extend`."""
        if spaces.is_distinct(self._space) and position < self._space.size:
            bitset.remove(self._free, item)
        if len(self.decided) < self._space.size:
            for state in [self._state] + ([] if self._bare is None else [self._bare]):
                self._call(self, self._steps.extend, state, item, position)

    def forget(self) -> None:
        """Drop what `branch` has noted in the state, as moving the node to another device does."""
        if self._bare is not None:
            self._state, self._bare, self._has_moved = self._bare, None, True

    def leaves(self, limit: int) -> Iterator[tuple[Items, int]]:
        """Yield the solutions below this node that an explorer would reach, with their weights."""
        steps, size = self._steps, self._space.size
        for (position, item), bound in self.expand().items():
            if bound is not None and bound < limit:
                child = copy.copy(self)
                child._free, child._state = self._free.copy(), self._state.copy()
                child._bare, child.decided = copy.copy(self._bare), dict(self.decided)
                child.extend(position, item)
                if len(child.decided) < size:
                    yield from child.leaves(limit)
                else:
                    last = self._state, item, position
                    weight = self._call(child, steps.weight, *last) if steps.weight else 1
                    solution = tuple(child.decided[at] for at in range(size))
                    if any(self.answer_of(solution, asked) != said for asked, said in self.answers):
                        raise VerificationError(
                            f"the search reaches {child}, but that solution has other answers, "
                            "so it would count twice; branch or bounds must rule it out there"
                        )
                    yield solution, weight


class _Bounds(np.ndarray):
    """Integers that refuse a fraction, which compiled code would cut off in silence."""

    def __setitem__(self, index: Any, value: Any) -> None:
        if np.any(np.asarray(value) % 1):
            raise ValueError(f"{value} is no integer, as the cost is; round it to the safe side")
        super().__setitem__(index, value)


def dialled(settings: Items) -> str:
    """Describe the settings of the dial from the root down, unless all were 0."""
    if not any(settings):
        return ""
    if len(set(settings)) == 1:
        return f" (node.dial is {settings[0]})"
    return f" (node.dial is {brief(settings)} from the root down)"


def brief(items: Any) -> str:
    """Format a solution for a message, abridged if it is long."""
    return f"[{', '.join(map(str, items[:_SHOWN]))}{', ...' * (len(items) > _SHOWN)}]"
