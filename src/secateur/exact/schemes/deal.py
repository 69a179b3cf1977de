"""The static deal: work is shared out once, and never moves again (Helbecque and others, 2024).

One thread searches breadth first until there are so many nodes for each worker, and deals them out
in turn. From then on the workers share only the incumbent.
"""

import functools
import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from secateur.exact.kernels import layout
from secateur.exact.ledger import Contribution, LedgerFields, Tally
from secateur.exact.local_ledger import LocalWorkLedger, WorkerRecord
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.worker_group import LocalWorkerGroup, WorkerFactory, WorkerPlan
from secateur.exact.workers.node_expander import NodeExpander
from secateur.exact.workers.worker import SliceReport, Worker
from secateur.model import spaces
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor
from secateur.runtime.thread_group import ThreadGroup
from secateur.targets.device import Notify


class Hands(Pool):
    """A pool whose units are dealt into a hand for each worker, where they still count as its."""

    def __init__(self, undealt: Pool, count: int) -> None:
        super().__init__(undealt.space)
        self.hands = [Pool(self.space) for _ in range(count)]
        self.add(undealt.take(len(undealt)))

    def __len__(self) -> int:
        return super().__len__() + sum(map(len, self.hands))

    @property
    def bound(self) -> int:
        return min(super().bound, *(hand.bound for hand in self.hands))

    def contents(self) -> list[PackedWork]:
        return super().contents() + [piece for hand in self.hands for piece in hand.contents()]

    def deal(self) -> None:
        """Give unit number `l` to hand `l mod G`."""
        work = self.take(len(self))
        owners = np.repeat(np.arange(len(work)) % len(self.hands), np.diff(work.starts[1]))
        for number, hand in enumerate(self.hands[: len(work)]):
            hand.add(work.narrowed(work.masks * (owners == number)[:, None]))


class Dealer(NodeExpander):
    """A worker that takes one node from each unit in a slice, be it a leaf or not."""

    def _run(self, seconds: float) -> None:
        self._step(int(self._holds_work(self._arrays.explorers).sum()), self._limit)
        self._control[:] = self._arrays.control[: layout.CONTROL_WORDS]


@dataclass(eq=False, kw_only=True)
class DealtLedger(LocalWorkLedger):
    """Lets each worker lease only from its own hand, and asks none for a donation."""

    pool: Hands
    seats: dict[Worker, int] = field(default_factory=dict)
    """The number of each worker's hand."""
    _dealer_nodes: int = 0

    def join(self, worker: Worker) -> WorkerRecord:
        """Add a worker, so that they are listed in the order of their hands."""
        with self._changed:
            record = super().join(worker)
            self.records = sorted(self.records, key=lambda each: self.seats[each.worker])
            return record

    def lease(self, record: WorkerRecord) -> PackedWork | None:
        hand = self._pool_of(record)
        with self._changed:
            self._changed.wait_for(lambda: self.stopping or len(hand))
            return None if self.stopping else self._lend(record, hand.take(record.worker.width))

    def contributions(self) -> list[Contribution]:
        """List the workers' parts. The nodes before the deal count for the first."""
        self._inherited = {first.worker.name: self._dealer_nodes for first in self.records[:1]}
        return super().contributions()

    def deal(self, dealer: Dealer, each: int, items: int, ranked_rows: Callable[[], int]) -> None:
        """Expand the oldest nodes until there are `each` for every hand, and deal them.

        Nodes stay in the pool until their children replace them, so a snapshot never has to wait.
        Work that is in enough pieces already, such as a checkpoint's, is dealt as it is.
        """
        pool, seats = self.pool, len(self.pool.hands)
        with self._changed:
            self._changed.wait_for(lambda: self._open)
            if len(pool) < each * seats:
                pool.add(_nodes_of(pool.take(len(pool))))
        while 0 < len(pool) < each * seats and not self._is_over():
            count = min(math.ceil((each * seats - len(pool)) / items), dealer.width)
            nodes = pool.contents()[0][:count]
            dealer.tighten(self.limit)
            dealer.load(nodes.unpack())
            report = dealer.explore(0, ranked_rows())
            self._replace(len(nodes), _nodes_of(dealer.drain()), report)
        with self._changed:
            if not self.stopping:
                pool.deal()
                self._changed.notify_all()

    def _replace(self, count: int, children: PackedWork, report: SliceReport) -> None:
        """Put children in the place of the first nodes."""
        with self._changed:
            self.pool.take(count)
            self.pool.add(children)
            self.offer(report.best)
            self._reported, self._dealer_nodes = True, self._dealer_nodes + report.nodes
            self._credit(Tally(report.nodes, report.counted, report.listed))
            self._update_bound()

    def _pool_of(self, record: WorkerRecord) -> Pool:
        return self.pool.hands[self.seats[record.worker]]


def _nodes_of(work: PackedWork) -> PackedWork:
    return work.singles(work.masks)


class StaticDeal(LocalWorkerGroup):
    """The `WorkerGroup` of workers that each get about `each` nodes, and no others."""

    ledger: DealtLedger

    def __init__(
        self,
        each: int,
        task: Task,
        plan: WorkerPlan,
        fields: LedgerFields,
        ranked_rows: Callable[[], int],
        monitor: Monitor,
    ) -> None:
        hands: LedgerFields = {**fields, "pool": Hands(fields["pool"], len(plan.chosen))}
        seated: list[WorkerFactory] = [
            functools.partial(self._seat, *pair) for pair in enumerate(plan.chosen)
        ]
        ledger = DealtLedger(**hands)  # type: ignore[arg-type]
        super().__init__(task, replace(plan, chosen=seated), ledger, ranked_rows, monitor)
        self._each = each

    def start(self, threads: ThreadGroup) -> None:
        super().start(threads)
        threads.spawn(functools.partial(self._deal, threads), awaited=True)

    def _seat(self, number: int, factory: WorkerFactory, task: Task, notify: Notify) -> Worker:
        worker = factory(task, notify)
        worker.shares_device, self.ledger.seats[worker] = True, number
        return worker

    def _deal(self, threads: ThreadGroup) -> None:
        dealer = Dealer(self._task, self._monitor.notice)
        items = spaces.item_count(self._task.space)
        with threads.running(), closing(dealer):
            self.ledger.deal(dealer, self._each, items, self._ranked_rows)
