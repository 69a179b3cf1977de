"""Saving a solution or a plot, and refusing a place where that would fail or do harm."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from secateur.common.errors import InputError
from secateur.common.files import rehearse, write_whole
from secateur.results.ownership import is_ours


def checked_path(path: Any) -> Path:
    """`path`, if it names a file."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"path must be the name of a file, not {path!r}")
    return Path(path)


def check_writable(path: Path, header: Sequence[str] = ()) -> None:
    """Refuse now what `save` would refuse later, as far as that can be known."""
    with _refusing(path, header):
        rehearse(path)


def save(path: Path, content: bytes, header: Sequence[str] = ()) -> None:
    """An older file is replaced only if secateur wrote it, and only by a whole new one."""
    with _refusing(path, header):
        write_whole(path, [content])


@contextlib.contextmanager
def _refusing(path: Path, header: Sequence[str]) -> Iterator[None]:
    try:
        if obstacle := _obstacle(Path(os.path.realpath(path)), header):
            raise InputError(f"{path}: cannot be written: {obstacle}")
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def _obstacle(target: Path, header: Sequence[str]) -> str | None:
    if not target.parent.is_dir():
        return f"there is no folder {target.parent}"
    try:
        found = target.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(found.st_mode):
        return "it is a folder" if stat.S_ISDIR(found.st_mode) else "it is not a regular file"
    if not os.access(target, os.W_OK):
        return "it is read-only"
    if found.st_size and not is_ours(target, header):
        return "it would overwrite a file that is not secateur's; choose another name, or delete it"
    return None
