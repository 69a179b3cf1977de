"""Dividing the cores and GPUs of a host among its workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from secateur.common import limits

T = TypeVar("T")


@dataclass(frozen=True)
class HostAllocation:
    """The hardware that a process has."""

    cores: tuple[int, ...]
    threads: int
    """The usable threads, which are fewer than the cores under a container's quota."""
    gpus: tuple[str, ...]
    """The GPUs, as entries of CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES."""
    device_files: tuple[str, ...] = ()
    """The GPUs that it may open. Where Slurm confines each task to one, all call theirs 0."""


def own_share() -> HostAllocation:
    """Return the hardware of this process, found without starting the GPU's driver."""
    from secateur.targets import vendors

    threads, cores = limits.available_cores(), limits.own_cores()
    gpus, files = vendors.own_cards()
    return HostAllocation(tuple(cores), threads, tuple(gpus), tuple(files))


def confinement(gpus: Sequence[str]) -> dict[str, str]:
    """Return the variables with which a child of this process sees only these of its GPUs."""
    from secateur.targets import vendors

    return vendors.confinement(gpus)


def divide(given: Sequence[HostAllocation], index: int) -> HostAllocation:
    """Return the part of one process, given the allocation of each process on its host.

    Only what several were given alike is divided, so a launcher's binding stands. Cores are shared
    if there are too few. GPUs never are: the last processes go without.
    """
    own = given[index]
    rivals = [k for k, each in enumerate(given) if each.cores == own.cores]
    place, count = rivals.index(index), len(rivals)
    cores = _part(own.cores, place, count) or (own.cores[place % len(own.cores)],)
    threads = max(1, len(_part(range(own.threads), place, count)))
    cards = own.gpus, own.device_files
    rivals = [k for k, each in enumerate(given) if (each.gpus, each.device_files) == cards]
    return HostAllocation(cores, threads, _part(own.gpus, rivals.index(index), len(rivals)))


def _part(whole: Sequence[T], place: int, count: int) -> tuple[T, ...]:
    """Return a contiguous part, as neighbours tend to share memory. The first parts are larger."""
    size, extra = divmod(len(whole), count)
    start = place * size + min(place, extra)
    return tuple(whole[start : start + size + (place < extra)])
