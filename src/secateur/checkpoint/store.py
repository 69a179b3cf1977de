"""The files of a checkpoint on disk. One run has them at a time, and every write is atomic."""

import contextlib
import itertools
import os
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from secateur.checkpoint import container
from secateur.checkpoint.record import Record, to_fields
from secateur.common.errors import InputError
from secateur.common.files import lock_on, rehearse, write_whole
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.runtime.status import SearchStatus

LOOK = 0.02  # seconds between looks for a better solution
SHARE = 0.1  # of one thread's time, at most, while solutions keep coming
BEST = ".best-so-far"  # after the name, for a solution that is better than the file's
Fields = tuple[dict[str, Any], dict[str, np.ndarray]]


class Store:
    """Reads and writes the files, and holds their lock until `close` or the end of the process."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self.path = Path(os.path.realpath(path))
        if not self.path.parent.is_dir():
            raise self.refusal(f"cannot be written: there is no folder {self.path.parent}")
        if self.path.exists() and not self.path.is_file():
            raise self.refusal("is not a regular file")
        try:
            rehearse(self.path)
        except OSError as error:
            raise self.refusal(f"cannot be written: {error.strerror}") from None
        self._lock = lock_on(Path(f"{self.path}.lock"))
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise self.refusal("is in use by another run") from None
        except OSError as error:
            raise self.refusal(
                f"cannot be locked for writing: {error.strerror}; "
                "it needs a folder that you may write in, on a file system with flock"
            ) from None

    def refusal(self, reason: str, ending: str = "") -> InputError:
        """Make the error for a file that cannot be used."""
        return InputError(f"the checkpoint {self.name}{ending} {reason}")

    def read(self, ending: str = "") -> Fields | None:
        """Return the header and the arrays, or None if there is no file."""
        try:
            with open(f"{self.path}{ending}", "rb") as file:
                return container.decode(file)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.refusal(f"cannot be read: {error.strerror}", ending) from None
        except container.UnusableError as error:
            raise self.refusal(str(error), ending) from None
        except container.MALFORMED as error:
            raise self.refusal(f"is damaged: {error}", ending) from None

    def write(self, pieces: Iterable[Any]) -> None:
        """Replace the checkpoint. If this raises, the last file is as it was."""
        write_whole(self.path, pieces)

    def keep_previous(self) -> str:
        """Copy the file to a new one, whose name is returned, before progress is given up."""
        endings = itertools.chain([""], (f".{count}" for count in itertools.count(2)))
        names = (Path(f"{self.path}.previous{ending}") for ending in endings)
        copy = next(name for name in names if not os.path.lexists(name))
        try:
            write_whole(copy, [self.path.read_bytes()], mode_of=self.path)
        except OSError as error:
            raise self.refusal(f"cannot be copied to {copy.name}: {error.strerror}") from None
        return copy.name

    def close(self) -> None:
        """Release the lock, so that another run can have the checkpoint."""
        self._lock.release()


class BestSoFar:
    """Saves each better solution at once, for a run that is killed before its next checkpoint.

    It goes to a small file of its own, so that this takes no longer when much work is open.
    `problem` is the problem's identity, and `saved` the best solution that is on disk.
    """

    def __init__(self, store: Store, problem: dict[str, Any], saved: Solution | None) -> None:
        self._store, self._problem, self._path = store, problem, Path(f"{store.path}{BEST}")
        self._saved = saved.cost if saved else WORST
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def following(self, status: SearchStatus) -> Iterator[None]:
        """Save each new incumbent, on a thread that no search waits for."""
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
        """Remove the small file if the solution in the checkpoint itself is as good."""
        cost = stored.cost if stored else WORST
        with self._lock, contextlib.suppress(OSError):
            if cost <= self._saved:
                self._saved = cost
                self._path.unlink(missing_ok=True)

    def _save(self, best: Solution | None) -> None:
        with self._lock, contextlib.suppress(OSError):  # the next checkpoint reports a full disk
            if best and best.cost < self._saved:
                pieces = container.encode(*to_fields(Record(self._problem, incumbent=best)))
                write_whole(self._path, pieces, mode_of=self._store.path)
                self._saved = best.cost
