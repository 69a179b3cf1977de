"""Threads that may outlast a search: a compiler cannot be interrupted, nor can an endless cost.

They are daemons, so that none keeps the program from ending. One that waits for another process
to compile is ended. One that compiles itself is waited for before the program forks or exits,
since it holds locks and runs native code.
"""

import atexit
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

from secateur.targets import cache, compilers

LOOK = 0.02  # seconds between looks for a signal
_LONGEST_COMPILE = 60.0  # seconds

Answer = TypeVar("Answer")

_left_behind: set[threading.Thread] = set()


class DaemonPool(Executor):
    """A pool of daemon threads. Python would wait at exit for those of a `ThreadPoolExecutor`."""

    def __init__(self, count: int, name: str) -> None:
        self._jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._end = weakref.finalize(self, self._jobs.put, None)
        self._count, self._name = count, name
        self.threads: list[threading.Thread] = []

    def submit(self, job: Callable[..., Answer], /, *args: Any, **kwargs: Any) -> Future[Answer]:
        if len(self.threads) < self._count:
            thread = threading.Thread(None, _serve, self._name, (self._jobs,), daemon=True)
            thread.start()
            self.threads.append(thread)
        future: Future[Answer] = Future()
        self._jobs.put((future, lambda: job(*args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._end()
        for thread in self.threads if wait else ():
            thread.join()


def _serve(jobs: "queue.SimpleQueue[Any]") -> None:
    for future, job in iter(jobs.get, None):
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)
        del future, job
    jobs.put(None)  # for the next thread


def in_background(job: Callable[[], Answer]) -> Future[Answer]:
    """Start a job on a thread of its own."""
    pool = DaemonPool(1, "secateur-host")
    future = pool.submit(job)
    pool.shutdown(wait=False)
    return future


def leave_behind(threads: Iterable[threading.Thread]) -> None:
    """Note threads that will end by themselves, once they have finished compiling."""
    _left_behind.difference_update([each for each in _left_behind.copy() if not each.is_alive()])
    for thread in threads:
        _left_behind.add(thread)
        compilers.abandon(thread)


def wait_for_compilers(seconds: float = _LONGEST_COMPILE) -> bool:
    """Wait for the threads left behind, and return whether all compiling has ended in time."""
    deadline = time.monotonic() + seconds
    others = _left_behind - {threading.current_thread()}
    for thread in others:
        thread.join(max(0.0, deadline - time.monotonic()))
    return not (any(thread.is_alive() for thread in others) or cache.is_compiling())


# Hooks run last first, so these come before the cache's, which take the lock that compilers need.
atexit.register(wait_for_compilers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=wait_for_compilers)
