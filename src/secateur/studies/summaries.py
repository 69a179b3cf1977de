"""The tables that describe a study's runs: their quality, their effort, and each by itself."""

import statistics
from collections.abc import Iterable, Sequence

from secateur.studies.records import Record
from secateur.studies.samples import Samples, best_of, gap, objectives
from secateur.studies.table import Column, Row, Table

NAMES = {"instance": Column("instance"), "method": Column("method")}
_EXACT, _SECONDS = ".15g", ".3f"


def quality(samples: Samples) -> Table:
    """Tabulate the objectives. No time enters, so with limits on iterations this repeats."""
    spec = _spec_of_means(objectives(samples.records))
    columns = NAMES | {
        "runs": Column("runs", "d"),
        "feasible": Column("feasible", "d"),
        "proved": Column("proved", "d"),
        "best": Column("best", _EXACT),
        "mean": Column("mean", spec),
        "deviation": Column("deviation", spec),
        "best_known": Column("best known", _EXACT),
        "best_gap": Column("best gap %", ".3f"),
        "mean_gap": Column("mean gap %", ".3f"),
    }
    caption = "Mean and sample standard deviation are of the runs that found a solution."
    if samples.best_known:
        caption += " A gap is the distance from the best known value, and negative if better."
    rows = [_quality(runs, samples.best_known.get(key[0])) for key, runs in samples.groups.items()]
    return Table("quality", "Quality", caption, columns, rows)


def effort(samples: Samples) -> Table:
    """Tabulate what the runs took."""
    columns = NAMES | {
        "seconds": Column("seconds", _SECONDS),
        "target": Column("target", ".10g"),
        "reached": Column("reached", "d"),
        "seconds_to_target": Column("to target", _SECONDS),
        "expected_seconds": Column("expected", _SECONDS),
        "nodes": Column("nodes", ",.0f"),
        "iterations": Column("iterations", ",.0f"),
        "joules": Column("joules", ",.2f"),
    }
    within = f"within {samples.target_gap:g}% of " * bool(samples.target_gap)
    caption = (
        f"Means for one run, without compiling. The target is {within}the best known value, or "
        "where none is given the best of this study. The seconds to target are of the runs that "
        "reached it; the expected seconds also count the time of those that did not."
    )
    rows = [_effort(runs, samples) for runs in samples.groups.values()]
    return Table("effort", "Effort", caption, columns, rows)


def each_run(samples: Samples) -> Table:
    """Tabulate every run, for further analysis."""
    figures = "objective", "bound", "seconds", "nodes", "iterations", "joules"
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
        "best": best,
        "mean": mean,
        "deviation": float(statistics.stdev(values)) if len(values) > 1 else None,
        "best_known": best_known,
        "best_gap": gap(best, best_known, maximize),
        "mean_gap": gap(mean, best_known, maximize),
    }


def _effort(runs: Sequence[Record], samples: Samples) -> Row:
    times = list(map(samples.seconds_to_target, runs))
    reached = [each for each in times if each is not None]
    in_vain = sum(run.seconds for run, each in zip(runs, times, strict=True) if each is None)
    is_alike = all(run.metered.keys() == runs[0].metered.keys() for run in runs)
    return {
        "instance": runs[0].key.instance,
        "method": runs[0].key.method,
        "seconds": _mean(run.seconds for run in runs),
        "target": samples.target(runs[0]),
        "reached": len(reached),
        "seconds_to_target": _mean(reached),
        "expected_seconds": (sum(reached) + in_vain) / len(reached) if reached else None,
        "nodes": _mean(run.nodes for run in runs) or None,
        "iterations": _mean(run.iterations for run in runs),
        "joules": _mean(run.joules for run in runs) if is_alike else None,
    }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(statistics.mean(known)) if known else None


def _spec_of_means(values: Sequence[float]) -> str:
    return ".2f" if all(isinstance(value, int) or abs(value) >= 100 for value in values) else ".6g"
