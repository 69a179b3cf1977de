"""Users' arithmetic as Python does it, where Numba or the hardware would do something else.

LLVM fuses and reorders nothing unless it is told to, so `+ - * / // %` and `sqrt` need no help.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, ir_utils
from numba.core import ir as numba_ir
from numba.core.lowering import Lower
from numba.extending import register_jitable

from secateur.targets.compiler.intrinsics import Intrinsics, call_c

_POWERS = operator.pow, operator.ipow, pow, math.pow
_LEFT_SHIFTS = operator.lshift, operator.ilshift
_SHIFTS = *_LEFT_SHIFTS, operator.rshift, operator.irshift
_ROUNDINGS = int, round, math.floor, math.ceil, math.trunc
_SUMS = np.sum, (types.Array, "sum")
_BLOCK = 128  # numbers that NumPy adds without halving them
_local_floats = Intrinsics().table()["local_floats"]


class PythonArithmetic(Lower):
    """Lowers a function as Numba does, but for powers, shifts, conversions and sums."""

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        operands = expression.lhs, expression.rhs
        if operation in _POWERS and result == types.float64:
            return self._power(*operands)
        value = super().lower_binop(result, expression, operation)
        if operation in _SHIFTS and isinstance(result, types.Integer):
            return self._within_width(value, result, *operands, operation in _LEFT_SHIFTS)
        return value

    def lower_call(self, result: Any, expression: Any) -> Any:
        callee, arguments = self.typeof(expression.func.name), expression.args
        function = getattr(callee, "typing_key", None)
        is_cast = isinstance(callee, types.NumberClass) or function in _ROUNDINGS
        if is_cast and len(arguments) == 1:
            self._check_conversion(arguments[0], result)
        elif result == types.float64 and not (expression.kws or expression.vararg):
            if function in _POWERS and len(arguments) == 2:
                return self._power(*arguments)
            arrays = [expression.func, *arguments] if hasattr(callee, "this") else arguments
            kind = getattr(callee, "this", arguments and self.typeof(arguments[0].name))
            if function in _SUMS and len(arrays) == 1 and _is_one_run(kind):
                adder, array = _sum if kind.ndim == 1 else _flat_sum, self.loadvar(arrays[0].name)
                return self.context.compile_internal(self.builder, adder, result(kind), [array])
        return super().lower_call(result, expression)

    def lower_inst(self, node: Any) -> None:
        if isinstance(node, numba_ir.SetItem | numba_ir.StaticSetItem):
            self._check_conversion(node.value, getattr(self.typeof(node.target.name), "dtype", 0))
        super().lower_inst(node)

    def _power(self, base: Any, exponent: Any) -> Any:
        """By the C library. Numba would multiply, and LLVM take roots, with other roundings."""
        number = self._as(base, types.float64)
        if ir_utils.guard(ir_utils.find_const, self.func_ir, exponent) == 2:
            return self.builder.fmul(number, number)
        return call_c(self.builder, "pow", number, self._as(exponent, types.float64))

    def _within_width(self, shifted: Any, kind: Any, number: Any, count: Any, left: bool) -> Any:
        """A shift by the width or more leaves no bit. A CPU would wrap the count, a GPU not."""
        builder, bits = self.builder, self._as(count, types.uint64)
        rest = shifted.type(0)
        if kind.signed and not left:
            rest = builder.ashr(self._as(number, kind), shifted.type(kind.bitwidth - 1))
        is_within = builder.icmp_unsigned("<", bits, bits.type(kind.bitwidth))
        return builder.select(is_within, shifted, rest)

    def _check_conversion(self, number: Any, to: Any) -> None:
        """Raise if a float fits no integer of this type. Each device would give its own."""
        if not (
            isinstance(self.typeof(number.name), types.Float) and isinstance(to, types.Integer)
        ):
            return
        builder, value, double = self.builder, self._as(number, types.float64), ir.DoubleType()
        below = min(to.minval - 1.0, math.nextafter(to.minval, -math.inf))
        fits = builder.and_(
            builder.fcmp_ordered(">", value, double(below)),
            builder.fcmp_ordered("<", value, double(to.maxval + 1.0)),
        )
        with cgutils.if_unlikely(builder, builder.not_(fits)):
            self.return_exception(OverflowError)

    def _as(self, variable: Any, kind: Any) -> Any:
        value, own = self.loadvar(variable.name), self.typeof(variable.name)
        return self.context.cast(self.builder, value, own, kind)


def _is_one_run(kind: Any) -> bool:
    """Whether NumPy adds up an array of this type as one run of float64s."""
    is_floats = isinstance(kind, types.Array) and kind.dtype == types.float64
    return is_floats and (kind.ndim == 1 or kind.layout == "C")


def _flat_sum(array: Any) -> float:
    return _sum(array.flat)  # type: ignore[no-any-return]


@register_jitable
def _sum(numbers: Any) -> Any:
    """In NumPy's order, which halves a long run at a multiple of 8. This takes no recursion."""
    if len(numbers) <= _BLOCK:
        return 0.0 + _block_sum(numbers, 0, len(numbers))
    waiting, depth, start = _local_floats(32), 0, 0  # first halves, until their seconds are done
    while start < len(numbers):
        low, high, completed = 0, len(numbers), 0
        while high - low > _BLOCK:
            middle = low + (high - low) // 16 * 8
            if start < middle:
                high, completed = middle, 0
            else:
                low, completed = middle, completed + 1
        total = _block_sum(numbers, low, high)
        for _ in range(completed):
            depth -= 1
            total = waiting[depth] + total
        waiting[depth] = total
        depth, start = depth + 1, high
    return 0.0 + waiting[0]


@register_jitable
def _block_sum(numbers: Any, start: int, stop: int) -> Any:
    """Eight running sums, added in pairs, and then what is left over."""
    a = b = c = d = e = f = g = h = 0.0
    rest = stop - (stop - start) % 8
    for at in range(start, rest, 8):
        a, b, c, d = a + numbers[at], b + numbers[at + 1], c + numbers[at + 2], d + numbers[at + 3]
        e, f = e + numbers[at + 4], f + numbers[at + 5]
        g, h = g + numbers[at + 6], h + numbers[at + 7]
    total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for at in range(rest, stop):
        total += numbers[at]
    return total
