"""Who gets work from the pool, and who is asked to fill it."""

import math
from weakref import WeakKeyDictionary

from secateur.cluster.appraisal import Appraisal, Stock, Wealth
from secateur.cluster.messages import NO_TRIAL, Reply
from secateur.cluster.post import Post
from secateur.cluster.ranking import Ranking
from secateur.cluster.snapshots import SMALL
from secateur.exact.parcel import Parcel
from secateur.runtime.pool import Pool

LOT = 4096  # units: what a GPU is sent or gives, as a rule
RICH = 2.0  # seconds of work left, for each lot in a gift
MOST_LOTS = 4
MOST_GIVEN = 8 * LOT  # since a base, beyond which a new one is due
PROMISE = 1.0  # seconds, after which a gift is no longer counted on
RESERVE = 1 / 64  # of a lot for each site waits in the pool, so that the idle are served at once
HOARD = 4  # lots for each site may wait there, from GPUs that would otherwise finish last
MARGIN = 4.0  # seconds, by which they would outlast the pool
PEER = 0.4  # of the work of the richest site that is giving, below which no other is asked
AMPLE = 20.0  # seconds of work, with which a site is asked all the same
DOUBT = 0.15  # of a site's own outlook, below which an appraisal is not believed
STALLED = 8  # idle sites, if they are also the most
PROBE = 1024  # units of a split that are leased at once, to learn what its donor holds

# Leases.
LEAST = 1024  # units for a GPU, if their worth is unknown: finer shares are not worth their calls
MOST_UNITS = 1 << 18
FEWEST = 32  # units for a GPU, whatever they are worth
SHORT, LONG = 0.1, 15.0  # seconds
USUAL_RATE, MOST_RATE = 200, 800  # leases a second for all sites, if each lasts as expected
ROUNDS = 3  # leases in a site's share of the pool, so that they shrink with it


