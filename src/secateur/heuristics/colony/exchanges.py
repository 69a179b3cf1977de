"""Local search on a tour with distances: 2-opt and 3-opt moves that add close arcs.

As in Lin and Kernighan's (1973) notation, a move removes (t2, t1), (t4, t3) and (t6, t5), and adds
(t2, t3), (t4, t5) and (t6, t1). Without symmetry, only the move that reverses no path is tried.
An item is looked at only while it is awake (Bentley, 1992). At first those are the items whose arcs
differ from the guide's, which is a local optimum already.

`ring` is the group's memory: `order` is a cycle of the items, `place` has their positions, and
`free` now says which are awake. The tour runs through it in the direction `heading`, 1 or -1.
"""

from typing import Any

import numpy as np

from secateur.heuristics.colony.layout import AFTER, BEFORE, CLOSE, GUIDE, ColonyMemory
from secateur.heuristics.colony.measures import price, wide
from secateur.model.scale import WORST
from secateur.targets.capture import hooks
from secateur.targets.lockstep import least_of_group, meet
from secateur.targets.primitives import bits_of_float

LOOKS = 2048  # in a round; a stop waits for them
_TWO, _TURNED, _FLIPPED, _SWAPPED = range(4)  # the kinds of move
_ITEM = 0x7FFF


def improve(
    data: Any, arrays: ColonyMemory, number: int, ant: Any, ring: Any, member: int, is_new: bool
) -> tuple[int, bool]:
    """Make improving moves for a round. Return the heading, and whether no more are left."""
    colony = arrays.colonies[number]
    count, awake, heading = hooks.size + colony.is_open, ring.free, 1
    if is_new:
        _wake_changed(colony, arrays.ants[number * colony.places + GUIDE], ring, count, member)
    else:
        _copy_flags(awake, ant.awake, member)
    first = asleep = looks = 0
    while asleep < count and count >= 4:
        own = first + member
        t2 = least_of_group(own if awake[np.uint64(own)] else WORST)
        if t2 == WORST:
            first = first + hooks.members if first + hooks.members < count else 0
            asleep += hooks.members
            continue
        if looks == LOOKS:
            _copy_flags(ant.awake, awake, member)
            return heading, False
        move = least_of_group(_seek(data, colony, arrays.lists, ring, count, t2, heading, member))
        meet()
        if move < 0:
            heading *= _make(ring, count, t2, move, member)
        elif member == 0:
            awake[t2] = 0
        asleep, looks = 0, looks + 1
        meet()
    return heading, True


def leave(
    data: Any, arrays: ColonyMemory, number: int, ant: Any, ring: Any, member: int, is_new: bool
) -> tuple[int, bool]:
    """Stand in for `improve` where arcs are not exchanged."""
    return 1, True


def beside(ring: Any, count: int, item: int, way: int) -> int:
    """Return the next item in the ring, in the direction `way`."""
    position = wide(ring.place[np.uint64(item)]) + way
    position = 0 if position == count else count - 1 if position < 0 else position
    return wide(ring.order[np.uint64(position)])


def _steps(ring: Any, count: int, first: int, last: int, way: int) -> int:
    steps = (wide(ring.place[np.uint64(last)]) - wide(ring.place[np.uint64(first)])) * way
    return steps + count if steps < 0 else steps


def _copy_flags(destination: Any, source: Any, member: int) -> None:
    for item in range(member, len(source), hooks.members):
        destination[item] = source[item] != 0
    meet()


def _wake_changed(colony: Any, guide: Any, ring: Any, count: int, member: int) -> None:
    for item in range(member, count, hooks.members):
        is_same = False
        if item < hooks.size and colony.guide_cost < WORST:
            after, before = beside(ring, count, item, 1), beside(ring, count, item, -1)
            one, other = wide(guide.beside[item, AFTER]), wide(guide.beside[item, BEFORE])
            is_same = ((after == one) & (before == other)) | (
                (colony.is_symmetric != 0) & (after == other) & (before == one)
            )
        ring.free[item] = not is_same
    meet()


