"""Primitives for threads that share one job: the aligned groups of `Device.lockstep` threads.

Every thread of a group must make the same calls of `meet`, `least_of_group` and `total_of_group`,
in the same order. The bodies here are for a group of one, as on a CPU.
"""

import math
from typing import Any

import numpy as np

from secateur.targets.primitives import primitive


@primitive
def in_lockstep() -> bool:
    """True on a GPU, where a group takes every path that one of its threads does. A constant."""
    return False


@primitive
def meet() -> None:
    """Wait for the group. Each thread then sees what the others have written."""


@primitive
def least_of_group(number: int) -> int:
    """The least of the group's int64s."""
    return int(number)


@primitive
def total_of_group(number: float | np.float32) -> float:
    """The sum of the group's float64s, added in a fixed order."""
    return float(number)


@primitive
def common(records: np.ndarray, index: int) -> Any:
    """Working memory for the group, shaped like a record that no other group uses.

    The content is unspecified. A GPU uses its shared memory where the record is small, and
    otherwise, like a CPU, the record itself. A kernel may call this once.
    """
    return records[index]


@primitive
def add_in_group(array: np.ndarray, index: int, value: int) -> None:
    """Add to an int32 that others of the group may be adding to."""
    array[index] += np.int32(value)


@primitive
def waiting_time(chance: np.float32, rate: np.float32) -> int:
    """An integer below 2**31 that rises with `-log(chance) / rate`, to about six digits.

    For chances that are uniform between 0 and 1, each rate has the least time in proportion to it.
    """
    time = -math.log2(chance) / float(rate) if rate > 0 else math.inf
    return int(np.float32(time).view(np.int32))


@primitive
def loose_sum(one: np.float32, other: np.float32) -> np.float32:
    """A sum that the compiler may regroup with others, so that a loop of them becomes vectors."""
    return one + other
