"""The kernel of a team of CPU threads.

The leader opens a seat, which is a share of the work, for each member. Every thread takes seats
until none is left, so one that the system has put to sleep holds nobody up, unless it has a seat.
"""

from typing import Any

from secateur.heuristics.kernels import rounds
from secateur.heuristics.kernels.layout import (
    CLAIMED,
    DONE,
    FAILED,
    FRESH,
    OPEN,
    STAGE,
    STOP,
    TEAM,
    WalkerMemory,
)
from secateur.targets.capture import hooks
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_store,
    compare_exchange,
    relax,
    unpack,
)

_UPDATE_SUMMARY, _EVALUATE = 0, 1


def run_member(packed: Any, arrays: WalkerMemory, thread: int) -> None:
    """Work until told to stop. Thread 0 leads, and stops all once every walker rests."""
    data, control = unpack(packed), arrays.control
    index, stage, resting = control[STAGE] // 2, _EVALUATE, 0
    while not atomic_load(control, FAILED):
        seat, opened = atomic_load(control, CLAIMED), atomic_load(control, OPEN)
        if seat < opened:
            if compare_exchange(control, CLAIMED, seat, seat + 1):
                _work(data, arrays, seat, thread)
        elif thread > 0 or atomic_load(control, DONE) < opened:
            if thread > 0 and atomic_load(control, STOP):
                return
            relax()
        elif stage == _UPDATE_SUMMARY:
            stage = _open(control, index, _EVALUATE)
        elif atomic_load(control, STOP) or resting == len(arrays.walkers):
            atomic_store(control, STOP, 1)
            return
        else:
            index = (index + 1) % len(arrays.walkers)
            resting = 0 if rounds.lead(data, arrays, index) else resting + 1
            w = arrays.walkers[index]
            if w.is_out:
                is_stale = hooks.parts > 1 and w.updating != FRESH
                stage = _open(control, index, _UPDATE_SUMMARY if is_stale else _EVALUATE)


def _open(control: Any, index: int, stage: int) -> int:
    control[STAGE] = 2 * index + stage
    atomic_store(control, OPEN, control[OPEN] + control[TEAM])
    return stage


def _work(data: Any, arrays: WalkerMemory, ticket: int, thread: int) -> None:
    control = arrays.control
    first = control[STAGE] // 2 * control[TEAM]
    if control[STAGE] % 2 == _UPDATE_SUMMARY:
        rounds.update_summary(data, arrays, first + ticket % control[TEAM], first + thread)
    else:
        rounds.evaluate(data, arrays, first + ticket % control[TEAM], first + thread)
    atomic_add(control, DONE, 1)
