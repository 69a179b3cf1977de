"""Implements `round(x, digits)`, which Python and NumPy do differently.

NumPy scales, rounds and scales back, and so does Numba. Python rounds the exact value: 1.115 is a
little below that decimal, so it gives 1.11 where NumPy gives 1.12. Which of them a function gets in
plain Python depends on where its number came from.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.extending import register_jitable

from secateur.targets import maths

_OF_PYTHON = {float, int, len, range, *filter(callable, vars(math).values())} - {math.prod}
_STAND_INS = {each.__code__ for original, each in maths.STAND_INS.items() if original in _OF_PYTHON}
_halves = register_jitable(maths.halves)


def is_pythons(lower: Any, variable: Any) -> bool:
    """Return whether a function itself makes this float of constants, counters and `math`."""
    pending, seen = [variable.name], {variable.name}
    for name in pending:
        for value in lower.func_ir._definitions[name]:
            sources = _sources(lower, value)
            if sources is None:
                return False
            pending += {each.name for each in sources} - seen
            seen.update(pending)
    return bool(lower.typeof(variable.name) == types.float64)


def _sources(lower: Any, value: Any) -> list[Any] | None:
    """Return the variables from which a value takes its type, or None if it may be NumPy's."""
    if isinstance(value, ir.Var):
        return [value]
    if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
        return [] if _is_plain(value.value) else None
    if not isinstance(value, ir.Expr):
        return None
    if value.op == "getattr" and isinstance(owner := lower.typeof(value.value.name), types.Module):
        return [] if _is_plain(getattr(owner.pymod, value.attr)) else None
    if value.op != "call":
        return list(value.list_vars())
    callee = lower.typeof(value.func.name)
    if isinstance(callee, types.Dispatcher):
        return [] if callee.dispatcher.py_func.__code__ in _STAND_INS else None
    function = getattr(callee, "typing_key", None)
    if function in (abs, min, max, pow, round):
        return list(value.args)
    return [] if function in _OF_PYTHON else None


def _is_plain(constant: Any) -> bool:
    """Return whether a constant is one of Python's own numbers, or a tuple of those."""
    if isinstance(constant, tuple):
        return all(map(_is_plain, constant))
    return type(constant) in (bool, int, float)


def rounded(number: float, digits: int) -> Any:
    """Round as Python does. The error of scaling matters only where scaling has made a tie."""
    if not 0 <= digits <= 22:  # the power of ten would be rounded itself
        return round(number, digits)
    scale = 10.0**digits
    scaled = number * scale
    if not abs(scaled) < 2.0**53:
        return number
    (a, b), (c, d) = _halves(number), _halves(scale)
    lost, whole = a * c - scaled + a * d + b * c + b * d, np.rint(scaled)
    if abs(scaled - whole) == 0.5 and lost != 0:
        whole = scaled + math.copysign(0.5, lost)
    return math.copysign(whole / scale, number)
