"""The exact search of a TSP, for each of the bounds that users can name."""

from typing import Any

import numpy as np

from secateur import Incremental, Node
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.proof import core, held_karp, pins, reduced_path, root, route, subtours
from secateur.problems.tsp.proof import edges as decided
from secateur.problems.tsp.proof.choice import for_either
from secateur.problems.tsp.proof.weights import threshold
from secateur.toolkit.kernels import as_record, record

BOUNDS = ("auto", "held-karp", "assignment", "root-assignment")


def search_for(cities: Cities, bound: str) -> Incremental:
    """Return the functions of the search with the named bound."""
    count = cities.size + cities.is_open
    if bound == "root-assignment" or cities.size < 3:  # two cities have only one edge
        return reduced_path.search(root.for_assignments)
    if bound == "auto" and cities.is_symmetric:
        bound = "held-karp"
    has_trees, has_subtours = bound != "assignment", bound != "held-karp"
    vertices = count if cities.is_symmetric and has_trees else 2 * count
    sizes = count, vertices, root.room_for_cuts(count)
    notes = core.notes(*sizes) if has_trees else {}
    notes |= subtours.notes(count) if has_subtours else {}
    state = record(**route.FIELDS, **decided.fields(count, vertices), **notes)
    words = state.itemsize // 8
    fields = {**route.fields(count), "stand_in": (words, np.int64)}
    fields |= subtours.fields(count) if has_subtours else {}
    fields |= held_karp.fields(words) | core.fields(*sizes) if has_trees else {}
    work = record(**fields)
    prepare = {"auto": for_either, "held-karp": root.for_trees}
    return Incremental(
        state=(words, np.int64),
        **_functions(state, work, has_trees, has_subtours),
        # A route and its reverse would give other answers for an arc.
        splits=0 if cities.is_symmetric and has_subtours else decided.splits_for(count),
        answer=decided.answer,
        screened=True,
        tree="ends",
        prepare=prepare.get(bound, root.for_assignments),
        suits_gpu=False,
        scratch=(work.itemsize // 8, np.int64),
    )


def _functions(layout: Any, working: Any, has_trees: bool, has_subtours: bool) -> dict[str, Any]:
    """Return the functions of the search, without the code of a bound that is not wanted."""
    usual, other = held_karp if has_trees else subtours, subtours if has_subtours else held_karp
    begin_usual, branch_usual = usual.begin, usual.branch
    begin_other, branch_other = other.begin, other.branch
    has_both = has_trees and has_subtours

    def begin(tables: Any, state: np.ndarray, scratch: np.ndarray) -> None:
        edges = as_record(state, layout)
        route.begin(tables, edges)
        if has_both and tables.by_subtours:
            begin_other(tables, edges)
        else:
            begin_usual(tables, edges)

    def extend(tables: Any, state: np.ndarray, child: int, at: int, scratch: np.ndarray) -> None:
        route.extend(tables, as_record(state, layout), child, at)

    def branch(tables: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        if node.depth < pins.pin_count(tables):
            return pins.place_pin(tables, node)
        work, too_much = as_record(scratch, working), threshold(tables, node)
        edges = as_record(state, layout)
        if route.is_decided(tables, edges, node):
            return route.follow(tables, edges, node, too_much, work)
        own = state[:]
        if node.exhaustive:  # a count must branch alike wherever it resumes, so it keeps no notes
            own = work.stand_in[:]
            decided.copy_words(own, state)
        if has_both and tables.by_subtours:
            return int(branch_other(tables, own, layout, node, too_much, work))
        return int(branch_usual(tables, own, layout, node, too_much, work))

    def bounds(tables: Any, state: Any, node: Node, at: int, out: Any, scratch: Any) -> None:
        route.bounds(tables, as_record(state, layout), node, at, out, as_record(scratch, working))

    return {"root": begin, "extend": extend, "branch": branch, "bounds": bounds}
