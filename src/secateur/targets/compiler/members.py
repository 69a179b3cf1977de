"""The iterator behind `bitset.members`. It keeps one word and its index, which fit in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

_I64 = ir.IntType(64)


class Members(types.SimpleIteratorType):
    """Numba's type of an iterator over a set that has this type of array."""

    def __init__(self, array: Any) -> None:
        self.array = array
        super().__init__(f"members({array})", types.int64)


@register_model(Members)
class _MembersModel(models.StructModel):
    def __init__(self, manager: Any, kind: Members) -> None:
        word = types.EphemeralPointer(types.int64)
        pointer = types.CPointer(kind.array.dtype)
        fields = [("start", pointer), ("length", types.intp), ("stride", types.intp)]
        super().__init__(manager, kind, [*fields, ("index", word), ("bits", word)])


def begin(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Generate the code that makes an iterator. A set has at least one word."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    iterator = context.make_helper(builder, signature.return_type)
    iterator.start, iterator.length = array.data, builder.extract_value(array.shape, 0)
    iterator.stride = builder.extract_value(array.strides, 0)
    iterator.index = cgutils.alloca_once_value(builder, _I64(0))
    iterator.bits = cgutils.alloca_once_value(builder, builder.load(array.data))
    return iterator._getvalue()


@lower_builtin("iternext", Members)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    iterator = context.make_helper(builder, signature.args[0], value=values[0])
    test, move, done = (builder.append_basic_block(name) for name in ("test", "move", "done"))
    builder.branch(test)
    builder.position_at_end(test)
    bits, index = builder.load(iterator.bits), builder.load(iterator.index)
    following, is_empty = builder.add(index, _I64(1)), builder.icmp_unsigned("==", bits, _I64(0))
    has_more = builder.icmp_signed("<", following, iterator.length)
    builder.cbranch(builder.and_(is_empty, has_more), move, done)

    builder.position_at_end(move)
    offset = builder.mul(following, builder.sdiv(iterator.stride, _I64(8)))
    builder.store(builder.load(builder.gep(iterator.start, [offset])), iterator.bits)
    builder.store(following, iterator.index)
    builder.branch(test)

    builder.position_at_end(done)
    result.set_valid(builder.not_(is_empty))
    result.yield_(builder.add(builder.shl(index, _I64(6)), builder.cttz(bits, cgutils.false_bit)))
    builder.store(builder.and_(bits, builder.sub(bits, _I64(1))), iterator.bits)
