"""Waiting for the workers of a cluster that we start."""

import contextlib
import time
from collections.abc import Callable, Iterator

from secateur.cluster.fleet import Fleet
from secateur.cluster.keys import Keys
from secateur.errors import InputError

POLL = 0.02  # seconds
_MUSTER_SECONDS = 300.0  # many imports at once from a shared file system are slow


@contextlib.contextmanager
def mustered(
    address: str,
    keys: Keys,
    count: int,
    trouble: Callable[[], str | None],
    interrupted: Callable[[], bool],
) -> Iterator[Fleet]:
    """Our own scheduler's fleet, once `count` workers have joined. `trouble` ends the wait."""
    _allow_open_files(16 * count + 256)
    refusals: list[str] = []
    credentials = keys.security().get_connection_args("client")
    fleet = Fleet(address, credentials, refuse=refusals.append, patience=_MUSTER_SECONDS)
    with contextlib.closing(fleet):
        deadline = time.monotonic() + _MUSTER_SECONDS
        while (joined := len(fleet.members())) < count and not interrupted():
            reason = refusals[0] if refusals else trouble() or fleet.failure
            if not reason and time.monotonic() > deadline:
                reason = f"only {joined} of {count} workers joined in {_MUSTER_SECONDS:.0f} s"
            if reason:
                raise InputError(f"the cluster cannot start: {reason}")
            time.sleep(POLL)
            fleet.refresh()
        if joined == count:
            fleet.expect_no_more()
        yield fleet


def _allow_open_files(count: int) -> None:
    """The scheduler and the fleet each keep a few connections to every worker."""
    with contextlib.suppress(ImportError, OSError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard)
            )
