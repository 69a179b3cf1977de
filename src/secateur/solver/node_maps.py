"""`node_map`: the nodes in each subinterval of a problem's solutions."""

import dataclasses
import functools
import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from secateur.common.arguments import whole_number
from secateur.common.errors import InputError
from secateur.common.signals import noting_signals
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.settings import Exact
from secateur.exact.work import Work
from secateur.exact.worker_group import SLICE, WorkerFactory, rows_to_rank
from secateur.exact.workers.worker import Worker
from secateur.model import spaces
from secateur.model.problem import Problem, without_outdated
from secateur.model.scale import WORST
from secateur.results.node_map import NodeMap
from secateur.runtime.background import in_background
from secateur.runtime.display import Display
from secateur.runtime.monitor import Monitor
from secateur.solver.auto import decide
from secateur.solver.backends import LocalBackend
from secateur.solver.job import Job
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
    device: str = "cpu",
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
        As for `solve`, but `auto` adds no GPUs. Each device takes a subinterval at a time.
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
    watcher = Display if progress else Monitor
    problem, monitor = without_outdated(request.problem), watcher(signals)
    if request.counts:
        raise InputError("a problem whose solutions are counted, such as queens, has no map")
    request.work()  # refuses an interval that is too long
    start, stop = request.exact.interval or (0, spaces.solution_count(problem.space))
    parts = min(whole_number("parts", parts, 1, MOST_PARTS), stop - start)
    ends = (start + (stop - start) * part // parts for part in range(parts + 1))
    intervals, cutoff = tuple(itertools.pairwise(ends)), request.cutoff

    first = dataclasses.replace(request, problem=problem, method=Exact(interval=(start, start + 1)))
    job = Job(first, decide(first), LocalBackend(first, monitor), None, monitor)
    monitor.waiting_for(job.check_compiled)
    if cutoff is None:
        monitor.notice("seeking the optimum, to use as the cutoff")
        best = run(dataclasses.replace(request, method="exact"), watcher(signals))
        if best.status == "feasible":
            monitor.notice("the cutoff is the best objective found, which is not proved optimal")
        cutoff = best.objective
    survey = _Survey(job, intervals, WORST if cutoff is None else job.task.scale.limit(cutoff))
    monitor.unless_interrupted(survey.run)
    finished = tuple(survey.finished)  # first, as a device may not have stopped yet
    return NodeMap(problem.name, cutoff, intervals, tuple(survey.nodes), finished)


class _Survey:
    """Searches subintervals one by one. A solve for each would spend its time making workers."""

    def __init__(self, job: Job, intervals: Sequence[tuple[int, int]], limit: int) -> None:
        self.nodes, self.finished = [0] * len(intervals), [False] * len(intervals)
        self._job, self._intervals, self._limit = job, intervals, limit
        self._untaken, self._is_over = iter(range(len(intervals))), False

    def run(self) -> None:
        factories = self._job.backend.plan().chosen
        try:
            for device in [in_background(functools.partial(self._drive, f)) for f in factories]:
                device.result()
        finally:
            self._is_over = True

    def _parts(self) -> Iterator[int]:
        """Yield the numbers of parts that no device has taken, and say how far the survey is."""
        monitor, count = self._job.monitor, len(self._intervals)
        for part in self._untaken:
            if self._is_over or monitor.interrupted:
                return
            yield part
            if 10 * (part + 1) // count > 10 * part // count:
                monitor.notice(f"mapped {part + 1:,} of {count:,}")

    def _drive(self, factory: WorkerFactory) -> None:
        """Keep a device at work. A worker never forgets a solution, so then a new one goes on."""
        parts, is_spent = self._parts(), True
        while is_spent:
            with closing(factory(self._job.task, self._job.monitor.notice)) as worker:
                is_spent = any(self._search(worker, part) for part in parts)

    def _search(self, worker: Worker, part: int) -> bool:
        """Count the nodes of a part. Return whether a solution in it has beaten the cutoff."""
        job, task = self._job, self._job.task
        pool, deadline = Pool(task.space), time.perf_counter() + job.stops.seconds
        pool.add(PackedWork.of(Work.interval(task.space, *self._intervals[part])))
        worker.loosen(self._limit)
        is_busy = has_found = False
        while is_busy or len(pool):
            if not is_busy:
                pool.put_back(worker.accept(pool.take(worker.width)))
            rows = rows_to_rank(task.depth, sort_children=has_found or self._limit == WORST)
            report = worker.explore(min(SLICE, max(0, deadline - time.perf_counter())), rows)
            is_busy, has_found = report.busy > 0, report.best is not None
            self.nodes[part] += report.nodes
            if time.perf_counter() >= deadline or self._is_over or job.monitor.interrupted:
                break
        self.finished[part] = not (is_busy or len(pool))
        if is_busy:
            worker.drain()
        return has_found
