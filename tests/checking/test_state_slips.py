"""Slips in problems of states are found at any size, and shown in the user's field names."""

import dataclasses
import runpy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from state_models import Trip

import secateur as sc
from secateur import bitset
from secateur.checking.dominance import look_for_wrong_dominance
from secateur.model.task import Task

pytestmark = pytest.mark.usefixtures("general_code")

EXAMPLES = Path(__file__).parents[2] / "examples" / "states"
PATIENCE = 40  # seconds; a check ends at the first fault


def start(trip, state):
    bitset.fill(state.left, len(trip.opens))
    bitset.remove(state.left, 0)


def step(trip, state, place):
    leg = trip.minutes[state.here, place]
    if not bitset.has(state.left, place) or state.time + leg > trip.closes[place]:
        return sc.INFEASIBLE
    bitset.remove(state.left, place)
    state.here, state.time = place, max(state.time + leg, trip.opens[place])
    return leg


def bound(trip, state):
    total = 0
    for place in bitset.members(state.left):
        total += trip.nearest[place]
    return total


def tour(size, width=60, **changes):
    """Its windows lie around one hidden tour, so that a random walk soon misses one."""
    chance = np.random.default_rng(size)
    points, order = chance.integers(0, 25, (size, 2)), [0, *1 + chance.permutation(size - 1)]
    minutes = np.abs(points[:, None] - points).sum(axis=2)
    arrival = np.zeros(size, int)
    arrival[order[1:]] = minutes[order[:-1], order[1:]].cumsum()
    opens, closes = (arrival + side * chance.integers(0, width, size) for side in (-1, 1))
    trip = Trip(minutes, opens, closes, (minutes + 99 * np.eye(size, dtype=int)).min(axis=0))
    fields = {"key": {"left": sc.Set(size), "here": np.int16}, "less": {"time": np.int32}}
    functions = {"start": start, "step": step, "bound": bound}
    return sc.StateProblem(data=trip, choices=size, steps=size - 1, **fields | functions | changes)


def example(name, size, **changes):
    draw = np.random.default_rng(0).integers
    edges = np.triu(draw(0, 2, (size, size)) > 0, 1)
    arguments = {
        "tardiness": (draw(1, 100, size), draw(0, 40 * size, size), draw(1, 10, size)),
        "talent_scheduling": (draw(0, 4, (8, size)) == 0, draw(1, 20, 8), draw(1, 4, size)),
        "bin_packing": (draw(20, 100, size), 150),
        "largest_clique": (edges | edges.T,),
    }
    build = runpy.run_path(str(EXAMPLES / f"{name}.py"))[name]
    return dataclasses.replace(build(*arguments[name]), **changes)


def assert_found(problem, message):
    with pytest.raises(sc.VerificationError, match=message):
        sc.check(problem, time_limit=PATIENCE)


@pytest.mark.parametrize("size", [20, 200])
@pytest.mark.parametrize("slip", ["more", "other", "here"])
def test_a_field_of_a_tour_in_the_wrong_group(slip, size):
    changes = {"less": {}, slip: {"time": np.int32}}
    if slip == "here":
        changes = {"key": {"left": sc.Set(size)}, "other": {"here": np.int16}}
    assert_found(tour(size, **changes), r"key, less or more is wrong.*left=\[.*time=\d")


@pytest.mark.parametrize("size", [12, 120])
def test_room_that_is_said_to_do_harm(size):
    problem = example("bin_packing", size, more={}, less={"room": int})
    assert_found(problem, r"said to dominate .*room=\d")


@pytest.mark.parametrize("size", [4, 200])
def test_a_bound_that_counts_the_place_already_reached(size):
    def one_too_many(trip, state):
        return trip.minutes[state.here, bitset.first(state.left)] + trip.nearest[state.here] + 1

    assert_found(tour(size, bound=one_too_many), r"bound is wrong: .*left=\[.*here=\d+, time=\d")


def test_a_bound_that_is_too_low_for_a_maximum():
    def one_short(graph, state):
        return bitset.count(state.candidates) - 1

    assert_found(example("largest_clique", 200, bound=one_short), r"bound is .*candidates=\[")


def heaviest(jobs, state, out):
    best = bitset.first(state.left)
    for job in bitset.members(state.left):
        if jobs.weight[job] > jobs.weight[best]:
            best = job
    bitset.add(out, best)


@pytest.mark.parametrize("size", [4, 12, 100])
def test_options_that_are_only_a_rule_of_thumb(size):
    problem = example("tardiness", size, options=heaviest)
    with pytest.raises(sc.VerificationError, match=r"left=\[.*end=\d.*options offers \[\d+\] and"):
        sc.solve(problem, device="cpu", threads=1, time_limit=1)


def test_options_that_forget_to_wait():
    def open_on_arrival(trip, state, out):
        for place in bitset.members(state.left):
            if state.time + trip.minutes[state.here, place] >= trip.opens[place]:
                bitset.add(out, place)

    assert_found(tour(200, options=open_on_arrival), r"options is wrong: .*here=\d")


class Queue(NamedTuple):
    duration: np.ndarray
    weight: np.ndarray
    rank: np.ndarray  # [job, job]: above zero if the first is to come first when the two tie


