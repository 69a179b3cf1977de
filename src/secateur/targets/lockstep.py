"""Primitives for the aligned groups of `Device.lockstep` threads, which are a GPU's warps.

Every thread of a group must make the same calls of `meet`, `least_of_group` and `total_of_group`,
in the same order. The bodies here are for a group of one, as on a CPU.
"""

import math
from typing import Any

import numpy as np

from secateur.targets.primitives import primitive


@primitive
def in_lockstep() -> bool:
    """Return a constant: True on a GPU, where a group takes every path of any of its threads."""
    return False


@primitive
def meet() -> None:
    """Wait for the group. Each thread then sees what the others have written."""


@primitive
def least_of_group(number: int) -> int:
    """Return the least of the group's int64s."""
    return int(number)


@primitive
def total_of_group(number: float | np.float32) -> float:
    """Return the sum of the group's float64s, added in a fixed order."""
    return float(number)


@primitive
def common(records: np.ndarray, index: int) -> Any:
    """Return working memory for the group, shaped like a record that no other group uses.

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
    """Return an integer below 2**31 that rises with `-log(chance) / rate`, to about six digits.

    For chances that are uniform between 0 and 1, each rate has the least time in proportion to it.
    """
    time = -math.log2(chance) / float(rate) if rate > 0 else math.inf
    return int(np.float32(time).view(np.int32))


@primitive
def loose_sum(one: np.float32, other: np.float32) -> np.float32:
    """Add two floats, and let the compiler regroup such sums so that it can vectorise a loop."""
    return one + other
