"""Users' arithmetic gives the same bits in plain Python, on the CPU and on a GPU."""

import math
import struct
from random import Random
from typing import NamedTuple

import backends
import numba
import numpy as np
import pytest

import secateur as sc
from secateur.targets.device import Source
from secateur.targets.primitives import thread_count, thread_index

ROWS, EXPRESSIONS = 4096, 24
FLOATS = [
    *("{f} + {f}", "{f} - {f}", "{f} * {f}", "{f} * {f} + {f}", "{f} - {f} * {f}", "-{f}"),
    *("{f} / ({f} or 1.0)", "{f} // ({f} or 1.0)", "{f} % ({f} or 1.0)", "{f} / 10", "{f} * 0.1"),
    *("math.sqrt(abs({f}))", "math.hypot({f}, {f})", "math.fmod({f}, {f} or 1.0)"),
    *("min({f}, {f})", "max({f}, {f})", "{f} if {f} < {f} else {f}", "math.copysign({f}, {f})"),
    *("float({i})", "{i} * {f}", "{i} % 2**53 / ({i} % 2**53 or 1)", "float(np.float32({f}))"),
]
INTEGERS = [
    *("{i} // 2 + {i} // 2", "{i} // 2 - {i} // 2", "{i} % 2**31 * ({i} % 2**31 - 2**30)"),
    *("{i} // ({i} or 1)", "{i} % ({i} or 1)", "{i} // 7", "{i} % -10", "abs({i})", "{i} ^ {i}"),
    *("{i} >> {i} % 80", "{i} % 1000 << {i} % 50", "max({i}, {i})", "math.isqrt(abs({i}))"),
    *("math.floor({i})", "round({i})"),
    *(f"{name}(math.fmod({{f}}, 1e15))" for name in ("int", "round", "math.floor", "math.ceil")),
    *("int({f} > {f})", "int({f} * {f} + {f} <= {f})", "int({f} == {f})", "int({i} < {i})"),
]


def expression(random, kind, depth):
    if depth == 0:
        return random.choice({"f": ["a", "b", "c"], "i": ["i", "j", "k"]}[kind])
    first, *parts = random.choice(FLOATS if kind == "f" else INTEGERS).split("{")
    inner = (f"({expression(random, p[0], random.randrange(depth))}){p[2:]}" for p in parts)
    return first + "".join(inner)


def generated(seed):
    """Return random expressions, and a kernel that evaluates each for every row."""
    random = Random(seed)
    texts = [expression(random, kind, 3) for kind in "fi" for _ in range(EXPRESSIONS)]
    lines = [
        "def kernel(x, n, floats, integers):",
        "    for row in range(thread_index(), ROWS, thread_count()):",
        "        a, b, c, i, j, k = x[row], x[row + 1], x[row + 2], n[row], n[row + 1], n[row + 2]",
    ]
    for number, text in enumerate(texts):
        out = "floats" if number < EXPRESSIONS else "integers"
        lines.append(f"        {out}[{number % EXPRESSIONS} * ROWS + row] = {text}")
    scope = dict(globals())
    exec("\n".join(lines), scope)
    return texts, scope["kernel"]


def operands(seed):
    """Return short decimals, which tie and round as a spreadsheet's do, and numbers of any size."""
    random, count = np.random.default_rng(seed), ROWS + 2
    decimals = random.integers(-200, 200, count) / random.choice([1, 2, 10, 100], count)
    wild = random.normal(size=count) * 10.0 ** random.integers(-4, 5, count)
    integers = random.integers(-(2**62), 2**62, count) >> random.integers(0, 63, count)
    return np.where(random.random(count) < 0.7, decimals, wild), integers


def on(kind, kernel, *arrays):
    return backends.run_kernel(kind, kernel, arrays, 1 if kind == "cpu" else 1024)


def bits(numbers):
    return [struct.pack("d", each) if each == each else "nan" for each in numbers]


