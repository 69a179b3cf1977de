"""How much processor time Linux's control groups allow this process."""

import contextlib
import math
from pathlib import Path, PurePosixPath

_OWN_GROUPS, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller, which has no name in version 2: the files with a quota and its period.
_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def cores() -> float:
    """The tightest quota of its groups and of those above them, in whole cores; or infinity."""
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []
    least = math.inf
    for _, controllers, path in (line.split(":", 2) for line in lines):
        group = PurePosixPath(path.lstrip("/"))
        for controller in _FILES.keys() & controllers.split(","):
            for above in (group, *group.parents):  # a container may see its own group as the top
                least = min(least, _quota(_MOUNT / controller / above, _FILES[controller]))
    return least


def _quota(folder: Path, files: list[str]) -> float:
    with contextlib.suppress(OSError, ValueError):  # no such group, or the quota is "max"
        quota, period = (
            int(word) for file in files for word in (folder / file).read_text().split()
        )
        if quota > 0:
            return -(-quota // period)
    return math.inf
