"""The presolve of a knapsack with one limit, after combo (Martello, Pisinger and Toth, 1999).

A plain core is widened first. If that takes long, cores with a charge on the number of pieces
take turns with it. All share the best load, and either approach may end the search.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from secateur import Finding
from secateur.problems.knapsack.cardinality import Charge, charges_for
from secateur.problems.knapsack.core import Best, Core
from secateur.problems.knapsack.kinds import Kinds, Reduction

_MOST_BYTES = 8 << 30  # beyond this, one step takes many seconds
_WORK_FOR_CHARGE = 10  # for each kind, before a charge is sought
_WORK_FOR_FINDING = 200_000
_WORK_FOR_SOLUTION = 20  # for each item, between two solutions, as each has to be checked


class Relaxation(NamedTuple):
    """A knapsack in integers. Profits are rounded up and weights down, if at all."""

    grades: np.ndarray
    grade: Any
    """What a grade is worth. It is a float if profits may have been rounded."""
    weights: np.ndarray
    pieces: np.ndarray
    room: int
    sure: int
    """Any pieces fit that weigh no more."""
    fits: Callable[[np.ndarray], bool]
    """The exact test, for those that weigh more."""


def findings(knapsack: Relaxation, limit: Any, memory: int) -> Iterator[Finding]:
    """Solve the relaxation. If its best load is too heavy, also solve the one that is sure."""
    is_exact = limit is not None and isinstance(knapsack.grade, int)
    to_beat = math.floor(Fraction(limit) / knapsack.grade) if is_exact else -1
    is_too_heavy = False
    for found in _solve(knapsack, knapsack.room, to_beat, memory):
        if (taken := found.solution) is not None:
            is_too_heavy = knapsack.weights @ taken > knapsack.sure and not knapsack.fits(taken)
        yield found._replace(solution=None) if is_too_heavy else found
    if is_too_heavy and knapsack.sure >= 0:
        for found in _solve(knapsack, knapsack.sure, to_beat, memory):
            yield found._replace(bound=None)


def _solve(knapsack: Relaxation, capacity: int, to_beat: int, memory: int) -> Iterator[Finding]:
    reduction = Reduction(knapsack.grades, knapsack.weights, knapsack.pieces, capacity)
    total = int(reduction.kinds.profits @ reduction.kinds.counts)
    best = Best(max(-1, min(reduction.reduced(to_beat), total)))
    patience, told_at = _WORK_FOR_SOLUTION * len(knapsack.grades), -math.inf
    for bound, nodes, work in _widen(reduction.kinds, best, min(memory, _MOST_BYTES)):
        solution = None
        if best.counts is not None and work >= told_at + patience:
            solution, best.counts, told_at = reduction.solution(best.counts), None, work
        yield Finding(solution, reduction.profit(bound) * knapsack.grade, nodes)
    if best.counts is not None:
        yield Finding(reduction.solution(best.counts))


def _widen(kinds: Kinds, best: Best, memory: int) -> Iterator[tuple[int, int, int]]:
    """Yield the bound, the new nodes and all work so far, until a proof or the end of memory."""
    proofs = [[Core(kinds, Charge(), best)]]  # the cores of each cover all loads between them
    bound, nodes, work, told_at = proofs[0][0].bound(), 1, 0, -math.inf
    charge_at: float = _WORK_FOR_CHARGE * len(kinds.counts)
    while proofs and not any(all(core.is_done for core in proof) for proof in proofs):
        if work >= told_at + _WORK_FOR_FINDING:
            bound = min(bound, *(max(core.bound() for core in proof) for proof in proofs))
            yield bound, nodes, work
            nodes, told_at = 0, work
        sizes = [sum(core.bytes for core in proof) for proof in proofs]
        if sum(sizes) > memory:
            del proofs[sizes.index(max(sizes))]
        elif work > charge_at:
            charged, charge_at = [Core(kinds, each, best) for each in charges_for(kinds)], math.inf
            proofs += [charged] if charged else []
        else:
            unfinished = (core for proof in proofs for core in proof if not core.is_done)
            core = min(unfinished, key=lambda core: core.work)
            nodes, work = nodes - core.nodes, work - core.work
            core.step()
            nodes, work = nodes + core.nodes, work + core.work
    yield best.profit if proofs else bound, nodes, work
