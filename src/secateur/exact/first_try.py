"""An exact search that begins in plain Python, while other processes compile its code.

That proves most problems that people type. Its time does not count towards a limit, so that buys
the same search with a cold cache as with a warm one.
"""

import dataclasses
import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from secateur.common import limits
from secateur.common.errors import VerificationError
from secateur.exact.ledger import GlobalSnapshot, WorkLedger
from secateur.exact.local_ledger import LocalWorkLedger
from secateur.exact.search import TICK, ExactSearch, Outcome
from secateur.exact.search_settings import SearchSettings
from secateur.exact.worker_group import WorkerPlan
from secateur.model.problem import scratch_of
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import SearchStatus
from secateur.targets import compilers
from secateur.targets.uncompiled import Uncompiled

SECONDS = 1.5  # for which it may take a core from the compilers; twice that for layers
_COMPILERS = 2  # one for the proof, and one for its heuristic or its checks
_LARGEST_DATA = 1 << 18  # bytes: with more, one node may outlast the whole try
_LARGEST_TABLES = 1 << 20  # the same for states, whose steps look up far less than they have
_PATIENCE = 0.05  # seconds, for the last node
_SHARED_SETTINGS = (
    *("work", "earlier", "is_whole", "limit", "target", "floor"),
    *("sort_children", "initial", "enough"),
)


class SearchWithFirstTry(ExactSearch):
    """Interprets the plain proof for as long as its workers would only be waiting.

    Unless `is_vouched_for`, that proves nothing until the settings' `preflight` has passed.
    """

    def __init__(
        self,
        task: Task,
        settings: SearchSettings,
        plan: WorkerPlan,
        monitor: Monitor,
        is_vouched_for: bool,
    ) -> None:
        super().__init__(task, settings, plan, monitor)
        self._is_vouched_for, self._remainder = is_vouched_for, _Remainder()
        self._tried: Outcome | None = None
        self._accepted: Outcome | None = None

    def run(self) -> Outcome:
        outcome, keep = super().run(), self._settings.keep
        if (accepted := self._accepted) is None:
            return outcome
        if keep:
            keep(self._remainder.snapshot, accepted.ledger)
        waited = max(0, outcome.compile_seconds - accepted.progress.seconds)
        return dataclasses.replace(accepted, compile_seconds=waited, is_interpreted=True)

    def _await_workers(self) -> bool:
        may_try = self._suits()
        while True:
            is_ready = self._threads.is_ready(TICK)
            is_checked = self._is_vouched_for or self._is_checked
            if self._tried and self._is_final(self._tried) and is_checked:
                self._accepted = self._tried
                return False
            if is_ready:
                self._take_over()
                return self._has_workers()
            if self._is_called_off():
                return False
            if may_try and compilers.is_awaited():
                may_try, self._tried = False, self._try()
                self._in_reserve = self._tried.progress.incumbent if self._tried else None

    def _is_final(self, tried: Outcome) -> bool:
        """Whether the try has left nothing for compiled code to do."""
        has_enough = len(tried.ledger.tally.listed) >= self._settings.enough
        return has_enough or tried.stop_reason in ("completed", "target")

    def _suits(self) -> bool:
        """NumPy computes as compiled code does only with some types of numbers."""
        task = self._task
        kinds = (np.dtype(kind) for _, kind in (task.steps.state, scratch_of(task.problem)))
        return (
            self._plan.uncompiled is not None
            and self._settings.time_limit > 0
            and task.packed.nbytes <= (_LARGEST_TABLES if task.layering else _LARGEST_DATA)
            and all(kind.kind == "i" or kind.itemsize == 8 for kind in kinds)
        )

    def _try(self) -> Outcome | None:
        """Search in plain Python. Compiled code is left to report what goes wrong."""
        make, device = self._plan.uncompiled, Uncompiled()
        assert make is not None
        plan = WorkerPlan([lambda task, notify: make(task, device)])
        seconds = SECONDS * (2 if self._task.layering else 1)
        settings = SearchSettings(
            **{name: getattr(self._settings, name) for name in _SHARED_SETTINGS},
            time_limit=math.inf if limits.available_cores() > _COMPILERS else seconds,
            keep=self._remainder,
        )
        monitor = _Silent(lambda: self._is_called_off() or self._threads.is_ready(0))
        try:
            return ExactSearch(self._task, settings, plan, monitor).run()
        except VerificationError:
            raise
        except Exception:
            return None
        finally:
            device.give_up()

    def _take_over(self) -> None:
        """Go on from where the try stopped, unless that would change the tree.

        Paths keep neither the order of children, which matters while the limit falls, nor states
        that have been seen. Without those, the few milliseconds of search are better done again.
        """
        tried, left, settings = self._tried, self._remainder.snapshot, self._settings
        if tried is None or left is None or self._task.layering or self._task.steps.dominance:
            return
        if self._rehearses:  # the try began before the dial was set
            return
        is_in_steps = settings.deepening_start and settings.deepening_start.at_once
        is_limit_fixed = tried.ledger.limit == settings.limit < WORST
        if not is_in_steps and (is_limit_fixed or not self._task.has_pruning):
            assert isinstance(self._ledger, LocalWorkLedger)
            self._ledger.take_over(left, Uncompiled.name)
            self._initial = tried.ledger.incumbent


class _Remainder:
    """The `ProgressSaver` that holds what a search has left at its end."""

    interval = 24 * 3600.0
    snapshot: GlobalSnapshot | None = None

    def following(self, status: SearchStatus) -> AbstractContextManager[None]:
        return nullcontext()

    def __call__(self, snapshot: GlobalSnapshot | None, ledger: WorkLedger) -> None:
        self.snapshot = snapshot


class _Silent(Monitor):
    """Shows nothing, and ends the try as soon as there is something better to do."""

    def __init__(self, is_over: Callable[[], bool]) -> None:
        super().__init__()
        self._is_over = is_over

    @property
    def interrupted(self) -> bool:
        return self._is_over()

    def joined(self, device: str) -> None:
        pass

    def gives_up(self, waited: float, searched: float) -> bool:
        return waited > _PATIENCE
