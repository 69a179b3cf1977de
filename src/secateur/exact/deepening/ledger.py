"""A work ledger that raises the bound in steps, each a whole search below a cutoff of its own.

Within a step, every solution is outstanding, or ruled out by the limit or by the step's cutoff. So
the bound is the least of the three, and once the work is done it is the cutoff. A cutoff may be
lowered at any time, as what is ruled out stays so. It rises only when no work is left, for a
search from the root. The same workers take every step, and the limit remains the incumbent's.

Between two steps there may be trials of the problem's dial. They search below a cutoff that has
been reached already, so they prove nothing and may be dropped.
"""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from secateur.exact.deepening.cutoffs import CUT_BACK, RATIO, CutoffSchedule, Measure
from secateur.exact.deepening.dial import Dial
from secateur.exact.ledger import GlobalSnapshot
from secateur.exact.local_ledger import LocalWorkLedger, WorkerRecord
from secateur.exact.packed_work import PackedWork
from secateur.exact.work import Work
from secateur.exact.workers.worker import Worker
from secateur.model.scale import UNBOUNDED, WORST

OVERRUN = 16  # times the nodes that were meant, after which a step is cut back
LEAST_PATIENCE = 0.05  # seconds of nodes, before any step is cut back
_WINDOW, _LONGEST_WINDOW = 1 / 4, 10.0  # for the speed: of the time so far, and in seconds


@dataclass(frozen=True)
class Unfinished:
    """A step that an earlier run has left."""

    work: PackedWork
    cutoff: int
    nodes: int
    was_lowered: bool


@dataclass(frozen=True)
class DeepeningStart:
    """What iterative deepening starts from."""

    at_once: bool
    """False for a plain proof, until `deepen` is called."""
    measures: tuple[Measure, ...] = ()
    unfinished: Unfinished | None = None


@dataclass(eq=False)
class Step:
    """One search below a cutoff. Only `IterativeDeepening` alters it."""

    cutoff: int = WORST
    """The cutoff that it searches below, or WORST for the full proof."""
    level: int | None = None
    """The cutoff that had been reached before. None for the plain proof before the first step."""
    nodes: int = 0
    patience: float = math.inf
    """The nodes between one cutting back and the next."""
    due: float = math.inf
    began: float = 0.0
    """Its start, in `IterativeDeepening.own_seconds`."""
    must_end: bool = False
    """Whether it should be finished within this run."""
    was_lowered: bool = False
    is_telling: bool = False
    """Whether its nodes say how the tree grows. Not if it was lowered for lack of time."""
    trial: int | None = None
    """The setting of the dial, if the step is only there to try that."""


