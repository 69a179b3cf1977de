"""Order jobs on one machine so that the weighted sum of their lateness is least.

python examples/weighted_tardiness.py [auto|cpu|gpu]
secateur solve examples/tardiness/loose.csv --model examples/weighted_tardiness.py:read
"""

import sys
from typing import NamedTuple

import numpy as np

import secateur as sc


class Jobs(NamedTuple):
    duration: np.ndarray
    due: np.ndarray
    weight: np.ndarray


def random_jobs(count, seed=0):
    random = np.random.default_rng(seed)
    duration = random.integers(1, 100, count)
    due = random.integers(0, duration.sum() * 0.7, count)
    return Jobs(duration, due, random.integers(1, 10, count))


def cost(jobs, order):
    time = total = 0
    for job in order:
        time += jobs.duration[job]
        total += jobs.weight[job] * max(0, time - jobs.due[job])
    return total


def bound(jobs, order, fixed):
    """Each job that is not fixed could at best come next."""
    time = total = 0
    for job in order[:fixed]:
        time += jobs.duration[job]
        total += jobs.weight[job] * max(0, time - jobs.due[job])
    for job in order[fixed:]:
        total += jobs.weight[job] * max(0, time + jobs.duration[job] - jobs.due[job])
    return total


def read(path):
    """Make the problem of a CSV file with the columns duration, due and weight."""
    duration, due, weight = np.loadtxt(path, np.int64, delimiter=",", skiprows=1, ndmin=2).T
    jobs = Jobs(duration, due, weight)
    return sc.Problem(sc.Permutation(len(due)), data=jobs, cost=cost, bound=bound)


def main(device="auto"):
    jobs = random_jobs(10)
    space = sc.Permutation(len(jobs.due))

    # A cost is enough to try every order.
    everything = sc.solve(sc.Problem(space, data=jobs, cost=cost), device="cpu")

    # A bound rules most of them out. A wrong one would give a false proof, so check it.
    problem = sc.Problem(space, data=jobs, cost=cost, bound=bound)
    sc.check(problem, time_limit=1)

    # The same two functions run on a GPU.
    pruned = sc.solve(problem, device=device)
    print(everything, pruned, sep="\n\n")
    return everything, pruned


if __name__ == "__main__":
    main(*sys.argv[1:])
