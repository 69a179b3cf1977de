"""Makes figures and saves them, whatever Matplotlib backend and settings the user has chosen."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from secateur.common.errors import InputError
from secateur.common.wording import printable
from secateur.results.saving import save

BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#666666"  # distinct to colour-blind eyes too
PALE = "#c4c4c4"


def picture_format(path: Path) -> str:
    """Return `png` or `svg`, or refuse the name. A command asks this before a long run."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "svg"):
        raise InputError(f"{path}: the name of a plot must end in .png or .svg")
    return kind


@contextmanager
def canvas(path: Path | None, width: float, height: float) -> Iterator[Any]:
    """Yield an empty figure of so many inches. With a path, it is saved if the block ends well."""
    kind = None if path is None else picture_format(path)
    _import_matplotlib()

    import matplotlib.style

    from secateur.results.drawing.picture import Picture, own_style

    with matplotlib.style.context("default"), own_style():
        figure = Picture(figsize=(width, height), layout="constrained")
        yield figure
        if path is not None and kind is not None:
            save(path, figure.rendered(kind))


def _import_matplotlib() -> None:
    """Import Matplotlib, even if MPLBACKEND names a backend that is not installed here.

    We need none, but the user's own figures still get the one that is named, if it exists.
    """
    if "matplotlib" in sys.modules or not (backend := os.environ.pop("MPLBACKEND", "")):
        return
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend


def label(text: Any, longest: int = 40) -> str:
    """Make a user's text fit for a plot: no control characters, and no middle if it is long."""
    text, kept = printable(re.sub("[\xa0\u202f\u3000]", " ", str(text))), (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:kept]}\u2026{text[-kept:]}"


def amount(figure: Any) -> str:
    """Write a number for a label, with thousands marks, rounded only if it has many decimals."""
    if figure == int(figure) and abs(figure) < 1e20:
        return f"{int(figure):,}"
    if len(f"{float(figure):.15g}") <= 9 or not 1 <= abs(figure) < 1e15:
        return f"{float(figure):,.9g}" if abs(figure) >= 1 else f"{float(figure):.6g}"
    return f"{float(figure):,.2f}"


def tick(value: float, _: Any = None) -> str:
    """Format a number on an axis."""
    return f"{value + 0.0:,.12g}"
