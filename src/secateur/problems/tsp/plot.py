"""A route: on a map if its cities have coordinates, and otherwise leg by leg."""

import itertools
from typing import Any

import numpy as np

from secateur.problems.tsp import globe
from secateur.problems.tsp.metrics import ON_GLOBE
from secateur.problems.tsp.plain_distances import degrees
from secateur.toolkit import plots

_MOST_NAMED, _MOST_MARKED, _MOST_ARROWS = 60, 3000, 12
_LONGEST = "ABCDE"  # the marks of the longest legs
_SIDES = (1, 1), (1, -1), (-1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1)
_NEAR, _FAR = 1, 4  # times the usual gap between a stop and its name
_MISTAKABLE = 8  # points between a name and another stop


def leg_by_leg(names: list[Any], legs: list[Any], totals: list[Any]) -> plots.Drawing:
    """Draw a route that has no map: as a timeline if it is short, and else as its legs."""
    if len(names) <= plots.MOST_ROWS + 1:
        return _timeline(names, legs, np.array(totals, float))
    return _legs(names, legs[1:])


def on_map(names: list[Any], points: np.ndarray, metric: str | None, count: int) -> plots.Drawing:
    """Draw a route through `count` cities, given its stops in order. A third axis is left out."""
    stops = line = points[:, :2]
    aspect = 1.0
    if is_globe := metric in ON_GLOBE:
        stops, line = globe.flattened(np.vectorize(degrees)(stops) if metric == "GEO" else stops)
        aspect = globe.aspect(stops)
    width, height = np.nanmax(line, axis=0) - np.nanmin(line, axis=0)
    inches = np.clip(0.8 * plots.WIDTH * aspect * height / width, 3, 7) if width else 5

    def draw(place: Any) -> None:
        panel = place.subplots()
        thickness = float(np.clip(30 / count**0.5, 0.28, 1.5))
        panel.plot(*line.T, color=plots.BLUE, linewidth=thickness, solid_joinstyle="round")
        if count <= _MOST_MARKED:
            panel.plot(*stops.T, "o", color=plots.BLUE, markersize=min(5, 1 + 35 / count**0.5))
        _ends(panel, stops, names, returns=len(names) > count)
        if count <= _MOST_MARKED:
            _arrows(panel, line, aspect)
        panel.set_aspect(aspect, "datalim")
        panel.margins(0.1 if count <= _MOST_NAMED else 0.03)
        if is_globe:
            globe.as_map(panel, line)
        else:
            panel.set(xlabel="x (z is not shown)" if points.shape[1] == 3 else "x", ylabel="y")
            for axis in (panel.xaxis, panel.yaxis):
                axis.set_major_formatter(plots.tick)
        panel.grid()
        if count <= _MOST_NAMED:
            _names(panel, stops[:count], names[:count], line)

    return plots.Drawing(float(inches) + 0.7, draw)


def _ends(panel: Any, stops: np.ndarray, names: list[Any], returns: bool) -> None:
    marks = [(0, "Start and end", "s")] if returns else [(0, "Start", "s"), (-1, "End", "D")]
    for at, role, marker in marks:
        style = {"color": plots.ORANGE, "markeredgecolor": "black", "markersize": 7, "zorder": 4}
        panel.plot(*stops[at], marker, label=f"{role}: {plots.label(names[at])}", **style)
    panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)


def _arrows(panel: Any, line: np.ndarray, aspect: float) -> None:
    """Draw arrows at even distances along the line, to show its direction."""
    steps = np.nan_to_num(np.diff(line, axis=0))
    lengths = np.hypot(steps[:, 0], aspect * steps[:, 1])
    along = lengths.cumsum()
    for share in (np.arange(_MOST_ARROWS) + 0.5) / _MOST_ARROWS if lengths.any() else ():
        at = int(np.searchsorted(along, share * along[-1]))
        spot = line[at] + steps[at] / 2
        style = {"arrowstyle": "-|>", "color": plots.BLUE, "linewidth": 0, "mutation_scale": 15}
        tip, tail = spot + steps[at] / 50, spot - steps[at] / 50
        panel.annotate("", tip, tail, arrowprops=style | {"shrinkA": 0, "shrinkB": 0})


