"""Gives functions that run as plain Python the integer arithmetic of compiled code."""

from typing import Any

import numpy as np

from secateur.targets.primitives import read_only
from secateur.targets.records import widened


def data_of(data: Any) -> Any:
    """Return a problem's data as its functions see it: widened and read-only."""
    values = map(widened, data)
    return type(data)(*(read_only(v) if isinstance(v, np.ndarray) else v for v in values))


def junk(shape: Any, dtype: Any, seed: int = 0) -> np.ndarray:
    """Return an array of arbitrary values, like the uncleared memory that the engine hands out."""
    array: np.ndarray = widened(np.full(shape, 37 + seed % 64).astype(dtype))
    return array
