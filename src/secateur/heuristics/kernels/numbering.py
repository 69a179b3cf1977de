"""The built-in neighbourhoods, each as a map from a number to a move. No table is needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.common.errors import InputError
from secateur.model import spaces
from secateur.model.moves import MOST_MOVES, Neighbourhood
from secateur.targets.steering import word

Move = tuple[int, ...]
LONGEST_SEGMENT = 3  # of or-opt
HIGHEST_ORDER = 20  # of flips and swaps; each further one is another function to compile


def _always(solution: np.ndarray, move: Move) -> bool:
    return True


@dataclass(frozen=True)
class Numbered:
    """The moves of a neighbourhood in one space, numbered from 0 to `size - 1`."""

    size: int
    move: Callable[[Any, int], Move]
    """`move(data, number)` returns the move with that number."""
    apply: Callable[[Any, np.ndarray, Move], None]
    lands: Callable[[np.ndarray, Move, int], int] | None = None
    """`lands(solution, move, k)` returns the item that the position `move[k]` will hold."""
    extras: int = 0
    """The number of entries at the end of a move that are no positions."""
    exists: Callable[[np.ndarray, Move], bool] = _always
    """Whether a move is one of this solution's. Some numbers stand for none."""
    row_end: int = 0
    """If not 0, the next number raises a move's last entry by one, as long as it is below this."""


def loose_range(space: spaces.Space) -> tuple[int, int]:
    """Return the first position that moves may change, and the number of such positions."""
    pins = spaces.pinned(space)
    return int(0 in pins), space.size - len(pins)


def numbered(neighbourhood: Neighbourhood, space: spaces.Space) -> Numbered:
    """Number the moves of a neighbourhood. One that does not suit the space is refused."""
    name, (low, count) = neighbourhood.name, loose_range(space)
    if neighbourhood.move is not None and neighbourhood.apply is not None:
        return Numbered(neighbourhood.size or 0, neighbourhood.move, neighbourhood.apply)
    prefix, _, family = name.rpartition("-")
    is_binary = isinstance(space, spaces.Binary)
    suits = is_binary if family == "flip" else spaces.is_distinct(space) != (family == "change")
    if not suits or name == "1-swap":
        raise InputError(f"{name} is no neighbourhood of a {type(space).__name__}")
    if family in ("flip", "swap"):
        order = int(prefix or (1 if family == "flip" else 2))
        if order > HIGHEST_ORDER:
            raise InputError(f"{name} changes more than {HIGHEST_ORDER} positions")
        if math.comb(count, order) * 2 > MOST_MOVES:
            raise InputError(f"{name} has more than 2**55 moves here")
        return (_flips if family == "flip" else _swaps)(low, count, order)
    if name == "change":
        return _changes(space)
    return {"insertion": _insertions, "2-opt": _reversals, "or-opt": _segments}[name](low, count)