def _seek(
    data: Any, colony: Any, lists: Any, ring: Any, count: int, t2: int, heading: int, member: int
) -> int:
    """Return the first improving move among this member's share of the openings from t2, or 0.

    An opening is a close item t3, a `way` from t1 to t2, and either neighbour of t3 as t4.
    """
    near, is_symmetric, opening = lists[np.uint64(t2)], colony.is_symmetric != 0, member
    after, before = beside(ring, count, t2, heading), beside(ring, count, t2, -heading)
    onward = price(data, colony, t2, after)
    backward = price(data, colony, t2, before) if is_symmetric else onward
    while opening < 4 * CLOSE and near.price[opening // 4] < max(onward, backward):
        is_back, turns = opening & 2 != 0, opening & 1 == 0
        t1, way, gain = (before, heading, backward) if is_back else (after, -heading, onward)
        t3, gain = wide(near.close[opening // 4]), gain - near.price[opening // 4]
        if gain > 0 and t3 != t1 and (is_symmetric or not (turns or is_back)):
            move = _close(data, colony, lists, ring, count, (t1, t2, t3, way), turns, gain)
            if move < 0:
                return move
        opening += hooks.members
    return 0


def _close(
    data: Any, colony: Any, lists: Any, ring: Any, count: int, opened: Any, turns: bool, gain: int
) -> int:
    """Complete an opening to an improving move, or return 0.

    If it `turns`, closing at t4 gives a tour, and otherwise two cycles.
    """
    t1, t2, t3, way = opened
    reach, t4 = _steps(ring, count, t2, t3, way), beside(ring, count, t3, -way if turns else way)
    if reach == 1 and colony.is_symmetric:
        return 0
    gain += price(data, colony, t4, t3)
    closed = gain - price(data, colony, t4, t1) if turns else 0
    if closed > 0:
        return _packed(closed, _TWO, way, t3, t3)
    near, slot = lists[np.uint64(t4)], 0
    while slot < CLOSE and near.price[slot] < gain:
        t5, open_gain, slot = wide(near.close[slot]), gain - near.price[slot], slot + 1
        is_inside = _steps(ring, count, t2, t5, way) <= reach
        if t5 == t1 or t5 == t3 or not (turns or is_inside):  # noqa: SIM109
            continue
        t6 = beside(ring, count, t5, way if is_inside else -way)
        closed = open_gain + price(data, colony, t6, t5) - price(data, colony, t6, t1)
        if closed > 0 and t6 != t4:
            return _packed(closed, _TURNED if turns else _SWAPPED, way, t3, t5)
        if colony.is_symmetric and not turns and t5 != t2:
            t6 = beside(ring, count, t5, -way)
            closed = open_gain + price(data, colony, t6, t5) - price(data, colony, t6, t1)
            if closed > 0:
                return _packed(closed, _FLIPPED, way, t3, t5)
    return 0


def _packed(gain: int, kind: int, way: int, t3: int, t5: int) -> int:
    """Pack a move into a negative number, which is less for a move that gains more."""
    merit = bits_of_float(float(gain)) >> 34
    return -merit << 34 | (way + 1) << 31 | kind << 30 | t3 << 15 | t5


def _make(ring: Any, count: int, t2: int, move: int, member: int) -> int:
    """Make a move as up to three reversals. Return -1 if that turns the heading, or else 1."""
    way, kind, t3, t5 = (move >> 31 & 2) - 1, move >> 30 & 3, move >> 15 & _ITEM, move & _ITEM
    is_inside = _steps(ring, count, t2, t5, way) <= _steps(ring, count, t2, t3, way)
    t1 = beside(ring, count, t2, -way)
    t4 = beside(ring, count, t3, -way if kind <= _TURNED else way)
    t6 = beside(ring, count, t5, way if is_inside and kind != _FLIPPED else -way)
    if member == 0:
        for item in (t1, t3, t4, t5, t4 if kind == _TWO else t6):
            ring.free[np.uint64(item)] = 1
    middle = t3 if kind == _SWAPPED else t6 if kind == _FLIPPED else t4
    heading, path = 1, (t1, t2, middle)
    for done in range(1 if kind == _TWO else 3 if kind == _SWAPPED else 2):
        heading *= _reverse(ring, count, path, member)
        path = (t3, t5, t2) if done else (t2, t5, t3) if kind == _FLIPPED else (t1, middle, t6)
    return heading


def _reverse(ring: Any, count: int, path: tuple[int, int, int], member: int) -> int:
    """Reverse `path[1]` to `path[2]`, which follow `path[0]`, or the rest if that is shorter."""
    order, place, heading = ring.order, ring.place, 1
    outside, low, high = path[0], wide(place[path[1]]), wide(place[path[2]])
    if beside(ring, count, path[1], -1) != outside:
        low, high = high, low
    inside = high - low + 1 + (count if high < low else 0)
    if 2 * inside > count:
        low, high, inside, heading = high + 1, low - 1, count - inside, -1
    meet()
    step = member
    while 2 * step + 1 < inside:
        left = np.uint64(low + step - (count if low + step >= count else 0))
        right = np.uint64(high - step + (count if high < step else 0))
        one, other = order[left], order[right]
        order[left], order[right], place[other], place[one] = other, one, left, right
        step += hooks.members
    meet()
    return heading
