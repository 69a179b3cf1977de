"""The energy of all the devices in a run."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from secateur.runtime.energy.estimate import Watts, estimate_of, estimated_total
from secateur.runtime.energy.gauge import Gauge, Stopwatch
from secateur.runtime.energy.reading import Reading, total_joules
from secateur.runtime.energy.report import summarise
from secateur.runtime.energy.sensors import Sensor, SensorError, open_sensor

INTERVAL = 0.02  # seconds between samples
UNHEARD = "its machine has sent no reading"


class Meter:
    """Samples the watched devices between each `start` and `stop`. Any thread may call any method.

    Parameters
    ----------
    sensors
        Sensors by the name of their device, to use in place of this machine's own.
    now
        Returns the time in seconds.

    Attributes
    ----------
    watts
        What the user has given for devices without a sensor. Unless it is None, estimates count
        towards a limit on energy.
    """

    def __init__(
        self,
        sensors: Mapping[str, Sensor] | None = None,
        now: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._open = open_sensor if sensors is None else sensors.get
        self._now = now
        self.watts: Watts | None = None
        # The lock covers every use of a sensor. Those who only look take a copy of a dictionary,
        # which is atomic, and so never wait for a driver.
        self._lock = threading.Lock()
        self._opening: dict[str, threading.Lock] = {}
        self._gauges: dict[str, Gauge] = {}
        self._stopwatches: dict[str, Stopwatch] = {}  # for devices without a sensor
        self._others: dict[str, Reading] = {}  # remote
        self._late: set[str] = set()  # first watched since the last span ended
        self._span: threading.Event | None = None  # set when the span ends
        self._is_sampling = self._has_run = self._is_closed = False

    def watch(self, device: str) -> None:
        """Measure this device from now on. For a GPU the first call may take a second."""
        with self._opening.setdefault(device, threading.Lock()):
            if device in self.readings() or self._is_closed:
                return
            sensor = known = None
            try:
                sensor = self._open(device)
            except Exception as error:  # no fault of a sensor is a reason not to search
                known = _without_sensor(error)
            with self._lock:
                if self._has_run and self._span is None:
                    self._late.add(device)
                if sensor is not None:
                    self._add(device, Gauge(sensor, self._now))
                elif known is not None:
                    self._stopwatches[device] = Stopwatch(known, self._now)
                    if self._span is not None:
                        self._stopwatches[device].start()
                else:
                    self._others.setdefault(device, Reading(reason=UNHEARD))

    def enter(self, device: str, reading: Reading) -> None:
        """Take a device's totals from another meter's `readings`, in place of earlier ones."""
        self._others[device] = reading
        self._late.discard(device)

    def start(self) -> None:
        """Begin a span, unless one is under way."""
        with self._lock:
            if self._span is not None or self._is_closed:
                return
            self._span, self._has_run = threading.Event(), True
            self._late.clear()
            for gauge in self._gauges.values():
                self._begin(gauge, self._span)
            for stopwatch in self._stopwatches.values():
                stopwatch.start()

    def stop(self) -> None:
        """End the span, if one is under way."""
        with self._lock:
            self._end()

    def close(self) -> None:
        """Stop, and let go of the sensors. What was measured can still be asked for."""
        with self._lock:
            self._end()
            if not self._is_closed:
                self._is_closed = True
                for gauge in self._gauges.values():
                    gauge.close()

    @property
    def joules(self) -> float | None:
        """What counts towards a limit; None until some counter has moved. It never waits."""
        return self.estimate or total_joules(self.readings())

    @property
    def estimate(self) -> float | None:
        """The total with estimates, if the user has asked for them and some device needs one."""
        return None if self.watts is None else estimated_total(self.readings(), self.watts)

    def accounts_for(self, device: str, reading: Reading) -> bool:
        """Whether `joules` follows this device, by its sensor or by an estimate."""
        is_estimated = self.watts is not None and estimate_of(device, reading, self.watts)
        return reading.is_working or bool(is_estimated)

    def readings(self) -> dict[str, Reading]:
        """Each device's totals at the last sample."""
        local = self._gauges.copy() | self._stopwatches.copy()
        return self._others.copy() | {device: each.reading for device, each in local.items()}

    def report(self, seconds: float) -> dict[str, Any]:
        """Return the `energy` of a search of this length, without GPUs that came too late."""
        readings = {name: each for name, each in self.readings().items() if name not in self._late}
        return summarise(readings, seconds, self.watts)

    def filling_clock(self, device: str, share: float) -> int | None:
        """The lowest supported clock, in MHz, that fits the work of `share` of a budget into it.

        Speed is taken to be proportional to the clock. None if the clocks are unknown, or if none
        is high enough.
        """
        reading = self.readings().get(device, Reading())
        clock = reading.mean_clock(share)
        if clock is None:
            return None
        needed = round(clock * share, 6)
        return min((each for each in reading.supported_clocks if each >= needed), default=None)

    def _add(self, device: str, gauge: Gauge) -> None:
        if self._is_closed:
            gauge.close()
            return
        self._gauges[device] = gauge
        if self._span is not None:
            self._begin(gauge, self._span)

    def _begin(self, gauge: Gauge, span: threading.Event) -> None:
        gauge.start()
        if not self._is_sampling:
            self._is_sampling = True
            threading.Thread(target=self._sample, args=(span,), name="meter", daemon=True).start()

    def _end(self) -> None:
        if self._span is not None:
            self._span.set()
            self._span, self._is_sampling = None, False
            for each in (self._stopwatches | self._gauges).values():
                each.stop()

    def _sample(self, span: threading.Event) -> None:
        while not span.wait(INTERVAL):
            with self._lock:
                if not span.is_set():
                    for gauge in self._gauges.values():
                        gauge.sample()


def _without_sensor(error: Exception) -> Reading:
    if not isinstance(error, SensorError):
        return Reading(reason=str(error) or type(error).__name__)
    return Reading(
        reason=str(error), power_limit=error.power_limit, model=error.model, identity=error.identity
    )
