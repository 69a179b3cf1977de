"""Entering a state among the others of its layer, so that none survives that another dominates.

The nodes of a bucket of keys form a chain, newest first. A thread compares its state with the whole
chain, and then puts it at the head, unless the head has changed meanwhile. So the later of any two
nodes has seen the earlier one complete, and of two equal states exactly one survives. No thread
waits for another, and whole keys are compared. Only in a crowded bucket does a thread stop early,
and keep its state unchecked: see `crowding`.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur.exact.layers.crowding import ALIKE, MOST_COMPARISONS, WHOLE
from secateur.exact.layers.layout import (
    BASE,
    BUCKETS,
    CELL,
    DEAD,
    END,
    FILLED,
    SLAB,
    LayerMemory,
    state_words,
)
from secateur.model.task import Task
from secateur.targets import random
from secateur.targets.capture import hooks
from secateur.targets.lockstep import in_lockstep
from secateur.targets.primitives import (
    atomic_acquire,
    atomic_add,
    atomic_load,
    compare_exchange,
    copy,
    new_record,
)
from secateur.targets.records import record

_BATCH, _BATCH_WORDS = 32, 1024  # the most states that a CPU thread enters together, and their size


class Target(NamedTuple):
    """The layer that is being made, with copies of the control words that describe it."""

    control: np.ndarray
    heads: np.ndarray
    nodes: Any
    mask: int
    base: int
    end: int
    cell_bits: int


class Slab(NamedTuple):
    """The places that a thread has reserved, a bound for what found none, and its comparisons."""

    place: int
    end: int
    dropped: int
    compared: int


def target_of(arrays: LayerMemory) -> Target:
    control = arrays.control
    words = control[BUCKETS] - 1, control[BASE], control[END], control[CELL]
    return Target(control, arrays.heads, arrays.nodes, *words)


def store(target: Target, slab: Slab, batch: np.ndarray, count: int) -> Slab:
    """Enter the first states of a batch, which still have their parents' ranks."""
    place, end, dropped, compared = slab
    size = 1 if in_lockstep() else target.control[SLAB]  # a group adds a constant in one operation
    if len(batch) > 1:
        _fetch(target, batch, count)
    for at in range(count):
        child = new_record(hooks.node_record).words
        for word in range(len(child)):
            child[word] = batch[at, word]
        if place == end:
            place = atomic_add(target.control, FILLED, size)
            end = place + size
        if place >= target.end:
            dropped = min(dropped, child[hooks.rank])
        else:
            is_stored, others = hooks.enter(target, child, place)
            place, compared = place + is_stored, compared + others
    return Slab(place, end, dropped, compared)


def give_back(target: Target, slab: Slab) -> None:
    """Mark the places that a thread has not used."""
    for gap in range(slab.place, min(slab.end, target.end)):
        target.nodes[gap].words[hooks.origin] = DEAD


def _fetch(target: Target, batch: np.ndarray, count: int) -> None:
    """Load what `_enter` will need first. Without branches, a CPU waits for all of it at once."""
    for at in range(count):
        atomic_load(target.heads, _bucket(target, batch[at]))
    for at in range(count):
        link = atomic_load(target.heads, _bucket(target, batch[at]))
        known = target.nodes[max(0, link - target.base)].words
        atomic_load(known, 0)
        atomic_load(known, hooks.link)


def _bucket(target: Target, state: np.ndarray) -> int:
    mixed = 0
    for word in range(hooks.key_words):
        mixed = random.scramble(mixed ^ state[word])
    if target.cell_bits == ALIKE:
        for word in range(hooks.key_words, hooks.so_far):
            mixed = random.scramble(mixed ^ state[word])
    elif target.cell_bits < WHOLE:
        mixed = random.scramble(mixed ^ state[hooks.so_far] >> target.cell_bits)
    return mixed & target.mask


def _enter(target: Target, child: np.ndarray, place: int) -> tuple[bool, int]:
    """Store a node at a place unless it is dominated, and mark those that it dominates.

    Return whether it was stored, and with how many it was compared. A node that is marked may
    still dominate others, since so does the node that marked it.
    """
    heads, nodes, base = target.heads, target.nodes, target.base
    bucket, other = _bucket(target, child), new_record(hooks.node_record).words
    compared = 0
    while True:
        link = head = child[hooks.link] = atomic_acquire(heads, bucket)
        while link >= base and compared < MOST_COMPARISONS:
            known, compared = nodes[link - base].words, compared + 1
            for word in range(hooks.so_far + 1):
                other[word] = atomic_load(known, word)
            onward = atomic_load(known, hooks.link)
            if _is_alike(other, child):
                if _is_as_good(other, child):
                    return False, compared
                if _is_as_good(child, other):
                    known[hooks.origin] = DEAD
                    if link == child[hooks.link]:  # so that nobody need look at it again
                        child[hooks.link] = onward
            link = onward
        copy(nodes[place].words, child)
        if compare_exchange(heads, bucket, head, base + place) or compared == MOST_COMPARISONS:
            return True, compared


def _is_alike(one: np.ndarray, other: np.ndarray) -> bool:
    difference = 0
    for word in range(hooks.key_words):
        difference |= one[word] ^ other[word]
    return difference == 0


def _is_as_good(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(one[hooks.so_far] <= other[hooks.so_far] and hooks.no_worse(one, other))


def _append(target: Target, child: np.ndarray, place: int) -> tuple[bool, int]:
    copy(target.nodes[place].words, child)
    return True, 0


def hooks_for(task: Task, is_gpu: bool) -> dict[str, Any]:
    """Return the hooks of this module. Without a key, every state is stored as it comes."""
    dominance, words = task.steps.dominance, state_words(task) + 2
    count = 1 if is_gpu or not dominance else max(1, min(_BATCH, _BATCH_WORDS // words))
    own = (
        {"enter": _enter, **dominance._asdict()}
        if dominance
        else {"enter": _append, "key_words": 0}
    )
    return {**own, "batch_record": record(words=((count, words), np.int64))}
