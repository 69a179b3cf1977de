"""Reading a tour with time windows: a count, a matrix, and when each place opens and closes."""

from collections.abc import Iterator

import numpy as np

from secateur import InputError, Problem
from secateur.problems.kind import Kind, Text, built
from secateur.problems.tsptw.model import OBJECTIVES, tsptw
from secateur.toolkit import counted
from secateur.toolkit.tables import Line, numbers, numbers_in, without_titles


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
    return built(text.name, tsptw, travel, windows, **text.options)


def _first_misfit(lines: list[Line], places: int) -> Line:
    """Return the first line that is not the row or the pair that is due, or else the last."""
    for row, line in enumerate(lines[1:]):
        if row >= 2 * places or len(line.words) != (places if row < places else 2):
            return line
    return lines[-1]


def _samples(chance: np.random.Generator) -> Iterator[Problem]:
    yield tsptw(chance.integers(1, 50, (20, 20)), [[0, 1000]] * 20)


KIND = Kind(
    name="tsptw",
    noun="a tour with time windows",
    options={"objective": OBJECTIVES},
    from_text=_from_text,
    suits_text=_has_windows,
    samples=_samples,
)
