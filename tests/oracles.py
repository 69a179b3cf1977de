"""Slow and obvious versions of what the product computes. They share no code with it."""

import itertools

import numpy as np
from hypothesis import strategies as st

from secateur.model import bitset, spaces
from secateur.model.incremental import decision


def tables(jobs, machines, largest=30):
    """Generate tables of processing times. Small times make ties and zeros common."""
    row = st.lists(st.integers(0, largest), min_size=machines, max_size=machines)
    return st.lists(row, min_size=jobs, max_size=jobs).map(np.array)


def random_table(jobs, machines, seed, largest=99):
    return np.random.default_rng(seed).integers(0, largest + 1, (jobs, machines))


def finish_times(times, jobs, start):
    finish = list(start)
    for job in jobs:
        ready = 0
        for machine, time in enumerate(times[job]):
            ready = finish[machine] = max(ready, finish[machine]) + int(time)
    return finish


def makespan(times, order):
    return finish_times(times, order, [0] * len(times[0]))[-1]


def all_makespans(times):
    """Every order, lexicographically, with its makespan."""
    orders = np.array(list(itertools.permutations(range(len(times)))))
    finish = np.zeros((len(orders), times.shape[1]), np.int64)
    for jobs in orders.T:
        ready = 0
        for machine in range(times.shape[1]):
            ready = finish[:, machine] = (
                np.maximum(ready, finish[:, machine]) + times[jobs, machine]
            )
    return dict(zip(map(tuple, orders.tolist()), finish[:, -1].tolist(), strict=True))


def optimum(times):
    return min(all_makespans(times).values())


def _earliest(rows):
    """No machine starts before some job can have reached it."""
    arrivals = [itertools.accumulate(row[:-1], initial=0) for row in rows]
    return list(map(min, zip(*arrivals, strict=True)))


def ends(times, front, back):
    """When each machine is free, and what must follow its last free job. `back` ends the order."""
    rows, mirrored = times.tolist(), times[:, ::-1].tolist()
    heads = finish_times(rows, front, _earliest(rows))
    tails = finish_times(mirrored, back[::-1], _earliest(mirrored))[::-1]
    return heads, tails, [job for job in range(len(times)) if job not in front + back]


def one_machine_bound(times, front, back):
    heads, tails, free = ends(times, front, back)
    return max(map(sum, zip(heads, *times[free].tolist(), tails, strict=True)))


def pair_finish(rows, first, last, heads, *, tries_all):
    """When `last` can be done, with no queue after `first`: by Johnson's rule or by every order."""
    jobs = [(row[first], sum(row[first + 1 : last]), row[last]) for row in rows]
    jobs.sort(key=lambda job: (0, job[0] + job[1]) if job[0] < job[2] else (1, -job[1] - job[2]))
    finishes = []
    for order in itertools.permutations(jobs) if tries_all else [jobs]:
        on_first, on_last = heads[first], heads[last]
        for before, between, after in order:
            on_first += before
            on_last = max(on_last, on_first + between) + after
        finishes.append(on_last)
    return min(finishes)


def johnson_bound(times, front, back):
    """Solve each two-machine relaxation by trying every order, not by Johnson's rule."""
    heads, tails, free = ends(times, front, back)
    bound = one_machine_bound(times, front, back)
    rows = times[free].tolist()
    for first, last in itertools.combinations(range(times.shape[1]), 2):
        bound = max(bound, pair_finish(rows, first, last, heads, tries_all=True) + tails[last])
    return bound


def _lead(times, jobs):
    edge = finish_times(times, jobs, _earliest(times.tolist()))
    return min(edge[3 * len(edge) // 4] - edge[0], 2**47) + 1


def tree_size(times, cutoff, bound="one-machine", branching="adaptive", front=(), back=(), dial=0):
    """The nodes of a search that no solution survives."""
    screen = johnson_bound if bound == "johnson" else one_machine_bound
    free = [job for job in range(len(times)) if job not in front + back]
    sides = []
    for children in ([((*front, j), back) for j in free], [(front, (j, *back)) for j in free]):
        bounds = [(screen(times, *child), child) for child in children]
        sides.append([(value, child) for value, child in bounds if value < cutoff])
    leads = [_lead(times, front), _lead(times[:, ::-1], back[::-1])]
    leads = [leads[0] * (5 + max(0, dial)), leads[1] * (5 + max(0, -dial))]
    chosen = {
        "forward": sides[0],
        "alternating": sides[len(front + back) % 2],
        "adaptive": sides[len(sides[1]) * leads[1] < len(sides[0]) * leads[0]],
    }[branching]
    kept = [
        child for _, child in chosen if bound != "both" or johnson_bound(times, *child) < cutoff
    ]
    return 1 + sum(tree_size(times, cutoff, bound, branching, *child, dial) for child in kept)


def intervals(work):
    """The work as sorted intervals of the tree's leaves: factoradic, or in mixed radix.

    A digit is an item's rank among those still free. Where positions are filled from left to
    right, the leaves are the solutions in lexicographic order. This view is for trees that
    branch on positions only.
    """
    merged = []
    for start, stop in sorted(_interval(work.space, each) for each in subproblems(work)):
        joins = merged and merged[-1][1] == start
        merged.append((merged.pop()[0] if joins else start, stop))
    return merged


def _interval(space, decisions):
    placed = []
    start, leaves = 0, spaces.solution_count(space)
    for position, item in decisions:
        choices = spaces.choices(space, position, placed)
        leaves //= len(choices)
        start += choices.index(item) * leaves
        placed.append(item)
    return start, start + leaves


def subproblems(work):
    """Each open child, as the (position, item) decisions that lead to it."""
    for unit in work.units:
        path = list(zip(unit["positions"].tolist(), unit["items"].tolist(), strict=True))
        for row, item in np.argwhere(bitset.to_flags(unit["open"][: unit["rows"]])).tolist():
            yield [decision(*step) for step in [*path[:row], (path[row][0], item)][1:]]
