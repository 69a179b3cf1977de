"""Flow shops in the layouts of Taillard, of Vallada, Ruiz and Framinan, and of the OR-Library.

An instance is a header with the numbers of jobs and machines, then its times. Lines of text may
stand before and after the header. The shape of the lines tells the layouts apart; what it cannot
tell is never guessed.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from secateur import InputError
from secateur.problems.flowshop import taillard
from secateur.problems.flowshop.data import check_size
from secateur.toolkit import counted
from secateur.toolkit.tables import MAX_INSTANCES, NUMERIC, Line, numbers_in

ROWS = ("jobs", "machines")
_TAILLARD_HEADER = 5  # jobs, machines, seed, upper bound, lower bound
_TITLE = re.compile(r'"?instance\s+([^\s,;"]+)[\s,;"]*', re.IGNORECASE)


@dataclass(frozen=True)
class FlowShopInstance:
    """One of the flow shops in a file."""

    name: str | None
    times: np.ndarray
    """The processing times, with a row for each job."""


class Reader:
    """A parser of the flow shops in a file. `rows` says what a row of plain times stands for."""

    def __init__(self, path: Path, lines: list[Line], rows: str | None) -> None:
        self._path, self._lines, self._rows, self._at = path, lines, rows, 0

    def instances(self) -> list[FlowShopInstance]:
        found: list[FlowShopInstance] = []
        while True:
            titles = [_TITLE.fullmatch(line.text) for line in self._skip_text()]
            if self._at == len(self._lines):
                break
            if len(found) == MAX_INSTANCES:
                raise self._error(self._lines[self._at], f"more than {MAX_INSTANCES:,} instances")
            found.append(self._instance(next((t[1] for t in reversed(titles) if t), None)))
        if not found:
            raise InputError(f"{self._path}: has no line with the numbers of jobs and machines")
        return found

    def _instance(self, name: str | None) -> FlowShopInstance:
        first = self._lines[self._at]
        header = self._take_sizes()
        if len(header) == 1 and self._next_has(1):
            header += self._take_sizes()
        if len(header) not in (2, _TAILLARD_HEADER):
            raise self._error(
                first,
                f"expected the numbers of jobs and machines, alone or with Taillard's seed and "
                f"bounds, but found {counted(len(header), 'number')}",
            )
        jobs, machines = header[:2]
        try:
            check_size(jobs, machines)
        except InputError as error:
            raise self._error(first, str(error)) from None
        self._skip_text()
        times = self._times(first, jobs, machines, len(header) == _TAILLARD_HEADER)
        if self._goes_on_with_a_row(first):
            shop = f"line {first.number} declares {jobs} jobs and {machines} machines"
            raise self._error(self._lines[self._at], f"more numbers follow, but {shop}")
        if name is None and len(header) == _TAILLARD_HEADER:
            name = taillard.name_of(jobs, machines, header[2])
        return FlowShopInstance(name, times)

    def _goes_on_with_a_row(self, header: Line) -> bool:
        """Return whether the line after a table continues it, being neither text nor a header."""
        if self._at == len(self._lines):
            return False
        last, line = self._lines[self._at - 1 : self._at + 1]
        if line.is_numeric:
            return len(line.words) != len(header.words)
        return len(line.words) == len(last.words) and bool(NUMERIC.match(line.words[0]))

    def _times(self, header: Line, jobs: int, machines: int, is_taillard: bool) -> np.ndarray:
        shop = f"{jobs} jobs and {machines} machines"
        if not self._next_has(None):
            raise self._error(header, f"{shop} are declared, but no times follow")
        line = self._lines[self._at]
        width, rows = len(line.words), self._rows
        if rows is None and is_taillard:
            rows = "machines"
        if rows != "machines" and self._has_pairs(line, jobs, machines):
            return self._pairs(header, jobs, machines)
        if rows is None and width not in (jobs, machines):
            expected = f"{jobs} (a machine), {machines} (a job) or {2 * machines} (a job's pairs)"
            raise self._error(line, f"has {width} numbers, but a row for {shop} has {expected}")
        if rows == "jobs" or (rows is None and width != jobs):
            return self._table(header, jobs, machines, "job")
        table = self._table(header, machines, jobs, "machine")
        if rows is None and jobs == machines and (table != table.T).any():
            raise self._error(
                header,
                f"with {shop}, a row could be either; say which with --rows jobs or --rows "
                "machines (rows= in Python)",
            )
        return table.T

    def _has_pairs(self, line: Line, jobs: int, machines: int) -> bool:
        """Return whether rows hold (machine, time) pairs. If lengths tie, the numbering decides."""
        if len(line.words) != 2 * machines:
            return False
        ahead = self._lines[self._at : self._at + machines + 1]
        rows = [each.words[::2] for each in ahead if each.is_numeric and len(each.words) == jobs]
        numberings = ([str(k) for k in range(first, first + machines)] for first in (0, 1))
        is_numbered = any(rows[:machines] == [numbers] * machines for numbers in numberings)
        return jobs != 2 * machines or len(rows) > machines or is_numbered

    def _pairs(self, header: Line, jobs: int, machines: int) -> np.ndarray:
        start = self._at
        table = self._table(header, jobs, 2 * machines, "job")
        first = 1 if table[0][0] == 1 else 0
        for line, row in zip(self._lines[start : self._at], table, strict=False):
            if row[::2].tolist() != list(range(first, first + machines)):
                raise self._error(
                    line,
                    f"in a flow shop every job lists machines {first} to {first + machines - 1} in "
                    "that order, each followed by its time, but this one does not",
                )
        return table[:, 1::2]

    def _table(self, header: Line, count: int, width: int, noun: str) -> np.ndarray:
        """Read `count` rows of `width` numbers. Rows may be wrapped, if all are wrapped alike."""
        start, done = self._at, 0
        wrapping: list[int] = []
        while done < count:
            if not self._next_has(None):
                is_over = self._at == len(self._lines)
                where = self._lines[self._at - is_over]
                ending = "the file ends" if is_over else "this line is not a row"
                declared = f"the {count} {noun}s that line {header.number} declares"
                raise self._error(where, f"{ending}, after {done} of {declared}")
            line, pieces = self._lines[self._at], [self._take_words()]
            while pieces[-1] < width and self._next_has(None) and wrapping != [width]:
                pieces.append(pieces[-1] + self._take_words())
            wrapping = wrapping or pieces
            if pieces[-1] != width or pieces != wrapping:
                numbers_in(self._path, self._lines[start : self._at])  # a bad one may be the cause
                label = f"the row of {noun} {done + 1}"
                raise self._error(line, f"{label} has {pieces[0]} numbers, not {width}")
            done += 1
        return numbers_in(self._path, self._lines[start : self._at]).reshape(count, width)

    def _take_words(self) -> int:
        self._at += 1
        return len(self._lines[self._at - 1].words)

    def _take_sizes(self) -> list[int]:
        line = self._lines[self._at]
        self._at += 1
        sizes = numbers_in(self._path, [line])
        if (sizes[:2] >= 2**62).any() or (sizes[:2] % 1).any():
            cause = "the numbers of jobs and machines must be whole, and within the limits"
            raise self._error(line, cause)
        return [int(size) for size in sizes]

    def _next_has(self, count: int | None) -> bool:
        """Return whether the next line holds exactly `count` numbers, or any number if None."""
        if self._at == len(self._lines) or not self._lines[self._at].is_numeric:
            return False
        return count is None or len(self._lines[self._at].words) == count

    def _skip_text(self) -> list[Line]:
        start = self._at
        while self._at < len(self._lines) and not self._next_has(None):
            self._at += 1
        return self._lines[start : self._at]

    def _error(self, line: Line, cause: str) -> InputError:
        return InputError(f"{self._path}, line {line.number}: {cause}")
