"""Looking for a wrong `key`, `less` or `more` of an `Incremental`, in plain Python.

Two solutions that differ by a swap may have states of which one dominates the other. What completes
the dominated state must then complete the other, at no higher cost. This works at any size.
"""

import contextlib
import random
import time

import numpy as np

from secateur.checking.plain import Caller, Items, OutOfTimeError, Path, brief
from secateur.common.errors import VerificationError
from secateur.model import spaces
from secateur.model.adapters import cost_of
from secateur.model.dominance import Dominance
from secateur.model.scale import WORST
from secateur.model.task import Task

_VARIANTS = 2000


def look_for_wrong_key(task: Task, seconds: float, seed: int) -> None:
    """Raise `VerificationError` with a pair of states, if one is found within so many seconds."""
    if task.problem.incremental and (dominance := task.steps.dominance):
        pairs = _Pairs(Caller(task, time.perf_counter() + seconds), dominance, random.Random(seed))
        with contextlib.suppress(OutOfTimeError):
            solution = pairs.drawn()
            for _ in range(_VARIANTS):
                solution = pairs.try_a_variant(solution)


class _Pairs:
    def __init__(self, call: Caller, dominance: Dominance, chance: random.Random) -> None:
        self._call, self._task, self._dominance, self._chance = call, call.task, dominance, chance
        self._cost_of = cost_of(call.task.problem)

    def drawn(self, prefix: Items = ()) -> Items:
        """Return a random solution that begins with these items."""
        space, items = self._task.space, list(prefix)
        for position in range(len(prefix), space.size):
            items.append(self._chance.choice(spaces.choices(space, position, items)))
        return tuple(items)

    def try_a_variant(self, solution: Items) -> Items:
        """Compare a solution with one whose start is changed. Return the one to go on from."""
        depth, space = self._chance.randrange(len(solution)), self._task.space
        start = list(solution[:depth])
        for _ in range(self._chance.randint(1, 2) if start else 0):
            here = self._chance.randrange(depth)
            there = self._chance.choice([min(here + 1, depth - 1), self._chance.randrange(depth)])
            if not spaces.is_distinct(space):
                start[here] = self._chance.choice(spaces.choices(space, here, []))
            elif not {here, there} & spaces.pinned(space).keys():
                start[here], start[there] = start[there], start[here]
        variant = (*start, *solution[depth:])
        cost, other = self._cost(solution), self._cost(variant)
        better, worse = (solution, variant) if cost < other else (variant, solution)
        if max(cost, other) > self._task.scale.last_tie(min(cost, other)):
            self._compare(better, worse, depth)
        if other <= cost < WORST or (self._chance.random() < 0.5 and other < WORST):
            return variant
        return solution if cost < WORST else self.drawn()

    def _compare(self, better: Items, worse: Items, depth: int) -> None:
        """The two end alike, so the start of the worse must not dominate that of the better."""
        own, other_node = self._node(better, depth), self._node(worse, depth)
        if (
            own
            and other_node
            and self._dominance.holds(self._words(*other_node), self._words(*own))
        ):
            state, rival = own[0], other_node[0]
            cost, other = (self._task.scale.shown(self._cost(each)) for each in (better, worse))
            raise VerificationError(
                f"key, less or more is wrong: the state {brief(rival.tolist())} after "
                f"{brief(worse[:depth])} is said to dominate the state {brief(state.tolist())} "
                f"after {brief(better[:depth])}, but going on with {brief(better[depth:])}, the "
                f"second costs {cost} and the first {'is infeasible' if other is None else other}"
            )

    def _node(self, solution: Items, depth: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the state and the free items at a depth, unless no search would get there."""
        path = Path(self._call, WORST, 0, int)
        for position, item in enumerate(solution[:depth]):
            if path.expand(towards=solution)[position, item] == WORST:
                return None
            path.extend(position, item)
        return path.node

    def _words(self, state: np.ndarray, free: np.ndarray) -> np.ndarray:
        words = np.zeros(self._dominance.so_far + 1, np.int64)
        self._dominance.as_words(state, free, words)
        return words

    def _cost(self, solution: Items) -> int:
        return self._task.scale.key(self._call(brief(solution), self._cost_of, np.array(solution)))
