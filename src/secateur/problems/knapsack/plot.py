"""A knapsack: the items that are taken, beside those that are left."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from secateur.toolkit import counted, plots

_MOST_SHAPES = 5000
_MOST_PANELS = 4  # of limits


class Limit(NamedTuple):
    """A limit, with how much of it the load takes up."""

    heading: str
    weights: Sequence[Any]
    load: Any
    capacity: Any

    @property
    def filled(self) -> str:
        return f"{plots.amount(self.load)} of {plots.amount(self.capacity)}"


def knapsack(
    labels: Sequence[Any],
    profits: list[Any],
    limits: list[Limit],
    counts: np.ndarray,
    quantities: Sequence[int],
) -> plots.Drawing:
    """Draw the items: a few as bars by name, and many as a dot each, by weight and profit.

    Of many limits, the fullest are drawn.
    """
    count, taken = len(labels), counts > 0
    fullest = sorted(limits, key=lambda limit: -limit.load / (limit.capacity or 1))[:_MOST_PANELS]
    drawn = [limit for limit in limits if limit in fullest]
    if limits[1:]:
        titles, filled = [f"{plots.label(each.heading)}\n{each.filled}" for each in drawn], ""
    else:
        titles, filled = ["Weight"], f", weight {limits[0].filled}"
    noun, total = ("piece", sum(quantities)) if quantities else ("item", count)
    groups = {
        f"Taken: {counted(int(counts.sum()), noun)}{filled}": plots.BLUE,
        f"Left: {counted(total - int(counts.sum()), noun)}": plots.PALE,
    }

    def key(place: Any) -> None:
        from matplotlib.patches import Patch

        patches = [Patch(color=colour, label=text) for text, colour in groups.items()]
        place.legend(handles=patches, loc="outside upper right", ncols=2, handlelength=1)

    def listed(place: Any) -> None:
        order = sorted(range(count), key=lambda item: (not taken[item], -profits[item]))
        colours = [plots.BLUE if taken[item] else plots.PALE for item in order]
        columns = [("Profit", profits), *zip(titles, (each.weights for each in drawn), strict=True)]
        panels = place.subplots(1, len(columns) + bool(quantities), sharey=True)
        if quantities:
            texts = [f"{counts[item]:,} of {quantities[item]:,}" for item in order]
            _bars(panels[0], "Pieces", [quantities[item] for item in order], plots.PALE, texts)
            panels[0].barh(range(count), counts[order], 0.62, color=plots.BLUE)
        for panel, (title, values) in zip(panels[bool(quantities) :], columns, strict=True):
            own = [values[item] for item in order]
            _bars(panel, title, own, colours, [*map(plots.amount, own)])
        for panel in panels if len(panels) > 2 else ():
            panel.set_xlim(right=panel.get_xlim()[1] * (1 + len(panels) / 16))
            panel.locator_params(axis="x", nbins=2)
        plots.name_rows(panels[0], [labels[item] for item in order])
        key(place)

    def dotted(place: Any) -> None:
        panels = place.subplots(1, len(drawn), sharey=True, squeeze=False)[0]
        size = np.clip(100 / (count * len(drawn)) ** 0.5, 1.5, 6)
        style = {"markersize": size, "rasterized": count > _MOST_SHAPES}
        for panel, title, limit in zip(panels, titles, drawn, strict=True):
            spots = np.array([limit.weights, profits], float)
            for chosen, colour in ((~taken, plots.PALE), (taken, plots.BLUE)):
                panel.plot(*spots[:, chosen], "o", color=colour, markeredgewidth=0, **style)
            panel.set(xlabel=title)
            for axis in (panel.xaxis, panel.yaxis):
                axis.set_major_formatter(plots.tick)
            panel.grid()
        panels[0].set(ylabel="Profit")
        key(place)

    if count > plots.MOST_ROWS:
        return plots.Drawing(5.5, dotted)
    return plots.Drawing(1.1 + 0.2 * (len(limits) > 1) + plots.ROW * count, listed)


def _bars(panel: Any, title: str, values: list[Any], colours: Any, texts: list[str]) -> None:
    lengths = [*map(float, values)]
    panel.barh(range(len(values)), lengths, 0.62, color=colours)
    for row, (text, length) in enumerate(zip(texts, lengths, strict=True)):
        plots.beside(panel, text, max(length, 0), row)
    least = min(0, *lengths)
    panel.set(xlabel=title, xlim=(least, least + 1.2 * (max(0, *lengths) - least) or 1))
    panel.xaxis.set_major_formatter(plots.tick)
    panel.locator_params(axis="x", nbins=5)
    panel.tick_params(axis="y", length=0)
    panel.grid(axis="x")
