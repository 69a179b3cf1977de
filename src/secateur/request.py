"""A request to solve: check it, run its searches, and say no more than they have proved."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from secateur.errors import InputError, VerificationError
from secateur.exact.probe import Probe
from secateur.exact.task import Task
from secateur.exact.work import Work
from secateur.methods import Exact
from secateur.model import spaces
from secateur.model.checker import look_for_contradictions
from secateur.model.checks import one_of, real_number, whole_number
from secateur.model.problem import Problem
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.result import Incumbent, Moment, Result, Share, Status
from secateur.runtime.monitor import Monitor
from secateur.runtime.plan import Plan, make_plan
from secateur.runtime.search import Outcome, Search, Settings

METHODS = ("auto", "exact", "enumerate")
MAX_KEPT_ITEMS = 10**7  # solutions listed, times their size
QUICK_CHECK_SECONDS, QUICK_CHECK_SOLUTIONS = 0.5, 300


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `solve`."""

    problem: Problem
    method: str | Exact = "auto"
    device: str = "auto"
    threads: int | None = None
    time_limit: float | None = None
    seed: int = 0
    cutoff: float | None = None
    all: bool = False
    keep: int = 0
    initial: Sequence[int] | None = None
    callback: Callable[[Incumbent], object] | None = None

    def run(self, monitor: Monitor) -> Result:
        """Everything that can be refused cheaply is refused before anything is compiled."""
        began, problem = time.perf_counter(), checked_problem(self.problem)
        settings, plan = self._settings(), self._plan()
        keep = whole_number("keep", self.keep, 0, MAX_KEPT_ITEMS // problem.space.size)
        cutoff = None if self.cutoff is None else real_number("cutoff", self.cutoff)
        if self.callback is not None and not callable(self.callback):
            raise InputError(f"callback must be a function, not {self.callback!r}")
        if (self.all or keep) and not settings.is_whole:
            raise InputError("optimal solutions cannot be counted in an interval")

        probe = Probe(problem, monitor.notice)
        task = Task(problem, probe.scale(), prune=self.method != "enumerate")
        if not settings.is_whole and not task.steps.any_prefix:
            raise InputError("this problem chooses its own positions, so it has no intervals")
        if not problem.trusted:
            look_for_contradictions(
                problem,
                task.scale,
                probe.value,
                QUICK_CHECK_SECONDS,
                QUICK_CHECK_SOLUTIONS,
                settings.seed,
                task.prune,
            )
        limit = WORST if cutoff is None else task.scale.limit(cutoff)
        settings = dataclasses.replace(settings, limit=limit, initial=self._start(task, limit))
        monitor.improved = lambda solution, seconds: self._call_back(task, solution, seconds)
        preparing = time.perf_counter() - began

        result = conclude(task, Search(task, settings, plan, monitor).run(), settings)
        if (self.all or keep) and result.stop_reason == "completed":
            result = _count(task, settings, plan, monitor, result, keep)
        return dataclasses.replace(result, compile_seconds=result.compile_seconds + preparing)

    def _settings(self) -> Settings:
        space, exact = self.problem.space, self._exact()
        leaves = spaces.solution_count(space)
        start, stop = exact.interval or (0, leaves)
        if stop > leaves:
            shown = f", {leaves}" if leaves < 10**70 else ""
            raise InputError(f"the interval must stop at or before the number of solutions{shown}")
        if exact.interval and self.initial is not None:
            raise InputError(
                "an interval cannot be searched from an initial solution; use a cutoff"
            )
        is_auto, limited = self.method == "auto", self.time_limit is not None
        wants_heuristic = is_auto or (self.method != "enumerate" and self.cutoff is None)
        return Settings(
            work=Work.interval(space, start, stop),
            is_whole=stop - start == leaves,
            time_limit=min(real_number("time_limit", self.time_limit, 0), 1e300)
            if limited
            else math.inf,
            gives_up=is_auto and not limited,
            heuristic=wants_heuristic and not exact.interval and self.problem.heuristic is not None,
            best_first=exact.best_first if self.method != "enumerate" else False,
            seed=whole_number("seed", self.seed, 0),
        )

    def _exact(self) -> Exact:
        if isinstance(self.method, Exact):
            return self.method
        one_of("method", self.method, METHODS)
        return Exact()

    def _plan(self) -> Plan:
        return make_plan(self.device, self.threads, self._exact().explorers)

    def _start(self, task: Task, limit: int) -> Solution | None:
        if self.initial is None:
            return None
        items = spaces.checked_solution(task.space, self.initial, "initial")
        cost = self.problem.evaluate(items)
        if task.scale.key(cost) == WORST:
            raise InputError("the initial solution is infeasible")
        if task.scale.key(cost) >= limit:
            raise InputError(f"the initial solution costs {cost}, which does not beat the cutoff")
        return Solution(task.scale.key(cost), items)

    def _call_back(self, task: Task, solution: Solution, seconds: float) -> None:
        if self.callback is not None:
            labels = self.problem.label(solution.order)
            self.callback(Incumbent(_verified(task, solution), solution.order, labels, seconds))


def checked_problem(problem: Problem) -> Problem:
    """`problem`, if it is one."""
    if not isinstance(problem, Problem):
        kind = type(problem).__name__
        raise InputError(f"problem must be a Problem, not a {kind}; see read and flowshop")
    return problem


def conclude(task: Task, outcome: Outcome, settings: Settings) -> Result:
    """Verify the incumbent, and claim a proof only if nothing of the problem is outstanding."""
    standing, best = outcome.standing, outcome.standing.incumbent
    status: Status = "unknown" if best is None else "feasible"
    if standing.closed and settings.is_whole:
        status = "optimal" if best else "infeasible" if settings.limit == WORST else "cutoff"
    objective = None if best is None else _verified(task, best)
    return Result(
        status=status,
        stop_reason=outcome.stop_reason,
        objective=objective,
        bound=objective if status == "optimal" else standing.bound,
        gap=standing.gap,
        tolerance=task.scale.tolerance(standing.bound if objective is None else objective),
        solution=None if best is None else best.order,
        labels=None if best is None else task.problem.label(best.order),
        nodes=standing.nodes,
        search_seconds=standing.seconds,
        compile_seconds=outcome.compile_seconds,
        seed=settings.seed,
        workers=_shares(
            [(a.worker.name, a.worker.explorers, a.nodes) for a in outcome.ledger.accounts]
        ),
        history=tuple(Moment(*moment) for moment in outcome.ledger.history),
    )


def _count(
    task: Task, settings: Settings, plan: Plan, monitor: Monitor, proof: Result, keep: int
) -> Result:
    """Search again with the limit fixed just past the optimum, so that counts only ever add up."""
    if proof.objective is None:
        return dataclasses.replace(proof, count=0, solutions=() if keep else None)
    task = dataclasses.replace(task, counting=True, room=keep)
    optimum = task.scale.key(proof.objective)
    settings = Settings(
        work=settings.work,
        is_whole=False,  # no bound is reported, as nothing is being proved
        limit=task.scale.last_tie(optimum) + 1,
        time_limit=max(0.0, settings.time_limit - proof.search_seconds),
        gives_up=settings.gives_up,
        best_first=False,
    )
    monitor.begin()
    monitor.notice("the optimum is proved; counting the solutions that reach it")
    outcome = Search(task, settings, plan, monitor).run()
    ledger, is_complete = outcome.ledger, outcome.standing.closed
    if is_complete and not ledger.counted:
        raise VerificationError(
            "the problem has a wrong bound: it rules out every optimal solution"
        )
    solutions = sorted(ledger.listed)[:keep]
    for items in solutions:
        _verified(task, Solution(optimum, items))
    both = [(w.device, w.explorers, w.nodes) for w in proof.workers]
    both += [(a.worker.name, a.worker.explorers, a.nodes) for a in ledger.accounts]
    totals = {
        (name, size): sum(n for *other, n in both if other == [name, size])
        for name, size, _ in both
    }
    return dataclasses.replace(
        proof,
        stop_reason=outcome.stop_reason,
        count=ledger.counted if is_complete else None,
        solutions=tuple(solutions) if keep else None,
        nodes=proof.nodes + outcome.standing.nodes,
        search_seconds=proof.search_seconds + outcome.standing.seconds,
        compile_seconds=proof.compile_seconds + outcome.compile_seconds,
        workers=_shares([(*worker, nodes) for worker, nodes in totals.items()]),
    )


def _shares(workers: list[tuple[str, int, int]]) -> tuple[Share, ...]:
    total = max(1, sum(nodes for _, _, nodes in workers))
    return tuple(Share(name, explorers, nodes, nodes / total) for name, explorers, nodes in workers)


def _verified(task: Task, solution: Solution) -> float:
    """The solution's cost from the original data, if that is what its finder said."""
    items, claimed = list(solution.order), task.scale.value(solution.cost)
    try:
        cost = task.problem.evaluate(items)
    except InputError as error:
        raise VerificationError(f"the search returned {items}, but {error}") from error
    if claimed is None or not abs(cost - claimed) <= 2 * task.scale.tolerance(claimed):
        raise VerificationError(
            f"the search gave {items} the cost {claimed}, "
            f"but from the original data it costs {cost}"
        )
    return float(cost) if task.scale.real else int(cost)
