"""Exact searches on Dask workers: the thread that sends orders and receives their replies."""

import dataclasses
import functools
import math
import queue
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from secateur.cluster.exact import session
from secateur.cluster.exact.event_relay import EventRelay
from secateur.cluster.exact.ledger import ClusterWorkLedger
from secateur.cluster.exact.messages import Amendment, Order, Reply
from secateur.cluster.exact.session_record import SessionRecord
from secateur.cluster.exact.subtraction import subtract
from secateur.cluster.transport import shipping
from secateur.cluster.transport.dask_workers import DaskWorkers, Lost, Member
from secateur.common.errors import GpuError, InputError, VerificationError
from secateur.exact.ledger import LedgerFields
from secateur.exact.packed_work import PackedWork
from secateur.exact.settings import Exact
from secateur.exact.worker_group import WorkerPlan
from secateur.exact.workers.node_expander import NodeExpander
from secateur.model.task import Task
from secateur.runtime.hardware import Admit
from secateur.runtime.monitor import Monitor
from secateur.runtime.thread_group import ThreadGroup
from secateur.targets.device import Notify

# All in seconds.
PATIENCE = 10.0  # with a late reply; it doubles for a worker each time that it was not enough
GRACE = 2.0  # for other workers to get ready, once one is
LAST_REPLIES = 2.0  # for last replies, unless they bring work that is to be kept
POLL = 0.25  # between looks at the list of Dask workers
_TICK = 0.05
_STALL = 1.0  # a longer gap in this process's own time is not held against any session

FALSE_STARTS = 3  # deaths of one worker while no worker has got ready


def cluster_plan(
    dask_workers: DaskWorkers, device: str, threads: int | None, exact: Exact, admit: Admit
) -> WorkerPlan:
    """Plan exact searches that use every Dask worker. The options apply on each."""
    relay = EventRelay()

    def group(
        task: Task,
        _: WorkerPlan,
        fields: LedgerFields,
        ranked_rows: Callable[[], int],
        monitor: Monitor,
    ) -> ClusterWorkerGroup:
        config = session.ExactSessionConfig(
            _packed(task), task.space, device, threads, exact, 1, admit
        )
        relay.begin(monitor)
        return ClusterWorkerGroup(task, fields, ranked_rows, dask_workers, config, relay)

    return WorkerPlan([], group=group)


def _packed(task: Task) -> bytes:
    return shipping.pack(dataclasses.replace(task))  # without what it has prepared


@dataclass(eq=False)
class _Slot:
    """What is kept about one Dask worker's address, over all its sessions."""

    member: Member
    key: session.SessionKey
    patience: float
    record: SessionRecord | None = None
    returns_at: float = -math.inf


