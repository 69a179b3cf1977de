"""Describes AMD's GPUs to the compiler. It follows LLVM's "User Guide for AMDGPU Backend".

A wavefront has one program counter. Its lanes take the sides of a branch in turn, so those that
are elsewhere cannot be waited for: an operation of the warp checks that all are present.
"""

import re
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from secateur.common.errors import CompileError, GpuError
from secateur.targets import rocm
from secateur.targets.compiler.emitter import Processor
from secateur.targets.compiler.forms import Style
from secateur.targets.compiler.intrinsics import I8, I32, call
from secateur.targets.compiler.pairs import Pairs
from secateur.targets.compiler.vendor import CONSTANT_SPACE, SHARED_SPACE, Vendor, assembly
from secateur.targets.device import BLOCK, LARGE_BLOCK

_TRIPLE = "amdgcn-amd-amdhsa"
_VERSION = 500  # of code objects. ROCm 6 and 7 load it, and it settles where hidden arguments are
_HIDDEN = {"block_count": (0, I32), "block_size": (12, ir.IntType(16))}
_IDS = {"thread": "workitem", "block": "workgroup"}
_FLAGS = f"""
!llvm.module.flags = !{{!0}}
!0 = !{{i32 1, !"amdhsa_code_object_version", i32 {_VERSION}}}
"""

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_REWRITES = (
    # The stack has an address space of its own, while Numba knows only generic pointers.
    (
        rf"^  %({_NAME}) = (alloca .*, align \d+)(, !.*)?$",
        lambda found: (
            f"  %stack.{found.start()} = {found[2]}, addrspace(5)\n"
            f"  %{found[1]} = addrspacecast ptr addrspace(5) %stack.{found.start()} to ptr"
        ),
    ),
    (r"^  (tail )?call void @llvm\.lifetime\..*$", ""),  # these take no pointer that was cast
    # Atomics are for the threads of one card, on all its dies. llvmlite cannot give them a scope.
    (
        rf"^(  %{_NAME} = (?:atomicrmw|cmpxchg|load atomic) .*?) (monotonic|acquire|release)\b",
        r'\1 syncscope("agent") \2',
    ),
)

_USED_BY_OCML = (
    *("fmuladd", "ldexp", "frexp", "canonicalize"),
    *("exp.f32", "exp2.f32", "log.f32", "log2.f32", "log10.f32"),
)
# OCML reads its settings from constants. These ask for IEEE arithmetic.
_SETTINGS = {
    "finite_only_opt": 0,
    "unsafe_math_opt": 0,
    "daz_opt": 0,
    "correctly_rounded_sqrt32": 1,
}
_FREXP = """
    declare {kind} @__ocml_frexp_f{bits}({kind}, ptr addrspace(5))
    define {kind} @__ocml_generic_frexp_f{bits}({kind} %number, ptr %exponent) {{
        %slot = alloca i32, addrspace(5)
        %fraction = call {kind} @__ocml_frexp_f{bits}({kind} %number, ptr addrspace(5) %slot)
        %found = load i32, ptr addrspace(5) %slot
        store i32 %found, ptr %exponent
        ret {kind} %fraction
    }}
"""


