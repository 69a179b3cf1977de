"""`secateur solve`."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from secateur.cli.exits import BAD_INPUT, FAILURE, end_on_signals, fail, leave, note_signals
from secateur.cli.instance import Instance, option, with_instance
from secateur.errors import BreakdownError, InputError, VerificationError


@with_instance
def solve(
    instance: Instance,
    method: Annotated[
        str,
        option(
            "NAME",
            "auto (60 s unless a proof is in sight), exact, enumerate, bound, hill-climbing, "
            "tabu, annealing, ils, vns, grasp, iterated-greedy, genetic, ant-system or mmas.",
        ),
    ] = "auto",
    device: Annotated[str, option("DEVICES", "auto, cpu, gpu, or a list like gpu:0,cpu.")] = "auto",
    threads: Annotated[int | None, option("N", "CPU threads; by default one a core.")] = None,
    time_limit: Annotated[float | None, option("SECONDS", "Of search; compiling is extra.")] = None,
    iterations: Annotated[int | None, option("N", "Of each walk of a heuristic.")] = None,
    stagnation: Annotated[
        int | None, option("N", "Stop a heuristic after so many iterations in vain.")
    ] = None,
    target: Annotated[str | None, option("V", "Stop at a solution as good as V.")] = None,
    neighbourhood: Annotated[
        str | None, option("NAMES", "A heuristic's moves, such as swap,insertion or 2-flip.")
    ] = None,
    walks: Annotated[int | None, option("N", "Runs of a heuristic on each device.")] = None,
    parallel: Annotated[
        str | None, option("LEVEL", "Threads share: algorithm (nothing) or iteration (moves).")
    ] = None,
    islands: Annotated[
        str | None, option("TOPOLOGY", "Walks pass solutions on: ring, random, complete or none.")
    ] = None,
    ants: Annotated[int | None, option("N", "Of a colony.")] = None,
    alpha: Annotated[float | None, option("X", "Ants: the weight of trails.")] = None,
    beta: Annotated[float | None, option("X", "Ants: the weight of desirability.")] = None,
    rho: Annotated[float | None, option("X", "Ants: the share that evaporates.")] = None,
    candidates: Annotated[
        int | None, option("N", "Ants: the near cities that they choose from; 0 for all.")
    ] = None,
    local_search: Annotated[
        bool | None,
        typer.Option("--local-search/--no-local-search", help="For ants and for genetic."),
    ] = None,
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
    interval: Annotated[
        str | None, option("A:B", "Search exactly, and only permutations A to B - 1.")
    ] = None,
    scheme: Annotated[
        str | None,
        option(
            "NAME", "Search exactly: ivm, two-level, active-set, multi-pool, offload, portfolio."
        ),
    ] = None,
    stealing: Annotated[
        str | None,
        option("NAMES", "Threads: random, ring, largest, honest. GPUs: global, ring, hypercube."),
    ] = None,
    trigger: Annotated[
        float | None, option("SHARE", "Of a GPU's explorers, idle before work is shared out.")
    ] = None,
    explorers: Annotated[
        int | None, option("N", "Of an exact search: on a GPU, or a scheme's batch.")
    ] = None,
    depth: Annotated[int | None, option("N", "Of the roots of active-set.")] = None,
    batch: Annotated[
        str | None, option("m:M", "The fewest and most nodes that multi-pool sends at a time.")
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
    end_on_signals()

    from secateur.cli.delivery import Delivery
    from secateur.formats.solutions import read_solution
    from secateur.progress import Display, Quiet
    from secateur.request import Request
    from secateur.running import run
    from secateur.tables.grid import calls_for_attention
    from secateur.targets.cuda import GpuError
    from secateur.wording import printable

    try:
        moves = None if neighbourhood is None else [n.strip() for n in neighbourhood.split(",")]
        exact = {
            "interval": None if interval is None else _pair("interval", interval, "0:5040"),
            "scheme": scheme,
            "stealing": stealing,
            "trigger": trigger,
            "explorers": explorers,
            "depth": depth,
            "batch": None if batch is None else _pair("batch", batch, "25:50000"),
        }
        chosen = _method(
            method,
            {key: value for key, value in exact.items() if value is not None},
            neighbourhood=moves,
            walks=walks,
            parallel=parallel,
            islands=islands,
            ants=ants,
            alpha=alpha,
            beta=beta,
            rho=rho,
            candidates=candidates,
            local_search=local_search,
        )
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
            target=None if target is None else _number("target", target),
            cutoff=None if cutoff is None else _number("cutoff", cutoff),
            all=all_optima,
            keep=keep,
            initial=None if initial is None else read_solution(Path(initial), found),
            policy=policy,
            energy_limit=energy_limit,
            checkpoint=checkpoint,
            checkpoint_interval=checkpoint_interval,
            cluster=cluster,
        )
        signals = note_signals(keeps_progress=checkpoint is not None)
        monitor = Quiet(signals) if quiet else Display(signals)
        monitor.notice(found.name)
        if quiet and calls_for_attention(found.name):
            print(printable(found.name), file=sys.stderr)
        result = run(request, monitor)
    except InputError as error:
        fail(error, BAD_INPUT)
    except (BreakdownError, GpuError, VerificationError) as error:
        fail(error, FAILURE)
    if not delivery.deliver(result, monitor.notice):
        leave(FAILURE)
    leave(128 + signals[0] if signals else 0)


def _method(name: str, exact: dict[str, Any], **settings: Any) -> Any:
    """The name, or the method with the settings that were given."""
    from dataclasses import fields

    from secateur.exact.settings import Exact
    from secateur.methods import HEURISTICS

    given = {key: value for key, value in settings.items() if value is not None}
    for key in given:
        takers = [n for n, kind in HEURISTICS.items() if key in {f.name for f in fields(kind)}]
        if name not in takers:
            flag = f"--{key.replace('_', '-')}"
            raise InputError(f"{flag} is not for the method {name}, but for {', '.join(takers)}")
    if exact and name not in ("auto", "exact"):
        raise InputError(f"--{next(iter(exact))} is not for the method {name}, but for exact")
    if exact:
        return Exact(**exact)
    return HEURISTICS[name](**given) if given else name


def _number(name: str, text: str) -> float:
    """An integer keeps all its digits, which a float would not."""
    try:
        return int(text) if re.fullmatch(r"[-+]?[0-9]+", text.strip()) else float(text)
    except ValueError:
        raise InputError(f"{name} must be a number, not {text!r}") from None


def _pair(name: str, text: str, example: str) -> tuple[int, int]:
    ends = re.fullmatch(r"([0-9]+):([0-9]+)", text.strip())
    if ends is None:
        raise InputError(f"{name} must be two whole numbers like {example}, not {text!r}")
    sys.set_int_max_str_digits(0)  # 2000! has more digits than Python converts by default
    return int(ends[1]), int(ends[2])
