"""A timetable: the window of each stop as a bar, and the tour as a line through them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.toolkit import plots


def timetable(
    names: Sequence[Any],
    arrivals: np.ndarray,
    starts: np.ndarray,
    opens: np.ndarray,
    closes: np.ndarray,
) -> plots.Drawing:
    """Draw the stops from the top down, over the time from the departure to the return."""
    rows, waits = np.arange(len(names)), starts > arrivals
    margin = 0.03 * (starts[-1] - starts[0]) or 1
    size = 4 if len(names) <= plots.MOST_ROWS else 2

    def draw(place: Any) -> None:
        panel = place.subplots()
        panel.barh(rows, closes - opens, 0.62, opens, color=plots.PALE, label="Window")
        times = np.column_stack([arrivals, starts]).ravel()
        panel.plot(times, rows.repeat(2), color=plots.BLUE, linewidth=1)
        if waits.any():
            spans = rows[waits], arrivals[waits], starts[waits]
            panel.hlines(*spans, color=plots.ORANGE, linewidth=2, zorder=3, label="Wait")
        panel.plot(starts, rows, "o", color=plots.BLUE, markersize=size, zorder=4, label="Start")
        panel.set(xlabel="Time", xlim=(starts[0] - margin, starts[-1] + margin))
        panel.xaxis.set_major_formatter(plots.tick)
        panel.grid(axis="x")
        plots.name_rows(panel, names)
        place.legend(loc="outside upper right", ncols=3, handlelength=1)

    return plots.Drawing(1.1 + plots.ROW * min(len(names), plots.MOST_ROWS), draw)
