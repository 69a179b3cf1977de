"""Reads a result that was saved as JSON, as far as is needed to compare runs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, cast

from secateur.common.decoding import read_text
from secateur.common.errors import InputError
from secateur.results.version import FORMAT_VERSION
from secateur.runtime.energy.estimate import basis

_REMEDY = "save one with: secateur solve INSTANCE --json > FILE"
_LARGEST = 1e300  # so that differences of numbers are still finite


@dataclass(frozen=True, kw_only=True)
class Totals:
    """Energy, power, and the products with time. The defaults are those of nothing known."""

    status: str = "unavailable"
    joules: float | None = None
    watts: float | None = None
    energy_delay: float | None = None
    energy_delay_squared: float | None = None


@dataclass(frozen=True, kw_only=True)
class Estimate(Totals):
    """Totals that also have the devices without a sensor."""

    basis: tuple[str, ...] = ()
    """What each of those is taken to have drawn, in words."""


@dataclass(frozen=True, kw_only=True)
class Energy(Totals):
    """The totals that a run measured."""

    unmeasured: tuple[str, ...] = ()
    """The devices that a partial total leaves out."""
    interrupted: tuple[str, ...] = ()
    """The devices that were measured for only a part of the time."""
    estimate: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a file says of a run. What it does not say is None."""

    path: Path
    problem: str | None
    problem_id: str | None
    maximize: bool | None
    method: str | None
    scheme: str | None
    """Of an exact search, and `auto` unless one was chosen."""
    stealing: str | None
    policy: str | None
    status: str
    stop_reason: str | None
    objective: float | None
    nodes: int | None
    seconds: float
    energy: Energy
    clocks: dict[str, float]
    """Each GPU's mean clock in MHz."""
    metered_seconds: float | None
    """The time that the energy covers, which after a resumed checkpoint is only the last run."""


def read_run(path: Path) -> Run:
    """Read a saved result. Unneeded fields are ignored, so later versions may add some."""
    result = _Object(path, "", _parse(path))
    if not any(key in result.fields for key in ("format_version", "search_seconds")):
        raise InputError(f"{path}: is not a result; {_REMEDY}")
    version = result.amount("format_version") or FORMAT_VERSION
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format_version {version:g}, but this secateur reads up to "
            f"{FORMAT_VERSION}; upgrade it"
        )
    seconds, energy = result.amount("search_seconds"), result.child("energy")
    clocks = {
        device.text("device") or device.lacks("device"): device.child("clock_mhz").amount("mean")
        for device in energy.children("devices")
    }
    settings, nodes = result.child("settings"), result.count("nodes")
    return Run(
        path=path,
        problem=result.text("problem"),
        problem_id=result.text("problem_id"),
        maximize=result.flag("maximize"),
        method=result.text("method"),
        scheme=settings.text("scheme") or ("auto" if nodes else None),
        stealing=settings.text("stealing"),
        policy=result.text("policy"),
        status=result.text("status") or result.lacks("status"),
        stop_reason=result.text("stop_reason"),
        objective=result.number("objective"),
        nodes=nodes,
        seconds=result.lacks("search_seconds") if seconds is None else seconds,
        energy=_energy(energy),
        metered_seconds=energy.amount("seconds"),
        clocks={device: clock for device, clock in clocks.items() if clock is not None},
    )


def _parse(path: Path) -> dict[str, Any]:
    content = read_text(path).rstrip()
    if not content:
        raise InputError(f"{path}: is empty; {_REMEDY}")
    if not content.lstrip().startswith("{"):
        raise InputError(f"{path}: does not start with a JSON object; {_REMEDY}")
    try:
        fields: dict[str, Any] = json.loads(content)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and error.msg == "Extra data":
            raise InputError(
                f"{path}, line {error.lineno}: something follows the result; "
                "each run needs a file of its own"
            ) from None
        raise InputError(f"{path}: is not valid JSON: {error}") from None
    return fields


def _energy(energy: "_Object") -> Energy:
    if energy.amount("joules") is None:
        return Energy(estimate=_estimate(energy))
    statuses = {str(d.text("device")): d.text("status") for d in energy.children("devices")}
    return Energy(
        **_totals(energy),
        unmeasured=tuple(name for name, status in statuses.items() if status == "unavailable"),
        interrupted=tuple(name for name, status in statuses.items() if status == "partial"),
        estimate=_estimate(energy),
    )


def _estimate(energy: "_Object") -> Estimate | None:
    if (estimate := energy.child("estimate")).amount("joules") is None:
        return None
    parts = (
        (str(each.text("device")), each.child("estimate")) for each in energy.children("devices")
    )
    texts = (
        basis(device, watts, part.text("source"))
        for device, part in parts
        if (watts := part.amount("watts"))
    )
    return Estimate(**_totals(estimate), basis=tuple(texts))


def _totals(totals: "_Object") -> dict[str, Any]:
    amounts = "joules", "watts", "energy_delay", "energy_delay_squared"
    status = totals.text("status") or "partial"  # nothing says that it is whole
    return {"status": status} | {name: totals.amount(name) for name in amounts}


@dataclass(frozen=True)
class _Object:
    """A JSON object whose fields are checked as they are taken. A missing one is like null."""

    path: Path
    prefix: str
    fields: dict[str, Any]

    def text(self, key: str) -> str | None:
        return cast("str | None", self._take(key, "text", str))

    def flag(self, key: str) -> bool | None:
        return cast("bool | None", self._take(key, "true or false", bool))

    def number(self, key: str) -> float | None:
        value: float | None = self._take(key, "a number", int, float)
        if value is not None and not abs(value) < _LARGEST:
            self._refuse(key, "a finite number")
        return value

    def amount(self, key: str) -> float | None:
        value = self.number(key)
        if value is not None and value < 0:
            self._refuse(key, "0 or more")
        return None if value is None else float(value)

    def count(self, key: str) -> int | None:
        value: int | None = self._take(key, "a whole number", int)
        return None if self.amount(key) is None else value

    def child(self, key: str) -> "_Object":
        return _Object(self.path, f"{self.prefix}{key}.", self._take(key, "an object", dict) or {})

    def children(self, key: str) -> Iterator["_Object"]:
        for index, item in enumerate(self._take(key, "a list", list) or ()):
            name = f"{key}[{index}]"
            yield _Object(self.path, self.prefix, {name: item}).child(name)

    def lacks(self, key: str) -> NoReturn:
        raise InputError(f"{self.path}: has no {self.prefix}{key}")

    def _take(self, key: str, wanted: str, *kinds: type) -> Any:
        value = self.fields.get(key)
        if value is not None and type(value) not in kinds:
            self._refuse(key, wanted)
        return value

    def _refuse(self, key: str, wanted: str) -> NoReturn:
        found = json.dumps(self.fields[key])
        found = found if len(found) <= 40 else f"{found[:37]}..."
        raise InputError(f"{self.path}: {self.prefix}{key} must be {wanted}, not {found}")
