"""The search for prizes with which the cheapest walk is most like a tour, and the bound highest.

It is the volume algorithm of Barahona and Anbil (2000): a subgradient method that steps from the
best prizes so far along an average of the recent subgradients. Any prizes give a true bound, and
the table is made in integers, so the floats here cannot harm a proof.
"""

from typing import NamedTuple

import numpy as np

from secateur.problems.tsptw import walks
from secateur.problems.tsptw.slots import shift_for, slot_count
from secateur.problems.tsptw.walks import MEMORIES, MOST_PRIZES, NO_WALK, Graph
from secateur.problems.tsptw.windows import Network
from secateur.toolkit.kernels import run_once

FEW_PLACES = 9  # whose tours are all searched in less time than the ascent takes to compile
_BITS = 22  # of the most that a tour can cost, in the units of walks
_DEAREST = 1 << _BITS
_ITERATIONS = 200
_EFFORT = 150_000_000  # arcs that are put before a walk, in all iterations together
_SWEEPS = 8
_NEWEST = 0.07  # the share of the newest subgradient in the average
_FIRST_STEP = 0.04  # of the most that an average leg can cost
_LONGER, _SHORTER = 1.2, 0.88  # the step, after a success and after a failure


class Relaxation(NamedTuple):
    """The tables of the bound, in units of `2**coarser / 2**finer`. See `walks`."""

    cheapest: np.ndarray
    """[place, slot, memory]: the least cost of a walk home, less the prizes that it earns."""
    prizes: np.ndarray
    neighbours: np.ndarray
    finer: int
    coarser: int


class _Work(NamedTuple):
    cheapest: np.ndarray
    later: np.ndarray
    """[place, memory]: `cheapest` in the place's last slot that was filled."""
    prizes: np.ndarray
    best_prizes: np.ndarray
    direction: np.ndarray
    visits: np.ndarray
    open_now: np.ndarray
    effort: np.ndarray


def relaxation_of(network: Network, distance: np.ndarray, counts_time: bool) -> Relaxation:
    """Find good prizes, and the cheapest walks for them."""
    places, neighbours = len(network.opens) - 1, walks.neighbours_of(network)
    graph = _graph_of(network, distance, neighbours, counts_time)
    work = _Work(
        cheapest=np.zeros((places, slot_count(places), MEMORIES), np.int32),
        later=np.zeros((places, MEMORIES + 1), np.int32),
        prizes=np.zeros(places, np.int32),
        best_prizes=_first_prizes(graph, network.travel if counts_time else distance),
        direction=np.zeros(places),
        visits=np.zeros(places, np.int64),
        open_now=np.zeros(places, np.int64),
        effort=np.zeros(1, np.int64),
    )
    if places > FEW_PLACES:
        run_once(_ascend, graph, work)
    else:  # every walk counts as free, and each place as its cheapest way in
        ways_in = np.min(graph.costs, axis=0, where=graph.arcs, initial=_DEAREST // places)
        work.prizes[1:] = ways_in[1:-1]
    narrow = neighbours.astype(np.int16)
    return Relaxation(work.cheapest, work.prizes, narrow, graph.finer, graph.coarser)


def _graph_of(
    network: Network, distance: np.ndarray, neighbours: np.ndarray, counts_time: bool
) -> Graph:
    travel, opens, closes, arcs, _ = network
    legs = np.where(arcs & (not counts_time), distance, 0)
    most = int(closes[-1] if counts_time else legs.max(axis=1).sum())
    finer, coarser = max(_BITS - most.bit_length(), 0), max(most.bit_length() - _BITS, 0)
    tails = np.sort(np.where(arcs.T, np.arange(len(arcs)), -1))[:, ::-1].astype(np.int16)
    costs, memories = (legs << finer >> coarser).astype(np.int32), walks.memories_after(neighbours)
    shift = shift_for(network)
    return Graph(
        travel, opens, closes, arcs, shift, costs, counts_time, finer, coarser, tails, memories
    )


def _first_prizes(graph: Graph, costs: np.ndarray) -> np.ndarray:
    """Return the least legs out of and into each place, together. No cycle gains by those."""
    arcs = graph.arcs
    legs = np.where(arcs, costs, 0) << graph.finer >> graph.coarser
    leaving = np.min(legs, axis=1, where=arcs, initial=legs.max())
    entering = np.min(legs - leaving[:, None], axis=0, where=arcs, initial=legs.max())
    limit = MOST_PRIZES // len(legs)
    return np.array([0, *np.minimum(leaving + entering, limit)[1:-1]], np.int32)


def _ascend(graph: Graph, work: _Work) -> None:
    places = len(work.prizes)
    best, step = -NO_WALK, _FIRST_STEP * _DEAREST / places
    for iteration in range(_ITERATIONS):
        _move(work, step)
        is_settled = walks.fill(graph, work, _SWEEPS)
        if work.cheapest[0, 0, 0] == NO_WALK:
            break
        walks.count_visits(graph, work)
        value, is_tour = work.cheapest[0, 0, 0] + work.prizes.sum(), True
        share = max(_NEWEST, 1 / (iteration + 1))
        for place in range(1, places):
            work.direction[place] += share * (1 - work.visits[place] - work.direction[place])
            is_tour &= work.visits[place] == 1
        if is_settled and value > best:
            best, step = value, step * _LONGER
            for place in range(places):
                work.best_prizes[place] = work.prizes[place]
        else:
            step *= _SHORTER
        if is_tour or work.effort[0] > _EFFORT or best > _DEAREST:
            break
    _move(work, 0.0)
    walks.fill(graph, work, places)
    if work.cheapest[0, 0, 0] + work.prizes.sum() > _DEAREST:  # as when the day is too short
        for memory in range(MEMORIES):
            work.cheapest[0, 0, memory] = NO_WALK


def _move(work: _Work, step: float) -> None:
    """Set the prizes to the best ones, moved along the direction."""
    limit = MOST_PRIZES // len(work.prizes)
    for place in range(len(work.prizes)):
        prize = work.best_prizes[place] + step * work.direction[place]
        work.prizes[place] = int(min(max(prize, -limit), limit))
