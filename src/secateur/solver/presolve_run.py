"""A run that begins with the problem's own exact method, and leaves the rest to a search."""

import dataclasses
import threading
from collections.abc import Callable
from contextlib import nullcontext

from secateur.common.errors import VerificationError
from secateur.exact.time_budget import AUTO_SECONDS
from secateur.results.fields import Moment, Share
from secateur.results.result import Result
from secateur.runtime.background import LOOK, in_background
from secateur.solver.conclusion import result_of
from secateur.solver.job import Job
from secateur.solver.presolving import Presolving, check_against_all

_SHARE = 0.5  # of the time, in a run that resumes


def run_presolve(job: Job, search: Callable[[Job], Result]) -> Result:
    """Presolve, and then `search` if anything is left to find, to prove or to count.

    A checkpoint keeps the work of that search, but only the best solution of a presolve. So a run
    that resumes always goes on to the search, and leaves it time.
    """
    request, scale, decisions = job.request, job.task.scale, job.decisions
    resumes = bool(decisions.has_tree and job.checkpointer and job.checkpointer.runs)
    seconds = AUTO_SECONDS if decisions.gives_up else job.stops.seconds
    status = Presolving(problem=request.problem, scale=scale, limit=job.limit, floor=job.floor)
    reason = _supervise(job, status, seconds * _SHARE if resumes else seconds)
    progress = status.progress()
    if not job.is_trusted:
        job.monitor.waiting_for(lambda: check_against_all(request.problem, scale, status.floor))
    result = result_of(request.problem, scale, progress, status, job.limit, reason, request.seed)
    share = Share(device="presolve on cpu", explorers=1, nodes=result.nodes, share=1)
    result = dataclasses.replace(result, workers=(share,))
    if progress.closed:
        goes_on = decisions.is_exact and (request.counts or resumes)
    elif reason == "time_limit":
        goes_on = resumes or seconds == 0  # which is how code is compiled ahead
    else:
        goes_on = reason == "size_limit"
    if goes_on and decisions.has_tree:
        job.go_on_from(status, progress.seconds)
        return _joined(result, search(job))
    if decisions.gives_up and result.stop_reason == "time_limit":
        job.monitor.notice(
            f"stopping without a proof, as auto does after {seconds:g} s; "
            "to search for longer, give a time limit or choose the method exact"
        )
    return result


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
    """Add the presolve's effort and history to the result of the search."""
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
