"""Replaces the C library that Numba's code calls by a GPU's maths library, with corrections."""

import math
import re
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from secateur.targets.capture import capture
from secateur.targets.compiler import frontend, modules
from secateur.targets.compiler.vendor import Vendor
from secateur.targets.device import Source
from secateur.targets.primitives import trailing_zeros

_INSTRUCTIONS = {"sqrt", "fabs", "floor", "ceil", "trunc", "rint", "copysign"}
_EXACT = {"fmod", "remainder", "nextafter", "frexp", "ldexp"}
INEXACT = {
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "cbrt", "hypot"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "tgamma", "lgamma"),
}
_KNOWN = _INSTRUCTIONS | _EXACT | INEXACT
_REMAINDER = re.compile(r"= frem (double|float) (\S+), (\S+)")
_MOST = 2**53  # whole numbers up to here are floats
_ROOTS = 2048.0  # no float but 1 has an exact root of a higher degree


def inexact_symbols(module: Any) -> list[str]:
    """List the functions that a module calls whose last bit depends on the library."""
    return [name for name in modules.undefined(module) if _c_function(name)[0] in INEXACT]


def linked(module: Any, vendor: Vendor, dialect: frontend.Dialect) -> Any:
    """Return a copy of a module with a definition of each mathematical function that it calls."""
    # For `frem`, LLVM would divide, truncate and multiply, which rounds.
    text, remainders = _REMAINDER.subn(r"= call \1 @frem.\1(\1 \2, \1 \3)", str(module))
    if remainders:
        text += "".join(f"declare {t} @frem.{t}({t}, {t})\n" for t in ("double", "float"))
    module = vendor.adopt(llvm.parse_assembly(text) if remainders else module.clone())
    # The corrections call some of these functions too.
    while calls := [each for each in module.functions if _needs_definition(each)]:
        for function in calls:
            _define(module, function, vendor, dialect)
    if any(name.startswith(vendor.maths_prefix) for name in modules.undefined(module)):
        module.link_in(vendor.maths_library())
    return module


def _c_function(symbol: str) -> tuple[str, bool]:
    """Return a symbol's name in C for doubles, and whether the symbol is the one for floats."""
    if intrinsic := re.fullmatch(r"llvm\.(\w+)\.f(32|64)", symbol):
        return intrinsic[1], intrinsic[2] == "32"
    if symbol.startswith("frem."):
        return "fmod", symbol == "frem.float"
    name = symbol.replace("numba_gamma", "tgamma").removeprefix("numba_")
    return (name, False) if name in _KNOWN or not name.endswith("f") else (name[:-1], True)


def _needs_definition(function: Any) -> bool:
    if not function.is_declaration:
        return False
    name = _c_function(function.name)[0]
    return name in _KNOWN and not (name in _INSTRUCTIONS and function.name.startswith("llvm."))


def _define(module: Any, function: Any, vendor: Vendor, dialect: frontend.Dialect) -> None:
    name, is_single = _c_function(function.name)
    function.name = f"maths.{function.name}"  # an intrinsic's name cannot be given a body
    kind = "float" if is_single else "double"
    kinds = [str(argument.type) for argument in function.arguments]
    given = ", ".join(f"{each} %a{index}" for index, each in enumerate(kinds))
    if name in _INSTRUCTIONS:
        callee = f"llvm.{name}.f{32 if is_single else 64}"
    else:
        callee = vendor.maths_symbol(name, is_single)
    declarations = [f"declare {kind} @{callee}({', '.join(kinds)})"]
    body, result = [f"%near = call {kind} @{callee}({given})"], "%near"
    correction = None
    if name in CORRECTIONS and not is_single:
        source = Source({CORRECTIONS[name]: (float,) * (1 + len(kinds))}, {})
        (correction,) = frontend.lower(capture(source), dialect)
        parameters = f'@"{correction.symbol}"(ptr %slot, ptr %exception, double %near, {given})'
        declarations.append(f"declare i32 {parameters}")
        body += ["%slot = alloca double", "%exception = alloca ptr", f"call i32 {parameters}"]
        body, result = [*body, "%result = load double, ptr %slot"], "%result"
    head = f'define {kind} @"{function.name}"({given}) alwaysinline {{'
    lines = *declarations, head, *body, f"ret {kind} {result}", "}"
    module.link_in(vendor.adopt(llvm.parse_assembly("\n".join(lines))))
    if correction:
        # Another symbol for the same function may have brought it already.
        correction.module.get_function(correction.symbol).linkage = "linkonce_odr"
        module.link_in(vendor.adopt(correction.module))


def power(near: float, base: float, exponent: float) -> float:
    """Correct `pow`. The base is an odd number times a power of two; both need an exact root."""
    scaled = exponent * _ROOTS
    if not (0 < abs(base) < math.inf and abs(exponent) < _ROOTS and scaled == int(scaled)):
        return near
    odd, twos = _factors(abs(base))
    while exponent != int(exponent):
        root = int(math.sqrt(odd))
        if root * root != odd or twos % 2 or base < 0:
            return near
        odd, twos, exponent = root, twos // 2, 2 * exponent
    product = 1.0
    for _ in range(int(abs(exponent)) if odd > 1 else 0):
        product *= odd
        if product >= _MOST or exponent < 0:
            return near
    return math.copysign(math.ldexp(product, twos * int(exponent)), near)


def log2(near: float, number: float) -> float:
    fraction, exponent = math.frexp(number)
    return exponent - 1.0 if fraction == 0.5 else near


def log10(near: float, number: float) -> float:
    tens, digits = 1.0, 0.0
    while digits < min(near - 0.5, 22.0):  # 10**22 is the last that a float holds
        tens, digits = 10 * tens, digits + 1
    return digits if number == tens else near


def _factors(number: float) -> tuple[int, int]:
    fraction, exponent = math.frexp(number)
    whole = int(fraction * _MOST)
    zeros = trailing_zeros(np.uint64(whole))
    return whole >> zeros, exponent - 53 + zeros


# A GPU's maths library may miss even a result that a float can hold. Each correction takes the
# library's result and then its arguments, and returns the true result if that is representable, or
# else the library's. They are plain Python, compiled for the GPU, and listed by their names in C.
CORRECTIONS: dict[str, Callable[..., Any]] = {"pow": power, "log2": log2, "log10": log10}
