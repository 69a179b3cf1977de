"""A process uses only the cores that its container or service manager allows."""

import math
from types import SimpleNamespace

import pytest

from secateur.common import limits

V1 = {"cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/a.slice/b", {"a.slice/cpu.max": "100 100", "a.slice/b/cpu.max": "300 100"}, 1),
        ("5:memory:/x\n4:cpu,cpuacct:/docker/1f", V1 | {"cpu/cpu.cfs_quota_us": "100000"}, 1),
        ("4:cpu,cpuacct:/\n0::/", V1 | {"cpu/cpu.cfs_quota_us": "-1"}, math.inf),
    ],
    ids=["a container", "no quota", "systemd", "version 1", "version 1 with none"],
)
def test_the_tightest_quota_counts(groups, files, cores, tmp_path, monkeypatch):
    for name, text in (files | {"groups": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(limits, "_MOUNT", tmp_path)
    assert limits.core_quota() == cores
    assert 1 <= limits.available_cores() <= cores


@pytest.mark.parametrize(
    ("groups", "files", "slurm", "allowed"),
    [
        ("0::/job/step", {"job/memory.max": "5000", "job/step/memory.max": "max"}, {}, 5000),
        ("5:memory:/x", {"memory/x/memory.limit_in_bytes": "7000"}, {"NODE": "0"}, 7000),
        ("0::/", {}, {"NODE": "3"}, 3 << 20),
        ("0::/", {"cpu.max": "100 100"}, {"CPU": "2"}, 2 << 20),
    ],
)
def test_the_tightest_limit_on_memory_counts(groups, files, slurm, allowed, tmp_path, monkeypatch):
    for name, text in (files | {"groups": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    for unit, megabytes in slurm.items():
        monkeypatch.setenv(f"SLURM_MEM_PER_{unit}", megabytes)
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(limits, "_MOUNT", tmp_path)
    used = SimpleNamespace(rss=1000, vms=0)
    monkeypatch.setattr(limits.psutil.Process, "memory_info", lambda process: used)
    assert limits.available_memory() == allowed - 1000


def test_a_container_on_a_large_machine_shares_its_memory_among_its_own_cores(monkeypatch):
    monkeypatch.setattr(limits.os, "cpu_count", lambda: 128)
    monkeypatch.setattr(limits, "core_quota", lambda: 2)
    monkeypatch.setattr(limits, "available_memory", lambda: 4000)
    assert [limits.memory_for(threads) for threads in (1, 2, 8)] == [2000, 4000, 4000]
