"""Code for AMD's GPUs has never run. So it is compiled and linked, and its assembly is read."""

import functools
import itertools
import re
import shutil
import subprocess

import backends
import every_kernel
import llvmlite.binding as llvm
import numpy as np
import pytest
import rocm_tools
import toy
import walkers
from state_models import tour
from test_arithmetic import five_operations
from test_maths import every_function
from typer.testing import CliRunner

import secateur as sc
from secateur.cli.app import app
from secateur.common.errors import CompileError, GpuError
from secateur.exact.layers import launcher
from secateur.model.task import Task
from secateur.solver.precompile import source_of
from secateur.targets import blocks, lockstep, rocm, self_test
from secateur.targets.capture import capture
from secateur.targets.compiler import amdgpu, emitter, gpu
from secateur.targets.device import LARGE_BLOCK, Source
from secateur.targets.gpu_code import GpuCode, warp
from secateur.targets.primitives import (
    atomic_acquire,
    atomic_add,
    atomic_load,
    atomic_store,
    compare_exchange,
    thread_count,
    thread_index,
)
from secateur.targets.sizes import GPU_TABLE, GPU_WORDS

INTEGER, FLOAT = np.dtype(np.int64), np.dtype(float)
TOY = toy.assignment(np.arange(25).reshape(5, 5))
SWAPS = walkers.with_deltas(walkers.chain(sc.Permutation(8)))
TEAMS = sc.Annealing(parallel="iteration")
each_architecture = pytest.mark.parametrize("architecture", rocm.ARCHITECTURES)


@pytest.fixture(autouse=True)
def tools():
    rocm_tools.require_compiler()


@pytest.fixture
def bare_machine(monkeypatch, tmp_path):
    """Leave only this folder to look for tools in."""
    monkeypatch.setattr(rocm, "_roots", lambda: [tmp_path])
    monkeypatch.setenv("SECATEUR_CACHE", str(tmp_path / "cache"))
    for name in ("linker", "maths_library"):
        monkeypatch.setattr(rocm, name, getattr(rocm, name).__wrapped__)
    return tmp_path


class Listing(amdgpu.Amdgpu):
    """The same target, which stops at the assembly."""

    def __init__(self, architecture):
        super().__init__(architecture)
        self.processor = self.processor._replace(is_binary=False)

    def loadable(self, code):
        return code


def assembly(source, architecture):
    return {
        name: code.decode()
        for name, code in gpu.build(capture(source), Listing(architecture)).kernels.items()
    }


def linked(source, architecture, is_general=False):
    """The code object of a source's one kernel. The linker has refused any undefined symbol."""
    (code,) = GpuCode(source, architecture, is_general).program().kernels.values()
    assert code[:4] + code[16:20] == b"\x7fELF\x03\x00\xe0\x00", "a shared object for AMDGPU"
    assert f"amdgcn-amd-amdhsa--{architecture}".encode() in code
    assert b"hidden_hostcall" not in code, "which would need atomics on the PCI bus"
    return code


def kernel_of(problem, method, name, architecture):
    found = every_kernel.kernels_of(problem, warp(architecture), [method])
    return next(each for each in found if next(iter(each.kernels)).__name__ == name)


@each_architecture
def test_the_flow_shops_explorer_keeps_its_state_in_registers(architecture):
    needs = rocm.resources(linked(backends.explorers_source(sc.read("ta056")), architecture))
    assert 40 < needs["vector"] <= 256
    assert (needs["scratch"], needs["vector spills"]) == (208, 0), "only the path of 51 words"
    assert 50 * 20 * 2 < needs["shared"] <= rocm.BLOCK_MEMORY


@each_architecture
def test_the_self_test_links(architecture):
    linked(source_of(self_test.quick, warp(architecture)), architecture)


@each_architecture
def test_the_expansion_of_a_layer_links(architecture):
    source = launcher.gpu_source(Task(tour(0)))
    linked(every_kernel.alone(source)[1], architecture)


@pytest.mark.parametrize("architecture", ["gfx90a", "gfx1201"])
def test_the_teams_of_walkers_link(architecture):
    linked(kernel_of(SWAPS, TEAMS, "run_teams", architecture), architecture)


@pytest.mark.parametrize("architecture", ["gfx942", "gfx1100"])
def test_the_ants_link(architecture):
    problem = sc.tsp(np.arange(49).reshape(7, 7))
    linked(kernel_of(problem, sc.MMAS(), "run_ants", architecture), architecture)


def test_the_bounds_of_two_levels_link():
    linked(kernel_of(TOY, sc.Exact(scheme="two-level"), "bound_children", "gfx1100"), "gfx1100")


@pytest.mark.parametrize("architecture", ["gfx942", "gfx1201"])
def test_no_barrier_of_the_replicas_is_copied(architecture):
    source = kernel_of(SWAPS, TEAMS, "run_replicas", architecture)
    (text,) = assembly(source, architecture).values()
    meetings, staging = 7, 1
    assert len(re.findall(r"\bs_barrier(_wait)?\b", text)) == 3 * meetings + staging
    assert f".max_flat_workgroup_size: {LARGE_BLOCK}" in text


