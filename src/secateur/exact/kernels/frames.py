"""Moves a row between an explorer's local variables and its frame on the stack.

Each store of a GPU thread is a request to the card's cache, and with cheap nodes those are the
limit. So where a set is one word, a GPU moves all but the state in one piece: the frame's `head`.
"""

from typing import Any

import numpy as np

from secateur.model.incremental import ArraySpec
from secateur.targets import records
from secateur.targets.lockstep import in_lockstep
from secateur.targets.primitives import as_integer, copy, zeros_like

_BOUND, _ROW, _FREE, _OPEN = range(4)  # the words of the head


def frame_type(state: ArraySpec, items: ArraySpec) -> np.dtype[Any]:
    """Return a frame's dtype. The fields before the state are in the order of `write_head`."""
    frame = records.record(
        bound=np.int64,  # holds for every open child
        row=np.int16,
        ranked=np.int16,
        position=np.int32,
        free=items,
        open=items,
        state=state,
    )
    return records.with_head(frame, _OPEN + 1)


def write_frame(
    frame: Any,
    state: np.ndarray,
    free: np.ndarray,
    children: np.ndarray,
    row: Any,
    position: Any,
    ranked: bool,
    bound: int,
) -> None:
    """Store a row in a frame, for the search to come back to."""
    copy(frame.state, state)
    write_head(frame, free, children, row, position, ranked, bound)


def write_head(
    frame: Any,
    free: np.ndarray,
    children: np.ndarray,
    row: Any,
    position: Any,
    ranked: bool,
    bound: int,
) -> None:
    """Store a row in a frame that has the state already."""
    if in_lockstep() and len(free) == 1:
        head = zeros_like(frame.head)
        head[_ROW] = as_integer(np.uint32(row)) | int(ranked) << 16 | as_integer(position) << 32
        head[_BOUND], head[_FREE], head[_OPEN] = bound, np.int64(free[0]), np.int64(children[0])
        copy(frame.head, head)
    else:
        frame.row, frame.position, frame.ranked, frame.bound = row, position, ranked, bound
        copy(frame.free, free)
        copy(frame.open, children)


def read_frame(
    frame: Any, state: np.ndarray, free: np.ndarray, children: np.ndarray
) -> tuple[np.int32, np.int32, bool, int]:
    """Load a frame. Returns the row, the position, whether it is ranked, and the bound."""
    copy(state, frame.state)
    if in_lockstep() and len(free) == 1:
        head = zeros_like(frame.head)
        copy(head, frame.head)
        free[0], children[0], word = np.uint64(head[_FREE]), np.uint64(head[_OPEN]), int(head[_ROW])
        return np.int32(word & 0xFFFF), np.int32(word >> 32), word & 1 << 16 != 0, int(head[_BOUND])
    copy(free, frame.free)
    copy(children, frame.open)
    return np.int32(frame.row), np.int32(frame.position), frame.ranked != 0, int(frame.bound)
