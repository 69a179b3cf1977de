"""The kernel of a CPU thread, which explores, serves requests for work, and steals when idle.

A thief writes its number in a victim's mailbox and waits. The victim notices within a node and
splits its own stack, so no explorer is ever changed while it runs, and none needs a lock.
`BUSY` rises before a donation is handed over and falls only when an explorer is dry. So it is
zero only when no work is left.
"""

from typing import Any

import numpy as np

from secateur.exact.kernels.layout import (
    BUSY,
    CONTROL_WORDS,
    NO_OFFER,
    POLICY,
    STOP,
    TAKEN,
    ExplorerMemory,
)
from secateur.model.scale import UNBOUNDED
from secateur.targets.capture import hooks
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_store,
    compare_exchange,
    relax,
    ticks,
    unpack,
)
from secateur.targets.random import advance

MAILBOX_WORDS = 16  # mailboxes follow the control words, each on cache lines of its own
REQUEST, STATUS = 0, 1  # 1 + the thief that waits here, if any; and this explorer's own status
STOLE_AT = 2  # the number of its last steal among all of the device's
NODES, STEALS, WORKED, SPENT = range(8, 12)  # the thread's totals; the last two are in ticks
SEEKING, WAITING, WORKING = range(3)
PATIENCE = 5000  # spins without work, after which a thread returns so that it can sleep

RANDOM, RING, LARGEST, HONEST = range(4)
POLICIES = {"random": RANDOM, "ring": RING, "largest": LARGEST, "honest": HONEST}


def mailbox(index: int) -> int:
    """Return where a thread's mailbox starts in `ExplorerMemory.control`."""
    return CONTROL_WORDS + MAILBOX_WORDS * index


def run_thread(packed: np.ndarray, arrays: ExplorerMemory, index: int, seed: np.ndarray) -> None:
    """Work until told to stop, until all work is done, or until patience runs out."""
    data, control, mine = unpack(packed), arrays.control, mailbox(index)
    spins, began = 0, ticks()
    while spins < PATIENCE:
        status = atomic_load(control, mine + STATUS)
        if status == WORKING:
            work(data, arrays, index, mine)
            spins = 0
        elif status == SEEKING:
            _request_work(control, index, _victim(arrays, index, advance(seed)))
        _serve_request(arrays, index, status == WORKING)
        if atomic_load(control, STOP) or not atomic_load(control, BUSY):
            break
        spins += 1
        relax()
    control[mine + SPENT] += ticks() - began


def work(data: Any, arrays: ExplorerMemory, index: int, mine: int) -> None:
    """Run an explorer until it pauses, to the credit of the thread with this mailbox."""
    explorer = arrays.explorers[index]
    began, nodes = ticks(), explorer.nodes
    hooks.explore(data, arrays, index, 1 << 62)
    arrays.control[mine + NODES] += explorer.nodes - nodes
    arrays.control[mine + WORKED] += ticks() - began


def must_pause(arrays: ExplorerMemory, index: int) -> bool:
    return atomic_load(arrays.control, STOP) | atomic_load(arrays.control, mailbox(index)) != 0


def ran_dry(arrays: ExplorerMemory, index: int) -> None:
    atomic_store(arrays.control, mailbox(index) + STATUS, SEEKING)
    atomic_add(arrays.control, BUSY, -1)


def _victim(arrays: ExplorerMemory, thief: int, chance: int) -> int:
    """Choose by policy: any thread, the one before, the busiest, or the least recent thief."""
    control, count = arrays.control, len(arrays.explorers)
    policy, victim, best = control[POLICY], chance % count, UNBOUNDED
    if policy == RING:
        return (thief + count - 1) % count
    for offset in range(count if policy != RANDOM else 0):
        other = (chance + offset) % count
        if atomic_load(control, mailbox(other) + STATUS) == WORKING:
            age = -atomic_load(control, mailbox(other) + STOLE_AT)
            merit = hooks.extent(arrays, other) if policy == LARGEST else age
            if merit > best:
                victim, best = other, merit
    return victim


def _request_work(control: np.ndarray, thief: int, victim: int) -> None:
    if atomic_load(control, mailbox(victim) + STATUS) == WORKING:
        atomic_store(control, mailbox(thief) + STATUS, WAITING)
        if not compare_exchange(control, mailbox(victim) + REQUEST, 0, 1 + thief):
            atomic_store(control, mailbox(thief) + STATUS, SEEKING)


def _serve_request(arrays: ExplorerMemory, index: int, owns_stack: bool) -> None:
    """Serve or refuse a thief. The stack of an explorer that waits is its victim's to write.

    In a ring a donation has to last all the way round, so the victim keeps only its own share.
    """
    control = arrays.control
    thief = atomic_load(control, mailbox(index) + REQUEST) - 1
    if thief >= 0:
        status = SEEKING
        if owns_stack and hooks.offer(arrays, index) != NO_OFFER:
            hooks.donate(
                arrays, index, thief, len(arrays.explorers) if control[POLICY] == RING else 2
            )
            atomic_add(control, BUSY, 1)
            atomic_store(control, mailbox(thief) + STOLE_AT, 1 + atomic_add(control, TAKEN, 1))
            control[mailbox(thief) + STEALS] += 1
            status = WORKING
        atomic_store(control, mailbox(index) + REQUEST, 0)
        atomic_store(control, mailbox(thief) + STATUS, status)


HOOKS = {"poll": 1, "must_pause": must_pause, "ran_dry": ran_dry}
