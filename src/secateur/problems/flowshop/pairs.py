"""Johnson's bound for a node itself, a block of pairs of machines at a time.

Where some jobs are far longer than others, the one-machine bound misses the time that a long job
takes to get from machine to machine. A few pairs see most of that, for about what the screen costs.
For the bound `both`, each child is bounded in this way with all pairs.
See `johnson` for the bound, and `pair_paths` for how it is worked out.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from secateur import Node, bitset, lanes
from secateur.problems.flowshop import one_machine, pair_paths
from secateur.problems.flowshop.data import Shop, half_of, johnson_orders
from secateur.problems.flowshop.pair_paths import PAIRS, Steps
from secateur.problems.flowshop.partial import FRONT, position_at
from secateur.toolkit.kernels import on_chip, zeros_like

LEAST_JOBS = 12  # with fewer, any bound will do
WORTHWHILE = 0.05  # the mean rise of the bound, in mean times, from which on the pairs are used

_SAMPLES = 128  # random partial schedules at each depth
_DEPTHS = (0.1, 0.2, 0.3)  # the share of the jobs that is fixed at each end
_MOST_CANDIDATES = 500


class Pairs(NamedTuple):
    """The chosen pairs of machines `k < l`."""

    pair_rise: float
    """What they add to the bound of a random partial schedule, on average."""
    pair_floor: int
    """Their bound at the root."""
    pair_places: np.ndarray
    """[pair]: where the state has the front's edge on `k`, the work on `l` and the back's edge."""
    pair_lanes: np.ndarray
    pair_ranks: np.ndarray
    pair_subsets: np.ndarray
    """These three are the tables of `pair_paths`."""


def fit(shop: Shop) -> bool:
    """Return whether the shop has a pair of machines, and its free jobs fit one word."""
    jobs, machines = shop.times.shape
    return bool(jobs <= 64 and machines > 1)


def pay(shop: Shop) -> bool:
    """Return whether the pairs are likely to save more time than they cost."""
    if len(shop.times) < LEAST_JOBS or not fit(shop):
        return False
    return bool(prepare(shop).pair_rise > WORTHWHILE * shop.times.mean())


def prepare(shop: Shop) -> Pairs:
    """Return one block, of the pairs that suit the instance best."""
    return _tables(shop, *_choose(shop, PAIRS))


def prepare_all(shop: Shop) -> Pairs:
    """Return all pairs. The best come first, since a child that they prune needs no others."""
    best, rise, floor = _choose(shop, 2 * PAIRS)
    everything = dict.fromkeys([*best.tolist(), *range(math.comb(shop.times.shape[1], 2))])
    return _tables(shop, np.resize(list(everything), _blocks(shop) * PAIRS), rise, floor)


def _choose(shop: Shop, count: int) -> tuple[np.ndarray, float, int]:
    """Choose pairs one by one, each to raise the bounds of random partial schedules the most.

    Return their numbers, their mean rise and their bound at the root.
    """
    pairs = math.comb(shop.times.shape[1], 2)
    tried = np.linspace(0, pairs - 1, min(pairs, _MOST_CANDIDATES)).astype(int)
    first, last, (order, surplus, way) = _steps(shop, tried)
    free, edge, rest = _sample(shop)
    longest = np.zeros((len(first), len(edge)), shop.start.dtype)
    surplus, way = surplus.astype(longest.dtype), way.astype(longest.dtype)
    for rank, taken in enumerate(order):
        longer = np.maximum(longest + surplus[rank, :, None], way[rank, :, None])
        longest += (longer - longest) * free[taken]
    bounds = edge.T[first] + longest + rest.T[last]
    rises = (bounds - (edge + rest).max(axis=1))[:, 1:].astype(float)
    chosen, rise = [], np.zeros(rises.shape[1])
    for _ in range(count):
        chosen.append(np.maximum(rises, rise).sum(axis=1).argmax())
        rise = np.maximum(rise, rises[chosen[-1]])
    return tried[chosen], float(rise.sum() / max(1, rise.size)), int(bounds[chosen, 0].max())


def _steps(shop: Shop, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, Steps]:
    """Return the pairs' first machines, their last ones, and their steps."""
    times, elapsed = shop.times, shop.elapsed[:, ::2].astype(np.int64)
    first, last = (machines[pairs] for machines in np.triu_indices(times.shape[1], 1))
    order = johnson_orders(elapsed)[pairs, ::-1].T
    surplus = times[order, first] - times[order, last]
    return first, last, Steps(order, surplus, elapsed[order, last] - elapsed[order, first])


def _tables(shop: Shop, pairs: np.ndarray, rise: float, floor: int) -> Pairs:
    machines, (first, last, steps) = shop.times.shape[1], _steps(shop, pairs)
    mirror = machines - 1 - last
    work = 2 * machines + np.where(last < half_of(machines), 2 * last, 2 * mirror + 1)
    return Pairs(
        pair_rise=rise,
        pair_floor=floor,
        pair_places=np.stack([2 * first, work, 2 * mirror + 1], axis=1).astype(np.int16),
        pair_lanes=pair_paths.lane_table(shop, steps),
        pair_ranks=pair_paths.rank_table(steps),
        pair_subsets=pair_paths.subset_table(shop, steps),
    )


