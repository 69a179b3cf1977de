"""Boards for queens, from names such as `queens:8`."""

import re
from collections.abc import Iterator

import numpy as np

from secateur import InputError, Problem
from secateur.problems.kind import Generator, Kind, Options, naming
from secateur.problems.queens.model import queens


def _queens(name: str, options: Options) -> Problem:
    if not (parts := re.fullmatch(r"queens:([0-9]{1,20})", name)):
        raise InputError(f"{name}: give the size of the board, as in queens:8")
    with naming(name):
        return queens(int(parts[1]), **options)


def _samples(chance: np.random.Generator) -> Iterator[Problem]:
    yield queens(12)


KIND = Kind(
    name="queens",
    noun="a board for queens",
    options={"symmetry": None, "granularity": None},
    generator=Generator(r"queens(:.*)?", ("queens:N",), _queens),
    samples=_samples,
)
