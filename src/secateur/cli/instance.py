"""INSTANCE and the options that describe it, for every command that reads one."""

import csv
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from secateur.cli.options import option
from secateur.common.errors import InputError
from secateur.common.wording import printable

if TYPE_CHECKING:
    from secateur.model.problem import Problem
_MEANINGS = {"machine": "m for a machine's times", "ignore": "i to ignore it"}


@dataclass(frozen=True)
class InstanceOptions:
    """The arguments of `secateur.read`, as options of the command line."""

    instance: Annotated[
        str,
        typer.Argument(
            metavar="INSTANCE",
            help="A CSV, TSV, xlsx or benchmark file; FILE:NAME or FILE:3 for one of its sheets or "
            "instances; ta001 to ta120; queens:N; or perceptron:MxN, atsp-random:N, atsp-flow:N "
            "or atsp-coin:N, each with an optional :SEED.",
        ),
    ]
    model: Annotated[
        str | None,
        option("FILE.py:FUNCTION", "Your own function from the instance's path to a problem."),
    ] = None
    problem: Annotated[
        str | None,
        option("KIND", "flowshop, qap, tsp, tsptw or knapsack, if the file does not say."),
    ] = None
    rows: Annotated[
        str | None, option("jobs|machines", "What a row of a table of times stands for.")
    ] = None
    column: Annotated[
        list[str] | None,
        option(
            "HEADING=ROLE",
            "What a column is for: name, machine, no-skip, release, due, quantity, x, y, z, "
            "latitude, longitude, opens, closes, service, weight, value or ignore. May be "
            "repeated.",
        ),
    ] = None
    ignore: Annotated[
        list[str] | None, option("HEADING", "A column, or a row, to leave out. May be repeated.")
    ] = None
    machines: Annotated[
        str | None, option("A,B,C", "Flow shop: the columns that are machines, in their order.")
    ] = None
    changeovers: Annotated[
        list[str] | None,
        option(
            "[MACHINE=]FILE",
            "Flow shop: a matrix of changeover times from each job to each other, for all machines "
            "or for one. May be repeated.",
        ),
    ] = None
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Flow shop: a job never waits between machines.")
    ] = False
    begin: Annotated[
        str | None,
        option("WHEN", 'When work begins, as in "2027-01-04 08:00" or 08:00.'),
    ] = None
    capacity: Annotated[
        list[str] | None,
        option(
            "[HEADING=]LIMIT",
            "Knapsack: what it holds, in place of any in the file. Repeat it for several limits.",
        ),
    ] = None
    speed: Annotated[
        str | None,
        option("NUMBER", 'Time windows: such as "30 km/h", or the distance in a unit of time.'),
    ] = None
    start: Annotated[
        str | None, option("CITY", "TSP: where the route starts, by its name or number.")
    ] = None
    end: Annotated[str | None, option("CITY", "TSP: where it ends, without returning.")] = None
    open: Annotated[
        bool, typer.Option("--open", help="TSP: the route does not return to its start.")
    ] = False
    objective: Annotated[
        str | None,
        option(
            "NAME",
            "Flow shop: makespan (default), tardiness (default with due times), flow-time, "
            "late-jobs or max-lateness. Time windows: distance (default) or makespan.",
        ),
    ] = None
    bound: Annotated[
        str | None,
        option(
            "NAME",
            "Flow shop: auto (default), one-machine, johnson or both. "
            "QAP: auto (default), gilmore-lawler or quadratic. "
            "TSP: auto (default), held-karp, assignment or root-assignment.",
        ),
    ] = None
    branching: Annotated[
        str | None, option("NAME", "Flow shop: adaptive (default), alternating or forward.")
    ] = None
    symmetry: Annotated[
        bool,
        typer.Option(
            " /--no-symmetry",
            help="Queens: the plain tree, with the rows in order and no look-ahead.",
            show_default=False,
        ),
    ] = True
    granularity: Annotated[
        int | None, option("G", "Queens with --no-symmetry: check each square G times.")
    ] = None

    def read(self) -> "Problem":
        """Read the problem, and ask on a terminal about columns whose role is unknown."""
        from secateur.problems.reading import read
        from secateur.tables.roles import UnknownRoleError

        if self.model is not None:
            return self._read_with(self.model)
        options = {key: value for key, value in vars(self).items() if key != "model"}
        columns = _roles(options.pop("column") or [])
        options["capacity"] = _by_heading("--capacity", self.capacity, "Volume (m3)=7")
        options["changeovers"] = _by_heading("--changeovers", self.changeovers, "Paint=colours.csv")
        if self.machines is not None:
            names = next(csv.reader([" ".join(self.machines.split())], skipinitialspace=True))
            options["machines"] = [name.strip() for name in names]
        while True:
            try:
                return read(**options, columns=columns)
            except UnknownRoleError as error:
                may_ask = can_ask() and any(map(os.path.isfile, self.files()))  # unlike a pipe
                if not (answers := may_ask and ask_roles(error.headings, error.choices)):
                    raise
                columns |= answers

    def _read_with(self, model: str) -> "Problem":
        from secateur.problems.models import read_with

        for key, usual in vars(InstanceOptions(self.instance, model)).items():
            if getattr(self, key) != usual:
                flag = "--no-symmetry" if key == "symmetry" else f"--{key.replace('_', '-')}"
                raise InputError(f"{flag} is for built-in problems; a model reads its file itself")
        return read_with(model, self.instance)

    def files(self) -> list[str]:
        """List every option that may name an input file, with and without its `:CHOICE`."""
        texts = [value for value in vars(self).values() if isinstance(value, str)]
        texts += [name for each in self.changeovers or () for name in (each, _split(each)[1])]
        return [name for text in texts for name in (text, text.rpartition(":")[0]) if name]


