"""What kind of search a request gets. All that the method `auto` means is decided here.

Within an exact search, `TimeBudget` then shares out the time as these decisions allow.
"""

import dataclasses
from dataclasses import dataclass

from secateur.common.errors import InputError
from secateur.exact.settings import Exact
from secateur.exact.time_budget import AUTO_SECONDS
from secateur.heuristics.search import Stops
from secateur.heuristics.task import HeuristicTask
from secateur.model import spaces
from secateur.model.states import StateProblem
from secateur.model.task import Layering
from secateur.solver.request import Request

ENUMERABLE = 10**15  # solutions: beyond this, `auto` does not try them all


@dataclass(frozen=True, kw_only=True)
class Decisions:
    """The parts of a run. The defaults are those of a heuristic alone."""

    is_exact: bool = False
    presolves: bool = False
    """Whether the problem's own exact method comes first."""
    has_tree: bool = True
    """False if the space is too large for explorers, so that a presolve is all there is."""
    prunes: bool = False
    """Whether the problem's bounds are used."""
    layering: Layering | None = None
    """How the proof goes by layers, if it does not go depth first."""
    uses_overall_bound: bool = True
    walks_early: bool = False
    """Whether a heuristic runs before the proof and beside it."""
    walks_late: bool = False
    """Whether one is compiled only if the proof lasts."""
    rehearses: bool = False
    """Whether the problem's dial is tuned first. Otherwise only steps tune it."""
    may_deepen: bool = False
    """Whether the bound may be raised in steps."""
    heuristic_share: float | None = None
    """The share of the time that a heuristic gets on all devices while a proof is hopeless."""
    gives_up: bool = False
    """Whether to stop after `AUTO_SECONDS` unless a proof is in sight."""
    obstacle: str | None = None
    """Why the cost cannot be compiled, if it cannot. A heuristic then runs in plain Python."""


def decide(request: Request) -> Decisions:
    """Choose the parts of a run, and refuse a request that they cannot serve."""
    decisions = _for_proof(request) if _tries_proof(request) else without_proof(request)
    if (request.all or request.keep) and not decisions.is_exact:
        raise InputError("optimal solutions can be counted only by an exact search")
    if not decisions.has_tree and (request.counts or not decisions.presolves):
        most = spaces.largest_tree(request.problem.space)
        advice = "so optima cannot be counted" if request.counts else "use auto"
        raise InputError(f"an exact search takes up to {most:,} items; {advice}")
    if decisions.prunes and (original := request.problem._original):
        original.check_bounds(request.problem)
    return decisions


def without_proof(request: Request, obstacle: str | None = None) -> Decisions:
    """Choose a heuristic alone, or after a presolve."""
    presolves = _presolves(request)
    gives_up = presolves and _has_no_limit(request)
    return Decisions(presolves=presolves, gives_up=gives_up, obstacle=obstacle)


def needs_compiler(request: Request, decisions: Decisions) -> bool:
    """Whether a heuristic in plain Python would fail the user, who has asked for a proof."""
    return request.wants_proof or request.counts or (decisions.is_exact and request.has_bound)


def heuristic_stops(
    request: Request, decisions: Decisions, task: HeuristicTask, stops: Stops
) -> Stops:
    """Give `auto` a limit if it runs a heuristic alone and the user has set none."""
    if request.method != "auto" or not stops.is_open_ended:
        return stops
    patience = task.method_kernels.patience if decisions.obstacle else None
    return dataclasses.replace(stops, seconds=AUTO_SECONDS, stagnation=patience)


def _presolves(request: Request) -> bool:
    """Whether there is a presolve, and the user has not said how to search instead."""
    is_open = request.method in ("auto", "exact", "bound", Exact())
    return is_open and request.problem.presolve is not None and not _wants_heuristic(request)


def _wants_heuristic(request: Request) -> bool:
    return bool(request.iterations or request.stagnation or request.policy)


def _tries_proof(request: Request) -> bool:
    """Whether to search exactly. `auto` does if it could work, unless given heuristic options."""
    space = request.problem.space
    if request.method != "auto":
        return request.wants_proof
    if _wants_heuristic(request):
        return False
    if space.size > spaces.largest_tree(space):  # moves would never improve on so long a vector
        return _presolves(request) and not spaces.is_distinct(space)
    return request.has_bound or spaces.has_at_most(space, ENUMERABLE)


def _for_proof(request: Request) -> Decisions:
    space, presolves = request.problem.space, _presolves(request)
    if space.size <= spaces.largest_tree(space):
        return dataclasses.replace(_for_search(request), presolves=presolves)
    gives_up = request.method == "auto" and _has_no_limit(request)
    return Decisions(is_exact=True, presolves=presolves, has_tree=False, gives_up=gives_up)


def _for_search(request: Request) -> Decisions:
    has_states = isinstance(request.problem, StateProblem)
    if request.beam:
        return Decisions(is_exact=True, prunes=True, layering=Layering(request.beam.width))
    if request.method == "auto" and has_states:
        return _for_states(request)
    return _for_tree(request)


def _for_states(request: Request) -> Decisions:
    """Layers come first, as they merge more states than a table does, and are a heuristic too."""
    return Decisions(
        is_exact=True,
        prunes=True,
        layering=Layering(then_depth_first=True),
        walks_early=request.problem.heuristic is not None,
        gives_up=_has_no_limit(request),
    )


def _for_tree(request: Request) -> Decisions:
    is_auto, is_bound = request.method == "auto", request.method == "bound"
    prunes, has_own = request.method != "enumerate", request.problem.heuristic is not None
    wants_solutions = is_auto or (prunes and request.cutoff is None)
    may_deepen = (is_auto or is_bound) and request.has_bound and request.cluster is None
    share = 0.75 if may_deepen else 0.9
    if request.has_bound and not has_own:
        share = 0.5  # a bound finds solutions too, perhaps better than a method that nobody chose
    return Decisions(
        is_exact=True,
        prunes=prunes,
        uses_overall_bound=is_auto and not request.has_bound,
        walks_early=wants_solutions and not request.exact.interval and (has_own or is_bound),
        walks_late=is_auto and not has_own,
        rehearses=request.is_whole and not is_bound and not (may_deepen and request.cutoff is None),
        may_deepen=may_deepen,
        heuristic_share=share if is_auto else None,
        gives_up=is_auto and _has_no_limit(request),
    )


def _has_no_limit(request: Request) -> bool:
    return request.time_limit is None and request.energy_limit is None
