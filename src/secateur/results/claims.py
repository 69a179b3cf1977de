"""What a file says of a solution, whatever its format."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from secateur.common.errors import InputError
from secateur.common.wording import Label, counted, quoted
from secateur.results.figures import Figure
from secateur.results.names import Names

_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([,. '])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_TYPOGRAPHY = str.maketrans("\u2212\u2019\xa0\u202f\u2009", "-'   ", "$\u00a3\u00a5\u20ac")
_LONGEST = 200


class WrongSolutionError(InputError):
    """A file can be read, but what it holds is no solution of the instance."""


class Stated(NamedTuple):
    """A figure in a file, and the cell of the solution's table that it should agree with."""

    where: str
    text: str
    row: int = -1
    column: str = ""


@dataclass(frozen=True)
class Claim:
    """A complete solution, and what else its file says."""

    solution: list[int]
    objective: Stated | None = None
    figures: Sequence[Stated] = ()
    faults: Sequence[str] = ()
    """What is wrong with the file, though its solution can be told."""
    notes: Sequence[str] = ()


def readings(where: str, text: str) -> list[Figure]:
    """What a number may mean: 1,234 is either of two, and the larger comes first."""
    text, spellings = text.translate(_TYPOGRAPHY).strip(), []
    if grouped := _GROUPED.fullmatch(text):
        spellings.append(text.replace(grouped[1], "").replace(",", "."))
    spellings.append(text.replace(",", "."))
    numbers = [each for each in spellings if len(each) < _LONGEST and _PLAIN.fullmatch(each)]
    if not numbers:
        raise InputError(f"{where}: {text[:30]!r} is not a number")
    return [int(each) if each.lstrip("+-").isdigit() else Decimal(each) for each in numbers]


def whole(where: str, text: str) -> int:
    """A position, an index or a count."""
    if text.isascii() and text.isdigit() and len(text) < _LONGEST:
        return int(text)
    number = readings(where, text)[0]
    if number != int(number):
        raise InputError(f"{where}: {text[:30]!r} is not a whole number")
    return int(number)


def named_item(where: str, text: str, names: Names, remedy: str) -> int:
    """The one item of that name."""
    found = names.find(text)
    if not found:
        raise WrongSolutionError(f"{where}: {text[:30]!r} is not one of the instance's labels")
    if len(found) > 1:
        raise InputError(f"{where}: {len(found)} items are called {text[:30]!r}; {remedy}")
    return found[0]


def distinct(found: Iterable[tuple[str, int]], labels: Sequence[Label], noun: str) -> list[int]:
    """The items, if none comes twice. Each is given with its place in the file."""
    items: dict[int, Any] = {}
    for where, item in found:
        if item in items:
            name = f"{noun} {quoted(labels[item])}" if noun else repr(str(labels[item]))
            raise WrongSolutionError(f"{where}: {name} comes twice")
        items[item] = None
    return list(items)


def complete(where: str, items: list[int], labels: Sequence[Label], *nouns: str) -> list[int]:
    """Distinct items, if none is missing."""
    if len(items) < len(labels):
        missing = quoted(labels[min(set(range(len(labels))) - set(items))])
        found = f"{len(items):,} of {counted(len(labels), *nouns)}"
        raise WrongSolutionError(f"{where} has {found}; {missing} is missing")
    return items


def within(where: str, value: int, count: int, what: str, first: int = 0) -> int:
    """Counted from 0, if it is one of so many."""
    if not first <= value < first + count:
        raise WrongSolutionError(f"{where}: {what} is {value}, not {first} to {first + count - 1}")
    return value - first
