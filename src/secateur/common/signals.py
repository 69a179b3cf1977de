"""Signals as requests to stop. A handler only adds to a list, which the search looks at."""

import atexit
import faulthandler
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

ENDINGS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGUSR1", "SIGHUP") if hasattr(signal, name)
]
"""The signals with which batch schedulers and closing terminals end a program."""
_PATIENCE = 30.0  # seconds


@contextmanager
def noting_signals(keeps_progress: bool) -> Iterator[list[int]]:
    """Collect Ctrl-C in a list during a block, unless the program has its own handler for it.

    Where there is progress to keep, signals that would end the program are collected and put off.
    """
    received: list[int] = []
    with ExitStack() as stack:
        if keeps_progress and os.name == "posix":
            stack.enter_context(_endings.put_off(received))
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, lambda number, _: received.append(number))
            stack.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        yield received


class _Endings:
    """Holds back `ENDINGS` until the last search that keeps a checkpoint has written it.

    Only the main thread may call `signal.signal`, but any may ask `faulthandler` to answer a signal
    by writing to a pipe.
    """

    def __init__(self) -> None:
        self._pipes: dict[int, tuple[int, threading.Thread]] = {}
        self._reset()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._listeners: dict[int, list[int]] = {}
        self._held: list[int] = []

    @contextmanager
    def put_off(self, received: list[int]) -> Iterator[None]:
        with self._lock:
            if not self._listeners:
                self._catch()
            self._listeners[id(received)] = received
            received += self._held
        try:
            yield
        finally:
            with self._lock:
                del self._listeners[id(received)]
                if not self._listeners:
                    self._release()
                    while self._held:
                        signal.raise_signal(self._held.pop(0))

    def stop_all(self) -> None:
        """At exit, stop searches on daemon threads and give them time to write checkpoints."""
        for received in list(self._listeners.values()):
            received.append(signal.SIGINT)
        deadline = time.monotonic() + _PATIENCE
        while self._listeners and time.monotonic() < deadline:
            time.sleep(0.02)

    def forget(self) -> None:
        """Reset the state in a forked child, which has none of the searches."""
        self._release()
        self._reset()

    def _catch(self) -> None:
        for number in ENDINGS:
            if signal.getsignal(number) is signal.SIG_DFL:
                reading, writing = os.pipe()
                reader = threading.Thread(target=self._read, args=(number, reading), daemon=True)
                reader.start()
                faulthandler.register(number, writing, all_threads=False)
                self._pipes[number] = writing, reader

    def _read(self, number: int, pipe: int) -> None:
        while os.read(pipe, 1 << 16):
            if number not in self._held:
                self._held.append(number)
                for received in list(self._listeners.values()):
                    received.append(number)
        os.close(pipe)

    def _release(self) -> None:
        while self._pipes:
            number, (writing, reader) = self._pipes.popitem()
            if signal.getsignal(number) is signal.SIG_DFL:  # else the program has since taken it
                faulthandler.unregister(number)
            os.close(writing)
            reader.join()


_endings = _Endings()
atexit.register(_endings.stop_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_endings.forget)
