"""Moves that exchange edges of the trip: whether one gives a trip, making it, and taking it back.

A move removes `count` edges. For each, `ports` has one port and `cuts` its rank. The other port is
joined to that of the next edge in the list. The list closes on itself after `first` edges, and so
does the rest of it, if there is any: then the move is not sequential. The cuts leave *paths*, whose
ends are numbered along the trip, so that path p runs from the end 2p - 1 to the end 2p. The one
that passes the start of the trip has the last end and the end 0.
"""

from typing import Any

import numpy as np

from secateur.problems.tsp import pieces, ring
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.pieces import MOVE, RECENT, SHIFT, SIGN, START

MOST_CUTS = 7  # five, and a splice
MOST_MOVES = 50  # on trial


def fields(count: int) -> dict[str, Any]:
    """Return the memory.

    `journal` has the ports and the price of each edge that the moves on trial have removed, and
    `saved` their total saving. `touched` has the last `trial` that changed each port's mate.
    """
    return {
        **dict.fromkeys(("ports", "cuts", "ends"), (MOST_CUTS, np.int64)),
        "joined": (2 * MOST_CUTS, np.int64),
        "journal": ((MOST_MOVES * MOST_CUTS, 3), np.int64),
        "touched": (2 * count, np.int64),
        **dict.fromkeys(("noted", "trial", "saved"), np.int64),
    }


def plan(memory: Any, count: int, first: int) -> int:
    """Pair the ends in `joined`, and return the number of paths on the cycle through the end 0.

    So the move gives a trip if that is `count`. It is 0 if an edge is listed twice.
    """
    cuts, ends, joined = memory.cuts, memory.ends, memory.joined
    seen = 0
    for index in range(count):
        earlier, low = 0, cuts[index] - 1 | 1
        for other in range(count):
            earlier += cuts[other] < low
        ends[index] = 2 * earlier + 1 - (cuts[index] & 1)
        seen |= 1 << earlier
    if seen + 1 != 1 << count:
        return 0
    for index in range(count):
        one, other = ends[np.uint64(_before(index, count, first))] ^ 1, ends[index]
        joined[np.uint64(one)], joined[np.uint64(other)] = other, one
    end, paths = joined[0], 1
    while end != 2 * count - 1:
        end, paths = joined[np.uint64(far_end(end))], paths + 1
    return paths


def far_end(end: int) -> int:
    """Return the other end of a path that does not pass the start of the trip."""
    return (end - 1 ^ 1) + 1


def _before(index: int, count: int, first: int) -> int:
    return first - 1 if index == 0 else count - 1 if index == first else index - 1


def measure_paths(memory: Any, count: int) -> None:
    """Write the first rank of each path of the planned move to the table `MOVE`."""
    for index in range(count):
        memory.pieces[MOVE, START, memory.ends[index] // 2 + 1] = memory.cuts[index] + 1 & -2
    memory.pieces[MOVE, START, count + 1] = 2 * len(memory.order)


def make(cities: Cities, memory: Any, count: int, first: int) -> None:
    """Make the planned move, on trial."""
    paths = memory.pieces[MOVE]
    measure_paths(memory, count)
    paths[SHIFT, count], paths[SIGN, count], paths[SIGN, 0] = 0, 1, 1
    end, at = memory.joined[0], paths[START, 1]
    for _ in range(count - 1):
        path = (end + 1) // 2
        low, high = paths[START, path], paths[START, path + 1]
        paths[SHIFT, path] = at - low if end & 1 else at + high - 1
        paths[SIGN, path] = 1 if end & 1 else -1
        end, at = memory.joined[far_end(end)], at + high - low
    memory.sizes[MOVE] = count + 1
    pieces.try_move(memory)
    for index in range(count):
        port, entry = memory.ports[index], memory.journal[memory.noted + index]
        entry[0], entry[1], entry[2] = port, memory.mate[port], memory.edge[port]
        memory.touched[port] = memory.touched[entry[1]] = memory.trial
    for index in range(count):
        port = memory.ports[index]
        loose = memory.journal[memory.noted + _before(index, count, first), 1]
        ring.join(cities, memory, port, loose)
        memory.saved += memory.journal[memory.noted + index, 2] - memory.edge[port]
    memory.noted += count


def commit(memory: Any) -> None:
    """End the trial, and let its moves stand."""
    pieces.adopt(memory)
    for index in range(memory.noted):
        for end in range(2):
            ring.wake(memory, memory.journal[index, end] >> 1)
    memory.length -= memory.saved
    memory.noted = memory.saved = 0


def retract(memory: Any) -> None:
    """End the trial, and take its moves back."""
    for index in range(memory.noted - 1, -1, -1):
        one, other = memory.journal[index, 0], memory.journal[index, 1]
        memory.mate[one], memory.mate[other] = other, one
        memory.edge[one] = memory.edge[other] = memory.journal[index, 2]
    memory.table, memory.noted, memory.saved = RECENT, 0, 0