def everyone(queue, state):
    bitset.fill(state.left, len(queue.weight))
    state.last = -1


def serve(queue, state, job):
    if not bitset.has(state.left, job):
        return sc.INFEASIBLE
    bitset.remove(state.left, job)
    state.last, state.time = job, state.time + queue.duration[job]
    return queue.weight[job] * state.time


def no_better_swap(queue, state, out):
    for job in bitset.members(state.left):
        last = state.last if state.last >= 0 else job
        gain = queue.duration[last] * queue.weight[job] - queue.duration[job] * queue.weight[last]
        if gain < 0 or (gain == 0 and queue.rank[last, job] >= 0):
            bitset.add(out, job)


def swaps(size, group, breaks_ties):
    """Its options forbid a job that had better be swapped with the last."""
    draw, jobs = np.random.default_rng(1).integers, np.arange(size)
    fields = {"key": {"left": sc.Set(size)}, "other": {"time": np.int32}}
    fields[group]["last"] = np.int16
    queue = Queue(draw(1, 3, size), draw(1, 3, size), (jobs - jobs[:, None]) * breaks_ties)
    functions = {"start": everyone, "step": serve, "options": no_better_swap}
    return sc.StateProblem(data=queue, choices=size, steps=size, **fields, **functions)


@pytest.mark.parametrize("size", [8, 60])
def test_options_that_look_at_a_field_which_the_table_ignores(size):
    assert_found(swaps(size, "other", breaks_ties=True), r"each drop what the other.*last=\d")


@pytest.mark.parametrize(("group", "breaks_ties"), [("key", True), ("other", False)])
@pytest.mark.parametrize("size", [8, 60])
def test_options_may_look_at_the_path_where_that_loses_nothing(size, group, breaks_ties):
    sc.check(swaps(size, group, breaks_ties), time_limit=2)


def from_one(trip, state):
    for place in range(1, len(trip.opens) + 1):
        bitset.add(state.left, place)


def over_words(trip, state):
    total = 0
    for _ in state.left:
        total += 1
    return total


def with_in(trip, state, place):
    return step(trip, state, place) if place in state.left else sc.INFEASIBLE


def step_without_return(trip, state, place):
    step(trip, state, place)


def step_that_only_refuses(trip, state, place):
    if step(trip, state, place) == sc.INFEASIBLE:
        return sc.INFEASIBLE


def bound_without_return(trip, state):
    bound(trip, state)


def past_the_end(trip, state):
    return trip.nearest[len(trip.nearest)] if bitset.count(state.left) == 1 else 0


@pytest.mark.parametrize("run", [sc.check, lambda problem: sc.solve(problem, device="cpu")])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"start": from_one}, r"start puts 40 into left, a Set\(40\)"),
        ({"bound": over_words}, r"over_words fails .*left=.*sc\.bitset\.members"),
        ({"step": with_in}, r"with_in fails .*sc\.bitset\.has"),
        ({"step": step_without_return}, "step returns None.* must return what the step costs"),
        ({"step": step_that_only_refuses}, "step returns None.* must return what the step costs"),
        ({"bound": bound_without_return}, "bound returns None.* must return a number"),
        ({"bound": past_the_end}, r"past_the_end fails .*left=\[\d+\].*IndexError"),
        ({"less": {"time": np.int8}}, "does not fit the field time"),
    ],
)
def test_a_slip_of_the_pen(changes, message, run):
    with pytest.raises(sc.VerificationError, match=message):
        run(tour(40, **changes))


def test_a_function_that_works_on_bits_may_loop_over_words():
    def counted(trip, state):
        total = 0
        for word in state.left:
            total += bitset.popcount(word)
        return min(total, 0)

    sc.check(tour(4, bound=counted))


@pytest.mark.parametrize("size", [12, 100])
@pytest.mark.parametrize(
    "name", ["tour", "tardiness", "talent_scheduling", "bin_packing", "largest_clique"]
)
def test_a_sound_problem_is_not_accused(name, size):
    sc.check(tour(size) if name == "tour" else example(name, size), time_limit=1)


def test_a_problem_that_does_not_compile_is_checked_in_plain_python():
    def through_text(trip, state, place):
        return step(trip, state, int(f"{place:x}", 16))

    problem = tour(9, step=through_text, key={"left": sc.Set(9)}, other={"here": np.int16})
    with pytest.raises(sc.VerificationError, match="key, less or more is wrong"):
        look_for_wrong_dominance(Task(problem), PATIENCE, 0)


def test_scratch_and_floats_reach_every_function():
    def begin(trip, state, scratch):
        start(trip, state)

    def in_hours(trip, state, place, scratch):
        leg = step(trip, state, place)
        return sc.INFEASIBLE if leg == sc.INFEASIBLE else leg / 60

    def rest(trip, state, scratch):
        scratch[0] = bound(trip, state)
        return scratch[0] / 60

    def options(trip, state, out, scratch):
        bitset.assign(out, state.left)

    functions = {"start": begin, "step": in_hours, "bound": rest, "options": options}
    sc.check(tour(12, scratch=(1, np.int64), **functions), time_limit=2)
