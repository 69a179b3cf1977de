"""Reads distances from a table that has a row for each pair of places."""

from typing import Any

import numpy as np

from secateur.common.wording import counted
from secateur.model.spaces import MAX_SIZE
from secateur.tables import durations, evidence, roles, totals, travel, units, words
from secateur.tables.grid import Column, Grid, Guess, as_labels, shown, text_of
from secateur.tables.matrix import Matrix, looks_like_matrix
from secateur.tables.points import has_axes, has_degrees
from secateur.tables.scale import take_unit_column

_ENDS = (
    words.set_of("from origin source start von depart origen desde van 1 a i"),
    words.set_of("to destination dest target end nach ziel arrivee destino hasta naar 2 b j"),
)
_MARKS = words.set_of("1 2 a b")  # which need a word for a place beside them
_ABOUT_ENDS = words.PLACE | words.NAME | words.NUMBER | words.set_of("address vertex")
_LENGTHS = {*words.TIME_UNITS} | words.set_of(
    "distance distances dist length km kilometres kilometers m metres meters mi miles cost costs "
    "time duration weight d entfernung strecke distanz fahrzeit kosten dauer duree cout distancia "
    "tiempo costo afstand"
)


def lists_legs(grid: Grid) -> bool:
    """Whether a table has a column for each end of a leg."""
    is_other = has_degrees(grid) or has_axes(grid) or looks_like_matrix(grid)
    return not is_other and _ends(grid) is not None


def has_lengths(grid: Grid) -> bool:
    """Whether a heading says that the numbers beside the legs are distances, times or costs."""
    return any(map(_heads_lengths, grid.columns))


def read_legs(grid: Grid) -> Matrix:
    """Read the legs as a square table. Places come in the order of their first mention."""
    roles.check_given(grid, ())
    take_unit_column(grid)
    ends = _ends(grid)
    assert ends is not None
    length = _lengths(grid, ends)
    used = [*ends, length]
    roles.refuse_unmodelled(grid, [c for c in grid.columns if c not in used], _role)
    roles.settle_others(grid, used, lambda heading: "ignore" * words.heads_names(heading))
    _drop_totals(grid, ends)
    names, pairs = _places(grid, ends)
    loops = [row for row, (one, other) in enumerate(pairs) if one == other]
    length.cells = [
        0 if one == other else c for c, (one, other) in zip(length.cells, pairs, strict=True)
    ]
    if not durations.has_typed(length):
        units.check_formats(grid, [length], units.in_headings([length]))
    values = travel.lengths(grid, [length], length.heading)[:, 0]

    rows = np.full((len(names), len(names)), -1)
    for row, pair in enumerate(pairs):
        if rows[pair] >= 0 and values[rows[pair]] != values[row]:
            first = f"{grid.sheet.unit} {grid.lines[rows[pair]]}"
            raise grid.error_at(row, length, f"this leg has another length on {first}")
        rows[pair] = row
    grid.remarks.append(f"{counted(len(pairs) - len(loops), 'leg')} in {length.name}")
    table = values[_both_ways(grid, rows, names)]
    np.fill_diagonal(table, 0)
    return Matrix(table, names, grid.remarks, grid.left_out)


def length_column(grid: Grid) -> Column:
    """Return the column that has the lengths of the legs."""
    ends = _ends(grid)
    assert ends is not None
    return _lengths(grid, ends)


def _ends(grid: Grid) -> tuple[Column, Column] | None:
    def heads(column: Column, end: words.Words) -> bool:
        heading = column.heading
        is_end = words.says(heading, end | _ABOUT_ENDS) and words.mentions(heading, end)
        return is_end and not words.says(heading, _MARKS) and not roles.is_timetable(column)

    starts, stops = ([c for c in grid.columns if heads(c, end)] for end in _ENDS)
    if not (starts and stops):
        return None
    one, other = (min(own, key=lambda column: not column.is_text) for own in (starts, stops))
    return None if one is other else (one, other)


def _heads_lengths(column: Column) -> bool:
    return not _LENGTHS.isdisjoint(words.words_of(column.heading, brackets=True))


def _lengths(grid: Grid, ends: tuple[Column, Column]) -> Column:
    others = [c for c in grid.columns if c not in ends and not c.is_index]
    numeric = [c for c in others if not c.is_text and not words.heads_names(c.heading)]
    found = [c for c in numeric if _heads_lengths(c)] or [c for c in numeric if not _role(c)]
    if not found:
        raise grid.error("this lists pairs of places, but no column has the distances between them")
    if len(found) > 1:
        raise grid.error(
            f"the columns {found[0].name} and {found[1].name} could both be the lengths of the "
            f"legs; leave one out, as with {roles.ignoring([found[1].heading])}"
        )
    return found[0]


def _role(column: Column) -> str | None:
    role = None if words.heads_names(column.heading) else evidence.of_route(column.heading)
    return role if role in ("demand", "vehicle") else None


def _drop_totals(grid: Grid, ends: tuple[Column, Column]) -> None:
    """Leave out rows like `Total` that name no leg."""
    pairs = enumerate(zip(*(column.cells for column in ends), strict=True))
    sums = {row: one or other for row, (one, other) in pairs if "" in (one, other)}
    sums = {row: name for row, name in sums.items() if totals.is_summary(name)}
    grid.note_rows(map(shown, sums.values()), "summary")
    grid.drop_rows(sums)
    grid.check_size("legs", MAX_SIZE**2)


def _places(grid: Grid, ends: tuple[Column, Column]) -> tuple[list[Any], list[tuple[int, int]]]:
    """Return the names of the places, and the two that each row joins."""
    known: dict[str, tuple[int, str]] = {}

    def place(row: int, column: Column) -> int:
        if not (name := text_of(column.cells[row])):
            raise grid.error_at(row, column, "has an empty cell")
        number, _ = known.setdefault(words.folded(name), (len(known), name))
        if number >= MAX_SIZE:
            raise grid.error_at(row, column, f"there are over {MAX_SIZE:,} places")
        return number

    pairs = [(place(row, ends[0]), place(row, ends[1])) for row in range(len(grid.lines))]
    return as_labels([name for _, name in known.values()]), pairs


def _both_ways(grid: Grid, rows: np.ndarray, names: list[Any]) -> np.ndarray:
    """Let a leg that is listed in one direction hold for both, and refuse pairs without a row."""
    np.fill_diagonal(rows, 0)
    missing = rows < 0
    one_way, neither = missing & ~missing.T, missing & missing.T
    is_directed = 4 * one_way.sum() < len(rows) * (len(rows) - 1)
    if neither.any() or (is_directed and one_way.any()):
        gaps = neither if neither.any() else one_way
        one = int(gaps.sum(axis=1).argmax())  # a misspelt name lacks the most
        leg = f"from {shown(names[one])} to {shown(names[gaps[one].argmax()])}"
        others = int(gaps.sum()) // (2 if neither.any() else 1) - 1
        more = f", nor for {counted(others, 'other leg')}" * bool(others)
        raise grid.error(
            f"there is no row for the leg {leg}{more}; check the names, or add it, with inf if it "
            "cannot be taken"
        )
    if one_way.any():
        remark = "a leg that is listed one way holds both ways"
        is_sure = 2 * one_way.sum() == len(rows) * (len(rows) - 1)
        grid.remarks.append(remark if is_sure else Guess(remark))
    return np.where(missing, rows.T, rows)
