"""The steps that expand a node. Every scheme uses them, so all search the same tree."""

from typing import Any, NamedTuple

import numpy as np

from secateur.exact.kernels import sets
from secateur.exact.kernels.layout import BY_WEIGHT, COUNTING, DIAL, EXHAUSTIVE, RANKED_ROWS
from secateur.model import bitset
from secateur.model.incremental import Node, decision
from secateur.model.scale import WORST
from secateur.targets.capture import hooks
from secateur.targets.primitives import copy


class Workspace(NamedTuple):
    """A node as the thread that works on it holds it, and that thread's working memory.

    No function can make one for another: what `private` gives is gone when its caller returns.
    """

    state: np.ndarray
    free: np.ndarray
    children: np.ndarray
    scratch: Any
    spare: np.ndarray


class Rules(NamedTuple):
    """The control words, with copies of those that stay the same during a launch."""

    control: np.ndarray
    ranked_rows: np.int32
    """At least 2, so that the root's children get their bounds. A tally has no use for any."""
    exhaustive: bool
    weighs: bool


def rules_of(control: np.ndarray) -> Rules:
    weighs = hooks.weighted and control[COUNTING] == BY_WEIGHT
    ranked_rows = np.int32(max(control[RANKED_ROWS], 2))
    return Rules(control, ranked_rows, control[EXHAUSTIVE] != 0, weighs)


def is_split(position: int) -> bool:
    """Return whether what `branch` returned is a question, which fills no position."""
    return bool(hooks.has_splits and position >= hooks.size)


def is_last(row: int, position: int, free: np.ndarray) -> bool:
    """Return whether the children in a row are whole solutions. `free` is their parent's."""
    if hooks.has_splits:
        return bool(row > 0 and position < hooks.size and bitset.count(free) == 1)
    return bool(row == hooks.size)


def descend(
    data: Any, state: np.ndarray, free: np.ndarray, item: int, position: int, scratch: Any
) -> None:
    """Turn a node's state and free items into those of one of its children."""
    position, item = decision(position, item)
    if hooks.distinct and not is_split(position):
        sets.remove(free, item)
    hooks.extend(data, state, item, position, scratch)


def expand(
    data: Any, local: Workspace, rules: Rules, depth: int, bound: int, limit: int, ranks: np.ndarray
) -> tuple[int, bool, int, int]:
    """Branch and prune, leaving the node's surviving children in the workspace.

    Returns their position, whether their bounds are in `ranks`, a bound for them all, and the
    solutions that were counted by weight.
    """
    position, ranked = screen(data, local, rules, depth, limit)
    if ranked:
        node = node_of(local, rules, depth, limit)
        hooks.bounds(data, local.state, node, position, ranks, local.spare, local.scratch)
        bound = max(bound, prune(local.children, ranks, limit))
    return position, ranked, bound, weigh(data, local, rules, depth, position)


def node_of(local: Workspace, rules: Rules, depth: int, limit: int) -> Node:
    """Make the `Node` that the problem's functions receive. `depth` counts the splits too."""
    dial = int(rules.control[DIAL]) if hooks.has_dial else 0
    filled = hooks.size - bitset.count(local.free) if hooks.has_splits else depth
    splits = hooks.rows - 1 - hooks.size - (depth - filled) if hooks.has_splits else 0
    value = hooks.value_of(limit)
    return Node(filled, value, local.free, local.children, rules.exhaustive, dial, splits)


def screen(data: Any, local: Workspace, rules: Rules, depth: int, limit: int) -> tuple[int, bool]:
    """Branch. Returns the position, and whether the children that are left need their bounds."""
    copy(local.children, local.free)
    node = node_of(local, rules, depth, limit)
    position = hooks.branch(data, local.state, node, local.scratch)
    if not is_split(position):
        hooks.confine(local.children, position, rules.control)
    elif node.splits == 0:
        raise ValueError("branch asks a question although node.splits is 0")
    sets.narrow(local.children)
    if hooks.screened and np.int32(depth + 1) >= rules.ranked_rows:
        return position, False
    survivors = bitset.count(local.children)
    return position, survivors > 1 or (survivors > 0 and (depth == 0 or not hooks.screened))


def prune(children: np.ndarray, ranks: np.ndarray, limit: int) -> int:
    """Drop the children that cannot beat the limit, and return the least bound of all."""
    least, item = WORST, bitset.first(children)
    while item >= 0:
        least = min(least, ranks[item])
        if ranks[item] >= limit:
            bitset.remove(children, item)
        item = bitset.after(children, item)
    return least


def weigh(data: Any, local: Workspace, rules: Rules, depth: int, branching: int) -> int:
    """When counting by weight, remove the children that are leaves and return their weight."""
    total = 0
    while (
        hooks.weighted
        and rules.weighs
        and depth + 1 == hooks.size
        and not bitset.is_empty(local.children)
    ):
        position, item = decision(branching, sets.take_least(local.children))
        total += hooks.weight(data, local.state, item, position, local.scratch)
        if hooks.distinct:  # there was just one, which spares the loop
            bitset.clear(local.children)
    sets.narrow(local.children)
    return total
