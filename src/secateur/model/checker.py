"""Looking for contradictions between a problem's functions, in plain Python.

A solution is followed down the tree, with the limit just short of it. Every bound on the way must
let it pass, and the last must be its cost. Wrong bounds show on good solutions, which leave them no
slack, so those are what is tried most.
"""

import contextlib
import itertools
import math
import random
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from secateur.errors import VerificationError
from secateur.model import bitset, levels, spaces
from secateur.model.problem import Node, Problem, decision
from secateur.model.scale import UNBOUNDED, WORST, Scale, allowance
from secateur.targets import interpreted
from secateur.targets.capture import is_users
from secateur.targets.primitives import read_only

EXHAUSTIVE = 720  # a space with no more solutions than this is tried whole
_COMPARED = 1000  # values that compiled code must agree on
_SHOWN = 40  # items of a solution in a message

Items = tuple[int, ...]


class _OutOfTimeError(Exception):
    pass


def look_for_contradictions(
    problem: Problem,
    scale: Scale,
    compiled: Callable[[Items, int], float],
    seconds: float,
    most: float,
    seed: int,
    prune: bool = True,
) -> None:
    """Follow up to `most` solutions, within so many seconds, and compile only if they all pass.

    `compiled(solution, fixed)` gives the cost, or the bound of a prefix, from compiled code.
    """
    checker = _Checker(problem, scale, time.perf_counter() + seconds, seed, prune)
    with np.errstate(over="raise"), contextlib.suppress(_OutOfTimeError):
        for count, solution in enumerate(checker.solutions(), 1):
            checker.follow(solution)
            if count >= most:
                break
    for (solution, fixed), plain in checker.values.items():
        value = compiled(solution, fixed)
        is_float = isinstance(value, float) or isinstance(plain, float)
        if value != plain and not (is_float and abs(value - plain) <= allowance(plain)):
            what = "cost" if fixed == len(solution) else f"bound with {fixed} fixed"
            if not (math.isnan(value) and math.isnan(plain)):
                raise VerificationError(
                    f"the {what} of {_brief(solution)} is {value} when compiled, but {plain} in "
                    "plain Python; the usual cause is adding booleans, which NumPy takes for `or`: "
                    "convert them with int()"
                )


