"""Ant colonies on CPU threads and on a GPU."""

import time
from collections.abc import Callable
from concurrent.futures import wait

from secateur.heuristics.colony import kernels, layout
from secateur.heuristics.runners.batch import HOST_MEMORY
from secateur.heuristics.runners.colony_batch import ColonyBatch, CpuColonyBatch
from secateur.heuristics.task import HeuristicTask, Seed
from secateur.runtime.background import DaemonPool
from secateur.runtime.hardware import LONGEST_ROUND, MEMORY_SHARE
from secateur.targets.device import Device, Notify
from secateur.targets.python import failure_of

_ENDLESS = 1 << 62
_DESCENT_ROUNDS = 64  # for each ant in one launch, at most
_PLAIN_STRETCH = 16  # moves in a long round of plain Python
_PLAIN_WAIT = 0.1  # seconds that such a round may take


class ThreadColonies(CpuColonyBatch):
    """Colonies on CPU threads, which share all ants. A stop waits for each thread's round."""

    def __init__(self, task: HeuristicTask, count: int, seed: Seed, notify: Notify) -> None:
        super().__init__(task, count, seed, notify)
        self._pool = DaemonPool(self.threads, "secateur-ant")

    def close(self) -> None:
        self._pool.shutdown()
        super().close()

    def _run(self, seconds: float) -> None:
        self._take_rounds(time.perf_counter() + seconds)

    def _take_rounds(self, deadline: float) -> int:
        """Run rounds on all threads up to the deadline, and return about how many there were."""
        self._open(kernels.ANTS, _ENDLESS)
        running = [self._pool.submit(self._run_thread, k) for k in range(self.threads)]
        try:
            while not self._interrupted.is_set() and (left := deadline - time.perf_counter()) > 0:
                if not wait(running, min(left, LONGEST_ROUND)).not_done:
                    break
        finally:
            begun = int(self._arrays.control[layout.WORKED])
            self._arrays.control[layout.ROUNDS] = self.threads
        for thread in running:
            thread.result()
        self._read_stats()
        return begun

    def _run_thread(self, thread: int) -> None:
        try:
            self._calls[thread]()
        except BaseException:
            self._arrays.control[layout.FAILED] = 1
            raise


class PlainColonies(ThreadColonies):
    """Colonies in plain Python on one thread, for a cost that cannot be compiled.

    A round of a descent is one move, so that a stop waits for one evaluation of a slow cost. While
    rounds prove to be quick they have more, which leads to the same solutions with less overhead.
    """

    _is_compiled = False

    def __init__(self, task: HeuristicTask, seed: Seed, notify: Notify) -> None:
        super().__init__(task, 1, seed, notify)
        self._short = self._long = self._calls
        if self._config.descends:
            self._long = self._calls_for(_PLAIN_STRETCH, notify)

    def _stretch(self) -> int:
        return 1

    def _run(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while True:
            began = time.perf_counter()
            rounds = self._take_rounds(min(deadline, began + 2 * LONGEST_ROUND))
            now, moves = time.perf_counter(), 1 if self._calls is self._short else _PLAIN_STRETCH
            if (now - began) * _PLAIN_STRETCH > _PLAIN_WAIT * moves * max(1, rounds):
                self._calls = self._short
            elif rounds >= _PLAIN_STRETCH:  # fewer may all have been spared the cost
                self._calls = self._long
            if now >= deadline or self._must_return():
                return

    def _run_thread(self, thread: int) -> None:
        try:
            super()._run_thread(thread)
        except (Exception, SystemExit) as error:
            raise failure_of(error) from None


class GpuColonies(ColonyBatch):
    """Colonies on a GPU, with a group of threads for each ant or row. The host queues kernels."""

    def __init__(self, task: HeuristicTask, device: Device, seed: Seed, notify: Notify) -> None:
        super().__init__(task, device, on_cpu=False)
        memory = min(MEMORY_SHARE * device.free_memory() - task.packed.nbytes, 2 * HOST_MEMORY)
        nearest = self._fit(self._counts(1, 1), memory, notify)
        stages: dict[Callable[..., None], tuple[str, ...]] = {
            kernels.run_ants: ("data", "arrays"),
            kernels.run_elections: ("arrays",),
            kernels.run_rows: ("arrays",),
        }
        source = self._source(stages, 256 if task.has_deltas else 4)
        ants, elections, rows = map(device.compile(source, notify).__getitem__, stages)
        self.agrees_with_host = ants.agrees_with_host

        members, count = device.lockstep, self.walks * self.ants
        builders = max(1, min(count, ants.resident_threads // members))
        layers = max(1, min(self.walks * self._config.size, rows.resident_threads // members))
        while builders > 1 and self._bytes(self._counts(builders, layers), self._types) > memory:
            builders, layers = builders // 2, max(1, layers // 2)
        self._allocate(self._counts(builders, layers), nearest)
        self.threads = builders * members
        self._stages = [
            ants.bind(self.threads, self._data, self._arrays),
            elections.bind(self.walks * members, self._arrays),
            rows.bind(layers * members, self._arrays),
        ]
        rounds_each = _DESCENT_ROUNDS if self._config.descends else 1
        self._rounds_at_once = -(-count // builders) * rounds_each
        self._rounds, self._pace = 1, 0.0
        self.restart(seed)

    def _run(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        self._run_batch(deadline)
        while time.perf_counter() < deadline and not self._must_return():
            self._run_batch(deadline)

    def _run_batch(self, deadline: float) -> None:
        """Run as many rounds as seem to fit, but no launch beyond the colonies' last iteration."""
        began = time.perf_counter()
        fit = int(self._pace * min(deadline - began, LONGEST_ROUND))
        wanted = max(1, min(fit, 2 * self._rounds))
        each = self._control[layout.ROUNDS] = min(wanted, self._rounds_at_once)
        left = int(self._control[layout.UNTIL] - self.stats["iterations"].min())
        launches = min(wanted // each, left)
        self._device.upload(self._arrays.control, self._control)
        for stage in self._stages * launches:
            stage()
        self._read_stats()
        self._rounds = max(self._rounds, launches * each)
        self._pace = launches * each / max(time.perf_counter() - began, 1e-6)

    def _update_rows(self) -> None:
        self._stages[-1]()
