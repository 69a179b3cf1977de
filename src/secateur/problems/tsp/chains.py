"""Local search: the chains of Lin and Kernighan (1973), with 5-opt moves (Helsgaun, 2000).

A chain frees a port, its *home*, by removing an edge. It then joins the loose port at the other end
to a candidate, whose edge it removes in turn, and so on while it has removed more than it has
added. A move is up to five such removals, after which the loose port is joined to the home. The
next move removes that edge again, but none removes another that the chain has added. On an ATSP
only ports of opposite kinds are joined, so no path is ever reversed.
"""

from typing import Any

import numpy as np

from secateur.problems.tsp import moves, ring, splices
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.prices import FAR, is_directed, owner, price, wide

MOST_CUTS = 5
_NODES = 4096  # in the search for one move
_TRIES = 30  # of the moves with the most gain, to find one that gives a trip
_EFFORT = 30_000  # nodes, after which a chain makes no further move at a loss

FIELDS = {
    **dict.fromkeys(("parent", "port", "loose", "rank"), (_NODES, np.uint32)),
    "gain": (_NODES, np.int64),
    **dict.fromkeys(("most_cuts", "most_moves", "work"), np.int64),
}
"""A node of the search removes the edge from `port` to `loose`. Its `rank` is 0 until needed.

`work` counts the nodes, and is the heuristic's clock.
"""


def improve(cities: Cities, memory: Any, home: int) -> None:
    """Follow one chain. Its moves stand if they shorten the trip."""
    stop = memory.work + _EFFORT
    memory.trial += 1
    memory.touched[home] = memory.touched[memory.mate[home]] = memory.trial
    for moves_left in range(memory.most_moves - 1, -1, -1):
        count, first = _plan_best_move(cities, memory, home, moves_left > 0 and memory.work < stop)
        if count == 0:
            break
        moves.make(cities, memory, count, first)
        if memory.saved > 0:
            moves.commit(memory)
            return
    moves.retract(memory)


def _plan_best_move(cities: Cities, memory: Any, home: int, may_lose: bool) -> tuple[int, int]:
    """Search breadth first. Plan a move and return its `count` and `first`, or else zeros.

    The first choice is the best of the smallest moves that shorten the trip. The second is to
    splice the *torn* move, the one that saves most but gives no trip. The last is the largest move
    that leaves most gain to go on with.
    """
    memory.port[0], memory.loose[0], memory.rank[0] = home, memory.mate[home], 0
    memory.gain[0] = memory.saved + memory.edge[home]
    begin, end, cuts = 0, 1, 1
    chosen, most_saved, torn, torn_cuts, torn_saving = 0, 0, 0, 0, 0
    while cuts < memory.most_cuts and chosen == 0:
        begin, end, cuts = end, _expand(memory, begin, end), cuts + 1
        for node in range(begin, end):
            loose = wide(memory.loose[np.uint64(node)])
            saving = memory.gain[np.uint64(node)] - price(cities, memory, home, loose)
            if saving > most_saved and loose >> 1 != home >> 1:
                paths = _plan(memory, node, cuts)
                if paths == cuts:
                    chosen, most_saved = node, saving
                    continue
                if cuts == memory.most_cuts:
                    memory.gain[node] = -FAR
                if paths > 0 and saving > torn_saving and splices.is_worth_it(memory, cuts):
                    torn, torn_cuts, torn_saving = node, cuts, saving
    memory.work += end + 10
    if chosen > 0:
        return _plan(memory, chosen, cuts), cuts
    if torn > 0 and memory.most_cuts == MOST_CUTS:
        _plan(memory, torn, torn_cuts)
        if splices.splice(cities, memory, torn_cuts, torn_saving):
            return torn_cuts + 2, torn_cuts
    return (cuts, cuts) if may_lose and _plan_most_gain(memory, begin, end, cuts) else (0, 0)


def _plan_most_gain(memory: Any, begin: int, end: int, cuts: int) -> bool:
    """Plan the move that gives a trip and has the most gain, if these nodes have one."""
    for _ in range(_TRIES):
        chosen, most = 0, -FAR
        for node in range(begin, end):
            gain = memory.gain[np.uint64(node)]
            chosen, most = node if gain > most else chosen, max(gain, most)
        if chosen == 0:
            break
        if _plan(memory, chosen, cuts) == cuts:
            return True
        memory.gain[chosen] = -FAR
    return False


def _expand(memory: Any, begin: int, end: int) -> int:
    """Append the children of the nodes from `begin` to `end`, and return where they end.

    Each is written before it is judged, which spares a branch that is hard to predict. It stays if
    its gain is more than the cheapest edge at its loose port would take.
    """
    mate, prices, width, total = memory.mate, memory.near_price, memory.near.shape[1], end
    for node in range(begin, end):
        if total > _NODES - 2 * width:
            break
        loose, gain = wide(memory.loose[np.uint64(node)]), memory.gain[np.uint64(node)]
        one = wide(mate[loose]) >> 1
        other = one if is_directed(memory) else wide(mate[loose ^ 1]) >> 1
        parent = memory.parent[np.uint64(node)]
        gone, long_gone = (
            _edge_of(memory, wide(parent)),
            _edge_of(memory, wide(memory.parent[parent])),
        )
        for index in range(width):
            city = wide(memory.near[owner(memory, loose), index])
            left = gain - prices[owner(memory, loose), index]
            if left <= 0:
                break
            is_new = (city != one) & (city != other)
            for side in range(1 if is_directed(memory) else 2):
                port, at = 2 * city + (loose & 1 ^ 1 ^ side), np.uint64(total)
                freed, gained = wide(mate[port]), left + memory.edge[port]
                memory.parent[at], memory.port[at], memory.loose[at] = node, port, freed
                memory.gain[at], memory.rank[at] = gained, 0
                goes_on = gained > prices[owner(memory, freed), 0]
                is_there = (min(port, freed) != gone) & (min(port, freed) != long_gone)
                total += is_new & goes_on & is_there & (memory.touched[port] != memory.trial)
    return total


def _edge_of(memory: Any, node: int) -> int:
    """Name the edge that a node removes by its lesser port."""
    return min(wide(memory.port[np.uint64(node)]), wide(memory.loose[np.uint64(node)]))


def _plan(memory: Any, node: int, cuts: int) -> int:
    """Plan the move that ends at this node, as `moves.plan` does."""
    for index in range(cuts - 1, -1, -1):
        at = np.uint64(node)
        port, node = wide(memory.port[at]), wide(memory.parent[at])
        if memory.rank[at] == 0:
            memory.rank[at] = ring.rank(memory, port)
        memory.ports[np.uint64(index)], memory.cuts[np.uint64(index)] = port, memory.rank[at]
    return moves.plan(memory, cuts, cuts)
