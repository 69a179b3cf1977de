"""Search by layers against brute force, with so little room that layers overflow all the time."""

import dataclasses
import functools
import gc
import itertools
import random
import weakref
from contextlib import closing

import backends
import numpy as np
import pytest
from state_models import (
    Jobs,
    bound,
    chase,
    clique,
    fares_to_catch_up,
    has_caught_up,
    lengths,
    most_punctual,
    punctuality,
    run_next,
    shortest,
    solve,
    tour,
    trusted,
)

import secateur as sc
from secateur.exact.layers import launcher, layout, widths, worker
from secateur.exact.layers.capacity import Capacity
from secateur.exact.layers.layout import memory_type
from secateur.exact.layers.paths import Paths
from secateur.exact.layers.worker import LayerWorker
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.schemes.choice import make_plan
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.work import Work
from secateur.exact.worker_group import WorkerPlan
from secateur.model import bitset
from secateur.model.scale import WORST, Scale
from secateur.model.task import Layering, Task
from secateur.runtime.hardware import choose_hardware
from secateur.runtime.monitor import Monitor
from secateur.solver.request import Request
from secateur.solver.run import run
from secateur.targets.gpu_code import GpuCode

everywhere = pytest.mark.parametrize("where", backends.COMPILED)


@pytest.fixture
def narrow(monkeypatch):
    """Dives begin at a width of 1, so that small problems have them too."""
    monkeypatch.setattr(widths, "_FIRST_WIDTH", 1)
    monkeypatch.setattr(launcher, "_THREADS_A_CORE", 10**9)


def layers(problem, kind="cpu", room=1 << 20, threads=1):
    task = problem if isinstance(problem, Task) else Task(problem, state_bytes=room)
    place = (
        task,
        backends.device(kind, **{"lockstep": 4} if kind == "simulator" else {}),
        backends.silent,
    )
    on_device = launcher.OnThreads(*place, threads) if kind == "cpu" else launcher.OnGpu(*place)
    return closing(LayerWorker(task, on_device))


@everywhere
@pytest.mark.parametrize("room", [1, 1 << 14, 1 << 24])
@pytest.mark.parametrize("method", ["beam", "auto"])
def test_tours_agree_with_brute_force(narrow, where, room, method):
    for seed in range(12):
        problem = trusted(tour(seed, width=8 + 2 * seed))
        costs = lengths(problem.data)
        result = solve(problem, method, all=True, device=where, threads=3, memory=room)
        best = min(costs, default=None)
        assert (result.objective, result.count) == (best, costs.count(best)), seed


@everywhere
@pytest.mark.usefixtures("general_code")
def test_larger_tours_agree_with_a_dynamic_programme(narrow, where):
    for seed in range(6):
        problem = trusted(tour(seed, size=16, width=30))
        best = shortest(problem.data)
        for room in 1 << 21, 1 << 26:
            result = solve(problem, "beam", device=where, threads=4, memory=room)
            assert (result.stop_reason, result.objective) == ("completed", best), (seed, room)


@everywhere
@pytest.mark.usefixtures("general_code")
def test_of_equal_states_exactly_one_survives(where):
    """All steps are free, so every set of jobs is reached in many equal ways, by racing threads."""
    problem = punctuality(0, 18)
    problem = dataclasses.replace(problem, data=problem.data._replace(weight=np.zeros(18, int)))
    with layers(problem, where, 1 << 28, threads=4) as search:
        passes = search._passes
        passes.limit = 0
        list(passes.begin(Paths(np.zeros((1, 0), np.int16), -1)))
        while passes.chain[-1].size:
            list(passes.advance())
    assert passes.expanded == 2**18 - 1


def test_the_kernels_run_in_lockstep_and_need_no_clean_memory(narrow):
    problem = tour(5, size=6, width=30)
    with layers(problem, "simulator", room=1 << 13) as search:
        search.accept(backends.whole(problem.space))
        while (report := search.explore(1, 0)).busy:
            pass
    assert report.best.cost == problem.evaluate(report.best.order) == min(lengths(problem.data))


