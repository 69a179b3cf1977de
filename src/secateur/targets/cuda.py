"""An NVIDIA GPU as a device, through the driver's own interface.

Going to the driver directly keeps a launch at a few microseconds, and lets cached code run without
importing a compiler. Nothing here changes a setting of a card or uses managed memory.
"""

import contextlib
import ctypes
import functools
import glob
import importlib.util
import mmap
import os
import re
import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from secateur.targets import abi, cache, records
from secateur.targets.capture import Snapshot, capture
from secateur.targets.device import Notify, Room, Source

BLOCK = 128  # threads
LARGE_BLOCK = 512  # threads that have a multiprocessor to themselves, with 128 registers each
SHARED_BYTES = 24 * 1024  # of data a block; more would cost resident blocks or most of the L1 cache
OLDEST = (7, 5)  # the least compute capability that current CUDA compilers accept
_INSTALL = 'install the extra in a copy of the source: pip install ".[gpu]"'

Owner = TypeVar("Owner")


class GpuError(RuntimeError):
    """No GPU can be used, or the driver refused a call."""


@dataclass(frozen=True)
class Card:
    """What the driver says about a GPU."""

    index: int
    model: str
    capability: tuple[int, int]
    multiprocessors: int
    memory: int

    @property
    def obstacle(self) -> str | None:
        """Why this card cannot be used, if there is a reason."""
        if self.capability >= OLDEST:
            return None
        return "its compute capability is {}.{}, below {}.{}".format(*self.capability, *OLDEST)


def likely_cards() -> int:
    """A guess at the number of GPUs that takes no time, unlike starting the driver."""
    if _missing_software():
        return 0
    present = max(1, len(glob.glob("/dev/nvidia[0-9]*")))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return present if visible is None else min(present, len(re.findall(r"(?:^|,)\w", visible)))


@functools.cache
def cards() -> list[Card]:
    """Every GPU that this process can see. Raises `GpuError`, with the remedy, if there is none."""
    if reason := _missing_software():
        raise GpuError(reason)
    try:
        _call("cuInit", 0)
        found = [_describe(index) for index in range(_call("cuDeviceGetCount"))]
    except GpuError as error:
        raise GpuError(f"{error}; check nvidia-smi and CUDA_VISIBLE_DEVICES") from error
    if not found:
        raise GpuError("the driver lists no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES")
    return found


@dataclass(frozen=True)
class GpuArray:
    """A one-dimensional array in a GPU's memory."""

    address: int
    count: int
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.count


