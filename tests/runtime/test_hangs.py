"""Programs that must end: with an endless cost, after a fork, and on a signal to any thread."""

import signal
import subprocess
import sys
import textwrap

import pytest

ENDLESS = """
    import sys
    import secateur as sc
    from secateur.runtime import monitor

    monitor.PATIENCE = 1

    def cost(data, bits) -> int:
        misfits = bits[:20].sum() + 10 - bits[20:].sum()
        left = 1 + (misfits == 0) * 2
        while left > 2:
            left ^= 4
        return misfits

    problem = sc.Problem(sc.Binary(30), cost=cost, trusted=True)
    options = {"device": "cpu", "threads": 1, "time_limit": 0.5, "initial": [1] * 30}
    print(sc.solve(problem, sys.argv[1], **options, checkpoint=sys.argv[2]).status)
"""

FORKING = """
    import os, threading, time
    from secateur.runtime.background import leave_behind

    compiling = threading.Lock()

    def compile_slowly():
        with compiling:
            time.sleep(1)

    thread = threading.Thread(target=compile_slowly, daemon=True)
    thread.start()
    leave_behind([thread])
    if os.fork() == 0:
        os._exit(compiling.locked())
    print(os.wait()[1])
"""

ON_THREADS = """
    import sys, threading
    import secateur as sc

    searching = threading.Semaphore(0)

    def solve(path):
        first = iter([searching.release])
        sc.solve(sc.read("ta017"), "exact", checkpoint=path, device="cpu", threads=1, cutoff=9999,
                 callback=lambda _: next(first, int)())

    for path in sys.argv[2:]:
        threading.Thread(target=solve, args=(path,), daemon=sys.argv[1] == "daemon").start()
    searching.acquire(), searching.acquire()
    print(flush=True)
"""


def start(tmp_path, program, *arguments):
    (tmp_path / "program.py").write_text(textwrap.dedent(program))
    command = [sys.executable, tmp_path / "program.py", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(child):
    try:
        return child.communicate(timeout=90)
    finally:
        child.kill()


@pytest.mark.parametrize("method", ["exact", "tabu"])
def test_the_time_limit_ends_a_cost_that_never_returns(tmp_path, method):
    child = start(tmp_path, ENDLESS, method, tmp_path / "saved")
    output, errors = finish(child)
    assert (child.returncode, output) == (0, "feasible\n"), errors
    assert "may loop for ever" in errors
    assert (tmp_path / "saved").exists()


def test_a_fork_waits_for_a_compiler_that_was_left_behind(tmp_path):
    assert finish(start(tmp_path, FORKING))[0] == "0\n"


def test_sigterm_writes_the_checkpoints_of_searches_on_any_thread(tmp_path):
    paths = tmp_path / "one", tmp_path / "other"
    child = start(tmp_path, ON_THREADS, "plain", *paths)
    child.stdout.readline()
    child.terminate()
    finish(child)
    assert child.returncode == -signal.SIGTERM
    assert all(path.exists() for path in paths)


def test_searches_on_daemon_threads_write_their_checkpoints_at_exit(tmp_path):
    paths = tmp_path / "one", tmp_path / "other"
    finish(start(tmp_path, ON_THREADS, "daemon", *paths))
    assert all(path.exists() for path in paths)


def test_the_time_limit_ends_a_check_that_never_returns(tmp_path):
    program = ENDLESS.replace("misfits == 0", "misfits >= 0").replace(', "initial": [1] * 30', "")
    assert "may loop for ever" in finish(start(tmp_path, program, "tabu", tmp_path / "saved"))[1]