class ClusterWorkerGroup:
    """The `WorkerGroup` of a cluster. It drives the coordinator."""

    def __init__(
        self,
        task: Task,
        fields: LedgerFields,
        ranked_rows: Callable[[], int],
        dask_workers: DaskWorkers,
        config: session.ExactSessionConfig,
        relay: EventRelay,
    ) -> None:
        self._dask_workers, self._config, self._relay = dask_workers, config, relay
        self._ranked_rows, self._search = ranked_rows, uuid.uuid4().hex
        self._events: queue.SimpleQueue[tuple[SessionRecord, Future[Reply | None]] | None]
        self._events = queue.SimpleQueue()
        wake = functools.partial(self._events.put, None)
        self.ledger = ClusterWorkLedger(**fields, clock=lambda: self._now, wake=wake)
        with self.ledger.coordinating() as coordinator:
            coordinator.is_counting = task.counting
        self._recovery = WorkRecovery(task, self.ledger, relay.notice)
        self._slots: dict[str, _Slot] = {}  # by address
        self._sessions: dict[SessionRecord, _Slot] = {}
        self._false_starts: Counter[str] = Counter()
        self._now = self._heard_at = 0.0
        self._poll_at, self._ready_at, self._stopped_at = -math.inf, math.inf, math.inf
        self._may_start, self._has_ended = threading.Event(), threading.Event()

    def turn(self, dial: int) -> None:
        """Lost work is recovered by expanding nodes again, which must branch as they did before."""
        task = self._recovery.task = self._recovery.task.turned(dial)
        self._config = dataclasses.replace(self._config, task=_packed(task))

    def start(self, threads: ThreadGroup) -> None:
        """Start the driver at once: sessions must hear from it even before the search starts."""

        def await_end() -> None:
            self._may_start.wait()
            with threads.running():
                self._has_ended.wait()

        threads.spawn(self._run)
        threads.spawn(self._recovery.run)
        threads.spawn(await_end, awaited=True)

    def add_late_workers(self, threads: ThreadGroup) -> None:
        """Do nothing: Dask workers join by themselves, at any time."""

    def _run(self) -> None:
        try:
            last = time.monotonic()
            while self._step():
                events = []
                with suppress(queue.Empty):
                    events.append(self._events.get(timeout=_TICK))
                events += [self._events.get() for _ in range(self._events.qsize())]
                last, before = time.monotonic(), last
                self._now += min(last - before, _STALL)
                for event in filter(None, events):
                    self._receive(*event)
        except BaseException as error:
            self.ledger.stop(error)
        finally:
            with self.ledger.coordinating():
                self._recovery.close()
            self._may_start.set()
            self._has_ended.set()
            for slot in self._sessions.values():
                self._tell(slot, session.abandon)

    def _step(self) -> bool:
        """Send all that is due, and say whether to go on."""
        ledger = self.ledger
        if self._dask_workers.failure and not ledger.stopping:
            ledger.stop(self._dask_workers.failure)
        if self._now >= self._poll_at and not ledger.stopping:
            self._poll_members()
        with ledger.coordinating() as coordinator:
            keeps_work = ledger.keeps_work and not ledger.failure
            if ledger.stopping and self._stopped_at == math.inf:
                self._stopped_at = self._now
                coordinator.stop(keeps_work)
            overdue = list(iter(coordinator.overdue, None))
            if self._now > max(self._stopped_at, self._heard_at) + 2 * PATIENCE:
                overdue = list(self._sessions)  # a batch scheduler's grace must not run out
        for record in overdue:
            self._sessions[record].patience *= 2
            self._lose(record, "does not answer", has_died=False)
        with ledger.coordinating() as coordinator:
            coordinator.ranked_rows = self._ranked_rows()
            messages = coordinator.orders()
            while coordinator.lost and (keeps_work or not ledger.stopping):
                self._recovery.submit(coordinator.lost.popleft())
        for record, message in messages:
            self._send(record, message)
        if not self._may_start.is_set() and self._is_time_to_start():
            self._may_start.set()
        if self._stopped_at == math.inf:
            return True
        if keeps_work and (self._recovery.pending or any(each.lease for each in self._sessions)):
            return True
        is_awaited = any(record.devices for record in self._sessions) and not ledger.failure
        return is_awaited and self._now < self._stopped_at + LAST_REPLIES

    def _is_time_to_start(self) -> bool:
        """Whether to start the clock. It runs even if nobody answers, so the time limit holds."""
        is_silent = self._now > self._heard_at + 3 * PATIENCE
        has_waited = self._now > self._ready_at + GRACE
        return is_silent or has_waited or all(record.devices for record in self._sessions)

    def _poll_members(self) -> None:
        self._poll_at = self._now + POLL
        members = {member.address: member for member in self._dask_workers.members()}
        for address in self._slots.keys() - members.keys():
            if record := self._slots[address].record:
                self._lose(record, "has left", has_died=True)
        for address, member in members.items():
            if address not in self._slots:
                key = session.SessionKey(self._search, address, 0)
                self._slots[address] = _Slot(member, key, PATIENCE)
            slot = self._slots[address]
            if slot.record is None and self._now >= slot.returns_at:
                slot.member, slot.key = member, slot.key._replace(generation=slot.key[-1] + 1)
                with self.ledger.coordinating() as coordinator:
                    slot.record = coordinator.join(member.name, slot.patience)
                self._sessions[slot.record] = slot
        self._relay.note_workers(len(self._sessions))

    def _send(self, record: SessionRecord, message: Order | Amendment) -> None:
        slot = self._sessions[record]
        if isinstance(message, Amendment):
            self._tell(slot, functools.partial(session.amend, amendment=message))
            return
        is_first = message.serial == 1
        config = dataclasses.replace(self._config, cores=slot.member.threads) if is_first else None
        future = self._dask_workers.call(slot.member, session.serve, slot.key, message, config)
        future.add_done_callback(lambda done: self._events.put((record, done)))

    def _tell(self, slot: _Slot, function: Callable[[session.SessionKey], None]) -> None:
        self._dask_workers.call(slot.member, function, slot.key)

    def _receive(self, record: SessionRecord, future: Future[Reply | None]) -> None:
        if record.is_gone:
            return
        self._heard_at = self._now
        try:
            reply = future.result()
        except Lost:
            self._lose(record, "was lost", has_died=True)
        except Exception as error:
            self._handle_error(record, error)
        else:
            if reply is None:
                self._lose(record, "had given up on this search", has_died=False)
            else:
                self._accept(record, reply)

    def _accept(self, record: SessionRecord, reply: Reply) -> None:
        self._relay.relay(record, reply)
        self.ledger.accept(record, reply)
        if reply.devices:
            self._ready_at = min(self._ready_at, self._now)
        if record.is_gone:
            del self._sessions[record]

    def _handle_error(self, record: SessionRecord, error: Exception) -> None:
        """Raise a worker's error as the search's, unless it is plainly that worker's own."""
        has_come_late = not record.devices and self._may_start.is_set()
        is_own = has_come_late or isinstance(error, GpuError | MemoryError)
        if is_own and any(other.devices and other is not record for other in self._sessions):
            slot = self._sessions[record]
            self._lose(record, f"has failed ({error})", has_died=True)
            slot.returns_at = math.inf
        elif type(error) is InputError:
            raise InputError(f"on the worker {record.name}: {error}") from error
        else:
            error.add_note(f"This happened on the worker {record.name}.")
            raise error

    def _lose(self, record: SessionRecord, why: str, has_died: bool) -> None:
        slot = self._sessions.pop(record)
        slot.record, slot.returns_at = None, self._now + has_died
        self._relay.loss(record, why)
        with self.ledger.coordinating() as coordinator:
            coordinator.lose(record, has_died)
        self._tell(slot, session.abandon)
        if has_died and self._ready_at == math.inf:
            name = record.name.partition("#")[0]  # over all its lives
            self._false_starts[name] += 1
            if self._false_starts[name] >= FALSE_STARTS:
                raise VerificationError(
                    f"the worker {name} died {FALSE_STARTS} times while loading or compiling "
                    "the problem; its log may show why"
                )


