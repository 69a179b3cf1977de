"""The construction of an ant's solution, by roulette-wheel selection of each item.

Each member of the group spins a wheel over its own share of the near items, and the members then
race, each with an exponential waiting time at the rate of its wheel's total. So the group agrees on
an item in one reduction.

Where all items may be chosen, the far ones are a single sector of each wheel, as wide as if none of
them had been placed. Only a ball that lands there has the whole row read. It stays with the share
of that weight that is really free, and is otherwise thrown again over all free items. The
distribution is exactly that of one wheel over the whole row.
"""

from typing import Any

import numpy as np

from secateur.heuristics.colony.layout import AFTER, BEFORE, BLOCK, GUIDE, ColonyMemory
from secateur.heuristics.colony.measures import price, wide
from secateur.model.scale import WORST
from secateur.targets import random
from secateur.targets.capture import hooks
from secateur.targets.lockstep import least_of_group, loose_sum, meet, total_of_group, waiting_time
from secateur.targets.primitives import trailing_zeros

_NONE = 0xFFFF  # in place of an item
_ZERO = np.float32(-0.0)  # adding this zero takes no instruction


def build(
    data: Any, arrays: ColonyMemory, number: int, workspace: Any, member: int, salt: int
) -> None:
    """Build one ant's solution in `workspace.order`. A round trip starts anywhere."""
    colony, free, order = arrays.colonies[number], workspace.free, workspace.order
    guide, first_row = arrays.ants[number * colony.places + GUIDE], number * hooks.size
    rows, sides = arrays.rows[first_row:], (colony.guide_cost < WORST) * (1 + colony.is_symmetric)
    item, end = _first_item(colony, guide, salt), colony.end
    for turn in range(len(free) // hooks.members):
        other = turn * hooks.members + member
        free[other] = other < hooks.size and other != item and other != end
    if member == 0:
        order[0], order[hooks.size] = max(item, 0), hooks.size
        if end >= 0:
            order[hooks.size - 1] = end
    word = np.uint64(random.scramble(salt + 1 + member))
    for position in range(int(item >= 0), hooks.size - (end >= 0)):
        meet()
        index = item if hooks.has_arcs else position
        row, word = rows[np.uint16(index)], random.following(random.following(word))
        item = _near_item(row, row.rest if hooks.has_far else _ZERO, free, member, word)
        if item == _NONE:
            trails = arrays.trails[first_row + index]
            item = hooks.any_item(row, trails.far_weight, free, member, salt - 2 * position - 2)
            if item == _NONE:
                item = _as_guided(guide.beside[np.uint16(index)], sides, free)
            if item == _NONE:
                item = _most_desirable(data, colony, arrays.lists[index], index, free, member)
        meet()
        if member == 0:
            order[np.uint64(position)], free[np.uint64(item)] = item, 0
    meet()


def _first_item(colony: Any, guide: Any, salt: int) -> int:
    """Choose the first item, or -1 if trails do. Half copy a free start, which has no trail."""
    if not hooks.has_arcs or (colony.start >= 0 and (colony.is_open or not hooks.has_distance)):
        return wide(colony.start)
    chance = random.scramble(salt)
    if colony.is_open and colony.guide_cost < WORST and chance >> 61:
        return wide(guide.solution[0])
    if colony.end >= 0:
        return wide((colony.end + 1 + chance % max(1, hooks.size - 1)) % hooks.size)
    return wide(chance % hooks.size)


def _if_free(weight: np.float32, flag: Any) -> np.float32:
    """Return the weight if the item is free, or else 0. A CPU multiplies, to avoid a branch."""
    return np.float32(weight * flag) if hooks.on_cpu else weight if flag else _ZERO


def _race(rate: np.float32, word: np.uint64, item: int) -> int:
    """Choose the item of one member, in proportion to the members' rates."""
    if hooks.members == 1:
        return item
    return least_of_group(waiting_time(random.fraction(word), rate) << 32 | item) & _NONE


def _near_total(row: Any, free: Any, member: int) -> np.float32:
    total = _ZERO
    for turn in range(len(row.items) // hooks.members):
        slot = np.uint64(turn * hooks.members + member)
        total = loose_sum(total, _if_free(row.weight[slot], free[row.items[slot]]))
    return total


def _near_item(row: Any, rest: np.float32, free: Any, member: int, word: np.uint64) -> int:
    """Draw a near item, or `_NONE` if the ball lands on the far sector or no near item is free."""
    total = _near_total(row, free, member) + rest
    ball, turn, item = random.fraction(word) * total, 0, _NONE
    while turn < len(row.items) // hooks.members:
        slot = np.uint64(turn * hooks.members + member)
        ball -= _if_free(row.weight[slot], free[row.items[slot]])
        if ball < 0:
            item = wide(row.items[slot])
            break
        turn += 1
    return _race(total, random.following(word), item)


def any_item(row: Any, weights: Any, free: Any, member: int, salt: int) -> int:
    """Draw among all free items, for a ball that has landed on the far sector."""
    own = _sum(weights, free, member, hooks.members, len(weights) // hooks.members)
    far, near = total_of_group(own), total_of_group(_near_total(row, free, member))
    whole = float(row.rest) * hooks.members
    word = np.uint64(random.scramble(random.scramble(salt) + member))
    if random.scramble(salt + 1) * 2.0**-62 * (far + near) * whole < far * (whole + near):
        return int(hooks.far_item(weights, free, own, member, word))
    return _near_item(row, _ZERO, free, member, random.following(word))


def no_item(row: Any, weights: Any, free: Any, member: int, salt: int) -> int:
    """Stand in for `any_item` where only the near items are candidates."""
    return _NONE


def far_item_alone(weights: Any, free: Any, total: np.float32, member: int, word: np.uint64) -> int:
    """Draw a far item in a group of one thread, which passes over whole blocks as vectors."""
    ball = random.fraction(random.following(word)) * total
    for block in range(len(weights) // BLOCK):
        weight = _sum(weights, free, block * BLOCK, 1, BLOCK)
        if ball < weight:
            return _spin(weights, free, block * BLOCK, 1, BLOCK, ball)
        ball -= weight
    return _NONE


def far_item_together(weights: Any, free: Any, own: np.float32, member: int, word: Any) -> int:
    """Draw a far item in a larger group: one member's share wins, and is shared out again."""
    word, stride = random.following(word), hooks.members * hooks.members
    first = _race(own, word, member) + member * hooks.members
    count = (len(weights) - first + stride - 1) // stride
    total, word = _sum(weights, free, first, stride, count), random.following(word)
    item = _spin(weights, free, first, stride, count, random.fraction(word) * total)
    return _race(total, random.following(word), item)


def _sum(weights: Any, free: Any, first: int, stride: int, count: int) -> np.float32:
    total = _ZERO
    for turn in range(count):
        item = np.uint64(first + turn * stride)
        total = loose_sum(total, _if_free(weights[item], free[item]))
    return total


def _spin(weights: Any, free: Any, first: int, stride: int, count: int, ball: np.float32) -> int:
    item = first
    while item < first + count * stride:
        ball -= _if_free(weights[np.uint64(item)], free[np.uint64(item)])
        if ball < 0:
            return item
        item += stride
    return _NONE


def _as_guided(beside: Any, sides: int, free: Any) -> int:
    """Take a free neighbour in the guide, on `sides` sides, for when no free item has a weight."""
    after, before = wide(beside[AFTER]), wide(beside[BEFORE])
    return after if sides > 0 and free[after] else before if sides > 1 and free[before] else _NONE


def _most_desirable(data: Any, colony: Any, lists: Any, index: int, free: Any, member: int) -> int:
    """Return the most desirable of all free items. It is mostly in the row's reserve."""
    found, turn = WORST, 0
    while turn < len(lists.reserve) // hooks.members:
        slot = turn * hooks.members + member
        item = wide(lists.reserve[np.uint64(slot)])
        ranked = slot << 16 | item if free[item] else WORST
        found, turn = min(found, ranked), turn + 1
        if hooks.members == 1 and found < WORST:
            break
    found = least_of_group(found)
    if found < WORST:
        return found & _NONE
    item, turns = _NONE, len(free) // hooks.members
    for first in range(0, turns, BLOCK):
        flags = 0  # gathered first, so that the members look up their free items side by side
        for turn in range(min(BLOCK, turns - first)):
            flags |= int(free[np.uint64((first + turn) * hooks.members + member)] != 0) << turn
        while flags:
            other = (first + trailing_zeros(np.uint64(flags))) * hooks.members + member
            offered, flags = price(data, colony, index, other), flags & flags - 1
            if offered < found:
                found, item = offered, other
    is_least = found == least_of_group(found)
    return least_of_group(item if is_least else _NONE)
