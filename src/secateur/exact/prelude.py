"""A first try at a proof in plain Python, while its code is being compiled.

Most problems that people type are proved by it. Of any other, a second of interpreting is a few
milliseconds of compiled search. So only its best solution is kept, and its time does not count.
"""

from collections.abc import Callable

import numpy as np

from secateur.exact.search_settings import SearchSettings
from secateur.model.problem import scratch_of
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor

SECONDS = 1.5
_LARGEST_DATA = 1 << 18  # bytes: with more, one node may outlast the whole try
_PATIENCE = 0.05  # seconds, for the last node


def suits(task: Task, settings: SearchSettings) -> bool:
    """Whether to try. NumPy computes as compiled code does only with some types of numbers."""
    kinds = (np.dtype(kind) for _, kind in (task.steps.state, scratch_of(task.problem)))
    is_alike = all(kind.kind == "i" or kind.itemsize == 8 for kind in kinds)
    return is_alike and settings.time_limit > 0 and task.packed.nbytes <= _LARGEST_DATA


def settings_for(settings: SearchSettings) -> SearchSettings:
    """Return the settings of the plain proof, with nothing beside it."""
    kept = "work", "earlier", "is_whole", "limit", "target", "floor", "sort_children", "initial"
    fields = {name: getattr(settings, name) for name in kept}
    return SearchSettings(**fields, enough=settings.enough, time_limit=SECONDS, is_prelude=True)


class PreludeMonitor(Monitor):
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
