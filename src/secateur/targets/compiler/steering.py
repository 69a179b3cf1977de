"""The primitives of `targets.steering`."""

from collections.abc import Callable
from typing import Any

from numba import types

from secateur.targets.compiler.intrinsics import I64, IntrinsicTable, Typed


class Steering(IntrinsicTable):
    """`hide(builder, word)` copies 32 bits in a way that the optimiser cannot see through."""

    def __init__(self, hide: Callable[[Any, Any], Any] = lambda _, word: word) -> None:
        self._hide = hide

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
