"""How many iterations each of some unequal workers does (after Llanes and others, 2016).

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
    """What one worker has done, and how fast. One that joins late is credited with the rest."""

    def __init__(self, done: int = 0) -> None:
        self.done = self.run_began = done
        self.runs = 1
        self.running_since: float | None = None
        self._seconds = 0.0
        self._window = deque([(0.0, done)])

    def record(self, done: int, seconds: float) -> None:
        """A slice of this length has brought it to so many iterations."""
        self.done, self._seconds, self.running_since = done, self._seconds + seconds, None
        window = self._window
        window.append((self._seconds, done))
        while self._seconds - window[1][0] >= WINDOW_SECONDS and (
            done - window[1][1] >= WINDOW_ITERATIONS
        ):
            window.popleft()

    def restart(self) -> None:
        """A fresh run begins."""
        self.run_began, self.runs = self.done, self.runs + 1

    @property
    def speed(self) -> float:
        """Iterations a second, lately. Before the first, the most that it could be."""
        since, before = self._window[0]
        return max(1, self.done - before) / max(self._seconds - since, 1e-9)

    def seconds_until(self, iterations: int, now: float) -> float:
        """When it will have done so many. A slice under way is expected to go on a little yet."""
        whole = max(0, iterations - self.done) / self.speed
        return max(whole / 10, whole - self._under_way(now))

    def done_after(self, seconds: float, now: float) -> int:
        """Its iterations, if it goes on for so long."""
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
        self, throughput: Throughput, throughputs: Sequence[Throughput], goal: int, now: float
    ) -> Allotment:
        """For one of `throughputs` that is between slices. All must reach `goal`, which may be WORST."""
        others = [each for each in throughputs if each is not throughput and each.is_measured]
        left = max(0.0, self.seconds - now)
        if self.policy in (EQUAL, SAVE):
            if (goal < WORST and self.seconds == math.inf) or len(throughputs) == 1:
                return Allotment(goal)
            level = (each.done_after(min(left, self.lead), now) for each in others)
            hindmost = min((each.done for each in others), default=throughput.done)
            return Allotment(min(goal, max(hindmost + 1, min(level, default=0))))
        if not others or not throughput.is_measured:
            return Allotment(goal)
        until = goal
        if goal < WORST:
            wait = max(each.seconds_until(goal, now) for each in others)
            until = max(goal, throughput.done_after(wait, now))
        if self.policy == DEEP:
            return Allotment(until)

        if self.iterations < WORST:
            left = min(left, max(each.seconds_until(self.iterations, now) for each in others))
        run = min(self.iterations, *(each.done_after(left, now) for each in (throughput, *others)))
        run = max(1, run)
        if run < self.iterations and now < WARM_UP * self.seconds < math.inf:
            return Allotment(until)
        if throughput.done < throughput.run_began + run:
            return Allotment(min(until, throughput.run_began + run))
        if throughput.done_after(left, now) >= throughput.done + run and until > throughput.done:
            return Allotment(min(until, throughput.done + run), restarts=True)
        return Allotment(until)
