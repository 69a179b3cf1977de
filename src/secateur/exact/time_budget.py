"""How an exact search spends its time: on the proof, on steps of the bound, or on the heuristic."""

import math
from collections.abc import Callable

from secateur.exact.ledger import WorkLedger
from secateur.exact.search_settings import SearchSettings
from secateur.model.scale import WORST
from secateur.runtime.monitor import Forecast, Monitor
from secateur.runtime.status import Progress

AUTO_SECONDS = 60.0  # `auto` stops here, unless
IN_SIGHT_SECONDS = 120.0  # the proof is expected within this time,
AUTO_LONGEST_SECONDS = 300.0  # and then here at the latest
# Times the time there is, for the proof that is expected; wide, as forecasts are rough:
OUT_OF_REACH = 30  # the bound is raised in steps, if it can be, and the heuristic gets most time
HOPELESS = 1000  # the heuristic gets most time in any case
FORECAST_WITHIN = 5.0  # seconds, for which a missing forecast says nothing
FIRST_SECONDS = 1.0  # of a plain proof, before steps that pay for themselves may take its place,
LONG = 3  # if it is expected to last so many times as long again


class TimeBudget:
    """Schedules a search by the ledger's clock. It only advises, and has no bearing on proofs."""

    def __init__(
        self,
        settings: SearchSettings,
        ledger: WorkLedger,
        monitor: Monitor,
        forecast: Callable[[Progress], Forecast | None],
        do_steps_pay: bool,
    ) -> None:
        """Steps pay, even where a proof is within reach, if they tune a dial."""
        self._settings, self._ledger, self._monitor = settings, ledger, monitor
        self._forecast = forecast
        self.deadline = AUTO_SECONDS if settings.gives_up else settings.time_limit
        self.is_deepening = False
        self._period = min(max(self.deadline / 20, 0.5), 10.0)  # between two heuristic phases
        self._heuristic_at = self._period
        self._do_steps_pay = do_steps_pay

    def begin_period(self) -> None:
        """Give the exact search a period in which no heuristic phase is due."""
        self._heuristic_at = self._ledger.seconds + self._period

    def reason_to_deepen(self) -> str | None:
        """Say why to give up the plain proof for iterative deepening, if it is time to.

        Steps find no solutions but the best. So a proof goes on until there is one, and for half
        of the time if it may be the better heuristic. A proof that neither ends nor is stored
        proves next to nothing, so then its reach shrinks with the time left.
        """
        ledger, settings, deadline = self._ledger, self._settings, self.deadline
        now = ledger.seconds
        may_rest = settings.heuristic or now > deadline / 2
        if self.is_deepening or not may_rest or ledger.limit == WORST or now >= deadline:
            return None
        reach = OUT_OF_REACH * (deadline if settings.keep else deadline - now)
        reach = max(reach, 2 * IN_SIGHT_SECONDS) if settings.gives_up else reach
        if now > self._period and self._is_beyond(reach, deadline):
            return "a proof is out of reach"
        is_due = self._do_steps_pay and ledger.incumbent and now > FIRST_SECONDS
        if is_due and self._is_beyond(LONG * now, deadline):
            return "a better solution would spare much of a long proof"
        return None

    def heuristic_until(self) -> float | None:
        """Return when a heuristic phase would end, if one is due."""
        now = self._ledger.seconds
        is_due = self.deadline > now > self._heuristic_at and self._is_hopeless(self.deadline)
        return min(self.deadline, now + self._phase_seconds()) if is_due else None

    def extend(self) -> bool:
        """Move `auto`'s first deadline if a proof is in sight, and say whether that was done."""
        if not (self._settings.gives_up and self.deadline == AUTO_SECONDS and self._in_sight()):
            return False
        self.deadline = AUTO_LONGEST_SECONDS
        return True

    def seconds_for_bound(self) -> float:
        """Return the workers' time left, less heuristic phases and within the energy limit."""
        monitor, now, end, period = self._monitor, self._ledger.seconds, self._end(), self._period
        if monitor.energy_limit < math.inf and (joules := monitor.meter.joules):
            end = min(end, now + monitor.searched * (monitor.energy_limit / joules - 1))
        if not (self._settings.heuristic_phase and end < math.inf and self._is_hopeless(end)):
            return end - now
        first, phase = min(end, max(now, self._heuristic_at)), self._phase_seconds()
        turns, rest = divmod(end - first, phase + period)
        return first - now + turns * period + max(0.0, rest - phase)

    def _end(self) -> float:
        """The time by which steps should end. Only a hopeless search plans for `auto`'s limit."""
        may_go_on = self._settings.gives_up and self._do_steps_pay
        return math.inf if may_go_on and not self._is_hopeless(self.deadline) else self.deadline

    def _in_sight(self) -> bool:
        progress = self._ledger.progress()
        latest = self._forecast(progress)
        return latest is not None and latest.seconds_left(progress) <= IN_SIGHT_SECONDS

    def _phase_seconds(self) -> float:
        share = self._settings.heuristic_share
        return self._period * share / (1 - share)

    def _is_hopeless(self, end: float) -> bool:
        """Whether the heuristic is due its share; sooner in deepening, which time helps little."""
        return self._is_beyond((OUT_OF_REACH if self.is_deepening else HOPELESS) * end, end)

    def _is_beyond(self, reach: float, end: float) -> bool:
        """Whether the proof would take more seconds. A tree too costly to sample is beyond any."""
        progress = self._ledger.progress()
        if (latest := self._forecast(progress)) is None:
            return progress.seconds > max(end / 4, FORECAST_WITHIN)
        return latest.seconds_left(progress) > reach
