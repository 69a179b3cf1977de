"""Writes a result's solution as CSV, JSON, a TSPLIB tour or a QAPLIB `.sln`."""

import csv
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from secateur.common.errors import InputError
from secateur.common.wording import Label, printable
from secateur.model.spaces import Tour
from secateur.results.fields import ResultFields
from secateur.results.figures import written
from secateur.results.names import as_text
from secateur.results.report import ProblemView, Table
from secateur.results.saving import save
from secateur.results.verify.tours import city_numbers
from secateur.tables.calendar import Moment


def check_format(path: Path, view: ProblemView) -> None:
    """Refuse a suffix that does not suit the problem. A command asks before a long run."""
    suitable = [".csv", ".json"]
    suitable += [".tour"] * isinstance(view.space, Tour)
    suitable += view.report.suffixes
    suffix = path.suffix.lower()
    if suffix not in suitable:
        why = {".tour": "a .tour is for a TSP; ", ".sln": "a .sln is for a QAP; "}.get(suffix, "")
        choices = f"{', '.join(suitable[:-1])} or {suitable[-1]}"
        raise InputError(f"{path}: {why}the name of this solution's file must end in {choices}")


def write(path: Path, result: ResultFields, view: ProblemView, table: Table) -> None:
    """Save a solution in the format that the path's suffix names."""
    check_format(path, view)
    text = _WRITERS[path.suffix.lower()](result, view, table)
    save(path, text.encode("utf-8", "backslashreplace"), view.header)


def _csv(result: ResultFields, view: ProblemView, table: Table) -> str:
    """Write the table with a byte order mark, without which Excel does not take it for UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows([view.header, *_cells(view, table, as_text)])
    return "\ufeff" + text.getvalue()


def _json(result: ResultFields, view: ProblemView, table: Table) -> str:
    """Write the fields of `to_json` and the rows of the table, a line for each."""
    fields = {key: _unmarked(text) for key, text in result._json(in_ascii=False).items()}
    if view.decimals and table.total is not None:
        fields["objective"] = written(table.total)
        fields["bound"] = fields["objective" if result.bound == result.objective else "bound"]
    shape = ", ".join(_dumped(column).replace("%", "%%") + ": %s" for column in view.header)
    rows = (f"\n    {{{shape % tuple(row)}}}" for row in _cells(view, table, _dumped))
    fields[view.report.name] = f"[{','.join(rows)}\n  ]"
    return "{\n" + ",\n".join(f"  {_dumped(k)}: {text}" for k, text in fields.items()) + "\n}\n"


def _tour(result: ResultFields, view: ProblemView, table: Table) -> str:
    assert isinstance(view.space, Tour)
    numbers = city_numbers(view.labels)
    lines = [
        f"NAME : {printable(Path(result.problem.partition(': ')[0]).name) or 'route'}",
        f"COMMENT : Length = {_objective(result, table)}{', open route' * view.space.open}",
        "TYPE : TOUR",
        f"DIMENSION : {view.space.size}",
        "TOUR_SECTION",
        *(str(numbers[city]) for city in result.solution or ()),
        "-1",
        "EOF",
    ]
    return "\n".join(lines) + "\n"


def _sln(result: ResultFields, view: ProblemView, table: Table) -> str:
    locations = " ".join(str(location + 1) for location in result.solution or ())
    return f"{view.space.size} {_objective(result, table)}\n{locations}\n"


def _objective(result: ResultFields, table: Table) -> str:
    return written((result.objective or 0) if table.total is None else table.total)


def _cells(view: ProblemView, table: Table, write_name: Callable[[Label], str]) -> list[list[str]]:
    report = view.report
    names = {column: list(map(write_name, labels)) for column, labels in view.names.items()}

    def plain(cell: Any) -> str:
        is_bare = isinstance(cell, Moment) and write_name is as_text  # for a spreadsheet to read
        return write_name(cell) if isinstance(cell, str) and not is_bare else written(cell)

    columns = [
        map(names[column].__getitem__ if column in names else plain, report.column(table, column))
        for column in report.columns
    ]
    columns += [map(str, report.column(table, column)) for column in names]
    return list(map(list, zip(*columns, strict=True)))


def _dumped(value: Any) -> str:
    """Write a value as JSON that stays legible in any script."""
    return _unmarked(json.dumps(value, ensure_ascii=False))


def _unmarked(text: str) -> str:
    """Escape any byte order mark in a name, since readers would drop it."""
    return text.replace("\ufeff", "\\ufeff")


_WRITERS = {".csv": _csv, ".json": _json, ".tour": _tour, ".sln": _sln}
