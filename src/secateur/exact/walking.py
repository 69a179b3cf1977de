"""Runs a problem's heuristic before a proof and beside it."""

import time
from typing import Protocol

from secateur.exact.ledger import WorkLedger
from secateur.model.problem import HEAD_START, Problem
from secateur.model.solution import Solution

PATIENCE = 300  # steps a position without improvement that end the head start
CHUNK = 0.005  # seconds between a walk's exchanges with the ledger
LEAST_SHARE = 0.1  # of a core, for a walk that competes with explorers


class Walker(Protocol):
    """A heuristic that runs on the calling thread, a few steps at a time."""

    pace: int
    """The steps to take at a time, which the caller tunes."""

    def advance(self, steps: int, incumbent: Solution | None) -> Solution | None:
        """Return a solution only if it beats both the incumbent and all of this walker's."""

    def close(self) -> None:
        """Give back the device."""


def lead(walk: Walker, ledger: WorkLedger, problem: Problem, time_limit: float) -> None:
    """Walk alone until progress stalls, and for at least one step. Then start the proof."""
    head_start = getattr(problem.heuristic, "head_start", HEAD_START)
    deadline, size, in_vain = min(head_start, time_limit / 4), problem.space.size, 0
    while True:
        improved, steps, _ = _exchange(walk, ledger)
        in_vain = 0 if improved else in_vain + steps
        if in_vain > PATIENCE * size or ledger.seconds > deadline or ledger.stopping:
            ledger.open()
            return


def accompany(walk: Walker, ledger: WorkLedger, shares_cores: bool) -> None:
    """Walk until the search stops. Where explorers need the core, rest more as hope fades."""
    while not ledger.stopping:
        ledger.pass_gate()
        _, _, seconds = _exchange(walk, ledger)
        if shares_cores and (promise := ledger.promise(otherwise=1)) < 1:
            ledger.wait(seconds * (1 / max(promise, LEAST_SHARE) - 1))


def _exchange(walk: Walker, ledger: WorkLedger) -> tuple[bool, int, float]:
    """Take one chunk of steps. Return whether it improved, its steps and its seconds."""
    steps, began = walk.pace, time.perf_counter()
    found = walk.advance(steps, ledger.incumbent)
    seconds = time.perf_counter() - began
    ledger.offer(found)
    walk.pace = 2 * steps if seconds < CHUNK else max(1, steps // 2)
    return found is not None, steps, seconds
