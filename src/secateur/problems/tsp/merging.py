"""Keeping the changes to a trip that pay, and undoing the others.

The trip differs from the kept one at *borders*, where pieces meet. New edges link the borders into
groups, and groups that interleave along the kept trip count as one. Each can then be undone alone,
as in the partial transcription of Möbius, Freisleben, Merz and Schreiber (1999).
"""

from typing import Any

import numpy as np

from secateur.problems.tsp import pieces, ring
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.pieces import SETTLED, SHIFT, SIGN, START
from secateur.problems.tsp.prices import price, wide

FIELDS = {
    "groups": ((pieces.MOST, 4), np.int64),
    "borders": (pieces.MOST, np.int64),
    "is_warm": np.int64,
    "slack": np.float64,
}
# A loss is counted twice, as each new edge is at two borders.
_FIRST, _LAST, _BOTTOM, _LOSS = range(4)


def merge(cities: Cities, memory: Any) -> None:
    """Settle each group, and keep the trip that results.

    One pass along the kept trip finds them. `groups` is a stack of those that are still open, and
    `borders` one of their borders, from each group's `_BOTTOM` up.
    """
    pieces.settle(memory)
    groups, depth, listed, size = memory.groups, 0, 0, memory.sizes[SETTLED]
    for border in range(size):
        one, other = _ports_at(memory, border)
        linked = _border_beyond(memory, one), _border_beyond(memory, other)
        first, last, bottom = border, max(border, linked[0], linked[1]), listed
        loss = memory.edge[one] + memory.edge[other] - 2 * price(cities, memory, one, other)
        memory.borders[listed], listed = border, listed + 1
        while first > min(linked[0], linked[1]):
            depth -= 1
            group = groups[depth]
            first, last, bottom = group[_FIRST], max(last, group[_LAST]), group[_BOTTOM]
            loss += group[_LOSS]
        if last > border:
            group = groups[depth]
            group[_FIRST], group[_LAST], group[_BOTTOM], group[_LOSS] = first, last, bottom, loss
            depth += 1
            continue
        if loss > 0 and not _tolerates(memory, loss):
            memory.length -= loss // 2
            for index in range(bottom, listed):
                one, other = _ports_at(memory, memory.borders[index])
                ring.join(cities, memory, one, other)
        listed = bottom
    _rank_pieces(memory)
    ring.keep(memory)


def _tolerates(memory: Any, loss: int) -> bool:
    """Return whether to accept a loss.

    While the search `is_warm`, it accepts one up to the slack, which then halves, and otherwise
    doubles. So it takes every other loss, on any scale.
    """
    if not memory.is_warm:
        return False
    is_small = loss <= memory.slack
    memory.slack = memory.slack / 2 if is_small else 2 * memory.slack + 1
    return bool(is_small)


def _ports_at(memory: Any, border: int) -> tuple[int, int]:
    """Return the ports of the kept trip's edge before this piece."""
    position = memory.pieces[SETTLED, START, border] // 2
    return memory.order[position - 1] ^ 1, memory.order[position]


def _border_beyond(memory: Any, port: int) -> int:
    """Return the border at this port's mate."""
    old = ring.kept_rank(memory, wide(memory.mate[port]))
    return int((pieces.find(memory, SETTLED, old) + (old & 1)) % memory.sizes[SETTLED])


def _rank_pieces(memory: Any) -> None:
    """Work out the shifts and signs anew, by going round the trip."""
    table, rank, old = memory.pieces[SETTLED], 0, 0
    for _ in range(memory.sizes[SETTLED]):
        piece = pieces.find(memory, SETTLED, old)
        low, high, sign = table[START, piece], table[START, piece + 1], 1 - 2 * (old & 1)
        table[SHIFT, piece], table[SIGN, piece] = rank - sign * old, sign
        out = low + high - 1 - old
        rank += high - low
        old = ring.kept_rank(memory, wide(memory.mate[memory.order[out // 2] ^ out & 1]))
