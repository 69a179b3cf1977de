"""The sets that solutions are drawn from. A solution is an array with an item at each position."""

import itertools
import math
import operator
import random
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from secateur.common.arguments import whole_number
from secateur.common.errors import InputError

MAX_SIZE = 2000  # of a permutation in an exact search, whose memory grows with the square
MAX_ITEMS = 1_000_000  # of any permutation or `Binary`
MAX_POSITIONS = 30_000  # of a vector in an exact search, which stores them and items in 16 bits


@dataclass(frozen=True)
class Permutation:
    """The space of all orders of the items `0 .. size - 1`."""

    size: int

    def __post_init__(self) -> None:
        size = whole_number("the size of a Permutation", self.size, 1, MAX_ITEMS)
        object.__setattr__(self, "size", size)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of items that each position can hold."""
        return (self.size,) * self.size


@dataclass(frozen=True)
class Tour(Permutation):
    """The space of routes through the items `0 .. size - 1`, each written as one order.

    Attributes
    ----------
    start
        The first item. A round trip without one is written from item 0, and must cost the same
        from every item.
    end
        The last item of an open route. If it is `start`, the route is a round trip.
    open
        True if the route does not return. An `end` implies that.
    reversible
        True if a route is the same solution as its reverse. An open one that has a `start` or an
        `end` never is.
    """

    _: KW_ONLY
    start: int | None = None
    end: int | None = None
    open: bool = False
    reversible: bool = False
    starts_anywhere: bool = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("open", "reversible"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}")
        start, end = (
            None if item is None else whole_number(name, item, 0, self.size - 1)
            for name, item in (("start", self.start), ("end", self.end))
        )
        if end is not None and end == start:
            if self.open and self.size > 1:
                raise InputError("an open route cannot end where it starts")
            end = None
        is_open = bool(self.open) or end is not None
        turns = bool(self.reversible) and not (is_open and (start, end) != (None, None))
        object.__setattr__(self, "starts_anywhere", start is None and not is_open)
        start = start if is_open else start or 0
        vars(self).update(start=start, end=end, open=is_open, reversible=turns)


@dataclass(frozen=True)
class Binary:
    """The space of all vectors of `size` zeros and ones."""

    size: int

    def __post_init__(self) -> None:
        size = whole_number("the size of a Binary", self.size, 1, MAX_ITEMS)
        object.__setattr__(self, "size", size)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of items that each position can hold."""
        return (2,) * self.size


