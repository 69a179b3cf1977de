"""The code that evaluates the moves that a walker requests, built for a list of neighbourhoods.

A neighbourhood is known by its place in the list, its *kind*. Each one with a delta gets a tight
loop of its own. All others share one loop, so that the cost is compiled only once.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.heuristics.kernels import parts
from secateur.heuristics.kernels.layout import OUTDATED, STAY
from secateur.heuristics.kernels.numbering import Move, Numbered
from secateur.model import adapters
from secateur.model.adapters import Function
from secateur.model.moves import Neighbourhood
from secateur.model.problem import Problem
from secateur.model.scale import INFEASIBLE, WORST
from secateur.targets.capture import hooks
from secateur.targets.primitives import read_only

Entry = tuple[Neighbourhood, Numbered]


def functions(problem: Problem, entries: Sequence[Entry], in_terms: bool) -> dict[str, Function]:
    """Build the hooks that make, scan and summarise moves, and the first kind's tabu list."""
    make, scan, update = _stay, scanner(_summed if in_terms else _costed), _filler(problem)
    for kind, (neighbourhood, moves) in enumerate(entries):
        make = _making(kind, moves, make)
        if neighbourhood.delta is not None and not in_terms:
            scan = _scanning(kind, _by_deltas(problem, neighbourhood.delta, moves), scan)
        if neighbourhood.update is not None:
            own = adapters.summarising(problem, neighbourhood.update)
            update = _updating(kind, own, moves, update)
    return {"make": make, "scan": scan, "update_summary": update, **_tabu_list(entries[0][1])}


def scanner(price: Function) -> Function:
    """Build a `scan` of some ranks, which returns the chosen move's cost and its rank, or -1."""

    def scan(
        data: Any, w: Any, memory: Any, ranks: tuple[int, int, int], trial: Any, scratch: Any
    ) -> tuple[int, int]:
        rank, stop, stride = ranks
        base, span, offset, salt = w.lowest, w.span, w.offset, w.salt
        least, chosen, before = w.found, -1, w.cost
        while rank < stop:
            number = parts.number_at(base, span, offset, salt, rank)
            cost = price(data, w, number, before, trial, scratch)
            if cost < least and (
                w.kind == STAY or hooks.allows(data, w, memory, rank, number, cost, trial)
            ):
                least, chosen = cost, rank
                stop = rank if w.wants_first else stop
            rank += stride
        return least, chosen

    return scan


def write_trial(data: Any, w: Any, number: int, trial: np.ndarray) -> bool:
    """Write the solution after a move to `trial`. Return False if there is no such move.

    No number is negative. But given the length, a GPU holds the whole solution in registers, and
    has room for only a few threads.
    """
    parts.assign(trial[: len(trial) + (0 if hooks.on_cpu else min(number, 0))], w.solution)
    return bool(hooks.make(data, w.kind, number, trial))


def _costed(data: Any, w: Any, number: int, before: int, trial: Any, scratch: Any) -> int:
    if not write_trial(data, w, number, trial):
        return WORST
    return int(hooks.key_of_cost(hooks.cost(data, trial, scratch)))


def _summed(data: Any, w: Any, number: int, before: int, trial: Any, scratch: Any) -> int:
    """Add up the partial sums that a team has just computed."""
    total = 0
    for value in w.sums:
        if value == INFEASIBLE:
            return WORST
        total += value
    return int(hooks.key_of_cost(total))


def _by_deltas(problem: Problem, given: Function, moves: Numbered) -> Function:
    """Build a `scan` that uses a delta.

    A CPU goes along a row of moves without working each out from its number, so that all that they
    have in common leaves the loop. A warp would only be split by that.
    """
    move_of, exists, delta = moves.move, moves.exists, adapters.delta_of(problem, given)
    row_end = moves.row_end

    def price_of(data: Any, w: Any, move: Move, before: int, scratch: Any) -> int:
        if not exists(w.solution, move):
            return WORST
        change = delta(data, w.solution, move, w.summary, scratch)
        return WORST if change == INFEASIBLE else hooks.key_after(before, change)

    def price(data: Any, w: Any, number: int, before: int, trial: Any, scratch: Any) -> int:
        return price_of(data, w, move_of(data, number), before, scratch)

    def seek(data: Any, w: Any, first: Move, count: int, bar: int, scratch: Any) -> tuple[int, int]:
        """Count the moves before one that costs less than the bar, and return that cost too."""
        for passed in range(count):
            cost = price_of(data, w, first[:-1] + (first[-1] + passed,), w.cost, scratch)  # noqa: RUF005
            if cost < bar:
                return passed, cost
        return count, WORST

    singly = scanner(price)

    def scan(
        data: Any, w: Any, memory: Any, ranks: tuple[int, int, int], trial: Any, scratch: Any
    ) -> Any:
        rank, stop, stride = ranks
        if not hooks.on_cpu or w.salt or stride > 1:
            return singly(data, w, memory, ranks, trial, scratch)
        least, chosen = w.found, -1
        while rank < stop:
            number = parts.number_at(w.lowest, w.span, w.offset, 0, rank)
            move = move_of(data, number)
            count = min(row_end - move[-1], stop - rank, w.lowest + w.span - number)
            passed, cost = seek(data, w, move, count, least, scratch)
            rank += passed
            if passed < count:
                if hooks.allows(data, w, memory, rank, number + passed, cost, trial):
                    least, chosen = cost, rank
                    stop = rank if w.wants_first else stop
                rank += 1
        return least, chosen

    return scan if row_end else singly


