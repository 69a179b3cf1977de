"""The interface through which the rest of secateur uses a CPU or a GPU."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

Notify = Callable[[str], None]

BLOCK = 128  # threads
LARGE_BLOCK = 512  # threads that have a multiprocessor to themselves, with 128 registers each
SHARED_BYTES = 24 * 1024  # of data a block; more would cost resident blocks or most of the L1 cache


@dataclass(frozen=True)
class Source:
    """Kernels to compile together.

    Attributes
    ----------
    kernels
        Each kernel with the types of its parameters: `int`, `float`, a dtype for a one-dimensional
        array of it, or a named tuple of dtypes for a named tuple of such arrays.
    hooks
        What the name `hooks` (see `capture.hooks`) stands for in these kernels.
    proves
        Whether a proof will rest on them. A device refuses them if it could come to other
        decisions than the host.
    is_checked
        Whether users' functions raise at an index out of range or a signed overflow. CPU only.
    largest_state
        The bytes of the largest state or set that they may pass to `zeros_like`.
    """

    kernels: Mapping[Callable[..., None], tuple[Any, ...]]
    hooks: Mapping[str, Any]
    proves: bool = False
    is_checked: bool = False
    largest_state: int = 0


class Program(NamedTuple):
    """The kernels of one `Source`, as code for a GPU."""

    kernels: dict[str, bytes]
    """The PTX or the code object of each, by its name."""
    inexact_decision: str | None
    """A place where the last bit of a function from the maths library decides something."""


class Kernel(Protocol):
    """A compiled function on its device."""

    @property
    def resident_threads(self) -> int:
        """The number of threads of this kernel that the device runs at once."""

    @property
    def agrees_with_host(self) -> bool:
        """False if the last bit of a logarithm or the like may lead it to other costs."""

    def bind(self, threads: int, *arguments: Any) -> Callable[[], None]:
        """Fix the arguments, and return a call that starts the kernel on that many threads."""


class Device(Protocol):
    """A processor with memory and a queue of kernels. Use it from one CPU thread at a time."""

    @property
    def name(self) -> str:
        """The device's name as users write it: `cpu`, `gpu:0`."""

    @property
    def lockstep(self) -> int:
        """The size of the aligned groups of threads that run in lockstep: a GPU's warp."""

    @property
    def usual_threads(self) -> int:
        """The threads that it runs at once of most kernels. No code changes this number."""

    def compile(self, source: Source, notify: Notify) -> Mapping[Callable[..., None], Kernel]:
        """Load the kernels, and call `notify` first if they have to be compiled."""

    def allocate(self, count: int, dtype: np.dtype[Any]) -> Any:
        """Return an array on the device, with unspecified content."""

    def release(self, array: Any) -> None:
        """Free an array's memory."""

    def upload(self, array: Any, values: np.ndarray, start: int = 0) -> None:
        """Copy `values` to a slice of `array`, after all that is queued."""

    def download(self, array: Any, start: int = 0, count: int | None = None) -> np.ndarray:
        """Wait for all that is queued, then copy a slice of `array` to the host."""

    def staging(self, count: int, dtype: np.dtype[Any]) -> np.ndarray:
        """Return a host array for frequent transfers. Once uploaded, leave it until a download."""

    def download_to(self, values: np.ndarray, array: Any, start: int = 0) -> None:
        """Download into a contiguous array that the host has already."""

    def free_memory(self) -> int:
        """Return the bytes that can still be allocated."""

    def close(self) -> None:
        """Free everything that the device holds."""


def run_on_copies(
    device: Device, kernel: Callable[..., None], arrays: Sequence[np.ndarray], threads: int
) -> list[np.ndarray]:
    """Compile and run a kernel that takes these arrays, and return them as it left them."""
    source = Source({kernel: tuple(array.dtype for array in arrays)}, {})
    compiled = device.compile(source, lambda notice: None)[kernel]
    copies = [device.allocate(len(array), array.dtype) for array in arrays]
    for copy, array in zip(copies, arrays, strict=True):
        device.upload(copy, array)
    compiled.bind(threads, *copies)()
    results = [device.download(copy) for copy in copies]
    for copy in copies:
        device.release(copy)
    return results


@dataclass(frozen=True, kw_only=True)
class Card:
    """A GPU as its driver describes it."""

    index: int
    vendor: str
    model: str
    architecture: str
    """Its name as `secateur compile --for` takes it, such as `sm_90` or `gfx942`."""
    lockstep: int
    """The threads of its warp or wavefront."""
    multiprocessors: int
    memory: int
    block_memory: int
    """The most shared memory of a block, or 0 if blocks cannot be started together."""
    bus: str
    """Its address on the PCI bus."""
    uuid: str
    driver: str
    obstacle: str | None = None
    """Why it can run none of our code, if there is a reason."""
    is_untried: bool = False
    """Whether it is of a kind on which secateur's tests have never run."""


class Room(NamedTuple):
    """The blocks that a launch needs, or that a device can run at once whatever the kernel."""

    blocks: int
    threads: int
    """The threads of a block: whole groups, and no more groups than one group has threads."""
    memory: int
    """The bytes that a block may have for `blocks.block_memory`."""


@runtime_checkable
class Cooperative(Protocol):
    """A device that can start blocks together, so that they may wait for each other."""

    def room(self) -> Room:
        """Return the largest launch that `bind_blocks` takes."""

    def bind_blocks(self, kernel: Any, needs: Room, *arguments: Any) -> Callable[[], None]:
        """Bind a kernel that uses `blocks.block_memory`, as `Kernel.bind` does others."""