def prepare_none(shop: Shop) -> Pairs:
    """Return tables of the usual types, for a shop that does without pairs."""
    return Pairs(
        pair_rise=0.0,
        pair_floor=0,
        pair_places=np.zeros((0, 3), np.int16),
        pair_lanes=np.zeros((0, 1), pair_paths.dtype_of(shop)),
        pair_ranks=np.zeros(0, np.int32),
        pair_subsets=np.zeros(0, shop.start.dtype),
    )


def before(shop: Shop, screen: Callable[..., int], pairs: int) -> Callable[..., int]:
    """Wrap a `branch` so that it first prunes the node if a pair's bound reaches the limit.

    `pairs` is `PAIRS` or 0. Shops with and without them then share their general code.
    """
    plus_paths = pair_paths.adder(shop)

    def rule_out(shop: Any, node: Node, scratch: np.ndarray) -> bool:
        bounds = plus_paths(shop, 0, node.free[0], scratch)
        return bool(bounds >= max(0, min(node.limit, shop.ceiling)))

    def branch(shop: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        if pairs:
            # The room is made here, or the compiler would let it share memory with the screen's.
            lanes.either(_gather, _gather_from_a_copy)(
                shop, state, on_chip(zeros_like(state)), 0, scratch
            )
            if rule_out(shop, node, scratch):
                bitset.clear(node.children)
                return position_at(shop, state, node, FRONT)
        return screen(shop, state, node, scratch)

    return branch


def floored(given: Callable[..., None], pairs: int) -> Callable[..., None]:
    """Wrap a `bounds` so that the root's children have at least the pairs' bound.

    That helps a search that stops early. Further down it would only make the children look alike.
    """

    def bounds(
        shop: Any, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: Any
    ) -> None:
        given(shop, state, node, position, out, scratch)
        job = bitset.first(node.children) if pairs and node.depth == 0 else -1
        while job >= 0:
            out[job] = max(out[job], shop.pair_floor)
            job = bitset.after(node.children, job)

    return bounds


def for_children(shop: Shop, extend: Callable[..., None]) -> Callable[..., None]:
    """Build a `bounds` by all pairs. It gives what `johnson.bounds` does, up to the limit.

    The blocks are the outer loop, so that the threads of a GPU read the same part of the table.
    """
    plus_paths, blocks = pair_paths.adder(shop), _blocks(shop)

    def bounds(
        shop: Any, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: Any
    ) -> None:
        one_machine.bounds(shop, state, node, position, out, scratch)
        alive, child = bitset.empty_like(node.children), zeros_like(state)
        bitset.assign(alive, node.children)
        for block in range(blocks):
            job = bitset.first(alive)
            while job >= 0:
                for index in range(len(state)):
                    child[index] = state[index]
                extend(shop, child, job, position, scratch)
                lanes.either(_gather, _gather_from_a_copy)(
                    shop, child, on_chip(zeros_like(state)), block, scratch
                )
                others = node.free[0] & ~(np.uint64(1) << np.uint64(job))
                each = plus_paths(shop, block, others, scratch)
                out[job] = max(out[job], -lanes.least((each & 0) - each, (1 << PAIRS) - 1))
                if out[job] >= node.limit:
                    bitset.remove(alive, job)
                job = bitset.after(alive, job)

    return bounds


def _blocks(shop: Shop) -> int:
    return -(-math.comb(shop.times.shape[1], 2) // PAIRS)


def _gather(shop: Any, state: np.ndarray, room: np.ndarray, block: int, out: np.ndarray) -> None:
    """Write to `out`, for each pair of a block, the edge on `k` plus the rest on `l`."""
    for pair in range(PAIRS):
        total = 0
        for term in range(3):
            total += state[np.uint16(shop.pair_places[block * PAIRS + pair, term])]
        out[pair] = total


def _gather_from_a_copy(
    shop: Any, state: np.ndarray, room: np.ndarray, block: int, out: np.ndarray
) -> None:
    """Gather from a copy. Registers have no index, so a GPU would keep the state in memory."""
    for pair in range(len(state) // 2):
        lanes.store(room, 2 * pair, lanes.load(state, 2 * pair, 2))
    _gather(shop, room, room, block, out)


def _sample(shop: Shop) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sample partial schedules, the root first. Return their free jobs, front edges and rests."""
    times, (jobs, machines) = shop.times, shop.times.shape
    # The legacy generator never changes, so every machine of a cluster chooses alike.
    orders = np.random.RandomState(0).rand(_SAMPLES, jobs).argsort(axis=1)
    elapsed = shop.elapsed.reshape(jobs, -1, 2).astype(np.int64)
    edge = np.tile(shop.start[: 2 * machines].reshape(-1, 2), (_SAMPLES, 1, 1))
    depths = [round(share * jobs) for share in _DEPTHS]
    samples = [(np.ones((1, jobs), bool), edge[:1, :, 0], times.sum(axis=0) + edge[:1, ::-1, 1])]
    places = orders.argsort(axis=1)
    for depth in range(1, depths[-1] + 1):
        ways = np.stack([elapsed[orders[:, depth - 1], :, 0], elapsed[orders[:, -depth], :, 1]], -1)
        edge = np.maximum.accumulate(edge - ways[:, :-1], axis=1) + ways[:, 1:]
        if depth in depths:
            free = (depth <= places) & (places < jobs - depth)
            samples.append((free, edge[:, :, 0], free @ times + edge[:, ::-1, 1]))
    free, fronts, rests = map(np.concatenate, zip(*samples, strict=True))
    return np.ascontiguousarray(free.T), fronts, rests
