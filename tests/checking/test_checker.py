"""`check` passes sound problems, and finds each kind of mistake."""

import dataclasses

import numpy as np
import oracles
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

import secateur as sc
from secateur.model.scale import UNBOUNDED, WORST, Scale


def priced(size, **changes):
    problem = toy.assignment(1 + oracles.random_table(size, size, 0))
    return dataclasses.replace(problem, **changes)


def incremental(size, **changes):
    return priced(size, incremental=dataclasses.replace(priced(size).incremental, **changes))


def paid(data, solution, fixed):
    return toy.cost(data, solution[:fixed])


@pytest.mark.parametrize("bound", ["one-machine", "johnson", "both"])
def test_a_sample_of_the_flow_shop_passes(bound):
    problem = sc.flowshop(oracles.random_table(7, 3, 0), bound=bound)
    assert sc.check(problem, time_limit=0.5) == "sampled"


@pytest.mark.parametrize("size", [4, 12])
def test_a_sound_bound_passes(size):
    problem, is_small = priced(size, incremental=None, bound=paid), size == 4
    verdict = sc.check(problem, time_limit=60 if is_small else 0.3)
    assert verdict == ("whole" if is_small else "sampled")


def test_a_loose_screen_is_found_in_a_large_space_where_it_would_falsify_a_count():
    def keep_all(board, state, node):
        return node.depth

    def beyond_the_limit(board, state, node, row, out):
        out[:] = node.limit

    steps = sc.queens(9, symmetry=False).incremental
    steps = dataclasses.replace(steps, branch=keep_all, bounds=beyond_the_limit)
    with pytest.raises(sc.VerificationError, match="branch keeps the child 0, whose bound"):
        sc.check(dataclasses.replace(sc.queens(9), incremental=steps))


def only_the_first_child(data, state, node):
    if not node.exhaustive:
        node.children[0] &= ~node.children[0] + np.uint64(1)
    return node.depth


def forgetful(data, state, node, position, out):
    pass


def fractional(data, state, node, position, out):
    out[sc.bitset.first(node.children)] = 0.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"branch": only_the_first_child}, "rules out every optimal solution"),
        ({"bounds": forgetful}, r"bounds does not set out\[0\]"),
        ({"bounds": fractional}, "0.5 is no integer"),
    ],
)
def test_mistakes_that_only_the_engine_would_show_are_found(changes, message):
    with pytest.raises(sc.VerificationError, match=message):
        sc.check(incremental(4, **changes))


@pytest.mark.parametrize("size", [4, 12])
def test_a_wrong_bound_is_shown_with_the_least_left_open(size):
    def hopeful(data, solution, fixed):
        return paid(data, solution, fixed) + data.price[fixed:].max(axis=1).sum()

    problem = priced(size, incremental=None, bound=hopeful)
    message = r"bound is wrong: for \[[\d, ]+_\] it is \d+, but \[.*\] costs \d+"
    for call in (sc.check, sc.solve):
        with pytest.raises(sc.VerificationError, match=message):
            call(problem)


def past_the_end(data, solution, fixed):
    return data.price[fixed + 1, 0] * 0


def writing(data, solution) -> int:
    solution[0] = 0
    return 0


def sorting(data, solution, fixed):
    solution[fixed:].sort()
    return 0


def forgetting(data, state, item, position):
    state[0] = data.price[position, item]


def careless_root(data, state):
    pass


def hasty(data, state, node):
    if state[0] + 100 >= node.limit:
        sc.bitset.clear(node.children)
    return node.depth


def adding_flags(data, solution) -> int:
    return (data.price[0, solution[0]] > 0) + (data.price[1, solution[1]] > 0)


def no_number(data, solution) -> float:
    return np.nan


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (priced(4, incremental=None, bound=past_the_end), r"past_the_end .*line \d+.*IndexError"),
        (priced(4, cost=writing), "writes to the data or the solution"),
        (priced(4, incremental=None, bound=sorting), "sorting .*writes to the data"),
        (priced(4, incremental=None, cost=adding_flags), "2 when compiled, but True in plain"),
        (priced(4, cost=no_number), "cost returns nan"),
        (priced(4, incremental=None, bound=lambda *_: sc.INFEASIBLE), "it is INFEASIBLE"),
        (incremental(4, extend=forgetting), "state does not match the cost"),
        (incremental(4, root=careless_root), "bound is wrong"),
        (incremental(4, branch=hasty), "branch rules out"),
        (incremental(4, branch=lambda *_: 0), "branch returns 0: no empty position"),
    ],
)
def test_a_mistake_is_named(problem, message):
    with pytest.raises(sc.VerificationError, match=message):
        sc.check(problem)


finite = st.floats(allow_nan=False, allow_infinity=False).filter(lambda x: x != sc.INFEASIBLE)


@given(finite, finite, st.booleans())
def test_keys_of_floats_sort_as_the_floats_do(one, two, maximize):
    scale = Scale(maximize, real=True)
    assert scale.value(scale.key(one)) == one
    assert (scale.key(one) < scale.key(two)) == (one > two if maximize else one < two)
    assert scale.functions()["key_of_bound"](one) <= scale.key(one)


@pytest.mark.parametrize("real", [False, True])
def test_infinite_and_undefined_bounds(real):
    minimum, maximum = (Scale(sense, real).functions()["key_of_bound"] for sense in (False, True))
    assert minimum(sc.INFEASIBLE) == maximum(sc.INFEASIBLE) == WORST
    assert minimum(np.inf) == maximum(-np.inf) == WORST
    assert minimum(-np.inf) == maximum(np.inf) == minimum(np.nan) == UNBOUNDED


@pytest.mark.parametrize("maximize", [False, True])
def test_rounding_around_zero_is_a_tie(maximize):
    scale = Scale(maximize, real=True)
    best, worst = sorted(map(scale.key, (0.1 + 0.2 - 0.3, 0.3 - 0.2 - 0.1)))
    assert best < worst <= scale.last_tie(best) < max(map(scale.key, (1e-9, -1e-9)))