@pytest.mark.parametrize("kind", backends.COMPILED)
@pytest.mark.parametrize("seed", range(3))
def test_generated_expressions_give_pythons_bits(kind, seed):
    (texts, kernel), (x, n), size = generated(seed), operands(seed), EXPRESSIONS * ROWS
    floats, integers = [0.0] * size, [0] * size
    kernel(x.tolist(), n.tolist(), floats, integers)
    found = on(kind, kernel, x, n, np.zeros(size), np.zeros(size, np.int64))
    found, expected = bits(found[2].tolist()) + found[3].tolist(), bits(floats) + integers
    wrong = {texts[place // ROWS] for place in range(2 * size) if found[place] != expected[place]}
    assert not wrong


def five_operations(x):
    x[0] = x[1] * x[2] + x[3] - x[4] / x[5] * math.sqrt(x[6])
    x[1] = np.float32(x[1]) * np.float32(x[2]) + np.float32(x[3]) / np.float32(x[4])


def test_a_gpus_assembler_is_told_to_round_each_operation():
    """Without `.rn`, it would be free to fuse them."""
    (ptx,) = backends.assembled(Source({five_operations: (np.dtype(float),)}, {}))
    operations = {word for word in ptx.split() if word.endswith((".f64", ".f32"))}
    arithmetic = {word for word in operations if not word.startswith("cvt")}
    assert {word.split(".")[0] for word in arithmetic} == {"add", "sub", "mul", "div", "sqrt"}
    assert all(".rn." in word for word in arithmetic)


def sums(numbers, out):
    for count in range(thread_index(), len(out), thread_count()):
        out[count] = numbers[: 3 * count].sum() - np.sum(numbers[1 : 2 * count : 2])
        out[count] += numbers[: count + 1].mean()


def table_sum(tables, out):
    out[0] = tables[0].cells.sum()


@pytest.mark.parametrize("kind", backends.COMPILED)
def test_sums_are_added_in_numpys_order(kind):
    numbers = np.random.default_rng(0).uniform(0, 9, 3000).round(1)
    expected = np.zeros(1000)
    sums(numbers, expected)
    assert bits(on(kind, sums, numbers, np.zeros(1000))[1]) == bits(expected)
    tables = numbers.view([("cells", float, (50, 60))])
    assert on(kind, table_sum, tables, np.zeros(1))[1] == numbers.reshape(50, 60).sum()


def shifts(n, out):
    for count in range(thread_index(), len(out) // 2, thread_count()):
        out[2 * count], out[2 * count + 1] = n[0] << count, n[0] >> count


@pytest.mark.parametrize("kind", backends.COMPILED)
def test_a_shift_past_the_width_leaves_no_bit(kind):
    number, counts = np.array([-5]), np.arange(200)
    found = on(kind, shifts, number, np.zeros(400, np.int64))[1].reshape(-1, 2).T
    assert found.tolist() == [(number << counts).tolist(), (number >> counts).tolist()]


def conversions(x, n):
    if n[0] == 0:
        n[1] = int(x[0])
    elif n[0] == 1:
        n[1] = round(x[0])
    elif n[0] == 2:
        n[1] = math.floor(x[0])
    elif n[0] == 3:
        n[1] = np.int64(x[0])
    elif n[0] == 4:
        n[1:].fill(x[0])
    else:
        n[1] = x[0]


@pytest.mark.parametrize("kind", backends.COMPILED)
@pytest.mark.parametrize("way", range(6))
def test_a_float_that_fits_no_integer_raises(kind, way):
    for number in (-(2.0**63), 2.0**63 - 1024):
        assert on(kind, conversions, np.array([number]), np.array([way, 0]))[1][1] == int(number)
    for number in (math.inf, math.nan, 2.0**63, -1e19):
        with pytest.raises(sc.VerificationError, match="raised an exception"):
            on(kind, conversions, np.array([number]), np.array([way, 0]))


def powers(x, out):
    for row in range(len(x)):
        base = x[row]
        out[row] = base**3 + base**0.5 - 2.0**base + math.pow(base, -2) * pow(10.0, base) + 3**base


def test_the_cpus_powers_are_those_of_python():
    x, expected = np.random.default_rng(0).uniform(0, 3, 20_000), [0.0] * 20_000
    powers(x.tolist(), expected)
    assert bits(on("cpu", powers, x, np.zeros(len(x)))[1]) == bits(expected)


def decimals(x, out):
    for row in range(thread_index(), len(x), thread_count()):
        digits = row % 4
        out[3 * row] = round(x[row], digits)
        out[3 * row + 1] = round(-float(x[row]), digits)
        out[3 * row + 2] = round(max(row * 0.005, math.hypot(x[row], 0)), 2)


@pytest.mark.parametrize("kind", backends.COMPILED)
def test_decimals_are_rounded_by_python_or_by_numpy_as_the_number_is_of_either(kind):
    x, expected = np.random.default_rng(0).integers(0, 9999, 5000) * 5 / 1000, np.zeros(15_000)
    decimals(x, expected)
    assert (expected[::3] != -expected[1::3]).any()
    assert bits(on(kind, decimals, x, np.zeros(15_000))[1]) == bits(expected)


def integer_power(n):
    n[0] = n[1] ** n[2]


def reciprocal(n):
    n[0] = 1000 * int(n[1]) ** -1


def test_an_integer_to_a_negative_power_is_never_taken_for_0():
    for base, exponent, power in [(3, 39, 3**39), (-1, -3, -1)]:
        assert on("cpu", integer_power, np.array([0, base, exponent]))[0][0] == power
    with pytest.raises(sc.VerificationError, match=r"has a negative power.* in integer_power"):
        on("cpu", integer_power, np.array([0, 2, -1]))
    with pytest.raises(sc.InputError, match=r"reciprocal .*line.*make the base a float"):
        on("cpu", reciprocal, np.array([0, 2]))


@numba.njit
def jitted(x):
    return x**3 + math.hypot(x, 0.3)


def calling_jitted(x):
    for row in range(len(x)):
        x[row] = jitted(x[row]) * 2.0 ** (row % 99 - 50)


def test_a_helper_that_numba_runs_in_plain_python_keeps_numbas_arithmetic():
    x = np.random.default_rng(0).uniform(0, 3, 5000)
    found = on("cpu", calling_jitted, x)[0]
    calling_jitted(x)
    assert bits(found) == bits(x)


class Jobs(NamedTuple):
    hours: np.ndarray
    pace: float
    due: np.ndarray


def late(jobs, order) -> int:
    now, count = 0.0, 0
    for job in order:
        now += jobs.hours[job] * jobs.pace
        count += now > jobs.due[job]
    return count


@pytest.mark.parametrize("device", backends.COMPILED)
def test_a_job_that_ends_on_its_due_time_is_not_late(device):
    """Fused, 6 * 0.8 + 9 * 0.8 comes out above 12."""
    jobs = Jobs(np.array([6.0, 9.0, 5.0]), 0.8, np.array([5.0, 12.0, 17.0]))
    result = sc.solve(
        sc.Problem(sc.Permutation(3), data=jobs, cost=late), "enumerate", device=device
    )
    assert (result.status, result.objective) == ("optimal", 0)
