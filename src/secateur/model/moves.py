"""The contract between a problem and local search: which moves it has, and what each one costs."""

import math
import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from secateur.common.arguments import array_spec, plain_function, whole_number
from secateur.common.errors import InputError
from secateur.model import spaces
from secateur.model.scale import INFEASIBLE

MOST_MOVES = 2**56
_SHORT_NAMES = {"1-flip": "flip", "2-swap": "swap"}
_BUILT_IN = re.compile(r"([1-9][0-9]?-)?(flip|swap)|insertion|2-opt|or-opt|change")


@dataclass(frozen=True)
class Neighbourhood:
    """A numbered set of moves. A move is a tuple of integers.

    These are built in, and need only their name:

    - `swap`, `(i, j)` with i < j: exchanges two items.
    - `3-swap` and so on, `(i, j, k)`: i gets the item at j, j that at k, and k that at i.
    - `insertion`, `(i, j)`: takes out the item at i, and puts it back so that it is at j.
    - `2-opt`, `(i, j)` with i < j: reverses the positions i to j.
    - `or-opt`, `(i, j, count)`: like `insertion`, for the 1 to 3 items from i on.
    - `flip`, `(i,)`, then `2-flip`, `(i, j)` with i < j, and so on: inverts those bits.
    - `change`, `(i, item)`: gives a position of a vector another item.

    If the problem has `scratch`, `delta` and `update` receive it as a last argument.

    Attributes
    ----------
    name
        One of those, or any other for a neighbourhood of your own.
    delta
        `delta(data, solution, move)` returns what the move would add to the cost of a feasible
        solution, or `INFEASIBLE`. If the problem has a `summary`, its state follows the move.
        Without a delta, the cost is computed afresh.
    update
        `update(data, solution, move, state)` brings the summary up to date. The solution has just
        been moved. Without it, the summary is filled afresh.
    size, move, apply
        For your own: the number of moves; `move(data, number)`, which returns a tuple of the
        positions that this move changes; and `apply(data, solution, move)`, which makes it in
        place, and must leave a solution of the space.
    """

    name: str
    _: KW_ONLY
    delta: Callable[..., Any] | None = None
    update: Callable[..., None] | None = None
    size: int | None = None
    move: Callable[..., tuple[int, ...]] | None = None
    apply: Callable[..., None] | None = None

    def __post_init__(self) -> None:
        own = [part is not None for part in (self.size, self.move, self.apply)]
        if not isinstance(self.name, str):
            raise InputError(f"a neighbourhood's name must be text, not {self.name!r}")
        if not any(own) and not _BUILT_IN.fullmatch(self.name):
            raise InputError(
                f"no neighbourhood is called {self.name!r}; there are swap, 3-swap and so on, "
                "insertion, 2-opt, or-opt, flip, 2-flip and so on, and change"
            )
        if any(own):
            if not all(own) or _BUILT_IN.fullmatch(self.name):
                raise InputError("your own neighbourhood needs a new name, size, move and apply")
            object.__setattr__(self, "size", whole_number("size", self.size, 0, MOST_MOVES))
            plain_function("move", self.move, ["data", "number"])
            plain_function("apply", self.apply, ["data", "solution", "move"])
        object.__setattr__(self, "name", _SHORT_NAMES.get(self.name, self.name))


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Values that are kept beside a solution so that deltas are cheap.

    Attributes
    ----------
    state
        The shape and dtype of the array that holds them.
    fill
        `fill(data, solution, state)` computes it from nothing.
    parts
        If given, `fill` and every `update` take a further argument after the state, from 0 to
        `parts - 1`, and do that part of the work. Threads then share the parts, so none may read
        what another writes.
    """

    state: Any
    fill: Callable[..., None]
    parts: int | None = None

    def __post_init__(self) -> None:
        array_spec("state", self.state)
        if self.parts is not None:
            object.__setattr__(self, "parts", whole_number("parts", self.parts, 1))


@dataclass(frozen=True)
class Terms:
    """A cost split into `parts` partial sums, each `part(data, solution, number, *scratch)`."""

    count: int
    parts: int
    part: Callable[..., Any]
    term: Callable[..., Any]


def sum_of(term: Callable[..., Any], count: int) -> Callable[..., Any]:
    """Build a cost that is the sum of `term(data, solution, index)` over `range(count)`.

    Threads can then share the evaluation of one solution. The terms are added in a fixed order, so
    floats give the same sum however many threads there are. A term may be `INFEASIBLE`.
    """
    count = whole_number("the number of terms", count, 1)
    each = math.isqrt(count - 1) + 1
    parts = -(-count // each)

    def part(data: Any, solution: Any, number: int, *scratch: Any) -> Any:
        total = 0
        for index in range(number * each, min(count, (number + 1) * each)):
            value = term(data, solution, index, *scratch)
            if value == INFEASIBLE:
                return INFEASIBLE
            total += value
        return total

    def cost(data: Any, solution: Any, *scratch: Any) -> Any:
        total = 0
        for number in range(parts):
            value = part(data, solution, number, *scratch)
            if value == INFEASIBLE:
                return INFEASIBLE
            total += value
        return total

    cost.__annotations__ = {"return": getattr(term, "__annotations__", {}).get("return")}
    vars(cost)["terms"] = Terms(count, parts, part, term)
    return cost


def terms_of(cost: Callable[..., Any]) -> Terms | None:
    """Return the terms of a cost from `sum_of`, or None for any other cost."""
    terms = getattr(cost, "terms", None)
    return terms if isinstance(terms, Terms) else None


def listed(given: Any) -> list[Neighbourhood]:
    """Turn a neighbourhood, a name, or several of either into a list of neighbourhoods."""
    several = given if isinstance(given, list | tuple) else [given]
    return [each if isinstance(each, Neighbourhood) else Neighbourhood(each) for each in several]


def usual_names(space: spaces.Space) -> tuple[str, ...]:
    """Return the default neighbourhoods of a space. A problem's `delta` is for the first."""
    if isinstance(space, spaces.Tour):
        return ("2-opt", "or-opt") if space.reversible else ("or-opt", "swap")
    if spaces.is_distinct(space):
        return "swap", "insertion"
    return ("flip",) if isinstance(space, spaces.Binary) else ("change",)
