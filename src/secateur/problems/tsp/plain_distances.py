"""Distances between two points in plain Python, as a check on the solver's own."""

import math
from collections.abc import Callable, Sequence
from functools import partial

Point = Sequence[float]
_MEAN_RADIUS = 6371.0088
_TSPLIB_RADIUS, _TSPLIB_METRES, _TSPLIB_PI = 6378.388, 6378388, 3.141592


def degrees(angle: float) -> float:
    """Convert TSPLIB's degrees.minutes to degrees."""
    return int(angle) + 5 * (angle - int(angle)) / 3


def _gaps(a: Point, b: Point) -> list[float]:
    return [abs(x - y) for x, y in zip(a, b, strict=True)]


def _total(terms: list[float]) -> float:
    """Add from left to right, as TSPLIB does. `sum` compensates, which can tip a rounding."""
    total = 0.0
    for term in terms:
        total += term
    return total


def _square(a: Point, b: Point) -> float:
    return _total([gap * gap for gap in _gaps(a, b)])


def _nearest(length: float) -> int:
    return int(length + 0.5)


def _angle(a: Point, b: Point) -> float:
    """Apply Vincenty's formula for a sphere, in a form that stays accurate for near points."""
    here, there = math.radians(a[0]), math.radians(b[0])
    north, east = math.radians(b[0] - a[0]), math.radians(b[1] - a[1])
    bend = 2 * math.cos(there) * math.sin(east / 2) ** 2
    sine = math.hypot(math.cos(there) * math.sin(east), math.sin(north) + math.sin(here) * bend)
    return math.atan2(sine, math.cos(north) - math.cos(here) * bend)


def _geographical(a: Point, b: Point) -> int:
    here, west, there, east = (_TSPLIB_PI * degrees(angle) / 180 for angle in (*a, *b))
    across = math.cos(west - east)
    cosine = ((1 + across) * math.cos(here - there) - (1 - across) * math.cos(here + there)) / 2
    return int(_TSPLIB_RADIUS * math.acos(max(-1, min(cosine, 1))) + 1)


def _slowest_motor(speeds: Point, a: Point, b: Point) -> int:
    turn, *others = _gaps(a, b)
    angles = min(turn, abs(turn - 360)), *others
    return _nearest(100 * max(angle / speed for angle, speed in zip(angles, speeds, strict=True)))


BETWEEN: dict[str, Callable[[Point, Point], int | float]] = {
    "euclidean": math.dist,
    "great-circle": lambda a, b: _MEAN_RADIUS * _angle(a, b),
    **dict.fromkeys(("EUC_2D", "EUC_3D"), lambda a, b: _nearest(math.sqrt(_square(a, b)))),
    **dict.fromkeys(("MAN_2D", "MAN_3D"), lambda a, b: _nearest(_total(_gaps(a, b)))),
    **dict.fromkeys(("MAX_2D", "MAX_3D"), lambda a, b: _nearest(max(_gaps(a, b)))),
    "CEIL_2D": lambda a, b: math.ceil(math.sqrt(_square(a, b))),
    "ATT": lambda a, b: math.ceil(math.sqrt(_square(a, b) / 10)),
    "GEO": _geographical,
    "GEOM": lambda a, b: int(_TSPLIB_METRES * _angle(a, b) + 1),
    "XRAY1": partial(_slowest_motor, (1, 1, 1)),
    "XRAY2": partial(_slowest_motor, (1.25, 1.5, 1.15)),
}
