"""Reading a route with time windows: from a spreadsheet, or from a benchmark file."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from secateur import InputError, Problem
from secateur.problems.kind import Kind, Options, Sheets, Text
from secateur.problems.tsp.ends import with_ends
from secateur.problems.tsptw import solomon
from secateur.problems.tsptw.model import OBJECTIVES, tour_of, tsptw
from secateur.toolkit import counted
from secateur.toolkit.tables import (
    Grid,
    Line,
    Matrix,
    find_table,
    numbers,
    numbers_in,
    routes,
    without_titles,
)

_OWN_OPTIONS = {"speed", "begin", "objective"}


def _has_stops(sheets: Sheets) -> bool:
    """Recognise places with their windows: in one table, or on two sheets that the user chose."""
    is_hinted = bool(_OWN_OPTIONS & sheets.options.keys())
    is_hinted |= not {*sheets.roles.given.values()}.isdisjoint(routes.OF_HOURS)
    with contextlib.suppress(InputError):  # it is for the kind that takes the file to object
        if len(sheets.sheets) == 2:
            return routes.are_places_and_hours(*_two_tables(sheets))
        return routes.holds_windows(sheets.table, is_hinted=is_hinted)
    return False


def _two_tables(sheets: Sheets) -> list[Grid]:
    """Return the table of the places, and then that of their times."""
    grids = [find_table(sheet) for sheet in sheets.sheets]
    routes.apply_roles(sheets.roles, grids)
    return routes.places_first(grids)


def _from_sheets(sheets: Sheets) -> Problem:
    if len(sheets.sheets) == 2:
        places, times = _two_tables(sheets)
        stops = routes.read_stops(places).with_table(times)
    else:
        stops = routes.read_stops(sheets.table)
    labels = stops.places.labels or range(1, len(stops.places[0]) + 1)
    return _built(sheets.file, sheets.name, stops, labels, sheets.options)


def _built(
    file: str, name: str, stops: routes.Stops, labels: Sequence[Any], options: Options
) -> Problem:
    options = with_ends(name, labels, options)
    try:
        return tour_of(stops, labels=labels, name=name, **options)
    except InputError as error:
        raise InputError(f"{name}: " * (not str(error).startswith(file)) + str(error)) from None


def _declared(lines: list[Line]) -> int | None:
    """Return the number of places, if that is all that the first line holds."""
    return numbers.whole(lines[0].words[0]) if lines and len(lines[0].words) == 1 else None


def _has_windows(text: Text) -> bool:
    """Recognise a count, a matrix and then pairs, even if a few numbers are missing or to spare.

    A QAP has a second matrix in place of the pairs, which tells them apart from three places up.
    """
    lines = without_titles(text.lines)
    if not (places := _declared(lines)):
        return False
    widths = [len(line.words) for line in lines[1:] if line.is_numeric]
    if sum(widths) == 2 * places**2:
        return places == 2 and "objective" in text.options
    is_near = 2 * abs(sum(widths) - places * (places + 2)) <= places * max(places - 2, 0)
    return is_near and 2 * widths[-places:].count(2) > places


def _from_text(text: Text) -> Problem:
    text.check_single("tour")
    stops = solomon.read_stops(text) if solomon.is_solomons(text) else _matrix_and_windows(text)
    labels = stops.places.labels or range(len(stops.places[0]))
    return _built(text.file, text.name, stops, labels, text.options)


def _matrix_and_windows(text: Text) -> routes.Stops:
    lines = without_titles(text.lines)
    if not (places := _declared(lines)) or places < 0:
        where = f", line {lines[0].number}" if lines else ""
        raise InputError(f"{text.file}{where}: must begin with the number of places, on its own")
    entries = numbers_in(text.path, lines)[1:]
    if len(entries) != places * (places + 2):
        raise InputError(
            f"{text.file}, line {_first_misfit(lines, places).number}: a matrix and a time window "
            f"for each of {counted(places, 'place')} are {places * (places + 2):,} numbers, but "
            f"the file has {len(entries):,}"
        )
    travel, windows = entries[: places**2].reshape(places, -1), entries[places**2 :].reshape(-1, 2)
    timing = {"opens": windows[:, 0], "closes": windows[:, 1]}
    return routes.Stops(Matrix(travel, None, [], []), timing)


def _first_misfit(lines: list[Line], places: int) -> Line:
    """Return the first line that is not the row or the pair that is due, or else the last."""
    for row, line in enumerate(lines[1:]):
        if row >= 2 * places or len(line.words) != (places if row < places else 2):
            return line
    return lines[-1]


def _samples(chance: np.random.Generator) -> Iterator[Problem]:
    yield tsptw(chance.integers(1, 50, (20, 20)), [[0, 1000]] * 20)
    yield tsptw(points=50 * chance.random((20, 2)), windows=[[0, 1000]] * 20)


KIND = Kind(
    name="tsptw",
    noun="a tour with time windows",
    options={"objective": OBJECTIVES} | dict.fromkeys(["speed", "begin", "start", "end", "open"]),
    roles=routes.OF_HOURS,
    from_sheets=_from_sheets,
    owns_sheets=_has_stops,
    from_text=_from_text,
    owns_text=solomon.is_solomons,
    suits_text=_has_windows,
    samples=_samples,
)
