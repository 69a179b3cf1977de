"""A timetable: the window of each stop as a bar, and the route as a line through them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.toolkit import plots
from secateur.toolkit.tables import calendar

_CLOCK_STEPS = 1, 5, 10, 15, 30, 60, 120, 180, 360, 720  # minutes
_MOST_MARKS = 9


def timetable(
    names: Sequence[Any], times: np.ndarray, begin: calendar.Begin | None
) -> plots.Drawing:
    """Draw the stops from the top down, over the time that the route takes.

    `times` has a row for each stop: its arrival, start, departure, opening and closing.
    """
    arrivals, starts, departures, opens, closes = times.T
    rows, span = np.arange(len(names)), departures[-1] - starts[0]
    left, right = starts[0] - (0.03 * span or 1), departures[-1] + (0.03 * span or 1)
    size = 4 if len(names) <= plots.MOST_ROWS else 2
    stays = (
        ("Wait", arrivals, starts, plots.ORANGE, 2),
        ("Service", starts, departures, plots.BLUE, size),
    )

    def draw(place: Any) -> None:
        panel = place.subplots()
        widths = np.minimum(closes, right) - opens
        panel.barh(rows, widths, 0.62, opens, color=plots.PALE, label="Window")
        panel.plot(times[:, :3].ravel(), rows.repeat(3), color=plots.BLUE, linewidth=1)
        for name, since, until, colour, width in stays:
            if (lasts := until - since > 1e-9 * span).any():
                spans = rows[lasts], since[lasts], until[lasts]
                panel.hlines(*spans, color=colour, linewidth=width, zorder=3, label=name)
        panel.plot(starts, rows, "o", color=plots.BLUE, markersize=size, zorder=4, label="Start")
        if begin is None:
            panel.xaxis.set_major_formatter(plots.tick)
        else:
            _by_the_clock(panel, begin, left, right)
        panel.set(xlabel="Time", xlim=(left, right))
        panel.grid(axis="x")
        plots.name_rows(panel, names)
        place.legend(loc="outside upper right", ncols=4, handlelength=1)

    return plots.Drawing(1.1 + plots.ROW * min(len(names), plots.MOST_ROWS), draw)


def _by_the_clock(panel: Any, begin: calendar.Begin, left: float, right: float) -> None:
    """Mark the axis of time at round times of day."""
    least, offset = (right - left) / _MOST_MARKS, float(begin.minute_of_day)
    days = calendar.DAY * np.ceil(least / calendar.DAY)
    step = next((each for each in _CLOCK_STEPS if each >= least), days)
    marks = np.arange(np.ceil((left + offset) / step) * step - offset, right, step)
    panel.set_xticks(marks, [begin.show(mark).replace(" ", "\n") for mark in marks.tolist()])
