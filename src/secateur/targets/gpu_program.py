"""The code of one source on a card. General code runs only until exact code has been compiled."""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from secateur.common.errors import LastBitError
from secateur.targets import compilers
from secateur.targets.device import Notify, Source
from secateur.targets.driver import Queue
from secateur.targets.gpu_code import GpuCode
from secateur.targets.sizes import GPU_TABLE


class Loaded(NamedTuple):
    """The driver's handle of each kernel, by its name."""

    handles: dict[str, int]
    agrees_with_host: bool


class GpuProgram:
    """Both kinds of code work on the same memory, so they can change between any two launches.

    A search on a card is seldom short, and general code is several times slower. So by default
    nothing waits for it: it is compiled beside a problem's first size, for the sizes that follow.
    """

    def __init__(
        self,
        source: Source,
        architecture: str,
        queue: Queue,
        send: Callable[[np.ndarray], int],
        notify: Notify,
    ) -> None:
        """`send` copies an array to the card, and returns its address there."""
        self._queue, self._send, self._modules = queue, send, list[int]()
        self._exact, mode = GpuCode(source, architecture), compilers.mode()
        self._job: Future[None] | None = None
        if mode == "general" or (mode == "auto" and not self._exact.is_stored):
            general = GpuCode(source, architecture, is_general=True)
            job = self._exact.order()
            if general.serves_sizes and (mode == "general" or (job and general.is_stored)):
                with contextlib.suppress(LastBitError):  # exact code may have a constant there
                    self._loaded, self._job = self._load(general, notify), job
                    return
            elif general.serves_sizes and job:
                general.order_for_later()
        self._loaded = self._load(self._exact, notify)

    def current(self) -> Loaded:
        """Return the best code that is ready."""
        if self._job and self._job.done():
            self._job = None
            if self._exact.is_stored:
                self._loaded = self._load(self._exact, lambda notice: None)
        return self._loaded

    def unload(self) -> None:
        self._job = None
        while self._modules:
            self._queue.unload(self._modules.pop())

    def _load(self, code: GpuCode, notify: Notify) -> Loaded:
        program, queue = code.program(notify), self._queue
        table = code.sizes.table(self._send) if code.sizes else None

        def load(name: str) -> int:
            module, handle = queue.load(program.kernels[name], name)
            self._modules.append(module)
            if table is not None:
                queue.upload(queue.address_in(module, GPU_TABLE), table.ctypes.data, table.nbytes)
            return handle

        with ThreadPoolExecutor() as loaders:  # the driver assembles them side by side
            handles = dict(zip(program.kernels, loaders.map(load, program.kernels), strict=True))
        return Loaded(handles, program.inexact_decision is None)
