"""What the solver tells an exact search: its work, its limits, and what runs beside it."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from secateur.exact.deepening.ledger import DeepeningStart
from secateur.exact.ledger import GlobalSnapshot, Tally, WorkLedger
from secateur.exact.packed_work import PackedWork
from secateur.exact.walking import Walker
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.solution import Solution
from secateur.runtime.status import SearchStatus


class ProgressSaver(Protocol):
    """Stores a search's progress, every so many seconds and at its end."""

    @property
    def interval(self) -> float:
        """The seconds until progress is next stored."""

    def following(self, status: SearchStatus) -> AbstractContextManager[None]:
        """Return a context in which each better solution is saved as soon as it is found."""

    def __call__(self, snapshot: GlobalSnapshot | None, ledger: WorkLedger) -> None:
        """Store a snapshot and the ledger's incumbent, which is as good as any that pruned it.

        Without a snapshot the search has failed, and only that incumbent is left.
        """


@dataclass(frozen=True)
class SearchSettings:
    """The inputs of one `ExactSearch`, besides its task and its workers."""

    work: PackedWork
    earlier: Tally = Tally()  # noqa: RUF009 (frozen)
    """What the rest of the work came to, in an earlier run."""
    keep: ProgressSaver | None = None
    is_whole: bool = True
    limit: int = WORST
    time_limit: float = math.inf
    gives_up: bool = False
    """Whether to stop after `AUTO_SECONDS` unless a proof is in sight."""
    heuristic: Callable[[int], Walker] | None = None
    """Makes the walker with a given number, which runs before the proof and beside it."""
    late_heuristic: Callable[[int], Walker] | None = None
    """Makes a walker that is compiled only if the search lasts."""
    target: int = UNBOUNDED
    floor: int = UNBOUNDED
    """A bound that is known beforehand."""
    heuristic_phase: Callable[[WorkLedger, float, Callable[[], None]], None] | None = None
    """Runs the heuristic on all hardware while a proof is hopeless, up to a time, reporting."""
    heuristic_share: float = 0.9
    deepening_start: DeepeningStart | None = None
    """Raise the bound in steps: at once, or where a proof is out of reach. On one machine only."""
    rehearses: bool = False
    """Whether to tune the problem's dial before the search, if that is worth it."""
    sort_children: bool | None = None
    seed: int = 0
    initial: Solution | None = None
    enough: float = math.inf
    """Stop once so many solutions are listed."""
    preflight: Callable[[], None] | None = None
    """Checks that compiled code must pass before it searches. They may have to compile, too."""
