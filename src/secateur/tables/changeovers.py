"""Reads a matrix of changeover times, from the job of each row to the job of each column."""

import os
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from secateur.common.decoding import read_bytes
from secateur.common.decoding import text_of as decoded
from secateur.common.errors import InputError
from secateur.common.wording import abridged
from secateur.tables import durations, words
from secateur.tables.files import workbook
from secateur.tables.files.delimited import read_sheet
from secateur.tables.frames import frame_grid, is_frame
from secateur.tables.grid import Column, Grid, Sheet, shown, text_of
from secateur.tables.layout import find_table
from secateur.tables.matrix import read_matrix
from secateur.tables.scale import in_titles, stated_units

_AFTER = words.set_of("to next after following nach vers a")
_BEFORE = words.set_of("from previous before preceding von de")
_IDLE = words.set_of("start initial idle empty first end final anfang leer debut inicio")


class Changeovers(NamedTuple):
    """A matrix of changeover times."""

    values: np.ndarray
    names: list[Any] | None
    unit: str
    """An empty string if it states none."""
    source: str

    def between(self, jobs: Sequence[Any] | None) -> np.ndarray:
        """Return the matrix for jobs of these names. Without names, they are numbered from 1."""
        if self.names is None:
            return self.values
        places = {_key(name): place for place, name in enumerate(self.names)}
        if jobs is None:
            numbered = [str(number) for number in range(1, len(self.names) + 1)]
            jobs = numbered if places.keys() == {*numbered} else self.names
        keys = [*map(_key, jobs)]
        if len(places) < len(self.names):
            if keys == [*map(_key, self.names)]:
                return self.values
            raise InputError(f"{self.source}: a name comes twice, so the jobs cannot be matched")
        if missing := [shown(job) for job in dict.fromkeys(jobs) if _key(job) not in places]:
            raise InputError(f"{self.source}: has no row and column for {abridged(missing)}")
        for name in (name for name in self.unused(jobs) if words.says(name, _IDLE)):
            raise InputError(
                f"{self.source}: changeovers before the first job and after the last are not "
                f"supported; delete the row and the column {name}"
            )
        order = [places[key] for key in keys]
        return self.values[np.ix_(order, order)]

    def unused(self, jobs: Sequence[Any]) -> list[str]:
        """Return the names that no job has."""
        keys = {*map(_key, jobs)}
        return [shown(name) for name in self.names or () if _key(name) not in keys]


def read_changeovers(given: Any) -> Changeovers | None:
    """Read `FILE`, `FILE:SHEET` or a DataFrame with names. Return None for anything else."""
    if isinstance(given, str | os.PathLike):
        grid = find_table(_sheet(os.fspath(given)))
    elif is_frame(given):
        grid = frame_grid("changeovers", given)
    else:
        return None
    first = grid.columns[0]
    has_names = first.is_text or first.is_index or len(grid.columns) > len(grid.lines)
    body = [column for column in grid.columns[has_names:] if not column.is_text]
    corner = words.words_of(first.heading) if has_names else []
    unit = durations.unit_of(first) if has_names else ""
    unit = unit or "".join(in_titles(grid))
    bare = [replace(column, heading="") for column in body]  # a job's name is no unit
    stated = stated_units(grid, bare)
    if stated:
        _count_in_seconds(grid, body, bare, unit)
    found = read_matrix(grid, of_distances=False)
    grid.check_not_negative(found.values, grid.columns)
    values = found.values
    if stated:
        values, unit = durations.exactly(values) * Fraction(1, 60), "minutes"
    if corner and corner[0] in _AFTER and corner[-1] in _BEFORE:
        values = values.T
    return Changeovers(values, found.labels, unit, grid.sheet.source)


def _count_in_seconds(grid: Grid, body: list[Column], bare: list[Column], unit: str) -> None:
    """Replace durations by plain numbers. As seconds, all of them are exact."""
    for column, own in zip(body, durations.where_known(grid, bare, unit).T, strict=True):
        for row, minutes in enumerate(own):
            if minutes is not None:
                column.cells[row] = Decimal(60 * minutes.numerator) / minutes.denominator
    grid.sheet = replace(grid.sheet, units={})


def _sheet(name: str) -> Sheet:
    file, colon, choice = name.rpartition(":")
    if os.path.exists(name) or not (colon and os.path.exists(file)):
        file, colon = name, ""
    content = read_bytes(Path(file))
    if not workbook.is_workbook(content):
        if colon:
            raise InputError(f"{file}: has no sheets; leave out :{choice}")
        return read_sheet(file, decoded(Path(file), content))
    first, *others = workbook.read_sheets(file, content, choice if colon else None)
    if others:
        titles = abridged([shown(sheet.title) for sheet in (first, *others)])
        example = f"{file}:{shown(others[0].title)}"
        raise InputError(f"{file}: has numbers on the sheets {titles}; pick one, as in {example}")
    return first


def _key(name: Any) -> str:
    return words.folded(text_of(name))
