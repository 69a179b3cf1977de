"""CPU threads that run one kernel after another together.

Waking a thread takes longer than many a launch. So helpers wait in compiled code for as long as
launches follow each other closely. Nobody waits for a helper that has not joined a launch: the
thread that leads it does whatever the others leave.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np

from secateur.exact.layers.layout import LayerMemory
from secateur.runtime.background import DaemonPool
from secateur.targets import records
from secateur.targets.capture import hooks
from secateur.targets.device import Kernel
from secateur.targets.primitives import atomic_add, atomic_load, relax

Function = Callable[..., None]

# The signals. `_TURN` is odd while a launch may be joined.
_TURN, _KERNEL, _IS_OVER, _INSIDE = 0, 1, 2, 8
_SIGNALS = 16
_PATIENCE = 40_000  # spins without a launch, a millisecond or two, after which a helper returns


def serve(packed: np.ndarray, arrays: LayerMemory, thread: int, signals: np.ndarray) -> None:
    """Lead one launch, as thread 0, or else help with launches until patience runs out."""
    spins, seen = 0, 0
    while spins < _PATIENCE and not atomic_load(signals, _IS_OVER):
        turn = atomic_load(signals, _TURN) if thread else atomic_add(signals, _TURN, 1) + 1
        if turn & 1 and turn != seen:
            atomic_add(signals, _INSIDE, 1)
            if atomic_load(signals, _TURN) == turn:
                hooks.run(packed, arrays, thread, signals[_KERNEL])
            atomic_add(signals, _INSIDE, -1)
            spins, seen = 0, turn
        if thread == 0:
            atomic_add(signals, _TURN, 1)
            while atomic_add(signals, _INSIDE, 0) and not atomic_load(signals, _IS_OVER):
                relax()
            return
        spins += 1
        relax()


def one_of(kernels: Sequence[Function]) -> Function:
    """Make the hook `run`, which calls the kernel with a given number."""
    kernel, last = kernels[-1], len(kernels) - 1
    earlier = one_of(kernels[:-1]) if last else _nothing

    def run(packed: np.ndarray, arrays: LayerMemory, thread: int, number: int) -> None:
        if number == last:
            kernel(packed, arrays, thread)
        else:
            earlier(packed, arrays, thread, number)

    return run


def _nothing(packed: np.ndarray, arrays: LayerMemory, thread: int, number: int) -> None:
    pass


class Crew:
    """The calling thread, and helpers up to so many threads in all."""

    def __init__(self, kernel: Kernel, data: Any, arrays: LayerMemory, threads: int) -> None:
        self._signals = records.zeros(_SIGNALS, np.dtype(np.int64))
        self._calls = [kernel.bind(1, data, arrays, each, self._signals) for each in range(threads)]
        self._pool = DaemonPool(threads - 1, "secateur-layers")
        self._helping: dict[int, Future[None]] = {}
        self._failure: Exception | None = None

    def wake(self) -> None:
        """Send the helpers that have lost patience back to wait for launches."""
        for thread in range(1, len(self._calls)):
            if thread not in self._helping or self._helping[thread].done():
                self._helping[thread] = self._pool.submit(self._help, thread)

    def launch(self, number: int) -> None:
        self._signals[_KERNEL] = number
        self._calls[0]()
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._signals[_IS_OVER] = 1
        self._pool.shutdown()

    def _help(self, thread: int) -> None:
        try:
            self._calls[thread]()
        except Exception as error:
            self._failure, self._signals[_IS_OVER] = error, 1
