"""The command `secateur map`."""

from pathlib import Path
from typing import Annotated

import typer

from secateur.cli import exits
from secateur.cli.instance import InstanceOptions
from secateur.cli.numbers import number, pair
from secateur.cli.options import option, with_groups
from secateur.common import errors


@with_groups
def node_map(
    instance: InstanceOptions,
    parts: Annotated[int, option("N", "The number of subintervals.")] = 1000,
    interval: Annotated[str | None, option("A:B", "Map only solutions A to B - 1.")] = None,
    cutoff: Annotated[
        str | None, option("V", "For every subinterval. By default, the optimum is sought first.")
    ] = None,
    time_limit: Annotated[float | None, option("SECONDS", "For each subinterval.")] = None,
    device: Annotated[str, option("DEVICES", "cpu, gpu, or a list like gpu:0,cpu.")] = "cpu",
    threads: Annotated[int | None, option("N", "CPU threads; by default one a core.")] = None,
    output: Annotated[str | None, option("FILE", "Save the counts: .csv.")] = None,
    plot: Annotated[str | None, option("FILE", "Draw the map: .png or .svg.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="No progress.")] = False,
) -> None:
    """Count and plot the nodes in each subinterval of the solutions."""
    exits.end_on_signals()

    from secateur.exact.settings import Exact
    from secateur.results.drawing.canvas import picture_format
    from secateur.results.node_map import HEADER, check_format
    from secateur.results.saving import check_writable
    from secateur.solver.node_maps import map_nodes
    from secateur.solver.request import Request

    try:
        for name, check in ((output, check_format), (plot, picture_format)):
            if name is not None:
                check(Path(name))
                check_writable(Path(name), HEADER)
        ends = None if interval is None else pair("interval", interval, "0:5040")
        request = Request(
            problem=instance.read(),
            method=Exact(interval=ends),
            cutoff=None if cutoff is None else number("cutoff", cutoff),
            time_limit=time_limit,
            device=device,
            threads=threads,
        )
        signals = exits.note_signals()
        found = map_nodes(request, parts, signals, progress=not quiet)
        print(found.to_json() if json else found, flush=True)
        if output is not None:
            found.write(output)
        if plot is not None:
            found.plot(plot)
    except errors.InputError as error:
        exits.fail(error, exits.BAD_INPUT)
    except (errors.GpuError, errors.VerificationError) as error:
        exits.fail(error, exits.FAILURE)
    exits.leave(128 + signals[0] if signals else 0)
