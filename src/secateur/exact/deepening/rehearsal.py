"""Tunes a problem's dial before a long proof, on the small trees below low cutoffs.

These are the first steps of iterative deepening, but on one thread of the host, and they prove
nothing. Every decision goes by nodes. So below a cutoff that nothing beats, the dial, and with it
the proof's tree, is the same on any hardware. Samples of the proof's own tree would not do: on
ta056 they scatter by a factor of ten, and neighbouring settings differ by a quarter.
"""

import math
import time
from collections.abc import Callable
from contextlib import closing

from secateur.exact.deepening.cutoffs import (
    BEYOND_REACH,
    CUT_BACK,
    RATIO,
    CutoffSchedule,
    Measure,
)
from secateur.exact.deepening.dial import LEAST_NODES, Dial
from secateur.exact.packed_work import PackedWork
from secateur.exact.work import Work
from secateur.exact.workers.node_expander import NodeExpander
from secateur.exact.workers.threads import ThreadWorker
from secateur.model import spaces
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.targets.device import Notify

SMALL_SPACE = 10**20  # solutions; a GPU proves such a flow shop sooner than a core tunes it
TELLING = 5_000_000  # a tree's nodes times their positions, as a node's cost goes by its size
_SLICE = 0.002  # seconds
_BRIEF, _AMPLE = 0.5, 3.0  # seconds; the second is many times what a flow shop needs


def is_worth_tuning(task: Task) -> bool:
    """Whether there is a dial, in a space that can hold a tree large enough to repay the trials."""
    has_dial = task.prune and not task.counting and task.steps.dial > 0
    return has_dial and not spaces.has_at_most(task.space, SMALL_SPACE)


def allowance(limit: int, time_limit: float) -> float:
    """Return the seconds for a rehearsal. Below a cutoff they are ample, so that trees repeat."""
    share = time_limit / 4
    return min(share, _BRIEF) if limit == WORST else max(share, _AMPLE)


def rehearse(
    task: Task, limit: int, seconds: float, notify: Notify, is_called_off: Callable[[], bool]
) -> int:
    """Return the best setting that is found within so many seconds, not counting compiling."""
    dial = Dial(task.steps.dial, task.dial)
    with closing(NodeExpander(task, notify)) as expander:
        root = expander.expand(PackedWork.of(Work.whole(task.space)), limit)[0].bound
    with closing(_Counter(task, seconds, notify, is_called_off)) as counter:
        if step := _telling_step(counter, task, root, limit):
            dial.consider(step.nodes, BEYOND_REACH)
            while dial.trial is not None:
                nodes = counter.nodes_below(step.cutoff, dial.trial, dial.to_beat)
                dial.record_trial(nodes or math.ceil(dial.to_beat))
    return dial.setting


def _telling_step(counter: "_Counter", task: Task, level: int, limit: int) -> Measure | None:
    """Raise a cutoff until its tree is large, unless it gets to the limit or stops growing."""
    schedule, enough = CutoffSchedule(task.scale), max(LEAST_NODES, TELLING // task.space.size)
    while level < limit and schedule.last_nodes < enough:
        cutoff = schedule.choose(level, WORST, math.inf, may_outlast=False).cutoff
        if cutoff == WORST:
            return None
        cutoff, most = min(cutoff, limit), RATIO * max(LEAST_NODES, 2 * schedule.last_nodes)
        while not (nodes := counter.nodes_below(cutoff, task.dial, most)):
            cutoff, longer = schedule.shortened(level, cutoff, CUT_BACK), cutoff
            if counter.is_over:
                return None
            if cutoff == longer:  # the very next cutoff is too much, so the last step must do
                return schedule.measures[-1] if schedule.measures else None
        schedule.record(Measure(cutoff, nodes))
        level = cutoff
    return schedule.measures[-1] if level < limit else None


class _Counter(ThreadWorker):
    """Counts the nodes of whole trees that hold no solution."""

    def __init__(
        self, task: Task, seconds: float, notify: Notify, is_called_off: Callable[[], bool]
    ) -> None:
        super().__init__(task, 1, notify)
        self._deadline, self._is_called_off = time.perf_counter() + seconds, is_called_off

    @property
    def is_over(self) -> bool:
        return bool(self._best) or time.perf_counter() > self._deadline or self._is_called_off()

    def nodes_below(self, cutoff: int, dial: int, most: float) -> int | None:
        """Return the size of a tree, if it has fewer nodes than `most`."""
        self.drain()
        self.loosen(cutoff)
        self.turn(dial)
        self.load(Work.whole(self._task.space))
        nodes, is_busy = 0, True
        while is_busy and nodes < most and not self.is_over:
            report = self.explore(_SLICE, ranked_rows=0)
            nodes, is_busy = nodes + report.nodes, report.busy > 0
        return None if is_busy or nodes >= most or self._best else nodes
