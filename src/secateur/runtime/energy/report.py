"""A result's `energy`: its fields, which docs/energy.md defines, and its line of text."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from secateur.common.wording import printable
from secateur.runtime.energy.estimate import Estimate, Watts, basis, estimated_total, estimates
from secateur.runtime.energy.reading import Reading, duplicates, total_joules

_NAMED = 4  # devices in a line, beyond which they are only counted


def summarise(
    readings: Mapping[str, Reading], seconds: float, watts: Watts | None = None
) -> dict[str, Any]:
    """Report on a search of so many seconds. Every key is always there; unknown is None."""
    # A meter also runs while workers start and stop, which the time of a search leaves out.
    readings = {
        name: dataclasses.replace(each, elapsed=min(each.elapsed, seconds))
        for name, each in readings.items()
    }
    estimated, repeated = estimates(readings, watts)
    repeated |= duplicates(readings)
    devices = [
        _device(name, readings[name], repeated.get(name), estimated.get(name))
        for name in sorted(readings, key=_in_natural_order)
    ]
    joules, estimate = total_joules(readings), estimated_total(readings, watts)
    lacking = [device for device in devices if device["status"] not in ("measured", "shared")]
    is_partial = not all(device["estimate"] for device in lacking)
    return {
        "status": "unavailable" if joules is None else "partial" if lacking else "measured",
        "seconds": seconds,
        **_totals(joules, seconds),
        "estimate": None
        if estimate is None
        else {"status": "partial" if is_partial else "estimated", **_totals(estimate, seconds)},
        "devices": devices,
    }


def describe(energy: Mapping[str, Any] | None) -> str | None:
    """Put a report in one line, such as `612 J at 306 W (gpu:0 at 1980 MHz; cpu unavailable)`."""
    if not energy:
        return None
    devices = [device for device in energy["devices"] if device["status"] != "shared"]
    if energy["joules"] is None:
        reasons = [f"{device['device']}: {device['reason']}" for device in devices[:_NAMED]]
        return printable(f"unavailable ({'; '.join(reasons)})" if reasons else "unavailable")
    measured = [device for device in devices if device["joules"] is not None]
    if len(devices) > _NAMED:
        whole = sum(device["status"] == "measured" for device in devices)
        parts = [f"{whole} of {len(devices)} devices measured in full"]
    else:
        parts = [_part(device, len(measured) > 1) for device in measured]
        parts += [f"{d['device']} unavailable" for d in devices if d["joules"] is None]
    is_rough = sum(device["estimated_joules"] for device in measured) > 0.1 * energy["joules"]
    line = f"{'about ' * is_rough}{figure(energy['joules'])} J"
    line += "" if energy["watts"] is None else f" at {figure(energy['watts'])} W"
    line += ", partial" * (energy["status"] == "partial")
    return printable(f"{line} ({'; '.join(parts)})")


def describe_estimate(energy: Mapping[str, Any]) -> str | None:
    """Put a report's estimate in one line, such as `an estimate: 170 J (cpu at the 85 W given)`."""
    if not (estimate := energy.get("estimate")):
        return None
    estimated = {each["device"]: each["estimate"] for each in energy["devices"] if each["estimate"]}
    parts = [basis(name, each["watts"], each["source"]) for name, each in estimated.items()]
    if len(parts) > _NAMED:
        parts[_NAMED - 1 :] = [f"{len(parts) - _NAMED + 1} more devices"]
    if energy["joules"] is not None:
        parts.append(f"{figure(energy['joules'])} J measured")
    partial = ", partial" * (estimate["status"] == "partial")
    return printable(f"an estimate: {figure(estimate['joules'])} J{partial} ({'; '.join(parts)})")


def figure(value: float) -> str:
    """Format to three digits, which is all that sensors are good for, or as a whole: `24,310`."""
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e9 else f"{value:#.3g}"


def _totals(joules: float | None, seconds: float) -> dict[str, float | None]:
    return {
        "joules": _rounded(joules),
        "watts": None if joules is None or seconds <= 0 else _rounded(joules / seconds),
        "energy_delay": None if joules is None else _rounded(joules * seconds),
        "energy_delay_squared": None if joules is None else _rounded(joules * seconds**2),
    }


def _device(
    name: str, reading: Reading, owner: str | None, estimate: Estimate | None
) -> dict[str, Any]:
    joules = None if owner else reading.joules
    status = "unavailable" if joules is None else "partial" if reading.reason else "measured"
    mean, clocks = reading.mean_clock(), reading.clocks
    clock = None if mean is None else {"mean": round(mean), "min": min(clocks), "max": max(clocks)}
    return {
        "device": name,
        "status": "shared" if owner else status,
        "reason": f"counted under {owner}" if owner else reading.reason,
        "source": reading.source,
        "model": reading.model,
        "joules": _rounded(joules),
        "estimated_joules": None if joules is None else _rounded(reading.estimated_joules),
        "watts": _rounded(joules / reading.seconds) if joules and reading.seconds else None,
        "seconds": None if joules is None else _rounded(reading.seconds),
        "clock_mhz": clock,
        "estimate": estimate
        and {
            "source": estimate.source,
            "joules": _rounded(estimate.joules),
            "watts": estimate.watts,
            "seconds": _rounded(estimate.seconds),
        },
    }


def _part(device: Mapping[str, Any], has_company: bool) -> str:
    text = str(device["device"])
    if has_company:
        text += f" {figure(device['joules'])} J"
    if device["clock_mhz"]:
        text += f" at {device['clock_mhz']['mean']} MHz"
    if device["status"] == "partial":
        text += f" for {figure(device['seconds'])} s only"
    return text


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.7g}")


def _in_natural_order(name: str) -> list[str]:
    return [part.zfill(9) if part.isdecimal() else part for part in re.split(r"([0-9]+)", name)]
