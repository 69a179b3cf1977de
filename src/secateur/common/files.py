"""Locking a file, and writing one so that it is whole at every moment."""

import contextlib
import errno
import functools
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock


def write_whole(
    path: Path, pieces: Iterable[Any], *, mode_of: Path | None = None, new_mode: int | None = None
) -> None:
    """Write a file atomically: aside, sync and rename. After an `OSError` the old one is intact.

    A link is followed. The older file passes on its mode, unless `mode_of` names another. With
    `new_mode` nothing that is there counts: a link is replaced, and the mode is at most this.
    """
    create = functools.partial(os.open, mode=0o666 if new_mode is None else new_mode)
    with _aside(path, follow_link=new_mode is None) as (aside, target):
        with open(aside, "xb", opener=create) as file:
            if new_mode is None:
                with contextlib.suppress(OSError):  # no older file, or a disk without modes
                    shutil.copymode(mode_of or target, aside)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        os.replace(aside, target)
    with contextlib.suppress(OSError):  # not every system can sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def rehearse(path: Path) -> None:
    """Raise now the `OSError` that `write_whole` would, as far as that can be known."""
    with _aside(path) as (aside, target):
        aside.touch(exist_ok=False)
        aside.unlink()
        try:
            os.link(target, aside)  # like a rename, it cannot cross a mount, but it changes nothing
        except OSError as error:
            if error.errno == errno.EXDEV:
                reason = "it is mounted by itself, so it cannot be replaced; mount its folder"
                raise OSError(errno.EBUSY, reason) from None


@contextlib.contextmanager
def _aside(path: Path, follow_link: bool = True) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path)) if follow_link else path
    aside = target.parent / f".secateur-{secrets.token_hex(6)}.tmp"
    try:
        yield aside, target
    finally:
        with contextlib.suppress(OSError):
            aside.unlink()


def lock_on(path: Path) -> filelock.BaseFileLock:
    """Make a file lock that any thread may release, and that is freed if the process is killed."""
    return filelock.FileLock(path, thread_local=False, fallback_to_soft=False)
