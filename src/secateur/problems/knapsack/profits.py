"""A knapsack's profits in the units of its cost: whole if 64 bits allow, and otherwise floats."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from secateur import InputError


class Profits(NamedTuple):
    """The profit of a piece of each item, times `10**decimals`."""

    exact: Sequence[Fraction | int]
    decimals: int
    kind: type[int] | type[float]

    @property
    def bits(self) -> int:
        """The bits that a sum of this kind holds exactly."""
        return 53 if self.kind is float else 62

    def array(self) -> np.ndarray:
        return np.array([*map(self.kind, self.exact)], self.kind)


def scaled(profits: Sequence[Fraction], pieces: Sequence[int]) -> Profits:
    """Choose the units of the cost, so that no choice of these pieces overflows it."""
    total = sum(abs(profit) * max(count, 1) for profit, count in zip(profits, pieces, strict=True))
    parts = math.lcm(*(profit.denominator for profit in profits))
    decimals = next((power for power in range(19) if 10**power % parts == 0), None)
    if decimals is None or (decimals > 0 and total * 10**decimals >= 2**62):
        found = Profits([*profits], 0, float)
    else:
        found = Profits([profit * 10**decimals for profit in profits], decimals, int)
    if total * 10**found.decimals >= 2**found.bits:
        raise InputError(
            f"the profits add up to more than 2**{found.bits}; round them, or use a coarser unit"
        )
    return found
