"""Studies with real processes: the guide's, killed and resumed, on a cluster and on a card."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from clusters import is_running, wait_until

import secateur as sc
from secateur.problems.models import read_with
from secateur.results.saved_runs import read_run
from secateur.solver.request import Request
from secateur.studies import timing
from secateur.studies.places import Place, own_hardware
from secateur.studies.process import RunProcess

ROOT = Path(__file__).parents[2]
MODEL = f"{ROOT}/examples/weighted_tardiness.py:read"
TIGHT = f"{ROOT}/examples/tardiness/tight.csv"
SWAPS = sc.Tabu(neighbourhood="swap")


def test_the_guides_study_killed_half_way_gives_the_table_of_one_run_straight_through(tmp_path):
    """The guide shows what its command prints when it is left alone, with runs side by side."""
    guide = (ROOT / "docs" / "studies.md").read_text(encoding="utf-8").replace("\\\n", "")
    line, table = re.search(r"```console\n\$ (.*?)\n(.*?)```", guide, re.DOTALL).groups()
    killed = tmp_path / "moves"
    again = [sys.executable, "-m", *shlex.split(line)[:-1], killed, "--jobs", "1"]
    with subprocess.Popen(again, cwd=ROOT, stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if line.startswith("30/60"))
        children = psutil.Process(first.pid).children()
        first.kill()
    wait_until(lambda: not any(is_running(child.pid) for child in children))
    kept = {file: file.read_bytes() for file in killed.glob("runs/*/*.json")}
    assert children
    assert 30 <= len(kept) < 60

    assert subprocess.check_output(again, cwd=ROOT, text=True).startswith(table)
    assert all(file.read_bytes() == content for file, content in kept.items())

    with open(killed / "runs.csv", encoding="utf-8-sig") as file:
        listed = sorted(int(row["objective"]) for row in csv.DictReader(file))
    assert listed == sorted(read_run(file).objective for file in killed.glob("runs/*/*.json"))
    assert re.search(r"60 runs: processor .*; numba \d", (killed / "report.md").read_text())
    assert "medium" in "".join(ElementTree.parse(killed / "convergence.svg").getroot().itertext())


def test_a_clusters_workers_give_the_runs_that_solve_does(tmp_path):
    options = {"model": MODEL, "iterations": 3, "output": tmp_path}
    study = sc.study([TIGHT], [SWAPS], seeds=[4, 7], cluster="local:2", **options)
    problem = read_with(MODEL, TIGHT)
    alone = [
        sc.solve(problem, SWAPS, iterations=3, seed=s, device="cpu", threads=1) for s in (4, 7)
    ]
    assert [run["objective"] for run in study.runs] == [each.objective for each in alone]


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="cores cannot be bound here")
def test_a_runs_process_has_only_its_cores_and_its_card_and_its_death_is_an_error():
    core = own_hardware().cores[-1]
    process = RunProcess(Place((core,), "5"), "exact")
    try:
        with pytest.raises(sc.BreakdownError, match="EOFError"):
            process.perform(timing.Order(("no", "request"), b""))
        child = psutil.Process(process._process.pid)
        assert (child.cpu_affinity(), child.environ()["CUDA_VISIBLE_DEVICES"]) == ([core], "5")
        child.kill()
        with pytest.raises(sc.BreakdownError, match="ended with status -9"):
            process.perform(None)
    finally:
        process.close()


def test_a_search_that_compiles_on_the_clock_is_stopped_and_started_again(monkeypatch):
    compiling, stopped = iter([True, True, False]), []

    def run(request, monitor):
        monitor.update(None, None)
        stopped.append(monitor.interrupted)
        return len(stopped)

    monkeypatch.setattr(timing, "run", run)
    monkeypatch.setattr(timing, "wait_for_compilers", lambda seconds: True)
    monkeypatch.setattr(timing.cache, "is_compiling", lambda: next(compiling))
    assert timing._timed(Request(problem=sc.read("ta001"))) == 3
    assert stopped == [True, True, False]


@pytest.mark.gpu
def test_a_study_runs_on_the_cards(tmp_path):
    study = sc.study(
        ["ta001"], ["exact", "tabu"], seeds=2, iterations=50, device="gpu", output=tmp_path
    )
    assert (study.quality[0]["proved"], study.quality[0]["best"]) == (2, 1278)
    results = [json.loads(file.read_text()) for file in tmp_path.glob("runs/*/tabu-*.json")]
    assert [[each["device"] for each in result["workers"]] for result in results] == [["gpu:0"]] * 2
    assert all("GPU" in result["study"]["machine"] for result in results)
