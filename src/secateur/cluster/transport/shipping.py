"""Problems as bytes, for workers that have secateur but not the user's files."""

import contextlib
import csv
import functools
import io
import linecache
import pickle
import sys
import sysconfig
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from secateur.common.errors import InputError
from secateur.targets import capture, records

_registry = threading.RLock()  # cloudpickle has one list of modules to send by value
_OF_IMPORT = frozenset({"__builtins__", "__cached__", "__loader__", "__spec__"})
_PACKAGE = Path(__file__).parents[2]


def pack(value: Any) -> bytes:
    """Pickle installed packages' functions and classes by name, and all others whole."""
    stream = io.BytesIO()
    with _registry, contextlib.ExitStack() as undo:
        try:
            _Packer(stream, undo).dump(value)
        except Exception as error:
            raise InputError(
                f"the problem cannot be sent to the cluster: {error}. Its functions, and your own "
                "modules that they use, must refer only to what can be pickled"
            ) from error
    return stream.getvalue()


def unpack(payload: bytes) -> Any:
    """Undo `pack`. This runs code from the payload, so it must come from a trusted peer."""
    try:
        return pickle.loads(payload)
    except ImportError as error:
        raise InputError(f"the problem needs a package that a worker lacks: {error}") from error


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO, undo: contextlib.ExitStack) -> None:
        super().__init__(stream)
        self._undo = undo

    def reducer_override(self, value: Any) -> Any:
        if value is capture.hooks:  # known by its identity
            return getattr, (capture, "hooks")
        if type(value) is np.ndarray and value.dtype.isalignedstruct and value.ndim == 1:
            return _aligned, (value.tobytes(), value.dtype)
        if isinstance(value, types.CodeType):  # cloudpickle would leave out its file name
            return _code, (*self.dispatch_table[types.CodeType](value), *_origin(value))
        if isinstance(value, types.ModuleType) and _is_own(value):
            # The contents come second, since modules may refer to each other.
            contents = {name: item for name, item in vars(value).items() if name not in _OF_IMPORT}
            return types.ModuleType, (value.__name__,), contents
        if isinstance(value, type) and value.__module__ == records.__name__:
            return records.tuple_class, (value._fields,)  # type: ignore[attr-defined]
        if isinstance(value, type | types.FunctionType):
            self._send_by_value(sys.modules.get(value.__module__))
        elif type(value).__name__ == "CPUDispatcher":  # Numba would name the function's helpers
            return _jitted, (value.py_func, value.targetoptions)
        return super().reducer_override(value)

    def _send_by_value(self, module: types.ModuleType | None) -> None:
        if module is None or not _is_own(module):
            return
        if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self._undo.callback(cloudpickle.unregister_pickle_by_value, module)


def _aligned(content: bytes, dtype: np.dtype[Any]) -> np.ndarray:
    """Rebuild records with the alignment that compiled code needs and NumPy does not promise."""
    array = records.zeros(len(content) // dtype.itemsize, dtype)
    array.view(np.uint8)[:] = np.frombuffer(content, np.uint8)
    return array


def _origin(code: types.CodeType) -> tuple[str, dict[int, str] | None]:
    """A function's file and its lines by number; for one of ours, its place in the package."""
    file = code.co_filename
    if Path(file).is_relative_to(_PACKAGE):
        return Path(file).relative_to(_PACKAGE).as_posix(), None
    numbers = sorted({number for _, _, number in code.co_lines() if number})
    return file, {number: line for number in numbers if (line := linecache.getline(file, number))}


def _code(
    make: Callable[..., types.CodeType],
    parts: tuple[Any, ...],
    file: str,
    lines: dict[int, str] | None,
) -> types.CodeType:
    """Rebuild a code object so that errors can quote its lines, whatever file the worker has."""
    if lines is None:
        file = str(_PACKAGE / file)
    elif any(linecache.getline(file, number) != line for number, line in lines.items()):
        known = dict(enumerate(linecache.getlines(file), 1)) | lines
        text = [known.get(number, "\n") for number in range(1, max(known) + 1)]
        linecache.cache[file] = 0, None, text, file
    return make(*parts).replace(co_filename=file)


def _jitted(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    import numba

    return numba.jit(**options)(function)


def _is_own(module: types.ModuleType) -> bool:
    """Whether a module is Python source that no installer has put in place."""
    name = module.__name__
    if name.partition(".")[0] == "secateur":
        return False
    file = vars(module).get("__file__")
    if file is None:  # built in, or a folder without __init__.py
        folders = list(vars(module).get("__path__", ()))
        return bool(folders) and not any(_is_installed(folder, name) for folder in folders)
    return file.endswith(".py") and not _is_installed(file, name)


@functools.cache
def _is_installed(location: str, name: str) -> bool:
    path = Path(location)
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    if path.is_relative_to(sysconfig.get_path("stdlib")):
        return True
    # A folder filled by `pip install --target` may hold the user's files as well.
    folders = path.parents[: name.count(".") + 2]  # as far up as a/b/__init__.py needs for a.b
    return any(path.relative_to(folder) in _recorded_in(folder) for folder in folders)


@functools.cache
def _recorded_in(folder: Path) -> frozenset[Path]:
    """The files and folders below it that belong to a distribution."""
    files = {
        Path(row[0])
        for record in folder.glob("*.dist-info/RECORD")
        for row in csv.reader(record.read_text("utf-8", errors="replace").splitlines())
        if row
    }
    return frozenset(files.union(*(file.parents for file in files)))
