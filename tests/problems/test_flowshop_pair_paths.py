"""The paths of a block of pairs on every device, against the two machines run job by job."""

import backends
import numpy as np
import oracles
import pytest

import secateur as sc
from secateur import lanes
from secateur.model.task import Task
from secateur.problems.flowshop import pair_paths
from secateur.problems.flowshop.pair_paths import PAIRS
from secateur.targets.primitives import thread_count, thread_index, unpack

MACHINES, BLOCKS = 5, 2


def longest_path(times, free, first, last):
    """Return when the last machine can be done with the free jobs, less its own work on them."""
    rows = [row for job, row in enumerate(times.tolist()) if free >> job & 1]
    finish = oracles.pair_finish(rows, first, last, [0] * MACHINES, tries_all=False)
    return finish - sum(row[last] for row in rows)


def kernel_for(shop):
    plus_paths = pair_paths.adder(shop)

    def kernel(packed, sets, paths):
        shop = unpack(packed)
        for row in range(thread_index(), len(sets) * BLOCKS, thread_count()):
            terms = paths[row * PAIRS : (row + 1) * PAIRS]
            lanes.store(terms, 0, plus_paths(shop, row % BLOCKS, sets[row // BLOCKS], terms))

    return kernel


@pytest.mark.parametrize("kind", backends.EVERY)
@pytest.mark.parametrize(("jobs", "scale"), [(30, 1), (31, 10**3), (64, 1), (61, 10**12)])
def test_paths_are_those_of_johnsons_order(kind, jobs, scale):
    times = oracles.random_table(jobs, MACHINES, seed=jobs) * scale
    problem, random = sc.flowshop(times, bound="both"), np.random.default_rng(jobs)
    task, everything = Task(problem), 2**jobs - 1
    drawn = random.integers(everything, size=(2, 10), dtype=np.uint64, endpoint=True)
    sets = [0, 1, 1 << jobs - 1, everything, *drawn[0].tolist(), *(drawn[0] & drawn[1]).tolist()]
    terms = np.arange(len(sets) * BLOCKS * PAIRS, dtype=pair_paths.dtype_of(problem.data))

    arrays = [task.packed, np.array(sets, np.uint64), terms]
    paths = backends.run_kernel(kind, kernel_for(problem.data), arrays)[2] - terms

    pairs = [(k // 2, MACHINES - 1 - back // 2) for k, _, back in task.data.pair_places.tolist()]
    assert paths.tolist() == [longest_path(times, free, *pair) for free in sets for pair in pairs]
