"""An exact run: the proof, with its heuristic beside it, and then the count of the optima."""

import dataclasses
import functools
import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from secateur.checkpoint.checkpointer import Checkpointer
from secateur.common.errors import VerificationError
from secateur.exact.deepening.ledger import DeepeningStart
from secateur.exact.ledger import WorkLedger
from secateur.exact.packed_work import PackedWork
from secateur.exact.search import ExactSearch, Outcome
from secateur.exact.search_settings import SearchSettings
from secateur.exact.time_budget import AUTO_SECONDS
from secateur.exact.worker_group import WorkerPlan
from secateur.heuristics.runners.walk import Walk
from secateur.heuristics.search import HeuristicSearch
from secateur.model.problem import bare_cost
from secateur.model.scale import Scale
from secateur.model.solution import Solution
from secateur.model.task import Task
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.solver.conclusion import conclude, shares, verified
from secateur.solver.heuristic_run import walkers_of
from secateur.solver.job import Job

_LOADING = 0.2  # seconds to wait for a heuristic whose code is in the cache


def run_exact(job: Job, work: PackedWork) -> Result:
    """Search the work, or what a checkpoint has left of it."""
    request, monitor, plan = job.request, job.monitor, job.backend.plan()
    task, settings = job.task, (whole := _settings(job, work))
    if job.checkpointer:
        task, settings = job.checkpointer.proving(task, settings, request.exact.interval)
    stops = dataclasses.replace(job.stops, seconds=request.time_limit or AUTO_SECONDS)
    # Its seed is not that of the walk beside the proof, whose steps it would repeat.
    start_heuristic = functools.partial(job.heuristic_search, stops, ~request.seed)
    with closing(HeuristicPhase(start_heuristic, task.scale, monitor)) as phase:
        if share := job.decisions.heuristic_share:
            settings = dataclasses.replace(settings, heuristic_phase=phase, heuristic_share=share)
        outcome = ExactSearch(task, settings, plan, monitor).run()
        result = phase.credited(conclude(job.task, outcome, settings))
    if left := outcome.closing:
        nodes, seconds = left.nodes_left, left.seconds_left(outcome.progress)
        result = dataclasses.replace(result, nodes_to_close=nodes, seconds_to_close=seconds)
    if request.counts and result.stop_reason == "completed":
        counter = OptimaCounter(job.task, whole, plan, monitor, job.checkpointer)
        return counter.count(result, request.keep)
    return result


def _settings(job: Job, work: PackedWork) -> SearchSettings:
    request, decisions = job.request, job.decisions

    def walk(number: int) -> Walk:
        return Walk(request.problem, job.task.scale, (request.seed, number), job.monitor.notice)

    start = DeepeningStart(at_once=request.method == "bound")
    return SearchSettings(
        work=work,
        is_whole=request.is_whole,
        limit=job.limit,
        floor=job.floor,
        time_limit=job.stops.seconds,
        target=job.stops.target,
        gives_up=decisions.gives_up,
        heuristic=walk if decisions.walks_early else None,
        late_heuristic=walk if decisions.walks_late else None,
        deepening_start=start if decisions.may_deepen else None,
        sort_children=request.exact.sort_children if decisions.prunes else False,
        seed=request.seed,
        initial=job.initial,
    )


class HeuristicPhase:
    """Gives every device to the heuristic for a period, while `auto` sees no proof in reach.

    The walkers are made at the first call, and keep their memory from one period to the next.
    """

    def __init__(
        self, factory: Callable[[], HeuristicSearch], scale: Scale, monitor: Monitor
    ) -> None:
        self._factory, self._scale, self._monitor = factory, scale, monitor
        self._search: HeuristicSearch | None = None
        self._has_walked = self._has_failed = False

    def __call__(self, ledger: WorkLedger, deadline: float, report: Callable[[], None]) -> None:
        """Run until the deadline, or return at once while compiling, so that the proof goes on."""
        if self._has_failed:
            return
        search = self._search = self._search or self._factory()
        patience = min(deadline, ledger.seconds + _LOADING)
        try:
            is_ready = search.group.get_ready(lambda: ledger.seconds > patience)
        except Exception as error:
            self._monitor.notice(f"going on without a heuristic: {error}")
            self._has_failed, is_ready = True, False
        if is_ready:
            self._has_walked = True
            search.tell(ledger.incumbent)
            search.go(ledger, deadline, report)

    def credited(self, result: Result) -> Result:
        if not (self._search and self._has_walked):
            return result
        workers, iterations = walkers_of(self._search, self._scale, self._monitor)
        return dataclasses.replace(result, workers=result.workers + workers, iterations=iterations)

    def close(self) -> None:
        if self._search:
            self._search.close()


@dataclass(frozen=True)
class OptimaCounter:
    """Counts and lists the optima in further searches after a proof, within its time limit.

    The limit is fixed just past the optimum, so that counts only ever add up.
    """

    task: Task
    settings: SearchSettings
    plan: WorkerPlan
    monitor: Monitor
    checkpointer: Checkpointer | None = None

    def count(self, proof: Result, keep: int) -> Result:
        """Add to the proof's result the number of optima, and up to `keep` of them."""
        if proof.status == "cutoff":
            return proof
        if proof.solution is None:
            return dataclasses.replace(proof, count=0, solutions=() if keep else None)
        optimum = self.task.scale.key(bare_cost(self.task.problem, proof.solution))
        weighted = self.task.steps.weight is not None
        if not self.task.problem.counted:
            self.monitor.begin()
            self.monitor.notice("the optimum is proved; counting the solutions that reach it")
        result, outcome = self._search(proof, optimum, room=0 if weighted else keep)
        count = outcome.ledger.tally.counted if outcome.progress.closed else None
        result = dataclasses.replace(result, count_nodes=outcome.progress.nodes)
        if count == 0:
            message = "the problem has a wrong bound: it rules out every optimal solution"
            raise VerificationError(message)
        if weighted and keep and count:
            result, outcome = self._search(result, optimum, keep, enough=min(keep, count))
        solutions = tuple(sorted(outcome.ledger.tally.listed)[:keep])
        for items in solutions:
            verified(self.task.problem, self.task.scale, Solution(optimum, items))
        return dataclasses.replace(result, count=count, solutions=solutions if keep else None)

    def _search(
        self, so_far: Result, optimum: int, room: int, enough: float = math.inf
    ) -> tuple[Result, Outcome]:
        settings = SearchSettings(
            work=self.settings.work,
            is_whole=False,  # no bound is reported, as nothing is being proved
            limit=self.task.scale.last_tie(optimum) + 1,
            time_limit=max(0.0, self.settings.time_limit - so_far.search_seconds),
            gives_up=self.settings.gives_up,
            sort_children=False,
            enough=enough,
        )
        task = self.task.to_count(room).but(optimum=optimum)
        if self.checkpointer:
            task, settings = self.checkpointer.counting(task, settings)
        outcome = ExactSearch(task, settings, self.plan, self.monitor).run()
        has_enough = len(outcome.ledger.tally.listed) >= enough
        result = dataclasses.replace(
            so_far,
            stop_reason="completed" if has_enough else outcome.stop_reason,
            nodes=so_far.nodes + outcome.progress.nodes,
            search_seconds=so_far.search_seconds + outcome.progress.seconds,
            compile_seconds=so_far.compile_seconds + outcome.compile_seconds,
            workers=shares(so_far.workers, outcome),
        )
        return result, outcome
