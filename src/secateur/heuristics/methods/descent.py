"""The loop that most methods share: propose a solution, descend from it, accept or reject it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.heuristics.kernels import parts
from secateur.heuristics.kernels.layout import ADOPTED, OWN_PHASES, START
from secateur.model.scale import WORST
from secateur.targets.capture import hooks

FIELDS = dict.fromkeys(("descends", "wants_first", "failures", "moves", "step", "is_new"), np.int64)
_MOST_MOVES = 100  # of a descent, for each position: inexact deltas could lead it in a circle
_PROPOSING, _DESCENDING = OWN_PHASES, OWN_PHASES + 1


def loop(propose: Callable[..., bool], accept: Callable[..., None]) -> Callable[..., None]:
    """Build a method's `decide`. An iteration is once round the loop.

    `propose(data, w, memory)` is called with `memory.step` counting from 0, for as long as it
    returns True to say that it has made a request. `accept(w, memory)` sees the local optimum.
    `memory.is_new` says that the walker has no past: it has just started, or taken in a migrant.
    """

    def decide(data: Any, w: Any, memory: Any) -> None:
        if w.phase in (START, ADOPTED):
            memory.is_new, memory.step = True, 0
        if w.phase == _DESCENDING:
            is_descending = go_on(data, w, memory)
        elif w.phase != ADOPTED and propose(data, w, memory):
            w.phase, memory.step = _PROPOSING, memory.step + 1
            return
        else:
            w.phase, memory.failures, is_descending = _DESCENDING, 0, memory.descends != 0
            w.kind = memory.moves = 0
        if is_descending:
            bar = hooks.first_tie(w.cost)
            parts.request(w, w.kind, 0, hooks.sizes[w.kind], bar, memory.wants_first)
        else:
            accept(w, memory)
            w.phase, w.iterations = _PROPOSING, w.iterations + 1
            w.kind = memory.is_new = memory.step = 0

    return decide


def go_on(data: Any, w: Any, memory: Any) -> bool:
    """Take the chosen move, or else the next neighbourhood. False once all have failed in a row."""
    if w.chosen >= 0:
        parts.take(data, w)
        memory.failures, memory.moves = 0, memory.moves + 1
        return bool(memory.moves < _MOST_MOVES * (10 + len(w.solution)))
    memory.failures += 1
    w.kind = (w.kind + 1) % hooks.searched
    return bool(memory.failures < hooks.searched)


def is_lost(w: Any, memory: Any) -> bool:
    """Return whether the walker has no feasible solution of its own to go on from."""
    return bool(memory.is_new or w.best_cost == WORST)
