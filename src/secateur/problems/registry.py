"""The built-in problems, each by the name of its folder, whose module `read` has its `KIND`."""

import importlib

from secateur.problems.kind import Kind

_FOLDERS = (
    "flowshop",  # a text that suits no other kind is read as the first
    "qap",
    "tsp",
    "knapsack",
    "queens",
    "perceptron",
)
KINDS: dict[str, Kind] = {
    folder: importlib.import_module(f"secateur.problems.{folder}.read").KIND for folder in _FOLDERS
}
