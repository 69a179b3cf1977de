"""Telling work that kills its workers from workers that are merely taken away.

What a dead site held is tried on one other site, whole. It is cleared if it outlasts the time that
the last site had it. A crash comes back, and sooner each time, since snapshots move the base up to
it. Pre-emption would have to strike that one site within moments, time after time.
"""

import math
from dataclasses import dataclass

from secateur.cluster.exact.leases import Lease

GUILTY = 6  # strikes: two for a site that died before its first reply, otherwise one
FIRST_HOLD = 1.0  # seconds at most without gifts, after one death
QUIET = 2.0  # seconds without a death, before work that has seen two is tried again
LONGEST_WAIT = 30.0  # seconds, for such quiet
SESSIONS_A_TRIAL = 16


@dataclass(frozen=True)
class Suspicion:
    """What is held against some work."""

    victims: tuple[str, ...] = ()
    strikes: int = 0
    probation: float = 0
    """The seconds on a site after which a snapshot clears it."""

    def after_death(self, victim: str, exposure: float, has_replied: bool) -> "Suspicion":
        """The site died so many seconds after its base."""
        strikes = self.strikes + (1 if has_replied else 2)
        return Suspicion((*self.victims, victim), strikes, 1.5 * exposure + 0.25)

    @property
    def hold(self) -> float:
        """The seconds for which none of it may be given to others."""
        return min(self.probation, FIRST_HOLD) if len(self.victims) < 2 else self.probation


class Quarantine:
    """Suspect work that waits for its trial. Only a few are under way at once."""

    def __init__(self) -> None:
        self.last_death = -math.inf
        self._waiting: list[tuple[Lease, Suspicion, float]] = []

    def __len__(self) -> int:
        return len(self._waiting)

    def admit(self, lease: Lease, suspicion: Suspicion, now: float) -> None:
        """The most suspect goes first, so that a crash everywhere is soon recognised."""
        self._waiting.append((lease, suspicion, now))
        self._waiting.sort(key=lambda each: -each[1].strikes)

    def release(self, now: float, trials: int, sessions: int) -> tuple[Lease, Suspicion] | None:
        """The next to be tried, given the trials that are under way."""
        if not self._waiting or trials > sessions // SESSIONS_A_TRIAL:
            return None
        lease, suspicion, since = self._waiting[0]
        # In a wave of pre-emptions any site is likely to be the next.
        if len(suspicion.victims) > 1 and now < min(self.last_death + QUIET, since + LONGEST_WAIT):
            return None
        del self._waiting[0]
        return lease, suspicion
