"""`solve` and `check`, the entry points from Python."""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from secateur.checking.bounds import compare_compiled, look_for_contradictions
from secateur.checking.dominance import look_for_wrong_dominance
from secateur.checking.keys import look_for_wrong_key
from secateur.checking.moves import look_for_wrong_moves
from secateur.common.arguments import real_number, whole_number
from secateur.common.signals import noting_signals
from secateur.exact.settings import Beam, Exact
from secateur.heuristics.task import HeuristicTask
from secateur.model.methods import Method
from secateur.model.noise import with_noise
from secateur.model.probe import Probe
from secateur.model.problem import Problem, without_outdated
from secateur.model.task import Task
from secateur.results.fields import Incumbent
from secateur.results.result import Result
from secateur.runtime.display import Display
from secateur.runtime.monitor import Monitor
from secateur.solver.alternatives import are_built_in, naming, variants
from secateur.solver.presolving import check_presolve
from secateur.solver.request import Request, checked_problem
from secateur.solver.run import run


def solve(
    problem: Problem,
    method: str | Exact | Beam | Method = "auto",
    *,
    device: str = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    iterations: int | None = None,
    stagnation: int | None = None,
    target: float | None = None,
    seed: int = 0,
    cutoff: float | None = None,
    all: bool = False,
    keep: int = 0,
    initial: Sequence[int] | None = None,
    callback: Callable[[Incumbent], object] | None = None,
    progress: bool = False,
    policy: str | None = None,
    energy_limit: float | None = None,
    watts: float | str | Mapping[str, float] | None = None,
    memory: float | str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_interval: float | None = None,
    cluster: Any = None,
) -> Result:
    """Find good solutions of a problem, and where possible prove that one is the best.

    Ctrl-C ends the search and returns what is known by then. Unless the problem is `trusted`, a
    quick `check` comes first, and an audit of the result's bound comes last.

    Parameters
    ----------
    problem
        The problem to solve: from `read`, from a function such as `flowshop`, or your own.
    method
        `auto` runs the problem's heuristic and a proof together. Without a time limit it stops
        after 60 seconds unless a proof is in sight. `exact`, or an `Exact` with settings, runs to
        the proof. `enumerate` ignores all bounds and costs every solution. `bound` proves as good
        a bound as it can in the time, and estimates what the rest would take. `beam`, or a `Beam`,
        searches a `StateProblem` by layers. The heuristics are `hill-climbing`, `tabu`,
        `annealing`, `ils`, `vns`, `grasp`, `iterated-greedy`, `genetic`, `ant-system` and `mmas`,
        or their classes with settings. Without a limit, they stop on stagnation. `auto`, `exact`
        and `bound` begin with the problem's `presolve`; an `Exact` with any setting does not.
    device
        `cpu`, `gpu` for all GPUs, or a list like `gpu:0,gpu:1,cpu`. `auto` starts on the CPU, and
        adds every GPU if the search lasts.
    threads
        CPU threads. By default, one for each core that a GPU does not need.
    time_limit
        Seconds of search. Compiling does not count.
    iterations, stagnation
        A heuristic stops once each walk has done so many iterations, or so many since the best
        solution was found. With either, `auto` tries no proof.
    target
        Stop at a solution that is at least this good.
    seed
        Seeds the random numbers of the heuristic.
    cutoff
        Seek only solutions that are strictly better. With `exact` or `bound`, no heuristic runs.
    all
        After the proof, count every optimal solution.
    keep
        Also list up to so many of them. This implies `all`.
    initial
        A solution to start from. The result is never worse.
    callback
        Called on this thread with each new `Incumbent`. A proof goes on meanwhile, and a heuristic
        for a tenth of a second. What the callback raises ends it and is raised.
    progress
        Show progress and notices on standard error.
    policy
        What a heuristic's faster devices do once they have done as many iterations as the slowest
        will: `equal` and `save-energy` stop, `deep-search` goes on, and `deep-search-restart` makes
        whole runs afresh. By default `deep-search` if only the clock ends the run, or else `equal`.
    energy_limit
        Joules of search, over the devices that can be measured. With `watts`, estimates count too.
    watts
        The power of each device without a sensor, for an estimate of its energy: a number, or a
        mapping like `{"cpu": 85, "gpu": 165}`. Others are estimated by their power limits, where
        those can be read. `limit` gives no watts, but lets such estimates keep an `energy_limit`.
    memory
        The most that a presolve takes, or each device for its layers or its table of states:
        bytes, or a size like `"2G"`. By default it is a share of what the process may use, and it
        is never more than half of that. Reaching it only costs time, unless there is no tree.
    checkpoint, checkpoint_interval
        A file to resume from if it exists, and to write every so many seconds, 60 by default, and
        at the end. SIGTERM then writes it too, before it ends the program.
    cluster
        A Dask client, a scheduler's address, `local:N` or `mpi`. `device` and `threads` then apply
        on each of its workers.

    Returns
    -------
    Result
        The best solution, the bound, what was proved, and why the search stopped.

    Raises
    ------
    InputError
        If an argument is wrong, a function cannot be compiled, or a GPU that was asked for cannot
        be used.
    VerificationError
        If the problem's functions turn out to contradict each other.
    BreakdownError, GpuError
        If the cluster or a GPU fails during the search.
    """
    arguments = {name: value for name, value in locals().items() if name != "progress"}
    if isinstance(cluster, str) and cluster == "mpi":
        from secateur.cluster.transport import mpi

        mpi.join_job()  # only rank 0 returns
    request = Request(**arguments)
    with noting_signals(keeps_progress=checkpoint is not None) as signals:
        return run(request, Display(signals) if progress else Monitor(signals))


