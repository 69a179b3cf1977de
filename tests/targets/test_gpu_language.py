"""Tests of the Python that compiles for a GPU, and of the errors for the rest."""

import ctypes
import math
import random
from typing import NamedTuple

import backends
import llvmlite.binding as llvm
import numpy as np
import pytest
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

import secateur as sc
from secateur.targets.compiler import emitter
from secateur.targets.compiler.intrinsics import call
from secateur.targets.compiler.nvptx import Nvptx
from secateur.targets.device import Source

INTEGER = np.dtype(np.int64)
PRIMES = np.array([2, 3, 5, 7])
EVENS = np.arange(20)[::2]
WEIGHTS = np.ones(3)
LARGE = np.arange(200_000)
LABS = ctypes.CFUNCTYPE(ctypes.c_long, ctypes.c_long)(("labs", ctypes.CDLL(None)))
NOWHERE = types.ExternalFunction("no_such_function", types.int64(types.int64))


class Span(NamedTuple):
    low: int
    high: int


def euclid(a, b):
    return a if b == 0 else euclid(b, a % b)


def tail(n):
    return n[1:]


def everything(n, x, out):
    total = 0
    for place, (a, b) in enumerate(zip(n[:-1], n[1:])):  # noqa: B905, RUF007
        total += place * abs(a - b) + min(a, b, 4) + max(a, PRIMES[place % 4])
    out[0], out[1], out[2] = total, n[::2].sum() + n.max() - np.min(n[1:]), math.gcd(n[0], n[1])
    out[3], out[4] = euclid(n[0], n[1]), Span(n[2], n[3]).high + (n[0] in (12, 13)) + n[1] ** 3
    out[5], out[6] = np.floor(np.sqrt(x[0])) + np.maximum(x[1], x[2]), divmod(x[0], x[1])[0]
    out[7:9] = sum(n) + max(n) + len(n[1:3])
    out[9], out[10], out[11] = tail(n)[0], max(x) + x.mean() + x.min(), EVENS[n[2]]
    out[12] = round(x[0], 1) * 10


def arrays():
    return np.array([12, 18, 5, 7, 30]), np.array([17.26, 2.5, 3.0]), np.zeros(13, np.int64)


@pytest.mark.parametrize("kind", backends.COMPILED)
def test_the_language_of_the_manual_runs(kind):
    *given, expected = arrays()
    everything(*given, expected)
    assert backends.run_kernel(kind, everything, arrays())[2].tolist() == expected.tolist()


def test_the_language_of_the_manual_compiles_without_a_card():
    (ptx,) = backends.assembled(Source({everything: tuple(a.dtype for a in arrays())}, {}))
    assert ".version 8.0" in ptx, "which drivers for CUDA 12.0 read"


@intrinsic
def cycles(typing):
    return types.int64(), lambda _, builder, *__: call(builder, "llvm.x86.rdtsc", ir.IntType(64))


def drawing(n):
    n[0] = random.randint(0, n[1])


def printing(n):
    print(n[0])


def looking_up(n):
    n[0] = LARGE[n[1]]


def calling_c(n):
    n[0] = LABS(n[1])


def allocating(n):
    n[0] = np.sort(n)[0]


def calling_nothing(n):
    n[0] = NOWHERE(n[1])


def complaining(n):
    raise ValueError(n[0])


def multiplying(n):
    n[0] = np.dot(WEIGHTS, WEIGHTS)


def timing(n):
    n[0] = cycles()


def through_a_helper(helper):
    def kernel(n):
        n[1] += 1
        helper(n)

    return Source({kernel: (INTEGER,)}, {})


@pytest.mark.parametrize(
    ("helper", "remedy"),
    [
        (drawing, "no random numbers"),
        (printing, "cannot print"),
        (looking_up, "put the array in data"),
        (multiplying, "write the product as a loop"),
        (calling_c, "function of C"),
        (allocating, "scratch"),
        (calling_nothing, "needs no_such_function.*use only numbers"),
        (complaining, "only constants"),
        (timing, "needs llvm.x86.rdtsc"),
    ],
)
def test_what_a_gpu_lacks_is_refused_with_the_function_the_line_and_a_remedy(helper, remedy):
    line = helper.__code__.co_firstlineno + 1
    with pytest.raises(
        sc.InputError, match=rf"^{helper.__name__} .* GPU, .*line {line} .*{remedy}"
    ):
        backends.gpu_program(through_a_helper(helper))


def test_an_abort_of_llvm_is_an_error():
    """LLVM is given a logarithm, for which a GPU has no instruction."""
    text = """define ptx_kernel void @kernel(ptr %out, double %x) {
        %y = call double @llvm.log.f64(double %x)
        store double %y, ptr %out
        ret void
    }"""
    vendor = Nvptx(90)
    job = emitter.EmitJob(vendor.processor, ("kernel",), supplied=("llvm.log",), unrolls=True)
    with (
        emitter.started(job, vendor.adopt(llvm.parse_assembly(text)).as_bitcode()) as outcome,
        pytest.raises(sc.InputError, match="LLVM failed"),
    ):
        outcome()


def test_printing_is_refused_on_the_cpu_where_it_would_hang():
    with pytest.raises(sc.InputError, match=r"^printing .* CPU, .*cannot print"):
        backends.device("cpu").compile(through_a_helper(printing), backends.silent)


def test_a_symbol_that_the_cpu_lacks_is_refused_too():
    with pytest.raises(sc.InputError, match=r"^calling_nothing .* CPU, .*no_such_function"):
        backends.device("cpu").compile(through_a_helper(calling_nothing), backends.silent)
