"""The host processor as a device. Kernels are called through ctypes, which releases the GIL."""

import ctypes
import functools
import pickle
import platform
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from secateur.common.errors import RAISED, VerificationError
from secateur.targets import cache, records
from secateur.targets.capture import CapturedCode, capture
from secateur.targets.device import Notify, Source

_programs: dict[str, Any] = {}
_loading = threading.Lock()


class HostMemory:
    """The memory operations of a device whose arrays are NumPy's."""

    lockstep = 1

    def allocate(self, count: int, dtype: np.dtype[Any]) -> np.ndarray:
        return records.zeros(count, dtype)

    staging = allocate

    def release(self, array: np.ndarray) -> None:
        pass

    def upload(self, array: np.ndarray, values: np.ndarray, start: int = 0) -> None:
        array[start : start + len(values)] = values

    def download(self, array: np.ndarray, start: int = 0, count: int | None = None) -> np.ndarray:
        return array[start:][:count].copy()

    def download_to(self, values: np.ndarray, array: np.ndarray, start: int = 0) -> None:
        values.view(np.uint8)[:] = array[start : start + len(values)].view(np.uint8)

    def free_memory(self) -> int:
        return 1 << 62  # left to the operating system, which commits only the pages in use

    def close(self) -> None:
        pass


class CpuKernel:
    """A kernel that runs to its end on the calling thread."""

    resident_threads, agrees_with_host = 1, True

    def __init__(self, engine: Any, symbol: str) -> None:
        self._engine = engine  # owns the code
        self._address = engine.get_function_address(symbol)

    def bind(self, threads: int, *arguments: Any) -> Callable[[], None]:
        outputs = (ctypes.c_int64 * 2)()  # Numba's slots for a return value and an exception
        start = ctypes.addressof(outputs)
        words = [start, start + 8, *records.flatten(arguments)]
        function = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * len(words))(self._address)

        def call(_alive: Any = (self, outputs, arguments)) -> None:
            if function(*words) > 0:
                raise VerificationError(_raised(outputs[1]))

        return call


class Cpu(HostMemory):
    """The `Device` that compiles kernels for this machine's processor."""

    name = "cpu"

    def compile(self, source: Source, notify: Notify) -> dict[Callable[..., None], CpuKernel]:
        captured = capture(source)
        key = cache.key(captured, repr((host(), vector_unit(), source.is_checked)))
        engine = _programs.get(key or "")
        if engine is None:
            code, portable = cache.fetch(key, lambda: _build(captured, source.is_checked, notify))
            engine = _load(code)
            engine.captured = captured  # keeps alive the arrays that the code may point to
            if key and portable:
                _programs[key] = engine
        return {kernel: CpuKernel(engine, kernel.__name__) for kernel in source.kernels}


class _Exception(ctypes.Structure):
    """Numba's record of an exception. If its arguments are constants, it is all in a pickle."""

    _fields_ = (
        ("pickle", ctypes.c_void_p),
        ("size", ctypes.c_int32),
        ("hash", ctypes.c_void_p),
        ("unpacker", ctypes.c_void_p),
        ("variables", ctypes.c_int32),
    )


def _raised(address: int) -> str:
    """Return the message for the exception that compiled code has left at an address, if any."""
    record = _Exception.from_address(address) if address else None
    if record is None or record.variables:
        return RAISED
    kind, arguments, place = pickle.loads(ctypes.string_at(record.pickle, record.size))
    said = ": ".join([getattr(kind, "__name__", "raise"), *map(str, arguments or ())])
    return f"{RAISED} ({said}{f', in {place[0]}' if place else ''})"


@functools.cache
def host() -> tuple[str, str, str]:
    """Return this machine's triple, processor and features, as LLVM names them."""
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot ask every operating system
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def vector_unit() -> tuple[str, int]:
    """Return the name of this CPU's widest vector instructions, and their width in bits."""
    triple, _, features = host()
    for feature, name, bits in (("+avx512bw", "AVX-512", 512), ("+avx2", "AVX2", 256)):
        if feature in features.split(","):
            return name, bits
    return "NEON" if triple.startswith(("aarch64", "arm64")) else "128-bit vectors", 128


def model_name() -> str:
    """Return the processor's name, for display."""
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        lines = []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def target_machine() -> Any:
    """Create an LLVM code generator for this machine."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, processor, features = host()
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=processor,
        features=features,
        opt=3,
        reloc="static" if triple.startswith("x86") else "default",
        codemodel="jitdefault",
        jit=True,
    )


def _build(captured: CapturedCode, is_checked: bool, notify: Notify) -> tuple[bytes, bool]:
    notify("compiling for the CPU (once for each size of problem)")
    from secateur.targets.compiler import cpu

    bits = vector_unit()[1]
    code, needs_runtime, portable = cpu.build(captured, target_machine(), bits, is_checked)
    return bytes([needs_runtime]) + code, portable


def _load(entry: bytes) -> Any:
    needs_runtime, code = entry[0], entry[1:]
    if needs_runtime:
        from secateur.targets.compiler import cpu

        cpu.start_runtime()
    with _loading:
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
    return engine
