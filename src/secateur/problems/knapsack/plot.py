"""A knapsack: the items that are taken, beside those that are left."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.toolkit import counted, plots

_MOST_SHAPES = 5000


def knapsack(
    labels: Sequence[Any],
    profits: list[Any],
    weights: Sequence[Any],
    capacity: Any,
    chosen: list[int],
) -> plots.Drawing:
    """Draw the items: a few as bars by name, and many as a dot each, by weight and profit."""
    count = len(labels)
    taken = np.zeros(count, bool)
    taken[chosen] = True
    load = sum(weight for weight, is_in in zip(weights, taken, strict=True) if is_in)
    filled = f"weight {plots.amount(load)} of {plots.amount(capacity)}"
    groups = {
        f"Taken: {counted(len(chosen), 'item')}, {filled}": plots.BLUE,
        f"Left: {counted(count - len(chosen), 'item')}": plots.PALE,
    }

    def key(place: Any) -> None:
        from matplotlib.patches import Patch

        patches = [Patch(color=colour, label=text) for text, colour in groups.items()]
        place.legend(handles=patches, loc="outside upper right", ncols=2, handlelength=1)

    def listed(place: Any) -> None:
        order = sorted(range(count), key=lambda item: (not taken[item], -profits[item]))
        colours = [plots.BLUE if taken[item] else plots.PALE for item in order]
        panels = place.subplots(1, 2, sharey=True)
        columns = {"Profit": profits, "Weight": weights}
        for panel, (title, values) in zip(panels, columns.items(), strict=True):
            panel.barh(range(count), [float(values[item]) for item in order], 0.62, color=colours)
            for row, item in enumerate(order):
                plots.beside(panel, plots.amount(values[item]), float(values[item]), row)
            panel.set(xlabel=title, xlim=(0, 1.2 * float(max(values)) or 1))
            panel.xaxis.set_major_formatter(plots.tick)
            panel.locator_params(axis="x", nbins=5)
            panel.tick_params(axis="y", length=0)
            panel.grid(axis="x")
        plots.name_rows(panels[0], [labels[item] for item in order])
        key(place)

    def dotted(place: Any) -> None:
        panel, spots = place.subplots(), np.array([weights, profits], float)
        size = np.clip(100 / count**0.5, 1.5, 6)
        style = {"markersize": size, "rasterized": count > _MOST_SHAPES}
        for chosen, colour in ((~taken, plots.PALE), (taken, plots.BLUE)):
            panel.plot(*spots[:, chosen], "o", color=colour, markeredgewidth=0, **style)
        panel.set(xlabel="Weight", ylabel="Profit")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(plots.tick)
        panel.grid()
        key(place)

    if count > plots.MOST_ROWS:
        return plots.Drawing(5.5, dotted)
    return plots.Drawing(1.1 + plots.ROW * count, listed)
