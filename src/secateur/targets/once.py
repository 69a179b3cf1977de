"""Compiles one plain function for the CPU, and calls it from Python."""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.targets import interpreted, records
from secateur.targets.capture import hooks
from secateur.targets.cpu import Cpu
from secateur.targets.device import Source
from secateur.targets.primitives import unpack


def run_once(function: Callable[..., None], data: Any, memory: Any, compiled: bool = True) -> None:
    """Call ``function(data, memory)`` once, compiled for the CPU unless `compiled` is False.

    `data` and `memory` are named tuples. The function writes its results to the arrays of `memory`.
    """
    if not compiled:
        function(interpreted.data_of(data), memory)
        return
    arguments = records.pack(data), records.pack(memory)
    source = Source({_call: tuple(each.dtype for each in arguments)}, {"function": function})
    Cpu().compile(source, lambda notice: None)[_call].bind(1, *arguments)()
    for name, array in zip(memory._fields, memory, strict=True):
        array[...] = arguments[1][name][0]


def _call(packed: np.ndarray, memory: Any) -> None:
    hooks.function(unpack(packed), memory[0])
