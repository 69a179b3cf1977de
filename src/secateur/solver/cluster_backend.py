"""The backend that runs searches on the workers of a Dask cluster."""

import math
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager

from secateur.cluster.exact.worker_group import cluster_plan
from secateur.cluster.heuristics.remote_runners import RemoteRunnerFactory
from secateur.cluster.heuristics.session import HeuristicSessionConfig
from secateur.cluster.transport.connecting import connect
from secateur.cluster.transport.dask_workers import DaskWorkers
from secateur.common.errors import InputError
from secateur.exact.worker_group import WorkerPlan
from secateur.heuristics.runner_group import RunnerPlan
from secateur.heuristics.runners.factories import Seed
from secateur.heuristics.search import Stops
from secateur.heuristics.task import HeuristicTask
from secateur.runtime.energy.coverage import obstacles, refusal
from secateur.runtime.energy.estimate import Watts
from secateur.runtime.energy.meter import Meter
from secateur.runtime.hardware import device_names
from secateur.runtime.monitor import Monitor
from secateur.solver.auto import Decisions
from secateur.solver.card_test import admit
from secateur.solver.request import Request

REPLY_SECONDS = 5.0  # for a worker to say whether it is measured


class ClusterBackend:
    def __init__(self, dask_workers: DaskWorkers, request: Request, monitor: Monitor) -> None:
        self._workers, self._request, self._monitor = dask_workers, request, monitor
        self.uses_cpu = bool({"auto", "cpu"} & set(device_names(request.device)))
        unmeasured = [] if request.energy_limit is None else self._unmeasured_hosts()
        if unmeasured and self.uses_cpu:
            raise refusal(unmeasured)
        for host in unmeasured:
            monitor.warn(f"the energy limit is for the GPUs alone, without the host's {host}")

    def plan(self) -> WorkerPlan:
        request = self._request
        return cluster_plan(self._workers, request.device, request.threads, request.exact, admit)

    def prove_on_cpu(self, cause: InputError) -> None:
        """Refuse: a cluster's GPUs are not left idle unless its user says so."""
        raise cause

    def runner_plan(
        self, task: HeuristicTask, stops: Stops, seed: Seed, decisions: Decisions
    ) -> RunnerPlan:
        request, is_plain = self._request, bool(decisions.obstacle)
        config = HeuristicSessionConfig(
            request.device, request.threads, 1, stops.may_grow, task.suits_gpu, is_plain
        )
        factory = RemoteRunnerFactory(self._workers, task, config, seed, self._monitor)
        factory.takes_readings = not decisions.is_exact  # or else the proof's sessions do
        factory.time_limit = request.time_limit or math.inf
        return factory.runner_plan()

    def _unmeasured_hosts(self) -> list[str]:
        """List unmeasured CPUs of workers that reply now. The monitor checks the rest later."""
        workers, watts = self._workers, self._request.watts
        asked = {workers.call(each, _unmeasured, watts): each for each in workers.members()}
        answered = wait(asked, REPLY_SECONDS).done
        return [
            f"{member.name}/{obstacle}"
            for call, member in asked.items()
            if call in answered and not call.exception()
            for obstacle in call.result()
        ]


def _unmeasured(watts: Watts | None) -> list[str]:
    with closing(Meter()) as meter:
        meter.watts = watts
        return obstacles(meter, ["cpu"])


@contextmanager
def cluster_backend(request: Request, monitor: Monitor) -> Iterator[ClusterBackend]:
    """Connect to the cluster, after refusing whatever can be refused without it."""
    device_names(request.device)
    where = request.cluster, request.threads, monitor.notice, lambda: monitor.interrupted
    with connect(*where) as dask_workers:
        yield ClusterBackend(dask_workers, request, monitor)
