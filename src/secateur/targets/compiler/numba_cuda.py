"""Import numba-cuda, whatever the version of NumPy, and reach its simulator."""

from collections.abc import Callable
from typing import Any

import numpy as np

if not hasattr(np, "row_stack"):  # numba-cuda 0.30 registers it; NumPy 2.5 removed it
    np.row_stack = np.vstack  # type: ignore[attr-defined, unused-ignore]

from numba import cuda
from numba.cuda.simulator import kernel

__all__ = ["cuda", "simulated", "simulated_grid"]


def simulated(function: Callable[[], None]) -> Any:
    """A simulated kernel. Unlike NUMBA_ENABLE_CUDASIM, this leaves real cards usable."""
    return kernel.FakeCUDAKernel(function, device=False)


def simulated_grid() -> Any:
    """What `cuda` is to a thread of the simulated kernel now running."""
    return kernel._get_kernel_context()
