"""The explorer's operations on sets of items. A GPU does them in 32 bits where that is enough."""

import numpy as np

from secateur.model import bitset
from secateur.targets.capture import hooks
from secateur.targets.steering import word

_ONE = np.uint64(1)


def narrow(items: np.ndarray) -> None:
    """Change nothing, but let the compiler know which bits are never set."""
    if hooks.items <= 32:
        items[0] = word(items[0])


def take_least(items: np.ndarray) -> int:
    """Take the first member out of a set that has one."""
    if hooks.items <= 32:
        members = word(items[0])
        below = word(members - _ONE)
        items[0] = word(members & below)
        return bitset.popcount(np.uint64(word(~members & below)))
    if hooks.items <= 64:
        item, items[0] = bitset.trailing_zeros(items[0]), items[0] & items[0] - _ONE
        return item
    item = bitset.first(items)
    bitset.remove(items, item)
    return item


def remove(items: np.ndarray, item: int) -> None:
    if hooks.items <= 32:
        items[0] = word(word(items[0]) & ~word(1 << (item & 31)))
    elif hooks.items <= 64:
        items[0] ^= _ONE << np.uint64(item & 63)
    else:
        bitset.remove(items, item)
