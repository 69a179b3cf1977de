"""Writing a file so that it is whole at every moment: the old one, or the new."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from secateur.errors import InputError


def checked_path(path: Any) -> Path:
    """`path`, if it names a file."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"path must be the name of a file, not {path!r}")
    return Path(path)


def check_writable(path: Path) -> None:
    """Refuse now what `save` would refuse later, as far as that can be known."""
    with _aside(path):
        pass


def save(path: Path, content: bytes) -> None:
    """Write aside, sync and rename. A link is followed, and an older file passes on its mode."""
    with _aside(path) as (file, target):
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
        file.close()
        with contextlib.suppress(OSError):
            os.chmod(file.name, stat.S_IMODE(target.stat().st_mode))
        os.replace(file.name, target)


@contextlib.contextmanager
def _aside(path: Path) -> Iterator[tuple[BinaryIO, Path]]:
    target = Path(os.path.realpath(path))
    aside = target.parent / f".secateur-{secrets.token_hex(6)}.tmp"
    try:
        if obstacle := _obstacle(target):
            raise InputError(f"{path}: cannot be written: {obstacle}")
        with aside.open("xb") as file:
            yield file, target
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            aside.unlink()


def _obstacle(target: Path) -> str | None:
    if not target.parent.is_dir():
        return f"there is no folder {target.parent}"
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        return "it is a folder" if stat.S_ISDIR(mode) else "it is not a regular file"
    return None if os.access(target, os.W_OK) else "it is read-only"
