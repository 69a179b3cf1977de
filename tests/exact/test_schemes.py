"""Every scheme and policy searches the same tree, and hands its work over without loss."""

import json
import math
import random
from collections import deque
from contextlib import nullcontext
from dataclasses import replace

import backends
import numpy as np
import oracles
import pytest
import toy

import secateur as sc
from secateur.exact.kernels import layout
from secateur.exact.packed_work import PackedWork
from secateur.exact.schemes import multi_pool
from secateur.exact.schemes.active_set import ThreadRoots, roots_source
from secateur.exact.schemes.batch_expander import expander_source
from secateur.exact.schemes.choice import check_effect, make_plan, on_device, on_threads
from secateur.exact.schemes.two_level import two_level_source
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.work import Work
from secateur.exact.worker_group import WorkerPlan
from secateur.exact.workers.gpu import Pace, Tuning
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.runtime.hardware import Hardware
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
DEALT_OR_REFILLED = [
    {"stealing": "none"},
    {"scheme": "multi-pool", "stealing": "none"},
    {"scheme": "active-set", "depth": 1, "trigger": 0.3},
]
OTHERS = [*({"scheme": scheme} for scheme in (*SCHEMES[1:], "portfolio")), *DEALT_OR_REFILLED]


def named(settings):
    return "-".join(map(str, settings.values()))


def prices(size, seed):
    return np.random.default_rng(seed).integers(0, 10, (size, size))


def tree_size(price, cutoff):
    """The partial assignments, short of whole ones, that cost less than the cutoff."""
    nodes, costs = 0, {(frozenset(), 0): 1}
    for row in price:
        nodes, before, costs = nodes + sum(costs.values()), costs, {}
        for (used, cost), ways in before.items():
            for item in set(range(len(price))) - used:
                if cost + row[item] < cutoff:
                    key = used | {item}, cost + row[item]
                    costs[key] = costs.get(key, 0) + ways
    return nodes


def hard_prices():
    """No solution is below 100, yet many ways lead nearly to the end."""
    price = prices(10, 1) * 3
    price[-1] = 100
    return price


def run(task, kind, settings, cutoff=WORST, workers=1):
    """Search with the kernels that a GPU would run, on a device of this kind."""
    exact = sc.Exact(**settings)
    plan = WorkerPlan(
        [lambda task, notify: on_device(task, backends.device(kind), notify, exact)] * workers
    )
    return ExactSearch(
        task, SearchSettings(backends.whole(task.space), limit=cutoff), plan, Monitor()
    ).run()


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


def test_rivals_share_the_incumbent_and_the_first_proof_ends_the_race():
    for seed in range(10):
        times = oracles.random_table(6, 4, seed)
        rivals = [sc.Exact(stealing="honest"), sc.flowshop(times, branching="forward")]
        method = sc.Exact(scheme="portfolio", rivals=rivals)
        result = sc.solve(sc.flowshop(times), method, device="cpu", threads=2, cutoff=10**6)
        assert (result.status, result.objective) == ("optimal", oracles.optimum(times))
    assert [worker.device for worker in result.workers] == ["rival 1/cpu", "rival 2/cpu"]
    assert json.loads(result.to_json())["settings"]["rivals"][0] == {"stealing": "honest"}


def test_a_rival_that_would_never_end_does_not_hold_up_the_proof():
    price = 1 - np.eye(70, dtype=int)
    price[-1] += 1
    strong = toy.assignment(price, trusted=True)
    weak = replace(strong, incremental=None)  # it tries all 70! orders
    method = sc.Exact(scheme="portfolio", rivals=[weak, sc.Exact()])
    assert sc.solve(strong, method, device="cpu", threads=2).objective == 1


def test_a_rival_must_be_the_same_problem_and_have_a_true_bound():
    problem = toy.assignment(prices(5, 0))
    method = sc.Exact(scheme="portfolio", rivals=[problem, toy.assignment(prices(5, 1))])
    with pytest.raises(sc.InputError, match=r"rival 2 is not the problem .*: its data differs"):
        sc.solve(problem, method, device="cpu")
    wrong = replace(problem, incremental=None, bound=lambda data, order, fixed: 1000)
    with pytest.raises(sc.VerificationError, match="in rival 2, "):
        sc.solve(problem, sc.Exact(scheme="portfolio", rivals=[problem, wrong]), device="cpu")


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
