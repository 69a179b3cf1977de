"""A finished run, as far as a report needs it."""

from dataclasses import dataclass
from typing import Any

from secateur.runtime.energy.estimate import basis
from secateur.studies.design import Key


@dataclass(frozen=True, kw_only=True)
class Record:
    """The figures of one run."""

    key: Key
    status: str
    maximize: bool
    objective: float | None
    bound: float | None
    cutoff: float | None
    tolerance: float
    count: int | None
    nodes: int
    iterations: int | None
    seconds: float
    history: tuple[tuple[float, float], ...]
    """The seconds and the objective of each incumbent."""
    joules: float | None
    """The measured energy of those devices that the run had to itself."""
    joules_estimate: float | None
    """The same with the estimates for devices without a sensor, if there are any."""
    metered: dict[str, str]
    """The devices in `joules`, each with how well it was measured."""
    bases: frozenset[str]
    """What the estimates rest on, in words."""
    machine: dict[str, str]

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Record":
        """Take the figures from the JSON of a result that has the field `study`."""
        study, objective, seconds = fields["study"], fields["objective"], fields["search_seconds"]
        found = [(m["seconds"], m["objective"]) for m in fields["history"]] + [(seconds, objective)]
        everything = (fields["energy"] or {}).get("devices", ())
        estimates = {
            each["device"]: each["estimate"] for each in everything if each.get("estimate")
        }
        devices = [  # a processor has one meter for all its cores
            each
            for each in everything
            if each.get("joules") is not None and (study["alone"] or each["device"] != "cpu")
        ]
        joules = sum(each["joules"] for each in devices)
        return cls(
            key=Key(study["instance"], study["method"], fields["seed"]),
            status=fields["status"],
            maximize=fields["maximize"],
            objective=objective
            if objective is None or type(objective) is int
            else float(objective),
            bound=fields["bound"],
            cutoff=study["cutoff"] if study.get("has_cutoff") else None,
            tolerance=fields["tolerance"],
            count=fields["count"],
            nodes=int(fields["nodes"]),
            iterations=fields["iterations"],
            seconds=float(seconds),
            history=tuple((float(at), value) for at, value in found if value is not None),
            joules=joules if devices else None,
            joules_estimate=joules + sum(each["joules"] for each in estimates.values())
            if estimates
            else None,
            bases=frozenset(basis(n, e["watts"], e["source"]) for n, e in estimates.items()),
            metered={each["device"]: _metering(each) for each in devices},
            machine=dict(study["machine"]),
        )

    @property
    def is_proved(self) -> bool:
        return self.status in ("optimal", "infeasible", "cutoff")

    def seconds_to(self, target: float | None) -> float | None:
        """Return when the run first had a solution as good as the target, if it ever did."""
        if target is None:
            return None
        sign = -1 if self.maximize else 1
        times = (at for at, value in self.history if sign * (value - target) <= self.tolerance)
        return next(times, None)


def _metering(device: dict[str, Any]) -> str:
    is_rough = (device.get("estimated_joules") or 0) > 0.1 * device["joules"]
    if device["status"] == "partial":
        return "measured for only some of the time"
    return "measured roughly" if is_rough else "measured"
