"""Finds where the last bit of a logarithm, a power or the like decides something in users' code.

A GPU has another maths library than the CPU, and the two may round differently. While such a value
is only added, multiplied and so on, the difference stays within a float's tolerance. Once it is
compared, rounded, or given to a function with an edge or a pole, such as `acos`, the two devices
may be solving different problems.

The analysis follows values through variables, calls and writable arrays, in any order of the
statements, and takes any operation that it does not know for a decision.
"""

import builtins
import math
import operator
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import ir

from secateur.targets.compiler.arithmetic import POWERS
from secateur.targets.compiler.frontend import Unit
from secateur.targets.compiler.gpu_maths import INEXACT, inexact_symbols
from secateur.targets.compiler.listing import Listing, Statement, leading_to
from secateur.targets.maths import STAND_INS


def _named(*names: str) -> set[Any]:
    """Return the operators, functions and methods of arrays that have these names."""
    owners = (builtins, ""), (operator, ""), (operator, "i"), (math, ""), (np, "")
    found = (getattr(owner, prefix + name, None) for name in names for owner, prefix in owners)
    return {*filter(None, found), *((types.Array, name) for name in names)}


_MOVING = {None, len, enumerate, zip}  # with None for what is neither an operator nor a call
_SOURCES = _named(*INEXACT, "gamma", "power", "logaddexp")
# These keep an error small beside the value, so the devices agree on its sign.
_SCALING = _named("mul", "truediv", "neg", "pos", "abs", "fabs", "prod", "hypot", "sqrt", "cbrt")
_SCALING |= _named("min", "max", "minimum", "maximum", "degrees", "radians", "pow", "power")
_SCALING |= _named("square", "deg2rad", "rad2deg") | {float, types.float64}
# These keep it small, but the value may be smaller still, as when a sum cancels.
_SHIFTING = _named("add", "sub", "sum", "fsum", "mean", "dist", "exp", "exp2", "expm1")
_SHIFTING |= _named("log", "log2", "log10", "sin", "cos", "atan", "erf", "erfc")
_SHIFTING |= _named("sinh", "cosh", "tanh", "asinh", "logaddexp")
# Of those, the ones with an edge or a pole at 0, and the arguments in which they have it.
_EDGES = {
    **dict.fromkeys(_named("sqrt", "cbrt", "log2", "log10", "pow", "power"), slice(0, 1)),
    **dict.fromkeys(_named("truediv"), slice(1, 2)),
    **dict.fromkeys(_named("log"), slice(0, 2)),
}
_REPLACED = {stand_in.__code__: original for original, stand_in in STAND_INS.items()}
_MEMORY = "every writable array of floats"


class _Place(NamedTuple):
    listing: Listing
    statement: Statement

    def __str__(self) -> str:
        return f"in {self.listing.name}, `{self.statement.text}`"


def decision(units: Sequence[Unit]) -> str | None:
    """Describe a place where an inexact value decides something, in kernels that share memory."""
    listings: dict[str, Listing] = {}
    inexact: set[str] = set()
    for unit in units:
        listings |= {listing.symbol: listing for listing in unit.listings}
        if unit.listings and (symbols := inexact_symbols(unit.module)):
            inexact |= leading_to(unit.module, symbols)
    if not inexact:
        return None
    flow = _Flow(listings, inexact)
    for start, origin in flow.sources.items():
        if found := flow.first_decision(start):
            return " and then, ".join(dict.fromkeys([str(origin), str(found)]))
    return None


