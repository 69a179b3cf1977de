"""A search that stops and resumes comes to what one that never stopped would."""

import dataclasses
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import backends
import pytest
import samples
from state_models import most_punctual, punctuality

import secateur as sc
from secateur.checkpoint.checkpointer import Checkpointer
from secateur.checkpoint.store import Store
from secateur.exact.local_ledger import LocalWorkLedger
from secateur.exact.pool import Pool
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.worker_group import WorkerPlan
from secateur.model import spaces
from secateur.model.task import Task
from secateur.runtime.display import Display
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import Progress

HERE = Path(__file__).parents[1]
SAMPLE = HERE / "checkpoints" / "version_1_flowshop"
TA011, TA028, TA030 = 1582, 2200, 2178  # the optima


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.checkpoint"


def prove(problem, **options):
    problem = sc.read(problem) if isinstance(problem, str) else problem
    return sc.solve(problem, "exact", **{"device": "cpu", "threads": 1, **options})


def in_steps(problem, path, **options):
    """The results of runs that stop at once, up to the one that completes."""
    results = []
    while not results or results[-1].stop_reason != "completed":
        threads = 1 + len(results) % 3
        limit = 0.0005 * len(results)
        results.append(
            prove(problem, checkpoint=path, time_limit=limit, threads=threads, **options)
        )
    return results


def header(path):
    return json.loads(path.read_bytes().split(b"\n")[1])


def test_stops_lose_no_node_and_repeat_none(path):
    results = in_steps("ta030", path, cutoff=TA030)
    assert len(results) > 2
    assert (results[-1].status, results[-1].nodes) == ("cutoff", prove("ta030", cutoff=TA030).nodes)
    for field in ("bound", "nodes", "search_seconds"):
        values = [getattr(result, field) for result in results]
        assert values == sorted(values)
    assert results[-1].history[0].seconds < results[0].search_seconds


def test_a_finished_proof_answers_again_without_searching(path):
    first, again = in_steps("ta011", path, cutoff=TA011 + 1)[-1], prove("ta011", checkpoint=path)
    assert (first.status, first.objective) == (again.status, again.objective) == ("optimal", TA011)
    assert (again.solution, again.nodes, again.workers) == (first.solution, first.nodes, ())
    assert prove("ta011", checkpoint=path, cutoff=1500).status == "cutoff"
    assert prove("ta011", checkpoint=path).status == "optimal"


@pytest.mark.parametrize("cutoff", [TA028, TA028 + 1])
def test_twenty_kills_at_random_moments(path, cutoff):
    subprocess.run([sys.executable, HERE / "killed.py", path, "20", str(cutoff)], check=True)
    assert header(path)["runs"] == 20
    assert header(path)["stages"]["proof"]["nodes"] > 0
    result = prove("ta028", checkpoint=path, cutoff=cutoff, threads=2)
    if cutoff == TA028:
        assert (result.status, result.nodes) == ("cutoff", prove("ta028", cutoff=cutoff).nodes)
    else:
        assert (result.status, result.objective) == ("optimal", TA028)


@pytest.mark.usefixtures("general_code")
def test_twenty_kills_of_searches_by_layers_and_with_a_table(path):
    subprocess.run([sys.executable, HERE / "killed.py", path, "20", "states"], check=True)
    assert header(path)["runs"] == 20
    assert header(path)["stages"]["proof"]["nodes"] > 0
    problem = punctuality(0, 22)
    result = sc.solve(problem, checkpoint=path, device="cpu")
    assert (result.status, result.objective) == ("optimal", most_punctual(problem.data))


@pytest.mark.parametrize("kind", ["cpu", backends.GPU])
def test_a_checkpoint_goes_from_threads_to_other_workers_and_back(path, kind):
    name, cutoff = ("ta030", TA030) if kind == "cpu" else ("ta028", TA028)
    task, monitor = Task(sc.read(name)), Monitor()
    before = prove(name, checkpoint=path, cutoff=cutoff, time_limit=0).nodes
    with closing(Checkpointer(path, 0.001, monitor)) as checkpointer:
        checkpointer.bind(task.problem, task.scale)
        settings = SearchSettings(backends.whole(task.space), limit=cutoff, time_limit=0.001)
        many = 3 if kind == "cpu" else None
        plan = WorkerPlan([lambda task, _: backends.worker(kind, task, many)] * 2)
        between = (
            ExactSearch(*checkpointer.proving(task, settings, None), plan, monitor)
            .run()
            .progress.nodes
        )
    result = prove(name, checkpoint=path, cutoff=cutoff)
    assert before < between <= result.nodes == prove(name, cutoff=cutoff).nodes


