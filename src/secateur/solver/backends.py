"""Where a run takes place: on this machine, or on the workers of a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from secateur.common.errors import InputError
from secateur.exact.schemes.choice import check_effect, hardware_for, make_plan
from secateur.exact.worker_group import WorkerPlan
from secateur.heuristics.runner_group import RunnerPlan
from secateur.heuristics.runners.factories import Seed, factories, in_python, late_factories
from secateur.heuristics.search import Stops
from secateur.heuristics.task import HeuristicTask
from secateur.runtime.energy.coverage import obstacles, refusal
from secateur.runtime.hardware import Hardware, choose_hardware
from secateur.runtime.monitor import Monitor
from secateur.solver.auto import Decisions
from secateur.solver.request import Request


class Backend(Protocol):
    """The devices of a run, for either kind of search."""

    @property
    def uses_cpu(self) -> bool:
        """Whether plain Python may take over from code that does not compile."""

    def plan(self) -> WorkerPlan:
        """Plan the workers of an exact search."""

    def prove_on_cpu(self, cause: InputError) -> None:
        """Plan exact searches without GPUs from now on, or raise `cause` if that is ruled out."""

    def runner_plan(
        self, task: HeuristicTask, stops: Stops, seed: Seed, decisions: Decisions
    ) -> RunnerPlan:
        """Plan the runners of a heuristic search."""


class LocalBackend:
    """The `Backend` of this machine's threads and GPUs."""

    def __init__(self, request: Request, monitor: Monitor) -> None:
        self._request, self._monitor = request, monitor
        self._hardware = self._provers = self._admitted()
        self.uses_cpu = self._hardware.uses_cpu
        check_effect(self._hardware, request.exact)
        if request.energy_limit is not None:
            self._require_sensors()
        elif request.watts is not None and (unmeasured := self._unmeasured()):
            monitor.notice(
                f"no energy is measured or estimated for {'; '.join(unmeasured)}. "
                "Give that device's power, as in --watts 65"
            )

    def plan(self) -> WorkerPlan:
        exact = self._request.exact
        return make_plan(hardware_for(self._request.problem, self._provers, exact), exact)

    def prove_on_cpu(self, cause: InputError) -> None:
        """Move exact searches to the CPU. Heuristics keep their GPUs."""
        if self._request.energy_limit is not None and obstacles(self._monitor.meter, ["cpu"]):
            raise cause
        self._provers = choose_hardware("cpu", self._request.threads)
        self._monitor.warn(f"proving on the CPU, since {cause}")

    def runner_plan(
        self, task: HeuristicTask, stops: Stops, seed: Seed, decisions: Decisions
    ) -> RunnerPlan:
        hardware, notify, is_plain = self._hardware, self._monitor.notice, bool(decisions.obstacle)
        if is_plain or not (task.suits_gpu and stops.may_grow):
            hardware = hardware.without_spare_cards()
        if is_plain:
            return RunnerPlan([lambda: in_python(task, hardware.threads, (*seed, 0), notify)])
        where = task, hardware, seed, notify
        return RunnerPlan(factories(*where), lambda: late_factories(*where))

    def _admitted(self) -> Hardware:
        """Choose the hardware, and test those of its cards that need it."""
        request, monitor = self._request, self._monitor
        hardware = choose_hardware(request.device, request.threads)
        if not any(card.is_untried for card in hardware.cards):
            return hardware
        from secateur.solver.card_test import admit

        def tested() -> Hardware:
            admit(hardware.cards, monitor.notice)
            return hardware

        # An interrupted search ends at once, and must not touch an untested card meanwhile.
        return monitor.unless_interrupted(tested) or choose_hardware("cpu", request.threads)

    def _unmeasured(self) -> list[str]:
        cards = [f"gpu:{card.index}" for card in self._hardware.cards]
        return obstacles(self._monitor.meter, ["cpu"] * self.uses_cpu + cards)

    def _require_sensors(self) -> None:
        if unmeasured := self._unmeasured():
            raise refusal(unmeasured)
        for host in obstacles(self._monitor.meter, ["cpu"]):
            self._monitor.warn(f"the energy limit is for the GPUs alone, without the host's {host}")


@contextmanager
def backend_for(request: Request, monitor: Monitor) -> Iterator[Backend]:
    """Open the backend that a request asks for. Whatever is started for it ends with the block."""
    monitor.meter.watch("cpu")
    if request.cluster is None:
        yield LocalBackend(request, monitor)
        return
    from secateur.solver.cluster_backend import cluster_backend

    with cluster_backend(request, monitor) as backend:
        yield backend
