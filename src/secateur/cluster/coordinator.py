"""The rules of a proof on a cluster, as a state machine with no threads and no transport.

Its driver reports what has happened (`join`, `accept`, `lose`, `restore`), and then sends `orders`.
A site has one order out at a time, and work moves only in orders and their replies, so each site's
history is a plain sequence. The cost of a message grows with the logarithm of the number of sites.
"""

import dataclasses
import math
from collections import deque
from collections.abc import Callable

from secateur.cluster.leases import Lease, Leases
from secateur.cluster.market import MOST_GIVEN, Market
from secateur.cluster.messages import Amendment, Order, Reply, Wishes
from secateur.cluster.post import Post
from secateur.cluster.quarantine import GUILTY, Quarantine, Suspicion
from secateur.cluster.ranking import Ranking
from secateur.cluster.snapshots import Snapshots
from secateur.cluster.subtraction import Remainder
from secateur.errors import VerificationError
from secateur.model.scale import WORST
from secateur.runtime.pool import Pool
from secateur.runtime.proof import Cut, Tally

SLICE = 0.5  # seconds between a busy site's replies, or as much more as keeps all of them within
CALLS_A_SECOND = 50
LAST_SLICE = 2.0  # seconds, for a new lease near the end, so that a freeze is noticed sooner
TRIAL_SLICE = 0.1  # seconds, for suspect work
RESPITE = 3.0  # seconds for a site that has given much, in which it may finish or give more
HEARTBEAT = 30.0  # seconds between orders to an idle site
HASTE = 0.7  # of the usual patience, which is not granted while most sites are idle
SECONDS_A_UNIT = 5e-5  # of further patience, while work is on its way