def test_general_code_exports_its_table_to_the_driver(tmp_path):
    (path := tmp_path / "kernel").write_bytes(
        linked(backends.explorers_source(TOY), "gfx90a", True)
    )
    if not shutil.which("readelf"):
        rocm_tools.missing("readelf was not found")
    listed = subprocess.check_output(["readelf", "--dyn-syms", "--wide", path], text=True)
    assert re.search(rf" {8 * GPU_WORDS} OBJECT +GLOBAL +PROTECTED +\d+ {GPU_TABLE}\n", listed)
    assert re.search(r" 64 OBJECT +GLOBAL +PROTECTED +\d+ run_explorers.kd\n", listed)
    assert not re.search(r"UND \S", listed)


@pytest.mark.parametrize("architecture", ["gfx90a", "gfx1201"])
def test_each_mathematical_function_links(architecture):
    linked(Source({every_function(): (FLOAT,) * 3}, {}), architecture)


def fresh(words):
    atomic_store(words, 1, atomic_load(words, thread_index()))


def publishing(words):
    head = atomic_acquire(words, thread_index())
    words[head] = 1
    compare_exchange(words, 0, head, 1)


def counting(words):
    atomic_add(words, thread_index(), thread_count())


def grouped(words):
    words[thread_index()] = lockstep.least_of_group(words[thread_index()])


def meeting(words):
    words[0] = blocks.meet_block(words[thread_index()] > 0)


def multiplying(x):
    x[0] = x[1] * x[2] + x[3]
    x[1] = np.float32(x[4]) * np.float32(x[5]) + np.float32(x[6])


@functools.cache
def operations(architecture):
    kernels = dict.fromkeys([fresh, publishing, counting, grouped, meeting], (INTEGER,))
    return assembly(
        Source(kernels | {multiplying: (FLOAT,), five_operations: (FLOAT,)}, {}), architecture
    )


def in_order(text, *patterns):
    return re.search("(?s:.*)".join(patterns), text)


# From the tables of LLVM's memory model, for the scope of an agent: the mark of a coherent load,
# what follows an acquiring one, and what precedes a release.
MEMORY_MODEL = {
    "gfx90a": ("glc", "buffer_wbinvl1_vol", r"s_waitcnt vmcnt\(0\)"),
    "gfx942": ("off sc1", "buffer_inv sc1", "buffer_wbl2 sc1"),
    "gfx1100": ("glc", "buffer_gl1_inv", "s_waitcnt_vscnt null, 0x0"),
    "gfx1201": ("scope:SCOPE_DEV", "global_inv scope:SCOPE_DEV", "s_wait_storecnt 0x0"),
}


@each_architecture
def test_atomics_reach_every_thread_of_the_card(architecture):
    coherent, acquire, release = MEMORY_MODEL[architecture]
    text, load = operations(architecture), rf"global_load_.* {coherent.removeprefix('off ')}\n"
    assert in_order(text["fresh"], load, "global_atomic_swap")
    assert acquire not in text["fresh"], "a poll must not empty the caches"
    assert in_order(text["publishing"], load, acquire, "global_store", release, "atomic_cmpswap")
    if architecture == "gfx1201":  # the only one whose atomics could stay within a multiprocessor
        atomics = re.findall(r"global_atomic.*", "".join(text.values()))
        assert len(atomics) == 3
        assert all(coherent in each for each in atomics)


@each_architecture
def test_a_group_is_a_whole_wavefront(architecture):
    text, width = operations(architecture)["grouped"], rocm.wavefront(architecture)
    assert re.search(rf"\.wavefront_size: +{width}\n", text)
    mask = "u64 exec" if width == 64 else "u32 exec_lo"
    assert in_order(text, rf"s_cmp_(eq|lg)_{mask}, -1", "ds_bpermute"), "all lanes are present"
    assert text.count("ds_bpermute_b32") == 2 * (width.bit_length() - 1)


@each_architecture
def test_a_block_counts_its_threads_between_barriers(architecture):
    text = operations(architecture)["meeting"]
    steps = "ds_(write|store|wrxchg)", "ds_add", "ds_(read|load)"
    assert in_order(text, *itertools.chain.from_iterable((step, "s_barrier") for step in steps))
    assert re.search(r"\.group_segment_fixed_size: +4\n", text)