class _Checker:
    def __init__(
        self, problem: Problem, scale: Scale, deadline: float, seed: int, prune: bool
    ) -> None:
        self.space, self.scale, self.random = problem.space, scale, random.Random(seed)
        self.steps, self._cost = levels.steps_of(problem, scale, prune), levels.cost_of(problem)
        self._data, self._deadline = interpreted.data_of(problem.data), deadline
        self._scratch = interpreted.junk(*problem.scratch or (1, np.int64))
        self._has_bounds = prune and (problem.incremental or problem.bound) is not None
        self._bound = levels.bound_of(problem) if prune and problem.bound else None
        self.values: dict[tuple[Items, int], float] = {}
        """Some costs and bounds, by solution and fixed positions."""

    def solutions(self) -> Iterator[Items]:
        """A random solution or a dive, then the neighbours that are no worse; and again."""
        space = self.space
        if spaces.solution_count(space) <= EXHAUSTIVE:
            distinct = spaces.is_distinct(space)
            yield from (
                itertools.permutations(range(space.size)) if distinct else np.ndindex(space.sizes)
            )
            return
        for greed in itertools.cycle((0.0, 1.0, 0.8)):
            current = self._dive(greed)
            yield current
            key = self._key(current)
            for _ in range(min(5 * space.size, 200)):
                trial = self._neighbour(current)
                if (trial_key := self._key(trial)) <= min(key, WORST - 1):
                    current, key = trial, trial_key
                    yield current

    def follow(self, solution: Items) -> None:
        """Raise for the deepest node that misjudges the solution: it has the least left open."""
        key, finding = self._key(solution), None
        if not self._has_bounds:
            return
        path = _Path(self, limit=min(WORST, self.scale.last_tie(key) + 1))
        truth = (
            f"{_brief(solution)} {'is infeasible' if key == WORST else f'costs {self._say(key)}'}"
        )
        try:
            for depth in range(1, len(solution) + 1):
                ((position, item), bound), *_ = path.expand(solution).items()
                path.decided[position] = item
                if bound is None and key < WORST:
                    finding = f"branch rules out {path}, but {truth}, which beats its limit"
                elif bound is not None and self._exceeds(bound, key):
                    finding = (
                        f"the bound is wrong: for {path} it is {self._say(bound)}, but {truth}"
                    )
                elif bound is not None and depth == len(solution) and self._exceeds(key, bound):
                    finding = finding or (
                        "the state does not match the cost: the bound at the last position is "
                        f"{self._say(bound)}, but {truth}"
                    )
                if bound in (None, WORST):
                    break
                path.extend(position)
        finally:
            if finding:
                raise VerificationError(finding) from None

    def call(self, situation: object, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function of the problem, and turn what it raises into a finding."""
        if time.perf_counter() > self._deadline:
            raise _OutOfTimeError
        try:
            return function(self._data, *arguments, self._scratch)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = next((f for f in frames[::-1] if is_users(f.filename)), frames[-1])
            cause = f"{type(error).__name__}: {error}"
            if "read-only" in cause:
                cause = "it writes to the data or the solution; use scratch to work in"
            raise VerificationError(
                f"{place.name} fails for {situation}, at {place.filename}, line {place.lineno}"
                f"{f' ({place.line})' if place.line else ''}: {cause}"
            ) from error

    def _key(self, solution: Items) -> int:
        array = read_only(np.array(solution, np.int64))
        cost = self.call(_brief(solution), self._cost, array)
        if not isinstance(cost, int | float | np.number | np.bool_) or math.isnan(cost):
            raise VerificationError(f"cost returns {cost!r} for {_brief(solution)}")
        if len(self.values) < _COMPARED:
            self.values[solution, len(solution)] = np.asarray(cost).item()
            if self._bound and len(solution) > 1:
                fixed = self.random.randrange(1, len(solution))
                bound = self.call(f"{_brief(solution)}, fixed={fixed}", self._bound, array, fixed)
                self.values[solution, fixed] = np.asarray(bound).item()
        return self.scale.key(cost)

    def _dive(self, greed: float) -> Items:
        """Take the best child so often, and any feasible one otherwise. At a dead end, anything."""
        decided: dict[int, int] = {}
        if greed and self._has_bounds:
            path = _Path(self, WORST)
            decided = path.decided
            for _ in range(self.space.size):
                bounds = {step: b for step, b in path.expand().items() if b not in (None, WORST)}
                feasible = self.random.sample(list(bounds), len(bounds))
                if not feasible:
                    break
                if self.random.random() < greed:
                    feasible.sort(key=lambda step: bounds[step] or 0)
                position, decided[position] = feasible[0]
                path.extend(position)
        if spaces.is_distinct(self.space):
            rest = spaces.choices(self.space, 0, list(decided.values()))
            self.random.shuffle(rest)
            return tuple(decided[p] if p in decided else rest.pop() for p in range(self.space.size))
        return tuple(
            decided.get(p, self.random.randrange(n)) for p, n in enumerate(self.space.sizes)
        )

    def _neighbour(self, solution: Items) -> Items:
        trial, (here, there) = list(solution), self.random.choices(range(len(solution)), k=2)
        if spaces.is_distinct(self.space):
            trial[here], trial[there] = trial[there], trial[here]
        else:
            trial[here] = self.random.randrange(self.space.sizes[here])
        return tuple(trial)

    def _exceeds(self, key: int, other: int) -> bool:
        """Whether the first key is the worse by more than rounding."""
        return key > self.scale.last_tie(other)

    def _say(self, key: int) -> str:
        if key in (WORST, UNBOUNDED):
            return "INFEASIBLE" if key == WORST else "infinite"
        return format(self.scale.value(key), ".8g" if self.scale.real else "d")


class _Path:
    """One walk from the root, calling the problem's functions as the engine does."""

    def __init__(self, checker: _Checker, limit: int) -> None:
        self._checker, self._space, self._steps = checker, checker.space, checker.steps
        self._limit = checker.scale.functions()["value_of"](limit)
        self._items = spaces.item_count(self._space)
        self._free = bitset.from_members(range(self._items), self._items)
        self._state = interpreted.junk(*self._steps.state, checker.random.randrange(64))
        self.decided: dict[int, int] = {}
        checker.call(self, self._steps.root, self._state)

    def __str__(self) -> str:
        shown = [self.decided.get(position, "_") for position in range(self._space.size)]
        return _brief(shown) if self.decided else "the root"

    def expand(self, towards: Items | None = None) -> dict[tuple[int, int], int | None]:
        """The bound of each child, or of one, by position and item; None if branch rules it out."""
        call, steps, depth = self._checker.call, self._steps, len(self.decided)
        node = Node(depth, self._limit, read_only(self._free), self._free.copy(), True)
        branching = call(self, steps.branch, self._state, node)
        children = self._children(branching)
        if towards:
            children = {
                child: (p, item) for child, (p, item) in children.items() if towards[p] == item
            }
        kept = [child for child in children if bitset.has(node.children, child)]
        node.children[:] = bitset.from_members(kept, self._items)
        out, spare = np.zeros(self._items, np.int64), interpreted.junk(*steps.spare_type)
        if kept:
            call(f"a child of {self}", steps.bounds, self._state, node, int(branching), out, spare)
        return {
            step: int(out[child]) if child in kept else None for child, step in children.items()
        }

    def _children(self, branching: Any) -> dict[int, tuple[int, int]]:
        space, placed = self._space, list(self.decided.values())
        empty = [position for position in range(space.size) if position not in self.decided]
        if branching in empty:
            children = spaces.choices(space, int(branching), placed)
        elif spaces.is_distinct(space) and branching in [
            ~i for i in spaces.choices(space, 0, placed)
        ]:
            children = empty
        else:
            raise VerificationError(f"for {self}, branch returns {branching}: no empty position")
        return {child: decision(branching, child) for child in children}

    def extend(self, position: int) -> None:
        """Carry out the decision that has been noted for this position."""
        item = self.decided[position]
        if spaces.is_distinct(self._space):
            bitset.remove(self._free, item)
        if len(self.decided) < self._space.size:
            self._checker.call(self, self._steps.extend, self._state, item, position)


def _brief(items: Any) -> str:
    return f"[{', '.join(map(str, items[:_SHOWN]))}{', ...' * (len(items) > _SHOWN)}]"
