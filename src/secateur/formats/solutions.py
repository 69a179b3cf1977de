"""A solution in a file, to verify or to start from."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from secateur.errors import InputError
from secateur.formats.claims import (
    Claim,
    Stated,
    WrongSolutionError,
    distinct,
    readings,
    whole,
    within,
)
from secateur.formats.decoding import read_bytes, text_of
from secateur.formats.keywords import looks_like_tsplib
from secateur.formats.names import Names
from secateur.formats.solution_lists import read_labels
from secateur.formats.solution_tables import Row, from_rows, read_csv, read_workbook
from secateur.formats.text import split_words
from secateur.formats.tours import read_tour
from secateur.formats.workbook import is_workbook
from secateur.model.problem import Problem
from secateur.model.spaces import Binary, Tour, is_distinct
from secateur.reports.figures import agrees
from secateur.reports.subject import Subject
from secateur.reports.tables import form_of, tabulate, wrong_ends
from secateur.versions import FORMAT_VERSION
from secateur.wording import counted


def read_solution(path: Path, problem: Problem) -> list[int]:
    """To start from. The file's figures do not matter, so it may be of an earlier instance."""
    subject = Subject.of(problem)
    solution = read_claim(path, subject).solution
    for fault in wrong_ends(subject.space, subject.labels, solution):
        raise WrongSolutionError(f"{path}: {fault}")
    return solution


def read_claim(path: Path, subject: Subject) -> Claim:
    """From JSON, a table, TSPLIB's tour, QAPLIB's `.sln`, or labels.

    Raises `WrongSolutionError` if an item is unknown, missing or repeated, and `InputError` if the
    file cannot be understood.
    """
    raw = read_bytes(path)
    if is_workbook(raw):
        return read_workbook(path, raw, subject)
    content, suffix = text_of(path, raw), path.suffix.lower()
    if not content.strip():
        raise InputError(f"{path}: is empty")
    if content.lstrip().startswith("{") or suffix == ".json":
        return _from_json(path, content, subject)
    if suffix == ".sln":
        return _from_sln(path, content, subject)
    if suffix != ".tour" and (claim := read_csv(path, content, subject)):
        return claim
    if suffix != ".tour" and not looks_like_tsplib(content):
        return read_labels(path, content, subject)
    if not isinstance(subject.space, Tour):
        raise InputError(f"{path}: is a TSPLIB file, but the instance is no TSP")
    return read_tour(path, content, subject.labels)


def _from_json(path: Path, content: str, subject: Subject) -> Claim:
    """A file may give its solution as indices, as labels and as a table. They must agree."""
    fields, kind = _fields(path, content), form_of(subject).kind
    indices, rows, labels = (_list(path, fields, key) for key in ("solution", kind, "labels"))
    if rows is not None:
        claim = from_rows(
            path, [_row(f"{path}, {kind}[{i}]", r) for i, r in enumerate(rows)], subject
        )
    elif indices is not None:
        claim = Claim(_from_indices(path, indices, subject))
    else:
        raise InputError(f"{path}: has no solution")
    faults = [*claim.faults]
    if indices is not None and _from_indices(path, indices, subject) != claim.solution:
        faults.append(f"{path}: its solution and its {kind} differ")
    elif labels is not None and not _are_its_labels(labels, claim.solution, subject):
        faults.append(f"{path}: its labels are not those of its solution in this instance")
    objective = fields.get("objective")
    stated = None if objective is None else Stated(f"{path}, objective", str(objective))
    return dataclasses.replace(claim, objective=stated, faults=faults)


def _fields(path: Path, content: str) -> dict[str, Any]:
    """Decimals stay text, so that they keep every digit."""
    try:
        fields = json.loads(content.strip(), parse_float=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path}: is not a JSON object, as --output and --json write one")
    version = whole(f"{path}, format_version", str(fields.get("format_version") or FORMAT_VERSION))
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: has format_version {version}; upgrade secateur to read it")
    return fields


def _list(path: Path, fields: dict[str, Any], key: str) -> list[Any] | None:
    if not isinstance(value := fields.get(key), list | None):
        raise InputError(f"{path}: {key} must be a list")
    return value


def _row(where: str, row: Any) -> Row:
    if not isinstance(row, dict):
        raise InputError(f"{where}: must be an object")
    return Row(where, {key: "" if value is None else str(value) for key, value in row.items()})


def _from_indices(path: Path, indices: list[Any], subject: Subject) -> list[int]:
    space = subject.space
    if len(indices) != space.size:
        found = f"{counted(len(indices), 'item')}, not {space.size:,}"
        raise WrongSolutionError(f"{path}: the solution has {found}")
    wheres = [f"{path}, solution[{position}]" for position in range(space.size)]
    items = [
        within(where, whole(where, str(index)), size, "the index")
        for where, index, size in zip(wheres, indices, space.sizes, strict=True)
    ]
    if is_distinct(space):
        distinct(zip(wheres, items, strict=True), subject.labels, "item")
    return items


def _are_its_labels(labels: list[Any], solution: list[int], subject: Subject) -> bool:
    is_selection = isinstance(subject.space, Binary) and subject.has_labels
    names = Names(subject.labels if subject.has_labels else range(max(solution) + 1))
    items = [item for item, bit in enumerate(solution) if bit] if is_selection else solution
    return len(labels) == len(items) and all(map(names.may_be, map(str, labels), items))


def _from_sln(path: Path, content: str, subject: Subject) -> Claim:
    """A few of QAPLIB's files hold the inverse permutation. Their stated cost gives them away."""
    size = subject.space.size
    if not is_distinct(subject.space):
        raise InputError(f"{path}: holds a permutation, which this problem's solutions are not")
    lines = split_words(content)
    words = [(f"{path}, line {line.number}", word) for line in lines for word in line.words]
    if len(words) < 2:
        raise InputError(f"{path}: must hold the size {size}, a cost, and {size} more numbers")
    stated, cost = Stated(*words[1]), readings(*words[1])[-1]
    numbers = [(where, whole(where, word)) for where, word in words[2:]]
    if whole(*words[0]) != size or len(numbers) != size:
        wanted = f"the size {size}, a cost, and {size} more numbers"
        raise WrongSolutionError(f"{path}: must hold {wanted}")
    first = 0 if min(number for _, number in numbers) == 0 else 1
    found = ((where, within(where, number, size, "a number", first)) for where, number in numbers)
    items = distinct(found, range(first, first + size), "the number")
    inverse = sorted(range(size), key=items.__getitem__)
    totals = (tabulate(subject, each).total for each in (items, inverse))
    if [total is not None and agrees(cost, total) for total in totals] == [False, True]:
        note = "the file holds the inverse permutation, as a few of QAPLIB's do"
        return Claim(inverse, stated, notes=[note])
    return Claim(items, stated)
