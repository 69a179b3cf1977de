"""A process uses only the cores that its container or service manager allows."""

import math

import pytest

from secateur.targets import cpu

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
    monkeypatch.setattr(cpu, "_OWN_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(cpu, "_MOUNT", tmp_path)
    assert cpu.core_quota() == cores
    assert 1 <= cpu.available_cores() <= cores
