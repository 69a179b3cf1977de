"""An estimate of the nodes that outstanding work will still take.

The lengths of the open intervals give a share too, but a useless one: nearly all leaves lie under
children that are pruned at once. So this goes down the tree itself, row by row, with a small
weighted population of nodes that is thinned at random whenever it grows (Knuth's estimator, 1975,
in the form of Rubinstein's stochastic enumeration, 2013).
"""

from collections.abc import Callable

import numpy as np

from secateur.exact import layout, threads
from secateur.exact.task import Task
from secateur.exact.work import Work
from secateur.model import bitset
from secateur.runtime.threads import ThreadWorker
from secateur.targets.device import Notify

POPULATION = 256
_MEMORY = 32 << 20
_BEYOND_REACH = 1e100


class Estimator(ThreadWorker):
    """A bank of CPU explorers that are stepped by hand, one node each."""

    def __init__(self, task: Task, notify: Notify) -> None:
        each = layout.bytes_per_explorer(layout.bank_type(task), task.space.size)
        super().__init__(task, min(POPULATION, max(2, _MEMORY // each)), notify)
        self._frames = self._bank.frames.reshape(self.explorers, -1)
        self._random = np.random.default_rng(0)

    def nodes_left(
        self, work: Work, weights: np.ndarray, limit: int, cancelled: Callable[[], bool] = bool
    ) -> float:
        """The nodes in `work` below `limit`, each unit counted so many times.

        The result is unbiased but skewed: it is more often somewhat low than much too high.
        """
        waiting, waiting_weights = self._replay(work, weights)
        frames, weights, total = waiting[:0], weights[:0], 0.0
        for row in range(self._size):
            here = waiting["row"] == row
            frames = np.concatenate([frames, waiting[here]], dtype=waiting.dtype)
            weights = np.concatenate([weights, waiting_weights[here]]) * (frames["bound"] < limit)
            parents, items = np.nonzero(bitset.to_flags(frames["open"]) & (weights > 0)[:, None])
            weights = weights[parents]
            total += weights.sum()
            if total > _BEYOND_REACH or cancelled():
                return _BEYOND_REACH
            chosen, weights = self._thin(weights)
            frames, alive = self._expand(frames[parents[chosen]], items[chosen], limit)
            frames, weights = frames[alive], weights[alive]
        return float(total)

    def _replay(self, work: Work, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frames of all units, and their weights."""
        frames, heights = [self._frames[0, :0]], []
        for start in range(0, len(work), self.explorers):
            part = work[start : start + self.explorers]
            self._bank.explorers["top"] = self._bank.explorers["bottom"] = 0
            self.load(part)
            for index, height in enumerate(self._bank.explorers["top"][: len(part)]):
                frames.append(self._frames[index, :height].copy())
                heights.append(height)
        return np.concatenate(frames, dtype=self._frames.dtype), np.repeat(weights, heights)

    def _thin(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At most one node an explorer, drawn in proportion to weight, with the same total."""
        if len(weights) <= self.explorers:
            return np.arange(len(weights)), weights
        sums = np.cumsum(weights)
        each = sums[-1] / self.explorers
        marks = (np.arange(self.explorers) + self._random.random()) * each
        chosen, times = np.unique(np.searchsorted(sums[:-1], marks), return_counts=True)
        return chosen, times * each

    def _expand(
        self, frames: np.ndarray, items: np.ndarray, limit: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The frame of one child of each frame, and whether that child has children."""
        count, bank = len(frames), self._bank
        frames["open"] = bitset.from_flags(
            np.arange(64 * frames["open"].shape[1]) == items[:, None]
        )
        frames["ranked"] = False
        self._frames[:count, 0] = frames
        bank.explorers["bottom"], bank.explorers["top"] = 0, 1
        bank.control[: layout.CONTROL_WORDS] = self._control
        bank.control[[layout.GIVEN, layout.STOP]] = limit, 1  # a stopped explorer takes one step
        self._mailboxes[:, threads.REQUEST] = 0
        self._mailboxes[:, threads.STATUS] = threads.WORKING
        for call in self._calls[:count]:
            call()
        return self._frames[:count, 0].copy(), bank.explorers["top"][:count] > 0
