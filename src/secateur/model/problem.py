"""The contract between a problem and the algorithms.

A problem is read-only data and a few plain functions. They are compiled for each target, so they
allocate nothing: all memory is the engine's.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from secateur.common.arguments import array_spec, plain_function, whole_number
from secateur.common.errors import InputError
from secateur.model import spaces
from secateur.model.finding import Finding
from secateur.model.incremental import ArraySpec, Incremental
from secateur.model.left_out import LeftOut
from secateur.model.methods import Method
from secateur.model.moves import Neighbourhood, Summary, listed, usual_names
from secateur.model.original import Original
from secateur.model.scale import INFEASIBLE, plain
from secateur.targets import interpreted, records
from secateur.targets.primitives import read_only

MAX_DECIMALS = 60
HEAD_START = 0.5  # seconds at most, for a heuristic alone before a proof
_NUMBERS = "bhilqBHILQfd"  # NumPy's codes for the integers and floats that every target has


class NoData(NamedTuple):
    """The stand-in data of a problem whose cost finds its instance elsewhere."""

    nothing: int = 0


@dataclass(frozen=True, kw_only=True)
class Heuristic:
    """A problem's own way to find good solutions: alone, before a proof or beside it.

    Attributes
    ----------
    memory
        The fields of a record that lasts from step to step and starts as zeros. Each is a dtype, or
        a shape and a dtype. If one is called `iterations`, limits count that instead of steps.
    step
        `step(data, memory, best, best_cost, chance)` does a small piece of work, so that a search
        can stop at once. `best` is the best solution known. While there is none, `best_cost` is
        the worst value of its type.
        A step that beats it overwrites `best` and returns the new cost; any other returns
        `best_cost`. `chance` is a fresh random integer from 0 to 2**62 - 1.
    replaces
        The method that this is a faster form of, such as `ils`. It then runs in that one's place,
        unless a setting of the method is given.
    on_gpu
        True if a GPU thread can take its steps, or a lighter heuristic that a GPU runs in this
        one's place. Otherwise it runs on CPU threads only.
    head_start
        The most seconds that it runs alone before a proof. It goes on beside the proof.
    """

    memory: Mapping[str, Any]
    step: Callable[..., int]
    replaces: str = ""
    on_gpu: "bool | Heuristic" = False
    head_start: float = HEAD_START


@dataclass(frozen=True, eq=False)
class Problem:
    """A cost to minimise or maximise over a space of solutions.

    The functions are plain Python and may call plain helpers. They must not write to the data or
    to the solution.

    Attributes
    ----------
    space
        A `Permutation`, a `Tour`, a `Binary` or `Integers`.
    data
        The instance: a named tuple of arrays and numbers. Code is compiled for its shapes and
        dtypes, never for its values. Without it, functions get a stand-in.
    cost
        `cost(data, solution)` returns an integer, a float or `INFEASIBLE`. It has the last word: it
        is called on every solution that is reached, and again, uncompiled, on the one returned.
    bound
        `bound(data, solution, fixed)` is never worse than the best completion of
        `solution[:fixed]`, and may be `INFEASIBLE` if there is none. `fixed` runs from 1 to one
        less than the size. A permutation has its other items behind; a vector has anything there.
    maximize
        True if a larger cost is better.
    incremental
        A faster form of the bound, which an exact search then uses instead.
    alternatives
        Further `Incremental` forms, with other bounds. A long proof samples their trees, and starts
        again in one that promises to be much faster.
    heuristic
        What `auto` finds good solutions with: a method, its name, or a `Heuristic`.
    neighbourhoods
        The moves that local search tries: each a `Neighbourhood` or its name. By default `swap` and
        `insertion`; for a tour `2-opt` and `or-opt`, or if it is not reversible `or-opt` and
        `swap`; `flip` for a `Binary`; and `change` for `Integers`.
    delta
        `delta(data, solution, move)` for the first of these. See `Neighbourhood`.
    summary
        What deltas may read beside the solution.
    distance
        `distance(data, one, other)`, for a `Tour` whose cost is the sum of these along it. Ants
        then prefer short arcs, and have a fast local search. `INFEASIBLE` forbids an arc, and
        `-math.inf` (`math.inf` when maximising) marks one that every tour must have.
    desirability
        `desirability(data, position, item)` says how much ants should like an item there, from 0
        up. For a `Tour` without a `distance`, the item before takes the place of the position.
    overall_bound
        `overall_bound(data)` is never worse than the optimum. It runs once, as plain Python, where
        no search uses another bound. A heuristic that reaches it has proved its solution optimal.
    presolve
        `presolve(data, limit, memory)` is an exact method of the problem's own. It runs as plain
        Python before the tree, and yields a `Finding` whenever it has a solution or a bound. If
        those meet, no tree is searched; if it returns sooner, the tree starts from them. Only
        solutions that are strictly better than `limit` are sought, unless that is None. It should
        return rather than use more bytes than `memory`.
    scratch
        Shape and dtype of a private working array, which `cost`, `bound`, `delta` and the functions
        of `incremental` and `summary` then receive as a last argument.
    decimals
        An integer cost counts in units of this many decimals: with 2, a cost of 1685 stands for
        16.85. Results, `evaluate`, cutoffs and targets are in the whole units.
    labels
        The users' name or number for each item; in a `Binary`, for each position.
    name
        What to call the instance in messages.
    left_out
        The rows and columns of its table that are no part of it: `kind`, `name` and `reason`.
    guesses
        What a reader had to guess about its file. The command shows these even when it is quiet.
    report
        A `Report`, which gives solutions their own table and plot.
    is_rounded
        True if an integer cost is made of rounded numbers, so that it has the tolerance of floats.
    counted
        True if `solve` always counts the optimal solutions, as with `all=True`.
    trusted
        True spares the problem the quick `check` and the audit of `solve`. A built-in problem has
        it, but is checked once it has been changed.
    """

    space: spaces.Space
    _: KW_ONLY
    data: Any = field(default=NoData(), repr=False)
    cost: Callable[..., Any] = field(repr=False)
    bound: Callable[..., Any] | None = field(default=None, repr=False)
    maximize: bool = False
    incremental: Incremental | None = field(default=None, repr=False)
    alternatives: Sequence[Incremental] = field(default=(), repr=False)
    heuristic: Heuristic | Method | str | None = field(default=None, repr=False)
    neighbourhoods: Sequence[Neighbourhood | str] = field(default=(), repr=False)
    delta: Callable[..., Any] | None = field(default=None, repr=False)
    summary: Summary | None = field(default=None, repr=False)
    distance: Callable[..., Any] | None = field(default=None, repr=False)
    desirability: Callable[..., Any] | None = field(default=None, repr=False)
    overall_bound: Callable[[Any], Any] | None = field(default=None, repr=False)
    presolve: Callable[..., Iterable[Finding]] | None = field(default=None, repr=False)
    scratch: ArraySpec | None = field(default=None, repr=False)
    decimals: int = field(default=0, repr=False)
    labels: Sequence[Any] | None = field(default=None, repr=False)
    name: str = ""
    counted: bool = field(default=False, repr=False)
    trusted: bool = field(default=False, repr=False)
    left_out: tuple[LeftOut, ...] = field(default=(), repr=False)
    guesses: tuple[str, ...] = field(default=(), repr=False)
    report: Any = field(default=None, repr=False)
    is_rounded: bool = field(default=False, repr=False)
    _original: Original | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.space, spaces.Space):
            kinds = "a Permutation, a Tour, a Binary or Integers"
            raise InputError(f"space must be {kinds}, not {self.space!r}")
        extra = ["scratch"] * (self.scratch is not None)
        plain_function("cost", self.cost, ["data", "solution", *extra])
        if self._prefix_bound is not None:
            plain_function("bound", self.bound, ["data", "solution", "fixed", *extra])
        if self.presolve is not None:
            plain_function("presolve", self.presolve, ["data", "limit", "memory"])
        object.__setattr__(self, "data", checked_data(self.data, "data"))
        object.__setattr__(self, "alternatives", _checked_alternatives(self.alternatives))
        if self.scratch is not None:
            array_spec("scratch", self.scratch)
            if any(each and each.scratch for each in (self.incremental, *self.alternatives)):
                raise InputError("give scratch to the Problem or to its Incremental, not to both")
        _check_moves(self, extra)
        decimals = whole_number("decimals", self.decimals, 0, MAX_DECIMALS)
        object.__setattr__(self, "decimals", decimals)
        _check_hints(self)
        count = self.space.size if self._labels_positions else spaces.item_count(self.space)
        if self.labels is not None:
            unordered = isinstance(self.labels, str | Set | Mapping)
            if unordered or not hasattr(self.labels, "__len__") or len(self.labels) != count:
                raise InputError(f"labels must be a list of {count} names")
            object.__setattr__(self, "labels", tuple(self.labels))

    @property
    def _labels_positions(self) -> bool:
        return isinstance(self.space, spaces.Binary)

    @property
    def _has_pruning(self) -> bool:
        return (self.incremental or self.bound) is not None

    @property
    def _prefix_bound(self) -> Callable[..., Any] | None:
        """The `bound`, if that is one for the first positions of a solution."""
        return self.bound

    def _completed(self, solution: Sequence[int]) -> Sequence[int]:
        """Return a user's solution with an item at every position, if it may end early."""
        return solution

    def _trimmed(self, solution: tuple[int, ...]) -> tuple[int, ...]:
        """Return a solution as users see it: the inverse of `_completed`."""
        return solution

    def evaluate(self, solution: Sequence[int]) -> Any:
        """Return the cost of a solution, computed in plain Python from the original data."""
        cost = bare_cost(self, solution)
        return cost / 10**self.decimals if self.decimals and cost != INFEASIBLE else cost

    def label(self, solution: Sequence[int]) -> tuple[Any, ...]:
        """Return a solution in `labels`: the items in order, or the set positions of a `Binary`."""
        if self.labels is None:
            return tuple(solution)
        if self._labels_positions:
            return tuple(name for name, bit in zip(self.labels, solution, strict=True) if bit)
        return tuple(self.labels[item] for item in solution)


