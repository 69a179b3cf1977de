"""What both solvers of `states.py` start from, and what they give back."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

_DECIMALS = 4  # that are kept of a tour's times, if any is fractional
_OR_LIBRARY_INSTANCES = 125  # in each of its files of weighted tardiness


class Run(NamedTuple):
    status: str
    objective: int | None
    states: int | None
    seconds: float

    @property
    def is_proof(self):
        return self.status in ("optimal", "infeasible")

    def refutes(self, other):
        """Whether this run has a solution that the other has proved not to exist."""
        if self.objective is None or not other.is_proof:
            return False
        return other.objective is None or self.objective < other.objective


class Trip(NamedTuple):
    minutes: np.ndarray
    opens: np.ndarray
    closes: np.ndarray
    latest: np.ndarray  # [here, there]: the last time to leave here and still get there
    shortest_in: np.ndarray
    shortest_out: np.ndarray


class Jobs(NamedTuple):
    duration: np.ndarray
    weight: np.ndarray
    due: np.ndarray
    before: np.ndarray  # [job, other]: whether the other must come first


class Film(NamedTuple):
    plays: np.ndarray  # [actor, scene]
    pay: np.ndarray
    days: np.ndarray
    least: np.ndarray  # what a scene costs if nobody waits


def tours(path):
    """Read the number of places, the travel times and a window for each place."""
    lines = [line for line in Path(path).read_text().splitlines() if not line.startswith("#")]
    count, *words = " ".join(lines).split()
    count, numbers = int(count), np.array(words, float)
    numbers = np.rint(numbers * (10**_DECIMALS if (numbers % 1).any() else 1)).astype(np.int32)
    minutes = numbers[: count**2].reshape(count, count)
    opens, closes = numbers[count**2 :][: 2 * count].reshape(count, 2).T
    quickest = minutes
    for via in range(1, count):
        quickest = np.minimum(quickest, quickest[:, via, None] + quickest[via])
    legs = np.where(np.eye(count, dtype=bool), minutes.max(), minutes)
    return Trip(minutes, opens, closes, closes - quickest, legs.min(axis=0), legs.min(axis=1))


def tardiness(source):
    """Read FILE:NUMBER. By Emmons's rule, a shorter, heavier job that is due sooner goes first."""
    path, number = source.rsplit(":", 1)
    numbers = np.array(Path(path).read_text().split(), np.int32)
    duration, weight, due = numbers.reshape(_OR_LIBRARY_INSTANCES, 3, -1)[int(number) - 1]
    marks = np.column_stack([duration, -weight, due])
    no_worse = (marks[None] <= marks[:, None]).all(axis=2)
    is_earlier = np.tri(len(due), k=-1, dtype=bool)  # decides between twins
    return Jobs(duration, weight, due, no_worse & (~no_worse.T | is_earlier))


def talent(path):
    """Read a name, the numbers of scenes and actors, each actor's scenes and pay, and the days."""
    scenes, actors, *numbers = map(int, Path(path).read_text().split()[1:])
    rows = np.array(numbers[:-scenes], np.int32).reshape(actors, scenes + 1)
    plays, pay, days = rows[:, :-1] > 0, rows[:, -1], np.array(numbers[-scenes:], np.int32)
    return Film(plays, pay, days, pay @ plays * days)
