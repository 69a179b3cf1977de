"""The memory of a device's walkers.

A walker is a state machine that makes requests: find the best move among these, or the first that
is good enough. Its method decides what to request next. The runner decides who evaluates the moves,
which changes nothing of the walk: the walker's own thread, or a team of threads that share the
moves or the terms of a cost.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur.targets.records import record

# The words of `WalkerMemory.control`. The host writes these:
UNTIL = 0  # a walker rests once it has done so many iterations,
TARGET = 1  # or has a solution whose cost is no more than this
ROUNDS = 2  # the most that a walker takes in one call
CHUNK = 3  # the most moves that a thread tries in a round
TEAM = 4  # threads a walker
STOP = 5  # CPU: return at once
POLICY = 6  # of a migration: one of those below
FAILED = 7  # CPU: a thread has raised, and will never finish its seat
# A team of CPU threads shares out its work with these, each on a cache line of its own:
OPEN, STAGE, CLAIMED, DONE = 8, 9, 16, 24
CONTROL_WORDS = 32

SEND_BEST, SEND_RANDOM, REPLACE_IF_BETTER, REPLACE_WORST, REPLACE_RANDOM = range(5)

STAY = -1  # in place of a neighbourhood: the one move that changes nothing
FRESH, ONE_MOVE_OLD, OUTDATED = range(3)  # a summary
START, ADOPTED, OWN_PHASES = range(3)  # a method numbers its further phases from the last
BAR, OFFERS = 0, 1  # `shared`: the best offer of this round so far, and their number

STATS = record(cost=np.int64, iterations=np.int64, improved_at=np.int64)
OFFER = record(cost=np.int64, rank=np.int64)


class WalkerMemory(NamedTuple):
    """All walkers of a device. With dtypes for arrays, this is also its type for a kernel."""

    control: Any
    walkers: Any
    memories: Any
    """What each walker's method remembers, and its settings."""
    stats: Any
    """What the host reads of each walker after a slice."""
    migrants: Any
    """A migrant from or for each walker."""
    scratches: Any
    """Each thread's working memory."""
    offers: Any
    """A place for each thread of a team, to hand in its best move."""


def memory_type(size: int, memory: Any, summary: Any, scratch: Any, sums: Any) -> WalkerMemory:
    """Return the arrays' dtypes. `sums` is the shape and type of the partial sums of a cost."""
    solution = (size, np.int64)
    walker = record(
        **dict.fromkeys(("cost", "best_cost", "iterations", "improved_at", "phase"), np.int64),
        # The request: of `count` moves in the neighbourhood `kind`, the best one that costs less
        # than `found`, or else the first. Their numbers are `lowest` plus one of `span`: counting
        # round from `offset`, or with a `salt` at random. Those from `rank` on are still to try.
        **dict.fromkeys(("kind", "lowest", "span", "offset", "salt", "count", "rank"), np.int64),
        wants_first=np.int64,
        # The result so far: a cost, and the rank of its move or -1.
        found=np.int64,
        chosen=np.int64,
        # The summary's age, the age that this round updates it from, and the last move.
        **dict.fromkeys(("age", "updating", "moved_kind", "moved"), np.int64),
        is_out=np.int64,  # a team is working on the request
        random=(1, np.uint64),
        shared=(2, np.int64),
        solution=solution,
        best=solution,
        summary=summary,
        sums=sums,
        scratch=scratch,
        gap=(128, np.uint8),  # keeps the next thread's walker off these cache lines
    )
    buffers = record(trial=solution, scratch=scratch, gap=(128, np.uint8))
    memory = record(**memory, gap_to_next=(128, np.uint8))
    return WalkerMemory(
        np.dtype(np.int64), walker, memory, STATS, migrant_type(size), buffers, OFFER
    )


def migrant_type(size: int) -> np.dtype[Any]:
    """Return the dtype of a migrant: a solution that passes between walks, and its cost."""
    return record(cost=np.int64, solution=(size, np.int32))
