"""The kernels of `active-set`: listing roots, searching below each alone, and the refill.

The explorers of a block share an incumbent of their own, in one of the last control words.
It is exchanged with the device's only when one of them starts or stops.
"""

from typing import Any

import numpy as np

from secateur.exact.kernels import threads
from secateur.exact.kernels.explorer import best_child, explore
from secateur.exact.kernels.frames import write_frame
from secateur.exact.kernels.layout import (
    BUSY,
    FAVOURED,
    FAVOURED_ROW,
    FOUND,
    IDLE,
    OWN,
    STEPS,
    STOP,
    TAKEN,
    TRIGGER,
    ExplorerMemory,
)
from secateur.exact.kernels.stealing import offer
from secateur.exact.kernels.transfer import write_path
from secateur.model import bitset
from secateur.targets.capture import hooks
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_min,
    atomic_store,
    copy,
    thread_count,
    thread_index,
    ticks,
    unpack,
)

GENERATED = OWN  # the units that `generate_frontier` has filled in
CLAIMED = OWN  # the next explorer that no CPU thread has taken
BLOCK = 128  # explorers


def generate_frontier(packed: np.ndarray, arrays: ExplorerMemory, units: Any, depth: int) -> None:
    """Run the explorers down to this depth, and take each child from there on as a blank unit.

    It ends after STEPS, or when there is no unit left.
    """
    data, count, steps = unpack(packed), 0, arrays.control[STEPS]
    for index in range(len(arrays.explorers)):
        explorer = arrays.explorers[index]
        while explorer.top > explorer.bottom and count < len(units) and steps > 0:
            if arrays.frames[index * hooks.rows + explorer.top - 1].row < depth:
                explore(data, arrays, index, 1)
                steps -= 1
            else:
                _take_child(arrays, index, units[count])
                count += 1
    arrays.control[GENERATED] = count


def _take_child(arrays: ExplorerMemory, index: int, unit: Any) -> None:
    explorer = arrays.explorers[index]
    frame = arrays.frames[index * hooks.rows + explorer.top - 1]
    row = int(frame.row)
    item, bound = _pop_child(frame, arrays.ranks[index * hooks.rows + row].of)
    bitset.add(unit.open[row], item)
    unit.positions[row], unit.bounds[row] = frame.position, bound
    write_path(unit, arrays.stores[index].path, row)
    if bitset.is_empty(frame.open):
        explorer.top -= 1


def _pop_child(frame: Any, ranks: np.ndarray) -> tuple[int, int]:
    """Take the next child out of a frame, and return it with its bound."""
    item, bound = bitset.first(frame.open), frame.bound
    if frame.ranked:
        item, bound, frame.bound = best_child(frame.open, ranks, bound)
    bitset.remove(frame.open, item)
    return item, bound


def refill(arrays: ExplorerMemory, idle: int, favoured: int) -> None:
    """If the trigger has fired, make live nodes the roots of idle explorers, shallowest first.

    Those are listed in the control words from `idle` on. One launch may take only the favoured
    rows, and a second any. A new root makes no offer, so it is never split while it is written.
    """
    control = arrays.control
    deepest = control[FAVOURED_ROW] if favoured else hooks.rows
    wanted = control[IDLE] if control[IDLE] >= control[TRIGGER] else 0
    for index in range(thread_index(), len(arrays.explorers), thread_count()):
        explorer = arrays.explorers[index]
        if favoured and explorer.offer <= deepest:
            frame = arrays.frames[index * hooks.rows + int(explorer.bottom)]
            atomic_add(control, FAVOURED, bitset.count(frame.open))
        while explorer.offer <= deepest and atomic_load(control, TAKEN) < wanted:
            slot = atomic_add(control, TAKEN, 1)
            if slot < wanted:
                _hand_over(arrays, index, int(control[idle + slot]))
                explorer.offer = offer(arrays, index)


def _hand_over(arrays: ExplorerMemory, live: int, idle: int) -> None:
    """Make the next child in one explorer's shallowest row the root of another."""
    giver, taker = arrays.explorers[live], arrays.explorers[idle]
    frame = arrays.frames[live * hooks.rows + int(giver.bottom)]
    row, root = int(frame.row), bitset.empty_like(frame.open)
    item, bound = _pop_child(frame, arrays.ranks[live * hooks.rows + row].of)
    bitset.add(root, item)
    theirs = arrays.frames[idle * hooks.rows]
    write_frame(theirs, frame.state, frame.free, root, row, int(frame.position), False, bound)
    copy(arrays.stores[idle].path, arrays.stores[live].path)
    taker.bottom, taker.top = 0, 1
    if bitset.is_empty(frame.open):
        giver.bottom += 1


def incumbent(arrays: ExplorerMemory, index: int) -> int:
    """Return the control word that holds the incumbent of an explorer's block."""
    return len(arrays.control) - 1 - index // BLOCK


def search(data: Any, arrays: ExplorerMemory, index: int, steps: int) -> None:
    """Run `explore`, and exchange incumbents with the device before and after it."""
    _pass_on(arrays.control, FOUND, incumbent(arrays, index))
    explore(data, arrays, index, steps)
    _pass_on(arrays.control, incumbent(arrays, index), FOUND)


def _pass_on(control: np.ndarray, origin: int, to: int) -> None:
    cost = atomic_load(control, origin)
    if cost < atomic_load(control, to):
        atomic_min(control, to, cost)


def run_thread(packed: np.ndarray, arrays: ExplorerMemory, index: int, seed: np.ndarray) -> None:
    """Run one unclaimed explorer after another on a CPU thread."""
    data, control, mine, began = unpack(packed), arrays.control, threads.mailbox(index), ticks()
    root = atomic_add(control, CLAIMED, 1)
    while root < len(arrays.explorers):
        if arrays.explorers[root].top > arrays.explorers[root].bottom:
            threads.work(data, arrays, root, mine)
            if atomic_load(control, STOP):
                break
        root = atomic_add(control, CLAIMED, 1)
    control[mine + threads.SPENT] += ticks() - began


def _must_pause(arrays: ExplorerMemory, index: int) -> bool:
    return atomic_load(arrays.control, STOP) != 0


def _ran_dry(arrays: ExplorerMemory, index: int) -> None:
    """Stop all threads if that makes as many idle explorers as the trigger."""
    busy = atomic_add(arrays.control, BUSY, -1) - 1
    if len(arrays.explorers) - busy >= arrays.control[TRIGGER]:
        atomic_store(arrays.control, STOP, 1)


HOOKS = {"explore": search, "incumbent": incumbent}
ON_THREADS = {"poll": 1, "must_pause": _must_pause, "ran_dry": _ran_dry}
