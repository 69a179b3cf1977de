"""Arguments as compiled code expects them."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def flatten(arguments: Iterable[Any]) -> list[int]:
    """One 64-bit word per machine-level parameter, following Numba's layout of an array."""
    words: list[int] = []
    for argument in arguments:
        if isinstance(argument, int):
            words.append(argument)
        elif isinstance(argument, tuple):
            words += flatten(argument)
        else:
            address = argument.ctypes.data if isinstance(argument, np.ndarray) else argument.address
            count, size = len(argument), argument.dtype.itemsize
            words += [0, 0, count, size, address, count, size]  # no owner, no Python object
    return words
