"""Binds the calls that secateur makes to NVIDIA's driver, and finds NVIDIA's other files.

The driver is called through ctypes, by names that CUDA 12 and 13 share, so no toolkit is needed.
Nothing here changes a setting of a card or uses managed memory. What fails raises `GpuError`.
"""

import ctypes
import functools
import glob
import itertools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from secateur.common.errors import GpuError, InputError
from secateur.targets.device import Card, Room
from secateur.targets.driver import FORKED, is_forked, note_start, refuse_if_forked

VENDOR, WARP = "NVIDIA", 32
ARCHITECTURES = 70, 80, 90  # that get code of their own; a card takes the newest that it can run
INSTALL = 'install the extra in a copy of the source: pip install ".[gpu]"'
_OLDEST_DRIVER = 12_000  # CUDA 12.0
_CAUSES = {
    2: "its memory is taken; nvidia-smi shows by what",
    3: f"the driver did not start. Perhaps {FORKED}",
    34: "libcuda is a toolkit's stub and not the driver; remove stubs from LD_LIBRARY_PATH",
    46: "the card is reserved for another process, or closed to all; see nvidia-smi",
    100: "the driver finds no card that this process may use; see nvidia-smi",
    802: "the machine's fabric manager is not running",
    803: "the driver's library and its kernel module differ in version, as before a reboot",
    804: "libcuda is from a compatibility package that does not support this card",
}
_ATTRIBUTES = {"multiprocessors": 16, "major": 75, "minor": 76, "cooperative": 95, "shared": 97}
_NON_BLOCKING, _DEVICE_MAP, _MOST_DYNAMIC_SHARED, _ERROR_LOG, _ERROR_LOG_SIZE = 1, 2, 8, 5, 6
_LAUNCH = c_void_p, *[c_uint] * 7, c_void_p, c_void_p
_PARAMETERS: dict[str, tuple[Any, ...]] = {  # of the calls that take more than ints and results
    "cuCtxSetCurrent": (c_void_p,),
    "cuStreamSynchronize": (c_void_p,),
    "cuStreamDestroy_v2": (c_void_p,),
    "cuModuleGetFunction": (c_void_p, c_void_p, c_char_p),
    "cuModuleGetGlobal_v2": (c_void_p, c_void_p, c_void_p, c_char_p),
    "cuModuleUnload": (c_void_p,),
    "cuFuncSetAttribute": (c_void_p, c_int, c_int),
    "cuOccupancyMaxActiveBlocksPerMultiprocessor": (c_void_p, c_void_p, c_int, c_size_t),
    "cuLaunchKernel": (*_LAUNCH, c_void_p),
    "cuLaunchCooperativeKernel": _LAUNCH,
    "cuMemAlloc_v2": (c_void_p, c_size_t),
    "cuMemFree_v2": (c_uint64,),
    "cuMemcpyHtoDAsync_v2": (c_uint64, c_void_p, c_size_t, c_void_p),
    "cuMemcpyDtoHAsync_v2": (c_void_p, c_uint64, c_size_t, c_void_p),
    "cuMemHostRegister_v2": (c_void_p, c_size_t, c_uint),
    "cuMemHostUnregister": (c_void_p,),
    "cuMemHostGetDevicePointer_v2": (c_void_p, c_void_p, c_uint),
}


def device_files() -> list[str]:
    """List the cards' device files that this process may open. A job also sees other jobs'."""
    files = glob.glob("/dev/nvidia[0-9]*") or glob.glob("/dev/dxg")  # WSL has one for all cards
    return sorted(name for name in files if os.access(name, os.R_OK | os.W_OK))