@pytest.mark.parametrize("keep", [0, 5])
def test_a_count_is_resumed_too(path, keep):
    *_, earlier, last = in_steps(sc.queens(14), path, keep=keep)
    assert earlier.status == "optimal"
    assert (last.count, len(set(last.solutions or ()))) == (365_596, keep)
    assert prove(sc.queens(14), checkpoint=path, keep=keep).solutions == last.solutions


@pytest.mark.parametrize("any_prefix", [True, False])
def test_another_tree_searches_again_what_it_cannot_replay(path, any_prefix):
    shutil.copy(SAMPLE, path)
    problem = sc.read("ta011")
    steps = dataclasses.replace(problem.incremental, tree="new", any_prefix=any_prefix)
    other = dataclasses.replace(problem, incremental=steps)
    with pytest.warns(RuntimeWarning, match=r"is searched again.* proof.checkpoint.previous"):
        result = prove(other, checkpoint=path, cutoff=TA011 + 1)
    assert (result.status, result.objective) == ("optimal", TA011)
    assert path.with_suffix(".checkpoint.previous").read_bytes() == SAMPLE.read_bytes()


def test_a_mistyped_cutoff_leaves_a_copy_of_the_progress(path):
    shutil.copy(SAMPLE, path)
    with pytest.warns(RuntimeWarning, match="tighter cutoff"):
        assert prove("ta011", checkpoint=path, cutoff=1573).status == "cutoff"
    prove("ta011", checkpoint=path, cutoff=1573)
    assert path.with_suffix(".checkpoint.previous").read_bytes() == SAMPLE.read_bytes()


def test_a_cutoff_that_the_stored_bound_has_passed_changes_nothing(path):
    shutil.copy(SAMPLE, path)
    result = prove("ta011", checkpoint=path, cutoff=158)
    assert (result.status, result.bound) == ("cutoff", 158)
    assert path.read_bytes() == SAMPLE.read_bytes()


def test_a_solution_that_beats_the_stored_proof_exposes_it(path):
    task, best = Task(sc.read("ta011")), prove("ta011")
    with closing(Checkpointer(path, None, Monitor())) as checkpointer:
        checkpointer.bind(task.problem, task.scale)
        work = backends.whole(task.space)
        wrong = dataclasses.replace(work, bounds=work.bounds * 0 + TA011 + 5)
        keep = checkpointer.proving(task, SearchSettings(work), None)[1].keep
        ledger = LocalWorkLedger(pool=Pool(task.space))
        ledger.pool.add(wrong)
        keep(ledger.global_snapshot(), ledger)
    with pytest.raises(sc.VerificationError, match="beats what it proved"):
        prove("ta011", checkpoint=path, initial=best.solution)


@pytest.mark.parametrize("method", ["exact", "iterated-greedy"])
def test_what_a_callback_raises_does_not_cost_the_incumbent(path, method):
    with pytest.raises(ZeroDivisionError):
        sc.solve(sc.read("ta023"), method, device="cpu", checkpoint=path, callback=lambda _: 1 / 0)
    assert header(path)["incumbent"]


