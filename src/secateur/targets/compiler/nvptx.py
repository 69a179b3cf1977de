"""Describes NVIDIA's GPUs to the compiler: the target, its intrinsics and its maths library."""

from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from secateur.targets import cuda
from secateur.targets.compiler.emitter import Processor
from secateur.targets.compiler.forms import Scalars, Style, resize
from secateur.targets.compiler.intrinsics import I32, I64, call

REDUCTIONS_FROM = 80  # the first architecture that reduces over a warp in one instruction
PAIRS_FROM = 90  # the first with instructions on two 16-bit lanes
_TRIPLE = "nvptx64-nvidia-cuda"
_PTX = "+ptx80"  # the version that every driver for CUDA 12 reads
_PAIR = ir.VectorType(ir.IntType(16), 2)
_WHOLE_WARP = I32(-1)
_REGISTERS = {"thread": "tid", "block_size": "ntid", "block": "ctaid", "block_count": "nctaid"}


class Nvptx:
    """The target for one of `cuda.ARCHITECTURES`. Methods that take a builder emit instructions."""

    INTRINSICS, MATHS_PREFIX = "llvm.nvvm.", "__nv_"
    SHARED_SPACE, CONSTANT_SPACE = 3, 4
    WARP = cuda.WARP

    def __init__(self, architecture: int) -> None:
        self.processor = Processor(_TRIPLE, f"sm_{architecture}", _PTX)
        self._layout = str(self.processor.machine().target_data)
        self.has_reductions = architecture >= REDUCTIONS_FROM
        self.lanes = Style(pairs=PackedPairs if architecture >= PAIRS_FROM else None)

    def adopt(self, module: Any) -> Any:
        """Retarget a module to this GPU. Records are laid out alike here and on the host."""
        module.triple, module.data_layout = _TRIPLE, self._layout
        return module

    def kernel_header(self, name: str, parameters: str, most_threads: int | None) -> str:
        limit = f' "nvvm.maxntid"="{most_threads}"' if most_threads else ""
        return f"define ptx_kernel void @{name}({parameters}){limit}"

    def maths_library(self) -> Any:
        """Parse libdevice into a new module."""
        return self.adopt(llvm.parse_bitcode(cuda.maths_library()))

    def maths_symbol(self, name: str, is_single: bool) -> str:
        """Return libdevice's name for a function of C."""
        return f"{self.MATHS_PREFIX}{name}{'f' * is_single}"

    def position(self, builder: Any, name: str) -> Any:
        """Read the `thread` in its block, the `block`, the `block_size` or the `block_count`."""
        return call(builder, f"llvm.nvvm.read.ptx.sreg.{_REGISTERS[name]}.x", I32)

    def meet_warp(self, builder: Any) -> None:
        call(builder, "llvm.nvvm.bar.warp.sync", ir.VoidType(), _WHOLE_WARP)

    def meet_block(self, builder: Any) -> None:
        call(builder, "llvm.nvvm.barrier0", ir.VoidType())

    def count_in_block(self, builder: Any, flag: Any) -> Any:
        """Wait for the block, and count the threads that have not ended and whose flag is set."""
        return call(builder, "llvm.nvvm.barrier0.popc", I32, builder.zext(flag, I32))

    def exchange(self, builder: Any, word: Any, distance: int) -> Any:
        """Fetch the word of the thread whose number in the warp differs in this bit."""
        arguments = _WHOLE_WARP, word, I32(distance), I32(self.WARP - 1)
        return call(builder, "llvm.nvvm.shfl.sync.bfly.i32", I32, *arguments)

    def least_in_warp(self, builder: Any, word: Any, is_signed: bool) -> Any:
        """Reduce the warp's words to the least. This needs `has_reductions`."""
        name = "min" if is_signed else "umin"
        return call(builder, f"llvm.nvvm.redux.sync.{name}", I32, word, _WHOLE_WARP)

    def load_fresh(self, builder: Any, pointer: Any) -> Any:
        """Load an int64 that other threads write."""
        signature = ir.FunctionType(I64, [pointer.type])
        return builder.asm(signature, "ld.volatile.u64 $0, [$1];", "=l,l", [pointer], True)

    def publish(self, builder: Any, pointer: Any, expected: Any, value: Any) -> Any:
        """Compare and swap an int64 after all earlier writes. A fence would empty the L1 cache."""
        signature = ir.FunctionType(I64, [pointer.type, I64, I64])
        text = "atom.release.gpu.cas.b64 $0, [$1], $2, $3;"
        return builder.asm(signature, text, "=l,l,l,l,~{memory}", [pointer, expected, value], True)

    def rough_log_over(self, builder: Any, number: Any, divisor: Any) -> Any:
        """Compute `log2(number) / divisor` of float32s, to about six digits."""
        logarithm = call(builder, "llvm.nvvm.lg2.approx.ftz.f", number.type, number)
        inverse = call(builder, "llvm.nvvm.rcp.approx.ftz.f", number.type, divisor)
        return builder.fmul(logarithm, inverse)

    def hide(self, builder: Any, word: Any) -> Any:
        """Return the same word in a form of which the optimiser knows nothing."""
        return _assembly(builder, "mov.b32 $0, $1;", word)


