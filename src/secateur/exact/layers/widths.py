"""When to dive, and how wide. This only spends time well, and has no bearing on proofs.

A better solution makes all later layers narrower, but once the best is known every dive is wasted.
So dives get a share of what the proof is expected to take, which shrinks with each that is in vain.
Without a bound no solution narrows anything, and they get the least share.
"""

import math
from collections.abc import Sequence

from secateur.model.states import StateProblem

_FIRST_STEPS = 1 << 16  # that each core may try in the first dive
_FIRST_WIDTH = 64  # for each core, at most
_SHARES = 1, 1 / 4, 1 / 8  # after one dive in vain, two, and more
_LOOK_AHEAD = 6  # layers, over which the frontier is expected to grow, and to slow, as it last did
_CHEAP = 16  # times the first width, below which a dive's launches cost as much as its nodes


class Widths:
    """The schedule of one worker's dives, which lasts from one set of roots to the next."""

    def __init__(self, problem: StateProblem, cores: float, last: int | None) -> None:
        """With a `last` width, no layer is wider than that, and so every dive is due."""
        steps, choices, self._prunes = problem.steps, problem.choices, problem.bound is not None
        self._first = math.ceil(cores * min(1 + _FIRST_STEPS // (steps * choices), _FIRST_WIDTH))
        self._steps, self._last = steps, last
        self.next = min(self._first, last or self._first)
        self._in_vain = self._spent = self._cost = 0

    @property
    def have_stalled(self) -> bool:
        """Whether dives seem to have found all that they will."""
        return self._in_vain >= 2

    def is_due(self, sizes: Sequence[int], depth: int, expanded: int) -> bool:
        """Whether to dive, given the sizes of the layers down to a frontier at this depth."""
        if sizes[-1] <= self.next:
            return False
        if self._last or not self._in_vain:
            return True
        growth = sizes[-1] / sizes[-2:][0]
        slowing = min(1, growth * sizes[-3:][0] / sizes[-2:][0])
        layers = range(min(_LOOK_AHEAD, self._steps - depth))
        ahead = sum(growth**far * slowing ** (far * (far + 1) / 2) for far in layers)
        proof = expanded - self._spent + sizes[-1] * ahead
        return bool(self._spent + self._cost <= _SHARES[: self._in_vain][-1] * proof)

    def record(self, width: int, nodes: int, has_improved: bool, has_solution: bool) -> None:
        """Learn from a dive, and choose the next width."""
        growth = 4 if width < _CHEAP * self._first else 2
        self.next = min(growth * width, self._last or growth * width)
        if has_solution and not self._prunes:
            self._in_vain = len(_SHARES)
        elif has_solution:
            self._in_vain = 0 if has_improved else self._in_vain + 1
        self._spent, self._cost = self._spent + nodes, growth * nodes
