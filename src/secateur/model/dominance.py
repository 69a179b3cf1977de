"""When one state dominates another, in a form that every search and check can use."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from secateur.model import bitset, spaces
from secateur.model.incremental import Incremental
from secateur.model.scale import Scale


class Dominance(NamedTuple):
    """How the words of two states compare. The key comes first, and the cost so far last."""

    key_words: int
    so_far: int
    """The index of the word with the key of the cost so far."""
    no_worse: Callable[..., Any]
    """Whether one state is as good as another in the words between those."""
    as_words: Callable[..., None]
    """`as_words(state, free, words)` writes these words, for a state and its free items."""

    def holds(self, one: np.ndarray, other: np.ndarray) -> bool:
        """Whether the first words dominate the second, in plain Python."""
        is_alike = bool((one[: self.key_words] == other[: self.key_words]).all())
        return is_alike and one[self.so_far] <= other[self.so_far] and self.no_worse(one, other)


def dominance_of(given: Incremental, space: spaces.Space) -> Dominance | None:
    """Return the dominance of an `Incremental` that names a key.

    Its cost so far is just one of the entries, so the word for that is always zero. No state is
    then strictly cheaper than another, and none is skipped while optima are counted.
    """
    if given.key is None:
        return None
    sets = bitset.words_for(space.size) if spaces.is_distinct(space) else 0
    indices = np.array([*given.key, *given.less, *given.more, 0])  # never empty
    key_words = sets + len(given.key)
    first_more, so_far = key_words + len(given.less), sets + len(indices) - 1
    is_real = np.dtype(given.state[1]).kind == "f"
    word_of = Scale(real=True).functions()["key_of_cost"] if is_real else _integer

    def as_words(state: np.ndarray, free: np.ndarray, words: np.ndarray) -> None:
        for word in range(sets):
            words[word] = _integer(free[word])
        for word in range(sets, so_far):
            value = word_of(state[indices[word - sets]])
            words[word] = value if word < first_more else ~value
        words[so_far] = 0

    def no_worse(one: np.ndarray, other: np.ndarray) -> bool:
        is_worse = False
        for word in range(key_words, so_far):
            is_worse |= one[word] > other[word]
        return not is_worse

    return Dominance(key_words, so_far, no_worse, as_words)


def _integer(number: Any) -> Any:
    return np.int64(number)
