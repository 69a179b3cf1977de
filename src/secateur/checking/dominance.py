"""Looks for a solution that a problem of states would lose to its key, its options or its bound.

A beam search finds a solution, and its end is made as good as it can be, so that it leaves a wrong
rule no slack. Small changes to it then lead to states with equal keys, at any size of problem. A
rule is blamed only once a search that drops no state has found nothing to make up for the loss.
"""

import contextlib
import itertools
import math
import random
import time
from collections.abc import Iterator

import numpy as np

from secateur.checking.bounds import EXHAUSTIVE
from secateur.checking.completions import Completer, Rank, StepError, Trail
from secateur.checking.plain import Caller, Items, OutOfTimeError, brief
from secateur.checking.states import PlainStates, State
from secateur.common.errors import VerificationError
from secateur.model import spaces
from secateur.model.scale import WORST
from secateur.model.states import StateProblem
from secateur.model.task import Task

_ROUNDS = 3000  # at most, and no more than the space has solutions
_VARIANTS = 40  # in each round
_SUSPECTS = 4  # in each round, since each takes a search
_WIDTH, _PROOF_WIDTH = 16, 400  # of a search for a good solution, and of one that must miss none
_MEMORY = 3
"""Steps that a rule in `options` may look back, as when it forbids an order that a swap improves.
Such a rule drops the best way on from a state, but keeps as good a way from an earlier one."""


def look_for_wrong_dominance(task: Task, seconds: float, seed: int) -> None:
    """Raise `VerificationError` for a fault in a problem of states, if one is found in time.

    It takes up to so many seconds to find a first solution, and as many to test, after compiling.
    """
    if isinstance(task.problem, StateProblem) and task.prune:
        with np.errstate(over="raise"), contextlib.suppress(OutOfTimeError):
            _Check(task.problem, task, seed).run(seconds)


