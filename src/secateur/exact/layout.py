"""The memory of a device's explorers, and the problem as their code sees it.

An explorer is an Integer-Vector-Matrix (Mezmaz, Leroy, Melab and Tuyttens, 2014) with bit masks for
the rows of the matrix. Row `d` holds the choices that lead to a node of depth `d`; row 0 has the
root as its only choice. The vector is the explorer's path. A row that still has open children has a
frame on the explorer's stack, with the state that those children extend.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from secateur.model import bitset
from secateur.model.problem import Node, Problem
from secateur.targets.records import record

# The words of `Bank.control`. The host writes these, between launches or at any time on a CPU:
GIVEN = 0  # the limit that the cutoff and all other devices have set
RANKED_ROWS = 1  # children in rows below this are taken best bound first
STOP = 2  # CPU: return at once
STEPS = 3  # GPU: the most steps in a launch
TRIGGER = 4  # GPU: a launch ends early once this many explorers are idle
FAVOURED_ROW = 5  # GPU: offers from this row or a shallower one are taken first
# Explorers write these:
FOUND = 6  # the cost of the best solution found on this device
CONTRADICTED = 7  # 1 + an explorer whose best solution cost less than a bound above it
# These change often, so they have a cache line of their own:
BUSY = 16  # explorers that hold work
IDLE = 17  # GPU: the length of the list of idle explorers
TAKEN = 18  # GPU: offers made to idle explorers
FAVOURED = 19  # GPU: those among them that came from a favoured row
NODES = 20  # from a survey: nodes since the last one
LEAST_BOUND = 21  # from a survey: the bound of all work on this device
FINDER = 22  # from a survey: the explorer that holds the solution that costs FOUND
CONTROL_WORDS = 32

NO_OFFER = 1 << 30

EXPLORER = record(
    bottom=np.int32,  # its frames are those from bottom up to, but not including, top
    top=np.int32,
    offer=np.int64,  # the row that it could give work from, or NO_OFFER
    nodes=np.int64,
    best_cost=np.int64,
)


class Bank(NamedTuple):
    """All explorers of a device. With dtypes for arrays, this is also its type for a kernel."""

    control: Any
    explorers: Any
    frames: Any
    """`rows` for each explorer, in one piece: far faster on a GPU than interleaving them."""
    ranks: Any
    """`rows` for each explorer: the bounds of the children in each ranked row."""
    stores: Any
    """Each explorer's path, working memory and best solution."""


def bank_type(problem: Problem) -> Bank:
    """The dtypes of a bank for this problem."""
    assert problem.incremental is not None
    size = problem.space.size
    items = (bitset.words_for(size), np.uint64)
    frame = record(
        state=problem.incremental.state,
        row=np.int16,
        position=np.int16,
        ranked=np.int16,
        free=items,
        open=items,
        bound=np.int64,  # holds for every open child
    )
    store = record(
        state=problem.incremental.state,
        free=items,
        open=items,
        scratch=problem.scratch or (1, np.int64),
        path=(size + 1, np.int32),  # position << 16 | item
        trial=(size, np.int64),
        best=(size, np.int64),
        gap=(128, np.uint8),  # keeps the next thread's store off these cache lines
    )
    return Bank(np.dtype(np.int64), EXPLORER, frame, record(of=(size, np.int64)), store)


def bytes_per_explorer(types: Bank, size: int) -> int:
    """The memory that one explorer takes."""
    per_row = types.frames.itemsize + types.ranks.itemsize
    return int(EXPLORER.itemsize + (size + 1) * per_row + types.stores.itemsize)


def model_of(problem: Problem) -> dict[str, Any]:
    """The problem's constants and functions, each of which takes scratch as its last argument."""
    hooks = problem.incremental
    assert hooks is not None
    functions = {
        "cost": problem.cost,
        "root": hooks.root,
        "extend": hooks.extend,
        "bounds": hooks.bounds,
        "branch": hooks.branch,
    }
    model: dict[str, Any] = {
        name: function if problem.scratch else _ignoring_scratch(function)
        for name, function in functions.items()
        if function is not None
    }
    model.setdefault("branch", _left_to_right)
    size = problem.space.size
    return {**model, "size": size, "rows": size + 1, "screened": hooks.screened}


def _ignoring_scratch(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        return function(*arguments[:-1])

    return call


def _left_to_right(data: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
    return node.depth
