"""A runner, the one thread that may use it, and the account of what it has done."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.runtime.background import DaemonPool, leave_behind
from secateur.runtime.processes import ProcessRunner
from secateur.runtime.recruiting import Recruit, Seed
from secateur.runtime.runner import Runner
from secateur.runtime.schedule import Allotment, Gait

WARM_UP = 7  # slices, each twice as long as the last, before the first of full length


class Stint(NamedTuple):
    """What came of a slice."""

    best: Solution | None
    """Only if it was below the limit."""
    seconds: float


class Host:
    """Its counts go on through restarts, which clear the runner's marks."""

    def __init__(self, recruit: Recruit, seed: Seed) -> None:
        self._thread, self._seed = DaemonPool(1, "secateur-host"), seed
        self.ready = self._thread.submit(recruit)
        self.slice: Future[Stint] | None = None
        self.gait = Gait()
        self.least = WORST
        """The cost of its best solution."""
        self.iterations = self.longest = 0
        """Of all its walks; and of the one with the most, with what it was credited with."""
        self.busy_seconds = self.present_seconds = 0.0
        self._slices = self._before_run = 0

    @property
    def squad(self) -> Runner:
        """Once it is ready."""
        return self.ready.result()

    def credit(self, iterations: int) -> None:
        """Count from here, as this much was done before it came."""
        self.gait, self.longest = Gait(iterations), iterations

    def do(self, job: Callable[[Runner], Any]) -> Future[Any]:
        """Queue a job."""

        def timed() -> Any:
            squad, began = self.squad, time.perf_counter()
            try:
                return job(squad)
            finally:
                self.busy_seconds += time.perf_counter() - began

        return self._thread.submit(timed)

    def start(
        self, allotment: Allotment, longest: float, left: float, target: int, limit: int, now: float
    ) -> None:
        """Begin a slice, unless the allotment is used up."""
        gait = self.gait
        if allotment.until <= gait.done:
            return
        if allotment.restarts:
            gait.restart()
            self._before_run = self.iterations
        seconds = max(0.0, min(longest / 2 ** max(0, WARM_UP - self._slices), left))
        until, seed = allotment.until - gait.run_began, (*self._seed, gait.runs)

        def run(squad: Runner) -> Stint:
            began = time.perf_counter()
            if allotment.restarts:
                squad.restart(seed)
            squad.advance(seconds, until, target)
            best = squad.best() if squad.marks["cost"].min() < limit else None
            return Stint(best, time.perf_counter() - began)

        self._slices, gait.running_since = self._slices + 1, now
        self.slice = self.do(run)

    def collect(self) -> Solution | None:
        """Wait for the slice, and return what it found. What it raised is raised here."""
        running, self.slice = self.slice, None
        assert running is not None
        best, seconds = running.result()
        marks, began = self.squad.marks, self.gait.run_began
        self.gait.record(began + int(marks["iterations"].min()), seconds)
        self.least = min(self.least, int(marks["cost"].min()))
        self.iterations = self._before_run + int(marks["iterations"].sum())
        self.longest = max(self.longest, began + int(marks["iterations"].max()))
        return best

    def close(self, is_stuck: bool = False) -> None:
        """Wait for that only if the runner is neither stuck nor still being compiled."""
        is_ready = self.ready.done()
        if is_stuck and isinstance(self.squad, ProcessRunner):
            self.squad.kill()
        self.do(lambda squad: squad.close())
        self._thread.shutdown(wait=is_ready and not is_stuck)
        if not is_ready:
            leave_behind(self._thread.threads)
