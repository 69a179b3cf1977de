"""An exact run: the proof, with its heuristic beside it, and then the count of the optima."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import numpy as np

from secateur.exact.deepening.ledger import DeepeningStart
from secateur.exact.ledger import WorkLedger
from secateur.exact.packed_work import PackedWork
from secateur.exact.search import Outcome
from secateur.exact.search_settings import SearchSettings
from secateur.exact.time_budget import AUTO_SECONDS
from secateur.heuristics.runners.walk import Walk
from secateur.heuristics.search import HeuristicSearch
from secateur.model.scale import Scale
from secateur.model.task import Task
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.solver.alternatives import Tree, are_built_in, trees_of
from secateur.solver.conclusion import conclude, shares
from secateur.solver.counting import OptimaCounter
from secateur.solver.heuristic_run import walkers_of
from secateur.solver.job import Job
from secateur.solver.tree_choice import ChoosingSearch

_LOADING = 0.2  # seconds to wait for a heuristic whose code is in the cache


def run_exact(job: Job, work: PackedWork) -> Result:
    """Search the work, or what a checkpoint has left of it."""
    request, monitor, whole = job.request, job.monitor, _settings(job, work)
    stops = dataclasses.replace(job.stops, seconds=request.time_limit or AUTO_SECONDS)
    # Its seed is not that of the walk beside the proof, whose steps it would repeat.
    start_heuristic = functools.partial(job.heuristic_search, stops, ~request.seed)
    with closing(HeuristicPhase(start_heuristic, job.task.scale, monitor)) as phase:
        settings = whole
        if share := job.decisions.heuristic_share:
            settings = dataclasses.replace(whole, heuristic_phase=phase, heuristic_share=share)
        searched = list(_prove(job, settings))
        tree, outcome = searched[-1]
        result = phase.credited(_concluded(job.task, [each for _, each in searched], whole))
    if left := outcome.closing:
        nodes, seconds = left.nodes_left, left.seconds_left(outcome.progress)
        result = dataclasses.replace(result, nodes_to_close=nodes, seconds_to_close=seconds)
    if request.counts and result.stop_reason == "completed":

        def search(task: Task, settings: SearchSettings) -> Outcome:
            return _search(job, tree, task, settings).run()

        counter = OptimaCounter(tree.task, whole, search, monitor, job.checkpointer)
        result = counter.count(result, request.keep, outcome.charged_seconds)
    for tree in dict(searched):
        tree.audit(result)
    return result


def _prove(job: Job, settings: SearchSettings) -> Iterator[tuple[Tree, Outcome]]:
    """Search one tree, and start again in another whenever that promises to be much faster."""
    trees, checkpointer, earlier = trees_of(job), job.checkpointer, None
    tree = trees[0]
    while True:
        task, own = tree.task, settings
        if checkpointer:
            task, own = checkpointer.proving(task, own, job.request.exact.interval)
        search = _search(job, tree, task, own, [it for it in trees if it is not tree], earlier)
        earlier = search.run()
        yield tree, earlier
        if search.successor is None:
            return
        tree = search.successor
        if checkpointer:
            checkpointer.change_tree()
        work = settings.work
        # A checkpoint notices a change only in the functions of its own tree.
        if not checkpointer or are_built_in(job.request.problem):
            work = dataclasses.replace(work, bounds=np.full_like(work.bounds, earlier.ledger.bound))
        settings = dataclasses.replace(settings, work=work, initial=earlier.ledger.incumbent)


def _search(
    job: Job,
    tree: Tree,
    task: Task,
    settings: SearchSettings,
    others: Sequence[Tree] = (),
    earlier: Outcome | None = None,
) -> ChoosingSearch:
    plan, checker = job.backend.plan(), tree.checker
    if earlier or not checker.may_interpret:
        plan = dataclasses.replace(plan, uncompiled=None)
    if earlier:
        settings = dataclasses.replace(settings, earlier=earlier.ledger.tally)
    settings = dataclasses.replace(settings, preflight=tree.preflight)
    is_vouched_for = checker.is_vouched_for
    return ChoosingSearch(task, settings, plan, job.monitor, is_vouched_for, others, earlier)


def _concluded(task: Task, outcomes: list[Outcome], settings: SearchSettings) -> Result:
    """Conclude from the last search, and credit those that gave way to it."""
    return dataclasses.replace(
        conclude(task, outcomes[-1], settings),
        compile_seconds=sum(each.compile_seconds for each in outcomes),
        workers=functools.reduce(shares, outcomes, ()),
    )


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
        rehearses=decisions.rehearses,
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
