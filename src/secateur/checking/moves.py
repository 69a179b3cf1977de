"""Checks a problem's deltas, summaries and moves against its cost, along random walks."""

import contextlib
import itertools
import math
import random
import time
from typing import Any

import numpy as np

from secateur.checking.plain import Caller, OutOfTimeError, brief
from secateur.common.errors import InputError, VerificationError
from secateur.heuristics.kernels.numbering import Numbered, numbered
from secateur.heuristics.task import HeuristicTask
from secateur.model import adapters, spaces
from secateur.model.moves import Neighbourhood
from secateur.model.problem import neighbourhoods_of
from secateur.model.scale import INFEASIBLE, WORST, plain
from secateur.model.task import Task
from secateur.targets import interpreted
from secateur.targets.primitives import read_only

_LEG = 25  # moves, before a walk starts anew
QUICK_CHECK_MOVES = 200  # in the check before a search
_TOURS = 20


def look_for_wrong_moves(task: HeuristicTask, seconds: float, most: int, seed: int) -> None:
    """Try up to `most` moves of the neighbourhoods that have code of the problem's.

    Ants evaluate their moves by the problem's `distance`, so that is tried too.
    """
    problem, deadline = task.problem, time.perf_counter() + seconds
    if problem.distance is not None:
        look_for_wrong_distances(task, deadline - seconds / 2, seed)
    known = dict.fromkeys([*neighbourhoods_of(problem), *(each for each, _ in task.searched)])
    entries = [(each, numbered(each, problem.space)) for each in known]
    entries = [(n, moves) for n, moves in entries if moves.size and (n.delta or n.update or n.move)]
    if entries:
        walk = _Walk(task, deadline, seed)
        with np.errstate(over="raise"), contextlib.suppress(OutOfTimeError):
            for count in range(most):
                if count % _LEG == 0:
                    walk.start()
                walk.step(*walk.random.choice(entries))


def _are_positions(move: Any, size: int) -> bool:
    is_tuple = isinstance(move, tuple) and len(move) > 0
    return is_tuple and all(isinstance(k, int | np.integer) and 0 <= k < size for k in move)


