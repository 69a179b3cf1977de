"""One run of a study, timed without any compiling, and the machine that it ran on."""

import contextlib
import dataclasses
import functools
import importlib.metadata
import os
import platform
import traceback
from typing import NamedTuple

from secateur import __version__
from secateur.cluster.transport.shipping import unpack
from secateur.common.errors import BreakdownError, GpuError, InputError, VerificationError
from secateur.results.result import Result
from secateur.runtime.background import wait_for_compilers
from secateur.runtime.monitor import Forecast, Monitor
from secateur.runtime.status import Progress
from secateur.solver.request import Request
from secateur.solver.run import run
from secateur.targets import cache, cpu_code, gpu

_REHEARSAL_SECONDS = 0.05
_MOST_FALSE_STARTS = 4  # code that cannot be cached is compiled in every run
_COMPILE_SECONDS = 600
_LIBRARIES = "numpy", "numba", "llvmlite", "scipy", "highspy"
_rehearsed: set[tuple[str, str]] = set()


class Order(NamedTuple):
    """A run to be done."""

    kind: tuple[str, str]
    """Its instance and its method."""
    request: bytes


class Outcome(NamedTuple):
    result: str
    """As JSON."""
    machine: dict[str, str]


class _UntilCompiling(Monitor):
    """Stops a search that compiles while its clock runs, as it may for a part that joins late."""

    has_compiled = False

    @property
    def interrupted(self) -> bool:
        return self.has_compiled

    def update(self, progress: Progress, forecast: Forecast | None) -> None:
        self.has_compiled |= cache.is_compiling()


def carry_out(order: Order) -> Outcome | Exception:
    """Do a run. An error is returned, in a form that any process can read."""
    try:
        request: Request = unpack(order.request)
        if order.kind not in _rehearsed:  # this compiles, imports and starts the devices
            run(dataclasses.replace(request, time_limit=_REHEARSAL_SECONDS), Monitor())
            _rehearsed.add(order.kind)
        return Outcome(_timed(request).to_json(), _machine(request.device == "gpu"))
    except Exception as error:
        for kind in InputError, VerificationError, GpuError, BreakdownError:
            if isinstance(error, kind):
                plain: Exception = kind(str(error))
                plain.__notes__ = getattr(error, "__notes__", [])
                return plain
        failure = BreakdownError(f"{type(error).__name__}: {error}")
        failure.__notes__ = "".join(traceback.format_tb(error.__traceback__)).splitlines()
        return failure


def _timed(request: Request) -> Result:
    for _ in range(_MOST_FALSE_STARTS):
        wait_for_compilers(_COMPILE_SECONDS)
        result = run(request, monitor := _UntilCompiling())
        if not monitor.has_compiled:
            return result
    (patient := Monitor()).warn("this run's time may include compiling, which keeps recurring")
    return run(request, patient)


@functools.cache
def _machine(uses_card: bool) -> dict[str, str]:
    facts = {"processor": f"{cpu_code.model_name()}, {os.cpu_count()} hardware threads"}
    if uses_card:
        card = gpu.cards()[0]
        facts["GPU"] = f"{card.model}, {card.memory / 2**30:.0f} GiB, {card.driver}"
    facts |= {"system": platform.platform(), "Python": platform.python_version()}
    facts["secateur"] = __version__
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            facts[name] = importlib.metadata.version(name)
    return facts
