"""Distances between points. Those of TSPLIB (Reinelt, 1991) are whole numbers.

A metric takes two points, with their coordinates along the first axis. It uses only arithmetic and
NumPy's element-wise functions, so the same text serves one pair of points and arrays of them.

Those on a sphere have a second form for one pair, with the same bits on every device. Maths
libraries round sines and arctangents differently, so the host computes all of them beforehand, and
what is left for a pair is arithmetic and square roots.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

MAX_COORDINATE = 10**13  # keeps every distance below 2**52, where a float still holds halves
MAX_ANGLE = 10**4  # up to here, rounding errors stay far within the margins of `Chart.least`
_PI, _EARTH_RADIUS = 3.141592, 6378.388  # the published optima depend on just these digits
_MEAN_RADIUS, _DEGREE = 6371.0088, np.pi / 180
_EARTH_METRES = 6378388.0
_ROWS_AT_ONCE = 16  # few enough for the intermediate arrays to stay in the cache
_STEPS = 4096  # so fine that, between two of them, t - t**3 / 3 is the arctangent to the last bit
_ARCTANGENTS = np.array([math.atan(step / _STEPS) for step in range(_STEPS + 1)])


def sphere_offsets(points: np.ndarray, radians_per_unit: float = 1.0) -> np.ndarray:
    """Return how far east, north and down each latitude and longitude is from the first.

    Unlike vectors from the centre, these keep their digits when all places are close together.
    """
    first, latitudes = points[0, 0] * radians_per_unit, points[:, 0] * radians_per_unit
    north, east = ((points - points[0]) * radians_per_unit).T
    bend = 2 * np.cos(latitudes) * np.sin(east / 2) ** 2
    down = 2 * np.sin(north / 2) ** 2 + np.cos(first) * bend
    across, along = np.cos(latitudes) * np.sin(east), np.sin(north) + np.sin(first) * bend
    return np.stack([across, along, down], 1)


def sphere_angle(a: Any, b: Any) -> Any:
    """Return the angle between two `sphere_offsets`, from the chords to `b` and its antipode."""
    near = _length(a[0] - b[0], a[1] - b[1], a[2] - b[2])
    far = _length(a[0] + b[0], a[1] + b[1], 2 - (a[2] + b[2]))
    return 2 * _arctangent(near / far) if near <= far else math.pi - 2 * _arctangent(far / near)


def _length(x: float, y: float, z: float) -> float:
    return math.sqrt(x * x + y * y + z * z)


def _arctangent(ratio: float) -> Any:
    """Return the arctangent of 0 to 1: that of the nearest step, plus the small angle left."""
    step = int(ratio * _STEPS + 0.5)
    rest = (ratio - step / _STEPS) / (1 + ratio * (step / _STEPS))
    return _ARCTANGENTS[step] + (rest - rest * rest * rest / 3)


class Chart(NamedTuple):
    """An embedding of angles in a space without wrap-around, in which near points stay near."""

    place: Callable[[np.ndarray], np.ndarray]
    least: Callable[[np.ndarray], Any]
    """No two points are closer than this, if their places differ by so much along each axis."""


class OnSphere(NamedTuple):
    """The form of a spherical metric that needs no trigonometry for a pair of points."""

    offsets: Callable[[np.ndarray], np.ndarray]
    between: Callable[[Any, Any], Any]


class Metric(NamedTuple):
    """A distance, and how many coordinates its points have: 0 for one, two or three."""

    between: Callable[[Any, Any], Any]
    dimensions: int
    norm: float = 2
    """The p of the p-norm that best tells which places are near."""
    chart: Chart | None = None
    is_whole: bool = True
    on_sphere: OnSphere | None = None

    def place(self, axes: np.ndarray) -> np.ndarray:
        """Embed points by the metric's `Chart`. Without one, they stay as they are."""
        return self.chart.place(axes) if self.chart else axes

    def least(self, gaps: np.ndarray) -> Any:
        """Bound a distance from its gaps. Without a `Chart` it rises with each, even if rounded."""
        return self.chart.least(gaps) if self.chart else self.between(gaps, np.zeros(len(gaps)))


