"""Signals as requests to stop. A handler only adds to a list, which the search looks at."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

ENDINGS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGUSR1", "SIGHUP") if hasattr(signal, name)
]
"""With which batch schedulers and closing terminals end a program."""


@contextmanager
def noting_signals(keeps_progress: bool) -> Iterator[list[int]]:
    """Take over Ctrl-C for a while, unless the program has its own plans for it.

    Where there is progress to keep, a signal that would end the program is put off likewise.
    """
    usual = {signal.SIGINT: signal.default_int_handler}
    usual |= dict.fromkeys(ENDINGS * keeps_progress, signal.SIG_DFL)
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in usual if is_main and signal.getsignal(number) is usual[number]]
    received: list[int] = []
    for number in taken:
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield received
    finally:
        for number in taken:
            signal.signal(number, usual[number])
        for ending in set(received) - {signal.SIGINT}:
            signal.raise_signal(ending)
