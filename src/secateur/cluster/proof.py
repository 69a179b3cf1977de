"""The coordinator as the rest of a search sees it: a `Proof`, with one lock over both."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from secateur.cluster.coordinator import Coordinator
from secateur.cluster.messages import Reply
from secateur.cluster.post import Post
from secateur.runtime.proof import Contribution, Cut, Proof, Sample
from secateur.runtime.scoreboard import Standing
from secateur.runtime.worker import Effort

SAMPLED_SITES = 8
SAMPLE_DELAY = 1.0  # seconds of further patience, for the round trip


@dataclass(eq=False, kw_only=True)
class ClusterProof(Proof):
    """The driver does all that it does to the coordinator while `coordinating`."""

    clock: Callable[[], float]
    wake: Callable[[], None]
    """Tells the driver that there may be orders to send."""
    _coordinator: Coordinator = field(init=False)
    _posts: dict[Post, None] = field(default_factory=dict)  # all that ever had devices
    _samples: dict[Post, Sample] = field(default_factory=dict)
    _has_halted: bool = False

    def __post_init__(self) -> None:
        self._coordinator = Coordinator(self.pool, self.tally, self.clock)
        self._coordinator.enough = self.enough

    @contextmanager
    def coordinating(self) -> Iterator[Coordinator]:
        """Have the coordinator, up to date, and afterwards take stock of what it has done."""
        with self._changed:
            coordinator = self._coordinator
            coordinator.limit, coordinator.is_open = self.limit, self._open
            coordinator.pause(self._paused)
            yield coordinator
            self.tally = coordinator.leases.tally
            if self._open:
                self._take_stock()
            if len(self.tally.listed) >= self.enough:
                self.stop()
            self._changed.notify_all()

    def accept(self, post: Post, reply: Reply) -> None:
        """Enter a reply: first its solution, without which its bound does not hold."""
        with self._changed:
            self.offer(reply.best)
            with self.coordinating() as coordinator:
                coordinator.accept(post, reply)
                if reply.devices:
                    self._posts[post] = None
                if reply.sample is not None:
                    self._samples[post] = reply.sample

    def open(self) -> None:
        super().open()
        self.wake()

    def cut(self) -> Cut | None:
        with self._changed:
            cut = self._coordinator.begin_cut()
            self.wake()
            self._changed.wait_for(lambda: self.stopping or not cut.awaited)
            self._coordinator.leases.cut = None
            return None if self.failure or cut.awaited else cut

    def sample(self, units: int, patience: float) -> Sample:
        with self._changed:
            holders = [post for post in self._coordinator.posts if post.lease]
            asked = random.Random(self._progress()).sample(
                holders, min(len(holders), SAMPLED_SITES)
            )
            samples = self._samples = {}
            for post in asked:
                self._coordinator.ask(post, sample=units)
            self.wake()
            self._changed.wait_for(
                lambda: self.stopping or not any(post.wishes.sample for post in asked),
                patience + SAMPLE_DELAY,
            )
            drawn = [(work, n * len(holders) / len(samples)) for work, n in samples.values()]
        return self._with_pool(units, drawn)

    def speed(self, before: Standing, now: Standing) -> float:
        """As the sites have measured it: their nodes arrive here in lumps."""
        with self._changed:
            return sum(post.speed for post in self._coordinator.posts)

    def contributions(self) -> list[Contribution]:
        """A worker that was lost and came back is listed once."""
        rows: defaultdict[tuple[str, int, int], Effort] = defaultdict(Effort)
        with self._changed:
            for post in self._posts:
                names = [device.name for device in post.devices]
                for index, (name, explorers, nodes, effort) in enumerate(post.devices):
                    key = f"{post.name}/{name}", explorers, names[:index].count(name)
                    rows[key] += replace(effort, nodes=nodes)
        return [Contribution(name, n, each.nodes, each) for (name, n, _), each in rows.items()]

    def _progress(self) -> int:
        leases = self._coordinator.leases
        return leases.tally.nodes + leases.provisional

    def _outstanding(self) -> int:
        return self._coordinator.leases.bound

    def _halt(self) -> None:
        if not self._has_halted:
            self._has_halted = True
            self.wake()
