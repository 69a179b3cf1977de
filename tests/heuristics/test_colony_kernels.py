"""The kernels of ant colonies: compiled without a card, and run on one."""

import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ants import OWN, colonies, run, table, tours_of
from backends import silent

import secateur as sc
from secateur.solver.precompile import precompile
from secateur.solver.request import Request
from secateur.targets import cuda, gpu


def test_the_kernels_compile_without_a_card():
    kernels = precompile(Request(problem=OWN["tour"](5), method="ant-system"), "sm_80", silent)
    assert [name for name, _ in kernels] == ["run_ants", "run_elections", "run_rows"]
    assert all(cuda.resources(ptx, "sm_80")["registers"] for _, ptx in kernels)
    assert b"st.shared" in kernels[0][1]


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["ant-system", "mmas"])
def test_a_card_and_threads_work_side_by_side(method):
    result = sc.solve(sc.tsp(table()), method, device="gpu:0,cpu", threads=2, iterations=20)
    assert [worker.device for worker in result.workers] == ["gpu:0", "cpu"]


@pytest.mark.gpu
@pytest.mark.nvidia
def test_older_cards_reduce_to_the_same_tours(monkeypatch):
    with colonies("gpu", sc.tsp(table()), sc.MMAS()) as runner:
        expected = run(runner, 3), tours_of(runner).tolist()
    card = dataclasses.replace(gpu.cards()[0], architecture="sm_70")
    monkeypatch.setattr(gpu, "cards", lambda: [card])
    with colonies("gpu", sc.tsp(table()), sc.MMAS()) as runner:
        assert (run(runner, 3), tours_of(runner).tolist()) == expected


@pytest.mark.gpu
@pytest.mark.nvidia
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_the_kernels_pass_compute_sanitizer(tool):
    sanitizer = shutil.which("compute-sanitizer") or pytest.skip("needs compute-sanitizer")
    command = [sanitizer, "--tool", tool, "--error-exitcode", "9", sys.executable, Path(__file__)]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # for the tests' helpers
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "SUMMARY: 0 " in done.stdout


if __name__ == "__main__":  # small runs of every kernel, for compute-sanitizer to watch
    for problem, method in (
        (sc.tsp(table()), sc.AntSystem(walks=2, ants=7)),
        (sc.tsp(table(), end=3), sc.MMAS(ants=7)),
        (OWN["qap"](5), sc.MMAS(ants=7)),
    ):
        with colonies("gpu", problem, method) as runner:
            run(runner, 3)
