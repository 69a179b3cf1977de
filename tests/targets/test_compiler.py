"""The shortcuts that make compiling quicker leave the code as it is."""

import contextlib
import gc
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pytest

from secateur.targets import cpu_code
from secateur.targets.capture import capture
from secateur.targets.compiler import cpu as cpu_back_end
from secateur.targets.compiler import frontend
from secateur.targets.device import Source

TABLE = np.array([1, 2, 3])


class Span(NamedTuple):
    low: int
    high: int


def widened(span, value):
    return Span(min(span.low, value), max(span.high, value))


def kernel_with(step):
    def kernel(out):
        def twice(value):
            return 2 * value

        span = Span(0, 0)
        for place, value in enumerate(out[1:]):
            span = widened(span, twice(value) // step if place % 2 else abs(value))
        out[0] = span.high - span.low + out[1:].sum()

    return kernel


def looking_up(out):
    out[0] = TABLE[out[0]]


@pytest.fixture
def compiler(monkeypatch):
    monkeypatch.setattr(frontend, "_lowered", defaultdict(frontend.Lowered))
    return cpu_back_end


def code(compiler, kernel):
    captured = capture(Source({kernel: (np.dtype(np.int64),)}, {}))
    return compiler.build(captured, cpu_code.target_machine(), cpu_code.vector_unit()[1], False)


def test_neither_shortcuts_nor_reuse_change_a_byte(compiler, monkeypatch):
    first, second = code(compiler, kernel_with(3)), code(compiler, kernel_with(5))
    assert gc.isenabled()
    frontend._lowered.clear()
    monkeypatch.setattr(frontend.shortcuts, "taken", contextlib.nullcontext)
    assert code(compiler, kernel_with(5)) == second != first


def test_only_what_has_changed_is_lowered_again(compiler, monkeypatch):
    code(compiler, kernel_with(3))
    names, decorate = [], frontend._decorate
    monkeypatch.setattr(
        frontend, "_decorate", lambda flag, f: names.append(f.__name__) or decorate(flag, f)
    )
    code(compiler, kernel_with(5))
    assert names == ["kernel"]


def test_an_array_that_was_changed_in_place_is_read_again(compiler, monkeypatch):
    monkeypatch.setitem(globals(), "TABLE", TABLE.copy())
    before = code(compiler, looking_up)
    TABLE[1] = 7
    assert code(compiler, looking_up) != before