def test_a_heuristic_counts_on_and_leaves_its_incumbent_to_a_proof(path):
    problem, options = sc.read("ta011"), {"checkpoint": path, "device": "cpu"}
    nodes = prove(problem, checkpoint=path, time_limit=0).nodes
    first = sc.solve(problem, "iterated-greedy", iterations=30, threads=2, **options)
    second = sc.solve(problem, "iterated-greedy", iterations=50, threads=1, **options)
    assert (first.iterations, second.iterations, second.workers[0].iterations) == (30, 50, 20)
    assert second.objective <= first.objective
    third = sc.solve(problem, "iterated-greedy", iterations=50, threads=1, **options)
    assert (third.solution, third.workers[0].iterations) == (second.solution, 0)
    assert header(path)["stages"]["proof"]["nodes"] == nodes
    assert prove(problem, checkpoint=path, time_limit=0).objective <= second.objective


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_writes_it_and_a_second_run_is_kept_out(path, number):
    command = [sys.executable, "-m", "secateur", "solve", "ta023", "--method", "exact", "--json"]
    command += ["--device", "cpu", "--cutoff", "2326", "--checkpoint", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while b"nodes/s" not in (line := process.stderr.readline()):
            assert line
        with pytest.raises(sc.InputError, match="is in use by another run"):
            prove("ta023", checkpoint=path)
        process.send_signal(number)
        result = json.loads(process.communicate()[0])
    assert (process.returncode, result["stop_reason"]) == (128 + number, "interrupted")
    assert header(path)["stages"]["proof"]["nodes"] == result["nodes"] > 0


def test_a_full_disk_keeps_the_previous_file_and_the_search_goes_on(path, monkeypatch):
    prove("ta011", checkpoint=path, cutoff=TA011, time_limit=0)
    before = path.read_bytes()

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.warns(RuntimeWarning, match="could not be written.*No space left"):
        result = prove("ta011", checkpoint=path, cutoff=TA011, checkpoint_interval=0.001)
    assert (result.status, path.read_bytes()) == ("cutoff", before)
    assert not list(path.parent.glob("*.tmp"))


@pytest.mark.parametrize(
    ("spoil", "instance", "options", "reason"),
    [
        (lambda data: data[:-1], "ta011", {}, "is damaged: it is cut short or altered"),
        (lambda data: data[:-40] + b"?" + data[-39:], "ta011", {}, "is damaged"),
        (lambda data: b"", "ta011", {}, r"^the checkpoint \S+ is empty$"),
        (lambda data: b"job,hours\n", "ta011", {}, "is not a secateur checkpoint"),
        (lambda data: data.replace(b"t 2\n", b"t 3\n", 1), "ta011", {}, "format version 3"),
        (bytes, "ta012", {}, r"another problem \(ta011: flow shop.*its data differs"),
        (bytes, "queens:14", {}, "it is of another kind"),
        (bytes, "ta011", {"cutoff": 1600}, "with the cutoff 1582"),
        (bytes, "ta011", {"method": sc.Exact(interval=(0, 9))}, "another interval"),
        (bytes, "ta011", {"method": "enumerate"}, "enumerate cannot go on"),
    ],
)
def test_an_unusable_file_is_refused_and_left_alone(path, spoil, instance, options, reason):
    prove("ta011", checkpoint=path, cutoff=TA011, time_limit=0)
    path.write_bytes(spoilt := spoil(path.read_bytes()))
    with pytest.raises(sc.InputError, match=reason):
        sc.solve(sc.read(instance), checkpoint=path, **options)
    assert path.read_bytes() == spoilt
    Store(path).close()


def test_a_place_that_cannot_be_written_is_refused_before_the_search(tmp_path):
    for place, reason in (
        (tmp_path / "no" / "file", "no folder"),
        (tmp_path, "not a regular file"),
    ):
        with pytest.raises(sc.InputError, match=reason):
            prove("ta011", checkpoint=place)


def test_a_file_of_format_version_1_opens_whole(path):
    """It is of ta011 with the cutoff 1583: a short heuristic, then a part of the proof."""
    shutil.copy(SAMPLE, path)
    stored, problem = header(path), sc.read("ta011")
    walked = sc.solve(problem, "iterated-greedy", iterations=5, checkpoint=path, device="cpu")
    assert walked.objective == int(stored["incumbent"]["cost"]) > TA011
    assert (walked.iterations, walked.workers[0].iterations) == (5, 0)
    result = prove(problem, checkpoint=path, cutoff=TA011 + 1)
    assert (result.status, result.objective) == ("optimal", TA011)
    assert result.nodes - result.workers[0].nodes == stored["stages"]["proof"]["nodes"] > 0
    assert result.search_seconds > stored["seconds"]
    assert result.history[0].seconds == stored["history"][0][0]


@pytest.mark.parametrize("name", samples.PROBLEMS)
def test_each_built_in_tree_goes_on_from_a_file_of_version_1(path, name):
    shutil.copy(SAMPLE.with_name(f"version_1_{name}"), path)
    problem, stages = samples.PROBLEMS[name], header(path)["stages"]
    costs = [problem.evaluate(solution) for solution in spaces.every_solution(problem.space)]
    best = (max if problem.maximize else min)(cost for cost in costs if cost != sc.INFEASIBLE)
    result = prove(problem, checkpoint=path, all=True)
    assert (result.status, result.objective, result.count) == ("optimal", best, costs.count(best))
    earlier = sum(stage["nodes"] for stage in stages.values())
    assert result.nodes == earlier + sum(worker.nodes for worker in result.workers) > earlier > 0


def test_the_speed_that_is_shown_leaves_out_the_nodes_of_earlier_runs(capsys):
    display = Display()
    display.begin(nodes=10**9)
    display.update(Progress(2.0, None, None, 7, 10**9 + 10, False), None)
    assert " 5 nodes/s" in capsys.readouterr().err
