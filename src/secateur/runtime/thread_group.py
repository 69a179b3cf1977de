"""The CPU threads of a search: how they start together, fail together and end."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from secateur.runtime import background
from secateur.runtime.status import SearchStatus
from secateur.targets.compilers import AbandonedError


class ThreadGroup:
    """Threads whose first job is to compile, which can take long and cannot be interrupted.

    So a search that ends waits only for threads that have entered `running`. Any other is left
    behind, and its code still goes to the cache.
    """

    def __init__(self, status: SearchStatus) -> None:
        self._status = status
        self._changed = threading.Condition()
        self._awaited: set[threading.Thread] = set()
        self._threads: list[threading.Thread] = []
        self._running = 0
        self._released = False

    def spawn(self, job: Callable[[], None], awaited: bool = False) -> None:
        """Run a job on a new thread. Its failure stops the search."""

        def run() -> None:
            with self._reporting_failure():
                job()

        thread = threading.Thread(target=run, name="secateur-host", daemon=True)
        with self._changed:
            if awaited:
                self._awaited.add(thread)
            thread.start()
            self._threads.append(thread)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Report ready and wait for the start. The search does not end inside this block."""
        with self._changed:
            self._awaited.discard(threading.current_thread())
            self._running += 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._released)
        try:
            with self._reporting_failure():
                yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def is_ready(self, within: float) -> bool:
        """Whether every awaited thread has entered `running`, or does within so many seconds."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._awaited, within)

    def release(self) -> None:
        with self._changed:
            self._released = True
            self._changed.notify_all()

    def join(self, gives_up: Callable[[float], bool] = lambda waited: False) -> None:
        """Wait for the threads to leave `running`, once the search has been stopped."""
        self.release()
        began = time.perf_counter()
        with self._changed:
            while not self._changed.wait_for(lambda: not self._running, background.LOOK):
                if gives_up(time.perf_counter() - began):
                    return
            background.leave_behind(self._threads)

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except AbandonedError:
            pass
        except BaseException as error:
            self._status.stop(error)
