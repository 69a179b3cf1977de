"""Progress on standard error: one live line on a terminal, plain lines in a log."""

import contextlib
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Sequence

from secateur.common.wording import duration, number, printable, roughly
from secateur.model.scale import WORST
from secateur.runtime.energy.report import figure
from secateur.runtime.monitor import Closing, Forecast, Monitor
from secateur.runtime.status import Progress

_REDRAW = 0.1  # seconds, on a terminal
_SOONEST, _LATEST = 1.0, 60.0  # seconds between the lines of a log
_WINDOW = 3.0  # seconds that the speed is taken over
_ERASE = "\r\x1b[K"


class Quiet(Monitor):
    """A monitor that shows only warnings."""

    def warn(self, text: str) -> None:
        with contextlib.suppress(OSError, ValueError):
            print(f"warning: {printable(text)}", file=sys.stderr, flush=True)


class Display(Monitor):
    """Shows progress. A log gets a line when the incumbent improves, and else ever more rarely."""

    wants_forecasts = True

    def __init__(self, signals: Sequence[int] = ()) -> None:
        super().__init__(signals)
        self._stream = sys.stderr
        self._live = bool(self._stream) and self._stream.isatty() and os.getenv("TERM") != "dumb"
        self._lock = threading.Lock()
        self._said: set[str] = set()
        self.begin()

    def begin(self, nodes: int = 0) -> None:
        self._counts = deque([(0.0, nodes)])  # (seconds, nodes), whenever the nodes changed
        self._shown_at, self._shown_cost, self._finished = 0.0, WORST, False

    def notice(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._write(printable(text) + "\n")

    def warn(self, text: str) -> None:
        self.notice(text)

    def update(self, progress: Progress, forecast: Forecast | None) -> None:
        seconds, nodes = self._counts[-1]
        if progress.nodes != nodes or progress.seconds > seconds + _WINDOW:
            self._counts.append((progress.seconds, progress.nodes))
            while progress.seconds - self._counts[1][0] > _WINDOW:
                self._counts.popleft()
        cost = progress.incumbent.cost if progress.incumbent else WORST
        improved = cost < self._shown_cost
        pause = _SOONEST if improved else min(max(_SOONEST, self._shown_at / 2), _LATEST)
        if progress.seconds - self._shown_at < (_REDRAW if self._live else pause):
            return
        self._shown_at, self._shown_cost = progress.seconds, cost
        parts = self._parts(progress, forecast)
        if self._live:
            self._write(_fitted(parts, self._columns() - 1))
        else:
            self._write("  ".join(parts) + " *" * improved + "\n")

    def finish(self) -> None:
        self._write("")
        self._finished = True

    def _parts(self, progress: Progress, forecast: Forecast | None) -> list[str]:
        bound, gap = progress.bound, progress.gap
        (since, before), (until, nodes) = self._counts[0], self._counts[-1]
        parts = [
            f"{progress.seconds:.1f} s",
            f"best {number(progress.objective, 10)}",
            f"bound {number(bound, 10)}",
            f"gap {'-' if gap is None else format(gap, '.2%')}",
            f"{_abridged((nodes - before) / max(until - since, 1e-9))} {progress.unit}/s",
        ]
        if estimate := self.meter.estimate:
            parts.append(f"est. {figure(estimate)} J")
        elif self.energy_limit < math.inf and (joules := self.meter.joules):
            parts.append(f"{figure(joules)} J")
        if isinstance(forecast, Closing):
            parts.append(f"est. {duration(forecast.seconds_left(progress))} to close")
            parts.append(f"est. {roughly(forecast.nodes_left)} nodes")
        elif forecast is not None:
            share = forecast.share_done(progress)
            parts.append(f"est. {'<1' if share < 0.01 else min(99, int(100 * share))}% done")
            parts.append(f"est. {duration(forecast.seconds_left(progress))} left")
        return parts

    def _columns(self) -> int:
        try:
            return os.get_terminal_size(self._stream.fileno()).columns or 80
        except (OSError, ValueError):
            return 80

    def _write(self, text: str) -> None:
        # A closed or full log must not cost the user the search.
        with self._lock, contextlib.suppress(OSError, ValueError):
            if self._stream and not self._finished:
                self._stream.write(_ERASE * self._live + text)
                self._stream.flush()


def _fitted(parts: list[str], columns: int) -> str:
    """Join as many parts as fit, since a line that wraps cannot be redrawn."""
    while len(parts) > 1 and len("  ".join(parts)) > columns:
        parts = parts[:-1]
    return "  ".join(parts)


def _abridged(rate: float) -> str:
    for size, prefix in ((1e9, " G"), (1e6, " M"), (1e3, " k")):
        if rate >= size:
            return f"{rate / size:.1f}{prefix}"
    return f"{rate:.0f}"
