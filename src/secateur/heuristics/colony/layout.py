"""The memory of a device's colonies.

Threads work in groups (see `targets.lockstep`): a group takes one ant, or one row of trails, at a
time, and its members share the items between them. On a CPU a group is one thread.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur.heuristics.colony.settings import MOST_ITEMS, ColonySettings
from secateur.heuristics.kernels import layout as walkers
from secateur.model.scale import WORST
from secateur.targets.records import record

# The words of `ColonyMemory.control`. The host writes these:
UNTIL, TARGET = walkers.UNTIL, walkers.TARGET  # a colony rests as a walker does
ROUNDS = 2  # the most in one call: of each group on a GPU, and of all CPU threads together
FAILED = 3  # CPU: a thread has raised, and will never finish its task
# CPU threads share out their tasks with these, the busy ones on cache lines of their own:
STAGE, FIRST, OPEN, ENDED, CLAIMED, DONE, WORKED = 8, 9, 10, 11, 16, 24, 32
CONTROL_WORDS = 40

# A colony's first two places for ants hold its best solution, and the best since its trails were
# last wiped. That one guides ants that run out of candidates.
BEST, GUIDE, FIRST_ANT = range(3)
AFTER, BEFORE = range(2)  # the columns of `beside`

# From here up, a cost stands for an infeasible tour, and rises with the rules that it breaks. So a
# colony learns before it has any solution.
BARRED = WORST - 4 * MOST_ITEMS

RESERVE = 128  # items of a row that are listed by desirability, for when no candidate is free
CLOSE = 16  # arcs from an item that local search may add
BLOCK = 32  # far items that one thread sums at a time
WHOLE = 2**29  # what all ants together can lay on an arc, in fixed point

COLONY = record(
    **dict.fromkeys(("cost", "iterations", "improved_at", "seed"), np.int64),
    **dict.fromkeys(("guide_cost", "guided_at", "wiped_at"), np.int64),
    # The best ant of an iteration that is under way, if it beats `cost`.
    **dict.fromkeys(("lead_cost", "leader"), np.int64),
    # The next update: whether there is one, and who replaces the best and the guide, or else -1.
    **dict.fromkeys(("is_due", "new_best", "new_guide"), np.int64),
    # Each trail is multiplied by `kept`, gets `unit` times the amounts of the ants from
    # `first_layer` up to `end_layer`, and is raised to `lowest`.
    **dict.fromkeys(("first_layer", "end_layer"), np.int64),
    **dict.fromkeys(("kept", "unit", "lowest"), np.float32),
    # Settings, so that a new one needs no new code. `start` and `end` are items, or -1.
    alpha=np.float32,
    **dict.fromkeys(("rho", "floor", "scale"), np.float64),
    **dict.fromkeys(("places", "stale_after", "period", "start", "end"), np.int64),
    **dict.fromkeys(("is_elitist", "is_open", "is_symmetric", "adds_up"), np.int64),
)

STATE = record(
    cost=np.int64,
    # The numbers, from 1, of the last iteration in which the ant has built, and has finished.
    built=np.int64,
    finished=np.int64,
    amount=np.int64,
    # For `descent.go_on`.
    failures=np.int64,
    moves=np.int64,
)


class ColonyMemory(NamedTuple):
    """All colonies of a device. With dtypes for arrays, this is also its type for a kernel."""

    control: Any
    colonies: Any
    states: Any
    """The cost and the progress of the ant in each place."""
    ants: Any
    """The solution in each place, and for each row the item that it chose and the one before."""
    rows: Any
    """What an ant reads at each step: the near items, their weights, and a share of all others'."""
    trails: Any
    """Each row's trails and desirabilities. A weight is trail ** alpha * desirability."""
    lists: Any
    """The nearest items of each row and of an open route's closing item, for all colonies."""
    workspaces: Any
    """Each group's working memory for an ant."""
    tallies: Any
    """Each group's sums of what ants lay on a row."""
    walkers: Any
    """A walker for each place, where local search takes the problem's neighbourhoods."""
    scratches: Any
    """Each thread's memory for the problem's functions."""


def memory_type(
    config: ColonySettings, members: int, on_cpu: bool, walking: walkers.WalkerMemory
) -> ColonyMemory:
    """Return the arrays' dtypes. Item `size` closes an open route, and fills the gaps of lists."""
    size, near = config.size, _padded(config.near, members)
    every = _padded(size + 1, max(members, BLOCK))
    far = every if config.has_far else 1
    reserve = _padded(min(size, RESERVE), members)
    ring = (size + 1, np.uint16)
    return ColonyMemory(
        control=np.dtype(np.int64),
        colonies=COLONY,
        states=STATE,
        ants=record(
            solution=(size, np.uint16),
            beside=((size, 2), np.uint16),
            awake=(every if config.exchanges else 1, np.uint8),
        ),
        rows=record(weight=(near, np.float32), items=(near, np.uint16), rest=np.float32),
        trails=record(
            **dict.fromkeys(("trail", "desirability"), (near, np.float32)),
            **dict.fromkeys(("far_trail", "far_desirability", "far_weight"), (far, np.float32)),
        ),
        lists=record(
            price=(CLOSE, np.int64), close=(CLOSE, np.uint16), reserve=(reserve, np.uint16)
        ),
        # A CPU multiplies by its flags, where a GPU selects.
        workspaces=record(free=(every, np.float32 if on_cpu else np.uint8), order=ring, place=ring),
        tallies=record(laid=(every, np.int32)),
        walkers=walking.walkers,
        scratches=walking.scratches,
    )


def _padded(count: int, unit: int) -> int:
    return -(-count // unit) * unit
