"""`auto` where a proof is out of reach: the heuristic gets every device, for spells."""

import dataclasses
from collections.abc import Callable

from secateur.exact.ledger import WorkLedger
from secateur.heuristics.search import HeuristicSearch
from secateur.model.scale import Scale
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.solver.heuristic_run import walkers_of

_LOADING = 0.2  # seconds, for code that is in the cache


class HeuristicPhase:
    """Its walkers are made at the first call, and keep their memory from spell to spell."""

    def __init__(
        self, factory: Callable[[], HeuristicSearch], scale: Scale, monitor: Monitor
    ) -> None:
        self._factory, self._scale = factory, scale
        self._monitor = monitor
        self._search: HeuristicSearch | None = None
        self._has_walked = self._has_failed = False

    def __call__(self, ledger: WorkLedger, deadline: float, report: Callable[[], None]) -> None:
        """Return at once while the walkers are being compiled, so that the proof goes on."""
        if self._has_failed:
            return
        search = self._search = self._search or self._factory()
        patience = min(deadline, ledger.seconds + _LOADING)
        try:
            is_ready = search.group.get_ready(lambda: ledger.seconds > patience)
        except Exception as error:
            self._monitor.notice(f"going on without a heuristic: {error}")
            self._has_failed, is_ready = True, False
        if is_ready:
            self._has_walked = True
            search.tell(ledger.incumbent)
            search.go(ledger, deadline, report)

    def credited(self, result: Result) -> Result:
        """With the walkers among its workers."""
        if not (self._search and self._has_walked):
            return result
        workers, iterations = walkers_of(self._search, self._scale, self._monitor)
        return dataclasses.replace(result, workers=result.workers + workers, iterations=iterations)

    def close(self) -> None:
        """Give back the devices."""
        if self._search:
            self._search.close()
