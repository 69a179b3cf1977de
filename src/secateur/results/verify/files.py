"""Reads a solution from a file of any supported format, to verify it or to start from it."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from secateur.common.decoding import read_bytes, text_of
from secateur.common.errors import InputError
from secateur.common.wording import counted
from secateur.model.problem import Problem
from secateur.model.spaces import Binary, Tour, is_distinct
from secateur.results import claims
from secateur.results.figures import agrees
from secateur.results.names import Names
from secateur.results.report import ProblemView
from secateur.results.rows import StatedRow
from secateur.results.verify.labels import read_labels
from secateur.results.verify.tables import from_rows, read_csv, read_workbook
from secateur.results.verify.tours import read_tour
from secateur.results.version import FORMAT_VERSION
from secateur.tables.files.keywords import looks_like_tsplib
from secateur.tables.files.text import split_words
from secateur.tables.files.workbook import is_workbook

_UNCHECKED = "the table was not checked"


def read_solution(path: Path, problem: Problem) -> list[int]:
    """Read a solution to start from. Figures are ignored, so it may be of an earlier instance."""
    view = ProblemView.of(problem)
    solution = read_claim(path, view).solution
    for fault in view.wrong_ends(solution):
        raise claims.WrongSolutionError(f"{path}: {fault}")
    return solution


def read_claim(path: Path, view: ProblemView) -> claims.Claim:
    """Read a solution from JSON, a table, a TSPLIB tour, a QAPLIB `.sln` or a list of labels.

    Raises `WrongSolutionError` if an item is unknown, missing or repeated, and `InputError` if the
    file cannot be understood.
    """
    raw = read_bytes(path)
    if is_workbook(raw):
        return read_workbook(path, raw, view)
    content, suffix = text_of(path, raw), path.suffix.lower()
    if not content.strip():
        raise InputError(f"{path}: is empty")
    if content.lstrip().startswith("{") or suffix == ".json":
        return _from_json(path, content, view)
    if suffix == ".sln":
        return _from_sln(path, content, view)
    if suffix != ".tour" and (claim := read_csv(path, content, view)):
        return claim
    if suffix != ".tour" and not looks_like_tsplib(content):
        return read_labels(path, content, view)
    if not isinstance(view.space, Tour):
        raise InputError(f"{path}: is a TSPLIB file, but the instance is no TSP")
    return read_tour(path, content, view.labels)


def _from_json(path: Path, content: str, view: ProblemView) -> claims.Claim:
    """Read a JSON result. Its indices, its labels and its table must agree, if it has them."""
    fields, kind = _fields(path, content), view.report.name
    indices, rows, labels = (_list(path, fields, key) for key in ("solution", kind, "labels"))
    if rows is not None:
        try:
            claim = from_rows(
                path, [_row(f"{path}, {kind}[{i}]", r) for i, r in enumerate(rows)], view
            )
        except claims.UnreadableTableError:
            claim = claims.Claim(_from_indices(path, indices or [], view), notes=[_UNCHECKED])
    elif indices is not None:
        claim = claims.Claim(_from_indices(path, indices, view))
    else:
        raise InputError(f"{path}: has no solution")
    faults = [*claim.faults]
    if indices is not None and _from_indices(path, indices, view) != claim.solution:
        faults.append(f"{path}: its solution and its {kind} differ")
    elif labels is not None and not _are_its_labels(labels, claim.solution, view):
        faults.append(f"{path}: its labels are not those of its solution in this instance")
    objective = fields.get("objective")
    stated = None if objective is None else claims.Stated(f"{path}, objective", str(objective))
    return dataclasses.replace(claim, objective=stated, faults=faults)


def _fields(path: Path, content: str) -> dict[str, Any]:
    """Parse a JSON result. Decimals stay text, so that they keep every digit."""
    try:
        fields = json.loads(content.strip(), parse_float=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path}: is not a JSON object, as --output and --json write one")
    stated = str(fields.get("format_version") or FORMAT_VERSION)
    version = claims.whole(f"{path}, format_version", stated)
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: has format_version {version}; upgrade secateur to read it")
    return fields


def _list(path: Path, fields: dict[str, Any], key: str) -> list[Any] | None:
    if not isinstance(value := fields.get(key), list | None):
        raise InputError(f"{path}: {key} must be a list")
    return value


def _row(where: str, row: Any) -> StatedRow:
    if not isinstance(row, dict):
        raise InputError(f"{where}: must be an object")
    return StatedRow(where, {key: "" if cell is None else str(cell) for key, cell in row.items()})


def _from_indices(path: Path, indices: list[Any], view: ProblemView) -> list[int]:
    space = view.space
    if len(indices) != space.size:
        found = f"{counted(len(indices), 'item')}, not {space.size:,}"
        raise claims.WrongSolutionError(f"{path}: the solution has {found}")
    wheres = [f"{path}, solution[{position}]" for position in range(space.size)]
    items = [
        claims.within(where, claims.whole(where, str(index)), size, "the index")
        for where, index, size in zip(wheres, indices, space.sizes, strict=True)
    ]
    if is_distinct(space):
        claims.distinct(zip(wheres, items, strict=True), view.labels, "item")
    return items


def _are_its_labels(labels: list[Any], solution: list[int], view: ProblemView) -> bool:
    is_selection = isinstance(view.space, Binary) and view.has_labels
    names = Names(view.labels if view.has_labels else range(max(solution) + 1))
    items = [item for item, bit in enumerate(solution) if bit] if is_selection else solution
    return len(labels) == len(items) and all(map(names.may_be, map(str, labels), items))


def _from_sln(path: Path, content: str, view: ProblemView) -> claims.Claim:
    """Read a `.sln`. A few of QAPLIB's hold the inverse permutation, as their cost reveals."""
    size = view.space.size
    if not is_distinct(view.space):
        raise InputError(f"{path}: holds a permutation, which this problem's solutions are not")
    lines = split_words(content)
    words = [(f"{path}, line {line.number}", word) for line in lines for word in line.words]
    malformed = f"{path}: must hold the size {size}, a cost, and {size} more numbers"
    if len(words) < 2:
        raise InputError(malformed)
    stated, cost = claims.Stated(*words[1]), claims.readings(*words[1])[-1]
    numbers = [(where, claims.whole(where, word)) for where, word in words[2:]]
    if claims.whole(*words[0]) != size or len(numbers) != size:
        raise claims.WrongSolutionError(malformed)
    first = 0 if min(number for _, number in numbers) == 0 else 1
    found = ((at, claims.within(at, number, size, "a number", first)) for at, number in numbers)
    items = claims.distinct(found, range(first, first + size), "the number")
    inverse = sorted(range(size), key=items.__getitem__)
    totals = (view.table(each).total for each in (items, inverse))
    if [total is not None and agrees(cost, total) for total in totals] == [False, True]:
        note = "the file holds the inverse permutation, as a few of QAPLIB's do"
        return claims.Claim(inverse, stated, notes=[note])
    return claims.Claim(items, stated)
