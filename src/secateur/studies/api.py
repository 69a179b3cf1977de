"""`study`, the entry point from Python."""

import math
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from secateur.common.arguments import real_number, size_in_bytes, whole_number
from secateur.common.errors import InputError
from secateur.common.wording import abridged, counted, number, printable
from secateur.exact.settings import Beam, Exact
from secateur.model.left_out import in_words
from secateur.model.methods import Method
from secateur.model.problem import Problem
from secateur.problems.models import Model
from secateur.results.saving import checked_path
from secateur.runtime.energy.estimate import checked_watts
from secateur.studies.best_known import best_known_of
from secateur.studies.design import Design, Settings
from secateur.studies.entries import named_methods, named_sources
from secateur.studies.folder import Folder
from secateur.studies.places import Demand
from secateur.studies.pools import pool_for
from secateur.studies.records import Record
from secateur.studies.report import Study
from secateur.studies.running import run_all
from secateur.studies.samples import Samples
from secateur.targets import compilers
from secateur.targets.device import Notify

Instance = str | os.PathLike[str] | Problem
AnyMethod = str | Exact | Beam | Method | tuple[str | Exact | Beam | Method, Mapping[str, str]]


def study(
    instances: Iterable[Instance] | Mapping[str, Instance],
    methods: Iterable[AnyMethod] | Mapping[str, AnyMethod] = ("auto",),
    *,
    output: str | os.PathLike[str],
    seeds: int | Iterable[int] = 10,
    model: str | Model | None = None,
    time_limit: float | None = None,
    iterations: int | None = None,
    stagnation: int | None = None,
    cutoff: float | str | Mapping[str, float] | None = None,
    policy: str | None = None,
    memory: float | str | None = None,
    watts: float | str | Mapping[str, float] | None = None,
    device: str = "cpu",
    threads: int = 1,
    jobs: int | None = None,
    cluster: Any = None,
    best_known: str | os.PathLike[str] | Mapping[str, float] | None = None,
    target_gap: float = 0,
    progress: bool = False,
) -> Study:
    """Run each method on each instance with each seed, and report on them.

    Each run is saved as it ends, and only those that `output` lacks are done. So a study goes on
    where it stopped, and may be given more instances, methods or seeds later.

    Parameters
    ----------
    instances
        Files or names as for `read`, or problems. A mapping gives each a name of your choice.
    methods
        As for `solve`. A mapping gives each a name of your choice. A pair like
        `("exact", {"bound": "johnson"})` gives a method its own `bound` or `branching`, as for
        `read`, or its own `policy`.
    output
        The folder of the results and the report. It must be new, empty, or this study's.
    seeds
        The seeds, or their number if they are to count from 0.
    model
        A function from an instance's path to its problem, or `path.py:function`, to use in place
        of `read`.
    time_limit, iterations, stagnation
        The limits of each run, as for `solve`. The last two leave exact methods alone.
    cutoff
        Exact methods seek only solutions that are strictly better: than this number, than each
        instance's in a mapping, or with `best-known` than each instance's best known value.
    policy, memory, watts
        As for `solve`. The policy leaves exact methods alone.
    device
        `cpu`; `gpu`, which gives each run one card; or the cards to deal out, as in `gpu:0,gpu:2`.
    threads
        The CPU threads of each run.
    jobs
        The runs that go side by side. By default as many as can without sharing a core or a card.
    cluster
        A Dask client, a scheduler's address, `local:N` or `mpi`, whose workers take whole runs.
    best_known
        The best known objective of each instance: a mapping, or a CSV file or workbook with the
        columns `instance` and `best_known`.
    target_gap
        The report's time to target is that to come within so many per cent of the best value.
    progress
        Show a line for each run on standard error.

    Returns
    -------
    Study
        The tables of the report, which is also written to `output`.

    Raises
    ------
    InputError
        If an argument is wrong, or `output` holds runs with other settings, or of an instance, a
        model or a method that has changed since.
    VerificationError, BreakdownError, GpuError
        If a run fails. Those that have ended are kept.
    """
    if isinstance(cluster, str) and cluster == "mpi":
        from secateur.cluster.transport import mpi

        mpi.join_job()  # only rank 0 returns

    def say(text: str) -> None:
        if progress:
            print(printable(text), file=sys.stderr, flush=True)

    demand, path = Demand.of(device, threads, jobs), checked_path(output)
    if not math.isfinite(target_gap := real_number("target_gap", target_gap, 0)):
        raise InputError(f"target_gap must be a finite number, not {target_gap}")
    settings = Settings(
        time_limit=None if time_limit is None else real_number("time_limit", time_limit, 0),
        iterations=None if iterations is None else whole_number("iterations", iterations, 1),
        stagnation=None if stagnation is None else whole_number("stagnation", stagnation, 1),
        policy=policy,
        memory=None if memory is None else size_in_bytes("memory", memory),
        watts=None if watts is None else checked_watts(watts),
        device="gpu" if demand.uses_card else "cpu",
        threads=demand.threads,
        # By default a search would begin on slower code, and compile the faster beside it.
        code="general" if compilers.mode() == "general" else "exact",
    )
    sources = named_sources(instances, model)
    problems = {name: source.problem for name, source in sources.items()}
    known = best_known_of(best_known, problems)
    cutoffs = _cutoffs(cutoff, problems, known)
    design = Design(sources, named_methods(methods), seeds, settings, cutoffs)
    for remark in (remarks := _remarks(problems)):
        say(remark)

    with (folder := Folder(path, design)).held():
        records = _all_runs(design, folder, cluster, demand, say)
        report = Study(Samples(records, known, target_gap), settings, remarks, path)
        for name, content in report._files():
            folder.write(name, content)
    for caution in report._cautions():
        say(caution)
    say(f"wrote {path / 'report.md'}")
    return report


