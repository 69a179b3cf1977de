"""How a command ends: its exit status, and the signals that stop it."""

import os
import signal
import sys
from typing import Any, NoReturn

import typer

from secateur.common.signals import ENDINGS
from secateur.common.wording import printable

BAD_INPUT, FAILURE = 2, 1
_SIGNALS = signal.SIGINT, signal.SIGTERM


def end_on_signals() -> None:
    """Exit at once on SIGINT or SIGTERM: before a search, there is no result to wait for."""
    for number in _SIGNALS:
        signal.signal(number, lambda received, _: sys.exit(128 + received))


def note_signals() -> list[int]:
    """Return a list that collects signals from now on. A third SIGINT or SIGTERM kills as usual.

    Other signals never kill: a terminal that closes may send SIGHUP several times.
    """
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        received.append(number)
        if number in _SIGNALS and sum(each in _SIGNALS for each in received) > 1:
            signal.signal(number, signal.SIG_DFL)

    heeded = (number for number in ENDINGS if signal.getsignal(number) != signal.SIG_IGN)  # nohup
    for number in {*_SIGNALS, *heeded}:
        signal.signal(number, note)
    return received


def complain(error: object) -> None:
    """Print one line on standard error for the error, and one for each of its notes."""
    for line in (f"error: {error}", *getattr(error, "__notes__", ())):
        print(printable(line), file=sys.stderr, flush=True)


def fail(error: object, status: int) -> NoReturn:
    complain(error)
    leave(status)


def leave(status: int) -> NoReturn:
    """Exit without waiting for a compiler that an ended search has left running."""
    from secateur.runtime.background import wait_for_compilers

    if not wait_for_compilers(0.05):
        if mpi := sys.modules.get("secateur.cluster.transport.mpi"):
            mpi.leave()
        os._exit(status)
    raise typer.Exit(status)
