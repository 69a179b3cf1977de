"""Heuristics, checkpoints and MPI with real Dask processes on 127.0.0.1."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster.test_mpi import job
from clusters import Cluster, is_running, wait_until

import secateur as sc
from secateur.cluster.heuristics import remote_runners
from secateur.runtime.monitor import Monitor
from secateur.solver.request import Request
from secateur.solver.run import run

TA028 = 2200  # the optimum
PROOF = {"method": "exact", "device": "cpu", "cutoff": TA028}


@pytest.fixture(scope="module")
def nodes():
    return sc.solve(sc.read("ta028"), threads=1, **PROOF).nodes


def stored_nodes(path):
    return (
        path.exists() and json.loads(path.read_bytes().split(b"\n")[1])["stages"]["proof"]["nodes"]
    )


class Watcher(Monitor):
    def __init__(self):
        self.signals, self.devices, self.notices, self.iterations = [], [], [], 0
        super().__init__(self.signals)
        self.joined, self.notice = self.devices.append, self.notices.append

    def update(self, progress, forecast):
        self.iterations = progress.nodes

    def has_heard(self, words):
        return any(words in notice for notice in self.notices)


def test_islands_span_the_workers_and_repeat():
    method = sc.IteratedGreedy(islands=sc.Islands(topology="ring", every=20))
    with Cluster(workers=2) as cluster:
        options = {"iterations": 100, "device": "cpu", "cluster": cluster.address}
        first, second = (sc.solve(sc.read("ta021"), method, **options) for _ in range(2))
    assert (first.stop_reason, first.solution) == ("iteration_limit", second.solution)
    assert [worker.iterations for worker in first.workers] == [100, 100]
    assert len({worker.device for worker in first.workers}) == 2


def test_a_heuristic_outlives_killed_and_frozen_workers_and_takes_in_new_ones(monkeypatch):
    monkeypatch.setattr(remote_runners, "PATIENCE", 4)
    watcher = Watcher()
    with Cluster(workers=2) as cluster, ThreadPoolExecutor(1) as thread:
        options = {"device": "cpu", "time_limit": 200, "cluster": cluster.address}
        request = Request(problem=sc.read("ta021"), method="iterated-greedy", **options)
        running = thread.submit(run, request, watcher)
        try:
            wait_until(lambda: watcher.iterations > 1000)
            cluster.workers[0].kill()
            cluster.workers[1].freeze()
            wait_until(lambda: watcher.has_heard("was lost") and watcher.has_heard("not answer"))
            before = watcher.iterations
            cluster.add()
            cluster.workers[1].thaw()
            wait_until(lambda: len(watcher.devices) >= 4 and watcher.iterations > before)
        finally:
            watcher.signals.append(signal.SIGINT)
        result = running.result()
    assert (result.status, result.stop_reason) == ("feasible", "interrupted")
    assert result.objective == min(w.objective for w in result.workers if w.objective)


def test_a_cost_that_kills_workers_spares_the_rest():
    coordinator = os.getpid()

    def cost(data, bits) -> int:
        return int(bits[0]) if os.getpid() == coordinator else os._exit(1)

    with Cluster() as cluster:
        workers = [cluster.add(is_daemon=True) for _ in range(3)]
        options = {"device": "cpu", "iterations": 5, "cluster": cluster.address}
        with (
            pytest.warns(RuntimeWarning, match="plain Python"),
            pytest.raises(sc.VerificationError, match="workers keep dying"),
        ):
            sc.solve(sc.Problem(sc.Binary(2), cost=cost), "tabu", **options)
        wait_until(lambda: sum(is_running(worker.pid) for worker in workers) < 2)  # exits take time
        assert any(is_running(worker.pid) for worker in workers)


def test_a_proof_goes_from_threads_to_a_cluster_whose_coordinator_is_killed_and_back(
    tmp_path, nodes
):
    path, problem = tmp_path / "checkpoint", sc.read("ta028")
    before = sc.solve(problem, time_limit=0, checkpoint=path, **PROOF).nodes
    with Cluster(workers=2) as cluster:
        command = [
            sys.executable,
            "-m",
            "secateur",
            "solve",
            "ta028",
            "--method",
            "exact",
            "--quiet",
        ]
        command += ["--cutoff", str(TA028), "--device", "cpu", "--cluster", cluster.address]
        command += ["--checkpoint", path, "--checkpoint-interval", "0.02"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as coordinator:
            wait_until(lambda: stored_nodes(path) > before)
            coordinator.kill()
        assert (coordinator.returncode, stored_nodes(path) < nodes) == (-signal.SIGKILL, True)
        stopped = sc.solve(
            problem, time_limit=0.05, checkpoint=path, cluster=cluster.address, **PROOF
        )
    assert stopped.nodes == stored_nodes(path)
    result = sc.solve(problem, checkpoint=path, **PROOF)
    assert (result.status, result.nodes) == ("cutoff", nodes)


def test_one_command_in_an_mpi_job(tmp_path, nodes):
    line = f"solve ta028 --method exact --cutoff {TA028} --device cpu --cluster mpi --json --quiet"
    script = f"import sys; from secateur.cli.app import main; sys.argv[1:] = {line.split()}; main()"
    with job(script, tmp_path) as process:
        output, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    result = json.loads(output)
    assert (result["status"], result["nodes"]) == ("cutoff", nodes)
    assert {worker["device"] for worker in result["workers"]} <= {"rank-0/cpu", "rank-1/cpu"}
