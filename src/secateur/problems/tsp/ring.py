"""The heuristic's round trip, on which a move takes a time that does not depend on its length.

City c has the two *ports* 2c and 2c + 1, and an edge joins two ports: `mate` has the other one, and
`edge` the price. On an ATSP, arcs leave by the odd ports. Going round the trip gives each port a
*rank*, which is even where the trip enters a city and odd where it leaves.

`order` and `place` hold the trip that was last *kept*. Moves leave them alone, and change only the
tables of `pieces`, which give the ranks now.
"""

from typing import Any

import numpy as np

from secateur.problems.tsp import pieces
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.pieces import RECENT, SETTLED, SHIFT, SIGN, START
from secateur.problems.tsp.prices import price, weight, wide


def fields(count: int) -> dict[str, Any]:
    """Return the memory of a trip through `count` cities, with the queue of ports to try.

    `order` has the ports by which the trip enters, and `place` the ranks of the even ports.
    """
    numbers = "length", "kept", "head", "awake"
    return {
        **dict.fromkeys(("order", "spare", "place", "route"), (count, np.int64)),
        **dict.fromkeys(("mate", "queue"), (2 * count, np.uint32)),
        "edge": (2 * count, np.int64),
        "is_awake": (2 * count, np.int8),
        **dict.fromkeys(numbers, np.int64),
    }


def restart(cities: Cities, memory: Any) -> None:
    """Take up the trip whose cities were written to `route`, with every port awake."""
    route = memory.route
    memory.length = 0
    for position in range(len(route)):
        before, city = route[position - 1], route[position]
        memory.order[position], memory.place[city] = 2 * city, 2 * position
        memory.length += weight(cities, before, city)
        join(cities, memory, 2 * before + 1, 2 * city)
        wake(memory, city)
    memory.kept = memory.length
    pieces.clear(memory, SETTLED)
    pieces.clear(memory, RECENT)


def join(cities: Cities, memory: Any, one: int, other: int) -> None:
    """Make two ports each other's mates."""
    memory.mate[one], memory.mate[other] = other, one
    memory.edge[one] = memory.edge[other] = price(cities, memory, one, other)


def is_kept(memory: Any, port: int) -> bool:
    """Return whether the kept trip has the edge at this port too."""
    apart = abs(memory.place[port >> 1] // 2 - memory.place[wide(memory.mate[port]) >> 1] // 2)
    return bool(apart == 1 or apart == len(memory.order) - 1)


def kept_rank(memory: Any, port: int) -> int:
    """Return a port's rank in the kept trip."""
    return int(memory.place[np.uint64(port >> 1)] ^ port & 1)


def rank(memory: Any, port: int) -> int:
    """Return a port's rank after all moves, those on trial too. The first port counts as last."""
    settled = pieces.moved(memory, SETTLED, kept_rank(memory, port))
    return pieces.moved(memory, memory.table, settled) or 2 * len(memory.order)


def keep(memory: Any) -> None:
    """Make the trip the kept one, by the table `SETTLED`. Only moved pieces are copied."""
    table, order, spare = memory.pieces[SETTLED], memory.order, memory.spare
    for is_back in range(2):
        for piece in range(memory.sizes[SETTLED]):
            shift, sign = table[SHIFT, piece], table[SIGN, piece]
            if shift == 0:
                continue
            for position in range(table[START, piece] // 2, table[START, piece + 1] // 2):
                at = np.uint64(position)
                if is_back:
                    order[at] = port = spare[at]
                    memory.place[np.uint64(port >> 1)] = 2 * position + (port & 1)
                else:
                    spare[np.uint64(shift + 2 * sign * position >> 1)] = order[at] ^ (sign < 0)
    memory.kept = memory.length
    pieces.clear(memory, SETTLED)


def wake(memory: Any, city: int) -> None:
    """Queue a city's ports for a look, which clears Bentley's don't-look bits."""
    for port in range(2 * city, 2 * city + 2):
        if not memory.is_awake[port]:
            memory.queue[(memory.head + memory.awake) % len(memory.queue)] = port
            memory.is_awake[port] = 1
            memory.awake += 1


def next_awake(memory: Any) -> int:
    """Take a port off the queue."""
    port = wide(memory.queue[memory.head])
    memory.head = (memory.head + 1) % len(memory.queue)
    memory.is_awake[port] = 0
    memory.awake -= 1
    return port
