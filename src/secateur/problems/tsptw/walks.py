"""The cheapest walk home from each place at each time, as a relaxation of the rest of a tour.

A *walk* keeps to the windows, but may skip places and repeat them. It earns a place's *prize* at
each visit. The rest of a tour is a walk that earns the prizes of the places that are left, so the
cheapest walk plus those prizes is a bound, whatever they are (Christofides, Mingozzi and Toth,
1981).

Each place has a few *neighbours*. A walk remembers a visit for as long as it goes on to places that
have the visited one as a neighbour, and repeats no visit that it remembers. These are the ng-routes
of Baldacci, Mingozzi and Roberti (2012). A *memory* has a bit for each neighbour of a place.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur.problems.tsptw.slots import slot_of, start_of
from secateur.problems.tsptw.windows import Network

NEIGHBOURS = 4
MEMORIES = 1 << NEIGHBOURS
BARRED = MEMORIES  # in place of a memory: the walk remembers the place that it would go to
NO_WALK = 1 << 30
MOST_PRIZES = 1 << 28  # together, so that the rest of a tour costs from _LEAST to below NO_WALK
_LEAST = -(1 << 29)


class Graph(NamedTuple):
    """A network as walks see it. Their costs are the tour's times `2**finer / 2**coarser`."""

    travel: np.ndarray
    opens: np.ndarray
    closes: np.ndarray
    arcs: np.ndarray
    shift: int
    costs: np.ndarray
    """[from, to]"""
    counts_time: bool
    """Whether a walk is also charged the time at which it ends."""
    finer: int
    coarser: int
    tails: np.ndarray
    """[to, number]: the places that have an arc to this one, and then -1."""
    memories: np.ndarray
    """[to, from, memory]: the memory after this arc."""


def neighbours_of(network: Network) -> np.ndarray:
    """Choose the nearest places that may come both before and after each, or else itself."""
    may_precede, quickest = network.may_precede[:-1, :-1], network.quickest[:-1, :-1]
    places = np.arange(len(quickest))
    may_recur = may_precede & may_precede.T & (places[:, None] != places)
    neighbours = np.repeat(places[:, None], NEIGHBOURS, axis=1)
    for place, round_trips in enumerate(quickest + quickest.T):
        others = np.flatnonzero(may_recur[place])
        nearest = others[np.argsort(round_trips[others], kind="stable")[:NEIGHBOURS]]
        neighbours[place, : len(nearest)] = nearest
    return neighbours


def memories_after(neighbours: np.ndarray) -> np.ndarray:
    """Work out `Graph.memories`."""
    places = np.arange(len(neighbours))
    bits = np.zeros((len(places), len(places)), np.int16)  # [place, neighbour]
    bits[places[:, None], neighbours] = 1 << np.arange(NEIGHBOURS)
    np.fill_diagonal(bits, BARRED)
    after = np.repeat(bits[:, :, None], MEMORIES, axis=2)
    for bit in range(NEIGHBOURS):
        after |= bits[:, neighbours[:, bit], None] * (
            np.arange(MEMORIES, dtype=np.int16) >> bit & 1
        )
    return np.minimum(after, BARRED)


def fill(graph: Graph, work: Any, sweeps: int) -> bool:
    """Fill `work.cheapest[place, slot, memory]` for `work.prizes`, from the last tick to the first.

    A short leg may end in the tick in which it began, so each tick is swept until nothing changes,
    but at most `sweeps` times. Return whether that was enough. As many sweeps as there are places
    always give a bound, since a tour has no more legs.
    """
    places, tick, is_settled = len(work.prizes), -1, True
    for place in range(places):
        _go_home(graph, work, place)
        tick = max(tick, graph.closes[place] >> graph.shift)
    while tick >= 0:
        count, earlier = 0, -1
        for place in range(places):
            first, last = graph.opens[place] >> graph.shift, graph.closes[place] >> graph.shift
            if first < tick:
                earlier = max(earlier, min(last, tick - 1))
            if first <= tick <= last:
                work.open_now[count], count = place, count + 1
        has_changed, left = True, sweeps
        while has_changed and left > 0:
            has_changed, left = False, left - 1
            for place in work.open_now[:count]:
                slot = tick - (graph.opens[place] >> graph.shift)
                if _improves(work.cheapest[place, slot], work.later[place]):
                    has_changed |= _extend(graph, work, place, tick)
        is_settled, tick = is_settled and not has_changed, earlier
    return is_settled


