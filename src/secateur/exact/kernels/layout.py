"""The memory of a device's explorers.

An explorer is an Integer-Vector-Matrix (Mezmaz, Leroy, Melab and Tuyttens, 2014) with bit masks for
the rows of the matrix. Row `d` holds the choices that lead to a node of depth `d`; row 0 has the
root as its only choice. The vector is the explorer's path. A row that still has open children has a
frame on the explorer's stack, with the state that those children extend.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur.exact.kernels.frames import frame_type
from secateur.model import bitset, spaces
from secateur.model.incremental import ArraySpec
from secateur.model.problem import scratch_of
from secateur.model.task import Task
from secateur.targets.records import record

# The words of `ExplorerMemory.control`. The host writes these between launches (CPU: any time):
GIVEN = 0  # the limit that the cutoff and all other devices have set
RANKED_ROWS = 1  # children in rows below this are taken best bound first
STOP = 2  # CPU: return at once
STEPS = 3  # GPU: the most steps in a launch
TRIGGER = 4  # GPU: a launch ends early once this many explorers are idle
FAVOURED_ROW = 5  # GPU: offers from this row or a shallower one are taken first
COUNTING = 6  # count the solutions below the limit, instead of lowering it: 0 or one of those below
START, END = 7, 8  # the items at a tour's ends, or -1: words, so that all tours share their code
TURN = 9  # see `spaces.turning_point`
EXHAUSTIVE = 10  # see `Node.exhaustive`
POLICY = 11  # CPU: how thieves choose their victims; see `threads`
DIAL = 12  # see `Node.dial`
# Explorers write these:
FOUND = 13  # the cost of the best solution found on this device
CONTRADICTED = 14  # 1 + an explorer whose best solution cost less than a bound above it
OPTIMUM = 15  # the host's: while counting, what no solution may beat
# These change often, so they have a cache line of their own:
BUSY = 16  # explorers that hold work
IDLE = 17  # GPU: the length of the list of idle explorers
TAKEN = 18  # offers made to idle explorers
FAVOURED = 19  # GPU: those among them that came from a favoured row
NODES = 20  # from `collect_stats`: nodes since its last call
LEAST_BOUND = 21  # from `collect_stats`: the bound of all work on this device
FINDER = 22  # from `collect_stats`: the explorer that holds the solution that costs FOUND
COUNTED = 23  # from `collect_stats`: solutions since its last call
LISTED = 24  # claims on a place in `ExplorerMemory.listed`; those beyond its end came to nothing
DEFERRED = 25  # the length of the list of explorers that have left a row to other kernels
OWN = 26  # for a scheme to use as it likes; 0 at the start of a round
TABLE_BUCKETS, ERA = 27, 28  # written by the host: see `table`
CONTROL_WORDS = 32

ONE_BY_ONE, BY_WEIGHT = 1, 2
NO_OFFER = 1 << 30

EXPLORER = record(
    bottom=np.int32,  # its frames are those from bottom up to, but not including, top
    top=np.int32,
    offer=np.int64,  # the row that it could give work from, or NO_OFFER
    nodes=np.int64,
    counted=np.int64,
    best_cost=np.int64,
)


class ExplorerMemory(NamedTuple):
    """The arrays of a device's explorers. With dtypes for arrays, it is their type for a kernel."""

    control: Any
    explorers: Any
    frames: Any
    """`rows` for each explorer, in one piece: far faster on a GPU than interleaving them."""
    ranks: Any
    """`rows` for each explorer: the bounds of the children in each ranked row."""
    stores: Any
    """Each explorer's path, working memory and best solution."""
    listed: Any
    """The first solutions that were counted."""
    table: Any
    """The words of the table of states."""


def set_type(task: Task) -> ArraySpec:
    """Return the shape and dtype of a set of items."""
    return bitset.words_for(spaces.item_count(task.space)), np.uint64


def path_type(task: Task) -> ArraySpec:
    """Return the shape and dtype of a path. Each row has `position << 16 | item`."""
    return task.depth + 1, np.int64 if task.steps.splits else np.int32


def workspace_fields(task: Task) -> dict[str, ArraySpec]:
    """Return the fields of the working memory of a thread that expands nodes."""
    return {
        "state": task.steps.state,
        "free": set_type(task),
        "open": set_type(task),
        "scratch": scratch_of(task.problem),
        "spare": task.steps.spare_type,
    }


def memory_type(task: Task) -> ExplorerMemory:
    """Return the dtypes of the explorers' arrays for this task."""
    size, count = task.space.size, spaces.item_count(task.space)
    items, solution = set_type(task), (size, np.int64)
    store = record(
        **workspace_fields(task),
        path=path_type(task),
        trial=solution,
        best=solution,
        gap=(128, np.uint8),  # keeps the next thread's store off these cache lines
    )
    return ExplorerMemory(
        np.dtype(np.int64),
        EXPLORER,
        frame_type(task.steps.state, items),
        record(of=(count, np.int64)),
        store,
        record(of=solution),
        np.dtype(np.int64),
    )


def bytes_per_explorer(types: ExplorerMemory, depth: int) -> int:
    per_row = types.frames.itemsize + types.ranks.itemsize
    return int(EXPLORER.itemsize + (depth + 1) * per_row + types.stores.itemsize)
