"""Small kernels whose results are known, to tell whether a GPU, its driver and our compiler agree.

The expected values come from the same functions in plain Python, or from NumPy.
"""

import contextlib
import math
from pathlib import Path
from typing import Any

import numpy as np

import secateur
from secateur.common.errors import GpuError, VerificationError
from secateur.common.files import write_whole
from secateur.targets import blocks, cache, lanes, lockstep
from secateur.targets.device import Card, Device, run_on_copies
from secateur.targets.primitives import (
    atomic_add,
    atomic_min,
    compare_exchange,
    is_least_nearby,
    thread_index,
)

THREADS = 256
_FLOATS, _INTEGERS, _IN_WARP, _FUNCTIONS = 6, 4, 3, 6  # results of each thread
_PASSED = "passed"


def require_agreement(device: Device, card: Card) -> None:
    """Run the quick test. If the card fails it, raise `GpuError` and remember that."""
    if not all((outcomes := quick(device)).values()):
        note(card, outcomes)
    refuse_if_failed(card, outcomes)


def refuse_if_failed(card: Card, outcomes: dict[str, bool]) -> None:
    if reason := _reason(outcomes):
        raise GpuError(f"cannot use gpu:{card.index}: {reason}")


def note(card: Card, outcomes: dict[str, bool]) -> None:
    """Remember what a card has failed with this driver and compiler, or that it has passed all."""
    with contextlib.suppress(OSError):  # each process tests it then
        _record(card).unlink(missing_ok=True)
        write_whole(_record(card), [(_reason(outcomes) or _PASSED).encode()])


def has_passed(card: Card) -> bool:
    """Return whether `note` has recorded that a card passed the full test."""
    return _verdict(card) == _PASSED


def past_failure(card: Card) -> str | None:
    """Return the reason why a card must not be used, if `note` has recorded one."""
    return None if (verdict := _verdict(card)) == _PASSED else verdict


def quick(device: Device) -> dict[str, bool]:
    """Return whether each kind of operation gives the right results. It takes one small kernel."""
    random = np.random.default_rng(0)
    x = random.uniform(0.1, 1000, THREADS + 2).round(1)
    n = random.integers(-(2**62), 2**62, THREADS + 2) >> random.integers(0, 60, THREADS + 2) | 1
    short = random.integers(-9999, 9999, 2 * THREADS + 2, np.int16)
    floats, integers = np.zeros(_FLOATS * THREADS), np.zeros(_INTEGERS * THREADS, np.int64)
    in_warp, shared = np.zeros(_IN_WARP * THREADS, np.int64), np.array([0, 2**62, 0, 0])
    arrays = x, n, short, np.zeros_like(short), floats, integers, in_warp, shared
    *_, larger, found_floats, found_integers, in_warp, shared = run_on_copies(
        device, _basics, arrays, THREADS
    )

    with np.errstate(over="ignore"):
        for thread in range(THREADS):
            _arithmetic(x, n, floats, integers, thread)
    warps = n[:THREADS].reshape(-1, device.lockstep)
    least = warps.min(axis=1).repeat(device.lockstep)
    totals = (warps % 1000).sum(axis=1).repeat(device.lockstep)
    is_first = (np.arange(device.lockstep) == warps.argmin(axis=1)[:, None]).ravel()
    return {
        "arithmetic": found_floats.tobytes() == floats.tobytes()
        and np.array_equal(found_integers, integers)
        and np.array_equal(larger[:-2], np.maximum(short[:-2] + short[2:], short[2:] - 7)),
        "atomics": shared.tolist() == [sum(range(THREADS)), warps.min(), 1, 1],
        "warp operations": np.array_equal(in_warp, np.stack([least, totals, is_first], 1).ravel()),
    }


def thorough(device: Device) -> dict[str, bool]:
    """Run the quick test, and then the others. The device is of no use afterwards."""
    outcomes = quick(device) | {"maths": _has_maths(device), "barriers": _has_barriers(device)}
    return outcomes | {"exceptions": _reports_a_raise(device)}


