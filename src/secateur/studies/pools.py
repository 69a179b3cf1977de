"""Where the runs of a study take place: on this machine, or on the workers of a Dask cluster."""

import contextlib
import platform
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any, Protocol

from secateur.cluster.transport.allocation import HostAllocation, divide
from secateur.cluster.transport.connecting import connect
from secateur.cluster.transport.dask_workers import DaskWorkers, Member
from secateur.common.errors import InputError
from secateur.studies.places import Demand, Place, deal, left_of, local_places, own_hardware
from secateur.studies.process import RunProcess
from secateur.studies.timing import Order, Outcome
from secateur.targets.device import Notify

_REPLY_SECONDS = 10.0
_under_way: dict[str, set[RunProcess]] = {}  # on a worker: the processes of each study


@dataclass(frozen=True, eq=False)
class Slot:
    """Room for one run at a time."""

    host: str
    start: Callable[[Order], Future[Outcome]]


class Pool(Protocol):
    def slots(self) -> list[Slot]:
        """List the slots that there are now. One that stays is the same object each time."""

    def close(self) -> None:
        """End the runs that are under way."""


class LocalPool:
    """A process for each place on this machine."""

    def __init__(self, places: list[Place], code: str) -> None:
        self._threads = ThreadPoolExecutor(len(places), "secateur-study")
        self._processes = [RunProcess(place, code) for place in places]
        self._slots = list(map(self._slot, self._processes))

    def slots(self) -> list[Slot]:
        return self._slots

    def close(self) -> None:
        for process in self._processes:
            process.close()
        self._threads.shutdown()

    def _slot(self, process: RunProcess) -> Slot:
        return Slot("", lambda order: self._threads.submit(process.perform, order))


class ClusterPool:
    """Places on the workers of a cluster, which may come and go.

    Each run has a process of its own, so a worker is left as it was even if the study is killed.
    """

    def __init__(self, workers: DaskWorkers, demand: Demand, code: str) -> None:
        self._workers, self._demand, self._code = workers, demand, code
        self._study = secrets.token_hex(8)
        self._asked: dict[Member, Future[tuple[str, HostAllocation]]] = {}
        self._dealt: dict[Member, list[tuple[Slot, HostAllocation, Place]]] = {}

    def slots(self) -> list[Slot]:
        if self._workers.failure:
            raise self._workers.failure
        members = self._workers.members()
        self._dealt = {each: self._dealt[each] for each in members if each in self._dealt}
        self._admit([each for each in members if each not in self._dealt])
        slots = [slot for dealt in self._dealt.values() for slot, _, _ in dealt]
        if members and len(self._dealt) == len(members) and not slots:
            raise InputError(f"each run needs {self._demand}, which no worker of the cluster has")
        return slots[: self._demand.jobs]

    def close(self) -> None:
        calls = [self._workers.call(each, _dismiss, self._study) for each in self._dealt]
        wait(calls, _REPLY_SECONDS)

    def _admit(self, members: list[Member]) -> None:
        """Divide each host among its new workers, without what earlier ones were dealt."""
        fresh = {m: self._workers.call(m, _describe) for m in members if m not in self._asked}
        self._asked |= fresh
        wait(fresh.values(), _REPLY_SECONDS)
        hosts: dict[str, dict[Member, HostAllocation]] = {}
        for member in members:
            if (reply := self._asked[member]).done() and not reply.exception():
                host, share = reply.result()
                hosts.setdefault(host, {})[member] = share
        for host, shares in hosts.items():
            for index, (member, whole) in enumerate(shares.items()):
                dealt = (each for of_member in self._dealt.values() for each in of_member)
                taken = [(share, place) for slot, share, place in dealt if slot.host == host]
                part = divide(list(shares.values()), index)
                part = replace(part, threads=member.threads, device_files=whole.device_files)
                if self._demand.cards:  # their numbers are those of the worker, not of its part
                    named = [c for at, c in enumerate(whole.gpus) if at in self._demand.cards]
                    part = replace(part, gpus=tuple(c for c in part.gpus if c in named))
                places = deal(left_of(part, taken), replace(self._demand, cards=()))
                self._dealt[member] = [(self._slot(member, host, p), part, p) for p in places]

    def _slot(self, member: Member, host: str, place: Place) -> Slot:
        where = self._study, place, self._code
        return Slot(host, lambda order: self._workers.call(member, _perform, *where, order))


@contextlib.contextmanager
def pool_for(cluster: Any, demand: Demand, code: str, runs: int, notify: Notify) -> Iterator[Pool]:
    """Open a pool for so many runs. Whatever is started for it ends with the block."""
    if cluster is None:
        places = local_places(own_hardware(), demand)[:runs]
        with contextlib.closing(LocalPool(places, code)) as local:
            yield local
        return
    with (
        connect(cluster, None, notify) as workers,
        contextlib.closing(ClusterPool(workers, demand, code)) as remote,
    ):
        yield remote


def _describe() -> tuple[str, HostAllocation]:
    return platform.node(), own_hardware()


def _perform(study: str, place: Place, code: str, order: Order) -> Outcome:
    processes = _under_way.setdefault(study, set())
    with contextlib.closing(RunProcess(place, code)) as process:
        processes.add(process)
        try:
            outcome: Outcome = process.perform(order)
        finally:
            processes.discard(process)
    return outcome


def _dismiss(study: str) -> None:
    for process in list(_under_way.pop(study, ())):
        process.close()
