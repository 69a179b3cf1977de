"""What the drivers of all vendors have in common: a queue's interface, and no use after a fork."""

import os
from collections.abc import Callable
from typing import Protocol

from secateur.common.errors import GpuError
from secateur.targets.device import Room

FORKED = (
    "this process was forked from one that had started a GPU's driver, and so cannot use it; "
    'start processes with multiprocessing.get_context("spawn") or "forkserver"'
)

_started_by: int | None = None  # the process that started a driver


class Queue(Protocol):
    """A stream of one card, in which copies and kernels run in order. What fails raises `GpuError`.

    Handles and addresses are integers.
    """

    def load(self, code: bytes, name: str) -> tuple[int, int]:
        """Load code, from any thread, and return the handles of its module and of its kernel."""

    def address_in(self, module: int, symbol: str) -> int:
        """Return the address of a module's variable."""

    def unload(self, module: int) -> None: ...

    def resident_blocks(self, kernel: int, threads: int) -> int:
        """Return how many blocks of a kernel one multiprocessor runs at once."""

    def launcher(self, kernel: int, needs: Room, table: int, together: bool) -> Callable[[], None]:
        """Return a call that launches a kernel. Blocks started `together` all run at once.

        `table` is the address of an array that has the address of each argument.
        """

    def allocate(self, size: int) -> int: ...

    def free(self, address: int) -> None: ...

    def free_memory(self) -> int: ...

    def lock(self, host: int, size: int) -> int:
        """Page-lock memory of the host, and return its address on the card."""

    def unlock(self, host: int) -> None: ...

    def upload(self, address: int, host: int, size: int) -> None:
        """Queue a copy to the card. Pages that are not locked are read before this returns."""

    def download(self, host: int, address: int, size: int) -> None:
        """Queue a copy from the card."""

    def wait(self) -> None: ...

    def close(self) -> None: ...


def note_start(has_started: bool = True) -> None:
    """Note that this process starts a driver. Call it first, as a thread may fork meanwhile."""
    global _started_by
    _started_by = os.getpid() if has_started else None


def is_forked() -> bool:
    """Return whether this process was forked from one that had started a driver."""
    return _started_by not in (None, os.getpid())


def refuse_if_forked() -> None:
    """Raise `GpuError` in such a forked process, where a driver's behaviour is undefined."""
    if is_forked():
        raise GpuError(FORKED)
