"""A plain text file that has the number of cities, and then a line for each."""

import numpy as np

from secateur import InputError
from secateur.problems.kind import Text
from secateur.toolkit import counted
from secateur.toolkit.tables import Line, Matrix, Points, numbers, numbers_in, without_titles

_FORMS = "x y, x y z, either after the city's number, or its distances"


def begins_with_count(text: Text) -> bool:
    """Whether the first line of numbers has just one, and the next one several."""
    lines = without_titles(text.lines)[:2]
    return len(lines) == 2 and _count(lines[0]) > 0 and len(lines[1].words) > 1


def read_cities(text: Text) -> Matrix | Points:
    """Read the coordinates or the distances that follow the count."""
    first, *lines = without_titles(text.lines)
    lines = lines[:-1] if lines[-1].text.upper() == "EOF" else lines
    count, width = _count(first), len(lines[0].words)
    if len(lines) != count:
        found = f"declares {counted(count, 'city', 'cities')}, but {len(lines):,} lines follow"
        raise InputError(f"{text.file}, line {first.number}: {found}")
    for line in (line for line in lines if len(line.words) != width):
        found = f"has {counted(len(line.words), 'number')}, but line {lines[0].number} has {width}"
        raise InputError(f"{text.file}, line {line.number}: {found}")
    table = numbers_in(text.path, lines, negative=True).reshape(count, width)
    if width == count and (width > 4 or (width > 2 and not np.diagonal(table).any())):
        return Matrix(table, None, [], [])
    labels = None
    if width > 2 and numbers.counts_up((line.words[0] for line in lines), (0, 1)):
        labels, table = [int(number) for number in table[:, 0]], table[:, 1:]
    if table.shape[1] > 3:
        raise InputError(f"{text.file}, line {lines[0].number}: a city's line must have {_FORMS}")
    axes = "x and y" if table.shape[1] == 2 else "x, y and z"
    return Points(table, "euclidean", labels, [f"straight lines in {axes}"], [], are_named=False)


def _count(line: Line) -> int:
    return (numbers.whole(line.words[0]) or 0) if len(line.words) == 1 else 0