class Coordinator:
    """The driver keeps the public fields up to date."""

    def __init__(self, pool: Pool, tally: Tally, clock: Callable[[], float]) -> None:
        self.limit, self.ranked_rows, self.enough = WORST, 0, math.inf
        self.is_counting = False
        self.is_open = False
        """Whether work may be leased yet."""
        self.leases = Leases(pool, tally)
        self.posts: dict[Post, None] = {}
        """The sites that take part, in their order of joining."""
        self.lost: deque[Post] = deque()
        """Those whose leases the driver is to `restore`."""
        self._clock = clock
        self._market, self._snapshots, self._quarantine = Market(pool), Snapshots(), Quarantine()
        self._deadlines: Ranking[Post] = Ranking()
        self._heartbeats: Ranking[Post] = Ranking()
        self._holds: Ranking[Post] = Ranking()  # sites with suspect work, until they may share it
        self._changed: dict[Post, None] = {}  # sites that may be due an order or an amendment
        self._is_paused = self._is_stopping = self._keeps_work = False
        self._patience = math.inf  # the least of any site

    def join(self, name: str, patience: float) -> Post:
        """Add a site. It may compile for as long as it likes, as it holds nothing meanwhile."""
        post, self._patience = Post(name, patience), min(self._patience, patience)
        self.posts[post] = self._changed[post] = None
        return post

    def orders(self) -> list[tuple[Post, Order | Amendment]]:
        """All that is to be sent now. Ask after each event, and several times a second."""
        now = self._clock()
        while (post := self._holds.pop(now)) is not None:
            self._market.add_donor(post, now + post.suspicion.probation)
        if self.is_open and not (self._is_paused or self._is_stopping):
            self._trade(now)
        while (post := self._snapshots.next(now)) is not None:
            self.ask(post, snapshot=True)
        while (post := self._heartbeats.pop(now)) is not None:
            self._changed[post] = None
        changed = sorted(self._changed, key=lambda post: not post.wishes.give)  # others await those
        self._changed = {}
        messages = ((post, self._message(post, now)) for post in changed)
        return [(post, message) for post, message in messages if message is not None]

    def accept(self, post: Post, reply: Reply) -> None:
        """Enter the reply to a site's order. `limit` must already allow for its best solution."""
        if post.is_gone:
            return
        assert post.call is not None
        now, post.call = self._clock(), None
        self._deadlines.discard(post)
        self._market.resize(post, sum(device.explorers for device in reply.devices))
        post.devices, post.speed, post.has_replied = reply.devices, reply.speed, True
        post.wishes = Wishes(
            sample=post.wishes.sample * (reply.sample is None and post.lease is not None),
            snapshot=post.wishes.snapshot and reply.snapshot is None,
        )
        if post.lease is not None:
            self._renew(post, post.lease, reply, now)
        if reply.has_stopped:
            self._dismiss(post)
        elif post.lease is None and post.explorers and not self._is_stopping:
            post.wishes, post.speed, self._heartbeats[post] = Wishes(), 0, now + HEARTBEAT
            self._market.add_idle(post)
        else:
            self._changed[post] = None

    def overdue(self) -> Post | None:
        """A site whose reply is too late. The driver is to `lose` it.

        While most sites are idle, waiting for one costs more than doing its work again.
        """
        is_stalled = self._market.is_stalled and not (self._is_paused or self._is_stopping)
        return self._deadlines.pop(self._clock() + (HASTE * self._patience if is_stalled else 0))

    def lose(self, post: Post, has_died: bool) -> None:
        """Do without a site. Whatever else comes from it is dropped."""
        if post.is_gone:
            return
        now = self._clock()
        self._dismiss(post)
        if has_died:
            self._quarantine.last_death = now
        if post.lease is not None:
            if has_died and not self._is_stopping:
                exposure = now - post.based_at
                post.suspicion = post.suspicion.after_death(post.name, exposure, post.has_replied)
            self.lost.append(post)

    def restore(self, post: Post, rest: Remainder) -> None:
        """Take back a lost site's base less its gifts. This raises if the search cannot go on."""
        lease, suspicion = post.lease, post.suspicion
        assert lease is not None
        if self.is_counting and not rest.is_exact:
            raise VerificationError(
                f"the work of the lost worker {post.name} cannot be counted just once, because "
                "the problem branched in another way the second time; its functions must give "
                "the same results at each call and on each machine"
            )
        if suspicion.strikes >= GUILTY and len(rest.work):
            raise VerificationError(
                f"the problem seems to crash its workers: {', '.join(suspicion.victims)} died in "
                "turn on the same work; check(problem) may show where, and their logs how"
            )
        post.adjust_nodes(rest.nodes - lease.nodes)
        self.leases.close(lease, rest.work, rest.nodes)
        post.lease = None
        if suspicion.strikes and len(rest.work):
            shelved = self.leases.open(rest.work, is_shelved=True)
            self._quarantine.admit(shelved, suspicion, self._clock())
        else:
            self.leases.pool.add(rest.work)

    def ask(self, post: Post, **wishes: int) -> None:
        """Have a site meet these `Wishes` as soon as it can."""
        post.wish(**wishes)
        self._changed[post] = None

    def begin_cut(self) -> Cut:
        """It fills in as replies come."""
        for post in self.posts:
            self._snapshots.bring_forward(post)
        return self.leases.begin_cut()

    def pause(self, is_paused: bool) -> None:
        """Keep all explorers waiting, or let them go on."""
        if is_paused != self._is_paused:
            self._is_paused = is_paused
            self._changed |= {post: None for post in self.posts if post.lease}

    def stop(self, keeps_work: bool) -> None:
        """Close all sites, after a last snapshot if their work is to be kept."""
        self._is_stopping, self._keeps_work = True, keeps_work
        self._changed |= self.posts
        for post in self.posts if keeps_work else ():
            self._snapshots.bring_forward(post)

    def _trade(self, now: float) -> None:
        market, pool = self._market, self.leases.pool
        while market.has_idle:
            if trial := self._quarantine.release(now, len(self._holds), market.sites):
                self._lease(market.next_idle(), *trial, now)
            elif len(pool):
                post, work = market.serve(now)
                self._lease(post, self.leases.open(work), Suspicion(), now)
            else:
                break
        while request := market.ask(now):
            self.ask(request[0], give=request[1])

    def _lease(self, post: Post, lease: Lease, suspicion: Suspicion, now: float) -> None:
        post.lease, post.unsent, post.suspicion = lease, lease.base, suspicion
        post.leased_at = post.based_at = now
        post.has_replied = lease.is_shelved = False
        self._heartbeats.discard(post)
        self._snapshots.schedule(post, now)
        self._changed[post] = None
        if suspicion.strikes:
            self._holds[post] = now + suspicion.hold
            self._snapshots.bring_forward(post, now + suspicion.probation)
        else:
            self._market.add_donor(post, now)

    def _renew(self, post: Post, lease: Lease, reply: Reply, now: float) -> None:
        goes_on = self.leases.renew(lease, reply, self.limit)
        self._market.answered(post, reply, now)
        if not goes_on:
            post.lease = None
            self._relieve(post)
            return
        if reply.snapshot is not None:
            post.based_at = now
            self._snapshots.schedule(post, now, reply.snapshot)
            if now >= post.leased_at + post.suspicion.probation:
                post.suspicion = Suspicion()
            elif post.suspicion.strikes:
                self._snapshots.bring_forward(post, post.leased_at + post.suspicion.probation)
            lease.is_shelved = reply.has_stopped
        has_enough = reply.listed and reply.listed + len(self.leases.tally.listed) >= self.enough
        if has_enough or (self._is_stopping and self._keeps_work):
            self._snapshots.bring_forward(post)
        elif lease.given > MOST_GIVEN:
            self._snapshots.bring_forward(post, now + RESPITE)

    def _message(self, post: Post, now: float) -> Order | Amendment | None:
        if post.is_gone:
            return None
        awaits_its_turn = self._keeps_work and post.lease and not post.wishes.snapshot
        post.wish(pause=self._is_paused, stop=self._is_stopping and not awaits_its_turn)
        call, wishes = post.call, post.wishes
        copying = SECONDS_A_UNIT * post.explorers * wishes.snapshot
        if call is not None:
            if wishes == call.wishes:
                return None
            if post in self._deadlines and not call.wishes.snapshot:
                self._deadlines[post] += copying
            post.call = dataclasses.replace(call, wishes=wishes)
            return Amendment(call.serial, wishes)

        work, post.unsent = post.unsent, None
        post.serial, seconds = post.serial + 1, self._slice(post, now)
        post.call = Order(post.serial, self.limit, self.ranked_rows, seconds, wishes, work)
        if post.lease is None:
            self._market.withdraw(post)
            self._heartbeats.discard(post)
        else:
            sending = SECONDS_A_UNIT * len(work or ())
            self._deadlines[post] = now + seconds + post.patience + sending + copying
        return post.call

    def _slice(self, post: Post, now: float) -> float:
        if post.lease is None and post.explorers:
            return 0
        if post in self._holds and (len(post.suspicion.victims) > 1 or not post.has_replied):
            return TRIAL_SLICE
        near = max(LAST_SLICE, self._market.horizon(now), now - post.leased_at)
        return max(SLICE, min(near, len(self.posts) / CALLS_A_SECOND))

    def _relieve(self, post: Post) -> None:
        self._market.withdraw(post)
        self._snapshots.cancel(post)
        self._holds.discard(post)

    def _dismiss(self, post: Post) -> None:
        post.is_gone, post.speed = True, 0
        del self.posts[post]
        self._relieve(post)
        self._market.resize(post, 0)
        self._deadlines.discard(post)
        self._heartbeats.discard(post)