def named_cards() -> list[str] | None:
    """Return the entries of CUDA_VISIBLE_DEVICES, if set. CUDA stops at one that names no card."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return None
    entries = (entry.strip() for entry in visible.split(","))
    names = list(itertools.takewhile(re.compile(r"[0-9]+|(GPU|MIG)-.+").fullmatch, entries))
    return names if len(set(names)) == len(names) else []  # it refuses a card that is named twice


def may_have_cards() -> bool:
    """Return whether starting the driver is worth a try. This takes no time."""
    return named_cards() != [] and not _missing_software()


def likely_cards() -> int:
    """Guess the number of usable GPUs. This takes no time, unlike starting the driver."""
    if not may_have_cards() or is_forked():
        return 0
    present = 1 if sys.platform == "win32" else len(device_files())
    if (names := named_cards()) is None:
        return present
    valid = itertools.takewhile(lambda name: not name.isdigit() or int(name) < present, names)
    return min(present, len(list(valid)))


def cards() -> list[Card]:
    """Start the driver, and describe each card that it has. There is at least one."""
    if reason := _missing_software():
        raise GpuError(reason)
    if (version := _get(c_int, "cuDriverGetVersion")) < _OLDEST_DRIVER and version:
        raise GpuError(f"the driver is for {_release(version)}; install one for CUDA 12 or newer")
    note_start()
    try:
        _call("cuInit", 0)
    except GpuError as error:
        note_start(False)
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        setting = "" if visible is None else f" (CUDA_VISIBLE_DEVICES is {visible!r})"
        raise GpuError(f"{error}{setting}") from None
    found = [_describe(index, version) for index in range(_get(c_int, "cuDeviceGetCount"))]
    if not found:
        raise GpuError(_CAUSES[100])
    return found


def architecture_for(name: str) -> int:
    """Return the newest of `ARCHITECTURES` whose code runs on a card such as `sm_86`."""
    named = re.fullmatch(r"sm_([0-9]{2,3})[af]?", name.strip().lower())
    if named is None or int(named[1]) < ARCHITECTURES[0]:
        raise InputError(
            f"a GPU's architecture must be sm_{ARCHITECTURES[0]} or newer, such as sm_70 for a "
            f"V100, sm_80 for an A100 or sm_90 for an H100, not {name!r}"
        )
    return max(each for each in ARCHITECTURES if each <= int(named[1]))


class Queue:
    """A CUDA stream, as a `driver.Queue`. Creating it makes its card current in that thread."""

    def __init__(self, card: Card) -> None:
        self._context = _context(card.index)
        _call("cuCtxSetCurrent", self._context)
        self._stream = _get(c_void_p, "cuStreamCreate", _NON_BLOCKING)

    def load(self, code: bytes, name: str) -> tuple[int, int]:
        _call("cuCtxSetCurrent", self._context)
        log = ctypes.create_string_buffer(1024)
        options = (c_int * 2)(_ERROR_LOG, _ERROR_LOG_SIZE)
        values = (c_void_p * 2)(ctypes.addressof(log), len(log))
        try:
            module = _get(c_void_p, "cuModuleLoadDataEx", code, 2, options, values)
        except GpuError as error:
            raise GpuError(" ".join([str(error), *log.value.decode().split()])) from None
        return module, _get(c_void_p, "cuModuleGetFunction", module, name.encode())

    def address_in(self, module: int, symbol: str) -> int:
        return _get(c_uint64, "cuModuleGetGlobal_v2", None, module, symbol.encode())

    def unload(self, module: int) -> None:
        _call("cuModuleUnload", module)

    def resident_blocks(self, kernel: int, threads: int) -> int:
        return _get(c_int, "cuOccupancyMaxActiveBlocksPerMultiprocessor", kernel, threads, 0)

    def launcher(self, kernel: int, needs: Room, table: int, together: bool) -> Callable[[], None]:
        shape = kernel, needs.blocks, 1, 1, needs.threads, 1, 1, needs.memory, self._stream, table
        if not together:
            return functools.partial(_call, "cuLaunchKernel", *shape, None)
        _call("cuFuncSetAttribute", kernel, _MOST_DYNAMIC_SHARED, needs.memory)
        return functools.partial(_call, "cuLaunchCooperativeKernel", *shape)

    def allocate(self, size: int) -> int:
        return _get(c_uint64, "cuMemAlloc_v2", size)

    def free(self, address: int) -> None:
        _call("cuMemFree_v2", address)

    def free_memory(self) -> int:
        return _get(c_size_t, "cuMemGetInfo_v2", byref(c_size_t()))

    def lock(self, host: int, size: int) -> int:
        _call("cuMemHostRegister_v2", host, size, _DEVICE_MAP)
        return _get(c_uint64, "cuMemHostGetDevicePointer_v2", host, 0)

    def unlock(self, host: int) -> None:
        _call("cuMemHostUnregister", host)

    def upload(self, address: int, host: int, size: int) -> None:
        _call("cuMemcpyHtoDAsync_v2", address, host, size, self._stream)

    def download(self, host: int, address: int, size: int) -> None:
        _call("cuMemcpyDtoHAsync_v2", host, address, size, self._stream)

    def wait(self) -> None:
        _call("cuStreamSynchronize", self._stream)

    def close(self) -> None:
        _call("cuStreamDestroy_v2", self._stream)


@functools.cache
def maths_library() -> bytes:
    """Return NVIDIA's maths library, libdevice, as LLVM bitcode."""
    if path := _find("nvvm/libdevice/libdevice.10.bc"):
        return path.read_bytes()
    raise GpuError(f"NVIDIA's maths library (libdevice) was not found; {INSTALL}")


