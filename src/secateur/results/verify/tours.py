"""Reads TSPLIB tours, and numbers the cities for them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from secateur.common.errors import InputError
from secateur.common.wording import Label, counted
from secateur.results.claims import Claim, Stated, WrongSolutionError, complete, distinct
from secateur.tables.files.keywords import Entry, Keywords

_END = -1
_LENGTH = re.compile(r"^[ \t]*COMMENT\W+Length *= *(-?[0-9.]*[0-9](?:e[-+]?[0-9]+)?)", re.I | re.M)


def city_numbers(labels: Sequence[Label]) -> Sequence[int]:
    """Number the cities by their labels if those can serve, and otherwise from 1 in order."""
    texts = map(str, labels)
    numbers = [int(text) for text in texts if re.fullmatch("[0-9]{1,15}", text)]
    return numbers if len(set(numbers)) == len(labels) else range(1, len(labels) + 1)


def read_tour(path: Path, text: str, labels: Sequence[Label]) -> Claim:
    """Read a tour. A comment like `Length = 7542`, as LKH writes too, states the objective."""
    file, numbers = Keywords(path, text), city_numbers(labels)
    if (kind := file.kind("TOUR")) != "TOUR":
        raise file.require("TYPE").error(f"a solution has the TYPE TOUR, not {kind[:30]!r}")
    file.allow_only(["TOUR_SECTION"], "a tour")
    if (entry := file.get("DIMENSION")) and file.dimension() != len(labels):
        sizes = f"{file.dimension()}, but the instance has {counted(len(labels), 'city', 'cities')}"
        raise WrongSolutionError(f"{path}, line {entry.line}: DIMENSION is {sizes}")
    section = file.require("TOUR_SECTION")
    last = max((line for line, _ in section.rows()), default=section.line)
    cities = distinct(_cities(section, numbers), numbers, "city")
    complete(f"{path}, line {last}: the tour", cities, numbers, "city", "cities")
    length = _LENGTH.search(text)
    return Claim(cities, Stated(str(path), length[1]) if length else None)


def _cities(section: Entry, numbers: Sequence[int]) -> Iterator[tuple[str, int]]:
    cities, end = {number: city for city, number in enumerate(numbers)}, None
    words = ((line, word) for line, words in section.rows() for word in words)
    for (line, word), number in zip(words, section.numbers().tolist(), strict=True):
        where = f"{section.path}, line {line}"
        if number == _END:
            end = end or where
        elif end:
            raise InputError(f"{end}: more cities follow this -1; give just one tour")
        elif number not in cities:
            known = f"they are numbered from {min(numbers)} to {max(numbers)}"
            raise WrongSolutionError(f"{where}: there is no city {word[:30]}; {known}")
        else:
            yield where, cities[number]
