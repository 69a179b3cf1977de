"""QAPLIB's instances. Numbers count there, not lines."""

import re
from pathlib import Path

import numpy as np

from secateur.errors import InputError
from secateur.formats.text import Line, numbers_in, without_titles
from secateur.problems.qap.data import check_size

_SIZE = re.compile(r"\+?([0-9]{1,19})([.,]00?)?")
_LONGEST_HEADER = 3  # some copies add the optimum and the best known cost to the size


def read_matrices(path: Path, lines: list[Line]) -> tuple[np.ndarray, np.ndarray]:
    """The two matrices of a `.dat` file."""
    if not (lines := without_titles(lines)):
        raise InputError(f"{path}: has no line with the size")
    first = lines[0]
    try:
        if not (whole := _SIZE.fullmatch(first.words[0])):
            raise InputError(f"the size must be a whole number, not {first.words[0][:30]!r}")
        check_size(size := int(whole[1]))
    except InputError as error:
        raise InputError(f"{path}, line {first.number}: {error}") from None
    is_header = len(first.words) <= _LONGEST_HEADER and len(lines) > 1
    entries = numbers_in(path, lines, negative=True)[len(first.words) if is_header else 1 :]
    if len(entries) != 2 * size * size:
        missing = 2 * size * size - len(entries)
        short = f" (the second matrix has {size * size - missing} of {size * size})"
        raise InputError(
            f"{path}, line {lines[-1].number}: size {size} needs {2 * size * size} numbers, and "
            f"{len(entries)} were found{short * (0 < missing <= size * size)}"
        )
    a, b = entries.reshape(2, size, size)
    return a, b


def looks_like_matrices(path: Path, lines: list[Line]) -> bool:
    """A size alone on the first line, or a fitting count of numbers in a file named as QAPLIB's."""
    lines = without_titles(lines)
    if not lines or not (size := _SIZE.fullmatch(lines[0].words[0])):
        return False
    if len(lines) > 1 and len(lines[0].words) == 1 < len(lines[1].words):
        return True
    count = sum(len(line.words) for line in lines[1:])
    fits = count == 2 * int(size[1]) ** 2
    return path.suffix.lower() == ".qap" or (path.suffix.lower() == ".dat" and fits)
