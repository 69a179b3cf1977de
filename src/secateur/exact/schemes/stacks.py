"""Kernels for a stack of whole nodes in place of an explorer's frames. They run on the host.

Every child is made at once, with a state and a path of its own. So any nodes can be taken out,
which frames do not allow, at the price of memory and copying. `bottom` is always 0.
"""

from typing import Any

import numpy as np

from secateur.exact.kernels import layout
from secateur.exact.kernels.expansion import Workspace, descend, expand, is_last, rules_of
from secateur.exact.kernels.explorer import best_child, evaluate, limit_for
from secateur.exact.kernels.layout import NO_OFFER, OWN, STEPS, ExplorerMemory
from secateur.exact.schemes.batch_expander import NodeBatch
from secateur.model import bitset, spaces
from secateur.model.task import Task
from secateur.targets import records
from secateur.targets.capture import hooks
from secateur.targets.primitives import copy, unpack

TAKEN = OWN  # the nodes in a batch


def stack_type(task: Task) -> ExplorerMemory:
    """Return dtypes with nodes for frames. A node's path ends with the step to it, at its `row`."""
    node = records.record(
        state=task.steps.state,
        free=layout.set_type(task),
        bound=np.int64,
        path=layout.path_type(task),
        row=np.int32,
    )
    return layout.memory_type(task)._replace(frames=node)


def reserve(task: Task) -> int:
    """Return the most nodes that a depth-first search of one node at a time ever holds."""
    space = task.space
    if not spaces.is_distinct(space):
        return 1 + sum(space.sizes)
    return 1 + space.size * (space.size + 1) // 2 + task.steps.splits * space.size


def explore(data: Any, arrays: ExplorerMemory, index: int, steps: int) -> None:
    """Take up to so many nodes, and at least one."""
    explorer, store, rules = arrays.explorers[index], arrays.stores[index], rules_of(arrays.control)
    local, ranks = _workspace(store), arrays.ranks[index * hooks.rows].of
    base, top, nodes, weights = _base(arrays, index), int(explorer.top), 0, 0
    for _ in range(steps):
        top -= 1
        node, limit = arrays.frames[base + top], limit_for(arrays, index)
        if _has_children(data, arrays, index, node, limit):
            depth = int(node.row)
            copy(store.state, node.state)
            copy(store.free, node.free)
            copy(store.path, node.path)
            position, ranked, bound, weight = expand(
                data, local, rules, depth, node.bound, limit, ranks
            )
            row = depth + 1, position, ranked, bound
            top += _push(data, arrays.frames, base + top, local, store.path, row, ranks)
            nodes, weights = nodes + 1, weights + weight
        if top == 0:
            hooks.ran_dry(arrays, index)
        if top == 0 or hooks.must_pause(arrays, index):
            break
    explorer.top = top
    explorer.nodes += nodes
    explorer.counted += weights


def take(
    packed: np.ndarray, arrays: ExplorerMemory, queries: Any, paths: Any, least: int, spare: int
) -> None:
    """Search the only stack until a batch of `least` nodes or more can be taken, and take it.

    Its children must leave `spare` places. It is empty if STEPS were used up first.
    """
    data, explorer, count = unpack(packed), arrays.explorers[0], 0
    for _ in range(arrays.control[STEPS]):
        room = (len(arrays.frames) - spare - explorer.top) // hooks.items
        size = min(int(explorer.top), len(queries), room)
        if size >= least:
            explorer.top -= size
            for place in range(explorer.top, explorer.top + size):
                node = arrays.frames[place]
                if _has_children(data, arrays, 0, node, limit_for(arrays, 0)):
                    query = queries[count]
                    copy(query.state, node.state)
                    copy(query.free, node.free)
                    copy(paths[count].of, node.path)
                    query.depth, query.bound = node.row, node.bound
                    count += 1
        if size >= least or explorer.top == 0:
            break
        explore(data, arrays, 0, 1)
    explorer.nodes += count
    arrays.control[TAKEN] = count


