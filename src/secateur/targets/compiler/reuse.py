"""Reuses the functions that this process has lowered before.

Most of a kernel's helpers are the same from one problem or method to the next. Given the same
dispatcher again, Numba lowers them only for types of arguments that it has not yet seen.
"""

import enum
import types
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from secateur.targets.capture import CapturedCode, Function, Namespace, is_per_target
from secateur.targets.sizes import Place

MAX_REBUILDS = 24  # after so many, all dispatchers are dropped, as each can add 30 MB
_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_BY_IDENTITY = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, np.ufunc)


class _UnsettledError(Exception):
    """A function is recursive, or reaches something that can change, such as an array."""


class Lowered:
    """A cache of dispatchers, by all that they reach. Targets share those with no primitive."""

    def __init__(self) -> None:
        self._rebuilds = 0
        self._numbers: dict[Hashable, int] = {}
        self._dispatchers: dict[int, Any] = {}
        self._seen: dict[Function, int | None] = {}

    def rebuild(
        self,
        captured: CapturedCode,
        decorate: Callable[[types.FunctionType], Any],
        substitute: Callable[[Any], Any],
    ) -> list[Any]:
        """Do `CapturedCode.rebuild` with reuse. `decorate` must do the same at every call."""
        self._rebuilds += 1
        if self._rebuilds % MAX_REBUILDS == 0:
            self._numbers, self._dispatchers = {}, {}
        self._substitute, self._seen = substitute, {}
        numbers = {f: n for f in captured.functions if (n := self._number(f)) is not None}
        built: dict[Function | Namespace, Any] = {
            f: self._dispatchers[n] for f, n in numbers.items() if n in self._dispatchers
        }
        kernels = captured.rebuild(decorate, substitute, built)
        self._dispatchers.update({n: built[f] for f, n in numbers.items() if f in built})
        return kernels

    def _number(self, function: Function) -> int | None:
        """Return one number for all functions that compile alike, or None if that is unknown."""
        seen = self._seen
        if function not in seen:
            seen[function] = None
            original, code = function.original, function.original.__code__
            references = *function.names.items(), *function.cells
            reached = function.is_jitted, original.__defaults__, *references
            try:
                key = code, code.co_filename, original.__name__, self._key(reached)
            except _UnsettledError:
                return None
            seen[function] = self._numbers.setdefault(key, len(self._numbers))
        return seen[function]

    def _key(self, value: Any) -> tuple[Any, ...] | int:
        if isinstance(value, Function) and (number := self._number(value)) is not None:
            return number
        if isinstance(value, Namespace):
            # Modules may refer to each other, so those within modules are not followed.
            if not any(isinstance(each, Namespace) for each in value.attributes.values()):
                return Namespace, self._key(tuple(value.attributes.items()))
        elif is_per_target(value):
            return "for the target", self._substitute(value)
        elif isinstance(value, tuple):
            return type(value), *(self._key(each) for each in value)
        elif isinstance(value, np.dtype):
            return np.dtype, repr(value)
        elif isinstance(value, np.number | np.bool_):
            return value.dtype, value.tobytes()
        elif type(value) in _SCALARS or isinstance(value, enum.Enum | Place):
            return type(value), repr(value)
        elif isinstance(value, _BY_IDENTITY):
            return "itself", value
        raise _UnsettledError
