"""Helpers that run ant colonies and read their tours and trails."""

from contextlib import closing
from typing import NamedTuple

import backends
import numpy as np
from backends import silent

import secateur as sc
from secateur.heuristics.colony.layout import FIRST_ANT
from secateur.heuristics.runners import factories
from secateur.heuristics.task import HeuristicTask
from secateur.model.scale import UNBOUNDED, Scale

SIZE = 40  # more than the near items of a row, so that far ones are drawn too


def table(size=SIZE, seed=0, symmetric=True):
    """Draw distances within a factor of three, so that no arc is too rare to be counted."""
    distances = np.random.default_rng(seed).integers(50, 150, (size, size))
    return np.minimum(distances, distances.T) if symmetric else distances


def colonies(kind, problem, method, seed=0, threads=2):
    is_real = problem.data[0].dtype.kind == "f"
    task = HeuristicTask(problem, Scale(problem.maximize, is_real), method)
    if kind == "cpu":
        return closing(factories.on_threads(task, threads, (seed,), silent))
    if kind == "python":
        return closing(factories.in_python(task, 1, (seed,), silent))
    options = {"lockstep": 2, "threads": 4} if kind == "simulator" else {}
    return closing(factories.on_device(task, backends.device(kind, **options), (seed,), silent))


def run(runner, iterations, seconds=1.0, target=UNBOUNDED):
    while runner.stats["iterations"].min() < iterations and runner.stats["cost"].min() > target:
        runner.advance(seconds, iterations, target)
    return runner.best()


def tours_of(runner):
    """Return the solutions that the ants built last."""
    return runner._device.download(runner._arrays.ants)["solution"][FIRST_ANT:].astype(int)


def trails_of(runner):
    """Return the trails by [row, item], with NaN where none is kept."""
    rows, trails = map(runner._device.download, (runner._arrays.rows, runner._arrays.trails))
    size = len(rows)
    dense = np.full((size, size + 1), np.nan)
    if trails["far_trail"].shape[1] > 1:
        dense[:, :size] = trails["far_trail"][:, :size]
    np.put_along_axis(dense, rows["items"].astype(int), trails["trail"], axis=1)
    return dense[:, :size]


def lengths_of(distances, tours):
    return distances[tours, np.roll(tours, -1, axis=1)].sum(axis=1)


class Prices(NamedTuple):
    price: np.ndarray


def assigned(data, order):
    total = 0
    for position in range(len(order)):
        total += data.price[position, order[position]]
    return sc.INFEASIBLE if order[1] < order[2] else total


def cheapness(data, position, item):
    return 1 / abs(data.price[position, item])


def travelled(data, order):
    total = 0
    for position in range(len(order)):
        total += data.price[order[position - 1], order[position]]
    return total


def priced(data, one, other):
    return data.price[one, other]


def own(space, cost, shift=0, **options):
    prices = Prices(table(space.size, 4, False) + shift)
    return sc.Problem(space, data=prices, cost=cost, **options)


OWN = {
    "positions": lambda n: own(sc.Permutation(n), assigned),
    "desirability": lambda n: own(sc.Permutation(n), assigned, desirability=cheapness),
    "maximum": lambda n: own(sc.Permutation(n), assigned, 0.5, maximize=True),
    "negative": lambda n: own(sc.Permutation(n), assigned, -100),
    "tour": lambda n: own(sc.Tour(n), travelled),
    "longest tour": lambda n: own(sc.Tour(n), travelled, distance=priced, maximize=True),
    "qap": lambda n: sc.qap(table(n, 1) // 20, table(n, 2) // 20),
    "flowshop": lambda n: sc.flowshop(table(n, 1, False)),
}
