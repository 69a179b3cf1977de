"""Cached code is never stale, and a broken cache costs only time."""

import logging
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from secateur.targets import cache, cpu, cpu_code
from secateur.targets.capture import capture
from secateur.targets.device import Source

PROGRAM = """
import collections, enum
import numpy as np

SCALE, TABLE = 2, np.array([1, 2, 3])
Pair = collections.namedtuple("Pair", "left right")

Mode = enum.IntEnum("Mode", {"OFF": 0, "ON": 1, "USUAL": 0})

def helper(x, extra=1):
    return x * SCALE + extra + Pair(1, 0).left + Mode.USUAL.value

def make(offset):
    def kernel(out):
        out[0] = helper(10) + TABLE[1] + offset + beside.more(0) + beside.AMOUNT
    return kernel

kernel = make(100)
"""
BESIDE = "AMOUNT = 1000\ndef more(x):\n    return x + 10000"
EDITS = {
    "the kernel": ("helper(10)", "helper(11)"),
    "a helper": ("x * SCALE", "x + SCALE"),
    "a default": ("extra=1", "extra=5"),
    "a constant": ("TABLE = 2", "TABLE = 3"),
    "an array": ("[1, 2, 3]", "[1, 7, 3]"),
    "a closure": ("make(100)", "make(200)"),
    "an alias in an enum": ('"USUAL": 0', '"USUAL": 1'),
    "a named tuple": ("left right", "right left"),
    "a function of another module": ("x + 10000", "x + 20000"),
    "a constant of another module": ("AMOUNT = 1000", "AMOUNT = 2000"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SECATEUR_CACHE", str(tmp_path / "code"))
    return tmp_path / "code"


def define(old="", new=""):
    beside = types.ModuleType("beside")
    exec(BESIDE.replace(old, new), vars(beside))
    names = {"beside": beside, "__name__": "script"}
    exec(PROGRAM.replace(old, new), names)
    return names["kernel"]


def run(kernel):
    """Return the kernel's result, and whether it had to be compiled."""
    cpu_code._exact_engines.clear()
    notices, out = [], np.zeros(1, np.int64)
    source = Source({kernel: (out.dtype,)}, {})
    cpu.Cpu().compile(source, notices.append)[kernel].bind(1, out)()
    return out[0], bool(notices)


def interpreted(kernel):
    out = np.zeros(1, np.int64)
    kernel(out)
    return out[0]


def test_the_same_source_is_compiled_once():
    assert run(define()) == (11124, True)
    assert run(define()) == (11124, False)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_never_missed(edit):
    before, _ = run(define())
    edited = define(*EDITS[edit])
    assert interpreted(edited) != before
    assert run(edited) == (interpreted(edited), True)


def test_two_modules_of_one_name_are_kept_apart():
    first, second = types.ModuleType("same"), types.ModuleType("same")
    first.X, second.X = 1, 20

    def kernel(out):
        out[0] = first.X + second.X

    assert run(kernel)[0] == 21


def test_a_damaged_entry_is_compiled_again(folder):
    run(define())
    (entry,) = folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9] + bytes(8))
    assert run(define()) == (11124, True)
    assert run(define()) == (11124, False)


def test_a_cache_that_cannot_be_written_costs_only_time(folder):
    folder.write_text("a file where the folder should be")
    assert run(define()) == (11124, True)


def test_code_that_refers_to_an_unknown_object_has_no_key():
    unknown = object()

    def kernel(out):
        out[0] = unknown is None

    assert cache.key(capture(Source({kernel: ()}, {})), "cpu") is None


def test_code_that_holds_an_address_is_not_kept(folder):
    large = np.arange(1 << 18)  # Numba refers to an array this large instead of copying it

    def kernel(out):
        out[0] = large[out[0] + 7]

    assert run(kernel) == (7, True)
    assert not any(folder.iterdir())


def test_only_the_entries_used_last_are_kept(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2 * len(b"code" + bytes(32)))
    for age, name in enumerate("abc"):
        cache.fetch(name, lambda: (b"code", True))
        os.utime(folder / f"{name}.code", (age, age))
    assert sorted(entry.name for entry in folder.iterdir()) == ["b.code", "c.code"]


