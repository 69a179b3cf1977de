"""A Dask worker in a child process, which ends with its parent and ignores the usual signals.

A terminal or a batch system signals every process of a job. The workers must outlast that, or the
coordinator could not collect their work.
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading

from secateur.cluster.transport.allocation import HostAllocation, confinement
from secateur.cluster.transport.keys import Keys
from secateur.runtime.child_processes import SIGNALS, forget_rank, signals_held

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"
_REAP_SECONDS = 5.0


class Child:
    """A worker process. It starts at once, to import Dask while the scheduler is starting."""

    def __init__(self, name: str, share: HostAllocation, threads: int | None) -> None:
        self.name, self._threads = name, threads or share.threads
        # More threads than its cores were asked for, so it may as well use the others.
        self._cores = share.cores if self._threads <= len(share.cores) else ()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        with signals_held():  # the child inherits that, until it can ignore them
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                env=os.environ | confinement(share.gpus),
                bufsize=0,
            )
        self._tell(self._cores)

    def join(self, address: str, host: str, keys: Keys) -> None:
        """Have it listen on `host` and work for the scheduler at `address`."""
        self._tell([address, host, keys, self.name, self._threads])

    def exit_reason(self) -> str | None:
        """Return why the process has ended, or None while it runs."""
        status = self._process.poll()
        if status is None:
            return None
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return f"{self.name} ended with status {status}" + "".join(f": {s}" for s in lines[-1:])

    def kill(self) -> None:
        """Kill the process: it holds nothing that needs tidying, and may be frozen."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_REAP_SECONDS)
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._errors.close()

    def _tell(self, message: object) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError):  # `exit_reason` will say why
            self._process.stdin.write(json.dumps(message).encode() + b"\n")


def main() -> None:
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    forget_rank()
    cores = json.loads(sys.stdin.readline())
    if cores and hasattr(os, "sched_setaffinity"):  # before any thread, as they inherit it
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, cores)
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    try:
        import asyncio

        from secateur.cluster.transport import servers

        address, host, keys, name, threads = json.loads(orders.get())
        asyncio.run(servers.work(address, host, Keys(*keys), name, threads))
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # without waiting for calls under way


def _listen(orders: queue.SimpleQueue[str]) -> None:
    """Queue the parent's messages, and exit when the pipe closes, however the parent has ended."""
    for line in sys.stdin:
        orders.put(line)
    os._exit(0)
