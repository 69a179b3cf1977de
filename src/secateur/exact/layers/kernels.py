"""The kernels that make one layer from another. The same code runs on CPU threads and on a GPU.

Each covers a range of indices, in grains that its threads claim. A layer is made by `expand`, which
also drops dominated states, then `rate`, which bounds the others, and `keep`, which packs the best.
"""

from typing import Any

import numpy as np

from secateur.exact.layers import layout, merging
from secateur.exact.layers.layout import (
    ALIVE,
    CHEAPEST,
    CHOICE_BITS,
    CLAIMED,
    COMPARED,
    COUNT,
    DEAD,
    DEAREST,
    DEPTH,
    DRAWS,
    DROPPED,
    EXPANDED,
    FILLED,
    FINDER,
    FIRST,
    FOUND,
    FOUND_LAYER,
    GRAIN,
    LEAST,
    LIMIT,
    LINEAGE,
    LINEAGES,
    MADE,
    NO_LAYER,
    PIECE,
    ROOM,
    START,
    STOP,
    TARGET,
    THRESHOLD,
    TRACED,
    UNDOMINATED,
    LayerMemory,
)
from secateur.model import bitset
from secateur.model.incremental import Node
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.states import StateProblem
from secateur.model.task import Task
from secateur.targets import random
from secateur.targets.capture import hooks
from secateur.targets.lockstep import in_lockstep, least_of_group, meet
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_min,
    copy,
    new_record,
    private,
    thread_count,
    thread_index,
    unpack,
)


def plant(packed: np.ndarray, arrays: LayerMemory, thread: int) -> None:
    """Make a node of each path, by replaying it."""
    data, control = unpack(packed), arrays.control
    scratch = private(arrays.stores[thread + thread_index()].scratch)
    node = new_record(hooks.node_record).words
    first, stop = _claim(control, -1)
    while first < stop:
        for index in range(first, stop):
            row = (index - control[PIECE]) * hooks.rows
            hooks.root(data, node, scratch)
            for position in range(control[DEPTH]):
                hooks.extend(data, node, int(arrays.paths[row + 1 + position]), position, scratch)
            node[hooks.origin] = index << CHOICE_BITS
            copy(arrays.nodes[control[TARGET] + index].words, node)
        first, stop = _claim(control, first)


def expand(packed: np.ndarray, arrays: LayerMemory, thread: int) -> None:
    """Add the children of each node to the target, unless a child that is there dominates them."""
    data, control = unpack(packed), arrays.control
    scratch = private(arrays.stores[thread + thread_index()].scratch)
    parent, sets = new_record(hooks.node_record).words, new_record(hooks.sets_record)
    batch, target = new_record(hooks.batch_record).words, merging.target_of(arrays)
    start, depth, limit = control[START], control[DEPTH], control[LIMIT]
    bitset.fill(sets.free, hooks.items)
    branching = Node(depth, hooks.value_of(limit), sets.free, sets.children, False, 0, 0)
    slab = merging.Slab(0, 0, WORST, 0)
    held = expanded = made = 0

    index, stop = _claim(control, -1)
    while _is_any(index < stop):
        choice = -1
        if index < stop and arrays.nodes[start + index].words[hooks.rank] < limit:
            copy(parent, arrays.nodes[start + index].words)
            copy(sets.children, sets.free)
            hooks.branch(data, parent, branching, scratch)
            expanded, choice = expanded + 1, bitset.first(sets.children)
        while _is_any(choice >= 0):
            if choice >= 0:
                child = new_record(hooks.node_record).words
                copy(child, parent)
                hooks.extend(data, child, choice, depth, scratch)
                if child[hooks.so_far] < WORST:
                    child[hooks.origin] = index << CHOICE_BITS | choice
                    for word in range(len(child)):
                        batch[held if len(batch) > 1 else 0, word] = child[word]
                    held, made = held + 1, made + 1
                choice = bitset.after(sets.children, choice)
            meet()
            if held == len(batch):
                slab, held = merging.store(target, slab, batch, len(batch)), 0
        index, stop = (index + 1, stop) if index + 1 < stop else _claim(control, index)

    if len(batch) > 1:
        slab = merging.store(target, slab, batch, held)
    merging.give_back(target, slab)
    _add(control, EXPANDED, expanded)
    _add(control, MADE, made)
    _add(control, COMPARED, slab.compared)
    _lower(control, DROPPED, slab.dropped)


