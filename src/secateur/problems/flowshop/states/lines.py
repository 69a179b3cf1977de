"""The *lines* on which bounds make jobs take turns: single machines, and means of two.

A mean gives a higher bound for a sum than either machine, as one order of jobs has to suit both.
"""

import itertools
from typing import NamedTuple

import numpy as np

from secateur.problems.flowshop.terms import Terms

PARTS = 2
"""The machines of a line, which may be the same. Its times are their sums."""
_FOR_SUMS, _MOST_PAIRED, _SAMPLES = 8, 16, 96  # lines, machines and partial schedules


class Lines(NamedTuple):
    """Tables of [line, rank], with the jobs in the order that is best on each line."""

    machines: np.ndarray
    """[line, part]."""
    jobs: np.ndarray
    times: np.ndarray
    """With the gap before each job. It is 0 for one that skips the line or has no due time."""
    dues: np.ndarray
    """When a job must leave the line to be on time."""


def tables(
    terms: Terms,
    gaps: np.ndarray,
    dues: np.ndarray,
    has_due: np.ndarray,
    weights: np.ndarray | None,
    never: int,
) -> Lines:
    """Order each machine by due times or, for a sum with these `weights`, a few lines by ratio."""
    times = terms.times
    machines = np.arange(times.shape[1]).repeat(PARTS).reshape(-1, PARTS)
    if weights is not None:
        machines = _chosen(terms, gaps, weights, np.array([*machines, *_pairs(terms)]))
    tails = times.sum(axis=1, keepdims=True) - times.cumsum(axis=1)
    is_on = ~terms.skipped[:, machines].any(axis=2) & has_due[:, None]
    lengths = np.where(is_on, (times + gaps)[:, machines].sum(axis=2), 0).T
    latest = np.where(is_on, (dues[:, None] - tails)[:, machines].sum(axis=2), PARTS * never).T
    order = np.argsort(latest, stable=True) if weights is None else _by_ratio(lengths, weights)
    return Lines(machines, order, *(np.take_along_axis(x, order, 1) for x in (lengths, latest)))


def _pairs(terms: Terms) -> list[tuple[int, int]]:
    """List the pairs of the busiest machines that no job skips."""
    shared = np.flatnonzero(~terms.skipped.any(axis=0))
    busiest = shared[np.argsort(-terms.times.sum(axis=0)[shared], stable=True)[:_MOST_PAIRED]]
    return list(itertools.combinations(busiest.tolist(), 2))


def _chosen(terms: Terms, gaps: np.ndarray, weights: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Take in turn the line that adds most to the bounds of a sample of partial schedules."""
    times, (starts, is_left) = terms.times, _sample(terms.times.astype(float))
    totals = times.sum(axis=1, keepdims=True)
    bounds = np.empty((len(lines), _SAMPLES))
    for at, line in enumerate(lines):
        is_on = terms.skipped[:, line].sum(axis=1) == 0
        lengths = is_on * (times + gaps)[:, line].mean(axis=1)
        tails = (totals - times.cumsum(axis=1)[:, line] * is_on[:, None]).mean(axis=1)
        order = np.argsort(lengths / (weights + 1e-9))
        turns = starts[:, line].mean(axis=1, keepdims=True) + (is_left * lengths)[:, order].cumsum(
            1
        )
        ends = np.where(is_on[order], turns, starts[:, :1]) + tails[order]
        bounds[at] = (ends * (is_left * weights)[:, order]).sum(axis=1)
    best, chosen = np.zeros(_SAMPLES), []
    for _ in range(min(_FOR_SUMS, len(lines))):
        chosen.append(int(np.maximum(bounds, best).sum(axis=1).argmax()))
        best, bounds[chosen[-1]] = np.maximum(best, bounds[chosen[-1]]), 0
    return lines[chosen]


def _sample(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw beginnings that lean to short jobs. Return when machines go on, and the jobs left."""
    jobs, chance, totals = len(times), np.random.default_rng(0), times.sum(axis=1)
    orders = np.argsort(totals + chance.normal(0, 1.5 * totals.std(), (_SAMPLES, jobs)))
    depths = chance.integers(jobs // 5, 3 * jobs // 5 + 1, _SAMPLES)
    free, ends = np.zeros((_SAMPLES, times.shape[1])), times.cumsum(axis=1)
    for depth in range(depths.max()):
        own, length = ends[orders[:, depth]], times[orders[:, depth]]
        after = own + np.maximum.accumulate(free - own + length, axis=1)
        free = np.where(depth < depths[:, None], after, free)
    return free, np.argsort(orders) >= depths[:, None]


def _by_ratio(times: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sort each row by time over weight, exactly. A bound in a wrong order would be too high."""
    scale, shares = int(weights.max()) ** 2, weights.tolist()  # which keeps unequal ratios apart

    def ranked(row: list[int]) -> list[int]:
        keys = [(not w, time * scale // (w or 1)) for time, w in zip(row, shares, strict=True)]
        return sorted(range(len(row)), key=keys.__getitem__)

    return np.array([ranked(row) for row in times.tolist()])