def put(packed: np.ndarray, arrays: ExplorerMemory, batch: NodeBatch, paths: Any) -> None:
    """Stack the children of a batch."""
    data, store, top = unpack(packed), arrays.stores[0], int(arrays.explorers[0].top)
    for slot in range(len(batch.verdicts)):
        query, verdict = batch.queries[slot], batch.verdicts[slot]
        local = Workspace(query.state, query.free, verdict.open, store.scratch, store.spare)
        row = query.depth + 1, int(verdict.position), verdict.ranked != 0, verdict.bound
        top += _push(data, arrays.frames, top, local, paths[slot].of, row, batch.ranks[slot].of)
    arrays.explorers[0].top = top


def shelve(
    data: Any, arrays: ExplorerMemory, index: int, top: int, row: int, position: int, bound: int
) -> int:
    store, ranks, place = arrays.stores[index], arrays.ranks[0].of, _base(arrays, index) + top
    children = row, position, False, bound
    return top + _push(data, arrays.frames, place, _workspace(store), store.path, children, ranks)


def offer(arrays: ExplorerMemory, index: int) -> int:
    return (
        int(arrays.frames[_base(arrays, index)].row)
        if arrays.explorers[index].top > 1
        else NO_OFFER
    )


def extent(arrays: ExplorerMemory, index: int) -> int:
    return -int(arrays.frames[_base(arrays, index)].row)


def donate(arrays: ExplorerMemory, victim: int, thief: int, parts: int) -> None:
    """Give all the nodes but one in `parts`."""
    mine, theirs, kept, given = _base(arrays, victim), _base(arrays, thief), 0, 0
    for place in range(arrays.explorers[victim].top):
        if place % parts == 1:
            arrays.frames[mine + kept] = arrays.frames[mine + place]
            kept += 1
        else:
            arrays.frames[theirs + given] = arrays.frames[mine + place]
            given += 1
    arrays.explorers[victim].top, arrays.explorers[thief].top = kept, given


def _base(arrays: ExplorerMemory, index: int) -> int:
    return index * (len(arrays.frames) // len(arrays.explorers))


def _workspace(store: Any) -> Workspace:
    return Workspace(store.state, store.free, store.open, store.scratch, store.spare)


def _has_children(data: Any, arrays: ExplorerMemory, index: int, node: Any, limit: int) -> bool:
    """Whether to expand a node: not if the limit has overtaken it. A leaf is evaluated instead."""
    is_leaf = bitset.is_empty(node.free) if hooks.has_splits else node.row == hooks.size
    if node.bound < limit and is_leaf:
        evaluate(data, arrays, index, node.path, node.bound, limit, arrays.stores[index].scratch)
    return bool(node.bound < limit and not is_leaf)


def _push(
    data: Any,
    nodes: Any,
    place: int,
    local: Workspace,
    path: np.ndarray,
    children: tuple[int, int, bool, int],
    ranks: np.ndarray,
) -> int:
    """Stack the workspace's children, with the one to take first on top. Returns how many."""
    row, position, ranked, bound = children
    count = bitset.count(local.children)
    for above in range(count - 1, -1, -1):
        item, item_bound = bitset.first(local.children), bound
        if ranked:
            item, item_bound, bound = best_child(local.children, ranks, bound)
        bitset.remove(local.children, item)
        node = nodes[place + above]
        copy(node.state, local.state)
        copy(node.free, local.free)
        copy(node.path, path)
        node.row, node.bound, node.path[row] = row, item_bound, position << 16 | item
        if is_last(row, position, local.free):
            bitset.clear(node.free)
        elif row > 0:
            descend(data, node.state, node.free, item, position, local.scratch)
    return count


# These replace the hooks of the same names in `explorer`, `transfer` and `stealing`.
HOOKS = {"explore": explore, "shelve": shelve, "offer": offer, "extent": extent, "donate": donate}
