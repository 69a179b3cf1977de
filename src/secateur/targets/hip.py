"""Binds the calls that secateur makes to AMD's HIP runtime. They have never run on a card.

The runtime is called through ctypes. Its enumerations of attributes differ between releases, so a
card is described by the one structure that HIP 6 and 7 share, and other releases are refused.
Nothing here changes a setting of a card or uses managed memory. What fails raises `GpuError`.
"""

import ctypes
import functools
import platform
import re
from collections.abc import Callable
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_size_t, c_uint, c_void_p
from typing import Any

from secateur.common.errors import GpuError
from secateur.targets import driver, kfd, rocm, rocm_libraries
from secateur.targets.device import Card, Room

VENDOR = "AMD"
RELEASES = 7, 6  # of HIP, whose declarations have been compared with ours
CONSTANTS = {"hipStreamNonBlocking": 1, "hipHostRegisterMapped": 2}
_NO_CARD = "the runtime finds no card that this process may use; see rocminfo"
CAUSES = {
    "hipErrorOutOfMemory": "its memory is taken; amd-smi shows by what",
    "hipErrorNotInitialized": f"the runtime did not start. Perhaps {driver.FORKED}",
    "hipErrorInsufficientDriver": "the kernel's module amdgpu is too old for this ROCm",
    "hipErrorNoDevice": _NO_CARD,
    "hipErrorInvalidDevice": _NO_CARD,
    "hipErrorInvalidImage": "the runtime cannot read the code; AMD_LOG_LEVEL=1 makes it say why",
    "hipErrorNoBinaryForGpu": "the code does not suit the card; AMD_LOG_LEVEL=1 makes it say why",
}

Properties = rocm_libraries.structure(
    "hipDeviceProp_tR0600",
    1472,
    name=(0, c_char * 256),
    uuid=(256, c_char * 16),
    totalGlobalMem=(288, c_size_t),
    sharedMemPerBlock=(296, c_size_t),
    warpSize=(308, c_int),
    multiProcessorCount=(388, c_int),
    cooperativeLaunch=(688, c_int),
    gcnArchName=(1160, c_char * 256),
)
_STATUS, _INT, _SIZE, _ADDRESS = c_uint, POINTER(c_int), POINTER(c_size_t), POINTER(c_void_p)
_LAUNCH = _STATUS, c_void_p, *[c_uint] * 7, c_void_p, _ADDRESS
_OCCUPANCY = "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"
PROTOTYPES: rocm_libraries.Prototypes = {
    "hipGetErrorName": (c_char_p, _STATUS),
    "hipRuntimeGetVersion": (_STATUS, _INT),
    "hipGetDeviceCount": (_STATUS, _INT),
    "hipGetDevicePropertiesR0600": (_STATUS, POINTER(Properties), c_int),
    "hipDeviceGetPCIBusId": (_STATUS, c_char_p, c_int, c_int),
    "hipSetDevice": (_STATUS, c_int),
    "hipStreamCreateWithFlags": (_STATUS, _ADDRESS, c_uint),
    "hipStreamSynchronize": (_STATUS, c_void_p),
    "hipStreamDestroy": (_STATUS, c_void_p),
    "hipModuleLoadData": (_STATUS, _ADDRESS, c_void_p),
    "hipModuleGetFunction": (_STATUS, _ADDRESS, c_void_p, c_char_p),
    "hipModuleGetGlobal": (_STATUS, _ADDRESS, _SIZE, c_void_p, c_char_p),
    "hipModuleUnload": (_STATUS, c_void_p),
    _OCCUPANCY: (_STATUS, _INT, c_void_p, c_int, c_size_t),
    "hipModuleLaunchKernel": (*_LAUNCH, _ADDRESS),
    "hipModuleLaunchCooperativeKernel": _LAUNCH,
    "hipMalloc": (_STATUS, _ADDRESS, c_size_t),
    "hipFree": (_STATUS, c_void_p),
    "hipMemGetInfo": (_STATUS, _SIZE, _SIZE),
    "hipMemcpyHtoDAsync": (_STATUS, c_void_p, c_void_p, c_size_t, c_void_p),
    "hipMemcpyDtoHAsync": (_STATUS, c_void_p, c_void_p, c_size_t, c_void_p),
    "hipHostRegister": (_STATUS, c_void_p, c_size_t, c_uint),
    "hipHostUnregister": (_STATUS, c_void_p),
    "hipHostGetDevicePointer": (_STATUS, _ADDRESS, c_void_p, c_uint),
}


def is_installed() -> bool:
    """Return whether the runtime is there, sound or not. If it is, this takes a moment."""
    try:
        _runtime()
    except GpuError as error:
        return not isinstance(error, rocm_libraries.NotInstalledError)
    return True


