"""Defines a Matplotlib figure that keeps its style, whenever and wherever it is drawn."""

import functools
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from secateur.results.saving import MAKER

_DOTS_PER_INCH, _MOST_DOTS = 130, 16_000
_STYLE = {
    "agg.path.chunksize": 10_000,  # a route may have more legs than can be drawn at once
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, and the viewer finds a font for every script
    "svg.hashsalt": "secateur",  # the same picture gives the same file
    "text.parse_math": False,  # a $ in a user's name is a $
    "text.usetex": False,
}
_SPARE_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS"),
)


@contextmanager
def own_style() -> Iterator[None]:
    """Apply our style. Matplotlib makes some texts only as it draws, so it is needed then too."""
    with matplotlib.rc_context(_STYLE | {"font.family": _fonts()}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@functools.cache
def _fonts() -> list[str]:
    """List Matplotlib's own font, and installed ones for the scripts that it lacks."""
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _SPARE_FONTS if name in installed), "sans-serif"]


class Picture(Figure):
    """A figure that draws itself in our style, and that a notebook shows without pyplot."""

    def draw(self, renderer: Any) -> None:
        with own_style():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with own_style():
            super().savefig(*arguments, **options)

    def rendered(self, kind: str) -> bytes:
        """Return the content of a `png` or `svg` file."""
        content = io.BytesIO()
        resolution = min(_DOTS_PER_INCH, _MOST_DOTS / max(self.get_size_inches()))
        metadata = {"Date": None, "Software" if kind == "png" else "Creator": MAKER}
        self.savefig(content, format=kind, dpi=resolution, metadata=metadata)
        return content.getvalue()

    def _repr_png_(self) -> bytes:
        return self.rendered("png")
