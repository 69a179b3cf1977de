"""Where a run takes place: on this machine, or on the workers of a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from secateur.energy.coverage import obstacles, refusal
from secateur.errors import InputError
from secateur.heuristics.course import Course
from secateur.request import Request
from secateur.runtime.expedition import Stops
from secateur.runtime.monitor import Monitor
from secateur.runtime.plan import Plan, choose_hardware
from secateur.runtime.recruiting import Seed, in_python, recruits, reinforcements
from secateur.runtime.roster import Party
from secateur.schemes.choice import check_effect, make_plan


class Venue(Protocol):
    """The devices of a run, for either kind of search."""

    @property
    def uses_cpu(self) -> bool:
        """Whether plain Python may take over from code that does not compile."""

    def plan(self) -> Plan:
        """For a proof."""

    def prove_on_cpu(self, cause: InputError) -> None:
        """From now on, plan proofs without GPUs; or if that is not to be, raise the cause."""

    def party(self, course: Course, stops: Stops, seed: Seed, is_plain: bool) -> Party:
        """For a heuristic."""


class Home:
    """This machine."""

    def __init__(self, request: Request, monitor: Monitor) -> None:
        self._request, self._monitor = request, monitor
        self._hardware = self._provers = choose_hardware(request.device, request.threads)
        self.uses_cpu = self._hardware.uses_cpu
        check_effect(self._hardware, request.exact)
        if request.energy_limit is not None:
            self._require_sensors()

    def plan(self) -> Plan:
        """See `Venue`."""
        return make_plan(self._provers, self._request.exact)

    def prove_on_cpu(self, cause: InputError) -> None:
        """See `Venue`. Heuristics keep their GPUs."""
        if self._request.energy_limit is not None and obstacles(self._monitor.meter, ["cpu"]):
            raise cause
        self._provers = choose_hardware("cpu", self._request.threads)
        self._monitor.warn(f"proving on the CPU, since {cause}")

    def party(self, course: Course, stops: Stops, seed: Seed, is_plain: bool) -> Party:
        """See `Venue`."""
        hardware, notify = self._hardware, self._monitor.notice
        if is_plain or not (course.suits_gpu and stops.may_grow):
            hardware = hardware.without_spare_cards()
        if is_plain:
            return Party([lambda: in_python(course, hardware.threads, (*seed, 0), notify)])
        where = course, hardware, seed, notify
        return Party(recruits(*where), lambda: reinforcements(*where))

    def _require_sensors(self) -> None:
        meter, cards = self._monitor.meter, [f"gpu:{card.index}" for card in self._hardware.cards]
        if unmeasured := obstacles(meter, ["cpu"] * self.uses_cpu + cards):
            raise refusal(unmeasured)
        for host in obstacles(meter, ["cpu"]):
            self._monitor.warn(f"the energy limit is for the GPUs alone, without the host's {host}")


@contextmanager
def venue_for(request: Request, monitor: Monitor) -> Iterator[Venue]:
    """Whatever is started for the run ends with it."""
    monitor.meter.watch("cpu")
    if request.cluster is None:
        yield Home(request, monitor)
        return
    from secateur.cluster.venue import abroad

    with abroad(request, monitor) as venue:
        yield venue
