"""A search's part on one Dask worker. It explores on its own threads, also between calls."""

import dataclasses
import functools
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from secateur.cluster import shipping
from secateur.cluster.messages import Amendment, Order, Reply
from secateur.cluster.outpost import Outpost
from secateur.energy.meter import Meter
from secateur.exact.settings import Exact
from secateur.exact.task import Task
from secateur.model.spaces import Space
from secateur.runtime.crew import Crew
from secateur.runtime.monitor import Monitor
from secateur.runtime.plan import choose_hardware
from secateur.runtime.pool import Pool
from secateur.runtime.team import SLICE, LocalTeam
from secateur.schemes.choice import make_plan

# Without orders the coordinator may be dead, so after so many seconds a site
RESTS_AFTER = 10.0
CLOSES_AFTER = 120.0


class Key(NamedTuple):
    """Names a site. Several workers can share a process."""

    search: str
    address: str
    generation: int
    """It rises when the worker has been given up for lost, and starts afresh."""


@dataclass(frozen=True)
class Brief:
    """What a site is built from."""

    task: bytes
    space: Space
    device: str
    threads: int | None
    exact: Exact
    cores: int


def serve(key: Key, order: Order, brief: Brief | None) -> Reply | None:
    """Carry out an order; the first comes with a brief. None means that the site is no more."""
    site = _SITES.find(key) if brief is None else _SITES.open(key, brief)
    return None if site is None else site.serve(order)


def amend(key: Key, amendment: Amendment) -> None:
    """See `Amendment`."""
    if site := _SITES.find(key):
        site.ledger.amend(amendment)


def abandon(key: Key) -> None:
    """Close a site whose work is no longer wanted, even if its first order is still to come."""
    _SITES.close(key)


class Site:
    """The devices of one worker, behind an `Outpost`."""

    def __init__(self, key: Key, brief: Brief) -> None:
        self.ledger = Outpost(pool=Pool(brief.space))
        self._key, self._crew, self._log = key, Crew(self.ledger), _Log()
        self._is_serving, self._heard_at = False, time.monotonic()
        self._speed, self._last_count = 0.0, (self._heard_at, 0)
        self.ledger.open()
        self._crew.release()
        self._crew.enlist(functools.partial(self._recruit, brief))
        threading.Thread(target=self._watch, name="secateur-site", daemon=True).start()

    def serve(self, order: Order) -> Reply | None:
        """See `serve`."""
        ledger, meter = self.ledger, self._log.meter
        self._is_serving = True
        try:
            if order.work is not None:
                meter.start()
            wishes = ledger.receive(order)
            if ledger.stopping and not ledger.failure:
                return None
            sample = ledger.sample(wishes.sample, 2 * SLICE) if wishes.sample else None
            if wishes.stop:
                ledger.keeps_work = wishes.snapshot
                ledger.stop()
                self._crew.dismiss()
                meter.stop()
            return dataclasses.replace(
                ledger.reply(wishes.snapshot),
                has_stopped=wishes.stop,
                speed=self._measure_speed(),
                sample=sample,
                notices=self._log.take_notices(),
                readings=meter.readings(),
            )
        finally:
            self._heard_at, self._is_serving = time.monotonic(), False

    def _recruit(self, brief: Brief) -> None:
        task: Task = shipping.unpack(brief.task)
        hardware = choose_hardware(brief.device, brief.threads, brief.cores)
        plan = make_plan(hardware, brief.exact)
        team = LocalTeam(task, plan, self.ledger, lambda: self.ledger.ranked_rows, self._log)
        self.ledger.expected = len(plan.workers)
        team.muster(self._crew)
        team.reinforce(self._crew)

    def _measure_speed(self) -> float:
        (then, before), now, nodes = self._last_count, time.monotonic(), self.ledger.tally.nodes
        if now - then > 3 * SLICE or not before:
            self._speed, self._last_count = (nodes - before) / max(now - then, SLICE), (now, nodes)
        return self._speed

    def _watch(self) -> None:
        """See to it that the devices are given back, whatever becomes of the coordinator."""
        ledger = self.ledger
        while not ledger.stopping or (ledger.failure and self._silence() < RESTS_AFTER):
            if ledger.stopping:
                time.sleep(1)  # the coordinator has yet to hear of the failure
            ledger.wait(min(1, RESTS_AFTER))
            if self._silence() > CLOSES_AFTER:
                ledger.stop()
            elif self._silence() > RESTS_AFTER:
                ledger.rest()
        _SITES.close(self._key)
        self._crew.dismiss()
        self._log.meter.close()

    def _silence(self) -> float:
        return 0 if self._is_serving else time.monotonic() - self._heard_at


class _Log(Monitor):
    """Keeps what the devices tell for the next reply."""

    def __init__(self) -> None:
        super().__init__()
        self.meter = Meter()
        self._notices: deque[str] = deque()

    def enlisted(self, device: str) -> None:
        self.meter.watch(device)

    def notice(self, text: str) -> None:
        self._notices.append(text)

    def take_notices(self) -> tuple[str, ...]:
        return tuple(self._notices.popleft() for _ in range(len(self._notices)))


class _Sites:
    """Those of this process. Calls can overtake each other, above all after a freeze."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[Key, Site] = {}
        self._closed: deque[Key] = deque(maxlen=1024)

    def open(self, key: Key, brief: Brief) -> Site | None:
        with self._lock:
            if key in self._closed or key in self._open:
                return None
            site = self._open[key] = Site(key, brief)
            return site

    def find(self, key: Key) -> Site | None:
        return self._open.get(key)

    def close(self, key: Key) -> None:
        with self._lock:
            self._closed.append(key)
            site = self._open.pop(key, None)
        if site is not None:
            site.ledger.stop()


_SITES = _Sites()
