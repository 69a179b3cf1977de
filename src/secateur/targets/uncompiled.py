"""The interpreter as a stand-in for the CPU, while its code is being compiled."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.targets import records
from secateur.targets.capture import capture
from secateur.targets.cpu import HostMemory
from secateur.targets.device import Notify, Source
from secateur.targets.primitives import unpack
from secateur.targets.python import PLAIN, PythonKernel


class GivenUpError(Exception):
    """A kernel was still running when its device was given up."""


class Uncompiled(HostMemory):
    """A `Device` that interprets, with the arithmetic of compiled code, and can be given up."""

    name = "cpu"

    def __init__(self) -> None:
        self._is_given_up = False

    def compile(self, source: Source, notify: Notify) -> dict[Callable[..., None], PythonKernel]:
        captured = capture(source, into_users=False)
        functions = captured.rebuild(self._stoppable, lambda value: _PLAIN.get(value, value))
        return {k: PythonKernel(f, _viewed) for k, f in zip(source.kernels, functions, strict=True)}

    def give_up(self) -> None:
        """End every kernel at its next call of a function, from any thread."""
        self._is_given_up = True

    def _stoppable(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            if self._is_given_up:
                raise GivenUpError
            return function(*arguments, **keywords)

        return call


class _Records:
    """An array of records whose small integers are read as int64."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self._record = functools.cache(lambda index: records.Fields(array[index, ...]))

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: int) -> records.Fields:
        return self._record(int(index))


def _viewed(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return type(argument)(*map(_viewed, argument))
    is_records = isinstance(argument, np.ndarray) and argument.dtype.names
    return _Records(argument) if is_records else records.widened(argument)


_PLAIN = PLAIN | {unpack: lambda packed: PLAIN[unpack](packed.array)}
