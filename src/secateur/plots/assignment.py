"""An assignment: where each facility goes, and its part of the cost."""

from typing import Any

import numpy as np

from secateur.plots.canvas import BLUE, amount, label, tick
from secateur.plots.drawing import MOST_ROWS, ROW, Drawing, beside, name_rows
from secateur.reports.subject import Subject
from secateur.reports.tables import Table

_COST = "The facility's part of the cost"


def assignment(subject: Subject, table: Table) -> Drawing:
    """A few are listed by name. Many are a dot each, on a grid of facilities and locations."""
    facilities, locations = subject.given.facilities, table.column("location")
    costs = np.array(table.column("cost"), float)

    def listed(place: Any) -> None:
        panel = place.subplots()
        panel.barh(range(len(costs)), costs, 0.62, color=BLUE)
        for row, cost in enumerate(table.column("cost")):
            beside(panel, amount(cost), max(0, costs[row]), row)
        pairs = zip(facilities, (subject.labels[each] for each in locations), strict=True)
        name_rows(panel, [f"{label(a, 26)} \u2192 {label(b, 26)}" for a, b in pairs], 60)
        panel.set(xlabel=_COST, ylabel="Facility \u2192 location")
        panel.margins(x=0.1)
        panel.xaxis.set_major_formatter(tick)
        panel.grid(axis="x")

    def dotted(place: Any) -> None:
        panel, step = place.subplots(), -(-len(costs) // MOST_ROWS)
        size = max(12, 1500 / len(costs))
        dots = panel.scatter(
            locations, range(len(costs)), size, costs, marker="s", cmap="viridis_r"
        )
        name_rows(panel, facilities, 22)
        names = [label(name, 16) for name in subject.labels[::step]]
        panel.set_xticks(range(0, len(costs), step), names, rotation=90)
        panel.tick_params(labelsize=8)
        panel.set(xlabel="Location", ylabel="Facility")
        panel.set(xlim=(-step / 2, len(costs) + step / 2), ylim=(len(costs) + step / 2, -step / 2))
        panel.grid()
        place.colorbar(dots, label=_COST, shrink=0.6, format="{x:,.12g}")

    if len(costs) > MOST_ROWS:
        return Drawing(7.5, dotted)
    return Drawing(max(2.2, 0.7 + ROW * len(costs)), listed)
