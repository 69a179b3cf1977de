"""Holds what a file says of a solution, whatever its format, and checks the items it names."""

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


class UnreadableTableError(InputError):
    """A problem's report does not say how to read its table back."""


class Stated(NamedTuple):
    """A figure in a file, and the cell of the solution's table that it should agree with."""

    where: str
    text: str
    row: int = -1
    column: str = ""


@dataclass(frozen=True)
class Claim:
    """A complete solution that was read from a file, with the figures that the file states."""

    solution: list[int]
    objective: Stated | None = None
    figures: Sequence[Stated] = ()
    faults: Sequence[str] = ()
    """What is wrong with the file, even though its solution could be recovered."""
    notes: Sequence[str] = ()


def readings(where: str, text: str) -> list[Figure]:
    """Return the values that a number may have. 1,234 has two, and the larger comes first."""
    text, spellings = text.translate(_TYPOGRAPHY).strip(), []
    if grouped := _GROUPED.fullmatch(text):
        spellings.append(text.replace(grouped[1], "").replace(",", "."))
    spellings.append(text.replace(",", "."))
    numbers = [each for each in spellings if len(each) < _LONGEST and _PLAIN.fullmatch(each)]
    if not numbers:
        raise InputError(f"{where}: {text[:30]!r} is not a number")
    return [int(each) if each.lstrip("+-").isdigit() else Decimal(each) for each in numbers]


def whole(where: str, text: str) -> int:
    """Parse a position, an index or a count."""
    if text.isascii() and text.isdigit() and len(text) < _LONGEST:
        return int(text)
    number = readings(where, text)[0]
    if number != int(number):
        raise InputError(f"{where}: {text[:30]!r} is not a whole number")
    return int(number)


def named_item(where: str, text: str, names: Names, remedy: str) -> int:
    """Return the index of the one item that has this name."""
    found = names.find(text)
    if not found:
        raise WrongSolutionError(f"{where}: {text[:30]!r} is not one of the instance's labels")
    if len(found) > 1:
        raise InputError(f"{where}: {len(found)} items are called {text[:30]!r}; {remedy}")
    return found[0]


def distinct(found: Iterable[tuple[str, int]], labels: Sequence[Label], noun: str) -> list[int]:
    """Return the items of ``(place in the file, item)`` pairs, and refuse any that repeats."""
    items: dict[int, Any] = {}
    for where, item in found:
        if item in items:
            name = f"{noun} {quoted(labels[item])}" if noun else repr(str(labels[item]))
            raise WrongSolutionError(f"{where}: {name} comes twice")
        items[item] = None
    return list(items)


def complete(where: str, items: list[int], labels: Sequence[Label], *nouns: str) -> list[int]:
    """Return these distinct items, and refuse them if one of the labelled items is missing."""
    if len(items) < len(labels):
        missing = quoted(labels[min(set(range(len(labels))) - set(items))])
        found = f"{len(items):,} of {counted(len(labels), *nouns)}"
        raise WrongSolutionError(f"{where} has {found}; {missing} is missing")
    return items


def within(where: str, value: int, count: int, what: str, first: int = 0) -> int:
    """Check that a value is one of `count` from `first` up, and return it counted from 0."""
    if not first <= value < first + count:
        raise WrongSolutionError(f"{where}: {what} is {value}, not {first} to {first + count - 1}")
    return value - first
