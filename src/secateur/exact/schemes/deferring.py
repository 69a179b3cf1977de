"""Explorers that stop at a node and leave the rest of its expansion to other kernels.

Their list follows that of the idle explorers in `ExplorerMemory.control`.
"""

from secateur.exact.kernels.expansion import Workspace
from secateur.exact.kernels.layout import CONTROL_WORDS, DEFERRED, ExplorerMemory
from secateur.exact.kernels.rounds import ran_dry
from secateur.exact.kernels.stealing import offer
from secateur.model import bitset
from secateur.targets.capture import hooks
from secateur.targets.primitives import atomic_add

WORDS = 2  # control words for each explorer: its places in the two lists


def spawn(arrays: ExplorerMemory, index: int, workspace: Workspace, row: int) -> None:
    """Put an explorer on the list of those that wait. This is a `defer` hook."""
    slot = atomic_add(arrays.control, DEFERRED, 1)
    arrays.control[CONTROL_WORDS + len(arrays.explorers) + slot] = index


def joined(arrays: ExplorerMemory, slot: int) -> int:
    """Return the explorer at a place in the list."""
    return int(arrays.control[CONTROL_WORDS + len(arrays.explorers) + slot])


def frame_at(arrays: ExplorerMemory, index: int) -> int:
    """Return the index of an explorer's unfinished frame. A record would be returned as a copy."""
    return int(index * hooks.rows + arrays.explorers[index].top - 1)


def resume(arrays: ExplorerMemory, index: int) -> None:
    """Let an explorer go on, now that its frame is finished."""
    explorer = arrays.explorers[index]
    if bitset.is_empty(arrays.frames[frame_at(arrays, index)].open):
        explorer.top -= 1
        if explorer.top == explorer.bottom:
            ran_dry(arrays, index)
    explorer.offer = offer(arrays, index)
