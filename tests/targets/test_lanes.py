"""Every form of the lanes type agrees with NumPy."""

import re

import backends
import llvmlite.binding as llvm
import numpy as np
import pytest

from secateur import lanes
from secateur.targets import cpu_code
from secateur.targets.capture import capture
from secateur.targets.compiler import cpu, forms, frontend, modules, pairs
from secateur.targets.device import Source

CASES = [
    (np.int16, 2),
    (np.int16, 7),
    (np.int16, 40),
    (np.int16, 64),
    (np.int32, 12),
    (np.int64, 6),
]
VECTORS, STRIDE = 15, 64


def every_operation(count):
    def kernel(inputs, scalars, vectors, numbers):
        a, b = lanes.load(inputs, 0, count), lanes.load(inputs, STRIDE, count)
        lanes.store(vectors, 0 * STRIDE, a + b)
        lanes.store(vectors, 1 * STRIDE, a - b)
        lanes.store(vectors, 2 * STRIDE, scalars[0] - a)
        lanes.store(vectors, 3 * STRIDE, a & b)
        lanes.store(vectors, 4 * STRIDE, a | scalars[0])
        lanes.store(vectors, 5 * STRIDE, lanes.maximum(a, b))
        lanes.store(vectors, 6 * STRIDE, lanes.minimum(a, scalars[0]))
        lanes.store(vectors, 7 * STRIDE, lanes.reverse(a))
        lanes.store(vectors, 8 * STRIDE, lanes.keep(a, scalars[1]))
        lanes.store(vectors, 9 * STRIDE, lanes.tile(lanes.load(inputs, 0, 2), count))
        lanes.store(vectors, 10 * STRIDE, lanes.evens(a))
        lanes.store(vectors, 11 * STRIDE, lanes.odds(a))
        lanes.store(vectors, 12 * STRIDE, -1 * a * ((b & 3) - 1))
        lanes.store(vectors, 13 * STRIDE, lanes.running_maximum(a, 2))
        lanes.store(vectors, 14 * STRIDE, lanes.where(a & b, a, b))
        numbers[0], numbers[1], numbers[2], numbers[3] = a < b, a > b, a <= b, a >= scalars[0]
        numbers[4], numbers[5], scalars[2] = a < 0, a > 0, lanes.total(a)
        scalars[3], scalars[4] = lanes.least(a, scalars[1]), lanes.least(a, 0)

    return kernel


def check(kind, dtype, count):
    random = np.random.default_rng(count)
    half = np.iinfo(dtype).max // (2 if dtype != np.int64 else 64)
    for spread in (3, half):
        inputs = random.integers(-spread, spread, 2 * STRIDE).astype(dtype)
        scalar, bits = int(inputs[1]), int(random.integers(-(2**63), 2**63))
        arrays = [inputs, np.array([scalar, bits, 0, 0, 0]), np.zeros(VECTORS * STRIDE, dtype)]
        arrays.append(np.zeros(6, np.uint64))
        _, scalars, vectors, numbers = backends.run_kernel(kind, every_operation(count), arrays)

        a, b = inputs[:count], inputs[STRIDE:][:count]
        chosen = np.array([bits >> lane & 1 for lane in range(count)], bool)
        kept, largest = a * chosen, np.iinfo(dtype).max
        expected = [a + b, a - b, scalar - a, a & b, a | scalar, np.maximum(a, b)]
        expected += [np.minimum(a, scalar), a[::-1], kept, np.resize(a[:2], count), a[::2], a[1::2]]
        expected.append(-a * ((b & 3) - 1))
        expected.append([a[lane % 2 : lane + 1 : 2].max() for lane in range(count)])
        expected.append(np.where(a & b, a, b))
        for row, values in zip(vectors.reshape(VECTORS, -1), expected, strict=True):
            assert row.tolist() == np.pad(values, (0, STRIDE - len(values))).tolist()
        flags = [a < b, a > b, a <= b, a >= scalar, a < 0, a > 0]
        assert numbers.tolist() == [sum(int(f) << i for i, f in enumerate(row)) for row in flags]
        assert scalars[2:].tolist() == [sum(a.tolist()), min([*a[chosen], largest]), largest]


@pytest.mark.parametrize(("dtype", "count"), CASES)
@pytest.mark.parametrize("kind", backends.EVERY)
def test_lanes_agree_with_numpy(kind, dtype, count):
    check(kind, dtype, count)


@pytest.mark.parametrize("bits", [128, 256, 512])
def test_every_register_width_gives_the_same_lanes(bits, monkeypatch):
    monkeypatch.setattr(cpu_code, "vector_unit", lambda: ("any", bits))
    check("cpu", np.int16, 40)


@pytest.mark.parametrize("count", [2, 6, 40])
def test_the_pairs_of_amds_gpus_give_the_same_lanes_on_a_cpu(count, monkeypatch, tmp_path):
    style, used = forms.Style(pairs=pairs.Pairs), []
    monkeypatch.setenv("SECATEUR_CACHE", str(tmp_path))
    monkeypatch.setattr(cpu_code, "vector_unit", lambda: ("pairs", 128))  # not code loaded before
    monkeypatch.setattr(cpu, "_dialect", cpu._dialect.__wrapped__)
    monkeypatch.setattr(forms, "Style", lambda register_bits: used.append(style) or style)
    check("cpu", np.int16, count)
    assert used


@pytest.mark.parametrize(
    ("triple", "processor", "bits", "instruction"),
    [
        ("x86_64-unknown-linux-gnu", "haswell", 256, r"vpmaxsw.*ymm"),
        ("x86_64-unknown-linux-gnu", "znver4", 512, r"vpmaxsw.*zmm"),
        ("aarch64-unknown-linux-gnu", "neoverse-n1", 128, r"smax.*\.8h"),
    ],
)
def test_lanes_become_vector_instructions(triple, processor, bits, instruction):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu=processor)
    except RuntimeError:
        pytest.skip(f"this LLVM has no code generator for {triple}")
    types = tuple(map(np.dtype, (np.int16, np.int64, np.int16, np.uint64)))
    (unit,) = frontend.lower(
        capture(Source({every_operation(32): types}, {})), cpu._dialect(bits, False)
    )
    module = unit.module
    module.triple, module.data_layout = triple, str(machine.target_data)
    modules.optimise(module, machine)
    assert re.search(instruction, machine.emit_assembly(module))


def one():
    return 1


def two():
    return 2


def choose(out):
    out[0] = lanes.either(one, two)()


@pytest.mark.parametrize("kind", backends.EVERY)
def test_only_a_cpu_takes_the_function_that_works_across_lanes(kind):
    assert backends.run_kernel(kind, choose, [np.zeros(1, np.int64)])[0] == 1 + (kind != "cpu")


def test_interpreted_lanes_refuse_what_would_fault_on_a_gpu():
    array = np.zeros(8, np.int16)
    with pytest.raises(IndexError, match="even element"):
        lanes.load(array, 1, 2)
    with pytest.raises(IndexError, match="do not fit"):
        lanes.load(array, 6, 4)
