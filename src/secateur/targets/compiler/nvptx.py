"""Describes NVIDIA's GPUs to the compiler: the target, its intrinsics and its maths library."""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from secateur.targets import cuda
from secateur.targets.compiler import ptx_errata
from secateur.targets.compiler.emitter import Processor
from secateur.targets.compiler.forms import Style
from secateur.targets.compiler.intrinsics import I32, I64, call
from secateur.targets.compiler.pairs import Pairs
from secateur.targets.compiler.vendor import Vendor, assembly, halves, joined
from secateur.targets.device import LARGE_BLOCK

REDUCTIONS_FROM = 80  # the first architecture that reduces over a warp in one instruction
PAIRS_FROM = 90  # the first with instructions on two 16-bit lanes
_TRIPLE = "nvptx64-nvidia-cuda"
_PTX = "+ptx80"  # the version that every driver for CUDA 12 reads
_WHOLE_WARP = I32(-1)
_REGISTERS = {"thread": "tid", "block_size": "ntid", "block": "ctaid", "block_count": "nctaid"}


class Nvptx(Vendor):
    """The target for one of `cuda.ARCHITECTURES`."""

    intrinsics, maths_prefix, warp = ("llvm.nvvm.",), "__nv_", cuda.WARP

    def __init__(self, architecture: int) -> None:
        self.family = f"sm_{architecture}"
        self.processor = Processor(_TRIPLE, self.family, _PTX)
        self._layout = str(self.processor.machine().target_data)
        self._has_reductions = architecture >= REDUCTIONS_FROM
        self._has_errata = architecture >= PAIRS_FROM
        self.lanes = Style(pairs=PackedPairs if architecture >= PAIRS_FROM else None)

    def adopt(self, module: Any) -> Any:
        module.triple, module.data_layout = _TRIPLE, self._layout
        return module

    def kernel_header(self, name: str, parameters: list[tuple[str, str]], is_large: bool) -> str:
        limit = f' "nvvm.maxntid"="{LARGE_BLOCK}"' * is_large
        return f"define ptx_kernel void @{name}({', '.join(map(' '.join, parameters))}){limit} {{"

    def prepared(self, module: Any) -> Any:
        return module

    def loadable(self, code: bytes) -> bytes:
        return ptx_errata.evaded(code.decode()).encode() if self._has_errata else code

    def maths_library(self) -> Any:
        return self.adopt(llvm.parse_bitcode(cuda.maths_library()))

    def maths_symbol(self, name: str, is_single: bool) -> str:
        return f"{self.maths_prefix}{name}{'f' * is_single}"

    def position(self, builder: Any, name: str) -> Any:
        return call(builder, f"llvm.nvvm.read.ptx.sreg.{_REGISTERS[name]}.x", I32)

    def is_warp_split(self, builder: Any) -> None:
        return None

    def meet_warp(self, builder: Any) -> None:
        call(builder, "llvm.nvvm.bar.warp.sync", ir.VoidType(), _WHOLE_WARP)

    def meet_block(self, builder: Any) -> None:
        call(builder, "llvm.nvvm.barrier0", ir.VoidType())

    def count_in_block(self, builder: Any, flag: Any) -> Any:
        return call(builder, "llvm.nvvm.barrier0.popc", I32, builder.zext(flag, I32))

    def exchange(self, builder: Any, word: Any, distance: int) -> Any:
        arguments = _WHOLE_WARP, word, I32(distance), I32(self.warp - 1)
        return call(builder, "llvm.nvvm.shfl.sync.bfly.i32", I32, *arguments)

    def least_in_warp(self, builder: Any, number: Any) -> Any | None:
        """Find the least upper half, and then the least lower half among those that have it."""
        if not self._has_reductions:
            return None
        own_lower, own_upper = halves(builder, number)
        upper = call(builder, "llvm.nvvm.redux.sync.min", I32, own_upper, _WHOLE_WARP)
        rival = builder.select(builder.icmp_signed("==", own_upper, upper), own_lower, I32(-1))
        lower = call(builder, "llvm.nvvm.redux.sync.umin", I32, rival, _WHOLE_WARP)
        return joined(builder, lower, upper)

    def load_fresh(self, builder: Any, pointer: Any) -> Any:
        signature = ir.FunctionType(I64, [pointer.type])
        return builder.asm(signature, "ld.volatile.u64 $0, [$1];", "=l,l", [pointer], True)

    load_published = load_fresh  # all such loads go to the one cache that the card shares

    def publish(self, builder: Any, pointer: Any, expected: Any, value: Any) -> Any:
        """A fence would empty the L1 cache."""
        signature = ir.FunctionType(I64, [pointer.type, I64, I64])
        text = "atom.release.gpu.cas.b64 $0, [$1], $2, $3;"
        return builder.asm(signature, text, "=l,l,l,l,~{memory}", [pointer, expected, value], True)

    def rough_log_over(self, builder: Any, number: Any, divisor: Any) -> Any:
        logarithm = call(builder, "llvm.nvvm.lg2.approx.ftz.f", number.type, number)
        inverse = call(builder, "llvm.nvvm.rcp.approx.ftz.f", number.type, divisor)
        return builder.fmul(logarithm, inverse)

    def hide(self, builder: Any, word: Any) -> Any:
        return _assembly(builder, "mov.b32 $0, $1;", word)


