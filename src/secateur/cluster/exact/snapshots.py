"""When large sites are asked for all their work. Small ones send it unasked."""

import math

from secateur.cluster.exact.messages import Snapshot
from secateur.cluster.exact.ranking import Ranking
from secateur.cluster.exact.session_record import SessionRecord

EVERY = 30.0  # seconds, or as much more as keeps a site's cost within
COST = 0.01  # this share of its time
BYTES_A_SECOND = 50e6  # from all sites together
AT_ONCE, URGENT_AT_ONCE = 2, 8
SMALL = 256  # units, up to which a snapshot costs next to nothing


class Snapshots:
    """Rare and staggered: a GPU's paths come to tens of megabytes."""

    def __init__(self) -> None:
        self._due: Ranking[SessionRecord] = Ranking()
        self._under_way: set[SessionRecord] = set()
        self._free_at = -math.inf

    def schedule(self, record: SessionRecord, now: float, last: Snapshot | None = None) -> None:
        """A site has a new base."""
        self._under_way.discard(record)
        self._due[record] = now + max(EVERY, last.seconds / COST if last else 0)
        if last is not None and len(last.work) > SMALL:
            self._free_at = now + last.work.nbytes / BYTES_A_SECOND

    def bring_forward(self, record: SessionRecord, when: float = -math.inf) -> None:
        """Without a time it is urgent: someone waits for it."""
        if record in self._due and when < self._due[record]:
            self._due[record] = when

    def cancel(self, record: SessionRecord) -> None:
        """A site has no work any more."""
        self._due.discard(record)
        self._under_way.discard(record)

    def next(self, now: float) -> SessionRecord | None:
        """A site to ask now."""
        if self._due.least == -math.inf:
            has_room = len(self._under_way) < URGENT_AT_ONCE
        else:
            has_room = len(self._under_way) < AT_ONCE and now >= self._free_at
        record = self._due.pop(now) if has_room else None
        if record is not None and record.explorers > SMALL:
            self._under_way.add(record)
        return record
