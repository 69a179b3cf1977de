"""A checkpoint on an awkward disk, and work that must not be lost or taken for another's."""

import errno
import fcntl
import importlib
import os
import shutil
import sys
from contextlib import closing
from types import ModuleType

import pytest
from checkpoint.test_checkpoints import SAMPLE, TA011, prove
from results.test_saving import failing

import secateur as sc
from secateur.checkpoint.identity import difference, identity_of
from secateur.checkpoint.store import Store
from secateur.cli.delivery import Delivery
from secateur.model.scale import Scale


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_disk_without_locks_is_refused_for_that_reason(tmp_path, monkeypatch, number):
    monkeypatch.setattr(fcntl, "flock", failing(number))
    with pytest.raises(sc.InputError, match=f"{os.strerror(number)}.*with flock"):
        Store(tmp_path / "c")


def test_a_disk_without_modes_or_links_takes_every_checkpoint(tmp_path, monkeypatch):
    for name in ("chmod", "link"):
        monkeypatch.setattr(os, name, failing(errno.EPERM))
    with closing(Store(tmp_path / "c")) as store:
        store.write([b"first"])
        store.write([b"second"])
        assert (tmp_path / store.keep_previous()).read_bytes() == b"second"


def test_a_file_beside_it_is_left_alone(tmp_path):
    (tmp_path / "c.tmp").write_text("mine")
    with closing(Store(tmp_path / "c")) as store:
        store.write([b"first"])
    assert (tmp_path / "c.tmp").read_text() == "mine"


def test_each_loss_of_progress_has_a_copy_of_its_own(tmp_path):
    with closing(Store(tmp_path / "c")) as store:
        copies = []
        for content in (b"1", b"2", b"3"):
            store.write([content])
            (tmp_path / "c").chmod(0o600)
            copies.append(tmp_path / store.keep_previous())
    assert [copy.read_bytes() for copy in copies] == [b"1", b"2", b"3"]
    assert {copy.stat().st_mode & 0o777 for copy in copies} == {0o600}


def test_unfinished_work_that_was_not_saved_is_a_failure(tmp_path, monkeypatch, capsys):
    path = shutil.copy(SAMPLE, tmp_path / "c")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.warns(RuntimeWarning, match="could not be written"):
        result = prove("ta011", checkpoint=path, cutoff=TA011 + 1, time_limit=0)
    assert "No space left" in result.checkpoint_error
    assert not Delivery(False, None, None).deliver(result, print)
    assert "the next run will repeat work" in capsys.readouterr().err


@pytest.fixture(params=["folder", "made"])
def project(request, tmp_path, monkeypatch):
    """A module without a file, which has one with a constant."""
    if request.param == "made":
        module = ModuleType("project")
        module.config = ModuleType("config")
        module.config.CAPACITY = 2
        yield module
        return
    (tmp_path / "mere_folder").mkdir()
    (tmp_path / "mere_folder" / "config.py").write_text("CAPACITY = 2\n")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("mere_folder.config")
    yield sys.modules["mere_folder"]
    del sys.modules["mere_folder"], sys.modules["mere_folder.config"]


def test_a_constant_in_a_module_without_a_file_counts(project):
    problem = sc.Problem(sc.Binary(2), cost=lambda data, x: x[0] * project.config.CAPACITY)
    before = identity_of(problem, Scale())
    assert difference(before, identity_of(problem, Scale())) is None
    project.config.CAPACITY = 3
    after = identity_of(problem, Scale())
    assert difference(before, after) == "what its cost reads from a module differs"
    del before["modules"]  # a header need not have it
    assert difference(before, after) is None