@everywhere
@pytest.mark.usefixtures("general_code")
def test_a_pass_of_any_width_has_a_true_bound(where):
    statuses, problems = set(), [trusted(tour(seed, size=16, width=40)) for seed in range(4)]
    solved = [(problem, solve(problem).objective) for problem in problems]
    for (problem, optimum), width in itertools.product(solved, (1, 2, 7, 60, 10**4)):
        result = solve(problem, sc.Beam(width=width), device=where, memory=1 << 26)
        assert all(
            bound is None or bound <= optimum
            for _, _, bound in map(dataclasses.astuple, result.history)
        )
        assert result.bound <= optimum <= (result.objective or optimum)
        assert result.stop_reason == ("completed" if result.status == "optimal" else "width_limit")
        assert result.nodes < 4 * 16 * width
        statuses.add(result.status)
    assert statuses >= {"optimal", "feasible"}


@everywhere
@pytest.mark.parametrize("room", [1, 1 << 24])
def test_goals_floats_and_maximising(narrow, where, room):
    for seed in range(2):
        problem, best = clique(seed)
        result = solve(trusted(problem), "beam", device=where, memory=room)
        assert (result.status, result.solution) == ("optimal", best)


@pytest.mark.parametrize("room", [1, 1 << 20])
def test_solutions_that_end_at_different_depths_without_a_bound(narrow, room):
    for seed in range(100):
        problem = chase(seed, is_goal=has_caught_up)
        best = min(fares_to_catch_up(seed), default=None)
        assert solve(problem, "beam", memory=room).objective == best, seed


def test_the_first_state_may_be_a_goal():
    result = solve(chase(0, is_goal=lambda chase, state: True), "beam")
    assert (result.status, result.objective, result.solution) == ("optimal", 0, ())


@pytest.mark.usefixtures("general_code")
def test_a_cutoff_a_first_solution_and_no_time():
    problem = trusted(tour(1, size=16, width=40))
    best = solve(problem, "beam")
    assert solve(problem, "beam", cutoff=best.objective).status == "cutoff"
    assert solve(problem, "beam", cutoff=best.objective + 1).objective == best.objective
    assert solve(problem, "beam", initial=best.solution).solution == best.solution
    assert solve(problem, "beam", time_limit=0).bound <= best.objective


@everywhere
@pytest.mark.usefixtures("general_code")
def test_auto_goes_on_depth_first_when_layers_outgrow_the_memory(where, capsys):
    problem = punctuality(2, 11)
    result = solve(problem, "auto", device=where, memory=1 << 16, progress=True)
    assert (result.status, result.objective) == ("optimal", most_punctual(problem.data))
    assert "going on depth first" in capsys.readouterr().err


@pytest.mark.parametrize("cards", [0, pytest.param(2, marks=pytest.mark.gpu)])
@pytest.mark.usefixtures("general_code")
def test_several_devices_share_the_parts_of_a_layer(cards):
    problem = punctuality(3, 12)
    task = Task(problem, layering=Layering(), memory=1 << 17)
    devices = make_plan(choose_hardware("gpu:0" if cards else "cpu", 1), sc.Exact()).chosen * 2
    settings = SearchSettings(backends.whole(problem.space))
    outcome = ExactSearch(task, settings, WorkerPlan(devices), Monitor()).run()
    assert (outcome.progress.closed, outcome.progress.objective) == (
        True,
        most_punctual(problem.data),
    )
    assert all(each.nodes for each in outcome.ledger.contributions())


@pytest.mark.gpu
@pytest.mark.parametrize("device", [pytest.param("auto", marks=pytest.mark.nvidia), "gpu,cpu"])
def test_a_card_takes_the_layers_over_from_threads(device):
    problem = punctuality(0, 22)
    solve(problem, "auto", device="gpu", time_limit=0, memory=1 << 30)
    result = solve(problem, "auto", device=device, memory=1 << 31)
    assert (result.status, result.objective) == ("optimal", most_punctual(problem.data))
    assert any(each.device != "cpu" and each.nodes for each in result.workers)


