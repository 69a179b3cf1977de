"""Takes the steps of a problem of states in plain Python, and reports faults by its field names."""

import dis
import math
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.checking.plain import Caller, Items, brief
from secateur.common.errors import VerificationError
from secateur.model import bitset
from secateur.model.adapters import with_scratch
from secateur.model.fields import Set
from secateur.model.scale import INFEASIBLE, WORST
from secateur.model.states import StateProblem
from secateur.targets.primitives import read_only
from secateur.targets.records import Fields

_FIRST_STEPS = 4  # that are tried before anything is compiled
_LAST_STEPS = 12  # of a path in a message
_ON_WORDS = {"popcount", "trailing_zeros", "any", "&", "&=", "|", "|=", "^", "^=", ">>", ">>="}
_RESULTS = {
    "step": "what the step costs, or sc.INFEASIBLE",
    "bound": "a number, or sc.INFEASIBLE",
    "is_goal": "True or False",
}


@dataclass(frozen=True)
class State:
    """The state after some choices. It prints as those choices and its fields."""

    problem: StateProblem
    path: Items
    words: np.ndarray
    cost: Any = 0
    """So far, as `step` returns it."""
    is_last: bool = False
    """Whether a solution ends here."""

    def __str__(self) -> str:
        parts = []
        for name, kind in _fields_of(self.problem).items():
            value = np.asarray(getattr(self.view(), name))
            if isinstance(kind, Set):
                parts.append(f"{name}={brief(list(bitset.members(value)))}")
            else:
                parts.append(f"{name}={brief(value.tolist()) if value.ndim else value}")
        steps = ["..."] * (len(self.path) > _LAST_STEPS) + list(map(str, self.path[-_LAST_STEPS:]))
        place = f"the state after {brief(steps)}" if steps else "the first state"
        so_far = self.cost / 10**self.problem.decimals if self.problem.decimals else self.cost
        return f"{place} ({', '.join(parts)}; {so_far} so far)"

    def view(self, is_writable: bool = False) -> Fields:
        """Return what the problem's functions get as their `state`."""
        words = self.words if is_writable else read_only(self.words)
        return _View(np.ndarray((), self.problem._layout.named, words), self.problem)


