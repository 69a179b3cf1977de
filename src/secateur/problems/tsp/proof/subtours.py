"""The assignment bound, with Carpaneto and Toth's (1980) branching on subtours.

Each city gets a successor, though these may form several cycles. A route lacks some arc of the
shortest, so those are asked for in turn. A node inherits its parent's assignment and duals, and
repairs them by shortest augmenting paths over the arcs that the root has left.
"""

from typing import Any

import numpy as np

from secateur import Node, bitset
from secateur.problems.tsp.proof import edges as decided
from secateur.problems.tsp.proof import route
from secateur.problems.tsp.proof.edges import Edges
from secateur.toolkit import WORST
from secateur.toolkit.kernels import as_record

_TRIALS = 12  # arcs of a subtour whose exclusion is bounded, at most


Plan = Any
"""A node's working memory: a record with the `fields` here."""


def notes(cities: int) -> dict[str, Any]:
    """Return the fields of a state that a node hands down: duals, and each city's predecessor."""
    return {"leave": (cities, np.int64), "enter": (cities, np.int64), "before": (cities, np.int16)}


def fields(cities: int) -> dict[str, Any]:
    """Return the fields of the working memory: each city's successor, and what finds a path.

    `columns` are those that are reached, first the `settled` ones, each from the row `came_from`.
    """
    arrays = dict.fromkeys(("after", "distance", "came_from", "columns"), (cities, np.int64))
    return {"settled": np.int64, **arrays}


def begin(tables: Any, edges: Edges) -> None:
    """Note the root's assignment."""
    cities = len(tables.entry)
    for city in range(cities):
        edges.leave[city], edges.enter[city] = (
            -tables.penalties[city],
            -tables.penalties[cities + city],
        )
        edges.before[city] = tables.before[city]


def branch(
    tables: Any, state: np.ndarray, layout: Any, node: Node, too_much: int, plan: Plan
) -> int:
    """Repair the assignment, and split on an arc of it."""
    edges = as_record(state, layout)
    bound = _repair(tables, edges, plan, too_much)
    if bound >= too_much:
        return route.give_up(node, edges)
    city, length = _shortest_cycle(edges, plan)
    is_tour = length == len(plan.after)
    if is_tour and not (node.exhaustive or tables.is_real or tables.is_symmetric):
        for one in range(length):  # no route of the node is shorter
            decided.join(tables, edges, one, plan.after[one])
    elif city >= 0 and node.splits > 0 and is_tour:
        route.split(node, bound, bound, too_much, plan)
        return decided.question_of(tables, city, plan.after[city], True)
    elif city >= 0 and node.splits > 0:
        city, least, next_least = _weakest_arc(tables, edges, plan, city, length, too_much, bound)
        route.split(node, least, next_least, too_much, plan)
        return decided.question_of(tables, city, plan.after[city], False)
    _bound_ends(tables, edges, plan, node, bound)
    return route.choose_end(tables, edges, node, too_much, plan)


def _repair(tables: Any, edges: Edges, plan: Plan, too_much: int) -> int:
    """Make the assignment keep the decisions, and return its weight, or at least `too_much`."""
    cities, total = len(plan.after), edges.weight
    for city in range(cities):
        plan.after[city] = -1
        total += edges.leave[city] if edges.second[city] < 0 else 0
    for city in range(cities):
        before = edges.second[cities + city]
        if before < 0:
            before, total = edges.before[city], total + edges.enter[city]
            before = before if before >= 0 and decided.is_open(tables, edges, before, city) else -1
        edges.before[city] = before
        if before >= 0:
            plan.after[before] = city
    for city in range(cities):
        if plan.after[city] < 0 and total < too_much:
            total = _find_path(tables, edges, plan, city, -1, total, too_much)
            if total < too_much:
                _augment(edges, plan, city)
    return WORST if edges.is_void else int(total)


