"""What is known of one device's energy, in a form that can go to another machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Reading:
    """A device's totals over all measured spans so far."""

    joules: float | None = None
    estimated_joules: float = 0
    """The part of `joules` that the counter did not see, and that is taken at the mean power."""
    seconds: float = 0
    """The time that `joules` stands for."""
    elapsed: float = 0
    """The time for which the device has searched, measured or not."""
    power_limit: float | None = None
    """In watts, of a device without a sensor."""
    reason: str | None = None
    """Why `joules` is missing, or covers only a part of the time."""
    is_working: bool = False
    """Whether the sensor can be expected to give more readings."""
    source: str | None = None
    model: str | None = None
    identity: str | None = None
    clocks: Mapping[int, float] = field(default_factory=dict)
    """The seconds spent at each clock, in MHz."""
    supported_clocks: tuple[int, ...] = ()

    def mean_clock(self, share: float = 1) -> float | None:
        """Average the clock over this share of the time, highest first: an idle card slows down."""
        if not self.clocks:
            return None
        left = whole = min(share, 1) * sum(self.clocks.values())
        if whole <= 0:
            return max(self.clocks)
        cycles = 0.0
        for clock, seconds in sorted(self.clocks.items(), reverse=True):
            cycles += clock * min(seconds, left)
            left = max(0, left - seconds)
        return cycles / whole


def duplicates(readings: Mapping[str, Reading]) -> dict[str, str]:
    """For each device whose hardware is counted under another name, that name.

    Two workers on one machine read the same processors. The one that saw most stands for both.
    """
    owners: dict[str, str] = {}
    found = {}
    for name, reading in sorted(readings.items(), key=lambda item: -(item[1].joules or 0)):
        if reading.identity is not None:
            owner = owners.setdefault(reading.identity, name)
            if owner != name and readings[owner].joules is not None:
                found[name] = owner
    return found


def total_joules(readings: Mapping[str, Reading]) -> float | None:
    """Sum the measured devices, each counted once. Return None if none was measured."""
    repeated = duplicates(readings)
    parts = [r.joules for n, r in readings.items() if r.joules is not None and n not in repeated]
    return sum(parts) if parts else None
