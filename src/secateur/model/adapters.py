"""Adapters that give a problem's functions one calling convention, so that one engine serves all.

A problem has a cost, a cost and a bound, or an `Incremental`. In the first two cases the state of
the search is the solution itself, filled from left to right.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.common.errors import InputError
from secateur.model import bitset, enumeration, spaces
from secateur.model.dominance import Dominance, dominance_of
from secateur.model.incremental import ArraySpec, Node
from secateur.model.moves import terms_of
from secateur.model.problem import Problem, checked_data, joined
from secateur.model.scale import UNBOUNDED, Scale
from secateur.targets.primitives import read_only

Function = Callable[..., Any]


def cost_of(problem: Problem) -> Function:
    """Wrap the problem's cost so that it takes scratch and cannot change the solution."""
    given = with_scratch(problem.scratch, problem.cost)

    def cost(data: Any, solution: np.ndarray, scratch: np.ndarray) -> Any:
        return given(data, read_only(solution), scratch)

    return cost


def bound_of(problem: Problem) -> Function:
    """Wrap the bound as `cost_of` does the cost. Without one, nothing may rely on the result."""
    given = with_scratch(problem.scratch, own) if (own := problem._prefix_bound) else lambda *_: 0

    def bound(data: Any, solution: np.ndarray, fixed: int, scratch: np.ndarray) -> Any:
        return given(data, read_only(solution), fixed, scratch)

    return bound


def delta_of(problem: Problem, delta: Function) -> Function:
    """Wrap a delta so that it takes the summary and scratch, even if the problem has neither."""
    given = with_scratch(problem.scratch, delta)

    def summarised(data: Any, solution: np.ndarray, move: Any, state: Any, scratch: Any) -> Any:
        return given(data, read_only(solution), move, read_only(state), scratch)

    def bare(data: Any, solution: np.ndarray, move: Any, state: Any, scratch: Any) -> Any:
        return given(data, read_only(solution), move, scratch)

    return summarised if problem.summary else bare


def summarising(problem: Problem, function: Callable[..., None]) -> Callable[..., None]:
    """Wrap a summary's `fill` or `update` so that it always takes a part number and scratch."""
    given = with_scratch(problem.scratch, function)

    def whole(*arguments: Any) -> None:
        given(*arguments[:-2], arguments[-1])

    return given if problem.summary and problem.summary.parts else whole


def part_of(problem: Problem) -> Function:
    """Wrap the partial sum of a cost from `sum_of`, as `cost_of` does the whole cost."""
    terms = terms_of(problem.cost)
    given = with_scratch(problem.scratch, terms.part) if terms else lambda *_: 0

    def part(data: Any, solution: np.ndarray, number: int, scratch: np.ndarray) -> Any:
        return given(data, read_only(solution), number, scratch)

    return part


@dataclass(frozen=True)
class Steps:
    """An `Incremental` as the engine and the checker call it: with scratch, and in keys.

    `bounds` and `part` take a further argument after `out`: an array of `spare_type` to work in.
    """

    state: ArraySpec
    root: Callable[..., None]
    extend: Callable[..., None]
    branch: Callable[..., int]
    bounds: Callable[..., None]
    screened: bool
    any_prefix: bool
    spare_type: ArraySpec = (1, np.int64)
    weight: Callable[..., int] | None = None
    prepare: Callable[[Any], Any] | None = None
    part: Callable[..., None] | None = None
    parts: int = 0
    dial: int = 0
    splits: int = 0
    answer: Callable[..., int] | None = None
    dominance: Dominance | None = None
    has_rules: bool = False
    """Whether `branch` or `weight` is the problem's own, and so may leave out solutions."""
    bound_below: Function | None = None
    """`bound_below(data, state, position, scratch)`, where a state just extended has a bound."""

    def data_for(self, problem: Problem) -> Any:
        """Return the `data` that these functions get: the problem's, and any prepared tables."""
        if self.prepare is None:
            return problem.data
        views = (read_only(v) if isinstance(v, np.ndarray) else v for v in problem.data)
        tables = self.prepare(type(problem.data)(*views))
        return joined(problem.data, checked_data(tables, "prepare(data)"))


