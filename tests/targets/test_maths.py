"""All of `math` compiles for every device, and is exact where a float can hold the result."""

import math
from fractions import Fraction
from random import Random

import backends
import numpy as np
import pytest

from secateur.targets import maths
from secateur.targets.compiler import gpu_maths
from secateur.targets.device import Source
from secateur.targets.primitives import thread_count, thread_index

# `x` is between 0 and 1, `y` is any float, and `i` and `j` are small and not negative.
EXACT = [
    *("ceil(y)", "floor(y)", "trunc(y)", "fabs(y)", "copysign(x, y)", "sqrt(x)", "ulp(y)"),
    *("fmod(y, x)", "remainder(y, x)", "modf(y)[0]", "modf(y)[1]", "nextafter(y, x)"),
    *("frexp(y)[0]", "frexp(y)[1]", "ldexp(y, i)", "degrees(y)", "radians(y)"),
    *("isfinite(y)", "isinf(y)", "isnan(y)", "isclose(x, 0.5, abs_tol=0.1)", "isclose(y, y + x)"),
    *("hypot(x, y)", "hypot(i, j, y)", "dist((x, y), (y, 1.5))", "dist(ys[:9], ys[i : i + 9])"),
    *("fsum(ys[:i])", "fsum((y, i, 0.1))", "prod((y, i, 2))", "dist((x, 0), (y, i))"),
    *("prod((x, y, y))", "prod(ys[:j])", "gcd(6 * i, -4 * j)", "lcm(i, j, 6)"),
    *("comb(i + j, j)", "perm(i, j)", "factorial(j)", "isqrt(i * j)", "pi"),
    *("pow(i, j % 9)", "pow(2.0, i - j)", "pow(i * i, 1.5)", "pow(-0.5, i)", "exp2(i - j)"),
    *(
        "log2(math.ldexp(1.0, i - j))",
        "log10(10**j)",
        "gamma(j + 5)",
        "exp(0 * x)",
        "log(1 + 0 * x)",
    ),
]
NEAR = [
    *(f"{name}(x)" for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt")),
    *(f"{name}(x)" for name in ("sin", "cos", "tan", "asin", "acos", "atan", "erf", "erfc")),
    *(f"{name}(x)" for name in ("sinh", "cosh", "tanh", "asinh", "atanh", "gamma")),
    *("acosh(2 + x)", "lgamma(9 + x)", "atan2(y, x)", "pow(x, 0.3)", "log(x, 2 + i)", "sin(y)"),
]
ROWS = 2000


def every_function():
    lines = [
        "def kernel(xs, ys, out):",
        "    for row in range(thread_index(), ROWS, thread_count()):",
        "        x, y, i, j = xs[row], ys[row], row % 19, row // 19 % 19",
        *(f"        out[{k} * ROWS + row] = math.{call}" for k, call in enumerate(EXACT + NEAR)),
    ]
    scope = dict(globals())
    exec("\n".join(lines), scope)
    return scope["kernel"]


def test_no_function_of_math_is_left_out():
    """Only those that came after Python 3.11 may be missing."""
    tried = {call.partition("(")[0] for call in EXACT + NEAR}
    functions = {name for name, value in vars(math).items() if callable(value) and name[0] != "_"}
    assert functions - tried <= {"fma", "sumprod"}


@pytest.mark.parametrize("kind", backends.COMPILED)
def test_each_function_gives_what_python_does(kind):
    random, kernel, calls = np.random.default_rng(0), every_function(), EXACT + NEAR
    xs = random.uniform(0.01, 0.99, ROWS)
    ys = random.normal(size=ROWS) * 10.0 ** random.integers(-8, 12, ROWS)
    expected = np.zeros(len(calls) * ROWS)
    kernel(xs.tolist(), ys.tolist(), expected)
    arrays = xs, ys, np.zeros_like(expected)
    found = backends.run_kernel(kind, kernel, arrays, 1 if kind == "cpu" else ROWS)[2]
    rows = zip(calls, found.reshape(-1, ROWS), expected.reshape(-1, ROWS), strict=True)
    errors = {call: (abs(a - b) / np.spacing(abs(b))).max() for call, a, b in rows}
    assert {c: e for c, e in errors.items() if not e <= (8 if c in NEAR else 0)} == {}


def of_lists(x):
    x[0] = math.fsum([each * 0.1 for each in x]) + math.dist([x[1], x[2]], [x[2], x[1]])


def test_the_cpu_takes_lists_too():
    expected = np.arange(9.0)
    of_lists(expected)
    assert backends.run_kernel("cpu", of_lists, [np.arange(9.0)])[0][0] == expected[0]


def test_each_function_compiles_for_the_oldest_card():
    (ptx,) = backends.assembled(Source({every_function(): (np.dtype(float),) * 3}, {}), "sm_70")
    assert ".extern" not in ptx


def exact_cases():
    """Yield the name of a corrected function, its arguments, and the true result."""
    for root in (3, 10, 12, 49, 1023, Fraction(3, 8), Fraction(1, 2), 2):
        for degree in (1, 2, 4):
            for count in range(-12, 34):
                if Fraction(float(true := Fraction(root) ** count)) == true:
                    yield "pow", (float(root**degree), count / degree), float(true)
    yield from (("pow", (-3.0, float(k)), float((-3) ** k)) for k in range(34))
    yield from (("pow", (2.0, float(k)), math.ldexp(1, k)) for k in range(-1074, 1024))
    yield from (("log2", (math.ldexp(1, k),), float(k)) for k in range(-1074, 1024))
    yield from (("log10", (float(10**k),), float(k)) for k in range(23))


@pytest.mark.parametrize("error", [-2, 2])
def test_a_result_that_a_float_can_hold_is_put_right(error):
    for name, arguments, true in exact_cases():
        near = true + error * math.ulp(true) * (abs(true) > 1e-300)
        assert gpu_maths.CORRECTIONS[name](near, *arguments) == true, (name, arguments)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *(("pow", pair) for pair in [(3.0, 34.0), (3.0, -1.0), (2.0, 0.5), (8.0, 1 / 3)]),
        *(("pow", pair) for pair in [(-4.0, 0.5), (0.0, 2.0), (math.inf, 1.0), (2.0, math.nan)]),
        *((n, (x,)) for n in ("log2", "log10") for x in (2.5, 0.0, math.inf)),
    ],
)
def test_any_other_result_is_left_to_the_library(name, arguments):
    assert gpu_maths.CORRECTIONS[name](1.357, *arguments) == 1.357


