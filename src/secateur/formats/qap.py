"""QAPLIB's instances and solutions. Numbers count there, not lines."""

import re
from pathlib import Path

from secateur.errors import InputError
from secateur.formats.text import Line
from secateur.problems.qap.data import check_size

Table = list[list[int]]
_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_LONGEST_HEADER = 3  # some copies add the optimum and the best known cost to the size


def read_matrices(path: Path, lines: list[Line]) -> tuple[Table, Table]:
    """The two matrices of a `.dat` file."""
    rows = [_integers(path, line) for line in lines]
    if not rows:
        raise InputError(f"{path}: is empty")
    size = rows[0][0]
    try:
        check_size(size)
    except InputError as error:
        raise InputError(f"{path}, line {lines[0].number}: {error}") from None
    entries = [entry for row in rows[1:] for entry in row]
    if len(rows[0]) > _LONGEST_HEADER or len(rows) == 1:
        entries = rows[0][1:] + entries
    if len(entries) != 2 * size * size:
        missing = 2 * size * size - len(entries)
        short = f" (the second matrix has {size * size - missing} of {size * size})"
        raise InputError(
            f"{path}, line {lines[-1].number}: size {size} needs {2 * size * size} numbers, and "
            f"{len(entries)} were found{short * (0 < missing <= size * size)}"
        )
    table = [entries[start : start + size] for start in range(0, len(entries), size)]
    return table[:size], table[size:]


def looks_like_matrices(path: Path, lines: list[Line]) -> bool:
    """A size alone on the first line, or a fitting count of numbers in a file named as QAPLIB's."""
    if not lines or not lines[0].words[0].isdecimal():
        return False
    if len(lines) > 1 and len(lines[0].words) == 1 < len(lines[1].words):
        return True
    count = sum(len(line.words) for line in lines[1:])
    fits = count == 2 * int(lines[0].words[0][:9]) ** 2
    return path.suffix.lower() == ".qap" or (path.suffix.lower() == ".dat" and fits)


def read_sln(path: Path, lines: list[Line], size: int) -> tuple[int, list[int]]:
    """The cost that a `.sln` file states, and its permutation, counted from 0."""
    numbers = [number for line in lines for number in _integers(path, line)]
    if len(numbers) != size + 2 or numbers[0] != size:
        raise InputError(f"{path}: must hold the size {size}, a cost, and {size} more numbers")
    first = min(numbers[2:])
    if first not in (0, 1) or sorted(numbers[2:]) != list(range(first, first + size)):
        raise InputError(f"{path}: must hold each of the numbers 1 to {size} exactly once")
    return numbers[1], [number - first for number in numbers[2:]]


def _integers(path: Path, line: Line) -> list[int]:
    for word in line.words:
        if not _INTEGER.fullmatch(word):
            raise InputError(f"{path}, line {line.number}: {word[:30]!r} is not an integer")
    return [int(word) for word in line.words]
