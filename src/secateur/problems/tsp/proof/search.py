"""The exact search of a TSP, for each of the bounds that users can name."""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import Incremental, Node
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.proof import core, held_karp, pins, reduced_path, root, route, subtours
from secateur.problems.tsp.proof import edges as decided
from secateur.problems.tsp.proof.weights import cut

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
    notes = max(core.notes_size(*sizes) * has_trees, subtours.NOTES * count * has_subtours)
    state = decided.state_size(count, vertices) + notes
    for_trees = state + held_karp.MOST_TRIALS + core.core_size(*sizes)
    working = for_trees if has_trees else subtours.SCRATCH * count
    prepare = {"auto": root.for_either, "held-karp": root.for_trees}
    begin, branch = _functions(has_trees, has_subtours)
    return Incremental(
        state=(state, np.int64),
        root=begin,
        extend=route.extend,
        branch=branch,
        bounds=route.bounds,
        # A route and its reverse would give other answers for an arc.
        splits=0 if cities.is_symmetric and has_subtours else decided.splits_for(count),
        answer=decided.answer,
        screened=True,
        tree="ends",
        prepare=prepare.get(bound, root.for_assignments),
        suits_gpu=False,
        scratch=(2 * count + working + state, np.int64),
    )


def _functions(has_trees: bool, has_subtours: bool) -> tuple[Callable[..., Any], ...]:
    """Return `root` and `branch`, without the code of a bound that is not wanted."""
    trees, cycles = held_karp if has_trees else subtours, subtours if has_subtours else held_karp
    begin_trees, branch_trees = trees.begin, trees.branch
    begin_cycles, branch_cycles = cycles.begin, cycles.branch
    has_both = has_trees and has_subtours

    def begin(tables: Any, state: np.ndarray, scratch: np.ndarray) -> None:
        edges = decided.edges_of(tables, state)
        route.begin(tables, edges)
        if has_both and tables.by_subtours:
            begin_cycles(tables, edges)
        else:
            begin_trees(tables, edges)

    def branch(tables: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        if node.depth < pins.pin_count(tables):
            return pins.place_pin(tables, node)
        # A count must branch alike wherever it resumes, so its notes go to a copy.
        own = scratch[len(scratch) - len(state) :] if node.exhaustive else state[: len(state)]
        decided.copy_words(own[: len(own) * node.exhaustive], state)
        if has_both and tables.by_subtours:
            return int(branch_cycles(tables, own, node, cut(tables, node), scratch))
        return int(branch_trees(tables, own, node, cut(tables, node), scratch))

    return begin, branch
