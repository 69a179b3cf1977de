"""An `Incremental` that names a key, and so gets the table of states."""

import dataclasses
import itertools

import backends
import numpy as np
import pytest
from state_models import Jobs, solve

import secateur as sc

TIME, COST = range(2)


def cost(jobs, order):
    """The weighted sum of the ends of jobs, none of which may begin before it is due."""
    time, total = 0, 0 * jobs.weight[0]
    for job in order:
        time = max(time, jobs.due[job]) + jobs.duration[job]
        total += jobs.weight[job] * time
    return total


def root(jobs, state):
    state[TIME] = state[COST] = 0


def extend(jobs, state, job, position):
    state[TIME] = max(state[TIME], jobs.due[job]) + jobs.duration[job]
    state[COST] += jobs.weight[job] * state[TIME]


def bounds(jobs, state, node, position, out):
    for job in sc.bitset.members(node.children):
        end = max(state[TIME], jobs.due[job]) + jobs.duration[job]
        out[job] = state[COST] + jobs.weight[job] * end


def releases(seed, size, kind=np.int64, **key):
    draw = np.random.default_rng(seed).integers
    jobs = Jobs(draw(1, 4, size), draw(0, 2 * size, size), draw(1, 3, size).astype(kind))
    steps = sc.Incremental(state=(2, kind), root=root, extend=extend, bounds=bounds, **key)
    return sc.Problem(sc.Permutation(size), data=jobs, cost=cost, incremental=steps)


@pytest.mark.parametrize("where", backends.COMPILED)
@pytest.mark.parametrize("kind", [np.int64, np.float64])
def test_optima_and_their_number_agree_with_brute_force(where, kind):
    for seed, room in enumerate([1 << 9, 1 << 12, 1 << 22] * 2):
        problem = dataclasses.replace(
            releases(seed, 7, kind, key=(), less=[TIME, COST]), trusted=True
        )
        costs = [cost(problem.data, order) for order in itertools.permutations(range(7))]
        result = solve(problem, all=True, device=where, threads=3, memory=room)
        assert (result.objective, result.count) == (min(costs), costs.count(min(costs))), seed


def test_a_key_saves_nodes_and_passes_the_check():
    plain, keyed = solve(releases(0, 10)), solve(releases(0, 10, key=[TIME], less=[COST]))
    assert keyed.objective == plain.objective
    assert 20 * keyed.nodes < plain.nodes


@pytest.mark.parametrize(
    "slip", [{"less": [COST]}, {"less": [TIME]}, {"less": [COST], "more": [TIME]}]
)
@pytest.mark.parametrize("size", [7, 70])
def test_a_wrong_key_is_found(slip, size):
    with pytest.raises(sc.VerificationError, match="key, less or more is wrong"):
        sc.check(releases(1, size, key=(), **slip), time_limit=40)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"less": [0]}, "need a key"),
        ({"key": [2]}, "an index in key"),
        ({"key": 1}, "list of indices"),
        ({"key": (), "branch": lambda data, state, node: node.depth}, "cannot go with branch"),
    ],
)
def test_what_cannot_be_a_key_is_refused(given, message):
    with pytest.raises(sc.InputError, match=message):
        releases(0, 5, **given)
