"""A heuristic on all of its devices, slice by slice, with the migrations in between.

Each device takes its slices at its own pace. Walkers rest at an agreed iteration, and all decisions
that steer them are taken only then. So a run repeats exactly, however the slices fall, unless the
policy or the migrations go by the clock.
"""

import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass

import numpy as np

from secateur.heuristics import layout
from secateur.heuristics.course import Course
from secateur.heuristics.islands import Ferry
from secateur.methods import Islands
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.solution import Solution
from secateur.runtime.host import Host
from secateur.runtime.monitor import Monitor
from secateur.runtime.recruiting import Seed
from secateur.runtime.roster import TICK, Party, Roster
from secateur.runtime.schedule import DEEP, EQUAL, RESTART, SAVE, Schedule
from secateur.runtime.scoreboard import Scoreboard

MIGRATIONS = 30  # within a limit, unless the islands say how often
CROWD = 256  # walks, from which on they are islands unless told otherwise


@dataclass(frozen=True)
class Stops:
    """When a run ends."""

    seconds: float = math.inf
    iterations: int = WORST
    target: int = UNBOUNDED
    """A key."""
    stagnation: int | None = None
    """Iterations in vain. Without this and without a limit, the method's own patience holds."""
    policy: str | None = None
    joules: float = math.inf
    """The monitor keeps this limit."""

    @property
    def is_open_ended(self) -> bool:
        """Whether there is no limit. A target is none, as it may be out of reach."""
        return self == Stops(target=self.target, policy=self.policy)

    @property
    def is_timed(self) -> bool:
        """Whether only the clock or the meter ends it."""
        is_limited = min(self.seconds, self.joules) < math.inf
        return is_limited and self.iterations == WORST and not self.stagnation

    @property
    def may_grow(self) -> bool:
        """Whether GPUs that were not named may join. Any other run has to repeat."""
        return self.is_timed or self.policy in (DEEP, RESTART)


