"""INSTANCE and the options that describe it, for every command that reads one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from secateur.cli.options import option

if TYPE_CHECKING:
    from secateur.model.problem import Problem


@dataclass(frozen=True)
class Instance:
    """The arguments of `read`, by the same names."""

    instance: Annotated[
        str,
        typer.Argument(
            metavar="INSTANCE",
            help="A CSV, TSV, xlsx or benchmark file; FILE:NAME or FILE:3 for one of its sheets or "
            "instances; ta001 to ta120; queens:N; or perceptron:MxN, atsp-random:N, atsp-flow:N "
            "or atsp-coin:N, each with an optional :SEED.",
        ),
    ]
    problem: Annotated[
        str | None, option("KIND", "flowshop, qap, tsp or knapsack, if the file does not say.")
    ] = None
    rows: Annotated[
        str | None, option("jobs|machines", "What a row of a table of times stands for.")
    ] = None
    capacity: Annotated[
        str | None, option("WEIGHT", "Knapsack: what it holds, in place of any in the file.")
    ] = None
    start: Annotated[
        str | None, option("CITY", "TSP: where the route starts, by its name or number.")
    ] = None
    end: Annotated[str | None, option("CITY", "TSP: where it ends, without returning.")] = None
    open: Annotated[
        bool, typer.Option("--open", help="TSP: the route does not return to its start.")
    ] = False
    bound: Annotated[
        str | None,
        option(
            "NAME",
            "Flow shop: auto (default), one-machine, johnson or both. "
            "TSP: held-karp (default), "
            "assignment or root-assignment.",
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
        """The problem that they describe."""
        from secateur.formats.instances import read

        return read(**vars(self))

    def files(self) -> list[str]:
        """Whatever may name a file that is read, with or without a choice after a colon."""
        texts = [value for value in vars(self).values() if isinstance(value, str)]
        return [name for text in texts for name in (text, text.rpartition(":")[0]) if name]
