"""TSPLIB's TSP and ATSP instances, and its tours (Reinelt, 1991)."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np

from secateur import InputError
from secateur.problems.tsp import misreadings, places
from secateur.problems.tsp.cities import FORBIDDEN, MAX_SUM, check_size
from secateur.problems.tsp.metrics import MAX_COORDINATE, METRICS, distance_table
from secateur.toolkit import counted
from secateur.toolkit.tables import Entry, Keywords

_SECTIONS = (
    "NODE_COORD_SECTION",
    "EDGE_WEIGHT_SECTION",
    "EDGE_DATA_SECTION",
    "FIXED_EDGES_SECTION",
    "DISPLAY_DATA_SECTION",
)
_OTHER_TYPES = {
    "CVRP": "a vehicle routing problem",
    "SOP": "a sequential ordering problem",
    "HCP": "a Hamiltonian cycle problem",
    "TOUR": "a solution, to be given with --initial",
}
# Which [row, column] a format lists, row by row. By symmetry, a triangle's columns are the rows of
# the opposite triangle.
_LISTED = {
    "FULL_MATRIX": None,
    "UPPER_ROW": np.less,
    "LOWER_ROW": np.greater,
    "UPPER_DIAG_ROW": np.less_equal,
    "LOWER_DIAG_ROW": np.greater_equal,
    "UPPER_COL": np.greater,
    "LOWER_COL": np.less,
    "UPPER_DIAG_COL": np.greater_equal,
    "LOWER_DIAG_COL": np.less_equal,
}
_END = -1  # of a list of cities
_REMEDIES = misreadings.Remedies(
    "for decimal degrees write GEOM, or save them as a CSV file with the columns name, lat and lon",
    "save them as a CSV file with the columns x and y (or lat and lon), which is not rounded",
)
_EXACT = 2**53  # below this, a float holds every whole number


@dataclass(frozen=True)
class TspInstance:
    """The contents of a TSPLIB file. Cities are counted from 0, in the order of their labels."""

    labels: list[int]
    metric: str
    """One of `METRICS`, or EXPLICIT."""
    values: np.ndarray
    """A row for each city: its coordinates or, if the metric is EXPLICIT, its distances."""
    is_directed: bool
    edges: np.ndarray | None
    """The pairs of cities that are joined, unless all are."""
    fixed: list[tuple[int, int]]

    def distances(self) -> np.ndarray:
        """Return the table [from, to], with inf where there is no arc."""
        is_listed = self.metric == "EXPLICIT"
        table = self.values if is_listed else distance_table(self.metric, self.values)
        if self.edges is None:
            return table
        joined = np.zeros(table.shape, bool)
        joined[self.edges[:, 0], self.edges[:, 1]] = True
        return np.where(joined if self.is_directed else joined | joined.T, table, FORBIDDEN)


def read_instance(path: Path, text: str) -> TspInstance:
    """Read the TSP or ATSP in a file."""
    file = Keywords(path, text)
    kind = file.kind("TSP")
    if kind not in ("TSP", "ATSP"):
        what = f"is {_OTHER_TYPES[kind]}" if kind in _OTHER_TYPES else "is unknown"
        raise file.require("TYPE").error(f"TYPE {kind[:30]!r} {what}; TSP and ATSP can be solved")
    file.allow_only(_SECTIONS, "a TSP")
    size = file.dimension()
    has_table = file.get("EDGE_WEIGHT_SECTION") or file.get("EDGE_DATA_SECTION")
    try:
        (check_size if has_table else places.check_size)(size)
    except InputError as error:
        raise file.require("DIMENSION").error(str(error)) from None

    metric = _metric(file)
    for key in ("DISPLAY_DATA_SECTION", "NODE_COORD_SECTION"):
        if section := file.get(key):  # even one that is not needed could hide a misspelt section
            section.numbers()
    if metric == "EXPLICIT":
        labels, values = list(range(1, size + 1)), _weights(file, size, kind == "ATSP")
    else:
        labels, values = _points(file.require("NODE_COORD_SECTION"), size, metric)
    edges, fixed = _edges(file, labels), _fixed(file, labels)
    return TspInstance(labels, metric, values, kind == "ATSP", edges, fixed)


def _metric(file: Keywords) -> str:
    entry = file.require("EDGE_WEIGHT_TYPE")
    if entry.value == "SPECIAL":
        raise entry.error(
            "EDGE_WEIGHT_TYPE SPECIAL means a function that the file does not hold; list the "
            "distances as EXPLICIT"
        )
    metric = _choice(entry, ("EXPLICIT", *METRICS))
    if metric != "EXPLICIT" and (section := file.get("EDGE_WEIGHT_SECTION")):
        raise section.error(
            f"{section.key} lists distances, but line {entry.line} has them computed as {metric}; "
            "write EXPLICIT there, or remove the section"
        )
    return metric


def _points(section: Entry, size: int, metric: str) -> tuple[list[int], np.ndarray]:
    """Return the labels in rising order, and their coordinates."""
    numbers, width = section.numbers(), 1 + METRICS[metric].dimensions
    lines: dict[int, int] = {}
    for line, words in section.rows():
        if len(words) != width:
            needs = f"{metric} needs a node's number and {width - 1} coordinates"
            raise section.error(f"has {counted(len(words), 'number')}, but {needs}", line)
        label = numbers[len(lines) * width]
        if not (label.is_integer() and 0 <= label < _EXACT):
            raise section.error(f"{words[0][:30]!r} is not a node's number", line)
        if lines.setdefault(int(label), line) != line:
            raise section.error(f"node {int(label)} is already on line {lines[int(label)]}", line)
    if len(lines) != size:
        found = f"has {counted(len(lines), 'node')}, but DIMENSION declares {size:,}"
        raise section.error_at(size * width, f"{section.key} {found}")
    rows = numbers.reshape(size, width)
    for row, column in np.argwhere(abs(rows[:, 1:]) > MAX_COORDINATE)[:1]:
        cause = f"the coordinate {{}} is more than {MAX_COORDINATE:.0e} from 0"
        raise section.error_at(row * width + column + 1, cause)
    for row, column, cause in misreadings.faults(metric, rows[:, 1:], list(lines), _REMEDIES):
        raise section.error_at(row * width + column + 1, cause)
    return sorted(lines), rows[np.argsort(rows[:, 0]), 1:]


def _weights(file: Keywords, size: int, is_directed: bool) -> np.ndarray:
    form = _choice(file.require("EDGE_WEIGHT_FORMAT"), _LISTED)
    section, is_listed = file.require("EDGE_WEIGHT_SECTION"), _LISTED[form]
    cities = np.arange(size)
    listed = is_listed(cities[:, None], cities) if is_listed else np.ones((size, size), bool)
    numbers, count = section.numbers(), int(listed.sum())
    if len(numbers) != count:
        found, declared = counted(len(numbers), "number"), counted(size, "city", "cities")
        needs = f"{form} needs {count:,} for {declared}"
        raise section.error_at(count, f"{section.key} has {found}, but {needs}")
    numbers[np.eye(size, dtype=bool)[listed]] = 0
    numbers = _exact(section, numbers)
    table = np.zeros((size, size), numbers.dtype)
    table[listed] = numbers
    if is_listed:
        return np.where(listed, table, table.T)
    if not is_directed and (differs := table != table.T).any():
        index = int(np.tril(differs).argmax())
        arc = f"from {index // size + 1} to {index % size + 1}"
        cause = f"the distance {{}} {arc} differs from the way back; if so, write TYPE: ATSP"
        raise section.error_at(index, cause)
    return table


def _exact(section: Entry, weights: np.ndarray) -> np.ndarray:
    """Return the weights, with Python's integers for those that a float may have rounded."""
    large = np.flatnonzero((abs(weights) >= _EXACT) & (weights != FORBIDDEN))
    for index in large[abs(weights[large]) > MAX_SUM][:1]:
        cause = "the distance {} is too large: sums could pass 64 bits; inf forbids an arc"
        raise section.error_at(index, cause)
    if not len(large):
        return weights
    words, exact = section.text.split(), weights.astype(object)
    exact[large] = [int(Decimal(words[index])) for index in large]
    return exact


