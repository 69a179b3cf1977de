"""Local search: the chains of Lin and Kernighan (1973), with a 3-opt move for each link.

As in their paper, a link removes the edges (t1, t2), (t3, t4) and (t5, t6), and adds (t2, t3),
(t4, t5) and (t6, t1). The next link removes that last edge again. One kind of link swaps two
paths and reverses none. It includes Or's moves, and is the only kind for an asymmetric instance
(Kanellakis and Papadimitriou, 1980).
"""

from typing import Any

import numpy as np

from secateur.problems.tsp import ring
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.neighbours import FAR, WIDTH, is_directed, price, side
from secateur.problems.tsp.ring import beside, note, steps_between

DEPTH = 8  # links in a chain


def fields(count: int) -> dict[str, Any]:
    """Return the memory of the local search.

    `touched` has the number of the last chain that changed an edge of each city. While the search
    `is_hasty`, a chain has one link, so nothing is reversed on trial.
    """
    numbers = dict.fromkeys(("chains", "is_hasty"), np.int64)
    return {"touched": (count, np.int64), "links": ((DEPTH, 5), np.int64), **numbers}


def improve(cities: Cities, memory: Any, t1: int, way: int) -> bool:
    """Follow one chain from an edge of `t1`. Keep it if it shortens the trip, or else undo it."""
    mark, t2 = memory.noted, beside(memory, t1, way)
    gain = price(cities, memory, t1, t2, way)
    memory.chains += 1
    for depth in range(DEPTH):
        closes, gain, t3, t4, t5, t6 = _best_link(cities, memory, t1, t2, way, gain)
        if t3 < 0 or ((depth == DEPTH - 1 or memory.is_hasty) and not closes):
            break
        _note_link(memory, t1, t2, t3, t4, t5, t6, way)
        ring.seek(memory, memory.noted)
        for index, city in enumerate((t2, t3, t4, t5, t6)):
            memory.links[depth, index], memory.touched[city] = city, memory.chains
        if closes:
            memory.length -= gain
            ring.wake(memory, t1)
            for index in range(5 * depth + 5):
                ring.wake(memory, memory.links[index // 5, index % 5])
            return True
        t2 = t6
    ring.seek(memory, mark)
    return False


def _best_link(
    cities: Cities, memory: Any, t1: int, t2: int, way: int, gain: int
) -> tuple[bool, int, int, int, int, int]:
    """Return the first link that shortens the trip, or else the best before closing, with its gain.

    `t2` is beside `t1` this way. t3 is -1 if there is no link, and t6 is t4 for a 2-opt move.
    """
    near, prices = memory.near[side(memory, -way)], memory.near_price[side(memory, -way)]
    best = False, -FAR, -1, -1, -1, -1
    for first in range(WIDTH):
        t3, gain1 = int(near[np.uint64(t2), first]), gain - prices[np.uint64(t2), first]
        if gain1 <= 0:
            break
        reach = steps_between(memory, t2, t3, way)
        if t3 == t1 or (reach == 1 and not is_directed(memory)):
            continue
        for kind in range(1 if is_directed(memory) else 2):
            turns = kind == 1  # then closing at t4 gives a trip, and otherwise two cycles
            t4 = beside(memory, t3, -way if turns else way)
            gain2 = gain1 + price(cities, memory, t3, t4, way)
            closed = gain2 - price(cities, memory, t1, t4, way) if turns else 0
            if closed > 0:
                return True, closed, t3, t4, t3, t4
            for second in range(WIDTH):
                t5, gain3 = int(near[np.uint64(t4), second]), gain2 - prices[np.uint64(t4), second]
                if gain3 <= 0:
                    break
                is_inside = steps_between(memory, t2, t5, way) <= reach
                if t5 in (t1, t3) or not (turns or is_inside):
                    continue
                for back in range(1 if turns or is_directed(memory) or t5 == t2 else 2):
                    t6 = beside(memory, t5, way if is_inside and not back else -way)
                    if t6 == t4:
                        continue
                    gain4 = gain3 + price(cities, memory, t5, t6, way)
                    closed = gain4 - price(cities, memory, t1, t6, way)
                    if closed > 0:
                        return True, closed, t3, t4, t5, t6
                    if gain4 > best[1] and not _may_be_new(memory, t5, t6):
                        best = False, gain4, t3, t4, t5, t6
    return best


def _may_be_new(memory: Any, one: int, other: int) -> bool:
    """Return whether this chain may have added the edge. Removing it again could make a loop."""
    return bool(memory.touched[one] == memory.chains and memory.touched[other] == memory.chains)


def _note_link(memory: Any, t1: int, t2: int, t3: int, t4: int, t5: int, t6: int, way: int) -> None:
    if t4 != beside(memory, t3, way):
        note(memory, t1, t2, t4)
        note(memory, t1, t4, t6)
    elif t6 != beside(memory, t5, way):
        note(memory, t1, t2, t6)
        note(memory, t2, t5, t3)
    else:
        note(memory, t1, t2, t3)
        note(memory, t1, t3, t6)
        note(memory, t3, t5, t2)
