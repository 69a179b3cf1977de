"""The kernels of a GPU, one explorer a thread. A round is `run_explorers`, then `share`.

Explorers that run dry put themselves on a list. Once the list is as long as the trigger, all others
pause, and `share` matches the list with explorers that have something to give.
"""

from typing import Any

import numpy as np

from secateur.exact.layout import (
    CONTROL_WORDS,
    FAVOURED,
    FAVOURED_ROW,
    IDLE,
    NO_OFFER,
    STEPS,
    TAKEN,
    TRIGGER,
    Bank,
)
from secateur.exact.stealing import donate, offer
from secateur.targets.capture import model
from secateur.targets.primitives import atomic_add, atomic_load, thread_count, thread_index, unpack

POLL = 8


def run_explorers(packed: np.ndarray, bank: Bank) -> None:
    """Explore until the trigger fires or the steps are used up."""
    data, index = unpack(packed), thread_index()
    if index < len(bank.explorers):
        _run(data, bank, index)


def run_in_turn(packed: np.ndarray, bank: Bank) -> None:
    """The same on any number of threads."""
    data = unpack(packed)
    for index in range(thread_index(), len(bank.explorers), thread_count()):
        _run(data, bank, index)


def _run(data: Any, bank: Bank, index: int) -> None:
    explorer = bank.explorers[index]
    if explorer.top > explorer.bottom:
        model.explore(data, bank, index, bank.control[STEPS])
    else:
        ran_dry(bank, index)
    explorer.offer = offer(bank, index)


def share(bank: Bank, favoured: int) -> None:
    """Serve idle explorers, from the favoured rows or, in a second launch, from the others.

    Offers date from `run_explorers`, so an explorer that is being served is never also a victim.
    """
    control = bank.control
    for index in range(thread_index(), len(bank.explorers), thread_count()):
        row = bank.explorers[index].offer
        if row == NO_OFFER or (row <= control[FAVOURED_ROW]) != (favoured != 0):
            continue
        if favoured:
            atomic_add(control, FAVOURED, 1)
        if atomic_load(control, TAKEN) < control[IDLE]:
            slot = atomic_add(control, TAKEN, 1)
            if slot < control[IDLE]:
                donate(bank, index, int(control[CONTROL_WORDS + slot]), 2)


def share_nearby(bank: Bank, bit: int) -> None:
    """Serve one neighbour each: across this bit of a hypercube, or with 0 the next in a ring.

    No two explorers have the same neighbour. One that is giving keeps work throughout, so it is
    never taken for idle.
    """
    count = len(bank.explorers)
    for index in range(thread_index(), count, thread_count()):
        explorer, thief = bank.explorers[index], index ^ bit if bit else (index + 1) % count
        if explorer.offer != NO_OFFER and thief < count:
            neighbour = bank.explorers[thief]
            if neighbour.top == neighbour.bottom:
                donate(bank, index, thief, 2)
                explorer.offer = offer(bank, index)
                atomic_add(bank.control, TAKEN, 1)


def must_pause(bank: Bank, index: int) -> bool:
    """See `explorer`."""
    return bool(atomic_load(bank.control, IDLE) >= bank.control[TRIGGER])


def ran_dry(bank: Bank, index: int) -> None:
    """See `explorer`. The list of idle explorers follows the control words."""
    bank.control[CONTROL_WORDS + atomic_add(bank.control, IDLE, 1)] = index


MODEL = {"poll": POLL, "must_pause": must_pause, "ran_dry": ran_dry}
