"""A knapsack: the items that are taken, beside those that are left."""

from typing import Any

import numpy as np

from secateur.plots.canvas import BLUE, PALE, amount, tick
from secateur.plots.drawing import MOST_ROWS, ROW, Drawing, beside, name_rows
from secateur.reports.figures import in_units
from secateur.reports.subject import Subject
from secateur.reports.tables import Table
from secateur.wording import counted

_MOST_SHAPES = 5000


def knapsack(subject: Subject, table: Table) -> Drawing:
    """A few are listed by name. Many are a dot each, by weight and profit."""
    given, count = subject.given, subject.space.size
    profits = [in_units(profit, subject.decimals) for profit in given.profits.tolist()]
    taken = np.zeros(count, bool)
    taken[table.column("item")] = True
    load = sum(weight for weight, is_in in zip(given.weights, taken, strict=True) if is_in)
    filled = f"weight {amount(load)} of {amount(given.capacity)}"
    groups = {
        f"Taken: {counted(len(table.rows), 'item')}, {filled}": BLUE,
        f"Left: {counted(count - len(table.rows), 'item')}": PALE,
    }

    def key(place: Any) -> None:
        from matplotlib.patches import Patch

        patches = [Patch(color=colour, label=text) for text, colour in groups.items()]
        place.legend(handles=patches, loc="outside upper right", ncols=2, handlelength=1)

    def listed(place: Any) -> None:
        order = sorted(range(count), key=lambda item: (not taken[item], -profits[item]))
        colours = [BLUE if taken[item] else PALE for item in order]
        panels = place.subplots(1, 2, sharey=True)
        for panel, title, values in zip(
            panels, ("Profit", "Weight"), (profits, given.weights), strict=True
        ):
            panel.barh(range(count), [float(values[item]) for item in order], 0.62, color=colours)
            for row, item in enumerate(order):
                beside(panel, amount(values[item]), float(values[item]), row)
            panel.set(xlabel=title, xlim=(0, 1.2 * float(max(values)) or 1))
            panel.xaxis.set_major_formatter(tick)
            panel.locator_params(axis="x", nbins=5)
            panel.tick_params(axis="y", length=0)
            panel.grid(axis="x")
        name_rows(panels[0], [subject.labels[item] for item in order])
        key(place)

    def dotted(place: Any) -> None:
        panel, spots = place.subplots(), np.array([given.weights, profits], float)
        style = {
            "markersize": np.clip(100 / count**0.5, 1.5, 6),
            "rasterized": count > _MOST_SHAPES,
        }
        for chosen, colour in ((~taken, PALE), (taken, BLUE)):
            panel.plot(*spots[:, chosen], "o", color=colour, markeredgewidth=0, **style)
        panel.set(xlabel="Weight", ylabel="Profit")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(tick)
        panel.grid()
        key(place)

    return Drawing(5.5, dotted) if count > MOST_ROWS else Drawing(1.1 + ROW * count, listed)
