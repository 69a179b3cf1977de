"""Queens on their board."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.toolkit.plots import Drawing

_SQUARES = "#f3ead7", "#b9cbd9"


def board(queens: Sequence[tuple[int, ...]]) -> Drawing:
    """Draw the queens on a chessboard, with the first row at the top."""
    size = len(queens)
    side = min(6.5, 2 + 0.4 * size)  # inches

    def draw(place: Any) -> None:
        from matplotlib.colors import ListedColormap

        panel, edges, lines = place.subplots(), np.arange(size + 1) + 0.5, range(1, size + 1)
        shades = np.add.outer(lines, lines) % 2
        panel.pcolormesh(edges, edges, shades, cmap=ListedColormap(_SQUARES), vmin=0, vmax=1)
        for row, column in queens:
            options = {"ha": "center", "va": "center_baseline", "fontsize": 56 * side / size}
            panel.text(column, row, "\u265b", **options)
        panel.set(xticks=lines, yticks=lines, xlabel="Column", ylabel="Row", aspect=1)
        panel.invert_yaxis()
        panel.tick_params(length=0, labelsize=8)
        panel.spines[:].set_visible(True)

    return Drawing(side + 0.6, draw)
