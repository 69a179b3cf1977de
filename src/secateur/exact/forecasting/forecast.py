"""Forecasts the size and the speed of a running search."""

import time
from contextlib import closing

from secateur.exact.forecasting.estimate import Estimator
from secateur.exact.ledger import WorkLedger
from secateur.exact.workers.node_expander import POPULATION
from secateur.model.task import Task
from secateur.runtime.monitor import Forecast
from secateur.targets.device import Notify

EVERY = 2.0  # seconds, or as much more as keeps forecasts within 3% of one core


class Forecaster:
    """Keeps a forecast up to date in `latest`. `run` blocks, so it needs a thread of its own."""

    def __init__(self, task: Task, ledger: WorkLedger, longest_slice: float) -> None:
        self._task, self._ledger = task.but(room=0), ledger
        self._patience = 3 * longest_slice
        self.latest: Forecast | None = None
        self.is_retired = False

    def run(self, delay: float, notify: Notify) -> None:
        """Forecast until the search stops, or this is retired."""
        ledger, total = self._ledger, 0.0
        ledger.wait(delay)
        if ledger.stopping:
            return
        with closing(Estimator(self._task, notify)) as estimator:
            while not (ledger.stopping or self.is_retired):
                before = ledger.progress()
                work, weights = ledger.sample(POPULATION, self._patience)
                ledger.wait(before.seconds + self._patience - ledger.seconds)  # to see a speed
                began = time.perf_counter()
                left = estimator.nodes_left(work, weights, ledger.limit, lambda: ledger.stopping)
                took, now = time.perf_counter() - began, ledger.progress()
                # Averaging the size of the whole tree, unlike what is left of it, adds no lag.
                estimate = before.nodes + left
                total = (total + estimate) / 2 if now.nodes < total < 30 * estimate else estimate
                speed = ledger.speed(before, now)
                if speed > 0 and len(work) and not self.is_retired:
                    self.latest = Forecast(total, speed)
                ledger.wait(max(EVERY, 30 * took))
