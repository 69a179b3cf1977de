"""An exact search's part on one Dask worker. It explores on its own threads, also between calls."""

import dataclasses
import functools
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from secateur.cluster.exact.messages import Amendment, Order, Reply
from secateur.cluster.exact.remote_ledger import RemoteWorkLedger
from secateur.cluster.session import SessionMonitor
from secateur.cluster.transport import shipping
from secateur.exact.pool import Pool
from secateur.exact.schemes.choice import hardware_for, make_plan
from secateur.exact.settings import Exact
from secateur.exact.worker_group import SLICE, LocalWorkerGroup
from secateur.model.spaces import Space
from secateur.model.task import Task
from secateur.runtime.hardware import Admit, choose_hardware
from secateur.runtime.thread_group import ThreadGroup

# Seconds without an order, after which the coordinator may be dead: a session pauses, then closes.
RESTS_AFTER, CLOSES_AFTER = 10.0, 120.0


class SessionKey(NamedTuple):
    """Identifies a session. It includes the address, as several workers can share a process."""

    search: str
    address: str
    generation: int
    """It rises when the worker has been given up for lost, and starts afresh."""


@dataclass(frozen=True)
class ExactSessionConfig:
    task: bytes
    space: Space
    device: str
    threads: int | None
    exact: Exact
    cores: int
    admit: Admit


def serve(key: SessionKey, order: Order, config: ExactSessionConfig | None) -> Reply | None:
    """Carry out an order; the first comes with a config. Return None if the session has closed."""
    session = _SESSIONS.find(key) if config is None else _SESSIONS.open(key, config)
    return None if session is None else session.serve(order)


def amend(key: SessionKey, amendment: Amendment) -> None:
    if session := _SESSIONS.find(key):
        session.ledger.amend(amendment)


def abandon(key: SessionKey) -> None:
    """Close a session whose work is no longer wanted, even if its first order is still to come."""
    _SESSIONS.close(key)


class ExactSession:
    """The devices of one Dask worker, behind a `RemoteWorkLedger`."""

    def __init__(self, key: SessionKey, config: ExactSessionConfig) -> None:
        self.ledger = RemoteWorkLedger(pool=Pool(config.space))
        self._key, self._threads, self._monitor = key, ThreadGroup(self.ledger), SessionMonitor()
        self._is_serving = False
        self._speed, self._last_count = 0.0, (time.monotonic(), 0)
        self.ledger.open()
        self._threads.release()
        self._threads.spawn(functools.partial(self._start_workers, config))
        self._monitor.watch(self._stays_open, self._close)

    def serve(self, order: Order) -> Reply | None:
        ledger, meter = self.ledger, self._monitor.meter
        self._is_serving = True
        try:
            if order.work is not None:
                meter.start()
            demands = ledger.receive(order)
            if ledger.stopping and not ledger.failure:
                return None
            sample = ledger.sample(demands.sample, 2 * SLICE) if demands.sample else None
            if demands.stop:
                ledger.keeps_work = demands.snapshot
                ledger.stop()
                self._threads.join()
                meter.stop()
            return dataclasses.replace(
                ledger.reply(demands.snapshot),
                has_stopped=demands.stop,
                speed=self._measure_speed(),
                sample=sample,
                notices=self._monitor.take_notices(),
                readings=meter.readings(),
            )
        finally:
            self._monitor.heard_at, self._is_serving = time.monotonic(), False

    def _start_workers(self, config: ExactSessionConfig) -> None:
        task: Task = shipping.unpack(config.task)
        hardware = choose_hardware(config.device, config.threads, config.cores)
        config.admit(hardware.cards, self._monitor.notice)
        plan = make_plan(hardware_for(task.problem, hardware, config.exact), config.exact)
        group = LocalWorkerGroup(
            task, plan, self.ledger, lambda: self.ledger.ranked_rows, self._monitor
        )
        self.ledger.expected = len(plan.chosen)
        group.start(self._threads)
        group.add_late_workers(self._threads)

    def _stays_open(self) -> bool:
        ledger = self.ledger
        if ledger.stopping and ledger.failure:
            time.sleep(1)  # the coordinator has yet to hear of the failure
        ledger.wait(min(1, RESTS_AFTER))
        silence = 0 if self._is_serving else self._monitor.silence
        if silence > CLOSES_AFTER:
            ledger.stop()
        elif silence > RESTS_AFTER:
            ledger.rest()
        return not ledger.stopping or bool(ledger.failure and silence < RESTS_AFTER)

    def _close(self) -> None:
        _SESSIONS.close(self._key)
        self._threads.join()

    def _measure_speed(self) -> float:
        (then, before), now, nodes = self._last_count, time.monotonic(), self.ledger.tally.nodes
        if now - then > 3 * SLICE or not before:
            self._speed, self._last_count = (nodes - before) / max(now - then, SLICE), (now, nodes)
        return self._speed


class _Sessions:
    """The sessions of this process. Calls can overtake each other, above all after a freeze."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[SessionKey, ExactSession] = {}
        self._closed: deque[SessionKey] = deque(maxlen=1024)

    def open(self, key: SessionKey, config: ExactSessionConfig) -> ExactSession | None:
        with self._lock:
            if key in self._closed or key in self._open:
                return None
            session = self._open[key] = ExactSession(key, config)
            return session

    def find(self, key: SessionKey) -> ExactSession | None:
        return self._open.get(key)

    def close(self, key: SessionKey) -> None:
        with self._lock:
            self._closed.append(key)
            session = self._open.pop(key, None)
        if session is not None:
            session.ledger.stop()


_SESSIONS = _Sessions()
