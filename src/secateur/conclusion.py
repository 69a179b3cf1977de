"""From the outcome of a search to a result that says no more than was proved."""

import dataclasses
from typing import TypeVar

from secateur.errors import InputError, VerificationError
from secateur.exact.task import Task
from secateur.model.problem import Problem, bare_cost, neighbourhoods_of
from secateur.model.scale import WORST, Scale
from secateur.model.solution import Solution
from secateur.result import Moment, Result, Share, Status, ThreadShare
from secateur.runtime.proof import Contribution
from secateur.runtime.scoreboard import Scoreboard, Standing
from secateur.runtime.search import Outcome, Settings

_Part = TypeVar("_Part", Share, ThreadShare)


def conclude(task: Task, outcome: Outcome, settings: Settings) -> Result:
    """The result of an exact search."""
    facts = outcome.standing, outcome.ledger, settings.limit, outcome.stop_reason, settings.seed
    result = result_of(task.problem, task.scale, *facts)
    workers = shares((), outcome)
    return dataclasses.replace(result, compile_seconds=outcome.compile_seconds, workers=workers)


def result_of(
    problem: Problem,
    scale: Scale,
    standing: Standing,
    board: Scoreboard,
    cutoff: int,
    reason: str,
    seed: int,
) -> Result:
    """Verify the incumbent, and claim a proof only if nothing of the problem is outstanding."""
    best = standing.incumbent
    status: Status = "unknown" if best is None else "feasible"
    if standing.closed and board.is_whole:
        status = "optimal" if best else "infeasible" if cutoff == WORST else "cutoff"
    objective = None if best is None else verified(problem, scale, best)
    return Result(
        status=status,
        stop_reason="completed" if standing.closed else reason,
        objective=objective,
        bound=objective if status == "optimal" else standing.bound,
        gap=standing.gap,
        tolerance=scale.tolerance(standing.bound if objective is None else objective),
        solution=None if best is None else best.order,
        labels=None if best is None else problem.label(best.order),
        nodes=standing.nodes,
        search_seconds=standing.seconds,
        compile_seconds=0,
        seed=seed,
        workers=(),
        history=tuple(Moment(*moment) for moment in board.history),
    )


def shares(earlier: tuple[Share, ...], outcome: Outcome) -> tuple[Share, ...]:
    """The workers of a search, with what they did in earlier ones."""
    unmatched, rows = list(earlier), []
    for contribution in outcome.ledger.contributions():
        row = _share(contribution, outcome.standing.seconds)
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
        ThreadShare(
            nodes=each.nodes, steals=each.steals, idle_seconds=max(0, seconds - each.seconds)
        )
        for each in effort.threads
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
    """The solution's cost from the original data, if that is what its finder said."""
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
