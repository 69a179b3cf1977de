"""Every scheme and policy searches the same tree, and hands its work over without loss."""

import math
import random
from dataclasses import replace

import backends
import numpy as np
import oracles
import pytest
import toy
from schemes import DEALT_OR_REFILLED, hard_prices, named, prices, run, tree_size

import secateur as sc
from secateur.exact.packed_work import PackedWork
from secateur.exact.schemes import multi_pool
from secateur.exact.schemes.active_set import roots_source
from secateur.exact.schemes.batch_expander import expander_source
from secateur.exact.schemes.choice import on_device, on_threads
from secateur.exact.schemes.two_level import two_level_source
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.work import Work
from secateur.exact.worker_group import WorkerPlan
from secateur.exact.workers.gpu import Pace, Tuning
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor
from secateur.targets.cpu import Cpu

SCHEMES = ["ivm", "two-level", "active-set", "multi-pool", "offload"]
ON_CPU = [
    *({"stealing": name} for name in ("random", "ring", "largest", "honest")),
    *({"scheme": "multi-pool", "stealing": name} for name in ("random", "ring", "largest")),
    *({"scheme": "active-set", "depth": depth} for depth in (None, 1, 4, 99)),
    {"scheme": "active-set", "explorers": 2, "depth": 2},
    {"scheme": "active-set", "depth": 1, "trigger": 0},
    {"scheme": "active-set", "explorers": 5, "depth": 2, "trigger": 0.5},
    {"scheme": "active-set", "explorers": 2, "trigger": 1},
    {"stealing": "none"},
    {"scheme": "multi-pool", "stealing": "none"},
    {"scheme": "two-level"},
    {"scheme": "offload"},
]
ON_GPU = [
    {"stealing": "ring", "explorers": 6},
    {"stealing": "hypercube", "explorers": 7},
    {"trigger": 0, "explorers": 5},
    {"trigger": 1, "explorers": 5},
    {"scheme": "active-set", "explorers": 9},
    {"scheme": "active-set", "depth": 3, "explorers": 7},
    {"scheme": "active-set", "depth": 1, "explorers": 9, "trigger": 0.3},
    {"scheme": "active-set", "explorers": 4, "trigger": 0},
    {"scheme": "two-level", "explorers": 5},
    {"scheme": "multi-pool", "batch": (2, 11)},
    {"scheme": "offload", "explorers": 6, "stealing": "hypercube"},
]
FULL_SIZE = [
    *({"scheme": scheme} for scheme in SCHEMES),
    {"stealing": "hypercube"},
    {"stealing": "ring", "explorers": 256},
    {"trigger": 0.1},
    {"scheme": "active-set", "trigger": 0.3},
    {"scheme": "multi-pool", "stealing": "none"},
]
OTHERS = [*({"scheme": scheme} for scheme in (*SCHEMES[1:], "portfolio")), *DEALT_OR_REFILLED]


@pytest.mark.parametrize("settings", ON_CPU, ids=named)
def test_the_tree_and_the_optimum_on_threads(settings):
    method, price = sc.Exact(**settings), hard_prices()
    result = sc.solve(
        toy.assignment(price, trusted=True), method, device="cpu", threads=3, cutoff=55
    )
    assert (result.status, result.nodes) == ("cutoff", tree_size(price, 55))
    (cpu,) = result.workers
    assert (len(cpu.threads), cpu.nodes) == (3, result.nodes)
    assert all(0 <= each.idle_seconds <= result.search_seconds for each in (cpu, *cpu.threads))
    if method.scheme != "active-set":  # whose top rows belong to no thread
        assert sum(thread.nodes for thread in cpu.threads) == result.nodes
    for seed in range(5):
        price = prices(10, seed)
        result = sc.solve(toy.assignment(price, trusted=True), method, device="cpu", threads=3)
        assert result.status == "optimal"
        assert result.objective == least_cost(price)


def least_cost(price):
    best = {frozenset(): 0}
    for row in price:
        before, best = best, {}
        for used, cost in before.items():
            for item in set(range(len(price))) - used:
                best[used | {item}] = min(best.get(used | {item}, WORST), cost + row[item])
    return min(best.values())


@pytest.mark.parametrize("settings", ON_GPU, ids=named)
@pytest.mark.parametrize("kind", ["simulator", backends.GPU])
def test_the_tree_and_the_optimum_with_the_kernels_of_a_gpu(kind, settings):
    price = prices(5, 2)
    task, optimum = Task(toy.assignment(price)), toy.cheapest(price)
    assert run(task, kind, settings).progress.objective == optimum
    price[-1] = 50
    outcome = run(Task(toy.assignment(price)), kind, settings, cutoff=22, workers=2)
    assert (outcome.progress.closed, outcome.progress.nodes) == (True, tree_size(price, 22))


