"""Saving each better solution at once, for a run that is killed before its next checkpoint.

It goes to a small checkpoint of its own, so that this takes no longer when much work is open.
"""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

from secateur.checkpoint import container
from secateur.checkpoint.record import Record, to_fields
from secateur.checkpoint.store import Store
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.runtime.status import SearchStatus

LOOK = 0.02  # seconds between looks for a better solution
SHARE = 0.1  # of one thread's time, at most, while solutions keep coming


class BestSoFar:
    """`problem` is the identity of the run's problem, and `saved` the best that is on disk."""

    def __init__(self, store: Store, problem: dict[str, Any], saved: Solution | None) -> None:
        self._store, self._problem = store, problem
        self._saved = saved.cost if saved else WORST
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def following(self, status: SearchStatus) -> Iterator[None]:
        """Save the board's incumbents, on a thread that no search waits for."""
        done = threading.Event()

        def follow() -> None:
            pause = LOOK
            while not done.wait(pause):
                began = time.perf_counter()
                self._save(status.incumbent)
                pause = max(LOOK, (time.perf_counter() - began) / SHARE)

        thread = threading.Thread(target=follow, name="best-so-far", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def supersede(self, stored: Solution | None) -> None:
        """The checkpoint itself now has this solution."""
        cost = stored.cost if stored else WORST
        with self._lock, contextlib.suppress(OSError):
            if cost <= self._saved:
                self._saved = cost
                self._store.remove_best()

    def _save(self, best: Solution | None) -> None:
        with self._lock, contextlib.suppress(OSError):  # the next checkpoint reports a full disk
            if best and best.cost < self._saved:
                record = Record(self._problem, incumbent=best)
                self._store.write_best(container.encode(*to_fields(record)))
                self._saved = best.cost
