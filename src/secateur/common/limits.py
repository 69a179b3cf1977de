"""The cores and the memory that this process may use, within its container or its batch job."""

import contextlib
import math
import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

import psutil

_OWN_GROUPS, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The files with a quota and its period, by cgroup controller. In version 2 that has no name.
_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}
_MEMORY_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def own_cores() -> list[int]:
    """Return the numbers of the cores that this process may run on."""
    affinity = getattr(os, "sched_getaffinity", None)
    return sorted(affinity(0) if affinity else range(os.cpu_count() or 1))


def available_cores() -> int:
    """Count the cores that this process may use, within its affinity and its container's quota."""
    return int(min(len(own_cores()), core_quota()))


def core_quota() -> float:
    """Return the processor time that control groups allow, in whole cores, or infinity."""
    quotas = (_quota(folder, _QUOTA_FILES[kind]) for kind, folder in _groups(_QUOTA_FILES))
    return min(quotas, default=math.inf)


def available_memory() -> int:
    """Return the bytes that the machine, control groups, Slurm and ulimit leave this process."""
    process, allowed = psutil.Process(), []
    for kind, folder in _groups(_MEMORY_FILES):
        with contextlib.suppress(OSError, ValueError):  # no such group, or the limit is "max"
            allowed.append(int((folder / _MEMORY_FILES[kind]).read_text()))
    for name, count in ("SLURM_MEM_PER_NODE", 1), ("SLURM_MEM_PER_CPU", available_cores()):
        with contextlib.suppress(KeyError, ValueError):
            allowed.append(int(os.environ[name]) * count << 20)
    used = process.memory_info()
    left = [limit - used.rss for limit in allowed if limit > 0]  # to Slurm, 0 means all
    if psutil.LINUX and (addresses := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        left.append(addresses - used.vms)
    return int(max(0, min([psutil.virtual_memory().available, *left])))


def memory_for(threads: int) -> int:
    """Return the share of that memory that goes with so many cores. Others may have the rest."""
    cores = os.cpu_count() or 1
    of_the_job = min(cores, core_quota(), int(os.environ.get("SLURM_CPUS_ON_NODE") or cores))
    of_the_machine = psutil.virtual_memory().available * threads / cores
    return int(min(of_the_machine, available_memory() * min(1, threads / of_the_job)))


def _groups(controllers: Collection[str]) -> Iterator[tuple[str, Path]]:
    """Yield the folders of this process's groups and of those above, each with its controller."""
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []
    for _, own, path in (line.split(":", 2) for line in lines):
        group = PurePosixPath(path.lstrip("/"))
        for controller in set(controllers).intersection(own.split(",")):
            for above in (group, *group.parents):  # a container may see its own group as the top
                yield controller, _MOUNT / controller / above


def _quota(folder: Path, files: list[str]) -> float:
    with contextlib.suppress(OSError, ValueError):  # no such group, or the quota is "max"
        quota, period = map(int, " ".join((folder / file).read_text() for file in files).split())
        if quota > 0:
            return -(-quota // period)
    return math.inf