def rate(packed: np.ndarray, arrays: LayerMemory, thread: int) -> None:
    """Give each new node its bound for a rank, and count those that are worth going on from."""
    data, control = unpack(packed), arrays.control
    scratch = private(arrays.stores[thread + thread_index()].scratch)
    node = new_record(hooks.node_record).words
    start, depth, limit = control[START], control[DEPTH], control[LIMIT]
    undominated = alive = 0
    least = found = cheapest = dearest = WORST

    first, stop = _claim(control, -1)
    while first < stop:
        for index in range(start + first, start + stop):
            copy(node, arrays.nodes[index].words)
            bound = WORST
            if node[hooks.origin] != DEAD:
                undominated += 1
                bound = hooks.bound_below(data, node, depth - 1, scratch)
                if _is_solution(node, depth):
                    found = min(found, bound)
                elif bound < limit:
                    alive, least = alive + 1, min(least, bound)
                    cheapest, dearest = (
                        min(cheapest, node[hooks.so_far]),
                        min(dearest, ~node[hooks.so_far]),
                    )
            arrays.nodes[index].words[hooks.rank] = bound
        first, stop = _claim(control, first)

    _add(control, UNDOMINATED, undominated)
    _add(control, ALIVE, alive)
    _lower(control, LEAST, least)
    _lower(control, CHEAPEST, cheapest)
    _lower(control, DEAREST, dearest)
    _lower(control, FOUND, found)


def find(packed: np.ndarray, arrays: LayerMemory, thread: int) -> None:
    """Note the origin of a solution that costs `FOUND`."""
    control = arrays.control
    first, stop = _claim(control, -1)
    while first < stop:
        for index in range(first, stop):
            node = arrays.nodes[control[START] + index].words
            if node[hooks.rank] == control[FOUND] and _is_solution(node, control[DEPTH]):
                _lower(control, FINDER, node[hooks.origin])
        first, stop = _claim(control, first)


def draw(packed: np.ndarray, arrays: LayerMemory, thread: int) -> None:
    """Sample the standing of one node from each of `DRAWS` equal stretches of a layer."""
    control = arrays.control
    count, draws = control[COUNT], control[DRAWS]
    first, stop = _claim(control, -1)
    while first < stop:
        for at in range(first, stop):
            low, high = at * count // draws, (at + 1) * count // draws
            index = low + random.scramble(at) % (high - low)
            standing = _standing(arrays.nodes[control[START] + index].words, index)
            for part in range(3):
                arrays.sample[part * draws + at] = standing[part]
        first, stop = _claim(control, first)


def keep(packed: np.ndarray, arrays: LayerMemory, thread: int) -> None:
    """Copy the nodes that are alive and within the threshold to the target, and to the lineage."""
    control, nodes = arrays.control, arrays.nodes
    start, limit, room = control[START], control[LIMIT], control[ROOM]
    threshold = control[THRESHOLD], control[THRESHOLD + 1], control[THRESHOLD + 2]
    dropped = WORST

    first, stop = _claim(control, -1)
    while first < stop:
        count = 0
        for index in range(first, stop):
            count += _is_kept(nodes[start + index].words, index, limit, threshold)
        place = _reserve(control, count)
        for index in range(first, stop):
            node = nodes[start + index].words
            if place < room and _is_kept(node, index, limit, threshold):
                copy(nodes[control[TARGET] + place].words, node)
                holder, word = _in_lineage(nodes, control[LINEAGE] + place)
                nodes[holder].words[word] = node[hooks.origin]
                place += 1
            elif node[hooks.rank] < limit:
                dropped = min(dropped, node[hooks.rank])
        first, stop = _claim(control, first)
    _lower(control, DROPPED, dropped)


