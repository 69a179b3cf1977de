"""The forms in which SIMD lanes are held in registers, with the code for each operation."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import groupby
from typing import Any, NamedTuple

from llvmlite import ir

from secateur.targets.compiler.intrinsics import I32, I64, call


class Scalars:
    """One lane a register, of at least 32 bits: the portable form, which any GPU can run."""

    def __init__(self, bits: int, count: int) -> None:
        self.element, self.count = ir.IntType(bits), count
        self.register = ir.IntType(max(bits, 32))
        self.type: Any = ir.ArrayType(self.register, count)

    def load(self, builder: Any, pointer: Any) -> Any:
        loaded = [builder.load(builder.gep(pointer, [I32(lane)])) for lane in range(self.count)]
        return self.build(builder, loaded)

    def store(self, builder: Any, pointer: Any, value: Any) -> None:
        for lane in range(self.count):
            narrow = resize(builder, self.lane(builder, value, lane), self.element)
            builder.store(narrow, builder.gep(pointer, [I32(lane)]))

    def lane(self, builder: Any, value: Any, index: int) -> Any:
        return builder.extract_value(value, index)

    def build(self, builder: Any, lanes: Sequence[Any]) -> Any:
        return self._join(builder, [resize(builder, lane, self.register) for lane in lanes])

    def splat(self, builder: Any, scalar: Any) -> Any:
        return self.build(builder, [resize(builder, scalar, self.element)] * self.count)

    def shuffle(self, builder: Any, source: "Scalars", value: Any, lanes: Sequence[int]) -> Any:
        """Gather the given lanes of a value that is held in the form `source`."""
        return self.build(builder, [source.lane(builder, value, lane) for lane in lanes])

    def combine(self, builder: Any, operation: str, left: Any, right: Any) -> Any:
        pairs = zip(self._split(builder, left), self._split(builder, right), strict=True)
        return self._join(builder, [self._operate(builder, operation, *pair) for pair in pairs])

    def less(self, builder: Any, left: Any, right: Any) -> Any:
        pairs = zip(self._split(builder, left), self._split(builder, right), strict=True)
        bits = [
            builder.select(builder.icmp_signed("<", *pair), I64(1 << lane), I64(0))
            for lane, pair in enumerate(pairs)
        ]
        return reduce(builder.or_, bits)

    def negative(self, builder: Any, value: Any) -> Any:
        return self.less(builder, value, ir.Constant(self.type, None))

    def keep(self, builder: Any, value: Any, bits: Any) -> Any:
        kept = []
        for lane, register in enumerate(self._split(builder, value)):
            is_set = builder.icmp_unsigned("!=", builder.and_(bits, I64(1 << lane)), I64(0))
            kept.append(builder.select(is_set, register, self.register(0)))
        return self._join(builder, kept)

    def where(self, builder: Any, test: Any, value: Any, other: Any) -> Any:
        triples = zip(*(self._split(builder, each) for each in (test, value, other)), strict=True)
        return self._join(builder, [self._choose(builder, *triple) for triple in triples])

    def total(self, builder: Any, value: Any) -> Any:
        wide = I32 if self.element.width == 16 else I64
        lanes = [resize(builder, lane, wide) for lane in self._split(builder, value)]
        return resize(builder, reduce(builder.add, lanes), I64)

    def least(self, builder: Any, value: Any) -> Any:
        return resize(builder, self._smallest(builder, self._split(builder, value)), I64)

    def _choose(self, builder: Any, test: Any, value: Any, other: Any) -> Any:
        return builder.select(builder.icmp_signed("!=", test, test.type(None)), value, other)

    def _smallest(self, builder: Any, registers: Sequence[Any]) -> Any:
        return reduce(partial(self._operate, builder, "min"), registers)

    def _operate(self, builder: Any, operation: str, left: Any, right: Any) -> Any:
        if operation in ("max", "min"):
            chosen = builder.icmp_signed(">" if operation == "max" else "<", left, right)
            return builder.select(chosen, left, right)
        return getattr(builder, operation)(left, right)

    def _split(self, builder: Any, value: Any) -> list[Any]:
        return [builder.extract_value(value, index) for index in range(len(self.type.elements))]

    def _join(self, builder: Any, registers: Sequence[Any]) -> Any:
        value = ir.Constant(self.type, ir.Undefined)
        for index, register in enumerate(registers):
            value = builder.insert_value(value, register, index)
        return value


class Vectors(Scalars):
    """LLVM vectors, for a CPU. Each fills a register or a power-of-two part of one.

    One long vector would be simpler, but LLVM keeps a length like 48 as scalars around a loop.
    """

    def __init__(self, bits: int, count: int, register_bits: int) -> None:
        super().__init__(bits, count)
        self._pieces: list[range] = []  # the lanes in each vector
        start = 0
        while start < count:
            length = min(register_bits // bits, 1 << (count - start).bit_length() - 1)
            self._pieces.append(range(start, start + length))
            start += length
        vectors = [ir.VectorType(self.element, len(piece)) for piece in self._pieces]
        self.type = ir.LiteralStructType(vectors)

    def load(self, builder: Any, pointer: Any) -> Any:
        places = self._places(builder, pointer)
        return self._join(builder, [builder.load(place, align=2) for place in places])

    def store(self, builder: Any, pointer: Any, value: Any) -> None:
        places = self._places(builder, pointer)
        for vector, place in zip(self._split(builder, value), places, strict=True):
            builder.store(vector, place, align=2)

    def splat(self, builder: Any, scalar: Any) -> Any:
        lane = resize(builder, scalar, self.element)
        return self._join(builder, [_broadcast(builder, lane, len(p)) for p in self._pieces])

    def shuffle(self, builder: Any, source: Scalars, value: Any, lanes: Sequence[int]) -> Any:
        vectors = source._split(builder, value)
        wanted = ([lanes[index] for index in piece] for piece in self._pieces)
        return self._join(builder, [_gather(builder, vectors, each) for each in wanted])

    def less(self, builder: Any, left: Any, right: Any) -> Any:
        result = I64(0)
        pairs = zip(self._split(builder, left), self._split(builder, right), strict=True)
        for piece, pair in zip(self._pieces, pairs, strict=True):
            flags = builder.bitcast(builder.icmp_signed("<", *pair), ir.IntType(len(piece)))
            result = builder.or_(result, builder.shl(builder.zext(flags, I64), I64(piece.start)))
        return result

    def keep(self, builder: Any, value: Any, bits: Any) -> Any:
        # Each lane tests its own bit: LLVM would turn an integer into a mask one bit at a time.
        width, kept = self.element.width, []
        for piece, vector in zip(self._pieces, self._split(builder, value), strict=True):
            shifted = builder.lshr(bits, I64(piece.start))
            parts = builder.bitcast(shifted, ir.VectorType(self.element, 64 // width))
            spread = _pick(builder, parts, [lane // width for lane in range(len(piece))])
            own = ir.Constant(vector.type, [1 << lane % width for lane in range(len(piece))])
            is_set = builder.icmp_unsigned("==", builder.and_(spread, own), own)
            kept.append(builder.select(is_set, vector, ir.Constant(vector.type, None)))
        return self._join(builder, kept)

    def total(self, builder: Any, value: Any) -> Any:
        wide, sums = I32 if self.element.width == 16 else I64, []
        for vector in self._split(builder, value):
            length = vector.type.count
            if wide != self.element:
                vector = builder.sext(vector, ir.VectorType(wide, length))
            name = f"llvm.vector.reduce.add.v{length}i{wide.width}"
            sums.append(call(builder, name, wide, vector))
        return resize(builder, reduce(builder.add, sums), I64)

    def least(self, builder: Any, value: Any) -> Any:
        minima = []
        for length, alike in groupby(self._split(builder, value), lambda each: each.type.count):
            name = f"llvm.vector.reduce.smin.v{length}i{self.element.width}"
            minima.append(call(builder, name, self.element, self._smallest(builder, list(alike))))
        return resize(builder, self._smallest(builder, minima), I64)

    def _places(self, builder: Any, pointer: Any) -> list[Any]:
        return [
            builder.bitcast(builder.gep(pointer, [I32(piece.start)]), vector.as_pointer())
            for piece, vector in zip(self._pieces, self.type.elements, strict=True)
        ]


class Style(NamedTuple):
    """How a target holds lanes. With neither field, it has one in each register."""

    register_bits: int = 0
    """The width of a CPU's vector registers."""
    pairs: type[Scalars] | None = None
    """A GPU's form for an even number of 16-bit lanes."""

    def form(self, bits: int, count: int) -> Scalars:
        """Return the target's best form for `count` lanes of this width."""
        if self.register_bits:
            return Vectors(bits, count, self.register_bits)
        is_paired = bits == 16 and count % 2 == 0
        return self.pairs(bits, count) if self.pairs and is_paired else Scalars(bits, count)


