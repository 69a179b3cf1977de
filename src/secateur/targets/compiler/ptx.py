"""The operations of `targets.primitives` that an NVIDIA GPU does differently from a CPU."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from secateur.targets import records
from secateur.targets.compiler.intrinsics import I8, I32, I64, Intrinsics, Typed, call, field_size
from secateur.targets.cuda import BLOCK, SHARED_BYTES, Gpu

LOCAL_BYTES = 8192  # per array; the driver reserves local memory for every thread it could run
COMMON_BYTES = 24 * 1024  # per block; with the staged data, all that a kernel gets without asking
REDUCTIONS_FROM = (8, 0)  # the first cards that reduce over a warp in one instruction
_UNROLLED_BYTES = 512  # a larger array does not fit in registers anyway
_SHARED_SPACE = 3
_QUAD = ir.VectorType(I32, 4)
_DISTANCES = (16, 8, 4, 2, 1)


def assembly(builder: Any, text: str, *words: Any) -> Any:
    """One pure PTX instruction on 32-bit registers; `$0` is the result."""
    signature = ir.FunctionType(I32, [I32] * len(words))
    return builder.asm(signature, text, "=r" + ",r" * len(words), words, side_effect=False)


class PtxIntrinsics(Intrinsics):
    """See `targets.primitives` for what each one means."""

    _ordering = "monotonic"
    _regrouping = ()

    def __init__(self, capability: tuple[int, int]) -> None:
        self._least = _least_by_reductions if capability >= REDUCTIONS_FROM else _least_in_warp

    def thread_index(self, typing: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first = builder.mul(
                special_register(builder, "ctaid"), special_register(builder, "ntid")
            )
            return builder.zext(builder.add(first, special_register(builder, "tid")), I64)

        return types.int64(), generate

    def thread_count(self, typing: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            count = builder.mul(
                special_register(builder, "nctaid"), special_register(builder, "ntid")
            )
            return builder.zext(count, I64)

        return types.int64(), generate

    def is_least_nearby(self, typing: Any, first: Any, second: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            leads = builder.icmp_signed("==", values[0], _least_in_warp(builder, values[0]))
            rival = builder.select(leads, values[1], I64(2**63 - 1))
            wins = builder.icmp_signed("==", rival, _least_in_warp(builder, rival))
            return builder.and_(leads, wins)

        return types.boolean(types.int64, types.int64), generate

    def relax(self, typing: Any) -> Typed:
        return types.void(), lambda context, builder, signature, values: None

    def private(self, typing: Any, field: Any) -> Typed:
        if field_size(field) <= LOCAL_BYTES:
            return self._on_stack(field, zeroed=False)
        return super().private(typing, field)

    def in_lockstep(self, typing: Any) -> Typed:
        return types.boolean(), lambda *_: cgutils.true_bit

    def meet(self, typing: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            nothing = ir.FunctionType(ir.VoidType(), [])
            builder.asm(nothing, "bar.warp.sync -1;", "~{memory}", [], True)

        return types.void(), generate

    def least_of_group(self, typing: Any, number: Any) -> Typed:
        return types.int64(types.int64), lambda _, builder, __, values: self._least(
            builder, *values
        )

    def total_of_group(self, typing: Any, number: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            total = values[0]
            for distance in _DISTANCES:
                other = _exchanged(builder, builder.bitcast(total, I64), distance)
                total = builder.fadd(total, builder.bitcast(other, total.type))
            return total

        return types.float64(types.float64), generate

    def common(self, typing: Any, array: Any, index: Any) -> Typed:
        size, warps = array.dtype.size, BLOCK // Gpu.lockstep

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            warp = builder.udiv(special_register(builder, "tid"), I32(Gpu.lockstep))
            start = shared_memory(builder, "common", size * warps)
            own = builder.gep(start, [builder.mul(warp, I32(size))], inbounds=True)
            return builder.bitcast(own, context.get_value_type(array.dtype))

        if size * warps > COMMON_BYTES:
            return super().common(typing, array, index)
        return array.dtype(array, types.int64), generate

    def block_size(self, typing: Any) -> Typed:
        return _reading("ntid")

    def block_index(self, typing: Any) -> Typed:
        return _reading("ctaid")

    def thread_in_block(self, typing: Any) -> Typed:
        return _reading("tid")

    def block_memory(self, typing: Any, array: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start = shared_memory(builder, "block_memory", 0)
            return builder.bitcast(start, context.get_value_type(array.dtype))

        return array.dtype(array), generate

    def meet_block(self, typing: Any, is_well: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            count = call(builder, "llvm.nvvm.barrier0.popc", I32, builder.zext(values[0], I32))
            return builder.icmp_unsigned("==", count, special_register(builder, "ntid"))

        return types.boolean(types.boolean), generate

    def copy_in_block(self, typing: Any, destination: Any, source: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            _copy_in_block(builder, values[0], values[1], source.size // 16)

        fits = isinstance(source, types.Record) and source == destination
        return (types.void(source, source), generate) if fits else None

    def _add(self, builder: Any, pointer: Any, value: Any) -> None:
        builder.atomic_rmw("add", pointer, value, self._ordering)

    def _log_over(self, builder: Any, number: Any, divisor: Any) -> Any:
        unary = ir.FunctionType(number.type, [number.type])
        logarithm = builder.asm(unary, "lg2.approx.ftz.f32 $0, $1;", "=f,f", [number], False)
        inverse = builder.asm(unary, "rcp.approx.ftz.f32 $0, $1;", "=f,f", [divisor], False)
        return builder.fmul(logarithm, inverse)

    def _stage(self, builder: Any, start: Any, record: Any) -> tuple[Any, int]:
        ends = [field.offset + field_size(field.type) for field in record.fields.values()]
        size = max((end for end in ends if end <= SHARED_BYTES), default=0)
        if size == 0:
            return start, 0
        quads = -(-size // 16)
        staged = shared_memory(builder, "staged", 16 * quads)
        _copy_in_block(builder, staged, start, quads)
        builder.asm(ir.FunctionType(ir.VoidType(), []), "bar.sync 0;", "~{memory}", [], True)
        return staged, size

    def _copy(self, builder: Any, destination: Any, source: Any, size: int) -> None:
        """Word by word, so that a local array stays in registers; NVVM merges the other side."""

        def move(to: Any, origin: Any, offsets: range, unit: Any, aligned: int) -> None:
            def at(pointer: Any, offset: int) -> tuple[Any, int]:
                element = _element(builder, pointer, unit, I32(offset * 8 // unit.width))
                return element, min(aligned, offset & -offset or aligned)

            loaded = [builder.load(at(origin, o)[0], align=at(origin, o)[1]) for o in offsets]
            for offset, value in zip(offsets, loaded, strict=True):
                builder.store(value, *at(to, offset))

        aligned, done = records.alignment(size), 0
        if size > _UNROLLED_BYTES:
            done = size // 16 * 16
            with cgutils.for_range(builder, I32(size // 16)) as loop:
                to, origin = (
                    _element(builder, p, _QUAD, loop.index) for p in (destination, source)
                )
                move(to, origin, range(0, 16, 4), I32, 16)
        for width in (4, 2, 1):
            end = size // width * width
            move(destination, source, range(done, end, width), ir.IntType(8 * width), aligned)
            done = end

    def _load(self, builder: Any, pointer: Any) -> Any:
        signature = ir.FunctionType(I64, [pointer.type])
        return builder.asm(signature, "ld.volatile.u64 $0, [$1];", "=l,l", [pointer], True)

    def _store(self, builder: Any, pointer: Any, value: Any) -> None:
        builder.atomic_rmw("xchg", pointer, value, self._ordering)


def shared_memory(builder: Any, name: str, size: int) -> Any:
    """A pointer to so many new bytes of the block's shared memory, or for 0 to the launch's."""
    storage = ir.ArrayType(I8, size)
    shared = cgutils.add_global_variable(builder.module, storage, name, _SHARED_SPACE)
    shared.align, shared.linkage = 16, "internal" if size else "external"
    shared.initializer = ir.Constant(storage, ir.Undefined) if size else None
    start = builder.bitcast(shared, I8.as_pointer(_SHARED_SPACE))
    return builder.addrspacecast(start, I8.as_pointer())


def _copy_in_block(builder: Any, destination: Any, source: Any, quads: int) -> None:
    first, step = special_register(builder, "tid"), special_register(builder, "ntid")
    with cgutils.for_range_slice(builder, first, I32(quads), step) as (index, _):
        quad = builder.load(_element(builder, source, _QUAD, index), align=16)
        builder.store(quad, _element(builder, destination, _QUAD, index), align=16)


def _exchanged(builder: Any, value: Any, distance: int) -> Any:
    """The int64 of the thread whose number differs from this one's in the given bit."""
    shuffles = (f"shfl.sync.bfly.b32 {half}, {half}, {distance}, 31, -1;" for half in "ab")
    text = f"{{ .reg .b32 a, b; mov.b64 {{a, b}}, $1; {' '.join(shuffles)} mov.b64 $0, {{a, b}}; }}"
    return builder.asm(ir.FunctionType(I64, [I64]), text, "=l,l", [value], True)


