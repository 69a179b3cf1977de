"""The tables that describe a study's runs: their quality, their effort, and each by itself."""

import statistics
from collections.abc import Iterable, Sequence

from secateur.common.wording import abridged
from secateur.studies.records import Record
from secateur.studies.samples import Samples, best_of, gap, objectives
from secateur.studies.table import Column, Row, Table

NAMES = {"instance": Column("instance"), "method": Column("method")}
_EXACT = ".15g"


def quality(samples: Samples) -> Table:
    """Tabulate the objectives. No time enters, so with limits on iterations this repeats."""
    spec = _spec_of_means(objectives(samples.records))
    columns = NAMES | {
        "runs": Column("runs", "d"),
        "feasible": Column("feasible", "d"),
        "proved": Column("proved", "d"),
        "cutoff": Column("cutoff", _EXACT),
        "best": Column("best", _EXACT),
        "mean": Column("mean", spec),
        "deviation": Column("deviation", spec),
        "count": Column("optimal solutions", "d"),
        "best_known": Column("best known", _EXACT),
        "best_gap": Column("best gap %", "z.3f"),
        "mean_gap": Column("mean gap %", "z.3f"),
    }
    caption = "Mean and sample standard deviation are of the runs that found a solution."
    if any(run.cutoff is not None for run in samples.records):
        caption += " With a cutoff, a proof without a solution shows that none is better than that."
    if samples.best_known:
        caption += " A gap is the distance from the best known value, and negative if better."
    if 0 in samples.best_known.values():
        caption += " No other value has a gap to 0."
    rows = [_quality(runs, samples.best_known.get(key[0])) for key, runs in samples.groups.items()]
    return Table("quality", "Quality", caption, columns, rows)


def effort(samples: Samples) -> Table:
    """Tabulate what the runs took."""
    spec = ".4f" if min(run.seconds for run in samples.records) < 0.1 else ".3f"
    columns = NAMES | {
        "seconds": Column("seconds", spec),
        "target": Column("target", ".10g"),
        "reached": Column("reached", "d"),
        "seconds_to_target": Column("to target", spec),
        "expected_seconds": Column("expected", spec),
        "nodes": Column("nodes", ",.0f"),
        "iterations": Column("iterations", ",.0f"),
        "joules": Column("joules", ",.2f"),
        "joules_estimate": Column("joules (estimate)", ",.2f"),
    }
    within = f"within {samples.target_gap:g}% of " * bool(samples.target_gap)
    caption = "Means for one run, without compiling."
    if any(samples.target(run) is not None for run in samples.records):
        caption += (
            f" The target is {within}the best known value, or where none is given the best of this "
            "study. The seconds to target are of the runs that reached it; the expected seconds "
            "also count the time of those that did not."
        )
    if bases := sorted(frozenset().union(*(run.bases for run in samples.records))):
        caption += (
            f" The estimate of energy is not a measurement: it has {abridged(bases)} for the whole "
            "of each run, and adds whatever was measured."
        )
    rows = [_effort(runs, samples) for runs in samples.groups.values()]
    return Table("effort", "Effort", caption, columns, rows)


def each_run(samples: Samples) -> Table:
    """Tabulate every run, for further analysis."""
    figures = (
        "objective",
        "bound",
        "count",
        "seconds",
        "nodes",
        "iterations",
        "joules",
        "joules_estimate",
    )
    rows = [
        run.key._asdict()
        | {name: getattr(run, name) for name in ("status", *figures)}
        | {"seconds_to_target": samples.seconds_to_target(run)}
        for run in samples.records
    ]
    return Table("runs", "Runs", "", {name: Column(name) for name in rows[0]}, rows)


def _quality(runs: Sequence[Record], best_known: float | None) -> Row:
    values, best, maximize = objectives(runs), best_of(runs), runs[0].maximize
    mean = _mean(values)
    return {
        "instance": runs[0].key.instance,
        "method": runs[0].key.method,
        "runs": len(runs),
        "feasible": len(values),
        "proved": sum(run.is_proved for run in runs),
        "cutoff": runs[0].cutoff,
        "best": best,
        "mean": mean,
        "deviation": float(statistics.stdev(values)) if len(values) > 1 else None,
        "count": next((run.count for run in runs if run.count is not None), None),
        "best_known": best_known,
        "best_gap": gap(best, best_known, maximize),
        "mean_gap": gap(mean, best_known, maximize),
    }


def _effort(runs: Sequence[Record], samples: Samples) -> Row:
    times = list(map(samples.seconds_to_target, runs))
    reached = [each for each in times if each is not None]
    in_vain = sum(run.seconds for run, each in zip(runs, times, strict=True) if each is None)
    is_alike = all(run.metered.keys() == runs[0].metered.keys() for run in runs)
    is_estimated = is_alike and all(run.bases for run in runs)
    target = samples.target(runs[0])
    return {
        "instance": runs[0].key.instance,
        "method": runs[0].key.method,
        "seconds": _mean(run.seconds for run in runs),
        "target": target,
        "reached": None if target is None else len(reached),
        "seconds_to_target": _mean(reached),
        "expected_seconds": (sum(reached) + in_vain) / len(reached) if reached else None,
        "nodes": _mean(run.nodes for run in runs) or None,
        "iterations": _mean(run.iterations for run in runs),
        "joules": _mean(run.joules for run in runs) if is_alike else None,
        "joules_estimate": _mean(run.joules_estimate for run in runs) if is_estimated else None,
    }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(statistics.mean(known)) if known else None


def _spec_of_means(values: Sequence[float]) -> str:
    return ".2f" if all(isinstance(value, int) or abs(value) >= 100 for value in values) else ".6g"
