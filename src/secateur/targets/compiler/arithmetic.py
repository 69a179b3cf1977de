"""Lowers users' arithmetic as Python does it, where Numba or the hardware would differ.

LLVM fuses and reorders nothing unless it is told to, so `+ - * / // %` and `sqrt` need no help.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, ir_utils
from numba.core import ir as numba_ir
from numba.core.errors import UnsupportedError
from numba.core.lowering import Lower

from secateur.targets.compiler import decimals, reductions
from secateur.targets.compiler.general import OpenRecord
from secateur.targets.compiler.intrinsics import call_c

POWERS = operator.pow, operator.ipow, pow, math.pow
_LEFT_SHIFTS = operator.lshift, operator.ilshift
_SHIFTS = *_LEFT_SHIFTS, operator.rshift, operator.irshift
_ROUNDINGS = int, round, math.floor, math.ceil, math.trunc


class Lowering(Lower):
    """The base of our changes to Numba's lowering, with the helpers that they share."""

    def _raise_if(self, condition: Any, message: str, kind: type = ArithmeticError) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.return_exception(kind, (message,), self.loc)

    def _compiled(self, function: Any, signature: Any, *values: Any) -> Any:
        return self.context.compile_internal(self.builder, function, signature, values)

    def _field_of(self, assignment: Any) -> Any:
        """Return the type of the record's field that is assigned to, if it is one."""
        record = self.typeof(assignment.target.name)
        return (
            record.typeof(assignment.attr)
            if isinstance(record, types.Record | OpenRecord)
            else None
        )

    def _constant(self, variable: Any) -> Any:
        return ir_utils.guard(ir_utils.find_const, self.func_ir, variable)

    def _as(self, variable: Any, kind: Any) -> Any:
        value, own = self.loadvar(variable.name), self.typeof(variable.name)
        return self.context.cast(self.builder, value, own, kind)


class PythonArithmetic(Lowering):
    """Lowers a function as Numba does, except for powers, shifts, roundings and reductions."""

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        operands = expression.lhs, expression.rhs
        if operation in POWERS and (power := self._power(result, *operands)) is not None:
            return power
        value = super().lower_binop(result, expression, operation)
        if operation in _SHIFTS and isinstance(result, types.Integer):
            return self._within_width(value, result, *operands, operation in _LEFT_SHIFTS)
        return value

    def lower_call(self, result: Any, expression: Any) -> Any:
        is_plain = not (expression.kws or expression.vararg)
        own = self._own_call(result, expression.func, expression.args) if is_plain else None
        return super().lower_call(result, expression) if own is None else own

    def lower_inst(self, node: Any) -> None:
        if isinstance(node, numba_ir.SetItem | numba_ir.StaticSetItem):
            self._check_conversion(node.value, getattr(self.typeof(node.target.name), "dtype", 0))
        elif isinstance(node, numba_ir.SetAttr) and (field := self._field_of(node)):
            self._check_conversion(node.value, field)
        super().lower_inst(node)

    def _own_call(self, result: Any, function: Any, arguments: list[Any]) -> Any:
        """Lower a call and return its value, or return None to leave it to Numba."""
        callee, kinds = self.typeof(function.name), [self.typeof(each.name) for each in arguments]
        key = getattr(callee, "typing_key", None)
        if isinstance(callee, types.BoundFunction):  # whose value is its array
            arguments, kinds = [function, *arguments], [callee.this, *kinds]
        match arguments:
            case [number] if key in _ROUNDINGS and isinstance(kinds[0], types.Integer):
                return self._as(number, result)  # Numba would go through a float
            case [number] if key in _ROUNDINGS or isinstance(callee, types.NumberClass):
                self._check_conversion(number, result)
            case [array] if reduction := reductions.replacement(key, kinds[0]):
                return self._compiled(reduction, result(*kinds), self.loadvar(array.name))
            case [_, number] if key == (types.Array, "fill"):
                self._check_conversion(number, kinds[0].dtype)
            case [base, exponent] if key in POWERS:
                return self._power(result, base, exponent)
            case [number, digits] if key is round and decimals.is_pythons(self, number):
                signature = types.float64(types.float64, types.int64)
                values = self._as(number, types.float64), self._as(digits, types.int64)
                return self._compiled(decimals.rounded, signature, *values)
        return None

    def _power(self, result: Any, base: Any, exponent: Any) -> Any:
        """Lower a float's power with C's. Numba's products and LLVM's roots round otherwise."""
        constant = self._constant(exponent)
        if isinstance(result, types.Integer):
            self._check_exponent(base, exponent, constant)
        if result != types.float64:
            return None
        number = self._as(base, types.float64)
        if constant == 2:
            return self.builder.fmul(number, number)
        if isinstance(self.typeof(exponent.name), types.Integer) and self._constant(base) == 2:
            signature = types.int32(types.int64)
            twos = self._compiled(_within_range, signature, self._as(exponent, types.int64))
            return call_c(self.builder, "ldexp", number.type(1), twos)  # exact on every device
        return call_c(self.builder, "pow", number, self._as(exponent, types.float64))

    def _check_exponent(self, base: Any, exponent: Any, constant: int | None) -> None:
        """Refuse an integer to a negative power, which is a float in Python and 0 in Numba."""
        if constant is None:
            signature = types.boolean(types.int64, types.int64)
            values = self._as(base, types.int64), self._as(exponent, types.int64)
            is_fraction = self._compiled(_is_fraction, signature, *values)
            self._raise_if(is_fraction, "an integer has a negative power; make it a float")
        elif constant < 0:
            raise UnsupportedError("for a negative power, make the base a float", self.loc)

    def _within_width(self, shifted: Any, kind: Any, number: Any, count: Any, left: bool) -> Any:
        """Make a shift by the width or more leave no bit. A CPU wraps the count, a GPU not."""
        builder, bits = self.builder, self._as(count, types.uint64)
        rest = shifted.type(0)
        if kind.signed and not left:
            rest = builder.ashr(self._as(number, kind), shifted.type(kind.bitwidth - 1))
        is_within = builder.icmp_unsigned("<", bits, bits.type(kind.bitwidth))
        return builder.select(is_within, shifted, rest)

    def _check_conversion(self, number: Any, to: Any) -> None:
        """Raise if a float fits no integer of this type. Each device would give its own."""
        own = self.typeof(number.name)
        if not (isinstance(own, types.Float) and isinstance(to, types.Integer)):
            return
        builder, value, double = self.builder, self._as(number, types.float64), ir.DoubleType()
        below = min(to.minval - 1.0, math.nextafter(to.minval, -math.inf))
        fits = builder.and_(
            builder.fcmp_ordered(">", value, double(below)),
            builder.fcmp_ordered("<", value, double(to.maxval + 1.0)),
        )
        self._raise_if(builder.not_(fits), "a float is too large for an integer, or is NaN")


def _within_range(exponent: int) -> int:
    return max(-9999, min(exponent, 9999))


def _is_fraction(base: int, exponent: int) -> bool:
    return exponent < 0 and abs(base) != 1
