"""Implements the primitives of `targets` in LLVM, for a CPU."""

import math
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic

from secateur.common.errors import NOT_AN_INTEGER, CompileError
from secateur.targets import records
from secateur.targets.compiler import members
from secateur.targets.primitives import MOST_WORDS, NO_ROOM, TOO_LONG

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
Typed = tuple[Any, Callable[..., Any]] | None  # a signature and its code generator, if types fit


class IntrinsicTable:
    """A set of intrinsics. Each public method types one, and returns the generator of its code."""

    def table(self) -> dict[str, Any]:
        """Return Numba's intrinsics by the name of the primitive."""
        names = [name for name in dir(self) if not name.startswith("_") and name != "table"]
        return {name: intrinsic(prefer_literal=True)(getattr(self, name)) for name in names}


class Intrinsics(IntrinsicTable):
    """A CPU's intrinsics. Each method implements the primitive of its name."""

    _ordering = "seq_cst"
    _regrouping: tuple[str, ...] = ("reassoc", "nsz")

    def thread_index(self, typing: Any) -> Typed:
        return types.int64(), lambda context, builder, signature, values: I64(0)

    def thread_count(self, typing: Any) -> Typed:
        return types.int64(), lambda context, builder, signature, values: I64(1)

    def popcount(self, typing: Any, word: Any) -> Typed:
        return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])

    def trailing_zeros(self, typing: Any, word: Any) -> Typed:
        count = on_values(lambda builder, word: builder.cttz(word, cgutils.true_bit))
        return types.int64(types.uint64), count

    def is_float(self, typing: Any, number: Any) -> Typed:
        result = cgutils.true_bit if isinstance(number, types.Float) else cgutils.false_bit
        return types.boolean(number), lambda context, builder, signature, values: result

    def as_integer(self, typing: Any, number: Any) -> Typed:
        if not isinstance(number, types.Integer | types.Boolean):
            raise CompileError(NOT_AN_INTEGER)
        return types.int64(types.int64), lambda context, builder, signature, values: values[0]

    def bits_of_float(self, typing: Any, number: Any) -> Typed:
        return types.int64(types.float64), _reinterpret

    def float_of_bits(self, typing: Any, bits: Any) -> Typed:
        return types.float64(types.int64), _reinterpret

    def atomic_load(self, typing: Any, array: Any, index: Any) -> Typed:
        return self._atomic(types.int64, array, 0, self._load)

    def atomic_acquire(self, typing: Any, array: Any, index: Any) -> Typed:
        return self._atomic(types.int64, array, 0, self._acquire)

    def atomic_store(self, typing: Any, array: Any, index: Any, value: Any) -> Typed:
        return self._atomic(types.void, array, 1, self._store)

    def atomic_add(self, typing: Any, array: Any, index: Any, value: Any) -> Typed:
        return self._atomic(types.int64, array, 1, self._updater("add"))

    def atomic_min(self, typing: Any, array: Any, index: Any, value: Any) -> Typed:
        return self._atomic(types.int64, array, 1, self._updater("min"))

    def compare_exchange(self, typing: Any, array: Any, index: Any, old: Any, new: Any) -> Typed:
        return self._atomic(types.boolean, array, 2, self._exchange)

    def is_least_nearby(self, typing: Any, first: Any, second: Any) -> Typed:
        return types.boolean(types.int64, types.int64), lambda *_: cgutils.true_bit

    def relax(self, typing: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            if llvm.get_process_triple().startswith("x86"):
                call(builder, "llvm.x86.sse2.pause", ir.VoidType())

        return types.void(), generate

    def ticks(self, typing: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            triple = llvm.get_process_triple()
            if triple.startswith(("aarch64", "arm64")):  # the cycle counter is privileged there
                return builder.asm(ir.FunctionType(I64, []), "mrs $0, cntvct_el0", "=r", [], True)
            return call(builder, "llvm.readcyclecounter", I64) if "x86" in triple else I64(0)

        return types.int64(), generate

    def private(self, typing: Any, field: Any) -> Typed:
        return field(field), lambda context, builder, signature, values: values[0]

    def members(self, typing: Any, items: Any) -> Typed:
        return (members.Members(items)(items), members.begin) if _is_words(items) else None

    def as_record(self, typing: Any, words: Any, layout: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start = address(context, builder, words, values[0])
            return builder.bitcast(start, context.get_value_type(layout.dtype))

        return layout.dtype(words, layout), generate

    def new_record(self, typing: Any, layout: Any) -> Typed:
        words = types.NestedArray(types.int64, (layout.dtype.size // 8,))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            array = on_stack(words, zeroed=False)(context, builder, signature, values)
            start = address(context, builder, words, array)
            return builder.bitcast(start, context.get_value_type(layout.dtype))

        return layout.dtype(layout), generate

    def read_only(self, typing: Any, array: Any) -> Typed:
        result = types.Array(array.dtype, array.ndim, array.layout, readonly=True)
        return result(array), lambda context, builder, signature, values: values[0]

    def zeros_like(self, typing: Any, field: Any) -> Typed:
        if isinstance(field, types.NestedArray):
            return field(field), on_stack(field, zeroed=True)
        return (types.Array(field.dtype, 1, "C")(field), _zero_words) if _is_words(field) else None

    def copy(self, typing: Any, destination: Any, source: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            to, origin = (address(context, builder, source, value) for value in values)
            self._copy(builder, to, origin, field_size(source))

        fits = isinstance(source, types.NestedArray) and source == destination
        return (types.void(source, source), generate) if fits else None

    def copy_words(self, typing: Any, destination: Any, source: Any) -> Typed:
        if isinstance(source, types.NestedArray) and source == destination:
            return self.copy(typing, destination, source)
        fits = _is_words(destination) and _is_words(source) and destination.mutable
        return (types.void(destination, source), _copy_words) if fits else None

    def unpack(self, typing: Any, packed: Any) -> Typed:
        fields = packed.dtype.fields
        members = [_unpacked_type(name, field.type) for name, field in fields.items()]
        result = types.BaseTuple.from_types(members, records.tuple_class(tuple(fields)))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start = builder.bitcast(address(context, builder, packed, values[0]), I8.as_pointer())
            staged, staged_size = self._stage(builder, start, packed.dtype)
            parts = []
            for member, field in zip(members, fields.values(), strict=True):
                base = staged if field.offset < staged_size else start
                pointer = builder.gep(base, [I64(field.offset)], inbounds=True)
                if isinstance(member, types.Array):
                    parts.append(make_array(context, builder, member, pointer, field.type.shape))
                else:
                    pointer = builder.bitcast(pointer, context.get_data_type(member).as_pointer())
                    parts.append(context.unpack_value(builder, member, pointer))
            return context.make_tuple(builder, result, parts)

        return result(packed), generate

    def in_lockstep(self, typing: Any) -> Typed:
        return types.boolean(), lambda *_: cgutils.false_bit

    def meet(self, typing: Any) -> Typed:
        return types.void(), lambda context, builder, signature, values: None

    def least_of_group(self, typing: Any, number: Any) -> Typed:
        return types.int64(types.int64), lambda context, builder, signature, values: values[0]

    def total_of_group(self, typing: Any, number: Any) -> Typed:
        return types.float64(types.float64), lambda context, builder, signature, values: values[0]

    def common(self, typing: Any, array: Any, index: Any) -> Typed:
        return array.dtype(array, types.int64), _element_pointer

    def add_in_group(self, typing: Any, array: Any, index: Any, value: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            self._add(builder, _element_pointer(context, builder, signature, values), values[2])

        signature = types.void(array, types.int64, types.int32)
        return (signature, generate) if array.dtype == types.int32 else None

    def waiting_time(self, typing: Any, chance: Any, rate: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            bits = builder.bitcast(self._log_over(builder, *values), I32)
            return builder.zext(builder.and_(bits, I32(2**31 - 1)), I64)

        return types.int64(types.float32, types.float32), generate

    def loose_sum(self, typing: Any, one: Any, other: Any) -> Typed:
        add = on_values(lambda builder, *terms: builder.fadd(*terms, flags=self._regrouping))
        return types.float32(types.float32, types.float32), add

    def local_floats(self, typing: Any, count: Any) -> Typed:
        if not isinstance(count, types.IntegerLiteral):
            return None
        field = types.NestedArray(types.float64, (count.literal_value,))
        return field(count), on_stack(field, zeroed=False)

    def from_c(self, typing: Any, name: Any, x: Any, y: Any) -> Typed:
        kinds = [types.float64] * (1 if y == types.none else 2)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return call_c(builder, name.literal_value, *values[1 : 1 + len(kinds)])

        signature = types.float64(name, types.float64, y if y == types.none else types.float64)
        return (signature, generate) if isinstance(name, types.StringLiteral) else None

    def alike(self, typing: Any, numbers: Any) -> Typed:
        result = numbers
        if isinstance(numbers, types.BaseTuple):
            members = typing.unify_types(*map(types.unliteral, numbers))
            result = types.UniTuple(members, len(numbers))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return impl_ret_borrowed(context, builder, result, values[0])

        return result(result), generate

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

    on_chip = private  # on a CPU, both are the field itself

    def _hide(self, builder: Any, word: Any) -> Any:
        return word

    def _add(self, builder: Any, pointer: Any, value: Any) -> None:
        builder.store(builder.add(builder.load(pointer), value), pointer)

    def _log_over(self, builder: Any, number: Any, divisor: Any) -> Any:
        return builder.fdiv(call(builder, "llvm.log2.f32", number.type, number), divisor)

    def _stage(self, builder: Any, start: Any, record: Any) -> tuple[Any, int]:
        """Move the first fields of a record to faster memory; return its start and their size."""
        return start, 0

    def _copy(self, builder: Any, destination: Any, source: Any, size: int) -> None:
        cgutils.raw_memcpy(builder, destination, source, I64(size), 1)

    def _load(self, builder: Any, pointer: Any) -> Any:
        return builder.load_atomic(pointer, "acquire", 8)

    _acquire = _load

    def _store(self, builder: Any, pointer: Any, value: Any) -> None:
        builder.store_atomic(value, pointer, "release", 8)

    def _exchange(self, builder: Any, pointer: Any, expected: Any, value: Any) -> Any:
        outcome = builder.cmpxchg(pointer, expected, value, self._ordering, self._ordering)
        return builder.extract_value(outcome, 1)

    def _updater(self, operation: str) -> Callable[..., Any]:
        return lambda builder, *operands: builder.atomic_rmw(operation, *operands, self._ordering)

    def _atomic(self, result: Any, array: Any, operands: int, emit: Callable[..., Any]) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, _element_pointer(context, builder, signature, values), *values[2:])

        signature = result(array, *[types.int64] * (1 + operands))
        return (signature, generate) if array.dtype == types.int64 else None


def _is_words(array: Any) -> bool:
    is_vector = isinstance(array, types.Array) and array.ndim == 1
    return is_vector and array.dtype in (types.uint64, types.int64)


class _Words:
    """A row or a slice, whose length and stride are not in its type."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        self._place = context, builder, array_type
        self._array = context.make_array(array_type)(context, builder, value)
        self.start = builder.ptrtoint(self._array.data, I64)
        self.length = builder.extract_value(self._array.shape, 0)
        self.stride = builder.extract_value(self._array.strides, 0)

    def at(self, index: Any) -> Any:
        return cgutils.get_item_pointer(*self._place, self._array, [index])


def raise_if(context: Any, builder: Any, condition: Any, message: str) -> None:
    with builder.if_then(condition, likely=False):
        context.call_conv.return_user_exc(builder, ValueError, (message,))


def _zero_words(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    length = _Words(context, builder, signature.args[0], values[0]).length
    raise_if(context, builder, builder.icmp_signed(">", length, I64(MOST_WORDS)), TOO_LONG)
    with builder.goto_entry_block():
        memory = builder.bitcast(builder.alloca(ir.ArrayType(I64, MOST_WORDS)), I64.as_pointer())
    with cgutils.for_range(builder, length) as loop:
        builder.store(I64(0), builder.gep(memory, [loop.index]))
    array = context.make_array(signature.return_type)(context, builder)
    context.populate_array(
        array, data=memory, shape=[length], strides=[I64(8)], itemsize=I64(8), meminfo=None
    )
    return array._getvalue()


def _copy_words(context: Any, builder: Any, signature: Any, values: Any) -> None:
    to, origin = (_Words(context, builder, signature.args[i], values[i]) for i in (0, 1))
    is_shorter = builder.icmp_signed("<", to.length, origin.length)
    shared = builder.select(is_shorter, to.length, origin.length)
    with cgutils.for_range_slice(builder, shared, origin.length, I64(1)) as (index, _):
        is_lost = builder.icmp_unsigned("!=", builder.load(origin.at(index)), I64(0))
        raise_if(context, builder, is_lost, NO_ROOM)
    # Where the two overlap, each word is read before it is written.
    is_above = builder.icmp_unsigned(">", to.start, origin.start)
    from_end = builder.xor(is_above, builder.icmp_signed("<", to.stride, I64(0)))
    with cgutils.for_range(builder, shared) as loop:
        mirrored = builder.sub(builder.sub(shared, I64(1)), loop.index)
        index = builder.select(from_end, mirrored, loop.index)
        builder.store(builder.load(origin.at(index)), to.at(index))
    with cgutils.for_range_slice(builder, shared, to.length, I64(1)) as (index, _):
        builder.store(I64(0), to.at(index))


def _unpacked_type(name: str, stored: Any) -> Any:
    if not isinstance(stored, types.NestedArray):
        return stored
    element = types.boolean if name.endswith(records.FLAGS) else stored.dtype
    return types.Array(element, stored.ndim, "C", readonly=True)


def _element_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(address(context, builder, signature.args[0], values[0]), [values[1]])


def _reinterpret(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


def on_values(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return a code generator that calls `emit` with the builder and the arguments' values."""
    return lambda context, builder, signature, values: emit(builder, *values)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call an LLVM intrinsic by name."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def call_c(builder: Any, name: str, *numbers: Any) -> Any:
    """Call a pure function of the C library, which LLVM may not replace by others."""
    signature = ir.FunctionType(numbers[0].type, [number.type for number in numbers])
    function = cgutils.insert_pure_function(builder.module, signature, name)
    function.attributes.add("nobuiltin")
    return builder.call(function, numbers)


def on_stack(field: Any, zeroed: bool) -> Callable[..., Any]:
    """Return the code generator for an array on the stack, of the type of an array field."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        storage = ir.ArrayType(context.get_data_type(field.dtype), math.prod(field.shape))
        with builder.goto_entry_block():
            memory = builder.alloca(storage)
        memory.align = records.ALIGNMENT
        if zeroed:
            builder.store(ir.Constant(storage, None), memory)
        return make_array(context, builder, field, memory, field.shape)

    return generate


def address(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """Return a pointer to an array's first element."""
    position = context.data_model_manager[array_type].get_field_position("data")
    return builder.extract_value(array, position)


def field_size(field: Any) -> int:
    """Return the size of a record's field in bytes."""
    if isinstance(field, types.NestedArray):
        return int(math.prod(field.shape)) * field_size(field.dtype)
    return int(getattr(field, "bitwidth", 8)) // 8


def make_array(context: Any, builder: Any, array_type: Any, memory: Any, shape: Any) -> Any:
    """Build a contiguous array of constant shape over memory that it does not own."""
    size = field_size(array_type.dtype)
    array = context.make_array(array_type)(context, builder)
    context.populate_array(
        array,
        data=builder.bitcast(memory, array.data.type),
        shape=[I64(extent) for extent in shape],
        strides=[I64(size * math.prod(shape[axis + 1 :])) for axis in range(len(shape))],
        itemsize=I64(size),
        meminfo=None,
    )
    return array._getvalue()