def _edges(file: Keywords, labels: list[int]) -> np.ndarray | None:
    if not (file.get("EDGE_DATA_SECTION") or file.get("EDGE_DATA_FORMAT")):
        return None
    form = _choice(file.require("EDGE_DATA_FORMAT"), ("EDGE_LIST", "ADJ_LIST"))
    section = file.require("EDGE_DATA_SECTION")
    if form == "EDGE_LIST":
        return _pairs(section, labels)
    cities = _ended_list(section, labels)
    is_end = cities == _END
    if len(cities) and not is_end[-1]:  # or else the file may be cut off between two lists
        raise section.error_at(len(cities), f"{section.key} must end with a second -1")
    is_head = np.roll(is_end, 1)
    for index in np.flatnonzero(is_head & is_end)[:1]:
        raise section.error_at(index, f"this -1 ends {section.key}, but more numbers follow")
    heads = cities[is_head][np.cumsum(is_head) - 1]
    return np.column_stack((heads, cities)).compress(~is_head & ~is_end, axis=0)


def _fixed(file: Keywords, labels: list[int]) -> list[tuple[int, int]]:
    if (section := file.get("FIXED_EDGES_SECTION")) is None:
        return []
    pairs = _pairs(section, labels)
    for number in np.flatnonzero(pairs[:, 0] == pairs[:, 1])[:1]:
        raise section.error_at(2 * number, "a fixed edge joins city {} to itself")
    return [(one, other) for one, other in pairs.tolist()]


def _pairs(section: Entry, labels: list[int]) -> np.ndarray:
    cities = _ended_list(section, labels)
    for index in np.flatnonzero(cities == _END)[:1]:
        raise section.error_at(index, f"this -1 ends {section.key}, but more numbers follow")
    for line, words in section.rows():
        if (len(words) - (float(words[-1]) == _END)) % 2:
            raise section.error(f"an edge in {section.key} is two cities on one line", line)
    return cities.reshape(-1, 2)


def _ended_list(section: Entry, labels: list[int]) -> np.ndarray:
    """Return a section's numbers as cities, counted from 0. A -1 stays as it is.

    The last -1 is required, as it alone shows that nothing is cut off, and is then dropped.
    """
    numbers, known = section.numbers(), np.array([_END, *labels], np.float64)
    slots = np.searchsorted(known, numbers).clip(max=len(labels))
    for index in np.flatnonzero(known[slots] != numbers)[:1]:
        cause = f"there is no city {{}}; they are numbered from {labels[0]} to {labels[-1]}"
        raise section.error_at(index, cause)
    if not len(numbers) or numbers[-1] != _END:
        raise section.error_at(len(numbers), f"{section.key} must end with -1")
    return np.asarray(slots[:-1] - 1)


def _choice(entry: Entry, choices: Collection[str]) -> str:
    if entry.value not in choices:
        listed = ", ".join(choices)
        raise entry.error(f"{entry.key} must be one of {listed}, not {entry.value[:30]!r}")
    return entry.value
