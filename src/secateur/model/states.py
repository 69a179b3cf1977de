"""Problems that are written as states and the steps between them, as in dynamic programming.

To the engine a solution is a vector with a choice for each step. After a goal it has only zeros,
which users never see.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from secateur.common.arguments import plain_function, whole_number
from secateur.common.errors import InputError
from secateur.model import bitset, spaces
from secateur.model.adapters import Function, Steps, with_scratch
from secateur.model.dominance import Dominance
from secateur.model.fields import AT_GOAL, Layout, Set
from secateur.model.incremental import Incremental, Node
from secateur.model.problem import Problem, scratch_of
from secateur.model.scale import INFEASIBLE, UNBOUNDED, WORST, Scale
from secateur.targets import interpreted
from secateur.targets.primitives import as_record, copy, new_record, read_only


@dataclass(frozen=True, eq=False, kw_only=True)
class StateProblem(Problem):
    """A problem whose solutions are sequences of steps from one state to the next.

    A state *dominates* another after as many steps if their `key` fields are equal, and it is no
    worse in its cost so far, in each `less` field and in each `more` field. An exact search
    remembers states, and does not search on from one that is dominated.

    It is a `Problem`, and `data`, `maximize`, `scratch`, `decimals`, `labels`, `name` and `report`
    mean what they mean there. With `scratch`, each function receives it as a last argument.

    Attributes
    ----------
    key, less, more, other
        The fields of a state by name. Each is a dtype, a shape and a dtype, or a `Set`. Arrays are
        compared entry by entry, and sets by inclusion. `other` fields are carried and never
        compared. Without a `key`, nothing is remembered.
    choices
        The number of choices at each step. They are numbered from 0.
    steps
        The number of steps in a solution, or with `is_goal` the most.
    start
        `start(data, state)` fills in the first state, which begins as zeros.
    step
        `step(data, state, choice)` changes a copy of the state and returns what the step costs, or
        `INFEASIBLE` if the choice is not allowed.
    bound
        `bound(data, state)` is never worse than the cost that is still to come. It may be
        `INFEASIBLE`. Without it, nothing is pruned by cost.
    options
        `options(data, state, out)` adds the choices that are worth trying to the empty set `out`.
        They must include the first step of a best way on from this state. It is not used while
        optima are counted.
    is_goal
        `is_goal(data, state)` says whether a solution ends here.
    """

    space: spaces.Space = field(init=False, repr=False)
    cost: Callable[..., Any] = field(init=False, repr=False)
    incremental: Incremental | None = field(default=None, init=False, repr=False)
    key: Mapping[str, Any] = field(default_factory=dict)
    less: Mapping[str, Any] = field(default_factory=dict)
    more: Mapping[str, Any] = field(default_factory=dict)
    other: Mapping[str, Any] = field(default_factory=dict)
    choices: int
    steps: int
    start: Callable[..., None] | None = field(default=None, repr=False)
    step: Callable[..., Any] = field(repr=False)
    options: Callable[..., None] | None = field(default=None, repr=False)
    is_goal: Callable[..., bool] | None = field(default=None, repr=False)
    _layout: Layout = field(init=False, repr=False)

    def __post_init__(self) -> None:
        extra = ["scratch"] * (self.scratch is not None)
        plain_function("step", self.step, ["data", "state", "choice", *extra])
        for name, more in ("start", []), ("bound", []), ("options", ["out"]), ("is_goal", []):
            if (function := getattr(self, name)) is not None:
                plain_function(name, function, ["data", "state", *more, *extra])
        steps = whole_number("steps", self.steps, 1, spaces.MAX_POSITIONS)
        most = min(spaces.MAX_POSITIONS, spaces.MAX_SIZE**2 // steps)
        choices = whole_number("choices", self.choices, 1, most)
        groups = {name: getattr(self, name) for name in ("key", "less", "more", "other")}
        space, layout = spaces.Integers([choices] * steps), Layout(groups, bool(self.is_goal))
        vars(self).update(steps=steps, choices=choices, space=space, _layout=layout)
        vars(self).update(cost=_cost_of(self))
        super().__post_init__()

    @property
    def _prefix_bound(self) -> None:
        return None

    @property
    def _has_pruning(self) -> bool:
        return True

    def _completed(self, solution: Sequence[int]) -> Sequence[int]:
        is_short = hasattr(solution, "__len__") and len(solution) < self.steps
        if not (is_short and self.is_goal):
            return solution
        whole = (*solution, *[0] * (self.steps - len(solution)))
        checked = spaces.checked_solution(self.space, whole, "the solution")
        if len(self._trimmed(checked)) > len(solution):
            raise InputError(f"the solution {list(solution)} ends before it reaches a goal")
        return whole

    def _trimmed(self, solution: tuple[int, ...]) -> tuple[int, ...]:
        if self.is_goal is None:
            return solution
        begin, advance = _transitions(self)
        data, scratch = interpreted.data_of(self.data), interpreted.junk(*scratch_of(self))
        words = np.zeros(self._layout.words, np.int64)
        begin(data, words, scratch)
        for taken, choice in enumerate(solution):
            if self._layout.has_ended(words):
                return solution[:taken]
            if advance(data, words, choice, scratch) == INFEASIBLE:
                return solution[: taken + 1]
        return solution


def steps_of_states(problem: StateProblem, scale: Scale) -> Steps:
    """Return the functions through which explorers search a problem of states."""
    layout, keys, last = problem._layout, scale.functions(), problem.steps - 1
    named, whole, so_far, has_ended = layout.named, layout.whole, layout.so_far, layout.has_ended
    key_of_cost, key_of_bound, value_of = (
        keys[name] for name in ("key_of_cost", "key_of_bound", "value_of")
    )
    begin, advance = _transitions(problem)
    rest_of = with_scratch(problem.scratch, problem.bound) if problem.bound else _nothing
    offer = with_scratch(problem.scratch, problem.options) if problem.options else _nothing
    has_bound, has_options = problem.bound is not None, problem.options is not None
    needs_goal = problem.is_goal is not None

    def extend(data: Any, words: np.ndarray, choice: int, position: int, scratch: Any) -> None:
        if words[so_far] == WORST:  # an interval or an enumeration may lead through such a state
            return
        cost = advance(data, words, choice, scratch)
        if cost == INFEASIBLE:
            words[so_far] = WORST
        else:
            words[so_far] = key_of_cost(value_of(words[so_far]) + cost)

    def branch(data: Any, words: np.ndarray, node: Node, scratch: Any) -> int:
        if words[so_far] == WORST:
            bitset.clear(node.children)
        elif has_ended(words):
            bitset.clear(node.children)
            bitset.add(node.children, 0)
        elif has_options and not node.exhaustive:
            bitset.clear(node.children)
            offer(data, as_record(read_only(words), named), node.children, scratch)
            for word in range(len(node.children)):
                node.children[word] &= node.free[word]
        return node.depth

    def bound_below(data: Any, words: np.ndarray, position: int, scratch: Any) -> Any:
        if words[so_far] == WORST or has_ended(words):
            return words[so_far]
        if position == last:
            return WORST if needs_goal else words[so_far]
        if position < 0 or not has_bound:
            return UNBOUNDED
        rest = rest_of(data, as_record(read_only(words), named), scratch)
        return WORST if rest == INFEASIBLE else key_of_bound(value_of(words[so_far]) + rest)

    def bounds(
        data: Any, words: Any, node: Node, position: int, out: Any, spare: Any, scratch: Any
    ) -> None:
        child = new_record(whole).words
        for choice in bitset.members(node.children):
            copy(child, words)
            extend(data, child, choice, position, scratch)
            out[choice] = bound_below(data, child, position, scratch)

    def as_words(words: np.ndarray, free: np.ndarray, compared: np.ndarray) -> None:
        for word in range(so_far + 1):
            compared[word] = words[word]

    dominance = Dominance(layout.key_words, so_far, _no_worse(problem), as_words)
    state = layout.words, np.int64
    return Steps(
        state,
        begin,
        extend,
        branch,
        bounds,
        False,
        True,
        dominance=dominance if problem.key else None,
        has_rules=has_options,
        bound_below=bound_below,
    )


def _transitions(problem: StateProblem) -> tuple[Function, Function]:
    """Return a function that makes the first state, and one that takes a step and returns its cost.

    Both note whether they have reached a goal. After that the only choice is 0, and it is free.
    """
    named, has_ended, takes = problem._layout.named, problem._layout.has_ended, problem.scratch
    start = with_scratch(takes, problem.start) if problem.start else _nothing
    is_goal = with_scratch(takes, problem.is_goal) if problem.is_goal else _nothing
    step = with_scratch(takes, problem.step)

    def begin(data: Any, words: np.ndarray, scratch: Any) -> None:
        for word in range(len(words)):
            words[word] = 0
        start(data, as_record(words, named), scratch)
        if is_goal(data, as_record(read_only(words), named), scratch):
            words[AT_GOAL] = 1

    def advance(data: Any, words: np.ndarray, choice: int, scratch: Any) -> Any:
        if has_ended(words):
            return INFEASIBLE if choice else 0
        cost = step(data, as_record(words, named), choice, scratch)
        if cost != INFEASIBLE and is_goal(data, as_record(read_only(words), named), scratch):
            words[AT_GOAL] = 1
        return cost

    return begin, advance


def _cost_of(problem: StateProblem) -> Function:
    """Return the cost of a whole solution, which is found by taking its steps."""
    (begin, advance), layout = _transitions(problem), problem._layout
    whole, has_ended, needs_goal = layout.whole, layout.has_ended, problem.is_goal is not None

    def cost(data: Any, solution: np.ndarray, scratch: Any = None) -> Any:
        words, total = new_record(whole).words, 0
        begin(data, words, scratch)
        for choice in solution:
            added = advance(data, words, choice, scratch)
            if added == INFEASIBLE:
                return INFEASIBLE
            total += added
        return INFEASIBLE if needs_goal and not has_ended(words) else total

    types = {name: kind for name, (kind, _) in layout.places.items()}
    vars(cost)["made_of"] = problem.start, problem.step, problem.is_goal, types
    cost.__annotations__ = {"return": getattr(problem.step, "__annotations__", {}).get("return")}
    return cost


def _no_worse(problem: StateProblem) -> Function:
    """Return a test that one state is no worse than another in each `less` and `more` field."""
    test: Function = _always
    for fields, sign in (problem.less, 1), (problem.more, -1):
        for name, kind in fields.items():
            is_at_most = _is_subset if isinstance(kind, Set) else _is_at_most
            test = _also(test, problem._layout.alone(name), is_at_most, sign > 0)
    return test


def _also(earlier: Function, place: np.dtype[Any], is_at_most: Function, less: bool) -> Function:
    def test(one: np.ndarray, other: np.ndarray) -> bool:
        mine, theirs = as_record(one, place).of, as_record(other, place).of
        for at in range(len(mine)):
            if not (is_at_most(mine[at], theirs[at]) if less else is_at_most(theirs[at], mine[at])):
                return False
        return bool(earlier(one, other))

    return test


def _is_at_most(one: Any, other: Any) -> Any:
    return one <= other


def _is_subset(one: Any, other: Any) -> Any:
    return one & other == one


def _always(one: np.ndarray, other: np.ndarray) -> bool:
    return True


def _nothing(*_: Any) -> int:
    return 0
