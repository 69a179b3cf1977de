"""The kernels of a colony's iteration: the ants, the election of the best, and the trail update.

A GPU takes the three from its queue, many times over, and each finds out for itself what is left to
do. CPU threads run them as stages of one kernel: all take tasks, and whoever finishes a stage's
last opens the next.
"""

from typing import Any

from secateur.heuristics.colony import ants, trails
from secateur.heuristics.colony.layout import (
    CLAIMED,
    DONE,
    ENDED,
    FAILED,
    FIRST,
    FIRST_ANT,
    OPEN,
    ROUNDS,
    STAGE,
    TARGET,
    WORKED,
    ColonyMemory,
)
from secateur.targets.capture import hooks
from secateur.targets.lockstep import common
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_store,
    compare_exchange,
    private,
    relax,
    thread_index,
    unpack,
)

ANTS, ROWS = range(2)  # the stages
_ROWS_A_TASK = 32  # whole cache lines of what each ant has chosen


def run_ants(packed: Any, arrays: ColonyMemory) -> None:
    """Let each group of GPU threads take rounds of its own ants."""
    data, thread = unpack(packed), thread_index()
    group, member = thread // hooks.members, thread % hooks.members
    if group >= len(arrays.workspaces):
        return
    workspace = common(arrays.workspaces, group)
    own = arrays.scratches[thread if hooks.descends else group]
    buffers = (private(own.trial) if hooks.descends else own.trial), private(own.scratch)
    count, rounds, task = arrays.colonies[0].places - FIRST_ANT, arrays.control[ROUNDS], group
    while rounds > 0 and task < len(arrays.colonies) * count:
        number, place = task // count, FIRST_ANT + task % count
        if ants.has_work(arrays, number, place):
            ants.take_round(data, arrays, number, place, member, workspace, buffers)
            rounds -= 1
        else:
            task += len(arrays.workspaces)


def run_elections(arrays: ColonyMemory) -> None:
    """Let one group of GPU threads run `trails.elect` for each colony."""
    number = thread_index() // hooks.members
    if number < len(arrays.colonies):
        trails.elect(arrays, number, thread_index() % hooks.members)


def run_rows(arrays: ColonyMemory) -> None:
    """Let each group of GPU threads update its own rows of trails."""
    group, member = thread_index() // hooks.members, thread_index() % hooks.members
    if group >= len(arrays.tallies):
        return
    tally = common(arrays.tallies, group)
    for task in range(group, len(arrays.rows), len(arrays.tallies)):
        if arrays.colonies[task // hooks.size].is_due:
            trails.update(arrays, task // hooks.size, task % hooks.size, member, tally)


def run_thread(packed: Any, arrays: ColonyMemory, thread: int) -> None:
    """Work on one CPU thread until the rounds are used up, the target is reached, or all rest."""
    data, control, own = unpack(packed), arrays.control, arrays.scratches[thread]
    workspace, tally = arrays.workspaces[thread], arrays.tallies[thread]
    buffers = own.trial, own.scratch
    while not (atomic_load(control, ENDED) or atomic_load(control, FAILED)):
        ticket, opened = atomic_load(control, CLAIMED), atomic_load(control, OPEN)
        if ticket >= opened:
            relax()
        elif compare_exchange(control, CLAIMED, ticket, ticket + 1):
            task, colonies = ticket - control[FIRST], len(arrays.colonies)
            number, part = task % colonies, task // colonies
            if control[STAGE] == ANTS:
                place = FIRST_ANT + part
                while ants.has_work(arrays, number, place) and _is_granted(control):
                    ants.take_round(data, arrays, number, place, 0, workspace, buffers)
            elif arrays.colonies[number].is_due:
                for row in range(part * _ROWS_A_TASK, min(hooks.size, (part + 1) * _ROWS_A_TASK)):
                    trails.update(arrays, number, row, 0, tally)
            if atomic_add(control, DONE, 1) + 1 == opened:
                _open_next(arrays)


def tasks_of(stage: int, colonies: int, size: int, ants: int) -> int:
    """Return the number of tasks that CPU threads share in a stage."""
    return colonies * (ants if stage == ANTS else (size + _ROWS_A_TASK - 1) // _ROWS_A_TASK)


def _is_granted(control: Any) -> bool:
    return atomic_add(control, WORKED, 1) < atomic_load(control, ROUNDS)


def _open_next(arrays: ColonyMemory) -> None:
    """Open the next stage, or end the call. No other thread is at work meanwhile."""
    control, stage = arrays.control, ROWS if arrays.control[STAGE] == ANTS else ANTS
    goes_on, is_there = False, False
    for number in range(len(arrays.colonies)):
        colony = arrays.colonies[number]
        if stage == ROWS:
            trails.elect(arrays, number, 0)
        goes_on |= colony.is_due != 0 if stage == ROWS else not ants.is_resting(arrays, colony)
        is_there |= colony.cost <= control[TARGET]
    if not goes_on or (
        stage == ANTS and (is_there or control[WORKED] >= atomic_load(control, ROUNDS))
    ):
        atomic_store(control, ENDED, 1)
        return
    count = tasks_of(stage, len(arrays.colonies), hooks.size, arrays.colonies[0].places - FIRST_ANT)
    control[STAGE], control[FIRST] = stage, control[OPEN]
    atomic_store(control, OPEN, control[OPEN] + count)
