"""One sensor's samples, turned into joules for the time of a search.

A GPU's counter moves only every 20 to 100 ms, so the difference of two arbitrary samples may be
off by a whole step. It is exact between two moments at which it was seen to move. Only that is
counted, and the edges of a span are filled in at the mean power of the rest.
"""

import contextlib
import dataclasses
import math
from collections.abc import Callable

from secateur.runtime.energy.reading import Reading
from secateur.runtime.energy.sensors import Sensor

LONGEST_GAP = 0.5  # seconds of a gap that are filled in; the rest makes the reading partial


class Gauge:
    """Sums a sensor's samples. Methods never raise, and need one thread; any may take `reading`."""

    def __init__(self, sensor: Sensor, now: Callable[[], float]) -> None:
        self._sensor, self._now = sensor, now
        self._joules = self._counted_joules = 0.0
        self._counted = self._filled = self._lost = 0.0  # seconds
        self._clocks: dict[int, float] = {}
        self._mark = self._sampled = 0.0  # the sums above reach to the mark
        self._value: float | None = None
        self._is_anchored = False  # the counter was exactly at `_value` at the mark
        self._error: str | None = None
        self._publish()

    def start(self) -> None:
        self._mark = self._sampled = self._now()
        self._value, self._is_anchored = None, False
        self.sample()

    def sample(self) -> None:
        # Whatever a sensor raises, the search goes on, and a later sample makes up for this one.
        try:
            self._note(self._sensor.joules())
        except Exception as error:
            self._error = str(error) or type(error).__name__
        previous, self._sampled = self._sampled, self._now()
        if self._sensor.clock is not None:
            with contextlib.suppress(Exception):
                clock = self._sensor.clock()
                self._clocks[clock] = self._clocks.get(clock, 0) + self._sampled - previous
        self._publish()

    def stop(self) -> None:
        self.sample()
        is_working = self.reading.is_working
        self._skip(self._sampled - self._mark)
        self._mark = self._sampled
        self._publish(is_working)

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._sensor.close()

    def _note(self, value: float) -> None:
        last, self._value = self._value, value
        if value == last or (last is None and self._sensor.is_stepped):
            return
        now = self._now()
        if self._is_anchored and last is not None and value > last:
            self._counted_joules += value - last
            self._counted += now - self._mark
        else:
            self._skip(now - self._mark)
        self._mark, self._is_anchored = now, True
        if not self._lost:
            self._error = None

    def _skip(self, seconds: float) -> None:
        self._filled += min(seconds, LONGEST_GAP)
        self._lost += max(seconds - LONGEST_GAP, 0)

    def _publish(self, was_working: bool = True) -> None:
        sensor, pending = self._sensor, self._sampled - self._mark
        is_stalled = pending > LONGEST_GAP
        seconds = self._counted + self._filled + min(pending, LONGEST_GAP)
        lost = self._lost + max(pending - LONGEST_GAP, 0)
        fault = self._error or "its counter did not advance"
        is_known = self._counted > 0 and self._counted >= sensor.shortest
        if is_known:  # never less than before, since a limit may have been judged by that
            self._joules = max(self._joules, self._counted_joules * seconds / self._counted)
            reason = f"{lost:.1f} s are missing: {fault}" if lost else None
        else:
            reason = fault if lost or self._error else "the run was too short for its counter"
        self.reading = Reading(
            joules=self._joules if is_known else None,
            estimated_joules=self._joules - self._counted_joules if is_known else 0,
            seconds=seconds,
            elapsed=seconds + lost,
            reason=reason,
            is_working=was_working and not is_stalled,
            source=sensor.source,
            model=sensor.model,
            identity=sensor.identity,
            clocks=dict(self._clocks),
            supported_clocks=sensor.supported_clocks,
        )


class Stopwatch:
    """Times a device that has no sensor, for an estimate. Any thread may take `reading`."""

    def __init__(self, known: Reading, now: Callable[[], float]) -> None:
        self._known, self._now = known, now
        self._time = 0.0, math.inf  # of the spans that have ended, and the start of this one

    def start(self) -> None:
        self._time = self.reading.elapsed, self._now()

    def stop(self) -> None:
        self._time = self.reading.elapsed, math.inf

    @property
    def reading(self) -> Reading:
        before, since = self._time
        return dataclasses.replace(self._known, elapsed=before + max(0, self._now() - since))
