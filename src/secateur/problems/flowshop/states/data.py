"""The tables that the search of a shop reads."""

from typing import Any, NamedTuple

import numpy as np

from secateur.problems.flowshop.states import lines
from secateur.problems.flowshop.terms import Terms

SUM, COUNT, WORST_OF = range(3)
"""What a cost makes of the jobs' weighted lateness. Flow time is lateness from the release, and the
makespan is the worst lateness from 0."""
_AIMS = {"flow-time": SUM, "tardiness": SUM, "late-jobs": COUNT}
_MOST_GAPS = 10**7  # pairs of jobs times machines


class Plant(NamedTuple):
    """A shop's data. See `Lines` for the tables of those."""

    aim: int
    is_direct: bool
    """Whether every job waits its turn at every machine, with no changeover."""
    no_wait: bool
    has_changeovers: bool
    has_releases: bool
    horizon: int
    least_cost: int
    """The cost of no jobs. For a worst lateness, that of any job is no less."""
    lightest: int
    heaviest: int
    times: np.ndarray
    visits: np.ndarray
    releases: np.ndarray
    dues: np.ndarray
    has_due: np.ndarray
    weights: np.ndarray
    """They are 0 for a job without a due time."""
    table_of: np.ndarray
    """[machine]: its place in `changeovers`, or -1."""
    changeovers: np.ndarray
    gaps: np.ndarray
    """[job, machine]: the least time that the machine stands between any other job and this."""
    lines: np.ndarray
    line_jobs: np.ndarray
    line_times: np.ndarray
    line_dues: np.ndarray
    first_order: np.ndarray

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        own: Terms = report.terms
        jobs = own.times, own.skipped, own.releases, own.dues, own.has_due, own.weights
        numbers = (each.astype(np.int64) for each in jobs)
        return "shop", (own.objective, own.no_wait, *numbers, *sorted(own.changeovers.items()))


def plant_of(terms: Terms) -> Plant:
    """Work out all tables, in 32 bits if every weighted sum fits."""
    aim, times, visits = _AIMS.get(terms.objective, WORST_OF), terms.times, ~terms.skipped
    dues, has_due, weights = _deadlines(terms)
    span = terms.horizon + int(abs(dues).max())
    kind = np.int32 if 4 * span * (1 + int(weights.sum())) < 1 << 31 else np.int64
    shared = list({id(each): each for each in terms.changeovers.values()}.values())
    table_of = np.full(times.shape[1], -1, np.int16)
    for machine, table in terms.changeovers.items():
        table_of[machine] = next(at for at, each in enumerate(shared) if each is table)
    gaps = _gaps(terms)
    tables = lines.tables(terms, gaps, dues, has_due, weights if aim == SUM else None, span)
    urgency = np.where(has_due, np.maximum(dues, terms.releases + times.sum(axis=1)), span)
    return Plant(
        aim=aim,
        is_direct=bool(visits.all() and not terms.no_wait and not shared),
        no_wait=terms.no_wait,
        has_changeovers=bool(shared),
        has_releases=bool(terms.releases.any()),
        horizon=terms.horizon,
        least_cost=min(0, int((-dues * weights).min())) * (aim == WORST_OF),
        lightest=int(weights[has_due].min()),
        heaviest=int(weights.max()),
        times=times.astype(kind),
        visits=visits,
        releases=terms.releases.astype(kind),
        dues=dues.astype(kind),
        has_due=has_due,
        weights=weights.astype(kind),
        table_of=table_of,
        changeovers=np.array(shared or [np.zeros((1, 1))], kind),
        gaps=gaps.astype(kind),
        lines=tables.machines.astype(np.int16),
        line_jobs=tables.jobs.astype(np.int16),
        line_times=tables.times.astype(kind),
        line_dues=tables.dues.astype(kind),
        first_order=np.argsort(urgency, stable=True).astype(np.int16),
    )


def _deadlines(terms: Terms) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the times from which lateness counts, which jobs have one, and their weights."""
    every, weights = np.ones(len(terms.times), bool), terms.weights
    if terms.objective == "makespan":
        return np.zeros(len(every), np.int64), every, every.astype(np.int64)
    if terms.objective == "flow-time":
        return terms.releases, every, weights.astype(np.int64)
    dues = terms.dues + terms.grace * (terms.objective == "late-jobs")
    return dues, terms.has_due, np.where(terms.has_due, weights, 0).astype(np.int64)


def _gaps(terms: Terms) -> np.ndarray:
    """Find the least changeovers, and the least idle times that a ban on waiting enforces."""
    times, (jobs, machines) = terms.times, terms.times.shape
    gaps, is_other = np.zeros_like(times), ~np.eye(jobs, dtype=bool)
    if jobs == 1:
        return gaps
    if terms.no_wait and not terms.skipped.any() and jobs**2 * machines <= _MOST_GAPS:
        ends = times.cumsum(axis=1)
        overlaps = ends[:, None] - (ends - times)[None]  # [before, after, machine]
        needs = overlaps.copy()
        for machine, table in terms.changeovers.items():
            needs[:, :, machine] += table
        idle = needs.max(axis=2, keepdims=True) - overlaps
        return np.asarray(idle.min(axis=0, where=is_other[..., None], initial=terms.horizon))
    for machine, table in terms.changeovers.items():
        may_precede = is_other & ~terms.skipped[:, [machine]]
        gaps[:, machine] = table.min(axis=0, where=may_precede, initial=table.max())
    return np.where(terms.skipped, 0, gaps)
