"""One assignment at the root, plus the reduced costs of the arcs taken since.

This is the bound of Carneiro, Muritiba, Negreiros and de Campos (2011). It is weak, but a child
costs one addition. The route grows at the front only. The state is its head and its bound.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import Incremental, Node, bitset
from secateur.problems.tsp.proof import pins
from secateur.problems.tsp.proof.weights import threshold, write_bound

_HEAD, _BOUND, _SIZE = range(3)


def search(prepare: Callable[[Any], Any]) -> Incremental:
    """Return the functions of the search, which `prepare` gives the root's assignment."""
    steps: dict[str, Any] = {"root": root, "extend": extend, "branch": branch, "bounds": bounds}
    memory: dict[str, Any] = {"state": (_SIZE, np.int64), "scratch": (1, np.int64)}
    return Incremental(**steps, **memory, screened=True, tree="front", prepare=prepare)


def root(tables: Any, state: np.ndarray, scratch: np.ndarray) -> None:
    state[_HEAD], state[_BOUND] = pins.first_head(tables), tables.floor


def extend(tables: Any, state: np.ndarray, city: int, position: int, scratch: np.ndarray) -> None:
    if not pins.is_pinned(tables, city):
        state[_BOUND] += tables.entry[state[_HEAD], city] - tables.floor
        state[_HEAD] = city


def branch(tables: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
    if node.depth < pins.pin_count(tables):
        return pins.place_pin(tables, node)
    too_much, city = threshold(tables, node), bitset.first(node.free)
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
        bound = tables.floor if pins.is_pinned(tables, city) else _child(tables, state, node, city)
        write_bound(tables, out, city, bound)
        city = bitset.after(node.children, city)


def _child(tables: Any, state: np.ndarray, node: Node, city: int) -> int:
    bound: int = state[_BOUND] + tables.entry[state[_HEAD], city] - tables.floor
    if node.depth == len(tables.distance) - 1:
        bound += tables.entry[city, pins.first_tail(tables)] - tables.floor
    return bound
