"""The lanes type for Numba: its operators, and the functions of `targets.lanes`."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from secateur.targets.compiler.forms import Style
from secateur.targets.compiler.intrinsics import I64, IntrinsicTable, Typed, address, on_values
from secateur.targets.lanes import MAX_WIDTH


class LanesType(types.Type):
    """The type of `count` integers of one width, in the best form that the style allows."""

    def __init__(self, dtype: Any, count: int, style: Style) -> None:
        super().__init__(f"lanes({count} x {dtype}, {style})")
        self.dtype, self.count, self.style = dtype, count, style
        self.form = style.form(dtype.bitwidth, count)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.form.type)


class LaneIntrinsics(IntrinsicTable):
    """The intrinsics for lanes. Each method implements its namesake in `targets.lanes`."""

    def __init__(self, style: Style) -> None:
        self._style = style

    def either(self, typing: Any, across: Any, in_turn: Any) -> Typed:
        chosen = across if self._style.register_bits else in_turn
        return chosen(across, in_turn), lambda context, *_: context.get_dummy_value()

    def load(self, typing: Any, array: Any, start: Any, count: Any) -> Typed:
        if not (_holds_lanes(array) and _is_count(count)):
            return None
        lanes = LanesType(array.dtype, count.literal_value, self._style)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return lanes.form.load(builder, _pointer(context, builder, array, values))

        return lanes(array, types.int64, count), generate

    def store(self, typing: Any, array: Any, start: Any, lanes: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            lanes.form.store(builder, _pointer(context, builder, array, values), values[2])

        fits = _holds_lanes(array) and array.mutable and array.dtype == lanes.dtype
        return (types.void(array, types.int64, lanes), generate) if fits else None

    def tile(self, typing: Any, lanes: Any, count: Any) -> Typed:
        if not _is_count(count):
            return None
        return _shuffled([lane % lanes.count for lane in range(count.literal_value)], lanes, count)

    def evens(self, typing: Any, lanes: Any) -> Typed:
        return _shuffled(range(0, lanes.count, 2), lanes)

    def odds(self, typing: Any, lanes: Any) -> Typed:
        return _shuffled(range(1, lanes.count, 2), lanes)

    def reverse(self, typing: Any, lanes: Any) -> Typed:
        return _shuffled(range(lanes.count)[::-1], lanes)

    def maximum(self, typing: Any, lanes: Any, other: Any) -> Typed:
        return (lanes(lanes, other), _arithmetic("max")) if _common(lanes, other) else None

    def minimum(self, typing: Any, lanes: Any, other: Any) -> Typed:
        return (lanes(lanes, other), _arithmetic("min")) if _common(lanes, other) else None

    def running_maximum(self, typing: Any, lanes: Any, stride: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            form, value, reach = lanes.form, values[0], stride.literal_value
            while reach < lanes.count:
                order = [lane - reach * (lane >= reach) for lane in range(lanes.count)]
                earlier = form.shuffle(builder, form, value, order)
                value, reach = form.combine(builder, "max", value, earlier), 2 * reach
            return value

        return (lanes(lanes, stride), generate) if _is_count(stride) else None

    def keep(self, typing: Any, lanes: Any, bits: Any) -> Typed:
        return lanes(lanes, types.uint64), on_values(lambda *given: lanes.form.keep(*given))

    def where(self, typing: Any, test: Any, lanes: Any, other: Any) -> Typed:
        generate = on_values(lambda *given: lanes.form.where(*given))
        return (lanes(test, lanes, other), generate) if test == lanes == other else None

    def least(self, typing: Any, lanes: Any, bits: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            form = lanes.form
            largest = form.splat(builder, I64(lanes.dtype.maxval))
            # Flipped before and after, a lane that is zeroed in between becomes the largest value.
            kept = form.keep(builder, form.combine(builder, "xor", values[0], largest), values[1])
            return form.least(builder, form.combine(builder, "xor", kept, largest))

        return types.int64(lanes, types.uint64), generate

    def total(self, typing: Any, lanes: Any) -> Typed:
        return types.int64(lanes), on_values(lambda *given: lanes.form.total(*given))


def _holds_lanes(array: Any) -> bool:
    is_contiguous = isinstance(array, types.Array) and (array.ndim, array.layout) == (1, "C")
    return is_contiguous and array.dtype in (types.int16, types.int32, types.int64)


def _is_count(count: Any) -> bool:
    return isinstance(count, types.IntegerLiteral) and 1 <= count.literal_value <= MAX_WIDTH


def _pointer(context: Any, builder: Any, array: Any, values: Any) -> Any:
    return builder.gep(address(context, builder, array, values[0]), [values[1]], inbounds=True)


def _shuffled(order: Sequence[int], lanes: LanesType, *constants: Any) -> Typed:
    result = LanesType(lanes.dtype, len(order), lanes.style)
    generate = on_values(lambda builder, x, *_: result.form.shuffle(builder, lanes.form, x, order))
    return result(lanes, *constants), generate


def _common(left: Any, right: Any) -> LanesType | None:
    """Return the type that two operands share, where an integer takes the type of the other."""
    for lanes, other in ((left, right), (right, left)):
        if isinstance(lanes, LanesType) and (other == lanes or isinstance(other, types.Integer)):
            return lanes
    return None


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, ...]:
    """Return the common form, and both operands in it."""
    lanes = _common(*signature.args)
    assert lanes is not None
    return lanes.form, *(
        value
        if kind == lanes
        else lanes.form.splat(builder, context.cast(builder, value, kind, types.int64))
        for kind, value in zip(signature.args, values, strict=True)
    )


def _arithmetic(operation: str) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        form, left, right = _operands(context, builder, signature, values)
        return form.combine(builder, operation, left, right)

    return generate


def _comparison(swap: bool, negate: bool) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        form, *operands = _operands(context, builder, signature, values)
        left, right = operands[::-1] if swap else operands
        if getattr(signature.args[0 if swap else 1], "literal_value", None) == 0:
            bits = form.negative(builder, left)
        else:
            bits = form.less(builder, left, right)
        return builder.xor(bits, I64((1 << form.count) - 1)) if negate else bits

    return generate


def _define(function: Any, generate: Callable[..., Any], result: Any = None) -> None:
    @infer_global(function)
    class Template(AbstractTemplate):
        prefer_literal = True

        def generic(self, arguments: Any, keywords: Any) -> Any:
            lanes = _common(*arguments) if len(arguments) == 2 else None
            return None if lanes is None else (result or lanes)(*arguments)

    for pair in ((LanesType, LanesType), (LanesType, types.Integer), (types.Integer, LanesType)):
        lower_builtin(function, *pair)(generate)


for _name in ("add", "sub", "mul", "and_", "or_"):
    _define(getattr(operator, _name), _arithmetic(_name))
    _define(getattr(operator, f"i{_name.rstrip('_')}"), _arithmetic(_name))
_define(operator.lt, _comparison(swap=False, negate=False), types.uint64)
_define(operator.gt, _comparison(swap=True, negate=False), types.uint64)
_define(operator.ge, _comparison(swap=False, negate=True), types.uint64)
_define(operator.le, _comparison(swap=True, negate=True), types.uint64)