def _combinations(low: int, count: int, order: int) -> Callable[[Any, int], Move]:
    """Number the rising tuples of `order` positions. Up to three have closed forms."""
    length, mask = np.uint64(max(1, count)), _mask(math.comb(count, 2))

    def single(data: Any, number: int) -> Move:
        return (low + number,)

    def pair(data: Any, number: int) -> Move:
        """Fold the triangle of pairs: its `k`-th longest and `k`-th shortest rows fill a line."""
        line = int(np.int64(np.uint64(number & mask) // length))
        place = int(np.int64(np.uint64(number & mask) % length))
        if line + place + 1 < count:
            return low + line, low + line + place + 1
        return low + count - 2 - line, low + place

    if order <= 2:
        return single if order == 1 else pair
    return _triples(low, count) if order == 3 else _colex(low, order)


def _triples(low: int, count: int) -> Callable[[Any, int], Move]:
    """Number the triples as a shape, turned round the positions. A shape is its least gap and the
    next one's excess; those form a triangle, which is folded like that of the pairs.
    """
    widest = (count - 1) // 3
    width, shapes = 2 * count - 3 * (widest + 1), math.comb(count, 3) // max(1, count)
    length, breadth = np.uint64(max(1, count)), np.uint64(max(1, width))
    mask = _mask(math.comb(count, 3))

    def triple(data: Any, number: int) -> Move:
        shape = int(np.int64(np.uint64(number & mask) // length))
        line = int(np.int64(np.uint64(shape) // breadth))
        one = int(np.int64(np.uint64(number & mask) % length))
        gap, extra = line + 1, int(np.int64(np.uint64(shape) % breadth))
        if _narrow(extra + 3 * gap) >= count:
            gap, extra = widest + 1 - gap, extra - (count - 3 * gap)
        if count % 3 == 0 and shape == shapes:  # equal gaps, which have a third of the turns
            gap, extra = count // 3, 0
        two, three = _narrow(one + gap), _narrow(one + 2 * gap + extra)
        if two >= count:
            return low + two - count, low + three - count, low + one
        if three >= count:
            return low + three - count, low + one, low + two
        return low + one, low + two, low + three

    return triple


def _narrow(position: int) -> int:
    """Return the position unchanged, in a way that makes a GPU add and compare in 32 bits."""
    return int(np.int64(word(position)))


def _mask(size: int) -> int:
    """Return a mask that changes no move's number, but shows where 32 bits are enough."""
    return 2**31 - 1 if size < 2**31 else -1


def _colex(low: int, order: int) -> Callable[[Any, int], Move]:
    """Number tuples whose last position is the largest `c` with `comb(c, order) <= number`."""
    if order == 1:
        return _combinations(low, 0, 1)
    lower, root = _colex(low, order - 1), np.float32(1 / order)
    stretch = np.float32(math.factorial(order) ** (1 / order))

    def move(data: Any, number: int) -> Move:
        last = int(stretch * np.float32(number) ** root) + order // 2
        while _comb(last, order) > number:
            last -= 1
        while _comb(last + 1, order) <= number:
            last += 1
        return lower(data, number - _comb(last, order)) + (low + last,)  # noqa: RUF005

    return move


def _comb(count: int, order: int) -> int:
    ways, taken = 1, 1
    while taken <= order:
        ways, taken = ways * max(0, count - order + taken) // taken, taken + 1
    return ways


def _flips(low: int, count: int, order: int) -> Numbered:
    def apply(data: Any, bits: np.ndarray, move: Move) -> None:
        for position in move:
            bits[position] ^= 1

    def lands(bits: np.ndarray, move: Move, k: int) -> int:
        return int(bits[move[k]] ^ 1)

    rising, row_end = _combinations(low, count, order), low + count if order <= 2 else 0
    return Numbered(math.comb(count, order), rising, apply, lands, row_end=row_end)


def _swaps(low: int, count: int, order: int) -> Numbered:
    """Number the swaps. More than two items are rotated, either way round."""
    ways, rising = math.comb(count, order), _combinations(low, count, order)

    def either(data: Any, number: int) -> Move:
        move = rising(data, number >> 1)
        return move[::-1] if number & 1 else move

    def apply(data: Any, items: np.ndarray, move: Move) -> None:
        first = items[move[0]]
        for k in range(1, order):
            items[move[k - 1]] = items[move[k]]
        items[move[order - 1]] = first

    def lands(items: np.ndarray, move: Move, k: int) -> int:
        return int(items[move[(k + 1) % order]])

    if order == 2:
        return Numbered(ways, rising, apply, lands, row_end=low + count)
    return Numbered(2 * ways, either, apply, lands)


def _reversals(low: int, count: int) -> Numbered:
    def apply(data: Any, items: np.ndarray, move: Move) -> None:
        _reverse(items, move[0], move[1])

    def lands(items: np.ndarray, move: Move, k: int) -> int:
        return int(items[move[1 - k]])

    pairs = _combinations(low, count, 2)
    return Numbered(math.comb(count, 2), pairs, apply, lands, row_end=low + count)


def _insertions(low: int, count: int) -> Numbered:
    """Number the insertions. Those of one item are consecutive, by rising target."""
    targets = max(1, count - 1)

    def move(data: Any, number: int) -> Move:
        origin, target = number // targets, number % targets
        return low + origin, low + target + int(target >= origin)

    def apply(data: Any, items: np.ndarray, move: Move) -> None:
        shift(items, move[0], move[1])

    def lands(items: np.ndarray, move: Move, k: int) -> int:
        return int(items[move[0] if k else move[0] + (1 if move[1] > move[0] else -1)])

    return Numbered(count * (count - 1), move, apply, lands)


def _segments(low: int, count: int) -> Numbered:
    insertions = _insertions(low, count)
    pair, each = insertions.move, max(1, insertions.size)

    def move(data: Any, number: int) -> Move:
        return pair(data, number % each) + (1 + number // each,)  # noqa: RUF005

    def exists(items: np.ndarray, move: Move) -> bool:
        return max(move[0], move[1]) + move[2] <= low + count

    def apply(data: Any, items: np.ndarray, move: Move) -> None:
        origin, target, length = move
        first, last = min(origin, target), max(origin, target) + length - 1
        cut = origin + length if origin < target else origin
        _reverse(items, first, cut - 1)
        _reverse(items, cut, last)
        _reverse(items, first, last)

    def lands(items: np.ndarray, move: Move, k: int) -> int:
        origin, target, length = move
        if k:
            return int(items[origin])
        if origin < target:
            return int(items[origin + length])
        return int(items[origin - length if origin - target >= length else 2 * origin - target])

    return Numbered(LONGEST_SEGMENT * insertions.size, move, apply, lands, 1, exists)


def _changes(space: spaces.Space) -> Numbered:
    """Number the changes of one entry. Those of one position are consecutive."""
    sizes, items = np.array(space.sizes, np.int16), spaces.item_count(space)

    def move(data: Any, number: int) -> Move:
        return number // items, number % items

    def exists(vector: np.ndarray, move: Move) -> bool:
        return bool(move[1] != vector[move[0]] and move[1] < sizes[move[0]])

    def apply(data: Any, vector: np.ndarray, move: Move) -> None:
        vector[move[0]] = move[1]

    def lands(vector: np.ndarray, move: Move, k: int) -> int:
        return move[1]

    return Numbered(space.size * items, move, apply, lands, 1, exists)


def shift(items: np.ndarray, origin: int, target: int) -> None:
    """Take out one item and put it back elsewhere."""
    moved, way = items[origin], 1 if origin < target else -1
    while origin != target:
        items[origin] = items[origin + way]
        origin += way
    items[target] = moved


def _reverse(items: np.ndarray, first: int, last: int) -> None:
    while first < last:
        items[first], items[last] = items[last], items[first]
        first, last = first + 1, last - 1
