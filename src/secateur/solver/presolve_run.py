"""A run that begins with the problem's own exact method, and leaves the rest to the tree."""

import dataclasses
import threading
from contextlib import nullcontext

from secateur.common.errors import VerificationError
from secateur.exact.time_budget import AUTO_SECONDS
from secateur.results.fields import Moment, Share
from secateur.results.result import Result
from secateur.runtime.background import LOOK, in_background
from secateur.solver.conclusion import result_of
from secateur.solver.exact_run import run_exact
from secateur.solver.job import Job
from secateur.solver.presolving import Presolving, check_against_all

_SHARE = 0.5  # of the time, where the tree must get some


def run_presolve(job: Job) -> Result:
    """Presolve, and search the tree if there is one and anything is left to prove or to count.

    A checkpoint keeps the tree's work, but only the presolve's best solution. So a run that resumes
    always goes on to the tree, and leaves it time.
    """
    request, seconds = job.request, job.stops.seconds
    resumes = bool(job.work and job.checkpointer and job.checkpointer.runs)
    budget = AUTO_SECONDS if job.decisions.gives_up else seconds
    status = Presolving(problem=request.problem, limit=job.limit, scale=job.task.scale)
    status.floor = job.floor
    reason = _supervise(job, status, budget * _SHARE if resumes else budget)
    progress = status.progress()
    if not job.is_trusted:
        check_against_all(request.problem, job.task.scale, status.floor)
    result = result_of(
        request.problem, job.task.scale, progress, status, job.limit, reason, request.seed
    )
    share = Share(device="presolve", explorers=1, nodes=result.nodes, share=1)
    result = dataclasses.replace(result, workers=(share,))
    has_more = request.counts if progress.closed else reason == "size_limit" or seconds == 0
    if job.work is None or not (has_more or resumes) or job.monitor.interrupted:
        return result
    job.initial, job.floor, job.spent = status.incumbent, status.floor, progress.seconds
    job.stops = dataclasses.replace(job.stops, seconds=max(0.0, seconds - progress.seconds))
    return _joined(result, run_exact(job, job.work))


def _supervise(job: Job, status: Presolving, seconds: float) -> str:
    """Run the presolve on a thread of its own, so that no slow step holds up a stop."""
    monitor, checkpointer, has_ended = job.monitor, job.checkpointer, threading.Event()

    def report() -> None:
        while status.improvements:
            monitor.improved(*status.improvements.popleft())
        monitor.update(status.progress(), None)

    def reason_to_stop() -> str | None:
        if status.incumbent and status.limit <= job.stops.target:
            return "target"
        if monitor.interrupted or status.seconds >= seconds:
            return monitor.stop_reason
        return None

    monitor.begin()
    with checkpointer.following(status) if checkpointer else nullcontext():
        try:
            with monitor.searching():
                status.start_clock(job.initial)
                if not reason_to_stop():
                    running = in_background(
                        lambda: status.run(job.request.memory, job.stops.target)
                    )
                    running.add_done_callback(lambda _: has_ended.set())
                while not (reason := reason_to_stop()):
                    if has_ended.wait(min(LOOK, seconds - status.seconds)):
                        break
                    report()
        finally:
            status.stop()
            if checkpointer and not isinstance(status.failure, VerificationError):
                checkpointer.keep_best(status)
            monitor.finish()
    if status.failure:
        raise status.failure
    report()
    return reason or reason_to_stop() or "size_limit"


def _joined(first: Result, then: Result) -> Result:
    """Add the presolve's effort and history to the result of the tree."""
    nodes, began, history = first.nodes + then.nodes, first.search_seconds, [*first.history]
    for moment in then.history:
        if not history or (history[-1].objective, history[-1].bound) != (
            moment.objective,
            moment.bound,
        ):
            history.append(Moment(began + moment.seconds, moment.objective, moment.bound))
    workers = (
        each if each.walks else dataclasses.replace(each, share=each.nodes / max(1, nodes))
        for each in first.workers + then.workers
    )
    return dataclasses.replace(
        then,
        nodes=nodes,
        search_seconds=began + then.search_seconds,
        history=tuple(history),
        workers=tuple(workers),
    )
