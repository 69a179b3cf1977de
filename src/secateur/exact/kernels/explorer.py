"""One explorer's depth-first search. The same code runs on a CPU thread and on a GPU thread.

Besides the problem, `hooks` gives what differs by device:

- `poll`, the steps between checks of the control words, and `must_pause(arrays, index)`;
- `ran_dry(arrays, index)`, which is called once when the explorer has nothing left.

A scheme may also replace the entries of `HOOKS`.
"""

from typing import Any

import numpy as np

from secateur.exact.kernels import sets
from secateur.exact.kernels.expansion import (
    Rules,
    Workspace,
    descend,
    expand,
    is_last,
    is_split,
    rules_of,
)
from secateur.exact.kernels.frames import read_frame, write_frame, write_head
from secateur.exact.kernels.layout import (
    CONTRADICTED,
    COUNTING,
    FOUND,
    GIVEN,
    LISTED,
    OPTIMUM,
    TURN,
    ExplorerMemory,
)
from secateur.model import bitset
from secateur.model.incremental import decision
from secateur.model.scale import WORST
from secateur.targets.capture import hooks
from secateur.targets.primitives import (
    as_integer,
    atomic_add,
    atomic_load,
    atomic_min,
    atomic_store,
    copy,
    private,
)
from secateur.targets.steering import on_chip


def explore(data: Any, arrays: ExplorerMemory, index: int, steps: int) -> None:
    """Take up to `steps` open children, and at least one. The explorer must hold work.

    Between calls, all of an explorer's work is the open children of its frames. Within a call the
    deepest row stays in `state`, `free` and `children`, which a GPU holds in registers; it gets a
    frame only if the search has to come back to it. The path is private for as long.
    """
    store, rules = arrays.stores[index], rules_of(arrays.control)
    state, free, children = private(store.state), private(store.free), private(store.open)
    workspace = Workspace(state, free, children, private(store.scratch), private(store.spare))
    path = private(store.path)
    if hooks.weighted and hooks.screened and not hooks.defers and rules.weighs:
        unranked = Rules(rules.control, np.int32(-(2**31)), rules.exhaustive, True)
        _search(data, arrays, index, steps, workspace, on_chip(path), unranked, True)
    else:
        _search(data, arrays, index, steps, workspace, path, rules, False)


def _search(
    data: Any,
    arrays: ExplorerMemory,
    index: int,
    steps: int,
    workspace: Workspace,
    path: np.ndarray,
    rules: Rules,
    is_tally: bool,
) -> None:
    """Run the search loop. If `is_tally`, a constant, the limit stays and only `branch` prunes."""
    explorer, base = arrays.explorers[index], index * hooks.rows
    state, free, children, scratch, _ = workspace
    _keep(path, arrays.stores[index].path)
    # Numbers are cast to 32 bits throughout, since a GPU takes two instructions for 64.
    bottom, top = np.uint32(base + explorer.bottom), np.uint32(base + explorer.top)
    limit, row, position = limit_for(arrays, index), np.int32(0), np.int32(0)
    bound = nodes = weights = 0
    ranked = in_hand = is_deferred = False

    while steps > 0:
        left, new_nodes = np.int32(min(steps, hooks.poll)), np.int32(0)
        steps -= as_integer(left)
        while left > 0 and (in_hand or top > bottom):
            left = np.int32(left - 1)
            if not in_hand:
                top = np.uint32(top - 1)
                row, position, ranked, bound = read_frame(arrays.frames[top], state, free, children)
                ranked = ranked and not is_tally
            sets.narrow(children)
            sets.narrow(free)

            if ranked:
                ranks = arrays.ranks[np.uint32(base + row)].of
                item, item_bound, bound = best_child(children, ranks, bound)
                sets.remove(children, item)
            else:
                item, item_bound = sets.take_least(children), bound
            if (is_tally or bound < limit) and not bitset.is_empty(children):
                frame = arrays.frames[top]
                if in_hand:
                    copy(frame.state, state)
                write_head(frame, free, children, row, position, ranked, bound)
                top = np.uint32(top + 1)

            in_hand, bound = False, item_bound
            path[np.uint32(row)] = as_integer(position) << 16 | item
            if is_last(as_integer(row), as_integer(position), free):
                if bound < limit:
                    limit = evaluate(data, arrays, index, path, bound, limit, scratch)
            elif is_tally or bound < limit:
                if row > 0:
                    descend(data, state, free, item, as_integer(position), scratch)
                    if hooks.is_dominated(arrays, state, free, as_integer(row)):
                        continue
                ranks = arrays.ranks[np.uint32(base + row + 1)].of
                branching, ranked, bound, weight = hooks.expand(
                    data, workspace, rules, as_integer(row), bound, limit, ranks
                )
                row, position = np.int32(row + 1), np.int32(branching)
                new_nodes, weights = np.int32(new_nodes + 1), weights + weight
                in_hand = not bitset.is_empty(children)
                if hooks.defers and ranked:
                    hooks.defer(arrays, index, workspace, as_integer(row))
                    is_deferred = True
                    break

        nodes += as_integer(new_nodes)
        # A GPU thread that left the loop to say it is dry would say so only when its warp follows.
        is_dry = not in_hand and top == bottom
        if is_dry:
            hooks.ran_dry(arrays, index)
        if hooks.must_pause(arrays, index) or is_dry or is_deferred:
            break
        limit = limit if is_tally else limit_for(arrays, index)

    if in_hand:
        write_frame(arrays.frames[top], state, free, children, row, position, ranked, bound)
        top = np.uint32(top + 1)
    _keep(arrays.stores[index].path, path)
    explorer.top = top - base
    explorer.nodes += nodes
    if rules.weighs:
        explorer.counted += weights


