"""Probes near the incumbent may find a better solution, and never bear on the bound."""

import itertools
import math

import oracles
import pytest
from deepening import TA030, after_each_slice, assert_deepened_to, deepen, solve

import secateur as sc
from secateur.checkpoint.store import Store
from secateur.exact import time_budget
from secateur.exact.deepening import probes, rehearsal
from secateur.exact.deepening.ledger import DeepeningStart
from secateur.exact.deepening.probes import Probes
from secateur.exact.time_budget import TimeBudget
from secateur.exact.work import Work
from secateur.model.solution import Solution

ORDER, LARGE = tuple(range(12)), 3e9


def lengths(planner, order, nodes_by_length):
    """The lengths of the prefixes that are probed before one large step."""
    tried = []
    while planned := planner.plan(order, LARGE):
        tried.append(len(planned[0]))
        nodes = nodes_by_length.get(tried[-1], 1)
        planner.record(min(nodes, math.ceil(planned[1])), nodes > planned[1])
    return tried


def test_a_prefix_that_was_too_large_is_not_probed_again_but_another_is():
    planner, sizes = Probes(), {3: LARGE / 4, 2: LARGE / 2}
    assert lengths(planner, ORDER, sizes) == [8, 7, 6, 5, 4, 3, 2]
    assert lengths(planner, ORDER, sizes) == [8, 7, 6, 5, 4, 3]
    assert lengths(planner, (0, *ORDER[:0:-1]), {}) == [8, 7, 6, 5, 4, 3, 2]


def test_probes_end_when_a_better_solution_has_made_the_step_small():
    planner = Probes()
    assert planner.plan(ORDER, LARGE)
    planner.record(int(LARGE / 10), was_dropped=False)
    assert planner.plan(ORDER, LARGE / 4) is None


def test_the_work_of_a_prefix_is_that_of_its_interval():
    space, orders = sc.Permutation(5), list(itertools.permutations(range(5)))
    for prefix in [(3,), (2, 0), (4, 1, 3, 0)]:
        first = next(at for at, order in enumerate(orders) if order[: len(prefix)] == prefix)
        expected = Work.interval(space, first, first + math.factorial(5 - len(prefix)))
        found = Work.starting_with(space, prefix)
        assert found.units["open"].tolist() == expected.units["open"].tolist()
        assert found.units["items"][0, 1 : len(prefix)].tolist() == list(prefix[:-1])


def probe_before_every_step(patch, stake):
    """Returns a set that collects the probes."""
    seen = set()
    patch.setattr(rehearsal, "SMALL_SPACE", 1)
    patch.setattr(probes, "LEAST_STEP", 1)
    patch.setattr(probes, "STAKE", stake)
    after_each_slice(patch, lambda it: it.step.probe is None or seen.add(it.step))
    return seen


def worst_of(times):
    order, cost = max(oracles.all_makespans(times).items(), key=lambda pair: pair[1])
    return Solution(int(cost), order)


@pytest.mark.parametrize("stake", [0.2, 100])
def test_probes_from_a_bad_solution_against_brute_force(stake, monkeypatch):
    seen = probe_before_every_step(monkeypatch, stake)
    for seed in range(12):
        times = oracles.random_table(6, 4, seed)
        result = deepen(sc.flowshop(times), "stepped", "stepped", initial=worst_of(times))
        assert_deepened_to(result, oracles.optimum(times))
    assert any(step.was_lowered == (stake < 1) for step in seen)


def test_every_checkpoint_among_probes_leads_to_the_optimum(tmp_path):
    times, path, files = oracles.random_table(6, 4, seed=3), tmp_path / "c", []
    with pytest.MonkeyPatch.context() as patch:
        seen = probe_before_every_step(patch, stake=100)
        after_each_slice(patch, lambda deepening: deepening.wait(0.001))  # for a snapshot
        patch.setattr(Store, "write", lambda _, pieces: files.append(b"".join(pieces)))
        patch.setattr("deepening.Checkpointer.start", lambda *_: worst_of(times))
        deepen(sc.flowshop(times), "stepped", path=path)
    assert seen
    for content in files[:: 1 + len(files) // 12]:
        for start in (None, DeepeningStart(at_once=True)):
            path.write_bytes(content)
            result = deepen(sc.flowshop(times), "cpu", path=path, deepening_start=start)
            assert_deepened_to(result, oracles.optimum(times))


def test_auto_leaves_a_long_proof_for_steps_with_probes(monkeypatch):
    seen = probe_before_every_step(monkeypatch, probes.STAKE)
    monkeypatch.setattr(time_budget, "FIRST_SECONDS", 0)
    monkeypatch.setattr(TimeBudget, "_is_beyond", lambda it, reach, _: reach < it.deadline)
    assert_deepened_to(solve("ta030", "auto"), TA030)
    assert seen
