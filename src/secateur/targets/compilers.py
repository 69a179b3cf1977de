"""Processes that compile into the cache, so that a program neither imports Numba nor waits for it.

They hold no lock of this process, so it may fork or exit at any time. One that is left behind
finishes its job, for the next run, and then ends. They only save time: whatever they fail to put
into the cache, the caller compiles itself.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Hashable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Literal

from secateur.common import limits
from secateur.common.arguments import one_of
from secateur.targets import jobs
from secateur.targets.jobs import Build

Mode = Literal["auto", "exact", "general"]

_MOST = 4  # processes
_QUEUE = 16  # jobs that wait for one. The newest goes first, and the oldest are dropped
_LOOK, _PATIENCE = 0.02, 600  # seconds; a process may have been suspended


class AbandonedError(BaseException):
    """Ends a thread that waits for code which is no longer wanted."""


def mode() -> Mode:
    """Return the kind of code that `SECATEUR_COMPILE` asks for. Only `auto` uses processes."""
    chosen = os.environ.get("SECATEUR_COMPILE") or "auto"
    return one_of("SECATEUR_COMPILE", chosen, ("auto", "exact", "general"))  # type: ignore[return-value]


def order(name: str, build: Build, kind: Hashable = None) -> Future[None] | None:
    """Start a job, unless it is under way. Return None if no other process can do it.

    A process that has done a job of the same `kind` is preferred, as it has lowered most of it.
    """
    return _pool.order(name, build, kind) if mode() == "auto" else None


def order_for_later(name: str, build: Build) -> None:
    """Start a job that nobody waits for. It is dropped if the machine is busy with others."""
    _pool.order_for_later(name, build)


def wait_for(job: Future[None]) -> None:
    """Wait for a job to end, whether or not it has succeeded."""
    thread = threading.current_thread()
    _waiting.add(thread)
    try:
        for _ in range(int(_PATIENCE / _LOOK)):
            if wait([job], _LOOK).done or thread in _abandoned:
                break
        if thread in _abandoned:
            raise AbandonedError
    finally:
        _waiting.discard(thread)


def is_awaited() -> bool:
    """Whether any thread is waiting for a job."""
    return bool(_waiting)


def abandon(thread: threading.Thread) -> None:
    """End a thread if it waits for a job, now or later."""
    _abandoned.add(thread)


class _Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ordered: dict[str, Future[None]] = {}
        self._queue: deque[tuple[str, bytes, Hashable]] = deque()
        self._last_for: dict[Hashable, subprocess.Popen[bytes]] = {}
        self._idle: list[subprocess.Popen[bytes]] = []
        self._all: list[subprocess.Popen[bytes]] = []
        self._for_later: list[subprocess.Popen[bytes]] = []

    def order(self, name: str, build: Build, kind: Hashable) -> Future[None] | None:
        with self._lock:
            if name not in self._ordered:
                if (job := jobs.packed(name, build)) is None:
                    return None
                self._ordered[name] = Future()
                self._queue.append((name, job, kind))
                if len(self._queue) > _QUEUE:
                    self._finish(self._queue.popleft()[0])
            ordered = self._ordered[name]
            self._dispatch()
            return ordered

    def order_for_later(self, name: str, build: Build) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._for_later = [each for each in self._for_later if each.poll() is None]
            if len(self._for_later) < 2 and (job := jobs.packed(name, build)):
                self._for_later.append(process := _start(jobs.LATER))
                _send(process, job)
                _let_go(process)

    def let_go(self) -> None:
        for process in self._all:
            _let_go(process)

    def _dispatch(self) -> None:
        """Give the newest jobs to the processes that are idle, or yet to be started."""
        self._all = [each for each in self._all if each.poll() is None]
        self._idle = [each for each in self._idle if each in self._all]
        most = min(_MOST, max(2, limits.available_cores()))
        while self._queue and (self._idle or len(self._all) < most):
            name, job, kind = self._queue.pop()
            try:
                if not self._idle:
                    self._all.append(_start())
                    self._idle.append(self._all[-1])
                process = max(reversed(self._idle), key=lambda p: p is self._last_for.get(kind))
                path = _send(process, job)
            except OSError:
                self._finish(name)
            else:
                self._idle.remove(process)
                self._last_for[kind], told = process, (process, name, path)
                threading.Thread(None, self._attend, "secateur-host", told, daemon=True).start()

    def _attend(self, process: "subprocess.Popen[bytes]", name: str, path: Path) -> None:
        assert process.stdout
        is_alive = os.read(process.stdout.fileno(), 1)
        if not is_alive:
            process.wait()
            path.unlink(missing_ok=True)
        with self._lock:
            self._idle.append(process)
            self._finish(name)
            self._dispatch()

    def _finish(self, name: str) -> None:
        self._ordered.pop(name).set_result(None)


def _start(*arguments: str) -> "subprocess.Popen[bytes]":
    """Start a process that has this one's modules, but neither its signals nor its output."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", jobs.__name__, *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": jobs.import_path(), "OPENBLAS_NUM_THREADS": "1"},
        cwd=Path(__file__).parent,  # Numba reads settings from there
        start_new_session=True,
    )


def _send(process: "subprocess.Popen[bytes]", job: bytes) -> Path:
    """Send a job by way of a file, since a pipe would make this process wait for the other."""
    assert process.stdin
    descriptor, name = tempfile.mkstemp(prefix="secateur-", suffix=".job")
    try:
        with open(descriptor, "wb") as file:
            file.write(job)
        process.stdin.write(os.fsencode(name) + b"\n")
    except OSError:
        os.unlink(name)
        raise
    return Path(name)


def _let_go(process: "subprocess.Popen[bytes]") -> None:
    for pipe in filter(None, (process.stdin, process.stdout)):
        pipe.close()


def _start_afresh() -> None:
    """In a child of a fork, the processes and the threads are the parent's."""
    global _pool
    _pool.let_go()
    _pool = _Pool()
    _waiting.clear()


_pool = _Pool()
_waiting: set[threading.Thread] = set()
_abandoned: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
