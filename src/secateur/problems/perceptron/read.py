"""Permuted perceptrons, from names such as `perceptron:73x73:1`."""

import re

from secateur import InputError, Problem
from secateur.problems.kind import Generator, Kind, Options, naming
from secateur.problems.perceptron.model import perceptron


def _perceptron(name: str, options: Options) -> Problem:
    number = "([0-9]{1,20})"
    if not (parts := re.fullmatch(f"perceptron:{number}x{number}(?::{number})?", name)):
        raise InputError(
            f"{name}: give the rows, the columns and perhaps a seed, as in perceptron:73x73:1"
        )
    with naming(name):
        return perceptron(int(parts[1]), int(parts[2]), seed=int(parts[3] or 0))


KIND = Kind(
    name="perceptron",
    noun="a permuted perceptron",
    generator=Generator(r"perceptron(:.*)?", ("perceptron:MxN",), _perceptron),
)
