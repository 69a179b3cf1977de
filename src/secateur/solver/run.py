"""The path of every run: `solve` and the command line both make a `Request` and call `run`."""

import dataclasses
import math
from contextlib import ExitStack, closing

from secateur.checkpoint.checkpointer import Checkpointer
from secateur.checkpoint.identity import instance_id
from secateur.common.errors import NOT_AN_INTEGER, CompileError, LastBitError
from secateur.model.probe import compiles
from secateur.model.problem import without_outdated
from secateur.results.report import ProblemView
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.solver import auto
from secateur.solver.backends import backend_for
from secateur.solver.conclusion import trimmed
from secateur.solver.exact_run import run_exact
from secateur.solver.heuristic_run import run_heuristic
from secateur.solver.job import Job
from secateur.solver.presolve_run import run_presolve
from secateur.solver.request import Request


def run(request: Request, monitor: Monitor) -> Result:
    """Decide how to search, open the checkpoint and the backend, search, and label the result."""
    if (problem := without_outdated(request.problem)) is not request.problem:
        request = dataclasses.replace(request, problem=problem)
    decisions = auto.decide(request)
    view = ProblemView.of(problem)
    monitor.energy_limit = request.energy_limit or math.inf
    monitor.meter.watts = request.watts
    monitor.time_limit = math.inf if request.time_limit is None else request.time_limit
    with ExitStack() as held:
        held.enter_context(closing(monitor.meter))
        checkpointer = None
        if request.checkpoint is not None:
            checkpointer = Checkpointer(request.checkpoint, request.checkpoint_interval, monitor)
            held.enter_context(closing(checkpointer))
        backend = held.enter_context(backend_for(request, monitor))

        def search(decisions: auto.Decisions) -> Result:
            job = Job(request, decisions, backend, checkpointer, monitor)
            result = run_presolve(job, _search) if decisions.presolves else _search(job)
            job.audit(result)
            result = trimmed(result, problem)
            return dataclasses.replace(result, compile_seconds=result.compile_seconds + job.seconds)

        try:
            result = search(decisions)
        except LastBitError as error:  # a GPU could round its way to a false proof
            backend.prove_on_cpu(error)
            result = search(decisions)
        except CompileError as error:  # a heuristic can still run the cost in plain Python
            is_final = auto.needs_compiler(request, decisions) or not backend.uses_cpu
            if is_final or str(error) == NOT_AN_INTEGER or compiles(problem):
                raise
            result = search(auto.without_proof(request, obstacle=str(error)))

        result = dataclasses.replace(
            result,
            energy=monitor.meter.report(result.search_seconds),
            problem=problem.name,
            problem_id=instance_id(problem),
            left_out=problem.left_out,
            maximize=bool(problem.maximize),
            method=request.method_name,
            settings=request.settings,
            _view=view,
        )
        return checkpointer.credited(result) if checkpointer else result


def _search(job: Job) -> Result:
    return run_heuristic(job) if job.work is None else run_exact(job, job.work)
