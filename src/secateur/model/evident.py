"""What is evident about a problem's functions without compiling them."""

import contextlib
import dis
import itertools
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from secateur.model import bitset, spaces
from secateur.model.problem import Problem, bare_cost
from secateur.model.states import StateProblem
from secateur.targets.capture import Function, Namespace, capture, is_users
from secateur.targets.device import Source

_OPERATORS = {"+", "-", "*", "//", "%", "&", "|", "^"}
_BUILT_INS = {"len", "range", "enumerate", "zip", "abs", "min", "max"}
_MAKE_INTEGERS = _BUILT_INS | {"int"}  # whose results overflow only when compiled
_ATTRIBUTES = {"shape", "size", "INFEASIBLE"}
_OF_SETS = {"bitset", *bitset.__all__}
_INSTRUCTIONS = (  # that neither make a value nor name one
    *("RESUME", "NOP", "EXTENDED_ARG", "PUSH_NULL", "PRECALL", "CALL", "COPY", "SWAP", "POP_"),
    *("LOAD_FAST", "STORE_FAST", "LOAD_DEREF", "STORE_SUBSCR", "BINARY_SUBSCR", "BINARY_SLICE"),
    *("BUILD_SLICE", "BUILD_TUPLE", "UNPACK_SEQUENCE", "UNARY_NEGATIVE", "RETURN_VALUE"),
    *("GET_ITER", "FOR_ITER", "END_FOR", "JUMP", "NOT_TAKEN", "STORE_ATTR"),
)
_WIDEST_CONSTANT = 2**31


def has_float_cost(problem: Problem) -> bool:
    """Whether a solution costs a float. If it does not, others still may."""
    with contextlib.suppress(Exception):  # the check of the problem reports these, with their place
        return isinstance(bare_cost(problem, next(spaces.every_solution(problem.space))), float)
    return False


def has_integer_cost(problem: Problem) -> bool:
    """Whether no float can arise in the cost. False means no more than a doubt."""
    if not isinstance(problem, StateProblem):
        return _are_plain(problem, [problem.cost], _is_signed, _MAKE_INTEGERS)
    fields = problem._layout.places
    has_floats = any(kind.base.kind == "f" for kind, _ in fields.values())
    names = {*fields, *_OF_SETS}
    return not has_floats and _are_plain(problem, [problem.step], _is_signed, _MAKE_INTEGERS, names)


def is_alike_when_compiled(problem: Problem) -> bool:
    """Whether the cost and the bound are sure to give the same values as in plain Python."""
    functions = filter(None, (problem.cost, problem._prefix_bound))
    return _are_plain(problem, functions, _is_wide, _BUILT_INS)


def _is_signed(kind: np.dtype[Any]) -> bool:
    """Numba makes a float of a variable that holds both signed and unsigned numbers."""
    return kind.kind in "ib"


def _is_wide(kind: np.dtype[Any]) -> bool:
    """NumPy lets whole arrays of narrower numbers overflow in silence."""
    return bool(kind == np.int64)


def _are_plain(
    problem: Problem,
    functions: Iterable[Callable[..., Any]],
    is_safe: Callable[[np.dtype[Any]], bool],
    built_ins: set[str],
    names: Collection[str] = (),
) -> bool:
    """Whether functions only add, multiply and compare data of safe types and fields so named."""
    arrays = [*problem.data, np.zeros(0, problem.scratch[1] if problem.scratch else int)]
    reached = capture(Source(dict.fromkeys(functions, ()), {})).functions
    attributes = {*problem.data._fields, *_ATTRIBUTES, *names}
    own = (each for each in reached if each.original.__module__ != bitset.__name__ or not names)
    return all(is_safe(np.asarray(each).dtype) for each in arrays) and all(
        _is_plain(function, built_ins, attributes) for function in own
    )


def _is_plain(function: Function, built_ins: set[str], attributes: set[str]) -> bool:
    code = function.original.__code__
    values = *function.names.values(), *function.cells, *(function.original.__defaults__ or ())
    if function.is_jitted or not is_users(code.co_filename) or not all(map(_is_integral, values)):
        return False
    for this, following in itertools.pairwise([*dis.get_instructions(code), None]):
        assert this is not None
        if this.opname == "BINARY_OP":
            is_plain = this.argrepr.rstrip("=") in {*_OPERATORS, "[]"}
        elif this.opname in ("COMPARE_OP", "TO_BOOL"):  # a sum of NumPy's booleans is their `or`
            is_plain = following is not None and following.opname.startswith("POP_JUMP")
        elif this.opname in ("LOAD_CONST", "RETURN_CONST", "LOAD_SMALL_INT"):
            is_plain = this.argval is None or _is_integral(this.argval)
        elif this.opname == "LOAD_GLOBAL":
            is_plain = this.argval in function.names or this.argval in built_ins
        elif this.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            is_plain = this.argval in attributes
        else:
            is_plain = this.opname.startswith(_INSTRUCTIONS)
        if not is_plain:
            return False
    return True


def _is_integral(value: Any) -> bool:
    if isinstance(value, Namespace):
        return value.name in ("secateur", bitset.__name__)  # few of whose attributes may be named
    if isinstance(value, np.ndarray):
        return _is_wide(value.dtype)
    return isinstance(value, Function) or (type(value) is int and abs(value) < _WIDEST_CONSTANT)
