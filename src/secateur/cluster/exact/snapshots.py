"""Scheduling the snapshots of large sessions. Small ones send theirs unasked."""

import math

from secateur.cluster.exact.messages import Snapshot
from secateur.cluster.exact.ranking import Ranking
from secateur.cluster.exact.session_record import SessionRecord

EVERY = 30.0  # seconds between snapshots of a session, at least
COST = 0.01  # the share of a session's time that its snapshots may take
BYTES_A_SECOND = 50e6  # from all sessions together
AT_ONCE, URGENT_AT_ONCE = 2, 8
SMALL = 256  # units, up to which a snapshot costs next to nothing


class Snapshots:
    """Keeps snapshots rare and staggered, since a GPU's paths come to tens of megabytes."""

    def __init__(self) -> None:
        self._due: Ranking[SessionRecord] = Ranking()
        self._under_way: set[SessionRecord] = set()
        self._free_at = -math.inf

    def schedule(self, record: SessionRecord, now: float, last: Snapshot | None = None) -> None:
        """Set the time of the next snapshot of a session that has a new base."""
        self._under_way.discard(record)
        self._due[record] = now + max(EVERY, last.seconds / COST if last else 0)
        if last is not None and len(last.work) > SMALL:
            self._free_at = now + last.work.nbytes / BYTES_A_SECOND

    def bring_forward(self, record: SessionRecord, when: float = -math.inf) -> None:
        """Make a snapshot due earlier. Without a time it is urgent: someone waits for it."""
        if record in self._due and when < self._due[record]:
            self._due[record] = when

    def cancel(self, record: SessionRecord) -> None:
        self._due.discard(record)
        self._under_way.discard(record)

    def next(self, now: float) -> SessionRecord | None:
        """Return a session to ask for a snapshot now, if there is one."""
        if self._due.least == -math.inf:
            has_room = len(self._under_way) < URGENT_AT_ONCE
        else:
            has_room = len(self._under_way) < AT_ONCE and now >= self._free_at
        record = self._due.pop(now) if has_room else None
        if record is not None and record.explorers > SMALL:
            self._under_way.add(record)
        return record
