"""Exact and heuristic combinatorial search on CPU threads and GPUs.

The names in `__all__` are the public surface. Every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from secateur.errors import InputError, VerificationError
    from secateur.exact.settings import Exact
    from secateur.formats.instances import read
    from secateur.landscapes import landscape
    from secateur.methods import (
        GRASP,
        ILS,
        MMAS,
        VNS,
        Annealing,
        AntSystem,
        Genetic,
        HillClimbing,
        Islands,
        IteratedGreedy,
        Tabu,
    )
    from secateur.model import bitset
    from secateur.model.moves import Neighbourhood, Summary, sum_of
    from secateur.model.problem import Heuristic, Incremental, Node, Problem
    from secateur.model.scale import INFEASIBLE
    from secateur.model.spaces import Binary, Integers, Permutation, Tour
    from secateur.problems.flowshop.problem import flowshop
    from secateur.problems.knapsack import knapsack
    from secateur.problems.perceptron import perceptron
    from secateur.problems.qap.problem import qap
    from secateur.problems.queens import queens
    from secateur.problems.tsp.problem import tsp
    from secateur.result import Result
    from secateur.solving import check, solve
    from secateur.targets import lanes

__version__ = "0.1.0"
__all__ = [
    "GRASP",
    "ILS",
    "INFEASIBLE",
    "MMAS",
    "VNS",
    "Annealing",
    "AntSystem",
    "Binary",
    "Exact",
    "Genetic",
    "Heuristic",
    "HillClimbing",
    "Incremental",
    "InputError",
    "Integers",
    "Islands",
    "IteratedGreedy",
    "Neighbourhood",
    "Node",
    "Permutation",
    "Problem",
    "Result",
    "Summary",
    "Tabu",
    "Tour",
    "VerificationError",
    "bitset",
    "check",
    "flowshop",
    "knapsack",
    "landscape",
    "lanes",
    "perceptron",
    "qap",
    "queens",
    "read",
    "solve",
    "sum_of",
    "tsp",
]

# Names are imported on first use, so that `secateur --help` does not wait for NumPy.
_HOMES = {
    "Annealing": "methods",
    "AntSystem": "methods",
    "Binary": "model.spaces",
    "Exact": "exact.settings",
    "GRASP": "methods",
    "Genetic": "methods",
    "Heuristic": "model.problem",
    "HillClimbing": "methods",
    "ILS": "methods",
    "INFEASIBLE": "model.scale",
    "Incremental": "model.problem",
    "InputError": "errors",
    "Integers": "model.spaces",
    "Islands": "methods",
    "IteratedGreedy": "methods",
    "MMAS": "methods",
    "Neighbourhood": "model.moves",
    "Node": "model.problem",
    "Permutation": "model.spaces",
    "Problem": "model.problem",
    "Result": "result",
    "Summary": "model.moves",
    "Tabu": "methods",
    "Tour": "model.spaces",
    "VNS": "methods",
    "VerificationError": "errors",
    "bitset": "model.bitset",
    "check": "solving",
    "flowshop": "problems.flowshop.problem",
    "knapsack": "problems.knapsack",
    "landscape": "landscapes",
    "lanes": "targets.lanes",
    "perceptron": "problems.perceptron",
    "qap": "problems.qap.problem",
    "queens": "problems.queens",
    "read": "formats.instances",
    "solve": "solving",
    "sum_of": "model.moves",
    "tsp": "problems.tsp.problem",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = importlib.import_module(f"{__name__}.{_HOMES[name]}")
    return globals().setdefault(name, getattr(home, name, home))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
