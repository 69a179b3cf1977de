"""Telling work that kills its workers from workers that are merely taken away.

What a dead session held is tried on one other session, whole. It is cleared if it outlasts the time
that the last session had it. A crash comes back, and sooner each time, since snapshots move the
base up to it. Pre-emption would have to strike that one session within moments, time after time.
"""

import math
from dataclasses import dataclass

from secateur.cluster.exact.leases import Lease

GUILTY = 6  # strikes: two for a session that died before its first reply, otherwise one
FIRST_HOLD = 1.0  # seconds at most without donations, after one death
QUIET = 2.0  # seconds without a death, before work that has seen two is tried again
LONGEST_WAIT = 30.0  # seconds, for such quiet
SESSIONS_A_TRIAL = 16


@dataclass(frozen=True)
class Suspicion:
    """The evidence that some work crashes the sessions that search it."""

    victims: tuple[str, ...] = ()
    strikes: int = 0
    probation: float = 0
    """The seconds on a session after which a snapshot clears it."""

    def after_death(self, victim: str, exposure: float, has_replied: bool) -> "Suspicion":
        """Add the death of a session that had run for `exposure` seconds since its base."""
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
        """Queue suspect work. The most suspect goes first, so that a crash is soon recognised."""
        self._waiting.append((lease, suspicion, now))
        self._waiting.sort(key=lambda each: -each[1].strikes)

    def release(self, now: float, trials: int, sessions: int) -> tuple[Lease, Suspicion] | None:
        """Remove and return the next work to try, if the trials under way leave room for it."""
        if not self._waiting or trials > sessions // SESSIONS_A_TRIAL:
            return None
        lease, suspicion, since = self._waiting[0]
        # In a wave of pre-emptions any session is likely to be the next.
        if len(suspicion.victims) > 1 and now < min(self.last_death + QUIET, since + LONGEST_WAIT):
            return None
        del self._waiting[0]
        return lease, suspicion
