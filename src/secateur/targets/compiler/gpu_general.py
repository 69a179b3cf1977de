"""The intrinsics of general code on a GPU, where no memory of a thread can depend on a size."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from secateur.targets import records
from secateur.targets.compiler.general import GeneralIntrinsics, OpenRecord, bytes_of, word_at
from secateur.targets.compiler.gpu_intrinsics import GpuIntrinsics, element_of
from secateur.targets.compiler.intrinsics import I8, I32, I64, Typed, address, raise_if
from secateur.targets.primitives import TOO_LONG
from secateur.targets.sizes import GPU_STACK_BYTES

_PRIVATE_BYTES = 256  # a larger field stays where it is


class GeneralGpuIntrinsics(GeneralIntrinsics, GpuIntrinsics):
    """Each method implements the primitive of its name. Nothing moves to shared memory unasked."""

    def private(self, typing: Any, field: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            array = context.make_array(field)(context, builder, values[0])
            fits = builder.icmp_signed("<=", bytes_of(builder, field, array), I64(_PRIVATE_BYTES))
            local = builder.bitcast(_local(builder, _PRIVATE_BYTES), array.data.type)
            array.data = builder.select(fits, local, array.data)
            return array._getvalue()

        return field(field), generate

    def on_chip(self, typing: Any, field: Any) -> Typed:
        return field(field), lambda context, builder, signature, values: values[0]

    def common(self, typing: Any, array: Any, index: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            offset = builder.mul(values[1], word_at(builder, array.dtype.layout.index))
            return builder.gep(address(context, builder, array, values[0]), [offset])

        if not isinstance(array.dtype, OpenRecord):
            return super().common(typing, array, index)
        return array.dtype(array, types.int64), generate

    def copy_in_block(self, typing: Any, destination: Any, source: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            size = builder.trunc(word_at(builder, source.layout.index), I32)
            self._copy_in_block(builder, values[0], values[1], builder.udiv(size, I32(16)))

        if not isinstance(source, OpenRecord):
            return super().copy_in_block(typing, destination, source)
        return (types.void(destination, source), generate)

    def _on_stack(self, context: Any, builder: Any, size: Any) -> Any:
        raise_if(context, builder, builder.icmp_signed(">", size, I64(GPU_STACK_BYTES)), TOO_LONG)
        return _local(builder, GPU_STACK_BYTES)

    def _clear(self, builder: Any, memory: Any, size: Any) -> None:
        words = builder.udiv(builder.add(size, I64(7)), I64(8))
        with cgutils.for_range(builder, words) as loop:
            builder.store(I64(0), element_of(builder, memory, I64, loop.index))

    def _copy_any(self, builder: Any, destination: Any, source: Any, size: Any) -> None:
        """Copy in the widest units that fit. LLVM would go byte by byte."""
        done = I64(0)
        for width in (8, 4, 1):
            unit, count = ir.IntType(8 * width), builder.udiv(size, I64(width))
            first = builder.udiv(done, I64(width))
            with cgutils.for_range_slice(builder, first, count, I64(1)) as (index, _):
                value = builder.load(element_of(builder, source, unit, index))
                builder.store(value, element_of(builder, destination, unit, index))
            done = builder.mul(count, I64(width))


def _local(builder: Any, size: int) -> Any:
    with builder.goto_entry_block():
        memory = builder.alloca(ir.ArrayType(I8, size))
    memory.align = records.ALIGNMENT
    return builder.bitcast(memory, I8.as_pointer())