@pytest.mark.parametrize("kind", backends.COMPILED)
@pytest.mark.usefixtures("general_code")
def test_work_passes_between_layers_and_explorers_at_any_moment(narrow, monkeypatch, kind):
    monkeypatch.setattr(worker, "_TELLING", 0)
    assert sum(donations_in_a_relay(kind, seed) for seed in range(4))


def donations_in_a_relay(kind, seed):
    problem, chance = punctuality(seed, 7), random.Random(seed)
    pool, limit, donated = Pool(problem.space), WORST, 0
    pool.add(backends.whole(problem.space))
    with (
        layers(problem, kind, room=1) as cramped,
        layers(problem, kind) as roomy,
        closing(backends.worker("stepped", problem, 2)) as explorers,
    ):
        while len(pool):
            search = chance.choice([cramped, roomy, explorers])
            search.tighten(limit)
            search.accept(pool.take(chance.randint(1, 2 if search is explorers else 50)))
            for _ in range(chance.randint(1, 40)):
                report = search.explore(0, 0)
                limit = min(limit, report.best.cost if report.best else WORST)
                if not report.busy:
                    break
                assert report.bound <= search.copy().bound
                if chance.random() < 0.1:
                    pool.add(donation := search.donate(1, chance.randint(1, 3)))
                    donated += len(donation)
            pool.add(search.drain())
    assert limit == most_punctual(problem.data)
    return donated


@pytest.mark.usefixtures("general_code")
def test_states_that_merge_stay_together_and_others_are_shared():
    for key, is_shared in ({"done": sc.Set(20)}, False), ({}, True):
        other = {"time": np.int32} | ({} if key else {"done": sc.Set(20)})
        problem = punctuality(0, 20, key=key, other=other)
        with layers(problem, room=1 << 28) as search:
            search.accept(backends.whole(problem.space))
            while search._passes.expanded < 30_000:
                search.explore(0, 0)
            assert bool(len(search.donate(1))) == is_shared


def stop_after(signals, seen, progress, forecast):
    """Interrupt a run once it has had the nodes for a few of the widest layers."""
    seen.append(progress.nodes)
    if seen[-1] - seen[0] > 300_000:
        signals.append(2)


@pytest.mark.parametrize("first", backends.COMPILED)
@pytest.mark.usefixtures("general_code")
def test_short_runs_with_a_checkpoint_come_to_a_proof(tmp_path, first):
    problem, options = punctuality(4, 19), {"checkpoint": tmp_path / "saved", "memory": 1 << 27}
    solve(problem, sc.Beam(width=2000), device=first, **options)
    for _ in range(19):
        signals = []
        monitor = Monitor(signals)
        monitor.update = functools.partial(stop_after, signals, [])
        result = run(
            Request(problem=problem, method="beam", device="cpu", threads=1, **options), monitor
        )
        if result.status == "optimal":
            break
    assert result.status == "optimal"
    assert result.objective == most_punctual(problem.data)


def test_paths_are_the_units_that_they_came_from():
    space = sc.Integers([70] * 3)
    pool, found = Pool(space), []
    pool.add(PackedWork.of(Work.interval(space, 4000, 20_003)))
    while len(pool):
        paths = Paths.taken(pool, 25)
        assert 0 < len(paths) <= 25
        for unit in paths.as_work(space).unpack().units:
            (last,) = bitset.members(unit["open"][paths.depth])
            path = [*unit["items"][1 : paths.depth].tolist(), last]
            first = sum(choice * 70 ** (2 - at) for at, choice in enumerate(path))
            found += range(first, first + 70 ** (3 - paths.depth))
    assert sorted(found) == list(range(4000, 20_003))


@pytest.mark.parametrize("room", [1 << 20, 1 << 30, 1 << 36])
@pytest.mark.parametrize("is_gpu", [False, True])
def test_all_arrays_fit_in_the_memory(room, is_gpu):
    task = Task(tour(0), state_bytes=room)
    counts = Capacity.of(task, 200_000 if is_gpu else 8, is_gpu).counts
    used = sum(count * kind.itemsize for count, kind in zip(counts, memory_type(task), strict=True))
    assert room / 2 < used < room


