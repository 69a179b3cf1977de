"""Compares saved runs: how far each is from the best, and why their figures may be unlike."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from secateur.results.saved_runs import Energy, Run

FORMAT_VERSION = 1
_LISTED = 5  # names in a message


@dataclass(frozen=True)
class ComparedRun:
    """A run as one row of a comparison."""

    name: str
    """The path of its file, without the folders that all runs have in common."""
    run: Run
    behind: float | None
    """The distance from the best objective of the same problem, as a fraction of that."""


def line_up(runs: Sequence[Run]) -> list[ComparedRun]:
    """Make a row for each run, in their order."""
    shared = (f for f in runs[0].path.parents if all(f in run.path.parents for run in runs))
    depth = len(next(shared, Path()).parts)
    return [ComparedRun(str(Path(*r.path.parts[depth:])), r, _behind(r, runs)) for r in runs]


def problems(rows: Sequence[ComparedRun]) -> list[str]:
    """Return the name of each problem once. A result need not name its problem."""
    names = {_key(row.run): row.run.problem or "unnamed" for row in reversed(rows)}
    return [names[key] for key in dict.fromkeys(_key(row.run) for row in rows)]


def cautions(rows: Sequence[ComparedRun]) -> list[str]:
    """List the reasons why the rows' figures may not be comparable."""
    found = []
    if len(problems(rows)) > 1:
        found.append(f"the runs are of different problems: {_listed(problems(rows))}")
    elif {True, False} <= {row.run.maximize for row in rows}:
        found.append("the runs are of different problems: some maximise, and some minimise")
    groups: dict[str, list[str]] = {}
    for row in rows:
        if row.run.energy.joules is not None:
            groups.setdefault(coverage(row.run.energy), []).append(row.name)
    # Two totals with gaps in time are not alike even if the same devices had them.
    has_gaps = any(row.run.energy.interrupted for row in rows)
    if len(groups) > 1 or (has_gaps and sum(map(len, groups.values())) > 1):
        kinds = "; ".join(f"{kind} in {_listed(names)}" for kind, names in groups.items())
        found.append(f"the energy totals are not comparable: {kinds}")
    if any(row.run.energy.estimate and row.run.energy.joules is None for row in rows) and groups:
        found.append("some runs' energy is measured, but that of others is only an estimate")
    if resumed := _listed([row.name for row in rows if _is_resumed(row.run)]):
        found.append(f"the time is of several runs, but the energy of the last, in {resumed}")
    return found


def coverage(energy: Energy) -> str:
    """Describe an energy total as `complete`, or by what it lacks, such as `without cpu`."""
    if energy.status != "partial":
        return "complete"
    lacking = sorted(energy.unmeasured) + [f"some of {name}" for name in sorted(energy.interrupted)]
    return f"without {' and '.join(lacking)}" if lacking else "partial"


def estimate_notes(rows: Sequence[ComparedRun]) -> list[str]:
    """Say what the estimates rest on, and name the runs unless all rest on the same."""
    groups: dict[str, list[str]] = {}
    for row in rows:
        if estimate := row.run.energy.estimate:
            text = _listed(estimate.basis) or "an unknown power"
            text += ", plus what was measured" * (row.run.energy.joules is not None)
            text += ", without some devices or time" * (estimate.status == "partial")
            groups.setdefault(text, []).append(row.name)
    if len(groups) == 1:
        return list(groups)
    return [f"{text} ({_listed(names)})" for text, names in groups.items()]


def to_fields(rows: Sequence[ComparedRun]) -> dict[str, Any]:
    """Convert a comparison to the fields of a JSON object."""
    runs = [
        {
            "file": str(row.run.path),
            "problem": row.run.problem,
            "maximize": row.run.maximize,
            "method": row.run.method,
            "scheme": row.run.scheme,
            "stealing": row.run.stealing,
            "policy": row.run.policy,
            "status": row.run.status,
            "stop_reason": row.run.stop_reason,
            "objective": row.run.objective,
            "behind": row.behind,
            "nodes": row.run.nodes,
            "search_seconds": row.run.seconds,
            "energy": dataclasses.asdict(row.run.energy),
            "clock_mhz": row.run.clocks,
        }
        for row in rows
    ]
    return {"runs": runs, "warnings": cautions(rows), "format_version": FORMAT_VERSION}


def _key(run: Run) -> str | None:
    """Identify a run's problem, by digest if possible, as a file's name says little."""
    return run.problem_id or run.problem


def _is_resumed(run: Run) -> bool:
    is_known = run.energy.joules is not None or run.energy.estimate
    metered = run.metered_seconds if is_known else None
    return metered is not None and run.seconds > 1.05 * metered + 0.1


def _behind(run: Run, runs: Sequence[Run]) -> float | None:
    if run.objective is None or run.maximize is None:
        return None
    peers = (each for each in runs if (_key(each), each.maximize) == (_key(run), run.maximize))
    objectives = [each.objective for each in peers if each.objective is not None]
    best = max(objectives) if run.maximize else min(objectives)
    distance = abs(run.objective - best)
    if not distance:
        return 0.0
    return distance / abs(best) if distance < 1e9 * abs(best) else None  # the best may be 0


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - _LISTED
    return ", ".join(names[:_LISTED]) + (f" and {rest} more" if rest > 0 else "")