def _find_path(
    tables: Any, edges: Edges, plan: Plan, start: int, banned: int, total: int, too_much: int
) -> int:
    """Return the total once `start` has a successor other than `banned`, by Dijkstra's method."""
    distance, columns = plan.distance, plan.columns
    for city in range(len(distance)):
        distance[city] = too_much - total
    row, length, settled, reached = start, 0, 0, 0
    while row >= 0:
        offset = length - edges.leave[row]
        for city in tables.near[row]:
            at = np.uint32(city)
            if tables.entry[np.uint32(row), at] >= too_much:
                break
            through = offset + tables.weight[np.uint32(row), at] - edges.enter[at]
            if (
                through < distance[at]
                and (row != start or city != banned)
                and decided.is_open(tables, edges, row, int(city))
            ):
                if distance[at] == too_much - total:
                    columns[reached], reached = city, reached + 1
                distance[at], plan.came_from[at] = through, row
        if settled == reached:
            return WORST
        nearest, length = settled, WORST
        for place in range(settled, reached):
            at = np.uint32(columns[place])
            if distance[at] < length or (distance[at] == length and edges.before[at] < 0):
                nearest, length = place, distance[at]
        columns[settled], columns[nearest] = columns[nearest], columns[settled]
        row, settled = edges.before[columns[settled]], settled + 1
    plan.settled = settled
    return total + length


def _augment(edges: Edges, plan: Plan, start: int) -> None:
    """Take the path that was just found."""
    column = plan.columns[plan.settled - 1]
    length = plan.distance[column]
    edges.leave[start] += length
    for passed in plan.columns[: plan.settled - 1]:
        edges.leave[edges.before[passed]] += length - plan.distance[passed]
        edges.enter[passed] -= length - plan.distance[passed]
    while column >= 0:
        row = plan.came_from[column]
        edges.before[column] = row
        plan.after[row], column = column, plan.after[row]


def _shortest_cycle(edges: Edges, plan: Plan) -> tuple[int, int]:
    """Find the cycle with the fewest open arcs. Return a city with one, or -1, and its size."""
    is_seen, chosen, length, fewest = plan.came_from, -1, 0, WORST
    for city in range(len(is_seen)):
        is_seen[city] = 0
    for first in range(len(is_seen)):
        city, loose, steps, count = first, -1, 0, 0
        while not is_seen[city]:
            if edges.second[city] < 0:
                loose, count = city, count + 1
            is_seen[city], city, steps = 1, plan.after[city], steps + 1
        if steps and count < fewest:
            chosen, length, fewest = loose, steps, count
    return chosen, length


def _weakest_arc(
    tables: Any, edges: Edges, plan: Plan, city: int, length: int, too_much: int, bound: int
) -> tuple[int, int, int]:
    """Return the city of a subtour whose arc is cheapest to lose, and the bounds without and with.

    An arc that is too dear to lose is joined.
    """
    chosen, least, next_least, trials = city, WORST, WORST, 0
    for _ in range(length):
        after = plan.after[city]
        if edges.second[city] < 0:
            without = bound
            if trials < _TRIALS:
                edges.before[after], trials = -1, trials + 1
                without = _find_path(tables, edges, plan, city, after, bound, too_much)
                edges.before[after] = city
                if without < least:
                    chosen, least, without = city, without, least
                elif without >= too_much:
                    decided.join(tables, edges, city, after)
            next_least = min(next_least, without)
        city = after
    return chosen, least, next_least


def _bound_ends(tables: Any, edges: Edges, plan: Plan, node: Node, bound: int) -> None:
    """Bound the cities at both ends of the route by their reduced costs."""
    head, tail, city = edges.head, edges.tail, bitset.first(node.free)
    after_head, before_tail = plan.after_head, plan.before_tail
    route.begin_ends(tables, edges, node, bound, plan)
    while city >= 0:
        if edges.second[head] < 0:
            rise = tables.weight[head, city] - edges.leave[head] - edges.enter[city]
            after_head[city] = max(after_head[city], bound + rise)
        if edges.second[city] < 0:
            rise = tables.weight[city, tail] - edges.leave[city] - edges.enter[tail]
            before_tail[city] = max(before_tail[city], bound + rise)
        city = bitset.after(node.free, city)
