"""Instances that are made from their name, not read from a file."""

import re

from secateur.errors import InputError
from secateur.formats.options import Options, built, naming, with_cities
from secateur.model.problem import Problem
from secateur.problems.flowshop import taillard
from secateur.problems.flowshop.problem import flowshop
from secateur.problems.perceptron import perceptron
from secateur.problems.queens import queens
from secateur.problems.tsp import families
from secateur.problems.tsp.problem import tsp

_TAILLARD = f"ta001 to ta{taillard.COUNT}"
NAMES = (_TAILLARD, "queens:N", *(f"{each}:N" for each in families.FAMILIES), "perceptron:MxN")


def _taillard(name: str, options: Options) -> Problem:
    number = int(name[2:])
    if not 1 <= number <= taillard.COUNT:
        raise InputError(f"{name}: Taillard's flow shops are {_TAILLARD}")
    options.pop("rows", None)
    return built(f"ta{number:03}", flowshop, taillard.times(number), **options)


def _queens(name: str, options: Options) -> Problem:
    if not (parts := re.fullmatch(r"queens:([0-9]{1,20})", name)):
        raise InputError(f"{name}: give the size of the board, as in queens:8")
    with naming(name):
        return queens(int(parts[1]), **options)


def _perceptron(name: str, options: Options) -> Problem:
    number = "([0-9]{1,20})"
    if not (parts := re.fullmatch(f"perceptron:{number}x{number}(?::{number})?", name)):
        raise InputError(
            f"{name}: give the rows, the columns and perhaps a seed, as in perceptron:73x73:1"
        )
    with naming(name):
        return perceptron(int(parts[1]), int(parts[2]), seed=int(parts[3] or 0))


def _atsp(name: str, options: Options) -> Problem:
    family = name.partition(":")[0]
    if not (parts := re.fullmatch(r"[^:]+:([0-9]{1,20})(?::([0-9]{1,20}))?", name)):
        raise InputError(f"{name}: give the cities and perhaps a seed, as in {family}:15:1")
    with naming(name):
        distances = families.generate(family, int(parts[1]), int(parts[2] or 0))
    options = with_cities(name, range(1, len(distances) + 1), options)
    return built(name, tsp, distances, **options)


GENERATORS = (
    (r"ta[0-9]{1,4}", "flowshop", _taillard),
    (r"queens(:.*)?", "queens", _queens),
    (r"perceptron(:.*)?", "perceptron", _perceptron),
    (rf"({'|'.join(families.FAMILIES)})(:.*)?", "tsp", _atsp),
)
"""The pattern of a name, the kind of problem, and what makes it."""
