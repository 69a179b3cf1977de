"""Whether every device that searches is measured or estimated, as a limit on energy needs."""

from collections.abc import Sequence

from secateur.common.errors import InputError
from secateur.common.wording import printable
from secateur.runtime.energy.meter import UNHEARD, Meter

_NAMED = 4  # devices in a refusal


def obstacles(meter: Meter, devices: Sequence[str]) -> list[str]:
    """List those of this machine's `devices` that a limit would miss, each with the reason."""
    for device in devices:
        meter.watch(device)
    readings = meter.readings()
    missed = [name for name in devices if not meter.accounts_for(name, readings[name])]
    return [f"{name}: {readings[name].reason}" for name in missed]


def refusal(unmeasured: Sequence[str]) -> InputError:
    """Make the error for an energy limit that these devices could exceed unseen."""
    return InputError(
        "no energy limit can be kept, as some of the search is not measured: "
        f"{printable('; '.join(unmeasured[:_NAMED]))}. Give a time limit instead, name only "
        "devices that are measured, as with --device gpu, or accept an estimate, as with --watts 65"
    )


class Coverage:
    """Follows the devices that have joined a run. Any thread may call any method."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._seen: dict[str, float | None] = {}  # when each was last known to be measured

    def require(self, device: str) -> None:
        """Note a device that searches, and so must be measured, from now on."""
        self._seen.setdefault(device, None)

    def gap(self, now: float, patience: float) -> str | None:
        """Name a device that has no sensor, or no reading for so many seconds, and say why."""
        devices, readings = self._seen.copy(), self._meter.readings()
        for device, seen in devices.items():
            reading = readings[device]
            is_known = self._meter.accounts_for(device, reading)
            if not (is_known or reading.source or reading.reason == UNHEARD):
                return f"{device}: {reading.reason}"
            if is_known or seen is None:
                self._seen[device] = now
            elif now - seen > patience:
                return f"{device}: {reading.reason}"
        return None
