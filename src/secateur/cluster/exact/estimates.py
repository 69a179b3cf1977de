"""Estimates of the seconds of work in the pool's units, and of the work that donor GPUs have left.

A GPU cannot tell how much work it has. But a donation that is split off it is a sample of known
share, and the sessions that get a part of the sample soon report how long that lasts.
"""

import math
from collections import deque
from dataclasses import dataclass

from secateur.cluster.exact.messages import Trial
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool

PRIOR = 32  # units tried, for which a guess at a donation counts
STALE, FEW = 0.1, 16  # seconds between sums over the pool's batches, unless they are so few


@dataclass(eq=False)
class WorkEstimate:
    """Estimates how long the work units of one donation take to search."""

    guess: float
    """The seconds for each unit, as guessed before any were tried."""
    seconds: float = 0
    units: int = 0

    @property
    def worth(self) -> float:
        """The seconds that a unit is expected to take on a GPU."""
        return max((PRIOR * self.guess + self.seconds) / (PRIOR + self.units), 1e-9)

    def revise(self, old: Trial, new: Trial) -> None:
        """Replace a session's earlier report on its part of the donation by a newer one."""
        self.units += new.units - old.units
        self.seconds += new.seconds - old.seconds


class RemainingWork:
    """Estimates the work that a GPU has left, from the last donations that were split off it."""

    def __init__(self) -> None:
        self._donations: deque[tuple[WorkEstimate, float, float]] = deque(maxlen=4)

    def split(self, donation: WorkEstimate, units: int, share: float, now: float) -> None:
        """Record that the GPU has donated this share of its work, in so many units."""
        for _ in range(len(self._donations)):
            older, kept, at = self._donations.popleft()
            self._donations.append((older, kept * (1 - share), at))
        self._donations.append((donation, units * (1 - share) / share, now))

    def finish(self) -> float:
        """Return when the GPU will run out of work, or -inf if no donated unit has been tried."""
        tried = sum(donation.units for donation, _, _ in self._donations)
        total = sum(each.units * at + each.seconds * kept for each, kept, at in self._donations)
        return total / tried if tried else -math.inf


@dataclass(eq=False)
class PooledDonation:
    """A batch of consecutive units in the pool that come from one donation."""

    units: int
    estimate: WorkEstimate | None = None


class ValuedPool:
    """The pool, with an estimate for each batch. Only this takes from it, but anyone may add."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._batches = pool, deque[PooledDonation]()
        self._units = 0  # in the batches
        self._seconds, self._summed_at = 0.0, -math.inf

    def __len__(self) -> int:
        return len(self._pool)

    @property
    def first(self) -> PooledDonation:
        """The batch that is next to be leased."""
        self._record(len(self._pool) - self._units)
        return self._batches[0]

    def enter(self, units: int, estimate: WorkEstimate, urgent: int) -> None:
        """Record a donation that was just put in the pool, and move `urgent` units to the front."""
        self._record(len(self._pool) - self._units - units)
        self._record(units - urgent, estimate)
        self._pool.hasten(urgent)
        self._batches.appendleft(PooledDonation(urgent, estimate))
        self._units += urgent

    def seconds(self, now: float) -> float:
        """Return the seconds of work in those batches that have an estimate."""
        if now > self._summed_at + STALE or len(self._batches) <= FEW:
            known = (each.units * each.estimate.worth for each in self._batches if each.estimate)
            self._seconds, self._summed_at = sum(known), now
        return self._seconds

    def take(self, units: int) -> PackedWork:
        """Remove up to so many units, from the first batch on."""
        units = min(units, len(self._pool))
        rest = units
        while rest:
            batch = self.first
            part = min(rest, batch.units)
            batch.units, rest = batch.units - part, rest - part
            if not batch.units:
                self._batches.popleft()
        self._units -= units
        return self._pool.take(units)

    def _record(self, units: int, estimate: WorkEstimate | None = None) -> None:
        if units:
            self._batches.append(PooledDonation(units, estimate))
            self._units += units
