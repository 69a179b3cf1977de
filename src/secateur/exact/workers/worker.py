"""What the ledger knows of a worker: a device that searches the work that it is given.

Every worker is used in the same way: `accept` work, `explore` for a slice of time, read the
`SliceReport`, and perhaps `donate`. Work stays on the device between slices. So time limits,
signals and stealing between devices are one mechanism, for every device and way of searching.
"""

import abc
import itertools
import threading
from dataclasses import dataclass

import numpy as np

from secateur.exact.packed_work import PackedWork
from secateur.exact.work import Work
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.model.task import Task
from secateur.targets.device import Device

TRANSFER_BYTES = 16 << 20  # the most that moves to or from a device at a time


@dataclass(frozen=True)
class SliceReport:
    """What a slice did and what it left. These belong together, and are accepted together."""

    nodes: int
    best: Solution | None
    """The best solution that this worker has found so far."""
    bound: int
    """A bound for all work that is still on the device."""
    busy: int
    """The explorers that still hold work, or the units that it would come to."""
    counted: int = 0
    listed: tuple[tuple[int, ...], ...] = ()
    """Solutions that were counted, as far as there was room for them."""
    retires: bool = False
    """Whether the worker will search no more, so that its work must be taken from it."""


@dataclass(frozen=True)
class Effort:
    """How a worker, or one thread of it, has spent its time so far."""

    nodes: int = 0
    steals: int = 0
    seconds: float = 0
    """The time for which an explorer was searching, on average."""
    threads: "tuple[Effort, ...]" = ()

    @classmethod
    def of(cls, threads: "tuple[Effort, ...]") -> "Effort":
        """Combine the efforts of several threads."""
        nodes, steals = sum(each.nodes for each in threads), sum(each.steals for each in threads)
        return cls(nodes, steals, sum(each.seconds for each in threads) / len(threads), threads)

    def __add__(self, later: "Effort") -> "Effort":
        pairs = itertools.zip_longest(self.threads, later.threads, fillvalue=Effort())
        totals = self.nodes + later.nodes, self.steals + later.steals, self.seconds + later.seconds
        return Effort(*totals, tuple(one + other for one, other in pairs))


class Worker(abc.ABC):
    """A search that the thread which made it drives. Any may `tighten`, `turn` or `interrupt`."""

    explorers: int
    """The threads that search."""
    width: int
    """The units that it can work on at once."""
    shares_device = False
    """Whether it is one of several workers that have a host thread each and share a device."""
    merges_work = False
    """Whether its units cost less together than apart, so that it should get all that there are."""

    def __init__(self, task: Task, device: Device) -> None:
        self.name, self._task, self._device = device.name, task, device
        self._limit, self._dial, self._effort = WORST, task.dial, Effort()
        self._interrupted = threading.Event()

    def tighten(self, limit: int) -> None:
        """Seek only solutions that cost less than this, from now on. Callers take turns."""
        self._limit = min(self._limit, limit)

    def loosen(self, limit: int) -> None:
        """Set a limit that may be higher than before. The worker must hold no work."""
        self._limit = limit
        self.forget()

    def forget(self) -> None:  # noqa: B027 (not every worker remembers)
        """Rely on no earlier search, whose work may come again. The worker must hold no work."""

    def turn(self, dial: int) -> None:
        """Set `Node.dial`, from the next slice on."""
        self._dial = dial

    def interrupt(self) -> None:
        """End the current slice soon, or the next one if there is none."""
        self._interrupted.set()

    def effort(self) -> Effort:
        """Return its effort so far, to any thread. The whole worker's nodes are in its reports."""
        return self._effort

    def is_outdated(self) -> bool:
        """Whether a worker made now would suit the device better, and so should take its work."""
        return False

    def has_spare(self) -> bool:
        """Whether it is worth ending a slice early to ask this worker for a donation."""
        return True

    @abc.abstractmethod
    def accept(self, packed: PackedWork) -> PackedWork:
        """Take a lease while idle. Return the units that there is no room for."""

    @abc.abstractmethod
    def explore(self, seconds: float, ranked_rows: int) -> SliceReport:
        """Search for about this long, and for at least one step. The worker must hold work."""

    @abc.abstractmethod
    def donate(self, units: int, takers: int = 1) -> PackedWork:
        """Split off work for so many workers of this width, and keep some."""

    @abc.abstractmethod
    def drain(self) -> PackedWork:
        """Take out all work."""

    @abc.abstractmethod
    def copy(self) -> PackedWork:
        """Copy all work, which stays on the device."""

    @abc.abstractmethod
    def sample(self, units: int) -> tuple[Work, np.ndarray]:
        """Copy up to so many units, and return with them how many each stands for."""

    def close(self) -> None:
        """Give back the device."""
        self._device.close()
