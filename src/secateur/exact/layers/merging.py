"""Entering a state among the others of its layer, so that none survives that another dominates.

The nodes of a bucket of keys form a chain, newest first. A thread compares its state with the whole
chain, and then puts it at the head, unless the head has changed meanwhile. So the later of any two
nodes has seen the earlier one complete, and of two equal states exactly one survives. No thread
waits for another, and whole keys are compared.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur.exact.layers.layout import BASE, BUCKETS, DEAD, LayerMemory
from secateur.model.task import Task
from secateur.targets import random
from secateur.targets.capture import hooks
from secateur.targets.primitives import atomic_load, compare_exchange, copy, new_record


class Buckets(NamedTuple):
    """What `enter` needs, with copies of the control words."""

    heads: np.ndarray
    nodes: Any
    mask: int
    base: int


def buckets_of(arrays: LayerMemory) -> Buckets:
    return Buckets(arrays.heads, arrays.nodes, arrays.control[BUCKETS] - 1, arrays.control[BASE])


def enter(buckets: Buckets, child: np.ndarray, place: int) -> bool:
    """Store a node at a place, and mark those that it dominates. False if it is dominated itself.

    A node that is marked may still dominate others, since so does the node that marked it.
    """
    heads, nodes, mask, base = buckets
    mixed, other = 0, new_record(hooks.node_record).words
    for word in range(hooks.key_words):
        mixed = random.scramble(mixed ^ child[word])
    while True:
        link = head = child[hooks.rank] = atomic_load(heads, mixed & mask)
        while link >= base:
            known = nodes[link - base].words
            for word in range(hooks.so_far + 1):
                other[word] = atomic_load(known, word)
            onward = atomic_load(known, hooks.rank)
            if _is_alike(other, child):
                if _is_as_good(other, child):
                    return False
                if _is_as_good(child, other):
                    known[hooks.origin] = DEAD
                    if link == child[hooks.rank]:  # so that nobody need look at it again
                        child[hooks.rank] = onward
            link = onward
        copy(nodes[place].words, child)
        if compare_exchange(heads, mixed & mask, head, base + place):
            return True


def _is_alike(one: np.ndarray, other: np.ndarray) -> bool:
    difference = 0
    for word in range(hooks.key_words):
        difference |= one[word] ^ other[word]
    return difference == 0


def _is_as_good(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(one[hooks.so_far] <= other[hooks.so_far] and hooks.no_worse(one, other))


def _append(buckets: Buckets, child: np.ndarray, place: int) -> bool:
    copy(buckets.nodes[place].words, child)
    return True


def hooks_for(task: Task) -> dict[str, Any]:
    """Return the hook `enter` and what it needs. Without a key, every state is stored."""
    dominance = task.steps.dominance
    return {"enter": enter, **dominance._asdict()} if dominance else {"enter": _append}
