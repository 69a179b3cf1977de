"""A compilation as a job for another process, and that process's program.

A job holds the captured code and nothing else of the user's, so none of their modules is imported.
"""

import contextlib
import gc
import io
import marshal
import os
import pickle
import select
import sys
import types
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from secateur.common.files import lock_on
from secateur.targets import cache, extensions, records
from secateur.targets.capture import Function

Build = Callable[[], tuple[bytes, bool]]

LATER = "--later"
_IDLE_SECONDS = 300  # after which a process ends, and forgets the functions that it has lowered
_TURN_SECONDS = 10  # that a job for later waits for others of its kind
_LARGEST_ARRAY = 10**6  # bytes: code points to a larger one, and so is of no use to another process
_LIBRARIES = extensions.KNOWN_TO_NUMBA | {
    "secateur",
    "functools",
    "copyreg",
    "marshal",
    "importlib",
}


def packed(name: str, build: Build) -> bytes | None:
    """Return the job of storing an entry, or None if only this process can do that."""
    if not sys.executable or getattr(sys, "frozen", False) or extensions.identity() != []:
        return None
    stream = io.BytesIO()
    try:
        cache.require_writable()
        _Packer(stream).dump((str(cache.directory().absolute()), cache.name_for(), name, build))
    except Exception:
        return None
    return stream.getvalue()


def import_path() -> str:
    """Return the folders in which a process finds the packages that this one has."""
    packages = ("secateur", "numpy", "llvmlite")
    folders = (Path(str(import_module(each).__file__)).parent.parent for each in packages)
    given = [
        os.path.abspath(each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each
    ]
    return os.pathsep.join(dict.fromkeys([*map(str, folders), *given]))


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Function):
            own = value.original
            parts = marshal.dumps(own.__code__), own.__name__, own.__defaults__, value.is_jitted
            return _function, parts, {"names": value.names, "cells": value.cells}
        if isinstance(value, np.ndarray) and value.nbytes > _LARGEST_ARRAY:
            raise pickle.PicklingError
        if isinstance(value, types.ModuleType):
            return import_module, (value.__name__,)  # only those that Numba knows are left
        if isinstance(value, type) and value.__module__ == records.__name__:
            return records.tuple_class, (value._fields,)  # type: ignore[attr-defined]
        is_named = isinstance(value, type | types.FunctionType)
        if is_named and value.__module__.partition(".")[0] not in _LIBRARIES:
            raise pickle.PicklingError
        return NotImplemented


def _function(code: bytes, name: str, defaults: Any, is_jitted: bool) -> Function:
    loaded = marshal.loads(code)
    cells = tuple(types.CellType() for _ in loaded.co_freevars)
    return Function(types.FunctionType(loaded, {}, name, defaults, cells), is_jitted)


def main() -> None:
    _serve(LATER in sys.argv)
    os._exit(0)  # tearing down a compiler takes a second


def _serve(is_for_later: bool) -> None:
    """Do the jobs whose files are named on standard input, and answer each with a byte."""
    if is_for_later and hasattr(os, "nice"):
        os.nice(19)
    gc.disable()  # a compiler makes millions of objects, so collecting waits for a pause
    while os.name != "posix" or select.select([0], [], [], _IDLE_SECONDS)[0]:
        if not (line := os.read(0, 4096)):
            return
        job = (path := Path(os.fsdecode(line[:-1]))).read_bytes()
        path.unlink()
        with contextlib.suppress(Exception):  # whoever needs the code will meet the error too
            _do(is_for_later, *pickle.loads(job))
        with contextlib.suppress(OSError):
            os.write(1, b"\n")
        if os.name != "posix" or not select.select([0], [], [], 1)[0]:
            gc.collect()


def _do(is_for_later: bool, folder: str, toolchain: str, name: str, build: Build) -> None:
    os.environ["SECATEUR_CACHE"] = folder
    if toolchain == cache.name_for() and Path(folder).is_dir():
        turn: Any = lock_on(Path(folder) / "later.lock") if is_for_later else None
        with turn.acquire(timeout=_TURN_SECONDS) if turn else contextlib.nullcontext():
            cache.fetch(name, build)
