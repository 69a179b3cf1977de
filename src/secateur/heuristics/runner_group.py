"""The runner threads of a heuristic search, as they come and go."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from secateur.heuristics.runner_thread import RunnerThread
from secateur.heuristics.runners.factories import RunnerFactory, Seed
from secateur.heuristics.runners.runner import Runner, RunnerLostError
from secateur.runtime.hardware import DevicePlan
from secateur.runtime.monitor import Monitor, doing_without

SLICE, TICK = 0.1, 0.02  # seconds
ADD_GPUS_AFTER = 1.0  # seconds


@dataclass(frozen=True)
class RunnerPlan(DevicePlan[RunnerFactory]):
    """The factories of a heuristic search's runners, and the length of a slice."""

    is_elastic: bool = False
    """Whether `spare` is called again and again, from the start, for the runners that are new."""
    slice: float = SLICE
    cancel: Callable[[], object] = list
    """Called at the end, so that no factory waits for its runner any longer."""


class RunnerGroup:
    """Starts, tracks and closes the runner threads of a search. Use it from one thread."""

    def __init__(self, plan: RunnerPlan, seed: Seed, monitor: Monitor) -> None:
        self._plan, self._seed, self._monitor = plan, seed, monitor
        self._made, self._has_added = 0, False
        self.threads = list(map(self._thread, plan.chosen))
        self.departed: list[RunnerThread] = []
        self._coming: list[RunnerThread] = []

    @property
    def everyone(self) -> list[RunnerThread]:
        """All runner threads that have taken part, those that have left too."""
        return self.threads + self.departed

    def get_ready(self, cancelled: Callable[[], bool]) -> bool:
        """Wait for the devices, or return False if cancelled. What one raises is raised here."""
        while wait([thread.ready for thread in self.threads], TICK).not_done:
            if cancelled():
                return False
        for thread in list(self.threads):
            with self.minding(thread):
                thread.ready.result()
        return True

    def newcomers(self, now: float) -> list[RunnerThread]:
        """Start late runners when due. Add those that have become ready, and return them."""
        extra = "a worker" if self._plan.is_elastic else "a GPU"
        if self._plan.is_elastic:
            self._coming += map(self._thread, self._plan.spare())
        elif now > ADD_GPUS_AFTER and not self._has_added:
            self._has_added = True
            self._coming += map(self._thread, self._plan.late(self._monitor.notice))
        joined = []
        for thread in [thread for thread in self._coming if thread.ready.done()]:
            self._coming.remove(thread)
            if thread.ready.exception():
                thread.close()
            with doing_without(extra, self._monitor.notice):
                thread.ready.result()
                joined.append(thread)
        self.threads += joined
        return joined

    def each(self, job: Callable[[Runner], Any]) -> list[Any]:
        """Run a job on all runners at once, and return the results of those that are not lost."""
        results = []
        for thread, running in [(thread, thread.do(job)) for thread in self.threads]:
            with self.minding(thread):
                results.append(running.result())
        return results

    @contextmanager
    def minding(self, thread: RunnerThread) -> Iterator[None]:
        """Drop the runner if the body finds that its machine has gone."""
        try:
            yield
        except RunnerLostError as loss:
            self._monitor.notice(str(loss))
            self.drop(thread)

    def drop(self, thread: RunnerThread, is_stuck: bool = False) -> None:
        """Go on without a runner."""
        self.threads.remove(thread)
        self.departed += [] if thread.ready.exception() else [thread]
        thread.close(is_stuck)

    def close(self) -> None:
        self._plan.cancel()
        for thread in self.threads + self._coming:
            thread.close()

    def _thread(self, factory: RunnerFactory) -> RunnerThread:
        def start() -> Runner:  # on the runner's thread, as opening a sensor may take a second
            runner = factory()
            self._monitor.joined(runner.name)
            return runner

        self._made += 1
        return RunnerThread(start, (*self._seed, self._made))
