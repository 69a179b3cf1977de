"""A schedule under construction, with jobs fixed at its front and at its back.

For `m` machines the state is `2 m` pairs and one count. Each pair is (front, back), the back seen
in the mirrored shop:

- `edge[k]`: when machine `k` is done with the jobs fixed at this end, or can start at the earliest;
- `rest[k]`: the work left for machine `k`, plus the time that must follow it at the other end;
- the number of jobs fixed at the front.
"""

import numpy as np

from secateur.model import bitset
from secateur.model.problem import Node
from secateur.problems.flowshop.data import Shop
from secateur.targets import lanes

FRONT, BACK = 0, 1


def makespan(shop: Shop, order: np.ndarray, scratch: np.ndarray) -> int:
    """When the last job leaves the last machine."""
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
    """Nothing is fixed."""
    for index in range(len(state)):
        state[index] = shop.start[index]


def extend(shop: Shop, state: np.ndarray, job: int, position: int, scratch: np.ndarray) -> None:
    """Fix a job next to those at the front or at the back."""
    machines = shop.times.shape[1]
    end = end_of(state, position)
    state[len(state) - 1] += 1 - end
    times = shop.by_job[job]
    time = lanes.load(state, 0, 2)
    moving = lanes.keep(time | -1, 1 << end)
    for k in range(machines):
        edge, duration = lanes.load(state, 2 * k, 2), lanes.load(times, 2 * k, 2)
        # Edges rise from machine to machine, so the end that gains no time stays as it is.
        time = lanes.maximum(time, edge) + (duration & moving)
        lanes.store(state, 2 * k, time)
        mirror = 2 * (2 * machines - 1 - k)
        change = lanes.reverse(time - (edge + duration))
        lanes.store(state, mirror, lanes.load(state, mirror, 2) + change)


def end_of(state: np.ndarray, position: int) -> int:
    """The end that a position is next to."""
    return FRONT if position == state[len(state) - 1] else BACK


def position_at(shop: Shop, state: np.ndarray, node: Node, end: int) -> int:
    """The empty position at an end."""
    front = int(state[len(state) - 1])
    return front if end == FRONT else shop.times.shape[0] - 1 - (node.depth - front)


def forward(node: Node, front: np.ndarray, back: np.ndarray, lead: int) -> int:
    """Always the front."""
    return FRONT


def alternating(node: Node, front: np.ndarray, back: np.ndarray, lead: int) -> int:
    """The front and the back in turn."""
    return node.depth & 1


def adaptive(node: Node, front: np.ndarray, back: np.ndarray, lead: int) -> int:
    """The end with fewer survivors, or else with higher bounds (MinBranch, of Gmys et al., 2020).

    `lead` is the sum of the bounds of the survivors at the front, less that at the back.
    """
    surplus = bitset.count(front) - bitset.count(back)
    return BACK if surplus > 0 or (surplus == 0 and lead < 0) else FRONT


BRANCHING = {"adaptive": adaptive, "alternating": alternating, "forward": forward}
