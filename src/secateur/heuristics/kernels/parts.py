"""The parts of all methods: requests, moves and random draws. `w` is a walker; costs are keys."""

import math
from typing import Any

import numpy as np

from secateur.heuristics.kernels.layout import (
    ADOPTED,
    FRESH,
    ONE_MOVE_OLD,
    OUTDATED,
    REPLACE_IF_BETTER,
    STAY,
)
from secateur.model.scale import WORST
from secateur.targets import random
from secateur.targets.capture import hooks


def draw(w: Any, count: int) -> int:
    """Draw a random integer below `count`, or 0 if there is none."""
    return random.advance(w.random) % max(count, 1)


def request(w: Any, kind: int, base: int, span: int, bar: int, wants_first: bool) -> None:
    """Request each of `span` moves once, from a random one on, so that ties fall at random."""
    w.kind, w.lowest, w.span, w.offset, w.salt = kind, base, span, draw(w, span), 0
    w.count, w.rank, w.wants_first, w.found, w.chosen = span, 0, wants_first, bar, -1


def sample(w: Any, count: int) -> None:
    """Narrow the request just made to `count` moves, each drawn at random."""
    w.count, w.salt = count if w.span else 0, 1 + random.advance(w.random)


def request_cost(w: Any) -> None:
    """Have `w.cost` computed, for a solution that was changed by other means than `take`."""
    request(w, STAY, 0, 1, WORST, False)
    w.age = OUTDATED


def number_at(base: int, span: int, offset: int, salt: int, rank: int) -> int:
    """Return the number of the move that has this rank in a request."""
    if salt:
        return base + random.scramble(salt + rank) % span
    return base + offset + rank - (span if offset + rank >= span else 0)


def chosen_number(w: Any) -> int:
    """Return the number of the move that the last request chose."""
    return number_at(w.lowest, w.span, w.offset, w.salt, w.chosen)


def take(data: Any, w: Any) -> None:
    """Make the move that the last request chose."""
    w.moved_kind, w.moved, w.cost = w.kind, chosen_number(w), w.found
    hooks.make(data, w.kind, w.moved, w.solution)
    if hooks.drifts and w.cost < w.best_cost:  # a sum of float deltas is no ground for a record
        w.cost = hooks.key_of_cost(hooks.cost(data, w.solution, w.scratch))
    w.age = ONE_MOVE_OLD if w.age == FRESH else OUTDATED
    note_best(w)


def note_best(w: Any) -> None:
    """Keep the solution, if it is the walker's best."""
    if w.cost < w.best_cost and hooks.last_tie(w.cost) < w.best_cost:
        assign(w.best, w.solution)
        w.best_cost, w.improved_at = w.cost, w.iterations


def note_migrant(w: Any, migrant: Any) -> None:
    """Keep a migrant, if it beats the walker's best."""
    if migrant.cost < w.best_cost:
        assign(w.best, migrant.solution)
        w.best_cost, w.improved_at = migrant.cost, w.iterations


def kick(data: Any, w: Any, kind: int, strength: int) -> None:
    """Make `strength` random moves."""
    size = hooks.sizes[kind]
    for _ in range(4 * strength if size else 0):  # some numbers stand for no move
        if strength > 0 and hooks.make(data, kind, draw(w, size), w.solution):
            strength -= 1


def scatter(w: Any) -> None:
    """Draw a new solution."""
    if hooks.distinct:
        shuffle(w, w.solution, hooks.low, hooks.loose)
    else:
        for position in range(len(w.solution)):
            w.solution[position] = draw(w, hooks.choices[position])


def shuffle(w: Any, items: np.ndarray, low: int, count: int) -> None:
    """Shuffle `count` items from the position `low` on."""
    for placed in range(1, count):
        here, there = low + placed, low + draw(w, placed + 1)
        items[here], items[there] = items[there], items[here]


def begin(data: Any, w: Any) -> None:
    """Start from a random solution, or near the best one if random ones seem to be infeasible."""
    scatter(w)
    if w.cost == WORST > w.best_cost:
        assign(w.solution, w.best)
        kick(data, w, hooks.kicking, 1 + draw(w, 4))
    elif w.best_cost == WORST and w.iterations == 1 and not hooks.distinct:
        for position in range(len(w.solution)):
            w.solution[position] = 0
    request_cost(w)


def worsening(cost: int, before: int) -> float:
    """Return how much worse `cost` is, in the problem's units. Both costs must be feasible."""
    return float(hooks.sign * (hooks.value_of(cost) - hooks.value_of(before)))


def tolerated(chance: int) -> float:
    """Turn a random integer into the loss that Metropolis's rule accepts at a temperature of 1."""
    return -math.log((chance + 1) / 2**62)


def assign(destination: np.ndarray, source: np.ndarray) -> None:
    """Copy a solution."""
    for position in range(len(destination)):
        destination[position] = source[position]


def emigrate(w: Any, memory: Any, migrant: Any, wants_best: bool) -> None:
    """Send the walker's best solution or its current one, for a method that has no population."""
    is_settled = not wants_best and w.age != OUTDATED
    migrant.cost = w.cost if is_settled else w.best_cost
    assign(migrant.solution, w.solution if is_settled else w.best)


def immigrate(w: Any, memory: Any, migrant: Any, policy: int) -> None:
    """Go on from a migrant. It counts as worse unless it beats the walker's best."""
    if policy != REPLACE_IF_BETTER or migrant.cost < w.best_cost:
        assign(w.solution, migrant.solution)
        w.cost, w.phase, w.age = migrant.cost, ADOPTED, OUTDATED
        w.kind = w.count = w.rank = w.is_out = 0
        note_best(w)


def allow_all(
    data: Any, w: Any, memory: Any, rank: int, number: int, cost: int, trial: Any
) -> bool:
    return True
