"""The routing of migrants between walks in an island model."""

import numpy as np

from secateur.heuristics.kernels import layout
from secateur.model.methods import Islands
from secateur.model.scale import WORST
from secateur.targets import random

_SEND = {"best": layout.SEND_BEST, "random": layout.SEND_RANDOM}
_REPLACE = {
    "if-better": layout.REPLACE_IF_BETTER,
    "worst": layout.REPLACE_WORST,
    "random": layout.REPLACE_RANDOM,
}


class Migration:
    """The migrations of one run. Walks are numbered through all devices."""

    def __init__(self, islands: Islands, seed: int) -> None:
        self.islands, self._seed, self._epoch = islands, seed, 0
        self.sending, self.replacing = _SEND[islands.send], _REPLACE[islands.replace]
        self._sent_at = np.zeros(0, np.int64)  # each walk's best cost at the last migration

    def route(self, migrants: np.ndarray, bests: np.ndarray) -> np.ndarray:
        """Return the migrant that each walk receives, given what each sends and its best cost."""
        count, costs = len(migrants), migrants["cost"].copy()
        if self.islands.on == "improvement":
            before = np.pad(self._sent_at, (0, count - len(self._sent_at)), constant_values=WORST)
            costs[bests >= before] = WORST
        self._sent_at, self._epoch = bests.copy(), self._epoch + 1
        sources = self._sources(costs)
        arrivals: np.ndarray = migrants[sources]
        arrivals["cost"] = np.where(sources == np.arange(count), WORST, costs[sources])
        return arrivals

    def _sources(self, costs: np.ndarray) -> np.ndarray:
        count, walks = len(costs), np.arange(len(costs))
        if self.islands.topology == "complete":
            best, *others = np.argsort(costs, kind="stable")[:2]
            return np.asarray(np.where(walks == best, others[0] if others else best, best))
        draws = random.streams(count, self._seed, self._epoch, -1) % np.uint64(max(1, count - 1))
        steps = 1 + draws.astype(np.int64) if self.islands.topology == "random" else 1
        return (walks - steps) % count
