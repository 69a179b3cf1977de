"""Solutions from a device whose costs may differ from the host's."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.exact.probe import Probe
from secateur.heuristics.course import Course
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.runtime.runner import Runner
from secateur.targets.device import Notify


class Recosted:
    """A `Runner` whose solutions are costed again on the CPU as they leave it.

    On a GPU, the last bit of a logarithm can tip a rounding or a comparison. That may mislead its
    walks, but must not reach a result, a checkpoint or another device.
    """

    def __init__(self, runner: Runner, course: Course, notify: Notify) -> None:
        self._runner, self._scale = runner, course.scale
        self._probe = Probe(dataclasses.replace(course.problem, bound=None), notify)
        self._probe.compile()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runner, name)

    def best(self) -> Solution | None:
        """See `Runner`."""
        found = self._runner.best()
        if found is None or (cost := self._key(found.order)) == WORST:
            return None
        return Solution(cost, found.order)

    def send(self, policy: int) -> np.ndarray:
        """See `Runner`."""
        posts = self._runner.send(policy)
        for number in np.flatnonzero(posts["cost"] < WORST):
            posts["cost"][number] = self._key(posts["solution"][number])
        return posts

    def _key(self, order: Sequence[int]) -> int:
        return self._scale.key(self._probe.value(order, len(order)))
