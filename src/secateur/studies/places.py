"""Dealing out a machine's cores and cards, so that no two runs share one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from secateur.cluster.transport.allocation import HostAllocation, divide, own_share
from secateur.common.arguments import whole_number
from secateur.common.errors import InputError
from secateur.common.wording import counted
from secateur.runtime.hardware import device_names

_TOPOLOGY = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"


@dataclass(frozen=True)
class Place:
    """The hardware on which runs take place one after another."""

    cores: tuple[int, ...]
    card: str | None
    """One of `HostAllocation.gpus`."""


@dataclass(frozen=True)
class Demand:
    """What each run needs, and how many may go side by side."""

    threads: int
    uses_card: bool
    cards: tuple[int, ...] = ()
    """The only cards that may be used, if the user has named some."""
    jobs: int | None = None

    @classmethod
    def of(cls, device: str, threads: int, jobs: int | None) -> "Demand":
        names = device_names(device)
        uses_card = all(name.startswith("gpu") for name in names)
        if not (uses_card or names == ["cpu"]):
            wanted = "cpu, gpu or a list like gpu:0,gpu:1, since all its runs must be alike"
            raise InputError(f"the device of a study must be {wanted}, not {device!r}")
        named = [] if "gpu" in names or not uses_card else [int(name[4:]) for name in names]
        jobs = None if jobs is None else whole_number("jobs", jobs, 1)
        threads = whole_number("threads", threads, 1)
        return cls(threads, uses_card, tuple(dict.fromkeys(named)), jobs)

    def __str__(self) -> str:
        return counted(self.threads, "core") + " and a GPU" * self.uses_card


def own_hardware() -> HostAllocation:
    """Return this process's hardware, with the hardware threads of each core next to each other."""
    share = own_share()
    return replace(share, cores=tuple(sorted(share.cores, key=_siblings)))


def deal(share: HostAllocation, demand: Demand) -> list[Place]:
    """Make as many places as the hardware has room for. Spare cores are divided among them."""
    cards = [card for at, card in enumerate(share.gpus) if at in demand.cards or not demand.cards]
    usable = min(share.threads, len(share.cores))
    count = usable // demand.threads
    if demand.uses_card:  # the thread that drives a card should have a core of its own
        count = min(count, len(cards), max(1, usable // (demand.threads + 1)))
    count = min(count, demand.jobs or count)
    parts = [divide([share] * count, index).cores for index in range(count)]
    return [Place(cores, cards[at] if demand.uses_card else None) for at, cores in enumerate(parts)]


def local_places(share: HostAllocation, demand: Demand) -> list[Place]:
    """Deal out this machine, or refuse a demand that it cannot meet."""
    has = f"this machine has {counted(share.threads, 'core')} and {counted(len(share.gpus), 'GPU')}"
    for index in (index for index in demand.cards if index >= len(share.gpus)):
        raise InputError(f"cannot use gpu:{index}: {has}")
    places = deal(share, demand)
    if not places:
        raise InputError(f"each run needs {demand}, but {has}")
    if len(places) < (demand.jobs or 0):
        raise InputError(
            f"jobs must be at most {len(places)}: runs share no core or GPU, and {has}"
        )
    return places


def left_of(share: HostAllocation, taken: Sequence[tuple[HostAllocation, Place]]) -> HostAllocation:
    """Return what is left of an allocation, given the places of other allocations on its host.

    Workers that are confined to different cards may call them by the same name.
    """
    cores = {core for _, place in taken for core in place.cores}
    cards = {place.card for other, place in taken if other.device_files == share.device_files}
    free = tuple(core for core in share.cores if core not in cores)
    return replace(share, cores=free, gpus=tuple(card for card in share.gpus if card not in cards))


def _siblings(core: int) -> tuple[int, int]:
    try:
        text = Path(_TOPOLOGY.format(core)).read_text()
        return int(text.replace("-", ",").partition(",")[0]), core
    except (OSError, ValueError):
        return core, core
