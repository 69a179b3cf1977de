"""Compiler hints. They change no result, but settle what each compiler version would guess anew."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from secateur.targets.lockstep import in_lockstep
from secateur.targets.primitives import primitive

Value = TypeVar("Value")


@primitive
def unrolled(step: Callable[..., Value], count: int, value: Value, given: Any) -> Value:
    """Run ``value = step(index, value, given)`` for each index below `count`, fully unrolled.

    `count` must be a constant. The last value is returned.
    """
    for index in range(count):
        value = step(index, value, given)
    return value


@primitive
def word(number: Any) -> np.uint32:
    """Return the lowest 32 bits, as a value of which a GPU's compiler knows nothing more.

    After a plain cast it would go on in 64 bits, at two instructions each, and would turn a product
    with a power of two into a shift.
    """
    return np.uint32(int(number) & 0xFFFFFFFF)


@primitive
def on_chip(field: np.ndarray) -> np.ndarray:
    """Return fast memory for a thread's own array whose varying index rules out registers.

    The content is unspecified, and `copy` does not take it. A GPU uses shared memory if the array
    is small, so that stores do not travel to the card's cache. Otherwise, and in the large blocks
    of replicas, it is the array itself.
    A kernel may reach one call of this.
    """
    return field


def sparse_or_dense(
    sparse: Callable[..., Value], dense: Callable[..., Value]
) -> Callable[..., Value]:
    """Combine two functions with the same result, so that each device compiles the better one.

    `sparse` visits only what it must, with loops whose lengths vary. `dense` visits everything in a
    fixed order, which is faster where many threads take their steps together.
    """

    def either(*arguments: Any) -> Value:
        if in_lockstep():
            return dense(*arguments)
        return sparse(*arguments)

    return either
