"""Looking for a tour whose cost is not the sum of its distances."""

import contextlib
import itertools
import math
import random
from typing import Any

import numpy as np

from secateur.checking.plain import Caller, OutOfTimeError, brief
from secateur.errors import VerificationError
from secateur.exact.task import Task
from secateur.heuristics.course import Course
from secateur.model import levels, spaces
from secateur.model.scale import INFEASIBLE, WORST, plain

_TOURS = 20


def look_for_wrong_distances(course: Course, deadline: float, seed: int) -> None:
    """An infeasible tour proves nothing, nor does one with an arc that all tours must have."""
    problem, space, chance = course.problem, course.problem.space, random.Random(seed)
    call, distance = Caller(Task(problem, course.scale, prune=False), deadline), problem.distance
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
            cost = plain(call(shown, levels.cost_of(problem), np.array(tour)))
            values = call(shown, along, tour)
            if course.scale.key(cost) == WORST or -sign * math.inf in values:
                continue
            total = sum(values)
            if math.isinf(total) or not abs(total - cost) <= course.scale.allowance(
                sum(map(abs, values))
            ):
                raise VerificationError(
                    f"the distances along {shown} add up to {total}, but its cost is {cost}"
                )
