"""`read`: from the name of an instance to a problem."""

import os
import re
from pathlib import Path
from typing import Any

from secateur.errors import InputError
from secateur.formats.flowshop import ROWS, Instance, read_instances
from secateur.model.checks import one_of
from secateur.model.problem import Problem
from secateur.problems.flowshop import data, taillard
from secateur.problems.flowshop.problem import flowshop

PROBLEMS = ("flowshop",)


def read(
    instance: str | os.PathLike[str],
    *,
    problem: str | None = None,
    rows: str | None = None,
    bound: str = "one-machine",
    branching: str = "adaptive",
) -> Problem:
    """The problem in a file, or a generated one.

    Parameters
    ----------
    instance
        A file in the layout of Taillard, of VRF or of the OR-Library; `FILE:NAME` or `FILE:3` for
        one of several instances in a file; or `ta001` to `ta120`, unless a file has that name.
    problem
        The kind of problem: `flowshop`.
    rows
        `jobs` or `machines`: what a row of times stands for. Needed only for a square table that
        does not have Taillard's header.
    bound, branching
        See `flowshop`.

    Raises
    ------
    InputError
        If the file is missing, damaged or ambiguous. The message gives the line and the cause.
    """
    if not isinstance(instance, str | os.PathLike):
        raise InputError(f"instance must be a file or a name like ta021, not {instance!r}")
    if problem is not None:
        one_of("problem", problem, PROBLEMS)
    if rows is not None:
        one_of("rows", rows, ROWS)
    name, times = _find(os.fspath(instance), rows)
    try:
        times = data.checked_times(times)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return flowshop(times, bound=bound, branching=branching, name=name)


def _find(instance: str, rows: str | None) -> tuple[str, Any]:
    """The name to show for an instance, and its times."""
    if _is_readable(instance):
        return instance, _pick(instance, read_instances(Path(instance), rows), None).times
    if generated := re.fullmatch(r"ta([0-9]{1,4})", instance, re.IGNORECASE):
        number = int(generated[1])
        if not 1 <= number <= taillard.COUNT:
            raise InputError(f"{instance}: Taillard's instances are ta001 to ta{taillard.COUNT}")
        return f"ta{number:03}", taillard.times(number)
    file, _, choice = instance.rpartition(":")
    if _is_readable(file):
        return instance, _pick(file, read_instances(Path(file), rows), choice).times
    if os.path.isdir(instance):
        raise InputError(f"{instance}: is a folder, not a file")
    raise InputError(f"{instance}: is neither a file nor one of ta001 to ta{taillard.COUNT}")


def _is_readable(path: str) -> bool:
    return os.path.exists(path) and not os.path.isdir(path)  # a pipe will do


def _pick(file: str, instances: list[Instance], choice: str | None) -> Instance:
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
