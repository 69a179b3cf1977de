"""What the rest of secateur sees of a piece of hardware."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

Notify = Callable[[str], None]


@dataclass(frozen=True)
class Source:
    """Kernels to compile together.

    Attributes
    ----------
    kernels
        Each kernel with the types of its parameters: `int`, a dtype for a one-dimensional array
        of it, or a named tuple of dtypes for a named tuple of such arrays.
    model
        What the name `model` (see `capture.model`) stands for in these kernels.
    """

    kernels: Mapping[Callable[..., None], tuple[Any, ...]]
    model: Mapping[str, Any]


class Kernel(Protocol):
    """A compiled function on its device."""

    @property
    def resident_threads(self) -> int:
        """How many threads of this kernel the device runs at once."""

    def bind(self, threads: int, *arguments: Any) -> Callable[[], None]:
        """Fix the arguments, and return a call that starts the kernel on that many threads."""


class Device(Protocol):
    """Memory and a queue of kernels. Use one from a single host thread at a time."""

    @property
    def name(self) -> str:
        """As users write it: `cpu`, `gpu:0`."""

    @property
    def lockstep(self) -> int:
        """Threads run in lockstep only within aligned groups of so many."""

    def compile(self, source: Source, notify: Notify) -> Mapping[Callable[..., None], Kernel]:
        """Load the kernels, and call `notify` first if they have to be compiled."""

    def allocate(self, count: int, dtype: np.dtype[Any]) -> Any:
        """An array on the device, with unspecified content."""

    def release(self, array: Any) -> None:
        """Give back an array's memory."""

    def upload(self, array: Any, values: np.ndarray, start: int = 0) -> None:
        """Copy `values` to a stretch of `array`, after all that is queued."""

    def download(self, array: Any, start: int = 0, count: int | None = None) -> np.ndarray:
        """Wait for all that is queued, then copy a stretch of `array` to the host."""

    def staging(self, count: int, dtype: np.dtype[Any]) -> np.ndarray:
        """A host array for frequent transfers. Once uploaded, leave it alone until a download."""

    def download_to(self, values: np.ndarray, array: Any, start: int = 0) -> None:
        """Like `download`, into a contiguous array that the host has already."""

    def free_memory(self) -> int:
        """Bytes that can still be allocated."""

    def close(self) -> None:
        """Give back everything."""


class Room(NamedTuple):
    """What a device can keep running at once, whatever the kernel."""

    blocks: int
    threads: int
    """Of a block: whole groups, and no more groups than one has threads."""
    memory: int
    """The bytes that a block may have for `blocks.block_memory`."""


@runtime_checkable
class Cooperative(Protocol):
    """A device that can start blocks together, so that they may wait for each other."""

    def room(self) -> Room:
        """The most that `bind_blocks` takes."""

    def bind_blocks(self, kernel: Any, needs: Room, *arguments: Any) -> Callable[[], None]:
        """Like `Kernel.bind`, for one of its kernels that uses `blocks.block_memory`."""
