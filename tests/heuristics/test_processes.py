"""The worker processes of a cost in plain Python."""

import os
import signal
import subprocess
import sys

import pytest
from clusters import PATIENCE, wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")

PROGRAM = """
import os, sys, warnings
import secateur as sc
import helper

warnings.filterwarnings("ignore", module="secateur|__main__")
problem = sc.Problem(sc.Permutation(12), cost=helper.cost)
print(os.getpid(), sc.solve(problem, sc.Annealing(), threads=1, device="cpu", {}).objective)
"""
HELPER = """
import functools, multiprocessing, os, pathlib, subprocess, sys, time

def cost(data, order):
    if multiprocessing.parent_process():
        in_worker()
    return float(sum(k * int(item) for k, item in enumerate(order)))
"""


@pytest.fixture
def start(tmp_path):
    """Starts a search as a job of its own, whose cost calls `in_worker`."""
    jobs = []

    def start(helper, options, **env):
        (tmp_path / "helper.py").write_text(HELPER + helper)
        (tmp_path / "program.py").write_text(PROGRAM.format(options))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        where = {"cwd": tmp_path, "env": os.environ | env, "start_new_session": True}
        jobs.append(subprocess.Popen([sys.executable, "program.py"], **pipes, **where))
        return jobs[-1]

    yield start
    for job in jobs:
        if job.poll() is None:
            os.killpg(job.pid, signal.SIGKILL)
        job.communicate()


SLOW_LATER = """
@functools.cache
def began():
    return time.monotonic()

def in_worker():
    if time.monotonic() > began() + 1 and not os.path.exists("ready"):
        {}
"""
ALONE = "pathlib.Path('ready').touch()"
SIMULATOR = "subprocess.run(['sh', '-c', 'touch ready; exec sleep 5'], check=True)"


@pytest.mark.parametrize(
    ("name", "work"), [("SIGTERM", SIMULATOR), ("SIGHUP", ALONE), ("SIGUSR1", ALONE)]
)
def test_a_signal_to_the_whole_job_leaves_a_checkpoint(name, work, start, tmp_path):
    job = start(SLOW_LATER.format(work), f"time_limit={PATIENCE}, checkpoint='saved'")
    wait_until((tmp_path / "ready").exists)
    (tmp_path / "saved").unlink(missing_ok=True)
    os.killpg(job.pid, getattr(signal, name))
    errors = job.communicate(timeout=PATIENCE)[1]
    assert job.returncode == -getattr(signal, name)
    assert (tmp_path / "saved").exists()
    assert "Traceback" not in errors
    assert "died" not in errors


SIGNALS_ITSELF = """
import os, signal, sys
if "loky.backend.popen_loky_posix" in sys.orig_argv:
    os.kill(os.getpid(), signal.SIGTERM)
"""


def test_a_worker_outlasts_a_signal_while_it_starts(start, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SIGNALS_ITSELF)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    job = start("def in_worker(): pass", "iterations=5", PYTHONPATH=path)
    assert job.wait(PATIENCE) == 0, job.stderr.read()


ENDS_ITS_SIMULATOR = """
@functools.cache
def in_worker():
    with subprocess.Popen(["sleep", "5"]) as simulator:
        simulator.terminate()
    assert simulator.returncode < 0
"""


def test_a_cost_can_still_end_a_program_that_it_has_started(start):
    job = start(ENDS_ITS_SIMULATOR, "iterations=5")
    assert job.wait(PATIENCE) == 0, job.stderr.read()


LARGE_MODEL = """
@functools.cache
def in_worker():
    with open("loads", "a") as log:
        log.write("x")
    return b"x" * 360_000_000
"""


def test_a_worker_that_has_grown_is_kept(start, tmp_path):
    job = start(LARGE_MODEL, "time_limit=4")
    assert job.wait(PATIENCE) == 0, job.stderr.read()
    assert (tmp_path / "loads").read_text() == "x"


def test_a_worker_is_not_taken_for_the_rank_that_started_it(start):
    helper = "def in_worker(): assert 'PMI_RANK' not in os.environ"
    job = start(helper, "iterations=5", PMI_RANK="0")
    assert job.wait(PATIENCE) == 0, job.stderr.read()
