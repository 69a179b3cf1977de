"""A bounded table of the states that a device's explorers have expanded.

An entry says that all below a state has been searched or is outstanding, so a state that it
dominates need not be. Forgetting an entry only costs time. Entries hold whole states, never hashes.

Threads share the table without locks, and without relying on the order of their writes. Each word
holds half a word of the entry and a stamp that no other write to that slot has. An entry whose
words differ in their stamps is half written, and is passed over.

A slot is a counter that gives out its stamps, then the era and depth of its state, then the state.
The host begins a new era to void all entries.
"""

from typing import Any

import numpy as np

from secateur.exact.kernels.layout import ERA, EXHAUSTIVE, TABLE_BUCKETS, ExplorerMemory
from secateur.model.task import Task
from secateur.targets import random
from secateur.targets.capture import hooks
from secateur.targets.primitives import atomic_add, atomic_load, atomic_store, new_record
from secateur.targets.records import record

WAYS = 4  # slots in a bucket: states of one key may be several, of which none dominates another
_HALF = 0xFFFFFFFF


def slot_words(so_far: int) -> int:
    """Return the length of a slot, for states whose last compared word has this index."""
    return 2 + 2 * (so_far + 1)


def is_dominated(arrays: ExplorerMemory, own: np.ndarray, free: np.ndarray, depth: int) -> bool:
    """Whether the table has a state that dominates this one. If not, this one is entered.

    Where every optimum is wanted, only a state that is cheaper and otherwise equal dominates. One
    that is also earlier, say, may have to wait, and so tie in the end.
    """
    table, control = arrays.table, arrays.control
    if control[TABLE_BUCKETS] == 0:
        return False
    state, other = new_record(hooks.state_record).words, new_record(hooks.state_record).words
    hooks.as_words(own, free, state)
    tag, mixed = control[ERA] * hooks.rows + depth, depth
    for word in range(hooks.key_words):
        mixed = random.scramble(mixed ^ state[word])
    first, size = (mixed & control[TABLE_BUCKETS] - 1) * WAYS, slot_words(hooks.so_far)
    cost, victim = state[hooks.so_far], -1
    for slot in range(first, first + WAYS):
        head = atomic_load(table, slot * size + 1)
        if head & _HALF == tag and _read(table, slot * size, head >> 32, state, other):
            known = other[hooks.so_far]
            is_no_worse, is_no_better = hooks.no_worse(other, state), hooks.no_worse(state, other)
            is_cheaper = known < cost and is_no_better if control[EXHAUSTIVE] else known <= cost
            if is_cheaper and is_no_worse:
                return True
            if cost <= known and is_no_better:
                victim = slot
        elif victim < 0 and head & _HALF < tag - depth:  # empty, or of an earlier era
            victim = slot
    if victim < 0:
        victim = first + (random.scramble(mixed ^ cost) >> 32) % WAYS
    _write(table, victim * size, tag, state)
    return False


def _read(table: Any, start: int, stamp: int, state: np.ndarray, other: np.ndarray) -> bool:
    """Read an entry into `other`. Return whether it is whole, and has the key of `state`."""
    for word in range(hooks.so_far + 1):
        low = atomic_load(table, start + 2 + 2 * word)
        high = atomic_load(table, start + 3 + 2 * word)
        other[word] = np.int64(high) << 32 | low & _HALF
        is_another_key = word < hooks.key_words and other[word] != state[word]
        if low >> 32 != stamp or high >> 32 != stamp or is_another_key:
            return False
    return True


def _write(table: Any, start: int, tag: int, state: np.ndarray) -> None:
    stamp = (atomic_add(table, start, 1) + 1 & _HALF >> 1) << 32
    for word in range(hooks.so_far + 1):
        atomic_store(table, start + 2 + 2 * word, stamp | state[word] & _HALF)
        atomic_store(table, start + 3 + 2 * word, stamp | state[word] >> 32 & _HALF)
    atomic_store(table, start + 1, stamp | tag)


def hooks_for(task: Task) -> dict[str, Any]:
    """Return the hooks through which an explorer reaches the table, if its problem has one."""
    if (dominance := task.steps.dominance) is None:
        return {"is_dominated": _never}
    words = record(words=(dominance.so_far + 1, np.int64))
    return {"is_dominated": is_dominated, "state_record": words, **dominance._asdict()}


def _never(arrays: ExplorerMemory, own: np.ndarray, free: np.ndarray, depth: int) -> bool:
    return False
