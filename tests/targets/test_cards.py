"""Tests of finding cards, of their self-test, and of compiling for one that is elsewhere."""

import ctypes
import dataclasses
import multiprocessing
import os
import re
import subprocess
import sys
import types

import numpy as np
import pytest
import simulator
from typer.testing import CliRunner

import secateur as sc
from secateur.cli.app import app
from secateur.cluster.heuristics.session import HeuristicSessionConfig
from secateur.cluster.transport.allocation import own_share
from secateur.common.errors import GpuError
from secateur.exact.workers.gpu import gpu_source
from secateur.model.task import Task
from secateur.runtime.hardware import choose_hardware
from secateur.solver.cluster_backend import ClusterBackend
from secateur.targets import (
    cache,
    cuda,
    driver,
    gpu,
    gpu_code,
    kfd,
    lockstep,
    primitives,
    self_test,
)


class Driver:
    """A fake libcuda that can only list cards."""

    def __init__(self, version=12_020, status=0, capabilities=((7, 0),)):
        self.version, self.status, self.capabilities = version, status, capabilities

    def __getattr__(self, name):
        def call(result, *arguments):
            if name == "cuInit":
                return self.status
            if isinstance(result, ctypes.Array):
                result.value = b"Card %d" % arguments[-1]
            elif name != "cuGetErrorName":
                result._obj.value = self._answer(name, *arguments)
            return 0

        return call

    def _answer(self, name, *arguments):
        if name == "cuDeviceGetAttribute":
            return dict(zip((75, 76), self.capabilities[arguments[1]], strict=True)).get(
                arguments[0], 1
            )
        known = {"cuDriverGetVersion": self.version, "cuDeviceGetCount": len(self.capabilities)}
        return known.get(name, *arguments[:1])


@pytest.fixture
def install(monkeypatch, tmp_path):
    monkeypatch.setenv("SECATEUR_CACHE", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpu, "cards", cuda.cards)
    monkeypatch.setattr(kfd, "nodes", list)
    monkeypatch.setattr(gpu, "_tested", set())
    monkeypatch.setattr(driver, "_started_by", None)
    monkeypatch.setattr(gpu, "Gpu", lambda card: simulator.Simulator(lockstep=32))
    monkeypatch.setattr(cuda, "maths_library", bytes)
    return lambda **facts: monkeypatch.setattr(cuda, "_driver", lambda: Driver(**facts))


def listing(*options):
    return CliRunner().invoke(app, ["devices", *options])


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({}, "gpu:0  usable: Card 0, 0 GiB, sm_70, CUDA 12.2"),
        ({"version": 13_000, "capabilities": [(12, 0)]}, "gpu:0  usable: .*sm_120, CUDA 13.0"),
        ({"version": 11_080}, "not usable: the driver is for CUDA 11.8; install one for CUDA 12"),
        ({"capabilities": [(6, 1)]}, "not usable: .*compute capability is 6.1, below 7.0"),
        ({"status": 803}, "not usable: .*library and its kernel module differ"),
        ({"status": 34, "version": 0}, "not usable: .*stub"),
        ({"status": 999}, "not usable: cuInit failed with error 999"),
        ({"capabilities": []}, "not usable: the driver finds no card"),
    ],
)
def test_the_listing_names_the_real_cause(install, facts, said):
    install(**facts)
    assert re.search(said, listing().output)


def test_cards_that_are_hidden_or_lack_the_extra_say_so(install, monkeypatch):
    install(status=100)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "NoDevFiles")
    assert "CUDA_VISIBLE_DEVICES is 'NoDevFiles'" in listing().output
    assert listing("--test").exit_code == 1
    monkeypatch.undo()
    monkeypatch.setattr(cuda, "_toolkits", list)
    with pytest.raises(GpuError, match=r'libdevice.*pip install ".\[gpu\]"'):
        cuda.maths_library.__wrapped__()


@pytest.mark.parametrize(
    ("name", "nearest"),
    [("sm_70", 70), ("sm_75", 70), ("SM_89", 80), ("sm_90a", 90), ("sm_120", 90)],
)
def test_a_card_takes_the_newest_code_that_it_can_run(name, nearest):
    assert cuda.architecture_for(name) == nearest


