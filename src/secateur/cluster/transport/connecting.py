"""Turning the argument `cluster` into a connection to its Dask workers."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from secateur.cluster.transport import privacy
from secateur.cluster.transport.allocation import divide, own_share
from secateur.cluster.transport.child import Child
from secateur.cluster.transport.dask_workers import REACH_SECONDS, DaskWorkers
from secateur.cluster.transport.keys import make_keys
from secateur.cluster.transport.network import LOOPBACK
from secateur.cluster.transport.requiring import require
from secateur.cluster.transport.starting import POLL, started_workers
from secateur.common.arguments import whole_number
from secateur.common.errors import InputError
from secateur.targets.device import Notify

_MOST_THREADS = 4096
_GREETING_SECONDS = 5.0  # a worker that takes longer joins later
_ADDRESS = re.compile(r"(?:(tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})")
_WILDCARDS = "0.0.0.0", "[::]"


@contextlib.contextmanager
def connect(
    cluster: Any,
    threads: int | None = None,
    notify: Notify = lambda notice: None,
    interrupted: Callable[[], bool] = lambda: False,
) -> Iterator[DaskWorkers]:
    """Reach or start a cluster, and on leaving end only what was started.

    Parameters
    ----------
    cluster
        A Dask client or cluster, a scheduler's address, `local:N` or `mpi`.
    threads
        The threads of each worker. By default its share of the cores, or what it told Dask.
    notify
        Is told of workers that are left out, on any thread.
    interrupted
        Ends the wait for workers. The result then has those that have joined, perhaps none.

    Raises
    ------
    InputError
        If the cluster cannot be used.
    """
    if threads is not None:
        threads = whole_number("threads", threads, 1, _MOST_THREADS)
    if isinstance(cluster, str) and cluster == "mpi":
        from secateur.cluster.transport import mpi

        opening = mpi.across_ranks(threads, interrupted)
    elif isinstance(cluster, str) and cluster.partition(":")[0] == "local":
        opening = _local(cluster.partition(":")[2], threads, interrupted)
    else:
        opening = _existing(*_locate_scheduler(cluster), threads, notify, interrupted)
    with opening as dask_workers:
        yield dask_workers


@contextlib.contextmanager
def _local(
    size: str, threads: int | None, interrupted: Callable[[], bool]
) -> Iterator[DaskWorkers]:
    whole = own_share()
    number = int(size) if re.fullmatch(r"[0-9]{1,9}", size) else size
    count = whole_number("the N of local:N", number, 1, max(16, 4 * whole.threads))
    require("cluster", "distributed", "cryptography")
    with contextlib.ExitStack() as stack:
        children = []
        for index in range(count):
            children.append(Child(f"local-{index}", divide([whole] * count, index), threads))
            stack.callback(children[-1].close)

        from secateur.cluster.transport import servers

        keys = make_keys()
        address = stack.enter_context(servers.scheduler(LOOPBACK, keys))
        for child in children:
            stack.callback(child.kill)  # before the scheduler closes, which would wait for them
            child.join(address, LOOPBACK, keys)

        def trouble() -> str | None:
            return next(filter(None, map(Child.exit_reason, children)), None)

        yield stack.enter_context(started_workers(address, keys, count, trouble, interrupted))


@contextlib.contextmanager
def _existing(
    address: str,
    credentials: Mapping[str, Any],
    threads: int | None,
    notify: Notify,
    interrupted: Callable[[], bool],
) -> Iterator[DaskWorkers]:
    if not privacy.may_call(address):
        raise InputError(
            f"{address} has no TLS, so whoever can reach the cluster could run code as you. Give "
            "the cluster TLS and use tls://, with ca-file, client.cert and client.key under "
            "distributed.comm.tls in Dask's configuration; or reach it by a tunnel to "
            f"{LOOPBACK}; or, if you trust everyone on its network, set {privacy.VARIABLE}=1"
        )
    refusals: list[str] = []
    has_begun = False

    def refuse(reason: str) -> None:
        refusals.append(reason)
        if has_begun:
            notify(f"{reason}; going on without it")

    try:
        dask_workers = DaskWorkers(address, credentials, threads, refuse, REACH_SECONDS)
    except Exception as error:
        reason = f"no answer in {REACH_SECONDS:.0f} s" if isinstance(error, TimeoutError) else error
        raise InputError(
            f"cannot reach a Dask scheduler at {address}: {reason}. Check that it runs there, and "
            "whether it wants tcp:// or tls:// with your keys"
        ) from error
    with contextlib.closing(dask_workers):
        deadline = time.monotonic() + _GREETING_SECONDS
        while dask_workers.is_greeting and time.monotonic() < deadline and not interrupted():
            time.sleep(POLL)
        has_begun = True
        if refusals:
            raise InputError(refusals[0])
        if not dask_workers.members():
            notify(f"waiting for workers to join {address}")
        yield dask_workers


def _locate_scheduler(cluster: Any) -> tuple[str, Mapping[str, Any]]:
    """Return the address of a scheduler, and what Dask needs to connect to it."""
    parts = _ADDRESS.fullmatch(cluster) if isinstance(cluster, str) else None
    is_address = parts is not None and 0 < int(parts[3]) < 1 << 16
    is_client = hasattr(cluster, "connection_args") and hasattr(cluster, "submit")
    if not (is_address or is_client or hasattr(type(cluster), "scheduler_address")):
        raise InputError(
            "cluster must be a scheduler's address like tls://host:8786, local:N, mpi or a Dask "
            f"client, not {cluster!r}"
        )
    require("cluster", "distributed")
    if is_client:
        if cluster.scheduler is None:
            raise InputError(f"the Dask client is not connected: its status is {cluster.status}")
        return cluster.scheduler.address, cluster.connection_args

    from distributed.security import Security

    try:
        security = getattr(cluster, "security", None) or Security()
        credentials = security.get_connection_args("client")
    except (OSError, ValueError) as error:
        raise InputError(f"the TLS keys in Dask's configuration cannot be used: {error}") from error
    if parts is None:
        return cluster.scheduler_address, credentials
    has_keys = credentials["ssl_context"] is not None
    wants_tls = security.require_encryption or (has_keys and not privacy.may_call(cluster))
    protocol = parts[1] or ("tls" if wants_tls else "tcp")
    if parts[2] in _WILDCARDS:
        raise InputError(f"{cluster} names no host; give the scheduler's own, or {LOOPBACK}")
    if protocol == "tls" and not has_keys:
        raise InputError(
            f"{cluster} needs keys: set ca-file, client.cert and client.key under "
            "distributed.comm.tls in Dask's configuration"
        )
    return f"{protocol}://{parts[2]}:{parts[3]}", credentials
