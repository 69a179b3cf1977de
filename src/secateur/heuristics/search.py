"""The control loop of a heuristic search: slices on all devices, with migrations in between.

Each device takes its slices at its own pace. Walkers rest at an agreed iteration, and all decisions
that steer them are taken only then. So a run repeats exactly, however the slices fall, unless the
policy or the migrations go by the clock.
"""

import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass

import numpy as np

from secateur.heuristics.kernels import layout
from secateur.heuristics.migration import Migration
from secateur.heuristics.runner_group import TICK, RunnerGroup, RunnerPlan
from secateur.heuristics.runner_thread import RunnerThread
from secateur.heuristics.schedule import DEEP, EQUAL, RESTART, SAVE, Schedule
from secateur.heuristics.task import HeuristicTask, Seed
from secateur.model.methods import Islands
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.solution import Solution
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import SearchStatus

MIGRATIONS = 30  # within a limit, unless the islands say how often
CROWD = 256  # walks, from which on they are islands unless told otherwise


@dataclass(frozen=True)
class Stops:
    """The conditions that end a heuristic search."""

    seconds: float = math.inf
    iterations: int = WORST
    target: int = UNBOUNDED
    """The key at or below which a cost ends the search."""
    stagnation: int | None = None
    """Iterations without improvement. Without this or any limit, the method's patience holds."""
    policy: str | None = None
    joules: float = math.inf
    """The energy limit, which the monitor enforces."""

    @property
    def is_open_ended(self) -> bool:
        """Whether there is no limit. A target is none, as it may be out of reach."""
        return self == Stops(target=self.target, policy=self.policy)

    @property
    def is_timed(self) -> bool:
        """Whether only a limit of time or energy ends the search."""
        is_limited = min(self.seconds, self.joules) < math.inf
        return is_limited and self.iterations == WORST and not self.stagnation

    @property
    def may_grow(self) -> bool:
        """Whether GPUs that were not named may join. Any other run has to repeat."""
        return self.is_timed or self.policy in (DEEP, RESTART)


