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


class TimeBudget:
    """It only advises, so nothing here bears on what is proved. Times are on the ledger's clock."""

    def __init__(
        self,
        settings: SearchSettings,
        ledger: WorkLedger,
        monitor: Monitor,
        forecast: Callable[[Progress], Forecast | None],
    ) -> None:
        self._settings, self._ledger, self._monitor = settings, ledger, monitor
        self._forecast = forecast
        self.deadline = AUTO_SECONDS if settings.gives_up else settings.time_limit
        self.is_deepening = False
        self._spell = min(max(self.deadline / 20, 0.5), 10.0)  # of the proof, between two reliefs
        self._heuristic_at = self._spell

    def begin_spell(self) -> None:
        """No relief is due for a while."""
        self._heuristic_at = self._ledger.seconds + self._spell

    def should_deepen(self) -> bool:
        """Steps find no solutions but the best. So a proof goes on until there is one, and for half
        of the time if it may be the better heuristic.

        A proof that neither ends nor is stored proves next to nothing, so then its reach shrinks
        with the time left.
        """
        ledger, settings, deadline = self._ledger, self._settings, self.deadline
        may_rest = settings.heuristic or ledger.seconds > deadline / 2
        if self.is_deepening or not may_rest or ledger.limit == WORST:
            return False
        reach = OUT_OF_REACH * (deadline if settings.keep else deadline - ledger.seconds)
        reach = max(reach, 2 * IN_SIGHT_SECONDS) if settings.gives_up else reach
        return deadline > ledger.seconds > self._spell and self._is_beyond(reach, deadline)

    def heuristic_until(self) -> float | None:
        """The end of a relief, if one is due."""
        now = self._ledger.seconds
        is_due = self.deadline > now > self._heuristic_at and self._is_hopeless(self.deadline)
        return min(self.deadline, now + self._stint()) if is_due else None

    def extend(self) -> bool:
        """Move `auto`'s first deadline if a proof is in sight, and say whether that was done."""
        if not (self._settings.gives_up and self.deadline == AUTO_SECONDS and self._in_sight()):
            return False
        self.deadline = AUTO_LONGEST_SECONDS
        return True

    def seconds_for_bound(self) -> float:
        """What the workers will still have, between reliefs and before the energy is spent."""
        monitor, now, end, spell = self._monitor, self._ledger.seconds, self.deadline, self._spell
        if monitor.energy_limit < math.inf and (joules := monitor.meter.joules):
            end = min(end, now + monitor.searched * (monitor.energy_limit / joules - 1))
        if not (self._settings.heuristic_phase and end < math.inf and self._is_hopeless(end)):
            return end - now
        first, stint = min(end, max(now, self._heuristic_at)), self._stint()
        turns, rest = divmod(end - first, stint + spell)
        return first - now + turns * spell + max(0.0, rest - stint)

    def _in_sight(self) -> bool:
        progress = self._ledger.progress()
        latest = self._forecast(progress)
        return latest is not None and latest.seconds_left(progress) <= IN_SIGHT_SECONDS

    def _stint(self) -> float:
        """The seconds of a relief."""
        share = self._settings.heuristic_share
        return self._spell * share / (1 - share)

    def _is_hopeless(self, end: float) -> bool:
        """A bound gains little from time, so once steps have begun the heuristic has its share."""
        return self._is_beyond((OUT_OF_REACH if self.is_deepening else HOPELESS) * end, end)

    def _is_beyond(self, reach: float, end: float) -> bool:
        """Whether the proof would take more seconds. A tree too costly to sample is beyond any."""
        progress = self._ledger.progress()
        if (latest := self._forecast(progress)) is None:
            return progress.seconds > max(end / 4, FORECAST_WITHIN)
        return latest.seconds_left(progress) > reach
