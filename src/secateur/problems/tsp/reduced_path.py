"""One assignment at the root, plus the reduced costs of the arcs taken since.

This is the bound of Carneiro, Muritiba, Negreiros and de Campos (2011). It is weak, but a child
costs one addition. The route grows at the front only. The state is its head and its bound.
"""

from typing import Any

import numpy as np

from secateur import Node, bitset
from secateur.problems.tsp import partial

_HEAD, _BOUND, STATE_SIZE = range(3)


def root(tables: Any, state: np.ndarray, scratch: np.ndarray) -> None:
    state[_HEAD], state[_BOUND] = partial.first_head(tables), tables.floor


def extend(tables: Any, state: np.ndarray, city: int, position: int, scratch: np.ndarray) -> None:
    if not partial.is_pinned(tables, city):
        state[_BOUND] += tables.entry[state[_HEAD], city] - tables.floor
        state[_HEAD] = city


def branch(tables: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
    if node.depth < partial.pin_count(tables):
        return partial.place_pin(tables, node)
    too_much, city = partial.cut(tables, node), bitset.first(node.free)
    while city >= 0:
        if _child(tables, state, node, city) >= too_much:
            bitset.remove(node.children, city)
        city = bitset.after(node.free, city)
    return node.depth - int(tables.end >= 0)


def bounds(
    tables: Any, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    city = bitset.first(node.children)
    while city >= 0:
        bound = (
            tables.floor if partial.is_pinned(tables, city) else _child(tables, state, node, city)
        )
        partial.write_bound(tables, out, city, bound)
        city = bitset.after(node.children, city)


def _child(tables: Any, state: np.ndarray, node: Node, city: int) -> int:
    bound: int = state[_BOUND] + tables.entry[state[_HEAD], city] - tables.floor
    if node.depth == len(tables.distance) - 1:
        bound += tables.entry[city, partial.first_tail(tables)] - tables.floor
    return bound
