"""The compiler's back end for GPUs, which turns each kernel into what a driver loads."""

import functools
from collections.abc import Callable
from contextlib import ExitStack

import llvmlite.binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from secateur.targets import cuda, rocm
from secateur.targets.capture import CapturedCode
from secateur.targets.compiler import emitter, frontend, gpu_maths, last_bit, modules
from secateur.targets.compiler.amdgpu import Amdgpu
from secateur.targets.compiler.diagnosis import explained, unresolved
from secateur.targets.compiler.gpu_general import GeneralGpuIntrinsics
from secateur.targets.compiler.gpu_intrinsics import BLOCK_MEMORY, IS_LARGE, GpuIntrinsics
from secateur.targets.compiler.lanes import LaneIntrinsics
from secateur.targets.compiler.nvptx import Nvptx
from secateur.targets.compiler.vendor import CONSTANT_SPACE, Vendor
from secateur.targets.device import Program
from secateur.targets.lanes import Width
from secateur.targets.sizes import GPU_TABLE, GPU_WORDS, TABLE

MOST_REGISTERS = 10  # per vector of lanes


_dialects: dict[tuple[str, bool], frontend.Dialect] = {}


@functools.cache
def vendor_for(architecture: str) -> Vendor:
    """Return the target for an architecture such as `sm_90` or `gfx90a`."""
    if rocm.is_named(architecture):
        return Amdgpu(rocm.architecture_for(architecture))
    return Nvptx(cuda.architecture_for(architecture))


def build(captured: CapturedCode, vendor: Vendor) -> Program:
    """Compile the kernels for an architecture. Raise `CompileError` for what a GPU cannot do."""
    dialect = _dialect(vendor, captured.is_general)
    supplied = BLOCK_MEMORY, *vendor.intrinsics
    waits: dict[str, Callable[[], emitter.Emission]] = {}

    def begin(unit: frontend.Unit) -> None:
        module = gpu_maths.linked(unit.module, vendor, dialect)
        module.link_in(vendor.adopt(llvm.parse_assembly(_entry(unit, vendor))))
        if captured.is_general:
            module.link_in(vendor.adopt(llvm.parse_assembly(_table())))
        job = emitter.EmitJob(
            vendor.processor, (unit.name, GPU_TABLE), supplied, not captured.is_general
        )
        bitcode = vendor.prepared(module).as_bitcode()
        waits[unit.name] = processes.enter_context(emitter.started(job, bitcode))

    with ExitStack() as processes:
        with global_compiler_lock, explained(captured, "GPU"):
            units = frontend.lower(captured, dialect, begin)
            decision = last_bit.decision(units)
        kernels = {}
        for unit in units:
            missing, code = waits[unit.name]()
            if missing:
                raise unresolved(missing, [unit], "GPU")
            kernels[unit.name] = vendor.loadable(code)
    return Program(kernels, decision)


def _dialect(vendor: Vendor, is_general: bool) -> frontend.Dialect:
    if (key := (vendor.family, is_general)) not in _dialects:
        own = GeneralGpuIntrinsics(vendor) if is_general else GpuIntrinsics(vendor)
        intrinsics = own.table() | LaneIntrinsics(vendor.lanes).table()
        width = functools.partial(_width, has_pairs=vendor.lanes.pairs is not None)
        _dialects[key] = frontend.Dialect(intrinsics, width)
    return _dialects[key]


def _entry(unit: frontend.Unit, vendor: Vendor) -> str:
    """Return a kernel's entry point in LLVM. A thread that raises sets the word passed first."""
    arguments = [*unit.module.get_function(unit.symbol).arguments][2:]
    parameters = [(str(each.type), f"%a{index}") for index, each in enumerate(arguments)]
    given = "".join(f", {kind} {name}" for kind, name in parameters)
    # A kernel that has a multiprocessor to itself gets no more registers than a large block has.
    is_large = BLOCK_MEMORY in modules.undefined(unit.module)
    return f"""
        ; Arrays on a GPU have no owner, so there are no references to count.
        define void @NRT_incref(ptr %owner) alwaysinline {{ ret void }}
        define void @NRT_decref(ptr %owner) alwaysinline {{ ret void }}

        @{IS_LARGE} = constant i8 {int(is_large)}
        declare i32 @"{unit.symbol}"(ptr, ptr{given})
        {vendor.kernel_header(unit.name, [("ptr", "%raised"), *parameters], is_large)}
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


def _table() -> str:
    """Return the table of sizes in LLVM. It is constant memory, which the host fills."""
    space, words = f"addrspace({CONSTANT_SPACE})", f"[{GPU_WORDS} x i64]"
    return f"""
        @{GPU_TABLE} = protected {space} externally_initialized global {words} zeroinitializer
        @{TABLE} = constant ptr addrspacecast (ptr {space} @{GPU_TABLE} to ptr)
    """


def _width(width: Width, has_pairs: bool) -> int:
    """Choose the width that wastes least, in unused lanes and in the overhead of a loop."""
    per_word = 2 if has_pairs and width.bits == 16 else 1
    most = MOST_REGISTERS * per_word * 32 // max(width.bits, 32)
    return min(range(4, most + 1, 4), key=lambda count: -(-width.needed // count) * (count + 0.6))
