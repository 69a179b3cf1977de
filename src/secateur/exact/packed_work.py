"""Work units without their padding: the form in which they are queued, sent and stored."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from secateur.exact.work import Work
from secateur.model import bitset
from secateur.model.scale import WORST
from secateur.model.spaces import Space


@dataclass(frozen=True, eq=False)
class PackedWork:
    """The units of a `Work`, one after the other. Its arrays are never altered."""

    space: Space
    rows: np.ndarray
    """For each unit, the length of its path."""
    positions: np.ndarray
    """This, `items` and `is_open` have an entry for each row of each path."""
    items: np.ndarray
    is_open: np.ndarray
    masks: np.ndarray
    """This and `bounds` have an entry for each row that is open."""
    bounds: np.ndarray

    @classmethod
    def of(cls, work: Work) -> PackedWork:
        units = work.units
        rows = units["rows"].astype(np.int16)
        deepest = int(rows.max(initial=0))
        used, masks = np.arange(deepest) < rows[:, None], units["open"][:, :deepest]
        is_open = masks.any(axis=2) & used
        return cls(
            work.space,
            rows,
            units["positions"][:, :deepest][used],
            units["items"][:, :deepest][used],
            is_open[used],
            masks[is_open],
            units["bounds"][:, :deepest][is_open],
        )

    @classmethod
    def empty(cls, space: Space) -> PackedWork:
        return cls.of(Work.blank(space))

    @classmethod
    def join(cls, space: Space, pieces: Iterable[PackedWork]) -> PackedWork:
        """Concatenate the units of several pieces, in order."""
        columns = zip(*(each.arrays for each in (cls.empty(space), *pieces)), strict=True)
        return cls(space, *map(np.concatenate, columns))

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """The fields after `space`."""
        return self.rows, self.positions, self.items, self.is_open, self.masks, self.bounds

    def unpack(self) -> Work:
        """Return the units in the padded form that devices take, which can be far larger."""
        deepest = int(self.rows.max(initial=0))
        work = Work.blank(self.space, len(self), deepest - 1)
        units, used = work.units, np.arange(deepest) < self.rows[:, None]
        is_open = np.zeros_like(used)
        is_open[used] = self.is_open
        units["rows"] = self.rows
        units["positions"][:, :deepest][used] = self.positions
        units["items"][:, :deepest][used] = self.items
        units["open"][:, :deepest][is_open] = self.masks
        units["bounds"][:, :deepest][is_open] = self.bounds
        return work

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, stretch: slice) -> PackedWork:
        start, stop, _ = stretch.indices(len(self))
        if (start, stop) == (0, len(self)):
            return self
        paths, opens = (slice(starts[start], starts[stop]) for starts in self.starts)
        by_row = self.positions[paths], self.items[paths], self.is_open[paths]
        part = PackedWork(
            self.space, self.rows[start:stop], *by_row, self.masks[opens], self.bounds[opens]
        )
        vars(part)["starts"] = tuple(each[start : stop + 1] - each[start] for each in self.starts)
        return part

    def pieces(self, units: int) -> Iterator[PackedWork]:
        """Cut the work into pieces of so many units each, but for the last."""
        return (self[start : start + units] for start in range(0, len(self), units))

    def row_numbers(self) -> np.ndarray:
        """Return, for each row of each path, its place in that path."""
        firsts = np.repeat(self.starts[0][:-1], self.rows)
        return np.asarray(np.arange(len(firsts)) - firsts, np.int16)

    def narrowed(self, masks: np.ndarray) -> PackedWork:
        """Return the work with these subsets for its masks, less the rows and units left idle."""
        stays, firsts = masks.any(axis=1), self.starts[0][:-1]
        is_open = np.zeros_like(self.is_open)
        is_open[np.flatnonzero(self.is_open)[stays]] = True
        row = self.row_numbers()
        rows = np.maximum.reduceat((row + 1) * is_open, firsts)
        used = row < np.repeat(rows, self.rows)
        by_row = self.positions[used], self.items[used], is_open[used]
        return PackedWork(self.space, rows[rows > 0], *by_row, masks[stays], self.bounds[stays])

    def singles(self, masks: np.ndarray) -> PackedWork:
        """Make a unit for each child in these subsets of its masks."""
        which = np.flatnonzero(masks.any(axis=1))
        flags = bitset.to_flags(masks[which])
        among, items = np.nonzero(flags)
        which = which[among]
        lasts, paths = np.flatnonzero(self.is_open)[which], self.starts[0]
        firsts = paths[np.searchsorted(paths, lasts, side="right") - 1]
        rows = lasts + 1 - firsts
        source = np.arange(rows.sum()) + np.repeat(firsts - (np.cumsum(rows) - rows), rows)
        by_row = self.positions[source], self.items[source], source == np.repeat(lasts, rows)
        single = bitset.from_flags(np.arange(flags.shape[1]) == items[:, None])
        return PackedWork(self.space, rows.astype(np.int16), *by_row, single, self.bounds[which])

    @functools.cached_property
    def bound(self) -> int:
        """A cost that no solution in this work is below."""
        return int(self.bounds.min(initial=WORST))

    @property
    def splits(self) -> np.ndarray:
        """For each unit, the rows of its path that are splits."""
        counts = np.concatenate([[0], np.cumsum(self.positions >= self.space.size)])
        return np.asarray(np.diff(counts[self.starts[0]]))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    @functools.cached_property
    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each unit begins among all rows, and among the open ones; then the end."""
        paths = np.concatenate([[0], np.cumsum(self.rows, dtype=np.int64)])
        return paths, np.searchsorted(np.flatnonzero(self.is_open), paths)
