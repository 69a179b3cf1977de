"""The memory of a device that searches by layers.

A node is the words of a state, then its rank and its origin. The rank is a bound, except while the
layer is being made, when that word is a link. Only the latest layers have nodes. Of all others the
*lineage* keeps the origins, from which any node's path can be traced. It fills the array of nodes
from the far end, so that a search may be either wide or deep.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur.exact.kernels.layout import set_type
from secateur.model.problem import scratch_of
from secateur.model.task import Task
from secateur.targets.records import record

# The words of `LayerMemory.control`. The host writes these:
FIRST, STOP = 0, 1  # the range of indices that a launch covers
GRAIN = 2  # the indices that a thread claims at a time
SLAB = 3  # the nodes that a thread reserves at a time
LIMIT = 4
DEPTH = 5  # of the nodes that are read
START, COUNT = 6, 7  # those nodes
TARGET, ROOM = 8, 9  # the nodes that may be written
LINEAGE = 10  # where their origins go
BUCKETS = 11  # the heads in use: a power of two
BASE = 12  # a link is this plus a node's index. It rises with each layer, which voids all links
DRAWS = 13  # the size of a sample
THRESHOLD = 14  # three words: the standing of the worst node to keep
PIECE = 17  # the index of the node whose path is in the first row of `paths`
TRACED = 18  # the depth of the nodes whose paths are traced
END = 19  # of the nodes that the lineage leaves free
CELL = 20  # see `crowding`
# Threads write these often, so each has a cache line of its own:
CLAIMED, FILLED = 24, 32
# And these at the end of a launch:
EXPANDED, MADE, COMPARED, UNDOMINATED, ALIVE = range(40, 45)
LEAST = 45  # the least bound of the nodes that are alive
CHEAPEST, DEAREST = 46, 47  # their least cost so far, and the complement of the greatest
DROPPED = 48  # the least bound of what was dropped for want of room
FOUND, FINDER = 49, 50  # the least cost of a solution, and its origin
LINEAGES = 56  # from here on, for each depth, where its origins start, or else NO_LAYER

NO_LAYER, FOUND_LAYER = -1, -2  # the second has only the node whose origin is in FINDER
DEAD = -1  # the origin of a dominated node, and of a gap between slabs
CHOICE_BITS = 16  # an origin is the parent's place in its layer, above the choice that was taken


class LayerMemory(NamedTuple):
    """The arrays of a device's layers. With dtypes for arrays, it is their type for a kernel."""

    control: Any
    nodes: Any
    heads: Any
    """For each bucket of keys, a link to its newest node, whose link leads to the one before."""
    paths: Any
    """Rows on their way to or from the host: a root's number, then a choice for each step."""
    sample: Any
    stores: Any
    """Each thread's scratch."""


def memory_type(task: Task) -> LayerMemory:
    """Return the dtypes of the arrays for this task."""
    word, words = np.dtype(np.int64), state_words(task)
    return LayerMemory(
        word,
        record(words=(words + 2, word)),
        word,
        np.dtype(np.int32),
        word,
        record(scratch=scratch_of(task.problem), gap=(128, np.uint8)),
    )


def sets_type(task: Task) -> np.dtype[Any]:
    """Return the record of the sets that a node is branched with."""
    return record(free=set_type(task), children=set_type(task))


def state_words(task: Task) -> int:
    return int(np.prod(task.steps.state[0]))
