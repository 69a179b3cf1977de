"""A run of a heuristic alone, from its devices to its result."""

import dataclasses
import time
from contextlib import closing, nullcontext

from secateur.checkpoint.checkpointer import Checkpointer
from secateur.common.errors import BreakdownError, VerificationError
from secateur.heuristics.schedule import SAVE
from secateur.heuristics.search import HeuristicSearch
from secateur.heuristics.task import HeuristicTask
from secateur.model.scale import Scale
from secateur.model.solution import Solution
from secateur.results.fields import Share
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import SearchStatus
from secateur.solver import auto
from secateur.solver.conclusion import result_of
from secateur.solver.job import Job


def run_heuristic(job: Job) -> Result:
    request, task, monitor = job.request, job.heuristic_task, job.monitor
    if task.own is None and getattr(task.problem.heuristic, "replaces", None) == task.method.name:
        monitor.notice("with these settings the general method runs, not the problem's faster one")
    if obstacle := job.decisions.obstacle:
        monitor.warn(f"running in plain Python, far more slowly: {obstacle}")
    stops = auto.heuristic_stops(request, job.decisions, task, job.stops)
    search = job.heuristic_search(stops, request.seed)
    status = SearchStatus(limit=job.limit, scale=task.scale, floor=job.floor)
    return supervise(
        task, search, status, job.initial, stops.seconds, request.seed, monitor, job.checkpointer
    )


def supervise(
    task: HeuristicTask,
    search: HeuristicSearch,
    status: SearchStatus,
    initial: Solution | None,
    seconds: float,
    seed: int,
    monitor: Monitor,
    checkpointer: Checkpointer | None = None,
) -> Result:
    """Run a heuristic search until it stops. `status` has the cutoff and any known bound."""
    began, cutoff, reason = time.perf_counter(), status.limit, None
    monitor.begin()
    with closing(search), checkpointer.following(status) if checkpointer else nullcontext():
        try:
            is_ready = search.group.get_ready(lambda: monitor.interrupted)
            compile_seconds = time.perf_counter() - began
            with monitor.searching():
                status.start_clock(initial)
                if is_ready:
                    reason = _walk(task, search, status, seconds, monitor, checkpointer)
                progress = status.progress()
        except BaseException as error:
            if isinstance(error, BreakdownError | VerificationError):
                status.rescue(error)
            if checkpointer and not isinstance(error, VerificationError):
                checkpointer.keep_best(status)
            raise
        finally:
            monitor.finish()
        if is_ready and (best := search.best()) and best.cost == status.limit < cutoff:
            progress = dataclasses.replace(progress, incumbent=best)  # however the slices fell
        workers, iterations = walkers_of(search, task.scale, monitor) if is_ready else ((), 0)
    reason = reason or monitor.stop_reason
    return dataclasses.replace(
        result_of(task.problem, task.scale, progress, status, cutoff, reason, seed),
        iterations=iterations,
        policy=search.policy,
        compile_seconds=compile_seconds,
        workers=workers,
    )


def _walk(
    task: HeuristicTask,
    search: HeuristicSearch,
    status: SearchStatus,
    seconds: float,
    monitor: Monitor,
    checkpointer: Checkpointer | None,
) -> str | None:
    """Advance the search, pausing for checkpoints, and return its own reason to stop, if any."""

    def report() -> None:
        while status.improvements:
            monitor.improved(*status.improvements.popleft())
        done = sum(thread.iterations for thread in search.group.everyone)
        monitor.update(dataclasses.replace(status.progress(), nodes=done, unit="iterations"), None)

    method = getattr(task.method, "name", None) or getattr(task.own, "replaces", "")
    if checkpointer and (stored := checkpointer.walks(method)):
        search.resume(stored.iterations, stored.migrants)
    search.tell(status.incumbent)
    while True:
        pause = min(seconds, status.seconds + checkpointer.interval) if checkpointer else seconds
        reason = search.go(status, pause, report)
        report()
        if status.failure:
            raise status.failure
        if reason or monitor.interrupted or status.seconds >= seconds:
            status.stop()
        if checkpointer:
            checkpointer.keep_walks(method, search.pace, search.bests(), status)
        if status.stopping:
            return reason


def walkers_of(
    search: HeuristicSearch, scale: Scale, monitor: Monitor
) -> tuple[tuple[Share, ...], int]:
    """Return each device's share, and the most iterations of any walk."""
    threads, shares = search.group.everyone, []
    total = max(1, sum(thread.iterations for thread in threads))
    for thread in threads:
        runner, runs = thread.runner, thread.throughput.runs
        busy = min(thread.busy_seconds, thread.present_seconds)
        clock = None
        if search.policy == SAVE and busy:
            clock = monitor.meter.filling_clock(runner.name, busy / thread.present_seconds)
        share = Share(
            device=runner.name,
            explorers=runner.threads,
            nodes=0,
            share=thread.iterations / total,
            walks=runner.walks,
            iterations=thread.iterations // runner.walks,
            speed=thread.iterations / runner.walks / busy if busy else None,
            restarts=runs if runs > 1 else 0,
            idle_seconds=thread.present_seconds - busy,
            objective=scale.shown(thread.least),
            suggested_clock_mhz=clock,
        )
        shares.append(share)
    return tuple(shares), max((thread.longest for thread in threads), default=search.pace)
