"""The text layout of Solomon's (1987) instances, which Dumas et al. (1995) use without a fleet."""

import re

import numpy as np

from secateur import InputError
from secateur.problems.kind import Text
from secateur.toolkit import LeftOut, counted
from secateur.toolkit.tables import Points, numbers_in, routes

_HEADINGS = re.compile(r"^ *CUST(OMER)? NO\.? +XCOORD[A-Z. ]+SERVICE[A-Z ]*$", re.I | re.M)
_COLUMNS = "number, x, y, demand, ready time, due date and service time"
_END = 999  # the number of a last row of zeros
_HEAD = 2000  # characters within which the headings stand


def is_solomons(text: Text) -> bool:
    """Whether a text has Solomon's headings, with blanks between them."""
    return bool(_HEADINGS.search(text.content[:_HEAD]))


def read_stops(text: Text) -> routes.Stops:
    """Read the stops. Demands that one van cannot carry are refused, unless the user insists."""
    top = next(at for at, line in enumerate(text.lines) if _HEADINGS.match(line.text))
    lines = text.lines[top + 1 :]
    for line in [line for line in lines if len(line.words) != 7] if lines else text.lines[-1:]:
        raise InputError(f"{text.file}, line {line.number}: each stop needs its {_COLUMNS}")
    table = numbers_in(text.path, lines, negative=True).reshape(-1, 7)
    if len(table) > 1 and table[-1, 0] == _END and not table[-1, 1:].any():
        table = table[:-1]
    fleets = [line for line in text.lines[:top] if line.is_numeric and len(line.words) == 2]
    vans, capacity = numbers_in(text.path, fleets[-1:]) if fleets else (1, np.inf)
    demand = table[:, 3].sum()
    if (vans > 1 or demand > capacity) and not text.is_declared:
        raise InputError(
            f"{text.file}, line {fleets[-1].number}: has {counted(int(vans), 'vehicle')} for "
            f"demands of {demand:g}, but demands and several vehicles are not supported; for "
            "one tour without them, give --problem tsptw (problem= in Python)"
        )
    left_out = [LeftOut("row", "VEHICLE", "plays no part")] * bool(fleets)
    left_out += [LeftOut("column", "DEMAND", "plays no part")] * bool(demand)
    labels = [int(number) if number % 1 == 0 else number for number in table[:, 0].tolist()]
    account = ["straight lines in x and y"]
    places = Points(table[:, 1:3], "euclidean", labels, account, left_out, are_named=True)
    return routes.Stops(places, dict(zip(routes.OF_HOURS, table[:, 4:].T, strict=True)))
