"""A time of 0 in a table means that a job skips a machine, but the model has it wait its turn."""

import itertools

import numpy as np

from secateur.tables.grid import Grid
from secateur.tables.roles import assigning

_ENUMERATED = 8  # jobs


def check_no_skips(grid: Grid, times: np.ndarray, *, is_turned: bool) -> None:
    """Refuse zeros, unless the least makespan is the same either way. `times` is [job, machine]."""
    is_used = times != 0
    if not is_turned:
        is_used |= [column.is_never_skipped for column in grid.columns]
    steps = np.diff(is_used[:, is_used.any(axis=0)].astype(np.int8), axis=1)
    if not (steps > 0).any() or not (steps < 0).any():  # jobs only leave early, or only join late
        return
    if len(times) <= _ENUMERATED:
        waiting = _least(times.astype(float), np.zeros_like(is_used))
        if waiting <= _least(times.astype(float), ~is_used) * (1 + 1e-12):
            return
    row, place = np.argwhere(~(is_used.T if is_turned else is_used))[0]
    advice = "write a small time such as 0.01"
    if not is_turned:
        headings = [grid.columns[at].heading for at in np.flatnonzero(~is_used.all(axis=0))]
        advice = f"give {assigning(headings, 'no-skip')}"
    cause = (
        "0 means a skipped stage, and those are not supported: the job would still wait for its "
        f"turn there, which can lengthen the plan; to accept that, {advice}"
    )
    raise grid.error_at(int(row), grid.columns[place], cause)


def _least(times: np.ndarray, skipped: np.ndarray) -> float:
    orders = np.array(list(itertools.permutations(range(len(times))))).T
    done = np.zeros(orders.shape)
    for own, passes in zip(times.T, skipped.T, strict=True):
        free = np.zeros(orders.shape[1])
        for position, jobs in enumerate(orders):
            end, skips = np.maximum(free, done[position]) + own[jobs], passes[jobs]
            done[position], free = np.where(skips, done[position], end), np.where(skips, free, end)
    return float(done.max(axis=0).min())
