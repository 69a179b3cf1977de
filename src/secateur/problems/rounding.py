"""Computed numbers whose digits are too many for 64 bits."""

from collections.abc import Callable

import numpy as np

from secateur.problems.decimals import Scaled
from secateur.toolkit import counted

_PARTS = 10**9  # an entry may move by one in so many


def fitted(fits: Callable[..., bool], *tables: Scaled) -> list[Scaled]:
    """With as few decimals dropped as it takes to pass `fits`; unchanged if that cannot be done."""
    present, spent = list(tables), set()
    while not fits(*(table.whole for table in present)):
        open_ = [at for at in range(len(tables)) if at not in spent]
        if not open_:
            return list(tables)
        at = max(open_, key=lambda each: present[each].decimals)
        if coarser := _rounded(tables[at], present[at].decimals - 1):
            present[at] = coarser
        else:
            spent.add(at)
    return present


def _rounded(table: Scaled, decimals: int) -> Scaled | None:
    """If only computed entries change, and each by little."""
    if table.computed is None or decimals < 0:
        return None
    step = 10 ** (table.decimals - decimals)
    sizes = abs(table.whole)
    steps = (sizes + step // 2) // step
    if (abs(steps * step - sizes) * _PARTS > np.where(table.computed, sizes, 0)).any():
        return None
    whole = np.where(table.whole < 0, -steps, steps)
    return Scaled(whole, decimals, rounded_to=counted(decimals, "decimal"))
