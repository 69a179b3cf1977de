"""Kernels, for any device, that move work between explorers and the host and collect statistics."""

from typing import Any

import numpy as np

from secateur.exact.kernels.expansion import descend
from secateur.exact.kernels.frames import write_frame
from secateur.exact.kernels.layout import (
    BUSY,
    COUNTED,
    FINDER,
    FOUND,
    LEAST_BOUND,
    NO_OFFER,
    NODES,
    ExplorerMemory,
)
from secateur.model import bitset
from secateur.model.scale import WORST
from secateur.targets.capture import hooks
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_min,
    atomic_store,
    thread_count,
    thread_index,
    unpack,
)


def load(packed: np.ndarray, arrays: ExplorerMemory, units: Any, indices: np.ndarray) -> None:
    """Give each unit to an idle explorer, by replaying its path. This counts no nodes."""
    data = unpack(packed)
    for slot in range(thread_index(), len(indices), thread_count()):
        unit, index = units[slot], int(indices[slot])
        explorer, store = arrays.explorers[index], arrays.stores[index]
        top = int(explorer.top) if explorer.top > explorer.bottom else 0
        hooks.root(data, store.state, store.scratch)
        bitset.clear(store.free)
        for item in range(hooks.items):
            bitset.add(store.free, item)
        for row in range(unit.rows):
            item, position = int(unit.items[row]), int(unit.positions[row])
            for word in range(len(store.open)):
                store.open[word] = unit.open[row, word]
            if not bitset.is_empty(store.open):
                top = hooks.shelve(data, arrays, index, top, row, position, unit.bounds[row])
            if row + 1 < unit.rows:
                store.path[row] = position << 16 | item
                if row > 0:
                    descend(data, store.state, store.free, item, position, store.scratch)
        explorer.bottom, explorer.top = 0, top
        explorer.offer = hooks.offer(arrays, index)


def shelve(
    data: Any, arrays: ExplorerMemory, index: int, top: int, row: int, position: int, bound: int
) -> int:
    """Stack the row that is in the explorer's store, and return the new top."""
    frame, store = arrays.frames[index * hooks.rows + top], arrays.stores[index]
    write_frame(frame, store.state, store.free, store.open, row, position, False, bound)
    return top + 1


def unload(arrays: ExplorerMemory, units: Any, indices: np.ndarray, remove: int) -> None:
    """Write the work of busy explorers to blank units, and if asked leave the explorers idle."""
    for slot in range(thread_index(), len(indices), thread_count()):
        unit, index = units[slot], int(indices[slot])
        explorer, path = arrays.explorers[index], arrays.stores[index].path
        row = 0
        for level in range(explorer.bottom, explorer.top):
            frame = arrays.frames[index * hooks.rows + level]
            row = int(frame.row)
            unit.positions[row], unit.bounds[row] = frame.position, frame.bound
            for word in range(len(frame.open)):
                unit.open[row, word] = frame.open[word]
        write_path(unit, path, row)
        if remove:
            explorer.bottom, explorer.top, explorer.offer = 0, 0, NO_OFFER


def write_path(unit: Any, path: np.ndarray, row: int) -> None:
    """Write the steps down to a unit's last row."""
    unit.rows = row + 1
    for above in range(row):
        unit.positions[above], unit.items[above] = path[above] >> 16, path[above] & 0xFFFF


def collect_stats(arrays: ExplorerMemory) -> None:
    """Sum up all explorers in `arrays.control`, and bring their offers up to date."""
    control, height = arrays.control, len(arrays.frames) // len(arrays.explorers)
    for index in range(thread_index(), len(arrays.explorers), thread_count()):
        explorer, least = arrays.explorers[index], WORST
        for level in range(explorer.bottom, explorer.top):
            least = min(least, arrays.frames[index * height + level].bound)
        if least < atomic_load(control, LEAST_BOUND):
            atomic_min(control, LEAST_BOUND, least)
        if explorer.top > explorer.bottom:
            atomic_add(control, BUSY, 1)
        if explorer.nodes:
            atomic_add(control, NODES, explorer.nodes)
        if explorer.counted:
            atomic_add(control, COUNTED, explorer.counted)
        if explorer.best_cost == control[FOUND] != WORST:
            atomic_store(control, FINDER, index)
        explorer.nodes, explorer.counted, explorer.offer = 0, 0, hooks.offer(arrays, index)
