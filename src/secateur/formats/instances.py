"""`read`: from the name of an instance to a problem."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from secateur.errors import InputError
from secateur.formats import flowshop as flowshop_files
from secateur.formats import knapsack as knapsack_files
from secateur.formats import qap as qap_files
from secateur.formats.text import Line, read_words
from secateur.model.checks import one_of
from secateur.model.problem import Problem
from secateur.problems.flowshop import taillard
from secateur.problems.flowshop.partial import BRANCHING
from secateur.problems.flowshop.problem import BOUNDS, flowshop
from secateur.problems.knapsack import knapsack
from secateur.problems.qap.problem import qap

PROBLEMS = ("flowshop", "qap", "knapsack")
_FLOWSHOP_OPTIONS = {"rows": flowshop_files.ROWS, "bound": BOUNDS, "branching": BRANCHING}

Instance = TypeVar("Instance", flowshop_files.Instance, knapsack_files.Instance)


def read(
    instance: str | os.PathLike[str],
    *,
    problem: str | None = None,
    rows: str | None = None,
    bound: str | None = None,
    branching: str | None = None,
) -> Problem:
    """The problem in a file, or a generated one.

    Parameters
    ----------
    instance
        A file; `FILE:NAME` or `FILE:3` for one of several instances in a file; or `ta001` to
        `ta120`, unless a file has that name.
    problem
        `flowshop`, `qap` or `knapsack`. By default the file's first lines say which.
    rows
        `jobs` or `machines`: what a row of a flow shop's times stands for. Needed only for a square
        table that does not have Taillard's header.
    bound, branching
        See `flowshop`.

    Raises
    ------
    InputError
        If the file is missing, damaged or ambiguous. The message gives the line and the cause.
    """
    if not isinstance(instance, str | os.PathLike):
        raise InputError(f"instance must be a file or a name like ta021, not {instance!r}")
    given = {"rows": rows, "bound": bound, "branching": branching}
    options = {k: one_of(k, v, _FLOWSHOP_OPTIONS[k]) for k, v in given.items() if v is not None}
    kind = None if problem is None else one_of("problem", problem, PROBLEMS)
    name = os.fspath(instance)
    is_generated = re.fullmatch(r"ta[0-9]{1,4}", name, re.IGNORECASE) and not _is_readable(name)
    if is_generated:
        return _taillard(name, kind, options)

    file, choice = _locate(name)
    path, lines = Path(file), read_words(Path(file))
    is_guess, kind = kind is None, kind or _recognise(path, lines)
    if kind == "flowshop":
        try:
            shops = flowshop_files.read_instances(path, lines, options.pop("rows", None))
        except InputError as error:
            raise InputError(
                f"{error}" + " (if it is no flow shop, give --problem)" * is_guess
            ) from None
        return _built(name, flowshop, _pick(file, shops, choice).times, **options)
    if options:
        raise InputError(f"{name}: is a {kind}, and {next(iter(options))} is for flow shops")
    if kind == "knapsack":
        sack = _pick(file, knapsack_files.read_instances(path, lines), choice)
        return _built(name, knapsack, sack.profits, sack.weights, sack.capacity)
    if choice is not None:
        raise InputError(f"{file}: holds one QAP; leave out :{choice}")
    return _built(name, qap, *qap_files.read_matrices(path, lines))


def _taillard(name: str, kind: str | None, options: dict[str, str]) -> Problem:
    number = int(name[2:])
    if not 1 <= number <= taillard.COUNT or kind not in (None, "flowshop"):
        raise InputError(f"{name}: Taillard's flow shops are ta001 to ta{taillard.COUNT}")
    options.pop("rows", None)
    return _built(f"ta{number:03}", flowshop, taillard.times(number), **options)


def _built(name: str, build: Callable[..., Problem], *data: Any, **options: str) -> Problem:
    try:
        return build(*data, name=name, **options)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _locate(instance: str) -> tuple[str, str | None]:
    """The file, and which of its instances is wanted."""
    if _is_readable(instance):
        return instance, None
    file, _, choice = instance.rpartition(":")
    if _is_readable(file):
        return file, choice
    if os.path.isdir(instance):
        raise InputError(f"{instance}: is a folder, not a file")
    raise InputError(f"{instance}: is neither a file nor one of ta001 to ta{taillard.COUNT}")


def _recognise(path: Path, lines: list[Line]) -> str:
    if qap_files.looks_like_matrices(path, lines):
        return "qap"
    return "knapsack" if knapsack_files.looks_like_items(lines) else "flowshop"


def _is_readable(path: str) -> bool:
    return os.path.exists(path) and not os.path.isdir(path)  # a pipe will do


def _pick(file: str, instances: Sequence[Instance], choice: str | None) -> Instance:
    if choice is None and len(instances) == 1:
        return instances[0]
    wanted = (choice or "").lower()
    by_name = [each for each in instances if each.name and each.name.lower() == wanted]
    by_number = [
        each for number, each in enumerate(instances, 1) if str(number) == wanted.lstrip("0")
    ]
    matches = by_name + [each for each in by_number if not any(each is other for other in by_name)]
    if len(matches) == 1:
        return matches[0]
    names = [each.name for each in instances if each.name]
    listed = f" or by name ({', '.join(names[:40])}{', ...' * (len(names) > 40)})" if names else ""
    cause = f"has {len(instances)} instances"
    if choice is not None:
        cause = f"has {'more than one' if matches else 'no'} instance {choice!r}"
    raise InputError(
        f"{file}: {cause}; pick one, as in {file}:1, from 1 to {len(instances)}{listed}"
    )