class _Walk:
    def __init__(self, task: HeuristicTask, deadline: float, seed: int) -> None:
        self._problem, self._scale, self.random = task.problem, task.scale, random.Random(seed)
        self._call = Caller(Task(task.problem, task.scale, prune=False), deadline)
        self._cost_of, summary = adapters.cost_of(task.problem), task.problem.summary
        self._state = interpreted.junk(*(summary.state if summary else (1, np.int64)))
        self._parts = range((summary.parts or 1) if summary else 0)

    def start(self) -> None:
        """Start from a random solution, or from all zeros if that is an infeasible vector."""
        self._solution = np.array(spaces.random_solution(self._problem.space, self.random))
        self._cost = self._evaluate(self._solution)
        if self._scale.key(self._cost) == WORST and not spaces.is_distinct(self._problem.space):
            self._solution[:] = 0
            self._cost = self._evaluate(self._solution)
        self._fill()

    def step(self, neighbourhood: Neighbourhood, moves: Numbered) -> None:
        """Compare one move's delta with the costs. Take it, unless that leaves the feasible."""
        number, solution = self.random.randrange(moves.size), self._solution
        move = self._call(f"number {number}", lambda data, _: moves.move(data, number))
        situation = f"the {neighbourhood.name} {move} of {brief(solution.tolist())}"
        if neighbourhood.move and not _are_positions(move, len(solution)):
            raise VerificationError(
                f"move must return a tuple of positions from 0 to {len(solution) - 1}, not {move!r}"
            )
        if not moves.exists(solution, move):
            return
        moved = solution.copy()
        self._call(situation, lambda data, _: moves.apply(data, moved, move))
        try:
            spaces.checked_solution(self._problem.space, moved.tolist(), "the result")
        except InputError as error:
            raise VerificationError(f"{situation} gives {brief(moved.tolist())}: {error}") from None

        cost, was_feasible = self._evaluate(moved), self._scale.key(self._cost) < WORST
        if neighbourhood.delta is not None and was_feasible:
            self._compare(neighbourhood, move, cost, situation)
        if self._scale.key(cost) < WORST or not was_feasible:
            self._solution, self._cost = moved, cost
            if neighbourhood.update is None:
                self._fill()
                return
            update = adapters.summarising(self._problem, neighbourhood.update)
            self._is_filled = False
            for part in self._parts_in_any_order():
                self._call(situation, update, read_only(moved), move, self._state, part)

    def _compare(self, neighbourhood: Neighbourhood, move: Any, cost: Any, situation: str) -> None:
        assert neighbourhood.delta is not None
        delta = adapters.delta_of(self._problem, neighbourhood.delta)
        change = plain(self._call(situation, delta, self._solution, move, self._state))
        if self._agrees(change, cost):
            return
        culprit = "delta"
        if not self._is_filled:
            self._fill()
            again = plain(self._call(situation, delta, self._solution, move, self._state))
            culprit = "update" if self._agrees(again, cost) else "delta"
        goes = "to INFEASIBLE" if self._scale.key(cost) == WORST else f"to {cost}"
        raise VerificationError(
            f"the {culprit} is wrong: delta gives {change} for {situation}, "
            f"but the cost goes from {self._cost} {goes}"
        )

    def _agrees(self, change: Any, cost: Any) -> bool:
        if not isinstance(change, int | float):
            return False
        if isinstance(change, float) and not self._scale.real:
            raise VerificationError(f"delta returns the float {change}, but the cost is an integer")
        is_barred = change == WORST or math.isinf(change)
        if is_barred or self._scale.key(cost) == WORST:
            return is_barred and self._scale.key(cost) == WORST
        largest = max(abs(cost), abs(self._cost))
        slack = 1000 * self._scale.allowance(largest) if self._scale.real else 0
        return bool(abs(self._cost + change - cost) <= slack)

    def _fill(self) -> None:
        self._is_filled, summary = True, self._problem.summary
        for part in self._parts_in_any_order():
            assert summary is not None
            fill, solution = adapters.summarising(self._problem, summary.fill), self._solution
            self._call(brief(solution.tolist()), fill, read_only(solution), self._state, part)

    def _parts_in_any_order(self) -> list[int]:
        return self.random.sample(self._parts, len(self._parts))

    def _evaluate(self, solution: np.ndarray) -> Any:
        return plain(self._call(brief(solution.tolist()), self._cost_of, solution))


def look_for_wrong_distances(task: HeuristicTask, deadline: float, seed: int) -> None:
    """Check that the distances along random tours add up to their costs.

    An infeasible tour proves nothing, nor does one with an arc that all tours must have.
    """
    problem, space, chance = task.problem, task.problem.space, random.Random(seed)
    call, distance = Caller(Task(problem, task.scale, prune=False), deadline), problem.distance
    assert isinstance(space, spaces.Tour)
    assert distance is not None
    sign = -1 if problem.maximize else 1

    def along(data: Any, tour: tuple[int, ...], scratch: Any) -> list[Any]:
        arcs = itertools.pairwise(tour if space.open else tour + tour[:1])
        values = (plain(distance(data, one, other)) for one, other in arcs)
        return [sign * math.inf if value == INFEASIBLE else value for value in values]

    with contextlib.suppress(OutOfTimeError):
        for _ in range(_TOURS if space.size > 1 else 0):
            tour = spaces.random_solution(space, chance)
            shown = brief(list(tour))
            cost = plain(call(shown, adapters.cost_of(problem), np.array(tour)))
            values = call(shown, along, tour)
            if task.scale.key(cost) == WORST or -sign * math.inf in values:
                continue
            total, magnitude = sum(values), sum(map(abs, values))
            if math.isinf(total) or not abs(total - cost) <= task.scale.allowance(magnitude):
                raise VerificationError(
                    f"the distances along {shown} add up to {total}, but its cost is {cost}"
                )
