"""`auto` where a proof is out of reach: the heuristic gets every device, for spells."""

import dataclasses
from collections.abc import Callable

from secateur.model.scale import Scale
from secateur.result import Result
from secateur.runtime.expedition import Expedition
from secateur.runtime.monitor import Monitor
from secateur.runtime.proof import Proof
from secateur.wandering import walkers_of

_LOADING = 0.2  # seconds, for code that is in the cache


class Relief:
    """Its walkers are made at the first call, and keep their memory from spell to spell."""

    def __init__(self, recruit: Callable[[], Expedition], scale: Scale, monitor: Monitor) -> None:
        self._recruit, self._scale = recruit, scale
        self._monitor = monitor
        self._expedition: Expedition | None = None
        self._has_walked = self._has_failed = False

    def __call__(self, ledger: Proof, deadline: float, report: Callable[[], None]) -> None:
        """Return at once while the walkers are being compiled, so that the proof goes on."""
        if self._has_failed:
            return
        expedition = self._expedition = self._expedition or self._recruit()
        patience = min(deadline, ledger.seconds + _LOADING)
        try:
            is_ready = expedition.roster.get_ready(lambda: ledger.seconds > patience)
        except Exception as error:
            self._monitor.notice(f"going on without a heuristic: {error}")
            self._has_failed, is_ready = True, False
        if is_ready:
            self._has_walked = True
            expedition.tell(ledger.incumbent)
            expedition.go(ledger, deadline, report)

    def credited(self, result: Result) -> Result:
        """With the walkers among its workers."""
        if not (self._expedition and self._has_walked):
            return result
        workers, iterations = walkers_of(self._expedition, self._scale, self._monitor)
        return dataclasses.replace(result, workers=result.workers + workers, iterations=iterations)

    def close(self) -> None:
        """Give back the devices."""
        if self._expedition:
            self._expedition.close()
