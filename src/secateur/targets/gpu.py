"""A GPU as a device.

Going to the driver directly keeps a launch at a few microseconds, and lets cached code run without
importing a compiler.
"""

import contextlib
import functools
import mmap
import platform
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from secateur.common.errors import RAISED, GpuError, VerificationError
from secateur.common.files import write_whole
from secateur.targets import cache, cuda, driver, records, self_test, vendors
from secateur.targets.device import BLOCK, LARGE_BLOCK, SHARED_BYTES, Card, Notify, Room, Source
from secateur.targets.gpu_program import GpuProgram

Owner = TypeVar("Owner")

_cards = functools.cache(vendors.cards)
_tested: set[int] = set()
_testing = threading.Lock()


def may_have_cards() -> bool:
    """Return whether `usable_cards` is worth a call. This takes no time."""
    return cuda.may_have_cards() or vendors.has_untried_cards()


def likely_cards() -> int:
    """Guess the number of usable GPUs at once, corrected by what `usable_cards` last found."""
    if likely := cuda.likely_cards():
        with contextlib.suppress(OSError, ValueError):
            return min(likely, int(_shortfall().read_bytes()))
    return likely


def cards() -> list[Card]:
    """List every GPU that this process can see. Raise `GpuError`, with the remedy, if none."""
    driver.refuse_if_forked()
    return _cards()


def usable_cards() -> list[Card]:
    """List those of `cards` that may be used unasked, and remember their number."""
    if vendors.has_untried_cards():
        raise GpuError(f"{vendors.UNTRIED}, so they are used only if asked for, by --device gpu")
    usable: list[Card] = []
    try:
        usable = [card for card in cards() if not (card.is_untried or obstacle(card))]
    finally:
        with contextlib.suppress(OSError):
            if len(usable) < (likely := cuda.likely_cards()):
                cache.directory().mkdir(mode=0o700, parents=True, exist_ok=True)
                write_whole(_shortfall(), [b"%d" % len(usable)], new_mode=0o644)
            elif likely:
                _shortfall().unlink(missing_ok=True)
    return usable


def _shortfall() -> Path:
    """Return the file with the number of usable cards here, if that was last below the guess."""
    place = platform.node(), cuda.device_files(), cuda.named_cards()
    return cache.directory() / f"{cache.name_for(repr(place))}.cards"


def obstacle(card: Card) -> str | None:
    """Return the reason why a card must not be used, if there is one."""
    return card.obstacle or self_test.past_failure(card)


def hand_over(card: Card, make_owner: Callable[["Gpu"], Owner]) -> Owner:
    """Open a card and return `make_owner(gpu)`, which must close it. On failure, close it here.

    A card has to pass the quick self-test first, once in each process.
    """
    gpu = Gpu(card)
    try:
        with _testing:
            if card.index not in _tested:
                self_test.require_agreement(gpu, card)
                _tested.add(card.index)
        return make_owner(gpu)
    except BaseException:
        gpu.close()
        raise


@dataclass(frozen=True)
class GpuArray:
    """A one-dimensional array in a GPU's memory."""

    address: int
    count: int
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.count


