"""The perturbation of iterated local search: double bridges (Martin, Otto and Felten, 1991).

A kick on a large trip is many of them in one region, as chains soon take back a single one. Since
`merging` judges each change apart, a loss in one place does not spoil a gain in another.
"""

from typing import Any

import numpy as np

from secateur.problems.tsp import moves, ring
from secateur.problems.tsp.chains import MOST_CUTS
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.prices import FAR, is_directed, owner, wide

FIELDS = {"bridge": (4, np.int64), "luck": np.int64}

_MOST_BRIDGES, _CITIES_A_BRIDGE = 400, 10
_DRAWS = 16  # edges at most, of which a kick starts at the worst
_HOPS = 30  # steps to a random candidate, from one cut to the next, at most
_SPAN = 100  # or else, positions along the trip
_PRIME, _ROOT = 2**31 - 1, 48271  # Lehmer's generator


def kick(cities: Cities, memory: Any, chance: int) -> None:
    """Perturb the kept trip, which must have at least four cities."""
    count = len(memory.order)
    memory.luck = chance % (_PRIME - 1) + 1
    position = _draw(memory, count)
    for _ in range(_draw(memory, _DRAWS)):
        position = _worse(memory, position, _draw(memory, count))
    is_single = is_directed(memory) or memory.most_cuts < MOST_CUTS
    is_along = is_single and _draw(memory, 2) == 0
    hops = 0 if is_along else 1 + _draw(memory, _HOPS)
    bridges = 1 if is_single else min(_MOST_BRIDGES, 1 + count // _CITIES_A_BRIDGE)
    for _ in range(1 + _draw(memory, bridges)):
        last = _choose_cuts(memory, position, hops)
        position = _worse(memory, last, memory.bridge[_draw(memory, 4)])
        for index in range(4):  # A B C D become A D C B: the first cut pairs with the third
            memory.ports[index] = memory.order[memory.bridge[index // 2 + index % 2 * 2]] ^ 1
            memory.cuts[index] = ring.rank(memory, memory.ports[index])
        if moves.plan(memory, 4, 2) == 4:  # an earlier bridge may be in the way
            moves.make(cities, memory, 4, 2)
            moves.commit(memory)


def _choose_cuts(memory: Any, position: int, hops: int) -> int:
    """Walk at random to three more positions. Sort all into `bridge`, and return the last."""
    bridge = memory.bridge
    bridge[0] = position
    for made in range(1, 4):
        if hops == 0:
            position = (position + _draw(memory, _SPAN)) % len(memory.order)
        for _ in range(hops):
            near = memory.near[owner(memory, memory.order[position])]
            position = memory.place[wide(near[_draw(memory, len(near))])] // 2
        while position in (bridge[0], bridge[made - 1], bridge[made // 2]):
            position = (position + 1) % len(memory.order)
        slot = made
        while slot > 0 and bridge[slot - 1] > position:
            bridge[slot] = bridge[slot - 1]
            slot -= 1
        bridge[slot] = position
    return position


def _worse(memory: Any, one: int, other: int) -> int:
    """Return the position whose edge is further above its cheapest candidate.

    Walks drift into clusters. This leads them back to the long edges, where more is to be gained.
    """
    chosen, most = one, -FAR
    for position in (one, other):
        port = memory.order[position] ^ 1
        excess = memory.edge[port] - memory.near_price[owner(memory, port), 0]
        if excess > most:
            chosen, most = position, excess
    return chosen


def _draw(memory: Any, choices: int) -> int:
    memory.luck = memory.luck * _ROOT % _PRIME
    return int(memory.luck * choices >> 31)
