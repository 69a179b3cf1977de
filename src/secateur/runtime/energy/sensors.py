"""The counters of energy that a device offers: RAPL for processors, and its vendor's for a GPU."""

import contextlib
import platform
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from secateur.common.errors import GpuError

POWERCAP = Path("/sys/class/powercap")
_MOST_WATTS = 2000  # more than any processor draws
_LAG = 0.1  # seconds by which a counter may be behind
_SAME = 100_000  # microjoules by which two views of one counter may differ

Answer = TypeVar("Answer")


class SensorError(RuntimeError):
    """A device cannot be measured. The message gives the cause; the rest serves an estimate.

    `power_limit` is in watts, and `model` and `identity` are as in `Sensor`.
    """

    def __init__(
        self,
        cause: str,
        power_limit: float | None = None,
        model: str | None = None,
        identity: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.power_limit, self.model, self.identity = power_limit, model, identity


@dataclass(frozen=True)
class Sensor:
    """A device's counter. Its functions may raise, and are called by one thread at a time."""

    source: str
    joules: Callable[[], float]
    """Returns the energy used since some fixed moment in the past."""
    is_stepped: bool = False
    """The counter moves so seldom that its value is only up to date when it has just changed."""
    shortest: float = 0
    """The least time, in seconds, over which it says anything."""
    clock: Callable[[], int] | None = None
    supported_clocks: tuple[int, ...] = ()
    """The clocks that the device can run at, in MHz like `clock`."""
    model: str | None = None
    identity: str | None = None
    """The same in every process that reads this hardware, so that it is counted once."""
    close: Callable[[], None] = lambda: None


def open_sensor(device: str) -> Sensor | None:
    """Open the sensor of `cpu` or `gpu:N`. Other names are not devices of this machine."""
    if device == "cpu":
        return open_rapl(POWERCAP)
    card = re.fullmatch(r"gpu:([0-9]+)", device)
    return open_card(int(card[1])) if card else None


def open_rapl(folder: Path) -> Sensor:
    """Open a sensor for all processor packages together.

    The other zones overlap them: subzones are parts of a package or its memory, `psys` includes
    the packages, and `intel-rapl-mmio` repeats them.
    """
    zones = [z for z in folder.glob("intel-rapl:*") if re.fullmatch(r"intel-rapl:\w+", z.name)]
    dies: dict[str, list[Path]] = {}
    identity = f"rapl {_machine()}"
    try:
        for zone in sorted(zones):
            if (name := _read(zone / "name")).startswith("package"):
                dies.setdefault(name.partition("-die")[0], []).append(zone)
        if not dies:
            raise SensorError("this system offers no RAPL counters")
        packages = [_Package(list(map(_Counter, each))) for each in dies.values()]
    except SensorError as error:
        limits = [_power_limit(zone) for each in dies.values() for zone in each]
        limit = sum(filter(None, limits)) if limits and all(limits) else None
        raise SensorError(str(error), limit, identity=identity) from None
    return Sensor(
        "rapl",
        lambda: sum(package.microjoules() for package in packages) / 1e6,
        shortest=0.005,
        identity=identity,
    )


def open_card(index: int) -> Sensor:
    """Open a card's counter of energy or, if it has none, the integral of its power."""
    from secateur.targets import amdsmi, gpu, hip, nvml

    def optional(ask: Callable[[], Answer]) -> Answer | None:
        try:
            return ask()
        except GpuError:
            return None

    try:
        is_amd = (found := gpu.cards()[index]).vendor == hip.VENDOR
        card = amdsmi.Instruments(found) if is_amd else nvml.Instruments(index)
    except GpuError as error:
        raise SensorError(str(error)) from error
    has_counter = bool(optional(card.joules))
    try:
        joules = card.joules if has_counter else _Integral(card.watts)
    except GpuError as error:
        known = optional(card.power_limit), optional(card.model), optional(card.uuid)
        card.close()
        cause = f"the card reports neither energy nor power ({error})"
        raise SensorError(cause, *known) from error
    return Sensor(
        ("amdsmi" if is_amd else "nvml") + ("-energy" if has_counter else "-power"),
        joules,
        is_stepped=has_counter,
        shortest=0.07 if has_counter else 0.2,
        clock=card.clock if optional(card.clock) else None,
        supported_clocks=optional(card.supported_clocks) or (),
        model=optional(card.model),
        identity=optional(card.uuid),
        close=card.close,
    )


class _Counter:
    """A RAPL zone's microjoules, which wrap around after many minutes, or are reset by sleep."""

    def __init__(self, zone: Path) -> None:
        self._file = zone / "energy_uj"
        self.value, self._time = _count(self._file), time.perf_counter()
        self.range = _count(zone / "max_energy_range_uj")

    def advance(self) -> int:
        """Return the use since the last call. A fall is a wrap only if that much could be used."""
        value, now = _count(self._file), time.perf_counter()
        step = value - self.value
        if step < 0:
            most = min(_MOST_WATTS * 1e6 * (now - self._time + _LAG), self.range / 2)
            step = step + self.range if step + self.range < most else 0
        self.value, self._time = value, now
        return step


class _Package:
    """A socket. Each die of Intel's has a counter, but AMD's all show that of the whole socket."""

    def __init__(self, dies: list[_Counter]) -> None:
        self._first, *self._others = dies
        self._total = 0

    def microjoules(self) -> int:
        first = self._first
        self._total += first.advance()
        for die in self._others:
            before, step = first.value, die.advance()
            self._total += (meanwhile := first.advance())
            # A view of the first counter lies between the two readings of that.
            if (die.value - before + _SAME) % max(first.range, 1) > meanwhile + 2 * _SAME:
                self._total += step
        return self._total


class _Integral:
    """Joules from watts, by the trapezoidal rule."""

    def __init__(self, watts: Callable[[], float]) -> None:
        self._watts, self._total = watts, 0.0
        self._last = watts(), time.perf_counter()

    def __call__(self) -> float:
        watts, now = self._watts(), time.perf_counter()
        self._total += (watts + self._last[0]) / 2 * (now - self._last[1])
        self._last = watts, now
        return self._total


def _power_limit(zone: Path) -> float | None:
    """Return a package's lasting limit, or its design power if that is less. Anyone may read them.

    Firmware that wants no limit sets the highest number that it can.
    """
    found = []
    for name in "constraint_0_power_limit_uw", "constraint_0_max_power_uw":
        with contextlib.suppress(SensorError):
            found.append(_count(zone / name) / 1e6)
    return min((watts for watts in found if 0 < watts < _MOST_WATTS), default=None)


def _count(path: Path) -> int:
    text = _read(path)
    if not text.isdecimal():
        raise SensorError(f"{path} holds no number")
    return int(text)


def _read(path: Path) -> str:
    try:
        return path.read_text("ascii", errors="replace").strip()
    except PermissionError:
        raise SensorError(f"no permission to read {path}; an administrator can give it") from None
    except OSError as error:
        raise SensorError(f"{path} cannot be read: {error.strerror}") from None


def _machine() -> str:
    """Identify the machine by its kernel, which containers share though their names differ."""
    try:
        return _read(Path("/proc/sys/kernel/random/boot_id"))
    except SensorError:
        return platform.node()
