"""The checks of a flow shop's processing times, and the tables that the bounds read."""

from typing import Any, NamedTuple

import numpy as np

from secateur import InputError, lanes
from secateur.problems.decimals import Scaled
from secateur.toolkit import MAX_SIZE

MAX_JOBS = MAX_SIZE
MAX_MACHINES = 200
MAX_MAKESPAN = 2**62  # leaves room for the differences that the bounds take


class Shop(NamedTuple):
    """A flow shop's data. Its tables hold pairs: a time from the front, then from the back.

    Reversing both the jobs and the machines leaves the makespan unchanged. So the back of a
    schedule is the front of a mirrored shop, and one pass over the pairs serves both ends.
    """

    times: np.ndarray
    """[job, machine], as given."""
    ceiling: int
    """Above the makespan of every order."""
    start: np.ndarray
    """The state of the empty schedule."""
    ends: np.ndarray
    """For each end, a pair with all bits set in its own lane."""
    by_job: np.ndarray
    """[job, pair of machine]."""
    by_machine: np.ndarray
    """[machine, pair of job], flat, with rows of `row_length` and padding for the last vector."""
    folded: np.ndarray
    """The first half of each row of `by_job`: the other is the same in reverse."""
    longest_first: np.ndarray
    """The jobs by falling total time."""
    elapsed: np.ndarray
    """[job, pair of machine]: the job's time before that machine, and after them its total."""
    johnson_orders: np.ndarray
    """[pair of machines, rank]: the jobs in Johnson's order. Only for Johnson's bound."""

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        return "flowshop", (self.times,)


def checked_times(times: Scaled) -> np.ndarray:
    """Return a private int64 copy of the times, or raise an error that says what is wrong."""
    table = times.whole
    if not fits(table):
        advice = times.advice("they") or "; use a coarser unit"
        raise InputError(f"the times are too large: a makespan could reach 2**62{advice}")
    return np.array(table, np.int64, order="C")


def fits(times: np.ndarray) -> bool:
    """Return whether every makespan stays below `MAX_MAKESPAN`."""
    return _longest_makespan(times) < MAX_MAKESPAN


def check_size(jobs: int, machines: int) -> None:
    if not (1 <= jobs <= MAX_JOBS and 1 <= machines <= MAX_MACHINES):
        raise InputError(
            f"a flow shop has 1 to {MAX_JOBS} jobs and 1 to {MAX_MACHINES} machines, "
            f"not {jobs} jobs and {machines} machines"
        )


def row_length(count: int) -> int:
    """Return the length of a row of `count` pairs, padded so that rows start on 16 bytes."""
    return -(-2 * count // 8) * 8


def half_of(machines: int) -> int:
    """Return half the number of machines, counting the middle one if there is one."""
    return (machines + 1) // 2


def build(times: np.ndarray, with_johnson: bool) -> Shop:
    """Build the tables, in the narrowest integer type that holds every makespan."""
    jobs, machines = times.shape
    ceiling = _longest_makespan(times) + 1
    dtype = next(kind for kind in (np.int16, np.int32, np.int64) if ceiling <= np.iinfo(kind).max)
    pairs = np.stack([times, times[:, ::-1]], axis=-1)  # [job, machine, end]
    elapsed = np.pad(np.cumsum(pairs, axis=1), ((0, 0), (1, 0), (0, 0)))
    half = half_of(machines)

    # No machine can start before some job has reached it.
    edge, work = elapsed[:, :-1].min(axis=0), pairs[:, :half].sum(axis=0)
    start = np.concatenate([edge.ravel(), work.ravel(), [0]])

    by_job = np.zeros((jobs, row_length(machines)), dtype)
    by_job[:, : 2 * machines] = pairs.reshape(jobs, -1)
    by_machine = np.zeros((machines, row_length(jobs)), dtype)
    by_machine[:, : 2 * jobs] = pairs.transpose(1, 0, 2).reshape(machines, -1)

    # The threads of a GPU read different rows at once. Those of 4 k pairs would share banks.
    folded = np.pad(by_job[:, : 2 * half], ((0, 0), (0, 4 * (half % 4 == 0))))

    orders = np.zeros((1, 1), np.int16)
    if with_johnson and machines > 1:
        orders = johnson_orders(elapsed[:, :, 0])
    return Shop(
        times=times,
        ceiling=ceiling,
        start=start.astype(dtype),
        ends=np.array([-1, 0, 0, -1], dtype),
        by_job=by_job,
        by_machine=np.pad(by_machine.ravel(), (0, lanes.MAX_WIDTH)),
        folded=folded,
        longest_first=np.argsort(-times.sum(axis=1), kind="stable").astype(np.int16),
        elapsed=elapsed.reshape(jobs, -1).astype(dtype),
        johnson_orders=orders,
    )


def _longest_makespan(times: np.ndarray) -> int:
    """Bound all makespans: each critical operation is the first of its job or of its machine."""
    per_job, per_machine = (sum(times.max(axis=axis).tolist()) for axis in (1, 0))
    return int(per_job + per_machine)


def johnson_orders(elapsed: np.ndarray) -> np.ndarray:
    """Order the jobs by Johnson's rule with time lags (Mitten, 1959) for all machines `k < l`."""
    orders = []
    for k in range(elapsed.shape[1] - 2):
        lead = (elapsed[:, k + 1 : -1] - elapsed[:, [k]]).T  # on k and between the two
        trail = (elapsed[:, k + 2 :] - elapsed[:, [k + 1]]).T  # between the two and on l
        keys = np.where(lead < trail, lead - MAX_MAKESPAN, MAX_MAKESPAN - trail)
        orders.append(np.argsort(keys, axis=1, kind="stable").astype(np.int16))
    return np.concatenate(orders)
