"""Compiling a request's GPU code into the cache, on a machine that need have no card.

The workers of a real run are made for a stand-in, which stops each as it asks for its kernels. So
the code is that which the run will look for.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from secateur.exact.schemes import choice
from secateur.heuristics import over_choices
from secateur.heuristics.runners import factories
from secateur.heuristics.task import HeuristicTask
from secateur.model.noise import with_noise
from secateur.model.probe import Probe
from secateur.model.task import Task
from secateur.solver.alternatives import variants
from secateur.solver.auto import decide
from secateur.solver.request import Request
from secateur.targets import compilers, self_test
from secateur.targets.cpu import HostMemory
from secateur.targets.device import LARGE_BLOCK, Device, Notify, Room, Source
from secateur.targets.gpu_code import GpuCode, warp

Start = Callable[[Device], object]

# Whether a team of walkers stays in shared memory depends on the card, so both kinds are compiled.
_ROOMS = Room(1024, LARGE_BLOCK, 1 << 18), Room(0, 0, 0)


def precompile(request: Request, architecture: str, notify: Notify) -> list[tuple[str, bytes]]:
    """Compile each kernel that a card such as `sm_90` may run, and return its name and code."""
    lockstep = warp(architecture)
    GpuCode(source_of(self_test.quick, lockstep), architecture).program(notify)
    kernels: list[tuple[str, bytes]] = []
    for source in sources(request, lockstep, notify):
        general = GpuCode(source, architecture, is_general=True)
        job = general.order() if general.serves_sizes and not general.is_stored else None
        kernels += GpuCode(source, architecture).program(notify).kernels.items()
        if job:
            compilers.wait_for(job)
    return list(dict.fromkeys(kernels))


def sources(request: Request, lockstep: int, notify: Notify) -> Iterator[Source]:
    """Yield the source of each worker that a card with warps of this size may run."""
    for start, room in itertools.product(_starts(request, notify), _ROOMS):
        yield source_of(start, lockstep, room)


def _starts(request: Request, notify: Notify) -> Iterator[Start]:
    problem, exact = request.problem, request.exact
    scale = with_noise(Probe(problem, notify).scale(), problem)
    if (decisions := decide(request)).is_exact and decisions.has_tree:
        for each in [problem, *variants(problem) * decisions.prunes]:
            task = Task(each, scale, decisions.prunes, layering=decisions.layering)
            yield functools.partial(choice.on_device, task, notify=notify, exact=exact)
    if decisions.heuristic_share or not decisions.is_exact:
        heuristic = over_choices.suited(HeuristicTask.of(problem, scale, request.heuristic))
        if heuristic.suits_gpu:
            yield functools.partial(factories.on_device, heuristic, seed=(0,), notify=notify)


def source_of(start: Start, lockstep: int, room: Room = _ROOMS[0]) -> Source:
    """Return the first source that `start` has a card compile."""
    try:
        start(_StandIn(room, lockstep))
    except _SourceRequestedError as requested:
        return requested.source
    raise AssertionError("a worker compiles before it is ready")


@dataclasses.dataclass
class _SourceRequestedError(Exception):
    source: Source


@dataclasses.dataclass
class _StandIn(HostMemory):
    """Stands in for a GPU, up to the moment when it would load code."""

    _room: Room
    lockstep: int
    name = "gpu"

    def compile(self, source: Source, notify: Notify) -> NoReturn:
        raise _SourceRequestedError(source)

    def room(self) -> Room:
        return self._room

    def bind_blocks(self, kernel: Any, needs: Room, *arguments: Any) -> NoReturn:
        raise AssertionError("it has no kernels")