class Amdgpu(Vendor):
    """The target for one of `rocm.ARCHITECTURES`."""

    intrinsics = tuple(f"llvm.{name}." for name in ("amdgcn", *_USED_BY_OCML))
    maths_prefix = "__ocml_"

    def __init__(self, architecture: str) -> None:
        rocm.linker()  # its absence is reported before any work is done
        self.warp = rocm.wavefront(architecture)
        self.family, self.lanes = f"wavefrontsize{self.warp}", Style(pairs=Pairs)
        self.processor = Processor(_TRIPLE, architecture, f"+{self.family}", is_binary=True)
        self._layout = str(self.processor.machine().target_data)

    def adopt(self, module: Any) -> Any:
        module.triple, module.data_layout = _TRIPLE, self._layout
        return module

    def kernel_header(self, name: str, parameters: list[tuple[str, str]], is_large: bool) -> str:
        declared = ", ".join(
            f"ptr addrspace(1) {each}.global" if kind == "ptr" else f"{kind} {each}"
            for kind, each in parameters
        )
        casts = [
            f"{each} = addrspacecast ptr addrspace(1) {each}.global to ptr"
            for kind, each in parameters
            if kind == "ptr"
        ]
        limits = f'"amdgpu-flat-work-group-size"="1,{LARGE_BLOCK if is_large else BLOCK}"'
        head = f"define protected amdgpu_kernel void @{name}({declared}) {limits} {{"
        return "\n".join([_FLAGS, head, *casts])

    def prepared(self, module: Any) -> Any:
        # Until all is inlined, any call may hide a barrier, and must not be copied into branches.
        for function in module.functions:
            if not function.is_declaration:
                function.add_function_attribute("convergent")
        text = str(module)
        for pattern, replacement in _REWRITES:
            text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
        module = llvm.parse_assembly(text)
        module.verify()  # that no stack slot has been missed
        return module

    def loadable(self, code: bytes) -> bytes:
        if rocm.has_unbounded_stack(code):
            raise CompileError(
                "the problem cannot be compiled for an AMD GPU, whose stack has a fixed size: a "
                "function calls itself; write it as a loop"
            )
        return rocm.link(code)

    def maths_library(self) -> Any:
        bitcode = rocm.maths_library()
        try:
            library = self.adopt(llvm.parse_bitcode(bitcode))
        except RuntimeError as error:
            raise GpuError(
                f"ROCm's maths library (ocml.bc) is damaged, or newer than LLVM "
                f"{llvm.llvm_version_info[0]}; set ROCM_PATH to a folder with an older one, such "
                "as conda-forge's rocm-device-libs 6.4"
            ) from error
        name = self.processor.name  # gfx90a is version 9.0.10
        version = 1000 * int(name[3:-2]) + 100 * int(name[-2]) + int(name[-1], 16)
        settings = {each: f"i8 {value}" for each, value in _SETTINGS.items()}
        settings |= {"ISA_version": f"i32 {version}", "ABI_version": f"i32 {_VERSION}"}
        settings["wavefrontsize64"] = f"i8 {int(self.warp == 64)}"
        space = f"addrspace({CONSTANT_SPACE})"
        lines = [f"@__oclc_{n} = linkonce_odr {space} constant {v}" for n, v in settings.items()]
        lines += _FREXP.format(kind="double", bits=64), _FREXP.format(kind="float", bits=32)
        library.link_in(self.adopt(llvm.parse_assembly("\n".join(lines))))
        return library

    def maths_symbol(self, name: str, is_single: bool) -> str:
        name = "generic_frexp" if name == "frexp" else name
        return f"{self.maths_prefix}{name}_f{32 if is_single else 64}"

    def position(self, builder: Any, name: str) -> Any:
        if name in _IDS:
            return call(builder, f"llvm.amdgcn.{_IDS[name]}.id.x", I32)
        offset, kind = _HIDDEN[name]
        hidden = call(builder, "llvm.amdgcn.implicitarg.ptr", I8.as_pointer(CONSTANT_SPACE))
        at = builder.gep(hidden, [I32(offset)], inbounds=True)
        return builder.zext(builder.load(builder.bitcast(at, kind.as_pointer(CONSTANT_SPACE))), I32)

    def is_warp_split(self, builder: Any) -> Any:
        mask = ir.IntType(self.warp)
        present = call(builder, f"llvm.amdgcn.ballot.i{self.warp}", mask, ir.IntType(1)(1))
        return builder.icmp_signed("!=", present, mask(-1))

    def meet_warp(self, builder: Any) -> None:
        _barrier(builder, "wave", "wavefront")

    def meet_block(self, builder: Any) -> None:
        _barrier(builder, "s", "workgroup")

    def count_in_block(self, builder: Any, flag: Any) -> Any:
        """A barrier counts nothing, so a word of shared memory does. Any thread may be gone."""
        if (count := builder.module.globals.get("arrived")) is None:
            count = ir.GlobalVariable(builder.module, I32, "arrived", SHARED_SPACE)
            count.linkage, count.initializer = "linkonce_odr", I32(ir.Undefined)
        builder.atomic_rmw("xchg", count, I32(0), "monotonic")
        self.meet_block(builder)
        builder.atomic_rmw("add", count, builder.zext(flag, I32), "monotonic")
        self.meet_block(builder)
        total = builder.load(count)
        self.meet_block(builder)  # all have read it before the next meeting clears it
        return total

    def exchange(self, builder: Any, word: Any, distance: int) -> Any:
        lane = builder.and_(self.position(builder, "thread"), I32(self.warp - 1))
        address = builder.shl(builder.xor(lane, I32(distance)), I32(2))
        return call(builder, "llvm.amdgcn.ds.bpermute", I32, address, word)

    def least_in_warp(self, builder: Any, number: Any) -> None:
        return None

    def load_fresh(self, builder: Any, pointer: Any) -> Any:
        return builder.load_atomic(pointer, "monotonic", 8)

    def load_published(self, builder: Any, pointer: Any) -> Any:
        return builder.load_atomic(pointer, "acquire", 8)

    def publish(self, builder: Any, pointer: Any, expected: Any, value: Any) -> Any:
        outcome = builder.cmpxchg(pointer, expected, value, "release", "monotonic")
        return builder.extract_value(outcome, 0)

    def rough_log_over(self, builder: Any, number: Any, divisor: Any) -> Any:
        logarithm = call(builder, "llvm.amdgcn.log.f32", number.type, number)
        return builder.fmul(logarithm, call(builder, "llvm.amdgcn.rcp.f32", number.type, divisor))

    def hide(self, builder: Any, word: Any) -> Any:
        return assembly(builder, "", "=v,0", word)


def _barrier(builder: Any, kind: str, scope: str) -> None:
    """A barrier orders no memory by itself."""
    builder.fence("release", scope)
    call(builder, f"llvm.amdgcn.{kind}.barrier", ir.VoidType())
    builder.fence("acquire", scope)
