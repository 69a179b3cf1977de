"""Knapsacks in Pisinger's layout, and in the plain one: a header, then a row for each item."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from secateur import InputError
from secateur.toolkit import MAX_ITEMS
from secateur.toolkit.tables import MAX_INSTANCES, Line, numbers_in, without_titles

_KEYS = ("n", "c", "z", "time")
_PISINGER = re.compile(
    r'^[ \t"]*+n[ \t,;"]++\d++[\s,;"]*+c[ \t,;"]++\d', re.IGNORECASE | re.MULTILINE
)
_HEAD = 4096  # characters within which a file shows its layout


@dataclass(frozen=True)
class KnapsackInstance:
    """One of the knapsacks in a file."""

    name: str | None
    profits: np.ndarray
    weights: np.ndarray
    capacity: Any


def is_pisingers(text: str) -> bool:
    """Return whether the text has Pisinger's header: a line `n NUMBER`, then `c NUMBER`."""
    return bool(_PISINGER.search(text, 0, _HEAD))


def looks_like_items(lines: list[Line]) -> bool:
    """Recognise Pisinger's keywords, or rows of two under a header that no flow shop would have."""
    if _starts(lines[:20]):
        return True
    lines = without_titles(lines)
    if len(lines) < 2 or not len(lines[0].words) == len(lines[1].words) == 2:
        return False
    header = (re.fullmatch(r"\+?([0-9]{1,30})([.,][0-9]*)?", word) for word in lines[0].words)
    return all(m and float(m[1] + (m[2] or "").replace(",", ".")) > 2 for m in header)


def read_instances(path: Path, lines: list[Line]) -> list[KnapsackInstance]:
    """Read every instance in a file, skipping any optima and solutions that it states."""
    if not (starts := _starts(lines)):
        return [_plain(path, without_titles(lines))]
    for line in lines[: starts[0]]:
        if line.is_numeric:
            raise InputError(f"{path}, line {line.number}: these numbers belong to no instance")
    if len(starts) > MAX_INSTANCES:
        raise InputError(f"{path}: has more than {MAX_INSTANCES:,} instances")
    stops = [*starts[1:], len(lines)]
    return [_pisingers(path, lines[a:b]) for a, b in zip(starts, stops, strict=True)]


def _starts(lines: list[Line]) -> list[int]:
    """Return the index of the title line of each of Pisinger's instances."""
    firsts = [line.words[0].lower() for line in lines]
    starts = [index - 1 for index, word in enumerate(firsts) if word == "n" and index]
    return starts if starts and "c" in firsts[starts[0] + 2 : starts[0] + 3] else []


def _plain(path: Path, lines: list[Line]) -> KnapsackInstance:
    if not lines:
        raise InputError(f"{path}: has no line with the number of items and the capacity")
    header, *rows = lines
    count = _count(path, _with_fields(path, header, 2))
    for row in rows:  # a lone 1,000 is no item
        if re.fullmatch(r"[0-9]+,[0-9]+", row.text) and header.text != ",".join(header.words):
            raise InputError(f"{path}, line {row.number}: has a comma, unlike the first line")
    extra = rows[-1].words if len(rows) == count + 1 else []
    if len(extra) == count != 2 and {*extra} <= {"0", "1"}:
        rows.pop()  # a solution
    _check_count(path, header, rows, count)
    values = numbers_in(path, [header, *(_with_fields(path, row, 2) for row in rows)])
    return KnapsackInstance(None, values[2::2], values[3::2], values[1])


def _pisingers(path: Path, lines: list[Line]) -> KnapsackInstance:
    title, *block = lines
    keyed = {line.words[0].lower(): line for line in block if line.words[0].lower() in _KEYS}
    if "n" not in keyed or "c" not in keyed:
        raise InputError(f"{path}, line {title.number}: this instance has no capacity c")
    size, capacity = (_part(_with_fields(path, keyed[key], 2), 1, 2) for key in "nc")
    rows = [
        line for line in block if line.words[0].lower() not in keyed and line.words[0].strip("-")
    ]
    _check_count(path, size, rows, _count(path, size))
    items = [_part(_with_fields(path, row, 4), 1, 3) for row in rows]
    values = numbers_in(path, [capacity, *items])
    return KnapsackInstance(title.text.strip(',;"\t'), values[1::2], values[2::2], values[0])


def _count(path: Path, line: Line) -> int:
    (count,) = numbers_in(path, [_part(line, 0, 1)])
    if not 1 <= count <= MAX_ITEMS or count % 1:
        cause = f"a knapsack has 1 to {MAX_ITEMS:,} items, not {line.words[0][:30]}"
        raise InputError(f"{path}, line {line.number}: {cause}")
    return int(count)


def _check_count(path: Path, header: Line, rows: list[Line], count: int) -> None:
    if len(rows) != count:
        found = f"declares {count} items, but {len(rows)} rows follow"
        raise InputError(f"{path}, line {header.number}: {found}")


def _with_fields(path: Path, line: Line, count: int) -> Line:
    if len(line.words) != count:
        raise InputError(f"{path}, line {line.number}: has {len(line.words)} fields, not {count}")
    return line


def _part(line: Line, start: int, stop: int) -> Line:
    return replace(line, words=line.words[start:stop])
