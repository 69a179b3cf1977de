"""The host processor as a device. Kernels are called through ctypes, which releases the GIL."""

import contextlib
import ctypes
import functools
import math
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

from secateur.common.errors import RAISED, CompileError, VerificationError
from secateur.targets import compilers, records
from secateur.targets.cpu_code import Code
from secateur.targets.device import Notify, Source

# Seconds in general code, after which exact code is worth compiling for the next run, and for this.
_REPAYS_LATER, _REPAYS_NOW = 0.15, 1.5


class HostMemory:
    """The memory operations of a device whose arrays are NumPy's."""

    lockstep = usual_threads = 1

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


class _Program:
    """The code of one source. General code gives way to exact code once it has run for long.

    The two work on the same memory, so that can happen between any two calls.
    """

    def __init__(self, source: Source, notify: Notify) -> None:
        self._exact: Code | None = None
        self._job: Future[None] | None = None
        self._first_call, self._seconds, self._lock = math.inf, 0.0, threading.Lock()
        mode = compilers.mode()
        code = Code(source, is_general=mode == "general")
        if mode == "auto" and not code.is_at_hand:
            general = Code(source, is_general=True)
            if general.await_elsewhere(notify):
                code, self._exact = general, code
        self.engine = code.load(notify)

    @property
    def is_final(self) -> bool:
        return self._exact is None

    def note_call(self, began: float) -> None:
        """Count a call that has just ended, and take the next step towards exact code if due."""
        now = time.perf_counter()
        with self._lock:
            self._first_call, self._seconds = (
                min(self._first_call, began),
                self._seconds + now - began,
            )
            if self._exact and self._job and self._job.done():
                exact, self._exact = self._exact, None
                if exact.is_at_hand:
                    self.engine = exact.load()
            elif (
                self._exact
                and not self._job
                and min(self._seconds, now - self._first_call) > _REPAYS_NOW
            ):
                if self._exact.is_unchanged:
                    self._job = self._exact.order() or _on_a_thread(self._exact)
                else:
                    self._exact = None

    def close(self) -> None:
        with self._lock:
            exact, self._exact = self._exact, None
        if exact and not self._job and self._seconds > _REPAYS_LATER and exact.is_unchanged:
            exact.order_for_later()


def _on_a_thread(code: Code) -> Future[None]:
    """Compile within this process, as where the cache cannot be written."""
    job: Future[None] = Future()

    def compile() -> None:
        with contextlib.suppress(CompileError):  # the general code does no worse than before
            code.load()
        job.set_result(None)

    threading.Thread(target=compile, name="secateur-host", daemon=True).start()
    return job


class CpuKernel:
    """A kernel that runs to its end on the calling thread."""

    resident_threads, agrees_with_host = 1, True

    def __init__(self, program: _Program, symbol: str) -> None:
        self._program, self._symbol = program, symbol

    def bind(self, threads: int, *arguments: Any) -> Callable[[], None]:
        outputs = (ctypes.c_int64 * 2)()  # Numba's slots for a return value and an exception
        start, program = ctypes.addressof(outputs), self._program
        words = [start, start + 8, *records.flatten(arguments)]
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * len(words))

        @functools.cache  # which also keeps alive the engines, and so their code
        def function_in(engine: Any) -> Any:
            return prototype(engine.get_function_address(self._symbol))

        def call(_alive: Any = (outputs, arguments)) -> None:
            began = time.perf_counter()
            if function_in(program.engine)(*words) > 0:
                raise VerificationError(_raised(outputs[1]))
            if not program.is_final:
                program.note_call(began)

        return call


class Cpu(HostMemory):
    """The `Device` that compiles kernels for this machine's processor."""

    name = "cpu"

    def __init__(self) -> None:
        self._programs: list[_Program] = []

    def compile(self, source: Source, notify: Notify) -> dict[Callable[..., None], CpuKernel]:
        self._programs.append(program := _Program(source, notify))
        return {kernel: CpuKernel(program, kernel.__name__) for kernel in source.kernels}

    def close(self) -> None:
        while self._programs:
            self._programs.pop().close()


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
