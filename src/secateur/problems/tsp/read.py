"""Reading a TSP: from a spreadsheet, from a text file, or from the name of a generated one."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from secateur import InputError, Problem
from secateur.problems.kind import Generator, Kind, Options, Sheets, Text, built, naming
from secateur.problems.tsp import counted, families, tsplib
from secateur.problems.tsp.ends import with_ends
from secateur.problems.tsp.model import tsp
from secateur.problems.tsp.proof.search import BOUNDS
from secateur.toolkit import tables
from secateur.toolkit.tables import Matrix, Points, looks_like_tsplib, read_route, routes

_ENDS = {"start", "end", "open"}


def _from_sheets(sheets: Sheets) -> Problem:
    return _of_table(sheets.name, read_route(sheets.table), sheets.options)


def _of_table(name: str, found: Matrix | Points, options: Options) -> Problem:
    labels: Sequence[object] = found.labels or range(1, len(found[0]) + 1)
    options = with_ends(name, labels, options)
    if isinstance(found, Points):
        options |= {"points": found.points, "metric": found.metric}
    else:
        options |= {"distances": found.values}
    options |= {"account": found.account, "left_out": found.left_out}
    return built(name, tsp, labels=labels, **options)


def _is_tsplib(text: Text) -> bool:
    return looks_like_tsplib(text.content) or text.path.suffix.lower() in (".tsp", ".atsp")


def _from_text(text: Text) -> Problem:
    text.check_single("TSP")
    if not looks_like_tsplib(text.content) and counted.begins_with_count(text):
        return _of_table(text.name, counted.read_cities(text), text.options)
    found = tsplib.read_instance(text.path, text.content)
    options = with_ends(text.name, found.labels, text.options)
    options |= {"fixed": found.fixed, "directed": found.is_directed and bool(found.fixed)}
    if found.metric != "EXPLICIT" and found.edges is None:
        options |= {"points": found.values, "metric": found.metric}
    else:
        options |= {"distances": found.distances()}
    return built(text.name, tsp, labels=found.labels, **options)


def _atsp(name: str, options: Options) -> Problem:
    family = name.partition(":")[0]
    if not (parts := re.fullmatch(r"[^:]+:([0-9]{1,20})(?::([0-9]{1,20}))?", name)):
        raise InputError(f"{name}: give the cities and perhaps a seed, as in {family}:15:1")
    with naming(name):
        distances = families.generate(family, int(parts[1]), int(parts[2] or 0))
    options = with_ends(name, range(1, len(distances) + 1), options)
    return built(name, tsp, distances, **options)


def _samples(chance: np.random.Generator) -> Iterator[Problem]:
    points = chance.random((30, 2))
    yield tsp(points=points)
    yield tsp(points=1000 * points, metric="EUC_2D")
    yield tsp(chance.integers(1, 1000, (30, 30)))


KIND = Kind(
    name="tsp",
    noun="a TSP",
    options={"bound": BOUNDS, "start": None, "end": None, "open": None},
    hints=_ENDS,
    roles=tables.OF_POINTS,
    generator=Generator(
        rf"({'|'.join(families.FAMILIES)})(:.*)?",
        tuple(f"{family}:N" for family in families.FAMILIES),
        _atsp,
    ),
    from_sheets=_from_sheets,
    suits_table=routes.holds_route,
    from_text=_from_text,
    owns_text=_is_tsplib,
    suits_text=lambda text: bool(text.options.keys() & _ENDS) and counted.begins_with_count(text),
    samples=_samples,
)
