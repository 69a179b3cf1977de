"""The cutoffs that iterative deepening chooses, on simulated trees of known sizes."""

import itertools
import math

import pytest

from secateur.exact.deepening.cutoffs import CutoffSchedule, Measure
from secateur.model.scale import WORST, Scale


def simulate_steps(size, limit=WORST, budget=math.inf, real=False):
    """Return the cutoff reached, the steps and the nodes, if `size` gives the size of each tree."""
    scale = Scale(real=real)
    schedule, level, spent = CutoffSchedule(scale), scale.key(1000), 0
    for steps in itertools.count(1):
        cutoff = min(limit, schedule.choose(level, limit, budget - spent, False).cutoff)
        nodes = round(size(scale.functions()["value_of"](cutoff)))
        if spent + nodes > budget or cutoff == limit:
            return scale.value(level), steps, spent + nodes
        schedule.record(Measure(cutoff, nodes))
        level, spent = cutoff, spent + nodes


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("per_five", [2, 3, 4.5])
@pytest.mark.parametrize("budget", [1e8, 3e9, 6e11])
def test_the_last_step_takes_most_of_the_time(budget, per_five, real):
    def size(cutoff):
        return per_five ** ((cutoff - 1000) / 5)

    reached, *_ = simulate_steps(size, Scale(real=real).key(2000), budget, real)
    assert size(reached) > budget / 2


def test_steps_add_little_to_a_proof():
    for limit in range(1100, 1110):
        assert simulate_steps(lambda cutoff: 1.2 ** (cutoff - 1000), limit)[2] < 1.5 * 1.2 ** (
            limit - 1000
        )


@pytest.mark.parametrize("real", [False, True])
def test_the_full_proof_is_not_tried_from_far_below(real):
    """The incumbent may be well above the optimum, which a further step would then find."""
    for limit in range(1100, 1110):
        key = Scale(real=real).key(limit)
        reached, *_ = simulate_steps(lambda cutoff: 1.2 ** (cutoff - 1000), key, real=real)
        assert 1.2 ** (limit - reached) < 9


@pytest.mark.parametrize("real", [False, True])
def test_a_tree_that_never_grows_takes_few_steps(real):
    assert simulate_steps(lambda cutoff: 50, real=real)[1] < 60


@pytest.mark.parametrize("budget", [math.inf, 15 * 1.2**80])
@pytest.mark.parametrize("real", [False, True])
def test_a_large_tree_that_has_stopped_growing_is_searched_only_a_few_times(real, budget):
    """As that of an infeasible problem does, with no incumbent to end the steps."""
    spent = simulate_steps(lambda cutoff: 1.2 ** min(cutoff - 1000, 80), WORST, budget, real)[2]
    assert spent < 7 * 1.2**80


@pytest.mark.parametrize("real", [False, True])
def test_a_try_at_the_full_proof_is_cut_back_to_a_step_and_not_repeated(real):
    scale = Scale(real=real)
    schedule = CutoffSchedule(
        scale, (Measure(scale.key(cutoff), 10**6) for cutoff in (10, 20, 40, 80))
    )
    level = scale.key(80)
    assert schedule.choose(level, WORST, math.inf, False).cutoff == WORST
    step = schedule.choose(level, WORST, math.inf, False).cutoff
    assert level < schedule.shortened(level, WORST, 3) < step < WORST
    assert level < schedule.shrunk(level, WORST, 3) < step
