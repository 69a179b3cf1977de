"""Nodes of one depth as the paths that lead to them, which is how layers exchange work."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.model import bitset, spaces
from secateur.model.scale import WORST

_PIECE = 1 << 14  # paths that are converted at a time


@dataclass(frozen=True, eq=False)
class Paths:
    """A row of choices for each node, and a bound for them all."""

    choices: np.ndarray
    bound: int

    def __len__(self) -> int:
        return len(self.choices)

    @property
    def depth(self) -> int:
        return int(self.choices.shape[1])

    @classmethod
    def taken(cls, pool: Pool, most: int) -> Paths:
        """Take up to so many nodes from the front of a pool, for as long as they have one depth."""
        depth, bound, rows = None, WORST, []
        while most and len(pool):
            work = pool.take(min(most, _PIECE))
            depth = int(work.rows[0]) - 1 if depth is None else depth
            masks = _first_children(work, depth, min(most, _PIECE))
            pool.put_back(work.narrowed(work.masks ^ masks))
            if not masks.any():
                break
            singles = work.singles(masks)
            items = singles.items.reshape(-1, depth + 1)
            items[:, -1] = bitset.to_flags(singles.masks).argmax(axis=1)
            rows.append(items[:, 1:])
            bound, most = min(bound, singles.bound), most - len(singles)
        return cls(np.concatenate(rows), bound)

    def as_work(self, space: spaces.Space) -> PackedWork:
        """Return a unit for each node. The root is the only choice of the first row."""
        count, rows = len(self), self.depth + 1
        items = np.zeros((count, rows), np.int16)
        items[:, 1:] = self.choices
        word, bit = np.divmod(items[:, -1].astype(np.uint64), 64)
        masks = np.zeros((count, bitset.words_for(spaces.item_count(space))), np.uint64)
        masks[np.arange(count), word], items[:, -1] = 1 << bit, 0
        return PackedWork(
            space,
            np.full(count, rows, np.int16),
            np.tile(np.arange(-1, self.depth, dtype=np.int32).clip(0), count),
            items.ravel(),
            np.tile(np.arange(rows) == self.depth, count),
            masks,
            np.full(count, self.bound),
        )


def unit_bytes(space: spaces.Space) -> int:
    """Return the most that a node takes as a unit of work."""
    longest = Paths(np.zeros((1, space.size), np.int16), 0)
    return longest.as_work(space).nbytes


def _first_children(work: PackedWork, depth: int, most: int) -> np.ndarray:
    """Return the subsets of the work's masks that hold its first so many nodes of a depth."""
    flags = bitset.to_flags(work.masks) & (work.row_numbers()[work.is_open] == depth)[:, None]
    flags.ravel()[np.flatnonzero(flags)[most:]] = False
    return bitset.from_flags(flags)