def _names(panel: Any, stops: np.ndarray, names: list[Any], line: np.ndarray) -> None:
    """Name each stop on the side where that hides least. In a crowd it keeps only its number.

    One that could be taken for another stop's stands further off, with a line to its own.
    """
    from matplotlib.path import Path

    is_numbered = all(isinstance(name, int) for name in names)
    panel.figure.figure.draw_without_rendering()  # sizes on paper are known only after a layout
    spots, path = (panel.transData.transform(stops), Path(panel.transData.transform(line)))
    taken: list[Any] = []
    margin = _MISTAKABLE * panel.figure.dpi / 72
    for position, (stop, name) in enumerate(zip(stops, names, strict=True), 1):
        note = panel.annotate("", stop, (0, 0), textcoords="offset points", fontsize=8, zorder=5)
        note.set_in_layout(False)
        full = f"{position}. {plots.label(name, 26)}"
        texts = [str(name)] if is_numbered else [full, f"{position}."]
        others = np.delete(spots, position - 1, axis=0)
        trials: list[tuple[int, int, str, tuple[int, int], int]] = []
        for (rank, text), reach, side in itertools.product(enumerate(texts), (_NEAR, _FAR), _SIDES):
            box = _put(note, text, side, reach)
            is_outside = not all(panel.bbox.contains(*corner) for corner in box.get_points())
            harm = 20 * (box.count_overlaps(taken) + is_outside) + 6 * box.count_contains(spots)
            harm += 15 * rank + path.intersects_bbox(box, filled=False)
            is_mistakable = box.padded(margin).count_contains(others) > 0
            harm += 3 + is_mistakable if reach == _FAR else 8 * is_mistakable
            trials.append((harm, len(trials), text, side, reach))
            if not harm:
                break
        _, _, text, side, reach = min(trials)
        taken.append(_put(note, text, side, reach))
        if reach == _FAR:
            style = {"arrowstyle": "-", "color": "0.3", "linewidth": 0.6, "shrinkA": 0}
            panel.annotate("", stop, note.xyann, textcoords="offset points", arrowprops=style)
        note.set_bbox({"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5})


def _put(note: Any, text: str, side: tuple[int, int], reach: int) -> Any:
    across, up = (("center", "left", "right")[side[0]], ("center", "bottom", "top")[side[1]])
    gap = reach * (4 if all(side) else 6)
    note.set(text=text, position=(gap * side[0], gap * side[1]), ha=across, va=up)
    return note.get_window_extent()


def _timeline(names: list[Any], legs: list[Any], totals: np.ndarray) -> plots.Drawing:
    """Draw a row for each stop, with the leg that leads there."""

    def draw(place: Any) -> None:
        panel, lengths = place.subplots(), np.array(legs, float)
        panel.barh(range(len(legs)), lengths, 0.62, totals - lengths, color=plots.BLUE)
        for row, leg in enumerate(legs):
            end = max(totals[row], totals[row] - lengths[row])
            plots.beside(panel, plots.amount(leg) if row else "start", end, row)
        plots.name_rows(panel, names)
        panel.set(xlabel="Length so far; each bar is the leg to its stop")
        panel.set_xlim(totals.min(), totals.max() + (0.1 * np.ptp(totals) or 1))
        panel.xaxis.set_major_formatter(plots.tick)
        panel.grid(axis="x")

    return plots.Drawing(max(2.6, 0.7 + plots.ROW * len(legs)), draw)


def _legs(names: list[Any], legs: list[Any]) -> plots.Drawing:
    """Draw the lengths of all legs in their order, and name the longest."""
    lengths = np.array(legs, float)
    longest = np.argsort(-lengths, kind="stable")[: len(_LONGEST)]

    def draw(place: Any) -> None:
        panel, edges = place.subplots(), np.arange(len(legs) + 1) + 0.5
        panel.stairs(lengths, edges, fill=True, color=plots.BLUE, linewidth=0)
        for rank, at in zip(_LONGEST, longest, strict=False):
            ends = " \u2192 ".join(plots.label(name, 24) for name in names[at : at + 2])
            text = f"{ends}: {plots.amount(legs[at])}"
            style = {"color": plots.ORANGE, "markersize": 11, "clip_on": False}
            panel.plot(at + 1, lengths[at], "o", label=f"{rank}   {text}", **style)
            panel.text(at + 1, lengths[at], rank, ha="center", va="center_baseline", fontsize=8)
        options = {"handlelength": 0, "markerscale": 0, "fontsize": 8}
        panel.legend(title="Longest legs", loc="upper left", bbox_to_anchor=(1, 1), **options)
        panel.set(xlabel="Leg, in the order of the route", ylabel="Length")
        panel.margins(0.01, 0.08)
        panel.yaxis.set_major_formatter(plots.tick)
        panel.grid(axis="y")

    return plots.Drawing(3.6, draw)