def steps_of(problem: Problem, scale: Scale, prune: bool = True) -> Steps:
    """Build steps from the best bound that the problem has, or without `prune` from its cost."""
    keys, given = scale.functions(), problem.incremental
    if prune and given is not None:
        takes = given.scratch or problem.scratch
        if given.splits and not spaces.is_distinct(problem.space):
            raise InputError("splits are for a Permutation or a Tour; a vector splits by position")
        return Steps(
            given.state,
            with_scratch(takes, given.root),
            with_scratch(takes, given.extend),
            with_scratch(takes, given.branch) if given.branch else _left_to_right,
            _in_keys(with_scratch(takes, given.bounds), keys["key_of_bound"], scale.real),
            given.screened,
            given.any_prefix or given.branch is None,
            (spaces.item_count(problem.space), np.float64) if scale.real else (1, np.int64),
            with_scratch(takes, given.weight) if given.weight and not scale.real else None,
            given.prepare,
            given.part and _part_in_keys(with_scratch(takes, given.part), keys, scale.real),
            int(given.parts),
            int(given.dial),
            int(given.splits),
            with_scratch(takes, given.answer) if given.answer else None,
            dominance=dominance_of(given, problem.space),
            has_rules=bool(given.branch or given.weight),
        )
    distinct, state = spaces.is_distinct(problem.space), (problem.space.size, np.int64)
    root, extend = (_any_order(problem.space), _swap_in) if distinct else (_zeros, _write)
    if not prune or problem.bound is None:
        branch = enumeration.branch_for(problem.space, cost_of(problem), scale)
        return Steps(state, root, extend, branch, _no_bounds, True, True)
    child = _child_key(cost_of(problem), bound_of(problem), keys)
    bounds = _swapping(child) if distinct else _writing(child)
    return Steps(state, root, extend, _left_to_right, bounds, False, True)


def with_scratch(takes: ArraySpec | None, function: Function) -> Function:
    def ignoring_scratch(*arguments: Any) -> Any:
        return function(*arguments[:-1])

    return function if takes else ignoring_scratch


def _left_to_right(data: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
    return node.depth


def _any_order(space: spaces.Space) -> Callable[..., None]:
    """Build the `root` of a permutation. A pinned last item starts in its place and stays."""
    last = spaces.pinned(space).get(space.size - 1, space.size - 1)

    def root(data: Any, order: np.ndarray, scratch: np.ndarray) -> None:
        for position in range(len(order)):
            order[position] = position
        order[last], order[len(order) - 1] = len(order) - 1, last

    return root


def _zeros(data: Any, vector: np.ndarray, scratch: np.ndarray) -> None:
    for position in range(len(vector)):
        vector[position] = 0


def _swap_in(data: Any, order: np.ndarray, item: int, position: int, scratch: np.ndarray) -> None:
    place = position
    while order[place] != item:
        place += 1
    order[place], order[position] = order[position], item


def _write(data: Any, vector: np.ndarray, item: int, position: int, scratch: np.ndarray) -> None:
    vector[position] = item


def _no_bounds(
    data: Any, state: Any, node: Node, position: int, out: Any, spare: Any, scratch: Any
) -> None:
    for item in range(len(out)):
        out[item] = UNBOUNDED


def _in_keys(given: Function, key_of_bound: Function, real: bool) -> Callable[..., None]:
    """Make `bounds` give keys. Integers are converted in place, and floats from `spare`."""
    written, convert = _second if real else _first, _converter(key_of_bound)

    def bounds(
        data: Any, state: Any, node: Node, position: int, out: Any, spare: Any, scratch: Any
    ) -> None:
        values = written(out, spare)
        given(data, state, node, position, values, scratch)
        convert(node, values, out)

    return bounds


def _part_in_keys(given: Function, keys: dict[str, Function], real: bool) -> Callable[..., None]:
    written, convert = _second if real else _first, _converter(keys["key_of_bound"])

    def part(
        data: Any, state: Any, node: Node, at: int, number: int, out: Any, spare: Any, scratch: Any
    ) -> None:
        values = written(out, spare)
        given(data, state, node, at, number, values, scratch)
        convert(node, values, out)

    return part


def _converter(key_of_bound: Callable[..., int]) -> Callable[..., None]:
    def convert(node: Node, values: Any, out: Any) -> None:
        item = bitset.first(node.children)
        while item >= 0:
            out[item] = key_of_bound(values[item])
            item = bitset.after(node.children, item)

    return convert


def _first(one: Any, other: Any) -> Any:
    return one


def _second(one: Any, other: Any) -> Any:
    return other


def _child_key(cost: Function, bound: Function, keys: dict[str, Function]) -> Callable[..., int]:
    key_of_cost, key_of_bound = keys["key_of_cost"], keys["key_of_bound"]

    def child(data: Any, solution: np.ndarray, fixed: int, scratch: Any) -> Any:
        if fixed == len(solution):
            return key_of_cost(cost(data, solution, scratch))
        return key_of_bound(bound(data, solution, fixed, scratch))

    return child


def _swapping(child: Callable[..., int]) -> Callable[..., None]:
    def bounds(
        data: Any, order: Any, node: Node, position: int, out: Any, spare: Any, scratch: Any
    ) -> None:
        displaced = order[position]
        for place in range(position, len(order)):
            item = order[place]
            if bitset.has(node.children, item):
                order[place], order[position] = displaced, item
                out[item] = child(data, order, position + 1, scratch)
                order[position], order[place] = displaced, item

    return bounds


def _writing(child: Callable[..., int]) -> Callable[..., None]:
    def bounds(
        data: Any, vector: Any, node: Node, position: int, out: Any, spare: Any, scratch: Any
    ) -> None:
        item = bitset.first(node.children)
        while item >= 0:
            vector[position] = item
            out[item] = child(data, vector, position + 1, scratch)
            item = bitset.after(node.children, item)

    return bounds
