"""The primitives that steer a compiler must change no result, and must have their effect."""

import re

import backends
import numpy as np
import pytest

import secateur as sc
from secateur.targets import records
from secateur.targets.blocks import block_memory
from secateur.targets.device import Source
from secateur.targets.gpu_code import GpuCode
from secateur.targets.primitives import private, thread_index
from secateur.targets.records import record
from secateur.targets.steering import on_chip, unrolled, word

TERMS = 5


def with_term(index, total, numbers):
    return 3 * total + index * numbers[index]


def steered(numbers, stores, out):
    thread = thread_index()
    if thread < len(stores):
        own = on_chip(private(stores[thread].own))
        for place in range(TERMS):
            own[(place + thread) % TERMS] = thread * place
        out[3 * thread] = unrolled(with_term, TERMS, numbers[0], numbers)
        out[3 * thread + 1] = word(numbers[thread % TERMS])
        out[3 * thread + 2] = own[numbers[0] % TERMS]


@pytest.mark.parametrize("kind", backends.EVERY)
def test_the_hints_give_what_plain_code_does(kind):
    numbers, threads = [7, -1, 2**40 + 5, 2**31, -(2**33)], 1 if kind == "cpu" else 200
    stores = records.zeros(threads, records.record(own=(TERMS, np.int16)))
    arrays = [np.array(numbers), stores, np.zeros(3 * threads, np.int64)]
    out = backends.run_kernel(kind, steered, arrays, threads)[2].reshape(-1, 3)
    total = 3**TERMS * 7 + sum(3 ** (TERMS - 1 - k) * k * numbers[k] for k in range(TERMS))
    assert out.tolist() == [
        [total, numbers[thread % TERMS] % 2**32, thread * ((7 - thread) % TERMS)]
        for thread in range(threads)
    ]


def test_the_rows_of_queens_are_unrolled_and_a_frame_moves_in_wide_stores():
    ptx = backends.explorers_ptx(sc.queens(19))
    assert ptx.count("popc") >= 2 * 19, "each row has its own, in the search and in the tally"
    assert "st.shared" in ptx, "the tally's path"
    assert not re.search(r"st\.global\.[bsu]16", ptx)


def noting(records, out):
    notes = on_chip(private(records[0].of))
    notes[out[0]] = thread_index()
    out[thread_index()] = notes[out[1]]


def noting_in_a_large_block(records, out):
    noting(records, out)
    block_memory(records).of[0] = out[2]


@pytest.mark.parametrize(
    ("kernel", "is_on_chip"), [(noting, True), (noting_in_a_large_block, False)]
)
def test_only_a_usual_block_has_room_on_the_chip_for_each_thread(kernel, is_on_chip):
    source = Source({kernel: (record(of=(8, np.int32)), np.dtype(np.int32))}, {})
    (ptx,) = GpuCode(source, "sm_90").program().kernels.values()
    assert (b" own[" in ptx) == is_on_chip
