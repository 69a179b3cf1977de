"""The built-in problems, each by the name of its folder, whose module `read` has its `KIND`."""

import importlib

from secateur.problems.kind import Kind

_FOLDERS = (
    "flowshop",  # a text that suits no other kind is read as the first
    "tsptw",  # before the QAP, whose files also begin with a count
    "qap",
    "queens",
    "tsp",
    "knapsack",
    "perceptron",
)
_MODULES = (importlib.import_module(f"secateur.problems.{folder}.read") for folder in _FOLDERS)
KINDS: dict[str, Kind] = {module.KIND.name: module.KIND for module in _MODULES}
