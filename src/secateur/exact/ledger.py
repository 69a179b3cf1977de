"""The work ledger, which tracks the work of an exact search wherever its workers are.

Every solution is at all times in exactly one of three places: ruled out or evaluated, in the pool,
or on a worker.
"""

import abc
import math
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

import numpy as np

from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.work import Work
from secateur.exact.workers.worker import Effort
from secateur.model.scale import Scale
from secateur.runtime.status import Progress, SearchStatus

Sample = tuple[Work, np.ndarray]
"""Some units, and how many each stands for."""


@dataclass(frozen=True)
class Tally:
    """The nodes and solutions that some finished work came to."""

    nodes: int = 0
    counted: int = 0
    listed: tuple[tuple[int, ...], ...] = ()
    """Solutions that were counted, as far as there was room for them."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.nodes + other.nodes, self.counted + other.counted, self.listed + other.listed
        )

    def __sub__(self, part: "Tally") -> "Tally":
        known = set(part.listed)
        listed = tuple(solution for solution in self.listed if solution not in known)
        return Tally(self.nodes - part.nodes, self.counted - part.counted, listed)


class Contribution(NamedTuple):
    """One worker's part in a search."""

    name: str
    explorers: int
    nodes: int
    effort: Effort = Effort()


class GlobalSnapshot:
    """All outstanding work and the tally of the rest, gathered while the search goes on.

    It starts with the pool and waits for each worker that holds work. Until such a worker has left
    a copy of what it holds, all that it finishes or gives away is added. Only workers without work
    receive any, and none of those is awaited, so nothing is missed or taken twice (after Chandy and
    Lamport, 1985).
    """

    def __init__(self, pool: Pool, tally: Tally, holders: Iterable[Hashable] = ()) -> None:
        self.tally, self.awaited = tally, set(holders)
        self._space, self._pieces = pool.space, pool.contents()

    def credit(self, holder: Hashable, tally: Tally) -> None:
        """Add the tally of work that a worker has finished, if that worker is still awaited."""
        if holder in self.awaited:
            self.tally += tally

    def add(self, holder: Hashable, work: PackedWork) -> None:
        """Add work that an awaited worker has given away, or a copy of what it holds."""
        if holder in self.awaited:
            self._pieces.append(work)

    def release(self, holder: Hashable) -> None:
        """Stop waiting for a worker, all of whose work has been credited or added."""
        self.awaited.discard(holder)

    def work(self) -> PackedWork:
        """Return all outstanding work. It is complete once no worker is awaited."""
        return PackedWork.join(self._space, self._pieces)


class LedgerFields(TypedDict):
    """The fields that a search opens its `WorkLedger` with."""

    pool: Pool
    tally: Tally
    limit: int
    is_whole: bool
    scale: Scale
    floor: int
    enough: float
    keeps_work: bool


@dataclass(eq=False, kw_only=True)
class WorkLedger(SearchStatus, abc.ABC):
    """The status and the outstanding work of a search, which all of its threads share."""

    pool: Pool
    tally: Tally = field(default_factory=Tally)
    """The tally of the work that is finished for good, in earlier runs too."""
    enough: float = math.inf
    """Stop once so many solutions are listed."""
    keeps_work: bool = False
    """Whether workers hand their work back at a stop, for a global snapshot afterwards."""
    has_given_up: bool = False
    """Whether the search was stopped because a worker had made the widest pass that it may."""
    rehearsed: int = 0
    """The setting of the dial that a rehearsal chose for this search, for its checkpoint."""
    _open: bool = False
    _paused: bool = False

    def open(self) -> None:
        """Let the workers have the work."""
        with self._changed:
            self._open = True
            self._changed.notify_all()

    def give_up(self) -> None:
        self.has_given_up = True
        self.stop()

    @contextmanager
    def pausing(self) -> Iterator[None]:
        """Keep everyone waiting, so that the hardware is free for something else."""
        self._paused = True
        try:
            yield
        finally:
            with self._changed:
                self._paused = False
                self._changed.notify_all()

    def pass_gate(self) -> None:
        """Wait for the end of a pause."""
        with self._changed:
            self._changed.wait_for(lambda: self.stopping or not self._paused)

    @abc.abstractmethod
    def global_snapshot(self) -> GlobalSnapshot | None:
        """Wait for a complete snapshot, or None if the search fails or stops. One at a time.

        With `keeps_work` this also serves once the search has stopped and its threads have ended.
        """

    @abc.abstractmethod
    def sample(self, units: int, patience: float) -> Sample:
        """Draw a sample of the outstanding work, within about `patience` seconds."""

    @abc.abstractmethod
    def contributions(self) -> list[Contribution]:
        """List the part of every worker that has joined this run."""

    def speed(self, before: Progress, now: Progress) -> float:
        """Return the nodes a second between two recent moments."""
        return (now.nodes - before.nodes) / max(now.seconds - before.seconds, 1e-9)

    def _with_pool(self, units: int, samples: Iterable[Sample]) -> Sample:
        """Join the workers' samples with one of the pool."""
        with self._changed:
            pieces, waiting = self.pool.contents(), len(self.pool)
        work, weights = Work.blank(self.pool.space), np.zeros(0)
        if pieces:
            first = pieces[0][:units]
            work, weights = first.unpack(), np.full(len(first), waiting / len(first))
        for drawn, counts in samples:
            work, weights = work + drawn, np.concatenate([weights, counts])
        return work, weights

    def _credit(self, tally: Tally) -> None:
        self.tally += tally
        if len(self.tally.listed) >= self.enough:
            self.stop()

    def _progress(self) -> int:
        return self.tally.nodes
