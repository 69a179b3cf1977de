"""Corrections to a GPU's maths library, which may miss even a result that a float can hold.

Each function takes the library's result and then its arguments, and returns the true result if
that is representable, or else the library's. They are plain Python, and compiled for the GPU.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.targets.primitives import trailing_zeros

_MOST = 2**53  # whole numbers up to here are floats
_ROOTS = 2048.0  # no float but 1 has an exact root of a higher degree


def power(near: float, base: float, exponent: float) -> float:
    """The base is an odd number times a power of two. Both must have the root that is asked for."""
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


CORRECTIONS: dict[str, Callable[..., Any]] = {
    "pow": power,
    "log2": log2,
    "log10": log10,
}
"""By the name of the function in C."""
