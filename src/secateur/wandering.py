"""A run of a heuristic alone, from its devices to its result."""

import dataclasses
import time
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

from secateur.conclusion import result_of
from secateur.errors import BreakdownError, VerificationError
from secateur.heuristics.course import Course
from secateur.model.scale import Scale
from secateur.model.solution import Solution
from secateur.result import Result, Share
from secateur.runtime.expedition import Expedition
from secateur.runtime.monitor import Monitor
from secateur.runtime.schedule import SAVE
from secateur.runtime.scoreboard import Scoreboard

if TYPE_CHECKING:
    from secateur.checkpoint.journal import Journal


def wander(
    course: Course,
    expedition: Expedition,
    board: Scoreboard,
    initial: Solution | None,
    seconds: float,
    seed: int,
    monitor: Monitor,
    journal: "Journal | None" = None,
) -> Result:
    """Walk until a stop. The board has the cutoff and what bound is known."""
    began, cutoff, reason = time.perf_counter(), board.limit, None
    monitor.begin()
    with closing(expedition), journal.following(board) if journal else nullcontext():
        try:
            is_ready = expedition.roster.get_ready(lambda: monitor.interrupted)
            compile_seconds = time.perf_counter() - began
            with monitor.searching():
                board.start_clock(initial)
                if is_ready:
                    reason = _walk(course, expedition, board, seconds, monitor, journal)
                standing = board.standing()
        except BaseException as error:
            if isinstance(error, BreakdownError | VerificationError):
                board.rescue(error)
            if journal and not isinstance(error, VerificationError):
                journal.keep_best(board)
            raise
        finally:
            monitor.finish()
        if is_ready and (best := expedition.best()) and best.cost == board.limit < cutoff:
            standing = dataclasses.replace(standing, incumbent=best)  # however the slices fell
        workers, iterations = walkers_of(expedition, course.scale, monitor) if is_ready else ((), 0)
    return dataclasses.replace(
        result_of(
            course.problem,
            course.scale,
            standing,
            board,
            cutoff,
            reason or monitor.stop_reason,
            seed,
        ),
        iterations=iterations,
        policy=expedition.policy,
        compile_seconds=compile_seconds,
        workers=workers,
    )


def _walk(
    course: Course,
    expedition: Expedition,
    board: Scoreboard,
    seconds: float,
    monitor: Monitor,
    journal: "Journal | None",
) -> str | None:
    """From checkpoint to checkpoint, if there are any."""

    def report() -> None:
        while board.improvements:
            monitor.improved(*board.improvements.popleft())
        done = sum(host.iterations for host in expedition.roster.everyone)
        monitor.update(dataclasses.replace(board.standing(), nodes=done, unit="iterations"), None)

    method = getattr(course.method, "name", None) or getattr(course.own, "replaces", "")
    if journal and (stored := journal.walks(method)):
        expedition.resume(stored.iterations, stored.posts)
    expedition.tell(board.incumbent)
    while True:
        pause = min(seconds, board.seconds + journal.interval) if journal else seconds
        reason = expedition.go(board, pause, report)
        report()
        if board.failure:
            raise board.failure
        if reason or monitor.interrupted or board.seconds >= seconds:
            board.stop()
        if journal:
            journal.keep_walks(method, expedition.pace, expedition.bests(), board)
        if board.stopping:
            return reason


def walkers_of(
    expedition: Expedition, scale: Scale, monitor: Monitor
) -> tuple[tuple[Share, ...], int]:
    """Each device's part, and the most iterations of any walk."""
    hosts, shares = expedition.roster.everyone, []
    total = max(1, sum(host.iterations for host in hosts))
    for host in hosts:
        squad, runs, busy = host.squad, host.gait.runs, min(host.busy_seconds, host.present_seconds)
        clock = None
        if expedition.policy == SAVE and busy:
            clock = monitor.meter.filling_clock(squad.name, busy / host.present_seconds)
        share = Share(
            device=squad.name,
            explorers=squad.threads,
            nodes=0,
            share=host.iterations / total,
            walks=squad.walks,
            iterations=host.iterations // squad.walks,
            speed=host.iterations / squad.walks / busy if busy else None,
            restarts=runs if runs > 1 else 0,
            idle_seconds=host.present_seconds - busy,
            objective=scale.shown(host.least),
            suggested_clock_mhz=clock,
        )
        shares.append(share)
    return tuple(shares), max((host.longest for host in hosts), default=expedition.pace)