def _cutoffs(
    cutoff: Any, problems: Mapping[str, Problem], known: dict[str, float]
) -> dict[str, float]:
    if cutoff is None:
        return {}
    if isinstance(cutoff, Mapping):
        found, source = best_known_of(cutoff, problems, "cutoff"), "cutoff"
    elif not isinstance(cutoff, str):
        return dict.fromkeys(problems, real_number("cutoff", cutoff))
    elif cutoff.replace("_", "-") != "best-known":
        raise InputError(f"cutoff must be a number or best-known, not {cutoff!r}")
    elif not known:
        raise InputError("the cutoff best-known needs a table: give --best-known (best_known=)")
    else:
        found, source = known, "best_known, which gives the cutoffs,"
    if missing := [name for name in problems if name not in found]:
        raise InputError(f"{source} has no value for {abridged(missing)}")
    return found


def _remarks(problems: Mapping[str, Problem]) -> list[str]:
    """Say of each instance what its reader has left out or guessed, as `solve` does."""
    return [
        f"{name} was read as {problem.name}"
        + f"; without {in_words(problem.left_out)}" * bool(problem.left_out)
        for name, problem in problems.items()
        if problem.left_out or problem.guesses
    ]


def _all_runs(
    design: Design, folder: Folder, cluster: Any, demand: Demand, say: Notify
) -> list[Record]:
    """Do the runs that the folder lacks, and return all in the order of the design."""
    keys = design.runs()
    records = folder.finished()
    missing = [key for key in keys if key not in records]
    say(f"{counted(len(keys), 'run')}, of which {len(missing):,} to do")
    try:
        if missing:
            with pool_for(cluster, demand, design.settings.code, len(missing), say) as pool:
                for count, run in enumerate(run_all(missing, design, pool, folder), 1):
                    records[run.key] = run
                    outcome = run.status + f" {number(run.objective)}" * (run.objective is not None)
                    say(f"{count}/{len(missing)}  {run.key}: {outcome} in {run.seconds:.2f} s")
    except BaseException:
        if done := sum(key in records for key in keys):
            say(f"stopped with {done:,} of {len(keys):,} runs saved; start it again to go on")
        raise
    return [records[key] for key in keys]