def _split(text: str) -> tuple[str, str]:
    """Split `HEADING=VALUE`. The name of a file may have an equals sign and no heading."""
    heading, _, value = ("", "", text) if os.path.isfile(text) else text.rpartition("=")
    return heading.strip(), value.strip()


def _by_heading(name: str, texts: list[str] | None, example: str) -> str | dict[str, str] | None:
    """Return the one value of a repeatable option, or its values by the headings that they name."""
    pairs = [*dict.fromkeys(map(_split, texts or ()))]
    if len(pairs) < 2 and not any(heading for heading, _ in pairs):
        return pairs[0][1] if pairs else None
    if not all(heading for heading, _ in pairs) or len(dict(pairs)) < len(pairs):
        advice = f'each must name a column of its own, as in {name} "{example}"'
        raise InputError(f"{name} is given several times, so {advice}")
    return dict(pairs)


def _roles(pairs: list[str]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for pair in pairs:
        heading, _, role = (part.strip() for part in pair.rpartition("="))
        if not heading:
            raise InputError(f"--column takes HEADING=ROLE, as in Kiln=machine, not {pair!r}")
        if roles.setdefault(heading, role) != role:
            raise InputError(f"{heading} is given two roles, {roles[heading]} and {role}")
    return roles


def can_ask() -> bool:
    """Whether a user at a terminal can see a prompt and answer it."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask_roles(headings: Sequence[str], choices: Sequence[str]) -> dict[str, str] | None:
    """Prompt for the role of each column. Return None if the user gives up."""
    roles: dict[str, str] = {}
    offer = ", ".join(_MEANINGS[choice] for choice in choices)
    for heading in headings:
        while heading not in roles:
            question = f"What is the column {heading} for? Type {offer}, or Enter to stop: "
            print(printable(question), end="", file=sys.stderr, flush=True)
            if not (answer := sys.stdin.readline().strip().lower()):
                return None
            roles.update((heading, choice) for choice in choices if choice.startswith(answer))
    return roles