@dataclass(frozen=True)
class GpuKernel:
    """A kernel that is queued on its device's stream."""

    gpu: "Gpu"
    program: GpuProgram
    name: str

    @property
    def handle(self) -> int:
        return self.program.current().handles[self.name]

    @property
    def agrees_with_host(self) -> bool:
        return self.program.current().agrees_with_host

    @property
    def resident_threads(self) -> int:
        return self.gpu.resident_blocks(self.handle, BLOCK) * BLOCK * self.gpu.card.multiprocessors

    def bind(self, threads: int, *arguments: Any) -> Callable[[], None]:
        return self.gpu.launcher(self, Room(-(-threads // BLOCK), BLOCK, 0), arguments, False)


class Gpu:
    """A card as a `Device`. Each instance has its own stream, so one card can stand in for several.

    An exception only ends its thread, which then sets a word in the host's memory. Nothing leaves
    the card but by a download, and each looks at that word.
    """

    def __init__(self, card: Card) -> None:
        self.card, self.name, self.lockstep = card, f"gpu:{card.index}", card.lockstep
        self.queue, self.usual_threads = vendors.queue(card), LARGE_BLOCK * card.multiprocessors
        self.resident_blocks = functools.cache(self.queue.resident_blocks)
        self._arrays: set[GpuArray] = set()
        self._programs: list[GpuProgram] = []
        self._has_raised = records.zeros(1, np.dtype(np.int32), mmap.PAGESIZE)
        self._raised_at = self.queue.lock(self._has_raised.ctypes.data, self._has_raised.nbytes)
        self._locked = [self._has_raised]

    def compile(self, source: Source, notify: Notify) -> dict[Callable[..., None], GpuKernel]:
        program = GpuProgram(source, self.card.architecture, self.queue, self._send, notify)
        self._programs.append(program)
        return {kernel: GpuKernel(self, program, kernel.__name__) for kernel in source.kernels}

    def room(self) -> Room:
        blocks = self.card.multiprocessors if self.card.block_memory else 0
        return Room(blocks, LARGE_BLOCK, self.card.block_memory - SHARED_BYTES)

    def bind_blocks(self, kernel: GpuKernel, needs: Room, *arguments: Any) -> Callable[[], None]:
        return self.launcher(kernel, needs, arguments, True)

    def launcher(
        self, kernel: GpuKernel, needs: Room, arguments: tuple[Any, ...], together: bool
    ) -> Callable[[], None]:
        """Return a call that queues the kernel."""
        words = np.array([self._raised_at, *records.flatten(arguments)], np.int64)
        table = words.ctypes.data + words.itemsize * np.arange(len(words), dtype=np.int64)

        @functools.cache
        def start_of(handle: int) -> Callable[[], None]:
            return self.queue.launcher(handle, needs, table.ctypes.data, together)

        return lambda _alive=words: start_of(kernel.handle)()  # type: ignore[misc]

    def allocate(self, count: int, dtype: np.dtype[Any]) -> GpuArray:
        array = GpuArray(self.queue.allocate(max(1, count * dtype.itemsize)), count, dtype)
        self._arrays.add(array)
        return array

    def release(self, array: GpuArray) -> None:
        self._wait()
        self._arrays.remove(array)
        self.queue.free(array.address)

    def upload(self, array: GpuArray, values: np.ndarray, start: int = 0) -> None:
        assert values.dtype == array.dtype
        assert start + len(values) <= len(array)
        values, to = np.ascontiguousarray(values), array.address + start * array.dtype.itemsize
        self.queue.upload(to, values.ctypes.data, values.nbytes)

    def download(self, array: GpuArray, start: int = 0, count: int | None = None) -> np.ndarray:
        values = np.empty(len(array) - start if count is None else count, array.dtype)
        self.download_to(values, array, start)
        return values

    def staging(self, count: int, dtype: np.dtype[Any]) -> np.ndarray:
        values = records.zeros(count, dtype, mmap.PAGESIZE)
        with contextlib.suppress(GpuError):  # pages that cannot be locked are only slower
            self.queue.lock(values.ctypes.data, values.nbytes)
            self._locked.append(values)
        return values

    def download_to(self, values: np.ndarray, array: GpuArray, start: int = 0) -> None:
        assert values.dtype == array.dtype
        assert start + len(values) <= len(array)
        origin = array.address + start * array.dtype.itemsize
        self.queue.download(values.ctypes.data, origin, values.nbytes)
        self._wait()

    def free_memory(self) -> int:
        return self.queue.free_memory()

    def close(self) -> None:
        # After a fault every call fails, and must not hide the first error.
        with contextlib.suppress(GpuError):
            self.queue.wait()
            while self._arrays:
                self.queue.free(self._arrays.pop().address)
            while self._locked:
                self.queue.unlock(self._locked[-1].ctypes.data)
                self._locked.pop()  # only now may its pages go
            while self._programs:
                self._programs.pop().unload()
            self.queue.close()

    def _send(self, values: np.ndarray) -> int:
        array = self.allocate(values.size, values.dtype)
        self.upload(array, values.ravel())
        return array.address

    def _wait(self) -> None:
        self.queue.wait()
        if self._has_raised[0]:
            raise VerificationError(RAISED)
