"""A process that compiles, as the program that has started it sees it."""

import os
import selectors
import subprocess
import sys
import tempfile
from pathlib import Path

from secateur.targets import jobs

# It forks at once, so as to be no child of the program, which may wait for all of its children.
_DETACH = "import os; os.fork() and os._exit(0)" if os.name == "posix" else ""
_SERVE = f"import {jobs.__name__} as jobs; jobs.main()"


class CompilerProcess:
    """Has this process's modules, but neither its signals nor its output."""

    def __init__(self, *arguments: str) -> None:
        self._launcher = subprocess.Popen(
            [sys.executable, "-P", "-c", f"{_DETACH}\n{_SERVE}", *arguments],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": jobs.import_path(), "OPENBLAS_NUM_THREADS": "1"},
            cwd=Path(__file__).parent,  # Numba reads settings from there
            start_new_session=True,
        )
        assert self._launcher.stdin
        assert self._launcher.stdout
        self._jobs, self._answers = self._launcher.stdin, self._launcher.stdout
        if _DETACH:
            self._launcher.wait()

    def send(self, job: bytes) -> Path:
        """Send a job by way of a file, since a pipe would make this process wait for the other."""
        descriptor, name = tempfile.mkstemp(prefix="secateur-", suffix=".job")
        try:
            with open(descriptor, "wb") as file:
                file.write(job)
            self._jobs.write(os.fsencode(name) + b"\n")
        except OSError:
            os.unlink(name)
            raise
        return Path(name)

    def await_answer(self) -> bool:
        """Wait for the end of its job, and return whether it is still there for another."""
        return bool(self._answers.read(1))

    @property
    def is_silent(self) -> bool:
        """Whether it has neither ended nor an answer waiting."""
        if not _DETACH:
            return self._launcher.poll() is None
        with selectors.DefaultSelector() as selector:
            selector.register(self._answers, selectors.EVENT_READ)
            return not selector.select(0)

    def dismiss(self) -> None:
        """Let it end when it has done its job."""
        self._jobs.close()

    def close(self) -> None:
        self.dismiss()
        self._answers.close()