def corrected(which, x, y):
    for row in range(thread_index(), len(x), thread_count()):
        a = x[row]
        x[row] = (a ** y[row], math.log2(a), math.log10(a))[which[row]]


@pytest.mark.gpu
def test_a_card_gives_each_of_those_results():
    names, cases = list(gpu_maths.CORRECTIONS), list(exact_cases())
    columns = zip(*((names.index(name), xs[0], xs[-1]) for name, xs, _ in cases), strict=True)
    found = backends.run_kernel("gpu", corrected, list(map(np.array, columns)), 1024)[1]
    assert found.tolist() == [true for *_, true in cases]


def test_sums_and_lengths_are_right_at_ties_and_extremes():
    random = Random(0)
    for _ in range(3000):
        power = random.choice([0, 0, 900, -900, -1000])
        parts = [1.0, 2.0**-53, 2.0**-106, 2.0**53, 0.1, 3.0, random.random()]
        numbers = [
            math.ldexp(random.choice(parts), power) * random.choice([1, -1]) for _ in range(6)
        ]
        assert maths.fsum(numbers) == math.fsum(numbers), numbers
        assert maths.hypot(*numbers[:3]) == pytest.approx(math.hypot(*numbers[:3]), 3e-16, 0)
    assert maths.hypot(0, 0) == 0
    assert maths.hypot(math.inf, math.nan) == maths.fsum([1.0, math.inf, 1.0]) == math.inf


def test_integers_are_exact_up_to_64_bits_and_raise_beyond():
    assert maths.comb(66, 33) == math.comb(66, 33)
    for root in (2**26 + 1, 2**31 + 11, 3_037_000_499):
        assert [maths.isqrt(root * root + step) for step in (-1, 0)] == [root - 1, root]
    for function, *arguments in [
        (maths.comb, 67, 33),
        (maths.factorial, 21),
        (maths.lcm, 2**62, 3),
    ]:
        with pytest.raises(OverflowError):
            function(*arguments)