def count_visits(graph: Graph, work: Any) -> None:
    """Count in `work.visits` how often the cheapest walk from the depot visits each place."""
    places = len(work.prizes)
    for place in range(places):
        work.visits[place] = 0
    here, slot, memory = 0, 0, 0
    for _ in range(4 * places):  # it may circle within a tick for ever
        work.visits[here] += 1
        now = start_of(graph, here, slot)
        least, chosen = _cost_home(graph, here, now), (0, 0, 0)
        for head in range(1, places):
            time = max(now + graph.travel[here, head], graph.opens[head])
            after = graph.memories[head, here, memory]
            if graph.arcs[here, head] and time <= graph.closes[head] and after != BARRED:
                at = slot_of(graph, head, time)
                cost = graph.costs[here, head] - work.prizes[head] + work.cheapest[head, at, after]
                if cost < least:
                    least, chosen = cost, (head, at, int(after))
        here, slot, memory = chosen
        if here == 0:
            return


def _cost_home(graph: Graph, place: int, time: int) -> int:
    end = len(graph.opens) - 1
    back = max(time + graph.travel[place, end], graph.opens[end])
    if not graph.arcs[place, end] or back > graph.closes[end]:
        return NO_WALK
    charge = back << graph.finer >> graph.coarser if graph.counts_time else 0
    return int(graph.costs[place, end] + charge)


def _go_home(graph: Graph, work: Any, place: int) -> None:
    """Begin with the walks that go straight home."""
    for slot in range(slot_of(graph, place, graph.closes[place]) + 1):
        cost = _cost_home(graph, place, start_of(graph, place, slot))
        for memory in range(MEMORIES):
            work.cheapest[place, slot, memory] = cost
    for memory in range(MEMORIES + 1):
        work.later[place, memory] = NO_WALK


def _improves(now: np.ndarray, later: np.ndarray) -> bool:
    """Give both the lesser costs, as a walk may wait. Return whether any of `now` was less."""
    is_less = False
    for memory in range(MEMORIES):
        is_less |= now[memory] < later[memory]
        now[memory] = later[memory] = min(now[memory], later[memory])
    return is_less


def _extend(graph: Graph, work: Any, head: int, tick: int) -> bool:
    """Put each arc before the walks from `head`. Return whether any begins in the same tick."""
    deadline = min(((tick + 1) << graph.shift) - 1, graph.closes[head])
    onward, is_same_tick = work.later[head], False
    for tail in graph.tails[head]:
        if tail < 0:
            break
        latest = min(deadline - graph.travel[tail, head], graph.closes[tail])
        if latest < graph.opens[tail]:
            continue
        is_same_tick |= latest >> graph.shift == tick
        costs, after = work.cheapest[tail, slot_of(graph, tail, latest)], graph.memories[head, tail]
        leg = graph.costs[tail, head] - work.prizes[head]
        if after[0] == after[MEMORIES - 1]:  # most arcs are so long that they forget everything
            cost = np.int32(_sum(leg, onward[after[0]]))
            for memory in range(MEMORIES):
                costs[memory] = min(costs[memory], cost)
        else:
            for memory in range(MEMORIES):
                costs[memory] = min(costs[memory], _sum(leg, onward[np.uint8(after[memory])]))
        work.effort[0] += 1
    return is_same_tick


def _sum(leg: int, onward: int) -> int:
    return NO_WALK if onward == NO_WALK else max(leg + onward, _LEAST)
