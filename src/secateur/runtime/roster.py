"""The hosts of an expedition, as they come and go."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from secateur.runtime.host import Host
from secateur.runtime.monitor import Monitor
from secateur.runtime.recruiting import Recruit, Seed
from secateur.runtime.runner import Departure, Runner
from secateur.runtime.team import doing_without

SLICE, TICK = 0.1, 0.02  # seconds
REINFORCE_AFTER = 1.0  # seconds


@dataclass(frozen=True)
class Party:
    """Who takes part in a heuristic."""

    chosen: Sequence[Recruit]
    """The run starts when these are ready, and fails if one of them does."""
    spare: Callable[[], list[Recruit]] = list
    """Asked for if the run lasts. They join when ready, and need not be able to start."""
    is_elastic: bool = False
    """Whether `spare` is asked again and again, from the start, and gives whoever is new."""
    slice: float = SLICE
    dismiss: Callable[[], object] = list
    """Called at the end, so that nobody waits for a recruit any longer."""


class Roster:
    """Use it from one thread."""

    def __init__(self, party: Party, seed: Seed, monitor: Monitor) -> None:
        self._party, self._seed, self._monitor, self._spare = party, seed, monitor, party.spare
        self._made = 0
        self.hosts = list(map(self._host, party.chosen))
        self.departed: list[Host] = []
        self._coming: list[Host] = []

    @property
    def everyone(self) -> list[Host]:
        """Who has taken part."""
        return self.hosts + self.departed

    def get_ready(self, cancelled: Callable[[], bool]) -> bool:
        """Wait for the devices, unless told not to. What one of them raises is raised here."""
        while wait([host.ready for host in self.hosts], TICK).not_done:
            if cancelled():
                return False
        for host in list(self.hosts):
            with self.minding(host):
                host.ready.result()
        return True

    def newcomers(self, now: float) -> list[Host]:
        """Those that have just become ready. They are among the hosts from now on."""
        extra = "a worker" if self._party.is_elastic else "a GPU"
        if self._party.is_elastic:
            self._coming += map(self._host, self._spare())
        elif now > REINFORCE_AFTER:
            spare, self._spare = self._spare, list
            with doing_without(extra, self._monitor.notice):
                self._coming += map(self._host, spare())
        joined = []
        for host in [host for host in self._coming if host.ready.done()]:
            self._coming.remove(host)
            if host.ready.exception():
                host.close()
            with doing_without(extra, self._monitor.notice):
                host.ready.result()
                joined.append(host)
        self.hosts += joined
        return joined

    def each(self, job: Callable[[Runner], Any]) -> list[Any]:
        """Run a job on all hosts at once. The answers are of those that are still there then."""
        answers = []
        for host, running in [(host, host.do(job)) for host in self.hosts]:
            with self.minding(host):
                answers.append(running.result())
        return answers

    @contextmanager
    def minding(self, host: Host) -> Iterator[None]:
        """Go on without a host whose machine turns out to have gone."""
        try:
            yield
        except Departure as departure:
            self._monitor.notice(str(departure))
            self.drop(host)

    def drop(self, host: Host, is_stuck: bool = False) -> None:
        """Go on without a host."""
        self.hosts.remove(host)
        self.departed += [] if host.ready.exception() else [host]
        host.close(is_stuck)

    def close(self) -> None:
        """Give back the devices."""
        self._party.dismiss()
        for host in self.hosts + self._coming:
            host.close()

    def _host(self, recruit: Recruit) -> Host:
        def enlist() -> Runner:  # on the host's thread, as opening a sensor may take a second
            runner = recruit()
            self._monitor.enlisted(runner.name)
            return runner

        self._made += 1
        return Host(enlist, (*self._seed, self._made))
