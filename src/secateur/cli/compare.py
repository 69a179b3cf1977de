"""The command `secateur compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from secateur.common.wording import encodable, printable


def compare(
    results: Annotated[
        list[str], typer.Argument(metavar="RESULT.json...", help="Files written by solve --json.")
    ],
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also draw them, in a .png or .svg file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the table as JSON.")] = False,
) -> None:
    """Tabulate and plot the time, quality and energy of runs."""
    import json

    from secateur.cli.table import tabulate
    from secateur.results.comparison import cautions, line_up, to_fields
    from secateur.results.saved_runs import read_run

    rows = line_up([read_run(Path(name)) for name in results])
    if plot is not None:
        from secateur.results.plots.runs import plot_runs

        plot_runs(rows, Path(plot))
    print(encodable(json.dumps(to_fields(rows)) if as_json else tabulate(rows)), flush=True)
    for caution in cautions(rows):
        print(f"warning: {printable(caution)}", file=sys.stderr)
