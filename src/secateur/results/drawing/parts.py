"""Provides the sizes and helpers that the drawings of solutions share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from secateur.results.drawing.canvas import GREY, label

WIDTH, ROW, LETTER = 10.0, 0.25, 0.066  # inches; a letter is one of 8 points
MOST_ROWS = 40  # that are named one by one


class Drawing(NamedTuple):
    """A part of a figure: its height in inches, and a function that draws it in a subfigure."""

    height: float
    draw: Callable[[Any], None]


def name_rows(panel: Any, names: Sequence[Any], longest: int = 32) -> None:
    """Label the rows of a panel from the top down. Of many rows, only some are named."""
    step = -(-len(names) // MOST_ROWS)
    panel.set_yticks(range(0, len(names), step), [label(name, longest) for name in names[::step]])
    panel.set_ylim(len(names) - 0.4, -0.6)
    panel.tick_params(axis="y", length=0)


def beside(panel: Any, text: str, x: float, row: float) -> None:
    """Write a short text to the right of a bar that ends at `x`."""
    options = {"textcoords": "offset points", "va": "center", "fontsize": 8, "color": GREY}
    panel.annotate(text, (x, row), (4, 0), **options)
