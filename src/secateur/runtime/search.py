"""One exact search over all of its workers, with the problem's heuristic beside it."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from typing import Protocol

from secateur.errors import BreakdownError, VerificationError
from secateur.exact.parcel import Parcel
from secateur.exact.task import Task
from secateur.heuristics.walk import Walk
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.solution import Solution
from secateur.runtime import forecast, walking
from secateur.runtime.crew import Crew
from secateur.runtime.dial import Dial
from secateur.runtime.ladder import Ascent, Ladder
from secateur.runtime.ledger import Ledger
from secateur.runtime.lookout import Lookout
from secateur.runtime.monitor import Forecast, Monitor
from secateur.runtime.plan import Plan
from secateur.runtime.pool import Pool
from secateur.runtime.proof import Books, Cut, Proof, Tally
from secateur.runtime.scoreboard import Scoreboard, Standing
from secateur.runtime.strategy import AUTO_SECONDS, Strategy
from secateur.runtime.team import SLICE, LocalTeam, Team, doing_without, rows_to_rank

TICK = 0.02  # seconds between looks at the clock and for signals
LATE = 1.0  # seconds, before a heuristic that is not the problem's own is compiled


class Keeper(Protocol):
    """Stores a search's progress, every so many seconds and at its end."""

    @property
    def interval(self) -> float:
        """Until the next time."""

    def following(self, board: Scoreboard) -> AbstractContextManager[None]:
        """Meanwhile each better solution is saved as soon as it is found."""

    def __call__(self, cut: Cut | None, ledger: Proof) -> None:
        """The ledger's incumbent is at least as good as any that the cut was pruned by.

        Without a cut the search has failed, and only that incumbent is left.
        """


@dataclass(frozen=True)
class Settings:
    """What steers a search."""

    work: Parcel
    earlier: Tally = Tally()  # noqa: RUF009 (frozen)
    """What the rest of the work came to, in an earlier run."""
    keep: Keeper | None = None
    is_whole: bool = True
    limit: int = WORST
    time_limit: float = math.inf
    gives_up: bool = False
    """Whether to stop after `AUTO_SECONDS` unless a proof is in sight."""
    heuristic: bool = False
    late_heuristic: bool = False
    """Whether to compile one only if the search lasts."""
    target: int = UNBOUNDED
    floor: int = UNBOUNDED
    """A bound that is known beforehand."""
    relief: Callable[[Proof, float, Callable[[], None]], None] | None = None
    """Has the hardware while a proof is hopeless: up to a time, and reporting as it goes."""
    relief_share: float = 0.9
    ascent: Ascent | None = None
    """Raise the bound in steps: at once, or where a proof is out of reach. On one machine only."""
    sort_children: bool | None = None
    seed: int = 0
    initial: Solution | None = None
    enough: float = math.inf
    """Stop once so many solutions are listed."""


@dataclass(frozen=True)
class Outcome:
    """How a search ended."""

    standing: Standing
    stop_reason: str
    compile_seconds: float
    ledger: Proof
    closing: forecast.Closing | None = None


