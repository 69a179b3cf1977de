"""Problems of states against brute force, with tables so small that they overflow all the time."""

import dataclasses
import itertools
from contextlib import closing

import backends
import numpy as np
import pytest
from state_models import (
    PLACES,
    chase,
    clique,
    fares,
    fares_to_catch_up,
    has_caught_up,
    lengths,
    solve,
    step,
    tour,
    trusted,
)

import secateur as sc
from secateur.cluster.exact.messages import Demands, Order
from secateur.cluster.exact.remote_ledger import RemoteWorkLedger
from secateur.exact.kernels import layout, table
from secateur.exact.pool import Pool
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.targets.device import Source
from secateur.targets.python import Python


@pytest.mark.parametrize("room", [1 << 8, 1 << 11, 1 << 24])
@pytest.mark.parametrize("where", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_tours_agree_with_brute_force(where, room):
    for seed in range(12):
        problem = trusted(tour(seed, width=8 + 2 * seed))
        costs, result = (
            lengths(problem.data),
            solve(problem, all=True, device=where, threads=3, memory=room),
        )
        best = min(costs, default=None)
        assert (result.objective, result.count) == (best, costs.count(best)), seed


@pytest.mark.parametrize("where", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.usefixtures("general_code")
def test_threads_that_overwrite_each_other_lose_no_optimum(where):
    for seed in range(6):
        problem = trusted(tour(seed, size=16, width=40))
        best = solve(dataclasses.replace(problem, key={}, other=problem.key)).objective
        for room in 1 << 14, 1 << 28:
            result = solve(problem, device=where, threads=4, memory=room)
            assert (result.status, result.objective) == ("optimal", best), (seed, room)


def elapsed(trip, state, place):
    before = state.time
    return sc.INFEASIBLE if step(trip, state, place) == sc.INFEASIBLE else state.time - before


def test_optima_are_counted_though_an_earlier_state_ties_by_waiting():
    orders = list(itertools.permutations(range(1, 7)))
    for seed in range(6):
        problem = trusted(tour(seed, size=7, width=30, step=elapsed, bound=None))
        costs = fares(problem, orders)
        assert solve(problem, all=True).count == costs.count(min(costs, default=None)), seed


@pytest.mark.usefixtures("general_code")
def test_a_table_saves_nodes():
    problem = trusted(tour(1, size=16, width=40))
    forgetful = dataclasses.replace(problem, key={}, other=problem.key)
    assert 3 * solve(problem, cutoff=999).nodes < solve(forgetful, cutoff=999).nodes


def test_a_sound_problem_passes_the_check_and_the_audit():
    problem = tour(3)
    sc.check(problem, time_limit=1)
    result = solve(problem, "auto")
    assert (result.status, result.objective) == ("optimal", min(lengths(problem.data)))
    assert problem.evaluate(result.solution) == result.objective


@pytest.mark.usefixtures("general_code")
def test_the_optimum_survives_rising_cutoffs_and_resuming(tmp_path):
    problem = trusted(tour(2, size=16, width=40))
    optimum = solve(problem).objective
    assert solve(problem, "bound", time_limit=30).objective == optimum
    for limit in itertools.count():
        result = solve(
            problem, checkpoint=tmp_path / "saved", time_limit=limit**2 * 1e-4, threads=2
        )
        if result.status == "optimal":
            break
    assert limit > 0
    assert result.objective == optimum


def test_a_lease_voids_the_table_since_its_work_may_have_been_here_before():
    problem = tour(1, width=40)
    task, whole = Task(problem, state_bytes=1 << 24), backends.whole(problem.space)
    session = RemoteWorkLedger(pool=Pool(problem.space))
    with closing(backends.worker("stepped", task, 1)) as worker:
        session.join(worker)
        worker.accept(whole)
        for _ in range(5):
            worker.explore(0, 0)
        worker.drain()  # as if it were donated to a session that is then lost
        session.receive(Order(1, WORST, 0, 0, Demands(), whole))
        worker.accept(session.pool.take(1))
        nodes = 0
        while (report := worker.explore(0, 0)).busy:
            nodes += report.nodes
    with closing(backends.worker("stepped", task, 1)) as fresh:
        fresh.accept(whole)
        while (report := fresh.explore(0, 0)).busy:
            nodes -= report.nodes
    assert nodes == 0


def test_a_checkpoint_knows_the_step_and_the_dominance(tmp_path):
    def dearer(trip, state, place):
        return step(trip, state, place)

    options = {"checkpoint": tmp_path / "saved", "time_limit": 0}
    solve(trusted(tour(3)), **options)
    with pytest.raises(sc.InputError, match="the source of its cost differs"):
        solve(trusted(tour(3, step=dearer)), **options)
    with pytest.warns(RuntimeWarning, match="the bound has changed"):
        solve(trusted(tour(3, less={}, other={"time": np.int32})), **options)


@pytest.mark.parametrize(
    "slip",
    [
        {"less": {}, "more": {"time": np.int32}},
        {"less": {}, "other": {"time": np.int32}},
        {"key": {"left": sc.Set(PLACES)}, "other": {"here": np.int16}},
    ],
)
def test_a_wrong_dominance_is_found_and_shown_in_the_users_names(slip):
    problem = tour(3, width=16, **slip)
    with pytest.raises(sc.VerificationError, match=r"said to dominate .*left=\[.*time=\d"):
        sc.check(problem, time_limit=20)


def test_a_field_that_overflows_is_found():
    problem = tour(3, less={"time": np.int8})
    late = problem.data._replace(opens=problem.data.opens + 200, closes=problem.data.closes + 200)
    with pytest.raises(sc.VerificationError, match="does not fit the field time"):
        solve(dataclasses.replace(problem, data=late))


@pytest.mark.parametrize("where", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("seed", range(3))
def test_a_solution_ends_at_its_goal(seed, where):
    (problem, best), seen = clique(seed), []
    result = solve(
        problem, keep=5, device=where, callback=lambda found: seen.append(found.solution)
    )
    assert (result.status, result.solution, result.solutions) == ("optimal", best, (best,))
    assert (result.labels, seen[-1]) == (tuple(f"v{vertex}" for vertex in best), best)
    assert result.objective == problem.evaluate(best) == sum(problem.data.worth[list(best)])
    assert solve(problem, initial=best, device=where).solution == best
    with pytest.raises(sc.InputError, match="before it reaches a goal"):
        problem.evaluate(best[:1])


def test_options_that_leave_out_the_optimum_are_found():
    def only_the_first(graph, state, out):
        sc.bitset.add(out, sc.bitset.first(state.open))

    with pytest.raises(sc.VerificationError):
        solve(dataclasses.replace(clique(0)[0], options=only_the_first))


def test_an_entry_that_is_half_overwritten_is_passed_over():
    task = Task(tour(0))
    hooks = {**task.hooks(), **table.hooks_for(task)}
    source = Source({table.is_dominated: ()}, hooks)
    is_dominated = Python().compile(source, backends.silent)[table.is_dominated]._function
    size, control = table.slot_words(hooks["so_far"]), np.zeros(layout.CONTROL_WORDS, np.int64)
    control[[layout.TABLE_BUCKETS, layout.ERA]] = 1
    state = np.arange(-2, task.steps.state[0] - 2)
    for torn in range(2, size):
        arrays = layout.ExplorerMemory(control, *[None] * 5, np.zeros(table.WAYS * size, np.int64))
        assert [is_dominated(arrays, state, None, depth) for depth in (1, 1, 2)] == [
            False,
            True,
            False,
        ]
        arrays.table[torn] += 1 << 32
        assert not is_dominated(arrays, state, None, 1)


def test_the_explorer_with_a_table_compiles_for_a_gpu():
    assert "atom" in str(backends.explorers_ptx(Task(tour(0))))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"less": {"time": np.uint8}}, "the field time must be"),
        ({"less": {"here": np.int32}}, "two fields called here"),
        ({"key": ["left"]}, "key must be a dict"),
        ({"bound": lambda data, state, fixed: 0}, r"bound\(data, state\)"),
    ],
)
def test_wrong_arguments_are_named(changes, message):
    with pytest.raises(sc.InputError, match=message):
        tour(0, **changes)


def test_a_misspelt_field_is_named():
    def misspelt(trip, state, place):
        return state.tiem

    with pytest.raises(sc.InputError, match="the state has no field tiem"):
        solve(tour(0, step=misspelt))


def test_a_state_that_has_ended_is_not_compared_with_one_that_goes_on():
    for seed in range(200):
        problem, costs = chase(seed, is_goal=has_caught_up), fares_to_catch_up(seed)
        best, result = min(costs, default=None), solve(problem, all=True)
        assert (result.objective, result.count) == (best, costs.count(best)), seed


def test_an_interval_may_begin_below_an_infeasible_step():
    solutions = list(itertools.product(range(3), repeat=5))
    for seed, first in itertools.product(range(20), (5, 40, 100)):
        problem = chase(seed)
        best = min(fares(problem, solutions[first:]), default=None)
        assert solve(problem, sc.Exact(interval=(first, len(solutions)))).objective == best, seed
