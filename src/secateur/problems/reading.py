"""`read`: from the name of an instance to a problem."""

import datetime
import os
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from secateur.common.arguments import one_of
from secateur.common.decoding import read_bytes, text_of
from secateur.common.errors import InputError
from secateur.model.problem import Problem
from secateur.problems.kind import Kind, Options, Sheets, Text
from secateur.problems.registry import KINDS
from secateur.tables.files import workbook
from secateur.tables.files.delimited import looks_like_table, read_sheet
from secateur.tables.roles import Roles
from secateur.tables.routes import check_no_legs

Amount = float | Decimal | str

_IN_FILES = [name for name, kind in KINDS.items() if kind.from_sheets or kind.from_text]


def read(
    instance: str | os.PathLike[str],
    *,
    problem: str | None = None,
    rows: str | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    machines: Sequence[str] | None = None,
    objective: str | None = None,
    begin: str | datetime.date | datetime.time | None = None,
    changeovers: Any = None,
    no_wait: bool = False,
    speed: Amount | None = None,
    bound: str | None = None,
    branching: str | None = None,
    start: int | str | None = None,
    end: int | str | None = None,
    open: bool = False,
    capacity: Amount | Mapping[str, Amount] | None = None,
    symmetry: bool = True,
    granularity: int | None = None,
) -> Problem:
    """Read a problem from a file, or generate one from its name.

    Parameters
    ----------
    instance
        A file: CSV, TSV, xlsx, or in the layout of a benchmark library. `FILE:NAME` or `FILE:3`
        picks one of its sheets or instances, and `FILE:A+B` two sheets for a QAP. Unless a file has
        that name: `ta001` to `ta120`; `queens:N`; or `perceptron:MxN`, `atsp-random:N`,
        `atsp-flow:N` or `atsp-coin:N`, each with an optional `:SEED`. The last two are our
        reconstruction of published families, not the published instances.
    problem
        `flowshop`, `qap`, `tsp`, `tsptw` or `knapsack`. By default the file's headings or first
        lines say which.
    rows
        `jobs` or `machines`: what a row of a flow shop's times stands for. Needed for a square
        table without names or Taillard's header, and for a spreadsheet with a row for each machine
        that does not say so.
    columns
        The role of a column, by its heading, where that does not show it: `name` or `ignore`; in
        a shop `machine`, `release`, `due`, `weight`, `quantity`, or `no-skip` for a machine at
        which a job waits its turn even if its time is 0; on a route `x`, `y`, `z`, `latitude`,
        `longitude`, `opens`, `closes` or `service`; in a load `weight`, `value` or `quantity`.
    ignore
        The headings of columns, or the names of rows, to leave out.
    machines
        The headings of all of a flow shop's machines, in the order that jobs pass them.
    objective
        See `flowshop` and `tsptw`.
    begin
        When work begins, such as `2027-01-04 08:00` or `08:00`. Dates and times of day count from
        there, and the schedule is shown in them.
    changeovers
        A file with a flow shop's changeover times from each job to each other, for all machines,
        or a mapping from the headings of machines to such files. A matrix will do for a file.
    no_wait
        See `flowshop`.
    speed
        On a route with time windows, the distance that is covered in a unit of time, or a text
        such as `30 km/h`. With latitudes and longitudes it is needed, by default in km/h.
    bound, branching
        See `flowshop` and, for `bound`, `qap` and `tsp`.
    start, end, open
        See `tsp`. Here a city is named by its label: its name or number in the file, or else
        its place from 1.
    capacity
        Of a knapsack, in place of any that the file states. For several limits, a mapping from the
        headings of their columns.
    symmetry, granularity
        See `queens`.

    Returns
    -------
    Problem
        Its `name` says what was read, and `left_out` lists the rows and columns that were not.

    Raises
    ------
    InputError
        If the file is missing, damaged or ambiguous. The message gives the line and the cause.
    """
    if not isinstance(instance, str | os.PathLike):
        raise InputError(f"instance must be a file or a name like ta021, not {instance!r}")
    for key, flag in ("open", open), ("no_wait", no_wait), ("symmetry", symmetry):
        if flag not in (True, False, None):
            raise InputError(f"{key} must be True or False, not {flag!r}")
    given: Options = {"rows": rows, "objective": objective, "bound": bound, "branching": branching}
    given |= {"start": start, "end": end, "capacity": capacity, "granularity": granularity}
    given |= {"begin": begin, "changeovers": changeovers, "speed": speed}
    options = {key: value for key, value in given.items() if value is not None}
    options |= {key: True for key, flag in (("open", open), ("no_wait", no_wait)) if flag}
    options |= {} if symmetry in (True, None) else {"symmetry": False}
    kind = None if problem is None else KINDS[one_of("problem", problem, _IN_FILES)]
    name, roles = os.fspath(instance), Roles.of(columns, ignore, machines)
    for own in () if _is_readable(name) else KINDS.values():
        if own.generator and re.fullmatch(own.generator.pattern, name.lower()):
            if kind not in (None, own):
                raise InputError(f"{name}: is {own.noun}, not {kind and kind.noun}")
            roles.check_none(name)
            _check_options(name, own, options)
            return own.generator.make(name.lower(), options)

    source = _open(*_locate(name), roles, options, is_declared=kind is not None)
    kind = kind or (_kind_of_text(source) if isinstance(source, Text) else _kind_of_sheets(source))
    _check_options(name, kind, options)
    if isinstance(source, Text) and kind.from_text:
        return kind.from_text(source)
    if isinstance(source, Sheets) and kind.from_sheets:
        return kind.from_sheets(source)
    raise InputError(f"{name}: {kind.noun} cannot be read from a file of this form")


