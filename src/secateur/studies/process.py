"""A process that does runs in one place. It ends with its parent, however that ends."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from typing import Any

from secateur.cluster.transport.allocation import confinement
from secateur.common.errors import BreakdownError
from secateur.runtime.child_processes import SIGNALS, forget_rank, signals_held
from secateur.studies.places import Place

# The cores are set first, as the threads that libraries start on import inherit them.
_PROGRAM = f"""import os, sys
cores, *sys.path[:] = sys.argv[1:]
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, map(int, cores.split(",")))
from {__name__} import main
main()"""


class RunProcess:
    """A child that sees only the cores and the card of its place."""

    def __init__(self, place: Place, code: str) -> None:
        cores = ",".join(map(str, place.cores))
        variables = confinement([place.card] if place.card else []) | {"SECATEUR_COMPILE": code}
        with signals_held():  # the child inherits that, until it can ignore them
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, cores, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | variables,
            )

    def perform(self, order: Any) -> Any:
        """Have an order carried out. Return its outcome, or raise its error."""
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            pickle.dump(order, process.stdin)
            process.stdin.flush()
            outcome = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            process.kill()
            raise BreakdownError(f"its process ended with status {process.wait()}") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        """Kill the process. Any thread may, and a run under way then fails."""
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()


def main() -> None:
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    forget_rank()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's function prints must not pass for a reply
    orders: queue.SimpleQueue[Any] = queue.SimpleQueue()

    from secateur.studies.timing import carry_out

    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    while True:
        pickle.dump(carry_out(orders.get()), replies)
        replies.flush()


def _listen(orders: queue.SimpleQueue[Any]) -> None:
    try:
        with open(os.dup(0), "rb") as pipe:
            while True:
                orders.put(pickle.load(pipe))
    finally:
        os._exit(0)
