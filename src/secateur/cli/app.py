"""The command line's entry point. Commands import what they need late, so `--help` is quick."""

import sys
from typing import Annotated

import typer

from secateur import __version__
from secateur.cli.compare import compare
from secateur.cli.compile import compile
from secateur.cli.devices import devices
from secateur.cli.exits import BAD_INPUT, complain
from secateur.cli.map import node_map
from secateur.cli.solve import solve
from secateur.cli.study import study
from secateur.cli.verify import verify
from secateur.common.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def main() -> None:
    if any(argument.endswith("mpi") for argument in sys.argv[1:]):
        from secateur.cluster.transport import mpi

        mpi.join_job_if_asked(sys.argv[1:])
    try:
        app(prog_name="secateur")
    except InputError as error:
        complain(error)
        sys.exit(BAD_INPUT)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"secateur {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find and prove optimal solutions of combinatorial problems, on CPU threads and GPUs."""


app.command()(solve)
app.command()(verify)
app.command()(study)
app.command()(compare)
app.command("map")(node_map)
app.command()(compile)
app.command()(devices)
