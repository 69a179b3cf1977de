"""The coordinator's record of all work outside the pool. It suffices to do without any site.

A lease has a base, which is work that its site held at some moment, and the gifts that the site has
made since. What it has finished since then is provisional. A snapshot makes that final and is the
new base. If the site is lost instead, the base less the gifts is searched again. So each node is
counted once, and the pool and every base less its gifts hold all that is outstanding.
"""

from dataclasses import dataclass, field

from secateur.cluster.messages import Reply, Snapshot
from secateur.cluster.ranking import Ranking
from secateur.exact.parcel import Parcel
from secateur.model.scale import WORST
from secateur.runtime.pool import Pool
from secateur.runtime.proof import Cut, Tally


@dataclass(eq=False)
class Lease:
    """Work that is on a site, or was, or is kept apart for one."""

    base: Parcel
    gifts: list[Parcel] = field(default_factory=list)
    given: int = 0
    """The units in `gifts`."""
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
        self.cut: Cut | None = None
        self._bounds: Ranking[Lease] = Ranking()

    @property
    def bound(self) -> int:
        """No outstanding solution that would be an improvement, or be counted, costs less."""
        return min(self.pool.bound, int(min(self._bounds.least, WORST)))

    def open(self, work: Parcel, is_shelved: bool = False) -> Lease:
        """For work that was taken from the pool, or is about to be given up by another lease."""
        lease = Lease(work, is_shelved=is_shelved)
        self._bounds[lease] = work.bound
        return lease

    def renew(self, lease: Lease, reply: Reply, limit: int) -> bool:
        """Enter a reply, and say whether the lease goes on."""
        if reply.gift is not None:
            self.pool.add(reply.gift)
            lease.gifts.append(reply.gift)
            lease.given += len(reply.gift)
            if self.cut:
                self.cut.add(lease, reply.gift)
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

    def close(self, lease: Lease, rest: Parcel, nodes: int) -> None:
        """End a lost site's lease. The caller finds a place for the rest."""
        self._rebase(lease, Snapshot(rest, Tally(nodes)))
        self._bounds.discard(lease)

    def begin_cut(self) -> Cut:
        """It is complete once each lease that it awaits has had a snapshot or been closed."""
        cut = self.cut = Cut(self.pool, self.tally, self._bounds)
        for lease in self._bounds:
            if lease.is_shelved:
                cut.add(lease, lease.base)
                cut.release(lease)
        return cut

    def _rebase(self, lease: Lease, snapshot: Snapshot) -> None:
        self.tally += snapshot.tally
        self.provisional -= lease.nodes
        lease.base, lease.gifts, lease.given, lease.nodes = snapshot.work, [], 0, 0
        if self.cut:
            self.cut.credit(lease, snapshot.tally)
            self.cut.add(lease, snapshot.work)
            self.cut.release(lease)
