"""An instance's times, checked, and the tables that the bounds read."""

from typing import Any, NamedTuple

import numpy as np

from secateur.errors import InputError
from secateur.model.checks import integer_table
from secateur.model.spaces import MAX_SIZE
from secateur.targets import lanes

MAX_JOBS = MAX_SIZE
MAX_MACHINES = 200
MAX_MAKESPAN = 2**62  # leaves room for the differences that the bounds take


class Shop(NamedTuple):
    """The tables hold pairs: a time seen from the front, then its mirror image from the back.

    Reversing both the jobs and the machines leaves the makespan unchanged. So the back of a
    schedule is the front of a mirrored shop, and one pass over the pairs serves both ends.
    """

    times: np.ndarray
    """[job, machine], as given."""
    ceiling: int
    """Above the makespan of every order."""
    start: np.ndarray
    """The state of the empty schedule."""
    by_job: np.ndarray
    """[job, pair of machine]."""
    by_machine: np.ndarray
    """[machine, pair of job], flat, with rows of `row_length` and padding for the last vector."""
    longest_first: np.ndarray
    """The jobs by falling total time."""
    elapsed: np.ndarray
    """[end, job, machine]: the job's time before that machine. Only for Johnson's bound."""
    johnson_orders: np.ndarray
    """[pair of machines, rank]: the jobs in Johnson's order. Only for Johnson's bound."""


def checked_times(times: Any) -> np.ndarray:
    """A private int64 copy of a table of times, or an error that points at what is wrong."""
    table = integer_table("times", times)
    check_size(*table.shape)
    if (table < 0).any():
        job, machine = np.argwhere(table < 0)[0]
        raise InputError(f"times[{job}][{machine}] is negative: {table[job, machine]}")
    if _longest_makespan(table) >= MAX_MAKESPAN:
        raise InputError(
            "the times are too large: a makespan could reach 2**62; use a coarser unit"
        )
    return np.array(table, np.int64, order="C")


def check_size(jobs: int, machines: int) -> None:
    """Refuse a shop that is empty or beyond the limits."""
    if not (1 <= jobs <= MAX_JOBS and 1 <= machines <= MAX_MACHINES):
        raise InputError(
            f"a flow shop has 1 to {MAX_JOBS} jobs and 1 to {MAX_MACHINES} machines, "
            f"not {jobs} jobs and {machines} machines"
        )


def row_length(count: int) -> int:
    """The elements in a row of `count` pairs, padded so that rows start on 16 bytes."""
    return -(-2 * count // 8) * 8


def build(times: np.ndarray, with_johnson: bool) -> Shop:
    """The tables, in the narrowest integers that hold every makespan."""
    jobs, machines = times.shape
    ceiling = _longest_makespan(times) + 1
    dtype = next(kind for kind in (np.int16, np.int32, np.int64) if ceiling <= np.iinfo(kind).max)
    pairs = np.stack([times, times[:, ::-1]], axis=-1)  # [job, machine, end]
    before = np.cumsum(pairs, axis=1) - pairs

    # No machine can start before some job has reached it.
    edge = before.min(axis=0)
    rest = pairs.sum(axis=0) + edge[::-1, ::-1]
    start = np.concatenate([edge.ravel(), rest.ravel(), [0]])

    by_job = np.zeros((jobs, row_length(machines)), dtype)
    by_job[:, : 2 * machines] = pairs.reshape(jobs, -1)
    by_machine = np.zeros((machines, row_length(jobs)), dtype)
    by_machine[:, : 2 * jobs] = pairs.transpose(1, 0, 2).reshape(machines, -1)

    elapsed, orders = np.zeros((1, 1, 1), dtype), np.zeros((1, 1), np.int16)
    if with_johnson and machines > 1:
        totals = pairs.sum(axis=1, keepdims=True)
        elapsed = np.concatenate([before, totals], axis=1).transpose(2, 0, 1).astype(dtype)
        orders = _johnson_orders(elapsed[0].astype(np.int64))
    return Shop(
        times=times,
        ceiling=ceiling,
        start=start.astype(dtype),
        by_job=by_job,
        by_machine=np.pad(by_machine.ravel(), (0, lanes.MAX_WIDTH)),
        longest_first=np.argsort(-times.sum(axis=1), kind="stable").astype(np.int16),
        elapsed=elapsed,
        johnson_orders=orders,
    )


def _longest_makespan(times: np.ndarray) -> int:
    """Each operation on a critical path is the first there of its job or of its machine."""
    per_job, per_machine = (sum(times.max(axis=axis).tolist()) for axis in (1, 0))
    return int(per_job + per_machine)


def _johnson_orders(elapsed: np.ndarray) -> np.ndarray:
    """Johnson's rule with time lags (Mitten, 1959), for machines `k < l`, by `k` and then `l`."""
    orders = []
    for k in range(elapsed.shape[1] - 2):
        lead = (elapsed[:, k + 1 : -1] - elapsed[:, [k]]).T  # on k and between the two
        trail = (elapsed[:, k + 2 :] - elapsed[:, [k + 1]]).T  # between the two and on l
        keys = np.where(lead < trail, lead - MAX_MAKESPAN, MAX_MAKESPAN - trail)
        orders.append(np.argsort(keys, axis=1, kind="stable").astype(np.int16))
    return np.concatenate(orders)
