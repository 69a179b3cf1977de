"""The kernels of `active-set`: listing the nodes at one depth, and searching below each alone.

The explorers of a block share an incumbent of their own, in a word at the end of `Bank.control`.
It meets the device's only when one of them starts or stops.
"""

from typing import Any

import numpy as np

from secateur.exact import threads
from secateur.exact.explorer import best_child, explore
from secateur.exact.layout import BUSY, FOUND, OWN, STEPS, STOP, Bank
from secateur.exact.transfer import write_path
from secateur.model import bitset
from secateur.targets.capture import model
from secateur.targets.primitives import atomic_add, atomic_load, atomic_min, ticks, unpack

SOWN = OWN  # the units that `sow` has filled in
CLAIMED = OWN  # the next explorer that no CPU thread has taken
BLOCK = 128  # explorers


def sow(packed: np.ndarray, bank: Bank, units: Any, depth: int) -> None:
    """Run the explorers down to this depth, and take each child from there on as a blank unit.

    It ends after STEPS, or when there is no unit left.
    """
    data, count, steps = unpack(packed), 0, bank.control[STEPS]
    for index in range(len(bank.explorers)):
        explorer = bank.explorers[index]
        while explorer.top > explorer.bottom and count < len(units) and steps > 0:
            if bank.frames[index * model.rows + explorer.top - 1].row < depth:
                explore(data, bank, index, 1)
                steps -= 1
            else:
                _pluck(bank, index, units[count])
                count += 1
    bank.control[SOWN] = count


def _pluck(bank: Bank, index: int, unit: Any) -> None:
    explorer = bank.explorers[index]
    frame = bank.frames[index * model.rows + explorer.top - 1]
    row, item, bound = int(frame.row), bitset.first(frame.open), frame.bound
    if frame.ranked:
        item, bound, frame.bound = best_child(
            frame.open, bank.ranks[index * model.rows + row].of, bound
        )
    bitset.remove(frame.open, item)
    bitset.add(unit.open[row], item)
    unit.positions[row], unit.bounds[row] = frame.position, bound
    write_path(unit, bank.stores[index].path, row)
    if bitset.is_empty(frame.open):
        explorer.top -= 1


def incumbent(bank: Bank, index: int) -> int:
    """See `explorer`."""
    return len(bank.control) - 1 - index // BLOCK


def search(data: Any, bank: Bank, index: int, steps: int) -> None:
    """In place of `explore`."""
    _pass_on(bank.control, FOUND, incumbent(bank, index))
    explore(data, bank, index, steps)
    _pass_on(bank.control, incumbent(bank, index), FOUND)


def _pass_on(control: np.ndarray, origin: int, to: int) -> None:
    cost = atomic_load(control, origin)
    if cost < atomic_load(control, to):
        atomic_min(control, to, cost)


def run_thread(packed: np.ndarray, bank: Bank, index: int, seed: np.ndarray) -> None:
    """A CPU thread takes the explorers in turn."""
    data, control, mine, began = unpack(packed), bank.control, threads.mailbox(index), ticks()
    root = atomic_add(control, CLAIMED, 1)
    while root < len(bank.explorers):
        if bank.explorers[root].top > bank.explorers[root].bottom:
            threads.work(data, bank, root, mine)
            if atomic_load(control, STOP):
                break
        root = atomic_add(control, CLAIMED, 1)
    control[mine + threads.SPENT] += ticks() - began


def _must_pause(bank: Bank, index: int) -> bool:
    return atomic_load(bank.control, STOP) != 0


def _ran_dry(bank: Bank, index: int) -> None:
    atomic_add(bank.control, BUSY, -1)


MODEL = {"explore": search, "incumbent": incumbent}
ON_THREADS = {"poll": 1, "must_pause": _must_pause, "ran_dry": _ran_dry}
