"""Rearrangements of a trip as short tables, so that a move never touches the cities between cuts.

A table lists *pieces*: runs of ranks from their `START`, each with the `SHIFT` and the `SIGN` that
give its new ranks. A last `START` closes it. The idea is that of Applegate and Cook's segment tree.

`SETTLED` leads from the kept trip to a recent one, and `RECENT` from there to the trip now. Moves
rewrite only the second, which is short, and which is folded into the first when it has grown. Moves
on trial write two other tables in turn, so forgetting those undoes them. `table` is the one in use.
"""

import math
from typing import Any

import numpy as np

START, SHIFT, SIGN = range(3)
RECENT, _TRIAL, _OTHER_TRIAL, SETTLED, MOVE = range(5)
MOST = 16_384
_BALANCE, _OVERHEAD = 10, 50  # so that folding takes about as long as the moves since the last
MOST_RECENT = math.isqrt(_BALANCE * (MOST + _OVERHEAD)) + 1  # pieces, before they are folded


def fields(count: int) -> dict[str, Any]:
    """Return the memory for a trip through `count` cities."""
    shape = MOVE + 1, 3, min(count + 2, MOST)
    return {"pieces": (shape, np.int64), "sizes": (MOVE + 1, np.int64), "table": np.int64}


def clear(memory: Any, table: int) -> None:
    """Make a table change nothing."""
    pieces = memory.pieces[table]
    pieces[START, 1], pieces[SHIFT, 0], pieces[SIGN, 0] = 2 * len(memory.order), 0, 1
    memory.sizes[table] = 1


def find(memory: Any, table: int, rank: int) -> int:
    """Return the piece that has this rank, by bisection."""
    piece, left = 0, memory.sizes[np.uint64(table)]
    while left > 1:
        half = left >> 1
        piece += half * (memory.pieces[np.uint64(table), START, np.uint64(piece + half)] <= rank)
        left -= half
    return piece


def moved(memory: Any, table: int, rank: int) -> int:
    """Return the rank that a table makes of this one."""
    at, piece = np.uint64(table), np.uint64(find(memory, table, rank))
    return int(memory.pieces[at, SHIFT, piece] + memory.pieces[at, SIGN, piece] * rank)


def try_move(memory: Any) -> None:
    """Add the table `MOVE` to the moves on trial."""
    following = _OTHER_TRIAL if memory.table == _TRIAL else _TRIAL
    _compose(memory, memory.table, MOVE, following)
    memory.table = following


def adopt(memory: Any) -> None:
    """Let the moves on trial stand."""
    _copy(memory, memory.table, RECENT)
    memory.table = RECENT
    if memory.sizes[RECENT] ** 2 > _BALANCE * (memory.sizes[SETTLED] + _OVERHEAD):
        settle(memory)


def settle(memory: Any) -> None:
    """Fold `RECENT` into `SETTLED`. No move may be on trial."""
    _compose(memory, SETTLED, RECENT, _TRIAL)
    _copy(memory, _TRIAL, SETTLED)
    clear(memory, RECENT)


def _compose(memory: Any, first: int, second: int, result: int) -> None:
    """Write the table that does what two do in turn. Pieces that meet again become one."""
    old, then, new = memory.pieces[first], memory.pieces[second], memory.pieces[result]
    size, last_shift, last_sign = 0, 0, 0
    for piece in range(memory.sizes[first]):
        start, shift, sign = old[START, piece], old[SHIFT, piece], old[SIGN, piece]
        while True:
            at, run = np.uint64(size), np.uint64(find(memory, second, shift + sign * start))
            new_shift, new_sign = then[SHIFT, run] + then[SIGN, run] * shift, then[SIGN, run] * sign
            new[START, at], new[SHIFT, at], new[SIGN, at] = start, new_shift, new_sign
            size += (new_shift != last_shift) | (new_sign != last_sign)
            last_shift, last_sign = new_shift, new_sign
            start = sign * (then[START, np.int64(run) + (sign > 0)] - shift) + (sign < 0)
            if start >= old[START, piece + 1]:
                break
    new[START, size], memory.sizes[result] = 2 * len(memory.order), size


def _copy(memory: Any, source: int, target: int) -> None:
    size = memory.sizes[target] = memory.sizes[source]
    for row in range(3):
        for piece in range(size + 1):
            memory.pieces[target, row, piece] = memory.pieces[source, row, piece]
