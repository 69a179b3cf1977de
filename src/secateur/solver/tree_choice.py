"""A proof that samples the other trees while it runs, and gives way to one that is much faster.

A tree's cost is its sampled size times the processor time of a node. The speed of the running
search turns that into seconds on the hardware at hand. None of this bears on what is proved.
"""

import dataclasses
import math
import time
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from secateur.exact.first_try import SearchWithFirstTry
from secateur.exact.forecasting.estimate import Estimator
from secateur.exact.forecasting.node_cost import seconds_per_node
from secateur.exact.packed_work import PackedWork
from secateur.exact.search import Outcome
from secateur.exact.search_settings import SearchSettings
from secateur.exact.work import Work
from secateur.exact.worker_group import WorkerPlan
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor, doing_without
from secateur.solver.alternatives import Tree

FIRST_LOOK = 1.5  # seconds of search before anything is sampled
LONG = 5.0  # seconds: with fewer to go, no other tree is compiled or sampled
GAIN = 2.0  # how many times faster another tree must seem, as samples are rough
_SHARE = 0.03  # of one core, for the looks after the first


class ChoosingSearch(SearchWithFirstTry):
    """Searches one tree. If it stops for the sake of another, that is its `successor`."""

    def __init__(
        self,
        task: Task,
        settings: SearchSettings,
        plan: WorkerPlan,
        monitor: Monitor,
        is_vouched_for: bool,
        others: Sequence[Tree] = (),
        earlier: Outcome | None = None,
    ) -> None:
        """With `earlier`, it goes on from a search of another tree, and by that one's clock."""
        super().__init__(task, settings, plan, monitor, is_vouched_for)
        self._others, self._earlier = others, earlier
        self._has_begun = False
        self._better: Tree | None = None
        self.successor: Tree | None = None

    def run(self) -> Outcome:
        outcome = super().run()
        if outcome.stop_reason not in ("completed", "target") and not self._monitor.interrupted:
            self.successor = self._better
        if self._earlier and not self._has_begun:  # it was stopped while compiling
            self._ledger.go_on_from(self._earlier.ledger, self._earlier.progress.seconds)
            progress = dataclasses.replace(outcome.progress, seconds=self._earlier.progress.seconds)
            return dataclasses.replace(outcome, progress=progress)
        return outcome

    def _supervise(self) -> str:
        self._has_begun = True
        if self._earlier:
            self._ledger.go_on_from(self._earlier.ledger, self._earlier.progress.seconds)
        if self._others:
            self._threads.spawn(self._watch)
        return super()._supervise()

    def _watch(self) -> None:
        """Look at ever longer intervals, since better solutions change the trees."""
        ledger = self._ledger
        ledger.wait(max(FIRST_LOOK, ledger.seconds))
        with doing_without("the other bounds", self._monitor.notice):
            while not ledger.stopping:
                began = time.thread_time()
                if ledger.limit < WORST and (better := self._better_tree()):
                    self._monitor.notice(f"samples promise a faster proof in {better.name}")
                    self._better = better
                    ledger.stop()
                ledger.wait(max(ledger.seconds, (time.thread_time() - began) / _SHARE))

    def _better_tree(self) -> Tree | None:
        ledger, before = self._ledger, self._ledger.progress()
        if not self._has_time():
            return None
        limit = ledger.limit
        nodes, pace = self._sampled(self._task, limit)

        def nodes_left() -> float:
            done = ledger.progress().nodes - self._settings.earlier.nodes
            return max(nodes - done, done / 2)  # a search can outlast its sample

        if nodes_left() < LONG * ledger.speed(before, ledger.progress()):
            return None
        costs = [math.prod(self._sampled(tree.task, limit)) for tree in self._others]
        is_better = GAIN * min(costs) < nodes_left() * pace
        return self._others[costs.index(min(costs))] if is_better and self._has_time() else None

    def _has_time(self) -> bool:
        return not self._ledger.stopping and self._ledger.seconds + LONG < self._budget.deadline

    def _sampled(self, task: Task, limit: int) -> tuple[float, float]:
        """Estimate the nodes of a whole tree, and the processor time of one."""
        ledger, notify, root = self._ledger, self._monitor.notice, Work.whole(task.space)
        if ledger.stopping:
            return 0, 0
        with closing(Estimator(task, notify)) as estimator:
            nodes = estimator.nodes_left(root, np.ones(1), limit, lambda: ledger.stopping)
        work = PackedWork.of(root)
        return nodes, seconds_per_node(task, work, limit, notify, lambda: ledger.stopping)
