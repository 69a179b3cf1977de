"""Implements the primitives that differ on a GPU, from a few instructions of its vendor."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from secateur.targets import records
from secateur.targets.compiler import intrinsics
from secateur.targets.compiler.intrinsics import I8, I32, I64, Typed, field_size, raise_if
from secateur.targets.compiler.vendor import SHARED_SPACE, Vendor, halves, joined
from secateur.targets.device import BLOCK, SHARED_BYTES

LOCAL_BYTES = 8192  # per array; the driver reserves local memory for every thread it could run
COMMON_BYTES = 24 * 1024  # per block; with the staged data, all that a kernel gets without asking
ON_CHIP_BYTES = 128  # per thread, which stays within that
IS_LARGE = "is_large"  # a constant of each kernel: whether its blocks may exceed `BLOCK`
BLOCK_MEMORY = "block_memory"  # the symbol of the shared memory that a launch asks for
_UNROLLED_BYTES = 512  # a larger array does not fit in registers anyway
_QUAD = ir.VectorType(I32, 4)


class GpuIntrinsics(intrinsics.Intrinsics):
    """A GPU's intrinsics. Each method implements the primitive of its name."""

    _ordering = "monotonic"
    _regrouping = ()

    def __init__(self, vendor: Vendor) -> None:
        self._vendor = vendor
        self._distances = [1 << bit for bit in reversed(range(vendor.warp.bit_length() - 1))]

    def thread_index(self, typing: Any) -> Typed:
        def read(builder: Any, position: Callable[[str], Any]) -> Any:
            first = builder.mul(position("block"), position("block_size"))
            return builder.add(first, position("thread"))

        return self._reading(read)

    def thread_count(self, typing: Any) -> Typed:
        return self._reading(lambda builder, at: builder.mul(at("block_count"), at("block_size")))

    def block_size(self, typing: Any) -> Typed:
        return self._reading(lambda _, position: position("block_size"))

    def block_index(self, typing: Any) -> Typed:
        return self._reading(lambda _, position: position("block"))

    def thread_in_block(self, typing: Any) -> Typed:
        return self._reading(lambda _, position: position("thread"))

    def is_least_nearby(self, typing: Any, first: Any, second: Any) -> Typed:
        def emit(builder: Any, first: Any, second: Any) -> Any:
            leads = builder.icmp_signed("==", first, self._least(builder, first))
            rival = builder.select(leads, second, I64(2**63 - 1))
            wins = builder.icmp_signed("==", rival, self._least(builder, rival))
            return builder.and_(leads, wins)

        return types.boolean(types.int64, types.int64), self._in_warp(emit)

    def relax(self, typing: Any) -> Typed:
        return types.void(), lambda context, builder, signature, values: None

    def private(self, typing: Any, field: Any) -> Typed:
        if field_size(field) <= LOCAL_BYTES:
            return field(field), intrinsics.on_stack(field, zeroed=False)
        return super().private(typing, field)

    def on_chip(self, typing: Any, field: Any) -> Typed:
        stride = 4 * (-(-field_size(field) // 4) | 1)  # odd in words, to spread over the banks

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start = self._shared_memory(builder, "own", stride * BLOCK)
            offset = builder.mul(self._vendor.position(builder, "thread"), I32(stride))
            own = builder.gep(start, [offset], inbounds=True)
            given = builder.bitcast(
                intrinsics.address(context, builder, field, values[0]), own.type
            )
            module = builder.module
            is_large = module.globals.get(IS_LARGE) or ir.GlobalVariable(module, I8, IS_LARGE)
            room = builder.select(cgutils.as_bool_bit(builder, builder.load(is_large)), given, own)
            return intrinsics.make_array(context, builder, field, room, field.shape)

        fits = field_size(field) <= ON_CHIP_BYTES and field.dtype.bitwidth <= 32
        return (field(field), generate) if fits else super().on_chip(typing, field)

    def in_lockstep(self, typing: Any) -> Typed:
        return types.boolean(), lambda *_: cgutils.true_bit

    def meet(self, typing: Any) -> Typed:
        return types.void(), self._in_warp(self._vendor.meet_warp)

    def least_of_group(self, typing: Any, number: Any) -> Typed:
        def emit(builder: Any, number: Any) -> Any:
            return self._vendor.least_in_warp(builder, number) or self._least(builder, number)

        return types.int64(types.int64), self._in_warp(emit)

    def total_of_group(self, typing: Any, number: Any) -> Typed:
        def emit(builder: Any, total: Any) -> Any:
            for distance in self._distances:
                other = self._exchanged(builder, builder.bitcast(total, I64), distance)
                total = builder.fadd(total, builder.bitcast(other, total.type))
            return total

        return types.float64(types.float64), self._in_warp(emit)

    def common(self, typing: Any, array: Any, index: Any) -> Typed:
        vendor = self._vendor
        size, warps = array.dtype.size, BLOCK // vendor.warp

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            warp = builder.udiv(vendor.position(builder, "thread"), I32(vendor.warp))
            start = self._shared_memory(builder, "common", size * warps)
            own = builder.gep(start, [builder.mul(warp, I32(size))], inbounds=True)
            return builder.bitcast(own, context.get_value_type(array.dtype))

        if size * warps > COMMON_BYTES:
            return super().common(typing, array, index)
        return array.dtype(array, types.int64), generate

    def block_memory(self, typing: Any, array: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start = self._shared_memory(builder, BLOCK_MEMORY, 0)
            return builder.bitcast(start, context.get_value_type(array.dtype))

        return array.dtype(array), generate

    def meet_block(self, typing: Any, is_well: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            count = self._vendor.count_in_block(builder, values[0])
            return builder.icmp_unsigned("==", count, self._vendor.position(builder, "block_size"))

        return types.boolean(types.boolean), generate

    def copy_in_block(self, typing: Any, destination: Any, source: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            self._copy_in_block(builder, values[0], values[1], I32(source.size // 16))

        fits = isinstance(source, types.Record) and source == destination
        return (types.void(source, source), generate) if fits else None

    def _hide(self, builder: Any, word: Any) -> Any:
        return self._vendor.hide(builder, word)

    def _add(self, builder: Any, pointer: Any, value: Any) -> None:
        builder.atomic_rmw("add", pointer, value, self._ordering)

    def _log_over(self, builder: Any, number: Any, divisor: Any) -> Any:
        return self._vendor.rough_log_over(builder, number, divisor)

    def _stage(self, builder: Any, start: Any, record: Any) -> tuple[Any, int]:
        ends = [field.offset + field_size(field.type) for field in record.fields.values()]
        size = max((end for end in ends if end <= SHARED_BYTES), default=0)
        if size == 0:
            return start, 0
        quads = -(-size // 16)
        staged = self._shared_memory(builder, "staged", 16 * quads)
        self._copy_in_block(builder, staged, start, I32(quads))
        self._vendor.meet_block(builder)
        return staged, size

    def _copy(self, builder: Any, destination: Any, source: Any, size: int) -> None:
        """Copy by words, so that a local array stays in registers; LLVM merges the other side."""

        def move(to: Any, origin: Any, offsets: range, unit: Any, aligned: int) -> None:
            def at(pointer: Any, offset: int) -> tuple[Any, int]:
                element = element_of(builder, pointer, unit, I32(offset * 8 // unit.width))
                return element, min(aligned, offset & -offset or aligned)

            loaded = [builder.load(at(origin, o)[0], align=at(origin, o)[1]) for o in offsets]
            for offset, value in zip(offsets, loaded, strict=True):
                builder.store(value, *at(to, offset))

        aligned, done = records.alignment(size), 0
        if size > _UNROLLED_BYTES:
            done = size // 16 * 16
            with cgutils.for_range(builder, I32(size // 16)) as loop:
                to = element_of(builder, destination, _QUAD, loop.index)
                origin = element_of(builder, source, _QUAD, loop.index)
                move(to, origin, range(0, 16, 4), I32, 16)
        for width in (4, 2, 1):
            end = size // width * width
            move(destination, source, range(done, end, width), ir.IntType(8 * width), aligned)
            done = end

    def _load(self, builder: Any, pointer: Any) -> Any:
        return self._vendor.load_fresh(builder, pointer)

    def _acquire(self, builder: Any, pointer: Any) -> Any:
        return self._vendor.load_published(builder, pointer)

    def _store(self, builder: Any, pointer: Any, value: Any) -> None:
        builder.atomic_rmw("xchg", pointer, value, self._ordering)

    def _exchange(self, builder: Any, pointer: Any, expected: Any, value: Any) -> Any:
        before = self._vendor.publish(builder, pointer, expected, value)
        return builder.icmp_signed("==", before, expected)

    def _in_warp(self, emit: Callable[..., Any]) -> Callable[..., Any]:
        """Return the code generator of an operation that takes the whole warp.

        Where missing threads would not be waited for, the others raise: the result would be wrong.
        """

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if is_split := self._vendor.is_warp_split(builder):
                raise_if(context, builder, is_split, "a thread of the group has ended")
            return emit(builder, *values)

        return generate

    def _reading(self, read: Callable[[Any, Callable[[str], Any]], Any]) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            number = read(builder, lambda name: self._vendor.position(builder, name))
            return builder.zext(number, I64)

        return types.int64(), generate

    def _shared_memory(self, builder: Any, name: str, size: int) -> Any:
        """Point to `size` new bytes of the block's shared memory, or for 0 to the launch's."""
        storage, space = ir.ArrayType(I8, size), SHARED_SPACE
        shared = cgutils.add_global_variable(builder.module, storage, name, space)
        shared.align, shared.linkage = 16, "internal" if size else "external"
        shared.initializer = ir.Constant(storage, ir.Undefined) if size else None
        return builder.addrspacecast(builder.bitcast(shared, I8.as_pointer(space)), I8.as_pointer())

    def _copy_in_block(self, builder: Any, destination: Any, source: Any, quads: Any) -> None:
        first, step = (self._vendor.position(builder, name) for name in ("thread", "block_size"))
        with cgutils.for_range_slice(builder, first, quads, step) as (index, _):
            quad = builder.load(element_of(builder, source, _QUAD, index), align=16)
            builder.store(quad, element_of(builder, destination, _QUAD, index), align=16)

    def _exchanged(self, builder: Any, value: Any, distance: int) -> Any:
        """Fetch the int64 of the thread whose number differs from this one's in the given bit."""
        words = halves(builder, value)
        return joined(builder, *(self._vendor.exchange(builder, word, distance) for word in words))

    def _least(self, builder: Any, value: Any) -> Any:
        for distance in self._distances:
            other = self._exchanged(builder, value, distance)
            value = builder.select(builder.icmp_signed("<", other, value), other, value)
        return value


def element_of(builder: Any, pointer: Any, unit: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(pointer, unit.as_pointer()), [index], inbounds=True)
