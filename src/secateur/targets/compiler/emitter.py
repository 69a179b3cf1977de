"""Optimises a GPU's kernel and emits its code, in a process of its own.

That process runs while this one lowers the next kernel. It also has LLVM's global settings to
itself, and if LLVM gives up and aborts, it takes nothing else with it.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from secateur.common.errors import CompileError
from secateur.targets.compiler import modules

# A loop up to this size is unrolled whole, which lets its arrays be registers. Unrolling in part is
# left to the driver's assembler, which does it anyway.
_UNROLLING = "-unroll-threshold-aggressive=700", "-unroll-allow-partial=0", "-unroll-runtime=0"

# Those of LLVM's intrinsics that any GPU has instructions for.
_PORTABLE_INTRINSICS = {
    *("abs", "smax", "smin", "umax", "umin", "scmp", "ucmp", "fshl", "fshr"),
    *("ctpop", "ctlz", "cttz", "bswap", "bitreverse"),
    *("sadd", "uadd", "ssub", "usub", "smul", "umul"),
    # Numba vectorises some functions of its own. LLVM takes these apart again.
    *("vector.reduce", "masked.load", "masked.store", "masked.gather", "masked.scatter"),
    *("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "round", "nearbyint", "roundeven"),
    *("copysign", "fma", "minnum", "maxnum", "minimum", "maximum"),
    *("is.fpclass", "fptosi", "fptoui"),
    *("memcpy", "memmove", "memset", "lifetime", "assume", "experimental.noalias", "trap"),
}


class Processor(NamedTuple):
    """A kind of GPU, as LLVM names it."""

    triple: str
    name: str
    features: str
    is_binary: bool = False
    """Whether its code is an object file, and not assembly."""

    def machine(self) -> Any:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        return llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.name, features=self.features, opt=3, codemodel="small"
        )


class EmitJob(NamedTuple):
    """The settings with which the process compiles a module."""

    processor: Processor
    exported: tuple[str, ...]
    supplied: tuple[str, ...]
    """The prefixes of the symbols that it may leave undefined."""
    unrolls: bool


class Emission(NamedTuple):
    """The result of a job: the code, or else the symbols that are missing."""

    missing: list[str]
    code: bytes


@contextlib.contextmanager
def started(job: EmitJob, bitcode: bytes) -> Iterator[Callable[[], Emission]]:
    """Start the process, and give a call that waits for it. It does not outlast the context."""

    def outcome() -> Emission:
        output, errors = process.communicate()
        if process.returncode:
            said = errors.decode(errors="replace").strip().splitlines()
            cause = said[-1] if said else f"it ended with status {process.returncode}"
            cause = cause.removeprefix("error: <unknown>:0:0: ")
            raise CompileError(f"the problem cannot be compiled for the GPU; LLVM failed: {cause}")
        return Emission(*pickle.loads(output))

    with tempfile.TemporaryFile() as given:  # a pipe would make us wait until it has started
        pickle.dump((job, bitcode), given)
        given.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # out of reach of Ctrl-C, which is the caller's to handle
        )
    with process:
        try:
            yield outcome
        finally:
            process.kill()


def serve() -> None:
    """Run in the child process: read a job from standard input, and write back its `Emission`."""
    job, bitcode = pickle.load(sys.stdin.buffer)
    module, machine = llvm.parse_bitcode(bitcode), job.processor.machine()
    for option in _UNROLLING:
        llvm.set_option("secateur", option)
    modules.export_only(module, job.exported)
    modules.optimise(module, machine, vectorise=False, unroll=job.unrolls)
    supplied = *job.supplied, *(f"llvm.{name}." for name in _PORTABLE_INTRINSICS)
    missing = [name for name in modules.undefined(module) if not f"{name}.".startswith(supplied)]
    missing += modules.addresses(module)
    code = b""
    if not missing:
        is_binary = job.processor.is_binary
        code = machine.emit_object(module) if is_binary else machine.emit_assembly(module).encode()
    pickle.dump((missing, code), sys.stdout.buffer)
