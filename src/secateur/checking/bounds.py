"""Checks a problem's bounds and branching against its cost, in plain Python.

A solution is followed down the tree, with the limit just short of it. Every bound on the way must
let it pass, and the last must be its cost. Wrong bounds show on good solutions, which leave them no
slack, so those are what is tried most.
"""

import contextlib
import itertools
import math
import random
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from secateur.checking.plain import Caller, Items, OutOfTimeError, Path, brief, dialled
from secateur.checking.states import PlainStates
from secateur.common.arguments import real_number
from secateur.common.errors import VerificationError
from secateur.model import adapters, spaces
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.states import StateProblem
from secateur.model.task import Task
from secateur.targets.primitives import read_only

QUICK_CHECK_SECONDS, QUICK_CHECK_SOLUTIONS = 0.5, 300  # for the check before a search
EXHAUSTIVE = 720  # a space with no more solutions than this is tried whole
_MIXTURES = 3  # passes over such a space with a random setting of the dial at each node
_MIXED = " (node.dial changes from node to node)"
_MOVING = 0.25  # the chance that a node loses its notes
_COMPARED = 1000  # values that compiled code must agree on


class Findings(NamedTuple):
    """What a check that found no fault has seen."""

    is_whole: bool
    """Whether it has followed every solution."""
    values: dict[tuple[Items, int], float]
    """Some costs and bounds in plain Python, by solution and fixed positions."""


def look_for_contradictions(task: Task, seconds: float, most: float, seed: int) -> Findings:
    """Follow up to `most` solutions, within so many seconds."""
    checker = _Checker(task, time.perf_counter() + seconds, seed)
    is_whole = False
    with np.errstate(over="raise"), contextlib.suppress(OutOfTimeError):
        if checker.states:
            checker.states.try_out(checker.random)
        for count, solution in enumerate(checker.solutions(), 1):
            checker.follow(solution, 0 if checker.is_small else checker.any_setting())
            if count >= most and not (task.prune and checker.is_small):
                break
        else:
            checker.search()
            for setting in checker.turned:
                for solution in checker.solutions():
                    checker.follow(solution, setting)
            is_whole = True
    return Findings(is_whole, checker.values)


def compare_compiled(
    task: Task, findings: Findings, compiled: Callable[[Items, int], float]
) -> None:
    """Raise unless `compiled(solution, fixed)` gives the costs and bounds of plain Python."""
    for (solution, fixed), plain in findings.values.items():
        value = compiled(solution, fixed)
        is_float = isinstance(value, float) or isinstance(plain, float)
        if value != plain and not (is_float and abs(value - plain) <= task.scale.allowance(plain)):
            what = "cost" if fixed == len(solution) else f"bound with {fixed} fixed"
            if not (math.isnan(value) and math.isnan(plain)):
                raise VerificationError(
                    f"the {what} of {brief(solution)} is {value} when compiled, but {plain} in "
                    "plain Python; the usual cause is adding booleans, which NumPy takes for `or`: "
                    "convert them with int()"
                )


def explain(task: Task, solution: Items) -> None:
    """Raise what the check would, had it tried this solution."""
    with np.errstate(over="raise"):
        _Checker(task, math.inf, 0).follow(spaces.canonical(task.space, solution), 0)


def usual_cause(task: Task, solution: Items) -> str:
    """Say which rule may have lost a solution whose bounds are right."""
    if not isinstance(task.problem, StateProblem):
        return "the usual cause is a rule of dominance or symmetry in branch"
    omission = PlainStates(task.problem, Caller(task, math.inf)).left_out(solution)
    return omission or "the usual cause is a field that is missing from the key, less or more"