@dataclass(frozen=True, init=False)
class Integers:
    """The space of all vectors whose entry `i` is one of `0 .. sizes[i] - 1`."""

    sizes: tuple[int, ...]

    def __init__(self, sizes: Sequence[int]) -> None:
        if not hasattr(sizes, "__len__"):
            raise InputError(
                f"Integers takes a size for each position, like [3] * 10, not {sizes!r}"
            )
        whole_number("the number of positions of Integers", len(sizes), 1, MAX_POSITIONS)
        most = min(MAX_POSITIONS, MAX_SIZE**2 // len(sizes))
        checked = (whole_number(f"sizes[{i}]", size, 1, most) for i, size in enumerate(sizes))
        object.__setattr__(self, "sizes", tuple(checked))

    @property
    def size(self) -> int:
        """The number of positions."""
        return len(self.sizes)


Space = Permutation | Binary | Integers


def is_distinct(space: Space) -> bool:
    """Return whether each item is used only once, as in a permutation."""
    return isinstance(space, Permutation)


def largest_tree(space: Space) -> int:
    """Return the most positions that explorers can search in a space of this kind."""
    return MAX_SIZE if is_distinct(space) else MAX_POSITIONS


def item_count(space: Space) -> int:
    """Return one more than the largest item at any position."""
    if isinstance(space, Binary):
        return 2
    return space.size if is_distinct(space) else max(space.sizes)


def pinned(space: Space) -> dict[int, int]:
    """Map each position that can hold only one item to that item."""
    ends = ((0, space.start), (space.size - 1, space.end)) if isinstance(space, Tour) else ()
    return {position: item for position, item in ends if item is not None}


def turning_point(space: Space) -> int:
    """Return where a tour's direction is fixed: the item there must not be above the last item."""
    is_reversible = isinstance(space, Tour) and space.reversible
    return min(len(pinned(space)), space.size - 1) if is_reversible else space.size - 1


def solution_count(space: Space) -> int:
    """Count the leaves of the search tree. A tour and its reverse are two."""
    if is_distinct(space):
        return math.factorial(space.size - len(pinned(space)))
    return 1 << space.size if isinstance(space, Binary) else math.prod(space.sizes)


def has_at_most(space: Space, count: int) -> bool:
    """Return whether the tree has at most `count` leaves, without computing a huge factorial."""
    return (not is_distinct(space) or space.size < 100) and solution_count(space) <= count


def choices(space: Space, position: int, placed: Sequence[int]) -> list[int]:
    """Return the items that a position can hold, after some have been placed elsewhere."""
    pins = pinned(space)
    if position in pins:
        return [pins[position]]
    used = {*placed, *pins.values()} if is_distinct(space) else set()
    return [item for item in range(space.sizes[position]) if item not in used]


def every_solution(space: Space) -> Iterator[tuple[int, ...]]:
    """Yield each solution of a small space once."""
    if not is_distinct(space):
        return itertools.product(*map(range, space.sizes))
    pins = pinned(space)
    first, last = ([pins[at]] if at in pins else [] for at in (0, space.size - 1 or -1))
    middle = [item for item in range(space.size) if item not in pins.values()]
    orders = ((*first, *order, *last) for order in itertools.permutations(middle))
    return (order for order in orders if order == canonical(space, order))


def random_solution(space: Space, chance: random.Random) -> tuple[int, ...]:
    """Draw a solution, with the pinned items in their places."""
    if not is_distinct(space):
        return tuple(map(chance.randrange, space.sizes))
    pins = pinned(space)
    others = [item for item in range(space.size) if item not in pins.values()]
    chance.shuffle(others)
    return tuple(pins[at] if at in pins else others.pop() for at in range(space.size))


def random_neighbour(
    space: Space, solution: tuple[int, ...], chance: random.Random
) -> tuple[int, ...]:
    """Swap two random items of a permutation, or draw one entry of a vector again."""
    pins, trial = pinned(space), list(solution)
    loose = range(0 in pins, space.size - (space.size - 1 in pins))
    here, there = chance.choices(loose or [0], k=2)
    if is_distinct(space):
        trial[here], trial[there] = trial[there], trial[here]
    else:
        trial[here] = chance.randrange(space.sizes[here])
    return canonical(space, tuple(trial))


def canonical(space: Space, items: tuple[int, ...]) -> tuple[int, ...]:
    """Rotate and reverse a tour into the one form in which it is written."""
    if isinstance(space, Tour) and not space.open:
        first = items.index(space.start)
        items = items[first:] + items[:first]
    turn = turning_point(space)
    return items[:turn] + items[turn:][::-1] if items[turn] > items[-1] else items


def checked_solution(space: Space, solution: Sequence[int], name: str) -> tuple[int, ...]:
    """Check that `solution` belongs to the space, and return its canonical form as a tuple."""
    if not hasattr(solution, "__len__") or len(solution) != space.size:
        raise InputError(f"{name} must be a list of {space.size} items")
    is_array = isinstance(solution, np.ndarray) and solution.dtype.kind == "i"
    items = tuple(solution.tolist() if is_array else solution)  # type: ignore[attr-defined]
    is_plain = {*map(type, items)} == {int} and min(items) >= 0
    if not (is_plain and all(map(operator.lt, items, space.sizes))):
        items = tuple(
            whole_number(f"{name}[{position}]", _unflagged(item), 0, size - 1)
            for position, (item, size) in enumerate(zip(solution, space.sizes, strict=True))
        )
    if is_distinct(space) and len(set(items)) < len(items):
        raise InputError(f"{name} must hold each of the items 0 to {space.size - 1} exactly once")
    items = canonical(space, items)
    for position, item in pinned(space).items():
        if items[position] != item:
            which = "end" if position else "start"
            raise InputError(f"{name} must {which} at the route's {which}, which is item {item}")
    return items


def _unflagged(item: Any) -> Any:
    return int(item) if isinstance(item, bool | np.bool_) else item
