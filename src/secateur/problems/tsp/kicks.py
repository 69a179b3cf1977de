"""The perturbation and acceptance rule of iterated local search (Martin, Otto and Felten, 1991)."""

from typing import Any

import numpy as np

from secateur.problems.tsp import ring
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.neighbours import WIDTH
from secateur.problems.tsp.ring import beside, note, steps_between, weight

FIELDS = {"cuts": (4, np.int64), "in_vain": np.int64, "slack": np.float64}

_SPAN = 100  # positions from one cut to the next, at most
_HOPS = 8  # or else, steps to a random neighbour
_PERIOD = 2  # kicks a city, in each cold or warm period
_PRIME, _ROOT = 2**31 - 1, 48271  # Lehmer's generator


def accept_or_undo(memory: Any) -> None:
    """Keep the local optimum that the last kick led to, or undo all changes since that kick.

    While there is no new record, cold and warm periods alternate. A warm one accepts a loss up to
    the slack, which then halves, and otherwise doubles. So it takes every other loss, on any scale.
    """
    loss = memory.length - memory.kept
    is_warm = memory.in_vain // (_PERIOD * len(memory.order)) % 2 == 1
    memory.in_vain += 1
    if loss > (memory.slack if is_warm else 0):
        memory.slack = 2 * memory.slack + 1 if is_warm else memory.slack
        ring.seek(memory, 0)
        memory.length = memory.kept
    elif loss > 0:
        memory.slack /= 2
    ring.keep(memory)


def kick(cities: Cities, memory: Any, chance: int) -> None:
    """Make a double bridge: the paths A B C D become A D C B. It needs at least four cities."""
    cuts = memory.cuts
    _choose_cuts(memory, chance)
    for index in range(4):
        city, after = cuts[index], beside(memory, cuts[index], 1)
        memory.length += weight(cities, cuts[index - 2], after) - weight(cities, city, after)
        ring.wake(memory, city)
        ring.wake(memory, after)
    note(memory, cuts[0], beside(memory, cuts[0], 1), cuts[3])
    for index in range(3, 0, -1):
        note(memory, cuts[(index + 1) % 4], cuts[index], beside(memory, cuts[index - 1], 1))
    ring.seek(memory, memory.noted)


def _choose_cuts(memory: Any, chance: int) -> None:
    """Choose the last city of each path, in order. They are close along the trip or in space."""
    cuts, count = memory.cuts, len(memory.order)
    city = cuts[0] = chance % count
    state, is_along = chance // count % (_PRIME - 1) + 1, chance < 2**61
    for made in range(1, 4):
        for _ in range(1 if is_along else _HOPS):
            state = state * _ROOT % _PRIME
            if is_along:
                city = memory.order[(memory.place[city] + state % _SPAN) % count]
            else:
                city = memory.near[0, city, state % WIDTH]
        while city == cuts[0] or city == cuts[made - 1] or city == cuts[made // 2]:
            city = beside(memory, city, 1)
        slot, steps = made, steps_between(memory, cuts[0], city, 1)
        while steps_between(memory, cuts[0], cuts[slot - 1], 1) > steps:
            cuts[slot] = cuts[slot - 1]
            slot -= 1
        cuts[slot] = city
