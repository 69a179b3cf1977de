"""Explorers on a device, whose bounds are spread over further threads.

An explorer stops at each row that needs bounds. A second kernel gives a thread to each child in all
these rows, or to each part of the bound if it has parts. A third prunes the rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from secateur.exact import layout, rounds
from secateur.exact.expansion import Bench, Rules, node_of, prune, rules_of, screen, weigh
from secateur.exact.explorer import limit_for
from secateur.exact.layout import CONTROL_WORDS, DEFERRED, OWN, Bank
from secateur.exact.task import Task
from secateur.model import bitset, spaces
from secateur.model.scale import UNBOUNDED
from secateur.runtime.gpu import USUAL, RoundWorker, Tuning
from secateur.runtime.worker import source
from secateur.schemes import deferring
from secateur.targets import records
from secateur.targets.capture import model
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
    data: Any, bench: Bench, rules: Rules, depth: int, bound: int, limit: int, ranks: np.ndarray
) -> tuple[int, bool, int, int]:
    """In place of `expand`."""
    position, ranked = screen(data, bench, rules, depth, limit)
    return position, ranked, bound, 0 if ranked else weigh(data, bench, rules, depth, position)


def list_children(bank: Bank, index: int, bench: Bench, row: int) -> None:
    """A `defer` that also adds a task for each child, and keeps what `branch` left in scratch."""
    deferring.enlist(bank, index, bench, row)
    copy(bank.stores[index].scratch, bench.scratch)
    place = _tasks(bank) + atomic_add(bank.control, TASKS, bitset.count(bench.children))
    child = bitset.first(bench.children)
    while child >= 0:
        bank.control[place] = index << 16 | child
        place, child = place + 1, bitset.after(bench.children, child)


def bound_children(packed: np.ndarray, bank: Bank, benches: Any, lockstep: int) -> None:
    """A thread for each task."""
    data, thread, threads = unpack(packed), thread_index(), min(thread_count(), len(benches))
    if thread >= min(bank.control[TASKS], threads):
        return
    own, rules = benches[thread], rules_of(bank.control)
    state, free, children = private(own.state), private(own.free), private(own.open)
    scratch, spare, out = private(own.scratch), private(own.spare), private(own.out)
    bench = Bench(state, free, children, scratch, spare)
    for task in range(thread, bank.control[TASKS], threads):
        entry = bank.control[_tasks(bank) + task]
        index, child = entry >> 16, entry & 0xFFFF
        frame = bank.frames[deferring.frame_at(bank, index)]
        ranks = bank.ranks[index * model.rows + int(frame.row)].of
        copy(state, frame.state)
        copy(free, frame.free)
        copy(scratch, bank.stores[index].scratch)
        bitset.clear(children)
        bitset.add(children, child)
        node = node_of(bench, rules, frame.row - 1, limit_for(bank, index))
        model.bounds(data, state, node, int(frame.position), out, spare, scratch)
        ranks[child] = out[child]


def list_row(bank: Bank, index: int, bench: Bench, row: int) -> None:
    """A `defer` for parts. Ranks start out inverted, so that an atomic minimum raises them."""
    deferring.enlist(bank, index, bench, row)
    ranks, child = bank.ranks[index * model.rows + row].of, bitset.first(bench.children)
    while child >= 0:
        ranks[child] = ~UNBOUNDED
        child = bitset.after(bench.children, child)


def bound_parts(packed: np.ndarray, bank: Bank, benches: Any, lockstep: int) -> None:
    """Threads in lockstep take the parts of one row, so that none of them waits for another.

    Every row gets its first parts before any gets more, as those often leave no child to bound.
    """
    data, thread, threads = unpack(packed), thread_index(), min(thread_count(), len(benches))
    rows, width = bank.control[DEFERRED], min(lockstep, model.parts)
    tasks = rows * width * -(-model.parts // width)
    if thread >= min(tasks, threads):
        return
    own, rules = benches[thread], rules_of(bank.control)
    state, free, children = private(own.state), private(own.free), private(own.open)
    scratch, spare, out = private(own.scratch), private(own.spare), private(own.out)
    bench = Bench(state, free, children, scratch, spare)
    for task in range(thread, tasks, threads):
        group = task // width
        index, number = deferring.enlisted(bank, group % rows), group // rows * width + task % width
        frame = bank.frames[deferring.frame_at(bank, index)]
        ranks = bank.ranks[index * model.rows + int(frame.row)].of
        limit = limit_for(bank, index)
        _survivors(children, frame.open, ranks, limit)
        if number < model.parts and not bitset.is_empty(children):
            copy(state, frame.state)
            copy(free, frame.free)
            node = node_of(bench, rules, frame.row - 1, limit)
            model.part(data, state, node, int(frame.position), number, out, spare, scratch)
            child = bitset.first(children)
            while child >= 0:
                if ~out[child] < atomic_load(ranks, child):
                    atomic_min(ranks, child, ~out[child])
                child = bitset.after(children, child)


def finish(packed: np.ndarray, bank: Bank) -> None:
    """The rest of `expand`, for each row that was left."""
    data, rules = unpack(packed), rules_of(bank.control)
    for slot in range(thread_index(), bank.control[DEFERRED], thread_count()):
        index = deferring.enlisted(bank, slot)
        explorer, store = bank.explorers[index], bank.stores[index]
        frame = bank.frames[deferring.frame_at(bank, index)]
        ranks = bank.ranks[index * model.rows + int(frame.row)].of
        child = bitset.first(frame.open) if model.parts else -1
        while child >= 0:
            ranks[child] = ~ranks[child]
            child = bitset.after(frame.open, child)
        frame.bound = max(frame.bound, prune(frame.open, ranks, limit_for(bank, index)))
        bench = Bench(frame.state, frame.free, frame.open, store.scratch, store.spare)
        explorer.counted += weigh(data, bench, rules, frame.row - 1, int(frame.position))
        deferring.resume(bank, index)


def _tasks(bank: Bank) -> int:
    """Where their list starts in `Bank.control`."""
    return CONTROL_WORDS + deferring.WORDS * len(bank.explorers)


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
    """What the device runs."""
    steps, out = task.steps, (spaces.item_count(task.space), np.int64)
    benches = records.record(**layout.bench_fields(task), out=out)
    kernels = {
        rounds.run_in_turn: ("data", "bank"),
        _bounding(task): ("data", "bank", benches, int),
        finish: ("data", "bank"),
        **tuning.sharing(),
    }
    deferral = {"defers": True, "defer": list_row if steps.parts else list_children}
    parts = {"part": steps.part, "parts": steps.parts}
    return source(task, kernels, {**rounds.MODEL, "expand": screen_only, **deferral, **parts})


class TwoLevelWorker(RoundWorker):
    """A GPU, or one thread of a CPU, which runs the same kernels one thread after the other."""

    def __init__(self, task: Task, device: Device, notify: Notify, tuning: Tuning) -> None:
        code = two_level_source(task, tuning)
        super().__init__(task, device, code, notify)
        self.is_lane = device.name == "cpu"
        run, bound = self._kernels[rounds.run_in_turn], self._kernels[_bounding(task)]
        bench = code.kernels[_bounding(task)][2]
        words = deferring.WORDS + (0 if task.steps.parts else spaces.item_count(task.space))
        tasks = task.steps.parts or spaces.item_count(task.space)
        usual = min(
            max(_FEWEST, run.resident_threads), -(-_WAVES * bound.resident_threads // tasks)
        )
        count = self._fit(tuning, usual, extra=8 * words + bench.itemsize)
        self._allocate(count, words * count)
        helpers = self._fit(
            replace(tuning, explorers=None), bound.resident_threads, extra=bench.itemsize
        )
        benches = device.allocate(helpers, bench)
        self._arrange(
            tuning,
            run.bind(count, self._data, self._bank),
            bound.bind(helpers, self._data, self._bank, benches, device.lockstep),
            self._kernels[finish].bind(count, self._data, self._bank),
        )
