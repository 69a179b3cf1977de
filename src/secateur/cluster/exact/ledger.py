"""The coordinator as the rest of a search sees it: a `WorkLedger`, with one lock over both."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from secateur.cluster.exact.coordinator import Coordinator
from secateur.cluster.exact.messages import Reply
from secateur.cluster.exact.session_record import SessionRecord
from secateur.exact.ledger import Contribution, GlobalSnapshot, Sample, WorkLedger
from secateur.exact.workers.worker import Effort
from secateur.runtime.status import Progress

SAMPLED_SESSIONS = 8
SAMPLE_DELAY = 1.0  # seconds of further patience, for the round trip


@dataclass(eq=False, kw_only=True)
class ClusterWorkLedger(WorkLedger):
    """The work ledger of a cluster. The driver uses the coordinator only within `coordinating`."""

    clock: Callable[[], float]
    wake: Callable[[], None]
    """Tells the driver that there may be orders to send."""
    _coordinator: Coordinator = field(init=False)
    _records: dict[SessionRecord, None] = field(default_factory=dict)  # all that ever had devices
    _samples: dict[SessionRecord, Sample] = field(default_factory=dict)
    _has_halted: bool = False

    def __post_init__(self) -> None:
        self._coordinator = Coordinator(self.pool, self.tally, self.clock)
        self._coordinator.enough = self.enough

    @contextmanager
    def coordinating(self) -> Iterator[Coordinator]:
        """Lock and update the coordinator for a block, and then adopt its tally and bound."""
        with self._changed:
            coordinator = self._coordinator
            coordinator.limit, coordinator.is_open = self.limit, self._open
            coordinator.pause(self._paused)
            yield coordinator
            self.tally = coordinator.leases.tally
            if self._open:
                self._update_bound()
            if len(self.tally.listed) >= self.enough:
                self.stop()
            self._changed.notify_all()

    def accept(self, record: SessionRecord, reply: Reply) -> None:
        """Record a reply, and its solution first, without which its bound does not hold."""
        with self._changed:
            self.offer(reply.best)
            with self.coordinating() as coordinator:
                coordinator.accept(record, reply)
                if reply.devices:
                    self._records[record] = None
                if reply.sample is not None:
                    self._samples[record] = reply.sample

    def open(self) -> None:
        super().open()
        self.wake()

    def global_snapshot(self) -> GlobalSnapshot | None:
        with self._changed:
            snapshot = self._coordinator.begin_global_snapshot()
            self.wake()
            self._changed.wait_for(lambda: self.stopping or not snapshot.awaited)
            self._coordinator.leases.global_snapshot = None
            return None if self.failure or snapshot.awaited else snapshot

    def sample(self, units: int, patience: float) -> Sample:
        with self._changed:
            holders = [record for record in self._coordinator.records if record.lease]
            count = min(len(holders), SAMPLED_SESSIONS)
            asked = random.Random(self._progress()).sample(holders, count)
            samples = self._samples = {}
            for record in asked:
                self._coordinator.ask(record, sample=units)
            self.wake()
            self._changed.wait_for(
                lambda: self.stopping or not any(record.demands.sample for record in asked),
                patience + SAMPLE_DELAY,
            )
            drawn = [(work, n * len(holders) / len(samples)) for work, n in samples.values()]
        return self._with_pool(units, drawn)

    def speed(self, before: Progress, now: Progress) -> float:
        """Sum the speeds that the sessions measure, since their nodes arrive here in bursts."""
        with self._changed:
            return sum(record.speed for record in self._coordinator.records)

    def contributions(self) -> list[Contribution]:
        """List each device's part. A worker that was lost and came back is listed once."""
        rows: defaultdict[tuple[str, int, int], Effort] = defaultdict(Effort)
        with self._changed:
            for record in self._records:
                names = [device.name for device in record.devices]
                for index, (name, explorers, nodes, effort) in enumerate(record.devices):
                    key = f"{record.name}/{name}", explorers, names[:index].count(name)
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