class Search:
    """`run` keeps the clock on the calling thread. Each device and each walk has its own."""

    def __init__(self, task: Task, settings: Settings, plan: Plan, monitor: Monitor) -> None:
        self._task, self._settings, self._plan, self._monitor = task, settings, plan, monitor
        pool = Pool(task.space)
        pool.add(settings.work)
        books: Books = {
            "pool": pool,
            "tally": settings.earlier,
            "limit": settings.limit,
            "is_whole": settings.is_whole,
            "scale": task.scale,
            "floor": settings.floor,
            "enough": settings.enough,
            "keeps_work": settings.keep is not None,
        }
        self._ladder = settings.ascent and Ladder(
            **books, ascent=settings.ascent, dial=Dial(task.steps.dial, task.dial)
        )
        if self._ladder:
            self._team: Team = LocalTeam(task, plan, self._ladder, self._ranked_rows, monitor)
        else:
            self._team = (plan.team or _local_team)(task, plan, books, self._ranked_rows, monitor)
        self._ledger = self._team.ledger
        self._crew = Crew(self._ledger)
        self._forecaster = forecast.Forecaster(task, self._ledger, SLICE)
        self._lookout: Lookout | None = None
        self._strategy = Strategy(settings, self._ledger, monitor, self._forecast)

    def run(self) -> Outcome:
        """Search until the work is done, time is up or the monitor is interrupted."""
        keep = self._settings.keep
        with keep.following(self._ledger) if keep else nullcontext():
            return self._run()

    def _run(self) -> Outcome:
        ledger, began, metered = self._ledger, time.perf_counter(), ExitStack()
        ready = False
        self._monitor.begin(ledger.tally.nodes)
        try:
            ready = self._prepare()
            compile_seconds = time.perf_counter() - began
            metered.enter_context(self._monitor.searching())
            ledger.start_clock(self._settings.initial)
            reason = self._supervise() if ready else self._monitor.stop_reason
            ended = ledger.seconds
        finally:
            ledger.stop()
            ledger.open()  # the heuristic that would have done so may still be compiling
            self._crew.dismiss(functools.partial(self._monitor.gives_up, searched=ledger.seconds))
            metered.close()
            if ready and self._settings.keep and not isinstance(ledger.failure, VerificationError):
                self._settings.keep(ledger.cut(), ledger)
            self._monitor.finish()
        if ledger.failure:
            if isinstance(ledger.failure, BreakdownError):
                ledger.rescue(ledger.failure)
            raise ledger.failure
        self._announce()
        standing = ledger.standing()
        if standing.closed and ledger.history:  # giving back the devices is no part of the search
            standing = dataclasses.replace(standing, seconds=max(ended, ledger.history[-1][0]))
        reason = "completed" if standing.closed else reason
        closing = self._lookout.closing(standing) if self._lookout else None
        return Outcome(standing, reason, compile_seconds, ledger, closing)

    def _prepare(self) -> bool:
        if self._monitor.interrupted:
            return False
        if not len(self._ledger.pool):
            return True
        self._team.muster(self._crew)
        for number in range(self._plan.walks if self._settings.heuristic else 0):
            self._crew.enlist(functools.partial(self._walk, number), awaited=True)
        while not self._crew.is_ready(TICK):
            if self._monitor.interrupted or self._ledger.stopping:
                return False
        return True

    def _supervise(self) -> str:
        ledger, monitor, settings = self._ledger, self._monitor, self._settings
        if not settings.heuristic:
            ledger.open()
        self._crew.release()
        self._crew.enlist(functools.partial(self._team.reinforce, self._crew))
        if settings.keep:
            self._crew.enlist(functools.partial(self._keep_cuts, settings.keep))
        if settings.late_heuristic:
            self._crew.enlist(self._walk_late)
        if self._ladder and self._ladder.is_climbing:
            self._climb(self._ladder)
        elif monitor.wants_forecasts or settings.gives_up or settings.relief:
            self._crew.enlist(self._make_forecasts)

        strategy = self._strategy
        while not ledger.stopping and not monitor.interrupted:
            if ledger.incumbent and ledger.limit <= settings.target:
                return "target"
            if self._ladder:
                self._ladder.allow(strategy.seconds_for_bound())
                if strategy.should_climb():
                    monitor.notice("a proof is out of reach, so the bound is raised in steps")
                    self._climb(self._ladder)
                    strategy.begin_spell()  # the first steps gain the most
            if settings.relief and (until := strategy.relief_until()):
                monitor.notice("a proof is out of reach, so most time goes to the heuristic")
                with ledger.pausing():
                    settings.relief(ledger, until, self._report)
                strategy.begin_spell()
                continue
            if ledger.seconds >= strategy.deadline:
                if not strategy.extend():
                    break
                monitor.notice(
                    f"a proof is in sight, so going on, until {strategy.deadline:g} s at most"
                )
            ledger.wait(min(TICK, strategy.deadline - ledger.seconds))
            self._report()
        if settings.gives_up and not ledger.stopping and not monitor.interrupted:
            monitor.notice(
                f"stopping without a proof, as auto does after {strategy.deadline:g} s; "
                "to search for longer, give a time limit or choose the method exact"
            )
        return monitor.stop_reason

    def _report(self) -> None:
        self._announce()
        standing = self._ledger.standing()
        self._monitor.update(standing, self._forecast(standing))

    def _forecast(self, standing: Standing) -> Forecast | None:
        return (self._lookout and self._lookout.closing(standing)) or self._forecaster.latest

    def _climb(self, ladder: Ladder) -> None:
        lookout = self._lookout = Lookout(self._task, ladder, SLICE)
        self._forecaster.is_retired = self._strategy.is_climbing = True
        ladder.climb()

        def look() -> None:
            with doing_without("an estimate", self._monitor.notice):
                lookout.run(self._monitor.notice)

        self._crew.enlist(look)

    def _announce(self) -> None:
        while self._ledger.improvements:
            self._monitor.improved(*self._ledger.improvements.popleft())

    def _ranked_rows(self) -> int:
        """Best bound first finds good solutions sooner, but only costs time once none is left.

        Nobody knows when that is. So it lasts for as long again as the last improvement took.
        """
        size, sort_children = self._task.space.size, self._settings.sort_children
        if self._ladder and not self._ladder.is_at_top:
            sort_children = False
        if sort_children is None:
            # With only a cutoff to go by, the user expects that nothing beats it.
            is_hopeful = self._ledger.limit == WORST or self._settings.heuristic
            sort_children = self._ledger.promise(otherwise=is_hopeful) >= 1
        return rows_to_rank(size, sort_children)

    def _walk(self, number: int) -> None:
        """A heuristic's thread. The first one also decides when the proof starts."""
        task, settings = self._task, self._settings
        walk = Walk(task.problem, task.scale, (settings.seed, number), self._monitor.notice)
        with self._crew.on_duty():
            if number == 0:
                walking.lead(walk, self._ledger, task.space.size, settings.time_limit)
            walking.accompany(walk, self._ledger, self._plan.walks_share_cores)

    def _walk_late(self) -> None:
        self._ledger.wait(LATE)
        task, walk = self._task, None
        with doing_without("a heuristic", self._monitor.notice):
            if not self._ledger.stopping:
                walk = Walk(
                    task.problem, task.scale, (self._settings.seed, 0), self._monitor.notice
                )
        if walk is not None:
            with self._crew.on_duty():
                walking.accompany(walk, self._ledger, self._plan.walks_share_cores)

    def _keep_cuts(self, keep: Keeper) -> None:
        with self._crew.on_duty():
            while not self._ledger.stopping:
                self._ledger.wait(keep.interval)
                if not self._ledger.stopping and (cut := self._ledger.cut()):
                    keep(cut, self._ledger)

    def _make_forecasts(self) -> None:
        delay = forecast.EVERY if self._monitor.wants_forecasts else AUTO_SECONDS / 2
        delay = min(delay, LATE / 2) if self._settings.relief else delay
        with doing_without("an estimate", self._monitor.notice):
            self._forecaster.run(delay, self._monitor.notice)


def _local_team(
    task: Task, plan: Plan, books: Books, ranked_rows: Callable[[], int], monitor: Monitor
) -> Team:
    return LocalTeam(task, plan, Ledger(**books), ranked_rows, monitor)
