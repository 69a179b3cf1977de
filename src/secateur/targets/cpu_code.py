"""Provides the machine code of kernels for this processor, from the cache or else a compiler."""

import ctypes
import functools
import platform
import threading
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from secateur.targets.capture import CapturedCode, capture
from secateur.targets.compilation import Compilation
from secateur.targets.device import Notify, Source
from secateur.targets.sizes import TABLE, Sizes

_COMPILING = "compiling for the CPU (once for each kind of problem)"

_exact_engines: dict[str, Any] = {}
_loading = threading.Lock()


class Code(Compilation):
    """The kernels of a source, for its exact sizes or for all."""

    def __init__(self, source: Source, is_general: bool) -> None:
        self._sizes = Sizes() if is_general else None
        captured = capture(source, sizes=self._sizes)
        target = repr((host(), vector_unit(), source.is_checked))
        build = functools.partial(_build, captured, source.is_checked)
        super().__init__(captured, target, build, _COMPILING)

    @property
    def is_at_hand(self) -> bool:
        return self.name in _exact_engines or self.is_stored

    def load(self, notify: Notify = lambda notice: None) -> Any:
        """Return an engine that holds the code, which is compiled here if it is not at hand."""
        if engine := _exact_engines.get(self.name or ""):
            return engine
        entry, portable = self.fetch(notify)
        engine = _load(entry)
        engine.captured = self._captured  # keeps alive the arrays that the code may point to
        if self._sizes:
            engine.sizes, engine.table = self._sizes, self._sizes.table(lambda own: own.ctypes.data)
            pointer = ctypes.c_int64.from_address(engine.get_global_value_address(TABLE))
            pointer.value = engine.table.ctypes.data
        elif self.name and portable:
            _exact_engines[self.name] = engine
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