def resize(builder: Any, value: Any, to: Any) -> Any:
    """Convert a signed integer to another width."""
    if value.type.width == to.width:
        return value
    return builder.sext(value, to) if value.type.width < to.width else builder.trunc(value, to)


def _pick(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    mask = ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, ir.Constant(vector.type, ir.Undefined), mask)


def _broadcast(builder: Any, scalar: Any, count: int) -> Any:
    single = ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined)
    return _pick(builder, builder.insert_element(single, scalar, I32(0)), [0] * count)


def _gather(builder: Any, vectors: Sequence[Any], lanes: list[int]) -> Any:
    """Build one vector of the given lanes, which are numbered through all of `vectors`."""
    first = vectors[0]
    bits, repeats = first.type.count * first.type.element.width, len(lanes) // first.type.count
    if bits in (32, 64) and lanes == [*range(first.type.count)] * repeats:
        # LLVM broadcasts straight from memory only if the repeated lanes are one integer.
        repeated = _broadcast(builder, builder.bitcast(first, ir.IntType(bits)), repeats)
        return builder.bitcast(repeated, ir.VectorType(first.type.element, len(lanes)))
    result, start = ir.Constant(ir.VectorType(first.type.element, len(lanes)), None), 0
    for vector in vectors:
        here = [start <= lane < start + vector.type.count for lane in lanes]
        own = [(lane - start) * h for lane, h in zip(lanes, here, strict=True)]
        blend = [place + len(lanes) * h for place, h in enumerate(here)]
        mask = ir.Constant(ir.VectorType(I32, len(lanes)), blend)
        result = builder.shuffle_vector(result, _pick(builder, vector, own), mask)
        start += vector.type.count
    return result
