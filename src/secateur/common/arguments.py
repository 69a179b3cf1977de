"""Checks of arguments that name the argument, the value received and what would work."""

import inspect
import numbers
import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np

from secateur.common.errors import InputError


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """Return `value` as an int, if it is one within these limits."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    limits = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise InputError(f"{name} must be a whole number {limits}, not {value!r}")


def real_number(name: str, value: Any, least: float | None = None) -> float:
    """Return `value`, if it is a number and not below `least`. Integers keep all their digits."""
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        number = int(value) if isinstance(value, numbers.Integral) else float(value)
        if number == number and (least is None or number >= least):
            return number
    limits = "" if least is None else f" of at least {least}"
    raise InputError(f"{name} must be a number{limits}, not {value!r}")


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def plain_function(name: str, function: Any, parameters: list[str]) -> None:
    """Refuse what cannot be called with these parameters."""
    bare = getattr(function, "py_func", function)
    wanted = f"{name}({', '.join(parameters)})"
    if not inspect.isfunction(bare):
        advice = "; wrap it in one" * callable(function)
        raise InputError(f"{name} must be a plain function {wanted}, not {function!r}{advice}")
    try:
        inspect.signature(bare).bind(*parameters)
    except TypeError:
        raise InputError(f"{bare.__name__} will be called as {wanted}") from None


def array_spec(name: str, spec: Any) -> None:
    """Refuse anything but the shape and dtype of a scratch array."""
    try:
        shape, dtype = spec
        array = np.dtype((dtype, shape))
        is_valid = bool(array.shape) and (
            array.base.kind == "i" or array.base.str[1:] in ("u8", "f8")
        )
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise InputError(
            f"{name} must be a shape and a signed integer, uint64 or float64, like (10, np.int32), "
            f"not {spec!r}"
        )


def size_in_bytes(name: str, value: Any) -> int:
    """Check a number of bytes, or a text like `2G`, whose units are powers of 1,024 as in Slurm."""
    if not isinstance(value, str):
        return int(min(real_number(f"{name}, in bytes,", value, 1), 2**62))
    size = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?) ?([KMGT])(?:I?B)?", value.strip().upper())
    if size is None:
        raise InputError(f"{name} must be a size with its unit, like 500M or 2G, not {value!r}")
    return size_in_bytes(name, float(size[1]) * 1024 ** " KMGT".index(size[2]))
