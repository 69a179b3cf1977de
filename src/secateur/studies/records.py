"""A finished run, as far as a report needs it."""

from dataclasses import dataclass
from typing import Any

from secateur.studies.design import Key


@dataclass(frozen=True, kw_only=True)
class Record:
    """The figures of one run."""

    key: Key
    status: str
    maximize: bool
    objective: float | None
    bound: float | None
    tolerance: float
    nodes: int
    iterations: int | None
    seconds: float
    history: tuple[tuple[float, float], ...]
    """The seconds and the objective of each incumbent."""
    joules: float | None
    """The energy of those devices that the run had to itself."""
    metered: dict[str, str]
    """These devices, each with how its energy is known."""
    machine: dict[str, str]

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Record":
        """Take the figures from the JSON of a result that has the field `study`."""
        study, objective, seconds = fields["study"], fields["objective"], fields["search_seconds"]
        found = [(m["seconds"], m["objective"]) for m in fields["history"]] + [(seconds, objective)]
        devices = [  # a processor has one meter for all its cores
            each
            for each in (fields["energy"] or {}).get("devices", ())
            if each.get("joules") is not None and (study["alone"] or each["device"] != "cpu")
        ]
        return cls(
            key=Key(study["instance"], study["method"], fields["seed"]),
            status=fields["status"],
            maximize=fields["maximize"],
            objective=objective
            if objective is None or type(objective) is int
            else float(objective),
            bound=fields["bound"],
            tolerance=fields["tolerance"],
            nodes=int(fields["nodes"]),
            iterations=fields["iterations"],
            seconds=float(seconds),
            history=tuple((float(at), value) for at, value in found if value is not None),
            joules=sum(each["joules"] for each in devices) if devices else None,
            metered={each["device"]: _metering(each) for each in devices},
            machine=dict(study["machine"]),
        )

    @property
    def is_proved(self) -> bool:
        return self.status in ("optimal", "infeasible")

    def seconds_to(self, target: float | None) -> float | None:
        """Return when the run first had a solution as good as the target, if it ever did."""
        if target is None:
            return None
        sign = -1 if self.maximize else 1
        times = (at for at, value in self.history if sign * (value - target) <= self.tolerance)
        return next(times, None)


def _metering(device: dict[str, Any]) -> str:
    is_rough = (device.get("estimated_joules") or 0) > 0.1 * device["joules"]
    return "estimated" if is_rough else str(device["status"])