class Expedition:
    """`go` keeps the clock on the calling thread, and may be called again to go on."""

    def __init__(
        self, course: Course, party: Party, stops: Stops, seed: Seed, monitor: Monitor
    ) -> None:
        self._course, self._stops, self._seed, self._monitor = course, stops, seed, monitor
        self.roster, self._slice = Roster(party, seed, monitor), party.slice
        self.policy = stops.policy or (DEEP if stops.is_timed else EQUAL)
        self._schedule = Schedule(self.policy, stops.iterations, stops.seconds, 2 * party.slice)
        self._patience = stops.stagnation or course.recipe.patience
        self._until = self._migrated = self._found_at = 0
        self.pace = 0
        """The iterations of the walk that has done the fewest."""
        self._unmixed_seconds = 0.0
        self._ferry: Ferry | None = None

    @property
    def hosts(self) -> list[Host]:
        """Those that take part now."""
        return self.roster.hosts

    def resume(self, iterations: int, posts: np.ndarray) -> None:
        """Count on from an earlier run, and deal out the solutions that its walks had reached."""
        self._until = self._migrated = self._found_at = self.pace = iterations
        dealt, hands = 0, {}
        for host in self.hosts:
            host.credit(iterations)
            hands[host.squad] = dealt + np.arange(host.squad.walks)
            dealt += host.squad.walks
        if len(posts):
            self.roster.each(
                lambda squad: squad.receive(
                    posts[hands[squad] % len(posts)], layout.REPLACE_IF_BETTER
                )
            )

    def tell(self, solution: Solution | None) -> None:
        """Let each device's walks go on from this solution, if it beats all of theirs."""
        self.roster.each(lambda squad: squad.tell(solution))

    def go(self, board: Scoreboard, deadline: float, report: Callable[[], None]) -> str | None:
        """Walk up to a time on the board's clock. Return the reason, if the run is over."""
        looked_at, reason = board.seconds, None
        while not reason:
            if self.hosts and self.pace >= self._until:
                self._settle(board)
                if reason := self._regroup():
                    break
            self._dispatch(board, deadline)
            report()
            self._collect(board, TICK)
            looked_at = self._attend(board, looked_at)
            is_over = board.stopping or self._monitor.interrupted or board.seconds >= deadline
            if is_over or self._is_on_target(board):
                break
            for host in self.roster.newcomers(board.seconds):
                host.credit(self.pace)
            is_due = self._unmixed_seconds >= self._stops.seconds / MIGRATIONS
            if is_due and self._migrates_by_clock():
                self._settle(board)
                self._migrate()
                self._unmixed_seconds = 0.0
        self._settle(board)
        self._attend(board, looked_at)
        return "target" if self._is_on_target(board) else reason

    def marks(self) -> np.ndarray:
        """Of all walkers, in their present runs."""
        return np.concatenate([np.zeros(0, layout.MARK), *(h.squad.marks for h in self.hosts)])

    def best(self) -> Solution | None:
        """The first walker's among equals. Not during `go`."""
        for host in sorted(self.hosts, key=lambda host: host.squad.marks["cost"].min())[:1]:
            with self.roster.minding(host):
                return host.do(lambda squad: squad.best()).result()  # type: ignore[no-any-return]
        return None

    def bests(self) -> np.ndarray:
        """Each walk's best solution, as a post. Not during `go`."""
        kind = layout.post_type(self._course.problem.space.size)
        sent = self.roster.each(lambda squad: squad.send(layout.SEND_BEST))
        return np.concatenate([np.zeros(0, kind), *sent], dtype=kind)

    def close(self) -> None:
        """Give back the devices."""
        for host in self.hosts:
            if host.slice:
                host.squad.interrupt()
        self.roster.close()

    def _dispatch(self, board: Scoreboard, deadline: float) -> None:
        gaits, now = [host.gait for host in self.hosts], board.seconds
        for host in self.hosts:
            if host.slice is None:
                allotment = self._schedule.allot(host.gait, gaits, self._until, now)
                target = self._target(board)
                host.start(allotment, self._slice, deadline - now, target, board.limit, now)

    def _collect(self, board: Scoreboard, patience: float) -> None:
        """Take in the slices that end first, if any does within so many seconds."""
        running = [host.slice for host in self.hosts if host.slice]
        wait(running, patience, FIRST_COMPLETED) if running else board.wait(patience)
        for host in [host for host in self.hosts if host.slice and host.slice.done()]:
            with self.roster.minding(host):
                found = host.collect()
                if found and found.cost < board.limit:
                    self._found_at = self.pace
                board.offer(found)
        self.pace = min((host.gait.done for host in self.hosts), default=self.pace)

    def _settle(self, board: Scoreboard) -> None:
        """End all slices. At the end of a run, one that is stuck is given up."""
        for host in self.hosts:
            if host.slice and not host.slice.done():
                host.squad.interrupt()
        began = board.seconds
        while running := [host for host in self.hosts if host.slice]:
            is_over = board.stopping or self._monitor.interrupted
            is_over = is_over or board.seconds >= self._stops.seconds
            if is_over and self._monitor.gives_up(board.seconds - began, began):
                for host in running:
                    self.roster.drop(host, is_stuck=True)
            else:
                self._collect(board, TICK)

    def _attend(self, board: Scoreboard, since: float) -> float:
        now = board.seconds
        self._unmixed_seconds += now - since
        for host in self.hosts:
            host.present_seconds += now - since
        return now

    def _target(self, board: Scoreboard) -> int:
        return max(self._stops.target, board.reach)

    def _is_on_target(self, board: Scoreboard) -> bool:
        return any(host.least <= self._target(board) for host in self.hosts)

    def _regroup(self) -> str | None:
        """All walkers rest. End the run, or let them migrate and say where they rest next."""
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
            usual = (
                stops.iterations // MIGRATIONS if stops.iterations < WORST else self._patience // 10
            )
            every = islands.every or max(1, usual)
            if self._until >= self._migrated + every:
                self._migrate()
                self._migrated = self._until
            ends.append(self._migrated + every)
        self._until = min(ends)
        return None

    def _first_found(self) -> int:
        """The iteration at which the best cost was first reached, whenever that was reported."""
        firsts = [(WORST, self._until)]
        for host in self.hosts:
            costs, found_at = host.squad.marks["cost"], host.squad.marks["improved_at"]
            first = host.gait.run_began + int(found_at[costs == costs.min()].min())
            firsts.append((int(costs.min()), first))
        return min(firsts)[1]

    def _islands(self) -> Islands | None:
        given, walks = self._course.method.islands, sum(host.squad.walks for host in self.hosts)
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
        ferry = self._ferry = self._ferry or Ferry(islands, self._seed[0])
        if sent := self.roster.each(lambda squad: squad.send(ferry.sending)):
            arrivals = ferry.route(np.concatenate(sent, dtype=sent[0].dtype), self.marks()["cost"])
            hands = np.split(arrivals, np.cumsum([len(posts) for posts in sent])[:-1])
            posts = dict(zip((host.squad for host in self.hosts), hands, strict=True))
            self.roster.each(lambda squad: squad.receive(posts[squad], ferry.replacing))
