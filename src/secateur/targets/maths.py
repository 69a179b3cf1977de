"""The functions of `math` that Numba lacks, or computes otherwise than Python does.

`capture` puts these in their place, so they are compiled like any helper, for any target. Those
that return an integer raise an exception if it does not fit 64 bits.
"""

import math
from typing import Any

import numpy as np

from secateur.targets.primitives import local_floats, primitive

_LARGEST = 2**63 - 1
_MOST_PARTS = 64  # floats that do not overlap can span all exponents with about 40
_HALVER = 2.0**27 + 1


@primitive
def from_c(name: str, x: float, y: float | None) -> float:
    """Call a function of the C library, or of a GPU's maths library. The name is a constant."""
    function: Any = math.gamma if name == "tgamma" else getattr(math, name)
    return float(function(x) if y is None else function(x, y))


@primitive
def alike(numbers: Any) -> Any:
    """Convert the members of a tuple to one type, so that a loop can take them."""
    return numbers


def cbrt(x: float) -> float:
    return from_c("cbrt", x, None)


def fmod(x: float, y: float) -> float:
    return from_c("fmod", x, y)


def remainder(x: float, y: float) -> float:
    return from_c("remainder", x, y)


def log(x: float, base: float | None = None) -> float:
    natural = from_c("log", x, None)
    return natural if base is None else natural / from_c("log", base, None)


def gamma(x: float) -> float:
    if not (1 <= x <= 23 and x == int(x)):  # 22! is the last that a float holds
        return from_c("tgamma", x, None)
    product = 1.0
    for factor in range(2, int(x)):
        product *= factor
    return product


def modf(x: float) -> tuple[float, float]:
    whole = np.trunc(float(x))
    return math.copysign(0.0 if math.isinf(x) else x - whole, x), whole


def ulp(x: float) -> float:
    size = abs(float(x))
    above = math.nextafter(size, math.inf)
    return size - math.nextafter(size, 0.0) if above == math.inf else above - size


def isclose(a: float, b: float, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    if math.isinf(a) or math.isinf(b):
        return a == b
    return abs(float(a) - float(b)) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)


def gcd(a: int, b: int = 0, c: int = 0, d: int = 0) -> int:
    return _euclid(_euclid(_euclid(a, b), c), d)


def lcm(a: int, b: int = 1, c: int = 1, d: int = 1) -> int:
    return _common_multiple(_common_multiple(_common_multiple(a, b), c), d)


def isqrt(n: int) -> int:
    if n < 0:
        raise ValueError("isqrt of a negative number")
    root = int(math.sqrt(n))  # rounding can only have made it one too large
    return root - (root * root > n)


def factorial(n: int) -> int:
    return perm(n, n)


def perm(n: int, k: int | None = None) -> int:
    count = n if k is None else k
    if n < 0 or count < 0:
        raise ValueError("perm of a negative number")
    ways = 1 if count <= n else 0
    for taken in range(count * ways):
        ways = _times(ways, n - taken)
    return ways


def comb(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError("comb of a negative number")
    ways = 1 if k <= n else 0
    for taken in range(min(k, n - k)):
        shared = _euclid(ways, taken + 1)  # dividing first keeps every step within the result
        ways = _times(ways // shared, (n - taken) // ((taken + 1) // shared))
    return ways


def prod(numbers: Any, start: Any = 1) -> Any:
    product = start
    for number in alike(numbers):
        product *= number
    return product


def fsum(numbers: Any) -> float:
    """Sum exactly (Shewchuk, 1997): keep parts that do not overlap, smallest first; round once."""
    parts, count, plain = local_floats(_MOST_PARTS), 0, 0.0
    for number in alike(numbers):
        carry, kept, plain = float(number), 0, plain + number
        if not math.isfinite(plain):
            continue
        for index in range(count):
            carry, parts[kept] = _exact_sum(carry, parts[index])
            kept += parts[kept] != 0
        parts[kept], count = carry, kept + 1
    total = lost = 0.0
    while count > 0 and lost == 0:
        count -= 1
        total, lost = _exact_sum(total, parts[count])
    # What was lost may be half a unit exactly. Then any smaller part breaks the tie.
    if count > 0 and (lost < 0) == (parts[count - 1] < 0) and total + 2 * lost - total == 2 * lost:
        total += 2 * lost
    return total if math.isfinite(plain) else plain


def hypot(x: float, y: float = 0.0, z: float = 0.0) -> float:
    return dist((float(x), float(y), float(z)), (0.0, 0.0, 0.0))


def dist(p: Any, q: Any) -> float:
    """Return the distance, rounded correctly like Python's and unlike C's, by one Newton step."""
    if len(p) != len(q):
        raise ValueError("the points of dist differ in their dimensions")
    one, other, largest = alike(p), alike(q), 0.0
    for axis in range(len(p)):
        largest = max(largest, abs(float(one[axis]) - float(other[axis])))
    scale = 2.0**-600 if largest > 1e100 else 2.0**600 if largest < 1e-100 else 1.0
    total = lost = 0.0
    for axis in range(len(p)):
        square, small = _exact_square((float(one[axis]) - float(other[axis])) * scale)
        total, carried = _exact_sum(total, square)
        lost += small + carried
    root = math.sqrt(total)
    if not 0 < root < math.inf:
        return largest if largest == math.inf else root
    square, small = _exact_square(root)
    return (root + (total - square + (lost - small)) / (2 * root)) / scale


def halves(x: float) -> tuple[float, float]:
    """Split a float into two that are so short that their products are exact (Veltkamp)."""
    high = x * _HALVER - (x * _HALVER - x)
    return high, x - high


def _euclid(a: int, b: int) -> int:
    a, b = abs(a + 0), abs(b + 0)  # the sums widen them
    while b:
        a, b = b, a % b
    return a


def _common_multiple(a: int, b: int) -> int:
    return _times(abs(a) // max(1, _euclid(a, b)), abs(b))


def _times(a: int, b: int) -> int:
    if b and a > _LARGEST // b:
        raise OverflowError("the result of comb, perm, factorial or lcm does not fit 64 bits")
    return a * b


def _exact_sum(a: float, b: float) -> tuple[float, float]:
    """Return the rounded sum and its rounding error (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _exact_square(x: float) -> tuple[float, float]:
    """Return the rounded square and its rounding error (Dekker)."""
    high, low = halves(x)
    return x * x, high * high - x * x + 2 * high * low + low * low


STAND_INS: dict[Any, Any] = {
    getattr(math, function.__name__): function
    for function in (
        *(cbrt, fmod, remainder, log, gamma, modf, ulp, isclose),
        *(gcd, lcm, isqrt, factorial, perm, comb, prod, fsum, hypot, dist),
    )
}