def _least_in_warp(builder: Any, value: Any) -> Any:
    for distance in _DISTANCES:
        other = _exchanged(builder, value, distance)
        value = builder.select(builder.icmp_signed("<", other, value), other, value)
    return value


def _least_by_reductions(builder: Any, value: Any) -> Any:
    """The least upper half, and then the least lower half of those that have it."""

    def reduced(kind: str, word: Any) -> Any:
        text = f"redux.sync.min.{kind} $0, $1, -1;"
        return builder.asm(ir.FunctionType(I32, [I32]), text, "=r,r", [word], True)

    own = builder.trunc(builder.lshr(value, I64(32)), I32)
    upper = reduced("s32", own)
    rival = builder.select(
        builder.icmp_signed("==", own, upper), builder.trunc(value, I32), I32(-1)
    )
    lower = builder.zext(reduced("u32", rival), I64)
    return builder.or_(builder.shl(builder.zext(upper, I64), I64(32)), lower)


def special_register(builder: Any, name: str) -> Any:
    return call(builder, f"llvm.nvvm.read.ptx.sreg.{name}.x", I32)


def _reading(name: str) -> Typed:
    return types.int64(), lambda _, builder, *__: builder.zext(special_register(builder, name), I64)


def _element(builder: Any, pointer: Any, unit: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(pointer, unit.as_pointer()), [index], inbounds=True)
