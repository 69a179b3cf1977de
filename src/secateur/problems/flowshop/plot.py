"""A schedule as a Gantt chart: a row for each machine, and a colour for each job."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.toolkit import plots

_COLOURS = (
    *("#8fbfe0", "#f5c26b", "#8fd1b4", "#ee9f8c", "#bfaee0"),
    *("#e3df7d", "#e8b0d0", "#9fdbe3", "#c9ad8f", "#bfc7cc"),
)
_MOST_IN_KEY, _MOST_SHAPES, _MOST_TEXTS, _SHORTEST_CUT = 60, 20_000, 600, 8
_BAR, _KEY_ROW = 0.74, 0.19  # of a row; inches


def gantt(
    jobs: Sequence[Any], machines: Sequence[Any], starts: np.ndarray, ends: np.ndarray
) -> plots.Drawing:
    """Draw a Gantt chart. Jobs too many to tell apart are coloured in batches, to show the flow."""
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
    row = max(0.04, min(0.5, 5.5 / len(machines)))

    def draw(place: Any) -> None:
        panel, span = place.subplots(), ends.max() or 1
        _bars(panel, starts, ends, len(machines), batch)
        plots.name_rows(panel, [f"Machine {m}" if isinstance(m, int) else m for m in machines], 28)
        panel.set(xlim=(0, 1.01 * span), xlabel="Time")
        panel.xaxis.set_major_formatter(plots.tick)
        panel.axvline(ends.max(), color=plots.GREY, linewidth=0.8, linestyle="--")
        panel.grid(axis="x")
        longest = min(28, max(9, *(len(str(m)) for m in machines)))
        inches = plots.WIDTH - 0.4 - 1.15 * plots.LETTER * longest
        room = (((ends - starts) / span * inches - 0.03) / plots.LETTER).astype(int)
        roomy = np.flatnonzero(room >= 1) if row >= 0.15 and batch == 1 else ()
        for at in roomy if len(roomy) <= _MOST_TEXTS else ():
            (position, machine), letters = divmod(int(at), len(machines)), int(room[at])
            text = _inscription(jobs[position], "" if is_short else f"{position + 1}.", letters)
            options = {"ha": "center", "va": "center_baseline", "in_layout": False}
            panel.text((starts[at] + ends[at]) / 2, machine, text, fontsize=8, **options)
        _key(place, "Jobs in order" if batch == 1 else "Jobs by position", entries, key_rows)

    return plots.Drawing(1.15 + row * len(machines) + _KEY_ROW * key_rows, draw)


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


def _bars(panel: Any, starts: np.ndarray, ends: np.ndarray, machines: int, batch: int) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import to_rgba_array

    positions, rows = np.divmod(np.arange(len(starts)), machines)
    top, bottom = rows - _BAR / 2, rows + _BAR / 2
    corners: Any = np.array([[starts, top], [ends, top], [ends, bottom], [starts, bottom]])
    bars = PolyCollection(
        corners.transpose(2, 0, 1),
        facecolors=to_rgba_array(_COLOURS)[positions // batch % len(_COLOURS)],
        edgecolors="white",
        linewidths=0.5 * (batch == 1),
        antialiaseds=batch == 1,
        rasterized=len(starts) > _MOST_SHAPES,
    )
    panel.add_collection(bars, autolim=False)
