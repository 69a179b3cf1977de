"""Detects extensions of Numba in this process, such as those of `numba.extending.overload`.

No function refers to an overload of `np.sum`, of an operator or of a method, so only Numba's
registries show it. Numba is not imported here: until someone does that, they are empty.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

# Numba has its own implementations for these, so their versions identify them.
KNOWN_TO_NUMBA = frozenset({"builtins", "cmath", "math", "numpy", "operator", "_operator"})
_BUILT_IN = KNOWN_TO_NUMBA | {"numba"}


def identity() -> list[tuple[str, int, int]] | None:
    """Return the files of installed packages that extend Numba, or None if the user does so."""
    files = sorted({file for part in _parts() for file in _foreign_files(part)})
    if not all({"site-packages", "dist-packages"} & set(Path(file).parts) for file in files):
        return None
    try:
        return [(file, (status := os.stat(file)).st_size, status.st_mtime_ns) for file in files]
    except OSError:
        return None


def has_overload(function: FunctionType) -> bool:
    """Return whether Numba would compile something else in the place of this function's body."""
    return any(
        function not in _enclosed(getattr(template, "_overload_func", None))  # `register_jitable`
        for template in _entries("typing.templates", "functions")
        if getattr(template, "key", None) is function
    )


def _parts() -> Iterator[Any]:
    """Yield Numba's templates and lowerings, except those that code must name to reach."""
    for template in _entries("typing.templates", "functions"):
        if _is_built_in(getattr(template, "key", None)):
            yield template
    for value, kind in _entries("typing.templates", "globals"):
        if _is_built_in(value):
            yield from getattr(kind, "templates", ())
    yield from _entries("typing.templates", "attributes")
    for lowering, function, _ in _entries("imputils", "functions"):
        if _is_built_in(function):
            yield lowering
    for kind in ("getattrs", "setattrs", "casts", "constants"):
        yield from (entry[0] for entry in _entries("imputils", kind))


def _entries(module: str, kind: str) -> list[Any]:
    registry = getattr(sys.modules.get(f"numba.core.{module}"), "builtin_registry", None)
    return list(getattr(registry, kind, ()))


def _is_built_in(target: Any) -> bool:
    module = getattr(target, "__module__", None) or "builtins"
    return module.partition(".")[0] in _BUILT_IN


@functools.cache
def _foreign_files(part: Any) -> frozenset[str]:
    """Return the files of a template or lowering that aren't Numba's, NumPy's, Python's or ours."""
    members = [part]
    if isinstance(part, type):
        members = [member for base in part.__mro__ for member in vars(base).values()]
    members = [getattr(member, "__func__", member) for member in members]
    members += [inner for member in members for inner in _enclosed(member)]
    trusted = _BUILT_IN | {"llvmlite", "secateur"} | sys.stdlib_module_names
    return frozenset(
        member.__code__.co_filename
        for member in members
        if isinstance(member, FunctionType)
        and str(member.__globals__.get("__name__")).partition(".")[0] not in trusted
    )


def _enclosed(function: Any) -> Iterator[FunctionType]:
    for cell in getattr(function, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # the variable has no value yet
            if isinstance(cell.cell_contents, FunctionType):
                yield cell.cell_contents
