"""The kernels of an audit. They share nothing with the explorer but the expansion of one node."""

from typing import Any

import numpy as np

from secateur.exact.kernels.expansion import Workspace, descend, expand, is_last, is_split, rules_of
from secateur.exact.kernels.layout import CONTROL_WORDS, TURN, workspace_fields
from secateur.model import bitset, spaces
from secateur.model.incremental import decision
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.task import Task
from secateur.targets import random, records
from secateur.targets.capture import hooks
from secateur.targets.primitives import copy, unpack

_MEMORY = 16  # past costs that late acceptance compares with


def memory_type(task: Task) -> np.dtype[Any]:
    """Return the dtype of the one record that the kernels and the host share."""
    size = task.space.size
    solution = (size, np.int64)
    return records.record(
        control=(CONTROL_WORDS, np.int64),
        sizes=solution,
        first=np.int64,  # the positions from `first` up to `stop` are not pinned
        stop=np.int64,
        stream=(1, np.uint64),
        steps=np.int64,
        limit=np.int64,
        trial=solution,  # what the problem's functions were last asked about
        current=solution,
        best=solution,
        best_key=np.int64,
        counted=np.int64,  # solutions below the limit
        past=(_MEMORY, np.int64),
        depth=np.int64,
        is_guided=np.int64,
        is_done=np.int64,
        is_cut_off=np.int64,
        scratch=workspace_fields(task)["scratch"],
        spare=task.steps.spare_type,
    )


def row_type(task: Task) -> np.dtype[Any]:
    """Return the dtype of a node on the path from the root."""
    fields = {name: workspace_fields(task)[name] for name in ("state", "free", "open")}
    ranks = (spaces.item_count(task.space), np.int64)
    return records.record(**fields, ranks=ranks, branching=np.int64, taken=np.int64)


def sweep(packed: np.ndarray, memories: Any) -> None:
    """Evaluate the solutions in lexicographic order, going on from `trial`."""
    data, memory = unpack(packed), memories[0]
    while memory.steps > 0 and not memory.is_done:
        memory.steps -= 1
        if memory.trial[memory.control[TURN]] <= memory.trial[hooks.size - 1]:
            memory.counted += _try(data, memory) < memory.limit
        if hooks.distinct:
            memory.is_done = not _next_order(memory.trial[memory.first : memory.stop])
        else:
            memory.is_done = not _next_vector(memory.trial, memory.sizes)


def walk(packed: np.ndarray, memories: Any) -> None:
    """Run late acceptance hill climbing (Burke and Bykov, 2017) from `trial`, by costs alone."""
    data, memory = unpack(packed), memories[0]
    key = _try(data, memory)
    copy(memory.current, memory.trial)
    for slot in range(_MEMORY):
        memory.past[slot] = WORST - 1
    for step in range(memory.steps):
        for _ in range(1 + random.advance(memory.stream) % 3 // 2):
            _move(memory)
        trial_key = _try(data, memory)
        if trial_key <= max(key, memory.past[step % _MEMORY]):
            key = trial_key
            copy(memory.current, memory.trial)
        else:
            copy(memory.trial, memory.current)
        memory.past[step % _MEMORY] = key


def search(packed: np.ndarray, memories: Any, rows: Any) -> None:
    """Search the tree depth first from the root.

    Unguided, it takes children at random and ends at the first leaf below the limit. Guided, it
    takes only the way to `trial`, and leaves `is_cut_off` set unless it gets there.
    """
    data, memory = unpack(packed), memories[0]
    is_fresh, is_guided, memory.depth = True, memory.is_guided != 0, 0
    bitset.clear(rows[0].free)
    for item in range(hooks.items):
        bitset.add(rows[0].free, item)
    hooks.root(data, rows[0].state, memory.scratch)
    while memory.steps > 0 and not memory.is_done:
        memory.steps -= 1
        row = rows[memory.depth]
        if is_fresh:
            workspace = Workspace(row.state, row.free, row.open, memory.scratch, memory.spare)
            rules, depth, limit = rules_of(memory.control), memory.depth, memory.limit
            row.branching = expand(data, workspace, rules, depth, UNBOUNDED, limit, row.ranks)[0]
        child = _towards(data, memory, row) if is_guided else _any_of(row.open, memory.stream)
        is_fresh = child >= 0 and not is_last(memory.depth + 1, row.branching, row.free)
        memory.is_cut_off = child < 0
        if child < 0:
            memory.is_done = memory.depth == 0 or is_guided
            memory.depth -= 1
            continue
        bitset.remove(row.open, child)
        position, item = decision(row.branching, child)
        row.taken = child
        if not is_split(position):
            memory.trial[position] = item
        if is_fresh:
            memory.depth += 1
            below = rows[memory.depth]
            copy(below.state, row.state)
            copy(below.free, row.free)
            descend(data, below.state, below.free, child, row.branching, memory.scratch)
        else:
            memory.is_done = _try(data, memory) < memory.limit or is_guided


def _try(data: Any, memory: Any) -> int:
    key: int = hooks.key_of_cost(hooks.cost(data, memory.trial, memory.scratch))
    if key < memory.best_key:
        memory.best_key = key
        copy(memory.best, memory.trial)
    return key


def _towards(data: Any, memory: Any, row: Any) -> int:
    solution = memory.trial
    if is_split(row.branching):
        answer = int(hooks.answer(data, solution, row.branching - hooks.size, memory.scratch))
        return answer if bitset.has(row.open, answer) else -1
    child = bitset.first(row.open)
    while child >= 0:
        position, item = decision(row.branching, child)
        if solution[position] == item:
            break
        child = bitset.after(row.open, child)
    return child


def _any_of(children: np.ndarray, stream: np.ndarray) -> int:
    child = bitset.first(children)
    for _ in range(random.advance(stream) % max(1, bitset.count(children))):
        child = bitset.after(children, child)
    return child


def _move(memory: Any) -> None:
    """Change an entry of a vector. In a permutation, swap, reverse or shift either way."""
    trial, chance, span = memory.trial, random.advance(memory.stream), memory.stop - memory.first
    one = memory.first + (chance & 0xFFFFFF) % span
    if not hooks.distinct:
        trial[one] = (chance >> 24) % memory.sizes[one]
        return
    other, kind = memory.first + (chance >> 24 & 0xFFFFFF) % span, chance >> 48 & 3
    low, high = min(one, other), max(one, other)
    _reverse(trial, low, high)
    if kind > 0:
        _reverse(trial, low + (kind & 1), high - (kind >> 1))


def _next_order(items: np.ndarray) -> bool:
    pivot = len(items) - 2
    while pivot >= 0 and items[pivot] > items[pivot + 1]:
        pivot -= 1
    if pivot < 0:
        return False
    larger = len(items) - 1
    while items[larger] < items[pivot]:
        larger -= 1
    items[pivot], items[larger] = items[larger], items[pivot]
    _reverse(items, pivot + 1, len(items) - 1)
    return True


def _next_vector(vector: np.ndarray, sizes: np.ndarray) -> bool:
    for position in range(len(vector) - 1, -1, -1):
        vector[position] = (vector[position] + 1) % sizes[position]
        if vector[position]:
            return True
    return False


def _reverse(items: np.ndarray, low: int, high: int) -> None:
    while low < high:
        items[low], items[high] = items[high], items[low]
        low, high = low + 1, high - 1
