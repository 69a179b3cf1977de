"""CPU threads as one worker."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from secateur.exact import layout, threads
from secateur.exact.task import Task
from secateur.runtime.worker import Worker, source
from secateur.targets import random
from secateur.targets.cpu import Cpu
from secateur.targets.device import Notify

_NAP = 1e-4  # seconds, for a thread that has long found no work


class ThreadWorker(Worker):
    """One explorer a thread. They steal from each other in compiled code."""

    def __init__(self, task: Task, count: int, notify: Notify) -> None:
        kernels = {threads.run_thread: ("data", "bank", int, np.dtype(np.uint64))}
        super().__init__(task, Cpu(), source(task, kernels, threads.MODEL), notify)
        self._allocate(count, threads.MAILBOX_WORDS)
        self._mailboxes = self._bank.control[layout.CONTROL_WORDS :].reshape(count, -1)
        kernel = self._kernels[threads.run_thread]
        self._calls = [
            kernel.bind(1, self._data, self._bank, index, random.seeded(index))
            for index in range(count)
        ]
        self._pool = ThreadPoolExecutor(count, "secateur-explorer")

    def tighten(self, limit: int) -> None:
        super().tighten(limit)
        self._bank.control[layout.GIVEN] = self._limit

    def close(self) -> None:
        self._pool.shutdown()
        super().close()

    def _run(self, seconds: float) -> None:
        holds_work = self._holds_work(self._bank.explorers)
        self._mailboxes[:, threads.REQUEST] = 0
        self._mailboxes[:, threads.STATUS] = np.where(holds_work, threads.WORKING, threads.SEEKING)
        self._control[layout.STOP], self._control[layout.BUSY] = 0, holds_work.sum()
        self._launch(lambda: self._run_threads(seconds))

    def _run_threads(self, seconds: float) -> None:
        running = []
        try:
            for call in self._calls:
                running.append(self._pool.submit(self._run_thread, call))
            self._interrupted.wait(seconds)
        finally:
            self._bank.control[layout.STOP] = 1
        for failure in [thread.exception() for thread in running]:
            if failure is not None:
                raise failure

    def _run_thread(self, call: Callable[[], None]) -> None:
        control = self._bank.control
        try:
            call()
            while control[layout.BUSY] and not control[layout.STOP]:
                time.sleep(_NAP)
                call()
        finally:
            self.interrupt()  # all work is done, the slice is over, or this thread has failed
