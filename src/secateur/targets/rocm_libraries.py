"""Loads ROCm's shared libraries, and declares their functions and structures to ctypes."""

import ctypes
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from secateur.common.errors import GpuError

Prototypes = Mapping[str, tuple[Any, ...]]
"""The types of each function's result and parameters."""


class NotInstalledError(GpuError):
    """No release of a library was found."""


def load(name: str, versions: Sequence[int], prototypes: Prototypes) -> Any:
    """Open a library such as `libamdhip64`, in the first of these versions that a place has.

    Another version is opened too, so that the caller can say what it has found.
    """
    files = [*(f"{name}.so.{version}" for version in versions), f"{name}.so"]
    for path in (os.path.join(folder, file) for folder in _folders() for file in files):
        try:
            library = ctypes.CDLL(path)
        except OSError as error:
            if str(error).startswith(f"{path}: cannot open shared object file"):
                continue
            raise GpuError(f"{name} cannot be loaded: {error}") from None
        for function, (result, *parameters) in prototypes.items():
            if hasattr(library, function):  # one that lacks it is refused for its version
                getattr(library, function).restype = result
                getattr(library, function).argtypes = parameters
        return library
    raise NotInstalledError(f"{name} was not found; install ROCm, or set ROCM_PATH to its folder")


def structure(name: str, size: int, /, **members: tuple[int, Any]) -> Any:
    """Declare a structure of C by its size, and the offsets and types of the members in use."""
    fields, end = [], 0
    for member, (offset, kind) in members.items():
        fields += [(f"_before_{member}", ctypes.c_byte * (offset - end)), (member, kind)]
        end = offset + ctypes.sizeof(kind)
    fields.append(("_rest", ctypes.c_byte * (size - end)))
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def _folders() -> Iterator[str]:
    if chosen := os.environ.get("ROCM_PATH"):
        yield str(Path(chosen, "lib").absolute())
    yield ""  # where the system's loader looks
    yield from ("/opt/rocm/lib", os.path.join(sys.prefix, "lib"))
