"""The kernel of a CPU thread: explore, answer requests for work, and when dry ask for some.

A thief posts its number in a random victim's mailbox and waits. The victim notices within a node
and splits its own stack, so no explorer is ever touched while it runs, and none needs a lock.
`BUSY` rises before a gift is handed over and falls only when an explorer is dry. It is therefore
zero only when no work is left.
"""

import numpy as np

from secateur.exact.explorer import explore
from secateur.exact.layout import BUSY, CONTROL_WORDS, NO_OFFER, STOP, Bank
from secateur.exact.stealing import donate, offer
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_store,
    compare_exchange,
    relax,
    unpack,
)
from secateur.targets.random import advance

MAILBOX_WORDS = 16  # mailboxes follow the control words, each on cache lines of its own
REQUEST, STATUS = 0, 1  # 1 + the thief that waits here, if any; and this explorer's own status
SEEKING, WAITING, WORKING = range(3)
PATIENCE = 5000  # spins without work, after which a thread returns so that it can sleep


def mailbox(index: int) -> int:
    """Where an explorer's mailbox starts in `Bank.control`."""
    return CONTROL_WORDS + MAILBOX_WORDS * index


def run_thread(packed: np.ndarray, bank: Bank, index: int, seed: np.ndarray) -> None:
    """Work until told to stop, until all work is done, or until patience runs out."""
    data, control, mine = unpack(packed), bank.control, mailbox(index)
    spins = 0
    while spins < PATIENCE:
        status = atomic_load(control, mine + STATUS)
        if status == WORKING:
            explore(data, bank, index, 1 << 62)
            spins = 0
        elif status == SEEKING:
            _ask(control, index, advance(seed) % len(bank.explorers))
        _answer(bank, index, status == WORKING)
        if atomic_load(control, STOP) or not atomic_load(control, BUSY):
            return
        spins += 1
        relax()


def must_pause(bank: Bank, index: int) -> bool:
    """See `explorer`."""
    return atomic_load(bank.control, STOP) | atomic_load(bank.control, mailbox(index)) != 0


def ran_dry(bank: Bank, index: int) -> None:
    """See `explorer`."""
    atomic_store(bank.control, mailbox(index) + STATUS, SEEKING)
    atomic_add(bank.control, BUSY, -1)


def _ask(control: np.ndarray, thief: int, victim: int) -> None:
    if atomic_load(control, mailbox(victim) + STATUS) == WORKING:
        atomic_store(control, mailbox(thief) + STATUS, WAITING)
        if not compare_exchange(control, mailbox(victim) + REQUEST, 0, 1 + thief):
            atomic_store(control, mailbox(thief) + STATUS, SEEKING)


def _answer(bank: Bank, index: int, owns_stack: bool) -> None:
    """Serve or refuse a thief. The stack of an explorer that waits is its victim's to write."""
    thief = atomic_load(bank.control, mailbox(index) + REQUEST) - 1
    if thief >= 0:
        status = SEEKING
        if owns_stack and offer(bank, index) != NO_OFFER:
            donate(bank, index, thief)
            atomic_add(bank.control, BUSY, 1)
            status = WORKING
        atomic_store(bank.control, mailbox(index) + REQUEST, 0)
        atomic_store(bank.control, mailbox(thief) + STATUS, status)


MODEL = {"poll": 1, "must_pause": must_pause, "ran_dry": ran_dry}