class PlainStates:
    """Calls the functions of a problem of states, and checks what each leaves and returns."""

    def __init__(self, problem: StateProblem, call: Caller) -> None:
        self._problem, self._call, self._scale = problem, call, call.task.scale

    def along(self, choices: Items) -> Iterator[State]:
        """Yield the first state and those after each choice, up to a refusal or the end."""
        state: State | None = self._first()
        while state:
            yield state
            depth = len(state.path)
            if state.is_last or depth == len(choices):
                return
            state = self._after(state, choices[depth])

    def key_of(self, solution: Items) -> int:
        """Return the key of a solution's cost."""
        *_, last = self.along(solution)
        return self._scale.key(last.cost) if last.is_last else WORST

    def try_out(self, chance: random.Random) -> None:
        """Call every function along a few random steps, which finds the crudest faults."""
        state, count = self._first(), self._problem.choices
        for _ in range(min(_FIRST_STEPS, self._problem.steps)):
            if not self._examine(state):
                return
            children = (self._after(state, choice) for choice in chance.sample(range(count), count))
            if (child := next(filter(None, children), None)) is None:
                return
            state = child

    def repeat(self, path: Items) -> None:
        """Call every function at the end of a path, where compiled code has failed."""
        for state in list(self.along(path))[-2:]:
            self._examine(state)

    def follow(self, solution: Items) -> None:
        """Raise for the deepest state whose bound rules out the rest of this solution."""
        *states, last = self.along(solution)
        if not (last.is_last and self._call.task.prune):
            return
        scale, key_of_bound = self._scale, self._scale.functions()["key_of_bound"]
        limit = scale.last_tie(scale.key(last.cost))
        for state in states[:0:-1]:
            if (rest := self._rest(state)) is None:
                return
            if rest == INFEASIBLE or key_of_bound(state.cost + rest) > limit:
                raise VerificationError(
                    f"the bound is wrong: for {state} it is "
                    f"{'INFEASIBLE' if rest == INFEASIBLE else rest}, but going on with "
                    f"{brief(last.path[len(state.path) :])} adds {last.cost - state.cost}"
                )

    def left_out(self, solution: Items, depth: int = 0) -> str | None:
        """Describe the first step of a solution, from a depth on, that `options` does not offer."""
        for state in list(self.along(solution))[depth:-1]:
            offered, choice = self._offered(state), solution[len(state.path)]
            if offered is not None and choice not in offered:
                return f"for {state}, options offers {brief(offered)} and not {choice}"
        return None

    def _examine(self, state: State) -> bool:
        """Call what a search would for a state, and return whether it would go on from there."""
        if state.is_last or len(state.path) == self._problem.steps:
            return False
        if state.path and self._rest(state) == INFEASIBLE:
            return False
        self._offered(state)
        return True

    def _first(self) -> State:
        state = State(self._problem, (), np.zeros(self._problem._layout.words, np.int64))
        if self._problem.start:
            self._ask("start", "the first state", state.view(is_writable=True))
            _check_sets(state, "start")
        return self._settled(state)

    def _after(self, state: State, choice: int) -> State | None:
        path, words = (*state.path, choice), state.words.copy()
        view = State(self._problem, path, words).view(is_writable=True)
        cost = self._ask("step", _Choice(state, choice), view, choice)
        if cost == INFEASIBLE:
            return None
        child = State(self._problem, path, words, state.cost + cost)
        _check_sets(child, "step")
        return self._settled(child)

    def _settled(self, state: State) -> State:
        problem = self._problem
        if problem.is_goal:
            is_last = bool(self._ask("is_goal", state, state.view()))
        else:
            is_last = len(state.path) == problem.steps
        return State(problem, state.path, state.words, state.cost, is_last)

    def _rest(self, state: State) -> Any:
        return self._ask("bound", state, state.view()) if self._problem.bound else None

    def _offered(self, state: State) -> list[int] | None:
        if self._problem.options is None:
            return None
        out = bitset.from_members((), self._problem.choices)
        self._ask("options", state, state.view(), out)
        return [choice for choice in bitset.members(out) if choice < self._problem.choices]

    def _ask(self, name: str, situation: object, *arguments: Any) -> Any:
        function = with_scratch(self._problem.scratch, getattr(self._problem, name))
        found = self._call(situation, function, *arguments)
        is_number = isinstance(found, int | float | np.number | np.bool_)
        if name in _RESULTS and not (is_number and (name == "bound" or not math.isnan(found))):
            raise VerificationError(
                f"{name} returns {found!r} for {situation}; it must return {_RESULTS[name]}"
            )
        return found.item() if isinstance(found, np.generic) else found


@dataclass(frozen=True)
class _Choice:
    state: State
    choice: int

    def __str__(self) -> str:
        return f"the choice {self.choice} in {self.state}"


class _View(Fields):
    """A state whose sets refuse to be taken for Python's."""

    def __init__(self, record: np.ndarray, problem: StateProblem) -> None:
        super().__init__(record)
        vars(self)["_kinds"] = _fields_of(problem)

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        return value.view(_Words) if isinstance(self._kinds[name], Set) else value


class _Words(np.ndarray):
    """The words of a set. Only a function that works on bits has a reason to loop over them."""

    def __iter__(self) -> Iterator[Any]:
        caller = dis.get_instructions(sys._getframe(1).f_code)
        if _ON_WORDS.isdisjoint(str(each.argrepr).split(" ")[-1] for each in caller):
            raise TypeError("a loop over a Set visits its words; loop over sc.bitset.members(...)")
        return iter(self.view(np.ndarray))

    def __contains__(self, item: object) -> bool:
        raise TypeError("`in` looks among the words of a Set; use sc.bitset.has(items, item)")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(np.ndarray)


def _fields_of(problem: StateProblem) -> dict[str, Any]:
    return {**problem.key, **problem.less, **problem.more, **problem.other}


def _check_sets(state: State, function: str) -> None:
    for name, kind in _fields_of(state.problem).items():
        if isinstance(kind, Set):
            stray = bitset.after(getattr(state.view(), name), kind.size - 1)
            if stray >= 0:
                raise VerificationError(
                    f"{function} puts {stray} into {name}, a Set({kind.size}), which holds the "
                    f"items from 0 to {kind.size - 1}: see {state}"
                )
