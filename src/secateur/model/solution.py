"""A solution as it travels between workers."""

from typing import NamedTuple


class Solution(NamedTuple):
    """The item at each position, and the key (see `Scale`) of the cost that its finder claims."""

    cost: int
    order: tuple[int, ...]
