"""A checkpoint's place on disk: one run has it at a time, and it is whole at every moment."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from secateur.checkpoint import container
from secateur.errors import InputError


class Store:
    """Holds the lock until `close`. The system lets go of it if the process is killed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self._path = Path(os.path.realpath(path))
        self._aside = self._path.with_name(self._path.name + ".tmp")
        if not self._path.parent.is_dir():
            raise self.refusal(f"cannot be written: there is no folder {self._path.parent}")
        if self._path.exists() and not self._path.is_file():
            raise self.refusal("is not a regular file")
        self._lock = filelock.FileLock(f"{self._path}.lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise self.refusal("is in use by another run") from None
        except (OSError, NotImplementedError) as error:
            reason = getattr(error, "strerror", None) or error
            raise self.refusal(f"cannot be locked for writing: {reason}") from None

    def refusal(self, reason: str) -> InputError:
        """The error for a file that cannot be used."""
        return InputError(f"the checkpoint {self.name} {reason}")

    def read(self) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None:
        """The header and the arrays, if there is a file."""
        try:
            with self._path.open("rb") as file:
                return container.decode(file)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.refusal(f"cannot be read: {error.strerror}") from None
        except container.UnusableError as error:
            raise self.refusal(str(error)) from None
        except container.MALFORMED as error:
            raise self.refusal(f"is damaged: {error}") from None

    def write(self, pieces: Iterable[Any]) -> None:
        """Write aside, sync and rename. If that raises, the last file is as it was."""
        try:
            self._aside.unlink(missing_ok=True)
            with self._aside.open("xb") as file:
                with contextlib.suppress(FileNotFoundError):
                    self._aside.chmod(stat.S_IMODE(self._path.stat().st_mode))
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            self._aside.replace(self._path)
        except BaseException:
            with contextlib.suppress(OSError):
                self._aside.unlink()
            raise
        with contextlib.suppress(OSError):  # not every system can sync a folder
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def keep_previous(self) -> str:
        """Copy the file to one whose name is returned, before progress is given up."""
        copy = self._path.with_name(self._path.name + ".previous")
        try:
            shutil.copy2(self._path, copy)
        except OSError as error:
            raise self.refusal(f"cannot be copied to {copy.name}: {error.strerror}") from None
        return copy.name

    def close(self) -> None:
        """Let another run have it."""
        self._lock.release()
