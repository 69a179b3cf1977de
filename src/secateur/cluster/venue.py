"""A cluster as the place of a run."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from secateur.cluster.camp import Kit
from secateur.cluster.connecting import connect
from secateur.cluster.envoys import Mission
from secateur.cluster.fleet import Fleet
from secateur.cluster.team import cluster_plan
from secateur.errors import InputError
from secateur.heuristics.course import Course
from secateur.request import Request
from secateur.runtime.expedition import Stops
from secateur.runtime.monitor import Monitor
from secateur.runtime.plan import Plan, device_names
from secateur.runtime.recruiting import Seed
from secateur.runtime.roster import Party


class Abroad:
    """See `Venue`."""

    def __init__(self, fleet: Fleet, request: Request, monitor: Monitor) -> None:
        self._fleet, self._request, self._monitor = fleet, request, monitor
        self.uses_cpu = bool({"auto", "cpu"} & set(device_names(request.device)))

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


@contextmanager
def abroad(request: Request, monitor: Monitor) -> Iterator[Abroad]:
    """What can be refused without the cluster is refused before it is started."""
    device_names(request.device)
    where = request.cluster, request.threads, monitor.notice, lambda: monitor.interrupted
    with connect(*where) as fleet:
        yield Abroad(fleet, request, monitor)
