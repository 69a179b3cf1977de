"""The common base of a device's batch of walkers and its batch of colonies."""

import abc
import threading
from typing import Any

import numpy as np

from secateur.heuristics.kernels import layout
from secateur.heuristics.task import HeuristicTask
from secateur.model import spaces
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.solution import Solution
from secateur.targets.device import Device

HOST_MEMORY = 2 << 30  # bytes; the host writes out the first state of any device's walks


class Batch(abc.ABC):
    """The walks on one device of this machine. It implements `Runner`."""

    threads: int
    walks: int
    stats: np.ndarray
    agrees_with_host: bool

    def __init__(self, task: HeuristicTask, device: Device, control_words: int) -> None:
        self.name, self._task, self._device = device.name, task, device
        self._interrupted = threading.Event()
        self._control = np.zeros(control_words, np.int64)
        self._control[[layout.UNTIL, layout.TARGET]] = WORST, UNBOUNDED

    def advance(self, seconds: float, until: int, target: int) -> None:
        self._control[[layout.UNTIL, layout.TARGET]] = until, target
        if not self.is_resting():
            self._run(seconds)
        self._interrupted.clear()

    def interrupt(self) -> None:
        self._interrupted.set()

    def is_resting(self) -> bool:
        """Return whether every walk has reached its iteration limit or the target."""
        until, target = self._control[[layout.UNTIL, layout.TARGET]]
        return bool(((self.stats["iterations"] >= until) | (self.stats["cost"] <= target)).all())

    def best(self) -> Solution | None:
        walk = int(self.stats["cost"].argmin())
        if self.stats["cost"][walk] == WORST:
            return None
        cost, order = self._best_of(walk)
        return Solution(cost, spaces.canonical(self._task.problem.space, tuple(order.tolist())))

    def tell(self, solution: Solution | None) -> None:
        if solution and self._clearly_beats(solution.cost, int(self.stats["cost"].min())):
            migrants = np.zeros(self.walks, layout.migrant_type(len(solution.order)))
            migrants["cost"], migrants["solution"] = solution
            self.receive(migrants, layout.REPLACE_IF_BETTER)

    def close(self) -> None:
        self._device.close()

    @abc.abstractmethod
    def receive(self, migrants: np.ndarray, policy: int) -> None: ...

    @abc.abstractmethod
    def _best_of(self, walk: int) -> tuple[int, np.ndarray]:
        """Return the cost and the items of one walk's best solution."""

    def _run(self, seconds: float) -> None:
        """Run the walks and read their statistics. A batch that is driven by rounds lacks this."""
        raise NotImplementedError

    def _clearly_beats(self, cost: int, other: int) -> bool:
        return self._task.scale.last_tie(cost) < other

    def _must_return(self) -> bool:
        """Return whether a slice is over before its time."""
        is_on_target = self.stats["cost"].min() <= self._control[layout.TARGET]
        return is_on_target or self._interrupted.is_set() or self.is_resting()

    def _uploaded_data(self) -> Any:
        data = self._device.allocate(1, self._task.packed.dtype)
        self._device.upload(data, self._task.packed)
        return data
