"""The devices that one suite runs on."""

from contextlib import closing
from dataclasses import replace

import pytest
from simulator import Simulator

from secateur.common.errors import GpuError
from secateur.exact.kernels import layout
from secateur.exact.packed_work import PackedWork
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.work import Work
from secateur.exact.worker_group import WorkerPlan
from secateur.exact.workers.gpu import GpuWorker, Tuning, gpu_source
from secateur.exact.workers.threads import ThreadWorker
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor
from secateur.solver.conclusion import conclude
from secateur.targets import cuda, gpu
from secateur.targets.cpu import Cpu
from secateur.targets.device import run_on_copies
from secateur.targets.gpu_code import GpuCode

GPU = pytest.param("gpu", marks=pytest.mark.gpu)
COMPILED = ["cpu", GPU]
EVERY = ["cpu", "simulator", GPU]


def silent(text):
    pass


def device(kind, **options):
    if kind == "simulator":
        return Simulator(**options)
    return Cpu() if kind == "cpu" else gpu.Gpu(gpu.cards()[0])


class SteppedThreads(ThreadWorker):
    """Each explorer takes one step a slice, so that even a tiny search can be cut anywhere."""

    def _run_threads(self, seconds):
        self._arrays.control[layout.STOP] = 1
        for call in self._calls * 2:
            call()


def worker(kind, problem, explorers=4):
    task = problem if isinstance(problem, Task) else Task(problem)
    if kind in ("cpu", "stepped"):
        return (ThreadWorker if kind == "cpu" else SteppedThreads)(task, explorers, silent)
    return GpuWorker(task, device(kind), silent, Tuning(explorers))


def whole(space):
    return PackedWork.of(Work.whole(space))


def run_search(task, *kinds, cutoff=WORST, explorers=4, **options):
    """A search with no heuristic, by one worker of each kind."""
    settings = SearchSettings(whole(task.space), limit=cutoff, **options)
    plan = WorkerPlan([lambda task, _, kind=kind: worker(kind, task, explorers) for kind in kinds])
    return ExactSearch(task, settings, plan, Monitor()).run()


def search(problem, *kinds, cutoff=WORST, **options):
    """The result of `run_search` for a problem that minimises an integer."""
    task, settings = Task(problem), SearchSettings(whole(problem.space), limit=cutoff)
    return conclude(task, run_search(task, *kinds, cutoff=cutoff, **options), settings)


def run_kernel(kind, kernel, arrays, threads=1):
    """Run a kernel on copies of the arrays, and return them as it left them."""
    with closing(device(kind)) as where:
        return run_on_copies(where, kernel, arrays, threads)


def gpu_program(source, architecture="sm_90", is_general=False):
    """Compile for a GPU. This needs no card, and skips the test without the CUDA libraries."""
    try:
        cuda.maths_library()
    except GpuError as error:
        pytest.skip(str(error))
    return GpuCode(source, architecture, is_general).program()


def assembled(source, architecture="sm_90", is_general=False):
    """The PTX of each kernel, once NVIDIA's assembler has accepted it."""
    kernels = list(gpu_program(source, architecture, is_general).kernels.values())
    for ptx in kernels:
        assert cuda.resources(ptx, architecture)["registers"] > 0
    return [ptx.decode() for ptx in kernels]


def explorers_source(problem):
    """The explorers' kernel alone."""
    source = gpu_source(problem if isinstance(problem, Task) else Task(problem))
    return replace(source, kernels=dict(list(source.kernels.items())[:1]))


def explorers_ptx(problem):
    return assembled(explorers_source(problem))[0]
