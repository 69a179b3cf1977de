"""The flow shop's beam search, alone and beside iterated greedy."""

from contextlib import closing

import backends
import numpy as np
import oracles
import pytest

import secateur as sc
from secateur.heuristics.runners.walk import ALONE, Walk
from secateur.heuristics.runners.walkers import GpuRunner
from secateur.heuristics.task import HeuristicTask
from secateur.model.scale import WORST, Scale
from secateur.problems.flowshop import beam, heuristic
from secateur.targets import interpreted, records
from secateur.targets.capture import capture


@pytest.fixture
def small(monkeypatch):
    """Several blocks of jobs, and little memory, in shops that plain Python can search."""
    monkeypatch.setattr(beam, "BLOCK", 2)
    monkeypatch.setattr(beam, "MEMORY", 1 << 16)
    monkeypatch.setattr(heuristic, "FEWEST_JOBS", 1)


def new(dtype):
    return records.zeros(1, dtype).view(np.recarray)[0]


def search(times, width, target):
    """Return the schedule that a beam finds or None, and whether it left nothing out."""
    memory, order = new(beam.memory_type(*times.shape)), np.full(len(times), -1)
    beam.begin(interpreted.data_of(sc.flowshop(times).data), memory, width, target, 1.0)
    with np.errstate(over="ignore"):  # as random numbers need
        while (outcome := beam.advance(memory)) == beam.SEARCHING:
            assert memory.count <= width
    if outcome == beam.DIED:
        return None, memory.is_complete
    beam.write_schedule(memory, order)
    assert sorted(order) == list(range(len(times)))
    return order, memory.is_complete


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (5, 1), (6, 4), (7, 3)])
def test_a_wide_beam_is_exact(size, small):
    times = oracles.random_table(*size, seed=4)
    optimum = oracles.optimum(times)
    assert search(times, 200, optimum) == (None, True)
    assert oracles.makespan(times, search(times, 200, optimum + 4)[0]) == optimum


@pytest.mark.parametrize("width", [1, 3])
def test_a_narrow_beam_keeps_to_its_target_and_knows_that_it_left_some_out(width, small):
    times = oracles.random_table(13, 4, seed=0)
    target = oracles.makespan(times, range(13))
    order, is_complete = search(times, width, target)
    assert oracles.makespan(times, order) < target
    assert not is_complete


@pytest.mark.parametrize(
    ("size", "scale"), [((1, 1), 1), ((3, 2), 0), ((6, 3), 1), ((5, 3), 10**15 + 1)]
)
def test_every_step_leaves_a_schedule_with_its_exact_cost(size, scale, small):
    times = oracles.random_table(*size, seed=1) * scale
    problem, chance = sc.flowshop(times), np.random.default_rng(0)
    shop, memory = (
        interpreted.data_of(problem.data),
        new(records.record(**problem.heuristic.memory)),
    )
    best, cost = np.zeros(len(times), np.int64), WORST
    for _ in range(80):
        with np.errstate(over="ignore"):
            cost = problem.heuristic.step(shop, memory, best, cost, int(chance.integers(2**62)))
        assert (sorted(best), cost) == (list(range(len(times))), oracles.makespan(times, best))
    assert cost == oracles.optimum(times)
    assert memory.floor == cost or scale > 1


def test_a_beam_finds_the_optimum_of_200_jobs_and_repeats_itself():
    first, second = (Walk(sc.read("ta091"), Scale(), (3,), backends.silent) for _ in range(2))
    best = first.advance(20_000, None)
    assert best == second.advance(20_000, None)
    assert best.cost == oracles.makespan(sc.read("ta091").data.times, best.order) == 10862


def test_the_code_can_be_cached():
    assert capture(
        HeuristicTask.of(sc.read("ta031"), Scale()).source(ALONE, on_cpu=True)
    ).fingerprint()


@pytest.mark.parametrize("size", [(30, 1), (2000, 200)])
def test_the_memory_is_bounded(size):
    assert beam.memory_type(*size).itemsize < 1.15 * beam.MEMORY


def test_a_gpu_walks_without_a_beam():
    task = HeuristicTask.of(sc.read("ta031"), Scale())
    with closing(GpuRunner(task, backends.device("simulator"), (0,), backends.silent)) as runner:
        assert "beam" in task.memory_type().memories.names
        assert "beam" not in runner._arrays.memories.dtype.names
