"""`node_map`: the nodes in each subinterval of a problem's solutions."""

import dataclasses
import itertools
from collections.abc import Sequence

from secateur.common.arguments import whole_number
from secateur.common.signals import noting_signals
from secateur.exact.settings import Exact
from secateur.model import spaces
from secateur.model.problem import Problem, is_trusted
from secateur.results.node_map import NodeMap
from secateur.runtime.display import Display
from secateur.runtime.monitor import Monitor
from secateur.solver.request import Request
from secateur.solver.run import run

MOST_PARTS = 10**6


def node_map(
    problem: Problem,
    parts: int = 1000,
    *,
    interval: tuple[int, int] | None = None,
    cutoff: float | None = None,
    time_limit: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> NodeMap:
    """Divide the solutions into equal subintervals, and count the nodes that each takes to search.

    Each count is that of `solve(problem, Exact(interval=(start, stop)), cutoff=cutoff)`. Ctrl-C
    returns the map so far.

    Parameters
    ----------
    problem
        A problem that has intervals, such as a flow shop.
    parts
        The number of subintervals. If there are fewer solutions, each gets one.
    interval
        `(start, stop)`: map only the solutions with these numbers.
    cutoff
        By default, the best objective that an exact search finds first. Counts repeat exactly if no
        solution beats it.
    time_limit
        Seconds for each subinterval, and for that first search.
    device, threads
        As for `solve`.
    progress
        Show progress and notices on standard error.

    Returns
    -------
    NodeMap
        The subintervals and their nodes, which it can plot and write.

    Raises
    ------
    InputError
        If an argument is wrong, or the problem chooses its own order of positions.
    """
    request = Request(
        problem=problem,
        method=Exact(interval=interval),
        cutoff=cutoff,
        time_limit=time_limit,
        device=device,
        threads=threads,
    )
    with noting_signals(keeps_progress=False) as signals:
        return map_nodes(request, parts, signals, progress)


def map_nodes(request: Request, parts: int, signals: Sequence[int], progress: bool) -> NodeMap:
    """Make the map of a request's interval, until a signal comes."""
    problem, parts = request.problem, whole_number("parts", parts, 1, MOST_PARTS)
    monitor = Display(signals) if progress else Monitor(signals)
    request.work()  # refuses an interval that is too long
    start, stop = request.exact.interval or (0, spaces.solution_count(problem.space))
    parts = min(parts, stop - start)
    ends = (start + (stop - start) * part // parts for part in range(parts + 1))
    intervals = tuple(itertools.pairwise(ends))

    run(_within(request, (start, start + 1)), Monitor(signals))  # checks the problem, once for all
    if not is_trusted(problem):
        request = dataclasses.replace(request, problem=dataclasses.replace(problem, trusted=True))
    if request.cutoff is None:
        monitor.notice("seeking the optimum, to use as the cutoff")
        whole = dataclasses.replace(request, method="exact")
        best = run(whole, Display(signals) if progress else Monitor(signals))
        if best.status == "feasible":
            monitor.notice("the cutoff is the best objective found, which is not proved optimal")
        request = dataclasses.replace(request, cutoff=best.objective)

    nodes, finished = [0] * parts, [False] * parts
    for part, interval in enumerate(intervals):
        if signals:
            break
        result = run(_within(request, interval), Monitor(signals))
        nodes[part], finished[part] = result.nodes, result.stop_reason == "completed"
        if 10 * (part + 1) // parts > 10 * part // parts:
            monitor.notice(f"mapped {part + 1:,} of {parts:,}")
    return NodeMap(problem.name, request.cutoff, intervals, tuple(nodes), tuple(finished))


def _within(request: Request, interval: tuple[int, int]) -> Request:
    return dataclasses.replace(request, method=Exact(interval=interval))
