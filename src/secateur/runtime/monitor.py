"""What a search tells whoever is watching, and how they can stop it."""

import math
import signal
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass

from secateur.common.errors import VerificationError
from secateur.model.solution import Solution
from secateur.runtime.background import LOOK, Answer, in_background
from secateur.runtime.energy.coverage import Coverage
from secateur.runtime.energy.meter import Meter
from secateur.runtime.energy.reading import Reading
from secateur.runtime.status import Progress
from secateur.targets import cache, compilers
from secateur.targets.device import Notify

BLIND_SECONDS = 5.0  # for which a sensor may fail, or a cluster send no reading, under a limit
PATIENCE = 25.0  # seconds for workers to stop; Slurm kills after 30, and a cluster may take 20


@dataclass(frozen=True)
class Forecast:
    """An estimate of the size and the speed of an exact search."""

    nodes: float
    """The nodes of the whole search, past and to come."""
    speed: float
    """Nodes a second."""

    def share_done(self, progress: Progress) -> float:
        return min(1.0, progress.nodes / self.nodes)

    def seconds_left(self, progress: Progress) -> float:
        """Estimate the time to go, which is zero if the search has outlasted the forecast."""
        return max(0.0, self.nodes - progress.nodes) / self.speed


@dataclass(frozen=True)
class Closing(Forecast):
    """A forecast during iterative deepening, whose steps do not bring the proof itself nearer."""

    nodes_left: float

    def seconds_left(self, progress: Progress) -> float:
        return self.nodes_left / self.speed


class Monitor:
    """Receives a run's events and shows none. `notice` may be called from any thread."""

    wants_forecasts = False

    def __init__(self, signals: Sequence[int] = ()) -> None:
        self.improved: Callable[[Solution, float], None] = lambda solution, seconds: None
        """Called with each new incumbent and its time, on the thread that runs the search."""
        self._signals = signals  # a plain list, because a signal handler must not take a lock
        self.meter = Meter()
        self.time_limit, self.energy_limit, self._is_blind = math.inf, math.inf, False
        self._coverage, self._is_estimating = Coverage(self.meter), False
        self._searched, self._since = 0.0, math.inf

    @property
    def interrupted(self) -> bool:
        """Whether a signal has come, or the energy is spent."""
        return bool(self._signals) or (self.energy_limit < math.inf and self._is_spent())

    @property
    def stop_reason(self) -> str:
        """The reason to give for a search that has stopped, unless it has one of its own."""
        if self._signals:
            return "interrupted"
        return "energy_limit" if self.interrupted else "time_limit"

    def unless_interrupted(
        self, job: Callable[[], Answer], gives_up: Callable[[float], bool] = lambda waited: False
    ) -> Answer | None:
        """Run a job in the background, and return its result or, once interrupted, None.

        `gives_up` is told for how many seconds the job has run since anything was compiled.
        """
        if self.interrupted:
            return None
        future, since = in_background(job), time.perf_counter()
        while not wait([future], LOOK).done:
            if cache.is_compiling() or compilers.is_awaited():
                since = time.perf_counter()
            if self.interrupted or gives_up(time.perf_counter() - since):
                return None
        return future.result()

    def waiting_for(self, job: Callable[[], Answer]) -> Answer | None:
        """Like `unless_interrupted`, but raise if calls of the problem outlast the time limit."""

        def fails(waited: float) -> bool:
            if waited > max(PATIENCE, self.time_limit):
                raise VerificationError(
                    f"a function of the problem has not returned in {waited:.0f} s, which is "
                    "beyond the time limit; it may loop for ever"
                )
            return False

        return self.unless_interrupted(job, fails)

    def gives_up(self, waited: float, searched: float) -> bool:
        """Whether to end without workers that were told to stop so many seconds ago.

        A cost may be slow, so without a signal they get as long again as the search has taken.
        """
        is_urgent = self._signals.count(signal.SIGINT) >= 3
        patience = 1 if is_urgent else PATIENCE if self._signals else max(PATIENCE, searched)
        if waited > patience:
            self.warn(
                f"ending without a worker that has not stopped in {waited:.0f} s: a function of "
                "the problem may loop for ever, and keeps a core busy until the program ends"
            )
        return waited > patience

    @contextmanager
    def searching(self) -> Iterator[None]:
        """Count the time and the energy of this block as those of the search."""
        self.meter.start()
        self._since = time.perf_counter()
        try:
            yield
        finally:
            self._searched, self._since = self.searched, math.inf
            self.meter.stop()

    @property
    def searched(self) -> float:
        """The seconds of all searches of this run so far."""
        return self._searched + max(0.0, time.perf_counter() - self._since)

    def begin(self, nodes: int = 0) -> None:
        """Note that a search starts, with its clock at zero and these nodes from earlier runs."""

    def joined(self, device: str) -> None:
        """Note that a device takes part. Any thread may call this."""
        self.meter.watch(device)
        self._coverage.require(device)

    def metered(self, device: str, reading: Reading) -> None:
        self.meter.enter(device, reading)

    def notice(self, text: str) -> None:
        """Receive something that the user may like to know."""

    def warn(self, text: str) -> None:
        """Give a notice that even a silent program should hear."""
        warnings.warn(text, RuntimeWarning, stacklevel=6)

    def update(self, progress: Progress, forecast: Forecast | None) -> None:
        """Receive the state of the search, many times a second."""

    def finish(self) -> None:
        """Note that the search is over, so that no later notice matters."""

    def _is_spent(self) -> bool:
        """Whether the energy limit is reached, or can no longer be kept for lack of readings."""
        if not self._is_blind and (why := self._coverage.gap(self.searched, BLIND_SECONDS)):
            self._is_blind = True
            self.warn(f"stopping, as the energy limit cannot be kept: {why}")
        if not self._is_estimating and self.meter.estimate:
            self._is_estimating = True
            self.notice("the energy limit is kept by an estimate, as some device has no sensor")
        return self._is_blind or (self.meter.joules or 0) >= self.energy_limit


@contextmanager
def doing_without(extra: str, notify: Notify) -> Iterator[None]:
    """Turn a failure into a notice, for an extra that holds no work and was not asked for."""
    try:
        yield
    except Exception as error:
        notify(f"going on without {extra}: {error}")