def check(problem: Problem, *, time_limit: float = 5, seed: int = 0) -> Literal["whole", "sampled"]:
    """Test a problem's functions against each other, in plain Python.

    Bounds are compared with the completions that they stand for, the incremental state and each
    delta with the full cost, every index with its array, and the compiled cost and bound with the
    plain ones. A space of up to 720 solutions is tried whole, if there is time, and only there are
    the rules of `branch` and weights tested. A larger one is sampled, so check small instances too.
    A `key`, with its `less` and `more`, is tested at any size. A `presolve` is run, and its
    findings are checked as in `solve`. Each of the `alternatives` is tested like `incremental`.

    Parameters
    ----------
    problem
        The problem to test.
    time_limit
        Seconds to spend, at most.
    seed
        Seeds the choice of solutions.

    Returns
    -------
    str
        `whole` if all of the space was tried, and else `sampled`. Either means no fault was found.

    Raises
    ------
    VerificationError
        If a fault is found. The message gives a counterexample.
    """
    seconds, seed = real_number("time_limit", time_limit, 0), whole_number("seed", seed, 0)
    problem = without_outdated(checked_problem(problem))
    forms, is_whole = [problem, *([] if are_built_in(problem) else variants(problem))], True
    for number, form in enumerate(forms):
        with naming(number):
            is_whole &= _check_one(form, seconds / len(forms), seed)
    return "whole" if is_whole else "sampled"


def _check_one(problem: Problem, seconds: float, seed: int) -> bool:
    probe = Probe(problem, Monitor().notice, with_bound=True)
    task, began = Task(problem, with_noise(probe.scale(), problem)), time.perf_counter()
    look_for_wrong_moves(HeuristicTask.of(problem, task.scale), seconds / 2, 5000, seed)
    look_for_wrong_dominance(task, seconds / 2, seed)
    look_for_wrong_key(task, seconds / 4, seed)
    check_presolve(problem, task.scale, seconds / 4)
    seconds -= time.perf_counter() - began
    findings = look_for_contradictions(task, seconds, math.inf, seed)
    if not probe.is_evident:
        compare_compiled(task, findings, probe.value)
    return findings.is_whole
