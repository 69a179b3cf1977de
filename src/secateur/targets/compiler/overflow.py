"""Lowering that raises `OverflowError` where a signed integer would wrap, for checked code."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import ir as numba_ir
from numba.extending import register_jitable

from secateur.targets.compiler.arithmetic import Lowering

_INSTRUCTIONS = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
_BINARY = {
    **dict.fromkeys((operator.add, operator.iadd, np.add), operator.add),
    **dict.fromkeys((operator.sub, operator.isub, np.subtract), operator.sub),
    **dict.fromkeys((operator.mul, operator.imul, np.multiply), operator.mul),
    **dict.fromkeys((operator.pow, operator.ipow, pow, np.power), operator.pow),
}
_UNARY = {
    **dict.fromkeys((sum, np.sum, (types.Array, "sum")), np.sum),
    **dict.fromkeys((np.prod, (types.Array, "prod")), np.prod),
    **dict.fromkeys((np.cumsum, (types.Array, "cumsum")), np.cumsum),
    **dict.fromkeys((np.cumprod, (types.Array, "cumprod")), np.cumprod),
    np.square: np.square,
}


class CheckedArithmetic(Lowering):
    """Checks numbers by the overflow flag, and arrays and powers by computing again in floats."""

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        operands = expression.lhs, expression.rhs
        if operation in _BINARY:
            self._check_operation(_BINARY[operation], result, operands)
        elif operation in (operator.lshift, operator.ilshift):
            self._check_shift(result, operands)
        return super().lower_binop(result, expression, operation)

    def lower_call(self, result: Any, expression: Any) -> Any:
        callee, operands = self.typeof(expression.func.name), tuple(expression.args)
        key = getattr(callee, "typing_key", None)
        if isinstance(callee, types.BoundFunction):  # whose value is its array
            operands = (expression.func, *operands)
        if not (expression.kws or expression.vararg):
            is_cast = isinstance(callee, types.NumberClass) and len(operands) == 1
            if is_cast or key == "array.astype":
                self._check_narrowing(operands[0], result)
            elif len(operands) == 1 and key in _UNARY and self._is_array(operands[0]):
                self._check_in_floats(_UNARY[key], result, operands)
            elif len(operands) == 2 and key in _BINARY:
                self._check_operation(_BINARY[key], result, operands)
        return super().lower_call(result, expression)

    def lower_inst(self, node: Any) -> None:
        if isinstance(node, numba_ir.SetItem | numba_ir.StaticSetItem):
            self._check_narrowing(node.value, getattr(self.typeof(node.target.name), "dtype", None))
        elif isinstance(node, numba_ir.SetAttr) and (field := self._field_of(node)):
            self._check_narrowing(node.value, field)
        super().lower_inst(node)

    def _check_operation(self, operation: Any, result: Any, operands: tuple[Any, ...]) -> None:
        if operation in _INSTRUCTIONS and result == types.int64:
            instruction = getattr(self.builder, f"{_INSTRUCTIONS[operation]}_with_overflow")
            pair = instruction(*(self._as(each, result) for each in operands))
            self._overflow_if(self.builder.extract_value(pair, 1), "an integer exceeds 64 bits")
        else:
            self._check_in_floats(operation, result, operands)

    def _check_shift(self, result: Any, operands: tuple[Any, ...]) -> None:
        """Check a shift, but allow `1 << 63`, `(1 << 64) - 1` and unsigned words losing bits."""
        if isinstance(result, types.Integer):
            values = (self._as(each, types.int64) for each in operands)
            test = _loses_bits if result.signed else _leaves_no_bit
            signature = types.boolean(types.int64, types.int64)
            self._overflow_if(self._compiled(test, signature, *values), "a shift exceeds 64 bits")
        else:
            self._check_in_floats(_shifted, result, operands)

    def _check_narrowing(self, number: Any, to: Any) -> None:
        if self._is_array(number):
            source, element = self._value_type(number).dtype, getattr(to, "dtype", to)
            if _is_signed(source) and _is_signed(element) and element.bitwidth < source.bitwidth:
                self._check_in_floats(np.positive, element, (number,))
        elif _is_signed(self.typeof(number.name)) and _is_signed(to) and to.bitwidth < 64:
            builder, value = self.builder, self._as(number, types.int64)
            kept = builder.sext(builder.trunc(value, self.context.get_value_type(to)), value.type)
            self._overflow_if(builder.icmp_signed("!=", kept, value), f"a number exceeds {to}")

    def _check_in_floats(self, operation: Any, result: Any, operands: tuple[Any, ...]) -> None:
        element = getattr(result, "dtype", result)
        if _is_signed(element):
            test = _range_test(operation, len(operands), element.minval, element.maxval)
            signature = types.boolean(*map(self._value_type, operands))
            values = (self.loadvar(each.name) for each in operands)
            advice = "; make the arrays int64" if element.bitwidth < 64 else ""
            exceeds = self._compiled(test, signature, *values)
            self._overflow_if(exceeds, f"a result exceeds {element}{advice}")

    def _value_type(self, variable: Any) -> Any:
        kind = self.typeof(variable.name)
        return kind.this if isinstance(kind, types.BoundFunction) else types.unliteral(kind)

    def _is_array(self, variable: Any) -> bool:
        return isinstance(self._value_type(variable), types.Array)

    def _overflow_if(self, condition: Any, message: str) -> None:
        self._raise_if(condition, message, OverflowError)


def _loses_bits(number: int, count: int) -> bool:
    if number in (0, 1) or count == 64:
        return count > 64
    return count > 64 or (number << count) >> count != number


def _leaves_no_bit(number: int, count: int) -> bool:
    return count > 64


@register_jitable
def _shifted(numbers: Any, counts: Any) -> Any:
    return (numbers != 1) * numbers * 2.0**counts


def _is_signed(kind: Any) -> bool:
    return isinstance(kind, types.Integer) and kind.signed


def _range_test(operation: Any, arity: int, least: float, most: float) -> Callable[..., Any]:
    def of_one(array: Any) -> Any:
        exact = operation(array * 1.0)
        return np.any((exact < least) | (exact > most))

    def of_two(one: Any, other: Any) -> Any:
        exact = operation(one * 1.0, other)
        return np.any((exact < least) | (exact > most))

    return of_one if arity == 1 else of_two
