"""`read`: from the name of an instance to a problem."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from secateur.errors import InputError
from secateur.formats import generated, workbook
from secateur.formats.benchmarks import Benchmark, is_tsplib
from secateur.formats.decoding import read_bytes, text_of
from secateur.formats.delimited import looks_like_table, read_sheet
from secateur.formats.flowshop import ROWS
from secateur.formats.knapsack import is_pisingers
from secateur.formats.options import Options
from secateur.formats.spreadsheets import Spreadsheet
from secateur.model.checks import one_of
from secateur.model.problem import Problem
from secateur.problems.flowshop.partial import BRANCHING
from secateur.problems.flowshop.problem import BOUNDS as FLOWSHOP_BOUNDS
from secateur.problems.tsp.problem import BOUNDS as TSP_BOUNDS
from secateur.tables.roles import Roles


class _Kind(NamedTuple):
    noun: str
    options: Mapping[str, Collection[str] | None]
    """Each with its choices, if they can be listed."""


PROBLEMS = ("flowshop", "qap", "tsp", "knapsack")
_KINDS = {
    "flowshop": _Kind(
        "a flow shop", {"rows": ROWS, "bound": FLOWSHOP_BOUNDS, "branching": BRANCHING}
    ),
    "qap": _Kind("a QAP", {}),
    "tsp": _Kind("a TSP", {"bound": TSP_BOUNDS, "start": None, "end": None, "open": None}),
    "knapsack": _Kind("a knapsack", {"capacity": None}),
    "queens": _Kind("a board for queens", {"symmetry": None, "granularity": None}),
    "perceptron": _Kind("a permuted perceptron", {}),
}


def read(
    instance: str | os.PathLike[str],
    *,
    problem: str | None = None,
    rows: str | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    machines: Sequence[str] | None = None,
    bound: str | None = None,
    branching: str | None = None,
    start: int | str | None = None,
    end: int | str | None = None,
    open: bool = False,
    capacity: float | Decimal | str | None = None,
    symmetry: bool = True,
    granularity: int | None = None,
) -> Problem:
    """The problem in a file, or a generated one.

    Parameters
    ----------
    instance
        A file: CSV, TSV, xlsx, or in the layout of a benchmark library. `FILE:NAME` or `FILE:3`
        picks one of its sheets or instances, and `FILE:A+B` two sheets for a QAP. Unless a file has
        that name: `ta001` to `ta120`; `queens:N`; or `perceptron:MxN`, `atsp-random:N`,
        `atsp-flow:N` or `atsp-coin:N`, each with an optional `:SEED`. The last two are our
        reconstruction of published families, not the published instances.
    problem
        `flowshop`, `qap`, `tsp` or `knapsack`. By default the file's headings or first lines say
        which.
    rows
        `jobs` or `machines`: what a row of a flow shop's times stands for. Needed for a square
        table without names or Taillard's header, and for a spreadsheet with a row for each machine
        that does not say so.
    columns
        The role of a column, by its heading, where that does not show it: `name`, `machine`, `x`,
        `y`, `z`, `latitude`, `longitude`, `weight`, `value` or `ignore`; or `no-skip`, for a
        machine at which a job waits its turn even if its time is 0.
    ignore
        The headings of columns, or the names of rows, to leave out.
    machines
        The headings of all of a flow shop's machines, in the order that jobs pass them.
    bound, branching
        See `flowshop` and, for `bound`, `tsp`.
    start, end, open
        See `tsp`. Here a city is named by its label: its name or number in the file, or else
        its place from 1.
    capacity
        Of a knapsack, in place of any that the file states.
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
    for key, flag in ("open", open), ("symmetry", symmetry):
        if flag not in (True, False, None):
            raise InputError(f"{key} must be True or False, not {flag!r}")
    given: Options = {
        "rows": rows,
        "bound": bound,
        "branching": branching,
        "start": start,
        "end": end,
    }
    given |= {"capacity": capacity, "granularity": granularity}
    options = {key: value for key, value in given.items() if value is not None}
    options |= {"open": True} if open else {}
    options |= {} if symmetry in (True, None) else {"symmetry": False}
    kind = None if problem is None else one_of("problem", problem, PROBLEMS)
    name, roles = os.fspath(instance), Roles.of(columns, ignore, machines)
    for pattern, own_kind, generate in () if _is_readable(name) else generated.GENERATORS:
        if re.fullmatch(pattern, name.lower()):
            if kind not in (None, own_kind):
                raise InputError(f"{name}: is {_KINDS[own_kind].noun}, not {_KINDS[kind].noun}")
            roles.check_none(name)
            return generate(name.lower(), _checked(name, own_kind, options))

    source = _open(*_locate(name), kind, options, roles)
    return source.problem(_checked(name, source.kind, options))


def _open(
    file: str, choice: str | None, kind: str | None, options: Options, roles: Roles
) -> Spreadsheet | Benchmark:
    path = Path(file)
    content = read_bytes(path)
    if workbook.is_workbook(content):
        return Spreadsheet(file, workbook.read_sheets(file, content, choice), kind, options, roles)
    text = text_of(path, content)
    if (
        is_tsplib(path, text)
        or is_pisingers(text)
        or not looks_like_table(text, path.suffix.lower())
    ):
        roles.check_none(file)
        return Benchmark(
            file, choice, text, kind or ("knapsack" if "capacity" in options else None)
        )
    if choice is not None:
        raise InputError(f"{file}: has no sheets; leave out :{choice}")
    return Spreadsheet(file, [read_sheet(file, text)], kind, options, roles)


def _checked(name: str, kind: str, options: Options) -> Options:
    own = _KINDS[kind]
    for key, value in options.items():
        if key not in own.options:
            takers = " or ".join(other.noun for other in _KINDS.values() if key in other.options)
            raise InputError(f"{name}: is {own.noun}, and the option {key} is for {takers}")
        if choices := own.options[key]:
            one_of(f"{key} for {own.noun}", value, choices)
    return options


def _locate(instance: str) -> tuple[str, str | None]:
    """The file, and which of its instances is wanted."""
    if _is_readable(instance):
        return instance, None
    file, _, choice = instance.rpartition(":")
    if _is_readable(file):
        return file, choice
    if os.path.isdir(instance):
        raise InputError(f"{instance}: is a folder, not a file")
    raise InputError(f"{instance}: is neither a file nor one of {', '.join(generated.NAMES)}")


def _is_readable(path: str) -> bool:
    return os.path.exists(path) and not os.path.isdir(path)  # a pipe will do
