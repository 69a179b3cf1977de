"""Estimates for devices without a sensor: a steady power, times the seconds of their search.

This is how the tutorial on IVM reckons the energy of Ta056, from each device's thermal design
power. An estimate is kept apart from what was measured, and never takes its place.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from secateur.common.errors import InputError
from secateur.runtime.energy.reading import Reading, total_joules

Watts = Mapping[str, float]
"""The power that the user has given, by `cpu`, `gpu` or `gpu:N`."""

GIVEN, LIMIT = "given", "power-limit"
_MOST_WATTS = 1e9


class Estimate(NamedTuple):
    """What a device is taken to have used."""

    watts: float
    seconds: float
    source: str

    @property
    def joules(self) -> float:
        return self.watts * self.seconds


def checked_watts(given: Any) -> dict[str, float]:
    """Read the argument `watts`: a number, `limit`, a list like `cpu=85,gpu=165`, or a mapping."""
    if isinstance(given, str) and given.strip().lower() == "limit":
        return {}
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, str) and "=" in given:
        pairs = [each.partition("=")[::2] for each in given.split(",")]
    else:
        pairs = [("cpu", given), ("gpu", given)]
    watts: dict[str, float] = {}
    for name, value in pairs:
        device = re.sub(r"(?<=:)0+(?=[0-9])", "", str(name).strip().lower())
        power = _power(value)
        if power is None or device in watts or not re.fullmatch(r"cpu|gpu(:[0-9]+)?", device):
            raise InputError(
                "watts must be a number above 0, a list like cpu=85,gpu=165 that names each "
                f"device once, or limit, not {given!r}"
            )
        watts[device] = power
    return watts


def estimate_of(device: str, reading: Reading, watts: Watts | None) -> Estimate | None:
    """Estimate a device that no sensor has measured, by its given watts or else by its limit."""
    if reading.joules is not None or reading.is_working:
        return None
    name, watts = device.rpartition("/")[2], watts or {}
    if given := watts.get(name) or watts.get(name.partition(":")[0]):
        return Estimate(given, reading.elapsed, GIVEN)
    return Estimate(reading.power_limit, reading.elapsed, LIMIT) if reading.power_limit else None


def estimates(
    readings: Mapping[str, Reading], watts: Watts | None
) -> tuple[dict[str, Estimate], dict[str, str]]:
    """Estimate each piece of hardware once, and none that is measured under another name.

    Also return, for each further name of such hardware, that under which it is estimated.
    """
    measured = {each.identity for each in readings.values() if each.joules is not None} - {None}
    found, repeated = {}, {}
    owners: dict[str, str] = {}
    for name, reading in sorted(readings.items(), key=lambda item: -item[1].elapsed):
        if reading.identity in measured or not (estimate := estimate_of(name, reading, watts)):
            continue
        if (owner := owners.setdefault(reading.identity or name, name)) == name:
            found[name] = estimate
        else:
            repeated[name] = owner
    return found, repeated


def estimated_total(readings: Mapping[str, Reading], watts: Watts | None) -> float | None:
    """Add the estimates to what was measured. Return None if nothing is estimated."""
    parts = [each.joules for each in estimates(readings, watts)[0].values()]
    return sum(parts) + (total_joules(readings) or 0) if parts else None


def basis(device: str, watts: float, source: str | None) -> str:
    """Say what an estimate rests on, as in `cpu at the 85 W given`."""
    if source == LIMIT:
        return f"{device} at its power limit of {watts:g} W"
    return f"{device} at the {watts:g} W given"


def _power(value: Any) -> float | None:
    try:
        power = float(str(value).strip().rstrip("Ww"))
    except ValueError:
        return None
    return power if 0 < power <= _MOST_WATTS else None
