"""Work units: what is left to search, in a form that any device can take up.

A unit is a path. For each row it holds the position being filled, the item taken there, the
siblings that are still open, and a bound for them. The work is those open siblings and no more: the
last row has taken no item. Row 0 has the root as its only choice.

The position of a row is chosen once, so the unit means the same to every explorer, whatever the
incumbent has become. That is not true of a factoradic interval under adaptive branching, where a
better incumbent changes the tree that the numbers refer to. So intervals are only a view.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.model import bitset
from secateur.model.problem import UNBOUNDED, WORST
from secateur.targets import records


def unit_type(size: int) -> np.dtype[Any]:
    """The record of one unit, for permutations of `size` items."""
    rows = size + 1
    return records.record(
        open=((rows, bitset.words_for(size)), np.uint64),
        bounds=(rows, np.int64),
        positions=(rows, np.int16),
        items=(rows, np.int16),
        rows=np.int64,
    )


@dataclass(frozen=True, eq=False)
class Work:
    """Disjoint units, none of them empty."""

    size: int
    units: np.ndarray

    @classmethod
    def blank(cls, size: int, count: int = 0) -> Work:
        """No work, or `count` units that are about to be filled in."""
        return cls(size, np.zeros(count, unit_type(size)))

    @classmethod
    def whole(cls, size: int) -> Work:
        """Every permutation."""
        return cls.interval(size, 0, math.factorial(size))

    @classmethod
    def interval(cls, size: int, start: int, stop: int) -> Work:
        """The permutations numbered from `start` up to `stop` in lexicographic order.

        One unit follows the path to each end, and holds the subtrees on its way that lie inside.
        """
        work = cls.blank(size, 2)
        work.units["bounds"] = UNBOUNDED
        work.units["positions"][:, 1:] = np.arange(size)
        for unit, end, is_second in zip(work.units, (start, stop - 1), (False, True), strict=True):
            first, choices, free, leaves = 0, [0], list(range(size)), math.factorial(size)
            for row in range(size + 1):
                # Choice number k leads to the leaves from first + k * leaves.
                inside = choices[max(0, -((first - start) // leaves)) : (stop - first) // leaves]
                if inside and not (is_second and first <= start):  # else the first unit has them
                    unit["open"][row], unit["rows"] = _mask(inside, size), row + 1
                number = (end - first) // leaves
                if choices[number] in inside:
                    break
                unit["items"][row] = free.pop(number) if row else 0
                first, choices, leaves = first + number * leaves, free, leaves // len(free)
        return cls(size, work.units[work.units["rows"] > 0])

    def __len__(self) -> int:
        return len(self.units)

    def __add__(self, other: Work) -> Work:
        joined = Work.blank(self.size, len(self) + len(other))  # concatenate would drop the padding
        joined.units[: len(self)], joined.units[len(self) :] = self.units, other.units
        return joined

    def __getitem__(self, which: Any) -> Work:
        return Work(self.size, self.units[which])

    @property
    def bound(self) -> int:
        """A cost that no solution in this work is below."""
        return int(self.units["bounds"][self.units["open"].any(axis=2)].min(initial=WORST))

    def split(self) -> tuple[Work, Work]:
        """What to keep and what to give: every other open child of each unit's shallowest row.

        A unit that is a single child is kept.
        """
        kept, given = self.units.copy(), self.units.copy()
        each, is_open = np.arange(len(self)), self.units["open"].any(axis=2)
        row = is_open.argmax(axis=1)
        members = bitset.to_flags(self.units["open"][each, row])
        can_give = (is_open.sum(axis=1) > 1) | (members.sum(axis=1) > 1)
        gift = bitset.from_flags(members & (members.cumsum(axis=1) % 2 == 1) & can_give[:, None])
        kept["open"][each, row] ^= gift
        given["open"] = 0
        given["open"][each, row], given["rows"] = gift, row + 1
        return Work(self.size, kept), Work(self.size, given[can_give])

    def subproblems(self) -> Iterator[list[tuple[int, int]]]:
        """Each open child, as the (position, item) decisions that lead to it."""
        for unit in self.units:
            path = list(zip(unit["positions"].tolist(), unit["items"].tolist(), strict=True))
            for row, item in np.argwhere(bitset.to_flags(unit["open"][: unit["rows"]])).tolist():
                yield [*path[:row], (path[row][0], item)][1:]

    def intervals(self) -> list[tuple[int, int]]:
        """The work as sorted factoradic intervals of the tree's leaves.

        A digit is an item's rank among those still free. Where positions are filled from left to
        right, the leaves are the permutations in lexicographic order.
        """
        merged: list[tuple[int, int]] = []
        for start, stop in sorted(map(self._interval, self.subproblems())):
            joins = merged and merged[-1][1] == start
            merged.append((merged.pop()[0] if joins else start, stop))
        return merged

    def _interval(self, decisions: list[tuple[int, int]]) -> tuple[int, int]:
        free, start, leaves = list(range(self.size)), 0, math.factorial(self.size)
        for _, item in decisions:
            leaves //= len(free)
            start += free.index(item) * leaves
            free.remove(item)
        return start, start + leaves


def _mask(items: list[int], size: int) -> np.ndarray:
    return bitset.from_flags(np.isin(np.arange(64 * bitset.words_for(size)), items))
