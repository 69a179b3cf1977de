"""Plots a result: a title, the solution, and the incumbent and the bound over time."""

from pathlib import Path
from typing import Any

from secateur.common.arguments import one_of
from secateur.common.errors import InputError
from secateur.results.drawing.canvas import BLUE, GREY, ORANGE, amount, canvas, label, tick
from secateur.results.drawing.parts import WIDTH, Drawing
from secateur.results.fields import Moment, ResultFields
from secateur.results.report import Report
from secateur.results.summary import explanation

_TITLE, _STRIP, _ALONE = 0.7, 1.7, 4.0  # inches
_EARLY = 0.02  # if most changes come within this share of the time, the axis is logarithmic


def plot_result(result: ResultFields, path: Path | None, only: str | None) -> Any:
    """Draw the figure that `Result.plot` describes."""
    if only is not None:
        one_of("only", only, ("solution", "history"))
    shown = result._table()
    report = shown[0].report if shown else Report()
    drawing = report.plot(*shown) if shown and only != "history" else None
    parts = [drawing] if drawing else []
    if only == "solution" and not drawing:
        cause = "is not of a built-in problem, and its report has no plot"
        cause = "has none" if result.solution is None else cause
        raise InputError(f"no solution can be drawn, as the result {cause}")
    if only != "solution" and (report.shows_history or not drawing):
        parts.append(_history_drawing(result, report.measure, _STRIP if drawing else _ALONE))
    heights = [_TITLE, *(part.height for part in parts)]
    with canvas(path, WIDTH, sum(heights)) as figure:
        figure.get_layout_engine().set(w_pad=0.12, h_pad=0.06)
        head, *places = figure.subfigures(len(heights), height_ratios=heights)
        head.text(0.012, 0.52, _headline(result, report), fontsize=13, weight="bold")
        head.text(0.012, 0.2, label(result.problem, 130), color=GREY)
        for part, place in zip(parts, places, strict=True):
            part.draw(place)
    return figure


def _headline(result: ResultFields, report: Report) -> str:
    if result.objective is None:
        return f"No solution ({explanation(result)})"
    gap = f" (gap {result.gap:.2%})" if result.gap else ""
    verdict = "proved optimal" if result.status == "optimal" else f"not proved optimal{gap}"
    return report.headline(result.objective, result.count, verdict)


def _history_drawing(result: ResultFields, measure: str, height: float) -> Drawing:
    """Draw the incumbent and the bound over time. Each line runs on to the end of the search."""
    end = max([result.search_seconds, *(moment.seconds for moment in result.history)])
    moments = [*result.history, Moment(end, result.objective, result.bound)]

    def draw(place: Any) -> None:
        panel = place.subplots()
        for field, name, style in (
            ("objective", "Best found", {"color": BLUE}),
            ("bound", "Bound", {"color": ORANGE, "linestyle": (0, (4, 1.5))}),
        ):
            if known := [(m.seconds, y) for m in moments if (y := getattr(m, field)) is not None]:
                seconds, ys = zip(*known, strict=True)
                ends = {"marker": "o", "markersize": 4, "markevery": [0, -1], "clip_on": False}
                text = f"{name}: {amount(ys[-1])}"
                panel.step(seconds, [*map(float, ys)], where="post", label=text, **style, **ends)
        panel.set(xlabel="Seconds of search", ylabel=measure.capitalize())
        if not panel.lines:
            note = "No solution and no bound were found"
            panel.text(0.5, 0.5, note, transform=panel.transAxes, ha="center", color=GREY)
            panel.set(yticks=[], xlim=(0, end or 1))
            return
        _scale_time_axis(panel, [moment.seconds for moment in result.history], end)
        panel.yaxis.set_major_formatter(tick)
        panel.locator_params(axis="y", nbins=round(2 * height), min_n_ticks=3)
        panel.margins(y=0.12)
        panel.grid()
        panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)

    return Drawing(height, draw)


def _scale_time_axis(panel: Any, changes: list[float], end: float) -> None:
    if len(changes) > 3 and changes[0] > 0 and changes[len(changes) // 2] < _EARLY * end:
        panel.set(xscale="log", xlabel="Seconds of search (logarithmic)")
        panel.xaxis.set_minor_formatter("")
    else:
        panel.set_xlim(0, 1.02 * end or 1)
    panel.xaxis.set_major_formatter(tick)
