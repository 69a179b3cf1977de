"""The primitives of `targets.steering`."""

from typing import Any

from numba import types

from secateur.targets.compiler.intrinsics import (
    I32,
    I64,
    IntrinsicTable,
    Typed,
    field_size,
    make_array,
)
from secateur.targets.compiler.ptx import COMMON_BYTES, assembly, shared_memory, special_register
from secateur.targets.cuda import BLOCK

ON_CHIP_BYTES = 128  # for each thread


class Steering(IntrinsicTable):
    """For a CPU, and for any target that wants no more than the right results."""

    def unrolled(self, typing: Any, step: Any, count: Any, value: Any, given: Any) -> Typed:
        if not isinstance(count, types.IntegerLiteral):
            return None
        each = typing.resolve_function_type(step, (types.int64, value, given), {})

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call, result = context.get_function(step, each), values[2]
            for index in range(count.literal_value):
                result = call(builder, (I64(index), result, values[3]))
            return result

        return (value(step, count, value, given), generate) if each.return_type == value else None

    def word(self, typing: Any, number: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return self._hide(builder, context.cast(builder, values[0], number, types.uint32))

        return (types.uint32(number), generate) if isinstance(number, types.Integer) else None

    def on_chip(self, typing: Any, field: Any) -> Typed:
        return field(field), lambda context, builder, signature, values: values[0]

    def _hide(self, builder: Any, word: Any) -> Any:
        return word


class PtxSteering(Steering):
    """For NVIDIA's compilers."""

    def __init__(self) -> None:
        self._room = COMMON_BYTES  # for all calls of `on_chip`, as one kernel may make them all

    def on_chip(self, typing: Any, field: Any) -> Typed:
        stride = 4 * (-(-field_size(field) // 4) | 1)  # odd in words, to spread over the banks
        fits = field_size(field) <= ON_CHIP_BYTES and field.dtype.bitwidth <= 32

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if not fits or stride * BLOCK > self._room:
                return values[0]
            self._room -= stride * BLOCK
            start, thread = (
                shared_memory(builder, "own", stride * BLOCK),
                special_register(builder, "tid"),
            )
            own = builder.gep(start, [builder.mul(thread, I32(stride))], inbounds=True)
            return make_array(context, builder, field, own, field.shape)

        return field(field), generate

    def _hide(self, builder: Any, word: Any) -> Any:
        return assembly(builder, "mov.b32 $0, $1;", word)
