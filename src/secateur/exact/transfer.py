"""Kernels that move work between explorers and the host, and take stock. They suit any device."""

from typing import Any

import numpy as np

from secateur.exact.explorer import descend, write_frame
from secateur.exact.layout import ABORTED, BUSY, COUNTED, FINDER, FOUND, LEAST_BOUND, NODES, Bank
from secateur.exact.stealing import offer
from secateur.model import bitset
from secateur.model.scale import WORST
from secateur.targets.capture import model
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_min,
    atomic_store,
    thread_count,
    thread_index,
    unpack,
)


def load(packed: np.ndarray, bank: Bank, units: Any, indices: np.ndarray) -> None:
    """Give each unit to an idle explorer, by replaying its path. This counts no nodes."""
    data = unpack(packed)
    for slot in range(thread_index(), len(indices), thread_count()):
        unit, index = units[slot], int(indices[slot])
        explorer, store, top = bank.explorers[index], bank.stores[index], 0
        explorer.unfinished += 1
        model.root(data, store.state, store.scratch)
        bitset.clear(store.free)
        for item in range(model.items):
            bitset.add(store.free, item)
        for row in range(unit.rows):
            item, position = int(unit.items[row]), int(unit.positions[row])
            for word in range(len(store.open)):
                store.open[word] = unit.open[row, word]
            if not bitset.is_empty(store.open):
                frame, bound = bank.frames[index * model.rows + top], unit.bounds[row]
                write_frame(frame, store.state, store.free, store.open, row, position, False, bound)
                top += 1
            if row + 1 < unit.rows:
                store.path[row] = position << 16 | item
                if row > 0:
                    descend(data, store.state, store.free, item, position, store.scratch)
        explorer.unfinished -= 1
        explorer.bottom, explorer.top = 0, top
        explorer.offer = offer(bank, index)


def unload(bank: Bank, units: Any, indices: np.ndarray, remove: int) -> None:
    """Write the work of busy explorers to blank units, and if asked leave the explorers idle."""
    for slot in range(thread_index(), len(indices), thread_count()):
        unit, index = units[slot], int(indices[slot])
        explorer, path = bank.explorers[index], bank.stores[index].path
        row = 0
        for level in range(explorer.bottom, explorer.top):
            frame = bank.frames[index * model.rows + level]
            row = int(frame.row)
            unit.positions[row], unit.bounds[row] = frame.position, frame.bound
            for word in range(len(frame.open)):
                unit.open[row, word] = frame.open[word]
        unit.rows = row + 1
        for above in range(row):
            unit.positions[above], unit.items[above] = path[above] >> 16, path[above] & 0xFFFF
        if remove:
            explorer.bottom = explorer.top = 0


def survey(bank: Bank) -> None:
    """Sum up all explorers in `bank.control`, and bring their offers up to date."""
    control = bank.control
    for index in range(thread_index(), len(bank.explorers), thread_count()):
        explorer, least = bank.explorers[index], WORST
        for level in range(explorer.bottom, explorer.top):
            least = min(least, bank.frames[index * model.rows + level].bound)
        if least < atomic_load(control, LEAST_BOUND):
            atomic_min(control, LEAST_BOUND, least)
        if explorer.top > explorer.bottom:
            atomic_add(control, BUSY, 1)
        if explorer.nodes:
            atomic_add(control, NODES, explorer.nodes)
        if explorer.unfinished:
            atomic_store(control, ABORTED, 1)
        if explorer.counted:
            atomic_add(control, COUNTED, explorer.counted)
        if explorer.best_cost == control[FOUND] != WORST:
            atomic_store(control, FINDER, index)
        explorer.nodes, explorer.counted, explorer.offer = 0, 0, offer(bank, index)
