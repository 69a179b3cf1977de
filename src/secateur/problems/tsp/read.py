"""Reading a TSP: from a spreadsheet, from a TSPLIB file, or from the name of a generated one."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from secateur import InputError, Problem
from secateur.problems.kind import Generator, Kind, Options, Sheets, Text, built, naming
from secateur.problems.tsp import families, tsplib
from secateur.problems.tsp.ends import Index
from secateur.problems.tsp.model import BOUNDS, tsp
from secateur.toolkit import tables
from secateur.toolkit.tables import Points, folded, looks_like_tsplib, read_route, shown

_SUGGESTED_AMONG = 5000


def _from_sheets(sheets: Sheets) -> Problem:
    found = read_route(sheets.table)
    labels: Sequence[object] = found.labels or range(1, len(found[0]) + 1)
    options = _with_ends(sheets.name, labels, sheets.options)
    if isinstance(found, Points):
        options |= {"points": found.points, "metric": found.metric}
    else:
        options |= {"distances": found.values}
    options |= {"account": found.account, "left_out": found.left_out}
    return built(sheets.name, tsp, labels=labels, **options)


def _is_tsplib(text: Text) -> bool:
    return looks_like_tsplib(text.content) or text.path.suffix.lower() in (".tsp", ".atsp")


def _from_text(text: Text) -> Problem:
    text.check_single("TSP")
    found = tsplib.read_instance(text.path, text.content)
    options = _with_ends(text.name, found.labels, text.options)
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
    options = _with_ends(name, range(1, len(distances) + 1), options)
    return built(name, tsp, distances, **options)


def _with_ends(name: str, labels: Sequence[Any], options: Options) -> Options:
    """Return the options, with the route's ends as indices from 0."""
    keys = [key for key in ("start", "end") if key in options]
    return options | {key: Index(_city(name, labels, key, options[key])) for key in keys}


def _city(name: str, labels: Sequence[Any], key: str, given: Any) -> int:
    """Find a city by its label as written, or else ignoring letter case and leading zeros."""
    texts = [str(label) for label in labels]
    for form in (str, lambda text: re.sub(r"^0+(?=[0-9])", "", folded(text))):
        wanted = form(str(given))
        found = [city for city, text in enumerate(texts) if form(text) == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{name}: {key} is {given!r}, which names {len(found)} cities")
    if all(isinstance(label, int) for label in labels):
        hint = f"they are numbered from {min(labels)} to {max(labels)}"
    elif near := difflib.get_close_matches(str(given)[:100], texts[:_SUGGESTED_AMONG], 1):
        hint = f"the nearest name is {shown(near[0])}"
    else:
        hint = f"give a name such as {shown(texts[0])}"
    raise InputError(f"{name}: {key} is {given!r}, which is no city; {hint}")


def _samples(chance: np.random.Generator) -> Iterator[Problem]:
    points = chance.random((30, 2))
    yield tsp(points=points)
    yield tsp(points=1000 * points, metric="EUC_2D")
    yield tsp(chance.integers(1, 1000, (30, 30)))


KIND = Kind(
    name="tsp",
    noun="a TSP",
    options={"bound": BOUNDS, "start": None, "end": None, "open": None},
    hints=["start", "end", "open"],
    roles=tables.OF_POINTS,
    generator=Generator(
        rf"({'|'.join(families.FAMILIES)})(:.*)?",
        tuple(f"{family}:N" for family in families.FAMILIES),
        _atsp,
    ),
    from_sheets=_from_sheets,
    suits_table=tables.holds_places,
    from_text=_from_text,
    owns_text=_is_tsplib,
    samples=_samples,
)