def resources(ptx: bytes, architecture: str) -> dict[str, int]:
    """Return a kernel's registers, shared bytes and local bytes, as NVIDIA's assembler counts."""
    if (assembler := _find("bin/ptxas" + ".exe" * (sys.platform == "win32"))) is None:
        raise GpuError(f"NVIDIA's assembler (ptxas) was not found; {INSTALL}")
    command = [str(assembler), "-v", f"-arch={architecture}", "-o", os.devnull, "-"]
    done = subprocess.run(command, input=ptx.decode(), capture_output=True, text=True)
    if done.returncode:
        raise GpuError(" ".join(done.stderr.split()))
    words = {"registers": "registers", "shared": "bytes smem", "stack": "bytes stack frame"}
    found = {name: re.search(rf"(\d+) {word}", done.stderr) for name, word in words.items()}
    return {name: int(number[1]) if number else 0 for name, number in found.items()}


def _find(file: str) -> Path | None:
    return next((root / file for root in _toolkits() if (root / file).is_file()), None)


def _toolkits() -> Iterator[Path]:
    """Yield the folder of the `gpu` extra, and then those where a whole toolkit may be."""
    yield from (Path(folder, "nvidia", "cuda_nvcc") for folder in sys.path if folder)
    yield from (Path(os.environ[n]) for n in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(n))
    if compiler := shutil.which("nvcc"):
        yield Path(compiler).resolve().parent.parent
    yield Path("/usr/local/cuda")


def _missing_software() -> str | None:
    reasons = []
    for load in (_driver, maths_library):
        try:
            load()
        except GpuError as error:
            reasons.append(str(error))
    return "; and ".join(reasons) or None


@functools.cache
def _driver() -> Any:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise GpuError(
            "no NVIDIA driver was found; on a machine with an NVIDIA card, install its driver"
        ) from None
    for name, parameters in _PARAMETERS.items():
        if hasattr(driver, name):  # one that lacks it is too old, which `cards` says
            getattr(driver, name).argtypes = parameters
    return driver


def _call(name: str, *arguments: Any) -> None:
    refuse_if_forked()
    if status := getattr(_driver(), name)(*arguments):
        symbol = c_char_p()
        _driver().cuGetErrorName(status, byref(symbol))
        failure = f"{name} failed with {(symbol.value or b'error %d' % status).decode()}"
        raise GpuError(f"{failure}: {_CAUSES[status]}" if status in _CAUSES else failure)


def _get(kind: Any, name: str, *arguments: Any) -> int:
    """Call the driver, and return the number or handle that it writes to its first parameter."""
    result = kind()
    _call(name, byref(result), *arguments)
    return int(result.value or 0)


@functools.cache
def _context(index: int) -> int:
    """Return the card's primary context. It is kept, as creating one takes up to a second."""
    return _get(c_void_p, "cuDevicePrimaryCtxRetain", _get(c_int, "cuDeviceGet", index))


def _describe(index: int, version: int) -> Card:
    device = _get(c_int, "cuDeviceGet", index)
    has = {name: _get(c_int, "cuDeviceGetAttribute", n, device) for name, n in _ATTRIBUTES.items()}
    model, bus, uuid = (ctypes.create_string_buffer(size) for size in (256, 32, 16))
    _call("cuDeviceGetName", model, len(model), device)
    _call("cuDeviceGetPCIBusId", bus, len(bus), device)
    _call("cuDeviceGetUuid_v2", uuid, device)
    capability = has["major"], has["minor"]
    obstacle = None
    if 10 * has["major"] < ARCHITECTURES[0]:
        obstacle = "its compute capability is {}.{}, below 7.0".format(*capability)
    return Card(
        index=index,
        vendor=VENDOR,
        model=model.value.decode().strip(),
        architecture="sm_{}{}".format(*capability),
        lockstep=WARP,
        multiprocessors=has["multiprocessors"],
        memory=_get(c_size_t, "cuDeviceTotalMem_v2", device),
        block_memory=has["shared"] if has["cooperative"] else 0,
        bus=bus.value.decode().strip(),
        uuid=uuid.raw.hex(),
        driver=_release(version),
        obstacle=obstacle,
    )


def _release(version: int) -> str:
    return f"CUDA {version // 1000}.{version % 1000 // 10}"
