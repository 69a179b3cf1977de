"""A user's table of the best known objective of each instance."""

import csv
import io
import math
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from secateur.common.arguments import real_number
from secateur.common.decoding import read_text
from secateur.common.errors import InputError
from secateur.studies.design import stem

_NAMES = "instance", "name", "file"
_VALUES = "bestknown", "bks", "optimum", "optimal", "best", "upperbound", "ub", "objective", "value"
_Entry = tuple[str, Any, str]  # an instance, its value, and where that stands


def best_known_of(table: Any, instances: Collection[str]) -> dict[str, float]:
    """Look the instances up in a file or a mapping, by their names or else by their stems."""
    if table is None:
        return {}
    if isinstance(table, str | os.PathLike):
        entries = _entries(Path(table))
    elif isinstance(table, Mapping):
        entries = [(str(name), value, "best_known") for name, value in table.items()]
    else:
        raise InputError(f"best_known must be a CSV file or a mapping, not {table!r}")
    found = {}
    for instance in instances:
        short = stem(instance).casefold()
        matches = [each for each in entries if each[0] == instance]
        matches = matches or [each for each in entries if stem(each[0]).casefold() == short]
        values = {_number(*each) for each in matches}
        if len(values) > 1:
            raise InputError(f"{matches[-1][2]}: {instance} has several best known values")
        if values:
            found[instance] = values.pop()
    return found


def _entries(path: Path) -> list[_Entry]:
    text = read_text(path)
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if any(row)]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    headings = [re.sub(r"[\W_]", "", cell).lower() for cell in rows[0][1]] if rows else []
    name = next((headings.index(each) for each in _NAMES if each in headings), 0)
    value = next((headings.index(each) for each in _VALUES if each in headings), None)
    if value is None and len(headings) != 2:
        raise InputError(f"{path}: needs two columns, or the headings instance and best_known")
    value = 1 - name if value is None else value
    for line, row in (each for each in rows if any(each[1][len(headings) :])):
        raise InputError(f"{path}, line {line}: has {len(row)} cells, not {len(headings)}")
    return [
        (row[name], row[value].replace(",", "." if separator == ";" else ","), f"{path}, line {at}")
        for at, row in rows
        if len(row) > max(name, value) and row[value] not in ("", "-")
    ]


def _number(instance: str, value: Any, where: str) -> float:
    try:
        if isinstance(value, str):
            value = int(value) if re.fullmatch(r"[-+]?[0-9]+", value) else float(value)
        if math.isfinite(number := real_number(instance, value)):
            return number
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{where}: the value of {instance} must be a number, not {value!r}")