def limit_for(arrays: ExplorerMemory, index: int) -> int:
    """Return what a solution must beat, as far as this explorer knows."""
    control = arrays.control
    return min(atomic_load(control, GIVEN), atomic_load(control, hooks.incumbent(arrays, index)))


def best_child(children: np.ndarray, ranks: np.ndarray, bound: int) -> tuple[int, int, int]:
    """Return the child with the least bound, that bound, and the bound of its siblings."""
    best = item = bitset.first(children)
    least, runner_up = WORST, WORST
    while item >= 0:
        rank = ranks[item]
        runner_up = min(runner_up, max(least, rank))
        if rank < least:
            best, least = item, rank
        item = bitset.after(children, item)
    return best, max(bound, least), max(bound, runner_up)


def evaluate(
    data: Any,
    arrays: ExplorerMemory,
    index: int,
    path: np.ndarray,
    bound: int,
    limit: int,
    scratch: Any,
) -> int:
    """Evaluate the solution at the end of the path, and return the limit from now on."""
    explorer, store = arrays.explorers[index], arrays.stores[index]
    row = 0
    for _ in range(hooks.size):
        row += 1
        while is_split(path[row] >> 16):
            row += 1
        position, item = decision(path[row] >> 16, path[row] & 0xFFFF)
        store.trial[position] = item
    cost: int = hooks.key_of_cost(hooks.cost(data, store.trial, scratch))
    if hooks.last_tie(cost) < max(bound, arrays.control[OPTIMUM]):
        _keep(store.best, store.trial)
        atomic_store(arrays.control, CONTRADICTED, 1 + index)
    if cost >= limit:
        return limit
    if arrays.control[COUNTING]:
        if store.trial[arrays.control[TURN]] > store.trial[hooks.size - 1]:
            return limit  # a tour whose reverse is counted
        explorer.counted += 1
        if atomic_load(arrays.control, LISTED) < len(arrays.listed):
            place = atomic_add(arrays.control, LISTED, 1)
            if place < len(arrays.listed):
                _keep(arrays.listed[place].of, store.trial)
        return limit
    _keep(store.best, store.trial)
    explorer.best_cost = cost
    atomic_min(arrays.control, hooks.incumbent(arrays, index), cost)
    return cost


def _keep(destination: np.ndarray, solution: np.ndarray) -> None:
    """Copy item by item: `copy` would hold it all in registers, costing a GPU resident threads."""
    for position in range(len(solution)):
        destination[position] = solution[position]


def _shared(arrays: ExplorerMemory, index: int) -> int:
    return FOUND


def _never(arrays: ExplorerMemory, index: int, workspace: Workspace, row: int) -> None:
    pass


HOOKS = {
    "explore": explore,
    "expand": expand,
    # The control word with the cost of the best solution that an explorer knows of.
    "incumbent": _shared,
    # With `defers`, a row that `expand` calls ranked is unfinished. The explorer tells `defer`,
    # makes it the top frame and stops. Other kernels must finish it before anything else looks.
    "defers": False,
    "defer": _never,
}
