"""The unfinished work of a lost session: its last snapshot, without what it has donated since.

A donation lies some way below an open child of that work. So that child is expanded again, as the
session once did, and so on down to the donation, which is then left out. Only a child with the very
decisions of a donation is ever removed. So nothing is lost, even if the tree has changed.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from secateur.exact.packed_work import PackedWork
from secateur.model import spaces

Expand = Callable[[PackedWork], tuple[PackedWork, int]]
"""Returns the children of single nodes, and a count of nodes. See `NodeExpander.expand`."""


class Remainder(NamedTuple):
    """The result of `subtract`. With the donations and the nodes, `work` makes up the whole."""

    work: PackedWork
    nodes: int
    """The donations' ancestors, which nobody will expand again."""
    is_exact: bool
    """Whether all donations were found. If the limit fell, one may be pruned, or also in `work`."""


def subtract(whole: PackedWork, donations: PackedWork, expand: Expand) -> Remainder:
    """Return the work in `whole` that is not in `donations`."""
    trie, kept = _Trie(donations), []
    nodes, unmet = 0, _children(donations.masks)
    while len(whole):
        given, onward = trie.look_up(whole)
        unmet -= _children(whole.masks & given)
        kept.append(whole.narrowed(whole.masks & ~(given | onward)))
        ancestors = whole.singles(whole.masks & onward & ~given)
        whole, expanded = expand(ancestors) if len(ancestors) else (ancestors, 0)
        nodes += expanded
    return Remainder(PackedWork.join(donations.space, kept), nodes, unmet == 0)


class _Level(NamedTuple):
    forks: np.ndarray
    """Sorted keys, one for each distinct path to this row."""
    given: np.ndarray
    """For each fork, the children that are donations."""
    onward: np.ndarray
    """For each fork, the children that lead to donations."""


class _Trie:
    """The donations' paths by row. A key is the fork above, the item taken there, the position."""

    def __init__(self, donations: PackedWork) -> None:
        self._levels: list[_Level] = []
        words, masks = donations.masks.shape[1], np.cumsum(donations.is_open) - 1

        def add_level(row: int, keys: np.ndarray) -> np.ndarray:
            forks = np.unique(keys)
            self._levels.append(_Level(forks, *np.zeros((2, len(forks), words), np.uint64)))
            return forks

        for row, at, forks, goes_on in _descend(donations, add_level):
            level, is_open = self._levels[row], donations.is_open[at]
            np.bitwise_or.at(level.given, forks[is_open], donations.masks[masks[at[is_open]]])
            word, bit = np.divmod(donations.items[at[goes_on]].astype(np.uint64), 64)
            np.bitwise_or.at(level.onward, (forks[goes_on], word), 1 << bit)

    def look_up(self, work: PackedWork) -> tuple[np.ndarray, np.ndarray]:
        """For each mask of the work, the `given` and `onward` of its fork, if it has one."""
        given, onward = np.zeros_like(work.masks), np.zeros_like(work.masks)
        masks, levels = np.cumsum(work.is_open) - 1, self._levels

        def forks_of(row: int, keys: np.ndarray) -> np.ndarray:
            return levels[row].forks if row < len(levels) else keys[:0]

        for row, at, forks, _ in _descend(work, forks_of):
            is_open = work.is_open[at]
            which, forks = masks[at[is_open]], forks[is_open]
            given[which], onward[which] = levels[row].given[forks], levels[row].onward[forks]
        return given, onward


def _descend(
    work: PackedWork, forks_of: Callable[[int, np.ndarray], np.ndarray]
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Follow all paths for as long as they pass through forks.

    Each row gives its number and, for each such path, its entry, its fork and whether it goes on.
    """
    at, ends = work.starts[0][:-1], work.starts[0][1:]
    above, row, items = np.zeros(len(at), np.int64), 0, spaces.item_count(work.space)
    while len(at):
        keys = above.astype(np.uint64) << 32 | work.positions[at].astype(np.uint32)
        known = forks_of(row, keys)
        if not len(known):
            return
        forks = np.searchsorted(known, keys).clip(max=len(known) - 1)
        is_met = known[forks] == keys
        at, ends, forks = at[is_met], ends[is_met], forks[is_met]
        goes_on = at + 1 < ends
        yield row, at, forks, goes_on
        above = (forks * items + work.items[at])[goes_on]
        at, ends, row = at[goes_on] + 1, ends[goes_on], row + 1


def _children(masks: np.ndarray) -> int:
    return int(np.bitwise_count(masks).sum())