class WorkRecovery:
    """Recovers the unfinished work of lost sessions, on its own thread since it may compile."""

    def __init__(self, task: Task, ledger: ClusterWorkLedger, notify: Notify) -> None:
        self.task, self._ledger, self._notify = task, ledger, notify
        self._records: queue.SimpleQueue[SessionRecord | None] = queue.SimpleQueue()
        self._expander: NodeExpander | None = None
        self._devices = ExitStack()
        self.pending: set[SessionRecord] = set()

    def submit(self, record: SessionRecord) -> None:
        self.pending.add(record)
        self._records.put(record)

    def close(self) -> None:
        """Let `run` return, leaving undone what it has not begun."""
        self.pending.clear()
        self._records.put(None)

    def run(self) -> None:
        """Restore the submitted leases, blocking until `close` is called."""
        with self._devices:
            while (record := self._records.get()) in self.pending:
                assert record is not None
                assert record.lease is not None
                donations = PackedWork.join(self.task.space, record.lease.donations)
                rest = subtract(record.lease.base, donations, self._expand)
                with self._ledger.coordinating() as coordinator:
                    if record in self.pending:
                        coordinator.restore(record, rest)
                self.pending.discard(record)
                self._ledger.wake()

    def _expand(self, singles: PackedWork) -> tuple[PackedWork, int]:
        if self._expander is None:
            self._expander = NodeExpander(self.task, self._notify)
            self._devices.callback(self._expander.close)
        return self._expander.expand(singles, self._ledger.limit)