class _Flow:
    """A data-flow graph of floats. A node is a variable, a function's result, or the memory."""

    def __init__(self, listings: dict[str, Listing], inexact: set[str]) -> None:
        self._listings, self._inexact = listings, inexact
        self._onward: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._shifts: set[tuple[Hashable, Hashable]] = set()
        self._decisions: dict[Hashable, _Place] = {}
        self._edges: dict[Hashable, _Place] = {}  # decisions for a value that has been shifted
        self.sources: dict[Hashable, _Place] = {}
        for listing in listings.values():
            for statement in listing.statements:
                self._add(_Place(listing, statement))
        for listing in listings.values():
            # The engine passes a tuple for the data. Any other array is memory, even if read-only.
            is_entry = listing not in self._onward
            for name, kind in listing.types.items():
                is_given = is_entry and name.startswith("arg.") and isinstance(kind, types.Array)
                if (is_given or getattr(kind, "mutable", False)) and _has_floats(kind):
                    self._onward[_MEMORY].append((listing, name))

    def first_decision(self, start: Hashable) -> _Place | None:
        """Return the nearest statement that decides by a value which came from this node."""
        queue, seen = [(start, False)], set()
        for node, is_shifted in queue:
            if found := self._decisions.get(node) or (is_shifted and self._edges.get(node)):
                return found
            for following in self._onward[node]:
                step = following, is_shifted or (node, following) in self._shifts
                if step not in seen:
                    seen.add(step)
                    queue.append(step)
        return None

    def _add(self, place: _Place) -> None:
        listing, node = place.listing, place.statement.node
        if isinstance(node, ir.Return):
            self._onward[listing, node.value.name].append(listing)
        elif isinstance(node, ir.SetItem | ir.StaticSetItem | ir.SetAttr):
            self._onward[listing, node.value.name].append(_MEMORY)
            if getattr(listing.types[node.target.name], "dtype", None) != types.float64:
                self._decisions.setdefault((listing, node.value.name), place)
        elif isinstance(node, ir.Assign):
            self._assign(place, node.value, (listing, node.target.name))

    def _assign(self, place: _Place, value: Any, target: tuple[Listing, str]) -> None:
        listing, symbols = place.listing, place.statement.symbols
        read = value.list_vars() if isinstance(value, ir.Expr) else [value]
        names = [each.name for each in read if isinstance(each, ir.Var)]
        inputs = [(listing, name) for name in names if _has_floats(listing.types[name])]
        if isinstance(value, ir.Arg):
            self._onward[listing, "arguments"].append(target)
            self._onward[listing, f"arg.{value.name}"].append(target)
        elif isinstance(value, ir.Yield):
            self._onward[listing, value.value.name].append(listing)
        elif callees := [self._listings[name] for name in symbols if name in self._listings]:
            for callee in callees:
                self._onward[callee].append(target)
                for each in inputs:
                    self._onward[each].append((callee, "arguments"))
        else:
            self._operate(place, inputs, target, not symbols.isdisjoint(self._inexact))

    def _operate(
        self, place: _Place, inputs: list[Any], target: tuple[Listing, str], is_inexact: bool
    ) -> None:
        kinds, value = place.listing.types, place.statement.node.value
        operation, is_float = _operation(value, kinds), kinds[target[1]] == types.float64
        # Numba's code for these has a call of `pow`, but none that decides a result.
        is_exact = operation in (round, np.round, np.around) or (
            operation in POWERS and not _has_floats(kinds[target[1]])
        )
        if is_inexact and not is_exact:
            self.sources[target] = place
            if not (is_float and operation in _SOURCES):
                self._decisions.setdefault(target, place)
        is_smooth = operation in _MOVING or (is_float and operation in _SCALING | _SHIFTING)
        for each in inputs:
            self._onward[each].append(target)
            if not is_smooth:
                self._decisions.setdefault(each, place)
            elif operation in _SHIFTING:
                self._shifts.add((each, target))
        is_square = operation in POWERS and not is_inexact
        if operation in _EDGES and not is_square:
            operands = value.args if value.op == "call" else [value.lhs, value.rhs]
            for operand in operands[_EDGES[operation]]:
                self._edges.setdefault((place.listing, operand.name), place)


def _operation(value: Any, kinds: Any) -> Any:
    """Return the operator or the function of an expression, as the user wrote it."""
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


def _has_floats(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(_has_floats, kind))
    for part in ("dtype", "yield_type", "this", "first_type", "type"):
        if isinstance(inner := getattr(kind, part, None), types.Type):
            return _has_floats(inner)
    return isinstance(kind, types.Float | types.Complex | types.Record)
