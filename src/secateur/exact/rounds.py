"""The kernels of a GPU, one explorer a thread. A round is `run_explorers`, then `share`.

Explorers that run dry put themselves on a list. Once the list is as long as the trigger, all others
pause, and `share` matches the list with explorers that have something to give.
"""

import numpy as np

from secateur.exact.explorer import explore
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
from secateur.targets.primitives import atomic_add, atomic_load, thread_index, unpack


def run_explorers(packed: np.ndarray, bank: Bank) -> None:
    """Explore until the trigger fires or the steps are used up."""
    data, index = unpack(packed), thread_index()
    if index < len(bank.explorers):
        explorer = bank.explorers[index]
        if explorer.top > explorer.bottom:
            explorer.unfinished += 1
            explore(data, bank, index, bank.control[STEPS])
            explorer.unfinished -= 1
        else:
            ran_dry(bank, index)
        explorer.offer = offer(bank, index)


def share(bank: Bank, favoured: int) -> None:
    """Serve idle explorers, from the favoured rows or, in a second launch, from the others.

    Offers date from `run_explorers`, so an explorer that is being served is never also a victim.
    """
    control, index = bank.control, thread_index()
    if index >= len(bank.explorers):
        return
    row = bank.explorers[index].offer
    if row == NO_OFFER or (row <= control[FAVOURED_ROW]) != (favoured != 0):
        return
    if favoured:
        atomic_add(control, FAVOURED, 1)
    if atomic_load(control, TAKEN) < control[IDLE]:
        slot = atomic_add(control, TAKEN, 1)
        if slot < control[IDLE]:
            donate(bank, index, int(control[CONTROL_WORDS + slot]))


def must_pause(bank: Bank, index: int) -> bool:
    """See `explorer`."""
    return bool(atomic_load(bank.control, IDLE) >= bank.control[TRIGGER])


def ran_dry(bank: Bank, index: int) -> None:
    """See `explorer`. The list of idle explorers follows the control words."""
    bank.control[CONTROL_WORDS + atomic_add(bank.control, IDLE, 1)] = index


MODEL = {"poll": 8, "must_pause": must_pause, "ran_dry": ran_dry}
