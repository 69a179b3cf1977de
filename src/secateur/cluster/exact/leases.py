"""The coordinator's record of all work outside the pool. It suffices to do without any site.

A lease has a base, which is work that its site held at some moment, and the gifts that the site has
made since. What it has finished since then is provisional. A snapshot makes that final and is the
new base. If the site is lost instead, the base less the gifts is searched again. So each node is
counted once, and the pool and every base less its gifts hold all that is outstanding.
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
    """Work that is on a site, or was, or is kept apart for one."""

    base: PackedWork
    donations: list[PackedWork] = field(default_factory=list)
    given: int = 0
    """The units in `donations`."""
    nodes: int = 0
    """Provisional."""
    is_shelved: bool = False
    """No site is at work on it, and `base` is just what it holds."""


class Leases:
    """Every change keeps the bound, the tally and a cut in progress true."""

    def __init__(self, pool: Pool, tally: Tally) -> None:
        self.pool, self.tally = pool, tally
        self.provisional = 0
        """The nodes of all leases."""
        self.global_snapshot: GlobalSnapshot | None = None
        self._bounds: Ranking[Lease] = Ranking()

    @property
    def bound(self) -> int:
        """No outstanding solution that would be an improvement, or be counted, costs less."""
        return min(self.pool.bound, int(min(self._bounds.least, WORST)))

    def open(self, work: PackedWork, is_shelved: bool = False) -> Lease:
        """For work that was taken from the pool, or is about to be given up by another lease."""
        lease = Lease(work, is_shelved=is_shelved)
        self._bounds[lease] = work.bound
        return lease

    def renew(self, lease: Lease, reply: Reply, limit: int) -> bool:
        """Enter a reply, and say whether the lease goes on."""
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
        # Reaching the limit would end the search with a part of its tally still on the site.
        self._bounds[lease] = min(reply.bound, limit - 1)
        return True

    def close(self, lease: Lease, rest: PackedWork, nodes: int) -> None:
        """End a lost site's lease. The caller finds a place for the rest."""
        self._rebase(lease, Snapshot(rest, Tally(nodes)))
        self._bounds.discard(lease)

    def begin_global_snapshot(self) -> GlobalSnapshot:
        """It is complete once each lease that it awaits has had a snapshot or been closed."""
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
