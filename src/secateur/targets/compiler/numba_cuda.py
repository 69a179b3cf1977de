"""Import numba-cuda, whatever the version of NumPy."""

import numpy as np

if not hasattr(np, "row_stack"):  # numba-cuda 0.30 registers it; NumPy 2.5 removed it
    np.row_stack = np.vstack  # type: ignore[attr-defined, unused-ignore]

from numba import cuda

__all__ = ["cuda"]
