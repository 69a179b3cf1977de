"""A user's table of the best known objective of each instance."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from secateur.common.arguments import real_number
from secateur.common.decoding import read_bytes, text_of
from secateur.common.errors import InputError
from secateur.common.wording import abridged
from secateur.model.probe import declared_scale
from secateur.model.problem import Problem
from secateur.studies.names import Index, aliases, stem
from secateur.tables import grid, numbers, words
from secateur.tables.files import workbook
from secateur.tables.files.delimited import read_sheet
from secateur.tables.grid import Column, Grid, Sheet
from secateur.tables.layout import find_table

# Headings, without case, spaces, signs and what stands in brackets.
_NAMES = r"(problem)?(inst(ance|anz|ancia)?|name|file|datei|fichier)s?(name|id)?"
_OF = r"(solution|value|objective|cost|makespan|length|profit)*"
_BEST_KNOWN, _OPTIMUM = rf"(bestknown|bks|bkv){_OF}", rf"(known)?(opt|optimum|optimal){_OF}"
_UPPER, _LOWER = r"(best(known)?)?(ub|upper(bound)?)", r"(best(known)?)?(lb|lower(bound)?)"
_OTHERS = rf"best{_OF}", r"(objective|cost|makespan|length|profit)(value)?", "value"
_UNKNOWN = words.MISSING | {"", "open", "unknown"}
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}([.,])(?!000)[0-9]{3}")
_Found = dict[str, list[tuple[float, str]]]  # each instance's values, and where they stand


def best_known_of(
    table: Any, problems: Mapping[str, Problem], argument: str = "best_known"
) -> dict[str, float]:
    """Look the instances up in a file or a mapping, which must have at least one of them."""
    if table is None:
        return {}
    if isinstance(table, str | os.PathLike):
        source, found = os.fspath(table), _in_file(os.fspath(table), problems)
    elif isinstance(table, Mapping):
        source, found = argument, _in_mapping(table, problems, argument)
    else:
        raise InputError(f"{argument} must be a file or a mapping, not {table!r}")
    if not found:
        raise InputError(f"{source}: has no value for {abridged(list(problems))}")
    for instance, ((first, _), *others) in found.items():
        for value, place in (each for each in others if each[0] != first):
            raise InputError(f"{place}: {instance} has several values, {first} and {value}")
    return {instance: found[instance][0][0] for instance in problems if instance in found}


def _in_mapping(table: Mapping[Any, Any], problems: Mapping[str, Problem], argument: str) -> _Found:
    found: _Found = {}
    values = list(table.values())
    for instance, rows in _rows_of(problems, [Index(list(map(str, table)))], argument).items():
        for value in (values[row] for row in rows if values[row] is not None):
            name = f"{argument} of {instance}"
            if abs(number := real_number(name, value)) == math.inf:
                raise InputError(f"{name} must be finite, not {number}")
            found.setdefault(instance, []).append((number, argument))
    return found


def _in_file(name: str, problems: Mapping[str, Problem]) -> _Found:
    """Read every sheet that names an instance, as a workbook may have one for each set."""
    sheets, found = _sheets(name), _Found()
    for sheet in sheets:
        texts = [cell for row in sheet.rows for cell in row.cells if isinstance(cell, str)]
        if len(sheets) == 1 or any(
            _rows_of({n: p}, [Index(texts)], "") for n, p in problems.items()
        ):
            for instance, values in _in_table(find_table(sheet), problems).items():
                found.setdefault(instance, []).extend(values)
    return found


def _sheets(name: str) -> list[Sheet]:
    file, _, choice = name.rpartition(":")
    if os.path.exists(name) or not os.path.isfile(file):
        file, choice = name, ""
    if workbook.is_workbook(content := read_bytes(Path(file))):
        return workbook.read_sheets(file, content, choice or None)
    if choice:
        raise InputError(f"{file}: has no sheets; leave out :{choice}")
    return [read_sheet(file, text_of(Path(file), content))]


def _in_table(table: Grid, problems: Mapping[str, Problem]) -> _Found:
    named = _headed(table.columns, _NAMES) or [c for c in table.columns if c.is_text][:1]
    named = sorted(named or table.columns[:1], key=lambda c: "file" in c.heading.lower())
    table.names, others = named[0], [each for each in table.columns if each not in named]
    indices = [Index(list(map(grid.text_of, column.cells))) for column in named]
    found: _Found = {}
    for instance, rows in _rows_of(problems, indices, table.sheet.source).items():
        column = _values(table, others, bool(problems[instance].maximize))
        for row in rows:
            if (value := _number(table, column, row, problems[instance])) is not None:
                place = f"{table.sheet.source}, {table.sheet.unit} {table.lines[row]}"
                found.setdefault(instance, []).append((value, place))
    return found


def _rows_of(
    problems: Mapping[str, Problem], indices: list[Index], source: str
) -> dict[str, list[int]]:
    """Find the rows of each instance that has any. Two files of one name cannot share a row."""
    found, owners = {}, dict[tuple[int, str], str]()
    for instance, problem in problems.items():
        names = filter(None, aliases(instance, problem.name.partition(": ")[0]))
        if rows := next(filter(None, (each.find(name) for name in names for each in indices)), []):
            found[instance] = rows
            if (owner := owners.setdefault((rows[0], stem(instance)), instance)) != instance:
                cause = f"one name fits both {owner} and {instance}; write their names in full"
                raise InputError(f"{source}: {cause}")
    return found


def _headed(columns: list[Column], pattern: str) -> list[Column]:
    return [
        each for each in columns if re.fullmatch(pattern, "".join(words.words_of(each.heading)))
    ]


def _values(table: Grid, columns: list[Column], maximize: bool) -> Column:
    """Choose the column of the values. Of two bounds, it is the one that a solution attains."""
    attained, other = (_LOWER, _UPPER) if maximize else (_UPPER, _LOWER)
    figures = [each for each in columns if not (each.is_text or _is_flag(each))]
    choices = [_headed(columns, _BEST_KNOWN)]
    choices += [_headed(figures, pattern) for pattern in (_OPTIMUM, attained, *_OTHERS)]
    if not _headed(columns, other):  # or else what is left is likely to be a size or a flag
        choices += [_headed(columns, each) for each in (_OPTIMUM, attained, *_OTHERS)]
        choices.append(figures or columns)
    found = next(filter(None, choices), [])
    if len(found) == 1:
        return found[0]
    names = abridged([each.name for each in found])
    cause = f"the columns {names} could each hold" if found else "no column seems to hold"
    raise table.error(f"{cause} the best known values; head just one with best_known")


def _is_flag(column: Column) -> bool:
    """Whether a column is of ones and zeros, as one headed Optimal may."""
    return column.mostly_matches(r"[01]([.,]0+)?")


def _number(table: Grid, column: Column, row: int, problem: Problem) -> float | None:
    """Parse a cell with the decimal mark of its column. A star, as marks an optimum, may follow."""
    cell = column.cells[row]
    if isinstance(cell, str):
        if cell.lower() in _UNKNOWN:
            return None
        cell = cell.rstrip("* ") or cell
    cells = [cell]
    if isinstance(cell, str) and not numbers.mark_of(cell) and re.search("[.,]", cell):
        marked = {numbers.mark_of(each): each for each in column.cells if isinstance(each, str)}
        cells += [text for mark, text in marked.items() if mark]
        if len(cells) == 1 and _is_whole(problem) and (mark := _thousands_mark(cell, column)):
            cells = [cell.replace(mark, "")]

    def blame(index: int, cause: str) -> InputError:
        return table.error_at(column.cells.index(cells[index]) if index else row, column, cause)

    value = numbers.parse(cells, blame, has_point=table.sheet.has_point)[0]
    return int(value) if value == int(value) else float(value)


def _is_whole(problem: Problem) -> bool:
    scale = declared_scale(problem)
    return scale is not None and not (scale.real or scale.decimals)


def _thousands_mark(cell: str, column: Column) -> str | None:
    """Return the mark in a whole number like 1,278. In 5,000 it takes another cell to show it."""
    texts = (each for each in (cell, *column.cells) if isinstance(each, str))
    return next((found[1] for found in map(_GROUPED.fullmatch, texts) if found), None)