class GpuKernel:
    """A kernel that is queued on its device's stream."""

    def __init__(self, function: Any, gpu: "Gpu") -> None:
        self._function, self._gpu = function, gpu

    @property
    def resident_threads(self) -> int:
        blocks = _call("cuOccupancyMaxActiveBlocksPerMultiprocessor", self._function, BLOCK, 0)
        return int(blocks) * BLOCK * self._gpu.card.multiprocessors

    def bind(self, threads: int, *arguments: Any) -> Callable[[], None]:
        return self._bind("cuLaunchKernel", Room(-(-threads // BLOCK), BLOCK, 0), arguments, 0)

    def bind_blocks(self, needs: Room, *arguments: Any) -> Callable[[], None]:
        """See `Cooperative`."""
        limit = _driver().CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _call("cuFuncSetAttribute", self._function, limit, needs.memory)
        return self._bind("cuLaunchCooperativeKernel", needs, arguments)

    def _bind(self, name: str, needs: Room, arguments: Any, *extra: int) -> Callable[[], None]:
        words = np.array(abi.flatten(arguments), np.int64)
        pointers = words.ctypes.data + 8 * np.arange(len(words), dtype=np.int64)
        shape = (needs.blocks, 1, 1, needs.threads, 1, 1, needs.memory, self._gpu.stream)
        parameters = pointers.ctypes.data

        def launch(_alive: Any = (words, pointers)) -> None:
            _call(name, self._function, *shape, parameters, *extra)

        return launch


class Gpu:
    """See `Device`. Each instance has its own stream, so one card can stand in for several."""

    lockstep = 32

    def __init__(self, card: Card) -> None:
        self.card, self.name = card, f"gpu:{card.index}"
        _call("cuCtxSetCurrent", _context(card.index))
        self.stream = _call("cuStreamCreate", _driver().CUstream_flags.CU_STREAM_NON_BLOCKING)
        self._arrays: set[GpuArray] = set()
        self._modules: list[Any] = []
        self._locked: list[np.ndarray] = []

    def compile(self, source: Source, notify: Notify) -> dict[Callable[..., None], GpuKernel]:
        kernels = {}
        cubins = machine_code(capture(source), self.card.capability, notify)
        for kernel, (symbol, cubin) in zip(source.kernels, cubins, strict=True):
            module = _call("cuModuleLoadData", cubin)
            self._modules.append(module)
            kernels[kernel] = GpuKernel(_call("cuModuleGetFunction", module, symbol), self)
        return kernels

    def room(self) -> Room:
        device = _call("cuDeviceGet", self.card.index)
        blocks = self.card.multiprocessors if _attribute(device, "COOPERATIVE_LAUNCH") else 0
        memory = _attribute(device, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN") - SHARED_BYTES
        return Room(blocks, LARGE_BLOCK, memory)

    def bind_blocks(self, kernel: GpuKernel, needs: Room, *arguments: Any) -> Callable[[], None]:
        return kernel.bind_blocks(needs, *arguments)

    def allocate(self, count: int, dtype: np.dtype[Any]) -> GpuArray:
        array = GpuArray(int(_call("cuMemAlloc", max(1, count * dtype.itemsize))), count, dtype)
        self._arrays.add(array)
        return array

    def release(self, array: GpuArray) -> None:
        self._arrays.remove(array)
        _call("cuStreamSynchronize", self.stream)
        _call("cuMemFree", array.address)

    def upload(self, array: GpuArray, values: np.ndarray, start: int = 0) -> None:
        # The driver takes its own copy of pageable memory before it returns.
        assert values.dtype == array.dtype
        assert start + len(values) <= len(array)
        values, to = np.ascontiguousarray(values), array.address + start * array.dtype.itemsize
        _call("cuMemcpyHtoDAsync", to, values.ctypes.data, values.nbytes, self.stream)

    def download(self, array: GpuArray, start: int = 0, count: int | None = None) -> np.ndarray:
        values = np.empty(len(array) - start if count is None else count, array.dtype)
        self.download_to(values, array, start)
        return values

    def staging(self, count: int, dtype: np.dtype[Any]) -> np.ndarray:
        values = records.zeros(count, dtype, mmap.PAGESIZE)
        with contextlib.suppress(GpuError):  # pages that cannot be locked are only slower
            _call("cuMemHostRegister", values.ctypes.data, values.nbytes, 0)
            self._locked.append(values)
        return values

    def download_to(self, values: np.ndarray, array: GpuArray, start: int = 0) -> None:
        assert values.dtype == array.dtype
        assert start + len(values) <= len(array)
        origin = array.address + start * array.dtype.itemsize
        _call("cuMemcpyDtoHAsync", values.ctypes.data, origin, values.nbytes, self.stream)
        _call("cuStreamSynchronize", self.stream)

    def free_memory(self) -> int:
        return int(_call("cuMemGetInfo")[0])

    def close(self) -> None:
        # Unchecked: after a fault every call fails, and must not hide the first error.
        driver = _driver()
        driver.cuStreamSynchronize(self.stream)
        while self._arrays:
            driver.cuMemFree(self._arrays.pop().address)
        while self._locked:
            driver.cuMemHostUnregister(self._locked[-1].ctypes.data)
            self._locked.pop()  # only now may its pages go
        while self._modules:
            driver.cuModuleUnload(self._modules.pop())
        driver.cuStreamDestroy(self.stream)


def hand_over(card: Card, make_owner: Callable[[Gpu], Owner]) -> Owner:
    """Open a card for something that will close it, or close it if that cannot be made."""
    gpu = Gpu(card)
    try:
        return make_owner(gpu)
    except BaseException:
        gpu.close()
        raise


def machine_code(
    snapshot: Snapshot, capability: tuple[int, int], notify: Notify
) -> list[tuple[bytes, bytes]]:
    """Each kernel's symbol and cubin, from the cache if they are there."""

    def build() -> tuple[bytes, bool]:
        notify("compiling for the GPU (once for each size of problem)")
        from secateur.targets.compiler import cuda

        parts = []
        for ptx in cuda.to_ptx(snapshot, capability):
            entry = re.search(r"\.entry\s+(\w+)", ptx)
            assert entry is not None
            parts += [entry[1].encode(), cuda.assemble(_bounded(ptx), capability)]
        return b"".join(struct.pack("<Q", len(part)) + part for part in parts), True

    code, parts = cache.fetch(cache.key(snapshot, f"cuda {capability}"), build)[0], []
    while code:
        end = 8 + struct.unpack_from("<Q", code)[0]
        parts.append(code[8:end])
        code = code[end:]
    return list(zip(parts[::2], parts[1::2], strict=True))


def _bounded(ptx: str) -> str:
    """A kernel with `blocks.block_memory` gets no more registers than a large block has."""
    if ".extern .shared" not in ptx:
        return ptx
    return re.sub(r"\.entry\s+\w+\s*\([^)]*\)", rf"\g<0>\n.maxntid {LARGE_BLOCK}, 1, 1", ptx)


def _missing_software() -> str | None:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        driver = "no NVIDIA driver was found; on a machine with an NVIDIA card, install its driver"
        return driver if importlib.util.find_spec("numba_cuda") else f"{driver}, and {_INSTALL}"
    if importlib.util.find_spec("numba_cuda") is None:
        return f"numba-cuda is not installed; {_INSTALL}"
    return None


@functools.cache
def _driver() -> Any:
    return importlib.import_module("cuda.bindings.driver")


def _call(name: str, *arguments: Any) -> Any:
    status, *results = getattr(_driver(), name)(*arguments)
    if status != 0:
        raise GpuError(f"{name} failed with {getattr(status, 'name', status)}")
    return results[0] if len(results) == 1 else results


@functools.cache
def _context(index: int) -> Any:
    """The card's primary context. It is kept, as creating one takes up to a second."""
    return _call("cuDevicePrimaryCtxRetain", _call("cuDeviceGet", index))


def _attribute(device: Any, name: str) -> int:
    which = getattr(_driver().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(_call("cuDeviceGetAttribute", which, device))


def _describe(index: int) -> Card:
    device = _call("cuDeviceGet", index)
    attribute = functools.partial(_attribute, device)
    return Card(
        index,
        _call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode().strip(),
        (attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")),
        attribute("MULTIPROCESSOR_COUNT"),
        int(_call("cuDeviceTotalMem", device)),
    )
