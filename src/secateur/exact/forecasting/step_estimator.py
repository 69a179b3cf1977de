"""Estimates for iterative deepening: will its step end in time, and what would close the gap?"""

import math
import statistics
import time
from collections import deque
from contextlib import closing

import numpy as np

from secateur.exact.deepening.cutoffs import BEYOND_REACH
from secateur.exact.deepening.ledger import IterativeDeepening, Step
from secateur.exact.forecasting.estimate import Estimator
from secateur.exact.ledger import Sample
from secateur.exact.packed_work import PackedWork
from secateur.exact.workers.node_expander import POPULATION
from secateur.model import spaces
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.runtime.monitor import Closing
from secateur.runtime.status import Progress
from secateur.targets.device import Notify

DELAY = 0.1  # seconds; a shorter run does without estimates
REST = 20  # times as long as the sampling took; less after the first few
LOOKS = 5  # the latest at a step, of which the median counts; a majority of them will do
LOOK_EVERY = 1 / 20  # of the time left, at the last step
# Cutting back is for good and estimates are noisy, so at first only a gross excess counts. They are
# mostly low, so near the end there must be time to spare.
FIRST_TOLERANCE, LAST_TOLERANCE = 3.0, 0.6
SCATTERED = 1.0  # the deviation of the logarithms of estimates that miss most of their tree
ENDGAME = 1 / 20  # of its nodes so far, the least that is said to be left of the full proof
NEAR = 1000  # times the last step: so far the growth is believed, until there are a few estimates


