"""Sets of items as arrays of uint64 words, such as `Node.free` and `Node.children`.

These functions compile for every target. To visit the members of a set::

    for item in bitset.members(items):
        ...
"""

from collections.abc import Iterable

import numpy as np

from secateur.targets.primitives import copy_words, members, popcount, trailing_zeros, zeros_like

__all__ = [
    "add",
    "after",
    "assign",
    "clear",
    "count",
    "empty_like",
    "fill",
    "first",
    "has",
    "intersect",
    "is_empty",
    "is_subset",
    "members",
    "merge",
    "popcount",
    "remove",
    "subtract",
    "trailing_zeros",
    "unite",
    "window",
]

_ONE = np.uint64(1)

empty_like = zeros_like
"""Return a new, empty set with room for the same items. It is gone when the caller returns."""


def words_for(size: int) -> int:
    """Return the length of the array that holds a set of items below `size`."""
    return -(-size // 64)


def _word(items: np.ndarray, item: int) -> int:
    return 0 if len(items) == 1 else item >> 6  # a constant index keeps the set in a register


def _bit(item: int) -> np.uint64:
    return _ONE << np.uint64(item & 63)


def _bits(items: np.ndarray, word: int) -> np.uint64:
    """Return a word of a set, or an empty one beyond its end, so that sets may differ in room."""
    return items[word] if word < len(items) else np.uint64(0)


def has(items: np.ndarray, item: int) -> bool:
    """Return whether `item` is a member."""
    return bool(items[_word(items, item)] & _bit(item))


def add(items: np.ndarray, item: int) -> None:
    """Make `item` a member."""
    items[_word(items, item)] |= _bit(item)


def remove(items: np.ndarray, item: int) -> None:
    """Take `item` out, if it is a member."""
    items[_word(items, item)] &= ~_bit(item)


def clear(items: np.ndarray) -> None:
    """Take every member out."""
    for word in range(len(items)):
        items[word] = 0


def assign(items: np.ndarray, other: np.ndarray) -> None:
    """Give `items` the members of `other`, for which it must have room."""
    copy_words(items, other)


def fill(items: np.ndarray, count: int) -> None:
    """Give `items` the members from 0 to `count - 1` and no others. It must have room for them."""
    clear(items)
    for word in range((count + 63) >> 6):
        items[word] = _bit(count) - _ONE if word == count >> 6 else ~np.uint64(0)


def unite(items: np.ndarray, other: np.ndarray) -> None:
    """Add every member of `other` to `items`, which must have room for them."""
    for word in range(len(other)):
        if word < len(items) or other[word]:
            items[word] |= other[word]


def intersect(items: np.ndarray, other: np.ndarray) -> None:
    """Keep only those members of `items` that are also in `other`."""
    for word in range(len(items)):
        items[word] &= _bits(other, word)


def subtract(items: np.ndarray, other: np.ndarray) -> None:
    """Take every member of `other` out of `items`."""
    for word in range(len(items)):
        items[word] &= ~_bits(other, word)


def count(items: np.ndarray) -> int:
    """Return the number of members."""
    total = 0
    for word in range(len(items)):
        total += popcount(items[word])
    return total


def is_empty(items: np.ndarray) -> bool:
    """Return whether the set has no member."""
    union = np.uint64(0)
    for word in range(len(items)):
        union |= items[word]
    return not union


def is_subset(one: np.ndarray, other: np.ndarray) -> bool:
    """Return whether every member of `one` is in `other`."""
    missing = np.uint64(0)
    for word in range(len(one)):
        missing |= one[word] & ~_bits(other, word)
    return not missing


def first(items: np.ndarray) -> int:
    """Return the least member, or -1 if there is none."""
    word = 0
    while word + 1 < len(items) and not items[word]:  # a GPU would keep a `for` that returns
        word += 1
    return 64 * word + trailing_zeros(items[word]) if items[word] else -1


def after(items: np.ndarray, item: int) -> int:
    """Return the least member above `item`, or -1. `item` is at least 0, but may be no member."""
    word = _word(items, item)
    rest = items[word] & (~_ONE << np.uint64(item & 63))
    while not rest and word + 1 < len(items):
        word += 1
        rest = items[word]
    return 64 * word + trailing_zeros(rest) if rest else -1


def window(items: np.ndarray, start: int) -> np.uint64:
    """Return a word whose bit `i` says whether `start + i` is a member."""
    word, shift = _word(items, start), start & 63
    bits: np.uint64 = items[word] >> np.uint64(shift)
    if word + 1 < len(items) and shift:
        bits |= items[word + 1] << np.uint64(64 - shift)
    return bits


def merge(items: np.ndarray, start: int, bits: np.uint64) -> None:
    """Add `start + i` for every bit `i` that is set: the inverse of `window`."""
    word, shift = _word(items, start), start & 63
    items[word] |= bits << np.uint64(shift)
    if word + 1 < len(items) and shift:
        items[word + 1] |= bits >> np.uint64(64 - shift)


def to_flags(sets: np.ndarray) -> np.ndarray:
    """Unpack the words along the last axis into one boolean an item. Not for compiled code."""
    octets = np.ascontiguousarray(sets, "<u8").view(np.uint8)
    return np.unpackbits(octets, axis=-1, bitorder="little").astype(bool)


def from_flags(flags: np.ndarray) -> np.ndarray:
    """Pack booleans into words, the inverse of `to_flags`. Not for compiled code."""
    flags = np.asarray(flags, bool)
    padded = np.zeros((*flags.shape[:-1], 64 * words_for(flags.shape[-1])), bool)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def from_members(items: Iterable[int], size: int) -> np.ndarray:
    """Build a set with room for the items below `size`. Not for compiled code."""
    flags = np.zeros(size, bool)
    flags[list(items)] = True
    return from_flags(flags)