def built_in(space: spaces.Space, **fields: Any) -> Problem:
    """Build a `Problem` that is trusted for as long as it is not changed."""
    return as_built_in(Problem(space, **fields))


def as_built_in(problem: Problem) -> Problem:
    """Mark a new problem, such as a `StateProblem`, as trusted for as long as it is not changed."""
    object.__setattr__(problem, "trusted", True)
    object.__setattr__(problem, "_original", Original.of(problem))
    return problem


def is_trusted(problem: Problem) -> bool:
    """Return whether the problem is spared the quick check."""
    return problem.trusted and not (problem._original and problem._original.changes(problem))


def without_outdated(problem: Problem) -> Problem:
    """Take from a built-in problem that was changed what it can do without, and no longer suits."""
    outdated = problem._original.outdated(problem) if problem._original else []
    return replace(problem, **dict.fromkeys(outdated)) if outdated else problem  # type: ignore[arg-type]


def bare_cost(problem: Problem, solution: Sequence[int]) -> Any:
    """Return what `cost` gives in plain Python, without applying `decimals`."""
    whole = spaces.checked_solution(problem.space, problem._completed(solution), "the solution")
    items = np.array(whole, np.int64)
    scratch = () if problem.scratch is None else (interpreted.junk(*problem.scratch),)
    cost = problem.cost(interpreted.data_of(problem.data), read_only(items), *scratch)
    return plain(cost)


