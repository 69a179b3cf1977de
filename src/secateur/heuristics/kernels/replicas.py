"""The kernel of teams that stay on a GPU for many rounds.

A team is some blocks, each with a replica of the walker in its own fast memory. All replicas take
the same steps, so they stay equal, and a round passes one offer from each block to the others.

On a GPU, a raise only ends its thread. The rest of the block learn of it when they next meet, tell
the other blocks, and end as well. Nothing is then written back.
"""

from typing import Any

import numpy as np

from secateur.heuristics.kernels import rounds
from secateur.heuristics.kernels.layout import FRESH, ROUNDS, TEAM, WalkerMemory
from secateur.model.scale import WORST
from secateur.targets.blocks import (
    block_index,
    block_memory,
    block_size,
    copy_in_block,
    meet_block,
    thread_in_block,
)
from secateur.targets.capture import hooks
from secateur.targets.lockstep import least_of_group, meet
from secateur.targets.primitives import (
    atomic_load,
    atomic_store,
    private,
    relax,
    thread_index,
    unpack,
)
from secateur.targets.records import record

# The mailbox is cleared before a launch. In it a block has a note for even rounds and one for odd
# ones, as it can be one round ahead of a reader. A note is two words that both end in the round's
# stamp, so it needs no fence: the cost's upper 48 bits, and then the place with the lower 16.
MAILBOX_WORDS = 4  # for each block
_STAMP, _LOW = 0x7FFF, 0xFFFF
_GIVEN_UP = -1  # ends in no stamp
_NOWHERE = 2**31 - 1  # a place is a rank less the first of its round
_PATIENCE = 1 << 26  # looks at a note, which take half a minute: a block may have ended as a whole


def replica_type(arrays: WalkerMemory, groups: int) -> np.dtype[Any]:
    """Return the dtype of the memory of a block that has up to `groups` groups of threads."""
    offers = (groups, 2), np.int64
    return record(
        is_active=np.int64,
        stop=np.int64,  # the rank at which this round ends
        own=offers,
        received=offers,
        walker=arrays.walkers,
        memory=arrays.memories,
    )


def run_replicas(
    packed: Any, arrays: WalkerMemory, mailbox: np.ndarray, likeness: np.ndarray
) -> None:
    """Run rounds of every walker. `likeness` only lends its type, which is that of a replica."""
    data, replica = unpack(packed), block_memory(likeness)
    blocks = arrays.control[TEAM] // block_size()
    index, block = block_index() // blocks, block_index() % blocks
    copy_in_block(replica.walker, arrays.walkers[index])
    copy_in_block(replica.memory, arrays.memories[index])
    if not _walk(data, arrays, replica, mailbox, block & _LOW, blocks & _LOW):  # 32-bit arithmetic
        for word in range(MAILBOX_WORDS):
            atomic_store(mailbox, MAILBOX_WORDS * block_index() + word, _GIVEN_UP)
        raise RuntimeError("a thread of the team has ended")
    if block == 0:  # the others have read theirs, unless there was no round to change it
        copy_in_block(arrays.walkers[index], replica.walker)
        copy_in_block(arrays.memories[index], replica.memory)
        if meet_block(True) and thread_in_block() == 0:
            rounds.write_stats(arrays, index)


def _walk(
    data: Any, arrays: WalkerMemory, replica: Any, mailbox: Any, block: int, blocks: int
) -> bool:
    """Run the rounds as one of a team's blocks. Return False if a thread of the team has ended."""
    w, memory, control = replica.walker, replica.memory, arrays.control
    own, thread = arrays.scratches[thread_index()], thread_in_block()
    trial, scratch = private(own.trial), private(own.scratch)
    # Neighbouring groups are in different blocks, so that all blocks get as many moves.
    member = (thread // hooks.lockstep * blocks + block) * hooks.lockstep + thread % hooks.lockstep

    meet_block(True)
    for turn in range(control[ROUNDS]):
        if thread == 0:
            replica.is_active, w.updating = rounds.decide(data, w, memory, control), FRESH
            if replica.is_active and w.rank < w.count:
                rounds.begin_update(w)
            replica.stop = min(w.count, w.rank + rounds.reach(w, control))
        if not meet_block(True):
            return False
        if not replica.is_active:
            return True
        if thread < hooks.parts and w.updating != FRESH:
            hooks.update_summary(data, w, thread, scratch)
        if not meet_block(True):
            return False

        ranks = w.rank + member, replica.stop, blocks * block_size()
        cost, rank = hooks.scan(data, w, memory, ranks, trial, scratch)
        wants_first = w.wants_first != 0
        offer = (cost, rank - w.rank) if rank >= 0 else (WORST, _NOWHERE)
        is_well, offer = _best_of_block(replica.own, True, offer, wants_first)
        if is_well and blocks > 1:
            at, stamp = MAILBOX_WORDS * (block_index() - block) + 2 * (turn & 1), turn + 1 & _STAMP
            if thread == 0:
                _write_note(mailbox, at + MAILBOX_WORDS * block, stamp, offer)
            meet()
            if thread < blocks:
                is_well, offer = _read_note(mailbox, at + MAILBOX_WORDS * thread, stamp)
            is_well, offer = _best_of_block(replica.received, is_well, offer, wants_first)
        if not is_well:
            return False
        if thread == 0 and w.rank < w.count:
            cost, place = offer
            rounds.take_result(w, cost, -1 if place == _NOWHERE else w.rank + place, replica.stop)
    return meet_block(True)


def _best_of_block(
    offers: np.ndarray, is_well: bool, offer: tuple[int, int], wants_first: bool
) -> tuple[bool, tuple[int, int]]:
    """Find a block's best cost and place. A block has no more groups than a group has threads."""
    group, lane = thread_in_block() // hooks.lockstep, thread_in_block() % hooks.lockstep
    cost, place = _best_of_group(offer[0], offer[1], wants_first)
    if lane == 0:
        offers[group, 0], offers[group, 1] = cost, place
    is_well = meet_block(is_well)
    if lane * hooks.lockstep < block_size():
        cost, place = offers[lane, 0], offers[lane, 1]
    return is_well, _best_of_group(cost, place, wants_first)


def _best_of_group(cost: int, place: int, wants_first: bool) -> tuple[int, int]:
    major, minor = (place, cost) if wants_first else (cost, place)
    least = least_of_group(major)
    other = least_of_group(minor if major == least else WORST)
    return (other, least) if wants_first else (least, other)


def _write_note(mailbox: np.ndarray, at: int, stamp: int, offer: tuple[int, int]) -> None:
    cost, place = offer
    atomic_store(mailbox, at, cost & ~_LOW | stamp)
    atomic_store(mailbox, at + 1, place << 32 | (cost & _LOW) << 16 | stamp)


def _read_note(mailbox: np.ndarray, at: int, stamp: int) -> tuple[bool, tuple[int, int]]:
    """Wait for another block's note and return its offer, with False if it will not come."""
    looks = 0
    while True:
        upper, lower = atomic_load(mailbox, at), atomic_load(mailbox, at + 1)
        has_come, looks = (upper & _LOW == stamp) & (lower & _LOW == stamp), looks + 1
        if has_come | (upper == _GIVEN_UP) | (looks == _PATIENCE):
            return has_come, (upper & ~_LOW | lower >> 16 & _LOW, lower >> 32)
        relax()
