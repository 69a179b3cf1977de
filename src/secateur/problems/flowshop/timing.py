"""The schedule of an order of jobs and its cost, in plain Python and apart from any search."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from secateur.problems.flowshop.terms import Terms


class Operation(NamedTuple):
    """A job's stay on a machine, which has changed over to it since the job before."""

    machine: int
    start: int
    end: int
    changeover: int


def schedule(terms: Terms, order: Sequence[int]) -> list[list[Operation]]:
    """List each job's operations, as early as they can be. One with none has an empty one."""
    free, last, found = [0] * terms.times.shape[1], dict[int, int](), []
    for job in order:
        times, skips, time = terms.times[job].tolist(), terms.skipped[job], int(terms.releases[job])
        route = [machine for machine in range(len(times)) if not skips[machine]]
        changes = {
            machine: int(table[last[machine], job])
            for machine, table in terms.changeovers.items()
            if machine in last
        }
        ready = [free[machine] + changes.get(machine, 0) for machine in route]
        if terms.no_wait:
            before = itertools.accumulate((times[machine] for machine in route), initial=0)
            time = max([time, *(own - gone for own, gone in zip(ready, before, strict=False))])
        operations = []
        for machine, earliest in zip(route, ready, strict=True):
            start = max(time, earliest)
            time = free[machine] = start + times[machine]
            last[machine] = job
            operations.append(Operation(machine, start, time, changes.get(machine, 0)))
        found.append(operations or [Operation(0, time, time, 0)])
    return found


def ends_of(order: Sequence[int], plan: list[list[Operation]]) -> dict[int, int]:
    """Return when each job ends, given the schedule of this order."""
    return {job: own[-1].end for job, own in zip(order, plan, strict=True)}


def lateness(terms: Terms, ends: dict[int, int]) -> dict[int, int]:
    """Return how long after its due time each job ends, of those that have one."""
    return {job: end - int(terms.dues[job]) for job, end in ends.items() if terms.has_due[job]}


def cost(terms: Terms, ends: dict[int, int]) -> int:
    """Return the objective, given when each job ends."""
    weights, grace = terms.weights.tolist(), terms.grace
    overdue = [(int(weights[job]), late) for job, late in lateness(terms, ends).items()]
    match terms.objective:
        case "makespan":
            return max(ends.values())
        case "flow-time":
            return sum(weights[job] * (end - int(terms.releases[job])) for job, end in ends.items())
        case "tardiness":
            return sum(weight * max(late, 0) for weight, late in overdue)
        case "late-jobs":
            return sum(weight for weight, late in overdue if late > grace)
    return max(weight * late for weight, late in overdue)
