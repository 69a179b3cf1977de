"""The compiler's back end for GPUs, which turns each kernel into assembly. No card is needed."""

import functools
from collections.abc import Callable
from contextlib import ExitStack

import llvmlite.binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from secateur.targets.capture import CapturedCode
from secateur.targets.compiler import emitter, frontend, gpu_maths, last_bit, modules
from secateur.targets.compiler.diagnosis import explained, unresolved
from secateur.targets.compiler.gpu_general import GeneralGpuIntrinsics
from secateur.targets.compiler.gpu_intrinsics import BLOCK_MEMORY, GpuIntrinsics
from secateur.targets.compiler.lanes import LaneIntrinsics
from secateur.targets.compiler.nvptx import Nvptx
from secateur.targets.device import LARGE_BLOCK, Program
from secateur.targets.lanes import Width
from secateur.targets.sizes import GPU_TABLE, GPU_WORDS, TABLE

MOST_REGISTERS = 10  # per vector of lanes


def build(captured: CapturedCode, architecture: int) -> Program:
    """Compile the kernels for an architecture. Raise `CompileError` for what a GPU cannot do."""
    vendor, dialect = _target(architecture, captured.is_general)
    supplied = BLOCK_MEMORY, vendor.INTRINSICS
    waits: dict[str, Callable[[], emitter.Emission]] = {}

    def begin(unit: frontend.Unit) -> None:
        module = gpu_maths.linked(unit.module, vendor, dialect)
        module.link_in(vendor.adopt(llvm.parse_assembly(_entry(unit, vendor))))
        if captured.is_general:
            module.link_in(vendor.adopt(llvm.parse_assembly(_table(vendor))))
        job = emitter.EmitJob(
            vendor.processor, (unit.name, GPU_TABLE), supplied, not captured.is_general
        )
        waits[unit.name] = processes.enter_context(emitter.started(job, module.as_bitcode()))

    with ExitStack() as processes:
        with global_compiler_lock, explained(captured, "GPU"):
            units = frontend.lower(captured, dialect, begin)
            decision = last_bit.decision(units)
        kernels = {}
        for unit in units:
            missing, kernels[unit.name] = waits[unit.name]()
            if missing:
                raise unresolved(missing, [unit], "GPU")
    return Program(kernels, decision)


@functools.cache
def _target(architecture: int, is_general: bool) -> tuple[Nvptx, frontend.Dialect]:
    vendor = Nvptx(architecture)
    own = GeneralGpuIntrinsics(vendor) if is_general else GpuIntrinsics(vendor)
    intrinsics = own.table() | LaneIntrinsics(vendor.lanes).table()
    width = functools.partial(_width, has_pairs=vendor.lanes.pairs is not None)
    return vendor, frontend.Dialect(intrinsics, width)


def _entry(unit: frontend.Unit, vendor: Nvptx) -> str:
    """Return a kernel's entry point in LLVM. A thread that raises sets the word passed first."""
    kinds = [each.type for each in unit.module.get_function(unit.symbol).arguments][2:]
    given = "".join(f", {kind} %a{index}" for index, kind in enumerate(kinds))
    # A kernel that has a multiprocessor to itself gets no more registers than a large block has.
    most_threads = LARGE_BLOCK if BLOCK_MEMORY in modules.undefined(unit.module) else None
    return f"""
        ; Arrays on a GPU have no owner, so there are no references to count.
        define void @NRT_incref(ptr %owner) alwaysinline {{ ret void }}
        define void @NRT_decref(ptr %owner) alwaysinline {{ ret void }}

        declare i32 @"{unit.symbol}"(ptr, ptr{given})
        {vendor.kernel_header(unit.name, f"ptr %raised{given}", most_threads)} {{
            %result = alloca i64
            %exception = alloca ptr
            %status = call i32 @"{unit.symbol}"(ptr %result, ptr %exception{given})
            %has_raised = icmp sgt i32 %status, 0
            br i1 %has_raised, label %report, label %end
        report:
            store volatile i32 1, ptr %raised
            br label %end
        end:
            ret void
        }}
    """


def _table(vendor: Nvptx) -> str:
    """Return the table of sizes in LLVM. It is constant memory, which the host fills."""
    space = f"addrspace({vendor.CONSTANT_SPACE})"
    return f"""
        @{GPU_TABLE} = {space} externally_initialized global [{GPU_WORDS} x i64] zeroinitializer
        @{TABLE} = constant ptr addrspacecast (ptr {space} @{GPU_TABLE} to ptr)
    """


def _width(width: Width, has_pairs: bool) -> int:
    """Choose the width that wastes least, in unused lanes and in the overhead of a loop."""
    per_word = 2 if has_pairs and width.bits == 16 else 1
    most = MOST_REGISTERS * per_word * 32 // max(width.bits, 32)
    return min(range(4, most + 1, 4), key=lambda count: -(-width.needed // count) * (count + 0.6))
