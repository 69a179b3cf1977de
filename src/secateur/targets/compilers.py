"""Processes that compile into the cache, so that a program neither imports Numba nor waits for it.

They hold no lock of this process, so it may fork or exit at any time. One that is left behind
finishes its job, for the next run, and then ends. They only save time: whatever they fail to put
into the cache, the caller compiles itself.
"""

import contextlib
import os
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
from secateur.targets.compiler_process import CompilerProcess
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
        self._idle: list[CompilerProcess] = []
        self._busy: list[CompilerProcess] = []
        self._for_later: list[CompilerProcess] = []
        self._last_for: dict[Hashable, CompilerProcess] = {}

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
            _drop_ended(self._for_later)
            if len(self._for_later) < 2 and (job := jobs.packed(name, build)):
                self._for_later.append(process := CompilerProcess(jobs.LATER))
                try:
                    process.send(job)
                finally:
                    process.dismiss()

    def let_go(self) -> None:
        for process in *self._idle, *self._busy, *self._for_later:
            process.close()

    def _dispatch(self) -> None:
        """Give the newest jobs to the processes that are idle, or yet to be started."""
        _drop_ended(self._idle)
        most = min(_MOST, max(2, limits.available_cores()))
        while self._queue and len(self._busy) < most:
            name, job, kind = self._queue.pop()
            try:
                if not self._idle:
                    self._idle.append(CompilerProcess())
                process = max(reversed(self._idle), key=lambda p: p is self._last_for.get(kind))
                path = process.send(job)
            except OSError:
                self._finish(name)
            else:
                self._idle.remove(process)
                self._busy.append(process)
                self._last_for[kind], told = process, (process, name, path)
                threading.Thread(None, self._attend, "secateur-host", told, daemon=True).start()

    def _attend(self, process: CompilerProcess, name: str, path: Path) -> None:
        if not process.await_answer():
            path.unlink(missing_ok=True)
        with self._lock:
            self._busy.remove(process)
            self._idle.append(process)
            self._finish(name)
            self._dispatch()

    def _finish(self, name: str) -> None:
        self._ordered.pop(name).set_result(None)


def _drop_ended(processes: list[CompilerProcess]) -> None:
    for process in [each for each in processes if not each.is_silent]:
        processes.remove(process)
        process.close()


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