@pytest.fixture
def other_process():
    """Start another process, which is compiling the entry `a` until its input ends."""
    pytest.importorskip("fcntl")
    script = (
        "import sys; from secateur.targets import cache;"
        "cache.fetch('a', lambda: (print(flush=True), sys.stdin.read(), b'theirs', True)[2:])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        yield process


def ours():
    return b"ours", True


def test_code_that_another_process_is_compiling_is_waited_for(other_process, folder):
    assert cache.fetch("b", ours) == ours()
    threading.Timer(0.2, other_process.stdin.close).start()
    assert cache.fetch("a", ours) == (b"theirs", True)
    assert sorted(entry.name for entry in folder.iterdir()) == ["a.code", "b.code"]


def test_a_process_that_dies_is_not_waited_for(other_process, monkeypatch):
    monkeypatch.setattr(cache, "PATIENCE", 10**6)
    threading.Timer(0.2, other_process.kill).start()
    assert cache.fetch("a", ours) == ours()


def test_a_process_that_hangs_is_not_waited_for_long(other_process, monkeypatch):
    monkeypatch.setattr(cache, "PATIENCE", 0.1)
    assert cache.fetch("a", ours) == ours()


def test_a_warm_solve_does_not_import_numba(monkeypatch):
    monkeypatch.undo()
    script = (
        "import sys, secateur as sc; result = sc.solve(sc.read('ta001'), device='cpu');"
        "print(result.objective, 'numba' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert runs[1] == "1278 False\n"


def test_code_that_someone_else_could_have_written_is_not_loaded(tmp_path, monkeypatch):
    def fetch(code):
        return cache.fetch("name", lambda: (code, True))[0]

    monkeypatch.setenv("SECATEUR_CACHE", str(tmp_path))
    entry, umask = tmp_path / "name.code", os.umask(0)
    try:
        assert fetch(b"first") == fetch(b"unused") == b"first"
    finally:
        os.umask(umask)
    entry.chmod(0o664)
    assert fetch(b"second") == fetch(b"unused") == b"second"
    status = os.stat_result((0o100644, 0, 0, 1, os.geteuid() + 1, 0, 0, 0, 0, 0))
    monkeypatch.setattr(os, "fstat", lambda _: status)
    assert fetch(b"third") == b"third"


def test_a_link_in_the_place_of_an_entry_is_not_written_through(folder, tmp_path):
    folder.mkdir()
    (tmp_path / "thesis").write_text("mine")
    (folder / "a.code").symlink_to(tmp_path / "thesis")
    assert cache.fetch("a", ours) == cache.fetch("a", pytest.fail) == ours()
    assert (tmp_path / "thesis").read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other places")
def test_the_folder_is_the_systems_unless_one_is_named(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache.directory() == folder
    monkeypatch.delenv("SECATEUR_CACHE")
    assert cache.directory() == tmp_path / "secateur"


def test_a_fork_waits_for_a_compilation():
    def build():
        begun.set()
        time.sleep(0.3)
        with ThreadPoolExecutor() as pool:  # these take locks that a fork takes too
            pool.submit(logging.getLogger, "compiler").result()
        return b"slow", True

    def in_child():
        with ThreadPoolExecutor() as pool:
            assert pool.submit(cache.fetch, "b", ours).result() == ours()
        assert cache.fetch("a", pytest.fail) == (b"slow", True)

    begun = threading.Event()
    threading.Thread(target=cache.fetch, args=("a", build), daemon=True).start()
    begun.wait()
    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


EXTENDED = """
import operator, sys
import numba, numpy as np
from numba import types
from numba.extending import *
from secateur.targets.cpu import Cpu
from secateur.targets.device import Source

N = int(sys.argv[1])
{}
def kernel(out):
    out[0] = {}

out, notices = np.zeros(1, np.int64), []
Cpu().compile(Source({{kernel: (out.dtype,)}}, {{}}), notices.append)[kernel].bind(1, out)()
print(out[0], bool(notices))
"""
EXTENSIONS = {
    "function": ("overload(np.packbits)(lambda a: lambda a: N)", "np.packbits(out)"),
    "operator": ("overload(operator.matmul)(lambda a, b: lambda a, b: N)", "out[0] @ 2"),
    "method": ("overload_method(types.Array, 'mine')(lambda a: lambda a: N)", "out.mine()"),
    "attribute": ("overload_attribute(types.Array, 'mine')(lambda a: lambda a: N)", "out.mine"),
    "lowering": (
        "type_callable(np.packbits)(lambda _: lambda a: types.int64)\n"
        "lower_builtin(np.packbits, types.Array)(lambda c, *_: c.get_constant(types.int64, N))",
        "np.packbits(out)",
    ),
    "intrinsic": (
        "@intrinsic\ndef f(_): return types.int64(), lambda c, *_: c.get_constant(types.int64, N)",
        "f()",
    ),
    "jitable": ("@register_jitable\ndef f(): return N\ng = numba.njit(lambda: f())", "g()"),
    "stub": (
        "def f(): return 0\noverload(f)(lambda: lambda: N)\ng = numba.njit(lambda: f())",
        "g()",
    ),
}


def run_extended(extension, number):
    command = [sys.executable, "-c", EXTENDED.format(*extension), str(number)]
    return subprocess.check_output(command, text=True).strip()


@pytest.mark.parametrize("kind", EXTENSIONS)
def test_an_edit_to_an_extension_of_numba_is_never_missed(kind):
    assert [run_extended(EXTENSIONS[kind], n) for n in (1, 2)] == ["1 True", "2 True"]


def test_extensions_that_the_key_can_see_leave_the_cache_on():
    assert [run_extended(EXTENSIONS["jitable"], 1) for _ in range(2)] == ["1 True", "1 False"]


def test_an_installed_extension_is_known_by_its_file(tmp_path):
    (packages := tmp_path / "site-packages").mkdir()
    extension = f"sys.path.append({str(packages)!r}); import more", "np.packbits(out)"
    text = "import numba.extending as e, numpy; e.overload(numpy.packbits)(lambda a: lambda a: {})"
    (packages / "more.py").write_text(text.format(1))
    assert [run_extended(extension, 0) for _ in range(2)] == ["1 True", "1 False"]
    (packages / "more.py").write_text(text.format(22))
    assert run_extended(extension, 0) == "22 True"
