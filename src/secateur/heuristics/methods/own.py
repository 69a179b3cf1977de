"""A problem's own `Heuristic` as a method. It requests no moves: each round is one of its steps."""

from typing import Any

from secateur.heuristics.kernels import parts
from secateur.heuristics.methods.base import MethodKernels
from secateur.model import spaces
from secateur.model.problem import Heuristic
from secateur.targets import random
from secateur.targets.capture import hooks

_PATIENCE = 2000  # steps for each position, or iterations if it counts those


def method_kernels(heuristic: Heuristic, space: spaces.Space) -> MethodKernels:
    step, counts = heuristic.step, "iterations" in heuristic.memory
    iterations = _counted if counts else _one_more

    def decide(data: Any, w: Any, memory: Any) -> None:
        known = hooks.value_of(w.best_cost)
        cost = hooks.key_of_cost(step(data, memory, w.best, known, random.advance(w.random)))
        if cost < w.best_cost:
            w.best_cost, w.improved_at = cost, w.iterations
        w.iterations = iterations(w, memory)

    return MethodKernels(
        decide=decide,
        emigrate=emigrate,
        immigrate=immigrate,
        memory=heuristic.memory,
        patience=_PATIENCE * (1 if counts else space.size),
        scans=False,
    )


def emigrate(w: Any, memory: Any, migrant: Any, wants_best: bool) -> None:
    """Send the walker's best solution, which is the only one that the engine knows."""
    parts.emigrate(w, memory, migrant, True)


def immigrate(w: Any, memory: Any, migrant: Any, policy: int) -> None:
    """Keep a better migrant as `best`, where the next step finds it."""
    parts.note_migrant(w, migrant)


def _counted(w: Any, memory: Any) -> int:
    return int(memory.iterations)


def _one_more(w: Any, memory: Any) -> int:
    return int(w.iterations + 1)
