"""The command `secateur study`."""

import dataclasses
import shlex
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from secateur.cli import exits
from secateur.cli.instance import InstanceOptions
from secateur.cli.method import MethodOptions
from secateur.cli.numbers import number
from secateur.cli.options import WATTS, option, with_groups
from secateur.common import errors


@dataclass(frozen=True)
class _Instances(InstanceOptions):
    instance: Annotated[  # type: ignore[assignment]
        list[str], typer.Argument(metavar="INSTANCE...", help="Each as for solve.")
    ]


@with_groups
def study(
    output: Annotated[str, option("DIR", "The folder of the results and the report.")],
    instances: _Instances,
    method: Annotated[
        list[str] | None,
        option(
            "NAME",
            'As for solve, and with any settings in quotes: "tabu --neighbourhood swap", or '
            '"exact --bound johnson". May be repeated. By default auto.',
        ),
    ] = None,
    seeds: Annotated[int, option("N", "Run each with the seeds 0 to N - 1.")] = 10,
    time_limit: Annotated[float | None, option("SECONDS", "Of each run's search.")] = None,
    iterations: Annotated[int | None, option("N", "Of each walk of a heuristic.")] = None,
    stagnation: Annotated[
        int | None, option("N", "Stop a heuristic after so many iterations in vain.")
    ] = None,
    cutoff: Annotated[
        str | None,
        option("V", "Exact methods seek only better solutions. best-known gives each instance's."),
    ] = None,
    policy: Annotated[str | None, option("NAME", "Of the heuristics, as for solve.")] = None,
    memory: Annotated[
        str | None, option("SIZE", "For the states that each run keeps, such as 500M or 2G.")
    ] = None,
    watts: Annotated[str | None, WATTS] = None,
    device: Annotated[
        str, option("DEVICES", "cpu, gpu, or a list like gpu:0,gpu:2. Each run gets one card.")
    ] = "cpu",
    threads: Annotated[int, option("N", "CPU threads of each run.")] = 1,
    jobs: Annotated[
        int | None, option("N", "Runs side by side; by default as many as there is room for.")
    ] = None,
    cluster: Annotated[
        str | None, option("ADDRESS", "A Dask scheduler's address, local:N or mpi.")
    ] = None,
    best_known: Annotated[
        str | None,
        option("FILE", "A CSV file or workbook with the columns instance and best_known."),
    ] = None,
    target_gap: Annotated[
        float, option("PERCENT", "Report the time to come so close to the best value.")
    ] = 0,
    quiet: Annotated[bool, typer.Option("--quiet", help="No line for each run.")] = False,
) -> None:
    """Run methods on instances with several seeds, and write tables, tests and plots.

    Started again, it goes on where it stopped.
    """
    exits.end_on_signals()

    from secateur.studies import api
    from secateur.studies.names import instance_names

    try:
        methods = {" ".join(text.split()): _method(text) for text in method or ["auto"]}
        options: dict[str, Any] = dict(vars(instances))
        texts = options.pop("instance")
        sources = {
            name: _source(InstanceOptions(text, **options))
            for name, text in zip(instance_names(texts), texts, strict=True)
        }
        report = api.study(
            sources,
            methods,
            output=output,
            seeds=seeds,
            time_limit=time_limit,
            iterations=iterations,
            stagnation=stagnation,
            cutoff=cutoff if cutoff is None or cutoff[:1].isalpha() else number("cutoff", cutoff),
            policy=policy,
            memory=memory,
            watts=watts,
            device=device,
            threads=threads,
            jobs=jobs,
            cluster=cluster,
            best_known=best_known,
            target_gap=target_gap,
            progress=not quiet,
        )
    except errors.InputError as error:
        exits.fail(error, exits.BAD_INPUT)
    except (errors.BreakdownError, errors.GpuError, errors.VerificationError) as error:
        exits.fail(error, exits.FAILURE)
    print(report, flush=True)


def _source(instance: InstanceOptions) -> Any:
    from secateur.studies.entries import Source

    return Source(instance.read(), lambda **own: dataclasses.replace(instance, **own).read())


def _method(text: str) -> Any:
    """Parse a method's name and the settings that follow it, as `solve` would."""
    found = []

    @with_groups
    def note(
        method: MethodOptions,
        bound: str | None = None,
        branching: str | None = None,
        policy: str | None = None,
    ) -> None:
        found.append((method.chosen(), {"bound": bound, "branching": branching, "policy": policy}))

    parser = typer.Typer(add_completion=False, rich_markup_mode=None)
    parser.command(add_help_option=False)(note)
    try:
        words = ["--method", *shlex.split(text)]
        typer.main.get_command(parser).main(words, standalone_mode=False)
    except (ValueError, typer.TyperException) as error:
        raise errors.InputError(f"--method {text!r}: {error}") from None
    return found[0]
