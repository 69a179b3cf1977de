"""`solve`: check the request, run the search, and say no more than it has proved."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from secateur.cli.progress import Display
from secateur.errors import InputError, VerificationError
from secateur.exact.work import Work
from secateur.methods import Exact
from secateur.model.checks import one_of, real_number, whole_number
from secateur.model.problem import UNBOUNDED, WORST, Problem
from secateur.model.solution import Solution
from secateur.result import Moment, Result, Share, Status
from secateur.runtime.monitor import Monitor
from secateur.runtime.plan import make_plan
from secateur.runtime.search import Outcome, Search, Settings

METHODS = ("auto", "exact")
MAX_THREADS = 1024


def solve(
    problem: Problem,
    method: str | Exact = "auto",
    *,
    device: str = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    cutoff: float | None = None,
    progress: bool = False,
) -> Result:
    """Find the best solution of a problem, and prove that it is the best.

    Ctrl-C ends the search and returns what is known by then.

    Parameters
    ----------
    problem
        From `read` or `flowshop`, or your own.
    method
        `exact`, or an `Exact` with settings, runs to the proof. `auto` is the same search, but
        without a time limit it stops after 60 seconds unless a proof is in sight.
    device
        `cpu`, `gpu` for all GPUs, or a list like `gpu:0,gpu:1,cpu`. `auto` starts on the CPU, and
        adds every GPU if the search lasts.
    threads
        CPU threads. By default, one for each core that a GPU does not need.
    time_limit
        Seconds of search. Compiling does not count.
    seed
        For the heuristic.
    cutoff
        Seek only solutions that cost strictly less. With `exact`, no heuristic runs then.
    progress
        Show progress and notices on standard error.

    Raises
    ------
    InputError
        If an argument is wrong, or a GPU that was asked for cannot be used.
    VerificationError
        If the problem's functions turn out to contradict each other.
    """
    with _noting_ctrl_c() as signals:
        monitor = Display(signals) if progress else Monitor(signals)
        return run(problem, method, device, threads, time_limit, seed, cutoff, monitor)


def run(
    problem: Problem,
    method: str | Exact,
    device: str,
    threads: int | None,
    time_limit: float | None,
    seed: int,
    cutoff: float | None,
    monitor: Monitor,
) -> Result:
    """`solve` for a caller that has its own monitor and handles signals itself."""
    if not isinstance(problem, Problem):
        kind = type(problem).__name__
        raise InputError(f"problem must be a Problem, not a {kind}; see read and flowshop")
    if problem.incremental is None:
        raise InputError("the problem has no `incremental`, which an exact search needs")
    is_auto = not isinstance(method, Exact) and one_of("method", method, METHODS) == "auto"
    exact = method if isinstance(method, Exact) else Exact()
    size, leaves = problem.space.size, math.factorial(problem.space.size)
    start, stop = exact.interval or (0, leaves)
    if stop > leaves:
        shown = f" = {leaves}" if size <= 50 else ""
        raise InputError(f"the interval must stop at or before {size}!{shown}")

    wants_heuristic = exact.interval is None and (is_auto or cutoff is None)
    settings = Settings(
        work=Work.interval(size, start, stop),
        is_whole=stop - start == leaves,
        limit=WORST if cutoff is None else _limit(real_number("cutoff", cutoff)),
        time_limit=math.inf if time_limit is None else real_number("time_limit", time_limit, 0),
        gives_up=is_auto and time_limit is None,
        heuristic=wants_heuristic and problem.heuristic is not None,
        best_first=exact.best_first,
        seed=whole_number("seed", seed, 0),
    )
    if threads is not None:
        threads = whole_number("threads", threads, 1, MAX_THREADS)
    plan = make_plan(device, threads, exact.explorers)
    outcome = Search(problem, settings, plan, monitor).run()
    return conclude(problem, outcome, settings)


def conclude(problem: Problem, outcome: Outcome, settings: Settings) -> Result:
    """Verify the incumbent, and claim a proof only if nothing of the problem is outstanding."""
    standing, best = outcome.standing, outcome.standing.incumbent
    status: Status = "unknown" if best is None else "feasible"
    if standing.closed and settings.is_whole:
        status = "optimal" if best else "infeasible" if settings.limit == WORST else "cutoff"
    if best is not None:
        _verify(problem, best)

    names = range(problem.space.size) if problem.labels is None else problem.labels
    return Result(
        status=status,
        stop_reason=outcome.stop_reason,
        objective=None if best is None else best.cost,
        bound=standing.bound,
        gap=standing.gap,
        solution=None if best is None else best.order,
        labels=None if best is None else tuple(names[item] for item in best.order),
        nodes=standing.nodes,
        search_seconds=standing.seconds,
        compile_seconds=outcome.compile_seconds,
        seed=settings.seed,
        workers=tuple(
            Share(a.worker.name, a.worker.explorers, a.nodes, a.nodes / max(1, standing.nodes))
            for a in outcome.ledger.accounts
        ),
        history=tuple(Moment(*moment) for moment in outcome.ledger.history),
    )


def _limit(cutoff: float) -> int:
    """An integer cost is below `cutoff` exactly if it is below this."""
    return math.ceil(max(UNBOUNDED + 1, min(cutoff, WORST)))


def _verify(problem: Problem, best: Solution) -> None:
    try:
        cost = problem.evaluate(best.order)
    except InputError as error:
        raise VerificationError(f"the search returned {list(best.order)}, but {error}") from error
    if cost != best.cost:
        raise VerificationError(
            f"the search gave {list(best.order)} the cost {best.cost}, "
            f"but from the original data it costs {cost}"
        )


@contextmanager
def _noting_ctrl_c() -> Iterator[list[int]]:
    """Take over Ctrl-C for a while, unless the program has its own plans for it."""
    signals: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield signals
        return
    signal.signal(signal.SIGINT, lambda number, _: signals.append(number))
    try:
        yield signals
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
