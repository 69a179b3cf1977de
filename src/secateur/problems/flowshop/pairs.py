"""Johnson's bound for a node itself, on the few pairs of machines that suit the instance.

Where some jobs are far longer than others, the one-machine bound misses the time that a long job
takes to get from machine to machine. A few pairs see most of that, for about what the screen costs.
Each pair has a lane, and takes the jobs in its own order. See `johnson` for the bound.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from secateur import Node, bitset, lanes
from secateur.problems.flowshop.data import Shop, half_of, johnson_orders
from secateur.problems.flowshop.partial import FRONT, position_at
from secateur.toolkit.kernels import on_chip, unrolled, zeros_like

PAIRS = 8
JOBS = range(12, 65)  # with fewer any bound will do, and the free jobs must fit one word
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
    pair_steps: np.ndarray
    """[rank from the last, row of lanes]: the job's time on `k` less that on `l`, its way from `k`
    to `l`, and its bit among the free jobs, in as many rows as those need."""


def pay(shop: Shop) -> bool:
    """Return whether the pairs are likely to save more time than they cost."""
    jobs, machines = shop.times.shape
    if jobs not in JOBS or machines == 1:
        return False
    return bool(prepare(shop).pair_rise > WORTHWHILE * shop.times.mean())


def dtype_of(shop: Shop) -> Any:
    """Return the integer type of the lanes and of the scratch array."""
    return np.promote_types(shop.start.dtype, np.int32)


def prepare(shop: Shop) -> Pairs:
    """Choose pairs one by one, each to raise the bounds of random partial schedules the most."""
    times, machines = shop.times, shop.times.shape[1]
    elapsed = shop.elapsed[:, ::2].astype(np.int64)
    first, last = np.triu_indices(machines, 1)
    tried = np.linspace(0, len(first) - 1, min(len(first), _MOST_CANDIDATES)).astype(int)
    first, last, order = first[tried], last[tried], johnson_orders(elapsed)[tried, ::-1].T
    surplus = times[order, first] - times[order, last]  # [rank, pair]
    way = elapsed[order, last] - elapsed[order, first]

    free, edge, rest = _sample(shop)
    longest = np.zeros((len(first), len(edge)), shop.start.dtype)
    surplus, way = surplus.astype(longest.dtype), way.astype(longest.dtype)
    for rank, taken in enumerate(order):
        longer = np.maximum(longest + surplus[rank, :, None], way[rank, :, None])
        longest += (longer - longest) * free[taken]
    bounds = edge.T[first] + longest + rest.T[last]
    rises = (bounds - (edge + rest).max(axis=1))[:, 1:].astype(float)
    chosen, rise = [], np.zeros(rises.shape[1])
    for _ in range(PAIRS):
        chosen.append(np.maximum(rises, rise).sum(axis=1).argmax())
        rise = np.maximum(rise, rises[chosen[-1]])

    first, last, mirror = first[chosen], last[chosen], machines - 1 - last[chosen]
    work = 2 * machines + np.where(last < half_of(machines), 2 * last, 2 * mirror + 1)
    dtype = dtype_of(shop)
    word, bit = np.divmod(order[:, chosen].astype(np.int64), 8 * dtype.itemsize)
    bits = [(word == each).astype(np.int64) << bit for each in range(_words(shop))]
    return Pairs(
        pair_rise=float(rise.mean()),
        pair_floor=int(bounds[chosen, 0].max()),
        pair_places=np.stack([2 * first, work, 2 * mirror + 1], axis=1).astype(np.int16),
        pair_steps=np.hstack([surplus[:, chosen], way[:, chosen], *bits]).astype(dtype),
    )


def prepare_none(shop: Shop) -> Pairs:
    """Return tables of the usual types, for a shop that does without pairs."""
    return Pairs(0.0, 0, np.zeros((0, 3), np.int16), np.zeros((0, 1), dtype_of(shop)))


def before(shop: Shop, screen: Callable[..., int], pairs: int) -> Callable[..., int]:
    """Wrap a `branch` so that it first prunes the node if a pair's bound reaches the limit.

    `pairs` is `PAIRS` or 0. Shops with and without them then share their general code.
    """
    jobs, words = len(shop.times), _words(shop)

    def with_rank(rank: int, longest: Any, given: tuple[Any, Any]) -> Any:
        step, free = given[0].pair_steps[rank], given[1]
        is_free = lanes.load(step, 2 * PAIRS, PAIRS) & free
        if words == 2:
            is_free |= lanes.load(step, 3 * PAIRS, PAIRS) & free >> np.uint64(32)
        longer = longest + lanes.load(step, 0, PAIRS)
        return lanes.where(is_free, lanes.maximum(longer, lanes.load(step, PAIRS, PAIRS)), longest)

    def rule_out(shop: Any, node: Node, scratch: np.ndarray) -> bool:
        # Starting from zero adds the path that stays on `k`, which the last job's way covers.
        longest = lanes.load(shop.pair_steps[0], 0, PAIRS) & 0
        longest = unrolled(with_rank, jobs, longest, (shop, node.free[0]))
        limit = max(0, min(node.limit, shop.ceiling))
        return bool(longest + lanes.load(scratch, 0, PAIRS) >= limit)

    def branch(shop: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        if pairs:
            # The room is made here, or the compiler would let it share memory with the screen's.
            lanes.either(_gather, _gather_from_a_copy)(
                shop, state, on_chip(zeros_like(state)), scratch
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


def _words(shop: Shop) -> int:
    return -(-len(shop.times) // (8 * int(dtype_of(shop).itemsize)))


def _gather(shop: Any, state: np.ndarray, room: np.ndarray, out: np.ndarray) -> None:
    """Write to `out`, for each pair, the edge on `k` plus the rest on `l`."""
    for pair in range(PAIRS):
        total = 0
        for term in range(3):
            total += state[np.uint16(shop.pair_places[pair, term])]
        out[pair] = total


def _gather_from_a_copy(shop: Any, state: np.ndarray, room: np.ndarray, out: np.ndarray) -> None:
    """Gather from a copy. Registers have no index, so a GPU would keep the state in memory."""
    for pair in range(len(state) // 2):
        lanes.store(room, 2 * pair, lanes.load(state, 2 * pair, 2))
    _gather(shop, room, room, out)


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
