"""Whether the last bit of a logarithm, a power or the like can decide anything in a user's code.

A GPU has another maths library than the CPU, and the two may round differently. That is harmless
while such a value is only added, multiplied and so on: a float's tolerance covers it. Once it is
compared, rounded or made an integer, the two devices may be solving different problems.

The analysis follows values through variables, calls and writable arrays, in any order of the
statements. It may see a decision where there is none, but misses none.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core import ir

from secateur.targets.compiler.frontend import Unit
from secateur.targets.compiler.gpu_maths import inexact_symbols
from secateur.targets.compiler.listing import CallGraph, Listing, Statement
from secateur.targets.maths import STAND_INS

_POWERS = {operator.pow, operator.ipow, pow}
# A small change in the arguments of these makes a small change in the result.
_CONTINUOUS = {
    *(getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "neg", "pos")),
    *(getattr(operator, name) for name in ("iadd", "isub", "imul", "itruediv")),
    *(*_POWERS, abs, min, max, sum, float, types.float64),
    *((types.Array, name) for name in ("sum", "min", "max", "mean")),
    *(
        getattr(module, name)
        for module in (math, np)
        for name in (
            *("sqrt", "cbrt", "pow", "power", "exp", "exp2", "expm1", "log", "log2", "log10"),
            *("log1p", "erf", "erfc", "gamma", "lgamma", "degrees", "radians", "hypot", "dist"),
            *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
            *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
            *("fabs", "abs", "minimum", "maximum", "min", "max", "sum", "fsum", "prod"),
        )
        if hasattr(module, name)
    ),
}
_REPLACED = {stand_in.__code__: original for original, stand_in in STAND_INS.items()}
_MOVING = None, len, enumerate, zip  # with None for what is neither an operator nor a call
_MEMORY = "every writable array of floats"


def decision(units: Sequence[Unit]) -> str | None:
    """Describe a place where such a value decides something, in kernels that share memory."""
    listings: dict[str, Listing] = {}
    inexact: set[str] = set()
    for unit in units:
        listings |= {listing.symbol: listing for listing in unit.listings}
        if unit.listings and (symbols := inexact_symbols(unit.module)):
            inexact |= CallGraph(unit.module).leading_to(symbols)
    if not inexact:
        return None
    flow = _Flow(listings, inexact)
    for (origin, computing), start in flow.sources:
        if found := flow.first_decision(start):
            listing, deciding = found
            place = f"in {origin.name}, `{computing.text}`"
            if deciding.node.loc.line != computing.node.loc.line:
                place += f" and then, in {listing.name}, `{deciding.text}`"
            return place
    return None


class _Flow:
    """A graph of where floats go. A node is a variable, a function's result, or the memory."""

    def __init__(self, listings: dict[str, Listing], inexact: set[str]) -> None:
        self._listings, self._inexact = listings, inexact
        self._onward: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._decisions: dict[Hashable, tuple[Listing, Statement]] = {}
        self.sources: list[tuple[tuple[Listing, Statement], Hashable]] = []
        for listing in listings.values():
            for statement in listing.statements:
                self._add(listing, statement)
        for listing in listings.values():
            # The engine passes a tuple for the data. Any other array is memory, even if read-only.
            is_entry = listing not in self._onward
            for name, kind in listing.types.items():
                is_given = is_entry and name.startswith("arg.") and isinstance(kind, types.Array)
                if (is_given or getattr(kind, "mutable", False)) and _has_floats(kind):
                    self._onward[_MEMORY].append((listing, name))

    def first_decision(self, start: Hashable) -> tuple[Listing, Statement] | None:
        """The nearest statement that decides by a value which came from this node."""
        queue, seen = [start], {start}
        for node in queue:
            if node in self._decisions:
                return self._decisions[node]
            fresh = [each for each in self._onward[node] if each not in seen]
            queue += fresh
            seen.update(fresh)
        return None

    def _add(self, listing: Listing, statement: Statement) -> None:
        node, kinds = statement.node, listing.types
        if isinstance(node, ir.Return):
            self._onward[listing, node.value.name].append(listing)
        elif isinstance(node, ir.SetItem | ir.StaticSetItem | ir.SetAttr):
            self._onward[listing, node.value.name].append(_MEMORY)
            if not _is_float64(kinds[node.target.name]):
                self._decisions.setdefault((listing, node.value.name), (listing, statement))
        elif isinstance(node, ir.Assign):
            self._assign(listing, statement)

    def _assign(self, listing: Listing, statement: Statement) -> None:
        node, kinds, symbols = statement.node, listing.types, statement.symbols
        target, kind = (listing, node.target.name), kinds[node.target.name]
        read = [each.name for each in _variables(node.value)]
        inputs = [(listing, name) for name in read if _has_floats(kinds[name])]
        if isinstance(node.value, ir.Arg):
            self._onward[listing, "arguments"].append(target)
            self._onward[listing, f"arg.{node.value.name}"].append(target)
        elif isinstance(node.value, ir.Yield):
            self._onward[listing, node.value.value.name].append(listing)
        if callees := [self._listings[name] for name in symbols if name in self._listings]:
            for callee in callees:
                self._onward[callee].append(target)
                for each in inputs:
                    self._onward[each].append((callee, "arguments"))
            return
        operation = _operation(node.value, kinds)
        is_continuous = operation in _MOVING or (operation in _CONTINUOUS and kind == types.float64)
        # Numba's code for these two has a call of `pow`, but none that decides a result.
        is_exact = operation is round or (operation in _POWERS and not _has_floats(kind))
        if not (is_exact or symbols.isdisjoint(self._inexact)):
            self.sources.append(((listing, statement), target))
            if operation in _MOVING or not is_continuous:
                self._decisions.setdefault(target, (listing, statement))
        for each in inputs:
            self._onward[each].append(target)
            if not is_continuous:
                self._decisions.setdefault(each, (listing, statement))


def _variables(value: Any) -> Iterator[Any]:
    if isinstance(value, ir.Var):
        yield value
    elif isinstance(value, ir.Expr):
        yield from value.list_vars()


def _operation(value: Any, kinds: Any) -> Any:
    """The operator or the function of an expression, as the user wrote it."""
    form = value.op if isinstance(value, ir.Expr) else None
    if form in ("binop", "inplace_binop", "unary"):
        return value.fn
    if form != "call":
        return None
    callee = kinds[value.func.name]
    if isinstance(callee, types.NamedTupleClass):
        return None
    if isinstance(callee, types.Dispatcher):
        return _REPLACED.get(callee.dispatcher.py_func.__code__, callee)
    return getattr(callee, "instance_type", None) or getattr(callee, "typing_key", callee)


def _is_float64(kind: Any) -> bool:
    return bool(getattr(kind, "dtype", kind) == types.float64)


def _has_floats(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(_has_floats, kind))
    for part in ("dtype", "yield_type", "this", "first_type", "type"):
        if isinstance(inner := getattr(kind, part, None), types.Type):
            return _has_floats(inner)
    return isinstance(kind, types.Float | types.Complex | types.Record)