class Market:
    """Each call costs the coordinator, so gifts are few, from those who expect to finish last.

    What is split off a GPU is a small share in many units, so it must come long before the end.
    """

    def __init__(self, pool: Pool) -> None:
        self.sites = 0
        self._stock = Stock(pool)
        self._explorers = self._lots = self._demand = self._promised = 0
        self._idle: Ranking[Post] = Ranking()  # the largest first
        self._donors: Ranking[Post] = Ranking()  # the last to finish first
        self._giving: Ranking[Post] = Ranking()  # likewise
        self._promises: Ranking[Post] = Ranking()  # the same sites, by the time that they lapse
        self._asked: dict[Post, int] = {}  # for so many units
        self._origins: WeakKeyDictionary[Appraisal, Post] = WeakKeyDictionary()

    @property
    def has_idle(self) -> bool:
        """Whether some site waits for work."""
        return bool(self._idle)

    @property
    def is_stalled(self) -> bool:
        """Whether there are many sites, and most of them wait."""
        return len(self._idle) >= max(STALLED, self.sites / 2)

    def resize(self, post: Post, explorers: int) -> None:
        """A site, which is not listed as idle, has come, grown or gone."""
        self.sites += bool(explorers) - bool(post.explorers)
        self._explorers += explorers - post.explorers
        self._lots += min(explorers, LOT) - _lot(post)
        post.explorers = explorers

    def add_idle(self, post: Post) -> None:
        """A site can be sent work."""
        self._idle[post] = -post.explorers
        self._demand += _lot(post)

    def add_donor(self, post: Post, finish: float) -> None:
        """A site can be asked for work, and expects to be dry at this time."""
        self._donors[post] = -finish

    def withdraw(self, post: Post) -> None:
        """A site can be neither."""
        if post in self._idle:
            self._idle.discard(post)
            self._demand -= _lot(post)
        self._release(post)
        self._donors.discard(post)
        self._asked.pop(post, None)
        post.source = post.wealth = None

    def next_idle(self) -> Post:
        """A site that is no longer idle, since the caller has work for it."""
        post = self._idle.pop()
        assert post is not None
        self._demand -= _lot(post)
        return post

    def serve(self, now: float) -> tuple[Post, Parcel]:
        """An idle site, and its work from the pool."""
        stock, demand, post = self._stock, self._demand, self.next_idle()
        batch, share = stock.first, _lot(post) / demand
        if post.explorers > SMALL and batch.appraisal is not None:
            usual = max(min(self.horizon(now) / ROUNDS, LONG), self.sites / USUAL_RATE)
            seconds = max(self._shortest, min(usual, share * stock.seconds(now)))
            units = max(FEWEST, math.ceil(seconds / batch.appraisal.worth))
            post.source, post.trial = batch.appraisal, NO_TRIAL
            return post, stock.take(batch.units if 1.5 * units > batch.units else units)
        plenty = min(MOST_UNITS, len(stock) * post.explorers // self._explorers)
        scarce = min(_lot(post), max(LEAST, math.ceil(share * len(stock))))
        return post, stock.take(max(scarce, plenty))

    def ask(self, now: float) -> tuple[Post, int] | None:
        """A donor and the units that it is to give, if any are needed."""
        while (post := self._promises.pop(now)) is not None:
            self._promised -= self._asked[post]
            self._giving.discard(post)
        left = max(0, -self._donors.least - now)
        if self._giving and left < min(PEER * (-self._giving.least - now), AMPLE):
            return None
        stock, others = len(self._stock) + self._promised, self._lots * (self.sites > 1)
        is_short = stock < self._demand + math.ceil(RESERVE * others)
        has_room = self._lots > SMALL * self.sites and stock < HOARD * others
        is_late = has_room and left > MARGIN + self.horizon(now)
        post = self._donors.pop() if is_short or is_late else None
        if post is None:
            return None
        units = min(post.explorers, LOT * min(MOST_LOTS, 1 + int(left / RICH)))
        if not is_short and post.wealth is None:
            units = min(units, PROBE)
        self._asked[post], self._promises[post] = units, now + PROMISE
        self._giving[post] = -(now + left)
        self._promised += units
        return post, units

    def answered(self, post: Post, reply: Reply, now: float) -> None:
        """A site has replied. Its gift, if any, has just been put in the pool."""
        self._release(post)
        post.outlook = now + reply.outlook
        if post.source is not None:
            post.source.revise(post.trial, reply.trial)
            post.trial, donor = reply.trial, self._origins.get(post.source)
            if donor is not None and donor in self._donors:
                self.add_donor(donor, _finish(donor, now))
        if reply.gift and (reply.worth or reply.share) and post.explorers > SMALL:
            self._appraise(post, reply, len(reply.gift), now)
        if self._asked.pop(post, None) or post in self._donors:
            self.add_donor(post, _finish(post, now))

    def horizon(self, now: float) -> float:
        """The seconds for which the pool would keep all sites busy."""
        return self._stock.seconds(now) * LOT / max(self._lots, LOT)

    @property
    def _shortest(self) -> float:
        """The seconds of work that are worth a lease."""
        return max(SHORT, self.sites / MOST_RATE)

    def _appraise(self, post: Post, reply: Reply, units: int, now: float) -> None:
        """Units that were never split may hide much work, so they go first, as does a probe."""
        if not reply.share:
            self._stock.enter(units, post.source or Appraisal(reply.worth), urgent=units)
            return
        gift = Appraisal((_finish(post, now) - now) * reply.share / units)
        post.wealth = post.wealth or Wealth()
        post.wealth.split(gift, units, reply.share, now)
        post.source, self._origins[gift] = None, post
        probe = max(PROBE, math.ceil(2 * self._shortest / gift.worth))
        self._stock.enter(units, gift, urgent=min(units, probe))

    def _release(self, post: Post) -> None:
        if post in self._promises:
            self._promises.discard(post)
            self._giving.discard(post)
            self._promised -= self._asked[post]


def _finish(post: Post, now: float) -> float:
    if post.wealth is None:
        return post.outlook
    return max(post.wealth.finish(), now + DOUBT * (post.outlook - now))


def _lot(post: Post) -> int:
    return min(post.explorers, LOT)
