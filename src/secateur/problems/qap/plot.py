"""An assignment: where each facility goes, and its part of the cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.toolkit import plots

_COST = "The facility's part of the cost"


def assignment(
    facilities: Sequence[Any], labels: Sequence[Any], locations: list[int], figures: list[Any]
) -> plots.Drawing:
    """Draw an assignment: a few facilities as bars by name, and many as dots on a grid."""
    costs = np.array(figures, float)

    def listed(place: Any) -> None:
        panel = place.subplots()
        panel.barh(range(len(costs)), costs, 0.62, color=plots.BLUE)
        for row, cost in enumerate(figures):
            plots.beside(panel, plots.amount(cost), max(0, costs[row]), row)
        pairs = zip(facilities, (labels[each] for each in locations), strict=True)
        rows = [f"{plots.label(a, 26)} \u2192 {plots.label(b, 26)}" for a, b in pairs]
        plots.name_rows(panel, rows, 60)
        panel.set(xlabel=_COST, ylabel="Facility \u2192 location")
        panel.margins(x=0.1)
        panel.xaxis.set_major_formatter(plots.tick)
        panel.grid(axis="x")

    def dotted(place: Any) -> None:
        panel, step = place.subplots(), -(-len(costs) // plots.MOST_ROWS)
        size, rows = max(12, 1500 / len(costs)), range(len(costs))
        dots = panel.scatter(locations, rows, size, costs, marker="s", cmap="viridis_r")
        plots.name_rows(panel, facilities, 22)
        names = [plots.label(name, 16) for name in labels[::step]]
        panel.set_xticks(range(0, len(costs), step), names, rotation=90)
        panel.tick_params(labelsize=8)
        panel.set(xlabel="Location", ylabel="Facility")
        panel.set(xlim=(-step / 2, len(costs) + step / 2), ylim=(len(costs) + step / 2, -step / 2))
        panel.grid()
        place.colorbar(dots, label=_COST, shrink=0.6, format="{x:,.12g}")

    if len(costs) > plots.MOST_ROWS:
        return plots.Drawing(7.5, dotted)
    return plots.Drawing(max(2.2, 0.7 + plots.ROW * len(costs)), listed)
