"""Models how a tree grows with the cutoff, and chooses the next cutoff of iterative deepening.

Trees grow about exponentially, at a rate that drifts. So the logarithm of the size is extended in a
straight line from the latest steps. None of this bears on what is proved, only on what that costs.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from secateur.model.scale import WORST, Scale

RATIO = 4.0  # of a step's nodes to the last one's: all earlier steps then add a third
LEAP = 10.0  # the same for the last step within a time limit, if there is time to prepare that
LONGEST_LEAP = 16.0
FILL = 0.85  # of the time left, for that step: the rate of growth more often rises than falls
BEYOND_REACH = 1e100  # nodes
CUT_BACK = 3  # times shorter, a step that has turned out far too large

_FLAT = 1.1  # a tree that has grown by less says nothing of the rate
_PLATEAU = 3  # such steps in a row, after which the cutoff may no longer prune anything
_CHEAP = 1000  # nodes: a plateau this low is crossed step by step
_BASELINE = 3.0  # the growth that a rate is measured over, where there has been so much
_FIRST_STRIDE = 1 / 1024  # of the gap, or without one of the bound
# Strides to the limit, within which the full proof is next. A further step is wasted if the
# incumbent is optimal, but if not, it may find the optimum in a far smaller tree.
_TOP_WITHIN = 1.5


class Measure(NamedTuple):
    """The size of a finished step."""

    cutoff: int
    nodes: int
    was_lowered: bool = False
    """Whether its cutoff was lowered midway, so that it took more nodes than that tree has."""


class Choice(NamedTuple):
    """The next step to take."""

    cutoff: int
    """The cutoff to search below, or WORST for the full proof."""
    nodes: float
    """The nodes that it is meant to take."""
    is_last: bool = False
    """Whether it was sized to the time left."""


class CutoffSchedule:
    """Chooses cutoffs, which are keys. Strides between them are positive, in units of the cost."""

    def __init__(self, scale: Scale, measures: Iterable[Measure] = ()) -> None:
        self._scale = scale
        self.measures: tuple[Measure, ...] = ()
        """The finished steps, rising in both cutoff and nodes."""
        self._flat_steps = 0
        self._worth_a_try: float = _CHEAP  # the lowest plateau from which to try the full proof
        for measure in measures:
            self.record(measure)

    @property
    def last_nodes(self) -> int:
        """The nodes of the latest step, or 1 before the first."""
        return self.measures[-1].nodes if self.measures else 1

    def record(self, new: Measure) -> None:
        """Add a step. Earlier ones that took more were lowered or of another bound, and go."""
        new = new._replace(nodes=max(1, new.nodes))
        kept = [old for old in self.measures if old.cutoff < new.cutoff and old.nodes <= new.nodes]
        has_last = bool(kept) and kept[-1] is self.measures[-1]
        is_flat = has_last and new.nodes < _FLAT * kept[-1].nodes
        self._flat_steps = self._flat_steps + 1 if is_flat else 0
        self.measures = (*kept, new)

    def rescale(self, factor: float) -> None:
        """Note that all trees have become so many times as large."""
        self.measures = tuple(
            each._replace(nodes=max(1, round(each.nodes * factor))) for each in self.measures
        )

    def unlowered(self) -> "CutoffSchedule":
        """Leave out lowered steps, to look far ahead. The next step should expect the worst."""
        return CutoffSchedule(self._scale, (each for each in self.measures if not each.was_lowered))

    def size(self, cutoff: int) -> float | None:
        """Predict the nodes below a cutoff, if the tree has been seen to grow."""
        if (rate := self._rate()) is None:
            return None
        last = self.measures[-1]
        exponent = min(rate * self._stride(last.cutoff, cutoff), math.log(BEYOND_REACH))
        return min(BEYOND_REACH, last.nodes * math.exp(exponent))

    def choose(self, level: int, limit: int, budget: float, may_outlast: bool) -> Choice:
        """Choose the step after one that reached `level`, with time for `budget` nodes.

        If none fits, it is a short one that may yet be lucky, or a full one if it `may_outlast`
        this run. On a plateau the full proof may be no dearer than a step, so it gets a brief try.
        """
        nodes = self.last_nodes
        if self._flat_steps >= _PLATEAU and nodes > self._worth_a_try:
            self._worth_a_try = RATIO * nodes
            return Choice(WORST, nodes / RATIO)
        if self.measures and budget <= LONGEST_LEAP * nodes:
            aim = max(FILL * budget, _FLAT * nodes)
            cutoff = self._above(level, self._stride_to(aim, level, limit))
            if not may_outlast or max(nodes, self.size(min(cutoff, limit)) or 0) <= budget:
                return Choice(cutoff if cutoff < limit else WORST, aim, is_last=True)
            budget = math.inf
        ratio = RATIO
        if self.measures and budget < math.inf:  # in even steps, to where the leap starts
            way = budget / (LEAP + 1) / nodes
            ratio = way ** (1 / math.ceil(math.log(way, RATIO + 1)))
        stride = self._stride_to(ratio * nodes, level, limit)
        if self._above(level, _TOP_WITHIN * stride) >= limit:
            return Choice(WORST, ratio**_TOP_WITHIN * nodes)
        if self._above(level, 2 * stride) > limit:  # a whole stride would be nearly the proof
            stride = self._stride(level, limit) / 2
        return Choice(self._above(level, stride + 0.5 * (not self._scale.real)), ratio * nodes)

    def shrunk(self, level: int, cutoff: int, factor: float) -> int:
        """Return a lower cutoff, still above `level`, whose tree is so many times smaller."""
        stride, rate = self._stride_back(level, cutoff), self._rate()
        less = math.log(factor) / rate if rate else stride / 2
        return min(cutoff, self._above(level, max(stride - less, stride / 4)))

    def shortened(self, level: int, cutoff: int, factor: float) -> int:
        """Return a cutoff that is so many times nearer to `level`, but still above it."""
        return min(cutoff, self._above(level, self._stride_back(level, cutoff) / factor))

    def _stride_back(self, level: int, cutoff: int) -> float:
        """The stride to cut back from. A try at the full proof counts as the step it replaced."""
        longest = self._blind_stride() if self._flat_steps else math.inf
        return min(self._stride(level, cutoff), longest)

    def _blind_stride(self) -> float:
        """Return a stride for a tree that does not grow. They lengthen to get past any plateau."""
        before, last = self.measures[-2:]
        return self._stride(before.cutoff, last.cutoff) * 2.0 ** min(self._flat_steps or 1, 64)

    def _stride_to(self, aim: float, level: int, limit: int) -> float:
        if len(self.measures) < 2:
            span = self._stride(level, limit) if limit < WORST else abs(self._place(level)) or 1
            return _FIRST_STRIDE * span
        last, rate = self.measures[-1], self._rate()
        if self._flat_steps or rate is None:
            return self._blind_stride()
        longest = 4 * self._stride(self._base().cutoff, last.cutoff)
        return min(math.log(aim / last.nodes) / rate, longest) - self._stride(last.cutoff, level)

    def _rate(self) -> float | None:
        if len(self.measures) < 2:
            return None
        base, last = self._base(), self.measures[-1]
        return math.log(last.nodes / base.nodes) / self._stride(base.cutoff, last.cutoff) or None

    def _base(self) -> Measure:
        """The step that the last one is compared with."""
        *earlier, last = self.measures
        smaller = (each for each in reversed(earlier) if each.nodes * _BASELINE <= last.nodes)
        return next(smaller, earlier[0])

    def _above(self, level: int, stride: float) -> int:
        """Return the cutoff a stride above `level`: rounded down, but high enough to prove more."""
        if not stride < (math.inf if self._scale.real else WORST):
            return WORST
        if not self._scale.real:
            return min(WORST, level + max(1, int(stride)))
        place = self._place(level)
        return _FLOATS.limit(place + max(stride, 4 * self._scale.allowance(place)))

    def _stride(self, start: int, end: int) -> float:
        return self._place(end) - self._place(start)

    def _place(self, key: int) -> float:
        """The cost, negated when maximising."""
        return _FLOATS.functions()["value_of"](key) if self._scale.real else key


_FLOATS = Scale(real=True)