def test_a_gpu_publishes_a_state_only_after_writing_it():
    program = GpuCode(launcher.gpu_source(Task(tour(0))), "sm_70").program()
    assert b"atom.release.gpu.cas" in program.kernels["expand"]


def test_an_error_on_any_thread_ends_the_search():
    def step(jobs, state, job):
        if state.time > 90:
            raise ValueError("too late")
        return run_next(jobs, state, job)

    with pytest.raises(sc.VerificationError, match="too late"):
        solve(dataclasses.replace(punctuality(0, 18), step=step), "beam", threads=4)


def test_a_solution_that_beats_a_bound_above_it_is_an_error():
    def too_high(trip, state):
        return bound(trip, state) + 2 * sc.bitset.count(state.left)

    with pytest.raises(sc.VerificationError, match="wrong bound"):
        solve(trusted(tour(1, size=16, width=40, bound=too_high)), "beam")


@pytest.mark.usefixtures("general_code")
def test_a_width_that_does_not_fit_shrinks():
    result = solve(punctuality(0, 19), sc.Beam(width=10**6), memory=1 << 20)
    assert (result.status, result.stop_reason) == ("feasible", "width_limit")


def test_a_deep_and_narrow_search_has_the_memory_for_its_lineage():
    def wander(data, state, choice):
        state.at = (3 * state.at + choice) % 500
        return state.at

    problem = sc.StateProblem(key={"at": np.int16}, choices=3, steps=400, step=wander, trusted=True)
    result = solve(problem, "beam", memory=4 << 20)
    assert (result.status, result.objective) == ("optimal", 0)
    assert result.nodes < 2 * 400 * 500


@pytest.mark.usefixtures("general_code")
def test_a_worker_that_is_closed_holds_no_layers():
    with layers(punctuality(0, 7)) as search:
        nodes = weakref.ref(search._passes._arrays.nodes)
        search.accept(backends.whole(sc.Integers([7] * 7)))
        search.explore(0, 0)
    gc.collect()
    assert nodes() is None


@everywhere
@pytest.mark.parametrize("has_profits", [False, True])
def test_a_key_with_very_many_states_takes_few_comparisons_for_each(where, has_profits):
    def pack(items, state, taken):
        state.load += taken * items.duration[state.item]
        state.item += 1
        return sc.INFEASIBLE if state.load > items.due else taken * items.weight[state.item - 1]

    draw = np.random.default_rng(0).integers
    sizes = draw(10**5, 10**7, 18)
    items = Jobs(sizes, int(sizes.sum() // 2), sizes + has_profits * draw(0, 3000, 18))
    fields = {"key": {"item": np.int16}, "less": {"load": np.int32}}
    problem = sc.StateProblem(data=items, choices=2, steps=18, step=pack, maximize=True, **fields)
    loads = np.array(list(itertools.product((0, 1), repeat=18)))
    best = (loads @ items.weight)[loads @ sizes <= items.due].max()
    task, compared = Task(problem, Scale(maximize=True), state_bytes=1 << 27), 0
    with layers(task, where) as search:
        search.accept(backends.whole(problem.space))
        while (report := search.explore(0, 0)).busy:
            compared = max(compared, search._passes._control[layout.COMPARED])
    assert -report.best.cost == best
    assert compared < 100 * len(loads)


@pytest.mark.usefixtures("general_code")
def test_auto_goes_on_depth_first_where_no_states_merge(capsys):
    problem = punctuality(0, 10, key={}, other={"time": np.int32, "done": sc.Set(10)})
    result = solve(problem, "auto", progress=True)
    assert (result.status, result.objective) == ("optimal", most_punctual(problem.data))
    assert "going on depth first" in capsys.readouterr().err


def test_beam_says_what_it_needs():
    with pytest.raises(sc.InputError, match="needs a StateProblem"):
        sc.solve(sc.queens(4), "beam")
    with pytest.raises(sc.InputError, match="width"):
        sc.Beam(width=0)
    with pytest.raises(sc.InputError, match="one machine"):
        sc.solve(tour(0), sc.Beam(width=5), cluster="local:1")
