"""A schedule under construction, with jobs fixed at its front and at its back.

The state is pairs and one count. Each pair is (front, back), the back seen in the mirrored shop:

- `edge[k]`: when machine `k` is done with the jobs fixed at this end, or can start at the earliest;
- `work[k]`: the work left for machine `k`. Only up to the middle: the others are these in reverse;
- the number of jobs fixed at the front.

A machine's rest is its work and the time that must follow it, which is its edge at the other end.
"""

from collections.abc import Callable

import numpy as np

from secateur import Node, lanes
from secateur.problems.flowshop.data import Shop, half_of
from secateur.toolkit.kernels import with_general

FRONT, BACK = 0, 1
NOTCHES = 5  # of the dial; at the last one, an end counts double
_LONGEST_LEAD = 2**47  # times a number of jobs and a weight, it fits 64 bits


def makespan(shop: Shop, order: np.ndarray, scratch: np.ndarray) -> int:
    """Return the time at which the last job leaves the last machine."""
    machines = shop.times.shape[1]
    for machine in range(machines):
        scratch[machine] = 0
    for job in order:
        time = 0
        for machine in range(machines):
            time = max(time, scratch[machine]) + shop.times[job, machine]
            scratch[machine] = time
    return int(scratch[machines - 1])


def root(shop: Shop, state: np.ndarray, scratch: np.ndarray) -> None:
    for index in range(len(state)):
        state[index] = shop.start[index]


def extender(machines: int) -> Callable[..., None]:
    """Build an `extend`, which fixes a job next to those at the front or at the back."""
    size, folded = 2 * machines, 2 * half_of(machines)

    def at_once(shop: Shop, state: np.ndarray, job: int, end: int) -> None:
        """Move all edges at once: a job leaves a machine after its longest way from an edge."""
        elapsed = shop.elapsed[np.uint16(job)]
        moving = lanes.tile(lanes.load(shop.ends, 2 * end, 2), size)
        start = lanes.load(state, 0, size) - (lanes.load(elapsed, 0, size) & moving)
        way = lanes.load(elapsed, 2, size) & moving
        lanes.store(state, 0, lanes.running_maximum(start, 2) + way)
        times = lanes.load(shop.by_job[np.uint16(job)], 0, folded)
        lanes.store(state, size, lanes.load(state, size, folded) - times)

    across = with_general(at_once, _extend_in_turn) if size <= lanes.MAX_WIDTH else _extend_in_turn

    def extend(shop: Shop, state: np.ndarray, job: int, position: int, scratch: np.ndarray) -> None:
        end = end_of(state, position)
        state[len(state) - 1] += 1 - end
        # Edges rise from machine to machine, so the end that gains no time stays as it is.
        lanes.either(across, _extend_in_turn)(shop, state, job, end)

    return extend


def _extend_in_turn(shop: Shop, state: np.ndarray, job: int, end: int) -> None:
    machines, times = shop.times.shape[1], shop.folded[np.uint16(job)]
    time, moving = lanes.load(state, 0, 2), lanes.load(shop.ends, 2 * end, 2)
    for k in range(half_of(machines)):
        duration, work = lanes.load(times, 2 * k, 2), 2 * (machines + k)
        time = lanes.maximum(time, lanes.load(state, 2 * k, 2)) + (duration & moving)
        lanes.store(state, 2 * k, time)
        lanes.store(state, work, lanes.load(state, work, 2) - duration)
    for k in range(half_of(machines), machines):
        duration = lanes.reverse(lanes.load(times, 2 * (machines - 1 - k), 2))
        time = lanes.maximum(time, lanes.load(state, 2 * k, 2)) + (duration & moving)
        lanes.store(state, 2 * k, time)


def rests_of(machines: int) -> Callable[..., None]:
    """Build a function that writes each machine's pair of rests, less an amount, to `out`."""
    size, folded = 2 * machines, 2 * half_of(machines)

    def at_once(shop: Shop, state: np.ndarray, amount: int, out: np.ndarray) -> None:
        work = lanes.tile(lanes.load(state, size, folded), size)
        mirrored = lanes.load(state, 0, size) + lanes.keep(work, (1 << size - folded) - 1)
        rest = lanes.keep(work, (1 << folded) - 1) + lanes.reverse(mirrored)
        lanes.store(out, 0, rest + -amount)

    across = with_general(at_once, rests_in_turn) if size <= lanes.MAX_WIDTH else rests_in_turn

    def rests(shop: Shop, state: np.ndarray, amount: int, out: np.ndarray) -> None:
        lanes.either(across, rests_in_turn)(shop, state, amount, out)

    return rests


def rests_in_turn(shop: Shop, state: np.ndarray, amount: int, out: np.ndarray) -> None:
    """Write each machine's pair of rests, less an amount, to `out`, one machine at a time."""
    machines = shop.times.shape[1]
    for k in range(half_of(machines)):
        work, mirror = lanes.load(state, 2 * (machines + k), 2) + -amount, 2 * (machines - 1 - k)
        lanes.store(out, 2 * k, work + lanes.reverse(lanes.load(state, mirror, 2)))
        lanes.store(out, mirror, lanes.reverse(work + lanes.load(state, 2 * k, 2)))


def end_of(state: np.ndarray, position: int) -> int:
    """Return the end, `FRONT` or `BACK`, that an empty position is next to."""
    return FRONT if position == state[len(state) - 1] else BACK


def position_at(shop: Shop, state: np.ndarray, node: Node, end: int) -> int:
    """Return the next empty position at an end."""
    front = int(state[len(state) - 1])
    return front if end == FRONT else shop.times.shape[0] - 1 - (node.depth - front)


def forward(shop: Shop, state: np.ndarray, node: Node, at_front: int, at_back: int) -> int:
    return FRONT


def alternating(shop: Shop, state: np.ndarray, node: Node, at_front: int, at_back: int) -> int:
    return node.depth & 1


def adaptive(shop: Shop, state: np.ndarray, node: Node, at_front: int, at_back: int) -> int:
    """Choose the end with the least product of its number of surviving children and its lead.

    The first alone is MinBranch, of Gmys et al. (2020). The lead is how far the edge rises over the
    first three quarters of the machines. A long one is work in stock, which keeps machines busy
    whatever job comes next, so that more will survive at that end in the rows below too.

    The dial leans to the back, or below 0 to the front. Which is better depends on the instance.
    """
    far = 3 * shop.times.shape[1] // 4
    lead = lanes.load(state, 2 * far, 2) - lanes.load(state, 0, 2)
    front = min(lanes.total(lanes.evens(lead)), _LONGEST_LEAD) + 1
    back = min(lanes.total(lanes.odds(lead)), _LONGEST_LEAD) + 1
    at_front *= NOTCHES + max(0, node.dial)
    at_back *= NOTCHES + max(0, -node.dial)
    return BACK if back * at_back < front * at_front else FRONT


BRANCHING = {"adaptive": adaptive, "alternating": alternating, "forward": forward}
