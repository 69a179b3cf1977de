"""The incumbent and the bound over time."""

from typing import Any

from secateur.plots.canvas import BLUE, GREY, ORANGE, amount, tick
from secateur.plots.drawing import Drawing
from secateur.result import Moment, Result

_EARLY = 0.02  # if most changes come within this share of the time, the axis is logarithmic


def history(result: Result, measure: str, height: float) -> Drawing:
    """Each line runs on to the end of the search."""
    end = max([result.search_seconds, *(moment.seconds for moment in result.history)])
    moments = [*result.history, Moment(end, result.objective, result.bound)]

    def draw(place: Any) -> None:
        panel = place.subplots()
        for field, name, style in (
            ("objective", "Best found", {"color": BLUE}),
            ("bound", "Bound", {"color": ORANGE, "linestyle": (0, (4, 1.5))}),
        ):
            known = [
                (m.seconds, value) for m in moments if (value := getattr(m, field)) is not None
            ]
            if known:
                seconds, values = zip(*known, strict=True)
                ends = {"marker": "o", "markersize": 4, "markevery": [0, -1], "clip_on": False}
                text = f"{name}: {amount(values[-1])}"
                panel.step(
                    seconds, [*map(float, values)], where="post", label=text, **style, **ends
                )
        panel.set(xlabel="Seconds of search", ylabel=measure.capitalize())
        if not panel.lines:
            note = "No solution and no bound were found"
            panel.text(0.5, 0.5, note, transform=panel.transAxes, ha="center", color=GREY)
            panel.set(yticks=[], xlim=(0, end or 1))
            return
        _time_axis(panel, [moment.seconds for moment in result.history], end)
        panel.yaxis.set_major_formatter(tick)
        panel.locator_params(axis="y", nbins=round(2 * height), min_n_ticks=3)
        panel.margins(y=0.12)
        panel.grid()
        panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)

    return Drawing(height, draw)


def _time_axis(panel: Any, changes: list[float], end: float) -> None:
    if len(changes) > 3 and changes[0] > 0 and changes[len(changes) // 2] < _EARLY * end:
        panel.set(xscale="log", xlabel="Seconds of search (logarithmic)")
        panel.xaxis.set_minor_formatter("")
    else:
        panel.set_xlim(0, 1.02 * end or 1)
    panel.xaxis.set_major_formatter(tick)
