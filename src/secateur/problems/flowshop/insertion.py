"""The best insertion of a job in O(jobs * machines), by Taillard's acceleration (1990) in SIMD.

An order has `length` slots, and `length + 1` gaps around them. A job that is put in a gap follows
the heads of the slots before it, and precedes the tails of those behind it. Tails are heads in the
mirrored shop, so even lanes work from the front and odd lanes from the back. Up to the middle, each
row of times is kept. Beyond it, each end meets the rows of the other, and so costs a gap.

Several jobs are tried at once, each in the order that is left without it: to its own two lanes, it
takes no time. Those are lanes `2 * k` and `width - 1 - 2 * k`, which `reverse` exchanges.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import bitset, lanes
from secateur.problems.flowshop.data import Shop
from secateur.toolkit import WORST
from secateur.toolkit.kernels import Constant, private

_EVEN = 0x55555555
_ALL = 0xFFFFFFFF


def fields(shop: Shop, width: int) -> dict[str, Any]:
    """Return the fields of the working memory for up to `width` lanes, except the rows."""
    (jobs, machines), dtype = shop.times.shape, shop.by_job.dtype
    return {
        "slots": (width, dtype),  # of each lane's job, counted from the lane's end
        "durations": (machines * width, dtype),  # of each lane's job
        "edge": (machines * width, dtype),  # when the machines are done with the slots so far
        "tails": (machines * width, dtype),  # the next row, fetched early
        "costs": ((jobs // 2 + 1) * width, dtype),  # [slots between the gap and the far end, lane]
        "strains": ((jobs // 2 + 1) * width, dtype),  # likewise; an overflow only misjudges a tie
    }


def rows_field(shop: Shop, width: int) -> tuple[int, Any]:
    """Return the field that holds the edges up to the middle, for exactly `width` lanes."""
    jobs, machines = shop.times.shape
    return (jobs // 2 + 1) * machines * width, shop.by_job.dtype


def mover(machines: int, width: int, by_slack: bool) -> Callable[..., tuple[int, int]]:
    """Build a function that tries `width / 2` jobs in every gap and makes the best such move.

    The jobs are those in the slots `first`, `first + stride` and so on, counted round. It returns
    the makespan before and after. It never makes the order worse, but it does prefer an equal one.

    Ties are broken at random, or first `by_slack`: the makespan less the longest path that leaves
    the moved job on a machine, summed over the machines. The most wins. Its negative is called
    the strain.
    """
    width, count = Constant(width), Constant(width // 2)
    fetches_early = width == 2  # a GPU thread waits for each load, and the rows outgrow its cache

    def durations_of(shop: Shop, job: int, k: int) -> Any:
        return lanes.tile(lanes.load(shop.by_job[np.uint16(job)], 2 * k, 2), width)

    def durations_at_ends(shop: Shop, evens: Any, front: int, back: int, k: int) -> Any:
        return lanes.where(evens, durations_of(shop, front, k), durations_of(shop, back, k))

    def cost_gaps(
        shop: Shop, memory: Any, rows: Any, order: Any, length: int, slots: Any, out: Any
    ) -> tuple[int, int]:
        """Fill in costs and strains. Return the makespan as it is, and the least after a move."""
        costs, strains = out
        own, edge, at = private(memory.durations), private(memory.edge), lanes.load(slots, 0, width)
        zero, ones = at & 0, at | -1
        for k in range(machines):
            lanes.store(own, k * width, zero)
            lanes.store(edge, k * width, zero)
            lanes.store(rows, k * width, zero)
        for index in range(count):
            job = order[np.uint16(slots[2 * index])]
            its = lanes.keep(ones, 1 << 2 * index | 1 << width - 1 - 2 * index)
            for k in range(machines):
                others = lanes.load(own, k * width, width)
                lanes.store(own, k * width, others | durations_of(shop, job, k) & its)

        middle, evens = length >> 1, lanes.keep(ones, _EVEN)
        coming = _pair(order, length, 0)
        for slot in range(middle):
            (front, back), coming = coming, _pair(order, length, slot + 1)
            present, time = _unless_zero(at + -slot), zero
            for k in range(machines):
                time = lanes.maximum(time, lanes.load(edge, k * width, width)) + (
                    durations_at_ends(shop, evens, front, back, k) & present
                )
                lanes.store(edge, k * width, time)
                lanes.store(rows, ((slot + 1) * machines + k) * width, time)

        ceiling = zero + shop.ceiling
        unmoved = least = ceiling
        tails, coming = private(memory.tails), _pair(order, length, middle)
        if fetches_early:
            for k in range(machines):
                lanes.store(tails, k * width, lanes.load(edge, k * width, width))
        for row in range(middle, -1, -1):
            slot = length - 1 - row  # of an even length, the first of these is in the edge already
            next_row = max(row - 1, 0)
            (back, front), coming = coming, _pair(order, length, next_row)
            present, time = _unless_zero(at + -slot) & (-1 if slot >= middle else 0), zero
            done = cost = paths = zero
            for k in range(machines):
                time = lanes.maximum(time, lanes.load(edge, k * width, width)) + (
                    durations_at_ends(shop, evens, front, back, k) & present
                )
                lanes.store(edge, k * width, time)
                done = lanes.maximum(done, time) + lanes.load(own, k * width, width)
                mirror = (machines - 1 - k) * width
                if fetches_early:
                    tail = lanes.load(tails, mirror, width)
                    early = lanes.load(rows, next_row * machines * width + mirror, width)
                    lanes.store(tails, mirror, early)
                else:
                    tail = lanes.load(rows, row * machines * width + mirror, width)
                path = done + lanes.reverse(tail)
                cost, paths = lanes.maximum(cost, path), paths + path
            if by_slack:
                lanes.store(strains, row * width, paths - cost * machines)
            moves = _unless_zero(at + -slot & -2)  # the gaps on either side of a job are no move
            unmoved = lanes.minimum(unmoved, lanes.maximum(cost, ceiling & moves))
            cost = lanes.maximum(cost, ceiling & ones - moves)
            least = lanes.minimum(least, cost)
            lanes.store(costs, row * width, cost)
        return lanes.least(unmoved, _ALL), lanes.least(least, _ALL)

    def choose(out: Any, row: int, cost: int, chance: int) -> tuple[int, int]:
        """Break ties: return a row, up to `row`, and a lane that have this cost."""
        (costs, strains), chosen, least, luckiest = out, 0, WORST, 0
        while row >= 0:
            chance = (chance * 1664525 + 1013904223) & _ALL  # the generator of Numerical Recipes
            ties, strain = lanes.load(costs, row * width, width) <= cost, 0
            if by_slack:
                strain = lanes.least(lanes.load(strains, row * width, width), ties)
            if (ties != 0) & ((strain < least) | (strain == least) & (chance >= luckiest)):
                chosen, least, luckiest = row, strain, chance
            row -= 1
        ties, turn = lanes.load(costs, chosen * width, width) <= cost, luckiest >> 8 & width - 1
        if by_slack:
            ties &= lanes.load(strains, chosen * width, width) <= least
        lane = bitset.trailing_zeros((ties | ties << np.uint64(width)) >> np.uint64(turn)) + turn
        return chosen, lane & width - 1

    def best_move(
        shop: Shop,
        memory: Any,
        rows: Any,
        order: Any,
        length: int,
        first: int,
        stride: int,
        chance: int,
    ) -> tuple[int, int]:
        slots, slot = private(memory.slots), first
        out = private(memory.costs), private(memory.strains)
        for index in range(count):
            slots[2 * index], slots[width - 1 - 2 * index] = slot, length - 1 - slot
            slot = slot + stride if slot + stride < length else 0
        before, after = cost_gaps(shop, memory, private(rows), order, length, slots, out)
        if after > before:
            return before, before

        row, lane = choose(out, length >> 1, after, chance)
        source = int(slots[width - 1 - lane if lane & 1 else lane])
        gap = row if lane & 1 else length - row
        shift(order, source, gap - (gap > source))
        return before, after

    return best_move


def shift(order: np.ndarray, source: int, target: int) -> None:
    """Move a job from one slot to another."""
    job, sign = order[np.uint64(source)], 1 if target > source else -1
    while source != target:
        order[np.uint64(source)] = order[np.uint64(source + sign)]
        source += sign
    order[np.uint64(target)] = job


def _unless_zero(values: Any) -> Any:
    """Return a mask with all bits set in each lane that is not zero."""
    return lanes.maximum(lanes.minimum(values, 0 - values), -1)


def _pair(order: np.ndarray, length: int, slot: int) -> tuple[int, int]:
    """Return the jobs at this distance from the front and from the back."""
    return order[np.uint64(slot)], order[np.uint64(length - 1 - slot)]
