"""A checkpoint's place on disk: one run has it at a time, and it is whole at every moment."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from secateur.checkpoint import container
from secateur.common.errors import InputError
from secateur.common.files import lock_on, rehearse, write_whole

BEST = ".best-so-far"  # after the name, for a solution that is better than the file's
Fields = tuple[dict[str, Any], dict[str, np.ndarray]]


class Store:
    """Holds the lock until `close`. The system lets go of it if the process is killed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self._path = Path(os.path.realpath(path))
        if not self._path.parent.is_dir():
            raise self.refusal(f"cannot be written: there is no folder {self._path.parent}")
        if self._path.exists() and not self._path.is_file():
            raise self.refusal("is not a regular file")
        try:
            rehearse(self._path)
        except OSError as error:
            raise self.refusal(f"cannot be written: {error.strerror}") from None
        self._lock = lock_on(Path(f"{self._path}.lock"))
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
        """The error for a file that cannot be used."""
        return InputError(f"the checkpoint {self.name}{ending} {reason}")

    def read(self, ending: str = "") -> Fields | None:
        """The header and the arrays, if there is a file."""
        try:
            with open(f"{self._path}{ending}", "rb") as file:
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
        """If this raises, the last file is as it was."""
        write_whole(self._path, pieces)

    def write_best(self, pieces: Iterable[Any]) -> None:
        """Likewise the small file beside it."""
        write_whole(Path(f"{self._path}{BEST}"), pieces, mode_of=self._path)

    def remove_best(self) -> None:
        """Once the file itself has as good a solution."""
        Path(f"{self._path}{BEST}").unlink(missing_ok=True)

    def keep_previous(self) -> str:
        """Copy the file to a new one, whose name is returned, before progress is given up."""
        endings = itertools.chain([""], (f".{count}" for count in itertools.count(2)))
        names = (Path(f"{self._path}.previous{ending}") for ending in endings)
        copy = next(name for name in names if not os.path.lexists(name))
        try:
            write_whole(copy, [self._path.read_bytes()], mode_of=self._path)
        except OSError as error:
            raise self.refusal(f"cannot be copied to {copy.name}: {error.strerror}") from None
        return copy.name

    def close(self) -> None:
        """Let another run have it."""
        self._lock.release()
