"""The command `secateur solve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from secateur.cli import exits
from secateur.cli.instance import InstanceOptions
from secateur.cli.method import MethodOptions
from secateur.cli.numbers import number
from secateur.cli.options import WATTS, option, with_groups
from secateur.common import errors


@with_groups
def solve(
    instance: InstanceOptions,
    method: MethodOptions,
    device: Annotated[str, option("DEVICES", "auto, cpu, gpu, or a list like gpu:0,cpu.")] = "auto",
    threads: Annotated[int | None, option("N", "CPU threads; by default one a core.")] = None,
    time_limit: Annotated[float | None, option("SECONDS", "Of search; compiling is extra.")] = None,
    iterations: Annotated[int | None, option("N", "Of each walk of a heuristic.")] = None,
    stagnation: Annotated[
        int | None, option("N", "Stop a heuristic after so many iterations in vain.")
    ] = None,
    target: Annotated[str | None, option("V", "Stop at a solution as good as V.")] = None,
    policy: Annotated[
        str | None,
        option(
            "NAME",
            "What a heuristic's faster devices do with their slack: equal, deep-search, "
            "deep-search-restart or save-energy.",
        ),
    ] = None,
    energy_limit: Annotated[
        float | None, option("JOULES", "Stop once the devices have used so much.")
    ] = None,
    watts: Annotated[str | None, WATTS] = None,
    memory: Annotated[
        str | None, option("SIZE", "For the states that each device keeps, such as 500M or 2G.")
    ] = None,
    checkpoint: Annotated[
        str | None, option("FILE", "Keep the progress here, and resume from it.")
    ] = None,
    checkpoint_interval: Annotated[
        float | None, option("SECONDS", "Between checkpoints; by default 60.")
    ] = None,
    cluster: Annotated[
        str | None, option("ADDRESS", "A Dask scheduler's address, local:N or mpi.")
    ] = None,
    seed: Annotated[int, option("N", "For the heuristic.")] = 0,
    cutoff: Annotated[
        str | None, option("V", "Seek only solutions strictly better than V.")
    ] = None,
    all_optima: Annotated[
        bool, typer.Option("--all", help="Count every optimal solution.")
    ] = False,
    keep: Annotated[int, option("N", "Also list up to N of them.")] = 0,
    initial: Annotated[
        str | None, option("FILE", "Start from a solution, in any form that verify reads.")
    ] = None,
    output: Annotated[
        str | None, option("FILE", "Save the solution by name: .csv, .json, .tour or .sln.")
    ] = None,
    plot: Annotated[
        str | None, option("FILE", "Draw the solution and the search: .png or .svg.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    quiet: Annotated[
        bool, typer.Option("--quiet", help="No progress; of notices only what was left out.")
    ] = False,
) -> None:
    """Solve an instance. Ctrl-C prints the best solution so far."""
    exits.end_on_signals()

    from secateur.cli.delivery import Delivery
    from secateur.common.arguments import size_in_bytes
    from secateur.common.wording import printable
    from secateur.model.left_out import in_words
    from secateur.results.verify.files import read_solution
    from secateur.runtime.display import Display, Quiet
    from secateur.runtime.energy.estimate import checked_watts
    from secateur.solver.request import Request
    from secateur.solver.run import run

    try:
        chosen = method.chosen()
        found, delivery = instance.read(), Delivery(json, output, plot)
        delivery.check(found, instance.files(), checkpoint)
        request = Request(
            problem=found,
            method=chosen,
            device=device,
            threads=threads,
            time_limit=time_limit,
            seed=seed,
            iterations=iterations,
            stagnation=stagnation,
            target=None if target is None else number("target", target),
            cutoff=None if cutoff is None else number("cutoff", cutoff),
            all=all_optima,
            keep=keep,
            initial=None if initial is None else read_solution(Path(initial), found),
            policy=policy,
            energy_limit=energy_limit,
            watts=None if watts is None else checked_watts(watts),
            memory=None if memory is None else size_in_bytes("memory", memory),
            checkpoint=checkpoint,
            checkpoint_interval=checkpoint_interval,
            cluster=cluster,
        )
        signals = exits.note_signals()
        monitor = Quiet(signals) if quiet else Display(signals)
        notice = found.name + f"; without {in_words(found.left_out)}" * bool(found.left_out)
        monitor.notice(notice)
        if quiet and (found.left_out or found.guesses):
            print(printable(notice), file=sys.stderr)
        result = run(request, monitor)
    except errors.InputError as error:
        exits.fail(error, exits.BAD_INPUT)
    except (errors.BreakdownError, errors.GpuError, errors.VerificationError) as error:
        exits.fail(error, exits.FAILURE)
    if not delivery.deliver(result, monitor.notice):
        exits.leave(exits.FAILURE)
    exits.leave(128 + signals[0] if signals else 0)
