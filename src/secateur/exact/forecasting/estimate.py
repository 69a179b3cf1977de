"""An estimate of the nodes that outstanding work will still take.

The lengths of the open intervals give a share too, but a useless one: nearly all leaves lie under
children that are pruned at once. So this goes down the tree itself, row by row, with a small
weighted population of nodes that is thinned at random whenever it grows (Knuth's estimator, 1975,
in the form of Rubinstein's stochastic enumeration, 2013).
"""

from collections.abc import Callable

import numpy as np

from secateur.exact.deepening.cutoffs import BEYOND_REACH
from secateur.exact.work import Work
from secateur.exact.workers.node_expander import NodeExpander
from secateur.model import bitset
from secateur.model.task import Task
from secateur.targets.device import Notify


class Estimator(NodeExpander):
    """Estimates the size of a tree, with a population of one node for each explorer."""

    def __init__(self, task: Task, notify: Notify) -> None:
        super().__init__(task, notify)
        self._frames = self._arrays.frames.reshape(self.explorers, -1)
        self._random = np.random.default_rng(0)

    def nodes_left(
        self, work: Work, weights: np.ndarray, limit: int, cancelled: Callable[[], bool] = bool
    ) -> float:
        """Estimate the nodes in `work` below `limit`, each unit counted by its weight.

        The result is unbiased but skewed: it is more often somewhat low than much too high.
        """
        waiting, waiting_weights = self._replay(work, weights)
        frames, weights, total = waiting[:0], weights[:0], 0.0
        for row in range(self._tree_depth):
            here = waiting["row"] == row
            frames = np.concatenate([frames, waiting[here]], dtype=waiting.dtype)
            weights = np.concatenate([weights, waiting_weights[here]]) * (frames["bound"] < limit)
            if self._task.steps.splits and row:  # then leaves can be in any row
                is_split = frames["position"] >= self._task.space.size
                weights *= is_split | (np.bitwise_count(frames["free"]).sum(axis=1) > 1)
            parents, items = np.nonzero(bitset.to_flags(frames["open"]) & (weights > 0)[:, None])
            weights = weights[parents]
            total += weights.sum()
            if total > BEYOND_REACH or cancelled():
                return BEYOND_REACH
            chosen, weights = self._thin(weights, np.bincount(parents)[parents] ** 2.0)
            frames, alive = self._expand(frames[parents[chosen]], items[chosen], limit)
            frames, weights = frames[alive], weights[alive]
        return float(total)

    def _replay(self, work: Work, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the frames of all units, and their weights."""
        frames, heights = [self._frames[0, :0]], []
        for start in range(0, len(work), self.explorers):
            part = work[start : start + self.explorers]
            self._arrays.explorers["top"] = self._arrays.explorers["bottom"] = 0
            self.load(part)
            for index, height in enumerate(self._arrays.explorers["top"][: len(part)]):
                frames.append(self._frames[index, :height].copy())
                heights.append(height)
        return np.concatenate(frames, dtype=self._frames.dtype), np.repeat(weights, heights)

    def _thin(self, weights: np.ndarray, promise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Draw at most one node an explorer, with weights that make up for the others.

        A node's chance goes by its weight times its promise: where many siblings survive, the
        bound is slack and the subtrees are large. Those whose chance would pass 1 are all kept.
        """
        room = self.explorers
        if len(weights) <= room:
            return np.arange(len(weights)), weights
        order = np.argsort(promise, kind="stable")  # so that each kind gets its share
        claims = (weights * promise)[order]
        ranked = np.sort(claims)
        largest, rest = ranked[::-1][:room], np.cumsum(ranked)[::-1][:room]
        prices = rest / np.arange(room, 0, -1)  # of a place, if all larger claims have had one
        chances = np.minimum(1, claims / prices[np.argmax(largest <= prices)])
        totals = np.floor(np.cumsum(chances) + self._random.random())
        drawn = np.flatnonzero(np.diff(totals, prepend=0))[:room]
        return order[drawn], weights[order[drawn]] / chances[drawn]

    def _expand(
        self, frames: np.ndarray, items: np.ndarray, limit: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the frame of one child of each frame, and whether that child has children."""
        count, arrays = len(frames), self._arrays
        every_item = np.arange(64 * frames["open"].shape[1])
        frames["open"] = bitset.from_flags(every_item == items[:, None])
        frames["ranked"] = False
        self._frames[:count, 0] = frames
        arrays.explorers["bottom"], arrays.explorers["top"] = 0, 1
        self._step(count, limit)
        return self._frames[:count, 0].copy(), arrays.explorers["top"][:count] > 0
