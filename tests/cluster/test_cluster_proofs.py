"""Proofs on real Dask workers, which are killed, frozen and added as they go."""

import contextlib
import dataclasses
import threading
from typing import NamedTuple

import backends
import numpy as np
import pytest
import toy
from clusters import Cluster, wait_until
from state_models import most_punctual, punctuality

import secateur as sc
from secateur.cluster.exact import worker_group
from secateur.cluster.transport.connecting import connect
from secateur.exact.schemes.choice import make_plan
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.model.task import Task
from secateur.runtime.hardware import choose_hardware
from secateur.runtime.monitor import Monitor
from secateur.solver.card_test import admit
from secateur.solver.request import Request
from secateur.solver.run import run

TA028, TA030 = (sc.read("ta028"), 2200), (sc.read("ta030"), 2178)


@pytest.fixture(scope="module")
def shared():
    with Cluster(workers=2) as cluster:
        yield cluster.address


@pytest.fixture(scope="module")
def tree():
    """The nodes of ta028 on one thread."""
    return sc.solve(TA028[0], "exact", cutoff=TA028[1], device="cpu", threads=1).nodes


class Script(Monitor):
    """A monitor that takes each step in turn, once the search has expanded so many nodes."""

    def __init__(self, *steps):
        self.signals, self.steps, self.notices = [], list(steps), []
        super().__init__(self.signals)

    def notice(self, text):
        self.notices.append(text)

    def update(self, progress, forecast):
        if self.steps and progress.nodes >= self.steps[0][0]:
            self.steps.pop(0)[1]()


class FakeCheckpointer:
    interval = 0.2

    def __init__(self):
        self.snapshots = []

    def following(self, status):
        return contextlib.nullcontext()

    def __call__(self, global_snapshot, ledger):
        self.snapshots.append((global_snapshot.work(), global_snapshot.tally))


def search(cluster, monitor, problem, cutoff, **options):
    settings = SearchSettings(backends.whole(problem.space), limit=cutoff, **options)
    with connect(cluster.address) as dask_workers:
        plan = worker_group.cluster_plan(dask_workers, "cpu", 1, sc.Exact(), admit)
        return ExactSearch(Task(problem), settings, plan, monitor).run()


def test_a_cluster_searches_the_tree_of_one_thread(shared):
    problem, optimum = TA030
    closed = sc.solve(problem, "exact", cutoff=optimum, cluster=shared, device="cpu")
    assert (closed.status, closed.nodes) == ("cutoff", 2_341_353)
    assert sum(worker.nodes for worker in closed.workers) == closed.nodes
    assert all(worker.device.endswith("/cpu") for worker in closed.workers)
    for cutoff in (optimum + 1, None):
        found = sc.solve(problem, "exact", cutoff=cutoff, cluster=shared, device="cpu")
        assert (found.status, found.objective) == ("optimal", optimum)


def test_a_cluster_counts_and_lists(shared):
    result = sc.solve(sc.queens(8), cluster=shared, device="cpu", keep=999)
    assert result.count == len(set(result.solutions)) == 92


def test_an_error_of_the_problem_on_a_worker_is_the_searchs(shared):
    problem = toy.assignment(np.ones((5, 5), int), overstated=1, trusted=True)
    with pytest.raises(sc.VerificationError, match="wrong bound"):
        sc.solve(problem, "exact", cluster=shared, device="cpu")


def test_each_node_counts_once_as_workers_are_killed_frozen_and_added(tree, monkeypatch):
    monkeypatch.setattr(worker_group, "PATIENCE", 1.0)
    with Cluster(workers=2) as cluster:
        first, second = cluster.workers

        def thaw():
            wait_until(lambda: any("does not answer" in text for text in script.notices))
            second.thaw()

        def upset():
            first.kill()
            second.freeze()
            cluster.add()
            threading.Thread(target=thaw, daemon=True).start()

        script = Script((tree // 20, upset))
        outcome = search(cluster, script, *TA028)
    assert (outcome.progress.closed, outcome.progress.nodes) == (True, tree)
    assert sum(each.nodes for each in outcome.ledger.contributions()) == tree
    assert any("reissued" in text for text in script.notices)


@pytest.mark.parametrize("method", ["beam", "auto", "exact"])
@pytest.mark.usefixtures("general_code")
def test_the_optimum_of_states_survives_a_lost_worker(method):
    """The memory is short, so that layers are cut into parts and the table forgets."""
    problem = punctuality(1, 16)
    options = {"device": "cpu", "threads": 1, "memory": 4 << 20}
    with Cluster() as cluster:
        first, _ = (cluster.add(sees_tests=True) for _ in range(2))
        script = Script((50_000, first.kill))
        result = run(
            Request(problem=problem, method=method, cluster=cluster.address, **options), script
        )
    assert (result.status, result.objective) == ("optimal", most_punctual(problem.data))
    assert not script.steps


def test_a_stop_keeps_all_work_though_a_worker_is_frozen(tree, monkeypatch):
    monkeypatch.setattr(worker_group, "PATIENCE", 1.0)
    problem, optimum = TA028
    with Cluster(workers=2) as cluster:

        def stop():
            cluster.workers[0].freeze()
            script.signals.append(2)

        script, checkpointer = Script((tree // 10, stop)), FakeCheckpointer()
        search(cluster, script, problem, optimum, keep=checkpointer)
    work, tally = checkpointer.snapshots[-1]
    plan = make_plan(choose_hardware("cpu", 1), sc.Exact())
    rest = ExactSearch(
        Task(problem), SearchSettings(work, tally, limit=optimum), plan, Monitor()
    ).run()
    assert rest.progress.nodes == tree


def test_without_workers_a_search_says_so_and_keeps_its_time_limit():
    with Cluster() as cluster:
        script = Script()
        outcome = search(cluster, script, *TA030, time_limit=0.2)
    assert (outcome.stop_reason, outcome.progress.closed) == ("time_limit", False)
    assert any("no workers" in text for text in script.notices)


class Stray(NamedTuple):
    price: np.ndarray
    far: int


def stray_cost(data, solution) -> int:
    return data.price[data.far + solution[0]]


def test_a_problem_that_crashes_workers_fails_after_a_few_tries():
    data = Stray(np.zeros(4, np.int64), 1 << 45)
    problem = sc.Problem(sc.Permutation(3), data=data._replace(far=0), cost=stray_cost)
    with Cluster(workers=1) as cluster:
        with pytest.raises(sc.VerificationError, match="seems to crash its workers"):
            search(cluster, Replacing(cluster), dataclasses.replace(problem, data=data), 99)
        assert len(cluster.workers) <= 5


class Replacing(Monitor):
    """Starts a worker whenever there is none, as a nanny would."""

    def __init__(self, cluster):
        super().__init__()
        self._cluster = cluster

    def notice(self, text):
        if "no workers" in text:
            self._cluster.add()
