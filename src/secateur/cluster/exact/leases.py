"""The coordinator's record of all work outside the pool, from which any lost work is recovered.

A lease has a base, which is the work that its session held at some moment, and the donations made
since. What the session has finished since then is provisional. A snapshot makes that final and is
the new base. If the session is lost instead, the base without the donations is searched again. So
each node is counted once, and the pool and the bases without their donations hold all open work.
"""

from dataclasses import dataclass, field

from secateur.cluster.exact.messages import Reply, Snapshot
from secateur.cluster.exact.ranking import Ranking
from secateur.exact.ledger import GlobalSnapshot, Tally
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.model.scale import WORST


@dataclass(eq=False)
class Lease:
    """Work that a session holds or held, or that is set aside for one."""

    base: PackedWork
    donations: list[PackedWork] = field(default_factory=list)
    given: int = 0
    """The units in `donations`."""
    nodes: int = 0
    """The nodes expanded since the base, which are provisional."""
    is_shelved: bool = False
    """No session is at work on it, and `base` is just what it holds."""


class Leases:
    """All leases. Every change keeps the bound, the tally and a pending global snapshot true."""

    def __init__(self, pool: Pool, tally: Tally) -> None:
        self.pool, self.tally = pool, tally
        self.provisional = 0
        """The provisional nodes of all leases."""
        self.global_snapshot: GlobalSnapshot | None = None
        self._bounds: Ranking[Lease] = Ranking()

    @property
    def bound(self) -> int:
        """No outstanding solution that would be an improvement, or be counted, costs less."""
        return min(self.pool.bound, int(min(self._bounds.least, WORST)))

    def open(self, work: PackedWork, is_shelved: bool = False) -> Lease:
        """Start a lease on work that was taken from the pool, or that another lease gives up."""
        lease = Lease(work, is_shelved=is_shelved)
        self._bounds[lease] = work.bound
        return lease

    def renew(self, lease: Lease, reply: Reply, limit: int) -> bool:
        """Record a reply, and return whether the lease goes on."""
        if reply.donation is not None:
            self.pool.add(reply.donation)
            lease.donations.append(reply.donation)
            lease.given += len(reply.donation)
            if self.global_snapshot:
                self.global_snapshot.add(lease, reply.donation)
        if reply.snapshot is not None:
            self._rebase(lease, reply.snapshot)
            if not len(lease.base):
                self._bounds.discard(lease)
                return False
        self.provisional += reply.nodes - lease.nodes
        lease.nodes = reply.nodes
        # Reaching the limit would end the search with a part of its tally still on the session.
        self._bounds[lease] = min(reply.bound, limit - 1)
        return True

    def close(self, lease: Lease, rest: PackedWork, nodes: int) -> None:
        """End a lost session's lease. The caller finds a place for the rest."""
        self._rebase(lease, Snapshot(rest, Tally(nodes)))
        self._bounds.discard(lease)

    def begin_global_snapshot(self) -> GlobalSnapshot:
        """Start a global snapshot. It is complete once each lease has a new base or is closed."""
        global_snapshot = self.global_snapshot = GlobalSnapshot(self.pool, self.tally, self._bounds)
        for lease in self._bounds:
            if lease.is_shelved:
                global_snapshot.add(lease, lease.base)
                global_snapshot.release(lease)
        return global_snapshot

    def _rebase(self, lease: Lease, snapshot: Snapshot) -> None:
        self.tally += snapshot.tally
        self.provisional -= lease.nodes
        lease.base, lease.donations, lease.given, lease.nodes = snapshot.work, [], 0, 0
        if self.global_snapshot:
            self.global_snapshot.credit(lease, snapshot.tally)
            self.global_snapshot.add(lease, snapshot.work)
            self.global_snapshot.release(lease)