class _Checker:
    def __init__(self, task: Task, deadline: float, seed: int) -> None:
        problem, prune = task.problem, task.prune
        self.space, self.scale, self.random = task.space, task.scale, random.Random(seed)
        self.call, self._cost = Caller(task, deadline), adapters.cost_of(problem)
        self.states = PlainStates(problem, self.call) if isinstance(problem, StateProblem) else None
        self.is_small = spaces.has_at_most(self.space, EXHAUSTIVE)
        self._overall = problem.overall_bound
        self._floor: int | None = None
        self._has_bounds = task.has_pruning
        self._bound = adapters.bound_of(problem) if prune and problem._prefix_bound else None
        self.values: dict[tuple[Items, int], float] = {}
        """Some costs and bounds, by solution and fixed positions."""
        self._notches = problem.incremental.dial if prune and problem.incremental else 0
        self.turned: list[int | None] = [
            *(side * notch for notch in range(1, self._notches + 1) for side in (1, -1)),
            *[None] * (_MIXTURES if self._notches else 0),
        ]
        """The settings of the dial but 0. None stands for a random one at each node."""

    def any_setting(self) -> int | None:
        """Draw a setting of the dial. Half of the time it is 0, which most searches use."""
        return self.random.choice((0, self.random.choice(self.turned))) if self.turned else 0

    def solutions(self) -> Iterator[Items]:
        """Yield all of a small space, or else random starts and dives, each then improved."""
        space = self.space
        if self.is_small:
            yield from spaces.every_solution(space)
            return
        for greed in itertools.cycle((0.0, 1.0, 0.8)):
            current = self._dive(greed)
            yield current
            key = self._key(current)
            for _ in range(min(5 * space.size, 200)):
                trial = spaces.random_neighbour(space, current, self.random)
                if (trial_key := self._key(trial)) <= min(key, WORST - 1):
                    current, key = trial, trial_key
                    yield current

    def follow(self, solution: Items, setting: int | None) -> None:
        """Raise for the deepest node that misjudges the solution: it has the least left open."""
        if self.states:
            self.states.follow(solution)
        key, finding = self._key(solution), None
        self._reverse(solution, key)
        self._rotate(solution, key)
        self._compare_overall(solution, key)
        if self.states or not self._has_bounds:
            return
        path = self._path(self._past(key), setting)
        fate = "is infeasible" if key == WORST else f"costs {self._say(key)}"
        truth = f"{brief(solution)} {fate}"
        try:
            while len(path.decided) < len(solution):
                ((position, item), bound), *_ = path.expand(solution).items()
                path.record(position, item)
                is_last = len(path.decided) == len(solution)
                if bound is None and key < WORST:
                    finding = f"branch rules out {path}, but {truth}, which beats its limit"
                elif bound is not None and self._exceeds(bound, key):
                    finding = (
                        f"the bound is wrong: for {path} it is {self._say(bound)}, but {truth}"
                    )
                elif bound is not None and is_last and self._falls_short(bound, key):
                    finding = finding or (
                        "the state does not match the cost: the bound at the last position is "
                        f"{self._say(bound)}, but {truth}"
                    )
                if bound in (None, WORST):
                    break
                path.apply(position, item)
                if self.random.random() < _MOVING:
                    path.forget()
        finally:
            if finding:
                raise VerificationError(finding) from None

    def search(self) -> None:
        """Search a small space as a proof does: dominance and symmetry must spare an optimum."""
        task = self.call.task
        if not (self._has_bounds and task.steps.has_rules):
            return
        keys = {solution: self._key(solution) for solution in spaces.every_solution(self.space)}
        limit = self._past(min(keys.values()))
        optima = [solution for solution, key in keys.items() if key < limit]
        for setting in (0, *self.turned):
            leaves = list(self._path(limit, setting, exhaustive=False).leaves(limit))
            dial = _MIXED if setting is None else dialled((setting,))
            if optima and not any(keys[spaces.canonical(self.space, x)] < limit for x, _ in leaves):
                if self.states:
                    omission = self.states.left_out(optima[0])
                    raise VerificationError(f"options rules out every optimal solution: {omission}")
                raise VerificationError(
                    "branch rules out every optimal solution when node.exhaustive is False, "
                    f"such as {brief(optima[0])}{dial}"
                )
            total = sum(weight for _, weight in leaves)
            if task.steps.weight is not None and total != len(optima):
                raise VerificationError(
                    f"the weights add up to {total}, "
                    f"but there are {len(optima)} optimal solutions{dial}"
                )

    def _compare_overall(self, solution: Items, key: int) -> None:
        if (overall := self._overall) is not None and self._floor is None:
            bound = self.call("the instance", lambda data, _: overall(data))
            self._floor = self.scale.functions()["key_of_bound"](
                real_number("overall_bound(data)", np.asarray(bound).item())
            )
        if self._floor is not None and self._exceeds(self._floor, key):
            raise VerificationError(
                f"overall_bound is {self._say(self._floor)}, "
                f"but {brief(solution)} costs {self._say(key)}"
            )

    def _reverse(self, solution: Items, key: int) -> None:
        turn = spaces.turning_point(self.space)
        reverse = solution[:turn] + solution[turn:][::-1]
        if difference := self._difference(solution, key, reverse):
            raise VerificationError(f"the tour is not reversible: {difference}")

    def _rotate(self, solution: Items, key: int) -> None:
        """Check that a round trip costs the same from any start, as only one is searched."""
        if not (getattr(self.space, "starts_anywhere", False) and len(solution) > 1):
            return
        first = self.random.randrange(1, len(solution))
        if difference := self._difference(solution, key, solution[first:] + solution[:first]):
            raise VerificationError(
                f"the cost depends on where the round trip begins: {difference}; give the Tour "
                "open=True if it does not return, or start=0 if it begins at that item"
            )

    def _difference(self, solution: Items, key: int, twin: Items) -> str | None:
        """Describe the difference, if two ways to write one solution do not cost the same."""
        other = key if twin == solution else self._key(twin)
        if not (self._exceeds(key, other) or self._exceeds(other, key)):
            return None
        return (
            f"{brief(solution)} costs {self._say(key)}, but {brief(twin)} costs {self._say(other)}"
        )

    def _past(self, key: int) -> int:
        return min(WORST, self.scale.last_tie(key) + 1)

    def _path(self, limit: int, setting: int | None, exhaustive: bool = True) -> Path:
        def dial() -> int:
            notches = self._notches
            return self.random.randint(-notches, notches) if setting is None else setting

        return Path(self.call, limit, self.random.randrange(64), dial, exhaustive)

    def _key(self, solution: Items) -> int:
        array = read_only(np.array(solution, np.int64))
        cost = self.call(brief(solution), self._cost, array)
        if not isinstance(cost, int | float | np.number | np.bool_) or math.isnan(cost):
            raise VerificationError(f"cost returns {cost!r} for {brief(solution)}")
        if len(self.values) < _COMPARED:
            self.values[solution, len(solution)] = np.asarray(cost).item()
            if self._bound and len(solution) > 1:
                fixed = self.random.randrange(1, len(solution))
                bound = self.call(f"{brief(solution)}, fixed={fixed}", self._bound, array, fixed)
                self.values[solution, fixed] = np.asarray(bound).item()
        return self.scale.key(cost)

    def _dive(self, greed: float) -> Items:
        """Build a solution, taking the best child with chance `greed`, or else any feasible."""
        decided: dict[int, int] = {}
        if greed and self._has_bounds:
            path = self._path(WORST, self.any_setting())
            decided = path.decided
            while len(decided) < self.space.size:
                bounds = {step: b for step, b in path.expand().items() if b not in (None, WORST)}
                feasible = self.random.sample(list(bounds), len(bounds))
                if not feasible:
                    break
                if self.random.random() < greed:
                    feasible.sort(key=lambda step: bounds[step] or 0)
                path.extend(*feasible[0])
        if spaces.is_distinct(self.space):  # what a dead end left open is filled at random
            decided = decided | spaces.pinned(self.space)
            rest = sorted({*range(self.space.size)} - {*decided.values()})
            self.random.shuffle(rest)
            order = (decided[p] if p in decided else rest.pop() for p in range(self.space.size))
            return spaces.canonical(self.space, tuple(order))
        sizes = enumerate(self.space.sizes)
        return tuple(decided.get(p, self.random.randrange(n)) for p, n in sizes)

    def _exceeds(self, key: int, other: int) -> bool:
        """Whether the first key is the worse by more than rounding."""
        return key > self.scale.last_tie(other)

    def _falls_short(self, bound: int, key: int) -> bool:
        """Whether a bound is clearly better than a cost. A float one may be a coarser sum."""
        if not self.scale.real or key == WORST or bound == UNBOUNDED:
            return bound < key
        cost, value = (self.scale.value(each) or 0.0 for each in (key, bound))
        return bound < key and abs(cost - value) > 1000 * self.scale.allowance(cost)

    def _say(self, key: int) -> str:
        if key in (WORST, UNBOUNDED):
            return "INFEASIBLE" if key == WORST else "infinite"
        return format(self.scale.value(key), ".8g" if self.scale.real else "d")
