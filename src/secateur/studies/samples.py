"""The runs of a study by instance and method, and the values that they are measured against."""

from collections.abc import Mapping, Sequence

from secateur.studies.records import Record


class Samples:
    """Finished runs in the order of their design. Every method has run with every seed."""

    def __init__(
        self, records: Sequence[Record], best_known: Mapping[str, float], target_gap: float
    ) -> None:
        self.best_known, self.target_gap = best_known, target_gap
        self.instances = list(dict.fromkeys(each.key.instance for each in records))
        self.methods = list(dict.fromkeys(each.key.method for each in records))
        self.groups: dict[tuple[str, str], list[Record]] = {}
        """The runs of each instance and method, seed by seed."""
        for each in records:
            self.groups.setdefault((each.key.instance, each.key.method), []).append(each)
        self.records = [each for group in self.groups.values() for each in group]
        self.references = {name: self._reference(name) for name in self.instances}
        """The best known value of each instance, or else the best that any run found."""

    def of_instance(self, instance: str) -> list[Record]:
        return [run for method in self.methods for run in self.groups[instance, method]]

    def target(self, run: Record) -> float | None:
        """Return the objective that a run is to reach, unless its cutoff rules that out."""
        if (target := self.references[run.key.instance]) is None:
            return None
        sign = -1 if run.maximize else 1
        if self.target_gap:  # an integer may have more digits than a float
            target += sign * abs(target) * self.target_gap / 100
        is_barred = run.cutoff is not None and sign * (target - run.cutoff) >= 0
        return None if is_barred else target

    def seconds_to_target(self, run: Record) -> float | None:
        return run.seconds_to(self.target(run))

    def _reference(self, instance: str) -> float | None:
        return self.best_known.get(instance, best_of(self.of_instance(instance)))


def objectives(runs: Sequence[Record]) -> list[float]:
    return [run.objective for run in runs if run.objective is not None]


def best_of(runs: Sequence[Record]) -> float | None:
    return (max if runs[0].maximize else min)(objectives(runs), default=None)


def gap(value: float | None, reference: float | None, maximize: bool) -> float | None:
    """Return by how many per cent a value is worse than a reference. Beside 0, only 0 has a gap."""
    if value is None or reference is None:
        return None
    if value == reference:
        return 0.0
    worse = reference - value if maximize else value - reference
    return 100 * worse / abs(reference) if reference else None
