"""Where the result of a search goes: to standard output, and into the files that were named."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from secateur.common.errors import InputError
from secateur.common.wording import printable
from secateur.model.problem import Problem
from secateur.results.drawing.canvas import picture_format
from secateur.results.report import ProblemView
from secateur.results.result import Result
from secateur.results.saving import check_writable
from secateur.results.writers import check_format


@dataclass(frozen=True)
class Delivery:
    """Prints and saves a result, as the options `--json`, `--output` and `--plot` ask."""

    as_json: bool
    output: str | None
    plot: str | None

    def check(self, problem: Problem, inputs: Iterable[str], checkpoint: str | None) -> None:
        """Before the search, refuse whatever would fail or do harm after it."""
        view = ProblemView.of(problem)
        kept = {name: "the instance" for name in inputs if os.path.exists(name)}
        kept |= {checkpoint: "the checkpoint"} if checkpoint else {}
        for flag, name in (("--output", self.output), ("--plot", self.plot)):
            if name is None:
                continue
            if not name:
                raise InputError(f"{flag} needs the name of a file")
            for other in (other for other in kept if _is_same(name, other)):
                raise InputError(f"{name}: is {kept[other]}, which {flag} would overwrite")
            if flag == "--plot":
                picture_format(Path(name))
            else:
                check_format(Path(name), view)
            check_writable(Path(name), view.header)

    def deliver(self, result: Result, notice: Callable[[str], None]) -> bool:
        """Return whether all went well. One failure does not keep the result from the rest."""
        failures = [self._print(result)]
        if result.checkpoint_error and result.stop_reason != "completed":
            failures.append(f"{result.checkpoint_error}; the next run will repeat work of this one")
        if self.output is not None:
            failures.append(_write(result, self.output, notice))
        if self.plot is not None:
            failures.append(_save(result.plot, self.plot, notice))
        for failure in filter(None, failures):
            _say(f"error: {failure}")
        return not any(failures)

    def _print(self, result: Result) -> str | None:
        try:
            print(result.to_json() if self.as_json else result, flush=True)
        except OSError as error:
            sys.stdout = sys.stderr  # so that the result is not lost, and nothing fails at exit
            with contextlib.suppress(OSError):  # a terminal that has closed takes both with it
                print(result.to_json() if self.as_json else result)
            return f"standard output cannot be written: {error.strerror}"
        return None


def _write(result: Result, name: str, notice: Callable[[str], None]) -> str | None:
    """Write the solution. Without one, an older file is kept, but must not pass for this run's."""
    if result.solution is not None:
        return _save(result.write, name, notice)
    if os.path.exists(name):
        return f"there is no solution, so {name} still holds what it held before"
    _say(f"warning: there is no solution, so {name} was not written")
    return None


def _save(save: Callable[[str], object], name: str, notice: Callable[[str], None]) -> str | None:
    try:
        save(name)
    except InputError as error:
        return str(error)
    notice(f"wrote {name}")
    return None


def _say(text: str) -> None:
    with contextlib.suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def _is_same(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
