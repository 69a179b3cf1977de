"""Walkers in plain Python, on worker processes. Their state goes out and back with each slice."""

import copy
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import Executor, ThreadPoolExecutor
from multiprocessing import resource_tracker

from secateur.common.errors import InputError, VerificationError
from secateur.common.signals import ENDINGS
from secateur.heuristics.kernels import layout, rounds
from secateur.heuristics.kernels.layout import WalkerMemory
from secateur.heuristics.runners.batch import HOST_MEMORY
from secateur.heuristics.runners.walker_batch import ALONE, WalkerBatch
from secateur.heuristics.task import HeuristicTask, Seed
from secateur.runtime.child_processes import forget_rank, release_signals, signals_held
from secateur.targets.device import Notify
from secateur.targets.python import Python, failure_of

_WATCH = 0.5  # seconds between looks for a parent that was killed
_worker = threading.local()  # in a worker: its data and kernel
_endings: list[int] = []  # in a worker: the signals since its last slice
# loky restarts a worker that has grown by 300 MB, but a cost may load a model or keep a cache.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class ProcessRunner(WalkerBatch):
    """Gives each process walkers of its own. A stop waits for one evaluation of the cost."""

    def __init__(self, task: HeuristicTask, count: int, seed: Seed, notify: Notify) -> None:
        import cloudpickle
        import loky

        super().__init__(task, Python(), task.source(ALONE, on_cpu=False), notify)
        is_daemon = multiprocessing.current_process().daemon  # as Dask's may be: it has no children
        count = 1 if is_daemon else count
        self._allocate(self._fitting(task.method.walks, count, 1, HOST_MEMORY), 1, seed, chunk=1)
        self._control[layout.ROUNDS] = 1
        self.threads = min(count, self.walks)
        try:
            payload = cloudpickle.dumps((task.problem, task.scale, task.method, task.own))
        except Exception as error:
            raise InputError(f"the cost cannot be sent to worker processes: {error}") from error
        self._pool = (
            ThreadPoolExecutor(1, initializer=_load, initargs=(payload,))
            if is_daemon
            else _start_workers(self.threads, payload)
        )
        self._broken = loky.BrokenProcessPool
        self._exchange(0.0, rest=True)  # so that starting the processes is no part of the search

    def close(self) -> None:
        self._pool.shutdown()
        super().close()

    def kill(self) -> None:
        """End workers that are stuck, from any thread."""
        if not isinstance(self._pool, ThreadPoolExecutor):
            self._pool.shutdown(wait=False, kill_workers=True)  # type: ignore[call-arg]

    def _run(self, seconds: float) -> None:
        self._exchange(seconds)
        self._read_stats()

    def _exchange(self, seconds: float, rest: bool = False) -> None:
        control = self._control.copy()
        shares = [slice(k, None, self.threads) for k in range(self.threads)]
        control[layout.UNTIL] *= not rest
        sent = [
            WalkerMemory(control, *(array[share] for array in self._arrays[1:])) for share in shares
        ]
        try:
            results = list(self._pool.map(_slice, sent, [seconds] * self.threads))
        except self._broken as error:
            raise VerificationError(f"a worker process has died: {error}") from None
        for share, arrays in zip(shares, results, strict=True):
            for array, values in zip(self._arrays[1:], arrays[1:], strict=True):
                array[share] = values


def _start_workers(count: int, payload: bytes) -> Executor:
    """Start the pool of worker processes, shielded from signals.

    A terminal or a batch system signals every process of a job, and one death breaks the pool. So
    the workers and the two trackers of their semaphores all begin with the signals held. Each step
    holds them anew, as starting a tracker releases some.
    """
    import loky

    with signals_held():
        pool: Executor = loky.ProcessPoolExecutor(
            count, initializer=_enter, initargs=(payload, os.getpid()), env=_NO_RESTARTS
        )
    if os.name == "posix":
        with signals_held():
            resource_tracker.ensure_running()
    with signals_held():
        pool.submit(int)  # the first call starts them all
    return pool


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH)
    os._exit(1)


def _enter(payload: bytes, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process of a terminal
    for number in ENDINGS:
        # Noted, as programs that the cost starts would inherit ignoring, and could not be ended.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: _endings.append(received))
    release_signals()
    forget_rank()
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    _load(payload)


def _load(payload: bytes) -> None:
    import cloudpickle

    task = HeuristicTask(*cloudpickle.loads(payload))
    kernels = Python().compile(task.source(ALONE, on_cpu=False), lambda notice: None)
    _worker.packed, _worker.kernel = task.packed, kernels[rounds.walk]


def _slice(arrays: WalkerMemory, seconds: float) -> WalkerMemory:
    """Run a slice. Undo it after a signal, which may have ended a program that the cost needs."""
    try:
        after = _walk(copy.deepcopy(arrays), seconds)
    except Exception:
        if not _endings:
            raise
    if _endings:
        _endings.clear()
        return arrays
    return after


def _walk(arrays: WalkerMemory, seconds: float) -> WalkerMemory:
    """Run rounds of whichever walker is behind."""
    deadline, control, stats = time.perf_counter() + seconds, arrays.control, arrays.stats
    calls = [_worker.kernel.bind(1, _worker.packed, arrays, k) for k in range(len(stats))]
    try:
        while stats["iterations"].min() < control[layout.UNTIL]:
            calls[stats["iterations"].argmin()]()
            if time.perf_counter() >= deadline or stats["cost"].min() <= control[layout.TARGET]:
                break
    except (Exception, SystemExit) as error:
        raise failure_of(error) from None
    return arrays
