"""Knapsacks in Pisinger's layout, and in the plain one: a header, then a row for each item."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from secateur.errors import InputError
from secateur.formats.text import Line

_NUMBER = re.compile(r"\+?[0-9]{1,30}(\.[0-9]{1,30})?")


@dataclass(frozen=True)
class Instance:
    """One of the knapsacks in a file."""

    name: str | None
    profits: list[Decimal]
    weights: list[Decimal]
    capacity: Decimal


def looks_like_items(lines: list[Line]) -> bool:
    """Pisinger's keywords, or rows of two under a header that no flow shop would have over them."""
    if _is_pisingers(lines):
        return True
    if len(lines) < 2 or not len(lines[0].words) == len(lines[1].words) == 2:
        return False
    return all(_NUMBER.fullmatch(word) and Decimal(word) > 2 for word in lines[0].words)


def read_instances(path: Path, lines: list[Line]) -> list[Instance]:
    """Every instance in a file. The optima and solutions that it may state are passed over."""
    if not lines:
        raise InputError(f"{path}: is empty")
    if not _is_pisingers(lines):
        count, capacity = _numbers(path, lines[0], 2)
        rows = lines[1:]
        for row in rows:  # a lone 1,000 is no item
            if "," in row.text and "," not in lines[0].text:
                raise InputError(f"{path}, line {row.number}: has a comma, unlike the first line")
        if (
            len(rows) == count + 1
            and len(rows[-1].words) == count != 2
            and {*rows[-1].words} <= {"0", "1"}
        ):
            rows.pop()
        items = [_numbers(path, line, 2) for line in _declared(path, lines[0], rows, count)]
        return [_instance(None, items, capacity)]

    starts = [index - 1 for index, line in enumerate(lines) if line.words[0] == "n"]
    found = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        title, *block = lines[start:stop]
        keyed = {line.words[0]: line for line in block if line.words[0] in ("n", "c", "z", "time")}
        if "c" not in keyed:
            raise InputError(f"{path}, line {title.number}: this instance has no capacity c")
        (count,), (capacity,) = (_numbers(path, keyed[key], 2, skip=1) for key in "nc")
        rows = [line for line in block if line.words[0] not in keyed and line.text.strip("-")]
        rows = _declared(path, keyed["n"], rows, count)
        found.append(
            _instance(title.text, [_numbers(path, line, 4)[1:3] for line in rows], capacity)
        )
    return found


def _is_pisingers(lines: list[Line]) -> bool:
    return [line.words[0] for line in lines[1:3]] == ["n", "c"]


def _instance(name: str | None, items: list[list[Decimal]], capacity: Decimal) -> Instance:
    return Instance(
        name, [profit for profit, _ in items], [weight for _, weight in items], capacity
    )


def _declared(path: Path, header: Line, rows: list[Line], count: Decimal) -> list[Line]:
    if len(rows) != count:
        found = f"declares {count} items, but {len(rows)} rows follow"
        raise InputError(f"{path}, line {header.number}: {found}")
    return rows


def _numbers(path: Path, line: Line, count: int, skip: int = 0) -> list[Decimal]:
    if len(line.words) != count:
        raise InputError(f"{path}, line {line.number}: has {len(line.words)} fields, not {count}")
    for word in line.words[skip:]:
        if not _NUMBER.fullmatch(word):
            raise InputError(f"{path}, line {line.number}: {word[:30]!r} is not a number from 0 up")
    return [Decimal(word) for word in line.words[skip:]]
