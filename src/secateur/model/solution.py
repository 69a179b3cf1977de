"""A solution as it travels between workers."""

from typing import NamedTuple


class Solution(NamedTuple):
    """The item at each position, and the key (see `Scale`) of what its finder says it costs."""

    cost: int
    order: tuple[int, ...]