def trace(packed: np.ndarray, arrays: LayerMemory, thread: int) -> None:
    """Write the root of each node, and the choices that lead from there to it."""
    control = arrays.control
    first, stop = _claim(control, -1)
    while first < stop:
        for index in range(first, stop):
            row, depth, place = (index - control[PIECE]) * hooks.rows, control[TRACED], index
            while depth >= 0 and control[LINEAGES + depth] != NO_LAYER:
                origin = control[FINDER]
                if control[LINEAGES + depth] != FOUND_LAYER:
                    holder, word = _in_lineage(arrays.nodes, control[LINEAGES + depth] + place)
                    origin = arrays.nodes[holder].words[word]
                arrays.paths[row + depth] = origin & (1 << CHOICE_BITS) - 1
                place, depth = origin >> CHOICE_BITS, depth - 1
            arrays.paths[row] = place
        first, stop = _claim(control, first)


def clear(packed: np.ndarray, arrays: LayerMemory, thread: int) -> None:
    """Empty buckets that have never been used."""
    first, stop = _claim(arrays.control, -1)
    while first < stop:
        for index in range(first, stop):
            arrays.heads[index] = 0
        first, stop = _claim(arrays.control, first)


def _claim(control: np.ndarray, last: int) -> tuple[int, int]:
    """Return this thread's next range of indices, given the first of its last range or else -1."""
    if in_lockstep():
        first = control[FIRST] + thread_index() if last < 0 else last + thread_count()
        return first, first + (first < control[STOP])
    first = control[FIRST] + atomic_add(control, CLAIMED, control[GRAIN])
    return first, min(first + control[GRAIN], control[STOP])


def _is_any(flag: bool) -> bool:
    """Whether it holds for any thread of a group. A GPU's would else drift apart for good."""
    return least_of_group(int(not flag)) == 0


def _reserve(control: np.ndarray, count: int) -> int:
    """Reserve places in the target. A GPU's threads, which want one at most, do so together."""
    return atomic_add(control, FILLED, 1 if in_lockstep() else count) if count else 0


def _in_lineage(nodes: Any, index: int) -> tuple[int, int]:
    """Return the node and the word that hold an entry of the lineage."""
    words = len(nodes[0].words)
    return len(nodes) - 1 - index // words, index % words


def _is_solution(node: np.ndarray, depth: int) -> bool:
    return bool(depth == hooks.size or hooks.has_ended(node))


def _standing(node: np.ndarray, index: int) -> tuple[int, int, int]:
    """Order nodes by bound, then by how much of that is certain, and then by lot.

    Without a bound, there is only the cost so far to go by.
    """
    bound, so_far = node[hooks.rank], node[hooks.so_far]
    return bound, so_far if bound == UNBOUNDED else ~so_far, random.scramble(index)


def _is_kept(node: np.ndarray, index: int, limit: int, threshold: tuple[int, int, int]) -> bool:
    bound = node[hooks.rank]
    if bound == threshold[0]:
        return bool(bound < limit and _standing(node, index) <= threshold)
    return bool(bound < min(limit, threshold[0]))


def _add(control: np.ndarray, word: int, count: int) -> None:
    if count:
        atomic_add(control, word, count)


def _lower(control: np.ndarray, word: int, value: int) -> None:
    if value < WORST and value < atomic_load(control, word):
        atomic_min(control, word, value)


KERNELS = plant, expand, rate, find, draw, keep, trace, clear


def hooks_for(task: Task, is_gpu: bool) -> dict[str, Any]:
    """Return the hooks of all kernels, for a task whose problem must be one of states."""
    assert isinstance(task.problem, StateProblem)
    fields, arrays = task.problem._layout, layout.memory_type(task)
    own = {
        "bound_below": task.steps.bound_below,
        "has_ended": fields.has_ended,
        "so_far": fields.so_far,
        "rank": fields.words,
        "link": fields.words,
        "origin": fields.words + 1,
        "node_record": arrays.nodes,
        "sets_record": layout.sets_type(task),
    }
    return {**task.hooks(), **own, **merging.hooks_for(task, is_gpu)}
