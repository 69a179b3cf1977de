"""Reading a QAP: two matrices in a spreadsheet, or a QAPLIB file, in which lines do not count."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from secateur import InputError, Problem
from secateur.problems.kind import Kind, Options, Sheets, Text, built
from secateur.problems.qap.data import check_size
from secateur.problems.qap.model import BOUNDS, qap
from secateur.toolkit import tables
from secateur.toolkit.tables import Grid, Line, mentions_flows, numbers_in, without_titles

_SIZE = re.compile(r"\+?([0-9]{1,19})([.,]00?)?")
_MOST_ROWS = 600  # more than two matrices of the largest size have
_LONGEST_HEADER = 3  # some copies add the optimum and the best known cost to the size


def read_matrices(path: Path, lines: list[Line]) -> tuple[np.ndarray, np.ndarray]:
    """Read the two matrices of a QAPLIB file."""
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
    """Recognise a size alone on the first line, or a file with QAPLIB's suffix and count."""
    lines = without_titles(lines)
    if not lines or not (size := _SIZE.fullmatch(lines[0].words[0])):
        return False
    if len(lines) > 1 and len(lines[0].words) == 1 < len(lines[1].words):
        return True
    count = sum(len(line.words) for line in lines[1:])
    fits = count == 2 * int(size[1]) ** 2
    return path.suffix.lower() == ".qap" or (path.suffix.lower() == ".dat" and fits)


def _from_text(text: Text) -> Problem:
    text.check_single("QAP")
    return built(text.name, qap, *read_matrices(text.path, text.lines), **text.options)


def _has_flows(sheets: Sheets) -> bool:
    """Return whether two matrices mention flows. Else they could be kilometres and minutes."""
    if all(len(sheet.rows) < _MOST_ROWS for sheet in sheets.sheets):
        with contextlib.suppress(InputError):
            grids = _matrices(sheets)
            are_square = all(0 <= len(g.columns) - len(g.lines) <= 1 for g in grids)
            return are_square and any(map(mentions_flows, grids))
    return False


def _matrices(sheets: Sheets) -> list[Grid]:
    if len(sheets.sheets) > 2:
        raise sheets.several()
    pair = sheets.sheets if len(sheets.sheets) == 2 else tables.halves(sheets.sheets[0])
    if not any(map(tables.has_number, pair[1].rows)):
        raise InputError(f"{pair[1].source}: a QAP needs two matrices")
    return [tables.find_table(sheet) for sheet in pair]


def _from_sheets(sheets: Sheets) -> Problem:
    grids = sorted(map(sheets.roles.apply, _matrices(sheets)), key=mentions_flows, reverse=True)
    try:
        flows, distances = (tables.read_matrix(grid, of_distances=False) for grid in grids)
    except InputError as error:
        hint = " (a QAP is two matrices, one below the other or on two sheets)"
        raise InputError(f"{error}{hint * (len(sheets.sheets) == 1)}") from None
    details: Options = {
        "facilities": flows.labels,
        "labels": distances.labels,
        "account": [*dict.fromkeys([*flows.account, *distances.account])],
        "left_out": [*dict.fromkeys([*flows.left_out, *distances.left_out])],
    }
    return built(sheets.name, qap, flows.values, distances.values, **sheets.options, **details)


def _samples(chance: np.random.Generator) -> Iterator[Problem]:
    for size in (8, 12, 16, 20, 24):
        matrices = chance.integers(0, 10, (2, size, size)) * (1 - np.eye(size, dtype=int))
        yield qap(*(matrices + matrices.transpose(0, 2, 1)))


KIND = Kind(
    name="qap",
    noun="a QAP",
    options={"bound": BOUNDS},
    from_sheets=_from_sheets,
    owns_sheets=_has_flows,
    from_text=_from_text,
    suits_text=lambda text: looks_like_matrices(text.path, text.lines),
    samples=_samples,
)
