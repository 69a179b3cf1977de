"""A constant is one of Python's numbers wherever it is kept, and is rounded as such."""

import math
import types

import backends
import numpy as np

settings = types.ModuleType("settings")
settings.STEP, settings.NUMPYS = 0.005, np.float64(0.005)
STEPS = (0.005, 0.015)


def ties(out):
    for k in range(len(out) // 5):
        out[5 * k] = round(math.pi / math.pi * k * 0.005, 2)
        out[5 * k + 1] = round(np.e / np.e * k * 0.005, 2)
        out[5 * k + 2] = round(k * settings.STEP, 2)
        out[5 * k + 3] = round(k * STEPS[0], 2)
        out[5 * k + 4] = round(k * settings.NUMPYS, 2)


def test_ties_made_of_constants_are_rounded_as_in_plain_python():
    expected = np.zeros(5000)
    ties(expected)
    assert (expected[2::5] != expected[4::5]).any()
    (compiled,) = backends.run_kernel("cpu", ties, [np.zeros(5000)])
    assert (compiled != expected).reshape(-1, 5).sum(axis=0).tolist() == [0] * 5