class PackedPairs(Scalars):
    """Two 16-bit lanes a register. On sm_90, an addition and a maximum fuse to one instruction."""

    def __init__(self, bits: int, count: int) -> None:
        super().__init__(bits, count)
        self.type = ir.ArrayType(I32, count // 2)

    def load(self, builder: Any, pointer: Any) -> Any:
        return self._join(builder, [builder.load(word) for word in self._words(builder, pointer)])

    def store(self, builder: Any, pointer: Any, value: Any) -> None:
        words = self._split(builder, value)
        for word, at in zip(words, self._words(builder, pointer), strict=True):
            builder.store(word, at)

    def lane(self, builder: Any, value: Any, index: int) -> Any:
        word = builder.extract_value(value, index // 2)
        return builder.ashr(word if index % 2 else builder.shl(word, I32(16)), I32(16))

    def build(self, builder: Any, lanes: Sequence[Any]) -> Any:
        wide = [resize(builder, lane, I32) for lane in lanes]
        pairs = zip(wide[::2], wide[1::2], strict=True)
        return self._join(builder, [_permute(builder, *pair, 0x5410) for pair in pairs])

    def shuffle(self, builder: Any, source: Scalars, value: Any, lanes: Sequence[int]) -> Any:
        if not isinstance(source, PackedPairs):
            return super().shuffle(builder, source, value, lanes)
        words, result = source._split(builder, value), []
        for low, high in zip(lanes[::2], lanes[1::2], strict=True):
            if low % 2 == 0 and high == low + 1:
                result.append(words[low // 2])
            else:
                selector = 0x5410 + 0x0022 * (low % 2) + 0x2200 * (high % 2)
                result.append(_permute(builder, words[low // 2], words[high // 2], selector))
        return self._join(builder, result)

    def less(self, builder: Any, left: Any, right: Any) -> Any:
        least = self.combine(builder, "min", left, right)
        words = self._split(builder, self.combine(builder, "xor", least, right))
        flags = [_assembly(builder, "min.u16x2 $0, $1, $2;", word, I32(0x10001)) for word in words]
        return self._collect(builder, flags, 0)

    def negative(self, builder: Any, value: Any) -> Any:
        return self._collect(builder, self._split(builder, value), 15)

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

    def least(self, builder: Any, value: Any) -> Any:
        pair = self._smallest(builder, self._split(builder, value))
        both = self._operate(builder, "min", pair, builder.shl(pair, I32(16)))
        return builder.sext(builder.ashr(both, I32(16)), I64)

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
        if operation in ("add", "max", "min"):
            pairs = builder.bitcast(left, _PAIR), builder.bitcast(right, _PAIR)
            if operation == "add":
                return builder.bitcast(builder.add(*pairs), I32)
            return builder.bitcast(call(builder, f"llvm.s{operation}.v2i16", _PAIR, *pairs), I32)
        return super()._operate(builder, operation, left, right)

    def _words(self, builder: Any, pointer: Any) -> list[Any]:
        first = builder.bitcast(pointer, I32.as_pointer())
        return [builder.gep(first, [I32(index)], inbounds=True) for index in range(self.type.count)]

    def _collect(self, builder: Any, words: Sequence[Any], bit: int) -> Any:
        """Gather one bit of each lane into an integer, in the order of the lanes."""
        result = I64(0)
        for first in range(0, len(words), 8):
            woven = I32(0)
            for index, word in enumerate(words[first : first + 8]):
                shift = bit - 2 * index
                moved = builder.lshr(word, I32(shift)) if bit else builder.shl(word, I32(-shift))
                woven = builder.or_(woven, builder.and_(moved, I32(0x10001 << 2 * index)))
            folded = builder.and_(builder.or_(woven, builder.lshr(woven, I32(15))), I32(0xFFFF))
            result = builder.or_(result, builder.shl(builder.zext(folded, I64), I64(2 * first)))
        return result


def _assembly(builder: Any, text: str, *words: Any) -> Any:
    """Emit one pure instruction on 32-bit registers; `$0` is the result."""
    signature = ir.FunctionType(I32, [I32] * len(words))
    instruction = builder.asm(signature, text, "=r" + ",r" * len(words), words, side_effect=False)
    # Stores are not merged across what might not return. llvmlite does not list that attribute.
    set.update(instruction.attributes, ("readnone", "nounwind", "willreturn"))
    return instruction


def _permute(builder: Any, low: Any, high: Any, selector: int) -> Any:
    return call(builder, "llvm.nvvm.prmt", I32, low, high, I32(selector))
