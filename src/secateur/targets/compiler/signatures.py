"""Numba's types for the parameters of a kernel."""

from typing import Any

import numba
import numpy as np
from numba import types


def numba_type(parameter: Any) -> Any:
    """Translate one entry of `Source.kernels`."""
    if parameter is int:
        return types.int64
    if isinstance(parameter, np.dtype):
        return types.Array(numba.from_dtype(parameter), 1, "C")
    return types.BaseTuple.from_types([numba_type(part) for part in parameter], type(parameter))
