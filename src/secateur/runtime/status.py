"""The incumbent, the bound and the clock of a run, which all of its threads share."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from secateur.common.errors import VerificationError
from secateur.model.scale import UNBOUNDED, WORST, Scale
from secateur.model.solution import Solution

MAX_HISTORY = 2000  # moments; beyond this, every other one is dropped
_LAST_BITS = 16  # keys that weakening a float, and undoing that, may be off by


@dataclass(frozen=True)
class Progress:
    """A consistent view of the search at one moment."""

    seconds: float
    incumbent: Solution | None
    objective: float | None
    bound: float | None
    """The whole problem's bound, if any. This and the objective are in the problem's units."""
    nodes: int
    closed: bool
    """Whether no outstanding work can hold a solution below the limit."""
    unit: str = "nodes"
    """What `nodes` counts."""

    @property
    def gap(self) -> float | None:
        """How far the incumbent may be from the optimum, as a share of its cost."""
        if self.objective is None or self.bound is None:
            return None
        distance = abs(self.objective - self.bound)
        return distance / abs(self.objective) if self.objective else None if distance else 0.0


@dataclass(eq=False, kw_only=True)
class SearchStatus:
    """The shared state of a search. A heuristic uses it as it is; a work ledger extends it."""

    limit: int = WORST
    """The least of the cutoff and the incumbent's cost."""
    is_whole: bool = True
    """Whether the whole problem is searched. A part of it gives no bound for the whole."""
    scale: Scale = field(default_factory=Scale)
    floor: int = UNBOUNDED
    """A bound that is known beforehand."""
    incumbent: Solution | None = None
    improvements: deque[tuple[Solution, float]] = field(default_factory=deque)
    """Each new incumbent and its time, until the monitor has been told."""
    history: list[tuple[float, float | None, float | None]] = field(default_factory=list)
    improved_at: float | None = None
    failure: BaseException | None = None
    stopping: bool = False
    _bound: int = UNBOUNDED
    _started: float = field(default_factory=time.perf_counter)
    _held_at: float = math.inf
    _changed: threading.Condition = field(default_factory=threading.Condition)

    def start_clock(self, initial: Solution | None = None) -> None:
        """Count time from now, and take note of what is known beforehand."""
        self._started = time.perf_counter()
        with self._changed:
            self.offer(initial)
            if max(self.floor, self._outstanding()) > UNBOUNDED:
                self._update_bound()

    def go_on_from(self, earlier: "SearchStatus", seconds: float) -> None:
        """Once the clock has started, go on with the time and the history of an earlier search."""
        with self._changed:
            self._started -= seconds
            self.history, self.improved_at = list(earlier.history), earlier.improved_at
            self.improvements.clear()

    @property
    def bound(self) -> int:
        """The bound that has been proved for all the work."""
        return self._bound

    @property
    def seconds(self) -> float:
        return min(time.perf_counter(), self._held_at) - self._started

    @contextmanager
    def holding_clock(self) -> Iterator[None]:
        """Leave the time of this block out, unless another thread is doing so already."""
        with self._changed:
            is_first, self._held_at = (
                self._held_at == math.inf,
                min(self._held_at, time.perf_counter()),
            )
        try:
            yield
        finally:
            if is_first:
                self._started += time.perf_counter() - self._held_at
                self._held_at = math.inf

    @property
    def reach(self) -> int:
        """The highest cost that meets the floor, which for floats is weakened by a tolerance."""
        is_weakened = self.scale.real and UNBOUNDED < self.floor < WORST
        reach = min(WORST - 1, self.scale.last_tie(self.floor) + _LAST_BITS * is_weakened)
        if is_weakened and (self.scale.value(self.floor) or 0) % 1 == 0:  # integers never tie
            after = self.scale.functions()["key_after"]
            reach = min(reach, max(after(self.floor, 0.5), after(self.floor, -0.5)))
        return reach

    def promise(self, otherwise: float) -> float:
        """Rate the hope of improvement: at least 1 while the incumbent is recent, then falling."""
        if self.improved_at is None:
            return otherwise
        return (2 * self.improved_at + 0.25) / max(self.seconds, 1e-9)

    def stop(self, failure: BaseException | None = None) -> None:
        """Tell everyone to finish. The first failure is kept."""
        with self._changed:
            self.stopping = True
            self.failure = self.failure or failure
            self._halt()
            self._changed.notify_all()

    def wait(self, seconds: float) -> None:
        """Sleep, but no longer than until the search stops."""
        with self._changed:
            self._changed.wait_for(lambda: self.stopping, seconds)

    def offer(self, solution: Solution | None) -> None:
        """Make a solution the incumbent, on every worker, if it is below the limit."""
        with self._changed:
            if solution is not None and solution.cost < self.limit:
                self.incumbent, self.limit, self.improved_at = solution, solution.cost, self.seconds
                self.improvements.append((solution, self.seconds))
                if self.scale.last_tie(solution.cost) < max(self._bound, self.floor):
                    order = list(solution.order)
                    wrong = f"the problem has a wrong bound: {order} beats one that was proved"
                    self.stop(VerificationError(wrong))
                self._tighten()
                self._update_bound()

    def rescue(self, error: BaseException) -> None:
        """Attach the best solution to an error that ends the run, as it would otherwise be lost."""
        if self.incumbent is not None:
            error.add_note(f"the best solution until then: {list(self.incumbent.order)}")

    def progress(self) -> Progress:
        with self._changed:
            closed = self._bound >= self.limit
            return Progress(self.seconds, self.incumbent, *self._values(), self._progress(), closed)

    def _values(self) -> tuple[float | None, float | None]:
        objective = self.scale.shown(self.incumbent.cost) if self.incumbent else None
        return objective, self.scale.shown(min(self._bound, self.limit)) if self.is_whole else None

    def _update_bound(self) -> None:
        floor = self.limit if self.incumbent and self.limit <= self.reach else self.floor
        self._bound = max(self._bound, min(max(self._outstanding(), floor), self.limit))
        now = self._values()
        if not self.history or self.history[-1][1:] != now:
            if len(self.history) >= MAX_HISTORY:
                del self.history[1::2]
            self.history.append((self.seconds, *now))
        if self._bound >= self.limit:
            self.stop()

    def _progress(self) -> int:
        return 0

    def _outstanding(self) -> int:
        """A bound for all that has not been searched."""
        return UNBOUNDED

    def _tighten(self) -> None:
        """Pass on a new limit."""

    def _halt(self) -> None:
        """Pass on a stop."""
