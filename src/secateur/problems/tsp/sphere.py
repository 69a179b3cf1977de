"""The angle between two places on a sphere, with the same bits on every device.

Maths libraries round sines and arctangents differently. So the host takes all of them beforehand,
and what is left for a pair of places is arithmetic and square roots.
"""

import math
from typing import Any

import numpy as np

_STEPS = 4096  # so fine that, between two of them, t - t**3 / 3 is the arctangent to the last bit
_ARCTANGENTS = np.array([math.atan(step / _STEPS) for step in range(_STEPS + 1)])


def offsets(points: np.ndarray, radians_per_unit: float = 1.0) -> np.ndarray:
    """From latitudes and longitudes, how far east, north and down each place is from the first.

    Unlike vectors from the centre, these keep their digits when all places are close together.
    """
    first, latitudes = points[0, 0] * radians_per_unit, points[:, 0] * radians_per_unit
    north, east = ((points - points[0]) * radians_per_unit).T
    bend = 2 * np.cos(latitudes) * np.sin(east / 2) ** 2
    down = 2 * np.sin(north / 2) ** 2 + np.cos(first) * bend
    return np.stack(
        [np.cos(latitudes) * np.sin(east), np.sin(north) + np.sin(first) * bend, down], 1
    )


def angle(a: Any, b: Any) -> Any:
    """Between two rows of `offsets`, from the chords from one to the other and to its antipode."""
    near = _length(a[0] - b[0], a[1] - b[1], a[2] - b[2])
    far = _length(a[0] + b[0], a[1] + b[1], 2 - (a[2] + b[2]))
    return 2 * _arctangent(near / far) if near <= far else math.pi - 2 * _arctangent(far / near)


def _length(x: float, y: float, z: float) -> float:
    return math.sqrt(x * x + y * y + z * z)


def _arctangent(ratio: float) -> Any:
    """Of a number from 0 to 1: that of the nearest step, and the small angle that is left."""
    step = int(ratio * _STEPS + 0.5)
    rest = (ratio - step / _STEPS) / (1 + ratio * (step / _STEPS))
    return _ARCTANGENTS[step] + (rest - rest * rest * rest / 3)
