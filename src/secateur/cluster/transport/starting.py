"""Waiting for the workers of a cluster that we start."""

import contextlib
import time
from collections.abc import Callable, Iterator

from secateur.cluster.transport.dask_workers import DaskWorkers
from secateur.cluster.transport.keys import Keys
from secateur.common.errors import InputError

POLL = 0.02  # seconds
_START_SECONDS = 300.0  # many imports at once from a shared file system are slow


@contextlib.contextmanager
def started_workers(
    address: str,
    keys: Keys,
    count: int,
    trouble: Callable[[], str | None],
    interrupted: Callable[[], bool],
) -> Iterator[DaskWorkers]:
    """Connect to our own scheduler and wait for `count` workers. `trouble` may end the wait."""
    _allow_open_files(16 * count + 256)
    refusals: list[str] = []
    credentials = keys.security().get_connection_args("client")
    workers = DaskWorkers(address, credentials, refuse=refusals.append, patience=_START_SECONDS)
    with contextlib.closing(workers):
        deadline = time.monotonic() + _START_SECONDS
        while (joined := len(workers.members())) < count and not interrupted():
            reason = refusals[0] if refusals else trouble() or workers.failure
            if not reason and time.monotonic() > deadline:
                reason = f"only {joined} of {count} workers joined in {_START_SECONDS:.0f} s"
            if reason:
                raise InputError(f"the cluster cannot start: {reason}")
            time.sleep(POLL)
            workers.refresh()
        if joined == count:
            workers.expect_no_more()
        yield workers


def _allow_open_files(count: int) -> None:
    """Raise the limit on files: we and the scheduler each keep a few connections to a worker."""
    with contextlib.suppress(ImportError, OSError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            wanted = count if hard < 0 else min(count, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
