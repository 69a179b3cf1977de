"""The one-machine bound: a machine's earliest start, its remaining work, and what must follow.

To screen a job it is enough to know that its start plus the rest, less the limit, is negative on
every machine. So these sums are joined by `&`: one instruction takes three of those, and leaves the
addition to another part of a GPU's core.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import Node, bitset, lanes
from secateur.problems.flowshop import partial
from secateur.problems.flowshop.data import Shop, half_of, row_length
from secateur.problems.flowshop.partial import BACK, end_of, position_at
from secateur.toolkit.kernels import as_integer, word, zeros_like

_ONE = np.uint64(1)


def screen(shop: Shop, choose: Callable[..., int]) -> Callable[..., int]:
    """Build a `branch` that screens all jobs at both ends and keeps the chosen end's survivors."""
    all_jobs = _all_jobs(shop)

    def branch(shop: Shop, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        front, back = node.children, bitset.empty_like(node.children)
        bitset.clear(front)
        limit = max(0, min(node.limit, shop.ceiling))
        lanes.either(all_jobs, _free_jobs)(shop, state, node.free, limit, front, back)
        end = choose(shop, state, node, bitset.count(front), bitset.count(back))
        for index in range(len(front)):
            front[index] = back[index] if end == BACK else front[index]
        return position_at(shop, state, node, end)

    return branch


def _blocks(shop: Shop) -> tuple[int, Callable[..., Any], Callable[..., Any]]:
    """Return the lanes in a block of jobs, and functions that fill them with a pair or times."""
    jobs = len(shop.times)
    row, width = row_length(jobs), lanes.width(2 * jobs, shop.by_machine.dtype)

    def spread(pairs: np.ndarray, k: int) -> Any:
        return lanes.tile(lanes.load(pairs, 2 * k, 2), width)

    def times(shop: Shop, k: int, block: int) -> Any:
        return lanes.load(shop.by_machine, k * row + block * width, width)

    return width, spread, times


def _all_jobs(shop: Shop) -> Callable[..., None]:
    """Build a screen with two lanes for each job. Those of fixed jobs are masked afterwards.

    The machines are taken from both sides, which halves the chain that a core must wait for. From
    the first comes the `time` when a job can start; from the last, the `need` from its start on.
    """
    jobs, machines = shop.times.shape
    (width, spread, times), rests_of = _blocks(shop), partial.rests_of(machines)

    def survivors(
        shop: Shop, state: np.ndarray, free: np.ndarray, limit: int, front: Any, back: Any
    ) -> None:
        rests = zeros_like(state)
        rests_of(shop, state, limit, rests)
        for block in range((2 * jobs + width - 1) // width):
            time, need = spread(state, 0), spread(rests, machines - 1)
            alive = (time + spread(rests, 0)) & (need + spread(state, machines - 1))
            for k in range(1, machines // 2):
                mirror = machines - 1 - k
                time = lanes.maximum(time + times(shop, k - 1, block), spread(state, k))
                need = lanes.maximum(need + times(shop, mirror, block), spread(rests, mirror))
                alive &= (time + spread(rests, k)) & (need + spread(state, mirror))
            if machines > 1:
                time += times(shop, machines // 2 - 1, block)
                if machines % 2:
                    time = lanes.maximum(time, spread(state, machines // 2))
                    alive &= time + spread(rests, machines // 2)
                    time += times(shop, machines // 2, block)
                alive &= time + need
            job = block * (width // 2)
            among = bitset.window(free, job)
            bitset.merge(front, job, (lanes.evens(alive) < 0) & among)
            bitset.merge(back, job, (lanes.odds(alive) < 0) & among)

    return survivors


def _free_jobs(
    shop: Shop, state: np.ndarray, free: np.ndarray, limit: int, front: Any, back: Any
) -> None:
    """Screen the free jobs one at a time, with the same result as `_all_jobs`.

    Past the middle machine the two ends change lanes, so that both chains read the same times.
    """
    jobs, machines = shop.times.shape
    edges, rests = zeros_like(state), zeros_like(state)
    for k in range(half_of(machines)):
        mirror = machines - 1 - k
        edge, other = lanes.load(state, 2 * k, 2), lanes.reverse(lanes.load(state, 2 * mirror, 2))
        work = lanes.load(state, 2 * (machines + k), 2) + -limit
        lanes.store(edges, 2 * mirror, other)
        lanes.store(rests, 2 * mirror, work + edge)
        lanes.store(edges, 2 * k, edge)
        lanes.store(rests, 2 * k, work + other)

    if (lanes.load(edges, 0, 2) + lanes.load(rests, 0, 2) >= 0) != 0:
        return  # on the first machine and on the last, all jobs have the same bound
    for first in range(0, jobs, 32):
        waiting = at_front = at_back = word(bitset.window(free, first))
        below = word(as_integer(waiting) - 1)
        job = word(first + bitset.popcount(np.uint64(word(~waiting & below))))
        while waiting:
            slacks = _slacks(machines, edges, rests, shop.folded[job])
            others = word(waiting & below)
            bit, waiting, below = word(waiting - others), others, word(as_integer(others) - 1)
            job = word(first + bitset.popcount(np.uint64(word(~waiting & below))))
            if lanes.total(lanes.evens(slacks)) >= 0:
                at_front = word(at_front - bit)
            if lanes.total(lanes.odds(slacks)) >= 0:
                at_back = word(at_back - bit)
        bitset.merge(front, first, np.uint64(at_front))
        bitset.merge(back, first, np.uint64(at_back))


def _slacks(machines: int, edges: np.ndarray, rests: np.ndarray, times: np.ndarray) -> Any:
    """Return a pair that is negative at each end where a job with these times can go next."""
    middle, last = machines // 2, 2 * machines - 2
    time, need = lanes.load(edges, 0, 2), lanes.load(rests, last, 2)
    early = late = time | -1
    for k in range(2, 2 * middle, 2):
        time = lanes.maximum(time + lanes.load(times, k - 2, 2), lanes.load(edges, k, 2))
        need = lanes.maximum(need + lanes.load(times, k, 2), lanes.load(rests, last - k, 2))
        early &= time + lanes.load(rests, k, 2)
        late &= need + lanes.load(edges, last - k, 2)
    if machines > 1:
        time += lanes.load(times, 2 * middle - 2, 2)
        if machines % 2:
            time = lanes.maximum(time, lanes.load(edges, 2 * middle, 2))
            early &= time + lanes.load(rests, 2 * middle, 2)
            time += lanes.load(times, 2 * middle, 2)
        early &= time + lanes.reverse(need)
    return early & lanes.reverse(late)


def bounder(shop: Shop) -> Callable[..., None]:
    """Build a faster form of `bounds`, which takes a block of jobs at a time where it can."""
    machines = shop.times.shape[1]
    (width, spread, times), rests_of = _blocks(shop), partial.rests_of(machines)

    def by_blocks(
        shop: Shop, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: Any
    ) -> None:
        end, rests = end_of(state, position), zeros_like(state)
        rests_of(shop, state, 0, rests)
        job = bitset.first(node.children)
        while job >= 0:
            block, time = 2 * job // width, spread(state, 0)
            bound = time + spread(rests, 0)
            for k in range(1, machines):
                time = lanes.maximum(time + times(shop, k - 1, block), spread(state, k))
                bound = lanes.maximum(bound, time + spread(rests, k))
            while job >= 0 and 2 * job // width == block:
                out[job] = lanes.least(bound, _ONE << np.uint64(2 * job + end - block * width))
                job = bitset.after(node.children, job)

    def faster(
        shop: Shop, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: Any
    ) -> None:
        lanes.either(by_blocks, bounds)(shop, state, node, position, out, scratch)

    return faster


def bounds(
    shop: Shop, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    end, rests = end_of(state, position), zeros_like(state)
    partial.rests_in_turn(shop, state, 0, rests)
    job = bitset.first(node.children)
    while job >= 0:
        out[job] = lanes.total(lanes.keep(at_both_ends(shop, state, rests, job), 1 << end))
        job = bitset.after(node.children, job)


def at_both_ends(shop: Shop, state: np.ndarray, rests: np.ndarray, job: int) -> Any:
    """Return the bounds for fixing this job next at the front and at the back, as a pair."""
    machines, times = shop.times.shape[1], shop.by_job[job]
    time = lanes.load(state, 0, 2)
    bound = time + lanes.load(rests, 0, 2)
    for k in range(1, machines):
        time = lanes.maximum(time + lanes.load(times, 2 * k - 2, 2), lanes.load(state, 2 * k, 2))
        bound = lanes.maximum(bound, time + lanes.load(rests, 2 * k, 2))
    return bound
