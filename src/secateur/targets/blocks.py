"""Primitives for the threads of a block, in a kernel that `device.Cooperative` has started.

Every thread of a block must make the same calls of `meet_block` and `copy_in_block`, in the same
order. The bodies here are for a block of one. No such kernel is compiled for a CPU.
"""

from typing import Any

import numpy as np

from secateur.targets.primitives import primitive


@primitive
def block_size() -> int:
    """Return the number of threads in a block. They are consecutive, and form whole groups."""
    return 1


@primitive
def block_index() -> int:
    """Return this block's number within its launch."""
    return 0


@primitive
def thread_in_block() -> int:
    """Return this thread's number within its block."""
    return 0


@primitive
def block_memory(records: np.ndarray) -> Any:
    """Return the block's shared memory, as a record of this array's type.

    The content is unspecified. A kernel may call this once.
    """
    return records[0]


@primitive
def meet_block(is_well: bool) -> bool:
    """Wait at the block's barrier. Each thread then sees what the others have written.

    A thread that has ended is not waited for. All get False if one has, or if one passes False.
    """
    return is_well


@primitive
def copy_in_block(destination: Any, source: Any) -> None:
    """Copy this thread's share of a record from `records.record`. It does not wait."""
    for name in source.dtype.names:
        destination[name] = source[name]
