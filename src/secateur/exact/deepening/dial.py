"""Tunes a problem's dial, by searching a finished step again one notch to either side.

With one cutoff and no solution below it, the nodes depend on the setting alone, so they compare
exactly. The best setting drifts as the tree grows, so later steps are tried too.
"""

import math

LEAST_NODES = 10_000  # a smaller tree says little of the large ones
SHARE = 1 / 200  # of the nodes ahead, the largest step that is tried again, mostly twice
_BETTER = 0.98  # of the best setting's nodes


class Dial:
    """A hill climb over the settings from `-notches` to `notches`."""

    def __init__(self, notches: int, setting: int = 0) -> None:
        self._notches, self.setting = notches, setting
        self._heading, self._nodes = 1, 0
        self._turns: list[int] = []

    @property
    def trial(self) -> int | None:
        """The setting to try next on the latest step, if any."""
        return self.setting + self._turns[0] if self._turns else None

    @property
    def to_beat(self) -> float:
        """The number of nodes at which a trial has lost."""
        return _BETTER * self._nodes

    def consider(self, nodes: int, ahead: float) -> None:
        """Plan trials of a step that took `nodes`, if the nodes `ahead` are far more."""
        if LEAST_NODES <= nodes <= SHARE * ahead < math.inf:
            self._nodes = nodes
            self._plan(self._heading, -self._heading)

    def record_trial(self, nodes: int) -> float:
        """Note a trial's nodes (if dropped, at least `to_beat`). Return how trees scale by it."""
        if nodes >= self.to_beat:
            del self._turns[0]
            return 1.0
        self._heading = self._turns[0]
        self.setting += self._heading
        self._plan(self._heading)
        factor, self._nodes = nodes / self._nodes, nodes
        return factor

    def _plan(self, *turns: int) -> None:
        self._turns = [turn for turn in turns if abs(self.setting + turn) <= self._notches]