def _open(
    file: str, choice: str | None, roles: Roles, options: Options, *, is_declared: bool
) -> Sheets | Text:
    path = Path(file)
    content = read_bytes(path)
    if workbook.is_workbook(content):
        sheets = workbook.read_sheets(file, content, choice)
        return Sheets(file, sheets, roles, options, is_declared)
    text = Text(file, choice, text_of(path, content), options, is_declared)
    is_owned = any(kind.owns_text(text) for kind in KINDS.values())
    if is_owned or not looks_like_table(text.content, path.suffix.lower()):
        roles.check_none(file)
        return text
    if choice is not None:
        raise InputError(f"{file}: has no sheets; leave out :{choice}")
    return Sheets(file, [read_sheet(file, text.content)], roles, options, is_declared)


def _kind_of_text(text: Text) -> Kind:
    """Find the kind of a text. Of several that suit it, prefer one that takes the options."""
    kinds = [kind for kind in KINDS.values() if kind.owns_text(text)]
    kinds = kinds or [kind for kind in KINDS.values() if kind.suits_text(text)]
    kinds.sort(key=lambda kind: not text.options.keys() <= kind.options.keys())
    return next(iter(kinds or KINDS.values()))


def _kind_of_sheets(sheets: Sheets) -> Kind:
    """Find the kind of a spreadsheet: by a sure sign, else by given roles, headings or options."""
    for kind in KINDS.values():
        if kind.owns_sheets(sheets):
            return kind
    grid, roles = sheets.table, set(sheets.roles.given.values())
    if implied := [kind for kind in KINDS.values() if roles.intersection(kind.roles)]:
        return min(implied, key=lambda kind: kind.name)
    kinds = [kind for kind in KINDS.values() if kind.suits_table(grid)]
    if len(kinds) != 1:
        kinds = [kind for kind in kinds or KINDS.values() if sheets.options.keys() & kind.hints]
    if len(kinds) != 1:
        check_no_legs(grid)
        *others, last = (name for name, kind in KINDS.items() if kind.from_sheets)
        raise grid.error(
            f"the headings do not say which problem this is; give --problem {', '.join(others)} "
            f"or {last} (problem= in Python)"
        )
    return kinds[0]


def _check_options(name: str, kind: Kind, options: Options) -> None:
    for key, value in options.items():
        if key not in kind.options:
            takers = " or ".join(other.noun for other in KINDS.values() if key in other.options)
            raise InputError(f"{name}: is {kind.noun}, and the option {key} is for {takers}")
        if choices := kind.options[key]:
            one_of(f"{key} for {kind.noun}", value, choices)


def _locate(instance: str) -> tuple[str, str | None]:
    """Split a name into the file and the choice of an instance in it, if there is one."""
    if _is_readable(instance):
        return instance, None
    file, _, choice = instance.rpartition(":")
    if _is_readable(file):
        return file, choice
    if os.path.isdir(instance):
        raise InputError(f"{instance}: is a folder, not a file")
    names = (name for kind in KINDS.values() if kind.generator for name in kind.generator.examples)
    raise InputError(f"{instance}: is neither a file nor one of {', '.join(names)}")


def _is_readable(path: str) -> bool:
    return os.path.exists(path) and not os.path.isdir(path)  # a pipe will do
