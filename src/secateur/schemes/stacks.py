"""Kernels for a stack of whole nodes in place of an explorer's frames. They run on the host.

Every child is made at once, with a state and a path of its own. So any nodes can be taken out,
which frames do not allow, at the price of memory and copying. `bottom` is always 0.
"""

from typing import Any

import numpy as np

from secateur.exact import layout
from secateur.exact.expansion import Bench, descend, expand, rules_of
from secateur.exact.explorer import best_child, evaluate, limit_for
from secateur.exact.layout import NO_OFFER, OWN, STEPS, Bank
from secateur.exact.task import Task
from secateur.model import bitset, spaces
from secateur.schemes.judge import Batch
from secateur.targets import records
from secateur.targets.capture import model
from secateur.targets.primitives import copy, unpack

TAKEN = OWN  # the nodes in a batch


def stack_type(task: Task) -> Bank:
    """A bank with nodes for frames. A node's path ends with the step to it, at its `row`."""
    node = records.record(
        state=task.steps.state,
        free=layout.set_type(task),
        bound=np.int64,
        path=(task.space.size + 1, np.int32),
        row=np.int32,
    )
    return layout.bank_type(task)._replace(frames=node)


def reserve(space: spaces.Space) -> int:
    """The most nodes that a depth-first search of one node at a time ever holds."""
    is_distinct = spaces.is_distinct(space)
    return 1 + (space.size * (space.size + 1) // 2 if is_distinct else sum(space.sizes))


def explore(data: Any, bank: Bank, index: int, steps: int) -> None:
    """Take up to so many nodes, and at least one."""
    explorer, store, rules = bank.explorers[index], bank.stores[index], rules_of(bank.control)
    bench, ranks = _bench(store), bank.ranks[index * model.rows].of
    base, top, nodes, weights = _base(bank, index), int(explorer.top), 0, 0
    for _ in range(steps):
        top -= 1
        node, limit = bank.frames[base + top], limit_for(bank, index)
        if _has_children(data, bank, index, node, limit):
            depth = int(node.row)
            copy(store.state, node.state)
            copy(store.free, node.free)
            copy(store.path, node.path)
            position, ranked, bound, weight = expand(
                data, bench, rules, depth, node.bound, limit, ranks
            )
            row = depth + 1, position, ranked, bound
            top += _push(data, bank.frames, base + top, bench, store.path, row, ranks)
            nodes, weights = nodes + 1, weights + weight
        if top == 0:
            model.ran_dry(bank, index)
        if top == 0 or model.must_pause(bank, index):
            break
    explorer.top = top
    explorer.nodes += nodes
    explorer.counted += weights


def take(packed: np.ndarray, bank: Bank, queries: Any, paths: Any, least: int, spare: int) -> None:
    """Search the only stack until a batch of `least` nodes or more can be taken, and take it.

    Its children must leave `spare` places. It is empty if STEPS were used up first.
    """
    data, explorer, count = unpack(packed), bank.explorers[0], 0
    for _ in range(bank.control[STEPS]):
        room = (len(bank.frames) - spare - explorer.top) // model.items
        size = min(int(explorer.top), len(queries), room)
        if size >= least:
            explorer.top -= size
            for place in range(explorer.top, explorer.top + size):
                node = bank.frames[place]
                if _has_children(data, bank, 0, node, limit_for(bank, 0)):
                    query = queries[count]
                    copy(query.state, node.state)
                    copy(query.free, node.free)
                    copy(paths[count].of, node.path)
                    query.depth, query.bound = node.row, node.bound
                    count += 1
        if size >= least or explorer.top == 0:
            break
        explore(data, bank, 0, 1)
    explorer.nodes += count
    bank.control[TAKEN] = count


def put(packed: np.ndarray, bank: Bank, batch: Batch, paths: Any) -> None:
    """Stack the children of a batch."""
    data, store, top = unpack(packed), bank.stores[0], int(bank.explorers[0].top)
    for slot in range(len(batch.verdicts)):
        query, verdict = batch.queries[slot], batch.verdicts[slot]
        bench = Bench(query.state, query.free, verdict.open, store.scratch, store.spare)
        row = query.depth + 1, int(verdict.position), verdict.ranked != 0, verdict.bound
        top += _push(data, bank.frames, top, bench, paths[slot].of, row, batch.ranks[slot].of)
    bank.explorers[0].top = top


def shelve(data: Any, bank: Bank, index: int, top: int, row: int, position: int, bound: int) -> int:
    """See `transfer`."""
    store, ranks, place = bank.stores[index], bank.ranks[0].of, _base(bank, index) + top
    children = row, position, False, bound
    return top + _push(data, bank.frames, place, _bench(store), store.path, children, ranks)


def offer(bank: Bank, index: int) -> int:
    """See `stealing`."""
    return int(bank.frames[_base(bank, index)].row) if bank.explorers[index].top > 1 else NO_OFFER


def extent(bank: Bank, index: int) -> int:
    """See `stealing`."""
    return -int(bank.frames[_base(bank, index)].row)


def donate(bank: Bank, victim: int, thief: int, parts: int) -> None:
    """Give all the nodes but one in `parts`."""
    mine, theirs, kept, given = _base(bank, victim), _base(bank, thief), 0, 0
    for place in range(bank.explorers[victim].top):
        if place % parts == 1:
            bank.frames[mine + kept] = bank.frames[mine + place]
            kept += 1
        else:
            bank.frames[theirs + given] = bank.frames[mine + place]
            given += 1
    bank.explorers[victim].top, bank.explorers[thief].top = kept, given


def _base(bank: Bank, index: int) -> int:
    return index * (len(bank.frames) // len(bank.explorers))


def _bench(store: Any) -> Bench:
    return Bench(store.state, store.free, store.open, store.scratch, store.spare)


def _has_children(data: Any, bank: Bank, index: int, node: Any, limit: int) -> bool:
    """False for a node that the limit has overtaken, and for a leaf, which this evaluates."""
    if node.bound < limit and node.row == model.size:
        evaluate(data, bank, index, node.path, node.bound, limit, bank.stores[index].scratch)
    return bool(node.bound < limit and node.row < model.size)


def _push(
    data: Any,
    nodes: Any,
    place: int,
    bench: Bench,
    path: np.ndarray,
    children: tuple[int, int, bool, int],
    ranks: np.ndarray,
) -> int:
    """Make the children on the bench, with the one to take first on top. Returns how many."""
    row, position, ranked, bound = children
    count = bitset.count(bench.children)
    for above in range(count - 1, -1, -1):
        item, item_bound = bitset.first(bench.children), bound
        if ranked:
            item, item_bound, bound = best_child(bench.children, ranks, bound)
        bitset.remove(bench.children, item)
        node = nodes[place + above]
        copy(node.state, bench.state)
        copy(node.free, bench.free)
        copy(node.path, path)
        node.row, node.bound, node.path[row] = row, item_bound, position << 16 | item
        if 0 < row < model.size:
            descend(data, node.state, node.free, item, position, bench.scratch)
    return count


MODEL = {"explore": explore, "shelve": shelve, "offer": offer, "extent": extent, "donate": donate}
