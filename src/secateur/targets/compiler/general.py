"""Lowers general code, whose sizes are in a table: see `targets.sizes`."""

import functools
import operator
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core import ir as numba_ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.imputils import lower_constant
from numba.core.ir_utils import build_definitions
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    typeof_impl,
)

from secateur.targets import records, sizes
from secateur.targets.compiler.intrinsics import I8, I64, Intrinsics, Typed, address, field_size

_BYTES = I8.as_pointer()


class OpenRecord(types.Type):
    """A pointer to a record whose layout is in the table."""

    def __init__(self, layout: sizes.Layout) -> None:
        super().__init__(f"record{layout.index}({', '.join(name for name, _ in layout.fields)})")
        self.layout, self.places = layout, dict(layout.fields)

    @property
    def key(self) -> sizes.Layout:
        return self.layout

    def typeof(self, name: str) -> Any:
        """Return the type of a field, as Numba's own records do."""
        return _type_of(self.places[name])


@register_model(OpenRecord)
class _OpenRecordModel(models.PrimitiveModel):
    """In an array, a record is its bytes."""

    def __init__(self, manager: Any, record: OpenRecord) -> None:
        super().__init__(manager, record, _BYTES)

    def get_data_type(self) -> Any:
        return I8

    def load_from_data_pointer(self, builder: Any, pointer: Any, align: Any = None) -> Any:
        return pointer


@infer_getattr
class _Fields(AttributeTemplate):
    key = OpenRecord

    def generic_resolve(self, record: OpenRecord, name: str) -> Any:
        return record.typeof(name)


@lower_getattr_generic(OpenRecord)
def _get(context: Any, builder: Any, record: OpenRecord, start: Any, name: str) -> Any:
    return _field(context, builder, start, record.places[name], record.typeof(name))


@lower_setattr_generic(OpenRecord)
def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    (record, given), (start, value) = signature.args, values
    kind = record.typeof(name)
    if not isinstance(kind, types.Number | types.Boolean):
        raise NotImplementedError(f"assigning to the array {name}")
    pointer = _pointer(context, builder, start, record.places[name], kind)
    context.pack_value(builder, kind, context.cast(builder, value, given, kind), pointer)


@lower_builtin(operator.setitem, types.Array, types.Integer, OpenRecord)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    (kind, index_kind, record), (array, index, origin) = signature.args, values
    read = context.get_function(operator.getitem, record(kind, index_kind))
    size = word_at(builder, record.layout.index)
    cgutils.raw_memmove(builder, read(builder, (array, index)), origin, size, 1)


def array_of(layout: sizes.Layout) -> Any:
    """Return the type of an array of records. It is indexed by its stride, which is their size."""
    return types.Array(OpenRecord(layout), 1, "A")


@register_pass(mutates_CFG=False, analysis_only=False)
class ReadSizes(FunctionPass):
    """Turns each use of a `Place` into a read of the table, before it is taken for a constant."""

    _name = "secateur_read_sizes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function, constants = state.func_ir, {}
        for _, block in sorted(function.blocks.items()):
            for statement in list(block.find_insts(numba_ir.Assign)):
                given, where = statement.value, statement.loc
                if isinstance(given, numba_ir.Global | numba_ir.FreeVar):
                    value = constants[statement.target.name] = given.value
                elif getattr(given, "op", None) == "getattr" and given.value.name in constants:
                    value = getattr(constants[given.value.name], given.attr, None)
                else:
                    continue
                if isinstance(value, sizes.Place):
                    at = next(at for at, each in enumerate(block.body) if each is statement)
                    read, place = (block.scope.redefine("$size", where) for _ in range(2))
                    block.body[at:at] = [
                        numba_ir.Assign(numba_ir.Global("size", content, where), variable, where)
                        for variable, content in ((read, _read), (place, value))
                    ]
                    statement.value = numba_ir.Expr.call(read, [place], [], where)
        function._definitions = build_definitions(function.blocks)
        return True


class _PlaceType(types.Dummy):
    def __init__(self, place: sizes.Place) -> None:
        super().__init__(repr(place))
        self.place = place


register_model(_PlaceType)(models.OpaqueModel)
typeof_impl.register(sizes.Place)(lambda place, context: _PlaceType(place))
lower_constant(_PlaceType)(lambda context, builder, kind, place: context.get_dummy_value())


@intrinsic
def _read(typing: Any, given: _PlaceType) -> Typed:
    """Give the value at a place. For a layout, that is a record which is nowhere."""
    place = given.place

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, first = signature.return_type, word_at(builder, place.index)
        if isinstance(place, sizes.Integers):
            words = [word_at(builder, place.index + at) for at in range(place.count)]
            return context.make_tuple(builder, kind, words)
        if isinstance(place, sizes.Array):
            start = builder.inttoptr(first, _BYTES)
            return _array(context, builder, kind, start, _shape(builder, place))
        return _BYTES(None) if isinstance(place, sizes.Layout) else first

    result: Any = types.uint64 if isinstance(place, sizes.Unsigned) else types.int64
    if isinstance(place, sizes.Integers):
        result = types.UniTuple(types.int64, place.count)
    elif isinstance(place, sizes.Array):
        result = _type_of(place).copy(readonly=True)
    elif isinstance(place, sizes.Layout):
        result = OpenRecord(place)
    return result(given), generate


