"""The static deal and the refill move work as their papers say, and lose none."""

from collections import deque
from contextlib import nullcontext

import backends
import numpy as np
import pytest
import toy
from schemes import DEALT_OR_REFILLED, hard_prices, named, prices, run, tree_size

import secateur as sc
from secateur.exact.kernels import layout
from secateur.exact.schemes.active_set import ThreadRoots
from secateur.exact.schemes.choice import check_effect, make_plan
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.model.task import Task
from secateur.runtime.hardware import Hardware
from secateur.runtime.monitor import Monitor


@pytest.mark.parametrize("kind", ["simulator", backends.GPU])
@pytest.mark.parametrize(("trigger", "moves"), [(None, False), (1, False), (0.5, True)])
def test_only_a_trigger_moves_the_live_nodes_of_an_active_set(kind, trigger, moves):
    price = np.zeros((5, 5), int)
    price[0, 1:] = price[-1] = 1  # which leaves one root
    settings = {"scheme": "active-set", "explorers": 8, "depth": 1, "trigger": trigger}
    outcome = run(Task(toy.assignment(price)), kind, settings, cutoff=1)
    ((_, _, nodes, effort),) = outcome.ledger.contributions()
    assert (nodes, effort.steals > 0) == (tree_size(price, 1), moves)


def test_a_refill_spreads_one_root_over_the_threads(monkeypatch):
    """The first slice is one step. On a busy machine, its millisecond can outlast the tree."""
    run_threads = ThreadRoots._run_threads

    def step_once(worker, seconds):
        monkeypatch.setattr(ThreadRoots, "_run_threads", run_threads)
        worker._arrays.control[layout.STOP] = 1
        worker._calls[0]()

    monkeypatch.setattr(ThreadRoots, "_run_threads", step_once)
    price = np.zeros((10, 10), int)
    price[0, 1:] = price[-1] = 1
    method = sc.Exact(scheme="active-set", depth=1, trigger=0.5)
    problem = toy.assignment(price, trusted=True)
    result = sc.solve(problem, method, device="cpu", threads=2, cutoff=1)
    assert (result.nodes, result.workers[0].steals > 0) == (tree_size(price, 1), True)


def dealt_by_hand(price, cutoff, pools, each):
    """The nodes of each pool in the paper's deal. The first pool has those before it, too."""
    queue, before = deque([()]), 0

    def children(node):
        spent = sum(price[row, item] for row, item in enumerate(node))
        free = (item for item in range(len(price)) if item not in node)
        return [(*node, item) for item in free if spent + price[len(node), item] < cutoff]

    def size(node):
        return 1 + sum(map(size, children(node)))

    while 0 < len(queue) < pools * each:
        before += 1
        queue.extend(children(queue.popleft()))
    hands = [sum(map(size, list(queue)[pool::pools])) for pool in range(pools)]
    return [before + hands[0], *hands[1:]]


@pytest.mark.parametrize("scheme", ["auto", "multi-pool"])
@pytest.mark.parametrize(("threads", "cutoff"), [(1, 30), (3, 30), (4, 36), (3, 7)])
def test_a_static_deal_gives_each_thread_the_nodes_of_the_paper(scheme, threads, cutoff):
    price, method = hard_prices(), sc.Exact(scheme=scheme, stealing="none")
    problem = toy.assignment(price, trusted=True)
    result = sc.solve(problem, method, device="cpu", threads=threads, cutoff=cutoff)
    (cpu,), expected = result.workers, dealt_by_hand(price, cutoff, threads, 25)
    assert ([thread.nodes for thread in cpu.threads], cpu.steals) == (expected, 0)
    assert " ".join(f"{nodes:,}" for nodes in expected) + " nodes; the most is" in str(result)


@pytest.mark.parametrize("kind", ["simulator", backends.GPU])
def test_a_static_deal_goes_round_the_pools_of_all_devices(kind, monkeypatch):
    def hand_over(card, start):
        device = backends.device(kind)
        device.name = card
        return start(device)

    monkeypatch.setattr("secateur.targets.gpu.hand_over", hand_over)
    price, hardware = prices(5, 2), Hardware(3, False, ["gpu:0", "gpu:1"])
    price[-1] = 50
    task = Task(toy.assignment(price))
    plan = make_plan(hardware, sc.Exact(scheme="multi-pool", stealing="none", batch=(2, 9)))
    settings = SearchSettings(backends.whole(task.space), limit=22)
    parts = ExactSearch(task, settings, plan, Monitor()).run().ledger.contributions()
    first, second, third = dealt_by_hand(price, 22, 3, 2)
    loads = {part.name: [pool.nodes for pool in part.effort.threads] for part in parts}
    assert loads == {"gpu:0": [first, third], "gpu:1": [second]}
    with pytest.raises(sc.InputError, match="on a GPU, choose multi-pool, or active-set"):
        check_effect(hardware, sc.Exact(stealing="none"))


@pytest.mark.parametrize("settings", DEALT_OR_REFILLED, ids=named)
def test_every_snapshot_of_a_deal_or_a_refill_holds_all_the_work(settings):
    class Snapshots(list):
        interval = 0.002

        def following(self, status):
            return nullcontext()

        def __call__(self, snapshot, ledger):
            self.append(snapshot)

    price, snapshots = hard_prices(), Snapshots()
    task, hardware = Task(toy.assignment(price)), Hardware(3, True, [])
    plan, expected = make_plan(hardware, sc.Exact(**settings)), tree_size(price, 80)
    whole = SearchSettings(backends.whole(task.space), limit=80, keep=snapshots)
    assert ExactSearch(task, whole, plan, Monitor()).run().progress.nodes == expected
    for snapshot in snapshots[:: 1 + len(snapshots) // 6]:
        rest = SearchSettings(snapshot.work(), snapshot.tally, limit=80)
        assert ExactSearch(task, rest, plan, Monitor()).run().progress.nodes == expected
