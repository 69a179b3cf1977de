"""Choosing the hardware of a search from the arguments `device` and `threads`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from secateur.common import limits
from secateur.common.arguments import whole_number
from secateur.common.errors import GpuError, InputError
from secateur.common.wording import counted
from secateur.runtime.monitor import doing_without
from secateur.targets import gpu
from secateur.targets.device import Card, Notify

MEMORY_SHARE = 0.4  # of what is free: leaves room for transfers, and for a second worker
LONGEST_ROUND = 0.02  # seconds; a stop or a new incumbent waits for no more than this

Factory = TypeVar("Factory")
Admit = Callable[[list[Card], Notify], None]
"""Tests those of the cards that need it, and raises if one must not be used."""


@dataclass(frozen=True)
class DevicePlan(Generic[Factory]):
    """The devices of an exact or a heuristic search, each as a function that starts one."""

    chosen: list[Factory]
    """The search begins when these are ready, and fails if one of them does."""
    spare: Callable[[], list[Factory]] = list
    """Gives those that join if the search lasts. It goes on without any that fails."""

    def late(self, notify: Notify) -> list[Factory]:
        """List the spare devices. If that fails, it is a notice and no error."""
        with doing_without("a GPU", notify):
            return self.spare()
        return []


@dataclass(frozen=True)
class Hardware:
    """The threads and GPUs that a run may use."""

    threads: int
    uses_cpu: bool
    cards: list[Card]
    """The GPUs that were asked for by name."""
    spare_cards: Callable[[], list[Card]] = list
    """Returns the GPUs that `auto` adds if the run lasts."""
    has_spare_core: bool = False
    reserved: int = 0
    """The cores that `threads` leaves free for the sake of spare cards."""

    def without_spare_cards(self) -> "Hardware":
        """Drop the spare GPUs, and give the cores that were reserved for them to the threads."""
        threads = self.threads + self.reserved
        return replace(self, threads=threads, spare_cards=list, has_spare_core=False, reserved=0)


def choose_hardware(device: str, threads: int | None, cores: int | None = None) -> Hardware:
    """Check the request against the hardware. A GPU that is asked for by name must be there.

    `cores` are those that the run may use, if not all of this process's.
    """
    cores = cores or limits.available_cores()
    if threads is not None:  # far more threads than cores would starve the one that stops them
        name = f"with {counted(cores, 'core')}, threads"
        threads = whole_number(name, threads, 1, max(16, 4 * cores))
    if device == "auto":
        # A GPU's host thread must never wait for a core, and one more is left to the heuristic.
        likely = gpu.likely_cards()
        count = threads or max((cores + 1) // 2, cores - likely - 1 if likely else cores)
        spare = not threads and count + likely < cores
        look = gpu.usable_cards if likely or gpu.may_have_cards() else list
        return Hardware(count, True, [], look, spare, 0 if threads else cores - count)

    names = device_names(device)
    cards = [card for name in names if name != "cpu" for card in _cards(name)]
    return Hardware(threads or max(1, cores - len(cards)), "cpu" in names, cards)


def device_names(device: str) -> list[str]:
    """Split the argument `device` into its names, or raise if it is malformed."""
    if device == "auto":
        return [device]
    parts = device.split(",") if isinstance(device, str) else [""]
    names = [each.strip().lower() for each in parts]
    if not all(re.fullmatch(r"cpu|gpu(:[0-9]{1,4})?", name) for name in names):
        raise InputError(f"device must be auto, cpu, gpu or a list like gpu:0,cpu, not {device!r}")
    return names


def _cards(name: str) -> list[Card]:
    try:
        cards = gpu.cards()
    except GpuError as error:
        message = f"cannot use {name}: {error}. The device cpu needs none of this"
        raise InputError(message) from error
    if name == "gpu":
        cards = [card for card in cards if not gpu.obstacle(card)] or cards[:1]
    else:
        index = int(name.partition(":")[2])
        if index >= len(cards):
            present = ", ".join(f"gpu:{card.index}" for card in cards)
            raise InputError(f"cannot use {name}: this machine has only {present}")
        cards = [cards[index]]
    if obstacle := gpu.obstacle(cards[0]):
        raise InputError(f"cannot use {name}: {obstacle}. Use the device cpu")
    return cards
