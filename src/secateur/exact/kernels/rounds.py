"""The kernels of a GPU, one explorer a thread. A round is `run_explorers`, then `share`.

Explorers that run dry put themselves on a list. Once the list is as long as the trigger, all others
pause, and `share` matches the list with explorers that have something to give.
"""

from typing import Any

import numpy as np

from secateur.exact.kernels.layout import (
    CONTROL_WORDS,
    FAVOURED,
    FAVOURED_ROW,
    IDLE,
    NO_OFFER,
    STEPS,
    TAKEN,
    TRIGGER,
    ExplorerMemory,
)
from secateur.exact.kernels.stealing import donate, offer
from secateur.targets.capture import hooks
from secateur.targets.primitives import atomic_add, atomic_load, thread_count, thread_index, unpack

POLL = 8


def run_explorers(packed: np.ndarray, arrays: ExplorerMemory) -> None:
    """Explore until the trigger fires or the steps are used up."""
    data, index = unpack(packed), thread_index()
    if index < len(arrays.explorers):
        _run(data, arrays, index)


def run_in_turn(packed: np.ndarray, arrays: ExplorerMemory) -> None:
    """Do as `run_explorers`, but on any number of threads, which take the explorers in turn."""
    data = unpack(packed)
    for index in range(thread_index(), len(arrays.explorers), thread_count()):
        _run(data, arrays, index)


def _run(data: Any, arrays: ExplorerMemory, index: int) -> None:
    explorer = arrays.explorers[index]
    if explorer.top > explorer.bottom:
        hooks.explore(data, arrays, index, arrays.control[STEPS])
    else:
        ran_dry(arrays, index)
    explorer.offer = offer(arrays, index)


def share(arrays: ExplorerMemory, favoured: int) -> None:
    """Serve idle explorers, from the favoured rows or, in a second launch, from the others.

    Offers date from `run_explorers`, so an explorer that is being served is never also a victim.
    """
    control = arrays.control
    for index in range(thread_index(), len(arrays.explorers), thread_count()):
        row = arrays.explorers[index].offer
        if row == NO_OFFER or (row <= control[FAVOURED_ROW]) != (favoured != 0):
            continue
        if favoured:
            atomic_add(control, FAVOURED, 1)
        if atomic_load(control, TAKEN) < control[IDLE]:
            slot = atomic_add(control, TAKEN, 1)
            if slot < control[IDLE]:
                donate(arrays, index, int(control[CONTROL_WORDS + slot]), 2)


def share_nearby(arrays: ExplorerMemory, bit: int) -> None:
    """Serve one neighbour each: across this bit of a hypercube, or with 0 the next in a ring.

    No two explorers have the same neighbour. One that is giving keeps work throughout, so it is
    never taken for idle.
    """
    count = len(arrays.explorers)
    for index in range(thread_index(), count, thread_count()):
        explorer, thief = arrays.explorers[index], index ^ bit if bit else (index + 1) % count
        if explorer.offer != NO_OFFER and thief < count:
            neighbour = arrays.explorers[thief]
            if neighbour.top == neighbour.bottom:
                donate(arrays, index, thief, 2)
                explorer.offer = offer(arrays, index)
                atomic_add(arrays.control, TAKEN, 1)


def must_pause(arrays: ExplorerMemory, index: int) -> bool:
    return bool(atomic_load(arrays.control, IDLE) >= arrays.control[TRIGGER])


def ran_dry(arrays: ExplorerMemory, index: int) -> None:
    """Put an explorer on the list of idle ones, which follows the control words."""
    arrays.control[CONTROL_WORDS + atomic_add(arrays.control, IDLE, 1)] = index


HOOKS = {"poll": POLL, "must_pause": must_pause, "ran_dry": ran_dry}
