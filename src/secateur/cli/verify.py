"""The command `secateur verify`."""

from pathlib import Path
from typing import Annotated

import typer

from secateur.cli.exits import FAILURE, end_on_signals
from secateur.cli.instance import InstanceOptions
from secateur.cli.options import with_groups
from secateur.common.wording import encodable, printable


@with_groups
def verify(
    instance: InstanceOptions,
    solution: Annotated[
        str,
        typer.Argument(
            metavar="SOLUTION", help="A file from --output or --json, a .tour, a .sln or labels."
        ),
    ],
) -> None:
    """Recompute a solution, and check what its file says.

    It does not check optimality. The exit status is 0 if the solution is complete and feasible and
    each figure agrees, 1 if not, and 2 if a file cannot be read.
    """
    end_on_signals()

    from secateur.model.left_out import in_words
    from secateur.results.claims import WrongSolutionError
    from secateur.results.report import ProblemView
    from secateur.results.verify.files import read_claim
    from secateur.results.verify.verdict import verdict_on

    problem = instance.read()
    view = ProblemView.of(problem)
    try:
        found = verdict_on(problem, view, read_claim(Path(solution), view))
        lines, is_sound = found.lines(), found.is_sound
    except WrongSolutionError as error:
        lines = [("verdict", "wrong: not a solution of this instance"), ("reason", str(error))]
        is_sound = False
    left_out = [("left out", in_words(problem.left_out))] * bool(problem.left_out)
    for heading, text in [("instance", problem.name), *left_out, *lines]:
        print(encodable(f"{heading:<10} {printable(text)}"))
    raise typer.Exit(0 if is_sound else FAILURE)