class GeneralIntrinsics(Intrinsics):
    """The intrinsics that differ where the shapes of arrays are not in their types."""

    def unpack(self, typing: Any, packed: Any) -> Typed:
        if not isinstance(packed.dtype, OpenRecord):
            return super().unpack(typing, packed)
        places = packed.dtype.places
        members = [_unpacked_type(name, place) for name, place in places.items()]
        result = types.BaseTuple.from_types(members, records.tuple_class(tuple(places)))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start, fields = address(context, builder, packed, values[0]), places.values()
            parts = map(functools.partial(_field, context, builder, start), fields, members)
            return context.make_tuple(builder, result, list(parts))

        return result(packed), generate

    def as_record(self, typing: Any, words: Any, layout: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.bitcast(address(context, builder, words, values[0]), _BYTES)

        if not isinstance(layout, OpenRecord):
            return super().as_record(typing, words, layout)
        return layout(words, layout), generate

    def new_record(self, typing: Any, layout: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return self._on_stack(context, builder, word_at(builder, layout.layout.index))

        if not isinstance(layout, OpenRecord):
            return super().new_record(typing, layout)
        return layout(layout), generate

    def zeros_like(self, typing: Any, field: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = context.make_array(field)(context, builder, values[0])
            memory = self._on_stack(context, builder, size := bytes_of(builder, field, given))
            self._clear(builder, memory, size)
            shape = cgutils.unpack_tuple(builder, given.shape)
            return _array(context, builder, signature.return_type, memory, shape)

        return types.Array(field.dtype, field.ndim, "C")(field), generate

    def copy(self, typing: Any, destination: Any, source: Any) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            to, origin = (
                context.make_array(kind)(context, builder, value)
                for kind, value in zip(signature.args, values, strict=True)
            )
            self._copy_any(builder, to.data, origin.data, bytes_of(builder, source, origin))

        fits = source.dtype == destination.dtype and source.layout == destination.layout == "C"
        return (types.void(destination, source), generate) if fits else None

    def unrolled(self, typing: Any, step: Any, count: Any, value: Any, given: Any) -> Typed:
        each = typing.resolve_function_type(step, (types.int64, value, given), {})

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call, result = (
                context.get_function(step, each),
                cgutils.alloca_once_value(builder, values[2]),
            )
            with cgutils.for_range(builder, values[1]) as loop:
                builder.store(call(builder, (loop.index, builder.load(result), values[3])), result)
            return builder.load(result)

        signature = value(step, types.int64, value, given)
        return (signature, generate) if each.return_type == value else None

    def _on_stack(self, context: Any, builder: Any, size: Any) -> Any:
        """Return so many bytes until the function returns. Each turn of a loop gets the same."""
        room, memory = cgutils.alloca_once(builder, I64), cgutils.alloca_once(builder, _BYTES)
        with builder.if_then(builder.icmp_signed(">", size, builder.load(room))):
            fresh = builder.alloca(I8, size)
            fresh.align = records.ALIGNMENT
            builder.store(fresh, memory)
            builder.store(size, room)
        return builder.load(memory)

    def _clear(self, builder: Any, memory: Any, size: Any) -> None:
        cgutils.memset(builder, memory, size, 0)

    def _copy_any(self, builder: Any, destination: Any, source: Any, size: Any) -> None:
        """Most copies are of sets of one word, for which a call of the library would be slow."""
        with builder.if_else(builder.icmp_signed("==", size, I64(8))) as (one_word, others):
            with one_word:
                cgutils.raw_memcpy(builder, destination, source, I64(8), 1)
            with others:
                cgutils.raw_memcpy(builder, destination, source, size, 1)


def bytes_of(builder: Any, kind: Any, array: Any) -> Any:
    return builder.mul(array.nitems, I64(field_size(kind.dtype)))


def word_at(builder: Any, index: int) -> Any:
    """Load a word of the table, which never changes once the code runs."""
    module = builder.module
    if (table := module.globals.get(sizes.TABLE)) is None:
        table = ir.GlobalVariable(module, I64.as_pointer(), sizes.TABLE)
    start = builder.load(table)
    word = builder.load(builder.gep(start, [I64(index)], inbounds=True))
    for load in start, word:
        load.set_metadata("invariant.load", module.add_metadata([]))
    return word


def _type_of(place: sizes.Array | sizes.Scalar) -> Any:
    if isinstance(place, sizes.Array):
        return types.Array(numba.from_dtype(place.dtype), place.dimensions, "C")
    is_open = isinstance(place.kind, sizes.Layout)
    return OpenRecord(place.kind) if is_open else numba.from_dtype(place.kind)  # type: ignore[arg-type]


def _unpacked_type(name: str, place: sizes.Array | sizes.Scalar) -> Any:
    kind = _type_of(place)
    if not isinstance(kind, types.Array):
        return kind
    return kind.copy(dtype=types.boolean if name.endswith(records.FLAGS) else None, readonly=True)


def _pointer(context: Any, builder: Any, start: Any, place: sizes.Place, kind: Any) -> Any:
    field = builder.gep(start, [word_at(builder, place.index)], inbounds=True)
    return builder.bitcast(field, context.get_data_type(kind).as_pointer())


def _field(context: Any, builder: Any, start: Any, place: sizes.Place, kind: Any) -> Any:
    if isinstance(place, sizes.Array):
        memory = _pointer(context, builder, start, place, kind.dtype)
        return _array(context, builder, kind, memory, _shape(builder, place))
    return context.unpack_value(builder, kind, _pointer(context, builder, start, place, kind))


def _shape(builder: Any, place: sizes.Array) -> list[Any]:
    return [word_at(builder, place.index + 1 + axis) for axis in range(place.dimensions)]


def _array(context: Any, builder: Any, kind: Any, memory: Any, shape: Any) -> Any:
    """Build a contiguous array over memory that it does not own."""
    size = I64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = [functools.reduce(builder.mul, shape[axis + 1 :], size) for axis in range(len(shape))]
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(memory, array.data.type)
    context.populate_array(
        array, data=data, shape=list(shape), strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()