def distance_table(metric: str, points: np.ndarray) -> np.ndarray:
    """Return the distances between all points, which have a row each. The diagonal is 0."""
    known, axes = ALL_METRICS[metric], np.ascontiguousarray(points.T, np.float64)
    table = np.empty((len(points), len(points)), np.int64 if known.is_whole else np.float64)
    for first in range(0, len(points), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        table[rows] = known.between(axes[:, rows, None], axes[:, None, :])
    np.fill_diagonal(table, 0)
    return table


def _euclidean(a: Any, b: Any) -> Any:
    total = 0.0
    for axis in range(len(a)):
        total = total + (a[axis] - b[axis]) * (a[axis] - b[axis])
    return np.sqrt(total)


def _great_circle(a: Any, b: Any) -> Any:
    return _MEAN_RADIUS * _angle(a, b)


def _geographical_metres(a: Any, b: Any) -> Any:
    """Return Concorde's GEOM distance, from decimal degrees."""
    return np.int64(_EARTH_METRES * _angle(a, b) + 1)


def _angle(a: Any, b: Any) -> Any:
    """Return radians. Sums of squares alone keep it accurate for near and opposite points."""
    north, middle = abs(a[0] - b[0]) * _DEGREE / 2, (a[0] + b[0]) * _DEGREE / 2
    east = abs(a[1] - b[1]) * _DEGREE / 2
    along, across = np.cos(east), np.sin(east)
    sine = np.hypot(np.sin(north) * along, np.cos(middle) * across)
    cosine = np.hypot(np.cos(north) * along, np.sin(middle) * across)
    return 2 * np.arctan2(sine, cosine)


def _nearest(length: Any) -> Any:
    """Round to the nearest integer. Halves round up, not to even."""
    return np.int64(length + 0.5)


def _upwards(length: Any) -> Any:
    whole = np.int64(length)
    return whole + (whole < length)


def _squared(a: Any, b: Any) -> Any:
    across, up = a[0] - b[0], a[1] - b[1]
    return across * across + up * up


def _euclidean_2d(a: Any, b: Any) -> Any:
    return _nearest(np.sqrt(_squared(a, b)))


def _euclidean_3d(a: Any, b: Any) -> Any:
    return _nearest(np.sqrt(_squared(a, b) + (a[2] - b[2]) * (a[2] - b[2])))


def _ceiling_2d(a: Any, b: Any) -> Any:
    return _upwards(np.sqrt(_squared(a, b)))


def _pseudo_euclidean(a: Any, b: Any) -> Any:
    return _upwards(np.sqrt(_squared(a, b) / 10))


def _manhattan_2d(a: Any, b: Any) -> Any:
    return _nearest(abs(a[0] - b[0]) + abs(a[1] - b[1]))


def _manhattan_3d(a: Any, b: Any) -> Any:
    return _nearest(abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2]))


def _maximum_2d(a: Any, b: Any) -> Any:
    return _nearest(np.maximum(abs(a[0] - b[0]), abs(a[1] - b[1])))


def _maximum_3d(a: Any, b: Any) -> Any:
    return np.maximum(_maximum_2d(a, b), _nearest(abs(a[2] - b[2])))


def _geographical(a: Any, b: Any) -> Any:
    """Return TSPLIB's GEO distance in kilometres, from latitudes and longitudes."""
    own, other = _radians(a[0]), _radians(b[0])
    across = np.cos(_radians(a[1]) - _radians(b[1]))
    cosine = ((1 + across) * np.cos(own - other) - (1 - across) * np.cos(own + other)) / 2
    return np.int64(_EARTH_RADIUS * np.arccos(np.minimum(np.maximum(cosine, -1.0), 1.0)) + 1)


def _radians(angle: Any) -> Any:
    """Convert TSPLIB's degrees.minutes to radians."""
    degrees = np.int64(angle)
    return _PI * (degrees + 5 * (angle - degrees) / 3) / 180


def _xray_1(a: Any, b: Any) -> Any:
    return _slowest_motor(a, b, 1.0, 1.0, 1.0)


