"""Swaps in constant time, for local search.

The summary has a row for each facility and a lane for each location: what the facility would add
to the cost by going there while all others stay. A swap is two such cells, and a correction for the
link between its two facilities. It changes every row by a multiple of one vector for each term, so
unlike Taillard's (1991) table of deltas this one has no cell that must be summed afresh, and each
row is a part of its own.

Cells are in the units of the bound's table, and at most twice as large, so they fit its lanes.
"""

import numpy as np

from secateur import Neighbourhood, Summary, lanes
from secateur.problems.qap.data import A, B, QapData, blocks_of

Swap = tuple[int, int]


def summary(data: QapData) -> Summary:
    """Build the summary for instances of this size and type."""
    size = len(data.a)
    blocks, width = blocks_of(size)
    end = blocks * width

    def fill(data: QapData, places: np.ndarray, table: np.ndarray, facility: int) -> None:
        row = table[facility]
        for start in range(0, end, width):
            line = lanes.load(data.diagonals[B], start, width) * data.diagonals[A, facility]
            for term in range(data.terms):
                for other in range(size):
                    distances = data.links[B, term, np.uint64(places[other])]
                    flow = data.links[A, term, other, facility]
                    line += lanes.load(distances, start, width) * flow
            lanes.store(row, start, line)
        present = row[places[facility]]
        for start in range(0, end, width):
            lanes.store(row, start, lanes.load(row, start, width) - present)

    return Summary(state=((size, end), data.links.dtype), fill=fill, parts=size)


def delta(data: QapData, places: np.ndarray, swap: Swap, table: np.ndarray) -> int:
    """Add the swap's two cells, and the old and new link of its facilities, which they omit."""
    i, j = np.uint64(swap[0]), np.uint64(swap[1])  # unsigned: not checked for wrapping
    p, q, links = np.uint64(places[i]), np.uint64(places[j]), data.links
    flow, distance = links[A, 0, i, j], links[B, 0, p, q]
    if data.terms == 1:
        return int(table[i, q] + table[j, p] + 2 * flow * distance >> data.doubled)
    link = (flow + links[A, 1, i, j]) * (distance + links[B, 1, p, q])
    return int(table[i, q] + table[j, p] + link)


def neighbourhood(size: int) -> Neighbourhood:
    blocks, width = blocks_of(size)
    end = blocks * width

    def update(
        data: QapData, places: np.ndarray, swap: Swap, table: np.ndarray, facility: int
    ) -> None:
        i, j, row = np.uint64(swap[0]), np.uint64(swap[1]), table[facility]
        p, q, place = np.uint64(places[i]), np.uint64(places[j]), np.uint64(places[facility])
        for term in range(data.terms):
            flow = data.links[A, term, i, facility] - data.links[A, term, j, facility]
            new, old = data.links[B, term, p], data.links[B, term, q]
            present = row[place] + flow * (new[place] - old[place])
            if (flow != 0) | (present != 0):
                for start in range(0, end, width):
                    change = lanes.load(new, start, width) - lanes.load(old, start, width)
                    lanes.store(row, start, lanes.load(row, start, width) + change * flow - present)

    return Neighbourhood("swap", delta=delta, update=update)
