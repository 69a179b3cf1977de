"""Working out what lost sites still owed, on a thread of its own, since it may have to compile."""

import queue
from contextlib import ExitStack, closing

from secateur.cluster.exact.ledger import ClusterWorkLedger
from secateur.cluster.exact.session_record import SessionRecord
from secateur.cluster.exact.subtraction import subtract
from secateur.exact.packed_work import PackedWork
from secateur.exact.workers.node_expander import NodeExpander
from secateur.model.task import Task
from secateur.targets.device import Notify


class WorkRecovery:
    """`run` takes the thread."""

    def __init__(self, task: Task, ledger: ClusterWorkLedger, notify: Notify) -> None:
        self._task, self._ledger, self._notify = task, ledger, notify
        self._records: queue.SimpleQueue[SessionRecord | None] = queue.SimpleQueue()
        self._expander: NodeExpander | None = None
        self._devices = ExitStack()
        self.pending: set[SessionRecord] = set()

    def submit(self, record: SessionRecord) -> None:
        """Have a lost site's lease restored."""
        self.pending.add(record)
        self._records.put(record)

    def close(self) -> None:
        """Let `run` return, leaving undone what it has not begun."""
        self.pending.clear()
        self._records.put(None)

    def run(self) -> None:
        """Until closed."""
        with self._devices:
            while (record := self._records.get()) in self.pending:
                assert record is not None
                assert record.lease is not None
                donations = PackedWork.join(self._task.space, record.lease.donations)
                rest = subtract(record.lease.base, donations, self._expand)
                with self._ledger.coordinating() as coordinator:
                    if record in self.pending:
                        coordinator.restore(record, rest)
                self.pending.discard(record)
                self._ledger.wake()

    def _expand(self, singles: PackedWork) -> tuple[PackedWork, int]:
        if self._expander is None:
            self._expander = self._devices.enter_context(
                closing(NodeExpander(self._task, self._notify))
            )
        return self._expander.expand(singles, self._ledger.limit)
