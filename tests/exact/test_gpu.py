"""What is particular to GPUs. Tests marked `gpu` need a card; the others only its compiler."""

import re
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import backends
import oracles
import pytest
import walkers

import secateur as sc
from secateur.exact.kernels import layout
from secateur.exact.workers.gpu import GpuWorker, Pace, Tuning, gpu_source
from secateur.model.task import Task
from secateur.solver.precompile import precompile
from secateur.solver.request import Request
from secateur.targets import cuda, gpu, self_test


@pytest.mark.parametrize(
    ("architecture", "bound", "largest"),
    [("sm_90", "one-machine", 99), ("sm_70", "both", 99), ("sm_90", "johnson", 2**40)],
)
def test_every_kernel_compiles_without_a_card(architecture, bound, largest):
    source = gpu_source(Task(sc.flowshop(oracles.random_table(50, 20, 0, largest), bound=bound)))
    modules = backends.assembled(source, architecture)
    assert len(modules) == len(source.kernels)
    assert ("max.s16x2" in modules[0]) == (architecture == "sm_90" and largest == 99)
    assert "ld.shared" in modules[0]
    if bound == "one-machine":
        (local,) = re.findall(r"__local_depot\d+\[(\d+)\]", modules[0])
        assert int(local) == 208, "only the path of 51 words is there; the state is in registers"


def test_the_pairs_of_a_flow_shop_compile_and_leave_the_state_in_registers():
    problem = sc.read("ta021")
    assert problem.incremental.prepare
    ptx = backends.explorers_ptx(problem)
    (local,) = re.findall(r"__local_depot\d+\[(\d+)\]", ptx)
    assert int(local) == 96, "only the path is there; the copy that the pairs index is on the chip"


def test_the_explorers_fit_the_free_memory():
    task = Task(sc.flowshop(oracles.random_table(6, 4, 0)))
    each = layout.bytes_per_explorer(layout.memory_type(task), 6)

    def explorers(memory, asked=None):
        device = backends.device("simulator", threads=100, memory=memory)
        return GpuWorker(task, device, backends.silent, Tuning(asked)).explorers

    assert explorers(1000 * each) == 100
    assert 1 < explorers(20 * each) < 20
    for memory, asked in ((each, None), (20 * each, 50)):
        with pytest.raises(sc.InputError, match="has room for"):
            explorers(memory, asked)


def settled_pace(dry_per_second, explorers=100_000, pause=50e-6, step=20e-6):
    """Drive the trigger with a card whose explorers run dry at a steady rate."""
    pace = Pace(explorers, 50)
    pace.update(pause, 0, 0, 0)
    for _ in range(100):
        seconds = min(pace.steps * step, pace.trigger / dry_per_second)
        idle = round(seconds * dry_per_second)
        pace.update(pause + seconds, idle, idle, idle)
    return pace, seconds


def test_the_trigger_rises_with_the_rate_at_which_explorers_run_dry():
    (slow, _), (fast, _) = settled_pace(1e6), settled_pace(16e6)
    assert slow.trigger == pytest.approx(100_000 * (2 * 50e-6 * 10) ** 0.5, rel=0.1)
    assert fast.trigger == pytest.approx(4 * slow.trigger, rel=0.1)


def test_a_round_stays_short_when_nobody_runs_dry():
    assert 0.005 < settled_pace(1.0)[1] <= 0.02


@pytest.mark.gpu
def test_one_card_stands_in_for_two_that_steal_from_each_other():
    problem = sc.read("ta023")
    alone = sc.solve(problem, "exact", device="gpu:0", cutoff=2326)
    shared = sc.solve(problem, "exact", device="gpu:0,gpu:0,cpu", threads=4, cutoff=2326)
    assert alone.status == shared.status == "cutoff"
    assert alone.nodes == shared.nodes
    assert [worker.nodes > 0 for worker in shared.workers] == [True] * 3


@pytest.mark.gpu
@pytest.mark.nvidia
def test_auto_adds_the_gpu_to_a_search_that_lasts():
    result = sc.solve(sc.read("ta023"), "exact", threads=1)
    assert (result.status, result.objective) == ("optimal", 2326)
    assert result.workers[1].device == "gpu:0"
    assert result.workers[1].nodes > 0


@pytest.mark.gpu
@pytest.mark.nvidia
@pytest.mark.parametrize("architecture", ["sm_70", "sm_80"])
def test_the_code_for_older_cards_passes_the_self_test_and_has_the_same_tree(
    architecture, monkeypatch
):
    card = replace(gpu.cards()[0], architecture=architecture)
    monkeypatch.setattr(gpu, "cards", lambda: [card])
    with closing(gpu.Gpu(card)) as device:
        assert all(self_test.thorough(device).values())
    assert sc.solve(sc.read("ta030"), "exact", device="gpu", cutoff=2178).nodes == 2_341_353


@pytest.mark.gpu
def test_a_card_that_is_not_there_is_an_error():
    with pytest.raises(sc.InputError, match="only gpu:0"):
        sc.solve(sc.read("ta001"), device="gpu:99")


@pytest.mark.gpu
@pytest.mark.nvidia
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_the_kernels_pass_compute_sanitizer(tool):
    sanitizer = shutil.which("compute-sanitizer") or pytest.skip("needs compute-sanitizer")
    script = Path(__file__).parents[1] / "sanitized.py"
    command = [sanitizer, "--tool", tool, "--error-exitcode", "9", sys.executable, script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"SUMMARY: 0 (errors|hazards)", done.stdout)


@pytest.mark.parametrize(
    ("parallel", "names"),
    [
        ("algorithm", {"walk"}),
        ("iteration", {"run_replicas", "run_leaders", "run_summary_updates", "run_teams"}),
        ("solution", {"run_leaders", "run_teams"}),
    ],
)
def test_the_kernels_of_walkers_compile_without_a_card(parallel, names):
    problem = walkers.with_deltas(walkers.chain(sc.Permutation(8)))
    request = Request(problem=problem, method=sc.Annealing(parallel=parallel))
    kernels = precompile(request, "sm_80", backends.silent)
    assert {name for name, _ in kernels} == {*names, "migrate"}
    assert all(cuda.resources(ptx, "sm_80")["registers"] for _, ptx in kernels)
