"""The two-machine bound of Lageweg, Lenstra and Rinnooy Kan (1978), over all pairs of machines.

Keep machines `k < l` and let those between them take any number of jobs at once. Johnson's order
is then optimal, and stays so when jobs are taken out of it. Its makespan is that of its critical
job: the work on `k` before it, its own way from `k` to `l`, and the work on `l` after it. Taking
job `j` out shortens the terms of earlier jobs by its time on `l`, and those of later jobs by its
time on `k`. So a running maximum from each side bounds all children in O(jobs) a pair, instead of
O(jobs) a pair and child.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import Node, bitset, lanes
from secateur.problems.flowshop import one_machine, partial
from secateur.problems.flowshop.data import Shop
from secateur.problems.flowshop.partial import BACK, FRONT, end_of, position_at
from secateur.toolkit.kernels import zeros_like

# The scratch array has these rows of one entry a job, followed by one end's edge and rest.
_DONE_ON_K, _EARLIER, _BOUND_AT_FRONT, _BOUND_AT_BACK, _ROWS = range(5)


def scratch_size(shop: Shop) -> int:
    jobs, machines = shop.times.shape
    return int(_ROWS * jobs + 2 * machines)


def screen(choose: Callable[..., int]) -> Callable[..., int]:
    """Build a `branch` that bounds all jobs at both ends, and keeps the chosen end's survivors."""

    def branch(shop: Shop, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        front, back = node.children, bitset.empty_like(node.children)
        limit = min(node.limit, shop.ceiling)
        survivors = bitset.empty_like(node.children)
        for end in range(2):
            bitset.assign(survivors, node.free)
            _bound(shop, state, node.free, survivors, end, limit, scratch)
            if end == FRONT:
                bitset.assign(front, survivors)
        bitset.assign(back, survivors)
        end = choose(shop, state, node, bitset.count(front), bitset.count(back))
        if end == BACK:
            bitset.assign(front, back)
        return position_at(shop, state, node, end)

    return branch


def screened_bounds(
    shop: Shop, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    """Copy the bounds that `screen` has just computed to `out`."""
    start = _result(shop, end_of(state, position))
    job = bitset.first(node.children)
    while job >= 0:
        out[job] = scratch[start + job]
        job = bitset.after(node.children, job)


def bounds(
    shop: Shop, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    """Bound the children that have survived a cheaper screen."""
    survivors = bitset.empty_like(node.children)
    bitset.assign(survivors, node.children)
    _bound(shop, state, node.free, survivors, end_of(state, position), node.limit, scratch)
    screened_bounds(shop, state, node, position, out, scratch)


def parts(shop: Shop) -> int:
    """Count the bound's parts: one per pair of machines, and the one-machine bound last."""
    return math.comb(shop.times.shape[1], 2) + 1


def part(
    shop: Shop,
    state: np.ndarray,
    node: Node,
    position: int,
    number: int,
    out: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Bound the children by one pair of machines. Pairs are numbered in the order of `_bound`."""
    machines, end = shop.times.shape[1], end_of(state, position)
    first, skipped = 0, number
    while first < machines - 1 and skipped >= machines - 1 - first:
        first, skipped = first + 1, skipped - (machines - 1 - first)
    if first == machines - 1:
        one_machine.bounds(shop, state, node, position, out, scratch)
        return
    survivors, rests = bitset.empty_like(node.children), zeros_like(state)
    bitset.assign(survivors, node.children)
    _prepare(shop, state, rests, survivors, end, scratch)
    for k in range(first + 1):
        _pass_machine(shop, survivors, end, k, scratch)
    last = first + 1 + skipped
    _raise_by_pair(shop, node.free, survivors, end, first, last, node.limit, scratch)
    screened_bounds(shop, state, node, position, out, scratch)


def _result(shop: Shop, end: int) -> int:
    return int((_BOUND_AT_FRONT + end) * shop.times.shape[0])


def _bound(
    shop: Shop,
    state: np.ndarray,
    free: np.ndarray,
    children: np.ndarray,
    end: int,
    limit: int,
    scratch: np.ndarray,
) -> None:
    """Bound the children at one end, and drop each as soon as it reaches the limit."""
    machines, rests = shop.times.shape[1], zeros_like(state)
    _prepare(shop, state, rests, children, end, scratch)
    job = bitset.first(children)
    while job >= 0:
        bound = lanes.total(lanes.keep(one_machine.at_both_ends(shop, state, rests, job), 1 << end))
        scratch[_result(shop, end) + job] = bound
        if bound >= limit:
            bitset.remove(children, job)
        job = bitset.after(children, job)

    for first in range(machines - 1):
        _pass_machine(shop, children, end, first, scratch)
        for last in range(first + 1, machines):
            if bitset.is_empty(children):
                return
            _raise_by_pair(shop, free, children, end, first, last, limit, scratch)


def _prepare(
    shop: Shop, state: np.ndarray, rests: np.ndarray, children: np.ndarray, end: int, scratch: Any
) -> None:
    """Fill in `rests`, and the scratch as it is before the first machine."""
    jobs, machines = shop.times.shape
    partial.rests_in_turn(shop, state, 0, rests)
    for k in range(machines):
        edge, rest = lanes.load(state, 2 * k, 2), lanes.load(rests, 2 * k, 2)
        scratch[_ROWS * jobs + k] = lanes.total(lanes.keep(edge, 1 << end))
        scratch[_ROWS * jobs + machines + k] = lanes.total(lanes.keep(rest, 1 << end))
    job = bitset.first(children)
    while job >= 0:
        scratch[_result(shop, end) + job] = scratch[_DONE_ON_K * jobs + job] = 0
        job = bitset.after(children, job)


def _pass_machine(shop: Shop, children: np.ndarray, end: int, k: int, scratch: np.ndarray) -> None:
    jobs, job = shop.times.shape[0], bitset.first(children)
    while job >= 0:
        start = max(scratch[_DONE_ON_K * jobs + job], scratch[_ROWS * jobs + k])
        scratch[_DONE_ON_K * jobs + job] = start + shop.by_job[job, 2 * k + end]
        job = bitset.after(children, job)


def _raise_by_pair(
    shop: Shop,
    free: np.ndarray,
    children: np.ndarray,
    end: int,
    first: int,
    last: int,
    limit: int,
    scratch: np.ndarray,
) -> None:
    """Raise the children's bounds by the pair of machines `first` and `last`.

    A job's term is counted without `rest`, which is all the work on `last` and what follows it.
    """
    jobs, machines = shop.times.shape
    elapsed, result = shop.elapsed, _result(shop, end)
    rest = scratch[_ROWS * jobs + machines + last]
    at_first, at_last = 2 * first + end, 2 * last + end
    # The mirrored shop takes the mirrored pair's order backwards.
    low, high = (first, last) if end == FRONT else (machines - 1 - last, machines - 1 - first)
    order = shop.johnson_orders[low * (2 * machines - low - 3) // 2 + high - 1]
    head, stride = (0, 1) if end == FRONT else (jobs - 1, -1)

    no_job = np.int64(-shop.ceiling)  # the term of a side that has none, too low to raise any bound
    surplus, longest = np.int64(0), no_job  # surplus: work on first less that on last
    for rank in range(jobs):
        job = int(order[head + stride * rank])
        if bitset.has(free, job):
            scratch[_EARLIER * jobs + job] = longest
            way = elapsed[job, at_last] - elapsed[job, at_first]
            longest = max(longest, surplus + way)
            surplus += way - (elapsed[job, at_last + 2] - elapsed[job, at_first + 2])

    longest = no_job
    for rank in range(jobs):
        job = int(order[head + stride * (jobs - 1 - rank)])
        if bitset.has(free, job):
            on_first = elapsed[job, at_first + 2] - elapsed[job, at_first]
            on_last = elapsed[job, at_last + 2] - elapsed[job, at_last]
            if bitset.has(children, job):
                others = max(scratch[_EARLIER * jobs + job] - on_last, longest - on_first)
                bound = scratch[_DONE_ON_K * jobs + job] + others + rest
                scratch[result + job] = max(scratch[result + job], bound)
                if bound >= limit:
                    bitset.remove(children, job)
            surplus -= on_first - on_last
            longest = max(longest, surplus + (elapsed[job, at_last] - elapsed[job, at_first]))
