"""The interpreter as a device, for functions that cannot be compiled."""

import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.common.errors import VerificationError
from secateur.targets import interpreted, primitives
from secateur.targets.capture import capture, is_users
from secateur.targets.cpu import HostMemory
from secateur.targets.device import Notify, Source


class PythonKernel:
    """A kernel that runs to its end on the calling thread."""

    resident_threads, agrees_with_host = 1, True

    def __init__(self, function: Callable[..., None], view: Callable[[Any], Any]) -> None:
        """`view` turns each argument into what the function gets."""
        self._view = view
        self._function = np.errstate(over="ignore")(function)  # as random numbers need

    def bind(self, threads: int, *arguments: Any) -> Callable[[], None]:
        views = list(map(self._view, arguments))
        return lambda: self._function(*views)


class Python(HostMemory):
    """The `Device` that interprets. It calls users' functions as they are, with their globals."""

    name = "cpu"

    def compile(self, source: Source, notify: Notify) -> dict[Callable[..., None], PythonKernel]:
        captured = capture(source, into_users=False)
        functions = captured.rebuild(lambda f: f, lambda value: PLAIN.get(value, value))
        kernels = (PythonKernel(function, with_attributes) for function in functions)
        return dict(zip(source.kernels, kernels, strict=True))


def failure_of(error: BaseException) -> VerificationError:
    """Return the error to report for an exception that an interpreted kernel has raised."""
    frames = traceback.extract_tb(error.__traceback__)
    place = next((frame for frame in frames if is_users(frame.filename)), frames[-1])
    where = f"{place.name} fails at line {place.lineno}"
    return VerificationError(f"{where}: {type(error).__name__}: {error}")


def with_attributes(argument: Any) -> Any:
    """Return a view of an argument whose records have fields as attributes, as when compiled."""
    if isinstance(argument, tuple):
        return type(argument)(*map(with_attributes, argument))
    if isinstance(argument, np.ndarray) and argument.dtype.names:
        return argument.view(np.recarray)
    return argument


PLAIN: dict[Any, Any] = {
    primitives.unpack: lambda packed: interpreted.data_of(primitives.unpack(packed))
}
