"""A cluster across the ranks of an MPI job.

MPI carries only addresses, certificates and the words to start and stop. Each rank makes its own
key, and has its worker in a child process, because a launcher ends the whole job when a rank dies.
Rank 0 goes on with the program, and the others stay in `join_job` until it ends.
"""

import atexit
import contextlib
import functools
import itertools
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from secateur.cluster.transport.allocation import HostAllocation, divide, own_share
from secateur.cluster.transport.child import Child
from secateur.cluster.transport.keys import make_keys
from secateur.cluster.transport.network import choose_addresses, interfaces
from secateur.cluster.transport.requiring import require
from secateur.common.errors import InputError
from secateur.runtime.child_processes import SIGNALS, signals_held

if TYPE_CHECKING:
    from secateur.cluster.transport.dask_workers import DaskWorkers

_NAP = 0.05  # seconds between looks for a message; MPI's own waits keep a core busy
_RANK = "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"
_SIZE = "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"


class _Start(NamedTuple):
    search: int
    share: HostAllocation
    threads: int | None


class _Join(NamedTuple):
    address: str
    host: str
    certificate: str
    """The certificate of rank 0, as workers speak to nobody else."""


_STOP, _LEAVE = "stop", "leave"


def join_job_if_asked(arguments: Sequence[str]) -> None:
    """Call `join_job` if a command line has `--cluster mpi`, before parsing it can fail."""
    pairs = itertools.pairwise(arguments)
    if "--cluster=mpi" in arguments or ("--cluster", "mpi") in pairs:
        join_job()


def join_job() -> None:
    """Return on rank 0. On any other, serve all its searches and then exit with status 0.

    Every rank must call this before it does anything that could fail or print. If MPI cannot be
    used, `connect` says so on rank 0.
    """
    job = _job()
    if isinstance(job, _Job) and job.rank > 0:
        job.serve()
    if isinstance(job, InputError) and _from_launcher(_RANK) > 0:
        sys.exit(0)


def leave() -> None:
    """Dismiss the other ranks and end MPI. Only a way out that skips `atexit` needs this."""
    if _job.cache_info().currsize and isinstance(job := _job(), _Job):
        job.finalize()


@contextlib.contextmanager
def across_ranks(threads: int | None, interrupted: Callable[[], bool]) -> Iterator["DaskWorkers"]:
    """Start a scheduler on rank 0, and a worker on every rank."""
    join_job()
    job = _job()
    if isinstance(job, InputError):
        raise job
    with job.cluster(threads, interrupted) as dask_workers:
        yield dask_workers


@functools.cache
def _job() -> "_Job | InputError":
    with signals_held():  # until it is known whether this rank must ignore them
        try:
            require("mpi", "mpi4py", "distributed", "cryptography")
            from mpi4py import MPI
        except InputError as error:
            return error
        except (ImportError, RuntimeError) as error:
            reason = str(error).partition("\n")[0]
            return InputError(f"MPI cannot start: {reason}; load your site's MPI, or install mpich")
        if MPI.Is_finalized():
            return InputError("MPI has been finalized already")
        if MPI.COMM_WORLD.size == 1 and (size := _from_launcher(_SIZE)) > 1:
            return InputError(
                f"{size} processes were launched, but MPI sees one; use the mpiexec of the MPI "
                "that mpi4py loads, or give srun the --mpi that suits it"
            )
        if MPI.COMM_WORLD.rank > 0 and threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                signal.signal(number, signal.SIG_IGN)
    return _Job(MPI)


def _from_launcher(names: Sequence[str]) -> int:
    values = (os.environ.get(name, "") for name in names)
    return next((int(value) for value in values if value.isdecimal()), 0)


