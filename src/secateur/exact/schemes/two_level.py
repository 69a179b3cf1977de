"""Explorers on a device, whose bounds are spread over further threads.

An explorer stops at each row that needs bounds. A second kernel gives a thread to each child in all
these rows, or to each part of the bound if it has parts. A third prunes the rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from secateur.exact.kernels import layout, rounds
from secateur.exact.kernels.expansion import (
    Rules,
    Workspace,
    node_of,
    prune,
    rules_of,
    screen,
    weigh,
)
from secateur.exact.kernels.explorer import limit_for
from secateur.exact.kernels.layout import CONTROL_WORDS, DEFERRED, OWN, ExplorerMemory
from secateur.exact.schemes import deferring
from secateur.exact.workers.explorers import source
from secateur.exact.workers.gpu import USUAL, RoundWorker, Tuning
from secateur.model import bitset, spaces
from secateur.model.scale import UNBOUNDED
from secateur.model.task import Task
from secateur.targets import records
from secateur.targets.capture import hooks
from secateur.targets.device import Device, Notify, Source
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_min,
    copy,
    private,
    thread_count,
    thread_index,
    unpack,
)

TASKS = OWN  # the length of their list
_WAVES = 512  # the most tasks for each thread in a round, which cannot be cut short
_FEWEST = 64  # explorers, on a device that runs one thread at a time


def screen_only(
    data: Any, local: Workspace, rules: Rules, depth: int, bound: int, limit: int, ranks: np.ndarray
) -> tuple[int, bool, int, int]:
    """Stand in for `expand`: branch, but leave the bounds to the next kernel."""
    position, ranked = screen(data, local, rules, depth, limit)
    return position, ranked, bound, 0 if ranked else weigh(data, local, rules, depth, position)


def list_children(arrays: ExplorerMemory, index: int, workspace: Workspace, row: int) -> None:
    """Defer a row, add a task for each child, and keep what `branch` left in scratch."""
    deferring.spawn(arrays, index, workspace, row)
    copy(arrays.stores[index].scratch, workspace.scratch)
    place = _tasks(arrays) + atomic_add(arrays.control, TASKS, bitset.count(workspace.children))
    child = bitset.first(workspace.children)
    while child >= 0:
        arrays.control[place] = index << 16 | child
        place, child = place + 1, bitset.after(workspace.children, child)


def bound_children(
    packed: np.ndarray, arrays: ExplorerMemory, workspaces: Any, lockstep: int
) -> None:
    """Compute the bounds of the listed children, with a thread for each."""
    data, thread, threads = unpack(packed), thread_index(), min(thread_count(), len(workspaces))
    if thread >= min(arrays.control[TASKS], threads):
        return
    own, rules = workspaces[thread], rules_of(arrays.control)
    state, free, children = private(own.state), private(own.free), private(own.open)
    scratch, spare, out = private(own.scratch), private(own.spare), private(own.out)
    workspace = Workspace(state, free, children, scratch, spare)
    for task in range(thread, arrays.control[TASKS], threads):
        entry = arrays.control[_tasks(arrays) + task]
        index, child = entry >> 16, entry & 0xFFFF
        frame = arrays.frames[deferring.frame_at(arrays, index)]
        ranks = arrays.ranks[index * hooks.rows + int(frame.row)].of
        copy(state, frame.state)
        copy(free, frame.free)
        copy(scratch, arrays.stores[index].scratch)
        bitset.clear(children)
        bitset.add(children, child)
        node = node_of(workspace, rules, frame.row - 1, limit_for(arrays, index))
        hooks.bounds(data, state, node, int(frame.position), out, spare, scratch)
        ranks[child] = out[child]


def list_row(arrays: ExplorerMemory, index: int, workspace: Workspace, row: int) -> None:
    """Defer a row for `bound_parts`. Ranks are inverted, so that an atomic minimum raises them."""
    deferring.spawn(arrays, index, workspace, row)
    ranks, child = arrays.ranks[index * hooks.rows + row].of, bitset.first(workspace.children)
    while child >= 0:
        ranks[child] = ~UNBOUNDED
        child = bitset.after(workspace.children, child)


def bound_parts(packed: np.ndarray, arrays: ExplorerMemory, workspaces: Any, lockstep: int) -> None:
    """Compute bounds in parts. Threads in lockstep share a row, so none waits for another.

    Every row gets its first parts before any gets more, as those often leave no child to bound.
    """
    data, thread, threads = unpack(packed), thread_index(), min(thread_count(), len(workspaces))
    rows, width = arrays.control[DEFERRED], min(lockstep, hooks.parts)
    tasks = rows * width * -(-hooks.parts // width)
    if thread >= min(tasks, threads):
        return
    own, rules = workspaces[thread], rules_of(arrays.control)
    state, free, children = private(own.state), private(own.free), private(own.open)
    scratch, spare, out = private(own.scratch), private(own.spare), private(own.out)
    workspace = Workspace(state, free, children, scratch, spare)
    for task in range(thread, tasks, threads):
        group = task // width
        index, number = deferring.joined(arrays, group % rows), group // rows * width + task % width
        frame = arrays.frames[deferring.frame_at(arrays, index)]
        ranks = arrays.ranks[index * hooks.rows + int(frame.row)].of
        limit = limit_for(arrays, index)
        _survivors(children, frame.open, ranks, limit)
        if number < hooks.parts and not bitset.is_empty(children):
            copy(state, frame.state)
            copy(free, frame.free)
            node = node_of(workspace, rules, frame.row - 1, limit)
            hooks.part(data, state, node, int(frame.position), number, out, spare, scratch)
            child = bitset.first(children)
            while child >= 0:
                if ~out[child] < atomic_load(ranks, child):
                    atomic_min(ranks, child, ~out[child])
                child = bitset.after(children, child)


def finish(packed: np.ndarray, arrays: ExplorerMemory) -> None:
    """Do the rest of `expand` for each row that was deferred."""
    data, rules = unpack(packed), rules_of(arrays.control)
    for slot in range(thread_index(), arrays.control[DEFERRED], thread_count()):
        index = deferring.joined(arrays, slot)
        explorer, store = arrays.explorers[index], arrays.stores[index]
        frame = arrays.frames[deferring.frame_at(arrays, index)]
        ranks = arrays.ranks[index * hooks.rows + int(frame.row)].of
        child = bitset.first(frame.open) if hooks.parts else -1
        while child >= 0:
            ranks[child] = ~ranks[child]
            child = bitset.after(frame.open, child)
        frame.bound = max(frame.bound, prune(frame.open, ranks, limit_for(arrays, index)))
        workspace = Workspace(frame.state, frame.free, frame.open, store.scratch, store.spare)
        explorer.counted += weigh(data, workspace, rules, frame.row - 1, int(frame.position))
        deferring.resume(arrays, index)


def _tasks(arrays: ExplorerMemory) -> int:
    """Return where the list of tasks starts in `ExplorerMemory.control`."""
    return CONTROL_WORDS + deferring.WORDS * len(arrays.explorers)


def _survivors(children: np.ndarray, row: np.ndarray, inverted: np.ndarray, limit: int) -> None:
    copy(children, row)
    child = bitset.first(children)
    while child >= 0:
        if ~atomic_load(inverted, child) >= limit:
            bitset.remove(children, child)
        child = bitset.after(children, child)


def _bounding(task: Task) -> Callable[..., None]:
    return bound_parts if task.steps.parts else bound_children


def two_level_source(task: Task, tuning: Tuning = USUAL) -> Source:
    """Return the kernels that the device runs for this scheme."""
    steps, out = task.steps, (spaces.item_count(task.space), np.int64)
    workspaces = records.record(**layout.workspace_fields(task), out=out)
    kernels = {
        rounds.run_in_turn: ("data", "arrays"),
        _bounding(task): ("data", "arrays", workspaces, int),
        finish: ("data", "arrays"),
        **tuning.sharing(),
    }
    deferral = {"defers": True, "defer": list_row if steps.parts else list_children}
    parts = {"part": steps.part, "parts": steps.parts}
    return source(task, kernels, {**rounds.HOOKS, "expand": screen_only, **deferral, **parts})


class TwoLevelWorker(RoundWorker):
    """The scheme's worker for a GPU, or for a CPU thread that runs the same kernels serially."""

    def __init__(self, task: Task, device: Device, notify: Notify, tuning: Tuning) -> None:
        code = two_level_source(task, tuning)
        super().__init__(task, device, code, notify)
        self.shares_device = device.name == "cpu"
        run, bound = self._kernels[rounds.run_in_turn], self._kernels[_bounding(task)]
        workspace = code.kernels[_bounding(task)][2]
        words = deferring.WORDS + (0 if task.steps.parts else spaces.item_count(task.space))
        tasks = task.steps.parts or spaces.item_count(task.space)
        most = -(-_WAVES * bound.resident_threads // tasks)
        usual = min(max(_FEWEST, run.resident_threads), most)
        count = self._fit(tuning, usual, extra=8 * words + workspace.itemsize)
        self._allocate(count, words * count)
        untuned = replace(tuning, explorers=None)
        helpers = self._fit(untuned, bound.resident_threads, extra=workspace.itemsize)
        workspaces = device.allocate(helpers, workspace)
        self._arrange(
            tuning,
            run.bind(count, self._data, self._arrays),
            bound.bind(helpers, self._data, self._arrays, workspaces, device.lockstep),
            self._kernels[finish].bind(count, self._data, self._arrays),
        )