class HeuristicSearch:
    """Drives a heuristic's runners. `go` runs on the calling thread, and may be called again."""

    def __init__(
        self, task: HeuristicTask, plan: RunnerPlan, stops: Stops, seed: Seed, monitor: Monitor
    ) -> None:
        self._task, self._stops, self._seed, self._monitor = task, stops, seed, monitor
        self.group, self._slice = RunnerGroup(plan, seed, monitor), plan.slice
        self.policy = stops.policy or (DEEP if stops.is_timed else EQUAL)
        self._schedule = Schedule(self.policy, stops.iterations, stops.seconds, 2 * plan.slice)
        self._patience = stops.stagnation or task.method_kernels.patience
        self._until = self._migrated = self._found_at = 0
        self.pace = 0
        """The iterations of the walk that has done the fewest."""
        self._unmixed_seconds = 0.0
        self._migration: Migration | None = None

    @property
    def threads(self) -> list[RunnerThread]:
        """The runner threads that take part now."""
        return self.group.threads

    def resume(self, iterations: int, migrants: np.ndarray) -> None:
        """Count on from an earlier run, and deal out the solutions that its walks had reached."""
        self._until = self._migrated = self._found_at = self.pace = iterations
        dealt, shares = 0, {}
        for thread in self.threads:
            thread.credit(iterations)
            shares[thread.runner] = dealt + np.arange(thread.runner.walks)
            dealt += thread.runner.walks
        if len(migrants):
            count, policy = len(migrants), layout.REPLACE_IF_BETTER
            self.group.each(lambda runner: runner.receive(migrants[shares[runner] % count], policy))

    def tell(self, solution: Solution | None) -> None:
        """Let each device's walks go on from this solution, if it beats all of theirs."""
        self.group.each(lambda runner: runner.tell(solution))

    def go(self, status: SearchStatus, deadline: float, report: Callable[[], None]) -> str | None:
        """Search up to a time on the clock of `status`. Return the reason, if the run is over."""
        looked_at, reason = status.seconds, None
        while not reason:
            if self.threads and self.pace >= self._until:
                self._settle(status)
                if reason := self._regroup():
                    break
            self._dispatch(status, deadline)
            report()
            self._collect(status, TICK)
            looked_at = self._attend(status, looked_at)
            is_over = status.stopping or self._monitor.interrupted or status.seconds >= deadline
            if is_over or self._is_on_target(status):
                break
            for thread in self.group.newcomers(status.seconds):
                thread.credit(self.pace)
            is_due = self._unmixed_seconds >= self._stops.seconds / MIGRATIONS
            if is_due and self._migrates_by_clock():
                self._settle(status)
                self._migrate()
                self._unmixed_seconds = 0.0
        self._settle(status)
        self._attend(status, looked_at)
        return "target" if self._is_on_target(status) else reason

    def stats(self) -> np.ndarray:
        """Return the statistics of all walkers, in their present runs."""
        return np.concatenate([np.zeros(0, layout.STATS), *(t.runner.stats for t in self.threads)])

    def best(self) -> Solution | None:
        """Return the best solution, the first walker's among equals. Not during `go`."""
        for thread in sorted(self.threads, key=lambda each: each.runner.stats["cost"].min())[:1]:
            with self.group.minding(thread):
                return thread.do(lambda runner: runner.best()).result()  # type: ignore[no-any-return]
        return None

    def bests(self) -> np.ndarray:
        """Return each walk's best solution, as a migrant. Not during `go`."""
        kind = layout.migrant_type(self._task.problem.space.size)
        sent = self.group.each(lambda runner: runner.send(layout.SEND_BEST))
        return np.concatenate([np.zeros(0, kind), *sent], dtype=kind)

    def close(self) -> None:
        """Interrupt the runners and release their devices."""
        for thread in self.threads:
            if thread.slice:
                thread.runner.interrupt()
        self.group.close()

    def _dispatch(self, status: SearchStatus, deadline: float) -> None:
        throughputs, now = [thread.throughput for thread in self.threads], status.seconds
        for thread in self.threads:
            if thread.slice is None:
                allotment = self._schedule.allot(thread.throughput, throughputs, self._until, now)
                target = self._target(status)
                thread.start(allotment, self._slice, deadline - now, target, status.limit, now)

    def _collect(self, status: SearchStatus, patience: float) -> None:
        """Take in the slices that end first, if any does within so many seconds."""
        running = [thread.slice for thread in self.threads if thread.slice]
        wait(running, patience, FIRST_COMPLETED) if running else status.wait(patience)
        for thread in [thread for thread in self.threads if thread.slice and thread.slice.done()]:
            with self.group.minding(thread):
                found = thread.collect()
                if found and found.cost < status.limit:
                    self._found_at = self.pace
                status.offer(found)
        self.pace = min((thread.throughput.done for thread in self.threads), default=self.pace)

    def _settle(self, status: SearchStatus) -> None:
        """End all slices. At the end of a run, one that is stuck is given up."""
        for thread in self.threads:
            if thread.slice and not thread.slice.done():
                thread.runner.interrupt()
        began = status.seconds
        while running := [thread for thread in self.threads if thread.slice]:
            is_over = status.stopping or self._monitor.interrupted
            is_over = is_over or status.seconds >= self._stops.seconds
            if is_over and self._monitor.gives_up(status.seconds - began, began):
                for thread in running:
                    self.group.drop(thread, is_stuck=True)
            else:
                self._collect(status, TICK)

    def _attend(self, status: SearchStatus, since: float) -> float:
        now = status.seconds
        self._unmixed_seconds += now - since
        for thread in self.threads:
            thread.present_seconds += now - since
        return now

    def _target(self, status: SearchStatus) -> int:
        return max(self._stops.target, status.reach)

    def _is_on_target(self, status: SearchStatus) -> bool:
        return any(thread.least <= self._target(status) for thread in self.threads)

    def _regroup(self) -> str | None:
        """With all walkers at rest, return a stop reason, or migrate and set their next rest."""
        stops, islands = self._stops, self._islands()
        if self._until >= stops.iterations:
            return "iteration_limit"
        ends = [stops.iterations]
        if stops.stagnation or stops.is_open_ended:
            found_at = self._first_found() if self.policy in (EQUAL, SAVE) else self._found_at
            ends.append(found_at + (stops.stagnation or max(self._patience, found_at)))
            if self._until >= ends[-1]:
                return "stagnation"
        if islands is not None and not self._migrates_by_clock():
            is_limited = stops.iterations < WORST
            usual = stops.iterations // MIGRATIONS if is_limited else self._patience // 10
            every = islands.every or max(1, usual)
            if self._until >= self._migrated + every:
                self._migrate()
                self._migrated = self._until
            ends.append(self._migrated + every)
        self._until = min(ends)
        return None

    def _first_found(self) -> int:
        """Return the iteration that first reached the best cost, whenever that was reported."""
        firsts = [(WORST, self._until)]
        for thread in self.threads:
            costs, found_at = thread.runner.stats["cost"], thread.runner.stats["improved_at"]
            first = thread.throughput.run_began + int(found_at[costs == costs.min()].min())
            firsts.append((int(costs.min()), first))
        return min(firsts)[1]

    def _islands(self) -> Islands | None:
        given, walks = self._task.method.islands, sum(each.runner.walks for each in self.threads)
        if walks <= 1 or given == "none" or (given is None and walks < CROWD):
            return None
        return given if isinstance(given, Islands) else Islands(topology=given or "random")

    def _migrates_by_clock(self) -> bool:
        islands, stops = self._islands(), self._stops
        is_limited = stops.seconds < math.inf and stops.iterations == WORST
        return islands is not None and islands.every is None and is_limited

    def _migrate(self) -> None:
        if (islands := self._islands()) is None:
            return
        migration = self._migration = self._migration or Migration(islands, self._seed[0])
        if sent := self.group.each(lambda runner: runner.send(migration.sending)):
            departures = np.concatenate(sent, dtype=sent[0].dtype)
            arrivals = migration.route(departures, self.stats()["cost"])
            shares = np.split(arrivals, np.cumsum([len(migrants) for migrants in sent])[:-1])
            migrants = dict(zip((thread.runner for thread in self.threads), shares, strict=True))
            self.group.each(lambda runner: runner.receive(migrants[runner], migration.replacing))