@each_architecture
def test_the_sizes_of_a_launch_are_read_where_the_driver_puts_them(architecture):
    text = operations(architecture)["counting"]
    listed = re.findall(r"\.offset: +(\d+)\n +\.size: +(\d+)\n +\.value_kind: +(\w+)", text)
    places = {kind: (int(offset), int(size)) for offset, size, kind in listed}
    own = [(int(at), int(size)) for at, size, kind in listed if not kind.startswith("hidden")]
    assert own == [(8 * index, 8) for index in range(len(own))], "the driver passes whole words"
    for kind, name in (("block_count", "block_count"), ("group_size", "block_size")):
        offset, number = amdgpu._HIDDEN[name]
        assert places[f"hidden_{kind}_x"] == (8 * len(own) + offset, number.width // 8)


@each_architecture
def test_each_float_is_rounded_as_on_a_cpu(architecture):
    plain, divided = (operations(architecture)[name] for name in ("multiplying", "five_operations"))
    found = set(re.findall(r"v_(?:dual_)?([a-z]+)_(f32|f64)(?:_e\d\d)? ", plain))
    assert found == {*itertools.product(("mul", "add"), ("f32", "f64"))}, "nothing is fused"
    for mode in (
        "denorm_mode_32 3",
        "denorm_mode_16_64 3",
        "round_mode_32 0",
        "round_mode_16_64 0",
    ):
        assert f".amdhsa_float_{mode}" in plain
    for refined in ("v_div_fixup_f32", "v_div_fixup_f64", "v_rsq_f64"):
        assert refined in divided, "the card's own reciprocal and root are approximate"


def recursive(n):
    n[0] = fibonacci(n[1])


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def test_recursion_is_refused_since_the_stack_would_overflow_unnoticed():
    with pytest.raises(CompileError, match="calls itself; write it as a loop"):
        linked(Source({recursive: (INTEGER,)}, {}), "gfx90a")


def test_more_shared_memory_than_a_block_has_is_refused():
    text = """@wide = internal addrspace(3) global [65537 x i8] undef
    define amdgpu_kernel void @kernel() {
        store volatile i8 1, ptr addrspace(3) @wide
        ret void
    }"""
    vendor = amdgpu.Amdgpu("gfx90a")
    job = emitter.EmitJob(vendor.processor, ("kernel",), supplied=(), unrolls=True)
    with (
        emitter.started(job, vendor.adopt(llvm.parse_assembly(text)).as_bitcode()) as outcome,
        pytest.raises(CompileError, match=r"failed: local memory \(65537\) exceeds limit"),
    ):
        outcome()


def logarithm(x):
    x[0] = np.log(x[1])


def test_only_a_kernel_that_needs_the_maths_library_asks_for_it(request, monkeypatch):
    plain, needy = (Source({kernel: (FLOAT,)}, {}) for kernel in (multiplying, logarithm))
    linker, name = rocm.linker(), GpuCode(needy, "gfx90a").name
    folder = request.getfixturevalue("bare_machine")
    monkeypatch.setattr(rocm, "linker", lambda: linker)
    linked(plain, "gfx90a")
    with pytest.raises(GpuError, match=r"ocml.bc\) was not found.*rocm-device-libs"):
        linked(needy, "gfx90a")
    (folder / "amdgcn/bitcode").mkdir(parents=True)
    (folder / "amdgcn/bitcode/ocml.bc").write_bytes(b"BC\xc0\xde of a later LLVM")
    with pytest.raises(GpuError, match="newer than LLVM"):
        linked(needy, "gfx90a")
    assert len({name, *(GpuCode(needy, each).name for each in rocm.ARCHITECTURES)}) == 5


def test_the_linker_is_rocms_or_else_any_that_is_recent(bare_machine, monkeypatch):
    def install(name, version):
        (path := bare_machine / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\necho 'Debian LLD {version}.0.6 (compatible with GNU linkers)'")
        path.chmod(0o755)
        return path

    monkeypatch.setenv("PATH", str(bare_machine / "path"))
    with pytest.raises(GpuError, match=r"was not found; set ROCM_PATH.*apt install lld-19"):
        rocm.linker()
    install("path/ld.lld", 14)
    with pytest.raises(GpuError, match=r"ld.lld is version 14"):
        rocm.linker()
    for name in ("path/ld.lld-19", "llvm/bin/ld.lld"):
        assert install(name, 19) == rocm.linker()


def test_the_linker_refuses_an_undefined_symbol():
    vendor = amdgpu.Amdgpu("gfx90a")
    text = (
        "declare void @absent()\ndefine amdgpu_kernel void @k() {\ncall void @absent()\nret void}"
    )
    code = vendor.processor.machine().emit_object(vendor.adopt(llvm.parse_assembly(text)))
    with pytest.raises(GpuError, match="undefined symbol: absent"):
        rocm.link(code)


def test_the_command_prints_what_each_kernel_needs():
    done = CliRunner().invoke(app, "compile ta056 --method exact --for GFX90A:xnack-")
    assert done.exit_code == 0, done.output
    heading, first, *_ = done.stdout.splitlines()
    assert re.search("vector regs +scalar regs +scratch bytes +shared bytes +vector spi", heading)
    assert re.fullmatch(r"run_explorers( +[\d,]+){3} +208( +[\d,]+){3}", first)


def test_an_architecture_without_code_is_refused_with_those_that_have_some():
    with pytest.raises(sc.InputError, match=r"must be gfx90a \(MI200\), gfx942.* not 'gfx908'"):
        GpuCode(Source({multiplying: (FLOAT,)}, {}), "gfx908")
