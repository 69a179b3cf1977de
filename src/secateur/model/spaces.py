"""The sets that solutions are drawn from. A solution is an array with an item at each position."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.errors import InputError
from secateur.model.checks import whole_number

MAX_SIZE = 2000  # of a permutation: an explorer's memory grows with positions times items
MAX_POSITIONS = 30_000  # positions and items are stored in 16 bits


@dataclass(frozen=True)
class Permutation:
    """Every order of the items `0 .. size - 1`."""

    size: int

    def __post_init__(self) -> None:
        size = whole_number("the size of a Permutation", self.size, 1, MAX_SIZE)
        object.__setattr__(self, "size", size)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of items that each position can hold."""
        return (self.size,) * self.size


@dataclass(frozen=True)
class Binary:
    """Every vector of `size` zeros and ones."""

    size: int

    def __post_init__(self) -> None:
        size = whole_number("the size of a Binary", self.size, 1, MAX_POSITIONS)
        object.__setattr__(self, "size", size)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of items that each position can hold."""
        return (2,) * self.size


@dataclass(frozen=True, init=False)
class Integers:
    """Every vector whose entry `i` is one of `0 .. sizes[i] - 1`."""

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
    """Whether an item that is placed is used up."""
    return isinstance(space, Permutation)


def item_count(space: Space) -> int:
    """One more than the largest item at any position."""
    return max(space.sizes)


def solution_count(space: Space) -> int:
    """The leaves of the tree."""
    return math.factorial(space.size) if is_distinct(space) else math.prod(space.sizes)


def choices(space: Space, position: int, placed: Sequence[int]) -> list[int]:
    """The items that a position can hold, after some have been placed elsewhere."""
    used = set(placed) if is_distinct(space) else set()
    return [item for item in range(space.sizes[position]) if item not in used]


def checked_solution(space: Space, solution: Sequence[int], name: str) -> tuple[int, ...]:
    """`solution` as a tuple, if it belongs to the space."""
    if not hasattr(solution, "__len__") or len(solution) != space.size:
        raise InputError(f"{name} must be a list of {space.size} items")
    items = tuple(
        whole_number(f"{name}[{position}]", _unflagged(item), 0, size - 1)
        for position, (item, size) in enumerate(zip(solution, space.sizes, strict=True))
    )
    if is_distinct(space) and len(set(items)) < len(items):
        raise InputError(f"{name} must hold each of the items 0 to {space.size - 1} exactly once")
    return items


def _unflagged(item: Any) -> Any:
    return int(item) if isinstance(item, bool | np.bool_) else item