@pytest.mark.parametrize("lockstep", [2, 64])
def test_the_parts_of_a_bound_give_the_tree_of_the_whole(lockstep):
    price = prices(4, 3)
    price[-1] += 30
    task, exact = Task(toy.in_parts(price)), sc.Exact(scheme="two-level", explorers=3)

    def factory(task, notify):
        return on_device(task, backends.device("simulator", lockstep=lockstep), notify, exact)

    for limit in (20, WORST):
        settings = SearchSettings(backends.whole(task.space), limit=limit)
        progress = ExactSearch(task, settings, WorkerPlan([factory]), Monitor()).run().progress
        assert progress.nodes == tree_size(price, 20) or limit == WORST
    assert progress.objective == toy.cheapest(price)


@pytest.mark.parametrize("settings", OTHERS, ids=named)
def test_solutions_are_counted_and_listed(settings):
    result = sc.solve(sc.queens(8), sc.Exact(**settings), device="cpu", threads=2, keep=100)
    assert (result.count, len(set(result.solutions))) == (92, 92)


def test_batches_that_would_overflow_the_stack_give_way_to_single_nodes(monkeypatch):
    monkeypatch.setattr(multi_pool, "MEMORY", 20_000)
    price = hard_prices()
    settings = {"scheme": "multi-pool", "batch": (3, 1000)}
    outcome = run(Task(toy.assignment(price)), "cpu", settings, cutoff=55, workers=3)
    assert outcome.progress.nodes == tree_size(price, 55)
    ((_, _, _, effort),) = outcome.ledger.contributions()
    assert len(effort.threads) == 3


def covered(work):
    """List the numbers of the solutions in the work."""
    return [number for start, stop in oracles.intervals(work) for number in range(start, stop)]


def stepped_workers(task):
    """Yield workers of each scheme, which stop after a few nodes when given no time."""
    exact = sc.Exact(scheme="multi-pool", batch=(1, 3))
    yield on_device(task, Cpu(), backends.silent, exact)
    yield on_threads(task, 2, backends.silent, exact)
    for scheme in ("offload", "two-level"):
        yield on_device(task, Cpu(), backends.silent, sc.Exact(scheme=scheme, explorers=3))
    for depth, trigger in ((None, None), (3, None), (1, 0)):
        exact = sc.Exact(scheme="active-set", explorers=4, depth=depth, trigger=trigger)
        yield on_threads(task, 2, backends.silent, exact)


@pytest.mark.parametrize("seed", range(6))
def test_work_passes_between_schemes_and_none_is_lost_or_doubled(seed):
    price, choose = prices(10, seed), random.Random(seed)
    price[-1] = 100
    task, limit, nodes = Task(toy.assignment(price)), 45, 0
    start = choose.randrange(10**6)
    workers = list(stepped_workers(task))
    pool = PackedWork.of(Work.interval(task.space, start, start + 300))
    usual = WorkerPlan([lambda task, _: backends.worker("cpu", task)])
    expected = (
        ExactSearch(task, SearchSettings(pool, limit=limit), usual, Monitor()).run().progress.nodes
    )
    while len(pool):
        worker, before = choose.choice(workers), covered(pool.unpack())
        count = choose.randint(1, min(worker.width, len(pool)))
        worker.tighten(limit)
        pool = PackedWork.join(task.space, [worker.accept(pool[:count]), pool[count:]])
        report = worker.explore(0, choose.choice([0, 6]))
        held, nodes = worker.copy().unpack(), nodes + report.nodes
        assert (report.busy > 0, report.bound) == (len(held) > 0, held.bound)
        assert sorted(covered(worker.sample(1000)[0])) == sorted(covered(held))
        donation = worker.donate(choose.randint(1, 3), choose.randint(1, 3)).unpack()
        kept = worker.drain().unpack()
        assert len(kept) or not len(held)
        assert sorted(covered(donation + kept)) == sorted(covered(held))
        pool = PackedWork.join(task.space, [PackedWork.of(donation + kept), pool])
        after = covered(pool.unpack())
        assert len(after) == len(set(after) & set(before))
    for worker in workers:
        worker.close()
    assert nodes == expected > 0


