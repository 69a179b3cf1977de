"""Runs a kernel over a range of indices, in launches that are short enough to stop between."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import wait
from typing import Any

import numpy as np

from secateur.exact.layers.layout import CLAIMED, FIRST, GRAIN, STOP, LayerMemory
from secateur.runtime.background import DaemonPool
from secateur.runtime.hardware import LONGEST_ROUND
from secateur.targets.device import Device, Kernel

Function = Callable[..., None]

_WAKING = 2e-4  # seconds of work that make it worth waking one more thread
_GRAINS = 64  # for each thread in a launch, so that all finish at about the same time
_LARGEST_GRAIN = 512


class Launcher:
    """Launches on a GPU, or on the calling thread and as many more as the work repays."""

    def __init__(
        self,
        device: Device,
        kernels: Mapping[Function, Kernel],
        arguments: tuple[Any, LayerMemory],
        threads: int,
    ) -> None:
        """`threads` are the host's, of which a GPU has one. No launch has more than `stores`."""
        self._device, self._control = device, arguments[1].control
        self.control = device.staging(len(self._control), np.dtype(np.int64))
        """The control words, which go to the device before each launch and come back after it."""
        at_once = {f: min(k.resident_threads, len(arguments[1].stores)) for f, k in kernels.items()}
        self._calls = {
            function: [kernel.bind(at_once[function], *arguments, n) for n in range(threads)]
            for function, kernel in kernels.items()
        }
        self._fewest = {function: count * threads for function, count in at_once.items()}
        self._portions = dict(self._fewest)
        self._costs = dict.fromkeys(kernels, 0.0)  # the seconds that a thread takes for an index
        self._pool = DaemonPool(threads - 1, "secateur-layers")

    def launches(self, function: Function, first: int, stop: int) -> Iterator[None]:
        """Run the kernel on these indices, and yield after each launch."""
        while first < stop:
            count, began = min(stop - first, self._portions[function]), time.perf_counter()
            calls = self._calls[function][: 1 + int(count * self._costs[function] / _WAKING)]
            self._launch(calls, first, count)
            took = max(time.perf_counter() - began, 1e-9)
            self._costs[function] = took * len(calls) / count
            if count == self._portions[function] or took > 2 * LONGEST_ROUND:
                portion = int(count * min(16, LONGEST_ROUND / took))
                self._portions[function] = max(portion, self._fewest[function])
            first += count
            yield

    def run(self, function: Function, first: int, stop: int) -> None:
        for _ in self.launches(function, first, stop):
            pass

    def close(self) -> None:
        self._pool.shutdown()

    def _launch(self, calls: list[Callable[[], None]], first: int, count: int) -> None:
        control = self.control
        control[FIRST], control[STOP], control[CLAIMED] = first, first + count, 0
        control[GRAIN] = min(1 + count // (_GRAINS * len(calls)), _LARGEST_GRAIN)
        self._device.upload(self._control, control)
        if len(calls) == 1:
            calls[0]()
        else:
            self._side_by_side(*calls)
        self._device.download_to(control, self._control)

    def _side_by_side(self, own: Callable[[], None], *others: Callable[[], None]) -> None:
        running = [self._pool.submit(call) for call in others]
        try:
            own()
        finally:
            wait(running)
        for each in running:
            each.result()