class OffByABit(simulator.Simulator):
    """A device that gets the last bit wrong in one of the floats of the quick test."""

    def download(self, array, start=0, count=None):
        values = super().download(array, start, count)
        if len(values) == 6 * self_test.THREADS:
            values[6] = np.nextafter(values[6], 0)
        return values


def test_the_quick_test_tells_which_operations_are_wrong(monkeypatch):
    def failed(device):
        return [name for name, has_passed in self_test.quick(device).items() if not has_passed]

    assert (
        failed(simulator.Simulator(lockstep=32)) == failed(simulator.Simulator(lockstep=64)) == []
    )
    assert failed(OffByABit(lockstep=32)) == ["arithmetic"]
    monkeypatch.setitem(simulator._ON_GPU, primitives.atomic_min, lambda *_: 0)
    monkeypatch.setitem(simulator._ON_GPU, lockstep.least_of_group, int)
    assert failed(simulator.Simulator(lockstep=32)) == ["atomics", "warp operations"]


def test_a_card_that_disagrees_is_not_used_until_it_passes_or_the_driver_changes(
    install, monkeypatch
):
    install(capabilities=[(7, 0), (8, 0)])
    monkeypatch.setattr(gpu, "Gpu", lambda card: OffByABit(lockstep=32))
    first = gpu.cards()[0]
    with pytest.raises(GpuError, match=r"disagreed with the CPU \(arithmetic\)"):
        gpu.hand_over(first, pytest.fail)
    assert [card.index for card in choose_hardware("gpu", None).cards] == [1]
    with pytest.raises(sc.InputError, match=r"cannot use gpu:0: .*secateur devices --test"):
        choose_hardware("gpu:0", None)
    assert re.search("gpu:0  not usable: .*self-test", listing().output)
    assert gpu.obstacle(dataclasses.replace(first, driver="CUDA 13.0")) is None
    self_test.note(first, {"arithmetic": True})
    assert gpu.obstacle(first) is None


@pytest.fixture
def machine(install, monkeypatch):
    """Fake a machine with 16 cores and eight cards, of which this process may open `opened`."""

    def machine(opened, **facts):
        install(**facts)
        files, access, find = [f"/dev/nvidia{n}" for n in range(8)], os.access, cuda.glob.glob
        monkeypatch.setattr(cuda.glob, "glob", lambda p: files if "/dev/nv" in p else find(p))
        monkeypatch.setattr(
            os,
            "access",
            lambda f, *a, **k: f in files[:opened] if f in files else access(f, *a, **k),
        )

    return machine


def auto():
    return choose_hardware("auto", None, 16)


@pytest.mark.parametrize(
    ("visible", "opened", "threads"),
    [
        *((None, 0, 16), (None, 1, 14), (None, 4, 11), ("0,1", 0, 16), ("0, 1", 8, 13)),
        *(("NoDevFiles", 8, 16), ("", 8, 16), ("-1", 8, 16), ("none,0", 8, 16), ("0,0", 8, 16)),
        *(("0,-1,1", 8, 14), ("3", 2, 16), ("1,9,0", 2, 14), ("GPU-1f,MIG-2e", 8, 13)),
    ],
)
def test_auto_gives_up_cores_only_for_cards_that_it_may_use(
    machine, monkeypatch, visible, opened, threads
):
    machine(opened)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert (auto().threads, auto().without_spare_cards().threads) == (threads, 16)


def test_workers_get_no_card_that_an_invalid_entry_hides(machine, monkeypatch):
    machine(8)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,-1,0")
    assert own_share().gpus == ("2",)


def test_a_card_that_was_unusable_costs_no_cores_until_it_works(machine):
    machine(1, capabilities=[(6, 1)])
    assert auto().spare_cards() == []
    assert auto().threads == 16
    machine(1)
    assert len(auto().spare_cards()) == 1
    assert auto().threads == 14


def test_a_worker_whose_card_cannot_start_walks_on_all_its_cores(machine):
    machine(1, status=803)
    notices = []
    hardware = HeuristicSessionConfig("auto", None, 16, True, True, False).hardware(notices.append)
    assert (hardware.threads, hardware.cards) == (16, [])
    assert notices[0].startswith("going on without a GPU: cuInit failed")


