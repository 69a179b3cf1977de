"""Work units partition the space, whatever is done to them."""

import itertools
import math

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import secateur as sc
from secateur.exact.work import Work


def solutions(space):
    if isinstance(space, sc.Permutation):
        return list(itertools.permutations(range(space.size)))
    return list(itertools.product(*map(range, space.sizes)))


def covered(work):
    """Every solution in the work, as often as it is there."""
    everything = np.array(solutions(work.space))
    found = []
    for decisions in oracles.subproblems(work):
        positions, items = np.array(decisions, int).reshape(-1, 2).T
        found += map(tuple, everything[(everything[:, positions] == items).all(axis=1)].tolist())
    return sorted(found)


@st.composite
def intervals(draw, spaces):
    space = draw(spaces)
    distinct = isinstance(space, sc.Permutation)
    leaves = math.factorial(space.size) if distinct else math.prod(space.sizes)
    start = draw(st.integers(0, leaves - 1))
    return space, start, draw(st.integers(start + 1, leaves))


SMALL = st.one_of(
    st.integers(1, 6).map(sc.Permutation),
    st.lists(st.integers(1, 4), min_size=1, max_size=4).map(sc.Integers),
)
LARGE = st.sampled_from(
    [*map(sc.Permutation, (20, 64, 70)), sc.Binary(90), sc.Integers([70, 1, 3])]
)


@pytest.mark.parametrize("space", [sc.Permutation(4), sc.Binary(3), sc.Integers([3, 1, 2, 4])])
def test_every_interval_holds_exactly_its_solutions(space):
    everything = solutions(space)
    for start, stop in itertools.combinations(range(len(everything) + 1), 2):
        assert covered(Work.interval(space, start, stop)) == everything[start:stop]


@given(intervals(SMALL | LARGE))
def test_an_interval_is_two_units_at_most_and_reads_back(case):
    work = Work.interval(*case)
    assert len(work) <= 2
    assert oracles.intervals(work) == [case[1:]]


@given(intervals(SMALL))
def test_splitting_down_to_single_children_loses_and_doubles_nothing(case):
    work = Work.interval(*case)
    expected = covered(work)
    while True:
        kept, given = work.split()
        assert len(kept) == len(work)
        work = kept + given
        assert covered(work) == expected
        if not len(given):
            break
    assert len(work) == len(list(oracles.subproblems(work)))


@given(intervals(LARGE))
def test_splitting_works_beyond_one_word(case):
    kept, given = Work.interval(*case).split()
    assert oracles.intervals(kept + given) == [case[1:]]
