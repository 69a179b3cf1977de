"""A schedule as a Gantt chart: a row for each machine, and a colour for each job."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.problems.flowshop import timing
from secateur.problems.flowshop.terms import Terms
from secateur.toolkit import plots
from secateur.toolkit.tables import calendar

_COLOURS = (
    *("#8fbfe0", "#f5c26b", "#8fd1b4", "#ee9f8c", "#bfaee0"),
    *("#e3df7d", "#e8b0d0", "#9fdbe3", "#c9ad8f", "#bfc7cc"),
)
_MOST_IN_KEY, _MOST_SHAPES, _MOST_TEXTS, _SHORTEST_CUT = 60, 20_000, 600, 8
_BAR, _CHANGEOVER, _KEY_ROW = 0.74, 0.3, 0.19  # of a row, twice; inches
_FURTHEST_DUE = 1.5  # times the makespan. A later due time is marked at the edge
_TICKS = 1, 5, 15, 30, 60, 120, 240, 360, 720  # minutes apart


def gantt(
    terms: Terms,
    order: list[int],
    jobs: Sequence[Any],
    machines: Sequence[Any],
    begin: calendar.Begin | None,
) -> plots.Drawing:
    """Draw a Gantt chart. Jobs too many to tell apart are coloured in batches, to show the flow."""
    plan, unit = timing.schedule(terms, order), 10.0**terms.time_decimals
    table = np.array([(at, *each) for at, own in enumerate(plan) for each in own])
    (positions, rows), (starts, ends, changes) = table.T[:2], table.T[2:] / unit
    finished = np.array([own[-1].end for own in plan])
    is_late = terms.has_due[order] & (finished > terms.dues[order] + terms.grace)
    releases = np.where(terms.releases[order] > 0, terms.releases[order] / unit, np.nan)
    dues = np.where(terms.has_due[order], terms.dues[order] / unit, np.nan)
    marks = {"Released": releases, "Due": np.where(is_late, np.nan, dues)}
    marks["Due, but late"] = np.where(is_late, dues, np.nan)
    marks = {name: times for name, times in marks.items() if not np.isnan(times).all()}
    is_short = all(len(str(job)) <= 4 for job in jobs)
    batch = 1 if len(jobs) <= _MOST_IN_KEY else -(-len(jobs) // len(_COLOURS))
    if batch == 1:
        names = jobs if is_short else [f"{at}. {job}" for at, job in enumerate(jobs, 1)]
        entries = [plots.label(name, 36) for name in names]
    else:
        firsts = range(0, len(jobs), batch)
        entries = [f"{at + 1}\u2013{min(at + batch, len(jobs))}" for at in firsts]
    across = int((plots.WIDTH - 0.3) / (0.31 + plots.LETTER * max(map(plots.width, entries))))
    key_rows = -(-len(entries) // across)
    tags = [plots.label(job) if is_short else str(at) for at, job in enumerate(jobs, 1)]
    row = max(0.04, min(0.5, 5.5 / len(machines)))

    def draw(place: Any) -> None:
        panel, shades = place.subplots(), _shades(len(jobs), batch)
        span = min(np.nanmax([ends.max(), *dues]), _FURTHEST_DUE * ends.max()) or 1
        _bars(panel, starts, ends, rows, shades[positions], batch)
        if changes.any():
            _bars(panel, starts - changes, starts, rows, plots.PALE, batch, _CHANGEOVER)
        for at, times in enumerate(marks.values(), len(machines)):
            _marks(panel, np.clip(times, 0, span), at, shades, tags)
        names = [f"Machine {m}" if isinstance(m, int) else m for m in machines]
        plots.name_rows(panel, [*names, *marks], 28)
        panel.set(xlim=(0, 1.01 * span), xlabel="Time")
        panel.xaxis.set_major_formatter(plots.tick)
        if begin:
            _clock_axis(panel, begin, span)
        panel.axvline(ends.max(), color=plots.GREY, linewidth=0.8, linestyle="--")
        panel.grid(axis="x")
        longest = min(28, max(9, *(len(str(m)) for m in [*machines, *marks])))
        inches = plots.WIDTH - 0.4 - 1.15 * plots.LETTER * longest
        room = (((ends - starts) / span * inches - 0.03) / plots.LETTER).astype(int)
        roomy = np.flatnonzero(room >= 1) if row >= 0.15 and batch == 1 else ()
        for at in map(int, roomy if len(roomy) <= _MOST_TEXTS else ()):
            position, machine, letters = int(positions[at]), rows[at], int(room[at])
            text = _inscription(jobs[position], "" if is_short else f"{position + 1}.", letters)
            options = {"ha": "center", "va": "center_baseline", "in_layout": False}
            panel.text((starts[at] + ends[at]) / 2, machine, text, fontsize=8, **options)
        _key(place, "Jobs in order" if batch == 1 else "Jobs by position", entries, key_rows)

    return plots.Drawing(1.15 + row * (len(machines) + len(marks)) + _KEY_ROW * key_rows, draw)


def _inscription(job: Any, number: str, letters: int) -> str:
    """Return a bar's text: the name if it fits, else the job's number and the start of it."""
    name = plots.label(job)
    cut = f"{number} {name}"[: letters - 1].rstrip() + "\u2026"
    texts = [name, *[cut] * (letters >= _SHORTEST_CUT), number, number[:-1], ""]
    return next(text for text in texts if plots.width(text) <= letters)


def _key(place: Any, title: str, entries: list[str], rows: int) -> None:
    from matplotlib.patches import Patch

    columns = -(-len(entries) // rows)
    order = sorted(range(len(entries)), key=lambda at: at % columns)  # to be read by rows
    key = place.legend(
        [Patch(color=_COLOURS[at % len(_COLOURS)]) for at in order],
        [" "] * len(order),
        title=title,
        loc="outside lower center",
        ncols=columns,
        fontsize=8,
        handlelength=1,
        handletextpad=0.4,
        columnspacing=1.2,
    )
    for text, at in zip(key.get_texts(), order, strict=True):
        text.set_text(entries[at])  # a legend would leave out a name that starts with _


def _shades(jobs: int, batch: int) -> np.ndarray:
    from matplotlib.colors import to_rgba_array

    return np.asarray(to_rgba_array(_COLOURS)[np.arange(jobs) // batch % len(_COLOURS)])


def _marks(panel: Any, times: np.ndarray, row: int, shades: np.ndarray, tags: list[str]) -> None:
    """Mark a moment of each job in its colour. Marks at one moment stand above each other."""
    shown = np.flatnonzero(~np.isnan(times))
    alike = times[shown, None] == times[shown]
    heights = row + _BAR * ((np.tril(alike).sum(axis=1) - 0.5) / alike.sum(axis=1) - 0.5)
    style = {"marker": "D", "s": 30, "edgecolors": plots.GREY, "linewidths": 0.4, "zorder": 3}
    panel.scatter(times[shown], heights, c=shades[shown], clip_on=False, **style)
    is_tagged = len(_COLOURS) < len(tags) <= _MOST_IN_KEY  # as colours then repeat
    for job, height in zip(shown, heights, strict=True) if is_tagged else ():
        place = {"xytext": (0, 5 if job % 2 else -11), "textcoords": "offset points"}
        panel.annotate(tags[job], (times[job], height), ha="center", fontsize=6, **place)


def _clock_axis(panel: Any, begin: calendar.Begin, span: float) -> None:
    days = calendar.DAY * math.ceil(span / 7 / calendar.DAY)
    apart = next((each for each in _TICKS if span < 8 * each), days)
    ticks = np.arange(float(-begin.minute_of_day % min(apart, calendar.DAY)), span, apart)
    panel.set_xticks(ticks, [begin.show(tick).replace(" ", "\n") for tick in ticks.tolist()])


def _bars(
    panel: Any,
    starts: np.ndarray,
    ends: np.ndarray,
    rows: np.ndarray,
    colours: Any,
    batch: int,
    height: float = _BAR,
) -> None:
    from matplotlib.collections import PolyCollection

    top, bottom = rows - height / 2, rows + height / 2
    corners: Any = np.array([[starts, top], [ends, top], [ends, bottom], [starts, bottom]])
    bars = PolyCollection(
        corners.transpose(2, 0, 1),
        facecolors=colours,
        edgecolors="white",
        linewidths=0.5 * (batch == 1),
        antialiaseds=batch == 1,
        rasterized=len(starts) > _MOST_SHAPES,
    )
    panel.add_collection(bars, autolim=False)
