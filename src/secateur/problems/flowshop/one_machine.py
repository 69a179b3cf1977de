"""The one-machine bound: a machine's earliest start, its remaining work, and what must follow."""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.model import bitset
from secateur.model.problem import Node
from secateur.problems.flowshop.data import Shop, row_length
from secateur.problems.flowshop.partial import BACK, end_of, position_at
from secateur.targets import lanes


def screen(shop: Shop, choose: Callable[..., int]) -> Callable[..., int]:
    """A `branch` that bounds all jobs at both ends, and keeps the survivors at the chosen one."""
    jobs, machines = shop.times.shape
    row = row_length(jobs)
    width = lanes.width(2 * jobs, shop.by_machine.dtype)

    def branch(shop: Shop, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        front, back = node.children, bitset.empty_like(node.children)
        bitset.clear(front)
        limit, lead = max(0, min(node.limit, shop.ceiling)), 0
        # Fixed jobs are bounded too, then masked: this way no thread of a GPU waits for another.
        for block in range((2 * jobs + width - 1) // width):
            time = lanes.tile(lanes.load(state, 0, 2), width)
            bound = time + lanes.tile(lanes.load(state, 2 * machines, 2), width)
            for k in range(1, machines):
                time += lanes.load(shop.by_machine, (k - 1) * row + block * width, width)
                time = lanes.maximum(time, lanes.tile(lanes.load(state, 2 * k, 2), width))
                rest = lanes.tile(lanes.load(state, 2 * (machines + k), 2), width)
                bound = lanes.maximum(bound, time + rest)
            job = block * (width // 2)
            free = bitset.window(node.free, job)
            below = lanes.minimum(bound + -limit, 0)
            at_front = lanes.keep(lanes.evens(below), free)
            at_back = lanes.keep(lanes.odds(below), free)
            bitset.merge(front, job, at_front < 0)
            bitset.merge(back, job, at_back < 0)
            lead += lanes.total(at_front) - lanes.total(at_back)
        end = choose(node, front, back, lead)
        if end == BACK:
            bitset.assign(front, back)
        return position_at(shop, state, node, end)

    return branch


def bounds(
    shop: Shop, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    """The bound of each child."""
    end = end_of(state, position)
    job = bitset.first(node.children)
    while job >= 0:
        out[job] = lanes.total(lanes.keep(at_both_ends(shop, state, job), 1 << end))
        job = bitset.after(node.children, job)


def at_both_ends(shop: Shop, state: np.ndarray, job: int) -> Any:
    """The pair of bounds for fixing one job next."""
    machines, times = shop.times.shape[1], shop.by_job[job]
    time = lanes.load(state, 0, 2)
    bound = time + lanes.load(state, 2 * machines, 2)
    for k in range(1, machines):
        time = lanes.maximum(time + lanes.load(times, 2 * k - 2, 2), lanes.load(state, 2 * k, 2))
        bound = lanes.maximum(bound, time + lanes.load(state, 2 * (machines + k), 2))
    return bound
