"""A cluster as the place of a run."""

import math
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager

from secateur.cluster.camp import Kit
from secateur.cluster.connecting import connect
from secateur.cluster.envoys import Mission
from secateur.cluster.fleet import Fleet
from secateur.cluster.team import cluster_plan
from secateur.energy.coverage import obstacles, refusal
from secateur.energy.meter import Meter
from secateur.errors import InputError
from secateur.heuristics.course import Course
from secateur.request import Request
from secateur.runtime.expedition import Stops
from secateur.runtime.monitor import Monitor
from secateur.runtime.plan import Plan, device_names
from secateur.runtime.recruiting import Seed
from secateur.runtime.roster import Party

ANSWER_SECONDS = 5.0  # for a worker to say whether it is measured


class Abroad:
    """See `Venue`."""

    def __init__(self, fleet: Fleet, request: Request, monitor: Monitor) -> None:
        self._fleet, self._request, self._monitor = fleet, request, monitor
        self.uses_cpu = bool({"auto", "cpu"} & set(device_names(request.device)))
        unmeasured = [] if request.energy_limit is None else self._unmeasured_hosts()
        if unmeasured and self.uses_cpu:
            raise refusal(unmeasured)
        for host in unmeasured:
            monitor.warn(f"the energy limit is for the GPUs alone, without the host's {host}")

    def plan(self) -> Plan:
        """See `Venue`."""
        request = self._request
        return cluster_plan(self._fleet, request.device, request.threads, request.exact)

    def prove_on_cpu(self, cause: InputError) -> None:
        """See `Venue`. A cluster's GPUs are not left idle unless its user says so."""
        raise cause

    def party(self, course: Course, stops: Stops, seed: Seed, is_plain: bool) -> Party:
        """See `Venue`."""
        request = self._request
        kit = Kit(request.device, request.threads, 1, stops.may_grow, course.suits_gpu, is_plain)
        mission = Mission(self._fleet, course, kit, seed, self._monitor)
        mission.takes_readings = is_plain or not request.is_exact  # or else the proof's sites do
        mission.time_limit = request.time_limit or math.inf
        return mission.party()

    def _unmeasured_hosts(self) -> list[str]:
        """Of the workers that answer now. The monitor sees to any other device as it joins."""
        asked = {self._fleet.call(each, _unmeasured): each for each in self._fleet.members()}
        answered = wait(asked, ANSWER_SECONDS).done
        return [
            f"{member.name}/{obstacle}"
            for call, member in asked.items()
            if call in answered and not call.exception()
            for obstacle in call.result()
        ]


def _unmeasured() -> list[str]:
    with closing(Meter()) as meter:
        return obstacles(meter, ["cpu"])


@contextmanager
def abroad(request: Request, monitor: Monitor) -> Iterator[Abroad]:
    """What can be refused without the cluster is refused before it is started."""
    device_names(request.device)
    where = request.cluster, request.threads, monitor.notice, lambda: monitor.interrupted
    with connect(*where) as fleet:
        yield Abroad(fleet, request, monitor)