def cards() -> list[Card]:
    """Start the runtime, and describe each card that it has. There is at least one."""
    if kfd.are_all_hidden():
        raise GpuError(f"all cards are hidden from this process{kfd.settings()}")
    if (nodes := kfd.nodes()) and not any(map(kfd.may_open, nodes)):
        raise GpuError(
            f"this process may not open /dev/kfd and {nodes[0].file}; an administrator can add "
            "its user to the groups render and video, or pass both files to its container"
        )
    _runtime()
    driver.note_start()  # any call starts it
    major, minor = divmod(_get(c_int, "hipRuntimeGetVersion") // 100_000, 100)
    if major not in RELEASES:
        raise GpuError(
            f"the runtime is HIP {major}.{minor}, but secateur's calls have been checked only "
            f"for HIP {min(RELEASES)} to {max(RELEASES)}; set ROCM_PATH to a ROCm with one of those"
        )
    try:
        if not (count := _get(c_int, "hipGetDeviceCount")):
            raise GpuError(_NO_CARD)
    except GpuError as error:
        raise GpuError(f"{error}{kfd.settings()}") from None
    return [_describe(index, f"HIP {major}.{minor}") for index in range(count)]


class Queue:
    """A HIP stream, as a `driver.Queue`.

    A thread that has named no card silently gets the first, so every call names its own.
    """

    def __init__(self, card: Card) -> None:
        self._index = card.index
        self._images: dict[int, bytes] = {}  # the runtime does not copy a module's code
        self._locked: dict[int, int] = {}
        flags = CONSTANTS["hipStreamNonBlocking"]
        self._stream = self._get(c_void_p, "hipStreamCreateWithFlags", flags)

    def load(self, code: bytes, name: str) -> tuple[int, int]:
        module = self._get(c_void_p, "hipModuleLoadData", code)
        self._images[module] = code
        return module, self._get(c_void_p, "hipModuleGetFunction", module, name.encode())

    def address_in(self, module: int, symbol: str) -> int:
        return self._get(c_void_p, "hipModuleGetGlobal", byref(c_size_t()), module, symbol.encode())

    def unload(self, module: int) -> None:
        self._call("hipModuleUnload", module)
        del self._images[module]

    def resident_blocks(self, kernel: int, threads: int) -> int:
        return self._get(c_int, _OCCUPANCY, kernel, threads, 0)

    def launcher(self, kernel: int, needs: Room, table: int, together: bool) -> Callable[[], None]:
        grid, block = (needs.blocks, 1, 1), (needs.threads, 1, 1)
        shape = kernel, *grid, *block, needs.memory, self._stream, ctypes.cast(table, _ADDRESS)
        if together:
            return functools.partial(self._call, "hipModuleLaunchCooperativeKernel", *shape)
        return functools.partial(self._call, "hipModuleLaunchKernel", *shape, None)

    def allocate(self, size: int) -> int:
        return self._get(c_void_p, "hipMalloc", size)

    def free(self, address: int) -> None:
        self._call("hipFree", address)

    def free_memory(self) -> int:
        return self._get(c_size_t, "hipMemGetInfo", byref(c_size_t()))

    def lock(self, host: int, size: int) -> int:
        self._call("hipHostRegister", host, size, CONSTANTS["hipHostRegisterMapped"])
        self._locked[host] = host + size
        return self._get(c_void_p, "hipHostGetDevicePointer", host, 0)

    def unlock(self, host: int) -> None:
        self._call("hipHostUnregister", host)
        del self._locked[host]

    def upload(self, address: int, host: int, size: int) -> None:
        self._call("hipMemcpyHtoDAsync", address, host, size, self._stream)
        if not any(start <= host < end for start, end in self._locked.items()):
            self.wait()  # when other pages are read depends on the release and on its settings

    def download(self, host: int, address: int, size: int) -> None:
        self._call("hipMemcpyDtoHAsync", host, address, size, self._stream)

    def wait(self) -> None:
        self._call("hipStreamSynchronize", self._stream)

    def close(self) -> None:
        self._call("hipStreamDestroy", self._stream)

    def _call(self, name: str, *arguments: Any) -> None:
        _call("hipSetDevice", self._index)
        _call(name, *arguments)

    def _get(self, kind: Any, name: str, *arguments: Any) -> int:
        _call("hipSetDevice", self._index)
        return _get(kind, name, *arguments)


@functools.cache
def _runtime() -> Any:
    return rocm_libraries.load("libamdhip64", (*RELEASES, 5), PROTOTYPES)


def _call(name: str, *arguments: Any) -> None:
    driver.refuse_if_forked()
    if status := getattr(_runtime(), name)(*arguments):
        error = _runtime().hipGetErrorName(status).decode()
        failure = f"{name} failed with {error}"
        raise GpuError(f"{failure}: {CAUSES[error]}" if error in CAUSES else failure)


def _get(kind: Any, name: str, *arguments: Any) -> int:
    """Call the runtime, and return the number or handle that it writes to its first parameter."""
    _call(name, byref(result := kind()), *arguments)
    return int(result.value or 0)


def _describe(index: int, release: str) -> Card:
    has, bus = Properties(), ctypes.create_string_buffer(32)
    _call("hipGetDevicePropertiesR0600", byref(has), index)
    _call("hipDeviceGetPCIBusId", bus, len(bus), index)
    architecture = has.gcnArchName.decode().partition(":")[0]  # our code suits all its features
    is_unique = re.fullmatch(rb"(?!0+$)[0-9a-f]{16}", has.uuid)  # some cards have no number
    return Card(
        index=index,
        vendor=VENDOR,
        model=has.name.decode(errors="replace").strip() or f"AMD {architecture}",
        architecture=architecture,
        lockstep=has.warpSize,
        multiprocessors=has.multiProcessorCount,
        memory=has.totalGlobalMem,
        block_memory=min(has.sharedMemPerBlock, rocm.BLOCK_MEMORY) if has.cooperativeLaunch else 0,
        bus=bus.value.decode(),
        uuid=has.uuid.decode() if is_unique else f"{platform.node()} {bus.value.decode()}",
        driver=release,
        obstacle=obstacle(architecture) or _other_wavefront(architecture, has.warpSize),
        is_untried=True,
    )


def obstacle(architecture: str) -> str | None:
    """Return why there is no code for an architecture, if there is none."""
    if architecture in rocm.ARCHITECTURES:
        return None
    return f"its architecture is {architecture}, and secateur compiles only for {rocm.EXAMPLES}"


def _other_wavefront(architecture: str, threads: int) -> str | None:
    if threads == (ours := rocm.wavefront(architecture)):
        return None
    return f"it reports wavefronts of {threads} threads, but the code for it has {ours}"