def _xray_2(a: Any, b: Any) -> Any:
    return _slowest_motor(a, b, 1.25, 1.5, 1.15)


def _slowest_motor(a: Any, b: Any, first: float, second: float, third: float) -> Any:
    """Time a diffractometer that sets three angles at these speeds, the first either way round."""
    turn = abs(a[0] - b[0])
    others = np.maximum(abs(a[1] - b[1]) / second, abs(a[2] - b[2]) / third)
    return _nearest(100 * np.maximum(np.minimum(turn, abs(turn - 360)) / first, others))


def _on_sphere(angles: np.ndarray) -> np.ndarray:
    north, east = angles
    return np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def _least_angle(gaps: np.ndarray) -> Any:
    chord = np.sqrt((gaps * gaps).sum(axis=0))
    return 2 * np.arcsin(np.clip(chord / 2 - 1e-14, 0, 1))


def _motors(first: float, second: float, third: float) -> Chart:
    """Build an XRAY chart. The first angle lies on a circle, whose chords never exceed its arcs."""

    def place(axes: np.ndarray) -> np.ndarray:
        turn, radius = axes[0] * _DEGREE, 1 / (first * _DEGREE)
        circle = radius * np.cos(turn), radius * np.sin(turn)
        return np.asarray(100 * np.array([*circle, axes[1] / second, axes[2] / third]))

    return Chart(place, lambda gaps: np.floor(gaps.max(axis=0) + 0.49))


_GEO = Chart(
    lambda axes: _on_sphere(_radians(axes)),
    lambda gaps: np.maximum(1, np.floor(_EARTH_RADIUS * _least_angle(gaps) + 0.98)),
)
_GLOBE = Chart(
    lambda axes: _on_sphere(axes * _DEGREE), lambda gaps: _MEAN_RADIUS * _least_angle(gaps)
)
_GEOM = Chart(
    _GLOBE.place, lambda gaps: np.maximum(1, np.floor(_EARTH_METRES * _least_angle(gaps) + 0.5))
)
_GEO_PAIR = OnSphere(
    lambda points: sphere_offsets(_radians(points)),
    lambda a, b: np.int64(_EARTH_RADIUS * sphere_angle(a, b) + 1),
)
_GLOBE_PAIR = OnSphere(
    lambda points: sphere_offsets(points, _DEGREE), lambda a, b: _MEAN_RADIUS * sphere_angle(a, b)
)
_GEOM_PAIR = OnSphere(
    _GLOBE_PAIR.offsets, lambda a, b: np.int64(_EARTH_METRES * sphere_angle(a, b) + 1)
)
ON_GLOBE = {"great-circle": "km", "GEO": "km", "GEOM": "m"}
"""The metrics of latitudes and longitudes, with the units of their distances."""
METRICS = {
    "EUC_2D": Metric(_euclidean_2d, 2),
    "EUC_3D": Metric(_euclidean_3d, 3),
    "MAN_2D": Metric(_manhattan_2d, 2, 1),
    "MAN_3D": Metric(_manhattan_3d, 3, 1),
    "MAX_2D": Metric(_maximum_2d, 2, np.inf),
    "MAX_3D": Metric(_maximum_3d, 3, np.inf),
    "CEIL_2D": Metric(_ceiling_2d, 2),
    "GEO": Metric(_geographical, 2, chart=_GEO, on_sphere=_GEO_PAIR),
    "GEOM": Metric(_geographical_metres, 2, chart=_GEOM, on_sphere=_GEOM_PAIR),
    "ATT": Metric(_pseudo_euclidean, 2),
    "XRAY1": Metric(_xray_1, 3, np.inf, _motors(1.0, 1.0, 1.0)),
    "XRAY2": Metric(_xray_2, 3, np.inf, _motors(1.25, 1.5, 1.15)),
}
"""The metrics of TSPLIB, by name."""
ALL_METRICS = {
    "euclidean": Metric(_euclidean, 0, is_whole=False),
    "great-circle": Metric(_great_circle, 2, chart=_GLOBE, is_whole=False, on_sphere=_GLOBE_PAIR),
    **METRICS,
}
