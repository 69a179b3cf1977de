"""A GPU's form for 16-bit lanes, two to a register. It is plain LLVM, so a CPU can test it."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from llvmlite import ir

from secateur.targets.compiler.forms import Scalars, resize
from secateur.targets.compiler.intrinsics import I32, I64, call

_PAIR = ir.VectorType(ir.IntType(16), 2)
_INTRINSICS = {"max": "smax", "min": "smin", "saturating_sub": "ssub.sat"}


class Pairs(Scalars):
    """An even number of 16-bit lanes, in 32-bit words."""

    # A wrong promise would go unnoticed on an AMD card, whose scalar loads round an address down.
    _alignment = 2

    def __init__(self, bits: int, count: int) -> None:
        super().__init__(bits, count)
        self.type = ir.ArrayType(I32, count // 2)

    def load(self, builder: Any, pointer: Any) -> Any:
        words = [builder.load(at, align=self._alignment) for at in self._words(builder, pointer)]
        return self._join(builder, words)

    def store(self, builder: Any, pointer: Any, value: Any) -> None:
        words = self._split(builder, value)
        for word, at in zip(words, self._words(builder, pointer), strict=True):
            builder.store(word, at, align=self._alignment)

    def lane(self, builder: Any, value: Any, index: int) -> Any:
        word = builder.extract_value(value, index // 2)
        return builder.ashr(word if index % 2 else builder.shl(word, I32(16)), I32(16))

    def build(self, builder: Any, lanes: Sequence[Any]) -> Any:
        wide = [resize(builder, lane, I32) for lane in lanes]
        pairs = zip(wide[::2], wide[1::2], strict=True)
        return self._join(builder, [self._pair(builder, *pair, (0, 0)) for pair in pairs])

    def shuffle(self, builder: Any, source: Scalars, value: Any, lanes: Sequence[int]) -> Any:
        if not isinstance(source, Pairs):
            return super().shuffle(builder, source, value, lanes)
        words, result = source._split(builder, value), []
        for low, high in zip(lanes[::2], lanes[1::2], strict=True):
            if low % 2 == 0 and high == low + 1:
                result.append(words[low // 2])
            else:
                halves = low % 2, high % 2
                result.append(self._pair(builder, words[low // 2], words[high // 2], halves))
        return self._join(builder, result)

    def less(self, builder: Any, left: Any, right: Any) -> Any:
        return self.negative(builder, self.combine(builder, "saturating_sub", left, right))

    def negative(self, builder: Any, value: Any) -> Any:
        return self._collect(builder, self._split(builder, value), 15)

    def keep(self, builder: Any, value: Any, bits: Any) -> Any:
        kept = []
        for index, word in enumerate(self._split(builder, value)):
            part = builder.trunc(builder.lshr(bits, I64(index // 8 * 16)), I32)
            both = builder.bitcast(self._pair(builder, part, part, (0, 0)), _PAIR)
            signs = builder.shl(both, _PAIR([15 - index % 8 * 2 - lane for lane in (0, 1)]))
            mask = builder.bitcast(builder.ashr(signs, _PAIR([15, 15])), I32)
            kept.append(builder.and_(word, mask))
        return self._join(builder, kept)

    def total(self, builder: Any, value: Any) -> Any:
        lanes = [self.lane(builder, value, lane) for lane in range(self.count)]
        return builder.sext(reduce(builder.add, lanes), I64)

    def least(self, builder: Any, value: Any) -> Any:
        pair = self._smallest(builder, self._split(builder, value))
        both = self._operate(builder, "min", pair, builder.shl(pair, I32(16)))
        return builder.sext(builder.ashr(both, I32(16)), I64)

    def _choose(self, builder: Any, test: Any, value: Any, other: Any) -> Any:
        pairs = (builder.bitcast(word, _PAIR) for word in (test, value, other))
        return builder.bitcast(super()._choose(builder, *pairs), I32)

    def _operate(self, builder: Any, operation: str, left: Any, right: Any) -> Any:
        if operation in ("and_", "or_", "xor"):
            return super()._operate(builder, operation, left, right)
        pairs = builder.bitcast(left, _PAIR), builder.bitcast(right, _PAIR)
        if name := _INTRINSICS.get(operation):
            return builder.bitcast(call(builder, f"llvm.{name}.v2i16", _PAIR, *pairs), I32)
        return builder.bitcast(getattr(builder, operation)(*pairs), I32)

    def _pair(self, builder: Any, low: Any, high: Any, halves: tuple[int, int]) -> Any:
        """Make a word of one half of each of two words."""
        mask = ir.Constant(ir.VectorType(I32, 2), [halves[0], 2 + halves[1]])
        pairs = builder.bitcast(low, _PAIR), builder.bitcast(high, _PAIR)
        return builder.bitcast(builder.shuffle_vector(*pairs, mask), I32)

    def _words(self, builder: Any, pointer: Any) -> list[Any]:
        first = builder.bitcast(pointer, I32.as_pointer())
        return [builder.gep(first, [I32(index)], inbounds=True) for index in range(self.type.count)]

    def _collect(self, builder: Any, words: Sequence[Any], bit: int) -> Any:
        """Gather one bit of each lane into an integer, in the order of the lanes."""
        result = I64(0)
        for first in range(0, len(words), 8):
            woven = I32(0)
            for index, word in enumerate(words[first : first + 8]):
                shift = bit - 2 * index
                moved = builder.lshr(word, I32(shift)) if bit else builder.shl(word, I32(-shift))
                woven = builder.or_(woven, builder.and_(moved, I32(0x10001 << 2 * index)))
            folded = builder.and_(builder.or_(woven, builder.lshr(woven, I32(15))), I32(0xFFFF))
            result = builder.or_(result, builder.shl(builder.zext(folded, I64), I64(2 * first)))
        return result
