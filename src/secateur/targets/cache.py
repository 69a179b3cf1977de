"""The disk cache of compiled code. An entry is named by a hash of all that went into it."""

import atexit
import concurrent.futures.thread  # noqa: F401  (for the order of the hooks at a fork)
import contextlib
import functools
import hashlib
import importlib.util
import os
import stat
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import filelock
import numpy as np
import platformdirs

from secateur.common.errors import InputError
from secateur.common.files import lock_on, write_whole
from secateur.targets import extensions
from secateur.targets.capture import CapturedCode

MAX_BYTES = 1 << 30  # beyond this, the entries unused for longest go
PATIENCE = 120.0  # seconds to wait for another process's code: that process may be suspended
_DIGEST_SIZE = hashlib.sha256().digest_size

# Numba compiles one function at a time anyway. Holding this lock as well lets a second worker find
# the first one's code on disk.
_compiling = threading.RLock()

# A fork waits for a compilation, or the child would have its locks with no thread to free them.
# The last hook runs first. So this one must follow those of logging, thread pools and filelock,
# which take locks that the compiling thread needs.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


atexit.register(_compiling.acquire)  # LLVM must not be running as the process is torn down


def is_compiling() -> bool:
    """Return whether another thread is compiling."""
    if is_free := _compiling.acquire(blocking=False):
        _compiling.release()
    return not is_free


def directory() -> Path:
    """Return the folder in which compiled code is kept."""
    if chosen := os.environ.get("SECATEUR_CACHE"):
        return Path(chosen)
    return platformdirs.user_cache_path("secateur", appauthor=False)


def require_writable(for_others: bool = False) -> None:
    """Raise `InputError` if the cache cannot be written, for callers that only aim to fill it.

    A new folder is private, unless the user has named it and it is being filled `for_others`.
    """
    try:
        is_shared = for_others and os.environ.get("SECATEUR_CACHE")
        directory().mkdir(mode=0o755 if is_shared else 0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory()).close()
    except OSError as error:
        raise InputError(
            f"cannot write to the cache, {directory()}: {error.strerror}; "
            "SECATEUR_CACHE names another folder"
        ) from None


def key(captured: CapturedCode, target: str) -> str | None:
    """Return the name of this code's entry for a target, or None if it cannot be cached."""
    fingerprint, extended = captured.fingerprint(), extensions.identity()
    if fingerprint is None or extended is None:
        return None
    return name_for(fingerprint, target, repr(extended))


def name_for(*facts: str) -> str:
    """Return a hash of these strings, and of the compilers with their settings."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    return hashlib.sha256(repr((facts, _toolchain(), settings)).encode()).hexdigest()


def fetch(name: str | None, build: Callable[[], tuple[bytes, bool]]) -> tuple[bytes, bool]:
    """Return the code stored under `name`, or else build it; and whether it may be reused."""
    if name and (code := read(name)) is not None:
        return code, True
    with _compiling, contextlib.ExitStack() as stack:
        if name:
            with contextlib.suppress(OSError):  # without a lock, or after a timeout, each compiles
                _lock_or_wait(directory() / f"{name}.lock", stack)
        if name and (code := read(name)) is not None:
            return code, True
        code, portable = build()
        # The compilers are imported late, and may have been upgraded or extended since the key.
        is_as_named = _toolchain.__wrapped__() == _toolchain() and extensions.identity() is not None
        if name and portable and is_as_named:
            with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
                _write(name, code)
        return code, portable


def _lock_or_wait(path: Path, stack: contextlib.ExitStack) -> None:
    """Wait for a process that is compiling this code, or else lock it until `stack` closes.

    Those that have waited hold nothing, so they do not queue for code that was not kept.
    """

    def let_go() -> None:
        with contextlib.suppress(OSError):
            path.unlink()
        lock.release()

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = lock_on(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        lock.acquire(timeout=PATIENCE)
        let_go()
    else:
        stack.callback(let_go)


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def _is_safe(status: os.stat_result) -> bool:
    """Return whether only this user or root can have written a file.

    Others who may write to the folder can then only delete entries, as a checksum covers the name.
    """
    if os.name != "posix":
        return True
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def read(name: str) -> bytes | None:
    """Return the code stored under `name`, if it is whole and safe to run."""
    path = directory() / f"{name}.code"
    try:
        with path.open("rb") as file:
            content = file.read() if _is_safe(os.fstat(file.fileno())) else b""
    except OSError:
        return None
    checksum, code = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
    if checksum != _checksum(name, code):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return code


def _write(name: str, code: bytes) -> None:
    folder = directory()
    write_whole(folder / f"{name}.code", [_checksum(name, code), code], new_mode=0o644)
    entries = [(path.stat(), path) for path in folder.glob("?" * len(name) + ".code")]
    kept = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        kept += status.st_size
        if kept > MAX_BYTES:
            path.unlink(missing_ok=True)


@functools.cache
def _toolchain() -> str:
    """Identify the compilers, ours included, without the second that importing Numba takes."""
    digest = hashlib.sha256(f"{sys.version} {np.__version__}".encode())
    files = sorted(Path(__file__).parent.rglob("*.py"))
    for package in ("numba", "llvmlite"):
        spec = importlib.util.find_spec(package)
        if spec is not None and spec.origin is not None:
            files.append(Path(spec.origin).with_name("_version.py"))
    for file in files:
        with contextlib.suppress(FileNotFoundError):
            digest.update(file.read_bytes())
    return digest.hexdigest()
