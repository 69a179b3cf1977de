"""Problems of states against brute force, with tables so small that they overflow all the time."""

import dataclasses
import itertools
from typing import NamedTuple

import backends
import numpy as np
import pytest

import secateur as sc
from secateur.exact.kernels import layout, table
from secateur.model.task import Task
from secateur.targets.device import Source
from secateur.targets.python import Python

PLACES = 8


class Trip(NamedTuple):
    minutes: np.ndarray
    opens: np.ndarray
    closes: np.ndarray
    nearest: np.ndarray


def start(trip, state):
    for place in range(1, len(trip.opens)):
        sc.bitset.add(state.left, place)


def step(trip, state, place):
    if not sc.bitset.has(state.left, place):
        return sc.INFEASIBLE
    leg = trip.minutes[state.here, place]
    state.time = max(state.time + leg, trip.opens[place])
    if state.time > trip.closes[place]:
        return sc.INFEASIBLE
    sc.bitset.remove(state.left, place)
    state.here = place
    return leg + (trip.minutes[place, 0] if sc.bitset.is_empty(state.left) else 0)


def bound(trip, state):
    total = 0
    for place in sc.bitset.members(state.left):
        total += trip.nearest[place]
    return total


def tour(seed, size=PLACES, width=25, **changes):
    chance = np.random.default_rng(seed)
    minutes, opens = chance.integers(1, 9, (size, size)), chance.integers(0, 4 * size, size)
    fields = {"key": {"left": sc.Set(size), "here": np.int16}, "less": {"time": np.int32}}
    functions = {"start": start, "step": step, "bound": bound}
    trip = Trip(minutes, opens, opens + width, minutes.min(axis=0))
    return sc.StateProblem(data=trip, choices=size, steps=size - 1, **fields | functions | changes)


def lengths(trip):
    """Of every tour that keeps its windows."""
    found, (minutes, opens, closes, _) = [], (each.tolist() for each in trip)
    for order in itertools.permutations(range(1, len(opens))):
        here = time = total = 0
        for place in order:
            leg = minutes[here][place]
            here, time, total = place, max(time + leg, opens[place]), total + leg
            if time > closes[place]:
                break
        else:
            found.append(total + minutes[here][0])
    return found


def solve(problem, method="exact", **options):
    return sc.solve(problem, method, **{"device": "cpu", "threads": 1} | options)


def trusted(problem):
    return dataclasses.replace(problem, trusted=True)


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


@pytest.mark.parametrize("room", [1 << 14, 1 << 28])
@pytest.mark.parametrize("where", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_threads_that_overwrite_each_other_lose_no_optimum(where, room):
    for seed in range(6):
        problem = trusted(tour(seed, size=16, width=40))
        forgetful = dataclasses.replace(problem, key={}, other=problem.key)
        result = solve(problem, device=where, threads=4, memory=room)
        assert (result.status, result.objective) == ("optimal", solve(forgetful).objective), seed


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


def test_rising_cutoffs_and_resuming_void_the_table(tmp_path):
    problem = trusted(tour(2, size=16, width=40))
    optimum = solve(problem).objective
    assert solve(problem, "bound", time_limit=30).objective == optimum
    for limit in itertools.count():
        result = solve(problem, checkpoint=tmp_path / "saved", time_limit=limit * 1e-4, threads=2)
        if result.status == "optimal":
            break
    assert limit > 0
    assert result.objective == optimum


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


class Graph(NamedTuple):
    neighbours: np.ndarray
    worth: np.ndarray


def everyone(graph, state):
    for vertex in range(len(graph.worth)):
        sc.bitset.add(state.open, vertex)


def join(graph, state, vertex):
    if not sc.bitset.has(state.open, vertex):
        return sc.INFEASIBLE
    for word in range(len(state.open)):
        state.open[word] &= graph.neighbours[vertex, word]
    return graph.worth[vertex]


def candidates(graph, state, out):
    sc.bitset.assign(out, state.open)


def is_maximal(graph, state):
    return sc.bitset.is_empty(state.open)


def all_that_is_open(graph, state):
    total = 0.0
    for vertex in sc.bitset.members(state.open):
        total += graph.worth[vertex]
    return total


def clique(seed, size=70):
    """The heaviest clique, whose vertices are taken in rising order."""
    chance = np.random.default_rng(seed)
    edges, worth = np.triu(chance.random((size, size)) < 0.2, 1), chance.random(size)
    sets = np.array([sc.bitset.from_members(np.flatnonzero(row), size) for row in edges])
    problem = sc.StateProblem(
        data=Graph(sets, worth),
        key={"open": sc.Set(size)},
        choices=size,
        steps=8,
        start=everyone,
        step=join,
        bound=all_that_is_open,
        options=candidates,
        is_goal=is_maximal,
        maximize=True,
        labels=[f"v{vertex}" for vertex in range(size)],
    )
    cliques = [(vertex,) for vertex in range(size)]
    for found in cliques:
        cliques += [(*found, v) for v in np.flatnonzero(edges[list(found)].all(axis=0)).tolist()]
    return problem, max(cliques, key=lambda found: worth[list(found)].sum())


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
        assert [is_dominated(arrays, state, depth) for depth in (1, 1, 2)] == [False, True, False]
        arrays.table[torn] += 1 << 32
        assert not is_dominated(arrays, state, 1)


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


class Chase(NamedTuple):
    fare: np.ndarray  # [day, from, to]; 0 where there is no connection
    target: np.ndarray  # [day]


def travel(chase, state, town):
    fare = chase.fare[state.day, state.at, town]
    state.at, state.day = town, state.day + 1
    return fare if fare else sc.INFEASIBLE


def has_caught_up(chase, state):
    return state.at == chase.target[state.day]


def chase(seed, **changes):
    """Its step changes the state even when it fails, and its goal depends on the day."""
    chance = np.random.default_rng(seed)
    fare = chance.integers(1, 20, (5, 3, 3)) * (chance.random((5, 3, 3)) < 0.8)
    data = Chase(fare, np.array([1, *chance.integers(0, 3, 5)]))
    fields = {"key": {"at": np.int8}, "other": {"day": np.int8}}
    return sc.StateProblem(
        data=data, choices=3, steps=5, step=travel, trusted=True, **fields, **changes
    )


def fares(problem, solutions):
    return [cost for cost in map(problem.evaluate, solutions) if cost != sc.INFEASIBLE]


def test_a_state_that_has_ended_is_not_compared_with_one_that_goes_on():
    for seed in range(200):
        problem = chase(seed, is_goal=has_caught_up)
        costs = fares(problem, itertools.product(range(3), repeat=5))
        best, result = min(costs, default=None), solve(problem, all=True)
        assert (result.objective, result.count) == (best, costs.count(best)), seed


def test_an_interval_may_begin_below_an_infeasible_step():
    solutions = list(itertools.product(range(3), repeat=5))
    for seed, first in itertools.product(range(20), (5, 40, 100)):
        problem = chase(seed)
        best = min(fares(problem, solutions[first:]), default=None)
        assert solve(problem, sc.Exact(interval=(first, len(solutions)))).objective == best, seed
