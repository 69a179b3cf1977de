"""Provides the machine code of kernels for this processor, from the cache or else a compiler."""

import ctypes
import functools
import platform
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from secateur.targets import cache, compilers
from secateur.targets.capture import CapturedCode, capture
from secateur.targets.device import Notify, Source
from secateur.targets.sizes import TABLE, Sizes

_COMPILING = "compiling for the CPU (once for each kind of problem)"

_exact_engines: dict[str, Any] = {}
_loading = threading.Lock()


class Code:
    """The kernels of a source, for its exact sizes or for all."""

    def __init__(self, source: Source, is_general: bool) -> None:
        self._sizes = Sizes() if is_general else None
        self._captured = capture(source, sizes=self._sizes)
        self._target = repr((host(), vector_unit(), source.is_checked))
        self._name = cache.key(self._captured, self._target)
        self._build = functools.partial(_build, self._captured, source.is_checked)

    @property
    def is_at_hand(self) -> bool:
        return self._name is not None and (self._name in _exact_engines or cache.has(self._name))

    @property
    def is_unchanged(self) -> bool:
        """Whether the global arrays that it refers to still hold what they held."""
        return self._name is not None and self._name == cache.key(self._captured, self._target)

    def order(self) -> Future[None] | None:
        """Have another process compile it, if one can."""
        return compilers.order(self._name, self._build) if self._name else None

    def order_for_later(self) -> None:
        if self._name:
            compilers.order_for_later(self._name, self._build)

    def await_elsewhere(self, notify: Notify) -> bool:
        """Wait for another process to compile it, if need be. Return whether it is at hand."""
        if not self.is_at_hand and (job := self.order()):
            notify(_COMPILING)
            compilers.wait_for(job)
        return self.is_at_hand

    def load(self, notify: Notify) -> Any:
        """Return an engine that holds the code, which is compiled here if it is not at hand."""
        if engine := _exact_engines.get(self._name or ""):
            return engine

        def build() -> tuple[bytes, bool]:
            notify(_COMPILING)
            return self._build()

        entry, portable = cache.fetch(self._name, build)
        engine = _load(entry)
        engine.captured = self._captured  # keeps alive the arrays that the code may point to
        if self._sizes:
            engine.sizes, engine.table = self._sizes, np.array([*self._sizes.words, 0], np.int64)
            pointer = ctypes.c_int64.from_address(engine.get_global_value_address(TABLE))
            pointer.value = engine.table.ctypes.data
        elif self._name and portable:
            _exact_engines[self._name] = engine
        return engine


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


def _build(captured: CapturedCode, is_checked: bool) -> tuple[bytes, bool]:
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
