"""When large sites are asked for all their work. Small ones send it unasked."""

import math

from secateur.cluster.messages import Snapshot
from secateur.cluster.post import Post
from secateur.cluster.ranking import Ranking

EVERY = 30.0  # seconds, or as much more as keeps a site's cost within
COST = 0.01  # this share of its time
BYTES_A_SECOND = 50e6  # from all sites together
AT_ONCE, URGENT_AT_ONCE = 2, 8
SMALL = 256  # units, up to which a snapshot costs next to nothing


class Snapshots:
    """Rare and staggered: a GPU's paths come to tens of megabytes."""

    def __init__(self) -> None:
        self._due: Ranking[Post] = Ranking()
        self._under_way: set[Post] = set()
        self._free_at = -math.inf

    def schedule(self, post: Post, now: float, last: Snapshot | None = None) -> None:
        """A site has a new base."""
        self._under_way.discard(post)
        self._due[post] = now + max(EVERY, last.seconds / COST if last else 0)
        if last is not None and len(last.work) > SMALL:
            self._free_at = now + last.work.nbytes / BYTES_A_SECOND

    def bring_forward(self, post: Post, when: float = -math.inf) -> None:
        """Without a time it is urgent: someone waits for it."""
        if post in self._due and when < self._due[post]:
            self._due[post] = when

    def cancel(self, post: Post) -> None:
        """A site has no work any more."""
        self._due.discard(post)
        self._under_way.discard(post)

    def next(self, now: float) -> Post | None:
        """A site to ask now."""
        if self._due.least == -math.inf:
            has_room = len(self._under_way) < URGENT_AT_ONCE
        else:
            has_room = len(self._under_way) < AT_ONCE and now >= self._free_at
        post = self._due.pop(now) if has_room else None
        if post is not None and post.explorers > SMALL:
            self._under_way.add(post)
        return post