def _basics(
    x: Any, n: Any, short: Any, larger: Any, floats: Any, integers: Any, in_warp: Any, shared: Any
) -> None:
    thread = thread_index()
    _arithmetic(x, n, floats, integers, thread)
    own, following = lanes.load(short, 2 * thread, 2), lanes.load(short, 2 * thread + 2, 2)
    lanes.store(larger, 2 * thread, lanes.maximum(own + following, following - 7))

    atomic_add(shared, 0, thread)
    atomic_min(shared, 1, n[thread])
    if compare_exchange(shared, 2, 0, 1):
        atomic_add(shared, 3, 1)

    lockstep.meet()
    in_warp[_IN_WARP * thread] = lockstep.least_of_group(n[thread])
    in_warp[_IN_WARP * thread + 1] = lockstep.total_of_group(n[thread] % 1000)
    in_warp[_IN_WARP * thread + 2] = is_least_nearby(n[thread], thread)


def _arithmetic(x: Any, n: Any, floats: Any, integers: Any, thread: int) -> None:
    a, b, c, at = x[thread], x[thread + 1], x[thread + 2], _FLOATS * thread
    floats[at], floats[at + 1], floats[at + 2] = a * b + c, a / b - c, math.sqrt(a)
    floats[at + 3], floats[at + 4], floats[at + 5] = a * 1e-320, n[thread], a + b - a
    i, j, at = n[thread], n[thread + 1], _INTEGERS * thread
    integers[at], integers[at + 1] = i // j, i % j
    integers[at + 2], integers[at + 3] = (i >> 31) * (j >> 31), round(a) - math.ceil(b)


def _has_maths(device: Device) -> bool:
    """Check that the maths library is near Python's, and exact where a float holds the result."""
    found = run_on_copies(device, _maths, [np.zeros(_FUNCTIONS * THREADS)], THREADS)[0]
    expected = np.zeros_like(found)
    for thread in range(THREADS):
        _functions(expected, thread)
    found, expected = found.reshape(THREADS, -1), expected.reshape(THREADS, -1)
    is_near = np.allclose(found, expected, rtol=1e-14, atol=0)
    return is_near and np.array_equal(found[:, :3], expected[:, :3])


def _maths(out: Any) -> None:
    _functions(out, thread_index())


def _functions(out: Any, thread: int) -> None:
    k, at = thread + 1.0, _FUNCTIONS * thread
    out[at], out[at + 1] = math.pow(k, 3.0), math.log2(math.pow(2.0, k))
    out[at + 2] = 1e20 * k % 0.7
    out[at + 3], out[at + 4], out[at + 5] = math.log(k), math.exp(-k / 7), math.sin(k)


def _has_barriers(device: Device) -> bool:
    """Check that a block hears of one thread's doubt, and that no other block or meeting does."""
    heard = run_on_copies(device, _meetings, [np.zeros(4 * THREADS, np.int64)], THREADS)[0]
    block, *verdicts = heard.reshape(THREADS, -1).T
    return bool(block[-1]) and np.array_equal(verdicts, [block >= 0, block > 0, block >= 0])


def _meetings(heard: Any) -> None:
    thread = thread_index()
    heard[4 * thread] = blocks.block_index()
    for turn in range(3):
        heard[4 * thread + 1 + turn] = blocks.meet_block(turn != 1 or thread != 3)


def _reports_a_raise(device: Device) -> bool:
    try:
        run_on_copies(device, _raising, [np.array([THREADS - 1])], THREADS)
    except VerificationError:
        return True
    return False


def _raising(which: Any) -> None:
    if thread_index() == which[0]:
        raise ValueError


def _reason(outcomes: dict[str, bool]) -> str | None:
    failed = ", ".join(name for name, has_passed in outcomes.items() if not has_passed)
    advice = "secateur devices --test tries it again"
    return f"in a self-test it disagreed with the CPU ({failed}); {advice}" if failed else None


def _verdict(card: Card) -> str | None:
    with contextlib.suppress(OSError):
        return _record(card).read_text()
    return None


def _record(card: Card) -> Path:
    name = cache.name_for(card.uuid, card.driver, secateur.__version__)
    return cache.directory() / f"{name}.tested"