class StepEstimator:
    """Samples the trees of the step and of the full proof, and lowers a step that is too large."""

    def __init__(self, task: Task, deepening: IterativeDeepening, longest_slice: float) -> None:
        self._task, self._deepening, self._patience = task.but(room=0), deepening, 3 * longest_slice
        self._most_nodes = float(min(2 * spaces.solution_count(task.space), BEYOND_REACH))
        self._step, self._setting = Step(), task.dial
        self._looks: deque[tuple[float, int]] = deque(maxlen=LOOKS)  # nodes left, and nodes done
        self._proofs: tuple[int, tuple[float, ...]] = WORST, ()  # a limit, and sizes below it
        self._left: tuple[Step, float, int] | None = None  # the same of a step, from all looks

    def run(self, notify: Notify) -> None:
        """Sample until the search stops. This blocks, so it needs a thread of its own."""
        deepening = self._deepening
        deepening.wait(DELAY)
        if deepening.stopping:
            return
        with closing(Estimator(self._task, notify)) as estimator:
            proof, due, rest = _evenly(deepening.proof), 0.0, 1.0
            while not deepening.stopping:
                began = time.thread_time()
                self._follow_dial(estimator)
                if self._is_near_end() or (deepening.is_at_top and deepening.seconds >= due):
                    self._look_at_step(estimator)
                if deepening.seconds >= due:
                    self._look_at_proof(estimator, proof)
                    due = deepening.seconds + rest * (time.thread_time() - began)
                    rest = min(2 * rest, REST)
                pause = min(due - deepening.seconds, LOOK_EVERY * deepening.seconds_left)
                deepening.wait(max(pause, 2 * (time.thread_time() - began), self._patience / 10))
                deepening.pass_gate()

    def closing(self, progress: Progress) -> Closing | None:
        """Estimate what the proof would still take, if the gap is open and there are data."""
        nodes, pace = self._nodes_to_close(), self._deepening.pace
        if nodes is None or pace is None or progress.closed:
            return None
        deepening = self._deepening  # a tree holds those of lower cutoffs, and at most the space
        least = deepening.step.nodes * ENDGAME if deepening.is_at_top else deepening.step.nodes
        nodes = min(max(nodes, least), self._most_nodes)
        return Closing(progress.nodes + nodes, pace, nodes)

    def _nodes_to_close(self) -> float | None:
        """Blend samples (low on a lopsided tree) with the growth rate (high as it levels off)."""
        deepening, (sampled, sizes) = self._deepening, self._proofs
        limit, step, cutoffs = deepening.limit, deepening.step, deepening.cutoffs.unlowered()
        if limit == WORST:
            return None
        if self._left and self._left[0] is step and deepening.is_at_top:
            return max(1.0, _aged(self._left[1], step.nodes - self._left[2]))
        grown = cutoffs.size(limit)
        if not sizes:
            return grown
        size = statistics.fmean(sizes)
        if grown and sampled > limit:
            size *= grown / (cutoffs.size(sampled) or grown)
        if grown and np.log(sizes).std() > SCATTERED:
            size = max(size, grown)
        elif grown and len(sizes) < LOOKS:
            size = max(size, min(grown, NEAR * cutoffs.last_nodes))
        return max(size, 1.0)

    def _follow_dial(self, estimator: Estimator) -> None:
        if (setting := self._deepening.dial.setting) != self._setting:
            self._setting, self._proofs = setting, (WORST, ())
            estimator.turn(setting)

    def _is_near_end(self) -> bool:
        """Whether the step is one that the time limit could spoil."""
        deepening, step = self._deepening, self._deepening.step
        return step.must_end and deepening.seconds_left < 20 * (deepening.own_seconds - step.began)

    def _look_at_proof(self, estimator: Estimator, proof: Sample) -> None:
        deepening, limit = self._deepening, self._deepening.limit
        if limit < WORST:
            size = max(1.0, estimator.nodes_left(*proof, limit, lambda: deepening.stopping))
            if not deepening.stopping:
                sampled, sizes = self._proofs
                self._proofs = limit, (*(sizes[-999:] if sampled == limit else ()), size)

    def _look_at_step(self, estimator: Estimator) -> None:
        deepening, step = self._deepening, self._deepening.step
        work, weights = deepening.sample(POPULATION, self._patience)
        done, limit = step.nodes, min(step.cutoff, deepening.limit)
        nodes = estimator.nodes_left(work, weights, limit, lambda: deepening.stopping)
        if deepening.stopping or deepening.step is not step or not len(work):
            return
        if step is not self._step:
            self._step = step
            self._looks.clear()
        self._looks.append((nodes, done))
        left = statistics.median(_aged(n, step.nodes - since) for n, since in self._looks)
        self._left = step, left, step.nodes
        if step.must_end and len(self._looks) > LOOKS / 2:
            self._hurry(step, left)

    def _hurry(self, step: Step, left: float) -> None:
        """Lower the cutoff of a step that would not end in time."""
        deepening = self._deepening
        seconds, pace = deepening.seconds_left, deepening.pace
        if pace is None or not 0 < seconds < math.inf:
            return
        ahead = seconds / (seconds + deepening.own_seconds - step.began)
        excess = left / (pace * seconds)
        if excess > LAST_TOLERANCE + ahead * (FIRST_TOLERANCE - LAST_TOLERANCE):
            wanted = excess / (LAST_TOLERANCE + ahead * (1 - LAST_TOLERANCE))
            factor = wanted ** (1 - ahead / 2)  # while there is time to look again, only in part
            deepening.shrink(step, factor)
            self._looks.clear()
            self._looks += [(left / factor, step.nodes)] * (LOOKS // 2)


def _aged(left: float, done_since: int) -> float:
    """Reduce an estimate by the nodes done since, but never to 0, as the work is not done yet."""
    return left * math.exp(-done_since / left) if left else 0.0


def _evenly(work: PackedWork) -> Sample:
    """Return evenly spaced units of the work, and how many each stands for."""
    places = range(0, len(work), math.ceil(len(work) / POPULATION) or 1)
    drawn = PackedWork.join(work.space, (work[place : place + 1] for place in places))
    return drawn.unpack(), np.full(len(drawn), len(work) / max(1, len(drawn)))
