"""A runner, the one thread that may use it, and the record of what it has done."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from secateur.heuristics.runners.factories import RunnerFactory, Seed
from secateur.heuristics.runners.processes import ProcessRunner
from secateur.heuristics.runners.runner import Runner
from secateur.heuristics.schedule import Allotment, Throughput
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.runtime.background import DaemonPool, leave_behind

WARM_UP = 7  # slices, each twice as long as the last, before the first of full length


class SliceResult(NamedTuple):
    """The outcome of a slice."""

    best: Solution | None
    """The runner's best solution, only if it is below the limit."""
    seconds: float


class RunnerThread:
    """Runs a runner's jobs in order. Its counts outlast restarts, which clear the runner's."""

    def __init__(self, factory: RunnerFactory, seed: Seed) -> None:
        self._thread, self._seed = DaemonPool(1, "secateur-host"), seed
        self.ready = self._thread.submit(factory)
        self.slice: Future[SliceResult] | None = None
        self.throughput = Throughput()
        self.least = WORST
        """The cost of its best solution."""
        self.iterations = self.longest = 0
        """The iterations of all its walks, and of the one with the most, including its credit."""
        self.busy_seconds = self.present_seconds = 0.0
        self._slices = self._before_run = 0

    @property
    def runner(self) -> Runner:
        """The runner. This waits until it is ready."""
        return self.ready.result()

    def credit(self, iterations: int) -> None:
        """Start counting at the iterations that the search had done before this runner joined."""
        self.throughput, self.longest = Throughput(iterations), iterations

    def do(self, job: Callable[[Runner], Any]) -> Future[Any]:
        """Queue a job for the runner, and count its time as busy."""

        def timed() -> Any:
            runner, began = self.runner, time.perf_counter()
            try:
                return job(runner)
            finally:
                self.busy_seconds += time.perf_counter() - began

        return self._thread.submit(timed)

    def start(
        self, allotment: Allotment, longest: float, left: float, target: int, limit: int, now: float
    ) -> None:
        """Begin a slice, unless the allotment is used up."""
        throughput = self.throughput
        if allotment.until <= throughput.done:
            return
        if allotment.restarts:
            throughput.restart()
            self._before_run = self.iterations
        seconds = max(0.0, min(longest / 2 ** max(0, WARM_UP - self._slices), left))
        until, seed = allotment.until - throughput.run_began, (*self._seed, throughput.runs)

        def run(runner: Runner) -> SliceResult:
            began = time.perf_counter()
            if allotment.restarts:
                runner.restart(seed)
            runner.advance(seconds, until, target)
            best = runner.best() if runner.stats["cost"].min() < limit else None
            return SliceResult(best, time.perf_counter() - began)

        self._slices, throughput.running_since = self._slices + 1, now
        self.slice = self.do(run)

    def collect(self) -> Solution | None:
        """Wait for the slice, and return what it found. What it raised is raised here."""
        running, self.slice = self.slice, None
        assert running is not None
        best, seconds = running.result()
        stats, began = self.runner.stats, self.throughput.run_began
        self.throughput.record(began + int(stats["iterations"].min()), seconds)
        self.least = min(self.least, int(stats["cost"].min()))
        self.iterations = self._before_run + int(stats["iterations"].sum())
        self.longest = max(self.longest, began + int(stats["iterations"].max()))
        return best

    def close(self, is_stuck: bool = False) -> None:
        """Close the runner, but do not wait for one that is stuck or still being compiled."""
        is_ready = self.ready.done()
        if is_stuck and isinstance(self.runner, ProcessRunner):
            self.runner.kill()
        self.do(lambda runner: runner.close())
        self._thread.shutdown(wait=is_ready and not is_stuck)
        if not is_ready:
            leave_behind(self._thread.threads)
