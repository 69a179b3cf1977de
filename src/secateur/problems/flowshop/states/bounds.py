"""Bounds for the jobs that are left, each from one line on which they must take turns.

A line starts when the first job can reach it, and a job that has left it waits nowhere else. Apart
from that, no job ends before it would if it came next.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from secateur import bitset
from secateur.problems.flowshop.states.data import COUNT, SUM, Plant
from secateur.problems.flowshop.states.lines import PARTS
from secateur.problems.flowshop.states.steps import start, with_job

_JOB = 0xFFF  # a mask that tells the compiler that no index is negative


def scratch_for(plant: Plant) -> tuple[int, Any]:
    """It has each machine's start and work, and each job's cost alone, or -1 if it is placed."""
    jobs, machines = plant.times.shape
    return 2 * machines + jobs, plant.times.dtype.type


def bound(plant: Plant, state: Any, scratch: np.ndarray) -> int:
    machines = len(state.free)
    best = PARTS * _alone(plant, state, scratch)
    for line in range(len(plant.lines)):
        begins = work = 0
        for part in range(PARTS):
            begins += int(scratch[plant.lines[line, part]])
            work += int(scratch[machines + plant.lines[line, part]])
        if plant.aim == SUM:
            best = max(best, _total(plant, state, line, begins + work, scratch))
        elif plant.aim == COUNT:
            best = max(best, PARTS * _late(plant, state, line, begins, scratch))
        else:
            best = max(best, _worst(plant, state, line, begins + work))
    return -(-best // PARTS)


def overall_bound(plant: Plant) -> int:
    """Return the bound while all jobs are left."""
    (jobs, machines), scratch = plant.times.shape, np.zeros(scratch_for(plant)[0], np.int64)
    left, free = np.zeros(-(-jobs // 64), np.uint64), np.zeros(machines, np.int64)
    state = SimpleNamespace(left=left, free=free, weight=0)
    start(plant, state, scratch)
    return bound(plant, state, scratch)


def _alone(plant: Plant, state: Any, scratch: np.ndarray) -> int:
    """Fill the scratch, and return the bound if each job could come next."""
    machines, is_added = len(state.free), plant.aim in (SUM, COUNT)
    for machine in range(machines):
        scratch[machine], scratch[machines + machine] = plant.horizon, 0
    for job in range(len(plant.times)):
        scratch[2 * machines + job] = -1
    total = 0 if is_added else int(state.cost)
    for job in bitset.members(state.left):
        time, elapsed = int(plant.releases[job]), 0
        for machine in range(machines * plant.no_wait):
            if plant.visits[job, machine]:
                time = max(time, _earliest(plant, state, job, machine) - elapsed)
                elapsed += int(plant.times[job, machine])
        for machine in range(machines):
            if plant.visits[job, machine]:
                gap, length = int(plant.gaps[job, machine]), int(plant.times[job, machine])
                time = max(time, _earliest(plant, state, job, machine))
                scratch[machine] = min(scratch[machine], time - gap)
                scratch[machines + machine] += (gap + length) * plant.has_due[job]
                time += length
        before, total = total, with_job(plant, total, job, time)
        scratch[2 * machines + job] = total - before
    return total


def _earliest(plant: Plant, state: Any, job: int, machine: int) -> int:
    free = int(state.free[machine])
    return free + int(plant.gaps[job, machine]) if free else 0


def _total(plant: Plant, state: Any, line: int, time: int, scratch: np.ndarray) -> int:
    """Bound a sum by Smith's rule, from the last job back.

    Lateness is never above tardiness, and any job may leave the line and count as if alone.
    """
    total, later, first = 0, 0, 2 * len(state.free)
    for rank in range(plant.line_jobs.shape[1] - 1, -1, -1):
        job = int(plant.line_jobs[line, rank]) & _JOB
        alone = int(scratch[first + job])
        is_left = int(alone >= 0)  # a factor, as no processor could foresee a branch
        weight, length = (
            is_left * int(plant.weights[job]),
            is_left * int(plant.line_times[line, rank]),
        )
        within = weight * (time - int(plant.line_dues[line, rank]))
        apart = PARTS * max(alone, 0) - length * later
        total += max(within, apart)
        later, time = later + weight * (within > apart), time - length
    return total


def _worst(plant: Plant, state: Any, line: int, time: int) -> int:
    """Bound the worst lateness by Jackson's rule."""
    worst = PARTS * int(state.cost)
    for rank in range(plant.line_jobs.shape[1] - 1, -1, -1):
        length = int(plant.line_times[line, rank])
        if length and bitset.has(state.left, plant.line_jobs[line, rank]):
            lateness, time = time - int(plant.line_dues[line, rank]), time - length
            worst = max(worst, lateness * (plant.lightest if lateness > 0 else plant.heaviest))
    return worst


def _late(plant: Plant, state: Any, line: int, begins: int, scratch: np.ndarray) -> int:
    """Add to the jobs that are surely late the least weight that could clear any overload."""
    time, sure, more, first = begins, 0, 0, 2 * len(state.free)
    longest, lightest, cheap_weight, cheap_length = 1, plant.heaviest, plant.heaviest, 1
    for rank in range(plant.line_jobs.shape[1]):
        job, length = plant.line_jobs[line, rank], int(plant.line_times[line, rank])
        if not bitset.has(state.left, job):
            continue
        weight, sure = int(plant.weights[job]), sure + int(scratch[first + job])
        if length and weight and not scratch[first + job]:
            time, longest, lightest = time + length, max(longest, length), min(lightest, weight)
            if weight * cheap_length < cheap_weight * length:
                cheap_weight, cheap_length = weight, length
            overload = time - int(plant.line_dues[line, rank])
            if overload > 0:
                by_count = lightest * -(-overload // longest)
                more = max(more, by_count, -(-overload * cheap_weight // cheap_length))
    return sure + more