@dataclass(eq=False, kw_only=True)
class IterativeDeepening(LocalWorkLedger):
    """Runs the steps. Its first pool is the work of the full proof, which is also the top step."""

    deepening_start: DeepeningStart
    dial: Dial
    cutoffs: CutoffSchedule = field(init=False)
    proof: PackedWork = field(init=False)
    step: Step = field(default_factory=Step)
    snapshot_step: Step = field(default_factory=Step)
    """The step that the latest global snapshot is of."""
    is_deepening: bool = False
    _root: PackedWork = field(init=False)
    _unfinished: Unfinished | None = None
    _counted: int = 0
    _finished_nodes: int = 0  # the nodes of this run's finished steps
    _counts: deque[tuple[float, int]] = field(default_factory=deque)
    _rested: float = 0.0
    _rests_since: float = math.inf
    _ends_at: float = math.inf

    def __post_init__(self) -> None:
        space, start = self.pool.space, self.deepening_start
        self.cutoffs, self._counted = CutoffSchedule(self.scale, start.measures), self.tally.nodes
        self.proof = PackedWork.join(space, self.pool.contents())
        self._root, self._unfinished = PackedWork.of(Work.whole(space)), start.unfinished
        self.is_deepening = start.at_once

    @property
    def is_at_top(self) -> bool:
        """Whether finishing the present work closes the gap."""
        return self.step.cutoff >= self.limit

    @property
    def own_seconds(self) -> float:
        """The search time, less its pauses."""
        with self._changed:
            return min(self.seconds, self._rests_since) - self._rested

    @property
    def seconds_left(self) -> float:
        """The search time until the run ends, less its pauses."""
        return max(0.0, self._ends_at - self.own_seconds)

    @property
    def pace(self) -> float | None:
        """The recent speed in nodes a second, not counting pauses."""
        with self._changed:
            if len(self._counts) < 2:
                return None
            (since, before), (until, nodes) = self._counts[0], self._counts[-1]
            return (nodes - before) / max(until - since, 1e-9) or None

    def deepen(self) -> None:
        """Give up the plain proof, as soon as there is a bound to start from."""
        with self._changed:
            self.is_deepening = True
            if self._bound > UNBOUNDED:
                self._update_bound()

    def allow(self, seconds: float) -> None:
        """Note that the workers will have so much more time."""
        self._ends_at = self.own_seconds + seconds

    def shrink(self, step: Step, factor: float) -> None:
        """Make what is left of a step about so many times less, if it is still under way."""
        if step.trial is not None:
            return
        with self._changed:
            if step is self.step and step.level is not None and not self.stopping:
                self._lower(self.cutoffs.shrunk(step.level, self._ceiling(), factor))
                step.is_telling &= not step.was_lowered

    def open(self) -> None:
        with self._changed:
            if not self._open:
                self._forget_pace()
            super().open()

    def join(self, worker: Worker) -> WorkerRecord:
        with self._changed:
            worker.tighten(self._ceiling())
            worker.turn(self._setting())
            if self.is_deepening and self._bound == UNBOUNDED:
                worker.interrupt()  # the root's bound is all that is wanted of its first slice
            self._forget_pace()
            return super().join(worker)

    @contextmanager
    def pausing(self) -> Iterator[None]:
        self._rests_since = self.seconds
        try:
            with super().pausing():
                yield
        finally:
            with self._changed:
                self._rested += self.seconds - self._rests_since
                self._rests_since = math.inf

    def global_snapshot(self) -> GlobalSnapshot | None:
        """Take a snapshot. It is of one step, as a step ends only once nobody holds work."""
        with self._changed:
            self.snapshot_step = self.step
            return super().global_snapshot()

    def _ceiling(self) -> int:
        """The limit that the workers search below."""
        return min(self.limit, self.step.cutoff)

    def _setting(self) -> int:
        return self.dial.setting if self.step.trial is None else self.step.trial

    def _budget(self) -> float:
        """The nodes that there is still time for."""
        pace = self.pace
        return math.inf if pace is None else pace * self.seconds_left

    def _outstanding(self) -> int:
        """Cap the bound at the cutoff's first tie, as a problem's rules may spend the tolerance."""
        if self.is_at_top:
            return super()._outstanding()
        first_tie = self.scale.functions()["first_tie"]
        return min(super()._outstanding(), int(first_tie(self.step.cutoff)))

    def _tighten(self) -> None:
        for record in self.records:
            record.worker.tighten(self._ceiling())

    def _update_bound(self) -> None:
        super()._update_bound()
        self._count()
        step = self.step
        if self.stopping or not self.is_deepening or self._bound == UNBOUNDED:
            return
        if step.level is None:
            self._lower(self._bound)
            self.pool.take(len(self.pool))
        if not len(self.pool) and not any(record.holds_work for record in self.records):
            self._advance()
        elif step.trial is not None and step.nodes >= self.dial.to_beat:
            self._lower(UNBOUNDED)
        elif step.level is not None and step.nodes > step.due:
            step.due = step.nodes + step.patience
            self._lower(self.cutoffs.shortened(step.level, self._ceiling(), CUT_BACK))

    def _forget_pace(self) -> None:
        self._counts = deque([(self.own_seconds, self.tally.nodes)])

    def _count(self) -> None:
        nodes, now, counts = self.tally.nodes, self.own_seconds, self._counts
        if nodes > self._counted:
            self.step.nodes += nodes - self._counted
            self._counted = nodes
            counts.append((now, nodes))
            while len(counts) > 2 and now - counts[1][0] > min(_WINDOW * now, _LONGEST_WINDOW):
                counts.popleft()

    def _lower(self, cutoff: int) -> None:
        if cutoff < self._ceiling():
            self.step.cutoff, self.step.was_lowered = cutoff, True
            self._tighten()

    def _advance(self) -> None:
        """Begin the next step. The bound has taken in the last one, and every worker is idle."""
        done, left = self.step, self._unfinished
        self._learn_from(done)
        reached = done.cutoff if done.level is None else max(done.cutoff, done.level)
        level, self._unfinished = max(self._bound, reached), None
        if left and left.cutoff > level:
            self.step, work = self._resumed(left, level), left.work
        elif self.dial.trial is not None:
            cutoff = self.cutoffs.measures[-1].cutoff
            self.step, work = Step(cutoff, level, trial=self.dial.trial), self._root
        else:
            self.step = self._next_step(level)
            work = self.proof if self.is_at_top else self._root
        self.step.is_telling = self.step.trial is None
        for record in self.records:
            record.worker.loosen(self._ceiling())
            record.worker.turn(self._setting())
        self.pool.add(work)
        self._changed.notify_all()

    def _learn_from(self, done: Step) -> None:
        if done.trial is not None:
            self.cutoffs.rescale(self.dial.record_trial(done.nodes))
        elif done.level is not None:
            self._finished_nodes += done.nodes
        if done.is_telling:
            self.cutoffs.record(Measure(done.cutoff, done.nodes, done.was_lowered))
        if done.is_telling and not done.was_lowered:
            proof = self.cutoffs.size(self.limit) if self.limit < WORST else None
            self.dial.consider(done.nodes, min(self._budget(), proof or math.inf))

    def _resumed(self, left: Unfinished, level: int) -> Step:
        """Resume a stored step. Over many runs it is cut back as often as in one."""
        patience = OVERRUN * RATIO * self.cutoffs.last_nodes
        due = (left.nodes // patience + 1) * patience
        return Step(left.cutoff, level, left.nodes, patience, due, was_lowered=left.was_lowered)

    def _next_step(self, level: int) -> Step:
        """Plan a step. Patience grows with the steps so far, so that cutting back must end."""
        choice = self.cutoffs.choose(level, self.limit, self._budget(), may_outlast=self.keeps_work)
        patience = max(
            OVERRUN * choice.nodes, LEAST_PATIENCE * (self.pace or 0), self._finished_nodes
        )
        must_end = choice.is_last or not self.keeps_work
        return Step(choice.cutoff, level, 0, patience, patience, self.own_seconds, must_end)
