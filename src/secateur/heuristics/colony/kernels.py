"""An iteration as kernels: the ants, the election, and the rows.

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
    Bank,
)
from secateur.targets.capture import model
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


def run_ants(packed: Any, bank: Bank) -> None:
    """Each group takes rounds of its own ants."""
    data, thread = unpack(packed), thread_index()
    group, member = thread // model.members, thread % model.members
    if group >= len(bank.benches):
        return
    bench, own = common(bank.benches, group), bank.desks[thread if model.descends else group]
    desk = (private(own.trial) if model.descends else own.trial), private(own.scratch)
    count, rounds, task = bank.colonies[0].places - FIRST_ANT, bank.control[ROUNDS], group
    while rounds > 0 and task < len(bank.colonies) * count:
        number, place = task // count, FIRST_ANT + task % count
        if ants.has_work(bank, number, place):
            ants.take_round(data, bank, number, place, member, bench, desk)
            rounds -= 1
        else:
            task += len(bank.benches)


def run_elections(bank: Bank) -> None:
    """A group for each colony."""
    number = thread_index() // model.members
    if number < len(bank.colonies):
        trails.elect(bank, number, thread_index() % model.members)


def run_rows(bank: Bank) -> None:
    """Each group updates its own rows."""
    group, member = thread_index() // model.members, thread_index() % model.members
    if group >= len(bank.tallies):
        return
    tally = common(bank.tallies, group)
    for task in range(group, len(bank.rows), len(bank.tallies)):
        if bank.colonies[task // model.size].is_due:
            trails.update(bank, task // model.size, task % model.size, member, tally)


def run_thread(packed: Any, bank: Bank, thread: int) -> None:
    """Work until the rounds are used up, a colony reaches the target, or all rest."""
    data, control, own = unpack(packed), bank.control, bank.desks[thread]
    bench, tally, desk = bank.benches[thread], bank.tallies[thread], (own.trial, own.scratch)
    while not (atomic_load(control, ENDED) or atomic_load(control, FAILED)):
        ticket, opened = atomic_load(control, CLAIMED), atomic_load(control, OPEN)
        if ticket >= opened:
            relax()
        elif compare_exchange(control, CLAIMED, ticket, ticket + 1):
            task, colonies = ticket - control[FIRST], len(bank.colonies)
            number, part = task % colonies, task // colonies
            if control[STAGE] == ANTS:
                place = FIRST_ANT + part
                while ants.has_work(bank, number, place) and _is_granted(control):
                    ants.take_round(data, bank, number, place, 0, bench, desk)
            elif bank.colonies[number].is_due:
                for row in range(part * _ROWS_A_TASK, min(model.size, (part + 1) * _ROWS_A_TASK)):
                    trails.update(bank, number, row, 0, tally)
            if atomic_add(control, DONE, 1) + 1 == opened:
                _open_next(bank)


def tasks_of(stage: int, colonies: int, size: int, ants: int) -> int:
    """The number of them, for CPU threads."""
    return colonies * (ants if stage == ANTS else (size + _ROWS_A_TASK - 1) // _ROWS_A_TASK)


def _is_granted(control: Any) -> bool:
    return atomic_add(control, WORKED, 1) < atomic_load(control, ROUNDS)


def _open_next(bank: Bank) -> None:
    """No other thread is at work."""
    control, stage = bank.control, ROWS if bank.control[STAGE] == ANTS else ANTS
    goes_on, is_there = False, False
    for number in range(len(bank.colonies)):
        colony = bank.colonies[number]
        if stage == ROWS:
            trails.elect(bank, number, 0)
        goes_on |= colony.is_due != 0 if stage == ROWS else not ants.is_resting(bank, colony)
        is_there |= colony.cost <= control[TARGET]
    if not goes_on or (
        stage == ANTS and (is_there or control[WORKED] >= atomic_load(control, ROUNDS))
    ):
        atomic_store(control, ENDED, 1)
        return
    count = tasks_of(stage, len(bank.colonies), model.size, bank.colonies[0].places - FIRST_ANT)
    control[STAGE], control[FIRST] = stage, control[OPEN]
    atomic_store(control, OPEN, control[OPEN] + count)