class _Check:
    def __init__(self, problem: StateProblem, task: Task, seed: int) -> None:
        self._problem, self._task, self._scale = problem, task, task.scale
        self._random, self._numbers = random.Random(seed), np.random.default_rng(seed)
        self._plain = PlainStates(problem, Caller(task, math.inf))
        self._plain.try_out(self._random)
        is_small = spaces.has_at_most(task.space, EXHAUSTIVE)
        self._rounds = spaces.solution_count(task.space) if is_small else _ROUNDS
        self._completer = Completer(problem, task, may_compile=not is_small)
        self._suspects = 0

    def run(self, seconds: float) -> None:
        self._completer.deadline = time.perf_counter() + seconds
        try:
            if solution := self._first_solution():
                self._plain.key_of(solution.path)  # compiled code lets a field overflow in silence
                self._completer.deadline = time.perf_counter() + seconds
                for _ in range(self._rounds):
                    solution = self._round(solution)
        except StepError as error:
            self._plain.repeat(error.path)
            raise VerificationError(f"on the way to {brief(error.path)}, {error}") from None

    def _first_solution(self) -> Trail | None:
        """Widen the search until it finds a solution, or shows that there is none."""
        for width, rank in itertools.product((1, 8, 64, _PROOF_WIDTH), self._ranks()):
            best, is_whole = self._completer.complete((), width, rank)
            if best or is_whole:
                return best
        return None

    def _ranks(self) -> Iterator[Rank]:
        """Yield ways to guide a search. Where solutions are rare, saving a resource finds one."""
        problem, layout = self._problem, self._problem._layout
        yield _by_bound
        for sign in (1, -1):  # a field may be in the wrong group
            for name in (*problem.less, *problem.more, *problem.other, *problem.key):
                if not layout.places[name][0].shape:
                    yield _by_field(layout.named, name, float(sign))
        yield self._at_random

    def _at_random(self, rows: np.ndarray) -> np.ndarray:
        return self._numbers.random(len(rows))

    def _round(self, solution: Trail) -> Trail:
        """Test the end of a solution, mostly a short one, and return another solution."""
        length, self._suspects = len(solution.path), 0
        depth = max(0, length - round(2 * max(1, length) ** self._random.random() ** 2) - 1)
        depth = max(0, depth - self._random.randrange(5))
        found = self._completer.complete(solution.path[:depth], _WIDTH, _by_bound)
        good = min(found.best or solution, solution, key=lambda trail: trail.key)
        self._test_bounds(good)
        if self._problem.options:
            self._test_options(good, depth)
        solution = self._random.choice([good, solution])  # a poor one may have less time to spare
        return self._wander(solution, depth) if solution.path else solution

    def _wander(self, solution: Trail, depth: int) -> Trail:
        """Compare a solution with variants, mostly beyond a depth, and move to feasible ones."""
        trace, complete = self._completer.trace, self._completer.complete
        for number in range(_VARIANTS):
            if number:
                rival = trace(self._changed(solution.path, depth if number % 4 else 0))
            else:
                rival = complete(solution.path[:depth], 4, self._at_random).best or solution
            self._compare(solution, rival, depth)
            if rival.key < WORST:
                self._test_bounds(rival)
                self._compare(rival, solution, depth)
                solution = rival
        return solution

    def _changed(self, path: Items, depth: int) -> Items:
        """Swap two choices, which are mostly near each other, move one, or draw them again."""
        trial, chance = list(path), self._random
        here = chance.randrange(min(depth, len(trial) - 1), len(trial))
        there = min(
            len(trial) - 1, here + chance.choice([1, 1, 2, 3, chance.randrange(len(trial))])
        )
        if chance.random() < 0.5:
            trial[here], trial[there] = trial[there], trial[here]
        else:
            trial.insert(there, trial.pop(here))
        for position in chance.choice([(), (), (), (here,), (here, there)]):
            trial[position] = chance.randrange(self._problem.choices)
        return tuple(trial)

    def _test_bounds(self, solution: Trail) -> None:
        if (solution.rows["bound"][1:] > self._scale.last_tie(solution.key)).any():
            self._plain.follow(solution.path)

    def _test_options(self, solution: Trail, depth: int) -> None:
        """Look for a way on that beats all which `options` leave."""
        complete, start = self._completer.complete, solution.path[:depth]
        limit = self._scale.last_tie(solution.key)
        kept, is_whole = complete(start, _PROOF_WIDTH, None, limit, options=True)
        if not is_whole:
            return
        fork = depth and depth + _MEMORY
        better: Trail | None = solution
        if kept:
            better = complete(kept.path[:fork], 4 * _WIDTH, _by_bound, self._beating(kept.key)).best
        if not (better and better.rows["is_offered"][depth + 1 : fork + 1].all()):
            return
        if depth and self._swaps_lead_back(better, depth):
            return
        self._test_bounds(better)
        if omission := self._plain.left_out(better.path, depth):
            rest = f"costs {self._scale.shown(kept.key)}" if kept else "does worse, if there is one"
            raise VerificationError(
                f"options is wrong: {omission}. That loses a solution which ends with "
                f"{brief(better.path[depth:])} and {self._outcome(better.key)}; the best way that "
                f"options leaves for those steps {rest}"
            )

    def _swaps_lead_back(self, solution: Trail, depth: int) -> bool:
        """Return whether swaps that cost nothing move a step which is not offered past a depth.

        The rule then forbids orders that a swap improves, and keeps a way that parts earlier.
        """
        for _ in range((len(solution.path) - depth) ** 2):
            refused = np.flatnonzero(solution.rows["is_offered"][depth + 1 :] == 0)
            if not len(refused):
                return False
            path, at = solution.path, depth + int(refused[0])
            swapped = self._completer.trace(
                (*path[: at - 1], path[at], path[at - 1], *path[at + 1 :])
            )
            if swapped.key == WORST or swapped.key > self._scale.last_tie(solution.key):
                return False
            if at == depth:
                break
            solution = swapped
        return True

    def _compare(self, solution: Trail, rival: Trail, start: int) -> None:
        """Test the rival's first and last states from `start` on that dominate the solution's."""
        if self._task.steps.dominance is None:
            return
        key_words, so_far, no_worse, _ = self._task.steps.dominance
        count = min(len(solution.path), len(rival.rows))
        mine, theirs = solution.rows["words"][:count], rival.rows["words"][:count]
        is_alike = (mine[:, :key_words] == theirs[:, :key_words]).all(axis=1)
        differs = np.delete(mine != theirs, so_far, axis=1).any(axis=1)
        is_cheaper = theirs[:, so_far] <= mine[:, so_far]
        depths = (start + np.flatnonzero((is_alike & differs & is_cheaper)[start:])).tolist()
        for depth in sorted({*depths[:1], *depths[-1:]}):
            if self._suspects < _SUSPECTS and no_worse(theirs[depth].copy(), mine[depth].copy()):
                self._test_pair(solution, rival.path[:depth])

    def _test_pair(self, solution: Trail, better: Items) -> None:
        """Check that a state can end as well as a solution does whose state it dominates."""
        depth, limit = len(better), self._scale.last_tie(solution.key)
        joined = self._completer.trace(better + solution.path[depth:])
        is_kept = solution.rows["is_offered"][depth + 1 :].all()
        if joined.key > limit:
            if self._is_lost(better, limit, options=False):
                self._blame_the_key(solution.path, better)
        elif is_kept and not joined.rows["is_offered"][depth + 1 :].all():
            fork = next(at for at in range(depth) if better[at] != solution.path[at])
            earlier = better[: max(0, fork - _MEMORY)]
            is_lost = self._is_lost(better, limit, options=True)
            if is_lost and self._is_lost(earlier, self._beating(solution.key), options=False):
                self._blame_the_path(solution.path, joined.path, depth)

    def _is_lost(self, path: Items, limit: int, options: bool) -> bool:
        """Return whether it is proved that nothing below a path is within the limit."""
        self._suspects += 1
        best, is_whole = self._completer.complete(path, _PROOF_WIDTH, None, limit, options)
        return is_whole and best is None

    def _blame_the_key(self, solution: Items, better: Items) -> None:
        rest = solution[len(better) :]
        self._plain.follow(solution)
        first, second = (self._outcome(self._plain.key_of(x)) for x in (better + rest, solution))
        raise VerificationError(
            f"key, less or more is wrong: {self._pair(better, solution)}, but going on with "
            f"{brief(rest)}, the second {second} and the first {first}, and has no way on that is "
            "as good"
        )

    def _blame_the_path(self, solution: Items, joined: Items, depth: int) -> None:
        raise VerificationError(
            "options and the key each drop what the other keeps: "
            f"{self._pair(joined[:depth], solution)}, which options lets go on with "
            f"{brief(solution[depth:])}. But {self._plain.left_out(joined, depth)}, and leaves no "
            "way on that is as good; if options reads an `other` field, move that field to the key"
        )

    def _pair(self, better: Items, solution: Items) -> str:
        one, other = self._state(better), self._state(solution[: len(better)])
        return f"{one} is said to dominate {other}"

    def _state(self, path: Items) -> State:
        *_, last = self._plain.along(path)
        return last

    def _outcome(self, key: int) -> str:
        return "is infeasible" if key == WORST else f"costs {self._scale.shown(key)}"

    def _beating(self, key: int) -> int:
        """Return the limit for solutions that are better than a key by more than rounding."""
        return int(self._scale.functions()["first_tie"](key)) - 1


def _by_bound(rows: np.ndarray) -> np.ndarray:
    return rows["bound"]


def _by_field(named: np.dtype[np.void], name: str, sign: float) -> Rank:
    return lambda rows: sign * np.ascontiguousarray(rows["words"]).view(named)[name][:, 0]
