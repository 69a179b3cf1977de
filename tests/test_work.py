"""Work units partition the space, whatever is done to them."""

import itertools
import math

from hypothesis import given
from hypothesis import strategies as st

from secateur.exact.work import Work


def covered(work):
    """Every permutation in the work, as often as it is there."""
    orders = []
    for decisions in work.subproblems():
        fixed = dict(decisions)
        free = [item for item in range(work.size) if item not in fixed.values()]
        for rest in map(iter, itertools.permutations(free)):
            orders.append(tuple(fixed[p] if p in fixed else next(rest) for p in range(work.size)))
    return sorted(orders)


@st.composite
def intervals(draw, sizes):
    size = draw(sizes)
    start = draw(st.integers(0, math.factorial(size) - 1))
    return size, start, draw(st.integers(start + 1, math.factorial(size)))


def test_every_interval_of_four_items_holds_exactly_its_permutations():
    orders = list(itertools.permutations(range(4)))
    for start, stop in itertools.combinations(range(25), 2):
        assert covered(Work.interval(4, start, stop)) == orders[start:stop]


@given(intervals(st.sampled_from([1, 2, 7, 20, 64, 70])))
def test_an_interval_is_two_units_at_most_and_reads_back(case):
    size, start, stop = case
    work = Work.interval(size, start, stop)
    assert len(work) <= 2
    assert work.intervals() == [(start, stop)]


@given(intervals(st.integers(1, 6)))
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
    assert len(work) == len(list(work.subproblems()))


@given(intervals(st.just(70)))
def test_splitting_works_beyond_one_word(case):
    kept, given = Work.interval(*case).split()
    assert (kept + given).intervals() == [case[1:]]
