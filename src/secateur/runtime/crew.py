"""The host threads of a search: how they start together, fail together and end."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar

from secateur.runtime.scoreboard import Scoreboard

NAME = "secateur-host"
_LOOK = 0.02  # seconds between looks for a signal

Answer = TypeVar("Answer")


class Crew:
    """Threads whose first job is to compile, which can take long and cannot be interrupted.

    So a search that ends waits only for threads that have come `on_duty`. Any other finishes
    compiling in the background, which fills the cache, and then finds the search over.
    """

    def __init__(self, board: Scoreboard) -> None:
        self._board = board
        self._changed = threading.Condition()
        self._awaited: set[threading.Thread] = set()
        self._on_duty = 0
        self._released = False

    def enlist(self, job: Callable[[], None], awaited: bool = False) -> None:
        """Run a job on a new thread. Its failure stops the search."""

        def run() -> None:
            with self._reporting_failure():
                job()

        thread = threading.Thread(target=run, name=NAME)
        if awaited:
            with self._changed:
                self._awaited.add(thread)
        thread.start()

    @contextmanager
    def on_duty(self) -> Iterator[None]:
        """Report ready and wait for the start. The search does not end inside this block."""
        with self._changed:
            self._awaited.discard(threading.current_thread())
            self._on_duty += 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._released)
        try:
            with self._reporting_failure():
                yield
        finally:
            with self._changed:
                self._on_duty -= 1
                self._changed.notify_all()

    def is_ready(self, within: float) -> bool:
        """Whether every awaited thread is on duty, or comes on duty within so many seconds."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._awaited, within)

    def release(self) -> None:
        """Let the threads on duty start."""
        with self._changed:
            self._released = True
            self._changed.notify_all()

    def dismiss(self) -> None:
        """Wait for the threads on duty, once the search has been stopped."""
        self.release()
        with self._changed:
            self._changed.wait_for(lambda: not self._on_duty)

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._board.stop(error)


def unless_interrupted(job: Callable[[], Answer], interrupted: Callable[[], bool]) -> Answer | None:
    """What a job that may compile returns or raises, or else None, without waiting for it."""
    future: Future[Answer] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=NAME).start()
    while not wait([future], _LOOK).done:
        if interrupted():
            return None
    return future.result()


def any_still_compiling() -> bool:
    """Whether Python would wait at exit for a thread that an ended search has left behind."""
    stragglers = [thread for thread in threading.enumerate() if thread.name.startswith(NAME)]
    for thread in stragglers:
        thread.join(0.01)
    return any(thread.is_alive() for thread in stragglers)
