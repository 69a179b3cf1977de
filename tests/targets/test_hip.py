"""Tests of the driver for AMD's cards, against HIP's headers and a stand-in built on them."""

import ctypes
import multiprocessing
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import rocm_tools
import simulator
import stand_in
from clusters import wait_until
from typer.testing import CliRunner

import secateur as sc
from secateur.cli.app import app
from secateur.cluster.exact import session
from secateur.cluster.transport import shipping
from secateur.common.errors import GpuError, VerificationError
from secateur.exact.workers.gpu import GpuWorker
from secateur.model.task import Task
from secateur.runtime.hardware import choose_hardware
from secateur.solver import card_test
from secateur.targets import gpu, hip, records, rocm, rocm_libraries, self_test
from secateur.targets.device import BLOCK, Room, Source
from secateur.targets.gpu_code import GpuCode
from secateur.targets.sizes import GPU_TABLE, GPU_WORDS

MI250, WORD = "gfx90a:sramecc+:xnack-", np.dtype(np.int64)
SMALL = Source({self_test._raising: (WORD,)}, {})


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Install cards. What is noted of their tests stays out of the cache that holds the code."""
    monkeypatch.setattr(self_test, "_record", lambda card: tmp_path / f"{card.index}.tested")
    card_test._examine_once.cache_clear()
    return lambda *cards, **facts: stand_in.machine(monkeypatch, tmp_path, *cards, **facts)


def command(*arguments):
    return CliRunner().invoke(app, arguments)


def test_our_declarations_are_those_of_the_header():
    assert stand_in.differences(hip) == {}


@pytest.mark.parametrize(
    ("name", "position", "kind"),
    [
        ("hipMalloc", 2, ctypes.c_uint),
        ("hipMemGetInfo", 1, ctypes.POINTER(ctypes.c_int)),
        ("hipGetErrorName", 0, ctypes.c_int),
        ("hipModuleLaunchCooperativeKernel", 11, ctypes.c_void_p),
    ],
)
def test_a_wrong_signature_is_caught(monkeypatch, name, position, kind):
    right = hip.PROTOTYPES[name]
    monkeypatch.setitem(hip.PROTOTYPES, name, (*right[:position], kind, *right[position + 1 :]))
    assert list(stand_in.differences(hip)) == [name]


def test_a_wrong_constant_or_layout_is_caught(monkeypatch):
    name, fields = hip.Properties.__name__, hip.Properties._fields_
    members = {n: (getattr(hip.Properties, n).offset, kind) for n, kind in fields if n[0] != "_"}
    members["warpSize"] = members["warpSize"][0] + 4, ctypes.c_int
    monkeypatch.setattr(hip, "Properties", rocm_libraries.structure(name, 1464, **members))
    monkeypatch.setitem(hip.CONSTANTS, "hipHostRegisterMapped", 1)
    assert set(stand_in.differences(hip)) == {name, f"{name}.warpSize", "hipHostRegisterMapped"}


def test_every_call_is_declared_and_none_changes_a_card_or_manages_memory():
    with open(hip.__file__, encoding="utf-8") as source:
        named = set(re.findall(r'"(hip(?!Error)[A-Z]\w+)"', source.read()))
    assert named == {*hip.PROTOTYPES, *hip.CONSTANTS, hip.Properties.__name__}
    changing = [name for name in named if re.search("Set|Reset|Managed|Advise|Prefetch", name)]
    assert changing == ["hipSetDevice"], "which only names the calling thread's card"


def test_cards_are_described_as_the_runtime_has_them(machine):
    machine(MI250, "gfx1100", "gfx1201")
    first, second, third = gpu.cards()
    assert (first.model, first.architecture, first.driver) == ("Stand-in 0", "gfx90a", "HIP 6.4")
    assert (first.multiprocessors, first.memory) == (4, 2**30)
    assert first.block_memory == rocm.BLOCK_MEMORY
    assert (first.uuid, second.bus) == ("ab00000000000000", "0001:c2:02.0")
    assert second.uuid != third.uuid, "though neither has a number of its own"
    for card, threads in (first, 64), (second, 32):
        with closing(gpu.Gpu(card)) as device:
            assert device.lockstep == threads


@pytest.mark.parametrize(
    ("cards", "facts", "said"),
    [
        ([MI250], {}, r"gpu:0  usable: .*gfx90a, HIP 6.4, 1 GiB free\n +only with --device gpu"),
        (["gfx942"], {"version": 71_526_333}, "gpu:0  usable: .*HIP 7.15"),
        (["gfx942"], {"version": 50_731_921}, "not usable: the runtime is HIP 5.7, but .*6 to 7"),
        (["gfx942"], {"version": 80_000_000}, "not usable: the runtime is HIP 8.0, but"),
        (["gfx908:xnack-"], {}, r"not usable: .*is gfx908, and .* only for gfx90a \(MI200\)"),
        (["gfx1100"], {"wavefront": 64}, "not usable: .*wavefronts of 64 threads, but .* has 32"),
        ([], {}, "not usable: hipGetDeviceCount failed with hipErrorNoDevice: .*see rocminfo"),
    ],
)
def test_the_listing_names_the_real_cause(machine, cards, facts, said):
    machine(*cards, **facts)
    assert re.search(said, command("devices").output)


def test_a_runtime_that_is_missing_or_damaged_says_so(machine, monkeypatch, tmp_path):
    machine(MI250)
    monkeypatch.setattr(rocm_libraries, "_folders", lambda: [str(tmp_path)])
    assert "libamdhip64 was not found; install ROCm, or set ROCM_PATH" in command("devices").output
    (tmp_path / "libamdhip64.so.7").write_text("cut short")
    assert "libamdhip64 cannot be loaded: " in command("devices").output


def test_memory_is_on_its_own_card_whichever_thread_asks_and_is_all_given_back(machine):
    runtime = machine(MI250, MI250)
    with closing(gpu.Gpu(gpu.cards()[1])) as second, closing(gpu.Gpu(gpu.cards()[0])) as first:
        with ThreadPoolExecutor() as other:
            array = other.submit(second.allocate, 100, WORD).result()
        assert (first.free_memory(), second.free_memory()) == (2**30, 2**30 - 800)
        second.upload(array, values := np.arange(100))
        values[:] = 0  # which must come too late
        (staged := second.staging(2, WORD))[:] = -1
        second.upload(array, staged, 98)
        assert second.download(array, 96).tolist() == [96, 97, -1, -1]
        with pytest.raises(GpuError, match="hipErrorOutOfMemory: its memory is taken"):
            second.allocate(2**30, WORD)
    assert runtime.stand_in_held() == 0


def last_launch(runtime):
    words = (ctypes.c_int64 * 1000)()
    return words[: runtime.stand_in_last_launch(words)]


@pytest.mark.parametrize("architecture", [MI250, "gfx942:sramecc+:xnack+", "gfx1100", "gfx1201"])
def test_a_kernel_is_launched_with_its_arguments_and_its_raise_is_seen(machine, architecture):
    rocm_tools.require_compiler()
    runtime = machine("gfx908", architecture)
    with closing(gpu.Gpu(gpu.cards()[1])) as device:
        (kernel,) = device.compile(SMALL, lambda notice: None).values()
        assert kernel.resident_threads == 4 * 1024
        array = device.allocate(3, WORD)
        arguments = [device._raised_at, *records.flatten([array])]
        kernel.bind(BLOCK + 1, array)()
        assert last_launch(runtime) == [False, 2, BLOCK, 0, *arguments]
        device.bind_blocks(kernel, Room(4, 64, 4096), array)()
        assert last_launch(runtime) == [True, 4, 64, 4096, *arguments]
        with pytest.raises(GpuError, match="hipErrorCooperativeLaunchTooLarge"):
            device.bind_blocks(kernel, Room(99, 64, 0), array)()
        device.download(array)
        runtime.stand_in_let_kernels_raise()
        kernel.bind(1, array)()
        with pytest.raises(VerificationError):
            device.download(array)
    assert runtime.stand_in_held() == 0


def test_general_code_has_a_table_to_fill_and_other_code_is_refused(machine):
    rocm_tools.require_compiler()
    machine(MI250)
    code = GpuCode(SMALL, "gfx90a", is_general=True).program().kernels["_raising"]
    with closing(hip.Queue(gpu.cards()[0])) as queue:
        table = np.zeros(GPU_WORDS, WORD)
        address = queue.address_in(queue.load(code, "_raising")[0], GPU_TABLE)
        queue.upload(address, table.ctypes.data, table.nbytes)
        with pytest.raises(GpuError, match="hipErrorNotFound"):
            queue.load(code, "another")
        with pytest.raises(GpuError, match="the code does not suit the card"):
            queue.load(GpuCode(SMALL, "gfx942").program().kernels["_raising"], "_raising")


def use_cards_after_a_fork():
    with pytest.raises(sc.InputError, match=r'forked.*get_context\("spawn"\)'):
        choose_hardware("gpu", None)


def test_a_forked_child_is_told_why_it_has_no_card(machine):
    machine(MI250)
    gpu.cards()
    (child := multiprocessing.get_context("fork").Process(target=use_cards_after_a_fork)).start()
    child.join()
    assert child.exitcode == 0


def test_a_card_that_computes_nothing_never_gives_a_result(machine, tmp_path):
    rocm_tools.require_compiler()
    runtime = machine(MI250)
    done = command("solve", "ta001", "--device", "gpu", "--output", str(tmp_path / "order.csv"))
    assert done.exit_code != 0
    assert re.search(r"has never run on a card.*disagreed with the CPU", done.stderr, re.DOTALL)
    assert (done.stdout, (tmp_path / "order.csv").exists()) == ("", False)
    for method in "exact", "tabu":
        with pytest.raises(sc.InputError, match=r"disagreed with the CPU \(arithmetic, atomics"):
            sc.solve(sc.read("ta001"), method, device="gpu,cpu", time_limit=1)
    done = command("devices", "--test")
    assert (done.exit_code, done.output.count(": FAILED")) == (1, 6)
    assert runtime.stand_in_held() == 0


def test_a_worker_of_a_cluster_tests_its_card_before_it_takes_work(machine, monkeypatch):
    machine(MI250)
    monkeypatch.setattr(self_test, "thorough", lambda device: {"maths": False})
    monkeypatch.setattr(session, "make_plan", pytest.fail)
    task = Task(sc.queens(6))
    wanted = shipping.pack(task), task.space, "gpu", 1, sc.Exact(), 1, card_test.admit
    key = session.SessionKey("search", "worker", 0)
    opened = session.ExactSession(key, session.ExactSessionConfig(*wanted))
    failure = wait_until(lambda: opened.ledger.failure)
    assert re.search(r"cannot use gpu:0: .*\(maths\)", str(failure))


def test_auto_leaves_the_card_alone_and_says_how_to_ask_for_it(machine, monkeypatch):
    machine(MI250)
    monkeypatch.setattr(hip, "_runtime", pytest.fail)
    monkeypatch.setattr("secateur.exact.worker_group.ADD_GPUS_AFTER", 0)
    assert choose_hardware("auto", None, 16).threads == 16
    done = command("solve", "ta021", "--method", "exact", "--time-limit", "1", "--threads", "1")
    said = " ".join(done.stderr.split())
    assert re.search("going on without a GPU: .*never run on a card.* by --device gpu", said)
    assert (done.exit_code, "objective" in done.stdout, "gpu:0" in done.output) == (0, True, False)


@pytest.mark.parametrize("loses_work", [False, True])
def test_a_card_must_also_find_the_cpus_proof_and_is_asked_once(machine, monkeypatch, loses_work):
    machine(MI250)
    monkeypatch.setattr(gpu, "Gpu", lambda card: simulator.Simulator())
    monkeypatch.setattr(gpu, "_tested", {0})
    monkeypatch.setattr(self_test, "thorough", lambda device: {"arithmetic": True})
    monkeypatch.setattr(card_test, "_SHOP", (6, 4))
    monkeypatch.setattr(card_test, "_STATE_JOBS", 4)
    if loses_work:
        tighten = GpuWorker.tighten
        monkeypatch.setattr(GpuWorker, "tighten", lambda me, to: tighten(me, to - 1))
        with pytest.raises(GpuError, match=r"disagreed with the CPU \(a proof of"):
            card_test.admit(gpu.cards(), lambda notice: None)
    else:
        card_test.admit(gpu.cards(), (notices := []).append)
        card_test.admit(gpu.cards(), pytest.fail)
        assert notices[0].startswith("testing gpu:0 against the CPU")
    assert bool(gpu.obstacle(gpu.cards()[0])) == loses_work