class _Job:
    def __init__(self, mpi: Any) -> None:
        self._mpi, self.rank = mpi, int(mpi.COMM_WORLD.rank)
        self._comm, duplicating = mpi.COMM_WORLD.Idup()  # apart from the program's own messages
        while not duplicating.Test():
            time.sleep(_NAP / 10)
        self._ranks = self._comm.gather((socket.gethostname(), own_share(), interfaces()))
        self._keys = make_keys()
        self._certificates = self._comm.gather(self._keys.certificate)
        self._searches, self._has_left, self._in_use = 0, False, threading.Lock()
        if self.rank == 0:
            atexit.register(self._dismiss)
            # MPI deletes this attribute first of all if the program itself calls `Finalize`.
            hook = mpi.Comm.Create_keyval(delete_fn=lambda *_: self._dismiss())
            mpi.COMM_SELF.Set_attr(hook, None)

    def serve(self) -> NoReturn:
        """Follow rank 0's orders, and tell it of a worker that has ended."""
        child, search = None, 0
        while (order := self._comm.recv(source=0) if self._comm.iprobe(0) else None) != _LEAVE:
            if isinstance(order, _Start):
                child, search = Child(f"rank-{self.rank}", order.share, order.threads), order.search
            elif child is None or order is None:
                time.sleep(_NAP)
            elif isinstance(order, _Join):
                child.join(order.address, order.host, self._keys._replace(peers=order.certificate))
            reason = child.exit_reason() if child and order != _STOP else None
            if reason:
                self._comm.send((search, reason[:500]), dest=0)  # short, so it does not wait
            if child and (reason or order == _STOP):
                child.close()
                child = None
        if child:
            child.close()
        sys.exit(0)

    @contextlib.contextmanager
    def cluster(
        self, threads: int | None, interrupted: Callable[[], bool]
    ) -> Iterator["DaskWorkers"]:
        """Start the cluster of one search, on rank 0."""
        if self._has_left:
            raise InputError("MPI has been finalized already")
        addresses = choose_addresses({host: found for host, _, found in self._ranks})
        hosts = [addresses[host] for host, _, _ in self._ranks]
        first, *shares = self._shares()
        with contextlib.ExitStack() as stack:
            if not self._in_use.acquire(blocking=False):
                raise InputError("the ranks of an MPI job serve one search at a time")
            stack.callback(self._in_use.release)
            self._searches += 1
            self._order([_Start(self._searches, share, threads) for share in shares])
            stack.callback(self._order, [_STOP] * len(shares))
            child = Child("rank-0", first, threads)
            stack.callback(child.close)

            from secateur.cluster.transport import servers
            from secateur.cluster.transport.starting import started_workers

            keys = self._keys._replace(peers="".join(self._certificates[1:]))
            address = stack.enter_context(servers.scheduler(hosts[0], keys))
            stack.callback(self._order, [_STOP] * len(shares))  # before the scheduler closes
            stack.callback(child.kill)
            self._order([_Join(address, host, keys.certificate) for host in hosts[1:]])
            child.join(address, hosts[0], self._keys)

            def trouble() -> str | None:
                return child.exit_reason() or next(iter(self._exit_reasons()), None)

            yield stack.enter_context(
                started_workers(address, keys, len(hosts), trouble, interrupted)
            )

    def finalize(self) -> None:
        self._dismiss()
        if not self._mpi.Is_finalized():
            self._mpi.Finalize()

    def _shares(self) -> list[HostAllocation]:
        given: dict[str, list[HostAllocation]] = {}
        places = []
        for host, share, _ in self._ranks:
            places.append((host, len(given.setdefault(host, []))))
            given[host].append(share)
        return [divide(given[host], index) for host, index in places]

    def _order(self, orders: Sequence[object]) -> None:
        for rank, order in enumerate(orders, 1):
            self._comm.send(order, dest=rank)

    def _exit_reasons(self) -> list[str]:
        news = []
        while self._comm.iprobe():
            news.append(self._comm.recv())
        return [reason for search, reason in news if search == self._searches]

    def _dismiss(self) -> None:
        if not self._has_left:
            self._has_left = True
            self._order([_LEAVE] * (len(self._ranks) - 1))
            self._exit_reasons()
