"""Code that NVIDIA's assembler gets wrong as LLVM writes it, and right as we hand it over."""

import re

import backends
import numpy as np
import pytest

import secateur as sc
from secateur import lanes
from secateur.targets import cuda
from secateur.targets.compiler.ptx_errata import evaded
from secateur.targets.device import Source, run_on_copies
from secateur.targets.gpu_code import GpuCode
from secateur.targets.primitives import thread_index

THREADS = 256  # whole blocks, as the kernel does not check its index


def negated_extremes(wide, short, out):
    at = 4 * thread_index()
    a, b, c = np.int32(-wide[at]), np.int32(-wide[at + 1]), np.int32(-wide[at + 2])
    out[at] = min(a, b, c)
    out[at + 1] = max(np.int32(-wide[at + 3]), wide[at + 3], wide[at])
    out[at + 2] = min(np.int16(-short[at]), np.int16(-short[at + 1]), np.int16(-short[at + 2]))
    first, second = lanes.load(short, at, 2) + 1, lanes.load(short, at + 2, 2) + 1
    lanes.store(short, at, first)
    chosen = second + (1 if wide[at] > 0 else 7)
    out[at + 3] = lanes.total(lanes.evens(second)) + 2 * lanes.total(lanes.evens(chosen))


def arrays():
    numbers = np.random.default_rng(0).integers(-9999, 9999, (2, 4 * THREADS))
    return numbers[0].astype(np.int32), numbers[1].astype(np.int16), np.zeros(4 * THREADS, np.int32)


@pytest.mark.gpu
def test_signs_and_constants_are_kept():
    wide, short, _ = (each.reshape(-1, 4) for each in arrays())
    expected = [
        -wide[:, :3].max(axis=1),
        np.maximum(abs(wide[:, 3]), wide[:, 0]),
        -short[:, :3].max(axis=1),
        3 * (short[:, 2] + 1) + 2 * np.where(wide[:, 0] > 0, 1, 7),
    ]
    found = run_on_copies(backends.device("gpu"), negated_extremes, arrays(), THREADS)[2]
    assert found.reshape(-1, 4).T.tolist() == np.array(expected).tolist()


def test_the_assembler_is_shown_no_negation_and_no_constant_in_a_packed_sum():
    source = Source({negated_extremes: tuple(each.dtype for each in arrays())}, {})
    (ptx,) = GpuCode(source, "sm_90").program().kernels.values()
    assert not re.search(rb"neg\.s|mov\.b32\s+%r\d+, 65537", ptx)
    assert re.search(rb"add\.s32 %r\d+, zero, 65537", ptx)
    assert len(re.findall(rb"sub\.s\d+ %\w+, zero,", ptx)) >= 6
    assert cuda.resources(ptx, "sm_90")["registers"] > 0


def test_a_zero_that_a_loop_starts_from_is_hidden_and_others_are_left():
    lines = ["mov.b32 %r1, 0;", "mov.b32 %r2, %r1;", "mov.b32 %r3, 0;", "sub.s32 %r4, %r2, %r3;"]
    hidden, *others = evaded("".join(f"\t{line}\n" for line in lines)).splitlines()
    assert "add.s32 %r1, zero, 0;" in hidden
    assert [line.strip() for line in others] == lines[1:]


@pytest.mark.gpu
def test_the_bound_by_all_pairs_prunes_on_a_card_as_on_the_cpu():
    shop, cutoff = sc.read("ta030", bound="both"), 2178
    assert (
        len({sc.solve(shop, "exact", cutoff=cutoff, device=d).nodes for d in ("cpu", "gpu")}) == 1
    )
