"""The worker that runs explorers on CPU threads."""

import time

import numpy as np

from secateur.exact.kernels import layout, threads
from secateur.exact.workers.explorers import ExplorerWorker, source
from secateur.exact.workers.worker import Effort
from secateur.model.task import Task
from secateur.runtime.background import DaemonPool
from secateur.targets import random
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify, Source

PARAMETERS = "data", "arrays", int, np.dtype(np.uint64)  # of a thread's kernel
_NAP = 1e-4  # seconds, for a thread that has long found no work


class ThreadWorker(ExplorerWorker):
    """A worker with one explorer for each thread. They steal from each other in compiled code."""

    _kernel = staticmethod(threads.run_thread)

    def __init__(
        self,
        task: Task,
        count: int,
        notify: Notify,
        stealing: str = "random",
        device: Device | None = None,
    ) -> None:
        super().__init__(task, device or Cpu(), self._source(task), notify)
        self._lay_out(count)
        self._control[layout.POLICY] = threads.POLICIES[stealing]
        words = self._arrays.control[layout.CONTROL_WORDS : threads.mailbox(count)]
        self._mailboxes, self._seconds = words.reshape(count, -1), np.zeros(count)
        kernel = self._kernels[self._kernel]
        self._calls = [
            kernel.bind(1, self._data, self._arrays, index, random.seeded(index))
            for index in range(count)
        ]
        self._effort = Effort.of((Effort(),) * count)
        self._pool = DaemonPool(count, "secateur-explorer")

    def _source(self, task: Task) -> Source:
        return source(task, {threads.run_thread: PARAMETERS}, threads.HOOKS)

    def _lay_out(self, count: int) -> None:
        self._allocate(count, threads.MAILBOX_WORDS * count)

    def tighten(self, limit: int) -> None:
        super().tighten(limit)
        self._arrays.control[layout.GIVEN] = self._limit

    def close(self) -> None:
        self._pool.shutdown()
        super().close()

    def _run(self, seconds: float) -> None:
        holds_work = self._holds_work(self._arrays.explorers)
        self._control[layout.STOP], self._control[layout.BUSY] = 0, holds_work.sum()
        self._assign(holds_work)
        self._launch(lambda: self._run_threads(seconds))
        totals = self._mailboxes[:, threads.NODES : threads.SPENT + 1].tolist()
        times = self._seconds.tolist()
        each = tuple(
            Effort(nodes, steals, called * (worked / spent if spent else 1))
            for (nodes, steals, worked, spent), called in zip(totals, times, strict=True)
        )
        self._effort = Effort.of(each)

    def _assign(self, holds_work: np.ndarray) -> None:
        """Tell the threads where the work is."""
        self._mailboxes[:, threads.REQUEST] = 0
        self._mailboxes[:, threads.STATUS] = np.where(holds_work, threads.WORKING, threads.SEEKING)

    def _run_threads(self, seconds: float) -> None:
        running = []
        try:
            for index in range(len(self._calls)):
                running.append(self._pool.submit(self._run_thread, index))
            self._interrupted.wait(seconds)
        finally:
            self._arrays.control[layout.STOP] = 1
        for failure in [thread.exception() for thread in running]:
            if failure is not None:
                raise failure

    def _run_thread(self, index: int) -> None:
        control = self._arrays.control
        try:
            while True:
                began = time.perf_counter()
                self._calls[index]()
                self._seconds[index] += time.perf_counter() - began
                if control[layout.STOP] or not control[layout.BUSY]:
                    return
                time.sleep(_NAP)
        finally:
            self.interrupt()  # all work is done, the slice is over, or this thread has failed
