"""Order jobs on one machine so that the weighted sum of their tardiness is least."""

from collections import namedtuple

import numpy as np

import secateur as sc

Jobs = namedtuple("Jobs", "duration due weight")


def start(jobs, state):
    for job in range(len(jobs.due)):
        sc.bitset.add(state.left, job)


def step(jobs, state, job):
    if not sc.bitset.has(state.left, job):
        return sc.INFEASIBLE
    sc.bitset.remove(state.left, job)
    state.time += jobs.duration[job]
    return jobs.weight[job] * max(0, state.time - jobs.due[job])


def bound(jobs, state):
    """Each job that is left could at best come next."""
    total = 0
    for job in sc.bitset.members(state.left):
        total += jobs.weight[job] * max(0, state.time + jobs.duration[job] - jobs.due[job])
    return total


def tardiness(duration, due, weight):
    return sc.StateProblem(
        data=Jobs(np.asarray(duration), np.asarray(due), np.asarray(weight)),
        key={"left": sc.Set(len(due))},
        other={"time": np.int64},  # it follows from the key, so it need not be compared
        choices=len(due),
        steps=len(due),
        start=start,
        step=step,
        bound=bound,
    )


if __name__ == "__main__":
    draw = np.random.default_rng(0).integers
    print(sc.solve(tardiness(draw(1, 100, 16), draw(0, 600, 16), draw(1, 10, 16))))
