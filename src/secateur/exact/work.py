"""Work units: what is left to search, in a form that any device can take up.

A unit is a path. For each row it holds the position being filled, the item taken there, the
siblings that are still open, and a bound for them. The work is those open siblings and no more: the
last row has taken no item. Row 0 has the root as its only choice. A row that tries one item at
several positions has `~item` for its position, and positions for its items. A row that splits its
node by a question has the size plus that question's number, and answers for its items.

The position of a row is chosen once, so the unit means the same to every explorer, whatever the
incumbent has become. That is not true of a factoradic interval under adaptive branching, where a
better incumbent changes the tree that the numbers refer to. So intervals are only a view.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.model import bitset, spaces
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.spaces import Space
from secateur.targets import records


def unit_type(space: Space, depth: int) -> np.dtype[Any]:
    """Return the dtype of a unit with room for so many decisions."""
    return _unit_type(depth + 1, bitset.words_for(spaces.item_count(space)))


@functools.cache
def _unit_type(rows: int, words: int) -> np.dtype[Any]:
    return records.record(
        open=((rows, words), np.uint64),
        bounds=(rows, np.int64),
        positions=(rows, np.int32),
        items=(rows, np.int16),
        rows=np.int64,
    )


@dataclass(frozen=True, eq=False)
class Work:
    """A set of disjoint work units, none of them empty."""

    space: Space
    units: np.ndarray

    @classmethod
    def blank(cls, space: Space, count: int = 0, depth: int = 0) -> Work:
        """Make no work, or `count` units to fill in, with room for `depth` decisions at least."""
        return cls(space, np.zeros(count, unit_type(space, max(depth, space.size))))

    @classmethod
    def whole(cls, space: Space) -> Work:
        """Make the work that holds every solution."""
        return cls.interval(space, 0, spaces.solution_count(space))

    @classmethod
    def interval(cls, space: Space, start: int, stop: int) -> Work:
        """Make the work of the solutions from number `start` up to `stop`, lexicographically.

        One unit follows the path to each end, and holds the subtrees on its way that lie inside.
        """
        work = cls.blank(space, 2)
        work.units["bounds"] = UNBOUNDED
        work.units["positions"][:, 1:] = np.arange(space.size)
        for unit, end, is_second in zip(work.units, (start, stop - 1), (False, True), strict=True):
            first, choices, leaves = 0, [0], spaces.solution_count(space)
            for row in range(space.size + 1):
                # Choice number k leads to the leaves from first + k * leaves.
                inside = choices[max(0, -((first - start) // leaves)) : (stop - first) // leaves]
                if inside and not (is_second and first <= start):  # else the first unit has them
                    unit["open"][row] = bitset.from_members(inside, spaces.item_count(space))
                    unit["rows"] = row + 1
                number = (end - first) // leaves
                if choices[number] in inside:
                    break
                unit["items"][row] = choices[number]
                choices = spaces.choices(space, row, unit["items"][1 : row + 1].tolist())
                first, leaves = first + number * leaves, leaves // len(choices)
        return cls(space, work.units[work.units["rows"] > 0])

    def __len__(self) -> int:
        return len(self.units)

    def __add__(self, other: Work) -> Work:
        depth = max(self.depth, other.depth)
        joined = Work.blank(self.space, len(self) + len(other), depth)  # concatenate drops padding
        joined.units[: len(self)] = self.with_depth(depth).units
        joined.units[len(self) :] = other.with_depth(depth).units
        return joined

    def __getitem__(self, which: Any) -> Work:
        return Work(self.space, self.units[which])

    @property
    def depth(self) -> int:
        """The decisions that each unit has room for."""
        return int(self.units["items"].shape[1]) - 1

    def with_depth(self, depth: int) -> Work:
        """Return the same units with room for so many decisions, which must be no fewer."""
        if depth == self.depth:
            return self
        deeper = Work.blank(self.space, len(self), depth)
        for name in ("open", "bounds", "positions", "items"):
            deeper.units[name][:, : self.depth + 1] = self.units[name]
        deeper.units["rows"] = self.units["rows"]
        return deeper

    @property
    def bound(self) -> int:
        """A cost that no solution in this work is below."""
        return int(self.units["bounds"][self.units["open"].any(axis=2)].min(initial=WORST))

    def split(self) -> tuple[Work, Work]:
        """Return what to keep and what to give: every other child of each shallowest open row.

        A unit that is a single child is kept.
        """
        kept, given = self.units.copy(), self.units.copy()
        each, is_open = np.arange(len(self)), self.units["open"].any(axis=2)
        row = is_open.argmax(axis=1)
        members = bitset.to_flags(self.units["open"][each, row])
        can_give = (is_open.sum(axis=1) > 1) | (members.sum(axis=1) > 1)
        every_other = members & (members.cumsum(axis=1) % 2 == 1)
        donation = bitset.from_flags(every_other & can_give[:, None])
        kept["open"][each, row] ^= donation
        given["open"] = 0
        given["open"][each, row], given["rows"] = donation, row + 1
        return Work(self.space, kept), Work(self.space, given[can_give])