def neighbourhoods_of(problem: Problem) -> list[Neighbourhood]:
    """Return the problem's neighbourhoods, or the default ones, with its `delta` on the first."""
    given = problem.neighbourhoods or usual_names(problem.space)
    first, *others = listed(given)
    return [replace(first, delta=problem.delta) if problem.delta else first, *others]


def _checked_alternatives(given: Any) -> tuple[Incremental, ...]:
    given = () if given is None else given
    if not (isinstance(given, Sequence) and all(isinstance(it, Incremental) for it in given)):
        raise InputError(f"alternatives must be a list of Incremental, not {given!r:.60}")
    return tuple(given)


def _check_moves(problem: Problem, extra: list[str]) -> None:
    summary = problem.summary
    if not isinstance(summary, Summary | None):
        raise InputError(f"summary must be a Summary, not {summary!r}")
    state, part = ["state"] * bool(summary), ["part"] * bool(summary and summary.parts)
    if summary:
        plain_function("fill", summary.fill, ["data", "solution", *state, *part, *extra])
    moved = ["data", "solution", "move", *state]
    for each in neighbourhoods_of(problem):
        if each.delta is not None:
            plain_function("delta", each.delta, [*moved, *extra])
        if each.update is not None:
            if not summary:
                raise InputError(f"{each.name} has an update, but the problem has no summary")
            plain_function("update", each.update, [*moved, *part, *extra])


def _check_hints(problem: Problem) -> None:
    if problem.distance is not None:
        plain_function("distance", problem.distance, ["data", "one", "other"])
        if not isinstance(problem.space, spaces.Tour):
            raise InputError("distance is for a Tour; a Permutation can have a desirability")
    if problem.desirability is not None:
        plain_function("desirability", problem.desirability, ["data", "position", "item"])
        if not spaces.is_distinct(problem.space):
            raise InputError("desirability is for a Permutation or a Tour")
        if problem.distance is not None:
            raise InputError("give a Tour a distance or a desirability, not both")


def checked_data(data: Any, name: str) -> Any:
    """Check a named tuple of arrays and numbers, and widen the types that compute unsafely."""
    if not (isinstance(data, tuple) and hasattr(data, "_fields")):
        kind = type(data).__name__
        raise InputError(f"{name} must be a NamedTuple of arrays and numbers, not a {kind}")
    for member, value in zip(data._fields, data, strict=True):
        is_plain = isinstance(value, np.ndarray | np.generic | int | float)
        if not is_plain or np.asarray(value).dtype.char not in "?" + _NUMBERS:
            raise InputError(f"{name}.{member} must be a number or a NumPy array of numbers")
    return type(data)(*map(_signed_and_precise, data))


def scratch_of(problem: Problem) -> ArraySpec:
    """Return the scratch's shape and dtype. The engine has some even if no function takes it."""
    own = problem.incremental.scratch if problem.incremental else None
    return own or problem.scratch or (1, np.int64)


def joined(data: Any, tables: Any) -> Any:
    """Return one named tuple with the fields of both `data` and `tables`."""
    for name in set(data._fields) & set(tables._fields):
        raise InputError(f"prepare returns a field {name}, which data has already")
    return records.tuple_class(data._fields + tables._fields)(*data, *tables)


def _signed_and_precise(value: Any) -> Any:
    """Widen a value: unsigned differences wrap, and float32 rounds more than proofs allow for."""
    wider = {"u1": np.int16, "u2": np.int32, "u4": np.int64, "f4": np.float64}
    kind = np.asarray(value).dtype.str[1:]
    return value.astype(wider[kind]) if kind in wider else value
