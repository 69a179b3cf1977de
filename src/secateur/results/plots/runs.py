"""Plots runs side by side, with a row for each run and a panel for each measure."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from secateur.common.wording import counted, number, printable
from secateur.results.comparison import ComparedRun, cautions, coverage, estimate_notes, problems
from secateur.results.drawing.canvas import BLUE, GREY, ORANGE, canvas, label
from secateur.runtime.energy.report import figure

_PANEL, _ROW, _LETTER = 2.0, 0.24, 0.08  # inches
_WHOLE = {"color": BLUE}
_PARTIAL = {"facecolor": ORANGE, "edgecolor": "white", "linewidth": 0, "hatch": "////"}
_ESTIMATE = {"facecolor": "none", "edgecolor": GREY, "linestyle": "--", "linewidth": 0.8}
_ENERGIES = {
    "Energy (J)": "joules",
    "Energy \u00d7 delay (J s)": "energy_delay",
    "Energy \u00d7 delay\u00b2 (J s\u00b2)": "energy_delay_squared",
}


def plot_runs(rows: Sequence[ComparedRun], path: Path) -> None:
    """Plot time, quality, energy, its two products with time, and the clock of any GPU."""
    names = [label(row.name) for row in rows]
    has_clocks = any(row.run.clocks for row in rows)
    width = (5 + has_clocks) * _PANEL + _LETTER * max(map(len, names))
    notes = [line for note in _notes(rows) for line in textwrap.wrap(note, int(width / _LETTER))]
    with canvas(path, width, 1.2 + _ROW * len(rows) + 0.16 * len(notes)) as picture:
        panels = picture.subplots(1, 5 + has_clocks)
        _bars(panels[0], "Time (s)", [row.run.seconds for row in rows])
        _quality(panels[1], rows)
        for panel, (title, field) in zip(panels[2:5], _ENERGIES.items(), strict=True):
            _energies(panel, title, field, rows)
        if has_clocks:
            _clocks(panels[5], rows)
        for panel in panels:
            panel.set(ylim=(len(rows) - 0.4, -0.6), yticks=[])
            panel.grid(axis="x")
        panels[0].set_yticks(range(len(rows)), names)
        panels[0].tick_params(axis="y", length=0)
        picture.suptitle(_title(rows))
        if notes:
            picture.supxlabel("\n".join(notes), x=0.01, ha="left", fontsize=9)


def _title(rows: Sequence[ComparedRun]) -> str:
    runs, names = counted(len(rows), "run"), problems(rows)
    if len(names) > 1:
        return f"{runs} of {len(names)} problems"
    return f"{runs} of {label(names[0], 90)}" if rows[0].run.problem else runs


def _notes(rows: Sequence[ComparedRun]) -> list[str]:
    kinds = {coverage(row.run.energy) for row in rows if row.run.energy.status == "partial"}
    notes = [f"Hatched: a partial total ({'; '.join(sorted(kinds))})."] if kinds else []
    notes += [f"Dashed, est.: an estimate, with {note}." for note in estimate_notes(rows)]
    notes += [f"Warning: {caution}." for caution in cautions(rows)]
    return [printable(note) for note in notes]


def _bars(panel: Any, title: str, values: Sequence[float | None]) -> None:
    for place, value in enumerate(values):
        if value is None:
            _absent(panel, place, "unknown")
        else:
            panel.barh(place, value, 0.7, **_WHOLE)
            _annotate(panel, place, value, figure(value))
    _from_zero(panel, title, [value for value in values if value is not None])


def _energies(panel: Any, title: str, field: str, rows: Sequence[ComparedRun]) -> None:
    """Plot what was measured as a filled bar, within the outline of any estimate."""
    ends = []
    for place, energy in enumerate(row.run.energy for row in rows):
        measured, estimate = getattr(energy, field), getattr(energy.estimate, field, None)
        if measured is not None:
            panel.barh(place, measured, 0.7, **(_PARTIAL if energy.status == "partial" else _WHOLE))
        if estimate is not None:
            panel.barh(place, estimate, 0.7, **_ESTIMATE)
            _annotate(panel, place, estimate, f"est. {figure(estimate)}")
            ends.append(1.15 * estimate)  # room for the longer text
        elif measured is not None:
            _annotate(panel, place, measured, figure(measured))
            ends.append(measured)
        else:
            _absent(panel, place, "unavailable")
    _from_zero(panel, title, ends)


def _quality(panel: Any, rows: Sequence[ComparedRun]) -> None:
    """Plot the objectives as dots, since they lie too close together for bars from 0."""
    if len(problems(rows)) > 1:
        behind = [None if row.behind is None else 100 * row.behind for row in rows]
        _bars(panel, "Behind its problem's best (%)", behind)
        return
    senses = {row.run.maximize for row in rows}
    better = " (higher is better)" if senses == {True} else " (lower is better)"
    panel.set_title("Objective" + (better if senses in ({True}, {False}) else ""))
    found = [float(row.run.objective) for row in rows if row.run.objective is not None]
    for place, row in enumerate(rows):
        if row.run.objective is None:
            _absent(panel, place, "no solution")
        else:
            panel.plot(float(row.run.objective), place, "o", color=BLUE, markersize=5)
            _annotate(panel, place, float(row.run.objective), label(number(row.run.objective), 21))
    if found:
        low, high = min(found), max(found)
        span = max(high - low, abs(low) * 1e-9) if high > low else abs(low) / 100 or 1
        panel.set_xlim(low - 0.1 * span, high + 0.7 * span)
        panel.locator_params(axis="x", nbins=3)
    else:
        panel.set_xticks([])


def _clocks(panel: Any, rows: Sequence[ComparedRun]) -> None:
    for place, row in enumerate(rows):
        clocks = sorted({round(clock) for clock in row.run.clocks.values()})
        if clocks:
            panel.plot(clocks, [place] * len(clocks), "o", color=BLUE, markersize=5)
            text = f"{clocks[0]}\u2013{clocks[-1]}" if len(clocks) > 1 else str(clocks[0])
            _annotate(panel, place, clocks[-1], text)
        else:
            _absent(panel, place, "none measured")
    _from_zero(panel, "GPU clock (MHz)", [c for row in rows for c in row.run.clocks.values()])


def _from_zero(panel: Any, title: str, values: Sequence[float]) -> None:
    panel.set(title=title, xlim=(0, 1.45 * max(values, default=0) or 1))
    panel.locator_params(axis="x", nbins=3)
    if not values:
        panel.set_xticks([])


def _annotate(panel: Any, place: int, value: float, text: str) -> None:
    panel.annotate(
        text, (value, place), (5, 0), textcoords="offset points", va="center", fontsize=8
    ).set_in_layout(False)


def _absent(panel: Any, place: int, text: str) -> None:
    across = panel.get_yaxis_transform()
    panel.text(0.03, place, text, transform=across, va="center", color=GREY, fontsize=8)
