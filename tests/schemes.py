"""Assignment problems with trees of known size, for the tests of the parallel schemes."""

import backends
import numpy as np

import secateur as sc
from secateur.exact.schemes.choice import on_device
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.worker_group import WorkerPlan
from secateur.model.scale import WORST
from secateur.runtime.monitor import Monitor

DEALT_OR_REFILLED = [
    {"stealing": "none"},
    {"scheme": "multi-pool", "stealing": "none"},
    {"scheme": "active-set", "depth": 1, "trigger": 0.3},
]


def named(settings):
    return "-".join(map(str, settings.values()))


def prices(size, seed):
    return np.random.default_rng(seed).integers(0, 10, (size, size))


def tree_size(price, cutoff):
    """The partial assignments, short of whole ones, that cost less than the cutoff."""
    nodes, costs = 0, {(frozenset(), 0): 1}
    for row in price:
        nodes, before, costs = nodes + sum(costs.values()), costs, {}
        for (used, cost), ways in before.items():
            for item in set(range(len(price))) - used:
                if cost + row[item] < cutoff:
                    key = used | {item}, cost + row[item]
                    costs[key] = costs.get(key, 0) + ways
    return nodes


def hard_prices():
    """No solution is below 100, yet many ways lead nearly to the end."""
    price = prices(10, 1) * 3
    price[-1] = 100
    return price


def run(task, kind, settings, cutoff=WORST, workers=1):
    """Search with the kernels that a GPU would run, on a device of this kind."""
    exact = sc.Exact(**settings)
    plan = WorkerPlan(
        [lambda task, notify: on_device(task, backends.device(kind), notify, exact)] * workers
    )
    return ExactSearch(
        task, SearchSettings(backends.whole(task.space), limit=cutoff), plan, Monitor()
    ).run()