def _scanning(kind: int, own: Function, otherwise: Function) -> Function:
    def scan(data: Any, w: Any, memory: Any, ranks: Any, trial: Any, scratch: Any) -> Any:
        if w.kind == kind and w.cost < WORST:
            return own(data, w, memory, ranks, trial, scratch)
        return otherwise(data, w, memory, ranks, trial, scratch)

    return scan


def _stay(data: Any, kind: int, number: int, solution: np.ndarray) -> bool:
    return True


def _making(own_kind: int, moves: Numbered, otherwise: Function) -> Function:
    move_of, exists, apply = moves.move, moves.exists, moves.apply

    def make(data: Any, kind: int, number: int, solution: np.ndarray) -> bool:
        if kind != own_kind:
            return bool(otherwise(data, kind, number, solution))
        move = move_of(data, number)
        if not exists(solution, move):
            return False
        apply(data, solution, move)
        return True

    return make


def _filler(problem: Problem) -> Function:
    def nothing(data: Any, w: Any, part: int, scratch: Any) -> None:
        pass

    if problem.summary is None:
        return nothing
    fill = adapters.summarising(problem, problem.summary.fill)

    def update_summary(data: Any, w: Any, part: int, scratch: Any) -> None:
        fill(data, read_only(w.solution), w.summary, part, scratch)

    return update_summary


def _updating(kind: int, update: Function, moves: Numbered, otherwise: Function) -> Function:
    move_of = moves.move

    def update_summary(data: Any, w: Any, part: int, scratch: Any) -> None:
        if w.updating == OUTDATED or w.moved_kind != kind:
            otherwise(data, w, part, scratch)
        else:
            update(data, read_only(w.solution), move_of(data, w.moved), w.summary, part, scratch)

    return update_summary


def _tabu_list(moves: Numbered) -> dict[str, Function]:
    """Build the tabu hooks. `until` has the iteration at which an item may return to a position."""
    move_of, apply, extras, known = moves.move, moves.apply, moves.extras, moves.lands

    def looked_up(data: Any, solution: np.ndarray, move: Move, k: int, trial: Any) -> int:
        return known(solution, move, k)  # type: ignore[misc]

    def tried(data: Any, solution: np.ndarray, move: Move, k: int, trial: Any) -> int:
        parts.assign(trial, solution)
        apply(data, trial, move)
        return int(trial[move[k]])

    lands = tried if known is None else looked_up

    def forbid(data: Any, solution: np.ndarray, number: int, until: Any, end: int) -> None:
        move = move_of(data, number)
        for k in range(len(move) - extras):
            until[_slot(move[k], solution[move[k]], len(until))] = end

    def is_forbidden(
        data: Any, solution: Any, number: int, until: Any, now: int, trial: Any
    ) -> bool:
        move, returning = move_of(data, number), 0
        for k in range(len(move) - extras):
            item = lands(data, solution, move, k, trial)
            returning += until[_slot(move[k], item, len(until))] > now
        return returning >= (len(move) - extras if hooks.distinct else 1)

    return {"forbid": forbid, "is_forbidden": is_forbidden}


def _slot(position: int, item: int, slots: int) -> int:
    """The mask lets a GPU divide in 32 bits. A list for more pairs has a power of two of slots."""
    return int((position * hooks.items + item & 0xFFFFFFFF) % slots)


STAND_INS: dict[str, Function] = {"scan": lambda *_: (WORST, -1), "update_summary": lambda *_: None}
"""Stand-ins for a method that requests no moves."""
