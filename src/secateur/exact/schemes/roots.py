"""The kernels of `active-set`: listing the nodes at one depth, and searching below each alone.

The explorers of a block share an incumbent of their own, in one of the last control words.
It is exchanged with the device's only when one of them starts or stops.
"""

from typing import Any

import numpy as np

from secateur.exact.kernels import threads
from secateur.exact.kernels.explorer import best_child, explore
from secateur.exact.kernels.layout import BUSY, FOUND, OWN, STEPS, STOP, ExplorerMemory
from secateur.exact.kernels.transfer import write_path
from secateur.model import bitset
from secateur.targets.capture import hooks
from secateur.targets.primitives import atomic_add, atomic_load, atomic_min, ticks, unpack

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
    row, item, bound = int(frame.row), bitset.first(frame.open), frame.bound
    if frame.ranked:
        item, bound, frame.bound = best_child(
            frame.open, arrays.ranks[index * hooks.rows + row].of, bound
        )
    bitset.remove(frame.open, item)
    bitset.add(unit.open[row], item)
    unit.positions[row], unit.bounds[row] = frame.position, bound
    write_path(unit, arrays.stores[index].path, row)
    if bitset.is_empty(frame.open):
        explorer.top -= 1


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
    atomic_add(arrays.control, BUSY, -1)


HOOKS = {"explore": search, "incumbent": incumbent}
ON_THREADS = {"poll": 1, "must_pause": _must_pause, "ran_dry": _ran_dry}
