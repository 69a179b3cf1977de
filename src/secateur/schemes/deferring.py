"""Explorers that stop at a node and leave the rest of its expansion to other kernels.

Their list follows that of the idle explorers in `Bank.control`.
"""

from secateur.exact.expansion import Bench
from secateur.exact.layout import CONTROL_WORDS, DEFERRED, Bank
from secateur.exact.rounds import ran_dry
from secateur.exact.stealing import offer
from secateur.model import bitset
from secateur.targets.capture import model
from secateur.targets.primitives import atomic_add

WORDS = 2  # control words for each explorer: its places in the two lists


def enlist(bank: Bank, index: int, bench: Bench, row: int) -> None:
    """A `defer` for the explorer."""
    slot = atomic_add(bank.control, DEFERRED, 1)
    bank.control[CONTROL_WORDS + len(bank.explorers) + slot] = index


def enlisted(bank: Bank, slot: int) -> int:
    """The explorer at a place in the list."""
    return int(bank.control[CONTROL_WORDS + len(bank.explorers) + slot])


def frame_at(bank: Bank, index: int) -> int:
    """The place of the frame that an explorer has left. A record would be returned as a copy."""
    return int(index * model.rows + bank.explorers[index].top - 1)


def resume(bank: Bank, index: int) -> None:
    """Its frame is finished."""
    explorer = bank.explorers[index]
    if bitset.is_empty(bank.frames[frame_at(bank, index)].open):
        explorer.top -= 1
        if explorer.top == explorer.bottom:
            ran_dry(bank, index)
    explorer.offer = offer(bank, index)