def use_cards_after_a_fork():
    assert auto().threads == 16
    with pytest.raises(
        GpuError, match=r"forked|only if asked"
    ):  # which a search turns into a notice
        auto().spare_cards()
    with pytest.raises(sc.InputError, match=r'forked.*get_context\("spawn"\)'):
        sc.solve(sc.queens(6), device="gpu")


def exit_code_of_a_fork():
    child = multiprocessing.get_context("fork").Process(target=use_cards_after_a_fork)
    child.start()
    child.join()
    return child.exitcode


def test_a_forked_child_is_told_why_it_has_no_card(machine):
    machine(1)
    assert len(gpu.cards()) == 1
    assert exit_code_of_a_fork() == 0
    assert auto().threads == 14


@pytest.mark.gpu
def test_a_forked_child_leaves_a_real_card_to_its_parent():
    assert gpu.likely_cards() == sum(not card.is_untried for card in gpu.cards())
    assert sc.solve(sc.queens(6), device="gpu").status == "optimal"
    assert exit_code_of_a_fork() == 0
    assert sc.solve(sc.queens(6), device="gpu").status == "optimal"


def command(*arguments, **variables):
    line = [sys.executable, "-m", "secateur", *arguments]
    return subprocess.run(line, capture_output=True, text=True, env=os.environ | variables)


@pytest.mark.gpu
def test_a_real_card_passes_the_whole_test():
    done = command("devices", "--test")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": passed") == 9 * len(gpu.cards())
    assert re.search(r"a proof of [\d,]{6,} nodes: passed", done.stdout)


def test_code_that_was_compiled_with_no_card_is_found_for_another_instance(tmp_path, monkeypatch):
    monkeypatch.setenv("SECATEUR_CACHE", str(tmp_path))
    done = command(
        "compile", "ta001", "--for", "sm_86", "--method", "exact", CUDA_VISIBLE_DEVICES=""
    )
    assert done.returncode == 0, done.stderr
    assert re.match(r"sm_86 +PTX bytes +registers.*\nrun_explorers +[\d,]+ +\d+ ", done.stdout)
    monkeypatch.setattr(cache, "_write", pytest.fail)
    program = gpu_code.GpuCode(gpu_source(Task(sc.read("ta002"))), "sm_89").program(pytest.fail)
    assert "run_explorers" in program.kernels


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("given", "limit"),
    [
        ("ta051", "--time-limit 2"),
        ("queens:9", ""),
        ("perceptron:73x73 --method tabu --neighbourhood 2-flip --walks 1", "--iterations 9"),
        ("atsp-random:40 --method mmas", "--iterations 9"),
    ],
)
def test_a_later_run_on_a_card_compiles_nothing_for_it(given, limit, tmp_path):
    folder, architecture = {"SECATEUR_CACHE": str(tmp_path)}, gpu.cards()[0].architecture
    command("compile", *given.split(), "--for", architecture, CUDA_VISIBLE_DEVICES="", **folder)
    done = command("solve", *given.split(), *limit.split(), "--device", "gpu", **folder)
    assert done.returncode == 0, done.stderr
    assert "compiling for the GPU" not in done.stderr


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "no GPU to compile for; name one, as in --for sm_90"),
        (["--for", "sm_61"], "must be sm_70 or newer"),
        (["--for", "H100"], "sm_90 for an H100, not 'h100'"),
        (["--for", "sm_90"], "cannot write to the cache"),
    ],
)
def test_compiling_is_refused_with_the_cause(options, said):
    done = command("compile", "ta001", *options, CUDA_VISIBLE_DEVICES="", SECATEUR_CACHE=__file__)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_a_limit_for_a_clusters_gpus_says_that_it_leaves_out_their_hosts(monkeypatch):
    monkeypatch.setattr(ClusterBackend, "_unmeasured_hosts", lambda _: ["a/cpu: no sensor"])
    warnings, request = [], types.SimpleNamespace(device="gpu", energy_limit=30)
    ClusterBackend(None, request, types.SimpleNamespace(warn=warnings.append))
    assert warnings == [
        "the energy limit is for the GPUs alone, without the host's a/cpu: no sensor"
    ]