class PackedPairs(Pairs):
    """Pairs in sm_90's instructions, where an addition and a maximum fuse to one."""

    _alignment = 4

    def less(self, builder: Any, left: Any, right: Any) -> Any:
        least = self.combine(builder, "min", left, right)
        words = self._split(builder, self.combine(builder, "xor", least, right))
        flags = [_assembly(builder, "min.u16x2 $0, $1, $2;", word, I32(0x10001)) for word in words]
        return self._collect(builder, flags, 0)

    def keep(self, builder: Any, value: Any, bits: Any) -> Any:
        kept = []
        for index, word in enumerate(self._split(builder, value)):
            half = builder.trunc(builder.lshr(bits, I64(index // 16 * 32)), I32)
            low, high = (builder.shl(half, I32(31 - index % 16 * 2 - lane)) for lane in (0, 1))
            # This selector fills each half with the sign bit of one operand.
            kept.append(builder.and_(word, _permute(builder, low, high, 0xFFBB)))
        return self._join(builder, kept)

    def total(self, builder: Any, value: Any) -> Any:
        total = I32(0)
        for word in self._split(builder, value):
            total = _assembly(builder, "dp2a.lo.s32.s32 $0, $1, 0x0101, $2;", word, total)
        return builder.sext(total, I64)

    def _choose(self, builder: Any, test: Any, value: Any, other: Any) -> Any:
        flags = _assembly(builder, "min.u16x2 $0, $1, $2;", test, I32(0x10001))
        mask = builder.mul(flags, I32(0xFFFF))
        return builder.xor(other, builder.and_(builder.xor(value, other), mask))

    def _operate(self, builder: Any, operation: str, left: Any, right: Any) -> Any:
        if operation == "mul":  # a product's low half depends on the low halves alone
            high = builder.mul(builder.lshr(left, I32(16)), builder.lshr(right, I32(16)))
            return _permute(builder, builder.mul(left, right), high, 0x5410)
        if operation == "sub":  # PTX has no packed subtraction, but a - b = a + ~b + 1
            short = self._operate(builder, "add", left, builder.not_(right))
            return self._operate(builder, "add", short, I32(0x10001))
        return super()._operate(builder, operation, left, right)

    def _pair(self, builder: Any, low: Any, high: Any, halves: tuple[int, int]) -> Any:
        return _permute(builder, low, high, 0x5410 + 0x0022 * halves[0] + 0x2200 * halves[1])


def _assembly(builder: Any, text: str, *words: Any) -> Any:
    return assembly(builder, text, "=r" + ",r" * len(words), *words)


def _permute(builder: Any, low: Any, high: Any, selector: int) -> Any:
    return call(builder, "llvm.nvvm.prmt", I32, low, high, I32(selector))
