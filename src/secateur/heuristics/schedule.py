"""The policies that allot iterations to workers of unequal speed (after Llanes and others, 2016).

The slowest worker sets the budget: the time that it takes for the requested iterations. Under a
time limit it is the other way round, and what it gets done stands for the request. The policy says
what the faster ones do with their slack.

The first, short slices are the warm-up. Their iterations count, and every later slice measures
again, so a worker that slows down is not waited for. Iterations here are those of one walk.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from secateur.model.scale import WORST

EQUAL, DEEP, RESTART, SAVE = POLICIES = "equal", "deep-search", "deep-search-restart", "save-energy"

WINDOW_SECONDS, WINDOW_ITERATIONS = 1.0, 10  # a speed is taken over at least so much of both
WARM_UP = 0.1  # of a time limit: the first slices understate speeds, and a restart is for good
_ROUNDING = 1e-6  # iterations


class Throughput:
    """One worker's iterations and speed. One that joins late is credited with those it missed."""

    def __init__(self, done: int = 0) -> None:
        self.done = self.run_began = done
        self.runs = 1
        self.running_since: float | None = None
        self._seconds = 0.0
        self._window = deque([(0.0, done)])

    def record(self, done: int, seconds: float) -> None:
        """Note that a slice of `seconds` has brought the worker to `done` iterations."""
        self.done, self._seconds, self.running_since = done, self._seconds + seconds, None
        window = self._window
        window.append((self._seconds, done))
        while self._seconds - window[1][0] >= WINDOW_SECONDS and (
            done - window[1][1] >= WINDOW_ITERATIONS
        ):
            window.popleft()

    def restart(self) -> None:
        """Note that a fresh run begins."""
        self.run_began, self.runs = self.done, self.runs + 1

    @property
    def speed(self) -> float:
        """Iterations a second, lately. Before the first, the most that it could be."""
        since, before = self._window[0]
        return max(1, self.done - before) / max(self._seconds - since, 1e-9)

    def seconds_until(self, iterations: int, now: float) -> float:
        """Estimate the time to `iterations`. A slice under way always has a little left."""
        whole = max(0, iterations - self.done) / self.speed
        return max(whole / 10, whole - self._under_way(now))

    def done_after(self, seconds: float, now: float) -> int:
        """Estimate the worker's iterations after `seconds` more."""
        more = self.speed * (seconds + self._under_way(now))
        return int(min(WORST, self.done + more + _ROUNDING))

    @property
    def is_measured(self) -> bool:
        """Whether it has reported a slice."""
        return len(self._window) > 1

    def _under_way(self, now: float) -> float:
        return 0.0 if self.running_since is None else now - self.running_since


class Allotment(NamedTuple):
    """What a worker does in its next slice."""

    until: int
    restarts: bool = False
    """Whether it first forgets all that it has learnt."""


@dataclass(frozen=True)
class Schedule:
    """A policy within the limits of a run."""

    policy: str
    iterations: int = WORST
    seconds: float = math.inf
    lead: float = 0.2
    """Seconds by which a worker may be ahead of one that it must not overtake by the end."""

    def allot(
        self, own: Throughput, everyone: Sequence[Throughput], goal: int, now: float
    ) -> Allotment:
        """Plan the next slice of the worker `own`. All must reach `goal`, perhaps WORST."""
        others = [each for each in everyone if each is not own and each.is_measured]
        left = max(0.0, self.seconds - now)
        if self.policy in (EQUAL, SAVE):
            if (goal < WORST and self.seconds == math.inf) or len(everyone) == 1:
                return Allotment(goal)
            level = (each.done_after(min(left, self.lead), now) for each in others)
            hindmost = min((each.done for each in others), default=own.done)
            return Allotment(min(goal, max(hindmost + 1, min(level, default=0))))
        if not others or not own.is_measured:
            return Allotment(goal)
        until = goal
        if goal < WORST:
            wait = max(each.seconds_until(goal, now) for each in others)
            until = max(goal, own.done_after(wait, now))
        if self.policy == DEEP:
            return Allotment(until)

        if self.iterations < WORST:
            left = min(left, max(each.seconds_until(self.iterations, now) for each in others))
        run = min(self.iterations, *(each.done_after(left, now) for each in (own, *others)))
        run = max(1, run)
        if run < self.iterations and now < WARM_UP * self.seconds < math.inf:
            return Allotment(until)
        if own.done < own.run_began + run:
            return Allotment(min(until, own.run_began + run))
        if own.done_after(left, now) >= own.done + run and until > own.done:
            return Allotment(min(until, own.done + run), restarts=True)
        return Allotment(until)
