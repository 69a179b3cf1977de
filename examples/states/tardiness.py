"""Order jobs on one machine for the least weighted tardiness. A solution lists them last first."""

from collections import namedtuple

import numpy as np

import secateur as sc

Jobs = namedtuple("Jobs", "duration due weight may_follow")


def start(jobs, state):
    sc.bitset.fill(state.left, len(jobs.due))
    state.end = jobs.duration.sum()


def step(jobs, state, job):
    if not sc.bitset.has(state.left, job):
        return sc.INFEASIBLE
    sc.bitset.remove(state.left, job)
    state.end -= jobs.duration[job]
    return jobs.weight[job] * max(0, state.end + jobs.duration[job] - jobs.due[job])


def options(jobs, state, out):
    for job in sc.bitset.members(state.left):
        if jobs.due[job] >= state.end:  # it is on time even if it comes last, so let it
            sc.bitset.clear(out)
            sc.bitset.add(out, job)
            return
        if sc.bitset.is_subset(state.left, jobs.may_follow[job]):
            sc.bitset.add(out, job)


def tardiness(duration, due, weight):
    """By Emmons's rule, a job need never follow one that is longer, due later and lighter."""
    count, marks = len(due), np.column_stack([duration, due, np.negative(weight)])
    no_worse = (marks[:, None] <= marks).all(axis=2)
    may_follow = ~no_worse | (no_worse.T & np.tri(count, dtype=bool))  # twins go by number
    jobs = Jobs(*map(np.asarray, (duration, due, weight)), sc.bitset.from_flags(may_follow))
    fields = {"key": {"left": sc.Set(count)}, "other": {"end": int}}  # the key implies the end
    functions = {"start": start, "step": step, "options": options, "bound": lambda jobs, state: 0}
    return sc.StateProblem(data=jobs, choices=count, steps=count, **fields, **functions)


if __name__ == "__main__":
    draw = np.random.default_rng(0).integers
    print(sc.solve(tardiness(draw(1, 100, 30), draw(0, 1200, 30), draw(1, 10, 30))))
