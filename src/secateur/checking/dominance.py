"""Looking for a state that is said to dominate another, and does not, in plain Python.

Small changes to a feasible solution lead to pairs of states with equal keys, at any size of
problem. What completes the dominated state must then complete the other, at no higher cost.
"""

import contextlib
import random
import time
from collections.abc import Iterator

import numpy as np

from secateur.checking.plain import Caller, Items, OutOfTimeError, brief
from secateur.common.errors import VerificationError
from secateur.model import bitset
from secateur.model.fields import Set
from secateur.model.scale import WORST
from secateur.model.states import StateProblem
from secateur.model.task import Task
from secateur.targets.primitives import as_record

_VARIANTS = 40  # of each solution
_SOLUTIONS = 50
_TRIES = 3000  # steps in one search for a completion


def look_for_wrong_dominance(task: Task, seconds: float, seed: int) -> None:
    """Raise `VerificationError` with a pair of states, if one is found within so many seconds."""
    if isinstance(task.problem, StateProblem) and task.steps.dominance:
        pairs = _Pairs(task, task.problem, time.perf_counter() + seconds, seed)
        with np.errstate(over="raise"), contextlib.suppress(OutOfTimeError):
            for _ in range(_SOLUTIONS):
                pairs.try_a_solution()


class _Pairs:
    def __init__(self, task: Task, problem: StateProblem, deadline: float, seed: int) -> None:
        self._task, self._problem, self._layout = task, problem, problem._layout
        self._call, self._random = Caller(task, deadline), random.Random(seed)
        self._root = np.zeros(self._layout.words, np.int64)
        self._tries = 0

    def try_a_solution(self) -> None:
        self._call("the first state", self._task.steps.root, self._root)
        solution = self._completion(self._root, (), WORST - 1)
        if solution is None:
            return
        states = self._states(solution)
        for _ in range(_VARIANTS):
            variant = self._variant(solution)
            others = self._states(variant)
            self._compare(solution, states, variant, others)
            if len(others) == len(states) and self._total(others[-1]) < WORST:
                self._compare(variant, others, solution, states)
                solution, states = variant, others

    def _compare(
        self, solution: Items, states: list[np.ndarray], rival: Items, rivals: list[np.ndarray]
    ) -> None:
        """Test the first and the last of the rival's states that dominate the solution's."""
        depths = [
            depth
            for depth, (state, other) in enumerate(zip(states[:-1], rivals, strict=False))
            if rival[:depth] != solution[:depth] and self._dominates(other, state)
        ]
        scale, cost = self._task.scale, self._total(states[-1])
        limit = scale.last_tie(cost)
        for depth in sorted({*depths[:1], *depths[-1:]}):
            joined = self._states(rival[:depth] + solution[depth:])
            key = self._total(joined[-1]) if len(joined) == len(states) else WORST
            if key > limit and self._completion(rivals[depth], rival[:depth], limit) is None:
                outcome = "is infeasible" if key == WORST else f"costs {scale.shown(key)}"
                raise VerificationError(
                    f"key, less or more is wrong: the state after {brief(rival[:depth])} "
                    f"({self._shown(rivals[depth])}) is said to dominate that after "
                    f"{brief(solution[:depth])} ({self._shown(states[depth])}), but going on with "
                    f"{brief(solution[depth:])}, the second costs {scale.shown(cost)} and the "
                    f"first {outcome}"
                )

    def _dominates(self, one: np.ndarray, other: np.ndarray) -> bool:
        assert self._task.steps.dominance
        key_words, so_far, no_worse = self._task.steps.dominance
        is_alike = bool((one[:key_words] == other[:key_words]).all())
        return is_alike and one[so_far] <= other[so_far] and no_worse(one, other)

    def _variant(self, solution: Items) -> Items:
        """Swap two choices, which are mostly near each other, or draw them again."""
        trial, chance = list(solution), self._random
        here = chance.randrange(len(trial))
        there = min(len(trial) - 1, here + chance.choice([1, 1, 2, chance.randrange(len(trial))]))
        trial[here], trial[there] = trial[there], trial[here]
        for position in chance.choice([(), (), (), (here,), (here, there)]):
            trial[position] = chance.randrange(self._problem.choices)
        return tuple(trial)

    def _states(self, choices: Items) -> list[np.ndarray]:
        """Return the first state and those after each choice, for as long as they are feasible."""
        states = [self._root]
        for depth in range(len(choices)):
            if (state := self._after(states[-1], choices[: depth + 1])) is None:
                break
            states.append(state)
        return states

    def _after(self, state: np.ndarray, path: Items) -> np.ndarray | None:
        child = state.copy()
        self._call(brief(path), self._task.steps.extend, child, path[-1], len(path) - 1)
        return None if child[self._layout.so_far] == WORST else child

    def _total(self, last: np.ndarray) -> int:
        is_whole = self._problem.is_goal is None or last[self._layout.is_done]
        return int(last[self._layout.so_far]) if is_whole else WORST

    def _completion(self, state: np.ndarray, path: Items, limit: int) -> Items | None:
        """Search at random, for a while, for a way on whose cost is at most the limit."""
        self._tries, stack = 0, [iter([(state, path)])]
        while stack and self._tries < _TRIES:
            if (node := next(stack[-1], None)) is None:
                stack.pop()
            elif len(node[1]) < self._problem.steps:
                stack.append(self._children(*node))
            elif self._total(node[0]) <= limit:
                return node[1]
        return None

    def _children(self, state: np.ndarray, path: Items) -> Iterator[tuple[np.ndarray, Items]]:
        count = 1 if state[self._layout.is_done] else self._problem.choices
        for choice in self._random.sample(range(count), count):
            self._tries += 1
            if (child := self._after(state, (*path, choice))) is not None:
                yield child, (*path, choice)

    def _shown(self, state: np.ndarray) -> str:
        problem, named, parts = self._problem, as_record(state, self._layout.named), []
        for name, kind in {**problem.key, **problem.less, **problem.more, **problem.other}.items():
            value = getattr(named, name)
            members = brief(list(bitset.members(value))) if isinstance(kind, Set) else None
            parts.append(f"{name}={members or np.asarray(value).tolist()}")
        return (
            f"{', '.join(parts)}; {self._task.scale.shown(int(state[self._layout.so_far]))} so far"
        )