@pytest.mark.parametrize("settings", OTHERS, ids=named)
def test_a_time_limit_stops_it_and_a_checkpoint_takes_it_up(settings, tmp_path):
    method = sc.Exact(**settings)
    price = np.zeros((10, 10), int)
    price[-1] = 1
    problem, options = toy.assignment(price, trusted=True), {"device": "cpu", "cutoff": 1}
    options["checkpoint"] = None if method.scheme == "portfolio" else tmp_path / "progress"
    stopped = sc.solve(problem, method, time_limit=0, **options)
    assert (stopped.status, stopped.stop_reason) == ("unknown", "time_limit")
    resumed = sc.solve(problem, "exact", **options)
    assert resumed.nodes == sum(math.perm(10, depth) for depth in range(10))


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"scheme": "fastest"}, {}, "scheme must be"),
        ({"depth": 3}, {}, "depth is not for the scheme auto, but for active-set"),
        ({"scheme": "active-set", "stealing": "ring"}, {}, "stealing is not for the scheme"),
        ({"scheme": "offload", "stealing": "honest"}, {}, "the stealing of offload must be"),
        ({"stealing": "honest,largest"}, {}, "one policy for threads and one for GPUs"),
        ({"stealing": "none,global"}, {}, "none goes with no other policy"),
        ({"scheme": "two-level", "stealing": "none"}, {}, "the stealing of two-level must be"),
        ({"stealing": "none"}, {"cluster": "local:2"}, "none is for one machine"),
        ({"scheme": "portfolio", "rivals": [sc.Exact(stealing="none")] * 2}, {}, "rival 1 cannot"),
        ({"stealing": 3}, {}, "stealing must be"),
        ({"stealing": "hypercube"}, {}, "hypercube is for explorers on a GPU"),
        ({"trigger": 0.1}, {}, "trigger is a setting for a GPU"),
        ({"scheme": "multi-pool", "batch": (1, 9)}, {}, "batch is a setting for a GPU"),
        ({"trigger": 10}, {}, "a share from 0 to 1"),
        ({"scheme": "multi-pool", "batch": (5, 4)}, {}, "the M of the batch"),
        ({"scheme": "portfolio", "rivals": ["ivm", "offload"]}, {}, "rival 1 must be an Exact"),
        ({"scheme": "portfolio"}, {"checkpoint": "never"}, "portfolio cannot keep a checkpoint"),
        ({"scheme": "offload"}, {"cluster": "local:2"}, "offload cannot join a cluster"),
    ],
)
def test_what_cannot_be_done_is_refused_before_the_start(settings, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.solve(sc.queens(8), sc.Exact(**settings), device="cpu", **options)


def test_rounds_that_explorers_cut_short_do_not_lengthen_the_next():
    pace = Pace(1000, 50)
    for _ in range(30):
        pace.update(1e-4, idle=0, served=0, favoured=0, deferred=900)
    assert pace.steps == 1
    for _ in range(10):
        pace.update(1e-4, idle=0, served=0, favoured=0, deferred=100)
    assert pace.steps == 1024
    pace.update(10, idle=0, served=0, favoured=0)
    assert pace.steps <= 4


def test_the_kernels_of_the_schemes_compile_without_a_card():
    task, in_parts = Task(toy.assignment(prices(10, 0))), Task(toy.in_parts(prices(10, 0)))
    for source, wanted in [
        (two_level_source(task, Tuning(stealing="ring")), slice(0, 4)),
        (two_level_source(in_parts), slice(1, 2)),
        (roots_source(task, trigger=0.1), slice(0, 2)),
        (expander_source(task), slice(0, 1)),
    ]:
        own = replace(source, kernels=dict(list(source.kernels.items())[wanted]))
        assert len(backends.assembled(own)) == len(own.kernels)


@pytest.mark.gpu
@pytest.mark.parametrize("settings", FULL_SIZE, ids=named)
def test_published_instances_have_the_same_tree_on_a_card(settings):
    method, usual = sc.Exact(**settings), {"device": "gpu", "threads": 4}
    for problem in (sc.read("ta011"), sc.read("ta011", bound="both")):
        expected = sc.solve(problem, "exact", device="cpu", cutoff=1582).nodes
        assert sc.solve(problem, method, cutoff=1582, **usual).nodes == expected
        assert sc.solve(problem, method, cutoff=1583, **usual).objective == 1582
    assert sc.solve(sc.queens(14), method, **usual).count == 365_596


@pytest.mark.gpu
@pytest.mark.parametrize("settings", [each for each in OTHERS if "scheme" in each], ids=named)
def test_other_problems_and_a_time_limit_on_a_card(settings, data):
    method, usual = sc.Exact(**settings), {"device": "gpu", "threads": 4}
    for file, optimum in (("qaplib/nug12.dat", 578), ("tsplib/ftv33.atsp", 1286)):
        problem = sc.read(data / file)  # the second has more scratch than fits in local memory
        expected = sc.solve(problem, "exact", device="cpu", cutoff=optimum).nodes
        nodes = sc.solve(problem, method, cutoff=optimum, **usual).nodes
        assert nodes == expected or method.scheme == "portfolio"
        assert sc.solve(problem, method, cutoff=optimum + 9, **usual).objective == optimum
    stopped = sc.solve(sc.read("ta051"), method, time_limit=1, **usual)
    assert (stopped.status, stopped.stop_reason) == ("feasible", "time_limit")


@pytest.mark.parametrize(
    ("scheme", "worker"),
    [("auto", "GpuWorker"), ("ivm", "GpuWorker"), ("two-level", "TwoLevelWorker")],
)
def test_a_gpu_gets_the_worker_of_its_scheme(scheme, worker):
    table = oracles.random_table(5, 5, 0)
    task, device = Task(sc.qap(table, table.T)), backends.device("simulator")
    chosen = on_device(task, device, backends.silent, sc.Exact(scheme=scheme))
    assert type(chosen).__name__ == worker
