"""The figure of a result: a title, the solution, and the course of the search."""

from pathlib import Path
from typing import Any

from secateur.errors import InputError
from secateur.model.checks import one_of
from secateur.plots.assignment import assignment
from secateur.plots.board import board
from secateur.plots.canvas import GREY, amount, canvas, label
from secateur.plots.drawing import WIDTH
from secateur.plots.gantt import gantt
from secateur.plots.history import history
from secateur.plots.knapsack import knapsack
from secateur.plots.route import route
from secateur.reports.subject import Subject
from secateur.reports.summary import explanation
from secateur.reports.tables import Table
from secateur.result import Result
from secateur.wording import counted

_DRAWINGS = {
    "schedule": gantt,
    "route": route,
    "assignment": assignment,
    "items": knapsack,
    "board": board,
}
_TITLE, _STRIP, _ALONE = 0.7, 1.7, 4.0  # inches


def plot_result(
    result: Result,
    subject: Subject | None,
    table: Table | None,
    path: Path | None,
    only: str | None,
) -> Any:
    """See `Result.plot`."""
    if only is not None:
        one_of("only", only, ("solution", "history"))
    parts = []
    if only != "history" and subject and table and table.form.kind in _DRAWINGS:
        parts.append(_DRAWINGS[table.form.kind](subject, table))
    if only == "solution" and not parts:
        cause = "has none" if result.solution is None else "is not of a built-in problem"
        raise InputError(f"no solution can be drawn, as the result {cause}")
    measure = table.form.measure if table else "objective"
    is_moot = bool(parts and table and table.form.kind == "board")  # every board costs the same
    if only != "solution" and not is_moot:
        parts.append(history(result, measure, _STRIP if parts else _ALONE))
    heights = [_TITLE, *(part.height for part in parts)]
    with canvas(path, WIDTH, sum(heights)) as figure:
        figure.get_layout_engine().set(w_pad=0.12, h_pad=0.06)
        head, *places = figure.subfigures(len(heights), height_ratios=heights)
        head.text(0.012, 0.52, _headline(result, subject, table), fontsize=13, weight="bold")
        head.text(0.012, 0.2, label(result.problem, 130), color=GREY)
        for part, place in zip(parts, places, strict=True):
            part.draw(place)
    return figure


def _headline(result: Result, subject: Subject | None, table: Table | None) -> str:
    if result.objective is None:
        return f"No solution ({explanation(result)})"
    if table and table.form.kind == "board":
        count = result.count or 0
        return f"One of {counted(count, 'solution')}" if count > 1 else "A solution"
    unit = " km" * (getattr(subject and subject.given, "metric", "") in ("great-circle", "GEO"))
    value = f"{table.form.measure if table else 'objective'} {amount(result.objective)}{unit}"
    if result.status == "optimal":
        return f"{value.capitalize()}, proved optimal"
    gap = f" (gap {result.gap:.2%})" if result.gap else ""
    return f"{value.capitalize()}, not proved optimal{gap}"
