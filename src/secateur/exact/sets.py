"""The explorer's operations on sets of items. A GPU does them in 32 bits where that is enough."""

import numpy as np

from secateur.model import bitset
from secateur.targets.capture import model


def narrow(items: np.ndarray) -> None:
    """Change nothing, but let the compiler know which bits are never set."""
    if model.items <= 32:
        items[0] = np.uint32(items[0])


def least(items: np.ndarray) -> int:
    """The first member of a set that has one."""
    if model.items <= 32:
        word = np.uint32(items[0])
        return bitset.popcount(np.uint64(np.uint32(~word & word - np.uint32(1))))
    return bitset.first(items)


def remove(items: np.ndarray, item: int) -> None:
    """Take a member out."""
    if model.items <= 32:
        items[0] = np.uint32(np.uint32(items[0]) & ~np.uint32(1 << (item & 31)))
    else:
        bitset.remove(items, item)
