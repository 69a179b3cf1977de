"""A flat map for places on the globe. It is cut along the meridian that is farthest from all."""

import math
from typing import Any

import numpy as np

from secateur.toolkit.plots import GREY

_STEP = math.radians(1)  # the longest piece of a great circle that is drawn straight
_MOST_POINTS = 200_000
_FARTHEST_STRETCHED = 70  # degrees of latitude


def flattened(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Project a route's latitudes and longitudes to the x and y of its stops and of its line."""
    around = np.sort(places[:, 1] % 360)
    gaps = np.diff(around, append=around[0] + 360)
    west = around[gaps.argmax()] + gaps.max() / 2 - 360

    def shifted(north: np.ndarray, east: np.ndarray) -> np.ndarray:
        return np.column_stack([(east - west) % 360 + west, north])

    line = shifted(*_along_great_circles(places))
    breaks = np.flatnonzero(np.abs(np.diff(line[:, 0])) > 180) + 1
    return shifted(places[:, 0], places[:, 1]), np.insert(line, breaks, np.nan, axis=0)


def as_map(panel: Any, line: np.ndarray) -> None:
    """Label the axes in degrees, and show where a line that goes round the globe was cut."""
    west, east = np.nanmin(line[:, 0]), np.nanmax(line[:, 0])
    for edge in (west, east) if np.isnan(line).any() else ():
        panel.axvline(edge, color=GREY, linewidth=0.8, linestyle=":")
        panel.margins(x=0.01)
    panel.xaxis.set_major_formatter(lambda x, _: _angle((x + 180) % 360 - 180, "WE"))
    panel.yaxis.set_major_formatter(lambda y, _: _angle(y, "SN") if abs(y) <= 90 else "")
    if east - west > 90:
        from matplotlib.ticker import MultipleLocator

        panel.xaxis.set_major_locator(MultipleLocator(30))


def aspect(stops: np.ndarray) -> float:
    """Return the aspect ratio that makes shapes true in the middle of the map."""
    middle = abs(stops[:, 1].min() + stops[:, 1].max()) / 2
    return 1 / math.cos(math.radians(min(middle, _FARTHEST_STRETCHED)))


def _angle(degrees: float, sides: str) -> str:
    size = round(abs(float(degrees)), 9)
    return f"{size:.10g}\u00b0" + sides[int(degrees > 0)] * (0 < size < 180)


def _along_great_circles(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    north, east = np.radians(places.T)
    radius = np.cos(north)
    units = np.column_stack([radius * np.cos(east), radius * np.sin(east), np.sin(north)])
    angles = np.arccos(np.clip((units[:-1] * units[1:]).sum(axis=1), -1, 1))
    pieces = np.ceil(angles / max(_STEP, angles.sum() / _MOST_POINTS)).clip(min=1).astype(int)
    legs = np.repeat(np.arange(len(pieces)), pieces)
    share = (np.arange(len(legs)) - (pieces.cumsum() - pieces)[legs]) / pieces[legs]
    spans = angles[legs]
    weights = [(part * np.sinc(part * spans / np.pi))[:, None] for part in (1 - share, share)]
    x, y, z = np.vstack([weights[0] * units[legs] + weights[1] * units[legs + 1], units[-1]]).T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
