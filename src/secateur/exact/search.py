"""One exact search over all of its workers, with the problem's heuristic beside it."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass

from secateur.common.errors import BreakdownError, VerificationError
from secateur.exact import walking
from secateur.exact.deepening import rehearsal
from secateur.exact.deepening.dial import Dial
from secateur.exact.deepening.ledger import IterativeDeepening
from secateur.exact.forecasting import forecast
from secateur.exact.forecasting.step_estimator import StepEstimator
from secateur.exact.ledger import LedgerFields, WorkLedger
from secateur.exact.local_ledger import LocalWorkLedger
from secateur.exact.pool import Pool
from secateur.exact.search_settings import ProgressSaver, SearchSettings
from secateur.exact.time_budget import AUTO_SECONDS, TimeBudget
from secateur.exact.walking import Walker
from secateur.exact.worker_group import (
    SLICE,
    LocalWorkerGroup,
    WorkerGroup,
    WorkerPlan,
    rows_to_rank,
)
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.model.task import Task
from secateur.runtime.monitor import Closing, Forecast, Monitor, doing_without
from secateur.runtime.status import Progress
from secateur.runtime.thread_group import ThreadGroup

TICK = 0.02  # seconds between looks at the clock and for signals
HOPEFUL = 1.0  # seconds for which `auto` sorts children below a cutoff that nothing has beaten
LATE = 1.0  # seconds, before a heuristic that is not the problem's own is compiled


@dataclass(frozen=True)
class Outcome:
    """How a search ended."""

    progress: Progress
    stop_reason: str
    compile_seconds: float
    ledger: WorkLedger
    closing: Closing | None = None
    is_interpreted: bool = False

    @property
    def charged_seconds(self) -> float:
        """What it has used of a time limit, which does not count the wait for a compiler."""
        return 0 if self.is_interpreted else self.progress.seconds


class ExactSearch:
    """Runs branch-and-bound. `run` supervises it; each device and each walk has its own thread."""

    def __init__(
        self, task: Task, settings: SearchSettings, plan: WorkerPlan, monitor: Monitor
    ) -> None:
        self._task, self._settings, self._plan, self._monitor = task, settings, plan, monitor
        pool = Pool(task.space)
        pool.add(settings.work)
        fields: LedgerFields = {
            "pool": pool,
            "tally": settings.earlier,
            "limit": settings.limit,
            "is_whole": settings.is_whole,
            "scale": task.scale,
            "floor": settings.floor,
            "enough": settings.enough,
            "keeps_work": settings.keep is not None,
        }
        start, dial = settings.deepening_start, Dial(task.steps.dial, task.dial)
        assert not (start and task.layering), "layers cannot take a limit that rises"
        has_dial = rehearsal.is_worth_tuning(task)
        self._rehearses = has_dial and settings.rehearses and not settings.earlier.nodes
        is_under_way = settings.earlier.nodes > 0 and not (start and start.measures)
        do_steps_pay = has_dial and not settings.rehearses and not is_under_way
        self._deepening = start and IterativeDeepening(**fields, deepening_start=start, dial=dial)
        if plan.group and not self._deepening:
            self._group: WorkerGroup = plan.group(task, plan, fields, self._ranked_rows, monitor)
        else:
            ledger = self._deepening or LocalWorkLedger(**fields)
            self._group = LocalWorkerGroup(task, plan, ledger, self._ranked_rows, monitor)
        self._ledger = self._group.ledger
        self._threads = ThreadGroup(self._ledger)
        self._forecaster = forecast.Forecaster(task, self._ledger, SLICE)
        self._initial, self._is_checked = settings.initial, False
        self._in_reserve: Solution | None = None  # counts in the result, but prunes nothing
        self._step_estimator: StepEstimator | None = None
        self._budget = TimeBudget(settings, self._ledger, monitor, self._forecast, do_steps_pay)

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
            ledger.start_clock(self._initial)
            reason = self._supervise() if ready else self._monitor.stop_reason
            ended = ledger.seconds
        finally:
            ledger.offer(self._in_reserve)
            ledger.stop()
            ledger.open()  # the heuristic that would have done so may still be compiling
            self._threads.join(functools.partial(self._monitor.gives_up, searched=ledger.seconds))
            metered.close()
            if ready and self._settings.keep and not isinstance(ledger.failure, VerificationError):
                self._settings.keep(ledger.global_snapshot(), ledger)
            self._monitor.finish()
        if ledger.failure:
            if isinstance(ledger.failure, BreakdownError):
                ledger.rescue(ledger.failure)
            raise ledger.failure
        self._announce()
        progress = ledger.progress()
        if progress.closed and ledger.history:  # giving back the devices is no part of the search
            progress = dataclasses.replace(progress, seconds=max(ended, ledger.history[-1][0]))
        reason = "completed" if progress.closed else reason
        left = self._step_estimator.closing(progress) if self._step_estimator else None
        return Outcome(progress, reason, compile_seconds, ledger, left)

    def _prepare(self) -> bool:
        if self._monitor.interrupted:
            return False
        if not len(self._ledger.pool):
            return True
        if not self._rehearses:
            self._group.start(self._threads)
        if make := self._settings.heuristic:
            for number in range(self._plan.walks):
                self._threads.spawn(functools.partial(self._walk, make, number), awaited=True)
        if late := self._settings.late_heuristic:
            is_awaited = self._settings.time_limit < math.inf  # or compiling would eat into that
            self._threads.spawn(functools.partial(self._walk_late, late, is_awaited), is_awaited)
        if self._settings.preflight or self._rehearses:
            self._threads.spawn(self._check_and_tune, awaited=True)
        return self._await_workers()

    def _await_workers(self) -> bool:
        """Wait until all are compiled, and return whether they should search."""
        while not self._threads.is_ready(TICK):
            if self._is_called_off():
                return False
        return self._has_workers()

    def _has_workers(self) -> bool:
        """False if a rehearsal was called off, so that the search was ready without any."""
        return not (self._rehearses and self._is_called_off())

    def _is_called_off(self) -> bool:
        return self._monitor.interrupted or self._ledger.stopping

    def _check_and_tune(self) -> None:
        if preflight := self._settings.preflight:
            preflight()
            self._is_checked = True
        if self._rehearses:
            self._rehearse()
        with self._threads.running():
            pass

    def _rehearse(self) -> None:
        """Tune the dial, and only then make the workers, so that all of them search one tree."""
        limit = self._settings.limit
        seconds = rehearsal.allowance(limit, self._settings.time_limit)
        notify, is_called_off = self._monitor.notice, self._is_called_off
        dial = rehearsal.rehearse(self._task, limit, seconds, notify, is_called_off)
        if is_called_off():
            return
        self._task, self._ledger.rehearsed = self._task.turned(dial), dial
        self._forecaster = forecast.Forecaster(self._task, self._ledger, SLICE)
        if self._deepening:
            self._deepening.dial.setting = dial
        self._group.turn(dial)
        self._group.start(self._threads)

    def _supervise(self) -> str:
        ledger, monitor, settings = self._ledger, self._monitor, self._settings
        if not settings.heuristic:
            ledger.open()
        self._threads.release()
        self._threads.spawn(functools.partial(self._group.add_late_workers, self._threads))
        if settings.keep:
            self._threads.spawn(functools.partial(self._save_snapshots, settings.keep))
        if self._deepening and self._deepening.is_deepening:
            self._deepen(self._deepening)
        elif self._task.layering:
            pass  # samples of a tree say nothing of how many states will merge
        elif monitor.wants_forecasts or settings.gives_up or settings.heuristic_phase:
            self._threads.spawn(self._make_forecasts)

        budget = self._budget
        while not ledger.stopping and not monitor.interrupted:
            if ledger.incumbent and ledger.limit <= settings.target:
                return "target"
            if self._deepening:
                self._deepening.allow(budget.seconds_for_bound())
                if why := budget.reason_to_deepen():
                    monitor.notice(f"{why}, so the bound is raised in steps")
                    self._deepen(self._deepening)
                    budget.begin_period()  # the first steps gain the most
            if settings.heuristic_phase and (until := budget.heuristic_until()):
                monitor.notice("a proof is out of reach, so most time goes to the heuristic")
                with ledger.pausing():
                    settings.heuristic_phase(ledger, until, self._report)
                budget.begin_period()
                continue
            if ledger.seconds >= budget.deadline:
                if not budget.extend():
                    break
                monitor.notice(
                    f"a proof is in sight, so going on, until {budget.deadline:g} s at most"
                )
            ledger.wait(min(TICK, budget.deadline - ledger.seconds))
            self._report()
        if settings.gives_up and not ledger.stopping and not monitor.interrupted:
            monitor.notice(
                f"stopping without a proof, as auto does after {budget.deadline:g} s; "
                "to search for longer, give a time limit or choose the method exact"
            )
        return "width_limit" if ledger.has_given_up else monitor.stop_reason

    def _report(self) -> None:
        self._announce()
        progress = self._ledger.progress()
        self._monitor.update(progress, self._forecast(progress))

    def _forecast(self, progress: Progress) -> Forecast | None:
        estimator = self._step_estimator
        return (estimator and estimator.closing(progress)) or self._forecaster.latest

    def _deepen(self, deepening: IterativeDeepening) -> None:
        step_estimator = self._step_estimator = StepEstimator(self._task, deepening, SLICE)
        self._forecaster.is_retired = self._budget.is_deepening = True
        deepening.deepen()

        def look() -> None:
            with doing_without("an estimate", self._monitor.notice):
                step_estimator.run(self._monitor.notice)

        self._threads.spawn(look)

    def _announce(self) -> None:
        while self._ledger.improvements:
            self._monitor.improved(*self._ledger.improvements.popleft())

    def _ranked_rows(self) -> int:
        """Return the number of rows in which children are taken best bound first.

        That finds good solutions sooner, but only costs time once none is left. Nobody knows when
        that is, so it lasts for as long again as the last improvement took.
        """
        depth, sort_children = self._task.depth, self._settings.sort_children
        if self._deepening and not self._deepening.is_at_top:
            sort_children = False
        if sort_children is None:
            # With only a cutoff to go by, the user expects that nothing beats it.
            may_find = bool(self._settings.heuristic) and self._ledger.seconds < HOPEFUL
            is_hopeful = self._ledger.limit == WORST or may_find
            sort_children = self._ledger.promise(otherwise=is_hopeful) >= 1
        return rows_to_rank(depth, sort_children)

    def _walk(self, make: Callable[[int], Walker], number: int) -> None:
        """Run a walk of the heuristic. The first one also decides when the proof starts."""
        task, settings = self._task, self._settings
        walk = make(number)
        with self._threads.running(), closing(walk):
            if number == 0:
                walking.lead(walk, self._ledger, task.problem, settings.time_limit)
            walking.accompany(walk, self._ledger, self._plan.walks_share_cores)

    def _walk_late(self, make: Callable[[int], Walker], is_awaited: bool) -> None:
        """Walk once the search has lasted a while. Unless awaited, compile only then."""
        ledger, walk = self._ledger, None
        if not is_awaited:
            with self._threads.running():
                ledger.wait(LATE)
        with doing_without("a heuristic", self._monitor.notice):
            if not ledger.stopping:
                walk = make(0)
        with self._threads.running():
            ledger.wait(LATE * is_awaited)
            if walk is not None:
                with closing(walk):
                    walking.accompany(walk, ledger, self._plan.walks_share_cores)

    def _save_snapshots(self, keep: ProgressSaver) -> None:
        with self._threads.running():
            while not self._ledger.stopping:
                self._ledger.wait(keep.interval)
                if not self._ledger.stopping and (snapshot := self._ledger.global_snapshot()):
                    keep(snapshot, self._ledger)

    def _make_forecasts(self) -> None:
        delay = forecast.EVERY if self._monitor.wants_forecasts else AUTO_SECONDS / 2
        delay = min(delay, LATE / 2) if self._settings.heuristic_phase else delay
        with doing_without("an estimate", self._monitor.notice):
            self._forecaster.run(delay, self._monitor.notice)
