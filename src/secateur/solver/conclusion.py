"""From the outcome of a search to a result that says no more than was proved."""

import dataclasses
from typing import TypeVar

from secateur.common.errors import InputError, VerificationError
from secateur.exact.ledger import Contribution
from secateur.exact.search import Outcome
from secateur.exact.search_settings import SearchSettings
from secateur.model.problem import Problem, bare_cost, neighbourhoods_of
from secateur.model.scale import WORST, Scale
from secateur.model.solution import Solution
from secateur.model.task import Task
from secateur.results.fields import Moment, Share, Status, ThreadShare
from secateur.results.result import Result
from secateur.runtime.status import Progress, SearchStatus

_Part = TypeVar("_Part", Share, ThreadShare)


def conclude(task: Task, outcome: Outcome, settings: SearchSettings) -> Result:
    facts = outcome.progress, outcome.ledger, settings.limit, outcome.stop_reason, settings.seed
    result = result_of(task.problem, task.scale, *facts)
    workers = shares((), outcome)
    return dataclasses.replace(result, compile_seconds=outcome.compile_seconds, workers=workers)


def result_of(
    problem: Problem,
    scale: Scale,
    progress: Progress,
    search_status: SearchStatus,
    cutoff: int,
    reason: str,
    seed: int,
) -> Result:
    """Verify the incumbent, and claim a proof only if nothing of the problem is outstanding."""
    best = progress.incumbent
    status: Status = "unknown" if best is None else "feasible"
    if progress.closed and search_status.is_whole:
        status = "optimal" if best else "infeasible" if cutoff == WORST else "cutoff"
    objective = None if best is None else verified(problem, scale, best)
    return Result(
        status=status,
        stop_reason="completed" if progress.closed else reason,
        objective=objective,
        bound=objective if status == "optimal" else progress.bound,
        gap=progress.gap,
        tolerance=scale.tolerance(progress.bound if objective is None else objective),
        solution=None if best is None else best.order,
        labels=None if best is None else problem.label(best.order),
        nodes=progress.nodes,
        search_seconds=progress.seconds,
        compile_seconds=0,
        seed=seed,
        workers=(),
        history=tuple(Moment(*moment) for moment in search_status.history),
    )


def shares(earlier: tuple[Share, ...], outcome: Outcome) -> tuple[Share, ...]:
    """List each worker's share of a search, added to what it did in earlier ones."""
    unmatched, rows = list(earlier), []
    for contribution in outcome.ledger.contributions():
        row = _share(contribution, outcome.progress.seconds)
        alike = (w for w in unmatched if (w.device, w.explorers) == (row.device, row.explorers))
        if before := next(alike, None):  # a card that was named twice is two workers
            unmatched.remove(before)
            threads = tuple(map(_added, row.threads, before.threads)) or row.threads
            row = dataclasses.replace(_added(row, before), threads=threads)
        rows.append(row)
    total = max(1, sum(row.nodes for row in unmatched + rows))
    return tuple(dataclasses.replace(row, share=row.nodes / total) for row in unmatched + rows)


def _share(contribution: Contribution, seconds: float) -> Share:
    name, explorers, nodes, effort = contribution
    threads = tuple(
        ThreadShare(nodes=t.nodes, steals=t.steals, idle_seconds=max(0, seconds - t.seconds))
        for t in effort.threads
    )
    return Share(
        device=name,
        explorers=explorers,
        nodes=nodes,
        share=0,
        idle_seconds=max(0, seconds - effort.seconds),
        steals=effort.steals,
        threads=threads,
    )


def _added(one: _Part, other: _Part) -> _Part:
    idle = (one.idle_seconds or 0) + (other.idle_seconds or 0)
    nodes, steals = one.nodes + other.nodes, one.steals + other.steals
    return dataclasses.replace(one, nodes=nodes, steals=steals, idle_seconds=idle)


def verified(problem: Problem, scale: Scale, solution: Solution) -> float:
    """Recompute a solution's cost from the original data, and raise if the search gave another."""
    items, claimed = list(solution.order), scale.value(solution.cost)
    try:
        cost = bare_cost(problem, items)
    except InputError as error:
        raise VerificationError(f"the search returned {items}, but {error}") from error
    except (ArithmeticError, IndexError) as error:
        raise VerificationError(f"cost fails for {items} in plain Python: {error!r}") from error
    if claimed is None or not abs(cost - claimed) <= 2 * scale.tolerance(claimed):
        has_deltas = any(each.delta for each in neighbourhoods_of(problem))
        hint = "; a delta may be wrong" if has_deltas else "; it must be the same at each call"
        raise VerificationError(
            f"the search gave {items} the cost {claimed}, "
            f"but from the original data it costs {cost}{hint}"
        )
    return float(cost) if scale.real else scale.shown(solution.cost) or 0


def trimmed(result: Result, problem: Problem) -> Result:
    """Cut a result's solutions off where they end, if the problem's may end early."""
    if result.solution is None:
        return result
    solution = problem._trimmed(result.solution)
    kept = result.solutions and tuple(map(problem._trimmed, result.solutions))
    return dataclasses.replace(
        result, solution=solution, labels=problem.label(solution), solutions=kept
    )
